//! Commands about the checkout that threads, sessions and the owner share.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::Serialize;
use serde_json::Value;

use super::{App, NewThread, steer::require_no_agent};
use crate::{
    checkout::{Author, Checkout, hook_failed, install, watcher},
    config::Stage,
    engine::{
        Context, Project,
        pool::Link,
        shared::{self, line},
    },
    model::*,
    process::{Env, Stop},
    store::Ledger,
};
pub use crate::{
    checkout::{Blamed, Caller, GATE_COMMAND, RegionView, SessionView, Status},
    engine::shared::line::Finding,
};

#[derive(Debug, Clone, Default)]
pub struct PublishOrder {
    /// Threads, sessions, unclaimed changes, or `me`.
    pub authors: Vec<String>,
    /// The shared thread or the session that gets their lines.
    pub into: Option<String>,
    /// The request of the thread that is opened for a session's or the owner's lines.
    pub title: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Released {
    pub name: String,
    /// The files that its lines were taken out of.
    pub undone: Vec<String>,
}

/// Answers one call of an agent's hook. It opens no more than it needs, since it runs before every edit.
pub fn gate(root: &Path, env: &Env, exe: &Path, caller: &Caller, input: serde_json::Result<Value>) -> Value {
    let input = &match input {
        Ok(input) => input,
        Err(error) => {
            let cause = format!("its input is too long, or is not JSON: {error}");
            return hook_failed(&Value::Null, &Fault::usage(cause).next("make the edit in smaller steps"));
        }
    };
    let answer = || {
        let project = Arc::new(Project::open(root, env, exe)?);
        let ledger = Arc::new(Ledger::open(&project.state)?);
        let checkout = Checkout { repo: &project.repo, ledger: &ledger };
        let app = || {
            let ctx = Context::new(project.clone(), env.clone(), Stop::new())?;
            Ok::<_, Fault>(App { ctx, ledger: ledger.clone(), cwd: root.to_owned() })
        };
        let arbiter = |dispute: &_| {
            let app = app().ok()?;
            let target = checkout.tree().ok()?.branch()?;
            shared::arbitrate(&app.ctx, &app.ctx.manifest_on(&target, None).ok()?, dispute)
        };
        let reply = checkout.hook(caller, input, &arbiter);
        if !watcher::is_running(&checkout) && watcher::is_wanted(&checkout) {
            // The gate does not depend on either, so neither may fail the call.
            let _ = app().and_then(|app| app.adopt_rules());
            let _ = Link::open(&project, env, &[]).and_then(|mut link| link.ring());
        }
        Ok(reply)
    };
    answer().unwrap_or_else(|fault| hook_failed(input, &fault))
}

impl App {
    fn shared(&self) -> Checkout<'_> {
        shared::checkout(&self.ctx, &self.ledger)
    }

    /// Who holds what in the shared checkout. It reads only the ledger.
    pub fn checkout(&self) -> Result<Status> {
        self.shared().status()
    }

    pub fn blame(&self, file: &Path) -> Result<Vec<Blamed>> {
        self.ctx.repo().require_commit()?;
        self.shared().level(|desk| desk.blame(&self.cwd.join(file)))
    }

    /// Whether the sessions that a person starts in the checkout pass the gate.
    pub fn gates_sessions(&self) -> bool {
        self.shared().tree().is_ok_and(|tree| install::is_set(&tree))
    }

    /// Puts the gate into the checkout's settings for Claude Code and Codex, or takes it out.
    pub fn gate_sessions(&self, on: bool) -> Result<Vec<PathBuf>> {
        self.ctx.repo().require_commit()?;
        if on { self.adopt_rules() } else { self.key().map(drop) }?;
        install::set(&self.shared().tree()?, on.then(|| self.exe()))
    }

    fn adopt_rules(&self) -> Result<()> {
        let manifest = self.policy(None)?.manifest;
        self.shared().level(|desk| {
            desk.set_rules(&manifest.shared);
            Ok(())
        })
    }

    fn author(&self, typed: &str) -> Result<Author> {
        self.ctx.repo().require_commit()?;
        if let Some(author) = self.shared().level(|desk| Ok(desk.named(typed)))? {
            return Ok(author);
        }
        let id = self
            .find(Some(typed))
            .map_err(|fault| fault.next("see who shares the checkout: ork checkout status"))?;
        let thread = self.thread(&id)?;
        if !thread.charter.shared {
            return Err(thread.wrong_state("has a workspace of its own"));
        }
        Ok(Author::Thread(id))
    }

    /// Commits an author's lines, and no other's, on a thread's branch. Returns the thread.
    pub fn publish(&self, order: &PublishOrder) -> Result<ThreadId> {
        let mut authors = order.authors.iter().map(|typed| self.author(typed)).collect::<Result<Vec<_>>>()?;
        let mut into =
            order.into.as_ref().map(|into| self.key().and_then(|_| self.author(into))).transpose()?;
        if let Some(other) = into.take_if(|into| into.thread().is_none()) {
            self.give(&authors, &other)?;
            authors = vec![other];
        }
        let id = match (into.as_ref().and_then(Author::thread), &authors[..]) {
            (Some(id), _) => id.clone(),
            (None, [Author::Thread(id)]) => id.clone(),
            (None, [author]) => self.thread_for(author, order.title.as_deref())?,
            (None, _) => {
                return Err(Fault::usage("several authors' lines need one thread to go to")
                    .next("name it with --into"));
            }
        };
        let (thread, own) = (self.thread(&id)?, Author::Thread(id.clone()));
        require_no_agent(&thread)?;
        self.give(&authors, &own)?;
        shared::publish_again(&self.ctx, &thread)?;
        self.amend(&id, |thread| {
            let settled = (!thread.sharing.unclaimed.is_empty()).then(|| Event::Unclaimed(Vec::new()));
            Ok(self.seen_commits(thread)?.into_iter().chain(settled).collect())
        })?;
        Ok(id)
    }

