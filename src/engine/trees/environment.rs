//! The environment of the commands in a tree: the caller's, without what points at another checkout.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex::{Captures, Regex};

use super::{
    caches, confinement,
    record::{Home, Record, Role},
    site::User,
};
use crate::{
    config::Worktree,
    engine::Context,
    model::Result,
    process::{Env, real_path},
};

/// Each of these makes a tool use the sources, the repository or the build of another checkout.
const ELSEWHERE: [&str; 22] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
    "GIT_CONFIG_PARAMETERS",
    "VIRTUAL_ENV",
    "PYTHONPATH",
    "PYTHONPYCACHEPREFIX",
    "UV_PROJECT",
    "UV_PROJECT_ENVIRONMENT",
    "CARGO_TARGET_DIR",
    "CARGO_BUILD_TARGET_DIR",
    "CARGO_BUILD_BUILD_DIR",
    "NODE_PATH",
    "npm_config_local_prefix",
    "GOWORK",
    "BUNDLE_GEMFILE",
    "OLDPWD",
];

static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    let word = "TOKEN|AUTHTOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?|(API|ACCESS|PRIVATE|SECRET)_?KEY";
    Regex::new(&format!("(?i-u)(^|_)({word})(_|$)|^SSH_AUTH_SOCK$|^ORKMIND_")).expect("a valid pattern")
});

/// How runtimes find their logins and their services.
const RUNTIME_PREFIXES: [&str; 6] = ["ANTHROPIC_", "CLAUDE_", "OPENAI_", "CODEX_", "GEMINI_", "OPENROUTER_"];

/// A runtime starts outside the sandbox, so a repository's values for these would run its code there.
const LOADER_PREFIXES: [&str; 7] =
    ["LD_", "DYLD_", "NODE_OPTIONS", "BUN_OPTIONS", "BASH_ENV", "GIT_CONFIG", "HOME"];

pub struct Places<'a> {
    pub tmp: &'a Path,
    pub caches: &'a Path,
    /// The owner's checkout has none: its servers are the owner's.
    pub port: Option<u16>,
}

pub fn build(ctx: &Context, record: &Record, rules: &Worktree, user: User, places: &Places) -> Result<Env> {
    let mut env = ctx.env.clone();
    env.remove_if(|name| ELSEWHERE.contains(&name) && (!record.is_checkout() || name.starts_with("GIT_")));
    if !record.is_checkout() {
        drop_checkouts_from_path(ctx, &mut env)?;
    }
    if ctx.settings.confinement.enabled && user != User::Owner {
        caches::redirect(ctx, places.caches, user == User::TrustedSetup, &mut env)?;
        if !is_runtime_folder_opened(ctx) {
            // pnpm keeps its locks there, or else in `/tmp`, whatever `TMPDIR` says.
            env.set("XDG_RUNTIME_DIR", places.tmp);
        }
        if ctx.repo().common_dir().join("lfs").is_dir() {
            // Even `git status` has LFS write to its store.
            set_for_git(&mut env, "lfs.storage", &places.tmp.join("lfs"));
        }
        if user != User::TrustedSetup {
            env.remove_if(|name| SECRET.is_match(name) && !(user.is_agent() && is_runtimes(ctx, name)));
            // Go fails on a file of logins that it cannot read.
            env.set("NETRC", "/dev/null");
        }
    }
    if shares_cargo_builds(ctx) {
        let target = record.root.join("target");
        env.set("CARGO_TARGET_DIR", &target).set("CARGO_BUILD_BUILD_DIR", &target);
    }
    if matches!(record.role, Role::Proving(_)) {
        // Go's test cache does not see the scripts that a test runs.
        let flags = format!("{} -count=1", env.get("GOFLAGS").unwrap_or_default());
        env.set("GOFLAGS", flags.trim_start());
    }
    env.set("TMPDIR", places.tmp).set("TURBO_CACHE_DIR", places.tmp.join("turbo"));
    env.set("NX_CACHE_DIRECTORY", places.tmp.join("nx"));
    env.remove("TMP").remove("TEMP").set("PWD", &record.root);
    if let Some(port) = places.port {
        env.set("ORK_SLOT", record.slot.to_string()).set("ORK_PORT", port.to_string());
    }
    for (name, value) in &rules.env {
        let steers_runtime =
            RUNTIME_PREFIXES.iter().chain(&LOADER_PREFIXES).any(|start| name.starts_with(start));
        if !(user.is_agent() && steers_runtime) {
            let value = expand(value, &env);
            env.set(name, value);
        }
    }
    Ok(env)
}

/// Whether the user lets commands use something in their own runtime folder, such as Podman's socket.
fn is_runtime_folder_opened(ctx: &Context) -> bool {
    let grants = &ctx.settings.confinement.write;
    ctx.env.path("XDG_RUNTIME_DIR").is_some_and(|folder| confinement::grant_into(folder, grants).is_some())
}

fn set_for_git(env: &mut Env, key: &str, value: &Path) {
    let count: usize = env.get("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
    env.set(format!("GIT_CONFIG_KEY_{count}"), key).set(format!("GIT_CONFIG_VALUE_{count}"), value);
    env.set("GIT_CONFIG_COUNT", count.saturating_add(1).to_string());
}

fn is_runtimes(ctx: &Context, name: &str) -> bool {
    let through = |switch: &str, prefix: &str| ctx.env.get_os(switch).is_some() && name.starts_with(prefix);
    RUNTIME_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || through("CLAUDE_CODE_USE_BEDROCK", "AWS_")
        || through("CLAUDE_CODE_USE_VERTEX", "GOOGLE_")
}

fn drop_checkouts_from_path(ctx: &Context, env: &mut Env) -> Result<()> {
    let Some(path) = ctx.env.get_os("PATH") else { return Ok(()) };
    let repo = ctx.repo();
    let mut checkouts = vec![Home::of(ctx)?.path().to_owned()];
    checkouts.extend(repo.root().map(Path::to_owned));
    checkouts.extend(repo.current().map(|tree| tree.root().to_owned()));
    checkouts.extend(ctx.env.path("VIRTUAL_ENV").map(real_path));
    checkouts.retain(|checkout| !ctx.project.dirs.home.starts_with(checkout));
    let is_outside = |entry: &PathBuf| {
        let real = real_path(entry);
        entry.is_absolute() && !checkouts.iter().any(|checkout| real.starts_with(checkout))
    };
    env.set("PATH", std::env::join_paths(std::env::split_paths(path).filter(is_outside)).unwrap_or_default());
    Ok(())
}

fn shares_cargo_builds(ctx: &Context) -> bool {
    let shares = |text: String| text.contains("target-dir") || text.contains("build-dir");
    let home = caches::owners_cargo_home(ctx);
    ["config.toml", "config"].iter().any(|name| fs::read_to_string(home.join(name)).is_ok_and(shares))
}

/// Replaces `${NAME}` and `$NAME` where the variable is set, and leaves any other `$` as it is.
fn expand(value: &str, env: &Env) -> String {
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)\$(\{\w+\}|\w+)").expect("a valid pattern"));
    let replace =
        |found: &Captures| env.get(found[1].trim_matches(['{', '}'])).unwrap_or(&found[0]).to_owned();
    VARIABLE.replace_all(value, replace).into_owned()
}
