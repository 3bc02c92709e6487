//! Opens the terminal interface.

use super::Done;
use crate::{app::App, model::Result, tui};

pub fn open(app: App) -> Result<Done> {
    tui::run(app, super::command).map(|()| Done::new(serde_json::json!({}), ""))
}
