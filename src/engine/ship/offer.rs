//! Pushes a thread's own branch: as its landing, for CI to judge, or for a pull request.

use std::sync::Arc;

use super::{
    Shipment, head_moved,
    hooks::ShipHooks,
    message,
    queue::delivery,
    seal,
    stack::{Base, Layer},
    watch::Watch,
};
use crate::{
    config::Ci,
    engine::{Context, trees::Workspace},
    git::{Repo, Upstream},
    github::GitHub,
    model::*,
    store::Ledger,
};

/// The repository on GitHub that a branch is pushed to.
pub fn github<'a>(ctx: &'a Context, branch: &str) -> Result<GitHub<'a>> {
    let repo = ctx.repo();
    let settings = repo.settings()?;
    let address = repo.upstream(branch)?.and_then(|to| settings.get(&format!("remote.{}.url", to.remote)));
    GitHub::new(address, &ctx.env, &ctx.stop)
}

/// Offers the thread's head, and watches until the forge has something to say of it. Each part looks before it
/// acts, so a step that was cut short simply runs again.
pub fn offer(ctx: &Context, ledger: &Ledger, thread: &Thread) -> Result<Vec<Event>> {
    let shipment = Shipment { ctx, repo: ctx.repo(), ledger, target: &thread.target };
    if shipment.on_route(&shipment.unmoved(vec![thread])?)?.is_empty() {
        return Ok(Vec::new());
    }
    let standing = ledger.standing()?;
    let mode = thread.ship_mode(&standing);
    let Some(remote) = thread.route.remote.clone().filter(|_| mode != Some(ShipMode::Local)) else {
        return Err(Fault::config("`ci.require` needs the thread to be pushed, and it ships locally")
            .next("add a remote and set `ship: push`, or take `ci.require` out of orkastery.yaml"));
    };
    let upstream = Upstream { remote, branch: thread.charter.branch.clone() };
    let (github, wants_pull) = (github(ctx, &thread.target)?, mode == Some(ShipMode::Pr));

    let is_offered = thread.offered(&standing).is_some_and(|offer| offer.pull.is_some() || !wants_pull);
    if !is_offered && !shipment.push_offer(thread, &upstream, wants_pull.then_some(&github))? {
        return Ok(Vec::new());
    }
    let (thread, ci) = (&*ledger.thread(&thread.id)?, ctx.manifest(thread)?.ci);
    let pull = thread.forge.pull().filter(|_| wants_pull);
    Watch { shipment: &shipment, github: &github, thread, upstream: &upstream, pull, ci }.until_news()
}

