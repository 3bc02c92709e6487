//! Stands in for `temporal.rs` in a build without the feature, where no link can be opened.

use std::time::Duration;

use super::{Handler, Member, Sealed};
use crate::{
    config::Workers,
    model::{Fault, Result},
    process::{Env, Stop},
};

fn absent() -> Fault {
    Fault::config("workers need Temporal, and this ork was built without it").next(
        "install ork again with `cargo install --features temporal`, or verify on this machine: ork worker leave",
    )
}

pub fn require_feature() -> Result<()> {
    Err(absent())
}

pub enum Link {}

impl Link {
    pub fn open(_: &Workers, _: &Env) -> Result<Self> {
        Err(absent())
    }

    pub fn name(&self) -> String {
        match *self {}
    }

    pub fn ask(&self, _: &str, _: &Sealed, _: Duration, _: &Stop) -> Result<Sealed> {
        match *self {}
    }

    pub fn serve(&self, _: usize, _: Handler, _: &dyn Fn()) -> Result<()> {
        match *self {}
    }

    pub fn roster(&self) -> Result<Vec<Member>> {
        match *self {}
    }
}
