//! Reads and replaces a file that a person wrote. A change to its top-level keys keeps its other lines, comments
//! and line ends.

use std::{
    fmt::Display,
    fs,
    io::{ErrorKind, Read, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use serde_json::Value;

use super::yaml;
use crate::model::{Doing, Fault, Result};

/// The text of a file of at most `limit` bytes, or `None` where there is no such file.
pub(super) fn read(file: &Path, limit: usize) -> Result<Option<String>> {
    let not_text =
        |_| Fault::config(format!("{} is not UTF-8 text", file.display())).next("save it as UTF-8");
    read_bytes(file, limit)?.map(String::from_utf8).transpose().map_err(not_text)
}

pub(super) fn read_bytes(file: &Path, limit: usize) -> Result<Option<Vec<u8>>> {
    // A repository's link can lead to a pipe or a terminal, which would never end.
    if file.metadata().is_ok_and(|found| !found.is_file()) {
        return Err(
            Fault::config(format!("{} is not a plain file", file.display())).next("replace it with one")
        );
    }
    let mut bytes = Vec::new();
    match fs::File::open(file).and_then(|opened| opened.take(limit as u64 + 1).read_to_end(&mut bytes)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        read => check_size(read.doing(format!("read {}", file.display()))?, limit, file.display())?,
    }
    Ok(Some(bytes))
}

pub fn check_size(bytes: usize, limit: usize, file_name: impl Display) -> Result<()> {
    if bytes <= limit {
        return Ok(());
    }
    Err(Fault::config(format!("{file_name} is over {} KiB", limit / 1024)).next("shorten it"))
}

/// Sets each key, or removes it if its value is null. A new file gets `mode`, and an old one no more than it.
pub fn set_keys(file: &Path, mode: u32, keys: &[(&str, Value)]) -> Result<()> {
    let name = file.to_string_lossy();
    let mut text = yaml::read(file)?.unwrap_or_default();
    let mut wanted: serde_json::Map<String, Value> = yaml::parse(&text, &name)?;
    for (key, value) in keys {
        text = with_key(&text, key, value);
        wanted.retain(|other, _| !other.eq_ignore_ascii_case(key));
        wanted.extend((!value.is_null()).then(|| (key.to_string(), value.clone())));
    }
    if yaml::parse(&text, &name).ok() != Some(wanted) {
        return Err(Fault::config(format!("{name} is laid out in a way that ork cannot add to"))
            .next("start each top-level key on a line of its own, and try again"));
    }
    replace(file, mode, &text)
}

/// Writes a whole file by rename, through any link to it. A new file gets `mode`, and an old one no more than it.
pub fn replace(file: &Path, mode: u32, text: &str) -> Result<()> {
    let file = fs::canonicalize(file).unwrap_or_else(|_| file.to_owned());
    let write = || {
        let folder = file.parent().unwrap_or(&file);
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(text.as_bytes())?;
        let mode = file.metadata().map_or(mode, |old| old.permissions().mode() & mode);
        draft.as_file().set_permissions(fs::Permissions::from_mode(mode))?;
        draft.as_file().sync_all()?;
        draft.persist(&file).map(drop).map_err(|failed| failed.error)
    };
    write().doing(format!("write {}", file.display()))
}

pub fn with_key(old: &str, key: &str, value: &Value) -> String {
    let line_end = if old.contains("\r\n") { "\r\n" } else { "\n" };
    let written = serde_saphyr::to_string(&serde_json::json!({key: value})).ok().filter(|_| !value.is_null());
    let mut block = written.map(|block| block.replace('\n', line_end));
    let (mut text, mut is_in_block) = (String::new(), false);
    for line in old.trim_start_matches('\u{feff}').split_inclusive('\n') {
        let is_remark = line.trim().is_empty() || line.trim_start().starts_with('#');
        if !is_remark && !line.starts_with([' ', '-', '}', ']']) {
            let found = line.split(':').next().unwrap_or_default();
            is_in_block = found.trim_matches([' ', '"', '\'']).eq_ignore_ascii_case(key);
        }
        match is_in_block && !is_remark {
            true => text.extend(block.take().map(|block| with_remark_of(line, block, line_end))),
            false => text.push_str(line),
        }
    }
    if block.is_some() && !text.is_empty() && !text.ends_with('\n') {
        text.push_str(line_end);
    }
    text + &block.unwrap_or_default()
}

/// Carries the comment at the end of a key's old line over to its new block. Only a parser can tell which `#` is one.
fn with_remark_of(line: &str, block: String, line_end: &str) -> String {
    let read = |text: &str| yaml::parse::<Value>(text, "").ok();
    let mut marks = line.match_indices('#').map(|(at, _)| &line[..at]);
    let Some(code) = marks.find(|code| code.ends_with([' ', '\t']) && read(code) == read(line)) else {
        return block;
    };
    let remark = line[code.trim_end().len()..].trim_end();
    let remarked = block.replacen(line_end, &format!("{remark}{line_end}"), 1);
    if read(&remarked) == read(&block) { remarked } else { block }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_comment_on_the_key_s_own_line_stays() {
        assert_eq!(
            with_key("merge: # ask first\r\nb: 1\r\n", "merge", &json!(2)),
            "merge: 2 # ask first\r\nb: 1\r\n"
        );
        assert_eq!(with_key("a: 'x # y'  # why\n", "a", &json!({"b": 1})), "a:  # why\n  b: 1\n");
        assert_eq!(with_key("a: \"x # y\"\n", "a", &json!(1)), "a: 1\n");
    }
}