    /// Lines change hands only if they can then be published, or if other unclaimed changes wait for an answer.
    fn give(&self, authors: &[Author], to: &Author) -> Result<()> {
        self.shared().level(|desk| {
            authors.iter().filter(|author| *author != to).for_each(|author| desk.credit(author, to));
            if desk.unclaimed(to).is_empty() { desk.replay(to).map(drop) } else { Ok(()) }
        })
    }

    /// The thread that a session already works for, else a new one with no agent.
    fn thread_for(&self, author: &Author, title: Option<&str>) -> Result<ThreadId> {
        if !matches!(author, Author::Session(_)) {
            self.key()?;
        }
        let name = self.shared().title(author)?;
        let (known, intent) = self.shared().level(|desk| {
            let known = desk.works_for(author);
            if *author != Author::Person {
                desk.require_settled(author)?;
            }
            if known.is_none() && !desk.has_unpublished(author)? {
                return Err(Fault::new(Reason::ArtifactMissing, format!("{name} has no uncommitted lines"))
                    .next("see who has: ork checkout status"));
            }
            desk.require_journalled(author)?;
            desk.replay(author).map(|_| (known, desk.intent(author)))
        })?;
        if let Some(id) = known {
            return Ok(id);
        }
        let request = title.map(str::to_owned).or(Some(intent).filter(|intent| !intent.is_empty()));
        let opened = self.start(NewThread {
            request: request.unwrap_or_else(|| format!("The work of {name}")),
            imported: true,
            mode: Some("fast".into()),
            to: self.shared().tree()?.branch(),
            shared: true,
            ..NewThread::default()
        })?;
        self.wait_for(&opened.id, &|thread| thread.running.is_none() && thread.workspace.is_some())
            .map(|_| opened.id)
    }

    /// Ends an author's regions, and with `undo` takes their lines out of the files. An unclaimed change
    /// becomes the owner's.
    pub fn release(&self, typed: &str, undo: bool) -> Result<Released> {
        self.key()?;
        let author = self.author(typed)?;
        if let Some(thread) = author.thread().filter(|_| undo).map(|id| self.thread(id)).transpose()?
            && !thread.is_finished()
        {
            let name = thread.name();
            return Err(thread
                .wrong_state("is still open")
                .next(format!("drop it first: ork thread drop {name}")));
        }
        let name = self.shared().title(&author)?;
        let undone = self.shared().still(|desk| {
            let undone = if undo { desk.undo(&author)? } else { Vec::new() };
            desk.release(&author);
            if matches!(author, Author::Nobody(_)) {
                desk.credit(&author, &Author::Person);
            }
            Ok(undone)
        })?;
        Ok(Released { name, undone })
    }

    /// Lets edits go on though the command that stopped the line still fails. False if it was not stopped.
    pub fn override_line(&self) -> Result<bool> {
        self.key()?;
        let was_stopped = self.shared().halt()?.is_some();
        if was_stopped {
            line::restart(&self.ctx, &self.ledger, "the owner overrode it")?;
            self.wake(&[])?;
        }
        Ok(was_stopped)
    }

    /// Runs a command on the shared checkout: the given one, else the one that stopped the line, else the
    /// manifest's. Returns it, with what came of it.
    pub fn check_line(&self, command: Option<String>, reporter: Option<&str>) -> Result<(String, Finding)> {
        let checkout = self.shared();
        let policy = self.policy(checkout.tree()?.branch().as_deref())?;
        let (manifest, halt) = (&policy.manifest, checkout.halt()?);
        let checks = manifest.verify.iter().filter(|check| check.at == Stage::Check);
        // The line end closes a comment or a here-document.
        let enclose = |run: &str| format!("({run}{})", if run.contains(['#', '\n']) { "\n" } else { "" });
        let checks =
            checks.map(|check| enclose(check.run.trim())).reduce(|all, one| format!("{all} && {one}"));
        let command =
            command.or(halt.as_ref().map(|halt| halt.command.clone())).or(manifest.shared.check.clone());
        let command = command.or(checks).ok_or_else(|| {
            Fault::usage("the manifest has no check to run")
                .next("name one: ork checkout check \"make test\"")
        })?;
        let reporter = match reporter {
            Some(typed) => self.author(typed)?,
            None => halt.filter(|halt| halt.command == command).map_or(Author::Person, |halt| halt.reporter),
        };
        let (ctx, ledger, target) = (&self.ctx, &*self.ledger, &policy.target);
        let finding = line::Trial { ctx, ledger, manifest, target, command: &command, reporter }.run()?;
        self.wake(&[]).map(|()| (command, finding))
    }
}
