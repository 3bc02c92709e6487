//! A thread's own checkout: made, entered, and released without losing anything.

use std::path::{Path, PathBuf};

use super::{
    attic::Attic,
    copies::Copies,
    lock::Lock,
    ports,
    record::{Record, Role},
    scrub::{self, Contents},
    services::Services,
    setup::{self, Setup},
    site::{Site, User},
    stamp::Stamp,
};
use crate::{
    config::{Manifest, Worktree},
    engine::{Context, logs},
    git::{Tree, files},
    model::{Commit, Doing, Fault, Reason, Result, ThreadId, text},
};

/// Released workspaces beyond this many are removed.
const SPARES: usize = 4;

/// What a workspace holds at first.
#[derive(Debug, Clone, Copy)]
pub struct Start<'a> {
    pub branch: &'a str,
    /// Where the branch is made, if it does not exist.
    pub commit: &'a Commit,
    /// A snapshot whose changes are laid over it, uncommitted: the owner's, or what `release` saved.
    pub uncommitted: Option<&'a Commit>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// An agent that may not change the tree.
    Read,
    Write,
    /// Commands other than an agent's, which get no model's login.
    Commands,
    /// The owner in person, unconfined and with their own caches.
    Owner,
}

impl From<Access> for User {
    fn from(access: Access) -> Self {
        match access {
            Access::Read => Self::Reader,
            Access::Write => Self::Writer,
            Access::Commands => Self::Commands,
            Access::Owner => Self::Owner,
        }
    }
}

/// The owner's checkout as a place to run commands. Its packages, variables and services are the owner's to set up.
pub fn shared_site(ctx: &Context, access: Access) -> Result<Site> {
    Site::open(ctx, &mut Workspace::checkout(ctx)?.record, &Worktree::default(), access.into())
}

/// The file that exists while a thread's workspace is the owner's checkout.
fn share_mark(ctx: &Context, thread: &ThreadId) -> PathBuf {
    ctx.project.thread_dir(thread).join("shared")
}

/// A workspace that is recorded as ready, so that what differs in it is somebody's work.
pub struct Workspace {
    record: Record,
    tree: Tree,
}

impl Workspace {
    /// Makes the thread's workspace, or returns the one that it has. Nothing of the repository's runs.
    pub fn prepare(ctx: &Context, manifest: &Manifest, thread: &ThreadId, start: Start) -> Result<Self> {
        let repo = ctx.repo();
        let claimed = Record::claim(ctx, Role::Workspace(thread.clone()))?;
        let (mut record, _turn) = take_turn(ctx, &claimed)?;
        let attic = Attic::of(ctx, thread)?;
        let found = repo.tree(&record.root).ok();
        match found {
            Some(tree) if record.ready => return Ok(Self { record, tree }),
            Some(_) => {}
            None => {
                attic.take_remains(&record)?;
                (record.ready, record.installed) = (false, None);
                record.save(ctx)?;
                repo.remove_tree(&record.root)?;
            }
        }
        let tip = repo.tip(start.branch)?;
        let holder = if tip.is_some() { repo.checkout_of(start.branch)? } else { None };
        if let Some(holder) = holder.filter(|holder| holder.root() != record.root) {
            let message = format!("`{}` is checked out at {}", start.branch, holder.root().display());
            return Err(
                Fault::new(Reason::TreeBlocked, message).next("switch that checkout to another branch")
            );
        }
        let contents = Contents::of(repo, tip.as_ref().unwrap_or(start.commit), &manifest.worktree)?;
        let tree = found.map_or_else(|| repo.add_tree(&record.root, &contents.commit), Ok)?;
        fail::fail_point!("trees::added");
        let kept = scrub::reset(&tree, Some(start.branch), &contents, Some(&Attic::of_spares(ctx)?))?;
        if let Some(snapshot) = start.uncommitted {
            // Merging allows for commits that the branch gained since. A conflict leaves its markers.
            let merged = repo
                .git(["merge-tree", "--write-tree", contents.commit.as_str(), snapshot.as_str()])
                .output()?;
            let files = String::from_utf8_lossy(&merged.stdout).lines().next().map(Commit::new);
            tree.restore(Some(&files.ok_or_else(|| merged.fault())?), &contents.keep_patterns)?;
        }
        let copies = Copies::find(ctx, &manifest.worktree)?;
        Setup { ctx, manifest, tree: &tree, contents: &contents, copies: &copies }
            .review(&mut record, &kept)?;
        fail::fail_point!("trees::checked-out");
        attic.give_back(tree.root())?;
        copies.lay(tree.root(), &contents)?;
        note_skipped(&mut record, &contents, &copies);
        record.ready = true;
        record.save(ctx)?;
        Ok(Self { record, tree })
    }

