//! Opens the terminal interface.

use super::Done;
use crate::{app::App, model::*};

pub fn open(_app: App) -> Result<Done> {
    Err(Fault::usage("this build has no terminal interface").next("ork --help"))
}
