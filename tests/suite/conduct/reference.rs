//! The generated pages are current, and imports point down only.

use std::fmt::Write;

use ork::model::Reason;
use strum::IntoEnumIterator;

use crate::config::assert_current;

#[test]
fn the_reasons_page_is_current() {
    let mut page = "# Reasons\n\n<!-- Generated from the code. `UPDATE_DOCS=1 cargo test reference` writes it anew. -->\n\n\
        Every stop has one of these reasons, and every reason one action. [Threads](../threads.md#when-a-thread-stops) explains the actions.\n\n\
        | reason | action | exit code | meaning |\n| --- | --- | --- | --- |\n"
        .to_owned();
    for reason in Reason::iter() {
        writeln!(
            page,
            "| `{reason}` | {} | {} | {} |",
            reason.action(),
            reason.exit_code(),
            reason.meaning()
        )
        .unwrap();
    }
    assert_current("docs/reference/reasons.md", &page);
}

fn describe(command: &clap::Command, page: &mut String) {
    let mut help = command
        .clone()
        .mut_args(|arg| if arg.get_id() == "json" || arg.get_id() == "help" { arg.hide(true) } else { arg });
    if !command.is_subcommand_required_set() {
        let name = command.get_bin_name().unwrap_or("ork");
        assert!(command.get_after_help().is_some(), "`{name}` has no example");
        let text = help.render_help().to_string();
        let lines: Vec<_> = text.lines().map(str::trim_end).collect();
        write!(page, "\n## {name}\n\n```text\n{}\n```\n", lines.join("\n")).unwrap();
    }
    command.get_subcommands().filter(|sub| !sub.is_hide_set()).for_each(|sub| describe(sub, page));
}

#[test]
fn the_commands_page_is_current() {
    let mut page = "# Commands\n\n<!-- Generated from the code. `UPDATE_DOCS=1 cargo test reference` writes it anew. -->\n\n\
        Every command takes `--json`. [Scripting](../threads.md#scripting) has the output and the exit codes.\n"
        .to_owned();
    let mut ork = ork::cli::command().term_width(110);
    ork.build();
    describe(&ork, &mut page);
    assert_current("docs/reference/commands.md", &page);
}

#[test]
fn imports_point_down_only() {
    let layers: [&[&str]; 9] = [
        &["cli"],
        &["tui", "telegram", "mcp"],
        &["app"],
        &["engine", "roadmap"],
        &["checkout"],
        &["runtime"],
        &["git", "github", "store", "tools", "config"],
        &["process"],
        &["model"],
    ];
    let level = |module: &str| layers.iter().position(|layer| layer.contains(&module));
    let path = regex::Regex::new(r"crate::(\w+)|(?s)use crate::\{(.*?)\};").unwrap();
    let listed = regex::Regex::new(r"(?m)(?:^|, )(?:    )?(\w+)(?:::|,|$)").unwrap();
    let nested = regex::Regex::new(r"\{[^{}]*\}").unwrap();
    let source = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut imports = 0;
    for file in
        walkdir::WalkDir::new(&source).min_depth(2).into_iter().map(|entry| entry.unwrap().into_path())
    {
        let own = file.strip_prefix(&source).unwrap().iter().next().unwrap().to_str().unwrap();
        let text = std::fs::read_to_string(&file).unwrap_or_default();
        for found in path.captures_iter(&text) {
            let mut names = found.get(1).or(found.get(2)).unwrap().as_str().to_owned();
            while nested.is_match(&names) {
                names = nested.replace_all(&names, "").into_owned();
            }
            for name in listed
                .captures_iter(&names)
                .map(|name| name[1].to_owned())
                .filter(|name| name != own && level(name).is_some())
            {
                assert!(level(&name) > level(own), "{} imports {name}", file.display());
                imports += 1;
            }
        }
    }
    assert!(imports > 100, "the patterns no longer find the imports");
}
