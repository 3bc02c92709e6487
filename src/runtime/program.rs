//! An agent program that ork knows by name, and finds on `PATH`.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use super::{Probe, TakeOver};
use crate::{
    model::{Fault, Reason, Result, text},
    process::Env,
};

/// Time for a program to write out its session once it is told to end.
pub const GRACE: Duration = Duration::from_secs(2);
/// Time for it to answer a question about itself.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub struct Program {
    pub title: &'static str,
    pub binary: &'static str,
    /// Its name on npm.
    pub package: &'static str,
    /// How the names begin of the variables that it leaves behind when one of its sessions starts ork.
    pub parent_marks: &'static [&'static str],
    /// What it has when the owner starts it by hand, but not under ork.
    pub left_out: &'static str,
}

impl Program {
    pub fn find(&self, env: &Env) -> Result<PathBuf> {
        env.which(self.binary).ok_or_else(|| {
            let message = format!("{} is not installed: `{}` is not on PATH", self.title, self.binary);
            Fault::new(Reason::RuntimeUnavailable, message)
                .next(format!("{}, or choose another runtime: ork setup", self.how_to_install()))
        })
    }

    pub fn own_env(&self, mut env: Env) -> Env {
        env.remove_if(|name| self.parent_marks.iter().any(|mark| name.starts_with(mark)));
        env
    }

    pub fn by_hand(&self, args: &[&str], env: Env) -> Result<TakeOver> {
        let words = [self.find(&env)?.into()].into_iter().chain(args.iter().map(Into::into)).collect();
        Ok(TakeOver { words, env: self.own_env(env) })
    }

    pub fn broken(&self, path: &Path, cause: &str) -> Fault {
        let message = format!("{} does not run: {}", path.display(), text::line(cause, 200));
        Fault::new(Reason::RuntimeUnavailable, message).next(self.how_to_install())
    }

    pub fn ready(
        &self,
        path: &Path,
        version: Option<&str>,
        login: String,
        withheld: Option<String>,
    ) -> Probe {
        Probe {
            program: path.display().to_string(),
            version: version.map(str::to_owned),
            login: Some(login),
            left_out: [self.left_out.to_owned()].into_iter().chain(withheld).collect(),
        }
    }

    fn how_to_install(&self) -> String {
        format!("install it with `npm install -g {}`", self.package)
    }
}
