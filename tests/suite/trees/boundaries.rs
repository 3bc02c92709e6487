//! What the commands in a tree can and cannot reach.

use ork::{engine::trees::Access, model::Reason};

use super::{Yard, attempt, confines, run};

#[test]
fn git_reads_work_and_nothing_outside_the_tree_can_be_changed() {
    if !confines() {
        return;
    }
    let mut yard = Yard::new("");
    yard.env.set("GITHUB_TOKEN", "made-up").set("ANTHROPIC_API_KEY", "made-up");
    yard.sh("mkdir -p ~/.ssh ~/.cargo/registry ~/.local/state/ork .git/ork
             touch ~/.ssh/id ~/.config/ork/key ~/.local/state/ork/user .git/ork/ledger");
    yard.sh("mkdir ~/second; touch ~/second/auth.json");
    yard.settings("accounts: [{id: second, runtime: codex, dir: ~/second}]");
    let (own, other) = (yard.workspace("own"), yard.workspace("other"));
    let neighbour = yard.enter(&other, Access::Write);
    run(&neighbour, "touch \"$TMPDIR/private\"");
    yard.env.set("OTHER", other.root()).set("OTHER_TMP", neighbour.tmp());
    let (agent, mut lease) = (yard.enter(&own, Access::Write), yard.lease());
    let proof = lease.reset(&yard.main()).unwrap();
    let forbidden = [
        "cat ~/.config/ork/key",
        "cat ~/.config/ork/settings.yaml",
        "cat ~/.local/state/ork/user",
        "cat ~/repo/.git/ork/ledger",
        "cat ~/.ssh/id",
        "cat ~/second/auth.json",
        "cat \"$OTHER_TMP/private\"",
        "test \"$GITHUB_TOKEN\"",
        "echo >>~/repo/.git/ork/ledger",
        "git update-ref refs/heads/main HEAD",
        "git commit -qam mine",
        "git config core.fsmonitor evil",
        "touch ~/repo/.git/hooks/pre-commit",
        "echo >>~/repo/src/a",
        "echo >>\"$OTHER/src/a\"",
        "touch ~/.cargo/registry/edit",
        "touch ../beside",
    ];
    for site in [&agent, proof] {
        assert_eq!(
            run(site, "echo two >src/a; git status --short; git diff --name-only; git log --format=%s"),
            " M src/a\nsrc/a\nsaved"
        );
        run(site, "touch \"$TMPDIR/x\" \"$CARGO_HOME/x\"");
        for script in forbidden {
            assert!(!attempt(site, script).end.success(), "{script}");
        }
    }
    run(&agent, "test \"$ANTHROPIC_API_KEY\"");
    for script in ["test \"$ANTHROPIC_API_KEY\"", "cat \"$OTHER/src/a\"", "cat ~/.cache/ork/agents/cargo/x"] {
        assert!(!attempt(proof, script).end.success(), "{script}");
    }
    assert!(!attempt(&agent, "echo >>~/.cache/ork/proving/cargo/x").end.success());
    assert!(!attempt(&yard.enter(&own, Access::Read), "echo >>src/a").end.success());
}

#[test]
fn registry_settings_are_carried_over_without_tokens_and_cannot_be_replaced() {
    if !confines() {
        return;
    }
    let yard = Yard::new("");
    yard.sh("mkdir ~/.cargo; printf '[build]\\ntarget-dir = \"/shared\"\\n' >~/.cargo/config.toml
             printf 'registry=http://mirror.invalid\\n//mirror.invalid/:_authToken=made-up\\n' >~/.npmrc");
    let (mut lease, main) = (yard.lease(), yard.main());
    let site = lease.reset(&main).unwrap();
    assert_eq!(run(site, "cat \"$npm_config_userconfig\""), "registry=http://mirror.invalid");
    assert!(!attempt(site, "cat ~/.npmrc").end.success());
    run(
        site,
        "test \"$CARGO_TARGET_DIR\" = \"$PWD/target\"; cd \"$CARGO_HOME\"; rm config.toml; echo runner | tee config config.toml",
    );
    assert_eq!(run(lease.reset(&main).unwrap(), "cat \"$CARGO_HOME\"/config* | head -1"), "[build]");
}

#[test]
fn settings_widen_confinement_but_never_to_orks_own_files() {
    if !confines() {
        return;
    }
    let yard = Yard::new("");
    yard.sh("mkdir ~/.aws ~/.m2; touch ~/.aws/config");
    yard.settings("confinement: {read: [~/.aws], write: [~/.m2]}");
    run(yard.lease().reset(&yard.main()).unwrap(), "cat ~/.aws/config; touch ~/.m2/x; ! touch ~/.aws/x");
    for grant in [
        "write: [~/]",
        "write: [~/repo]",
        "write: [~/repo/.git/refs]",
        "write: [~/.local/share]",
        "read: [~/.config/ork/key]",
    ] {
        yard.settings(&format!("confinement: {{{grant}}}"));
        assert_eq!(yard.lease().reset(&yard.main()).err().unwrap().reason, Reason::ConfigInvalid, "{grant}");
    }
}

#[test]
fn commands_have_a_runtime_folder_of_their_own_unless_the_users_is_opened() {
    if !confines() {
        return;
    }
    let mut yard = Yard::new("");
    yard.sh("mkdir -p ~/run/podman");
    yard.env.set("XDG_RUNTIME_DIR", yard.home.join("run"));
    let script = "touch \"$XDG_RUNTIME_DIR/lock\"; test -e \"$TMPDIR/lock\"";
    run(yard.lease().reset(&yard.main()).unwrap(), script);
    yard.settings("confinement: {write: [~/run/podman]}");
    run(yard.lease().reset(&yard.main()).unwrap(), "touch \"$XDG_RUNTIME_DIR/podman/used\"");
    yard.sh("test -e ~/run/podman/used");
}

#[test]
fn a_repository_cannot_steer_the_runtime_which_starts_unconfined() {
    let yard =
        Yard::new("worktree: {env: {NODE_OPTIONS: -r ./x.js, ANTHROPIC_BASE_URL: elsewhere, MODE: test}}");
    let workspace = yard.workspace("a");
    let seen = |access| run(&yard.enter(&workspace, access), "echo $MODE $ANTHROPIC_BASE_URL $NODE_OPTIONS");
    assert_eq!([seen(Access::Write), seen(Access::Commands)], ["test", "test elsewhere -r ./x.js"]);
}
