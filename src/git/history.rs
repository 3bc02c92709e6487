//! Reads refs, commits and history with libgit2. Nothing else uses libgit2, and nothing here writes.

use std::{
    ffi::OsStr,
    fmt, fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, Once, PoisonError},
};

use git2::{ErrorCode, ObjectType, Oid, Repository, RepositoryOpenFlags, Sort, TreeWalkMode};

use super::{Blob, Repo, repo::Layout, run::lossy};
use crate::model::{Commit, CommitLine, Doing, Fault, Reason, Result, text};

const FOLDER: u32 = 0o040_000;
const SUBMODULE: u32 = 0o160_000;

type Read<T> = Result<T, git2::Error>;

/// The open repository, kept for its caches.
#[derive(Clone, Default)]
pub(super) struct Reader(Arc<Mutex<Option<Repository>>>);

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Reader")
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct LogEntry {
    pub commit: Commit,
    pub parents: Vec<Commit>,
    pub message: String,
}

impl LogEntry {
    pub fn subject(&self) -> String {
        text::line(self.message.lines().next().unwrap_or_default(), 200)
    }
}

/// The shared git directory of the repository that holds `cwd`, found without opening it.
pub fn common_dir(cwd: &Path) -> Result<PathBuf> {
    let git_dir = git_dir(cwd)?;
    let link = fs::read(git_dir.join("commondir")).unwrap_or_default();
    canonical(&git_dir.join(OsStr::from_bytes(link.trim_ascii_end())))
}

pub fn is_branch_name(name: &str) -> bool {
    name != "@" && git2::Branch::name_is_valid(name).unwrap_or(false)
}

pub(super) fn parse_bool(value: &str) -> bool {
    git2::Config::parse_bool(value).unwrap_or(false)
}

fn git_dir(cwd: &Path) -> Result<PathBuf> {
    Repository::discover_path(cwd, [] as [&OsStr; 0]).map_err(|_| {
        Fault::new(Reason::ProjectMissing, format!("{} is not in a git repository", cwd.display()))
            .next("go to your project's folder, or make this one a repository: git init")
    })
}

fn canonical(path: &Path) -> Result<PathBuf> {
    path.canonicalize().doing(format_args!("find {}", path.display()))
}

fn open(git_dir: &Path) -> Result<Repository> {
    static SET_OPTIONS: Once = Once::new();
    // SAFETY: libgit2 reads these options only for a repository that it opens, and every opening waits here.
    #[expect(unsafe_code)]
    SET_OPTIONS.call_once(|| unsafe {
        // Older gits marked a partial clone with an extension, for which libgit2 would refuse it.
        let _ = git2::opts::set_extensions(&["partialclone"]);
        // By default no folder of over about 100 files is cached, so each look at one file would parse it anew.
        let _ = git2::opts::set_cache_object_limit(ObjectType::Tree, 16 << 20);
    });
    Repository::open_ext(git_dir, RepositoryOpenFlags::NO_SEARCH, [] as [&OsStr; 0]).map_err(|error| {
        Fault::config(format!("cannot open the repository {}: {}", git_dir.display(), error.message()))
            .next("see what git says of it: git status")
    })
}

impl Layout {
    pub(super) fn discover(cwd: &Path) -> Result<Self> {
        let git_dir = canonical(&git_dir(cwd)?)?;
        let found = open(&git_dir)?;
        // libgit2 takes the parent of a separate git directory for its checkout.
        let checkout = |repository: &Repository| {
            repository.workdir().filter(|root| root.join(".git").exists())?.canonicalize().ok()
        };
        let common_dir = canonical(found.commondir())?;
        let here = checkout(&found).or_else(|| {
            let holder = cwd.ancestors().find(|folder| folder.join(".git").is_file());
            holder.filter(|_| !found.is_bare())?.canonicalize().ok()
        });
        let (bare, root) = if found.is_worktree() {
            let main = open(&common_dir)?;
            (main.is_bare(), checkout(&main))
        } else {
            (found.is_bare(), here.clone())
        };
        Ok(Self { common_dir, bare, root, current: here.map(|root| (root, git_dir)) })
    }
}

