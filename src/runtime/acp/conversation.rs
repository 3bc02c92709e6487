//! One run of an agent: the handshake, the session, and turns until the run has an ending.

use std::mem;

use serde_json::{Value, json};

use super::{
    PROTOCOL_VERSION, failure, greeting, known,
    options::{Choice, Options},
    relay::Relay,
    script_of,
    updates::{Meter, Transcript, orks_tool, summary_of, tool_of},
};
use crate::{
    model::{Access, Digest, Fault, PermissionRequest, Reason, Result, RuntimeName, Session, text},
    process::{End, Launch},
    runtime::{
        Ending, Event, Turn, billing,
        lines::{items_of, str_of},
        rpc::{Heard, Outcome, Rpc},
        run::{Run, Verdict},
        wording::{self, owner_says},
    },
};

const EDIT_KINDS: [&str; 3] = ["edit", "delete", "move"];
/// The kinds of call that can do nothing which the sandbox does not allow.
const CONFINED_KINDS: [&str; 7] = ["read", "edit", "delete", "move", "search", "execute", "think"];

/// What a request of ork's was for.
enum Step {
    Greeting,
    Session,
    Model,
    Effort,
    Prompt,
}

pub fn hold(turn: Turn<'_>, on_event: &mut dyn FnMut(Event)) -> Result<Ending> {
    let script = script_of(turn.choice)?;
    let env = turn.agent_env(&known::allowed_env(turn.env, turn.paid_allowed));
    let mut sandbox = turn.agent_sandbox()?;
    if let Some(sandbox) = &mut sandbox {
        known::open_its_folders(script, &env, sandbox)?;
    }
    let launch = Launch::shell(turn.keeper, script).cwd(turn.workspace).env(&env).confine(sandbox.as_ref());
    let rpc = Rpc::start(&launch, &turn, |_| false)?;
    let mut conversation = Conversation {
        relay: Relay::open(&env, rpc.child.waker())?,
        rpc,
        asks_only_by_rule: known::asks_only_by_rule(script),
        run: Run::new(turn, on_event),
        session: String::new(),
        can_resume: false,
        options: Options::default(),
        transcript: Transcript::default(),
        meter: None,
        is_prompted: false,
        is_cancelling: false,
        unread: Vec::new(),
        asked: None,
    };
    let outcome = conversation.converse();
    conversation.close(outcome)
}

struct Conversation<'a, 'e> {
    run: Run<'a, 'e>,
    rpc: Rpc<Step>,
    relay: Relay,
    asks_only_by_rule: bool,
    session: String,
    can_resume: bool,
    options: Options,
    transcript: Transcript,
    /// Present from the first prompt on. Updates before that replay a session's past.
    meter: Option<Meter>,
    is_prompted: bool,
    is_cancelling: bool,
    /// The owner's messages, which wait for the turn to end.
    unread: Vec<(u64, String)>,
    /// The call for which the turn is being cancelled.
    asked: Option<PermissionRequest>,
}

impl Conversation<'_, '_> {
    fn converse(&mut self) -> Result<Ending> {
        self.rpc.request(Step::Greeting, "initialize", greeting());
        loop {
            match self.rpc.next()? {
                Heard::Reply { to, outcome } => {
                    if let Some(ending) = self.take_reply(&to, outcome)? {
                        return Ok(ending);
                    }
                }
                Heard::Request { id, method, params } if method == "session/request_permission" => {
                    let outcome = self.permit(&params);
                    self.rpc.respond(&id, json!({"outcome": outcome}));
                }
                Heard::Request { id, .. } => self.rpc.refuse(&id),
                Heard::Notification { method, params } if method == "session/update" => {
                    self.take_update(&params)?
                }
                Heard::Notification { .. } | Heard::Steered => {}
                Heard::Stopped => return Ok(Ending::Stopped),
                Heard::Ended(end) => return Err(self.died(end)),
            }
            self.relay.serve(&mut self.run.turn.toolbox);
            self.run.turn.toolbox.require_tries()?;
            // The protocol takes no message during a turn, so the turn is ended between two tool calls.
            self.unread.extend(self.run.turn.steering.take());
            if !self.unread.is_empty() && !self.transcript.is_in_a_call() {
                self.cancel();
            }
        }
    }

    fn close(mut self, outcome: Result<Ending>) -> Result<Ending> {
        self.cancel();
        self.run.show(self.transcript.end_turn());
        self.run.close(self.meter.and_then(|meter| meter.usage), None, outcome)
    }

