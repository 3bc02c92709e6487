//! Merges a batch onto the target's newest tip, one thread on top of another, away from any checkout.

use super::{Shipment, hooks::ShipHooks, message};
use crate::{
    config::{Manifest, MergeStyle},
    git::{Merged, Upstream},
    model::{Commit, Event, Fault, Fix, Objection, Reason, Result, Thread, text},
};

/// The target branch as the queue found it.
pub(super) struct Base {
    pub local: Commit,
    /// Absent when nothing is pushed.
    pub upstream: Option<Upstream>,
    /// Absent too when the remote does not have the branch yet.
    pub remote: Option<Commit>,
    /// A commit that holds both.
    pub tip: Commit,
}

/// One thread merged on top of the layers before it.
pub(super) struct Layer<'a> {
    pub thread: &'a Thread,
    pub below: Commit,
    pub top: Commit,
    /// The commit that brings the thread in. It is `top` unless the target had the thread already.
    pub commit: Commit,
}

/// How the queue's commits are made.
pub(super) struct Maker<'a> {
    pub manifest: &'a Manifest,
    pub hooks: &'a ShipHooks<'a>,
    pub sign: bool,
}

impl Shipment<'_> {
    pub(super) fn base(
        &self,
        upstream: Option<Upstream>,
        remote: Option<Commit>,
        sign: bool,
    ) -> Result<Base> {
        let local = self.repo.require_tip(self.target)?;
        let tip = match upstream.as_ref().zip(remote.as_ref()) {
            Some((_, remote)) if self.repo.contains(remote, &local)? => remote.clone(),
            Some((upstream, remote)) if !self.repo.contains(&local, remote)? => {
                self.reconcile(upstream, remote, &local, sign)?
            }
            _ => local.clone(),
        };
        Ok(Base { local, upstream, remote, tip })
    }

    /// Merges the owner's unpushed commits with those that others have pushed meanwhile.
    fn reconcile(&self, upstream: &Upstream, remote: &Commit, local: &Commit, sign: bool) -> Result<Commit> {
        let target = self.target;
        match self.repo.merge(remote, local)? {
            Merged::Clean(files) => {
                let message = format!("Merge branch '{target}' into {upstream}");
                self.repo.commit_files(&files, &[remote, local], &message, sign)
            }
            Merged::Conflict(paths) => {
                let message =
                    format!("your commits on {target} conflict with {upstream} in {}", listed(&paths));
                Err(Fault::new(Reason::TreeBlocked, message)
                    .next(format!("bring them together: git pull {} {target}", upstream.remote)))
            }
        }
    }

    /// A thread that conflicts with the target goes back to its agent. One that conflicts only with a
    /// batch-mate waits, since that one may yet fail.
    pub(super) fn stack<'t>(
        &self,
        base: &Base,
        threads: &[&'t Thread],
        maker: &Maker,
    ) -> Result<Vec<Layer<'t>>> {
        let mut layers: Vec<Layer> = Vec::new();
        for thread in threads {
            let below = layers.last().map_or(&base.tip, |layer| &layer.top);
            let layer = self.layer(thread, below, maker).and_then(|layer| match layer {
                None => self.ledger.append(&thread.id, self.conflict(thread, &base.tip)?).map(|()| None),
                some => Ok(some),
            });
            match layer {
                Ok(layer) => layers.extend(layer),
                Err(fault) => self.fail(&[thread], &fault)?,
            }
        }
        Ok(layers)
    }

    fn layer<'t>(&self, thread: &'t Thread, below: &Commit, maker: &Maker) -> Result<Option<Layer<'t>>> {
        let layer =
            |top: &Commit, commit| Some(Layer { thread, below: below.clone(), top: top.clone(), commit });
        if let Some(commit) = self.already_landed(thread, below)? {
            return Ok(layer(below, commit));
        }
        let Merged::Clean(files) = self.repo.merge(below, &thread.head)? else { return Ok(None) };
        // A squashed branch would stay unmerged, and conflict with its own copy the next time.
        let parents = match if thread.is_merge() { MergeStyle::Merge } else { maker.manifest.merge } {
            MergeStyle::Merge => vec![below, &thread.head],
            MergeStyle::Squash if files == self.repo.tree_id(below)? => {
                return Ok(layer(below, below.clone()));
            }
            MergeStyle::Squash => vec![below],
        };
        let message = message::of_landing(maker.manifest, thread);
        let message = maker.hooks.edit_message(thread, &message, parents.len() > 1)?;
        let top = self.repo.commit_files(&files, &parents, &message, maker.sign)?;
        Ok(layer(&top, top.clone()))
    }

    /// The commit by which the target has the thread already: a push that was given up for lost has
    /// arrived after all, or the owner merged the branch by hand.
    fn already_landed(&self, thread: &Thread, tip: &Commit) -> Result<Option<Commit>> {
        if !self.repo.contains(tip, &thread.head)? {
            return Ok(None);
        }
        let since = self.repo.log(tip, std::slice::from_ref(&thread.head))?;
        let merge = since.into_iter().rfind(|entry| entry.parents.get(1) == Some(&thread.head));
        Ok(Some(merge.map_or_else(|| thread.head.clone(), |entry| entry.commit)))
    }

    /// The bounce of a thread that conflicts with this tip of its target.
    pub(super) fn conflict(&self, thread: &Thread, tip: &Commit) -> Result<Option<Event>> {
        let Merged::Conflict(paths) = self.repo.merge(tip, &thread.head)? else { return Ok(None) };
        let what = format!("it conflicts with {} in {}", self.target, listed(&paths));
        let objection = Objection { output: paths.join("\n"), ..Objection::new(Reason::MergeConflict, what) };
        Ok(Some(Event::Bounced(Fix { objections: vec![objection], merge: Some(tip.clone()) })))
    }
}

fn listed(paths: &[String]) -> String {
    text::line(&paths.join(", "), 120)
}
