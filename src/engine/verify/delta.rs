//! A thread's diff, sorted into the product and what tests it, and the commits that mix one side's tests with the
//! other side's product.

use std::{
    cell::RefCell,
    collections::{HashMap, hash_map::Entry},
};

use super::{
    edits::{self, Hunk},
    harness::{self, Harness},
    layers::{Layers, Mixed},
    renames::Vocabulary,
    shell::{self, file_name},
};
use crate::{
    config::Manifest,
    git::{Change, ChangeStatus, Laid, Repo},
    model::{Claim, Commit, Result},
};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Role {
    Product,
    Test,
    /// A script or a recipe that a check runs.
    Script,
    /// The settings of a runner or a linter.
    Setting,
}

struct File {
    change: Change,
    /// For a mixed file, the role of its test layer if that changed.
    role: Role,
    mixed: Option<Mixed>,
    /// A file that is not mixed is all in `tests`, and the product's files are not read.
    old: Layers,
    new: Layers,
}

impl File {
    fn old_path(&self) -> &String {
        self.change.from.as_ref().unwrap_or(&self.change.path)
    }

    fn is(&self, status: ChangeStatus) -> bool {
        self.change.status == status
    }

    fn changes_product(&self) -> bool {
        self.role == Role::Product || self.old.product.trim() != self.new.product.trim()
    }

    /// What gives a commit this file as `side` has it. A mixed file takes `tests` and keeps `product`.
    fn laid(&self, side: &Commit, at: &str, product: &Layers, tests: &Layers) -> Vec<(String, Laid)> {
        match self.mixed {
            Some(_) if product.product.is_empty() && !self.is(ChangeStatus::Modified) => Vec::new(),
            Some(mixed) => {
                vec![(at.to_owned(), Laid::Bytes(mixed.join(&product.product, &tests.tests).into()))]
            }
            None => self.paths().map(|path| (path.clone(), Laid::From(side.clone()))).collect(),
        }
    }

    fn paths(&self) -> impl Iterator<Item = &String> {
        [&self.change.path].into_iter().chain(&self.change.from)
    }
}

pub fn is_prose(path: &str) -> bool {
    [".md", ".mdx", ".rst", ".txt", ".adoc"].iter().any(|end| path.to_lowercase().ends_with(end))
}

fn is_dependency_list(path: &str) -> bool {
    const ENDS: [&str; 11] = [
        ".lock",
        ".lockb",
        ".lockfile",
        ".lock.json",
        ".lock.hcl",
        "go.work",
        "go.work.sum",
        "-lock.json",
        "-lock.yaml",
        "go.mod",
        "go.sum",
    ];
    Mixed::of(path).is_some_and(|mixed| mixed != Mixed::Rust) || ENDS.iter().any(|end| path.ends_with(end))
}

/// `None` for a file that is absent, or too large to be a source.
fn read(repo: &Repo, commit: &Commit, path: &str) -> Result<Option<String>> {
    const BYTE_LIMIT: u64 = 4 << 20;
    Ok(repo.read(commit, path, BYTE_LIMIT)?.map(String::from_utf8_lossy_owned))
}

#[derive(Default)]
pub struct Signs {
    /// A line that shows the tests to assert less than they did.
    pub loosened: Option<String>,
    /// An assertion about something that the tests no longer call.
    pub abandoned: Option<String>,
    pub only_renames: bool,
}

pub struct Delta<'a> {
    repo: &'a Repo,
    manifest: &'a Manifest,
    pub base: Commit,
    pub head: Commit,
    files: Vec<File>,
    /// The commits made from the base, by the paths laid over it. Most claims share one.
    overlays: RefCell<HashMap<Vec<String>, Commit>>,
}

