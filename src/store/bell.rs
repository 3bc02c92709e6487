//! The file that a writer touches after each commit. It is all that readers watch.
//!
//! Watching the database would not do: its events come before a commit can be seen.

use std::path::{Path, PathBuf};

use notify::{RecursiveMode, Watcher};

use crate::model::{Doing, Result};

#[derive(Debug, Clone)]
pub struct Bell(PathBuf);

impl Bell {
    pub fn in_folder(folder: &Path) -> Self {
        Self(folder.join("bell"))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    fn file(&self) -> std::io::Result<std::fs::File> {
        std::fs::File::options().create(true).write(true).truncate(false).open(&self.0)
    }

    pub fn ring(&self) {
        use std::io::Write;
        if let Err(error) = self.file().and_then(|mut file| file.write_all(b"\n")) {
            tracing::warn!("cannot ring the bell: {error}");
        }
    }

    /// Calls `rang` after each commit, and after each change to the files in `also`, until the result is dropped.
    pub fn watch(&self, also: &[&Path], rang: impl Fn() + Send + 'static) -> Result<Box<dyn Watcher + Send>> {
        self.file().doing("make the ledger's bell")?;
        let start = || {
            let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
                if !event.is_ok_and(|event| event.kind.is_access()) {
                    rang();
                }
            })?;
            also.iter()
                .chain([&self.path()])
                .try_for_each(|path| watcher.watch(path, RecursiveMode::NonRecursive))?;
            Ok(Box::new(watcher) as Box<dyn Watcher + Send>)
        };
        start().map_err(|error: notify::Error| std::io::Error::other(error)).doing("watch the ledger")
    }
}
