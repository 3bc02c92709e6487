//! What runs a job: a proving tree on this machine, or the project's workers. Nothing above `Bench` knows which.

use std::path::Path;

use super::{
    job::{Job, Run},
    remote::{self, Crew},
};
use crate::{
    engine::trees::{Context, Lease},
    model::Result,
};

pub enum Runner {
    Here(Box<Lease>),
    Away(Box<Crew>),
}

impl Runner {
    pub fn here(tree: Lease) -> Self {
        Self::Here(Box::new(tree))
    }

    pub fn run(&mut self, context: &Context, job: &Job, logs: &Path) -> Result<Vec<Run>> {
        match self {
            Self::Here(tree) => job.run(context, tree, logs),
            Self::Away(crew) => crew.run(context, job, logs),
        }
    }
}

/// How many verifications can run at once, where that is not the manifest's `heavy`.
pub fn capacity(context: &Context) -> Option<usize> {
    remote::workers(context).map(|workers| workers.heavy)
}
