//! Opens threads. All that can be refused is refused before anything is made.

use std::{fs, path::PathBuf};

use super::{App, Mark, workflows};
use crate::{
    config::{Manifest, yaml},
    engine::{agent, seats::Seat},
    git,
    model::{request::REQUEST_BYTE_LIMIT, *},
    store::{self, Tx, UserStore},
};

const ATTACHMENT_BYTE_LIMIT: u64 = 20 * 1024 * 1024;

#[derive(Debug, Clone, Default)]
pub struct NewThread {
    pub request: String,
    /// The request came from a file or a pipe, so it holds no mode tags.
    pub imported: bool,
    pub name: Option<String>,
    pub mode: Option<String>,
    pub runtime: RuntimeChoice,
    /// The branch to land on.
    pub to: Option<String>,
    /// A commit or branch to start from, in place of the target's tip.
    pub from: Option<String>,
    /// An existing branch to work on.
    pub branch: Option<String>,
    pub with_changes: bool,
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

/// The manifest that governs new threads, and where it comes from.
pub(super) struct Policy {
    pub target: String,
    pub manifest: Manifest,
    /// The owner's uncommitted manifest, while the target has none.
    pub pinned: Option<String>,
    pub exists: bool,
    /// The owner's checkout has edits to it, which do not count yet.
    pub edited: bool,
}

impl App {
    pub(super) fn policy(&self, to: Option<&str>) -> Result<Policy> {
        let repo = self.ctx.repo();
        let own_text = repo.root().map(|root| yaml::read(&root.join(Manifest::FILE))).transpose()?.flatten();
        let own = own_text.as_deref().map(Manifest::parse).transpose()?;
        let target = match to.map(str::to_owned).or_else(|| own.as_ref()?.base.clone()) {
            Some(named) => named,
            None => {
                let usual = repo.default_branch()?;
                self.ctx.manifest_on(&usual, None)?.base.unwrap_or(usual)
            }
        };
        let is_committed = repo.entry_id(&repo.require_tip(&target)?, Manifest::FILE)?.is_some();
        let pinned = own_text.filter(|_| !is_committed);
        let manifest = self.ctx.manifest_on(&target, pinned.as_deref())?;
        let edited = own.is_some_and(|own| own != manifest);
        Ok(Policy { target, manifest, exists: is_committed || pinned.is_some(), pinned, edited })
    }

    pub fn start(&self, new: NewThread) -> Result<Opened> {
        let text = new.request.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        if text.len() > REQUEST_BYTE_LIMIT {
            return Err(Fault::usage("the request is over 256 KiB")
                .next("keep it short, and give the rest with --attach FILE"));
        }
        let title = request::title(&text, &workflows::MODES);
        if title.is_empty() {
            return Err(Fault::usage("the request is empty")
                .next("say what you want: ork run \"add a --verbose flag\""));
        }
        let repo = self.ctx.repo();
        repo.require_commit()?;
        repo.require_identity()?;
        let Policy { target, manifest, pinned, edited, .. } = self.policy(new.to.as_deref())?;
        let tag = request::mode_tag(&text, &workflows::MODES).filter(|_| !new.imported);
        let workflow = workflows::named(
            new.mode.as_deref().or(tag).or(manifest.mode.as_deref()).unwrap_or(workflows::MODES[0]),
        )?;
        if new.run {
            self.probe(&manifest, &workflow, &new.runtime)?;
        }
        let (start, changes) = self.starting_point(&new, &target)?;
        let session = new
            .parent
            .as_ref()
            .map(|parent| self.thread(parent))
            .transpose()?
            .and_then(|parent| parent.session.clone());
        new.attachments.iter().try_for_each(check_attachment)?;

        UserStore::open(&self.dirs().state)?.remember_project(self.root())?;
        let id = ThreadId::new(store::random_hex(4));
        let attachments = self.keep_attachments(&id, &new.attachments)?;
        let (mark, ()) = self.submit(std::slice::from_ref(&id), |tx| {
            let wanted = request::slug(new.name.as_deref().unwrap_or(&title));
            let (name, branch) = self.free_name(tx, &wanted, new.branch.as_deref(), |name| {
                manifest.branch.render(name, id.as_str(), &title)
            })?;
            let charter = Charter {
                name,
                title: title.clone(),
                request: text.trim().to_owned(),
                attachments,
                workflow,
                runtime: new.runtime,
                branch,
                adopted: new.branch.is_some(),
                start,
                changes,
                target: target.clone(),
                manifest: pinned,
                parent: new.parent,
                session,
                after: new.after,
                shared: new.shared,
            };
            tx.append(&id, Event::Opened(Box::new(charter)))?;
            new.run
                .then_some(Event::Driven(Until::End))
                .into_iter()
                .try_for_each(|event| tx.append(&id, event))
        })?;
        let edits = edited.then(|| {
            format!(
                "{} differs from the one committed on {target}, which is the one that counts",
                Manifest::FILE
            )
        });
        Ok(Opened { id, mark, notes: edits.into_iter().collect() })
    }

