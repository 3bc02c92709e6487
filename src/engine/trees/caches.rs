//! Package caches of ork's own, with the owner's registry settings carried over.
//!
//! The owner's caches are never opened to a confined command: an edit there would be compiled by their
//! next build. Agents and proving trees have a set each, so that an agent's edit cannot reach a proof.

use std::{
    fs,
    io::Write,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use crate::{
    engine::Context,
    git::files,
    model::{Doing, Result},
    process::Env,
};

const FOLDERS: [(&str, &str); 18] = [
    ("XDG_CACHE_HOME", "xdg"),
    ("CARGO_HOME", "cargo"),
    ("npm_config_cache", "npm"),
    ("PNPM_HOME", "pnpm"),
    ("COREPACK_HOME", "corepack"),
    ("YARN_GLOBAL_FOLDER", "yarn"),
    ("BUN_INSTALL_CACHE_DIR", "bun"),
    ("DENO_DIR", "deno"),
    ("UV_CACHE_DIR", "uv"),
    ("UV_TOOL_DIR", "uv-tools"),
    ("PIP_CACHE_DIR", "pip"),
    ("POETRY_CACHE_DIR", "poetry"),
    ("PRE_COMMIT_HOME", "pre-commit"),
    ("GOPATH", "go"),
    ("GOMODCACHE", "go/pkg/mod"),
    ("GOCACHE", "go-build"),
    ("GRADLE_USER_HOME", "gradle"),
    ("CCACHE_DIR", "ccache"),
];

/// Other spellings and settings that would lead back to the owner's caches.
const OVERRULED: [&str; 4] =
    ["npm_config_cache", "npm_config_store_dir", "pnpm_config_store_dir", "yarn_cache_folder"];

pub fn agents(ctx: &Context) -> PathBuf {
    ctx.project.dirs.cache.join("agents")
}

pub fn proving(ctx: &Context) -> PathBuf {
    ctx.project.dirs.cache.join("proving")
}

pub fn owners_cargo_home(ctx: &Context) -> PathBuf {
    ctx.env.path("CARGO_HOME").map_or_else(|| ctx.project.dirs.home.join(".cargo"), Path::to_owned)
}

pub fn owners_npmrc(ctx: &Context) -> PathBuf {
    let named = ctx.env.path("NPM_CONFIG_USERCONFIG").or(ctx.env.path("npm_config_userconfig"));
    named.map_or_else(|| ctx.project.dirs.home.join(".npmrc"), Path::to_owned)
}

pub fn is_npm_secret(line: &str) -> bool {
    ["_auth", "_password"].iter().any(|key| line.split('=').next().is_some_and(|name| name.contains(key)))
}

/// Points package managers at `caches`. With `logins`, npm reads the owner's own settings and tokens.
pub fn redirect(ctx: &Context, caches: &Path, logins: bool, env: &mut Env) -> Result<()> {
    let home = &ctx.project.dirs.home;
    let owners_cache = ctx.env.path("XDG_CACHE_HOME").map_or_else(|| home.join(".cache"), Path::to_owned);
    // Browsers are too large to fetch again, and running one needs no write.
    for (name, folder) in [("PLAYWRIGHT_BROWSERS_PATH", "ms-playwright"), ("CYPRESS_CACHE_FOLDER", "Cypress")]
    {
        if env.get_os(name).is_none() && owners_cache.join(folder).is_dir() {
            env.set(name, owners_cache.join(folder));
        }
    }
    let owners_data = ctx.env.path("XDG_DATA_HOME").map_or_else(|| home.join(".local/share"), Path::to_owned);
    if env.get_os("UV_PYTHON_INSTALL_DIR").is_none() && !owners_data.join("uv/python").is_dir() {
        env.set("UV_PYTHON_INSTALL_DIR", caches.join("uv-python"));
    }
    env.remove_if(|name| OVERRULED.contains(&name.to_lowercase().as_str()));
    for (name, folder) in FOLDERS {
        env.set(name, caches.join(folder));
    }
    carry_cargo_settings(&owners_cargo_home(ctx), &caches.join("cargo"))?;
    if !logins {
        carry_npm_settings(ctx, env)?;
    }
    Ok(())
}

/// Settings that a command put there, such as a test runner of its own, do not last.
fn carry_cargo_settings(owners: &Path, own: &Path) -> Result<()> {
    let carrying = "carry cargo's settings over";
    if own.is_symlink() {
        files::remove(own)?;
    }
    fs::create_dir_all(own).doing(carrying)?;
    // The link to the credentials leads nowhere while the sandbox hides them.
    for name in ["config.toml", "config", "credentials.toml"] {
        let (source, link) = (owners.join(name), own.join(name));
        let wanted = source.exists().then_some(&source);
        if link.read_link().ok().as_ref() != wanted || link.exists() != wanted.is_some() {
            // Another tree may be doing the same.
            files::remove(&link).or_else(|fault| if link.exists() { Err(fault) } else { Ok(()) })?;
            let linked = wanted.map_or(Ok(()), |source| symlink(source, &link));
            linked.or_else(|error| if link.is_symlink() { Ok(()) } else { Err(error) }).doing(carrying)?;
        }
    }
    Ok(())
}

fn carry_npm_settings(ctx: &Context, env: &mut Env) -> Result<()> {
    let Ok(owners) = fs::read_to_string(owners_npmrc(ctx)) else { return Ok(()) };
    let carrying = "carry npm's settings over";
    let is_carried = |line: &&str| !is_npm_secret(line) && !line.trim_start().starts_with("store-dir");
    let carried: String = owners.split_inclusive('\n').filter(is_carried).collect();
    // Outside the caches, so that no command can change it.
    let folder = ctx.project.dirs.cache.join("settings");
    let file = folder.join("npmrc");
    if fs::read_to_string(&file).ok().as_ref() != Some(&carried) {
        fs::create_dir_all(&folder).doing(carrying)?;
        let mut fresh = tempfile::NamedTempFile::new_in(&folder).doing(carrying)?;
        fresh.write_all(carried.as_bytes()).doing(carrying)?;
        fresh.persist(&file).doing(carrying)?;
    }
    env.remove("NPM_CONFIG_USERCONFIG").set("npm_config_userconfig", file);
    Ok(())
}
