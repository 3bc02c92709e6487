//! Opens threads. All that can be refused is refused before anything is made.

use std::{fs, path::PathBuf};

use super::{App, Mark, policy::Policy, workflows};
use crate::{
    config::Manifest,
    engine::{agent, integration, opening, pool::Link, seats::Seat},
    model::{request::REQUEST_BYTE_LIMIT, *},
    runtime,
    store::UserStore,
};

const ATTACHMENT_BYTE_LIMIT: u64 = 20 * 1024 * 1024;

#[derive(Debug, Clone, Default)]
pub struct NewThread {
    pub request: String,
    /// The request came from a file or a pipe, so it holds no mode tags.
    pub imported: bool,
    pub origin: Origin,
    /// An issue on GitHub, whose text comes before `request`.
    pub issue: Option<u64>,
    pub name: Option<String>,
    /// The name of a mode, or of any other workflow.
    pub mode: Option<String>,
    pub runtime: RuntimeChoice,
    /// The name of a squad. Without one, a thread that follows another up has that one's.
    pub squad: Option<String>,
    /// The user agrees to the squad's `permissions: yolo`.
    pub yolo: bool,
    /// The branch to land on.
    pub to: Option<String>,
    /// A commit or branch to start from, in place of the target's tip.
    pub from: Option<String>,
    /// An existing branch to work on.
    pub branch: Option<String>,
    pub with_changes: bool,
    /// The id of a roadmap item, whose page is added to the request.
    pub roadmap: Option<String>,
    /// It works in the owner's own checkout.
    pub shared: bool,
    pub attachments: Vec<PathBuf>,
    pub after: Vec<ThreadId>,
    /// The shipped thread that this one follows up, in the same session.
    pub parent: Option<ThreadId>,
    /// Whether agents start on it, or only its workspace is made.
    pub run: bool,
}

pub struct Opened {
    pub id: ThreadId,
    pub mark: Mark,
    /// What the owner may not expect.
    pub notes: Vec<String>,
}

impl App {
    pub fn start(&self, new: NewThread) -> Result<Opened> {
        let new = self.with_item(self.with_issue(new)?)?;
        let text = text::unix(&new.request);
        if text.len() > REQUEST_BYTE_LIMIT {
            return Err(Fault::usage("the request is over 256 KiB")
                .next("keep it short, and give the rest with --attach FILE"));
        }
        let title = request::title(&text, &workflows::MODES);
        if title.is_empty() {
            return Err(Fault::usage("the request is empty")
                .next("say what you want: ork run \"add a --verbose flag\""));
        }
        self.ctx.repo().require_commit()?;
        // Starting the pool takes as long as judging the request, so the two go side by side.
        std::thread::scope(|scope| {
            let _pool = scope.spawn(|| Link::open(&self.ctx.project, self.env(), &[]));
            self.open_thread(new, &text, title)
        })
    }

    fn open_thread(&self, mut new: NewThread, text: &str, title: String) -> Result<Opened> {
        let repo = self.ctx.repo();
        repo.require_identity()?;
        let mut policy = self.policy(new.to.as_deref())?;
        let tag = request::mode_tag(text, &workflows::MODES).filter(|_| !new.imported);
        let (library, typed) = (self.library(), new.mode.as_deref().or(tag));
        if typed.is_none()
            && !new.imported
            && let Some((slip, mode)) = request::mistyped_tag(text, &workflows::MODES)
        {
            let meant = library.named(mode)?.tag();
            return Err(Fault::usage(format!("there is no mode #{slip}; did you mean {meant}?"))
                .next("correct the tag; if it is no tag, put it in backticks or give --mode"));
        }
        let workflow = typed.map_or_else(|| library.usual(&policy.manifest), |name| library.named(name))?;
        let (named, runtime) =
            workflows::read_name(typed.or(policy.manifest.mode.as_deref()).unwrap_or(&workflow.name));
        new.runtime.name = new.runtime.name.or(runtime);
        if named == workflows::MERGE && !matches!(new.origin, Origin::Merge { .. }) {
            return Err(Fault::usage("the workflow `merge` takes a branch, not a request").next("ork merge"));
        }
        let squad = self.enlist(&new)?;
        // A merge needs an agent only if something goes wrong.
        if new.run && named != workflows::MERGE {
            self.probe(&policy.manifest, &workflow, &new.runtime, squad.as_ref())?;
        }
        new.attachments.iter().try_for_each(check_attachment)?;
        let leaves_start_to_ork = new.to.is_none()
            && new.from.is_none()
            && new.branch.is_none()
            && !new.with_changes
            && !new.shared;
        let base = (new.run && leaves_start_to_ork).then(|| policy.target.clone());
        let spawns = workflow.spawned().next().is_some();
        let readying = if spawns { self.aim_at_integration(&new, &named, &mut policy)? } else { None };
        let Policy { target, tip, manifest, pinned, edited, .. } = policy;
        if new.shared {
            crate::engine::shared::require_on(&self.ctx, &self.ledger, &target)?;
        }
        let (start, changes) = self.starting_point(&new, &target, tip)?;
        let session = new
            .parent
            .as_ref()
            .map(|parent| self.thread(parent))
            .transpose()?
            .and_then(|parent| parent.session.clone());
        let unreserved = self.claim_item(new.roadmap.as_deref())?;

        UserStore::open(&self.dirs().state)?.remember_project(self.root())?;
        let id = self.ledger.new_ids(1)?.remove(0);
        let attachments = opening::keep_attachments(&self.ctx, &id, &new.attachments)?;
        readying.map(|readying| readying.make(repo)).transpose()?;
        let (mark, ()) = self.submit(std::slice::from_ref(&id), |tx| {
            let mut names = opening::Names::new(&self.ctx, &manifest, tx)?;
            let (name, branch) = names.free(tx, &id, &title, new.name.as_deref(), new.branch.as_deref())?;
            let charter = Charter {
                name,
                title: title.clone(),
                request: text.trim().to_owned(),
                attachments,
                workflow,
                runtime: new.runtime,
                squad: squad.clone(),
                branch,
                adopted: new.branch.is_some(),
                start,
                changes,
                target: target.clone(),
                roadmap: new.roadmap,
                manifest: pinned,
                parent: new.parent,
                session,
                after: new.after,
                shared: new.shared,
                origin: new.origin,
            };
            tx.append(&id, Event::Opened(Box::new(charter)))?;
            tx.append_all(&id, new.run.then_some(Event::Driven(Until::End)))
        })?;
        let edits = edited.then(|| {
            format!(
                "{} differs from the one committed on {target}, which is the one that counts",
                Manifest::FILE
            )
        });
        let caveats = squad.iter().flat_map(|squad| squad.caveats(manifest.parallel));
        let unseen = base.iter().flat_map(|base| self.work_left_out(base));
        Ok(Opened {
            id,
            mark,
            notes: edits.into_iter().chain(unseen).chain(unreserved).chain(caveats).collect(),
        })
    }

