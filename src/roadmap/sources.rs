//! Looks up the sources, contracts and commands that a page names. It runs none of them.
//!
//! Each file is read once, however many pages name it.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{
    Rule,
    files::{self, Files, SOURCE_BYTE_LIMIT},
    page::Command,
};

/// The rule that is broken, and how.
pub type Miss = (Rule, String);

/// Programs whose first argument is a script.
const INTERPRETERS: [&str; 8] = ["sh", "bash", "python", "python3", "node", "ruby", "perl", "php"];
const HASH_COMMENTS: [&str; 12] =
    ["py", "sh", "bash", "rb", "pl", "r", "ex", "exs", "toml", "yaml", "yml", "graphql"];

pub struct Sources<'a> {
    files: &'a Files,
    words: HashMap<String, Result<HashSet<String>, String>>,
    data: HashMap<String, Result<Value, String>>,
    targets: HashMap<&'static str, HashSet<String>>,
}

impl<'a> Sources<'a> {
    pub fn new(files: &'a Files) -> Self {
        Self { files, words: HashMap::new(), data: HashMap::new(), targets: HashMap::new() }
    }

    /// `path` or `path#symbol`.
    pub fn source(&mut self, named: &str) -> Result<(), Miss> {
        let (path, symbol) = self.file(named).map_err(|why| (Rule::SourceMissing, why))?;
        symbol.map_or(Ok(()), |symbol| self.symbol(path, symbol)).map_err(|why| (Rule::SymbolMissing, why))
    }

    /// The same, or `path#/json/pointer` in a JSON or YAML file.
    pub fn contract(&mut self, named: &str) -> Result<(), Miss> {
        let found = self.file(named).and_then(|(path, inside)| match inside {
            Some(pointer) if pointer.starts_with('/') => {
                let found = self.data(&path)?.pointer(pointer);
                found.map(drop).ok_or_else(|| format!("{path} has nothing at `{pointer}`"))
            }
            Some(symbol) => self.symbol(path, symbol),
            None => Ok(()),
        });
        found.map_err(|why| (Rule::ContractMissing, why))
    }

    pub fn command(&mut self, Command { run, source }: &Command) -> Result<(), Miss> {
        let found = match source {
            Some(source) => self.source(source).map_err(|(_, why)| why),
            None => self.definition(run),
        };
        found.map_err(|why| (Rule::CommandMissing, format!("`{run}`: {why}")))
    }

