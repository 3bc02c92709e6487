//! What ork knows of each of its trees, and where they go.

use std::{
    fs,
    io::Write,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{lock::Lock, setup::Installed};
use crate::{
    engine::Context,
    git::files,
    model::{Digest, Doing, Fault, Result, ThreadId},
    process::real_path,
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Workspace(ThreadId),
    /// A released workspace, kept for the next thread.
    Spare,
    /// A proving tree, named after its lease.
    Proving(String),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    /// `ORK_SLOT`: no other tree of the project has it.
    pub slot: u32,
    pub role: Role,
    pub root: PathBuf,
    /// The state folder of the repository that made it.
    pub maker: PathBuf,
    /// False while the tree is being made or taken apart, when its files are nobody's work.
    pub ready: bool,
    pub tmp: Option<PathBuf>,
    pub port: Option<u16>,
    pub installed: Option<Installed>,
    /// Patterns of the untracked files that are no part of the work: copies and caches.
    pub skip: Vec<String>,
}

/// The folders that hold one project's trees.
pub struct Home(PathBuf);

impl Home {
    pub fn of(ctx: &Context) -> Result<Self> {
        let repo = ctx.repo();
        let parent = ctx.settings.workspaces.clone().unwrap_or_else(|| ctx.project.dirs.data.join("trees"));
        let parent = real_path(&parent);
        // A repository of dotfiles holds the whole home, and there is nowhere else to go.
        let checkout = repo.root().filter(|root| !ctx.project.dirs.home.starts_with(root));
        if checkout.into_iter().chain([repo.common_dir()]).any(|inside| parent.starts_with(inside)) {
            let message = format!("workspaces would go inside the repository, at {}", parent.display());
            return Err(
                Fault::config(message).next("set `workspaces` in your settings to a folder outside it")
            );
        }
        let digest = Digest::of_bytes(repo.common_dir().as_os_str().as_bytes());
        Ok(Self(parent.join(format!("{}-{:.6}", project_name(ctx), digest.as_str()))))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn workspaces(&self) -> PathBuf {
        self.0.join("work")
    }

    /// Ignored files from released workspaces, which no ref can hold. Each thread has a folder.
    pub fn attic(&self) -> PathBuf {
        self.0.join("attic")
    }

    fn root_for(&self, ctx: &Context, role: &Role, slot: u32) -> PathBuf {
        let folder = if matches!(role, Role::Proving(_)) { self.0.join("proof") } else { self.workspaces() };
        folder.join(format!("{}-{slot}", project_name(ctx)))
    }
}

/// Plain enough for any tool that names things after its folder.
fn project_name(ctx: &Context) -> String {
    let folder = ctx.repo().root().unwrap_or(ctx.repo().common_dir()).file_name().unwrap_or_default();
    let plain = |c: &char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    let name: String = folder.to_string_lossy().chars().filter(plain).take(24).collect();
    Some(name.trim_start_matches('-')).filter(|name| !name.is_empty()).unwrap_or("project").to_lowercase()
}

pub fn folder(ctx: &Context) -> PathBuf {
    ctx.project.state.join("trees")
}

impl Record {
    /// Stands for the owner's checkout. It is never saved, since ork may remove any tree that has a record.
    pub fn of_checkout(ctx: &Context, root: &Path) -> Self {
        Self::new(ctx, 0, root.to_owned())
    }

    pub fn is_checkout(&self) -> bool {
        self.slot == 0
    }

    fn new(ctx: &Context, slot: u32, root: PathBuf) -> Self {
        Self {
            slot,
            role: Role::Spare,
            root,
            maker: ctx.project.state.clone(),
            ready: false,
            tmp: None,
            port: None,
            installed: None,
            skip: Vec::new(),
        }
    }

    /// In the order of their slots.
    pub fn all(ctx: &Context) -> Vec<Self> {
        let files = fs::read_dir(folder(ctx)).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut records: Vec<Self> = files
            .filter(|file| file.extension().is_some_and(|extension| extension == "json"))
            .filter_map(|file| Self::read(&file))
            // A copy of a repository has the original's records too. One that was moved keeps its trees.
            .filter(|record| record.maker == ctx.project.state || !record.maker.exists())
            .collect();
        records.sort_by_key(|record| record.slot);
        records
    }

    pub fn find(ctx: &Context, role: &Role) -> Option<Self> {
        Self::all(ctx).into_iter().find(|record| record.role == *role)
    }

    /// The record with this role: the one that has it, else a spare, else a new one.
    pub fn claim(ctx: &Context, role: Role) -> Result<Self> {
        let home = Home::of(ctx)?;
        let _turn = Self::turn(ctx)?;
        let records = Self::all(ctx);
        if let Some(own) = records.iter().find(|record| record.role == role) {
            return Ok(own.clone());
        }
        let fits =
            |spare: &&Self| spare.role == Role::Spare && spare.root == home.root_for(ctx, &role, spare.slot);
        let record = records.iter().find(fits).cloned().unwrap_or_else(|| {
            let mut slot = 1;
            while records.iter().any(|record| record.slot == slot) || home.root_for(ctx, &role, slot).exists()
            {
                slot += 1;
            }
            Self::new(ctx, slot, home.root_for(ctx, &role, slot))
        });
        let record = Self { role, ready: false, ..record };
        record.save(ctx).map(|()| record)
    }

    /// Held while a record changes hands.
    pub fn turn(ctx: &Context) -> Result<Lock> {
        Lock::take(&folder(ctx).join("records.lock"))
    }

    /// The record as it is now, unless the tree has since been removed or has changed hands.
    pub fn reread(&self, ctx: &Context) -> Option<Self> {
        Self::read(&self.file(ctx, "json")).filter(|record| record.role == self.role)
    }

    fn read(file: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(file).ok()?).ok()
    }

    pub fn save(&self, ctx: &Context) -> Result<()> {
        let saving = "record a tree";
        let mut file = tempfile::NamedTempFile::new_in(folder(ctx)).doing(saving)?;
        file.write_all(&serde_json::to_vec(self).doing(saving)?).doing(saving)?;
        file.persist(self.file(ctx, "json")).map(drop).doing(saving)
    }

    /// A file of this tree's beside its record, such as a lock or a log.
    pub fn file(&self, ctx: &Context, extension: &str) -> PathBuf {
        folder(ctx).join(format!("{}.{extension}", self.slot))
    }

    pub fn remove_tmp(&self) -> Result<()> {
        self.tmp.as_deref().map_or(Ok(()), files::remove)
    }

    /// Removes the tree with all that it holds, and then the record.
    pub fn discard(&self, ctx: &Context) -> Result<()> {
        ctx.repo().remove_tree(&self.root)?;
        self.remove_tmp()?;
        files::remove(&self.file(ctx, "json"))
    }
}