impl Repo {
    fn reading<T>(&self, read: impl FnOnce(&Repository) -> Read<T>) -> Result<T> {
        let mut slot = self.reader.0.lock().unwrap_or_else(PoisonError::into_inner);
        let repository = match &mut *slot {
            Some(repository) => repository,
            empty => empty.insert(open(self.common_dir())?),
        };
        read(repository).map_err(|error| {
            Fault::new(Reason::GitFailed, format!("cannot read the repository: {}", error.message()))
        })
    }

    /// The commit of a ref, given by its full name.
    pub fn ref_tip(&self, name: &str) -> Result<Option<Commit>> {
        self.reading(|git| Ok(optional(git.refname_to_id(name))?.map(named)))
    }

    /// The commit that a branch, tag or id names.
    pub fn resolve(&self, revision: &str) -> Result<Option<Commit>> {
        self.reading(|git| {
            let commit = git.revparse_single(revision).and_then(|object| object.peel_to_commit());
            Ok(optional(commit)?.map(|commit| named(commit.id())))
        })
    }

    pub fn branches(&self) -> Result<Vec<String>> {
        let refs = self.refs("refs/heads/")?;
        Ok(refs.iter().filter_map(|(name, _)| name.strip_prefix("refs/heads/")).map(String::from).collect())
    }

    /// The refs whose full names start with `prefix`, and what each points at.
    pub fn refs(&self, prefix: &str) -> Result<Vec<(String, Commit)>> {
        self.reading(|git| {
            let refs = git.references_glob(&format!("{prefix}*"))?.flatten();
            Ok(refs.filter_map(|one| Some((lossy(one.name_bytes()), named(one.target()?)))).collect())
        })
    }

    pub(super) fn symbolic_target(&self, name: &str) -> Option<String> {
        self.reading(|git| Ok(git.find_reference(name)?.symbolic_target_bytes().map(lossy))).ok().flatten()
    }

    /// The branch of the checkout that has this git directory.
    pub(super) fn branch_at(&self, git_dir: &Path) -> Option<String> {
        let head = fs::read_to_string(git_dir.join("HEAD")).ok()?;
        let name = match head.trim_end().strip_prefix("ref: ")? {
            // With reftable the file is only a placeholder.
            "refs/heads/.invalid" => {
                lossy(open(git_dir).ok()?.find_reference("HEAD").ok()?.symbolic_target_bytes()?)
            }
            name => name.to_owned(),
        };
        name.strip_prefix("refs/heads/").map(String::from)
    }

    pub(super) fn head_at(&self, git_dir: &Path) -> Result<Option<Commit>> {
        match self.branch_at(git_dir) {
            Some(branch) => self.tip(&branch),
            None => Ok(open(git_dir)?.refname_to_id("HEAD").ok().map(named)),
        }
    }

    /// A value that git keeps in the repository's own configuration, such as a branch's remote.
    pub(super) fn local_setting(&self, key: &str) -> Result<Option<String>> {
        self.reading(|git| optional(git.config()?.get_string(key)))
    }

    pub fn remotes(&self) -> Result<Vec<String>> {
        self.reading(|git| Ok(git.remotes()?.iter_bytes().map(lossy).collect()))
    }