    fn take_reply(&mut self, to: &Step, outcome: Outcome) -> Result<Option<Ending>> {
        match (to, outcome) {
            (Step::Prompt, outcome) => return self.end_turn(outcome),
            (Step::Greeting, Ok(agent)) => return self.open_session(&agent),
            (Step::Session, Ok(session)) => self.choose_model(&session)?,
            (Step::Model, Ok(reply)) => {
                self.options.see(&reply);
                self.options.see_accepted(self.run.turn.choice.model.as_deref().unwrap_or_default());
                self.choose_effort()?;
            }
            (Step::Effort, outcome) => {
                self.options.see(&outcome.unwrap_or_default());
                self.begin()?;
            }
            (Step::Model, Err(error)) => {
                let (reason, said) = (Reason::RuntimeModelUnavailable, str_of(&error["message"]));
                let fault = wording::failure(reason, "the agent cannot use the model", said);
                return Err(fault.detail(self.options.models().join("\n")));
            }
            (Step::Greeting | Step::Session, Err(error)) => {
                let fault = self.fault(&error);
                let was_resuming = !self.session.is_empty() && fault.reason == Reason::RuntimeFailed;
                return if was_resuming { Ok(Some(Ending::SessionLost)) } else { Err(fault) };
            }
        }
        Ok(None)
    }

    fn open_session(&mut self, agent: &Value) -> Result<Option<Ending>> {
        if agent["protocolVersion"] != PROTOCOL_VERSION {
            let version = text::line(&agent["protocolVersion"].to_string(), 20);
            let message =
                format!("the agent speaks version {version} of the protocol, and ork {PROTOCOL_VERSION}");
            return Err(Fault::new(Reason::RuntimeUnavailable, message).next("update ork, or the agent"));
        }
        let can = &agent["agentCapabilities"];
        let resume = can["sessionCapabilities"]["resume"].is_object().then_some("session/resume");
        let resume = resume.or((can["loadSession"] == true).then_some("session/load"));
        self.can_resume = resume.is_some();
        let params = json!({"cwd": self.run.turn.workspace, "mcpServers": [self.relay.server()]});
        match (self.run.turn.resume, resume) {
            (None, _) => self.rpc.request(Step::Session, "session/new", params),
            (Some(_), None) => return Ok(Some(Ending::SessionLost)),
            (Some(session), Some(method)) => {
                session.clone_into(&mut self.session);
                self.ask(Step::Session, (method, params));
            }
        }
        Ok(None)
    }

    fn choose_model(&mut self, session: &Value) -> Result<()> {
        if let Some(id) = session["sessionId"].as_str() {
            id.clone_into(&mut self.session);
        }
        self.options = Options::of(session);
        match self.run.turn.choice.model.as_ref().filter(|model| self.options.model().as_ref() != Some(model))
        {
            Some(model) => self.ask(Step::Model, self.options.choose_model(model)),
            None => self.choose_effort()?,
        }
        Ok(())
    }

    fn choose_effort(&mut self) -> Result<()> {
        match self.run.turn.choice.effort.and_then(|effort| self.options.choose_effort(effort)) {
            Some(choice) => self.ask(Step::Effort, choice),
            None => self.begin()?,
        }
        Ok(())
    }

    fn begin(&mut self) -> Result<()> {
        self.tell_session();
        let costs = self.run.turn.scratch.join(format!("cost-{}", Digest::of_bytes(&self.session)));
        self.meter = Some(Meter::new(costs));
        let prompt = self.run.turn.full_prompt()?;
        // Agents run a prompt that starts with a slash as a command.
        self.say(&if prompt.trim_start().starts_with('/') {
            format!("The request:\n\n{prompt}")
        } else {
            prompt
        });
        Ok(())
    }

    fn take_update(&mut self, params: &Value) -> Result<()> {
        let update = &params["update"];
        let Some(meter) = self.meter.as_mut().filter(|_| params["sessionId"] == *self.session) else {
            return Ok(());
        };
        match str_of(&update["sessionUpdate"]) {
            "usage_update" => {
                let usage = meter.see_update(update)?.clone();
                if let Some(cost) = usage.cost_usd.filter(|_| !self.run.turn.paid_allowed) {
                    let message =
                        format!("the agent says that its model is billed by use (${cost:.4} so far)");
                    return Err(billing::violation(message, "choose a local, free or subscription model"));
                }
                self.run.tell(Event::Meter(usage));
            }
            "config_option_update" => {
                self.options.see(update);
                self.tell_session();
            }
            _ => self.run.show(self.transcript.see(update)),
        }
        Ok(())
    }