impl<'a> Delta<'a> {
    pub fn new(repo: &'a Repo, manifest: &'a Manifest, base: Commit, head: Commit) -> Result<Self> {
        let harness = Harness::find(&manifest.verify, |path| read(repo, &base, path))?;
        let role_of = |path: &str| match () {
            () if harness.runs(path) => Role::Script,
            () if Harness::is_setting(path) => Role::Setting,
            () if manifest.is_test(path) => Role::Test,
            () => Role::Product,
        };
        let mut files = Vec::new();
        for change in repo.changes(&base, &head)? {
            let old_path = change.from.as_ref().unwrap_or(&change.path);
            let mixed = Mixed::of(&change.path).filter(|_| !manifest.is_test(&change.path));
            // A test that is renamed to something that no runner finds is still an edit to the tests.
            let mut role = Some(role_of(old_path))
                .filter(|role| *role != Role::Product)
                .unwrap_or(role_of(&change.path));
            let layers = |commit, path| -> Result<Layers> {
                let text =
                    if mixed.is_some() || role != Role::Product { read(repo, commit, path)? } else { None };
                Ok(text.map_or_else(Layers::default, |text| match mixed {
                    Some(mixed) => mixed.split(&text),
                    None => Layers { product: String::new(), tests: text },
                }))
            };
            let (old, new) = (layers(&base, old_path)?, layers(&head, &change.path)?);
            role = match mixed {
                Some(_) if old.tests.trim() == new.tests.trim() => Role::Product,
                Some(Mixed::Rust) => Role::Test,
                Some(_) if role == Role::Product => Role::Setting,
                _ => role,
            };
            files.push(File { change, role, mixed, old, new });
        }
        Ok(Self { repo, manifest, base, head, files, overlays: RefCell::default() })
    }

    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.files.iter().map(|file| &file.change)
    }

    /// With both names of a file that was renamed.
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.files.iter().flat_map(File::paths)
    }

    /// Whether the base has this text in one of the files that changed. The one at `path` is the likeliest.
    pub fn had(&self, text: &str, path: &str) -> bool {
        let holds = |path: &str| {
            read(self.repo, &self.base, path).is_ok_and(|old| old.is_some_and(|old| old.contains(text)))
        };
        holds(path) || self.files.iter().any(|file| holds(file.old_path()))
    }

    fn testing(&self) -> impl Iterator<Item = &File> {
        self.files.iter().filter(|file| file.role != Role::Product)
    }

    /// The files through which the thread could make the checks ask less. A new test cannot.
    fn rewritten(&self) -> impl Iterator<Item = &File> {
        self.testing().filter(|file| match file.role {
            Role::Test => {
                !file.is(ChangeStatus::Added) && (file.mixed.is_none() || !file.old.tests.is_empty())
            }
            _ => true,
        })
    }

    pub fn rewritten_paths(&self) -> Vec<&str> {
        self.rewritten().map(|file| file.old_path().as_str()).collect()
    }

    pub fn changes_harness(&self) -> bool {
        self.testing().any(|file| file.role != Role::Test)
    }

    pub fn is_tests_only(&self) -> bool {
        !self.files.iter().any(File::changes_product)
    }

    /// The head's product with the base's tests, scripts and settings.
    pub fn old_tests_on_new_code(&self) -> Result<Commit> {
        let laid = |file: &File| file.laid(&self.base, &file.change.path, &file.new, &file.old);
        self.repo.overlay_files(&self.head, &self.head, &self.testing().flat_map(laid).collect::<Vec<_>>())
    }

    /// The base's product with the thread's version of the base's tests. Its new tests are left out, since they fail
    /// there and would hide what the old ones say.
    pub fn rewritten_tests_on_old_code(&self) -> Result<Commit> {
        const CODE: [&str; 11] = ["sh", "bats", "rs", "py", "go", "js", "mjs", "ts", "tsx", "rb", "java"];
        let is_new_test = |file: &File| {
            let (stem, extension) = file_name(&file.change.path).rsplit_once('.').unwrap_or_default();
            file.role == Role::Test
                && file.is(ChangeStatus::Added)
                && CODE.contains(&extension)
                && !["mod", "__init__", "index"].contains(&stem)
                && !self.rewritten().any(|other| other.new.tests.contains(stem))
        };
        self.on_old_code(self.testing().filter(|file| !is_new_test(file)))
    }

    /// The commit on which a claim must fail: the base, with all that the thread gives the claim to judge by.
    pub fn without_the_change(&self, claim: &Claim) -> Result<Commit> {
        let subject = claim.file.trim_start_matches("./");
        let is_about_tests = self.manifest.is_test(subject)
            || self.testing().any(|file| file.change.path == subject && !file.changes_product());
        let is_incidental =
            |file: &File| is_prose(&file.change.path) || is_dependency_list(&file.change.path);
        let only_serves_tests = self.files.iter().filter(|file| file.changes_product()).all(is_incidental);
        if self.is_tests_only() || (is_about_tests && only_serves_tests) {
            return self.on_old_code([].into_iter());
        }
        let has_subject =
            !is_about_tests && self.repo.size(&self.head, subject).is_ok_and(|size| size.is_some());
        let is_means = |file: &&File| {
            let path = file.change.path.as_str();
            let is_named = shell::mentions(&claim.command).any(|word| word == path);
            // A marker, a note or a script of the claim's own must not be all that the claim detects.
            let could_be_marker = file.is(ChangeStatus::Added) || (is_prose(path) && !is_prose(subject));
            let is_recipe = harness::is_recipe(path);
            let is_a_check = self.manifest.verify.iter().any(|check| check.run == claim.command);
            let judges = file.role == Role::Script && !is_recipe && (path != subject || is_a_check);
            let serves = if is_recipe {
                harness::is_recipe_of(&claim.command, path)
            } else {
                is_named && could_be_marker
            };
            self.manifest.is_test(path)
                || file.role == Role::Test
                || judges
                || (has_subject && path != subject && serves)
        };
        self.on_old_code(self.files.iter().filter(is_means))
    }

    fn on_old_code<'f>(&self, files: impl Iterator<Item = &'f File>) -> Result<Commit> {
        let laid = |file: &File| file.laid(&self.head, file.old_path(), &file.old, &file.new);
        let laid: Vec<_> = files.flat_map(laid).collect();
        Ok(match self.overlays.borrow_mut().entry(laid.iter().map(|(path, _)| path.clone()).collect()) {
            Entry::Occupied(made) => made.get().clone(),
            Entry::Vacant(slot) => {
                slot.insert(self.repo.overlay_files(&self.base, &self.head, &laid)?).clone()
            }
        })
    }

    /// What the text of the edits to the tests suggests.
    pub fn signs(&self) -> Result<Signs> {
        let hunks: Vec<Hunk> =
            self.testing().flat_map(|file| edits::hunks(&file.old.tests, &file.new.tests)).collect();
        let (mut old, mut new) = (String::new(), String::new());
        for file in self.files.iter().filter(|file| file.changes_product() && !is_prose(&file.change.path)) {
            let sides = [
                (&mut old, &self.base, file.old_path(), &file.old),
                (&mut new, &self.head, &file.change.path, &file.new),
            ];
            for (text, commit, path, layers) in sides {
                if let Some(whole) = read(self.repo, commit, path)? {
                    text.extend([
                        path,
                        "\n",
                        if file.mixed.is_some() { &layers.product } else { &whole },
                        "\n",
                    ]);
                }
            }
        }
        let vocabulary = Vocabulary::new(&old, &new);
        Ok(Signs {
            loosened: edits::loosened(&hunks).map(str::to_owned),
            abandoned: vocabulary.abandoned(&hunks).map(str::to_owned),
            only_renames: vocabulary.only_renames(&hunks),
        })
    }

    /// The scripts that lost their power to fail, each with the line that shows it.
    pub fn disarmed(&self) -> Vec<String> {
        let shown = |file: &File| {
            let hunks = edits::hunks(&file.old.tests, &file.new.tests);
            hunks.iter().find_map(edits::disarmed).map(|line| format!("{}: {line}", file.change.path))
        };
        self.testing().filter(|file| file.role == Role::Script).filter_map(shown).collect()
    }
}
