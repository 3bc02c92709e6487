//! Finds the simple commands in a shell script, as far as its text shows them. Nothing is expanded.

use std::{iter::Peekable, mem, str::Chars};

const DEPTH_LIMIT: usize = 32;
/// Words that stand before a command, or alone, and start nothing.
const KEYWORDS: [&str; 13] =
    ["!", "{", "}", "if", "then", "elif", "else", "fi", "while", "until", "do", "done", "time"];
/// Programs whose arguments are a command.
const WRAPPERS: [&str; 12] = [
    "command", "doas", "env", "exec", "find", "nice", "nohup", "setsid", "stdbuf", "sudo", "timeout", "xargs",
];
/// Programs whose arguments may be a script.
const SHELLS: [&str; 5] = ["bash", "dash", "eval", "sh", "zsh"];

/// One program with its arguments, or redirections alone.
#[derive(Default)]
pub struct Simple {
    pub words: Vec<String>,
    /// The files that its output goes to, and whether it appends to each.
    pub outputs: Vec<(String, bool)>,
}

/// The words of each command, which are never none, without variables that are set for it and redirections.
/// `None` for a script that is nested too deeply.
pub fn commands(script: &str) -> Option<Vec<Vec<String>>> {
    let words = with_outputs(script)?.into_iter().map(|command| command.words);
    Some(words.filter(|words| !words.is_empty()).collect())
}

/// The same, with the files that they write.
pub fn with_outputs(script: &str) -> Option<Vec<Simple>> {
    let mut reader = Reader { rest: script.chars().peekable(), found: Vec::new(), heredocs: Vec::new() };
    reader.list(None, 0).map(|()| reader.found)
}

/// The commands, and those that they may start in turn.
pub fn started_by(commands: &[Vec<String>]) -> Vec<Vec<String>> {
    started_within(commands, DEPTH_LIMIT)
}

fn started_within(commands: &[Vec<String>], levels: usize) -> Vec<Vec<String>> {
    /// A wrapper's own options are fewer than this.
    const REACH: usize = 32;
    let mut started = Vec::new();
    for command in commands {
        let reach = if WRAPPERS.contains(&program(&command[0])) { command.len().min(REACH) } else { 1 };
        let tails = (0..reach).map(|start| &command[start..]);
        if let Some(shell) = tails.clone().find(|tail| levels > 0 && SHELLS.contains(&program(&tail[0]))) {
            let words = shell[1..].iter().skip_while(|word| word.starts_with('-'));
            let script = words.cloned().collect::<Vec<_>>().join(" ");
            started.extend(started_within(&self::commands(&script).unwrap_or_default(), levels - 1));
        }
        started.extend(tails.map(<[String]>::to_vec));
    }
    started
}

pub fn program(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

/// The words as a command that a shell reads back.
pub fn line(words: &[String]) -> String {
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_else(|_| words.join(" "))
}

struct Reader<'a> {
    rest: Peekable<Chars<'a>>,
    found: Vec<Simple>,
    /// The end marks of the here-documents that begin after this line, and whether each is expanded.
    heredocs: Vec<(String, bool)>,
}

