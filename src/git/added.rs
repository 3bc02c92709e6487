//! Walks every line that a range of commits adds, including lines that a later commit takes out again.

use std::io::{self, BufRead, BufReader, Read};

use super::{Repo, run::lossy};
use crate::model::{Commit, Result};

/// A longer line is handed over in pieces.
const PIECE_BYTES: u64 = 1 << 20;

/// Takes the commit, the file's path, the line's number and its text.
type Visit<'a> = &'a mut dyn FnMut(&Commit, &str, usize, &str);

impl Repo {
    /// Visits the lines that each commit of `base..head` adds. A merge adds only what git would not have
    /// merged by itself, and a moved file adds nothing. No attribute of the repository can hide a file,
    /// and only those at `skipped` are passed over.
    pub fn added_lines(&self, base: &Commit, head: &Commit, skipped: &[&String], visit: Visit) -> Result<()> {
        self.git(["log", "--patch", "--remerge-diff", "--unified=0", "--text", "--find-renames", "--root"])
            .args(["--no-textconv", "--no-ext-diff", "--no-color", "--no-show-signature", "--no-notes"])
            .args(["--no-relative", "--src-prefix=a/", "--dst-prefix=b/", "--submodule=short"])
            .args([
                "--full-history",
                "--sparse",
                "--no-follow",
                "--format=commit %H",
                &format!("{base}..{head}"),
                "--",
            ])
            .args(skipped.iter().map(|path| format!(":(top,exclude,literal){path}")))
            .stream(|pipe| walk(BufReader::new(pipe), head.clone(), visit))
    }

    /// The paths at which some commit of `base..head` brings in a file of over `bytes`.
    pub fn added_over(&self, base: &Commit, head: &Commit, bytes: u64) -> Result<Vec<String>> {
        let objects =
            self.git(["rev-list", "--objects", "--missing=allow-any", &format!("{base}..{head}"), "--"]);
        let mut paths = Vec::new();
        for (id, path) in objects.text()?.lines().filter_map(|line| line.split_once(' ')) {
            if self.stored_size(id)?.is_some_and(|size| size > bytes) {
                paths.push(path.to_owned());
            }
        }
        Ok(paths)
    }
}

fn walk(mut patch: impl BufRead, mut commit: Commit, visit: Visit) -> io::Result<()> {
    let (mut path, mut number) = (String::new(), 0);
    let mut in_hunk = false;
    let (mut is_whole, mut is_added) = (true, false);
    let mut piece = Vec::new();
    loop {
        piece.clear();
        if patch.by_ref().take(PIECE_BYTES).read_until(b'\n', &mut piece)? == 0 {
            return Ok(());
        }
        let continues = !std::mem::replace(&mut is_whole, piece.ends_with(b"\n"));
        let line = lossy(piece.trim_suffix(b"\n"));
        if continues {
            if is_added {
                visit(&commit, &path, number, &line);
            }
            continue;
        }
        is_added = false;
        if let Some(id) = line.strip_prefix("commit ") {
            (commit, in_hunk) = (Commit::new(id), false);
        } else if line.starts_with("diff ") {
            in_hunk = false;
        } else if line.starts_with("@@") {
            in_hunk = true;
            let start =
                line.split_once(" +").and_then(|(_, range)| range.split([',', ' ']).next()?.parse().ok());
            number = start.map_or(0, |start: usize| start.saturating_sub(1));
        } else if !in_hunk {
            if let Some(name) = line.strip_prefix("+++ ") {
                path = name.trim_end_matches('\t').trim_matches('"').replacen("b/", "", 1);
            }
        } else if let Some(text) = line.strip_prefix('+') {
            (number, is_added) = (number + 1, true);
            visit(&commit, &path, number, text);
        } else if line.starts_with(' ') {
            number += 1;
        }
    }
}
