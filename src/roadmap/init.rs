//! `ork docs init`: the two folders, each with its index, its standard and its template. It overwrites nothing.

use std::{fs, io::Write, path::Path};

use serde::Serialize;

use crate::{
    model::{Doing, Fault, Result},
    process::real_path,
};

const FILES: [(&str, &str); 6] = [
    ("docs/product/README.md", include_str!("templates/product-index.md")),
    ("docs/product/_standard.md", include_str!("templates/product-standard.md")),
    ("docs/product/_template.md", include_str!("templates/product-template.md")),
    ("docs/roadmap/README.md", include_str!("templates/roadmap-index.md")),
    ("docs/roadmap/_standard.md", include_str!("templates/roadmap-standard.md")),
    ("docs/roadmap/_template.md", include_str!("templates/roadmap-template.md")),
];
const WORKFLOW: (&str, &str) = (".github/workflows/docs.yml", include_str!("templates/workflow.yml"));

/// Paths from the repository's root.
#[derive(Debug, Default, Serialize)]
pub struct Made {
    pub written: Vec<&'static str>,
    pub kept: Vec<&'static str>,
}

pub fn init(root: &Path, with_ci: bool) -> Result<Made> {
    let files: Vec<_> = FILES.into_iter().chain(with_ci.then_some(WORKFLOW)).collect();
    if let Some((name, _)) = files.iter().find(|(name, _)| !real_path(&root.join(name)).starts_with(root)) {
        return Err(Fault::config(format!("{name} would be outside the repository"))
            .next("replace the symbolic link on its path with a folder"));
    }
    let mut made = Made::default();
    for (name, text) in files {
        let path = root.join(name);
        if path.symlink_metadata().is_ok() {
            made.kept.push(name);
            continue;
        }
        let folder = fs::create_dir_all(path.parent().unwrap_or(root));
        let write = folder.and_then(|()| fs::File::create_new(&path)?.write_all(text.as_bytes()));
        write.doing(format!("write {name}"))?;
        made.written.push(name);
    }
    Ok(made)
}
