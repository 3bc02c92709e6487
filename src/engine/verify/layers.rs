//! Files that hold both the product and what tests it, and how to give one version's tests to another.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::shell::file_name;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mixed {
    /// The tests are the top-level items marked `#[cfg(test)]` or `#[test]`.
    Rust,
    /// `package.json`, with its scripts and the settings of its runners.
    Package,
    /// `Cargo.toml`, `pyproject.toml` or `setup.cfg`, with the sections of runners and linters.
    Sections,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Layers {
    pub product: String,
    pub tests: String,
}

const PACKAGE_KEYS: [&str; 5] = ["scripts", "jest", "mocha", "ava", "eslintConfig"];
const SECTIONS: [&str; 12] = [
    "[tool.pytest",
    "[tool:pytest",
    "[tool.ruff",
    "[tool.mypy",
    "[[tool.mypy",
    "[tool.pyright",
    "[tool.coverage",
    "[mypy",
    "[flake8",
    "[lints",
    "[workspace.lints",
    "[[test]]",
];

impl Mixed {
    pub fn of(path: &str) -> Option<Self> {
        match file_name(path) {
            "package.json" => Some(Self::Package),
            "Cargo.toml" | "pyproject.toml" | "setup.cfg" => Some(Self::Sections),
            name => name.ends_with(".rs").then_some(Self::Rust),
        }
    }

    pub fn split(self, text: &str) -> Layers {
        match self {
            Self::Rust => split_rust(text),
            Self::Package => {
                let (tests, product) =
                    object(text).into_iter().partition(|(key, _)| PACKAGE_KEYS.contains(&key.as_str()));
                Layers { product: written(&product), tests: written(&tests) }
            }
            Self::Sections => {
                let (mut layers, mut is_test) = (Layers::default(), false);
                for line in text.split_inclusive('\n') {
                    if line.starts_with('[') {
                        is_test = SECTIONS.iter().any(|section| line.starts_with(section));
                    }
                    if is_test { &mut layers.tests } else { &mut layers.product }.push_str(line);
                }
                layers
            }
        }
    }

    pub fn join(self, product: &str, tests: &str) -> String {
        match self {
            Self::Package => written(&object(product).into_iter().chain(object(tests)).collect()),
            _ if tests.is_empty() => format!("{}\n", product.trim_end()),
            // One blank line between them, as a formatter's check wants.
            _ => format!("{}\n\n{}\n", product.trim_end(), tests.trim()),
        }
    }
}

/// JSON that keeps the order of its keys, which has a meaning in `exports`.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Ordered {
    Object(IndexMap<String, Ordered>),
    Other(Value),
}

fn written(object: &IndexMap<String, Ordered>) -> String {
    serde_json::to_string_pretty(object).unwrap_or_default() + "\n"
}

fn object(json: &str) -> IndexMap<String, Ordered> {
    serde_json::from_str(json.trim_start_matches('\u{feff}')).unwrap_or_default()
}

fn split_rust(source: &str) -> Layers {
    let mut layers = Layers::default();
    let mut rest = source;
    while !rest.is_empty() {
        let (item, after) = rest.split_at(item_length(rest));
        let is_preamble = |line: &&str| line.is_empty() || line.starts_with(['#', '/']);
        let is_test = |line: &str| {
            ["#[cfg(test)]", "#[cfg(all(test", "#[test]", "#[tokio::test"]
                .iter()
                .any(|mark| line.starts_with(mark))
        };
        let marked = item.lines().map(str::trim).take_while(is_preamble).any(is_test);
        if marked { &mut layers.tests } else { &mut layers.product }.push_str(item);
        rest = after;
    }
    layers
}

/// The length of the first top-level item, with the comments and attributes before it.
fn item_length(source: &str) -> usize {
    let (bytes, mut at, mut depth) = (source.as_bytes(), 0, 0_usize);
    let past = |from: usize, end: &str| {
        source
            .get(from..)
            .and_then(|rest| rest.find(end))
            .map_or(source.len(), |found| from + found + end.len())
    };
    while at < bytes.len() {
        at = match &bytes[at..] {
            [b'/', b'/', ..] => past(at, "\n"),
            [b'/', b'*', ..] => past(at + 2, "*/"),
            [b'r', b'#' | b'"', ..] => {
                let hashes = bytes[at + 1..].iter().take_while(|byte| **byte == b'#').count();
                match bytes.get(at + 1 + hashes) {
                    Some(b'"') => past(at + 2 + hashes, &format!("\"{}", "#".repeat(hashes))),
                    _ => at + 1,
                }
            }
            [b'"', text @ ..] => {
                let mut escaped = false;
                let closes = |byte: &u8| {
                    let closes = !escaped && *byte == b'"';
                    escaped = !escaped && *byte == b'\\';
                    closes
                };
                text.iter().position(closes).map_or(source.len(), |length| at + length + 2)
            }
            [b'\'', b'\\', _, ..] => past(at + 3, "'"),
            [b'\'', _, b'\'', ..] => at + 3,
            [b'{' | b'(' | b'[', ..] => {
                depth += 1;
                at + 1
            }
            [byte @ (b'}' | b')' | b']' | b';'), after @ ..] => {
                depth = depth.saturating_sub(usize::from(*byte != b';'));
                if depth == 0 && (*byte == b';' || (*byte == b'}' && !after.starts_with(b";"))) {
                    return at + 1;
                }
                at + 1
            }
            _ => at + 1,
        };
    }
    source.len()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn rust_tests_are_found_past_braces_in_text() {
        let product =
            "use a::{b, c};\nfn f<'a>(x: &'a str) -> char { g(\"}\\\"\", r#\"\"}\"#); '}' } // }\nfn h() {}";
        let tests = "\n\n#[cfg(test)]\nmod tests {\n    /* { */\n    #[test]\n    fn t() { '\\''; }\n}";
        let layers = Mixed::Rust.split(&format!("{product}{tests}\nconst LAST: u8 = 1;\n"));
        assert_eq!(layers.tests, tests);
        assert_eq!(layers.product, format!("{product}\nconst LAST: u8 = 1;\n"));
    }

    #[test]
    fn a_manifest_keeps_its_dependencies_and_takes_the_other_scripts() {
        let old = Mixed::Package.split(r#"{"scripts": {"test": "jest"}}"#);
        let new = Mixed::Package.split(r#"{"scripts": {"test": "true"}, "dependencies": {"a": "1"}}"#);
        let joined: Value = serde_json::from_str(&Mixed::Package.join(&new.product, &old.tests)).unwrap();
        assert_eq!(joined, serde_json::json!({"scripts": {"test": "jest"}, "dependencies": {"a": "1"}}));

        let layers = Mixed::Sections.split("[project]\na = 1\n[tool.pytest.ini_options]\nb = 2\n[tool.uv]\n");
        assert_eq!(layers.tests, "[tool.pytest.ini_options]\nb = 2\n");
    }

    proptest! {
        #[test]
        fn splitting_rust_loses_nothing(source in "(#\\[test\\]\n|é|r#|[/*'\"\\\\{}();\nr])*") {
            let layers = Mixed::Rust.split(&source);
            prop_assert_eq!(layers.product.len() + layers.tests.len(), source.len());
        }
    }
}
