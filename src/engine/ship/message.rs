//! The messages of the commits that ork makes for a thread.

use crate::{
    config::Manifest,
    git::LogEntry,
    model::{ROADMAP_TRAILER, Seal, Task, Thread, ThreadId, text},
};

const TRAILER: &str = "Ork-Thread: ";
const WIDTH: usize = 72;
const PARAGRAPH_LIMIT: usize = 1500;

/// For a round of work, with a subject that tells it from the thread's other commits.
pub fn of_round(manifest: &Manifest, thread: &Thread, summary: &str, merged: Option<&str>) -> String {
    let (title, body) = match (merged, headline(summary)) {
        (Some(merged), _) => (format!("Merge {merged} into {}", thread.charter.branch), summary),
        (None, Some((headline, rest))) => (headline.to_owned(), rest),
        (None, None) => {
            (thread.item().map_or_else(|| thread.charter.title.clone(), |item| Task::of(item).title), summary)
        }
    };
    compose(subject(manifest, thread, &title), [wrap(body, "")], trailer(thread))
}

/// A summary's first sentence and the rest, if that sentence can be a subject. "Done" cannot.
fn headline(summary: &str) -> Option<(&str, &str)> {
    let summary = summary.trim();
    let line = summary.lines().next()?;
    let ends_sentence = |at: &usize| line[at + 2..].starts_with(|c: char| !c.is_lowercase());
    let end = line.match_indices(". ").map(|(at, _)| at).find(ends_sentence).map_or(line.len(), |at| at + 1);
    let (first, rest) = summary.split_at(end);
    let fits = first.chars().count() <= WIDTH && first.split_whitespace().count() >= 3;
    fits.then(|| (first.trim_end().trim_end_matches('.'), rest.trim_start()))
}

/// For a round of work, under the thread's title.
pub fn of_work(manifest: &Manifest, thread: &Thread, summary: &str) -> String {
    compose(subject(manifest, thread, &thread.charter.title), [wrap(summary, "")], trailer(thread))
}

/// For the merge or the squash that lands the thread.
pub fn of_landing(manifest: &Manifest, thread: &Thread) -> String {
    let summary = thread.summaries.first().map_or_default(|summary| wrap(summary, ""));
    let results = thread.verified().into_iter().flat_map(|verification| &verification.claims);
    let upheld: Vec<_> = results
        .filter(|result| result.verdict.upholds())
        .map(|result| wrap(&result.claim.statement, "- "))
        .collect();
    let claims = if upheld.is_empty() { String::new() } else { format!("Verified:\n{}", upheld.join("\n")) };
    let closes = thread.closing_words().unwrap_or_default();
    let item = thread.charter.roadmap.iter().map(|item| format!("{ROADMAP_TRAILER}{item}\n"));
    let trailers = item.chain([trailer(thread)]).collect();
    compose(subject(manifest, thread, &thread.charter.title), [summary, claims, closes], trailers)
}

/// For the commit that exports the thread's claims.
pub fn of_seal(manifest: &Manifest, thread: &Thread, seal: &Seal) -> String {
    let (export, digest) = seal.write();
    let subject = subject(manifest, thread, "Export the claims for CI");
    compose(subject, [export], format!("{digest}\n{}", trailer(thread)))
}

/// The thread that a commit was made for.
pub fn thread_of(entry: &LogEntry) -> Option<ThreadId> {
    entry.message.lines().rev().find_map(|line| line.strip_prefix(TRAILER)).map(|id| ThreadId::new(id.trim()))
}

pub fn subject(manifest: &Manifest, thread: &Thread, title: &str) -> String {
    let subject = manifest.subject.render(thread.name(), thread.id.as_str(), title);
    if subject.is_empty() { thread.name().to_owned() } else { subject }
}

fn trailer(thread: &Thread) -> String {
    format!("{TRAILER}{}", thread.id)
}

fn compose(subject: String, body: impl IntoIterator<Item = String>, trailers: String) -> String {
    let parts = [subject].into_iter().chain(body).chain([trailers]);
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn wrap(paragraph: &str, bullet: &str) -> String {
    let indent = " ".repeat(bullet.len());
    let options = textwrap::Options::new(WIDTH)
        .initial_indent(bullet)
        .subsequent_indent(&indent)
        .break_words(false)
        .word_separator(textwrap::WordSeparator::AsciiSpace)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(&text::line(paragraph, PARAGRAPH_LIMIT), options)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_first_sentence_is_the_subject() {
        assert_eq!(
            headline("Pluralize cactus as cacti. It was wrong."),
            Some(("Pluralize cactus as cacti", "It was wrong."))
        );
        assert_eq!(headline("Read a.b, e.g. twice\r\n\r\nWhy"), Some(("Read a.b, e.g. twice", "Why")));
        for summary in ["", "Done.", &"too long ".repeat(9)] {
            assert_eq!(headline(summary), None);
        }
    }
}
