//! The memory's files: one for each note, which a person may read, edit, delete or add.

use std::{
    collections::HashSet,
    fs,
    io::Read,
    path::{Path, PathBuf},
};

use crate::{
    config::edit,
    model::{Doing, Note, NoteKind, Result},
    store,
};

/// With `memory: files`, every note stays here.
pub const NEW: &str = "";
/// Copies of what OrkMind has, which serve while it cannot be reached.
pub const HANDED_OVER: &str = "orkmind";
/// What OrkMind no longer gives. No prompt gets these.
pub const WITHDRAWN: &str = "withdrawn";
/// The position in the ledger up to which notes have been drawn.
const POSITION: &str = ".position";
const BYTE_LIMIT: u64 = 64 << 10;

pub struct Shelf {
    folder: PathBuf,
    _turn: fs::File,
}

pub struct File {
    path: PathBuf,
    pub note: Note,
}

impl File {
    pub fn delete(&self) -> Result<()> {
        fs::remove_file(&self.path).doing(format!("delete {}", self.path.display()))
    }
}

impl Shelf {
    pub fn lock(folder: PathBuf) -> Result<Self> {
        store::private_dir(&folder)?;
        let turn = fs::File::open(&folder).and_then(|turn| turn.lock().map(|()| turn));
        Ok(Self { _turn: turn.doing(format!("lock {}", folder.display()))?, folder })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn position(&self) -> i64 {
        let written = fs::read_to_string(self.folder.join(POSITION)).unwrap_or_default();
        written.trim().parse().unwrap_or_default()
    }

    pub fn set_position(&self, position: i64) -> Result<()> {
        edit::replace(&self.folder.join(POSITION), 0o600, &format!("{position}\n"))
    }

    pub fn read(&self, place: &str) -> Result<Vec<File>> {
        let folder = self.folder.join(place);
        if !folder.is_dir() {
            return Ok(Vec::new());
        }
        let mut files = Vec::new();
        for entry in fs::read_dir(&folder).doing(format!("read {}", folder.display()))? {
            let path = entry.doing(format!("read {}", folder.display()))?.path();
            let is_text = path
                .extension()
                .is_some_and(|kind| ["md", "txt"].iter().any(|known| kind.eq_ignore_ascii_case(known)));
            let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
            if !is_text || is_hidden || !path.is_file() {
                continue;
            }
            let mut bytes = Vec::new();
            let read = fs::File::open(&path).and_then(|file| file.take(BYTE_LIMIT).read_to_end(&mut bytes));
            read.doing(format!("read {}", path.display()))?;
            files.push(File { note: Note::read(&String::from_utf8_lossy(&bytes), NoteKind::Note), path });
        }
        files.retain(|file| !file.note.text.is_empty());
        files.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(files)
    }

    pub fn notes(&self, place: &str) -> Result<Vec<Note>> {
        Ok(self.read(place)?.into_iter().map(|file| file.note).collect())
    }

    /// A note that is already kept keeps its first source.
    pub fn put(&self, notes: &[Note]) -> Result<()> {
        let kept = [self.notes(NEW)?, self.notes(HANDED_OVER)?].concat();
        let mut ids: HashSet<_> = kept.iter().map(|note| &note.id).collect();
        let mut new = notes.iter().filter(|note| ids.insert(&note.id));
        new.try_for_each(|note| edit::replace(&self.free_path(NEW, note), 0o600, &format!("{note}\n")))
    }

    pub fn move_to(&self, file: &File, place: &str) -> Result<()> {
        store::private_dir(&self.folder.join(place))?;
        fs::rename(&file.path, self.free_path(place, &file.note))
            .doing(format!("move {}", file.path.display()))
    }

    /// An edited file keeps the name of the text that it had.
    fn free_path(&self, place: &str, note: &Note) -> PathBuf {
        let names =
            (1..).map(|number| if number == 1 { note.id.clone() } else { format!("{}-{number}", note.id) });
        let mut paths = names.map(|name| self.folder.join(place).join(name + ".md"));
        paths.find(|path| !path.exists()).unwrap_or_default()
    }
}
