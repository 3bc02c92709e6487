//! `orkastery.yaml`: what a project asks of its threads.
//!
//! The doc comments of the fields are also the text of `docs/reference/settings.md`.

use std::{path::Path, sync::LazyLock, time::Duration};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::Error};

use super::{
    BranchTemplate, Ci, Globs, Owner, Shared, SubjectTemplate,
    values::{self, Short, Shorthand, Timeout},
    yaml,
};
use crate::model::{Result, RuntimeChoice, Severity, ShipMode};

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Manifest {
    /// The branch that threads start from and land on. Unset, ork finds the repository's main branch.
    pub base: Option<String>,
    /// The branch that visions land on. Unset, it is `dev`, provided that ork made that branch.
    pub integration: Option<String>,
    /// The mode of a request that has no #tag: `classic`, `maestro`, `auto`, `fast` or a workflow's name. Unset, it is `classic`.
    pub mode: Option<String>,
    /// Where a thread lands. Unset, the first ship to a remote asks, and the answer is remembered.
    pub ship: Option<ShipMode>,
    /// The check on GitHub that SHIP waits for.
    pub ci: Ci,
    /// Whether a thread lands as a merge commit or as one squashed commit.
    pub merge: MergeStyle,
    /// The name of a thread's branch, from `{name}`, `{id}` and `{title}`.
    pub branch: BranchTemplate,
    /// The subject of a thread's commits, from `{name}`, `{id}` and `{title}`.
    pub subject: SubjectTemplate,
    /// The checks, by name, run in order from the repository's root. Each is a command, or a mapping with these keys.
    #[serde(deserialize_with = "checks")]
    #[schemars(with = "IndexMap<String, CheckKeys>", skip_serializing_if = "Vec::is_empty")]
    pub verify: Vec<Check>,
    /// The time allowed to each claim and each check.
    #[serde(deserialize_with = "Timeout::read", serialize_with = "Timeout::write")]
    #[schemars(with = "String")]
    pub timeout: Duration,
    /// A command that runs before each claim, such as a build.
    pub prepare: Option<String>,
    /// Which files are tests. Unset, ork knows the usual conventions.
    pub tests: Option<Globs>,
    /// Paths that change only with the owner's consent. The manifest, `.ork/` and CI workflows always are.
    pub protected: Globs,
    /// Threads that touch these paths take turns.
    pub exclusive: Globs,
    /// How workspaces and proving trees are made ready.
    pub worktree: Worktree,
    /// The rules for threads that work in your own checkout, with `--shared`.
    pub shared: Shared,
    /// How many agents work at once.
    #[serde(deserialize_with = "values::at_least_one")]
    pub parallel: usize,
    /// How many verifications run at once.
    #[serde(deserialize_with = "values::at_least_one")]
    pub heavy: usize,
    /// The agent: a runtime's name, or a mapping with these keys.
    #[serde(deserialize_with = "values::runtime")]
    pub runtime: RuntimeChoice,
    /// A `runtime` for one block of one mode, as in `classic: {plan: {effort: max}}`.
    #[serde(deserialize_with = "blocks")]
    #[schemars(with = "IndexMap<String, IndexMap<String, serde_json::Value>>")]
    pub blocks: IndexMap<String, IndexMap<String, RuntimeChoice>>,
    /// The review that follows verification.
    pub review: Review,
    /// Where the agents' lessons and the owner's decisions are kept.
    pub memory: Memory,
    /// Who reads ork's questions. The user's own settings override this.
    pub owner: Owner,
}

impl Default for Manifest {
    fn default() -> Self {
        Self {
            base: None,
            integration: None,
            mode: None,
            ship: None,
            ci: Ci::default(),
            merge: MergeStyle::default(),
            branch: BranchTemplate::default(),
            subject: SubjectTemplate::default(),
            verify: Vec::new(),
            timeout: Duration::from_secs(600),
            prepare: None,
            tests: None,
            protected: Globs::default(),
            exclusive: Globs::default(),
            worktree: Worktree::default(),
            shared: Shared::default(),
            parallel: 3,
            heavy: 2,
            runtime: RuntimeChoice::default(),
            blocks: IndexMap::new(),
            review: Review::default(),
            memory: Memory::default(),
            owner: Owner::default(),
        }
    }
}

/// In lower case, since some file systems ignore case.
const ALWAYS_PROTECTED: [&str; 15] = [
    Manifest::FILE,
    ".ork",
    ".github/workflows",
    ".github/actions",
    ".gitea/workflows",
    ".forgejo/workflows",
    ".gitlab-ci.yml",
    ".circleci",
    ".buildkite",
    ".woodpecker",
    ".woodpecker.yml",
    ".travis.yml",
    "azure-pipelines.yml",
    "bitbucket-pipelines.yml",
    "jenkinsfile",
];

static USUAL_TESTS: LazyLock<Globs> = LazyLock::new(|| {
    let folders = "{test,tests,Tests,spec,e2e,__tests__,__mocks__,__snapshots__,testdata}";
    let files = "{test_*.*,*_test.*,*_tests.*,*_spec.*,*.test.*,*.spec.*,test.*,tests.*,conftest.py,*.snap}";
    Globs::new([folders, files, "*{Test,Tests}.{java,kt,cs,php,swift}"]).expect("valid patterns")
});

impl Manifest {
    pub const FILE: &str = "orkastery.yaml";

