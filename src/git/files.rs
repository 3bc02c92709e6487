//! Matches, moves and removes the files of a checkout, in whatever state a command left them.

use std::{fs, io, os::unix::fs::PermissionsExt, path::Path};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::model::{Doing, Fault, Result};

/// Removes a file, a link or a folder, if it is there, whatever its permissions.
pub fn remove(path: &Path) -> Result<()> {
    let removed = match path.symlink_metadata() {
        Ok(entry) if entry.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            unlock_all(path);
            fs::remove_dir_all(path)
        }),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    };
    match removed {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other.doing(format_args!("remove {}", path.display())),
    }
}

/// Moves a file or a folder to where none is yet.
pub fn relocate(from: &Path, to: &Path) -> Result<()> {
    let moved = unlock(from).and_then(|()| fs::create_dir_all(to.parent().unwrap_or(to)));
    moved.and_then(|()| fs::rename(from, to)).doing(format!("move {} to {}", from.display(), to.display()))
}

/// Lets its owner list and change a folder. Go's module cache, for one, leaves folders that cannot be emptied.
pub fn unlock(folder: &Path) -> io::Result<()> {
    let entry = folder.symlink_metadata()?;
    let mode = entry.permissions().mode();
    if !entry.is_dir() || mode & 0o700 == 0o700 {
        return Ok(());
    }
    fs::set_permissions(folder, fs::Permissions::from_mode(mode | 0o700))
}

fn unlock_all(folder: &Path) {
    let _ = unlock(folder);
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|e| e.file_type().is_ok_and(|kind| kind.is_dir())).for_each(|e| unlock_all(&e.path()));
}

/// A pattern that matches only this path.
pub fn literal(path: &Path) -> String {
    globset::escape(&path.to_string_lossy())
}

/// Patterns of whole paths from a checkout's root.
pub fn globs<'a>(patterns: impl IntoIterator<Item = &'a str>) -> Result<GlobSet> {
    let invalid =
        |error| Fault::config(format!("a path under `worktree` in the manifest is not valid: {error}"));
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        set.add(GlobBuilder::new(pattern).literal_separator(true).build().map_err(invalid)?);
    }
    set.build().map_err(invalid)
}