impl Shipment<'_> {
    /// `ship: branch`.
    pub(super) fn push_branch(&self, thread: &Thread) -> Result<()> {
        let Some(remote) = self.on_route(&[thread])?.first().and_then(|thread| thread.route.remote.clone())
        else {
            return Ok(());
        };
        let upstream = Upstream { remote, branch: thread.charter.branch.clone() };
        let theirs = self.repo.remote_tip(&upstream)?;
        if let Some(theirs) = &theirs
            && !self.repo.contains(&thread.head, theirs)?
            && !self.repo.contains(theirs, &thread.head)?
        {
            return Err(diverged(&upstream));
        }
        let Some((base, layer)) = self.vet_alone(thread, &upstream, theirs)? else { return Ok(()) };
        self.deliver(&delivery(ShipMode::Branch, &upstream.branch, &base, &[layer])).map(drop)
    }

    /// Nothing is merged, so the checks for shipping and the hooks run on the thread's own commit.
    fn vet_alone<'t>(
        &self,
        thread: &'t Thread,
        upstream: &Upstream,
        remote: Option<Commit>,
    ) -> Result<Option<(Base, Layer<'t>)>> {
        let (head, fork) = (&thread.head, self.repo.fork_point(&thread.head, self.target)?);
        let base = Base { remote, upstream: Some(upstream.clone()), local: head.clone(), tip: fork.clone() };
        let manifest = self.ctx.manifest(thread)?;
        let hooks = ShipHooks::new(self.ctx, &self.repo.settings()?, &manifest);
        let layer = Layer { thread, below: fork, top: head.clone(), commit: head.clone() };
        match self.judge(&base, std::slice::from_ref(&layer), &hooks).culprit {
            _ if self.ctx.stop.is_stopped() => Ok(None),
            Some(obstacle) => self.turn_away(thread, &base.tip, obstacle).map(|()| None),
            None => Ok(Some((base, layer))),
        }
    }

    /// False if something else must happen first.
    fn push_offer(&self, thread: &Thread, upstream: &Upstream, pulls: Option<&GitHub>) -> Result<bool> {
        let theirs = self.repo.remote_tip(upstream)?;
        if let Some(event) = self.take_in(thread, upstream, theirs.as_ref())? {
            return self.record(&[thread], &event).map(|()| false);
        }
        let standing = self.ledger.standing()?;
        let thread = self.with_export(thread, &standing)?;
        let is_cleared = |thread: &Thread| {
            self.ledger.read(|tx| {
                let now = tx.thread(&thread.id)?;
                Ok(now.delivers_the_same_as(thread) && may_offer(&now, &tx.standing()?, tx.now()))
            })
        };
        let Some(verification) = thread.verified() else { return Ok(false) };
        if self.vet_alone(&thread, upstream, theirs)?.is_none() || !is_cleared(&thread)? {
            return Ok(false);
        }
        push_and_prove(self.repo, upstream, &thread.head)?;
        fail::fail_point!("forge::offered");
        let pull = pulls.map(|github| self.describe(github, &thread, verification)).transpose()?;
        fail::fail_point!("forge::described");
        let export = Digest::of(&thread.export(&standing));
        let offer = Offer { commit: thread.head.clone(), export, pull, passed: None };
        self.record(&[&thread], &Event::Forge(ForgeEvent::Offered(offer))).map(|()| true)
    }

    /// The thread with its claims exported, if some CI would look for them.
    fn with_export(&self, thread: &Thread, standing: &Standing) -> Result<Arc<Thread>> {
        let has_workflow = self.repo.entry_id(&thread.head, Ci::WORKFLOW)?.is_some();
        if has_workflow || thread.forge.exports || thread.route.check.is_some() {
            self.ledger.append(&thread.id, seal(self.ctx, thread, standing)?)?;
        }
        self.ledger.thread(&thread.id)
    }

    /// Opens the branch's pull request, or brings its body up to date.
    fn describe(&self, github: &GitHub, thread: &Thread, verification: &Verification) -> Result<PullRequest> {
        let branch = &thread.charter.branch;
        let body = |old: Option<&str>| dossier::pull_body(thread, verification, old.unwrap_or_default());
        let pull = match github.pull_of(branch)? {
            Some(open) => github.update_pull(&open, self.target, &body(open.body.as_deref()))?,
            None => {
                let title = message::subject(&self.ctx.manifest(thread)?, thread, &thread.charter.title);
                github.open_pull(branch, self.target, &title, &body(None))?
            }
        };
        Ok(pull.link())
    }

    /// Takes in what others have pushed on top of the thread, such as a reviewer's suggestion.
    pub(super) fn take_in(
        &self,
        thread: &Thread,
        upstream: &Upstream,
        theirs: Option<&Commit>,
    ) -> Result<Option<Event>> {
        let Some(theirs) = theirs else { return Ok(None) };
        if self.repo.contains(&thread.head, theirs)? {
            return Ok(None);
        }
        // The owner's checkout takes in nothing that the target does not have.
        if thread.charter.shared {
            return Err(diverged(upstream));
        }
        if self.repo.contains(theirs, &thread.head)? {
            let workspace = Workspace::open(self.ctx, &thread.id)?;
            super::work::require_on_branch(thread, &workspace)?;
            workspace.tree().fast_forward(theirs)?;
            return head_moved(self.ctx, thread);
        }
        // Without the last offer, the branch was rewritten, or is someone else's of the same name.
        match &thread.forge.offer {
            Some(offer) if self.repo.contains(theirs, &offer.commit)? => {
                let objections = vec![Objection::new(Reason::MergeConflict, diverged(upstream).message)];
                Ok(Some(Event::Bounced(Fix { objections, merge: Some(theirs.clone()) })))
            }
            _ => Err(diverged(upstream)),
        }
    }
}

fn push_and_prove(repo: &Repo, upstream: &Upstream, commit: &Commit) -> Result<()> {
    repo.push(upstream, commit)?;
    match repo.remote_tip(upstream)? {
        Some(now) if repo.contains(&now, commit)? => Ok(()),
        _ => Err(super::publish::unproven(upstream, commit)),
    }
}

fn diverged(upstream: &Upstream) -> Fault {
    let Upstream { remote, branch } = upstream;
    Fault::new(Reason::PushRefused, format!("{upstream} has commits that the thread lacks"))
        .next(format!("take them in, from its workspace: git pull {remote} {branch}"))
}
