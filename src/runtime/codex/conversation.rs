//! One run of Codex: the prompt, and every exchange until the run has an ending.

use std::{collections::BTreeMap, mem, thread, time::Duration};

use serde_json::{Value, json};

use super::{
    PROGRAM,
    account::{Login, Quota},
    approval::{self, Approver, COMMAND, ELICITATION, FILE_CHANGE},
    executor::Executor,
    failure,
    handshake::{self, Halt, Sent},
    settings, str_of,
    stream::{self, Meter},
};
use crate::{
    model::{Fault, Reason, Result, RuntimeName, Session, text},
    process::Launch,
    runtime::{
        Ending, Event, Turn, activity,
        program::GRACE,
        rpc::{Heard, Rpc},
        run::{Run, Verdict},
        wording::owner_says,
    },
};

/// A reply's count of tokens comes just behind its tool call, and is lost if the turn is interrupted first.
/// Codex announces it only once the call is answered, and by then the next request is on its way.
const COUNT_DELAY: Duration = Duration::from_millis(300);

pub fn hold(turn: Turn<'_>, on_event: &mut dyn FnMut(Event)) -> Result<Ending> {
    let (program, sandbox) = (PROGRAM.find(turn.caller_env)?, turn.agent_sandbox()?);
    let executor = Executor::start(&program, &turn, sandbox.as_ref())?;
    // In `/`, which is the default, it finds no repository's settings.
    let launch = Launch::program(turn.keeper, program)
        .args(["app-server"])
        .env(&PROGRAM.own_env(turn.agent_env(turn.caller_env)))
        .grace(GRACE);
    let mut rpc =
        Rpc::start(&launch, &turn, |method| method.ends_with("elta") || method == "turn/diff/updated")?;
    let mut quota = Quota::default();
    let opened = match handshake::open(&mut rpc, &turn, sandbox.as_ref(), &executor, &mut quota) {
        Ok(opened) => opened,
        Err(Halt::Ended(ending)) => return Ok(ending),
        Err(Halt::Failed(fault)) => return Err(fault),
    };
    let id = str_of(&opened.session["thread"]["id"]);
    let mut conversation = Conversation {
        session: Session {
            runtime: RuntimeName::Codex,
            id: Some(text::line(id, 200)),
            model: opened.session["model"].as_str().map(|model| text::line(model, 200)),
            effort: str_of(&opened.session["reasoningEffort"]).parse().ok(),
            account: None,
        },
        turn_params: settings::turn(&turn, id, &opened.user),
        approver: Approver::new(&turn, &opened.user),
        executor,
        rpc,
        run: Run::new(turn, on_event),
        unacknowledged: 0,
        last_begun: Value::Null,
        last_ended: Value::Null,
        unread: BTreeMap::new(),
        ending: None,
        has_answer: false,
        runs_hooks: false,
        is_paid: matches!(opened.login, Login::Paid(_)),
        meter: Meter::default(),
        quota,
    };
    let outcome = conversation.converse();
    conversation.close(outcome)
}

struct Conversation<'a, 'e> {
    // It is dropped first, so that Codex need not wait for commands before it exits.
    executor: Executor,
    rpc: Rpc<Sent>,
    run: Run<'a, 'e>,
    session: Session,
    turn_params: Value,
    approver: Approver,
    /// Messages for which Codex has not yet named the turn that takes them.
    unacknowledged: usize,
    /// The id of the turn that took the last message.
    last_begun: Value,
    last_ended: Value,
    /// The owner's messages that were sent, but that the model has not seen.
    unread: BTreeMap<u64, String>,
    /// Once it is known, only the end of the turn is awaited, which brings the last count of tokens.
    ending: Option<Ending>,
    /// Whether the model has answered in this run.
    has_answer: bool,
    /// Whether a hook that ork gave it has run.
    runs_hooks: bool,
    is_paid: bool,
    meter: Meter,
    quota: Quota,
}

