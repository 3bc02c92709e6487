//! The tools. Their doc comments, and those of their arguments, are what a model reads.

use std::{slice, time::Duration};

use chrono::Utc;
use rmcp::{
    RoleServer,
    handler::server::{
        tool::{InputResponses, RequestState},
        wrapper::Parameters,
    },
    model::{CallToolResponse, CallToolResult},
    service::RequestContext,
    tool, tool_router,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Caller, Reply, Server, dialog, present};
use crate::{
    app::{App, Follow, hosts},
    model::{Reason, Result, Thread, ThreadId, batch},
    process::Stop,
};

/// Short of the minute after which most hosts give up on a tool.
const USUAL_WAIT: u64 = 45;
const LONGEST_WAIT: u64 = 1800;

/// Declares a tool's arguments, with the two that every tool takes. An unknown one is refused, so that a model
/// does not believe that it gave an answer or authorized a push.
macro_rules! arguments {
    ($name:ident { $($fields:tt)* }) => {
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        struct $name {
            $($fields)*
            /// Another repository than the current one: its absolute path, or its folder's name.
            project: Option<String>,
            /// Return the JSON of `ork --json`, which is far longer.
            #[serde(default)]
            json: bool,
        }
    };
}

arguments!(Here {});
arguments!(Cover {
    /// Cover all of the user's projects.
    #[serde(default)]
    all: bool,
});
arguments!(Listing {
    /// Include finished and archived threads.
    #[serde(default)]
    all: bool,
});
arguments!(Which {
    /// A thread's name or id, or the start of either.
    thread: String,
});
arguments!(Waiting {
    /// A thread's name or id, or the start of either.
    thread: String,
    /// How long at most: 45 unless given, and never over 1800.
    seconds: Option<u64>,
});
arguments!(Request {
    /// The user's own words. Keep any #tag that they typed, and add none.
    request: String,
    /// A short name for the thread, if the user gave one.
    name: Option<String>,
    /// A workflow of the project, only if the user named one and typed no #tag.
    workflow: Option<String>,
    /// Threads that must land first.
    #[serde(default)]
    after: Vec<String>,
});
arguments!(Code {
    /// The question's four-character code.
    code: String,
});