impl Reader<'_> {
    fn list(&mut self, closer: Option<char>, depth: usize) -> Option<()> {
        if depth > DEPTH_LIMIT {
            return None;
        }
        let mut command = Simple::default();
        while let Some(&next) = self.rest.peek() {
            match next {
                ' ' | '\t' => drop(self.rest.next()),
                '#' => while self.rest.next_if(|&c| c != '\n').is_some() {},
                '<' | '>' => self.redirection(&mut command, closer, depth)?,
                _ if Some(next) == closer || "\n;&|()".contains(next) => {
                    self.rest.next();
                    if next == '&' && self.rest.peek() == Some(&'>') {
                        continue;
                    }
                    self.end(mem::take(&mut command));
                    match next {
                        _ if Some(next) == closer => return Some(()),
                        '(' => self.list(Some(')'), depth + 1)?,
                        '\n' => self.read_heredocs(depth)?,
                        _ => {}
                    }
                }
                _ => {
                    let (word, is_quoted) = self.word(closer, depth)?;
                    let is_descriptor =
                        word.parse::<u8>().is_ok() && self.rest.peek().is_some_and(|c| "<>".contains(*c));
                    command.words.extend((!is_descriptor && (is_quoted || !word.is_empty())).then_some(word));
                }
            }
        }
        self.end(command);
        Some(())
    }

    fn end(&mut self, Simple { words, outputs }: Simple) {
        let sets_variable = |word: &str| {
            word.split_once('=')
                .is_some_and(|(name, _)| name.chars().all(|c| c.is_alphanumeric() || c == '_'))
        };
        let mut words: Vec<_> = words
            .into_iter()
            .skip_while(|word| KEYWORDS.contains(&word.as_str()) || sets_variable(word))
            .collect();
        if words.first().is_some_and(|first| first == "for") {
            words.clear();
        }
        if !words.is_empty() || !outputs.is_empty() {
            self.found.push(Simple { words, outputs });
        }
    }

    fn redirection(&mut self, command: &mut Simple, closer: Option<char>, depth: usize) -> Option<()> {
        let operator: String = std::iter::from_fn(|| self.rest.next_if(|c| "<>&|-".contains(*c))).collect();
        while self.rest.next_if(|c| " \t".contains(*c)).is_some() {}
        if self.rest.next_if_eq(&'(').is_some() {
            return self.list(Some(')'), depth + 1);
        }
        if operator.ends_with("&-") {
            return Some(());
        }
        let (target, is_quoted) = self.word(closer, depth)?;
        match operator.as_str() {
            "<<" | "<<-" => self.heredocs.push((target, !is_quoted)),
            ">" | ">|" | ">>" => command.outputs.push((target, operator == ">>")),
            _ => {}
        }
        Some(())
    }

    fn read_heredocs(&mut self, depth: usize) -> Option<()> {
        for (mark, is_expanded) in mem::take(&mut self.heredocs) {
            while self.rest.peek().is_some() {
                let line: String = self.rest.by_ref().take_while(|&c| c != '\n').collect();
                if line.trim_start_matches('\t') == mark {
                    break;
                }
                let mut inner =
                    Reader { rest: line.chars().peekable(), found: Vec::new(), heredocs: Vec::new() };
                if is_expanded {
                    inner.quoted(None, &mut String::new(), depth)?;
                }
                self.found.append(&mut inner.found);
            }
        }
        Some(())
    }

    /// A word without its quotes, and whether it had any.
    fn word(&mut self, closer: Option<char>, depth: usize) -> Option<(String, bool)> {
        let (mut word, mut is_quoted) = (String::new(), false);
        while let Some(c) = self.rest.next_if(|&c| Some(c) != closer && !" \t\n;&|()<>".contains(c)) {
            is_quoted |= matches!(c, '\'' | '"') || (c == '\\' && self.rest.peek() != Some(&'\n'));
            match c {
                '\'' => word.extend(self.rest.by_ref().take_while(|&c| c != '\'')),
                '"' => self.quoted(Some('"'), &mut word, depth)?,
                '$' if self.rest.next_if_eq(&'\'').is_some() => {
                    while let Some(c) = self.rest.next().filter(|&c| c != '\'') {
                        word.extend(if c == '\\' { self.rest.next() } else { Some(c) });
                    }
                }
                _ => self.character(c, &mut word, depth)?,
            }
        }
        Some((word, is_quoted))
    }

    fn quoted(&mut self, quote: Option<char>, word: &mut String, depth: usize) -> Option<()> {
        while let Some(c) = self.rest.next().filter(|&c| Some(c) != quote) {
            self.character(c, word, depth)?;
        }
        Some(())
    }

    /// What a substitution prints is unknown, so it leaves a `$` in the word.
    fn character(&mut self, c: char, word: &mut String, depth: usize) -> Option<()> {
        match c {
            '\\' => {
                word.extend(self.rest.next().filter(|&c| c != '\n'));
                return Some(());
            }
            '`' => self.list(Some('`'), depth + 1)?,
            '$' if self.rest.next_if_eq(&'(').is_some() => match self.rest.peek() {
                Some('(') => self.arithmetic(depth + 1)?,
                _ => self.list(Some(')'), depth + 1)?,
            },
            _ => {
                word.push(c);
                return Some(());
            }
        }
        word.push('$');
        Some(())
    }

    fn arithmetic(&mut self, depth: usize) -> Option<()> {
        let mut open = (depth <= DEPTH_LIMIT).then_some(1)?;
        while open > 0 {
            match self.rest.next() {
                Some('(') => open += 1,
                Some(')') => open -= 1,
                Some(c) => self.character(c, &mut String::new(), depth)?,
                None => break,
            }
        }
        Some(())
    }
}
