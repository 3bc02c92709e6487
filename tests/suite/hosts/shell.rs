//! Completion in a real bash, the help and the manual.

use super::fixture::*;
use crate::support::{ORK, Output, World};

/// What bash offers for the last word, which may be empty.
fn offered(world: &World, line: &str) -> Vec<String> {
    let script = r#"source <(ork completions bash); COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        $(complete -p ork | sed 's/.*-F \([^ ]*\).*/\1/') ork "${@: -1}"; printf '%s\n' "${COMPREPLY[@]}""#;
    let output =
        Output::of(world.command("bash").args(["-c", script, "bash"]).args(line.split(' ')), "").ok();
    assert_eq!(output.stderr, "");
    output
        .stdout
        .lines()
        .filter(|word| !word.is_empty() && !word.starts_with('-'))
        .map(str::to_owned)
        .collect()
}

#[test]
fn bash_completes_commands_threads_codes_and_modes() {
    let mut world = doubtful();
    std::os::unix::fs::symlink(ORK, world.root.join("bin/ork")).unwrap();
    let code = doubt(&world, "mark");
    world.ork(&["thread", "new", "later"]).ok();
    for (line, words) in [
        ("ork adap", "adapter"),
        ("ork adapter install c", "claude-code codex"),
        ("ork thread show ", "mark later"),
        ("ork ship mark l", "later"),
        ("ork run x --after m", "mark"),
        ("ork run x --mode f", "fast"),
        ("ork answer ", &code),
        ("ork questions ", &code),
    ] {
        assert_eq!(offered(&world, line).join(" "), words, "{line}");
    }
    world.repo = world.home.clone();
    assert!(offered(&world, "ork thread show ").is_empty());
}

#[test]
fn the_manual_has_each_command_with_its_options_and_example() {
    let page = World::empty().ork(&["man"]).ok().stdout.replace("\\-", "-");
    has(
        &page,
        &[".TH ork 1", ".SS \"ork thread log\"", "--follow", "ork thread log -f csv-export", "EXIT STATUS"],
    );
    assert!(!page.contains(ork::app::POOL_COMMAND));
}

#[test]
fn the_help_fits_one_screen_and_names_every_command() {
    let world = World::empty();
    let help = world.ork(&["--help"]).ok().stdout;
    // The last line of the screen is the prompt's.
    assert!(help.lines().count() < 24 && help.lines().all(|line| line.chars().count() <= 80), "{help}");
    assert_eq!(world.ork(&[]).ok().stdout, help);
    let all = world.ork(&["help"]).ok().stdout;
    for command in ork::cli::command().get_subcommands().filter(|command| !command.is_hide_set()) {
        assert!(help.split_whitespace().any(|word| word == command.get_name()), "{}", command.get_name());
        has(&all, &[&command.get_about().unwrap().to_string()]);
    }
    has(&world.ork(&["help", "thread", "log"]).ok().stdout, &["Usage: ork thread log", "--follow"]);
    has(&world.ork(&["help", "thread", "lgo"]).exits(2).stderr, &["lgo"]);
}
