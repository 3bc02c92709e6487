//! Puts a question to the owner through the host's dialog, which MCP calls elicitation.
//!
//! Before protocol 2026-07-28 the server asks while the call is open. Since then the call ends with a request for
//! input, and the host repeats it with the reply and a ticket.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use rmcp::{
    RoleServer,
    model::{
        ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction, InputRequest,
        InputRequiredResult, InputResponses, ProtocolVersion,
    },
    service::RequestContext,
};
use serde_json::json;

use super::{Caller, Reply, Server};
use crate::{
    app::{
        Answer, App, Listed,
        hosts::{elsewhere, find_question},
    },
    model::*,
};

/// The name of the one request for input.
const INPUT: &str = "answer";
const DETAILS_LIMIT: usize = 4000;

/// The questions that are on show, exactly as they were shown, by ticket. A ticket serves once.
#[derive(Default)]
pub struct Open(Mutex<HashMap<String, Listed>>);

impl Open {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, Listed>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub enum Asked {
    Now(Reply),
    Later(InputRequiredResult),
}

impl Server {
    pub(super) async fn ask(
        &self,
        code: String,
        project: Option<String>,
        context: &RequestContext<RoleServer>,
    ) -> Result<Asked> {
        let offers = context.client_capabilities().and_then(|client| client.elicitation);
        let has_dialog = offers.is_some_and(|offers| offers.supports_form());
        let finding = self.work(project, move |Caller { cwd, env, exe, .. }| {
            let listed = find_question(cwd, env, exe, &code)?;
            let question = &listed.question;
            let allowed = match has_dialog {
                true => App::open(&listed.project, env, exe)?.allow_dialog(question),
                false => Err(unanswered(question, "this host has no dialog")),
            };
            allowed.map_err(|fault| fault.detail(wording(question))).map(|()| listed)
        });
        let listed = finding.await?;
        let form = form(&listed.question)?;
        if context.protocol_version().is_some_and(|version| version >= ProtocolVersion::V_2026_07_28) {
            let ticket = uuid::Uuid::new_v4().to_string();
            self.dialogs.lock().insert(ticket.clone(), listed);
            let requests = [(INPUT.to_owned(), InputRequest::Elicitation(ElicitRequest::new(form)))];
            return Ok(Asked::Later(InputRequiredResult::new(Some(requests.into()), Some(ticket))));
        }
        let filled = context.ct.run_until_cancelled(context.peer.create_elicitation(form)).await;
        self.record(listed, filled.and_then(Result::ok)).await.map(Asked::Now)
    }

    pub(super) async fn collect(&self, ticket: &str, responses: Option<InputResponses>) -> Result<Reply> {
        let listed = self.dialogs.lock().remove(ticket).ok_or_else(|| {
            Fault::new(Reason::AnswerRefused, "that dialog is not open, so nothing was recorded")
                .next("call `ask_owner` again")
        })?;
        let filled =
            responses.and_then(|mut responses| serde_json::from_value(responses.remove(INPUT)?).ok());
        self.record(listed, filled).await
    }

    async fn record(&self, to: Listed, filled: Option<ElicitResult>) -> Result<Reply> {
        let accepted = filled.filter(|filled| filled.action == ElicitationAction::Accept);
        let fields = accepted.and_then(|filled| filled.content).unwrap_or_default();
        let field = |name| fields[name].as_str().map(str::trim).filter(|text| !text.is_empty());
        let (option, text) = (field("choice").map(str::parse).transpose(), field("note").map(str::to_owned));
        let option = match option {
            Ok(option) if option.is_some() || text.is_some() => option,
            _ => return Err(unanswered(&to.question, "the owner chose nothing")),
        };
        self.work(None, move |caller| {
            let app = App::open(&to.project, &caller.env, &caller.exe)?;
            let answered = app.answer(&[Answer { to, option, text }], Channel::Host)?;
            let lines = answered.iter().map(|done| {
                let Summary { name, state, phase, .. } = &done.thread;
                format!(
                    "The owner answered {}: {}. {name} is now {state} in {phase}.",
                    done.code, done.answer
                )
            });
            Ok(Reply { text: lines.collect(), json: json!({"answered": answered}), stop: None })
        })
        .await
    }
}

fn unanswered(question: &Question, cause: &str) -> Fault {
    Fault::new(Reason::HumanPending, format!("{cause}, so {} is still open", question.code))
        .next(elsewhere(question))
}

/// A question with its options and details, as plain text.
pub fn wording(Question { code, thread_name, ask, .. }: &Question) -> String {
    let options: String =
        ask.options.iter().map(|choice| format!("\n  {}) {}", choice.key, label(ask, choice))).collect();
    format!("{code} {thread_name}: {}{options}\n{}", ask.text, textwrap::indent(&grounds(ask), "  "))
}

/// The reason for the recommendation, and what is to be judged.
fn grounds(ask: &Ask) -> String {
    let details = text::clip(ask.details.trim(), DETAILS_LIMIT);
    text::plain(format!("{}\n{details}", ask.grounds()).trim_end()).into_owned()
}

fn label(ask: &Ask, choice: &Choice) -> String {
    let recommended = if choice.key == ask.recommended { " (recommended)" } else { "" };
    let warning = choice.warning().unwrap_or_default();
    text::line(&format!("{}{recommended}{warning}: {}", choice.label, choice.consequence), 400)
}

/// No field has a default, so a host that accepts a form unseen chooses nothing.
fn form(Question { code, thread_name, ask, .. }: &Question) -> Result<ElicitRequestParams> {
    let options = ask.options.iter().map(|choice| json!({"const": choice.key, "title": label(ask, choice)}));
    // Claude Code shows only the first two lines.
    let headline = text::line(&format!("{thread_name}: {} (in full: ork questions {code})", ask.text), 400);
    let takes_words = ask.topic == Topic::Score;
    let form = json!({
        "mode": "form",
        "message": format!("{headline}\n{}", grounds(ask)),
        "requestedSchema": {
            "type": "object",
            "properties": {
                "choice": {"type": "string", "title": "Your answer", "oneOf": options.collect::<Vec<_>>()},
                "note": {"type": "string", "title": if takes_words { "Or a score from 0 to 5, and why" } else { "A note, if you like" }},
            },
            "required": if takes_words { vec![] } else { vec!["choice"] },
        },
    });
    serde_json::from_value(form).doing("draw the dialog")
}
