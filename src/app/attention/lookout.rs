//! Watches the ledgers of all the user's projects, those that appear later included.

use std::{fs::File, path::PathBuf, sync::Arc};

use notify::Watcher;

use super::User;
use crate::{
    app::App,
    model::{Doing, Result},
    store::{self, UserStore},
};

pub struct Lookout {
    user: User,
    store: UserStore,
    rang: Arc<dyn Fn() + Send + Sync>,
    roots: Vec<PathBuf>,
    projects: Vec<App>,
    watcher: Option<Box<dyn Watcher + Send>>,
}

impl Lookout {
    /// From the first call of `projects` on, `rang` is called when a ledger or the user's settings change.
    pub fn new(user: &User, rang: impl Fn() + Send + Sync + 'static) -> Result<Self> {
        store::private_dir(&user.dirs.config)?;
        Ok(Self {
            user: user.clone(),
            store: UserStore::open(&user.dirs.state)?,
            rang: Arc::new(rang),
            roots: Vec::new(),
            projects: Vec::new(),
            watcher: None,
        })
    }

    /// Has the projects opened anew, since a folder may hold another repository than it did.
    pub fn forget(&mut self) {
        self.roots.clear();
    }

    /// The projects as they now are. Whatever changes after this call rings.
    pub fn projects(&mut self) -> Result<&[App]> {
        loop {
            let roots = self.store.projects()?;
            if self.watcher.is_some() && roots == self.roots {
                self.projects.retain(|app| app.bell().path().exists());
                return Ok(&self.projects);
            }
            let projects = App::all(&self.user.env, &self.user.exe)?;
            let mut watched = vec![self.user.dirs.config.as_path()];
            for bell in projects.iter().map(|app| app.bell().path()) {
                // A ledger that was never written has no bell yet.
                File::options().create(true).append(true).open(bell).doing("make a ledger's bell")?;
                watched.push(bell);
            }
            let rang = self.rang.clone();
            self.watcher = Some(self.store.bell().watch(&watched, move || rang())?);
            (self.roots, self.projects) = (roots, projects);
        }
    }
}
