//! What the commands in a tree may touch.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{
    caches,
    record::{Home, Record, Role},
    site::User,
};
use crate::{
    config::{Account, Manifest},
    engine::Context,
    model::{Fault, Result},
    process::{Sandbox, real_path, sandbox_support},
};

/// The usual stores of SSH, forge, registry, cloud and model credentials, in the home folder.
const CREDENTIALS: [&str; 27] = [
    ".ssh",
    ".gnupg",
    ".netrc",
    ".git-credentials",
    ".password-store",
    ".local/share/keyrings",
    "Library/Keychains",
    ".pypirc",
    ".gem/credentials",
    ".docker/config.json",
    ".kube",
    ".aws",
    ".azure",
    ".oci",
    ".fly",
    ".wrangler",
    ".vault-token",
    ".terraform.d/credentials.tfrc.json",
    ".pgpass",
    ".orkmind",
    ".claude.json",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".gemini/oauth_creds.json",
    ".local/share/opencode/auth.json",
    ".cache/huggingface/token",
    ".local/share/uv/credentials",
];

/// The same, in `XDG_CONFIG_HOME`.
const CONFIG_CREDENTIALS: [&str; 8] =
    ["gh", "hub", "glab-cli", "git/credentials", "gcloud", "doctl", "op", "github-copilot"];

/// The same, below the folder that a variable names.
const MOVED_CREDENTIALS: [(&str, &str); 6] = [
    ("CLAUDE_CONFIG_DIR", ".credentials.json"),
    ("CLAUDE_CONFIG_DIR", ".claude.json"),
    ("CODEX_HOME", "auth.json"),
    ("GH_CONFIG_DIR", "hosts.yml"),
    ("DOCKER_CONFIG", "config.json"),
    ("CLOUDSDK_CONFIG", "credentials.db"),
];

/// In the owner's checkout: the repository, and the files from which ork and the gate take their orders.
const CLOSED_IN_CHECKOUT: [&str; 5] = [".git", ".ork", Manifest::FILE, ".claude", ".codex"];

/// The key, the settings, the ledger and the locks. No setting opens them.
fn orks_own(ctx: &Context) -> [PathBuf; 3] {
    let project = &ctx.project;
    [project.state.clone(), project.dirs.config.clone(), project.dirs.state.clone()]
}

fn credentials(ctx: &Context) -> Vec<PathBuf> {
    let dirs = &ctx.project.dirs;
    let mut paths = Vec::from(CREDENTIALS.map(|path| dirs.home.join(path)));
    paths.extend(CONFIG_CREDENTIALS.map(|path| dirs.config.with_file_name(path)));
    paths.extend(MOVED_CREDENTIALS.iter().filter_map(|(name, file)| Some(ctx.env.path(name)?.join(file))));
    paths.extend(["credentials.toml", "credentials"].map(|file| caches::owners_cargo_home(ctx).join(file)));
    let logins = |account: &Account| {
        [".credentials.json", ".claude.json", "auth.json"].map(|file| account.dir.join(file))
    };
    paths.extend(ctx.settings.accounts.iter().flat_map(logins));
    let npmrc = caches::owners_npmrc(ctx);
    let has_token = fs::read_to_string(&npmrc).is_ok_and(|text| text.lines().any(caches::is_npm_secret));
    paths.extend(has_token.then_some(npmrc));
    let settings = &ctx.settings.confinement;
    let opened: Vec<PathBuf> =
        settings.read.iter().chain(&settings.write).map(|path| real_path(path)).collect();
    // Only naming a store opens it: a folder above it is refused later, as a likely mistake.
    paths.retain(|path| opened.is_empty() || !opened.contains(&real_path(path)));
    paths
}

/// A sandbox that only hides what no command may read.
pub fn secrets(ctx: &Context) -> Sandbox {
    Sandbox { hidden: credentials(ctx).into_iter().chain(orks_own(ctx)).collect(), ..Sandbox::default() }
}

/// None, if the user has switched confinement off.
pub fn sandbox(
    ctx: &Context,
    record: &Record,
    user: User,
    tmp: &Path,
    caches: &Path,
) -> Result<Option<Sandbox>> {
    let settings = &ctx.settings.confinement;
    if !settings.enabled || user == User::Owner {
        return Ok(None);
    }
    sandbox_support().require()?;
    let home = Home::of(ctx)?;
    refuse_unsafe_grants(ctx, &home)?;
    let mut sandbox = match user {
        User::TrustedSetup => Sandbox { hidden: orks_own(ctx).into(), ..Sandbox::default() },
        _ => secrets(ctx),
    };
    sandbox.network = settings.network || user == User::TrustedSetup;
    sandbox.readable.clone_from(&settings.read);
    sandbox.writable = settings.write.iter().cloned().chain([tmp, caches].map(Path::to_owned)).collect();
    // A user whose tools insist on the folder above may open it, and the other trees' folders with it.
    let is_opened = |folder: &&Path| settings.write.iter().any(|grant| folder.starts_with(real_path(grant)));
    sandbox.hidden.extend(tmp.parent().filter(|parent| !is_opened(parent)).map(Path::to_owned));
    match user {
        User::Reader | User::Owner => {}
        User::Writer | User::Commands => sandbox.writable.push(record.root.clone()),
        User::TrustedSetup => {
            sandbox.writable.push(record.root.clone());
            sandbox.writable.extend(ctx.env.path("SSH_AUTH_SOCK").map(Path::to_owned));
        }
    }
    if record.is_checkout() {
        sandbox.closed = CLOSED_IN_CHECKOUT.map(|entry| record.root.join(entry)).into();
    }
    if matches!(record.role, Role::Proving(_)) {
        // A proof must not lean on a file that only an agent has.
        sandbox.hidden.extend([home.workspaces(), home.attic(), caches::agents(ctx)]);
    }
    Ok(Some(sandbox))
}

/// The folder that holds the project's trees, if the user's settings allow any to be used.
pub fn folder(ctx: &Context) -> Result<PathBuf> {
    let home = Home::of(ctx)?;
    refuse_unsafe_grants(ctx, &home).map(|()| home.path().to_owned())
}

/// The first grant that opens the path, or something in it.
pub fn grant_into<'a>(path: &Path, grants: &'a [PathBuf]) -> Option<&'a PathBuf> {
    grants.iter().find(|grant| {
        let (grant, path) = (real_path(grant), real_path(path));
        grant.starts_with(&path) || path.starts_with(grant)
    })
}

fn refuse_unsafe_grants(ctx: &Context, home: &Home) -> Result<()> {
    let settings = &ctx.settings.confinement;
    let own = orks_own(ctx);
    let unwritable = [home.path(), &ctx.project.dirs.cache, ctx.repo().common_dir(), &ctx.project.exe];
    let refuse = |key: &str, grants: &[PathBuf], closed: &Path| {
        grant_into(closed, grants).map_or(Ok(()), |grant| {
            let (grant, closed) = (grant.display(), closed.display());
            Err(Fault::config(format!("`confinement.{key}` names {grant}, which would open {closed}"))
                .next(format!("name a narrower path in {}", ctx.project.dirs.settings_file().display())))
        })
    };
    own.iter().try_for_each(|closed| refuse("read", &settings.read, closed))?;
    let mut closed = own.iter().map(PathBuf::as_path).chain(unwritable);
    closed.try_for_each(|closed| refuse("write", &settings.write, closed))
}