impl Conversation<'_, '_> {
    fn converse(&mut self) -> Result<Ending> {
        self.run.tell(Event::Session(self.session.clone()));
        let images = self.run.turn.images();
        let images =
            images.map(|(file, _)| json!({"type": "localImage", "path": file.to_string_lossy()})).collect();
        self.say(images, &self.run.turn.full_prompt()?, None);
        loop {
            match self.rpc.next()? {
                Heard::Reply { to: Sent::Needed, outcome } => {
                    self.last_begun = outcome.map_err(|error| failure::refusal(&error))?["turn"]["id"].take();
                    self.unacknowledged -= 1;
                }
                Heard::Request { id, method, params } => self.answer(&id, &method, &params)?,
                Heard::Notification { method, params } => self.hear(&method, params)?,
                Heard::Reply { to: Sent::Courtesy, .. } | Heard::Steered => {}
                Heard::Stopped => return Ok(Ending::Stopped),
                Heard::Ended(end) => return Err(self.rpc.child.death(PROGRAM.title, end, None)),
            }
            if self.is_idle()
                && let Some(ending) = self.after_turn()?
            {
                return Ok(ending);
            }
            if self.ending.is_none() && self.unacknowledged == 0 {
                self.run.turn.steering.take().into_iter().for_each(|(id, text)| self.steer(id, text));
            }
        }
    }

    fn close(mut self, outcome: Result<Ending>) -> Result<Ending> {
        if !self.is_idle() {
            self.interrupt(self.last_begun.clone());
        }
        self.run.close(self.meter.total(&self.quota), self.ending, outcome)
    }

    fn is_idle(&self) -> bool {
        self.unacknowledged == 0 && self.last_ended["id"] == self.last_begun
    }

    fn after_turn(&mut self) -> Result<Option<Ending>> {
        if self.ending.is_some() {
            return Ok(self.ending.take());
        }
        if self.last_ended["status"] == "failed" && !self.run.turn.toolbox.has_report() {
            return Err(failure::fault(&self.last_ended["error"], &self.quota));
        }
        if !self.unread.is_empty() && self.last_ended["status"] != "failed" {
            mem::take(&mut self.unread).into_iter().for_each(|(id, text)| self.steer(id, text));
        } else if let Some(report) = self.run.turn.toolbox.take_report() {
            return Ok(Some(Ending::Report(report)));
        } else {
            let reminder = self.run.reminder()?;
            self.say(Vec::new(), reminder, None);
        }
        Ok(None)
    }

    fn hear(&mut self, method: &str, mut params: Value) -> Result<()> {
        // Codex's own helpers, such as its reviewer of approvals, have threads of their own.
        if params["threadId"].as_str().is_some_and(|id| self.turn_params["threadId"] != id) {
            return Ok(());
        }
        let item = &params["item"];
        match method {
            "item/started" if item["type"] == "userMessage" => self.note_read(str_of(&item["clientId"])),
            "item/started" => {
                self.has_answer = true;
                self.require_judged(item)?;
                self.approver.see_begun(item);
                self.run.show(stream::begun(item));
            }
            "item/completed" => {
                self.approver.see_ended(item);
                self.run.show(stream::ended(item));
                if item["questions"].get(0).is_some()
                    && let Err(refusal) = self.ask_owner(&approval::spelled_out(&item["questions"]), &params)
                {
                    self.say(Vec::new(), &refusal, None);
                }
            }
            "thread/tokenUsage/updated" if params["turnId"] != self.last_begun => {
                self.meter.see_earlier(&params["tokenUsage"])
            }
            "thread/tokenUsage/updated" => {
                self.meter.see(&params["tokenUsage"], self.is_paid || self.quota.is_on_credits());
                self.meter
                    .total(&self.quota)
                    .into_iter()
                    .for_each(|usage| self.run.tell(Event::Meter(usage)));
                // A stop ends the executor too.
                self.executor
                    .check_alive()
                    .or_else(|fault| if self.run.turn.stop.is_stopped() { Ok(()) } else { Err(fault) })?;
            }
            "account/rateLimits/updated" => {
                self.quota.see(&params["rateLimits"], self.has_answer, self.run.turn.paid_allowed)?;
            }
            "hook/completed" if params["run"]["source"] == "sessionFlags" => {
                self.runs_hooks = true;
                self.run.show(stream::blocked(&params["run"]));
            }
            "turn/completed" => self.last_ended = params["turn"].take(),
            "model/rerouted" => {
                self.session.model = params["toModel"].as_str().map(|model| text::line(model, 200));
                self.run.tell(Event::Session(self.session.clone()));
            }
            "error" if params["willRetry"] == true => {
                self.run.notice(format!("Codex's service failed: {}", str_of(&params["error"]["message"])));
            }
            "mcpServer/startupStatus/updated" if params["status"] == "failed" => {
                self.run.notice(format!("The MCP server {} did not start.", params["name"]));
            }
            // The user did not ask for that bypass, which only covers ork's copies of their hooks.
            "warning" if !str_of(&params["message"]).contains("bypass-hook-trust") => {
                self.run.notice(str_of(&params["message"]));
            }
            _ => {}
        }
        Ok(())
    }