    fn definition(&mut self, run: &str) -> Result<(), String> {
        let words = shlex::split(run).unwrap_or_default();
        let is_name = |word: &str| !word.starts_with('-') && !word.contains('=');
        match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            [script, ..] if script.contains('/') && is_name(script) => self.file(script).map(drop),
            [program, script, ..] if INTERPRETERS.contains(&program) && is_name(script) => {
                self.file(script).map(drop)
            }
            ["npm" | "pnpm" | "yarn" | "bun", "run", script, ..]
            | ["npm" | "pnpm" | "yarn", script @ ("test" | "start"), ..]
                if is_name(script) =>
            {
                self.file("package.json")?;
                let found = self.data("package.json")?["scripts"].get(script);
                found.map(drop).ok_or_else(|| format!("package.json has no script `{script}`"))
            }
            ["make", target, ..] if is_name(target) => {
                self.target(&["GNUmakefile", "makefile", "Makefile"], target)
            }
            ["just", recipe, ..] if is_name(recipe) => {
                self.target(&[".justfile", "Justfile", "justfile"], recipe)
            }
            _ => {
                Err("ork cannot tell where this is defined: write it as {run: COMMAND, source: FILE#SYMBOL}"
                    .into())
            }
        }
    }

    /// The path of a file or folder that exists, and what follows its `#`.
    fn file<'n>(&self, named: &'n str) -> Result<(String, Option<&'n str>), String> {
        let existing = |path| files::resolve("", path).filter(|path| self.files.has(path));
        if let Some(path) = existing(named) {
            return Ok((path, None));
        }
        let splits = named.match_indices('#').map(|(at, _)| (&named[..at], &named[at + 1..]));
        let found = splits.clone().find_map(|(path, inside)| Some((existing(path)?, Some(inside))));
        found.ok_or_else(|| {
            format!("{} is not in the repository", splits.clone().next_back().map_or(named, |(path, _)| path))
        })
    }

    /// Each word of `Type::method` must be in the file, outside its comments.
    fn symbol(&mut self, path: String, symbol: &str) -> Result<(), String> {
        let read = || self.files.text(&path, SOURCE_BYTE_LIMIT).map(|text| code_words(&path, &text));
        let known = self.words.entry(path.clone()).or_insert_with(read).as_ref();
        let known = known.map_err(|why| format!("{path} {why}"))?;
        let is_there = words(symbol).next().is_some() && words(symbol).all(|word| known.contains(word));
        is_there.then_some(()).ok_or_else(|| format!("{path} has no `{symbol}`"))
    }

    fn data(&mut self, path: &str) -> Result<&Value, String> {
        let read = || {
            let text = self.files.text(path, SOURCE_BYTE_LIMIT)?;
            let text = text.trim_start_matches('\u{feff}');
            // An API's description is often far larger than the files that `config::yaml` takes.
            let parsed = match files::has_extension(path, &["json"]) {
                true => serde_json::from_str(text).map_err(|error| error.to_string()),
                false => {
                    serde_saphyr::from_str_with_options(text, serde_saphyr::options! { with_snippet: false })
                        .map_err(|error| error.to_string())
                }
            };
            parsed.map_err(|error| format!("is not JSON or YAML: {error}"))
        };
        let data = self.data.entry(path.to_owned()).or_insert_with(read);
        data.as_ref().map_err(|why| format!("{path} {why}"))
    }

    /// A rule of the first of these files that exists.
    fn target(&mut self, candidates: &[&'static str; 3], target: &str) -> Result<(), String> {
        let file = candidates.iter().find(|file| self.files.has(file));
        let file = *file.ok_or_else(|| format!("the repository has no {}", candidates[2]))?;
        let read = || {
            rules(&self.files.text(file, SOURCE_BYTE_LIMIT).unwrap_or_default(), file.ends_with("ustfile"))
        };
        self.targets.entry(file).or_insert_with(read).contains(target).then_some(()).ok_or_else(|| {
            format!("{file} has no `{target}`; if another file defines it, write {{run: COMMAND, source: FILE#SYMBOL}}")
        })
    }
}

/// The names before the colons of a Makefile or, where the rest are parameters, a justfile.
fn rules(text: &str, has_parameters: bool) -> HashSet<String> {
    let lines =
        text.trim_start_matches('\u{feff}').lines().filter(|line| !line.starts_with(['\t', ' ', '#']));
    let heads = lines.filter_map(|line| line.split_once(':')).filter(|(_, rest)| !rest.starts_with('='));
    let heads = heads.filter(|(head, _)| has_parameters || !head.contains('='));
    let names =
        heads.flat_map(|(head, _)| head.split_whitespace().take(if has_parameters { 1 } else { usize::MAX }));
    names.map(|name| name.trim_start_matches('@').to_owned()).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// A name that lives on only in a comment is gone. A comment is known by the start of its line, or by a
/// mark between spaces.
fn code_words(path: &str, text: &str) -> HashSet<String> {
    let (openings, trailing): (&[&str], _) = match path {
        _ if files::has_extension(path, &["md", "txt", "json"]) => (&[], None),
        _ if files::has_extension(path, &HASH_COMMENTS) => (&["#"], Some(" # ")),
        _ if files::has_extension(path, &["sql", "lua", "hs"]) => (&["--"], Some(" -- ")),
        _ => (&["//", "/*", "* ", "# "], Some(" // ")),
    };
    let lines =
        text.lines().map(str::trim_start).filter(|line| !openings.iter().any(|mark| line.starts_with(mark)));
    let code =
        lines.map(|line| trailing.and_then(|mark| line.split_once(mark)).map_or(line, |(code, _)| code));
    code.flat_map(words).collect::<HashSet<_>>().into_iter().map(String::from).collect()
}