#[tool_router(router = tools, vis = "pub(super)")]
impl Server {
    /// The whole picture: threads, open questions, agent sessions, next actions, and what could not be read.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn maestro(&self, Parameters(Cover { all, project, json }): Parameters<Cover>) -> CallToolResult {
        self.reply(project, json, move |caller| caller.run(&with_all(&["maestro"], all))).await
    }

    /// About ten lines on what needs the user and what shipped.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn pulse(&self, Parameters(Cover { all, project, json }): Parameters<Cover>) -> CallToolResult {
        let is_named = project.as_ref().is_some_and(|name| !name.trim().is_empty());
        let pulse = move |caller: &Caller| match caller.run(&with_all(&["pulse"], all)) {
            Err(fault) if fault.reason == Reason::ProjectMissing && !is_named => {
                caller.run(&["pulse", "--all"])
            }
            reply => reply,
        };
        self.reply(project, json, pulse).await
    }

    /// The open threads, and those that finished in the last day.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn list(&self, Parameters(Listing { all, project, json }): Parameters<Listing>) -> CallToolResult {
        self.reply(project, json, move |caller| caller.run(&with_all(&["thread", "list"], all))).await
    }

    /// A thread's state, goal, plan, claims with their verdicts, and questions.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn show(&self, Parameters(Which { thread, project, json }): Parameters<Which>) -> CallToolResult {
        self.reply(project, json, move |caller| caller.run(&["thread", "show", "--", &thread])).await
    }

    /// A thread's commits as one patch.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn diff(&self, Parameters(Which { thread, project, json }): Parameters<Which>) -> CallToolResult {
        let diff = move |caller: &Caller| {
            let reply = caller.run(&["thread", "diff", "--", &thread])?;
            let patch = reply.json["diff"].as_str().filter(|patch| !patch.is_empty());
            Ok(Reply { text: patch.unwrap_or("It has no commits yet.").to_owned(), ..reply })
        };
        self.reply(project, json, diff).await
    }

    /// The modes, with the #tag that picks each and where each waits for the user.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn modes(&self, Parameters(Here { project, json }): Parameters<Here>) -> CallToolResult {
        self.reply(project, json, |caller| caller.run(&["modes"])).await
    }

    /// The most pressing open questions, with their codes, options and details. Only the user can answer them.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn questions(&self, Parameters(Here { project, json }): Parameters<Here>) -> CallToolResult {
        // Not the command, which would renumber the batch that the owner may be answering in a terminal.
        let questions = |caller: &Caller| {
            let open = App::questions(&hosts::projects_around(&caller.cwd, &caller.env, &caller.exe)?)?;
            let count = open.len();
            let shown = batch(open, |listed| &listed.question, Utc::now());
            let mut parts: Vec<_> = shown.iter().map(|listed| dialog::wording(&listed.question)).collect();
            parts.push(format!("{count} open in all."));
            Ok(Reply {
                json: json!({"questions": shown, "open": count}),
                text: parts.join("\n\n"),
                stop: None,
            })
        };
        self.reply(project, json, questions).await
    }

    /// Starts a thread, in which other agents do the work, and returns at once. A #tag in the request picks the mode.
    #[tool(annotations(read_only_hint = false, destructive_hint = true, open_world_hint = true))]
    async fn start(
        &self,
        Parameters(arguments): Parameters<Request>,
        context: RequestContext<RoleServer>,
    ) -> CallToolResult {
        let Request { request, name, workflow, after, project, json } = arguments;
        // Not the command, which would take a request that names a file for that file's content.
        let start = move |caller: &Caller, stop: &Stop| {
            let app = caller.app()?;
            let opened = app.start_for_host(hosts::Order { request, name, workflow, after })?;
            let is_under_way = |thread: &Thread| thread.workspace.is_some() || thread.hold.is_some();
            let mut reply = follow(caller, &app, &opened.id, &is_under_way, stop)?;
            reply.text.extend(opened.notes.iter().map(|note| format!("\nnote: {note}")));
            let thread = app.thread(&opened.id)?;
            Ok(Reply {
                stop: thread.stop().filter(|_| thread.workspace.is_none() && !thread.is_delivered()),
                ..reply
            })
        };
        present(self.within(USUAL_WAIT, project, context, start).await, json)
    }

    /// Waits until a thread ends or needs the user, or the time is up, and then shows it.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn wait(
        &self,
        Parameters(arguments): Parameters<Waiting>,
        context: RequestContext<RoleServer>,
    ) -> CallToolResult {
        let Waiting { thread, seconds, project, json } = arguments;
        let wait = move |caller: &Caller, stop: &Stop| {
            let app = caller.app()?;
            follow(caller, &app, &app.find(Some(&thread))?, &|_| false, stop)
        };
        present(
            self.within(seconds.unwrap_or(USUAL_WAIT).min(LONGEST_WAIT), project, context, wait).await,
            json,
        )
    }

    /// Runs a thread's claims and the project's checks on a clean checkout, and gives the verdicts. It lands nothing.
    #[tool(annotations(read_only_hint = false, destructive_hint = false, open_world_hint = false))]
    async fn verify(&self, Parameters(Which { thread, project, json }): Parameters<Which>) -> CallToolResult {
        self.reply(project, json, move |caller| caller.run(&["verify", "--", &thread])).await
    }

    /// Puts an open question to the user in a dialog, and records what they choose. You cannot choose for them.
    #[tool(annotations(read_only_hint = false, destructive_hint = false, open_world_hint = false))]
    async fn ask_owner(
        &self,
        Parameters(Code { code, project, json }): Parameters<Code>,
        RequestState(state): RequestState,
        InputResponses(responses): InputResponses,
        context: RequestContext<RoleServer>,
    ) -> CallToolResponse {
        let outcome = match state {
            Some(ticket) => self.collect(&ticket, responses).await,
            None => match self.ask(code, project, &context).await {
                Ok(dialog::Asked::Later(request)) => return request.into(),
                Ok(dialog::Asked::Now(reply)) => Ok(reply),
                Err(fault) => Err(fault),
            },
        };
        present(outcome, json).into()
    }
}

impl Server {
    async fn reply(
        &self,
        project: Option<String>,
        as_json: bool,
        work: impl FnOnce(&Caller) -> Result<Reply> + Send + 'static,
    ) -> CallToolResult {
        present(self.work(project, work).await, as_json)
    }

    /// Does work that is told to stop when the time is up, or when the host cancels the call.
    async fn within(
        &self,
        seconds: u64,
        project: Option<String>,
        context: RequestContext<RoleServer>,
        work: impl FnOnce(&Caller, &Stop) -> Result<Reply> + Send + 'static,
    ) -> Result<Reply> {
        let stop = Stop::new();
        let trigger = stop.clone();
        let timer = tokio::spawn(async move {
            let _ = tokio::time::timeout(Duration::from_secs(seconds), context.ct.cancelled()).await;
            trigger.stop();
        });
        let reply = self.work(project, move |caller| work(caller, &stop)).await;
        timer.abort();
        reply
    }
}

fn with_all<'a>(words: &[&'a str], all: bool) -> Vec<&'a str> {
    words.iter().copied().chain(all.then_some("--all")).collect()
}

/// Waits until the thread is at rest or has had enough, and shows it.
fn follow(
    caller: &Caller,
    app: &App,
    id: &ThreadId,
    enough: &dyn Fn(&Thread) -> bool,
    stop: &Stop,
) -> Result<Reply> {
    let follow = Follow { threads: slice::from_ref(id), mark: app.mark()?, output: false, enough, stop };
    app.follow(follow, &mut |_| {})?;
    caller.run(&["thread", "show", id.as_str()])
}
