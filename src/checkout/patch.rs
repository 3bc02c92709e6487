//! Reads Codex's patches, which place their hunks by context and not by line number.

use std::path::Path;

use super::edits::{Action, Edit, plain_punctuation};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Chunk {
    /// A line above it, such as the head of its function.
    below: Option<String>,
    /// Each line with its sign: a blank, `-` or `+`.
    lines: Vec<(char, String)>,
    is_at_end: bool,
}

pub fn parse(patch: &str, cwd: &Path) -> Vec<Edit> {
    let mut edits: Vec<Edit> = Vec::new();
    for line in patch.lines() {
        let is_in_hunk =
            line.starts_with(' ') && matches!(edits.last(), Some(Edit { action: Action::Patch(..), .. }));
        let heading = line.trim().strip_prefix("*** ").filter(|_| !is_in_hunk);
        let mut open = |path: &str, action| edits.push(Edit { path: cwd.join(path.trim()), action });
        match heading.map(|heading| heading.split_once(": ").unwrap_or((heading, ""))) {
            Some(("Add File", path)) => open(path, Action::Write(String::new())),
            Some(("Delete File", path)) => open(path, Action::Delete),
            Some(("Update File", path)) => open(path, Action::Patch(Vec::new(), None)),
            Some(("End Patch", _)) => break,
            heading => match (edits.last_mut().map(|edit| &mut edit.action), heading) {
                (Some(Action::Patch(_, to)), Some(("Move to", path))) => *to = Some(cwd.join(path.trim())),
                (Some(Action::Patch(chunks, _)), Some(("End of File", _))) => {
                    chunks.last_mut().into_iter().for_each(|chunk| chunk.is_at_end = true);
                }
                (Some(Action::Patch(chunks, _)), None) => add_line(chunks, line),
                (Some(Action::Write(text)), None) => {
                    text.extend(line.strip_prefix('+').map(|line| format!("{line}\n")))
                }
                _ => {}
            },
        }
    }
    edits
}

fn add_line(chunks: &mut Vec<Chunk>, line: &str) {
    if let Some(below) = line.strip_prefix("@@") {
        let below = Some(below.trim().to_owned()).filter(|below| !below.is_empty());
        return chunks.push(Chunk { below, ..Chunk::default() });
    }
    if chunks.is_empty() && !line.is_empty() {
        chunks.push(Chunk::default());
    }
    let mut rest = line.chars();
    let sign = rest.next().unwrap_or(' ');
    chunks.last_mut().into_iter().for_each(|chunk| chunk.lines.push((sign, rest.as_str().to_owned())));
}

/// The text after these chunks, or nothing if one does not fit.
pub fn apply(text: &str, chunks: &[Chunk]) -> Option<String> {
    let old: Vec<&str> = text.split_inclusive('\n').collect();
    let end = if old.first().is_some_and(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" };
    let keep = |line: &str| if line.ends_with('\n') { line.to_owned() } else { format!("{line}{end}") };
    let (mut new, mut appended, mut copied, mut from) = (String::new(), String::new(), 0, 0);
    for chunk in chunks {
        if let Some(below) = &chunk.below {
            from = seek(&old, &[below], from, false)? + 1;
        }
        let wanted = |lines: &'_ [(char, String)]| -> Vec<String> {
            lines.iter().filter(|(sign, _)| *sign != '+').map(|(_, line)| line.clone()).collect()
        };
        if wanted(&chunk.lines).is_empty() {
            appended.extend(chunk.lines.iter().map(|(_, line)| keep(line)));
            continue;
        }
        // A blank line at the end may stand for the file's last line end.
        let shorter = chunk.lines.split_last().filter(|(last, _)| last.1.is_empty()).map(|(_, rest)| rest);
        let mut readings = [&chunk.lines[..]].into_iter().chain(shorter);
        let (at, lines) =
            readings.find_map(|lines| Some((seek(&old, &wanted(lines), from, chunk.is_at_end)?, lines)))?;
        new.extend(old[copied..at].iter().copied().map(keep));
        copied = at;
        for (sign, line) in lines {
            match sign {
                '+' => new.push_str(&format!("{line}{end}")),
                '-' => {}
                _ => new.push_str(&keep(old[copied])),
            }
            copied += usize::from(*sign != '+');
        }
        from = copied;
    }
    new.extend(old[copied..].iter().copied().map(keep));
    Some(new + &appended)
}

/// Where these lines are, ever more loosely.
fn seek(lines: &[&str], wanted: &[impl AsRef<str>], from: usize, is_at_end: bool) -> Option<usize> {
    let last = lines.len().checked_sub(wanted.len())?;
    let readings: [fn(&str) -> String; 4] = [
        |line| line.trim_end_matches(['\r', '\n']).to_owned(),
        |line| line.trim_end().to_owned(),
        |line| line.trim().to_owned(),
        |line| plain_punctuation(line.trim()),
    ];
    readings.iter().find_map(|read| {
        let fits =
            |at: &usize| wanted.iter().zip(&lines[*at..]).all(|(one, line)| read(one.as_ref()) == read(line));
        (if is_at_end { last.max(from) } else { from }..=last).find(fits)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patched(text: &str, body: &str) -> Option<String> {
        let patch = format!("*** Begin Patch\n*** Update File: a\n{body}\n*** End Patch\n");
        let Action::Patch(chunks, None) = &parse(&patch, Path::new("/"))[0].action else { panic!() };
        apply(text, chunks)
    }

    #[test]
    fn a_hunk_is_placed_by_its_context() {
        assert_eq!(patched("f\nx\ng\nx\n", "@@ g\n-x\n+y").unwrap(), "f\nx\ng\ny\n");
        assert_eq!(patched("x\nx\n", "-x\n+y\n*** End of File").unwrap(), "x\ny\n");
        assert_eq!(patched("  a \r\nb\r\n", "@@\n a\n-b\n+c").unwrap(), "  a \r\nc\r\n");
        assert_eq!(patched("a", "@@\n+b").unwrap(), "a\nb\n");
        assert_eq!(patched("a\n", "@@\n-z\n+b"), None);
    }

    #[test]
    fn one_patch_adds_deletes_and_moves() {
        let patch = "*** Add File: n\n+x\n*** Delete File: d\n*** Update File: a\n*** Move to: b\n@@\n-1\n+2";
        let actions: Vec<_> = parse(patch, Path::new("/r")).into_iter().map(|edit| edit.action).collect();
        assert_eq!(actions[..2], [Action::Write("x\n".into()), Action::Delete]);
        std::assert_matches!(&actions[2], Action::Patch(_, Some(to)) if to == Path::new("/r/b"));
    }
}
