//! The messages of the commits that ork makes for a thread.

use crate::{
    config::Manifest,
    git::LogEntry,
    model::{ROADMAP_TRAILER, Seal, Thread, ThreadId, text},
};

const TRAILER: &str = "Ork-Thread: ";
const WIDTH: usize = 72;
const PARAGRAPH_LIMIT: usize = 1500;

/// For a round of an agent's work.
pub fn of_work(manifest: &Manifest, thread: &Thread, summary: &str) -> String {
    compose(subject(manifest, thread, &thread.charter.title), [wrap(summary, "")], trailer(thread))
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