    /// What the owner has before them, and an agent that starts from `base` will not see.
    fn work_left_out(&self, base: &str) -> Vec<String> {
        let Some(checkout) = self.ctx.repo().current() else { return Vec::new() };
        let elsewhere = checkout.branch().filter(|branch| branch != base).map(|branch| {
            format!(
                "it starts from {base}, not from your branch {branch}; to work on that one: --to {branch}"
            )
        });
        let uncommitted = checkout.has_edits_beside(&[Manifest::FILE, ".ork"]).unwrap_or(false).then(|| {
            "it does not see your uncommitted changes; to start from them: --with-changes".to_owned()
        });
        elsewhere.into_iter().chain(uncommitted).collect()
    }

    /// The rules for a thread that spawns others. Unless the owner has named a branch, they all land on the
    /// integration branch: `policy` becomes that one's, and the result is the move that makes it ready.
    fn aim_at_integration(
        &self,
        new: &NewThread,
        workflow: &str,
        policy: &mut Policy,
    ) -> Result<Option<integration::Move>> {
        if new.shared || new.with_changes || new.from.is_some() || new.branch.is_some() {
            return Err(Fault::usage(format!(
                "the tasks of a {workflow} start from the branch that they land on"
            ))
            .next("put that work on a branch, and name it with --to"));
        }
        let repo = self.ctx.repo();
        let readying = new
            .to
            .is_none()
            .then(|| integration::Move::toward(repo, &policy.manifest, &policy.tip))
            .transpose()?;
        if let Some(readying) = &readying {
            *policy = self.policy_at(Some(&readying.branch), Some(readying.to.clone()))?;
        }
        if integration::is_guarded(repo, &policy.manifest, &policy.target) {
            let message = format!("{} takes work only through CI or a pull request", policy.target);
            return Err(
                Fault::usage(message).next("let the tasks land on another branch, and then: ork merge")
            );
        }
        Ok(readying)
    }

    /// Refuses unless every runtime that the workflow uses could start now.
    pub(super) fn probe(
        &self,
        manifest: &Manifest,
        workflow: &Workflow,
        flags: &RuntimeChoice,
        squad: Option<&Squad>,
    ) -> Result<()> {
        let mut probed = Vec::new();
        let team = squad.cloned().unwrap_or_default();
        let agents =
            workflow.agents().flat_map(|agent| (0..team.reviews()).map(move |review| (agent, review)));
        for ((phase, block), review) in agents {
            let choice =
                agent::choice(manifest, &workflow.name, &team.choice(flags, phase, review), phase, block);
            let program = (choice.runtime(), choice.command.clone());
            if !probed.contains(&program) {
                probed.push(program);
                runtime::require_limits(choice.runtime(), &team.tools)?;
                Seat::first_ready(&choice, self.settings(), self.env())?;
            }
        }
        workflow.spawned().try_for_each(|child| self.probe(manifest, child, flags, squad))
    }

    fn starting_point(&self, new: &NewThread, target: &str, tip: Commit) -> Result<(Commit, Option<Commit>)> {
        let repo = self.ctx.repo();
        if let Some(branch) = &new.branch {
            let tip = repo.require_tip(branch)?;
            if branch == target || repo.checkout_of(branch)?.is_some() {
                return Err(Fault::usage(format!(
                    "{branch} is checked out, or is the target, so a thread cannot take it"
                ))
                .next(format!("start a new branch from it instead: --from {branch}")));
            }
            return Ok((tip, None));
        }
        if new.with_changes {
            let checkout = repo.current().ok_or_else(|| {
                Fault::usage("--with-changes needs a checkout, and this repository is bare")
            })?;
            return Ok((checkout.head()?, checkout.snapshot(&[])?));
        }
        let Some(revision) = &new.from else { return Ok((tip, None)) };
        let unknown = || {
            Fault::usage(format!("`{revision}` names no commit"))
                .next("give --from a branch, a tag or a commit")
        };
        Ok((repo.resolve(revision)?.ok_or_else(unknown)?, None))
    }
}

fn check_attachment(path: &PathBuf) -> Result<()> {
    let problem = match fs::metadata(path) {
        Ok(file) if file.is_file() && file.len() <= ATTACHMENT_BYTE_LIMIT => return Ok(()),
        Ok(file) if file.is_file() => "is over 20 MiB",
        _ => "is not a file",
    };
    Err(Fault::usage(format!("the attachment {} {problem}", path.display()))
        .next("give --attach an existing file of at most 20 MiB"))
}
