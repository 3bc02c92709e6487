//! Commands that enter or free workspaces.

use std::collections::HashSet;

use chrono::Utc;
use serde::Serialize;

use super::{App, Scope};
pub use crate::engine::trees::{Listed, Use};
use crate::{
    engine::{
        logs, pool,
        seats::Seat,
        ship,
        trees::{self, Access, Site, Workspace},
    },
    model::*,
    process,
    runtime::{self, TakeOver},
};

/// A thread that its owner has taken from its agent, until [`App::hand_back`].
pub struct Attachment {
    id: ThreadId,
    workspace: Workspace,
    program: TakeOver,
    /// How far the thread was being driven.
    resume: Option<Until>,
    /// A failed `setup` must not keep out the one person who can mend it.
    site: Result<Site>,
    pub in_session: bool,
}

impl Attachment {
    /// Why the workspace has no packages or services.
    pub fn trouble(&self) -> Option<&Fault> {
        self.site.as_ref().err()
    }

    /// Runs the session or the shell on this terminal, with all of the owner's rights.
    pub fn run(&self) -> Result<()> {
        let TakeOver { words, env } = &self.program;
        let mut command = process::command(&words[0], env);
        command.args(&words[1..]).current_dir(self.workspace.root()).stdin(std::process::Stdio::inherit());
        command.status().map(drop).doing(format!("run {}", words[0].display()))
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Collected {
    pub freed: Vec<Listed>,
    /// ork's own branches that their target holds.
    pub branches: Vec<String>,
    /// Why a finished thread still has its workspace.
    pub kept: Vec<Fault>,
}

impl App {
    /// The thread's workspace, set up and with its services running, for confined commands.
    /// `note` is told of a wait.
    pub fn enter(&self, id: &ThreadId, note: &dyn Fn(&str)) -> Result<Site> {
        self.workspace(id)?;
        self.enter_as(Access::Commands, &Workspace::open(&self.ctx, id)?, &*self.thread(id)?, note)
    }

    fn enter_as(
        &self,
        access: Access,
        workspace: &Workspace,
        thread: &Thread,
        note: &dyn Fn(&str),
    ) -> Result<Site> {
        workspace.enter_noting(&self.ctx, &self.ctx.manifest(thread)?, &thread.target, access, note)
    }

    /// Pauses the thread, and readies its agent's session for the owner. With `shell`, or where there is no
    /// session, it is their shell.
    pub fn attach(&self, id: &ThreadId, shell: bool, note: &dyn Fn(&str)) -> Result<Attachment> {
        let thread = self.thread(id)?;
        thread.require_open()?;
        let resume = if let Drive::On(until) = &thread.drive { Some(until.clone()) } else { None };
        if resume.is_some() {
            self.pause(id)?;
        }
        self.take_over(id, shell, resume.clone(), note).inspect_err(|_| {
            let _ = self.give_back(id, resume);
        })
    }

    fn take_over(
        &self,
        id: &ThreadId,
        shell: bool,
        resume: Option<Until>,
        note: &dyn Fn(&str),
    ) -> Result<Attachment> {
        let thread =
            self.wait_for(id, &|thread| thread.running.is_none() && thread.workspace.is_some())?.remove(0);
        thread.require_open()?;
        let workspace = Workspace::open(&self.ctx, id)?;
        let site = self.enter_as(Access::Owner, &workspace, &thread, note);
        let env = site.as_ref().map_or(self.env(), Site::env);
        let session = thread.session.as_ref().filter(|_| !shell);
        let session = session.and_then(|session| Some((session, session.id.as_deref()?)));
        let program = match session {
            Some((session, key)) => {
                let choice = RuntimeChoice { name: Some(session.runtime), ..RuntimeChoice::default() };
                let seat =
                    Seat::all_of(&choice, self.settings(), env).into_iter().find(|seat| seat.holds(session));
                let seat = seat.ok_or_else(|| {
                    Fault::config("the account that holds the session is no longer in your settings")
                        .next(format!("open a shell instead: ork thread attach {id} --shell"))
                })?;
                let paid = self.settings().billing.paid;
                runtime::named(session.runtime).take_over(key, workspace.root(), &seat.env, paid)?
            }
            None => {
                let own = self.env().get_os("SHELL").filter(|shell| !shell.is_empty());
                TakeOver { words: vec![own.unwrap_or("/bin/sh".as_ref()).to_owned()], env: env.clone() }
            }
        };
        Ok(Attachment { id: id.clone(), workspace, program, resume, site, in_session: session.is_some() })
    }

    /// Commits what the owner left, and resumes the thread if it was being driven. If the commit is
    /// refused, the files stay as they are and the thread stays paused.
    pub fn hand_back(&self, attachment: Attachment) -> Result<Option<Commit>> {
        let Attachment { id, workspace, resume, site, .. } = attachment;
        let thread = self.thread(&id)?;
        // They may have shipped, dropped or resumed it meanwhile.
        if thread.require_open().is_err() || thread.running.is_some() {
            return Ok(None);
        }
        let manifest = self.ctx.manifest(&thread)?;
        let commit = ship::commit_work(&self.ctx, &manifest, &thread, &workspace, "Edited by hand.");
        drop(site);
        let commit = commit.map_err(|fault| match fault.next {
            Some(_) => fault,
            None => fault
                .next(format!("your edits are still there; to mend them: ork thread attach {id} --shell")),
        })?;
        self.give_back(&id, resume).map(|()| commit)
    }

    fn give_back(&self, id: &ThreadId, resume: Option<Until>) -> Result<()> {
        let given = self.direct(id, |thread| {
            let resume = resume.filter(|_| thread.drive == Drive::Paused).map(Event::Driven);
            Ok(self.seen_commits(thread)?.into_iter().chain(resume).collect())
        });
        given.map(drop)
    }

    /// Every tree, attic and package cache, with its size.
    pub fn trees(&self) -> Result<Vec<Listed>> {
        trees::list(&self.ctx)
    }

    /// Frees all that finished threads and idle trees hold. A dropped thread stays restorable.
    pub fn collect_garbage(&self) -> Result<Collected> {
        let (repo, mut collected) = (self.ctx.repo(), Collected::default());
        let (threads, branches) = (self.threads(Scope::All)?, repo.branches()?);
        for summary in threads.iter().filter(|summary| summary.is_finished()) {
            if summary.worktree.is_none() && !branches.contains(&summary.branch) {
                continue;
            }
            let thread = self.thread(&summary.id)?;
            if !thread.is_finished() || thread.running.is_some() {
                continue;
            }
            if thread.workspace.is_some() {
                match pool::release(&self.ctx, &thread) {
                    Ok(released) => drop(self.direct(&thread.id, |_| Ok(vec![released]))?),
                    Err(fault) => collected.kept.push(fault),
                }
            }
            let is_anothers =
                threads.iter().any(|other| other.branch == summary.branch && other.state != State::Done);
            if !is_anothers && self.delete_landed_branch(&thread)? {
                collected.branches.push(summary.branch.clone());
            }
        }
        let done: HashSet<_> =
            threads.iter().filter(|thread| thread.state == State::Done).map(|thread| &thread.id).collect();
        collected.freed = trees::gc(&self.ctx, |id| done.contains(id))?;
        let (path, bytes) =
            (self.ctx.project.state.clone(), logs::prune(&self.ctx.project, &self.ledger, Utc::now())?);
        collected.freed.extend((bytes > 0).then_some(Listed {
            path,
            used_as: Use::Logs,
            thread: None,
            bytes,
        }));
        Ok(collected)
    }

    fn delete_landed_branch(&self, thread: &Thread) -> Result<bool> {
        let (repo, branch) = (self.ctx.repo(), &thread.charter.branch);
        let (Some(tip), Some(target)) = (repo.tip(branch)?, repo.tip(&thread.target)?) else {
            return Ok(false);
        };
        if thread.charter.adopted || !repo.contains(&target, &tip)? || repo.checkout_of(branch)?.is_some() {
            return Ok(false);
        }
        // Naming the tip keeps a commit that is made at this very moment.
        Ok(repo
            .git(["update-ref", "-d", &format!("refs/heads/{branch}"), tip.as_str()])
            .output()?
            .succeeded())
    }
}
