//! Verdicts for readers on a forge: a pull request's body, a job summary and a JUnit report.
//!
//! Statements, commands and output come from agents and repositories, so all of them are escaped.

use std::fmt::Write;

use crate::model::{text::count, *};

const START: &str = "<!-- ork: this part is rewritten at each push -->";
const END: &str = "<!-- /ork -->";
/// In bytes, for each table. GitHub refuses a body of over 65,536 characters.
const TABLE_LIMIT: usize = 20_000;
const MOST_OBJECTIONS: usize = 50;

/// ork's part of a pull request's body, put in the place of its earlier part in `old`.
pub fn pull_body(thread: &Thread, verification: &Verification, old: &str) -> String {
    let mut parts: Vec<_> =
        thread.summaries.first().map(|summary| prose(summary, 1500)).into_iter().collect();
    parts.extend(thread.closing_words());
    parts.push(verdicts(verification));
    let accepted = verification.concerns.iter().take(10);
    parts
        .extend(accepted.map(|concern| format!("The owner accepted that it {}.", prose(&concern.what, 150))));
    let own = format!("{START}\n\n{}\n\n{END}", parts.join("\n\n"));
    let around = old.split_once(START).and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
    match around {
        Some((before, after)) => format!("{before}{own}{after}"),
        None if old.trim().is_empty() => own,
        None => format!("{}\n\n{own}", old.trim_end()),
    }
}

/// What came of `ork ci verify`, in Markdown. There is no verification if it could not start.
pub fn job_summary(verification: Option<&Verification>, objections: &[Objection]) -> String {
    let mut parts = vec![format!("## ork: {}", if objections.is_empty() { "verified" } else { "failed" })];
    parts.extend(verification.map(verdicts));
    for objection in objections.iter().take(MOST_OBJECTIONS) {
        parts.push(format!("**{}**: {}", objection.reason, prose(&objection.what, 300)));
        let output = text::clip(objection.output.trim_end(), 3000);
        parts.extend((!output.is_empty()).then(|| format!("<pre>{}</pre>", markup(&output))));
    }
    parts.join("\n\n") + "\n"
}

fn verdicts(verification: &Verification) -> String {
    let Verification { commit, base, claims, checks, .. } = verification;
    let mark = |is_good| if is_good { "✓" } else { "✗" };
    let claims = claims.iter().map(|ClaimResult { claim, verdict, .. }| {
        let negative = if claim.negative { " must find nothing" } else { "" };
        let (statement, command) = (prose(&claim.statement, 200), code(&claim.command));
        format!("| {} {verdict} | {statement} | {command}{negative} |", mark(verdict.upholds()))
    });
    let checks = checks.iter().filter(|check| check.verdict != CheckVerdict::Skipped).map(|check| {
        let is_good = matches!(check.verdict, CheckVerdict::Passed | CheckVerdict::Debt);
        let tests = check.passed.map_or_default(|passed| format!(", {}", count(passed, "test")));
        let (name, command) = (prose(&check.name, 80), code(&check.command));
        format!("| {} {}{tests} | {name} | {command} |", mark(is_good), check.verdict)
    });
    let lead = format!(
        "ork ran these on a clean checkout of {commit}, against {}. A proven claim passes with the change and \
         fails without it.",
        base.short()
    );
    let parts = [Some(lead), table("claim", claims.collect()), table("check", checks.collect())];
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

fn table(noun: &str, rows: Vec<String>) -> Option<String> {
    let mut table = format!("| verdict | {noun} | command |\n| --- | --- | --- |");
    for (index, row) in rows.iter().enumerate() {
        if table.len() + row.len() > TABLE_LIMIT {
            let _ = write!(table, "\n| | and {} more | |", rows.len() - index);
            break;
        }
        let _ = write!(table, "\n{row}");
    }
    (!rows.is_empty()).then_some(table)
}

/// One line that Markdown shows as it is, and that neither mentions a person nor closes an issue.
fn prose(words: &str, limit: usize) -> String {
    escaped(&text::line(words, limit), |c| match c {
        // A space of no width keeps the forge from reading a reference.
        '@' | '#' => Some(format!("&#{};&#8203;", u32::from(c))),
        _ => markdown(c),
    })
}

fn code(command: &str) -> String {
    format!("<code>{}</code>", escaped(&text::line(command, 300), markdown))
}

fn markdown(c: char) -> Option<String> {
    "\\`*_~[]<>&|$".contains(c).then(|| format!("&#{};", u32::from(c)))
}

/// Text for XML or HTML.
fn markup(words: &str) -> String {
    escaped(&text::plain(words), |c| match c {
        '<' | '>' | '&' | '"' => Some(format!("&#{};", u32::from(c))),
        '\u{fffe}' | '\u{ffff}' => Some(String::new()),
        _ => None,
    })
}

fn escaped(words: &str, escape: impl Fn(char) -> Option<String>) -> String {
    words.chars().map(|c| escape(c).unwrap_or_else(|| c.into())).collect()
}

/// One test case for each claim and check, and one for each objection that is about neither.
pub fn junit(verification: Option<&Verification>, objections: &[Objection]) -> String {
    let about = |command: &String| {
        objections.iter().find(|objection| objection.command.as_ref() == Some(command)).cloned()
    };
    let mut cases = Vec::new();
    for result in verification.iter().flat_map(|verification| &verification.claims) {
        let failure = gate::against(result).or_else(|| about(&result.claim.command));
        cases.push(Case::new("claims", &result.claim.statement, result.evidence.millis, failure));
    }
    for check in verification.iter().flat_map(|verification| &verification.checks) {
        let case = Case::new("checks", &check.name, check.evidence.millis, about(&check.command));
        cases
            .push(Case { skipped: (check.verdict != CheckVerdict::Passed).then_some(check.verdict), ..case });
    }
    for objection in objections {
        let is_shown = |case: &Case| {
            let shown = case.failure.as_ref();
            objection.command.is_some() && shown.is_some_and(|shown| shown.command == objection.command)
        };
        if !cases.iter().any(is_shown) {
            cases.push(Case::new("commit", &objection.what, 0, Some(objection.clone())));
        }
    }
    let failures = cases.iter().filter(|case| case.failure.is_some()).count();
    let head = format!("<testsuite name=\"ork\" tests=\"{}\" failures=\"{failures}\">", cases.len());
    let cases: String = cases.iter().map(Case::xml).collect();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n{head}\n{cases}</testsuite>\n</testsuites>\n"
    )
}

