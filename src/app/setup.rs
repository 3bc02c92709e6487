//! Chooses the runtime, model, effort and fallback of each block of each mode, and writes them to the manifest.

use serde::Serialize;
use serde_json::json;

use super::{App, workflows};
use crate::{
    config::{Manifest, edit},
    engine::{agent, seats::Seat},
    model::*,
    runtime,
};

/// What a choice is for.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Every block that has no choice of its own.
    Default,
    Reviewer,
    Block {
        mode: String,
        block: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Offer {
    pub runtime: RuntimeName,
    /// The models that the runtime itself lists.
    pub models: Vec<String>,
}

/// A mode's blocks, in order.
pub fn blocks(mode: &Workflow) -> Vec<String> {
    let blocks: indexmap::IndexSet<_> = mode.agents().map(|(_, block)| block.to_owned()).collect();
    blocks.into_iter().collect()
}

impl Role {
    /// The blocks that a mode and a block name. Leaving out either means all of them, and both, the default.
    pub fn named(library: &workflows::Library, mode: Option<&str>, block: Option<&str>) -> Result<Vec<Self>> {
        let modes = match (mode, block) {
            (None, None) => return Ok(vec![Self::Default]),
            (Some(mode), _) => vec![library.named(mode)?],
            (None, Some(_)) => library.modes()?,
        };
        let all =
            modes.iter().flat_map(|mode| blocks(mode).into_iter().map(|block| (mode.name.clone(), block)));
        let named = all.filter(|(_, name)| block.is_none_or(|block| name.eq_ignore_ascii_case(block)));
        let roles: Vec<_> = named.map(|(mode, block)| Self::Block { mode, block }).collect();
        let unknown = || {
            Fault::usage(format!("there is no block `{}` there", block.unwrap_or_default()))
                .next("see the blocks: ork setup --show")
        };
        (!roles.is_empty()).then_some(roles).ok_or_else(unknown)
    }
}

impl App {
    fn own_manifest(&self) -> Result<Manifest> {
        Ok(Manifest::load(self.root())?.unwrap_or_default())
    }

    /// The runtimes that are ready on this machine, with their models.
    pub fn offers(&self) -> Result<Vec<Offer>> {
        let own = self.own_manifest()?.runtime;
        let offer = |name: RuntimeName| {
            let choice = RuntimeChoice { name: Some(name), ..RuntimeChoice::default() }.or(&own);
            let seats = Seat::all_of(&choice, self.settings(), self.env());
            let seat = seats.into_iter().find(|seat| seat.probe(self.settings()).is_ok())?;
            Some(Offer {
                runtime: name,
                models: runtime::named(name).models(&choice, &seat.env).unwrap_or_default(),
            })
        };
        Ok(<RuntimeName as strum::IntoEnumIterator>::iter().filter_map(offer).collect())
    }

    /// What each block of each mode, and the reviewer, would run on by the manifest in the owner's checkout.
    pub fn line_up(&self) -> Result<Vec<(Role, RuntimeChoice)>> {
        let (manifest, no_flags) = (self.own_manifest()?, RuntimeChoice::default());
        let mut all = vec![(Role::Default, manifest.runtime.clone())];
        let is_listed =
            |name: &String| workflows::MODES.contains(&name.as_str()) || manifest.blocks.contains_key(name);
        for mode in self.workflows()?.into_iter().filter(|workflow| is_listed(&workflow.name)) {
            for block in blocks(&mode) {
                let choice = agent::choice(&manifest, &mode.name, &no_flags, AgentPhase::Go, &block);
                all.push((Role::Block { mode: mode.name.clone(), block }, choice));
            }
        }
        all.extend(
            (manifest.review.runtime != no_flags)
                .then(|| (Role::Reviewer, manifest.review.runtime.clone().or(&manifest.runtime))),
        );
        Ok(all)
    }

    /// Writes choices into the manifest in the owner's checkout. What a choice leaves out stays as it was.
    pub fn choose(&self, choices: &[(Role, RuntimeChoice)]) -> Result<()> {
        let before = self.own_manifest()?;
        let mut manifest = before.clone();
        for (role, choice) in choices {
            let place = match role {
                Role::Default => &mut manifest.runtime,
                Role::Reviewer => &mut manifest.review.runtime,
                Role::Block { mode, block } => {
                    manifest.blocks.entry(mode.clone()).or_default().entry(block.clone()).or_default()
                }
            };
            *place = choice.clone().or(place);
            if matches!(place.name, Some(RuntimeName::Acp | RuntimeName::Command))
                && place.clone().or(&before.runtime).command.is_none()
            {
                return Err(Fault::usage("that runtime needs the command that starts the agent")
                    .next("add --command \"opencode acp\", or the like"));
            }
        }
        let changes = [
            (manifest.runtime != before.runtime).then(|| ("runtime", json!(manifest.runtime))),
            (manifest.blocks != before.blocks).then(|| ("blocks", json!(manifest.blocks))),
            (manifest.review != before.review).then(|| ("review", json!(manifest.review))),
        ];
        edit::set_keys(
            &self.root().join(Manifest::FILE),
            0o644,
            &changes.into_iter().flatten().collect::<Vec<_>>(),
        )
    }
}
