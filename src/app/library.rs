//! Lists, checks and copies out the workflows and prompts that a project can use.

use std::{fs, io::Write, path::Path};

use super::{App, workflows};
use crate::{
    config::yaml,
    engine::agent::templates,
    model::{Doing, Fault, Result, Workflow},
};

const SCHEMA_FILE: &str = "schema.json";

impl App {
    pub fn library(&self) -> workflows::Library {
        workflows::Library::of(self.ctx.repo().root())
    }

    /// The workflows that a request can be started with. One whose file is broken is left out.
    pub fn workflows(&self) -> Result<Vec<Workflow>> {
        let library = self.library();
        let names = library.names()?.into_iter().filter(|name| name != workflows::MERGE);
        Ok(names.filter_map(|name| library.named(&name).ok()).collect())
    }

    /// The workflow with this name, or in this file.
    pub fn workflow_source(&self, typed: &str) -> Result<workflows::Source> {
        let path = Path::new(typed);
        if path.extension().is_none() {
            return self.library().source(typed);
        }
        let missing =
            || Fault::usage(format!("there is no file {typed}")).next("see the names: ork workflow list");
        let text = yaml::read(&self.cwd.join(path))?.ok_or_else(missing)?;
        let name = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        Ok(workflows::Source { name, file: Some(typed.to_owned()), text })
    }

    /// Copies a built-in workflow or prompt into the project, overwriting nothing, and returns the copy's path.
    pub fn eject(&self, typed: &str, rename: Option<&str>) -> Result<String> {
        let root = self.ctx.repo().root().ok_or_else(|| {
            Fault::config("a bare repository has no place for workflows")
                .next("run this in one of its checkouts")
        })?;
        let (name, _) = workflows::read_name(typed);
        let stem =
            rename.map_or_else(|| name.trim_end_matches(".md").to_owned(), crate::model::request::slug);
        let (folder, extension, text) = match (workflows::built_in(&name), templates::built_in(&name)) {
            (Some(text), _) => {
                (workflows::FOLDER, "yaml", format!("# yaml-language-server: $schema={SCHEMA_FILE}\n{text}"))
            }
            (_, Some(text)) => (workflows::PROMPTS, "md", text.to_owned()),
            (None, None) => {
                let prompts = templates::BUILT_IN.map(|(name, _)| name).join(", ");
                return Err(Fault::usage(format!("nothing built in is called `{typed}`"))
                    .next(format!("name a workflow (ork workflow list), or one of the prompts {prompts}")));
            }
        };
        if let Some(file) = workflows::files_in(root, folder, &[extension, "yml"])?.get(&stem) {
            return Err(Fault::usage(format!("{file} exists"))
                .next("edit it, or give the copy another name: --as NAME"));
        }
        let file = format!("{folder}/{stem}.{extension}");
        let write = || {
            fs::create_dir_all(root.join(folder))?;
            if folder == workflows::FOLDER {
                let schema = root.join(folder).join(SCHEMA_FILE);
                // Removed first, since writing through a link could reach any file of the owner's.
                let _ = fs::remove_file(&schema);
                writeln!(fs::File::create_new(schema)?, "{:#}", workflows::schema())?;
            }
            fs::File::create_new(root.join(&file))?.write_all(text.as_bytes())
        };
        write().doing(format!("write {file}")).map(|()| file)
    }
}