    fn end_turn(&mut self, outcome: Outcome) -> Result<Option<Ending>> {
        let was_cancelled = mem::take(&mut self.is_cancelling);
        self.is_prompted = false;
        self.run.show(self.transcript.end_turn());
        if let (Some(meter), Ok(reply)) = (&mut self.meter, &outcome) {
            meter.see_turn(reply);
        }
        if let Some(asked) = self.asked.take() {
            return Ok(Some(Ending::Permission(asked)));
        }
        if let Err(error) = &outcome
            && !was_cancelled
            && !self.run.turn.toolbox.has_report()
        {
            return Err(self.fault(error));
        }
        // A report from before the owner's message does not answer it.
        let report = self.run.turn.toolbox.take_report();
        if !self.unread.is_empty() {
            let (ids, messages): (Vec<_>, Vec<_>) = mem::take(&mut self.unread).into_iter().unzip();
            self.say(&owner_says(&messages.join("\n\n")));
            ids.into_iter().for_each(|id| self.run.delivered(id));
        } else if let Some(report) = report {
            return Ok(Some(Ending::Report(report)));
        } else if outcome.is_ok_and(|reply| reply["stopReason"] == "refusal") {
            return Err(Fault::new(Reason::RuntimeFailed, "the agent's model refused the request"));
        } else {
            let reminder = self.run.reminder()?;
            self.say(reminder);
        }
        Ok(None)
    }

    /// Only an option for this one call is ever picked, since the agent would store any other in its settings.
    fn permit(&mut self, request: &Value) -> Value {
        let verdict = (!self.is_cancelling).then(|| self.run.settle(self.verdict(&request["toolCall"])));
        let kind = match verdict {
            Some(Verdict::Allow) => Some("allow_once"),
            Some(Verdict::Refuse) => Some("reject_once"),
            Some(Verdict::Ask(asked)) => {
                self.asked = Some(asked);
                self.cancel();
                None
            }
            None => None,
        };
        match kind.and_then(|kind| items_of(&request["options"]).iter().find(|option| option["kind"] == kind))
        {
            Some(option) => json!({"outcome": "selected", "optionId": option["optionId"]}),
            None => json!({"outcome": "cancelled"}),
        }
    }

    fn verdict(&self, call: &Value) -> Verdict {
        let (name, call) = self.transcript.complete(call);
        let (kind, input) = (str_of(&call["kind"]), &call["rawInput"]);
        if EDIT_KINDS.contains(&kind) && self.run.turn.phase.access() != Access::Write {
            return Verdict::Refuse;
        }
        // opencode's caution about a folder outside the workspace adds nothing to the sandbox.
        let is_about_a_folder = input["parentDir"].is_string() || input["directories"].is_array();
        let is_routine =
            if self.asks_only_by_rule { is_about_a_folder } else { CONFINED_KINDS.contains(&kind) };
        if (is_routine && self.run.turn.sandbox.is_some())
            || (kind != "execute" && orks_tool(&name).is_some())
        {
            return Verdict::Allow;
        }
        let summary = summary_of(&call);
        let essence =
            if kind == "execute" || input.is_null() { summary.as_str().into() } else { input.clone() };
        Verdict::ask(&tool_of(&name, &call), &summary, essence)
    }

    fn tell_session(&mut self) {
        self.run.tell(Event::Session(Session {
            runtime: RuntimeName::Acp,
            id: self.can_resume.then(|| self.session.clone()),
            model: self.options.model(),
            effort: self.options.effort(),
            account: None,
        }));
    }

    fn say(&mut self, text: &str) {
        self.is_prompted = true;
        self.ask(Step::Prompt, ("session/prompt", json!({"prompt": [{"type": "text", "text": text}]})));
    }

    fn ask(&mut self, step: Step, (method, mut params): Choice) {
        params["sessionId"] = self.session.as_str().into();
        self.rpc.request(step, method, params);
    }

    fn cancel(&mut self) {
        if self.is_prompted && !mem::replace(&mut self.is_cancelling, true) {
            self.rpc.notify("session/cancel", json!({"sessionId": self.session}));
        }
    }

    fn fault(&self, error: &Value) -> Fault {
        let fault = failure::of(error);
        let withheld = self.run.turn.withheld();
        match withheld.filter(|_| fault.reason == Reason::RuntimeAuthMissing) {
            Some(withheld) => fault.next(withheld),
            None => fault,
        }
    }

    fn died(&self, end: End) -> Fault {
        let remedy =
            self.meter.is_none().then_some("check that `runtime.command` starts the agent in its ACP mode");
        self.rpc.child.confined_death(&self.run.turn, "the agent", end, remedy)
    }
}
