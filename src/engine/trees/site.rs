//! A tree as a place to run commands: its environment, its sandbox and its running services.

use std::{
    fs::{self, DirBuilder},
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
};

use super::{
    caches, confinement,
    environment::{self, Places},
    lock::Lock,
    ports,
    record::{Record, Role},
    services::Services,
};
use crate::{
    config::Worktree,
    engine::Context,
    model::{Digest, Fault, Reason, Result},
    process::{Env, Keeper, Launch, Sandbox, real_path},
    store,
};

/// Whom a site is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum User {
    /// An agent that may not change the tree.
    Reader,
    Writer,
    /// Claims, checks, hooks, services and `ork thread exec`.
    Commands,
    /// `setup` on a commit of the target branch, which may use the owner's credentials.
    TrustedSetup,
    Owner,
}

impl User {
    /// Whether what starts may be an agent's runtime.
    pub fn is_agent(self) -> bool {
        matches!(self, Self::Reader | Self::Writer | Self::Owner)
    }
}

/// The tree's services run until it is dropped.
pub struct Site {
    root: PathBuf,
    tmp: PathBuf,
    env: Env,
    sandbox: Option<Sandbox>,
    keeper: Keeper,
    pub(super) services: Option<Services>,
    /// Keeps a workspace from being released.
    pub(super) presence: Option<Lock>,
}

impl Site {
    /// Gives the tree its ports and its temporary folder, if it has none yet.
    pub(super) fn open(ctx: &Context, record: &mut Record, rules: &Worktree, user: User) -> Result<Self> {
        let usable = record.tmp.clone().filter(|tmp| tmp.parent().is_some_and(make_private));
        let tmp = usable.map_or_else(|| choose_tmp(ctx, record), Ok)?;
        store::private_dir(&tmp)?;
        let port = || record.port.map_or_else(|| ports::reserve(ctx, &record.root), Ok);
        let port = (!record.is_checkout()).then(port).transpose()?;
        if !record.is_checkout() && (record.tmp.as_ref(), record.port) != (Some(&tmp), port) {
            (record.tmp, record.port) = (Some(tmp.clone()), port);
            record.save(ctx)?;
        }
        let proving = matches!(record.role, Role::Proving(_));
        let caches = if proving { caches::proving(ctx) } else { caches::agents(ctx) };
        Ok(Self {
            root: record.root.clone(),
            sandbox: confinement::sandbox(ctx, record, user, &tmp, &caches)?,
            env: environment::build(ctx, record, rules, user, &Places { tmp: &tmp, caches: &caches, port })?,
            tmp,
            keeper: ctx.project.keeper.clone(),
            services: None,
            presence: None,
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The tree's `TMPDIR`, which its commands can write.
    pub fn tmp(&self) -> &Path {
        &self.tmp
    }

    pub fn env(&self) -> &Env {
        &self.env
    }

    /// None, if the user has switched confinement off.
    pub fn sandbox(&self) -> Option<&Sandbox> {
        self.sandbox.as_ref()
    }

    /// A shell command at the tree's root, confined.
    pub fn shell(&self, script: &str) -> Launch {
        self.place(Launch::shell(&self.keeper, script))
    }

    /// A program at the tree's root, confined.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Launch {
        self.place(Launch::program(&self.keeper, program))
    }

    fn place(&self, launch: Launch) -> Launch {
        launch.cwd(&self.root).env(&self.env).confine(self.sandbox())
    }
}

/// Short, because programs put sockets there and a socket's path holds about 100 bytes. Not in `/tmp`, since hiding
/// a folder costs each command a rule for every entry beside it.
fn choose_tmp(ctx: &Context, record: &Record) -> Result<PathBuf> {
    const LONGEST_PARENT: usize = 19;
    let callers = ctx.env.path("TMPDIR");
    let short = callers.filter(|path| path.as_os_str().len() <= LONGEST_PARENT);
    let name = format!("ork-{}", rustix::process::geteuid().as_raw());
    let mut parents = short
        .into_iter()
        .chain(["/var/tmp", "/tmp"].map(Path::new))
        .chain(callers)
        .map(|path| real_path(path).join(&name));
    let parent = parents.find(|parent| make_private(parent)).ok_or_else(|| {
        Fault::new(Reason::IoFailed, format!("cannot make /var/tmp/{name} as a folder that only you can use"))
            .next("set TMPDIR to a folder of your own")
    })?;
    Ok(parent.join(&Digest::of_bytes(record.root.as_os_str().as_encoded_bytes()).as_str()[..10]))
}

fn make_private(folder: &Path) -> bool {
    let _ = DirBuilder::new().mode(0o700).create(folder);
    let is_own = |made: fs::Metadata| made.is_dir() && made.uid() == rustix::process::geteuid().as_raw();
    // Where ork itself runs confined, only an attempt tells whether it can write there.
    folder.symlink_metadata().is_ok_and(|made| made.mode() & 0o077 == 0 && is_own(made))
        && tempfile::tempfile_in(folder).is_ok()
}
