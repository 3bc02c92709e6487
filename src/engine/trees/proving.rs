//! Proving trees: clean checkouts in which ork runs claims and checks, each leased to one step at a time.

use std::path::{Path, PathBuf};

use super::{
    copies::Copies,
    lock::Lock,
    ports,
    record::{self, Home, Record, Role},
    scrub::{self, Contents},
    services::Services,
    setup::{self, Setup},
    site::{Site, User},
};
use crate::{
    config::Manifest,
    engine::Context,
    git::Tree,
    model::{Commit, Digest, Reason, Result},
};

const QUEUE: &str = "queue";

/// Waits for one of the `heavy` proving trees. `target` is the branch that `manifest` came from.
pub fn proving(ctx: &Context, manifest: &Manifest, target: &str) -> Result<Lease> {
    let (position, lock) = Lock::take_any(&shared_locks(ctx, manifest), &ctx.stop)?;
    Lease::new(ctx, manifest, target, shared_name(position), lock)
}

/// One of the `heavy` proving trees, if any is free now.
pub fn try_proving(ctx: &Context, manifest: &Manifest, target: &str) -> Result<Option<Lease>> {
    let free = Lock::try_any(&shared_locks(ctx, manifest))?;
    free.map(|(position, lock)| Lease::new(ctx, manifest, target, shared_name(position), lock)).transpose()
}

/// Waits for the merge queue's own tree.
pub fn queue(ctx: &Context, manifest: &Manifest, target: &str) -> Result<Lease> {
    let (_, lock) = Lock::take_any(&[lock_file(ctx, QUEUE)], &ctx.stop)?;
    Lease::new(ctx, manifest, target, QUEUE.into(), lock)
}

fn shared_name(position: usize) -> String {
    format!("proof-{}", position + 1)
}

fn shared_locks(ctx: &Context, manifest: &Manifest) -> Vec<PathBuf> {
    const MOST: usize = 256;
    (0..manifest.heavy.min(MOST)).map(|position| lock_file(ctx, &shared_name(position))).collect()
}

pub(super) fn lock_file(ctx: &Context, name: &str) -> PathBuf {
    record::folder(ctx).join(format!("{name}.lock"))
}

/// The sole use of a proving tree, until it is dropped.
pub struct Lease {
    site: Option<Site>,
    ctx: Context,
    manifest: Manifest,
    target: String,
    record: Record,
    copies: Copies,
    /// Of the last commit, which is often the next one too.
    contents: Option<Contents>,
    _lock: Lock,
}

impl Lease {
    fn new(ctx: &Context, manifest: &Manifest, target: &str, name: String, lock: Lock) -> Result<Self> {
        let mut record = Record::claim(ctx, Role::Proving(name))?;
        if !record.root.starts_with(Home::of(ctx)?.path()) {
            record.discard(ctx)?;
            record = Record::claim(ctx, record.role)?;
        }
        Services::outwait(ctx, &record, manifest)?;
        record.port.take_if(|port| !ports::is_free(*port));
        Ok(Self {
            site: None,
            ctx: ctx.clone(),
            manifest: manifest.clone(),
            target: target.to_owned(),
            record,
            copies: Copies::find(ctx, &manifest.worktree)?,
            contents: None,
            _lock: lock,
        })
    }

    pub fn root(&self) -> &Path {
        &self.record.root
    }

    /// The tree, once it has been reset.
    pub fn tree(&self) -> Result<Tree> {
        self.ctx.repo().tree(&self.record.root)
    }

    /// A digest of what decides a command's result here besides the commit, for a cache of results.
    pub fn conditions(ctx: &Context, manifest: &Manifest) -> Result<Digest> {
        let copies = Copies::find(ctx, &manifest.worktree)?.digest();
        Ok(Digest::of(&(&manifest.worktree, &ctx.settings.confinement, copies)))
    }

    /// Leaves nothing but the commit, the copied files, what `setup` makes and the kept caches, with an
    /// empty temporary folder and services that have just started.
    pub fn reset(&mut self, commit: &Commit) -> Result<&Site> {
        self.site = None;
        match self.furnish(commit) {
            Err(fault) if fault.reason == Reason::SetupFailed => {
                // It may lack credentials that only the target's `setup` gets, which then fills the caches.
                let tip = self.ctx.repo().require_tip(&self.target)?;
                if setup::is_on_target(&self.ctx, &self.target, commit)? || self.furnish(&tip).is_err() {
                    return Err(fault);
                }
                self.furnish(commit)?;
            }
            other => other?,
        }
        let mut site = Site::open(&self.ctx, &mut self.record, &self.manifest.worktree, User::Commands)?;
        site.services = Services::start(&self.ctx, &self.record, &self.manifest, &site)?;
        Ok(self.site.insert(site))
    }

    fn furnish(&mut self, commit: &Commit) -> Result<()> {
        let contents = match self.contents.take().filter(|last| last.commit == *commit) {
            Some(same) => same,
            None => Contents::of(self.ctx.repo(), commit, &self.manifest.worktree)?,
        };
        let (tree, kept) = self.check_out(&contents)?;
        let Self { ctx, manifest, target, record, copies, .. } = self;
        record.remove_tmp()?;
        copies.lay(tree.root(), &contents)?;
        let setup = Setup { ctx, manifest, tree: &tree, contents: &contents, copies };
        setup.review(record, &kept)?;
        if record.installed.is_none() && manifest.worktree.setup.is_some() {
            let trusted = setup::is_on_target(ctx, target, commit)?;
            setup.run(record, if trusted { User::TrustedSetup } else { User::Commands })?;
        }
        self.contents = Some(contents);
        Ok(())
    }

    /// Whatever keeps a used tree from being reset is cured by making it anew.
    fn check_out(&mut self, contents: &Contents) -> Result<(Tree, Vec<PathBuf>)> {
        let (repo, root) = (self.ctx.repo(), &self.record.root);
        let reset = |tree: Tree| scrub::reset(&tree, None, contents, None).map(|kept| (tree, kept));
        repo.tree(root).and_then(reset).or_else(|_| {
            repo.remove_tree(root)?;
            self.record.installed = None;
            reset(repo.add_tree(root, &contents.commit)?)
        })
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.site = None;
        let _ = self.record.remove_tmp();
    }
}
