//! The machines that run a project's checks: pairing with them, seeing them, and being one.

use std::sync::Arc;

use serde::Serialize;
use serde_json::json;

use super::App;
pub use crate::engine::verify::remote::{Member, Note, require_feature};
use crate::{
    config::{Secret, Workers, edit},
    engine::verify::remote,
    model::{Fault, Reason, Result},
    runtime, store,
};

#[derive(Debug, Clone, Serialize)]
pub struct Roster {
    pub server: String,
    pub namespace: String,
    pub queue: String,
    /// The git remote that carries the commits.
    pub remote: String,
    pub workers: Vec<Member>,
}

impl App {
    /// Sends the project's checks to workers from now on. With no token it keeps the one it has, or makes one.
    pub fn set_up_workers(
        &self,
        server: &str,
        namespace: Option<String>,
        token: Option<&str>,
    ) -> Result<Roster> {
        self.require_owner()?;
        let server = Workers::read_server(server)
            .map_err(|cause| Fault::usage(cause).next("ork worker setup localhost:7233"))?;
        let token = token.map(Workers::read_token).transpose().map_err(|cause| {
            Fault::usage(cause)
                .next("run `ork worker token` on the conductor, and give this command that line")
        })?;
        let old = remote::workers(&self.ctx).cloned().unwrap_or_else(|| {
            let token = Secret::new(store::random_hex(Workers::TOKEN_BYTES));
            Workers::new(remote::checkout(&self.ctx).to_owned(), server.clone(), token)
        });
        let (namespace, token) = (namespace.unwrap_or(old.namespace), token.unwrap_or(old.token));
        let workers = Workers { server, namespace, token, ..old };
        // Settings that do not work would stop every verification.
        let roster = self.roster_of(&workers)?;
        self.save_workers(Some(workers)).map(|()| roster)
    }

    /// Verifies on this machine again, and deletes the refs that jobs left on the remote. The second result is that
    /// of the deletion, which can be tried again.
    pub fn leave_workers(&self) -> Result<(bool, Result<()>)> {
        self.require_owner()?;
        let had_workers = remote::workers(&self.ctx).is_some();
        if had_workers {
            self.save_workers(None)?;
        }
        Ok((had_workers, self.policy(None).and_then(|policy| remote::withdraw(&self.ctx, &policy.target))))
    }

    pub fn workers_token(&self) -> Result<&Secret> {
        self.require_owner()?;
        Ok(&self.workers()?.token)
    }

    pub fn roster(&self) -> Result<Roster> {
        self.roster_of(self.workers()?)
    }

    /// Runs other machines' jobs in this repository, until a signal ends it.
    pub fn work(&self, slots: usize, tell: impl Fn(Note) + Send + Sync + 'static) -> Result<()> {
        let workers = self.workers()?;
        self.carrier()?;
        remote::serve(&self.ctx, workers, slots, Arc::new(tell))
    }

    fn roster_of(&self, workers: &Workers) -> Result<Roster> {
        Ok(Roster {
            server: workers.server.clone(),
            namespace: workers.namespace.clone(),
            queue: remote::queue(workers),
            remote: self.carrier()?,
            workers: remote::roster(&self.ctx, workers)?,
        })
    }

    fn carrier(&self) -> Result<String> {
        remote::carrier(&self.ctx, &self.policy(None)?.target)
    }

    fn workers(&self) -> Result<&Workers> {
        remote::workers(&self.ctx).ok_or_else(|| {
            Fault::config("this project is not set up for workers").next(
                "on the conductor, run `ork worker setup SERVER`; on a worker: ork worker setup SERVER --join",
            )
        })
    }

    fn save_workers(&self, new: Option<Workers>) -> Result<()> {
        let old = remote::workers(&self.ctx);
        let others = self.settings().workers.iter().filter(|workers| Some(*workers) != old);
        let all: Vec<_> = others.chain(&new).collect();
        store::private_dir(&self.dirs().config)?;
        let value = if all.is_empty() { json!(null) } else { json!(all) };
        edit::set_keys(&self.dirs().settings_file(), 0o600, &[("workers", value)])
    }

    /// Whoever has the token, or chooses it, can sign verdicts.
    fn require_owner(&self) -> Result<()> {
        runtime::inside_agent(self.env()).map_or(Ok(()), |agent| {
            let message = format!("only the owner may choose the workers, and this is the shell of {agent}");
            Err(Fault::new(Reason::PolicyViolation, message)
                .next("ask the owner to run it in their own terminal"))
        })
    }
}