    /// Refuses unless every runtime that the workflow uses could start now.
    pub(super) fn probe(
        &self,
        manifest: &Manifest,
        workflow: &Workflow,
        flags: &RuntimeChoice,
    ) -> Result<()> {
        let mut probed = Vec::new();
        for step in &workflow.steps {
            let choice = match step {
                Step::Agent { phase, block, .. } => {
                    agent::choice(manifest, &workflow.name, flags, *phase, block)
                }
                Step::Check { block, review: true } => {
                    agent::choice(manifest, &workflow.name, flags, AgentPhase::Check, block)
                }
                _ => continue,
            };
            if !probed.contains(&choice.runtime()) {
                probed.push(choice.runtime());
                // One usable account or fallback is enough.
                let mut faults = Vec::new();
                let seats = Seat::in_order(&choice, self.settings(), self.env());
                if !seats
                    .iter()
                    .any(|seat| seat.probe(self.settings()).map_err(|fault| faults.push(fault)).is_ok())
                {
                    return Err(faults.remove(0));
                }
            }
        }
        Ok(())
    }

    fn starting_point(&self, new: &NewThread, target: &str) -> Result<(Commit, Option<Commit>)> {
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
        let Some(revision) = &new.from else { return Ok((repo.require_tip(target)?, None)) };
        let unknown = || {
            Fault::usage(format!("`{revision}` names no commit"))
                .next("give --from a branch, a tag or a commit")
        };
        Ok((repo.resolve(revision)?.ok_or_else(unknown)?, None))
    }

    /// A name that no thread has, with a branch that does not exist yet.
    fn free_name(
        &self,
        tx: &Tx,
        wanted: &str,
        adopted: Option<&str>,
        branch_of: impl Fn(&str) -> String,
    ) -> Result<(String, String)> {
        let repo = self.ctx.repo();
        let claimed: Vec<_> =
            tx.summaries(store::Scope::Live)?.into_iter().map(|thread| thread.branch).collect();
        if let Some(branch) = adopted.filter(|branch| claimed.iter().any(|other| other == branch)) {
            return Err(Fault::new(Reason::LeaseBusy, format!("another thread works on {branch}"))
                .next("find it: ork thread list"));
        }
        for number in 1..100_000 {
            let name = if number == 1 { wanted.to_owned() } else { format!("{wanted}-{number}") };
            if tx.has_name(&name)? {
                continue;
            }
            let mut branch = adopted.map_or_else(|| branch_of(&name), str::to_owned);
            // git cannot keep a branch `ork/x` beside a branch `ork`.
            for (end, _) in branch.clone().match_indices('/').filter(|_| adopted.is_none()) {
                if repo.tip(&branch[..end])?.is_some() {
                    branch.replace_range(end..=end, "-");
                }
            }
            if adopted.is_some()
                || (git::is_branch_name(&branch)
                    && !claimed.contains(&branch)
                    && repo.tip(&branch)?.is_none())
            {
                return Ok((name, branch));
            }
        }
        Err(Fault::config("the manifest's `branch` gives no free branch name")
            .next("put {name} or {id} in it"))
    }

    fn keep_attachments(&self, id: &ThreadId, files: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let keep = |(index, file): (usize, &PathBuf)| {
            let folder = self.ctx.project.thread_dir(id).join("agent/attachments").join(index.to_string());
            store::private_dir(&folder)?;
            let copy = folder.join(file.file_name().unwrap_or_default().to_string_lossy().as_ref());
            fs::copy(file, &copy).doing(format!("copy {}", file.display())).map(|_| copy)
        };
        files.iter().enumerate().map(keep).collect()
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
