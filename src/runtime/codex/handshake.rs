//! Takes Codex from its start to an open session. No prompt is sent before the account has been checked.

use serde_json::{Value, json};

use super::{
    PROGRAM,
    account::{self, Login, Quota},
    executor::{self, Executor},
    failure::{self, UPDATE},
    hooks, introduction, items_of, settings, str_of,
};
use crate::{
    model::{Fault, Reason},
    process::Sandbox,
    runtime::{
        Ending, Turn,
        rpc::{Heard, Outcome, Rpc},
    },
};

/// What ends a run before its prompt.
pub enum Halt {
    Ended(Ending),
    Failed(Fault),
}

impl From<Fault> for Halt {
    fn from(fault: Fault) -> Self {
        Self::Failed(fault)
    }
}

pub struct Opened {
    /// The reply to `thread/start` or `thread/resume`.
    pub session: Value,
    /// The user's own configuration.
    pub user: Value,
    pub login: Login,
}

/// Whether a failure of the request would end the run.
#[derive(PartialEq)]
pub enum Sent {
    Needed,
    Courtesy,
}

pub fn open(
    rpc: &mut Rpc<Sent>,
    turn: &Turn,
    sandbox: Option<&Sandbox>,
    executor: &Executor,
    quota: &mut Quota,
) -> Result<Opened, Halt> {
    require(rpc, "initialize", introduction())?;
    rpc.notify("initialized", json!({}));
    require(rpc, "environment/add", executor.registration())?;
    let user = require(rpc, "config/read", json!({}))?["config"].take();
    let login = account::check(call(rpc, "account/read", json!({}))?, &user, turn.paid_allowed)?;
    if login == Login::Subscription
        && let Ok(limits) = call(rpc, "account/rateLimits/read", Value::Null)?
    {
        quota.see(&limits["rateLimits"], false, turn.paid_allowed)?;
    }
    require(rpc, "environment/info", json!({"environmentId": executor::NAME}))?;
    let hooks = hooks::config(turn, sandbox, &require(rpc, "hooks/list", json!({}))?)?;
    let params = settings::session(turn, &user, hooks);
    let session = match turn.resume {
        Some(id) => resume(rpc, id, params)?,
        None => start(rpc, turn, params)?,
    };
    Ok(Opened { session, user, login })
}

fn start(rpc: &mut Rpc<Sent>, turn: &Turn, mut params: Value) -> Result<Value, Halt> {
    let tools = turn.toolbox.tools().into_iter().map(|tool| {
        json!({"type": "function", "name": tool["name"], "description": tool["description"], "inputSchema": tool["inputSchema"]})
    });
    params["dynamicTools"] = tools.collect();
    params["environments"] = settings::environments(turn);
    let session = require(rpc, "thread/start", params)?;
    // Codex ignores a parameter that it does not know.
    match items_of(&session["thread"]["environments"]) {
        [only] if only["environmentId"] == executor::NAME => Ok(session),
        _ => {
            let message = "Codex did not take ork's executor, so its commands would not be confined";
            Err(Fault::new(Reason::RuntimeUnavailable, message).next(UPDATE).into())
        }
    }
}

fn resume(rpc: &mut Rpc<Sent>, id: &str, mut params: Value) -> Result<Value, Halt> {
    params["threadId"] = id.into();
    params["excludeTurns"] = true.into();
    call(rpc, "thread/resume", params)?.map_err(|error| {
        if failure::lost_session(&error) {
            Halt::Ended(Ending::SessionLost)
        } else if str_of(&error["message"]).contains("active writer") {
            Fault::new(Reason::RuntimeFailed, "the session is open in another Codex")
                .next("close that one")
                .into()
        } else {
            failure::refusal(&error).into()
        }
    })
}

fn require(rpc: &mut Rpc<Sent>, method: &str, params: Value) -> Result<Value, Halt> {
    Ok(call(rpc, method, params)?.map_err(|error| failure::refusal(&error))?)
}

fn call(rpc: &mut Rpc<Sent>, method: &str, params: Value) -> Result<Outcome, Halt> {
    rpc.request(Sent::Needed, method, params);
    loop {
        match rpc.next()? {
            Heard::Reply { outcome, .. } => return Ok(outcome),
            Heard::Request { id, .. } => rpc.refuse(&id),
            Heard::Notification { .. } | Heard::Steered => {}
            Heard::Stopped => return Err(Halt::Ended(Ending::Stopped)),
            Heard::Ended(end) => return Err(rpc.child.death(PROGRAM.title, end, Some(UPDATE)).into()),
        }
    }
}
