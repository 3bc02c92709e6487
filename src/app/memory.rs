//! Reads and prunes the project's memory.

use std::path::PathBuf;

use chrono::Utc;

use super::App;
pub use crate::engine::memory::Recollection;
use crate::{
    engine::memory::Memory,
    model::{Fault, Note, NoteKind, Result},
};

impl App {
    fn memory(&self) -> Result<Memory<'_>> {
        Memory::open(&self.ctx, &self.ledger, &self.policy(None)?.manifest)
    }

    /// Every note, or those that a request's prompts would get, and the folder of the files.
    pub fn notes(&self, request: Option<&str>) -> Result<(Recollection, PathBuf)> {
        let memory = self.memory()?;
        let all = memory.all()?;
        Ok((if let Some(request) = request { all.bearing_on(request)? } else { all }, memory.folder()))
    }

    /// Returns the note, and the memory as it then stands.
    pub fn remember(&self, words: &str) -> Result<(Note, Recollection)> {
        // Later agents take a note for the owner's word.
        self.key()?;
        let note = Note::new(NoteKind::Note, words, None, Some(Utc::now().date_naive()));
        if note.text.is_empty() || words.trim().chars().count() > Note::TEXT_LIMIT {
            return Err(Fault::usage(format!("a note has from 1 to {} characters", Note::TEXT_LIMIT))
                .next("say one thing in each: ork memory add \"CSV exports quote every field\""));
        }
        self.memory()?.add(&note).map(|all| (note, all))
    }

    pub fn forget(&self, ids: &[String]) -> Result<Vec<Note>> {
        self.key()?;
        self.memory()?.forget(ids)
    }
}
