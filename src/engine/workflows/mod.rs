//! The workflows that a project can run: the built-in files, and its own in `.ork/workflows`.
//!
//! A workflow is resolved whole, with its children's workflows and the project's prompts, before a thread opens.

mod file;
mod prompts;
mod rules;

use std::{
    collections::BTreeMap,
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

pub use file::schema;
use serde::Serialize;

use crate::{
    config::{Manifest, yaml},
    model::{Doing, Fault, Reason, Result, RuntimeName, Workflow, text},
};

pub const MODES: [&str; 4] = ["classic", "maestro", "auto", "fast"];
pub const VISION: &str = "vision";
pub const MERGE: &str = "merge";
pub const FOLDER: &str = ".ork/workflows";
pub const PROMPTS: &str = ".ork/prompts";

const BUILT_IN: [(&str, &str); 8] = [
    (MODES[0], include_str!("classic.yaml")),
    (MODES[1], include_str!("maestro.yaml")),
    (MODES[2], include_str!("auto.yaml")),
    (MODES[3], include_str!("fast.yaml")),
    ("work", include_str!("work.yaml")),
    (VISION, include_str!("vision.yaml")),
    ("task", include_str!("task.yaml")),
    (MERGE, include_str!("merge.yaml")),
];
/// Names that also choose the runtime.
const ON_RUNTIME: [(&str, &str, RuntimeName); 2] =
    [("work-cc", "work", RuntimeName::Claude), ("work-codex", "work", RuntimeName::Codex)];

/// The default has the built-in workflows alone.
#[derive(Debug, Clone, Default)]
pub struct Library {
    root: Option<PathBuf>,
}

/// A workflow's file, not yet checked.
#[derive(Debug, Clone, Serialize)]
pub struct Source {
    pub name: String,
    /// From the repository's root. A built-in workflow has none.
    pub file: Option<String>,
    pub text: String,
}

impl Source {
    fn label(&self) -> &str {
        self.file.as_deref().unwrap_or(&self.name)
    }
}

pub fn built_in(name: &str) -> Option<&'static str> {
    BUILT_IN.iter().find(|(known, _)| *known == name).map(|(_, text)| *text)
}

/// A name or a tag as ork knows it, and the runtime that it chooses.
pub fn read_name(typed: &str) -> (String, Option<RuntimeName>) {
    let name = typed.trim().trim_start_matches('#').to_lowercase();
    match ON_RUNTIME.iter().find(|(alias, ..)| *alias == name) {
        Some((_, workflow, runtime)) => ((*workflow).to_owned(), Some(*runtime)),
        None => (name, None),
    }
}

/// The built-in workflow with this name.
pub fn named(name: &str) -> Result<Workflow> {
    Library::default().named(name)
}

/// The files with these extensions in a folder of the checkout, by their names in lower case, without the extension.
pub fn files_in(root: &Path, folder: &str, extensions: &[&str]) -> Result<BTreeMap<String, String>> {
    let entries = match fs::read_dir(root.join(folder)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(BTreeMap::new()),
        entries => entries.doing(format!("read {folder}"))?,
    };
    let mut files = BTreeMap::new();
    for entry in entries {
        let name = entry.doing(format!("read {folder}"))?.file_name().to_string_lossy().into_owned();
        let (path, lower) = (format!("{folder}/{name}"), name.to_lowercase());
        let Some((stem, extension)) = lower.rsplit_once('.') else { continue };
        if !name.starts_with('.')
            && extensions.contains(&extension)
            && let Some(twin) = files.insert(stem.to_owned(), path.clone())
        {
            return Err(
                Fault::config(format!("{twin} and {path} have the same name")).next("rename one of them")
            );
        }
    }
    Ok(files)
}

impl Library {
    /// `root` is the owner's checkout, which a bare repository lacks.
    pub fn of(root: Option<&Path>) -> Self {
        Self { root: root.map(Path::to_owned) }
    }

    fn files(&self, folder: &str, extensions: &[&str]) -> Result<BTreeMap<String, String>> {
        self.root.as_ref().map_or(Ok(BTreeMap::new()), |root| files_in(root, folder, extensions))
    }

    fn read(&self, file: &str) -> Result<String> {
        let text = self.root.as_ref().map(|root| yaml::read(&root.join(file))).transpose()?.flatten();
        Ok(text::unix(&text.unwrap_or_default()))
    }

    /// The built-in ones first.
    pub fn names(&self) -> Result<Vec<String>> {
        let own = self.files(FOLDER, &["yaml", "yml"])?.into_keys().filter(|name| built_in(name).is_none());
        Ok(BUILT_IN.iter().map(|(name, _)| (*name).to_owned()).chain(own).collect())
    }

    pub fn source(&self, typed: &str) -> Result<Source> {
        let (name, _) = read_name(typed);
        if let Some(file) = self.files(FOLDER, &["yaml", "yml"])?.remove(&name) {
            return Ok(Source { name, text: self.read(&file)?, file: Some(file) });
        }
        let Some(text) = built_in(&name) else {
            return Err(Fault::usage(format!("there is no mode or workflow `{typed}`"))
                .next(format!("use one of {}; see: ork workflow list", self.names()?.join(", "))));
        };
        Ok(Source { name, file: None, text: text.to_owned() })
    }

    /// The workflow with this name or tag, in any letter case, checked and ready to be a thread's.
    pub fn named(&self, typed: &str) -> Result<Workflow> {
        self.resolve(&self.source(typed)?)
    }

    /// The workflow of a request that names none.
    pub fn usual(&self, manifest: &Manifest) -> Result<Workflow> {
        self.named(manifest.mode.as_deref().unwrap_or(MODES[0])).map_err(|fault| match fault.reason {
            Reason::UsageInvalid => Fault {
                next: fault.next,
                ..Fault::config(format!("`mode` in {}: {}", Manifest::FILE, fault.message))
            },
            _ => fault,
        })
    }

    pub fn resolve(&self, source: &Source) -> Result<Workflow> {
        let prompts = self.prompts()?;
        Ok(Workflow {
            prompts: prompts.clone(),
            ..rules::resolve(self, &prompts, source, &[], &Default::default())?
        })
    }

    pub fn modes(&self) -> Result<Vec<Workflow>> {
        MODES.into_iter().map(|mode| self.named(mode)).collect()
    }
}
