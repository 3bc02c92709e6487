//! What ork reads in the body of a Markdown file.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
    sync::LazyLock,
};

use pulldown_cmark::{BrokenLink, Event, LinkType, Options, Parser, Tag, TagEnd};
use regex::Regex;

use super::matter::{self, At};

static ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)<!--.*?-->|[ \t\n]((?i-u:href|src|id|name))=(?:"([^"]*)"|'([^']*)')"#)
        .expect("a valid pattern")
});

#[derive(Debug, Default)]
pub struct Body {
    /// The first heading of level one.
    pub title: String,
    /// The first paragraph.
    pub answer: String,
    pub links: Vec<At<String>>,
    /// The labels of `[text][label]` links that nothing defines.
    pub undefined: Vec<At<String>>,
    pub anchors: HashSet<String>,
    /// The bytes between each `<!-- ork:table -->` line and its `<!-- /ork:table -->`.
    pub tables: Vec<Range<usize>>,
    /// The lines of such marks that have no partner.
    pub stray_marks: Vec<usize>,
}

impl Body {
    pub fn read(file: &str) -> Self {
        let bom = file.len() - file.trim_start_matches('\u{feff}').len();
        let start = matter::find(file).map_or(bom, |(_, body)| body);
        let breaks: Vec<_> = file.match_indices('\n').map(|(at, _)| at).collect();
        let line = |offset: usize| 1 + breaks.partition_point(|at| *at < start + offset);
        let at = |value: &str, offset| At { value: value.to_owned(), line: line(offset) };

        let (mut body, mut undefined) = (Self::default(), Vec::new());
        let mut note_undefined = |link: BrokenLink| {
            // `[text]` alone is as likely to be prose.
            if matches!(link.link_type, LinkType::Reference | LinkType::Collapsed) {
                undefined.push(at(&link.reference, link.span.start));
            }
            None
        };
        let options = Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES | Options::ENABLE_STRIKETHROUGH;
        let parser =
            Parser::new_with_broken_link_callback(&file[start..], options, Some(&mut note_undefined));
        let (mut words, mut repeats, mut opened) = (String::new(), HashMap::new(), None::<Range<usize>>);
        for (event, span) in parser.into_offset_iter() {
            match event {
                Event::Start(Tag::Heading { .. } | Tag::Paragraph) => words.clear(),
                Event::Text(text) | Event::Code(text) => words.push_str(&text),
                Event::SoftBreak | Event::HardBreak => words.push(' '),
                Event::End(TagEnd::Paragraph) if body.answer.is_empty() => body.answer = words.trim().into(),
                Event::End(TagEnd::Heading(level)) => {
                    if level as u8 == 1 && body.title.is_empty() {
                        body.title = words.trim().into();
                    }
                    let anchor = anchor(&words);
                    let earlier = *repeats.entry(anchor.clone()).and_modify(|count| *count += 1).or_insert(0);
                    body.anchors.insert(if earlier == 0 { anchor } else { format!("{anchor}-{earlier}") });
                }
                Event::Start(Tag::Link { link_type: LinkType::Email, .. }) => {}
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    body.links.push(at(&dest_url, span.start));
                }
                Event::Html(html) => match html.trim().to_ascii_lowercase().as_str() {
                    "<!-- ork:table -->" => {
                        body.stray_marks.extend(opened.replace(span).map(|mark| line(mark.start)))
                    }
                    "<!-- /ork:table -->" => {
                        match opened.take().filter(|mark| line(mark.start) < line(span.start)) {
                            // The marks' own lines are found by their ends, since a span may stop short of a CRLF.
                            Some(mark) => body
                                .tables
                                .push(breaks[line(mark.start) - 1] + 1..breaks[line(span.start) - 2] + 1),
                            None => body.stray_marks.push(line(span.start)),
                        }
                    }
                    _ => {}
                },
                Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => {
                    for found in ATTRIBUTE.captures_iter(&file[start..][span.clone()]) {
                        let Some(value) = found.get(2).or(found.get(3)) else { continue };
                        match found[1].to_ascii_lowercase().as_str() {
                            "href" | "src" => body.links.push(at(value.as_str(), span.start + value.start())),
                            _ => drop(body.anchors.insert(value.as_str().to_lowercase())),
                        }
                    }
                }
                _ => {}
            }
        }
        body.stray_marks.extend(opened.map(|mark| line(mark.start)));
        Self { undefined, ..body }
    }
}

/// The anchor that GitHub and GitLab give a heading.
fn anchor(heading: &str) -> String {
    let kept = |c: &char| c.is_alphanumeric() || matches!(c, ' ' | '-' | '_');
    heading.trim().to_lowercase().chars().filter(kept).map(|c| if c == ' ' { '-' } else { c }).collect()
}