struct Case {
    class: &'static str,
    name: String,
    millis: u64,
    failure: Option<Objection>,
    /// A check that counts neither for nor against the commit.
    skipped: Option<CheckVerdict>,
}

impl Case {
    fn new(class: &'static str, name: &str, millis: u64, failure: Option<Objection>) -> Self {
        Self { class, name: text::line(name, 300), millis, failure, skipped: None }
    }

    fn xml(&self) -> String {
        let outcome = match (&self.failure, self.skipped) {
            (Some(Objection { reason, what, output, .. }), _) => {
                format!(
                    "<failure type=\"{reason}\" message=\"{}\">{}</failure>",
                    markup(what),
                    markup(output)
                )
            }
            (None, Some(verdict)) => format!("<skipped message=\"{verdict}\"/>"),
            (None, None) => String::new(),
        };
        let (class, name, seconds) = (self.class, markup(&self.name), self.millis as f64 / 1000.0);
        format!(
            "<testcase classname=\"{class}\" name=\"{name}\" time=\"{seconds:.3}\">{outcome}</testcase>\n"
        )
    }
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Parser};

    use super::*;

    const HOSTILE: &str = "a | **b** <img src=x> [c](d) `e` @all fixes #1 &amp; \\ <!-- /ork -->";

    #[test]
    fn markdown_shows_any_text_as_it_is() {
        let escaped = prose(HOSTILE, 200);
        let shown: String = Parser::new(&escaped)
            .filter_map(|event| if let Event::Text(text) = event { Some(text.into_string()) } else { None })
            .collect();
        assert_eq!(shown, HOSTILE.replace('@', "@\u{200b}").replace('#', "#\u{200b}"));
        assert!(!escaped.contains('|'));
    }

    #[test]
    fn junit_stays_well_formed() {
        let output = format!("\x1b[31m\0\u{ffff}]]>{HOSTILE}");
        let report = junit(None, &[Objection { output, ..Objection::new(Reason::CiFailed, "\"<what>\"") }]);
        let report = roxmltree::Document::parse(&report).expect("well-formed");
        let failure = report.descendants().find(|node| node.has_tag_name("failure")).expect("a failure");
        assert_eq!(failure.attribute("message"), Some("\"<what>\""));
        assert_eq!(failure.text(), Some(&*format!("]]>{HOSTILE}")));
    }

    #[test]
    fn a_long_table_is_cut_and_says_so() {
        let cut = table("claim", vec!["x".repeat(1000); 100]).unwrap_or_default();
        assert!(cut.len() < TABLE_LIMIT + 100 && cut.ends_with("and 81 more | |"));
    }
}
