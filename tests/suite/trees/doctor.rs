//! `ork doctor`'s findings.

use ork::app::doctor::{self, Finding, State};

use crate::support::{ORK, World};

fn troubles(world: &World) -> Vec<Finding> {
    let mut findings = doctor::examine(&world.repo, &world.env, ORK.as_ref());
    // These two depend on the machine.
    findings
        .retain(|finding| finding.state != State::Holds && !["sandbox", "disk"].contains(&finding.subject));
    findings
}

#[test]
fn a_sound_project_has_no_trouble_and_is_left_as_it_was() {
    let world = World::new().agent(&[]);
    assert_eq!(troubles(&world), []);
    assert!(!world.state().exists());
    let findings = doctor::examine(&world.repo, &world.env, ORK.as_ref());
    let sandbox = findings.iter().find(|finding| finding.subject == "sandbox").unwrap();
    assert_eq!(sandbox.state == State::Holds, World::confines(), "{sandbox:?}");
}

#[test]
fn a_command_with_no_name_is_not_taken_for_claude() {
    let world = World::new();
    world.write("orkastery.yaml", "verify: {test: 'true'}\nruntime: {command: cat}\n");
    world.commit_and_push("Set up ork");
    assert_eq!(troubles(&world), []);
}

#[test]
fn each_trouble_is_named() {
    let cases = [
        ("rm ~/.gitconfig", "identity", State::Blocks, "no name and email"),
        ("git remote remove origin", "remote", State::Blocks, "needs a remote"),
        ("echo 'paralel: 2' >>orkastery.yaml", "manifest", State::Blocks, "parallel"),
        ("echo 'parallel: 2' >>orkastery.yaml", "manifest", State::Warns, "differs"),
        (
            "echo 'prepare: cd . && no-such-tool' >>orkastery.yaml; git commit -qam x",
            "checks",
            State::Warns,
            "no-such-tool",
        ),
        ("rm ../bin/agent", "runtime", State::Blocks, "agent"),
        ("echo 'theme: [' >>~/.config/ork/settings.yaml", "settings", State::Blocks, "settings.yaml"),
        (
            "printf '#!/bin/sh\\necho git version 2.9.5' >../bin/git; chmod +x ../bin/git",
            "git",
            State::Blocks,
            "too old",
        ),
        ("rm -rf .git", "project", State::Warns, "no git repository"),
    ];
    for (damage, subject, state, words) in cases {
        let world = World::new().agent(&[]);
        assert!(world.command("sh").args(["-c", damage]).status().unwrap().success());
        let found = troubles(&world);
        let first = found.first().unwrap_or_else(|| panic!("{damage} went unnoticed"));
        assert!(
            (first.subject, first.state) == (subject, state) && first.text.contains(words),
            "{damage}: {found:#?}"
        );
    }
}
