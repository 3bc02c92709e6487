//! Finds squads: the user's own, and the project's.

use std::{collections::BTreeMap, path::PathBuf};

use serde::Serialize;

use super::{App, NewThread, workflows::files_in};
use crate::{
    config::{self, yaml},
    model::{Fault, Result, Squad},
};

pub const FOLDER: &str = ".ork/squads";

#[derive(Debug, Clone, Serialize)]
pub struct SquadFile {
    pub name: String,
    /// From the repository's root, unless it is the user's own.
    pub file: String,
    /// It lies beside the user's settings, where no repository can write.
    pub is_own: bool,
    #[serde(skip)]
    path: PathBuf,
}

impl SquadFile {
    pub fn read(&self) -> Result<Squad> {
        config::squad::parse(&self.name, &yaml::read(&self.path)?.unwrap_or_default(), &self.file)
    }
}

impl App {
    /// A squad of the user's own hides the project's of that name.
    pub fn squads(&self) -> Result<Vec<SquadFile>> {
        let places = [(self.ctx.repo().root(), FOLDER, false), (Some(&*self.dirs().config), "squads", true)];
        let mut found = BTreeMap::new();
        for (root, folder, is_own) in places {
            let Some(root) = root else { continue };
            for (name, file) in files_in(root, folder, &["yaml", "yml"])? {
                let path = root.join(&file);
                let file = if is_own { path.display().to_string() } else { file };
                found.insert(name.clone(), SquadFile { name, file, is_own, path });
            }
        }
        Ok(found.into_values().collect())
    }

    pub fn squad(&self, typed: &str) -> Result<SquadFile> {
        let (name, all) = (typed.trim().to_lowercase(), self.squads()?);
        all.iter().find(|squad| squad.name == name).cloned().ok_or_else(|| {
            let next = match yaml::nearest(&name, all.iter().map(|squad| squad.name.as_str())) {
                Some(near) => format!("did you mean `{near}`? See them all: ork squad list"),
                None => {
                    format!("describe one in {FOLDER}/NAME.yaml, as in: {{reviewers: 2, threshold: mid}}")
                }
            };
            Fault::usage(format!("there is no squad `{typed}`")).next(next)
        })
    }

    /// The squad to pin in a new thread.
    pub(super) fn enlist(&self, new: &NewThread) -> Result<Option<Squad>> {
        let Some(typed) = &new.squad else {
            // The consent to `yolo` was for the parent's request.
            let parent = new.parent.as_ref().map(|parent| self.thread(parent)).transpose()?;
            return Ok(parent.and_then(|parent| Some(Squad { yolo: false, ..parent.squad()?.clone() })));
        };
        let found = self.squad(typed)?;
        let (squad, file) = (found.read()?, &found.file);
        if !squad.yolo && new.yolo {
            return Err(Fault::usage(format!(
                "--yolo agrees to `permissions: yolo`, which {file} does not ask for"
            ))
            .next("leave the flag out"));
        }
        if squad.yolo && !(found.is_own || new.yolo) {
            return Err(Fault::config(format!(
                "{file} asks to run agents with all of your rights, which a repository cannot allow"
            ))
            .next("if you want that, add --yolo; else remove its `permissions: yolo`"));
        }
        if squad.yolo && new.shared {
            return Err(Fault::usage("a shared checkout needs confined agents, and this squad is `yolo`")
                .next("leave out --shared, or choose another squad"));
        }
        if squad.yolo {
            // An agent that runs ork cannot agree for the owner.
            self.key()?;
        }
        Ok(Some(squad))
    }
}
