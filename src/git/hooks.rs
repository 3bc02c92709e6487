//! Runs the repository's hooks, confined.
//!
//! A hook runs an agent's code (its linter's settings, its tests), so it may not write to the repository.
//! Yet hooks such as lint-staged stage and stash. Each therefore gets a throw-away git directory that
//! shows the same objects, refs, settings and index, and ork keeps only what it did to the files.

use std::{
    fs, io,
    os::unix::{ffi::OsStrExt, fs::PermissionsExt},
    path::{Path, PathBuf},
};

use strum::Display;
use tempfile::TempDir;

use super::{GitSettings, Repo, Tree, Upstream};
use crate::model::{Commit, Doing, Fault, Reason, Result, text};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Hook {
    PreCommit,
    PreMergeCommit,
    PrepareCommitMsg,
    CommitMsg,
    PrePush,
}

/// Runs a shell command at the tree's root, confined, with one more folder that it may write to.
pub type HookRunner<'a> = &'a dyn Fn(&str, &Path) -> Result<HookExit>;

#[derive(Debug)]
pub struct HookExit {
    /// Absent after a signal or a time-out.
    pub code: Option<i32>,
    pub output: String,
}

/// Where a repository keeps its hooks.
#[derive(Debug)]
pub struct Hooks {
    /// Relative where the owner's checkout lacks it, and then it is looked for in the tree at hand.
    folder: PathBuf,
}

impl Hooks {
    /// A relative `core.hooksPath` starts from the owner's checkout: husky generates its folder there,
    /// and a thread cannot switch a hook off by deleting it.
    pub fn find(repo: &Repo, settings: &GitSettings) -> Self {
        let Some(path) = settings.hooks_path(repo) else {
            return Self { folder: repo.common_dir().join("hooks") };
        };
        let owners = repo.root().map(|root| root.join(&path)).filter(|folder| folder.is_dir());
        Self { folder: owners.unwrap_or(path) }
    }

    /// Whether any of these hooks may exist, which is known without a tree.
    pub fn may_have(&self, hooks: &[Hook]) -> bool {
        self.folder.is_relative()
            || hooks.iter().any(|hook| is_executable(&self.folder.join(hook.to_string())))
    }

    pub(super) fn path(&self, hook: Hook, tree: &Tree) -> Result<Option<PathBuf>> {
        let folder = tree.root().join(&self.folder);
        let name = hook.to_string();
        // husky keeps the project's hooks in `.husky`, and generates what calls them in `.husky/_`.
        if folder.ends_with("_") && !folder.exists() && folder.with_file_name(&name).is_file() {
            return Err(cannot_run(hook, &format!("{} does not exist", self.folder.display()))
                .next("install the hooks in your own checkout, which `npm install` usually does"));
        }
        Ok(Some(folder.join(name)).filter(|file| is_executable(file)))
    }

    pub(super) fn pre_commit(&self, tree: &Tree, runner: HookRunner) -> Result<()> {
        self.run(Hook::PreCommit, tree, &head_of(tree)?, &[], "", runner)
    }

    /// `tree` holds the result of a merge, which the hook sees as staged on top of `onto`.
    pub fn pre_merge_commit(&self, tree: &Tree, onto: &Commit, runner: HookRunner) -> Result<()> {
        self.run(Hook::PreMergeCommit, tree, onto.as_str(), &[], "", runner)
    }

    /// `tree` holds the commit that is to be pushed, and the remote's branch is at `theirs`.
    pub fn pre_push(
        &self,
        tree: &Tree,
        to: &Upstream,
        theirs: Option<&Commit>,
        runner: HookRunner,
    ) -> Result<()> {
        let (ours, name) = (tree.head()?, to.full_name());
        let theirs = theirs.map_or_else(|| "0".repeat(ours.as_str().len()), Commit::to_string);
        let address = tree.repo().git(["remote", "get-url", "--push", "--", &to.remote]).text()?;
        let update = format!("{name} {ours} {name} {theirs}\n");
        let ran = self.run(Hook::PrePush, tree, ours.as_str(), &[&to.remote, &address], &update, runner);
        ran.map_err(|fault| match fault.reason {
            Reason::HookRejected => Fault { reason: Reason::PushRefused, ..fault }
                .next("do what the hook's output asks for, or tell the thread's agent to"),
            _ => fault,
        })
    }

    fn run(
        &self,
        hook: Hook,
        tree: &Tree,
        head: &str,
        args: &[&str],
        input: &str,
        runner: HookRunner,
    ) -> Result<()> {
        match self.path(hook, tree)? {
            Some(file) => Stage::new(tree, head)?.run(hook, &file, args, input, runner),
            None => Ok(()),
        }
    }

