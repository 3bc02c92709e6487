//! Report files: JUnit XML in any of the layouts that runners write, and the JSON of Jest, which writes no JUnit.

use roxmltree::{Document, Node, ParsingOptions};
use serde::Deserialize;

use super::{SEPARATOR, Tests, without_parameters};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestReport {
    test_results: Vec<JestFile>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestFile {
    name: String,
    status: String,
    assertion_results: Vec<JestTest>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestTest {
    full_name: String,
    status: String,
}

impl Tests {
    /// `None` unless the text is a report. `root` is the tree that the tests ran in, and no part of their names.
    pub fn from_report(text: &str, root: &str) -> Option<Self> {
        let text = text.trim_start_matches('\u{feff}').replace(&format!("{root}/"), "");
        if text.starts_with('{') { Self::from_jest(&text) } else { Self::from_junit(&text) }
    }

    fn from_jest(json: &str) -> Option<Self> {
        let mut tests = Self::default();
        for file in serde_json::from_str::<JestReport>(json).ok()?.test_results {
            let failed_before = tests.failed;
            for test in
                file.assertion_results.iter().filter(|test| ["passed", "failed"].contains(&&*test.status))
            {
                tests.record(&file.name, &test.full_name, test.status == "passed");
            }
            if file.status == "failed" && tests.failed == failed_before {
                tests.record(&file.name, "(the file)", false);
            }
        }
        Some(tests)
    }

    fn from_junit(xml: &str) -> Option<Self> {
        let options = ParsingOptions { nodes_limit: 5_000_000, ..ParsingOptions::default() };
        let document = Document::parse_with_options(xml, options).ok()?;
        if !document.root_element().tag_name().name().starts_with("testsuite") {
            return None;
        }
        let mut tests = Self::default();
        for case in document.descendants().filter(|node| node.has_tag_name("testcase")) {
            let has = |tag| case.children().any(|child| child.has_tag_name(tag));
            if !has("skipped") {
                let name = without_parameters(case.attribute("name").unwrap_or_default());
                tests.record(&suite(case), name, !has("failure") && !has("error"));
            }
        }
        Some(tests)
    }
}

/// node gives every test the class `test`, and tells them apart by the suites around them.
fn suite(case: Node) -> String {
    match case.attribute("classname") {
        Some(class) if !class.is_empty() && class != "test" => class.to_owned(),
        _ => {
            let suites = case.ancestors().filter(|node| node.has_tag_name("testsuite"));
            let mut names: Vec<_> = suites.filter_map(|suite| suite.attribute("name")).collect();
            names.reverse();
            names.join(SEPARATOR)
        }
    }
}