    pub(super) fn object_format(&self) -> Result<&'static str> {
        self.reading(|git| Ok(git.object_format().str()))
    }

    pub fn has_commit(&self, commit: &Commit) -> Result<bool> {
        self.reading(|git| Ok(optional(find(git, commit))?.is_some()))
    }

    /// Whether `commit` is `tip` or one of its ancestors.
    pub fn contains(&self, tip: &Commit, commit: &Commit) -> Result<bool> {
        Ok(tip == commit || self.reading(|git| git.graph_descendant_of(id(git, tip)?, id(git, commit)?))?)
    }

    /// The newest commit that `head` shares with any of `others`.
    pub fn merge_base(&self, head: &Commit, others: &[Commit]) -> Result<Option<Commit>> {
        Ok(self.merge_bases(head, others)?.into_iter().next())
    }

    /// The same, where several are shared and none holds another.
    pub(super) fn merge_bases(&self, head: &Commit, others: &[Commit]) -> Result<Vec<Commit>> {
        self.reading(|git| {
            let ids = [head].into_iter().chain(others).map(|commit| id(git, commit));
            let bases = optional(git.merge_bases_many(&ids.collect::<Read<Vec<_>>>()?))?;
            Ok(bases.iter().flat_map(|bases| bases.iter().copied().map(named)).collect())
        })
    }

    /// The commits that `head` holds and none of `hidden` does, newest first.
    pub fn log(&self, head: &Commit, hidden: &[Commit]) -> Result<Vec<LogEntry>> {
        self.reading(|git| {
            let mut walk = git.revwalk()?;
            walk.set_sorting(Sort::TOPOLOGICAL)?;
            walk.push(id(git, head)?)?;
            hidden.iter().try_for_each(|commit| walk.hide(id(git, commit)?))?;
            walk.map(|found| Ok(entry(&git.find_commit(found?)?))).collect()
        })
    }

    /// The same as `log`, with only each commit's subject.
    pub fn lines(&self, head: &Commit, hidden: &[Commit]) -> Result<Vec<CommitLine>> {
        let line = |entry: LogEntry| CommitLine { subject: entry.subject(), commit: entry.commit };
        Ok(self.log(head, hidden)?.into_iter().map(line).collect())
    }

    pub fn show(&self, commit: &Commit) -> Result<LogEntry> {
        self.reading(|git| Ok(entry(&find(git, commit)?)))
    }

    /// When a commit was made, in seconds since 1970.
    pub fn commit_seconds(&self, commit: &Commit) -> Result<i64> {
        self.reading(|git| Ok(find(git, commit)?.time().seconds()))
    }

    /// Names a commit's content: two commits with the same files have the same one.
    pub fn tree_id(&self, commit: &Commit) -> Result<String> {
        self.reading(|git| Ok(find(git, commit)?.tree_id().to_string()))
    }

    /// Names the content of a file or folder in a commit.
    pub fn entry_id(&self, commit: &Commit, path: &str) -> Result<Option<String>> {
        Ok(self.entry(commit, path)?.map(|entry| entry.id))
    }

    /// The mode and the object id of a path in a commit.
    fn entry(&self, commit: &Commit, path: &str) -> Result<Option<Blob>> {
        self.reading(|git| {
            let entry = optional(self.tree_of(git, commit)?.get_path(Path::new(path)))?;
            Ok(entry.map(|entry| Blob { mode: entry.filemode().cast_unsigned(), id: entry.id().to_string() }))
        })
    }

    /// The same, unless the path is a folder.
    pub(super) fn file_entry(&self, commit: &Commit, path: &str) -> Result<Option<Blob>> {
        Ok(self.entry(commit, path)?.filter(|entry| entry.mode != FOLDER))
    }

    /// The file or the link at a path in a commit.
    pub fn stored(&self, commit: &Commit, path: &str) -> Result<Option<Blob>> {
        Ok(self.file_entry(commit, path)?.filter(|entry| entry.mode != SUBMODULE))
    }

    /// The size in bytes of a file as it is stored in a commit.
    pub fn size(&self, commit: &Commit, path: &str) -> Result<Option<u64>> {
        let Some(Blob { id: blob, .. }) = self.stored(commit, path)? else { return Ok(None) };
        match self.stored_size(&blob)? {
            None => Ok(self.git(["cat-file", "-s", &blob]).text()?.parse().ok()),
            size => Ok(size),
        }
    }

    /// `None` for an object that a partial clone has not fetched.
    pub(super) fn stored_size(&self, object: &str) -> Result<Option<u64>> {
        self.reading(|git| {
            let header = optional(git.odb()?.read_header(Oid::from_str_ext(object, git.object_format())?))?;
            Ok(header.map(|(size, _)| size as u64))
        })
    }

    /// A commit's object without its tree and its signature.
    pub(super) fn lineage_and_message(&self, commit: &Commit) -> Result<Vec<u8>> {
        self.reading(|git| {
            let commit = find(git, commit)?;
            let is_kept = |line: &&[u8]| {
                ["parent ", "author ", "committer "].iter().any(|field| line.starts_with(field.as_bytes()))
            };
            let header = commit.raw_header_bytes().split_inclusive(|byte| *byte == b'\n').filter(is_kept);
            Ok(header.chain([b"\n", commit.message_raw_bytes()]).collect::<Vec<_>>().concat())
        })
    }

    /// A file as it is stored in a commit, unless it has more than `limit` bytes.
    pub fn read(&self, commit: &Commit, path: &str, limit: u64) -> Result<Option<Vec<u8>>> {
        if self.size(commit, path)?.is_some_and(|size| size > limit) {
            return Ok(None);
        }
        self.stored(commit, path)?.map(|blob| self.blob(&blob.id)).transpose()
    }

    pub fn blob(&self, blob: &str) -> Result<Vec<u8>> {
        let stored = self.reading(|git| {
            let blob = optional(git.find_blob(Oid::from_str_ext(blob, git.object_format())?))?;
            Ok(blob.map(|blob| blob.content().to_vec()))
        })?;
        // A partial clone may lack it, and only the git program fetches.
        stored.map_or_else(|| self.git(["cat-file", "blob", blob]).bytes(), Ok)
    }

    /// Whether the main checkout's rules ignore a path, tracked or not.
    pub(super) fn ignores(&self, path: &str) -> Result<bool> {
        self.reading(|git| git.is_path_ignored(path))
    }

    /// The path of every file in a commit.
    pub fn paths(&self, commit: &Commit) -> Result<Vec<String>> {
        let mut paths = Vec::new();
        let walked = self.reading(|git| {
            self.tree_of(git, commit)?.walk(TreeWalkMode::PreOrder, |folder, entry| {
                if entry.kind() != Some(ObjectType::Tree) {
                    paths.push(format!("{folder}{}", lossy(entry.name_bytes())));
                }
                git2::TreeWalkResult::Ok
            })
        });
        // libgit2 gives up at a folder whose name is not UTF-8.
        if walked.is_err() {
            let listed = self.git(["ls-tree", "-r", "-z", "--name-only", commit.as_str()]).bytes()?;
            paths = super::run::fields(&listed).map(lossy).collect();
        }
        Ok(paths)
    }

    fn tree_of<'a>(&self, git: &'a Repository, commit: &Commit) -> Read<git2::Tree<'a>> {
        let found = find(git, commit)?;
        found.tree().or_else(|_| {
            // A treeless clone fetches a commit's trees when git is asked for them.
            let _ = self.git(["ls-tree", "-r", "-d", commit.as_str()]).run();
            found.tree()
        })
    }
}

fn id(git: &Repository, commit: &Commit) -> Read<Oid> {
    Oid::from_str_ext(commit.as_str(), git.object_format())
}

fn find<'a>(git: &'a Repository, commit: &Commit) -> Read<git2::Commit<'a>> {
    git.find_commit(id(git, commit)?)
}

fn named(id: Oid) -> Commit {
    Commit::new(id.to_string())
}

fn entry(commit: &git2::Commit) -> LogEntry {
    LogEntry {
        commit: named(commit.id()),
        parents: commit.parent_ids().map(named).collect(),
        message: lossy(commit.message_bytes()),
    }
}

fn optional<T>(read: Read<T>) -> Read<Option<T>> {
    use ErrorCode::{InvalidSpec, NotFound, UnbornBranch};
    match read {
        Err(error) if matches!(error.code(), NotFound | InvalidSpec | UnbornBranch) => Ok(None),
        other => other.map(Some),
    }
}
