//! The README's examples run, and the commands that the docs and the help show exist.

use std::{fs, path::Path};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use crate::{
    support::{ORK, World},
    tui::pty::{ENTER, Pty},
};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The lines of a page's `sh` blocks, and its code spans.
fn examples(page: &Path) -> (Vec<String>, Vec<String>) {
    let (mut lines, mut spans, mut in_block) = (Vec::new(), Vec::new(), false);
    for event in Parser::new(&fs::read_to_string(page).unwrap()) {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => in_block = &*language == "sh",
            Event::End(TagEnd::CodeBlock) => in_block = false,
            Event::Text(text) if in_block => lines.extend(text.lines().map(String::from)),
            Event::Code(text) => spans.push(text.into_string()),
            _ => {}
        }
    }
    (lines, spans)
}

#[test]
fn the_readmes_examples_run_in_order() {
    let world = World::new();
    let agent = world.script_agent(&[]);
    let tested_by_ci = [".ci/run", "tests/install"].map(|script| Path::new(ROOT).join(script));
    let tested_by_ci = tested_by_ci.map(|script| fs::read_to_string(script).unwrap_or_default()).concat();
    for line in examples(&Path::new(ROOT).join("README.md")).0 {
        let words = shlex::split(&line).unwrap();
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let on_a_terminal = |args: &[&str]| Pty::spawn(&[&[ORK], args].concat(), &world.repo, &world.env);
        match words[..] {
            [] => {}
            ["ork"] => assert_eq!(on_a_terminal(&[]).wait_for("? help").send("q").exit(), 0),
            ["ork", "init"] => {
                // As the text around it says: pick another agent, and commit what was written.
                world.ork(&["init"]).ok();
                world.ork(&["setup", "--runtime", "command", "--command", agent.to_str().unwrap()]).ok();
                world.commit_and_push("ork init");
            }
            ["ork", "run", request] if !request.contains('#') => {
                let mut run = on_a_terminal(&["run", request]);
                for pauses in 1..=3 {
                    run.wait_until("it pauses", |seen| {
                        String::from_utf8_lossy(&seen.raw).matches("Enter for later").count() == pauses
                    });
                    run.send("a").send(ENTER);
                }
                assert_eq!(run.exit(), 0);
            }
            ["ork", ref args @ ..] | ["cargo", "run", "--", ref args @ ..] => drop(world.ork(args).ok()),
            ["cargo", verb @ ("test" | "install"), ..] => {
                assert!(tested_by_ci.contains(&format!("cargo {verb} ")))
            }
            _ => panic!("this test does not know how to run `{line}`"),
        }
    }
    assert_eq!(world.remote_git(&["show", "main:greet.sh"]), "echo hello!");
}

/// The first subcommand or long flag of an example that ork does not have. Placeholders and values pass.
fn unknown_word<'a>(ork: &clap::Command, example: &'a str) -> Option<&'a str> {
    let mut command = ork;
    let words = example.split(['"', '\'', '#', '|', '&', ';', '>']).next()?.split_whitespace().skip(1);
    words.take_while(|word| *word != "--").map(|word| word.trim_matches(['[', ']', ','])).find(|word| {
        if let Some(flag) = word.strip_prefix("--").and_then(|flag| flag.split('=').next()) {
            let names = command
                .get_arguments()
                .flat_map(|arg| [arg.get_all_aliases().unwrap_or_default(), Vec::from_iter(arg.get_long())]);
            return !names.flatten().any(|name| name == flag);
        }
        let found = command.find_subcommand(word).map(|inner| command = inner);
        let is_plain = word.starts_with(|c: char| c.is_ascii_lowercase());
        found.is_none() && is_plain && command.get_positionals().next().is_none() && command.has_subcommands()
    })
}

fn help_examples(command: &clap::Command) -> Vec<String> {
    let help = command.get_after_help().map_or_default(ToString::to_string);
    let lines = help.lines().filter(|_| help.starts_with("Example"));
    let own = lines.filter_map(|line| Some(line[line.find("ork ")?..].to_owned()));
    own.chain(command.get_subcommands().flat_map(help_examples)).collect()
}

#[test]
fn every_command_and_flag_that_the_manual_shows_exists() {
    let mut ork = ork::cli::command();
    ork.build();
    assert_eq!(unknown_word(&ork, "ork thread lisp"), Some("lisp"));
    assert_eq!(unknown_word(&ork, "ork run REQUEST [--mood M]"), Some("--mood"));

    let docs = fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.extension().is_some_and(|end| end == "md"));
    let mut shown = help_examples(&ork);
    for page in pages.chain(["README.md", "SECURITY.md"].map(|name| Path::new(ROOT).join(name))) {
        let (lines, spans) = examples(&page);
        shown.extend(lines.into_iter().chain(spans).filter(|example| example.starts_with("ork ")));
    }
    assert!(shown.len() > 100, "the examples are no longer found");
    let wrong =
        shown.iter().filter_map(|example| Some(format!("`{}` in `{example}`", unknown_word(&ork, example)?)));
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}
