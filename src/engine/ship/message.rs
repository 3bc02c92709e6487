//! The messages of the commits that ork makes for a thread.

use crate::{
    config::Manifest,
    git::LogEntry,
    model::{Thread, ThreadId, text},
};

const TRAILER: &str = "Ork-Thread: ";
const WIDTH: usize = 72;
const PARAGRAPH_LIMIT: usize = 1500;

/// For a round of an agent's work.
pub fn of_work(manifest: &Manifest, thread: &Thread, summary: &str) -> String {
    compose(manifest, thread, &[wrap(summary, "")])
}

/// For the merge or the squash that lands the thread.
pub fn of_landing(manifest: &Manifest, thread: &Thread) -> String {
    let summary = thread.summaries.first().map(|summary| wrap(summary, "")).unwrap_or_default();
    let results = thread.verified().into_iter().flat_map(|verification| &verification.claims);
    let upheld: Vec<_> = results
        .filter(|result| result.verdict.upholds())
        .map(|result| wrap(&result.claim.statement, "- "))
        .collect();
    let claims = if upheld.is_empty() { String::new() } else { format!("Verified:\n{}", upheld.join("\n")) };
    compose(manifest, thread, &[summary, claims])
}

/// The thread that a commit was made for.
pub fn thread_of(entry: &LogEntry) -> Option<ThreadId> {
    entry.message.lines().rev().find_map(|line| line.strip_prefix(TRAILER)).map(|id| ThreadId::new(id.trim()))
}

fn compose(manifest: &Manifest, thread: &Thread, body: &[String]) -> String {
    let subject = manifest.subject.render(thread.name(), thread.id.as_str(), &thread.charter.title);
    let subject = if subject.is_empty() { thread.name().to_owned() } else { subject };
    let trailer = format!("{TRAILER}{}", thread.id);
    let parts = [&subject].into_iter().chain(body).chain([&trailer]);
    parts.filter(|part| !part.is_empty()).map(String::as_str).collect::<Vec<_>>().join("\n\n")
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
