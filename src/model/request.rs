//! Reads what the owner typed: its mode tag, its title and a name for the thread.

use super::text;

pub const REQUEST_BYTE_LIMIT: usize = 256 * 1024;
const TITLE_LIMIT: usize = 72;
const NAME_LIMIT: usize = 32;
const FILLER: [&str; 12] = ["a", "an", "the", "to", "of", "for", "in", "on", "and", "with", "that", "please"];

/// What follows a word's `#`, without the punctuation around it.
fn tag_in(word: &str) -> Option<&str> {
    let name = word.trim_start_matches(['(', '[']).strip_prefix('#')?;
    Some(name.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', ']']))
}

/// Which of `modes` a word tags, whatever its letter case.
fn tagged<'a>(word: &str, modes: &[&'a str]) -> Option<&'a str> {
    let name = tag_in(word)?;
    modes.iter().copied().find(|mode| mode.eq_ignore_ascii_case(name))
}

/// The words outside code blocks, code spans and quoted lines.
fn own_words(request: &str) -> impl Iterator<Item = &str> {
    let mut fenced = false;
    let prose = request.lines().filter(move |line| {
        let line = line.trim_start();
        let is_fence = (line.starts_with("```") && !line[3..].contains("```")) || line.starts_with("~~~");
        fenced ^= is_fence;
        !fenced && !is_fence && !line.starts_with('>')
    });
    prose.flat_map(|line| line.split('`').step_by(2)).flat_map(str::split_whitespace)
}

/// The first mode tag in typed text.
pub fn mode_tag<'a>(request: &str, modes: &[&'a str]) -> Option<&'a str> {
    own_words(request).find_map(|word| tagged(word, modes))
}

/// A tag in typed text that is one slip from a mode, and that mode.
pub fn mistyped_tag<'a>(request: &'a str, modes: &[&'a str]) -> Option<(&'a str, &'a str)> {
    own_words(request).filter_map(tag_in).find_map(|name| {
        let typed = name.to_lowercase();
        // Many a word, such as "auth" or "last", is one letter from a short mode. There only a swap counts.
        let is_near = |mode: &&&str| {
            let is_swap = typed.len() == mode.len() && mode.chars().all(|letter| typed.contains(letter));
            typed.len() <= mode.len() + 1
                && (is_swap || mode.len() > 4)
                && strsim::osa_distance(&typed, mode) == 1
        };
        Some((name, *modes.iter().find(is_near)?))
    })
}

/// The media type of an attachment that a model can look at.
pub fn image_type(file: &std::path::Path) -> Option<&'static str> {
    match file.extension()?.to_ascii_lowercase().to_str()? {
        "png" => Some("image/png"),
        "jpg" | "jpeg" => Some("image/jpeg"),
        "gif" => Some("image/gif"),
        "webp" => Some("image/webp"),
        _ => None,
    }
}

/// A Markdown file's front matter, with its opening line, and the rest.
pub fn front_matter(text: &str) -> (&str, &str) {
    let text = text.trim_start_matches('\u{feff}').trim_start();
    let mut lines = text.split_inclusive('\n').scan(0, |end, line| {
        *end += line.len();
        Some((line, *end))
    });
    let is_fence = |(line, _): &(&str, usize)| line.trim_end() == "---";
    match lines.next().filter(is_fence).and_then(|_| lines.find(is_fence)) {
        Some((fence, end)) => (&text[..end - fence.len()], &text[end..]),
        None => ("", text),
    }
}

/// Whether what was typed can only have been meant as a file's name.
pub fn looks_like_path(typed: &str) -> bool {
    let words: Vec<_> = typed.split_whitespace().collect();
    let [first, .., last] = words[..] else {
        return !typed.contains("://") && (typed.contains('/') || has_text_extension(typed.trim()));
    };
    !typed.contains('\n')
        && ["./", "../", "/", "~/", ".ork/"].iter().any(|root| first.starts_with(root))
        && has_text_extension(last)
}

fn has_text_extension(word: &str) -> bool {
    let known = ["md", "markdown", "txt", "rst", "yaml", "yml", "json"];
    word.rsplit_once('.').is_some_and(|(_, extension)| known.contains(&extension.to_lowercase().as_str()))
}

/// The request's first line with words in it, without tags or a heading mark.
pub fn title(request: &str, modes: &[&str]) -> String {
    let without_tags = |line: &str| {
        let is_mark = |word: &str| word.chars().all(|c| c == '#');
        let words = line.split_whitespace().filter(|word| tagged(word, modes).is_none() && !is_mark(word));
        text::line(&words.collect::<Vec<_>>().join(" "), TITLE_LIMIT)
    };
    front_matter(request).1.lines().map(without_tags).find(|title| !title.is_empty()).unwrap_or_default()
}

/// A short name that is safe in a branch, a path and a shell.
pub fn slug(title: &str) -> String {
    let ascii = deunicode::deunicode_with_tofu(title, " ").to_ascii_lowercase().replace('\'', "");
    let words = ascii.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut name = String::new();
    for word in words.filter(|word| !FILLER.contains(word)).take(4) {
        if !name.is_empty() && name.len() + word.len() >= NAME_LIMIT {
            break;
        }
        name.push_str(if name.is_empty() { "" } else { "-" });
        name.push_str(&word[..word.len().min(NAME_LIMIT)]);
    }
    if name.is_empty() { "thread".to_owned() } else { name }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MODES: &[&str] = &["classic", "auto", "fast"];

    #[test]
    fn the_first_typed_tag_wins() {
        assert_eq!(mode_tag("fix #123 #AUTO, not #fast", MODES), Some("auto"));
        assert_eq!(mode_tag("see `#auto`\n```\n#auto\n```\n> #auto\n(#Fast)", MODES), Some("fast"));
        assert_eq!(mode_tag("page#auto and #automatic", MODES), None);
    }

    #[test]
    fn only_a_slip_is_taken_for_a_mode() {
        assert_eq!(mistyped_tag("fix it (#Atuo)", MODES), Some(("Atuo", "auto")));
        assert_eq!(mistyped_tag("#123 is #ff0000, in `#fsat`, #auth, #last and #automatic", MODES), None);
    }

    #[test]
    fn a_path_is_told_from_a_request() {
        assert!(["plan.md", "PLAN.MD", "docs/plan", "./my plan.txt"].into_iter().all(looks_like_path));
        assert!(
            !["refactor", "fix docs/plan.md", "https://example.com/a.md", "/login is slow"]
                .into_iter()
                .any(looks_like_path)
        );
    }

    #[test]
    fn front_matter_is_no_title() {
        assert_eq!(title("\u{feff}---\r\nstatus: ready\r\n---\r\n# A shop\r\n", MODES), "A shop");
        assert_eq!(front_matter("---\nnever closed"), ("", "---\nnever closed"));
    }

    #[test]
    fn any_title_gives_a_safe_name() {
        assert_eq!(title("\n## Add the export #auto\nmore", MODES), "Add the export");
        assert_eq!(slug("add an exclamation mark to greet"), "add-exclamation-mark-greet");
        assert_eq!(slug("--Correção; $(rm) ../x.lock"), "correcao-rm-x-lock");
        assert_eq!(slug("?!"), "thread");
        assert_eq!(slug(&"x".repeat(99)).len(), NAME_LIMIT);
    }
}
