//! Gives the repository's hooks a confined place to run. A repository without hooks pays for none.

use std::{cell::OnceCell, path::Path};

use super::stack::Base;
use crate::{
    config::{Manifest, MergeStyle},
    engine::{
        Context,
        trees::{self, Access, Site, Workspace},
    },
    git::{GitSettings, Hook, HookExit, HookRunner, Hooks},
    model::{Commit, Doing, Fault, Reason, Result, Thread},
    process::End,
};

/// The hooks of one round of the queue.
pub(super) struct ShipHooks<'a> {
    ctx: &'a Context,
    manifest: &'a Manifest,
    hooks: Hooks,
}

impl<'a> ShipHooks<'a> {
    pub fn new(ctx: &'a Context, settings: &GitSettings, manifest: &'a Manifest) -> Self {
        Self { ctx, manifest, hooks: Hooks::find(ctx.repo(), settings) }
    }

    /// Message hooks run in the thread's workspace, where they find the name of its branch.
    pub fn edit_message(&self, thread: &Thread, message: &str, is_merge: bool) -> Result<String> {
        if !self.hooks.may_have(&[Hook::PrepareCommitMsg, Hook::CommitMsg]) {
            return Ok(message.to_owned());
        }
        let workspace = Workspace::open(self.ctx, &thread.id)?;
        in_workspace(self.ctx, self.manifest, thread, &workspace, |runner| {
            self.hooks.edit_message(workspace.tree(), message, is_merge, runner)
        })
    }

    /// Runs the hooks that may refuse a merge or a push, on a clean checkout of `top`.
    pub fn vet(&self, base: &Base, top: &Commit, last: &Thread) -> Result<()> {
        let is_merge = (self.manifest.merge == MergeStyle::Merge || last.is_merge()) && *top != last.head;
        let vets_merge = is_merge && self.hooks.may_have(&[Hook::PreMergeCommit]);
        let vets_push = base.upstream.as_ref().filter(|_| self.hooks.may_have(&[Hook::PrePush]));
        if !vets_merge && vets_push.is_none() {
            return Ok(());
        }
        let mut lease = trees::queue(self.ctx, self.manifest, &last.target)?;
        let site = lease.reset(top)?;
        let tree = self.ctx.repo().tree(site.root())?;
        let runner = |command: &str, scratch: &Path| run(self.ctx, self.manifest, site, command, scratch);
        if vets_merge {
            self.hooks.pre_merge_commit(&tree, &base.tip, &runner)?;
        }
        vets_push
            .map_or(Ok(()), |upstream| self.hooks.pre_push(&tree, upstream, base.remote.as_ref(), &runner))
    }
}

/// Lends a runner for hooks, which enters the workspace only when it is first called.
pub(super) fn in_workspace<T>(
    ctx: &Context,
    manifest: &Manifest,
    thread: &Thread,
    workspace: &Workspace,
    with: impl FnOnce(HookRunner) -> Result<T>,
) -> Result<T> {
    let site = OnceCell::new();
    with(&|command, scratch| {
        let site = site.get_or_init(|| workspace.enter(ctx, manifest, &thread.target, Access::Commands));
        run(ctx, manifest, site.as_ref().map_err(Clone::clone)?, command, scratch)
    })
}

/// Runs a hook's command, confined to `site` and to `scratch`.
pub fn run(
    ctx: &Context,
    manifest: &Manifest,
    site: &Site,
    command: &str,
    scratch: &Path,
) -> Result<HookExit> {
    let mut sandbox = site.sandbox().cloned();
    if let Some(sandbox) = &mut sandbox {
        sandbox.writable.push(scratch.to_owned());
    }
    let log = tempfile::NamedTempFile::new().doing("make a hook's log")?;
    let finished =
        site.shell(command).confine(sandbox.as_ref()).timeout(manifest.timeout).run(&ctx.stop, log.path())?;
    let code = match finished.end {
        End::Exit(code) => Some(code),
        End::Stopped => return Err(Fault::new(Reason::LeaseBusy, "a git hook was stopped")),
        End::Signal(_) | End::TimedOut | End::Flooded => None,
    };
    Ok(HookExit { code, output: finished.tail + &finished.confinement.unwrap_or_default() })
}
