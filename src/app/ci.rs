//! The independent CHECK: exporting a thread's claims, and running them where there is no ledger.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::App;
use crate::{
    config::{Ci, Manifest},
    engine::{
        Context, Project, ship,
        verify::{self, Subject},
    },
    git::{self, Repo},
    model::*,
    process::{Env, Stop},
};

impl App {
    /// Commits the thread's claims on its branch, and returns the thread with that commit as its head.
    pub fn export_claims(&self, id: &ThreadId) -> Result<Arc<Thread>> {
        let submitted = self.submit(&[], |tx| {
            let thread = tx.thread(id)?;
            thread.require_open()?;
            let name = thread.name();
            if thread.running.is_some() {
                return Err(Fault::new(Reason::LeaseBusy, format!("ork is at work on {name}"))
                    .next(format!("stop it first: ork thread pause {name}")));
            }
            self.seen_commits(&thread)?.map(|moved| tx.append(id, moved)).transpose()?;
            let thread = tx.thread(id)?;
            if thread.stat.files == 0 {
                return Err(Fault::new(
                    Reason::ArtifactMissing,
                    format!("nothing differs from {}", thread.target),
                )
                .next(format!("commit the change in its workspace: cd \"$(ork thread path {name})\"")));
            }
            ship::seal(&self.ctx, &thread, &tx.standing()?)?
                .map(|sealed| tx.append(id, sealed))
                .transpose()?;
            tx.thread(id)
        });
        submitted.map(|(_, thread)| thread)
    }

    /// Writes the GitHub Actions workflow in the owner's checkout, and never over another.
    pub fn write_ci_workflow(&self, install: Option<&str>) -> Result<PathBuf> {
        if install.is_some_and(|script| script.trim().is_empty()) {
            return Err(Fault::usage("--install is empty").next("give the command that puts ork on PATH"));
        }
        let root = self.ctx.repo().root().ok_or_else(|| {
            Fault::usage("the workflow goes in a checkout, and this repository is bare")
                .next("run this in a clone")
        })?;
        let policy = self.policy(None)?;
        let (file, text) = (root.join(Ci::WORKFLOW), Ci::workflow(&policy.manifest, &policy.target, install));
        match fs::read(&file) {
            Ok(old) if old != text.as_bytes() => {
                Err(Fault::usage(format!("{} exists, and differs", Ci::WORKFLOW))
                    .next("edit it, or remove it to have a new one"))
            }
            _ => write(&file, &text, false).map(|()| file),
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct CiOrder {
    /// The commit that CI was started for, which the checkout must be at.
    pub commit: Option<String>,
    /// The branch that the export must name as its target.
    pub base: Option<String>,
    pub junit: Option<PathBuf>,
    /// A Markdown file to append to. Unset, it is GitHub's own.
    pub summary: Option<PathBuf>,
    pub unconfined: bool,
}

pub struct CiOutcome {
    pub export: Export,
    pub verification: Verification,
    pub objections: Vec<Objection>,
}

/// Verifies the commit that is checked out at `cwd`, from its own export. The reports are written however it ends.
pub fn verify(cwd: &Path, env: &Env, exe: &Path, order: &CiOrder) -> Result<CiOutcome> {
    let outcome = judge(cwd, env, exe, order);
    let (verification, objections) = match &outcome {
        Ok(outcome) => (Some(&outcome.verification), outcome.objections.clone()),
        Err(fault) => (None, vec![fault.clone().into()]),
    };
    if let Some(file) = &order.junit {
        write(&cwd.join(file), &dossier::junit(verification, &objections), false)?;
    }
    if let Some(file) = order.summary.as_deref().or(env.path("GITHUB_STEP_SUMMARY")) {
        write(&cwd.join(file), &dossier::job_summary(verification, &objections), true)?;
    }
    outcome
}

fn judge(cwd: &Path, env: &Env, exe: &Path, order: &CiOrder) -> Result<CiOutcome> {
    let mut ctx = Context::new(Arc::new(Project::open(cwd, env, exe)?), env.clone(), Stop::new())?;
    let settings = Arc::make_mut(&mut ctx.settings);
    settings.confinement.enabled &= !order.unconfined;
    // The verdict must be this machine's own.
    settings.workers.clear();
    let repo = ctx.repo();
    let head = checked_out(repo, order.commit.as_deref())?;
    let Seal { export, .. } = ship::sealed(repo, &head)?;
    let target = &export.target;
    if order.base.as_ref().is_some_and(|base| base != target) || !git::is_branch_name(target) {
        return Err(Fault::new(Reason::CiExportInvalid, format!("the claims were exported for `{target}`"))
            .next("give that branch as --base, or ship the thread to the other with --to"));
    }
    let manifest = ctx.manifest_at(&newest_tip(repo, target)?)?.ok_or_else(|| {
        Fault::config(format!("{target} has no {}, so its checks are unknown", Manifest::FILE))
            .next(format!("commit that file on {target}, and push it"))
    })?;
    crate::store::private_dir(&ctx.project.state)?;
    let subject = Subject { target: target.clone(), head, claims: export.claims.clone(), workspace: None };
    let verification = verify::commit(&ctx, &manifest, &subject, true)?;
    Ok(CiOutcome { objections: export.objections(&verification), export, verification })
}

fn checked_out(repo: &Repo, expected: Option<&str>) -> Result<Commit> {
    repo.require_commit()?;
    let bare = || Fault::usage("this repository is bare").next("run this in a checkout of the commit");
    let head = repo.current().ok_or_else(bare)?.head()?;
    match expected {
        Some(expected) if repo.resolve(expected)?.as_ref() != Some(&head) => {
            let message = format!("the checkout is at {}, and not at {expected}", head.short());
            Err(Fault::new(Reason::CiExportInvalid, message)
                .next("check out the commit that CI was started for"))
        }
        _ => Ok(head),
    }
}

/// A clone on CI seldom has the target as a branch of its own, and one that is reused has an old one.
fn newest_tip(repo: &Repo, target: &str) -> Result<Commit> {
    let local = repo.tip(target)?;
    let remote = match repo.upstream(target)? {
        Some(upstream) => match repo.ref_tip(&upstream.tracking_ref())? {
            None if local.is_none() => repo.remote_tip(&upstream)?,
            seen => seen,
        },
        None => None,
    };
    match (local, remote) {
        (Some(local), Some(remote)) if !repo.contains(&local, &remote)? => Ok(remote),
        (Some(local), _) => Ok(local),
        (None, Some(remote)) => repo.move_branch(target, None, &remote).map(|()| remote),
        (None, None) => Err(Fault::config(format!("this clone has no branch `{target}` to compare with"))
            .next(format!("git fetch origin {target}:{target}"))),
    }
}

fn write(file: &Path, text: &str, append: bool) -> Result<()> {
    let write = || {
        file.parent().map(fs::create_dir_all).transpose()?;
        let mut options = fs::File::options();
        options
            .create(true)
            .write(true)
            .append(append)
            .truncate(!append)
            .open(file)?
            .write_all(text.as_bytes())
    };
    write().doing(format_args!("write {}", file.display()))
}
