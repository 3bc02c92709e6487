//! The manifest that governs new threads, and where it comes from.

use super::App;
use crate::{
    config::{Manifest, yaml},
    model::{Commit, Result},
};

pub(super) struct Policy {
    pub target: String,
    /// The commit of the target that was read.
    pub tip: Commit,
    pub manifest: Manifest,
    /// The owner's uncommitted manifest, while the target has none.
    pub pinned: Option<String>,
    pub exists: bool,
    /// The owner's checkout has edits to it, which do not count yet.
    pub edited: bool,
}

impl App {
    /// The policy of a branch, or else of the base.
    pub(super) fn policy(&self, to: Option<&str>) -> Result<Policy> {
        self.policy_at(to, None)
    }

    /// `tip` is where the branch is about to be put.
    pub(super) fn policy_at(&self, to: Option<&str>, tip: Option<Commit>) -> Result<Policy> {
        let repo = self.ctx.repo();
        let own_text = repo.root().map(|root| yaml::read(&root.join(Manifest::FILE))).transpose()?.flatten();
        let own = own_text.as_deref().map(Manifest::parse).transpose()?;
        let target = match to.map(str::to_owned).or_else(|| own.as_ref()?.base.clone()) {
            Some(named) => named,
            None => {
                let usual = repo.default_branch()?;
                self.ctx.manifest_on(&usual, None)?.base.unwrap_or(usual)
            }
        };
        let tip = tip.map_or_else(|| repo.require_tip(&target), Ok)?;
        let committed = self.ctx.manifest_at(&tip)?;
        Ok(Policy {
            target,
            tip,
            pinned: own_text.filter(|_| committed.is_none()),
            exists: committed.is_some() || own.is_some(),
            edited: own.is_some() && committed.is_some() && own != committed,
            manifest: committed.or(own).unwrap_or_default(),
        })
    }
}