    pub fn parse(text: &str) -> Result<Self> {
        const USER_KEYS: [&str; 15] = [
            "confinement",
            "sandbox",
            "network",
            "billing",
            "paid",
            "accounts",
            "reserve",
            "workspaces",
            "workers",
            "root",
            "telegram",
            "notify",
            "notices",
            "theme",
            "keymap",
        ];
        yaml::parse_with(text, Self::FILE, |key| {
            let advice =
                "cannot be set by a repository: it belongs in your own settings, ~/.config/ork/settings.yaml";
            USER_KEYS.contains(&key.to_lowercase().as_str()).then(|| advice.to_owned())
        })
    }

    /// The manifest in a working tree, committed or not.
    pub fn load(root: &Path) -> Result<Option<Self>> {
        yaml::read(&root.join(Self::FILE))?.map(|text| Self::parse(&text)).transpose()
    }

    /// Paths are relative to the repository's root.
    pub fn is_protected(&self, path: impl AsRef<Path>) -> bool {
        let lower = path.as_ref().as_os_str().to_ascii_lowercase();
        ALWAYS_PROTECTED.iter().any(|always| Path::new(&lower).starts_with(always))
            || self.protected.is_match(path)
    }

    pub fn is_test(&self, path: impl AsRef<Path>) -> bool {
        self.tests.as_ref().unwrap_or_else(|| &USUAL_TESTS).is_match(path)
    }

    /// What `blocks` says of one block of a mode.
    pub fn block(&self, mode: &str, block: &str) -> Option<&RuntimeChoice> {
        self.blocks.get(&mode.to_lowercase())?.get(&block.to_lowercase())
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum MergeStyle {
    #[default]
    Merge,
    Squash,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Memory {
    #[default]
    Files,
    Orkmind,
}

/// One entry of `verify`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub run: String,
    /// The JUnit files that it writes, apart from `$ORK_JUNIT`.
    pub junit: Option<Globs>,
    /// Unset, the manifest's `timeout` holds.
    pub timeout: Option<Duration>,
    /// Unset, it runs whatever the change touches.
    pub paths: Option<Globs>,
    pub at: Stage,
}

/// The first moment at which a check runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    #[default]
    Check,
    Ship,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct CheckKeys {
    /// The shell command. It may write JUnit XML to the path in `$ORK_JUNIT`.
    run: String,
    /// The JUnit files that the command writes elsewhere.
    junit: Option<Globs>,
    /// Overrides `timeout`.
    #[schemars(with = "Option<String>", skip_serializing_if = "Option::is_none")]
    timeout: Option<Timeout>,
    /// Run it only for a change that touches these paths.
    paths: Option<Globs>,
    /// With `ship`, it runs only on the merged result.
    at: Stage,
}

impl Shorthand for CheckKeys {
    const EXPECTED: &str = "a command, or a mapping with `run`";

    fn from_text<E: Error>(text: &str) -> Result<Self, E> {
        Ok(Self { run: text.to_owned(), ..Self::default() })
    }
}

fn checks<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Check>, D::Error> {
    let check = |(name, Short(keys)): (String, Short<CheckKeys>)| {
        let CheckKeys { run, junit, timeout, paths, at } = keys;
        if run.trim().is_empty() {
            return Err(D::Error::custom(format!("the check `{name}` has no command to `run`")));
        }
        if paths.as_ref().is_some_and(Globs::is_empty) {
            return Err(D::Error::custom(format!(
                "the check `{name}` would never run: its `paths` is empty"
            )));
        }
        Ok(Check { name, run, junit, timeout: timeout.map(|timeout| timeout.0), paths, at })
    };
    IndexMap::<_, _>::deserialize(from)?.into_iter().map(check).collect()
}

fn blocks<'de, D: Deserializer<'de>>(
    from: D,
) -> Result<IndexMap<String, IndexMap<String, RuntimeChoice>>, D::Error> {
    let modes: IndexMap<String, IndexMap<String, Short<RuntimeChoice>>> = Deserialize::deserialize(from)?;
    let lower = |(block, Short(choice)): (String, _)| (block.to_lowercase(), choice);
    Ok(modes
        .into_iter()
        .map(|(mode, blocks)| (mode.to_lowercase(), blocks.into_iter().map(lower).collect()))
        .collect())
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Worktree {
    /// A command that installs dependencies. It runs again whenever a lock file changes.
    pub setup: Option<String>,
    /// Untracked files to copy from the owner's checkout, such as `.env`.
    #[serde(deserialize_with = "values::tree_paths")]
    pub copy: Vec<String>,
    /// Folders that survive when a tree is cleaned for reuse, such as `node_modules`.
    #[serde(deserialize_with = "values::tree_paths")]
    pub keep: Vec<String>,
    /// Variables for every command in a tree. A value may use `${ORK_PORT}` and `${ORK_SLOT}`.
    #[serde(deserialize_with = "variables")]
    pub env: IndexMap<String, String>,
    /// Servers that live as long as the tree is in use.
    pub services: Option<Services>,
}

fn variables<'de, D: Deserializer<'de>>(from: D) -> Result<IndexMap<String, String>, D::Error> {
    let variables: IndexMap<String, String> = Deserialize::deserialize(from)?;
    match variables.keys().find(|name| name.is_empty() || name.contains(['=', '\0', ' '])) {
        Some(name) => Err(D::Error::custom(format!("`{name}` is not the name of a variable"))),
        None => Ok(variables),
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Services {
    /// The command that starts them, and returns once they are ready.
    pub up: String,
    /// The command that stops them.
    #[serde(default)]
    pub down: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Review {
    /// A finding of this severity or worse sends the thread to GO-FIX.
    pub threshold: Severity,
    /// The reviewer, where it differs from `runtime`.
    #[serde(deserialize_with = "values::runtime")]
    pub runtime: RuntimeChoice,
}