    /// Makes the owner's checkout the thread's workspace.
    pub fn share(ctx: &Context, thread: &ThreadId) -> Result<Self> {
        crate::store::private_dir(&ctx.project.thread_dir(thread))?;
        std::fs::write(share_mark(ctx, thread), "").doing("record the workspace")?;
        Self::checkout(ctx)
    }

    pub fn unshare(ctx: &Context, thread: &ThreadId) -> Result<()> {
        files::remove(&share_mark(ctx, thread))
    }

    fn checkout(ctx: &Context) -> Result<Self> {
        let tree = ctx.repo().main_checkout().ok_or_else(missing)?;
        Ok(Self { record: Record::of_checkout(ctx, tree.root()), tree })
    }

    /// Whether it is the owner's checkout, in which ork must never reset, restore or commit.
    pub fn is_shared(&self) -> bool {
        self.record.is_checkout()
    }

    pub fn open(ctx: &Context, thread: &ThreadId) -> Result<Self> {
        if share_mark(ctx, thread).exists() {
            return Self::checkout(ctx);
        }
        let restore = format!("make it anew from its branch: ork thread restore {thread}");
        let record = Record::find(ctx, &Role::Workspace(thread.clone())).filter(|record| record.ready);
        let record = record.ok_or_else(|| missing().next(&restore))?;
        let tree = ctx.repo().tree(&record.root).map_err(|fault| fault.next(restore))?;
        Ok(Self { record, tree })
    }

    /// The thread whose workspace holds this folder.
    pub fn thread_at(ctx: &Context, folder: &Path) -> Option<ThreadId> {
        let folder = folder.canonicalize().ok()?;
        Record::all(ctx).into_iter().find_map(|record| match record.role {
            Role::Workspace(thread) if folder.starts_with(&record.root) => Some(thread),
            _ => None,
        })
    }

    pub fn root(&self) -> &Path {
        &self.record.root
    }

    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// Patterns of the untracked files that must never be committed: copies and caches.
    pub fn skip(&self) -> &[String] {
        &self.record.skip
    }

    /// Runs `setup` if it is due, and starts the services. `target` is the branch that `manifest` came from.
    pub fn enter(&self, ctx: &Context, manifest: &Manifest, target: &str, access: Access) -> Result<Site> {
        self.enter_noting(ctx, manifest, target, access, &|_| {})
    }

    /// The same, and tells `note` before it runs `setup`, which can take minutes.
    pub fn enter_noting(
        &self,
        ctx: &Context,
        manifest: &Manifest,
        target: &str,
        access: Access,
        note: &dyn Fn(&str),
    ) -> Result<Site> {
        if self.is_shared() {
            return shared_site(ctx, access);
        }
        let (mut record, _turn) = take_turn(ctx, &self.record)?;
        let users = record.file(ctx, "users");
        if Lock::try_take(&users)?.is_some() {
            Services::outwait(ctx, &record, manifest)?;
            record.port.take_if(|port| !ports::is_free(*port));
        }
        let presence = Lock::share(&users)?;
        scrub::relink(&self.tree)?;
        self.set_up(ctx, manifest, target, &mut record, note)?;
        let mut site = Site::open(ctx, &mut record, &manifest.worktree, access.into())?;
        if manifest.worktree.services.is_some() {
            let own = Site::open(ctx, &mut record, &manifest.worktree, User::Commands)?;
            site.services = Services::start(ctx, &record, manifest, &own)?;
        }
        site.presence = Some(presence);
        Ok(site)
    }

