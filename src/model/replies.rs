//! Reads answers as people type them. What could mean two things is refused, never guessed.

use std::sync::LazyLock;

use regex::Regex;

use super::{Ask, Code, Fault, Reason, Result, Topic};

/// How a reply names its question.
#[derive(Debug, Clone, PartialEq)]
pub enum Which {
    /// Its place in the batch that was last shown, from 1.
    Number(usize),
    Code(Code),
    /// It names none, which serves only while one question is open.
    TheOnly,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Reply {
    pub which: Which,
    pub option: Option<char>,
    pub text: Option<String>,
}

const NAME: &str = r"[0-9]|[e-z][2-9][2-9e-z]{2}";
static PAIR: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"^[\s,;]*(?:and\s+)?({NAME})\s*[:=.)-]?\s*([a-d])")));
static NAMED: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"^({NAME})(?:[:=.),]?\s+|[:=]|$)(.*)$")));
static STRAY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[\s,;]*([0-9]+\s*[a-z]?|[e-z][2-9][2-9e-z]{2})([\s,;]|$)"));

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?is){text}")).expect("a valid pattern")
}

fn which(name: &str) -> Which {
    name.parse().map_or_else(|_| Which::Code(Code::new(name.to_uppercase())), Which::Number)
}

fn unclear(what: String) -> Fault {
    Fault::usage(format!("{what}, so nothing was recorded"))
        .next("answer as in: ork answer 1a 2c, or ork answer CODE b \"a note\", or ork answer CODE \"your own words\"")
}

/// Reads the words of `ork answer`. Each is one argument, so quotes tell a note from an option.
pub fn read(words: &[String]) -> Result<Vec<Reply>> {
    let joined = words.join(" ");
    let typed = joined.trim();
    let mut replies = Vec::new();
    let mut rest = typed;
    while let Some(found) =
        PAIR.captures(rest).filter(|found| !rest[found[0].len()..].starts_with(char::is_alphabetic))
    {
        replies.push(Reply {
            which: which(&found[1]),
            option: found[2].to_lowercase().chars().next(),
            text: None,
        });
        rest = &rest[found[0].len()..];
    }
    let note = rest.trim_start_matches([':', ',', '.', ';', '-', ' ']);
    let is_quoted_whole =
        words.len() == 2 && NAMED.captures(&words[0]).is_some_and(|found| found[2].is_empty());
    if !replies.is_empty() && note.is_empty() {
        return Ok(replies);
    }
    if let [reply] = replies.as_mut_slice()
        && !(is_quoted_whole && rest.starts_with(' '))
        && !STRAY.is_match(rest)
    {
        // Unquoted, the `a` of "a shorter name" is only an article.
        let is_set_apart = !rest.starts_with(' ') || words.last().is_some_and(|last| last.trim() == note);
        let is_joined = typed.chars().nth(1).is_some_and(char::is_alphabetic);
        if !is_set_apart && !is_joined && reply.option == Some('a') {
            return Err(unclear(format!("`a {note}` could be option a with a note, or your own words")));
        }
        reply.text = Some(note.to_owned());
        return Ok(replies);
    }
    match NAMED.captures(typed) {
        _ if !replies.is_empty() && !is_quoted_whole => {
            Err(unclear(format!("`{note}` is not a question with an option")))
        }
        Some(found) if found[2].trim().is_empty() => {
            Err(unclear(format!("`{typed}` has no answer after it")))
        }
        // A lone letter is a slip, and never a note.
        Some(found)
            if let [letter] = found[2].to_lowercase().as_bytes()
                && letter.is_ascii_alphabetic()
                && *letter != b'y' =>
        {
            Ok(vec![Reply { which: which(&found[1]), option: Some(char::from(*letter)), text: None }])
        }
        Some(found) => {
            Ok(vec![Reply { which: which(&found[1]), option: None, text: Some(found[2].trim().to_owned()) }])
        }
        None if typed.is_empty() || STRAY.is_match(typed) => {
            Err(unclear(format!("`{typed}` names no question and option")))
        }
        None => Ok(vec![Reply { which: Which::TheOnly, option: None, text: Some(typed.to_owned()) }]),
    }
}