    /// Passes a commit message through the hooks that may rewrite or refuse it.
    pub fn edit_message(
        &self,
        tree: &Tree,
        message: &str,
        merge: bool,
        runner: HookRunner,
    ) -> Result<String> {
        let prepare = self.path(Hook::PrepareCommitMsg, tree)?;
        let check = self.path(Hook::CommitMsg, tree)?;
        if prepare.is_none() && check.is_none() {
            return Ok(message.to_owned());
        }
        let stage = Stage::new(tree, &head_of(tree)?)?;
        let file = stage.git_dir().join(if merge { "MERGE_MSG" } else { "COMMIT_EDITMSG" });
        let name = file.to_string_lossy();
        fs::write(&file, format!("{}\n", message.trim_end())).doing("write the commit message")?;
        if let Some(hook) = prepare {
            let source = if merge { "merge" } else { "message" };
            stage.run(Hook::PrepareCommitMsg, &hook, &[&name, source], "", runner)?;
        }
        if let Some(hook) = check {
            stage.run(Hook::CommitMsg, &hook, &[&name], "", runner)?;
        }
        // A link would have ork read, for the hook, a file that the hook may not, and a pipe would never end.
        if !file.symlink_metadata().is_ok_and(|file| file.is_file()) {
            return Err(Fault::new(Reason::HookRejected, "a hook left no plain file as the commit message"));
        }
        fs::read_to_string(&file).doing("read the commit message")
    }
}

/// The throw-away git directory in which a hook runs.
struct Stage(TempDir);

impl Stage {
    fn new(tree: &Tree, head: &str) -> Result<Self> {
        let repo = tree.repo();
        let stage = Self(repo.scratch()?);
        let refs = repo.refs("refs/")?.into_iter().filter(|(name, _)| name != "refs/stash");
        let refs: String = refs.map(|(name, commit)| format!("{commit} {name}\n")).collect();
        let config = format!(
            "[include]\npath = {}\n[core]\nrepositoryformatversion = 1\nbare = false\nworktree = {}\n\
             hooksPath = /dev/null\nfsmonitor = false\nsparseCheckout = false\n\
             [extensions]\nobjectFormat = {}\n",
            config_value(&repo.common_dir().join("config")),
            config_value(tree.root()),
            repo.object_format()?,
        );
        stage.fill(tree, head, &refs, &config).doing("prepare a git hook")?;
        Ok(stage)
    }

    fn git_dir(&self) -> &Path {
        self.0.path()
    }

    fn fill(&self, tree: &Tree, head: &str, refs: &str, config: &str) -> io::Result<()> {
        let (dir, common) = (self.git_dir(), tree.repo().common_dir());
        for folder in ["objects/info", "refs", "info"] {
            fs::create_dir_all(dir.join(folder))?;
        }
        fs::write(dir.join("objects/info/alternates"), common.join("objects").as_os_str().as_bytes())?;
        fs::write(dir.join("HEAD"), format!("{head}\n"))?;
        fs::write(dir.join("packed-refs"), refs)?;
        fs::write(dir.join("config"), config)?;
        let shared = ["shallow", "info/exclude", "info/attributes"].map(|name| (common, name));
        let own = ["MERGE_HEAD", "MERGE_MSG", "MERGE_MODE"].map(|name| (tree.git_dir(), name));
        for (from, name) in shared.into_iter().chain(own).filter(|(from, name)| from.join(name).is_file()) {
            fs::copy(from.join(name), dir.join(name))?;
        }
        tree.copy_index(&dir.join("index"))
    }

    fn run(&self, hook: Hook, file: &Path, args: &[&str], input: &str, runner: HookRunner) -> Result<()> {
        let quoted = |word: &str| {
            shlex::try_quote(word).map(String::from).map_err(|_| cannot_run(hook, "an argument holds a NUL"))
        };
        let file = file.to_string_lossy();
        let words = [&*file].iter().chain(args).map(|word| quoted(word)).collect::<Result<Vec<_>>>()?;
        // ork uploads LFS objects itself, with credentials that a hook does not have.
        let command = format!(
            "printf %s {} | GIT_DIR={} GIT_EDITOR=: GIT_LFS_SKIP_PUSH=1 {}",
            quoted(input)?,
            quoted(&self.git_dir().to_string_lossy())?,
            words.join(" "),
        );
        let HookExit { code, output } = runner(&command, self.git_dir())?;
        let output = text::plain(&output);
        let fault = match code {
            Some(0) => return Ok(()),
            Some(126 | 127) => cannot_run(hook, "a program that it needs is missing")
                .next("install that program, or have `worktree.setup` in orkastery.yaml install it"),
            // The message is ork's, so no agent can mend it.
            Some(_) if hook == Hook::CommitMsg => Fault::config("the commit-msg hook refused ork's message")
                .next(
                    "set a subject that it accepts in orkastery.yaml, such as `subject: \"feat: {title}\"`",
                ),
            Some(_) => Fault::new(Reason::HookRejected, format!("the {hook} hook refused")),
            None => Fault::new(Reason::HookRejected, format!("the {hook} hook did not finish")),
        };
        Err(fault.detail(output))
    }
}

/// The content of a tree's `HEAD` file.
fn head_of(tree: &Tree) -> Result<String> {
    Ok(match tree.branch() {
        Some(branch) => format!("ref: refs/heads/{branch}"),
        None => tree.head()?.to_string(),
    })
}

fn cannot_run(hook: Hook, why: &str) -> Fault {
    Fault::config(format!("the repository's {hook} hook cannot run: {why}"))
}

fn is_executable(file: &Path) -> bool {
    file.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

fn config_value(path: &Path) -> String {
    format!("\"{}\"", path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}