    fn set_up(
        &self,
        ctx: &Context,
        manifest: &Manifest,
        target: &str,
        record: &mut Record,
        note: &dyn Fn(&str),
    ) -> Result<()> {
        let Some(command) = &manifest.worktree.setup else { return Ok(()) };
        let contents = Contents::of(ctx.repo(), &self.tree.head()?, &manifest.worktree)?;
        let copies = Copies::find(ctx, &manifest.worktree)?;
        let setup = Setup { ctx, manifest, tree: &self.tree, contents: &contents, copies: &copies };
        if setup.is_current(record)? {
            return Ok(());
        }
        let notice = format!("Setting up the workspace: {}", text::line(command, 120));
        note(&notice);
        if let Role::Workspace(thread) = &record.role {
            logs::notice(&ctx.project, thread, &notice)?;
        }
        note_skipped(record, &contents, &copies);
        if setup::is_on_target(ctx, target, &contents.commit)? && !self.tree.is_dirty(&record.skip)? {
            setup.remove_packages(&contents.untracked(self.root())?.kept)?;
            return setup.run(record, User::TrustedSetup);
        }
        match setup.run(record, User::Commands) {
            // The thread's own change may be the cause, and only an agent that gets in can mend it.
            Err(fault) if fault.reason == Reason::SetupFailed => tracing::warn!(%fault, "setup"),
            other => other?,
        }
        Ok(())
    }

    /// Gives up the thread's workspace, and returns the commit that holds what its branch does not.
    /// Ignored files go to the attic, and `prepare` brings them back. Calling it again gives the same.
    pub fn release(ctx: &Context, manifest: &Manifest, thread: &ThreadId) -> Result<Option<Commit>> {
        let (repo, saved_ref) = (ctx.repo(), format!("refs/ork/saved/{thread}"));
        let Some(found) = Record::find(ctx, &Role::Workspace(thread.clone())) else {
            return repo.ref_tip(&saved_ref);
        };
        let (mut record, _turn) = take_turn(ctx, &found)?;
        let _unused = Lock::try_take(&record.file(ctx, "users"))?.ok_or_else(|| {
            Fault::new(Reason::LeaseBusy, format!("a command still runs in {}", record.root.display()))
                .next("end it, and then run: ork worktree gc")
        })?;
        let attic = Attic::of(ctx, thread)?;
        let Ok(tree) = repo.tree(&record.root) else {
            attic.take_remains(&record)?;
            return record.discard(ctx).and_then(|()| repo.ref_tip(&saved_ref));
        };
        let head = tree.head()?;
        if record.ready {
            let unbranched = tree.branch().is_none().then(|| head.clone());
            match tree.snapshot(&record.skip)?.or(unbranched) {
                Some(saved) => repo.set_ref(&saved_ref, &saved)?,
                None if repo.ref_tip(&saved_ref)?.is_some() => repo.delete_ref(&saved_ref)?,
                None => {}
            }
            fail::fail_point!("trees::saved");
            record.ready = false;
            record.save(ctx)?;
        }
        let (contents, copies) =
            (Contents::of(repo, &head, &manifest.worktree)?, Copies::find(ctx, &manifest.worktree)?);
        for stray in contents.untracked(tree.root())?.strays {
            if !copies.accounts_for(tree.root(), &stray) && !is_clean_submodule(&tree, &contents, &stray) {
                attic.take(tree.root(), &stray)?;
            }
        }
        fail::fail_point!("trees::emptied");
        let spares = Record::all(ctx).iter().filter(|record| record.role == Role::Spare).count();
        if spares < SPARES && scrub::reset(&tree, None, &contents, None).is_ok() {
            record.remove_tmp()?;
            Record { role: Role::Spare, skip: Vec::new(), ..record }.save(ctx)?;
        } else {
            record.discard(ctx)?;
        }
        repo.ref_tip(&saved_ref)
    }
}

fn missing() -> Fault {
    Fault::new(Reason::WorkspaceMissing, "the thread has no workspace")
}

/// Keeps others from changing the tree, and returns its record as it then is.
fn take_turn(ctx: &Context, record: &Record) -> Result<(Record, Lock)> {
    let (_, turn) = Lock::take_any(&[record.file(ctx, "lock")], &ctx.stop)?;
    Ok((record.reread(ctx).ok_or_else(missing)?, turn))
}

fn note_skipped(record: &mut Record, contents: &Contents, copies: &Copies) {
    record
        .skip
        .extend(copies.paths().iter().map(|copy| files::literal(copy)).chain(contents.keep_patterns.clone()));
    record.skip.sort();
    record.skip.dedup();
}

/// Whether the path is a submodule that holds only what its commit does. No git runs inside it, since
/// the agent could have rewritten its `.git`.
fn is_clean_submodule(tree: &Tree, contents: &Contents, path: &Path) -> bool {
    contents.files.contains(path)
        && Stamp::of(tree).is_some_and(|stamp| stamp.covers(&tree.root().join(path)))
}
