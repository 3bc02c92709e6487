//! One run of Claude: the handshake, the prompt, and every exchange until the run has an ending.
//!
//! No prompt is sent before the account and the settings have been checked.

use std::{collections::HashMap, fs, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{
    PROGRAM, account,
    failure::{Omens, lost_session},
    guard::{Guard, REPORT_TOOL},
    items_of,
    launch::{Prepared, prepare},
    meter::Meter,
    str_of,
    stream::activities,
};
use crate::{
    model::{Effort, Fault, Reason, Result, RuntimeName, Session, text},
    process::End,
    runtime::{
        Ending, Event, GATE_PATIENCE, GATED_TOOLS, Turn,
        child::{Child, Input},
        lines::{Format, parse_json},
        run::{Run, Verdict},
        tool_hook,
        wording::{WAIT_FOR_OWNER, owner_says},
    },
    tools,
};

/// The model reads this only when it is resumed, below its next prompt.
const REPORTED: &str =
    "That report is closed. A message that follows it is new work, and needs a new report.";
/// The service takes 5 MB of base64. A larger image is still attached as a file.
const IMAGE_LIMIT: u64 = 3_700_000;

// ork's control requests. Their names serve as their ids.
const INITIALIZE: &str = "initialize";
const GET_SETTINGS: &str = "get_settings";
const GET_COST: &str = "get_usage";
const GET_CONTEXT: &str = "get_context_usage";

const BEFORE_TOOL: &str = "before-tool";
const AFTER_TOOL: &str = "after-tool";
const AFTER_REPORT: &str = "after-report";

pub fn hold(turn: Turn<'_>, on_event: &mut dyn FnMut(Event)) -> Result<Ending> {
    let sandbox = turn.agent_sandbox()?;
    let prepared = prepare(&turn, sandbox.as_ref())?;
    let mut conversation = Conversation {
        child: Child::start(&prepared.launch, Format::Json, &turn)?,
        guard: Guard { phase: turn.phase, workspace: turn.workspace, sandbox, permissions: Value::Null },
        prepared,
        run: Run::new(turn, on_event),
        stage: Stage::Handshake,
        unanswered: HashMap::new(),
        effort: None,
        session: None,
        meter: Meter::default(),
        omens: Omens::default(),
    };
    let outcome = conversation.converse();
    conversation.close(outcome)
}

enum Stage {
    Handshake,
    Working,
    /// The turn was told to stop, because it needs the owner.
    Parking(Ending),
    /// Only the size of the context is still awaited.
    Measuring(Ending),
}

struct Conversation<'a, 'e> {
    run: Run<'a, 'e>,
    prepared: Prepared,
    child: Child,
    guard: Guard<'a>,
    stage: Stage,
    /// The messages that no result has answered, by uuid. One that steers has its id until it is read.
    unanswered: HashMap<String, Option<u64>>,
    effort: Option<Effort>,
    session: Option<Session>,
    meter: Meter,
    omens: Omens,
}

impl Conversation<'_, '_> {
    fn converse(&mut self) -> Result<Ending> {
        let hook = |matcher: &str, id: &str| json!({"matcher": matcher, "hookCallbackIds": [id], "timeout": GATE_PATIENCE.as_secs(), "onFailure": "block"});
        let after_tool = Vec::from_iter(self.run.turn.gate.map(|_| hook(GATED_TOOLS, AFTER_TOOL)));
        let hooks = json!({
            "PreToolUse": [hook("*", BEFORE_TOOL)],
            "PostToolUse": ([&after_tool[..], &[hook(REPORT_TOOL, AFTER_REPORT)]].concat()),
            "PostToolUseFailure": after_tool,
        });
        self.request(INITIALIZE, json!({"hooks": hooks, "sdkMcpServers": [tools::SERVER]}));
        loop {
            match self.child.next()? {
                Input::Stdout(line) => {
                    if let Some(ending) = self.hear(&line)? {
                        return Ok(ending);
                    }
                }
                Input::Stderr(line) => self.child.log(&line)?,
                Input::Steered => {}
                Input::Stopped => return Ok(Ending::Stopped),
                Input::Ended(end) => return Err(self.died(end)),
            }
            if matches!(self.stage, Stage::Working) {
                for (id, text) in self.run.turn.steering.take() {
                    self.say(owner_says(&text).into(), Some(id));
                }
            }
        }
    }

    fn close(self, outcome: Result<Ending>) -> Result<Ending> {
        if !self.unanswered.is_empty() {
            // With only its input closed, Claude would go on calling the model.
            self.request("interrupt", json!({"cancel_queued": true}));
        }
        let known = match self.stage {
            Stage::Parking(ending) | Stage::Measuring(ending) => Some(ending),
            Stage::Handshake | Stage::Working => None,
        };
        self.run.close(self.meter.total(), known, outcome)
    }

    fn hear(&mut self, line: &str) -> Result<Option<Ending>> {
        if line.starts_with(r#"{"type":"stream_event""#) {
            return Ok(None);
        }
        let event = parse_json(line).unwrap_or_default();
        // Replies hold the user's settings, and so perhaps a secret.
        if !line.starts_with(r#"{"type":"control_response""#) {
            self.child.log(line)?;
        }
        match str_of(&event["type"]) {
            "control_response" => return self.take_reply(&event["response"]),
            "rate_limit_event" => {
                self.meter.see_rate_limit(&event["rate_limit_info"]);
                self.omens.see_rate_limit(&event["rate_limit_info"], self.run.turn.paid_allowed)?;
            }
            _ if matches!(self.stage, Stage::Measuring(_)) => {}
            "control_request" => self.answer(&event)?,
            "result" => return self.take_result(&event),
            "system" => self.take_system(&event),
            "assistant" => {
                self.omens.see_assistant(&event);
                self.meter.see_assistant(&event);
                if event["parent_tool_use_id"].is_null() && event["is_api_error_message"] != true {
                    self.note_session(&event["session_id"], &event["message"]["model"]);
                }
                self.run.show(activities(&event));
            }
            "user" => {
                self.run.show(activities(&event));
                if self.meter.is_billed {
                    self.request(GET_COST, json!({}));
                }
                self.tell_use();
            }
            "command_lifecycle" if event["state"] == "started" => {
                self.note_read(str_of(&event["command_uuid"]))
            }
            _ => {}
        }
        Ok(None)
    }

    fn take_reply(&mut self, reply: &Value) -> Result<Option<Ending>> {
        let body = &reply["response"];
        match str_of(&reply["request_id"]) {
            GET_COST => {
                self.meter.see_cost(body);
                self.tell_use();
            }
            GET_CONTEXT => {
                self.meter.see_context(body);
                if let Stage::Measuring(ending) = &self.stage {
                    return Ok(Some(ending.clone()));
                }
            }
            name if reply["subtype"] == "error" => {
                let message = format!("Claude Code refused `{name}`: {}", str_of(&reply["error"]));
                let fault = Fault::new(Reason::RuntimeUnavailable, text::line(&message, 300));
                return Err(fault.next("run `claude update`"));
            }
            INITIALIZE => {
                let withheld = self.run.turn.withheld();
                self.meter.is_billed =
                    account::check(&body["account"], self.run.turn.paid_allowed, withheld.as_deref())?;
                if self.run.turn.paid_allowed {
                    self.request(GET_COST, json!({}));
                }
                self.request(GET_CONTEXT, json!({"detail": "summary"}));
                self.request(GET_SETTINGS, json!({}));
            }
            GET_SETTINGS => self.begin(body)?,
            _ => {}
        }
        Ok(None)
    }

    fn begin(&mut self, settings: &Value) -> Result<()> {
        self.prepared.confirm(&settings["effective"])?;
        for error in items_of(&settings["errors"]) {
            let [file, path, cause] = ["file", "path", "message"].map(|key| str_of(&error[key]));
            self.run.notice(format!("Claude Code ignores settings in {file}: {path} {cause}"));
        }
        self.guard.permissions = settings["effective"]["permissions"].clone();
        self.effort = str_of(&settings["applied"]["effort"]).parse().ok();
        let images = self.run.turn.images().filter_map(image_block);
        let prompt = json!({"type": "text", "text": self.run.turn.full_prompt()?});
        let content = images.chain([prompt]).collect();
        self.say(content, None);
        self.stage = Stage::Working;
        Ok(())
    }

    fn take_system(&mut self, event: &Value) {
        match str_of(&event["subtype"]) {
            "init" if self.session.is_none() => {
                self.note_session(&event["session_id"], &event["model"]);
                for server in
                    items_of(&event["mcp_servers"]).iter().filter(|server| server["status"] == "failed")
                {
                    self.run.notice(format!("The MCP server {} did not start.", server["name"]));
                }
            }
            "api_retry" => {
                let (attempt, limit, cause) =
                    (&event["attempt"], &event["max_retries"], str_of(&event["error"]));
                self.run.notice(format!("Claude's service failed ({cause}): retry {attempt} of {limit}."));
            }
            "compact_boundary" => self.run.notice("Claude compacted its context."),
            _ => {}
        }
    }

    fn take_result(&mut self, result: &Value) -> Result<Option<Ending>> {
        self.meter.see_result(result);
        for uuid in items_of(&result["user_message_uuids"]).iter().map(str_of) {
            self.note_read(uuid);
            self.unanswered.remove(uuid);
        }
        let ending = match &self.stage {
            Stage::Parking(ending) => ending.clone(),
            _ if lost_session(result) => return Ok(Some(Ending::SessionLost)),
            _ if result["is_error"] == true && !self.run.turn.toolbox.has_report() => {
                return Err(self.omens.fault(result));
            }
            // A result need not answer ork: a resumed session can open with an empty one.
            Stage::Working if self.unanswered.is_empty() => match self.run.turn.toolbox.take_report() {
                Some(report) => Ending::Report(report),
                None => {
                    let reminder = self.run.reminder()?;
                    self.say(reminder.into(), None);
                    return Ok(None);
                }
            },
            _ => return Ok(None),
        };
        self.request(GET_CONTEXT, json!({"detail": "summary"}));
        self.stage = Stage::Measuring(ending);
        Ok(None)
    }

    fn answer(&mut self, event: &Value) -> Result<()> {
        let request = &event["request"];
        let body = match str_of(&request["subtype"]) {
            "mcp_message" => {
                // Claude awaits a reply even to a notification.
                let reply = self.run.turn.toolbox.serve(&request["message"]);
                Some(
                    json!({"mcp_response": reply.unwrap_or(json!({"jsonrpc": "2.0", "id": 0, "result": {}}))}),
                )
            }
            "hook_callback" => Some(self.hook(request)),
            "can_use_tool" => Some(self.permit(request)),
            _ => None,
        };
        let id = &event["request_id"];
        let response = match body {
            Some(body) => json!({"subtype": "success", "request_id": id, "response": body}),
            None => json!({"subtype": "error", "request_id": id, "error": "ork does not offer this"}),
        };
        self.send(&json!({"type": "control_response", "response": response}));
        self.run.turn.toolbox.require_tries()
    }

    fn hook(&self, request: &Value) -> Value {
        if request["callback_id"] == AFTER_REPORT {
            // A closing remark would cost one more request with the whole context.
            return json!({"continue": !self.run.turn.toolbox.has_report(), "stopReason": REPORTED});
        }
        let call = &request["input"];
        let gated = || self.run.turn.gate.map_or(json!({}), |gate| gate.answer(call));
        if request["callback_id"] == AFTER_TOOL {
            return gated();
        }
        let is_orks = str_of(&call["tool_name"]).starts_with(&format!("mcp__{}__", tools::SERVER));
        let unlisted = tool_hook::objection(self.run.turn.tools, call).filter(|_| !is_orks);
        unlisted.or_else(|| self.guard.objection(call)).map_or_else(gated, |objection| {
            json!({"hookSpecificOutput": {
                "hookEventName": "PreToolUse",
                "permissionDecision": "deny",
                "permissionDecisionReason": objection,
            }})
        })
    }

    fn permit(&mut self, request: &Value) -> Value {
        let deny = |message: &str| json!({"behavior": "deny", "message": message});
        if matches!(self.stage, Stage::Working) {
            self.stage = Stage::Parking(if request["tool_name"] == "AskUserQuestion" {
                match self.run.report_of_questions(&request["input"]) {
                    Ok(report) => Ending::Report(report),
                    Err(refusal) => return deny(&refusal),
                }
            } else {
                match self.run.settle(self.guard.verdict(request)) {
                    Verdict::Allow => return json!({"behavior": "allow"}),
                    Verdict::Refuse => return deny("The owner refused this call. Do without it."),
                    Verdict::Ask(asked) => Ending::Permission(asked),
                }
            });
        }
        json!({"behavior": "deny", "message": WAIT_FOR_OWNER, "interrupt": true})
    }

    fn note_session(&mut self, id: &Value, model: &Value) {
        let [id, model] = [id, model].map(|field| field.as_str().map(|name| text::line(name, 200)));
        let session = Session { runtime: RuntimeName::Claude, id, model, effort: self.effort, account: None };
        if self.session.as_ref() != Some(&session) {
            self.run.tell(Event::Session(session.clone()));
            self.session = Some(session);
        }
    }

    fn note_read(&mut self, uuid: &str) {
        if let Some(id) = self.unanswered.get_mut(uuid).and_then(Option::take) {
            self.run.delivered(id);
        }
    }

    /// A run that has its report is about to end, and must not be cut short.
    fn tell_use(&mut self) {
        let is_at_work = matches!(self.stage, Stage::Working) && !self.run.turn.toolbox.has_report();
        if let Some(usage) = self.meter.total().filter(|_| is_at_work) {
            self.run.tell(Event::Meter(usage));
        }
    }

    fn died(&self, end: End) -> Fault {
        let remedy = matches!(self.stage, Stage::Handshake).then_some("run `claude update`");
        self.child.death(PROGRAM.title, end, remedy)
    }

    fn say(&mut self, content: Value, steering: Option<u64>) {
        let uuid = uuid::Uuid::new_v4().to_string();
        let message = json!({"role": "user", "content": content});
        // Without `client_composed`, a leading `/clear` would run and `@path` would attach any file.
        self.send(&json!({"type": "user", "uuid": uuid, "message": message, "client_composed": true}));
        self.unanswered.insert(uuid, steering);
    }

    fn request(&self, name: &str, mut request: Value) {
        request["subtype"] = name.into();
        self.send(&json!({"type": "control_request", "request_id": name, "request": request}));
    }

    fn send(&self, message: &Value) {
        self.child.write(format!("{message}\n"));
    }
}

fn image_block((file, media_type): (&Path, &str)) -> Option<Value> {
    let small = file.metadata().ok()?.len() <= IMAGE_LIMIT;
    let data = BASE64_STANDARD.encode(small.then(|| fs::read(file))?.ok()?);
    Some(json!({"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}))
}
