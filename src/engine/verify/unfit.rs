//! What the diff alone holds against a thread: things that must not land, and paths that are the owner's to change.

use std::{
    collections::{BTreeMap, BTreeSet, btree_map::Entry},
    path::Path,
};

use super::{
    Findings,
    delta::{Delta, is_prose},
    listed, secrets,
    shell::file_name,
};
use crate::{
    config::Manifest,
    git::{ChangeStatus, Repo},
    model::{Commit, Concern, Digest, Objection, Reason, Result, text},
};

const LARGE_FILE_BYTES: u64 = 20 << 20;
/// An encrypted key has two header lines before its body.
const LINES_AFTER_A_KEY_HEADER: usize = 4;
const CONFLICT: &str = "conflict markers";
const WORKSPACE: &str = "the path of the thread's workspace";

/// The first line of each file that holds each kind of thing. The line's text is never kept.
struct Scan<'a> {
    delta: &'a Delta<'a>,
    workspace: Option<&'a str>,
    found: BTreeMap<(String, &'static str), (Commit, usize)>,
    key_header: Option<(String, usize)>,
    conflict_start: Option<(String, usize)>,
}

impl Scan<'_> {
    fn read(&mut self, commit: &Commit, path: &str, number: usize, line: &str) {
        // A secret that the thread only moved or indented is not of its making.
        let mut note = |kind, number, secret: Option<&str>| {
            if let Entry::Vacant(first) = self.found.entry((path.to_owned(), kind))
                && !secret.is_some_and(|secret| self.delta.had(secret, path))
            {
                first.insert((commit.clone(), number));
            }
        };
        let start_in_this_file = |start: &Option<(String, usize)>| {
            start.as_ref().filter(|(file, _)| file == path).map(|(_, at)| *at)
        };
        for (token, kind) in secrets::tokens(line) {
            note(kind, number, Some(token));
        }
        let header = secrets::after_key_header(line);
        if header.is_some() {
            self.key_header = Some((path.to_owned(), number));
        }
        if let Some(start) = start_in_this_file(&self.key_header)
            && (start..=start + LINES_AFTER_A_KEY_HEADER).contains(&number)
            && secrets::is_key_body(header.unwrap_or(line), number == start + 1)
        {
            note("a private key", start, Some(line.trim()));
        }
        if line.starts_with("<<<<<<< ") {
            self.conflict_start = Some((path.to_owned(), number));
        } else if line.starts_with(">>>>>>> ")
            && let Some(start) = start_in_this_file(&self.conflict_start)
        {
            note(CONFLICT, start, None);
        }
        if self.workspace.is_some_and(|workspace| line.contains(workspace)) {
            note(WORKSPACE, number, None);
        }
    }
}

pub fn examine(
    repo: &Repo,
    manifest: &Manifest,
    delta: &Delta,
    workspace: Option<&Path>,
) -> Result<Findings> {
    let mut findings = Findings::default();
    let workspace = workspace.and_then(Path::to_str);
    let mut scan = Scan { delta, workspace, found: BTreeMap::new(), key_header: None, conflict_start: None };
    // Git would hold each of these in memory, and the owner is asked about them anyway.
    let large = large_files(repo, delta)?;
    let large: BTreeSet<_> = large.iter().collect();
    repo.added_lines(
        &delta.base,
        &delta.head,
        &Vec::from_iter(large.clone()),
        &mut |commit, path, number, line| {
            scan.read(commit, path, number, line);
        },
    )?;
    let at_head = |path: &str| -> Result<String> {
        let bytes = repo.read(&delta.head, path, LARGE_FILE_BYTES)?.unwrap_or_default();
        Ok(String::from_utf8_lossy_owned(bytes))
    };
    for path in &large {
        for (index, line) in at_head(path)?.lines().enumerate() {
            scan.read(&delta.head, path, index + 1, line);
        }
    }

    let concern = |reason, what: String, lines: Vec<String>, paths: &BTreeSet<&String>| -> Result<Concern> {
        let contents =
            paths.iter().map(|path| repo.entry_id(&delta.head, path)).collect::<Result<Vec<_>>>()?;
        let key = Digest::of(&(reason, &lines, contents));
        Ok(Concern::new(reason, what, listed(&lines), key))
    };

    for ((path, kind), (commit, number)) in &scan.found {
        // A secret is published with the commit that held it. Anything else matters only if it is still there.
        let sign = match *kind {
            CONFLICT => Some("\n>>>>>>> "),
            WORKSPACE => workspace,
            _ => None,
        };
        if let Some(sign) = sign
            && !at_head(path)?.contains(sign)
        {
            continue;
        }
        let place = format!("{}:{number}", text::line(path, 200));
        if *kind != WORKSPACE && (manifest.is_test(path) || (*kind == CONFLICT && is_prose(path))) {
            // A fixture or an example may be meant, and only the owner can say.
            let what = format!("adds {kind} in {}", text::line(file_name(path), 60));
            findings.concerns.push(concern(Reason::DiffUnfit, what, vec![place], &BTreeSet::from([path]))?);
        } else {
            let earlier = sign.is_none() && *commit != delta.head;
            let history = if earlier {
                format!(", in commit {}, which would be published", commit.short())
            } else {
                String::new()
            };
            findings
                .objections
                .push(Objection::new(Reason::DiffUnfit, format!("{place} holds {kind}{history}")));
        }
    }

    let added = delta
        .changes()
        .filter(|change| change.status == ChangeStatus::Added && !manifest.is_test(&change.path));
    let generated: BTreeSet<_> = added.filter_map(|change| generated_folder(&change.path)).collect();
    for folder in generated {
        if repo.entry_id(&delta.base, folder)?.is_none() {
            let what = format!(
                "it adds {}/, which a tool generates: remove it and ignore it",
                text::line(folder, 200)
            );
            findings.objections.push(Objection::new(Reason::DiffUnfit, what));
        }
    }
    let protected: BTreeSet<_> = delta.paths().filter(|path| manifest.is_protected(path)).collect();
    for (reason, paths, what) in [
        (
            Reason::DiffUnfit,
            &large,
            format!("adds {} of over 20 MiB, unsearched for secrets", text::count(large.len(), "file")),
        ),
        (
            Reason::PolicyViolation,
            &protected,
            format!("changes {}", text::count(protected.len(), "protected path")),
        ),
    ] {
        if !paths.is_empty() {
            findings.concerns.push(concern(reason, what, paths.iter().copied().cloned().collect(), paths)?);
        }
    }
    Ok(findings)
}

/// With those that a later commit takes out again, since the history is published too.
fn large_files(repo: &Repo, delta: &Delta) -> Result<Vec<String>> {
    let is_one_commit = repo.show(&delta.head)?.parents == [delta.base.clone()];
    let mut large =
        if is_one_commit { Vec::new() } else { repo.added_over(&delta.base, &delta.head, LARGE_FILE_BYTES)? };
    for change in delta.changes() {
        if repo.size(&delta.head, &change.path)?.is_some_and(|size| size > LARGE_FILE_BYTES) {
            large.push(change.path.clone());
        }
    }
    Ok(large)
}

/// The path up to and including a folder that nobody writes by hand.
fn generated_folder(path: &str) -> Option<&str> {
    const FOLDERS: [&str; 5] = ["node_modules", "__pycache__", ".venv", "target/debug", "target/release"];
    let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
    folders.find(|folder| FOLDERS.iter().any(|name| Path::new(folder).ends_with(name)))
}