fn bare_words(text: &str) -> Vec<String> {
    const FILLER: [&str; 10] =
        ["please", "use", "pick", "choose", "option", "go", "with", "the", "lets", "it"];
    let lower = text.to_lowercase().replace(['\'', '’'], "");
    let words =
        lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty() && !FILLER.contains(word));
    words.map(str::to_owned).collect()
}

impl Reply {
    /// Turns words that plainly name one option into that option.
    pub fn resolve(self, code: &Code, ask: &Ask) -> Result<(Option<char>, Option<String>)> {
        let (None, Some(text)) = (self.option, &self.text) else { return Ok((self.option, self.text)) };
        let said = bare_words(text);
        let matching = |matches: &dyn Fn(&[String]) -> bool| -> Vec<_> {
            ask.options
                .iter()
                .filter(|option| !said.is_empty() && matches(&bare_words(&option.label)))
                .collect()
        };
        let mut named = matching(&|label| label == said);
        if named.is_empty() {
            named = ask.options.iter().filter(|option| said == [option.key.to_string()]).collect();
        }
        if named.is_empty() && ask.topic != Topic::Score {
            named = matching(&|label| label.starts_with(&said));
        }
        if named.is_empty()
            && matches!(
                said.join(" ").as_str(),
                "yes" | "y" | "ok" | "okay" | "sim" | "lgtm" | "looks good" | "approved"
            )
        {
            named.extend(ask.option(if ask.topic == Topic::Doubt { ask.recommended } else { 'a' }));
        }
        match named.as_slice() {
            [] if self.which == Which::TheOnly => {
                Err(unclear(format!("`{text}` names no question and no option")))
            }
            [] => Ok((None, self.text)),
            [option] if option.irreversible => Err(Fault::new(
                Reason::AnswerRefused,
                format!("\"{}\" is irreversible, so it takes its code and letter", option.label),
            )
            .next(format!("ork answer {code} {}", option.key))),
            [option] => Ok((Some(option.key), None)),
            several => {
                let labels: Vec<_> =
                    several.iter().map(|option| format!("{} ({})", option.key, option.label)).collect();
                Err(unclear(format!("`{text}` could be {}", labels.join(" or "))))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reading(words: &[&str]) -> String {
        let Ok(replies) = read(&words.iter().map(|word| word.to_string()).collect::<Vec<_>>()) else {
            return "refused".into();
        };
        let show = |Reply { which, option, text }| {
            let which = match which {
                Which::Number(number) => number.to_string(),
                Which::Code(code) => code.to_string(),
                Which::TheOnly => "*".into(),
            };
            format!(
                "{which}={}{}",
                option.map_or_default(String::from),
                text.map_or_default(|text| format!("[{text}]"))
            )
        };
        replies.into_iter().map(show).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn loose_typing_is_read_or_refused() {
        let cases: &[(&[&str], &str)] = &[
            (&["1a", "2c"], "1=a 2=c"),
            (&["1A,", "2c"], "1=a 2=c"),
            (&["1 a; 2) B and 3:d."], "1=a 2=b 3=d"),
            (&["1a2c"], "1=a 2=c"),
            (&["k7qm", "A", "X2YZ", "b"], "K7QM=a X2YZ=b"),
            (&["K7QM", "b", "too long"], "K7QM=b[too long]"),
            (&["K7QM", "a", "be careful"], "K7QM=a[be careful]"),
            (&["K7QM", "b: too long"], "K7QM=b[too long]"),
            (&["1b", "too", "long"], "1=b[too long]"),
            (&["K7QM", "a shorter name"], "K7QM=[a shorter name]"),
            (&["K7QM", "both, I think"], "K7QM=[both, I think]"),
            (&["2", "4 clear and small"], "2=[4 clear and small]"),
            (&["yes"], "*=[yes]"),
            (&["K7QM", "a", "shorter", "name"], "refused"),
            (&["1a", "2"], "refused"),
            (&["1a", "2x"], "refused"),
            (&["1", "x"], "1=x"),
            (&["K7QM", "y"], "K7QM=[y]"),
            (&["12a"], "refused"),
            (&["K7QM"], "refused"),
            (&[""], "refused"),
        ];
        for (words, expected) in cases {
            assert_eq!(reading(words), *expected, "{words:?}");
        }
    }
}