    /// An administrator's settings can make Codex skip ork's hook in silence.
    fn require_judged(&self, item: &Value) -> Result<()> {
        let is_call = matches!(str_of(&item["type"]), "commandExecution" | "fileChange" | "mcpToolCall");
        if !is_call || self.runs_hooks || self.run.turn.tools.is_empty() {
            return Ok(());
        }
        Err(Fault::new(
            Reason::RuntimeUnavailable,
            "Codex skips ork's hook, so the squad's tool lists do not hold",
        )
        .next("allow hooks in Codex's managed settings, or use a squad without `tools`"))
    }

    /// A request that gets no reply here is cancelled with its turn.
    fn answer(&mut self, id: &Value, method: &str, request: &Value) -> Result<()> {
        match method {
            _ if self.ending.is_some() => {}
            "item/tool/call" => return self.serve_tool(id, request),
            COMMAND | FILE_CHANGE | ELICITATION => {
                match self.run.settle(self.approver.verdict(method, request)) {
                    Verdict::Allow => self.rpc.respond(id, approval::reply(method, "accept")),
                    Verdict::Refuse => self.rpc.respond(id, approval::reply(method, "decline")),
                    Verdict::Ask(asked) => self.end_with(Ending::Permission(asked), request),
                }
            }
            "item/tool/requestUserInput" => {
                if let Err(refusal) = self.ask_owner(request, request) {
                    let first = str_of(&request["questions"][0]["id"]);
                    self.rpc.respond(id, json!({"answers": {first: {"answers": [refusal]}}}));
                }
            }
            _ => self.rpc.refuse(id),
        }
        self.run.turn.toolbox.require_tries()
    }

    fn serve_tool(&mut self, id: &Value, request: &Value) -> Result<()> {
        let [call_id, tool] = ["callId", "tool"].map(|key| str_of(&request[key]));
        let arguments = &request["arguments"];
        let (ok, text) = self.run.turn.toolbox.call(tool, arguments);
        let summary =
            crate::tools::gist(arguments).as_str().map_or_else(|| arguments.to_string(), str::to_owned);
        self.run.show([activity::call(call_id, tool, &summary, None), activity::result(call_id, ok, &text)]);
        // The report does not answer a message that the model has yet to read.
        self.run.turn.steering.take().into_iter().for_each(|(id, text)| self.steer(id, text));
        match self.unread.is_empty().then(|| self.run.turn.toolbox.take_report()).flatten() {
            Some(report) => self.end_with(Ending::Report(report), request),
            None => self
                .rpc
                .respond(id, json!({"success": ok, "contentItems": [{"type": "inputText", "text": text}]})),
        }
        self.run.turn.toolbox.require_tries()
    }

    /// Ends the run with the questions, or says in words for the agent why they cannot be put to the owner.
    fn ask_owner(&mut self, questions: &Value, within: &Value) -> Result<(), String> {
        if self.ending.is_none() {
            let report = self.run.report_of_questions(questions)?;
            self.end_with(Ending::Report(report), within);
        }
        Ok(())
    }

    /// `within` is a message of the turn that is running.
    fn end_with(&mut self, ending: Ending, within: &Value) {
        self.ending = Some(ending);
        // After a question in a message, the model goes on, so nothing is gained by waiting.
        if within["item"].is_null() {
            thread::sleep(COUNT_DELAY);
        }
        self.interrupt(within["turnId"].clone());
    }

    fn interrupt(&mut self, turn: Value) {
        let params = json!({"threadId": self.turn_params["threadId"], "turnId": turn});
        self.rpc.request(Sent::Courtesy, "turn/interrupt", params);
    }

    fn note_read(&mut self, client_id: &str) {
        if let Some((id, _)) = client_id.parse().ok().and_then(|id: u64| self.unread.remove_entry(&id)) {
            self.run.delivered(id);
        }
    }

    fn steer(&mut self, id: u64, text: String) {
        self.say(Vec::new(), &owner_says(&text), Some(id));
        self.unread.insert(id, text);
    }

    /// `turn/start` steers the turn that is running, if there is one, so no message can fall between two.
    fn say(&mut self, mut input: Vec<Value>, text: &str, steering: Option<u64>) {
        input.push(json!({"type": "text", "text": text}));
        let mut params = self.turn_params.clone();
        params["input"] = input.into();
        params["clientUserMessageId"] = steering.map(|id| id.to_string()).into();
        self.rpc.request(Sent::Needed, "turn/start", params);
        self.unacknowledged += 1;
    }
}
