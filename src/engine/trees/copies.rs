//! Brings untracked files, such as `.env`, from the owner's checkout into a tree.

use std::{
    ffi::OsStr,
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use super::{attic, confinement, scrub::Contents};
use crate::{
    config::Worktree,
    engine::Context,
    model::{Digest, Doing, Result},
    process::real_path,
};

const INCLUDE_FILE: &str = ".worktreeinclude";

/// Installed packages point back at the checkout that they were installed in.
const NEVER_COPIED: [&str; 3] = [".venv", "node_modules", "__pycache__"];

/// The files that `worktree.copy` and `.worktreeinclude` name.
#[derive(Default)]
pub struct Copies {
    source: PathBuf,
    files: Vec<PathBuf>,
}

impl Copies {
    pub fn find(ctx: &Context, rules: &Worktree) -> Result<Self> {
        let repo = ctx.repo();
        let current = repo.current();
        let Some(source) = repo.root().or(current.as_ref().map(|tree| tree.root())) else {
            return Ok(Self::default());
        };
        let git = || {
            let mut work_tree = OsStr::new("--work-tree=").to_owned();
            work_tree.push(source);
            repo.git([OsStr::new("-C"), source.as_os_str(), &work_tree]).args(["ls-files", "-z", "--others"])
        };
        let mut listed = Vec::new();
        if !rules.copy.is_empty() {
            let paths =
                rules.copy.iter().flat_map(|path| [format!(":(glob){path}"), format!(":(glob){path}/**")]);
            listed = git().arg("--").args(paths).bytes()?;
        }
        if source.join(INCLUDE_FILE).is_file() {
            listed.extend(git().args(["--ignored", "--exclude-from", INCLUDE_FILE]).bytes()?);
        }
        let listed = listed.split(|&byte| byte == 0).map(|path| PathBuf::from(OsStr::from_bytes(path)));
        let is_installed = |folder: &Path| {
            NEVER_COPIED.iter().any(|name| folder.ends_with(name))
                || source.join(folder).join("pyvenv.cfg").exists()
        };
        let mut files: Vec<PathBuf> = listed
            .filter(|file| source.join(file).is_file() && !file.ancestors().any(is_installed))
            .collect();
        if !files.is_empty() {
            // A link must not carry in what confinement hides.
            let secrets = confinement::secrets(ctx);
            files.retain(|file| secrets.allows_read(&source.join(file)));
        }
        files.sort();
        files.dedup();
        Ok(Self { source: source.to_owned(), files })
    }

    pub fn paths(&self) -> &[PathBuf] {
        &self.files
    }

    /// Copies those that the tree lacks.
    pub fn lay(&self, root: &Path, contents: &Contents) -> Result<()> {
        for file in &self.files {
            let to = root.join(file);
            // The commit may hold a link that leads out of the tree.
            let is_free = real_path(&to) == to && !to.exists();
            if is_free && !file.ancestors().any(|part| contents.keeps(part) || contents.files.contains(part))
            {
                let made = fs::create_dir_all(to.parent().unwrap_or(root));
                made.and_then(|()| fs::copy(self.source.join(file), &to))
                    .doing(format!("copy {}", file.display()))?;
            }
        }
        Ok(())
    }

    /// Whether the tree's file or folder holds nothing but unchanged copies.
    pub fn accounts_for(&self, root: &Path, path: &Path) -> bool {
        let is_copy = |file: &Path| {
            let is_same = |file: &Path| attic::is_same(&root.join(file), &self.source.join(file));
            file.strip_prefix(root)
                .is_ok_and(|file| self.files.iter().any(|copy| copy == file) && is_same(file))
        };
        let mut entries =
            walkdir::WalkDir::new(root.join(path)).follow_root_links(false).into_iter().flatten();
        entries
            .all(|entry| entry.file_type().is_dir() || entry.file_type().is_file() && is_copy(entry.path()))
    }

    pub fn digest(&self) -> Digest {
        let content = |file: &PathBuf| Digest::of_bytes(fs::read(self.source.join(file)).unwrap_or_default());
        Digest::of(&self.files.iter().map(|file| (file.to_string_lossy(), content(file))).collect::<Vec<_>>())
    }
}
