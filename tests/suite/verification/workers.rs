//! The `workers` setting in a build that has no Temporal. `tests/outside/workers` has the workers themselves.

use crate::support::World;

fn entry(project: &str, rest: &str) -> String {
    format!("workers:\n  - project: {project}\n    token: {}\n    {rest}\n", "ab".repeat(32))
}

#[test]
fn workers_are_refused_with_the_way_to_get_them() {
    let world = World::new().agent(&[]);
    world.ork(&["thread", "new", "one", "--mode", "fast"]).ok();
    let baseline = ["verify", "one", "--baseline"];
    world.settings(&entry("~/another", "server: localhost:7233"));
    world.ork(&baseline).ok();

    world.settings(&entry(world.repo.to_str().unwrap(), "server: localhost:7233"));
    for command in [&["worker"][..], &["worker", "setup", "localhost:7233"], &baseline] {
        let refusal = world.ork(command).exits(2).stderr;
        assert!(refusal.contains("built without it") && refusal.contains("--features temporal"), "{refusal}");
    }

    world.ork(&["worker", "leave"]).ok();
    world.ork(&baseline).ok();
}

#[test]
fn a_wrong_entry_is_named_by_its_line_and_never_shows_the_token() {
    let world = World::new();
    for (settings, cause) in [
        (entry("~/shop", "server: localhost"), "not an address"),
        (entry("~/shop", "server: localhost:7233\n    silence: 1s"), "at least 5s"),
        (entry("~/shop", "server: localhost:7233").replace("ababab\n", "\n"), "64 hex digits"),
    ] {
        world.settings(&settings);
        let refusal = world.ork(&["thread", "list"]).exits(2).stderr;
        assert!(refusal.contains(cause) && refusal.contains("settings.yaml:"), "{refusal}");
        assert!(!refusal.contains("abab"), "{refusal}");
    }
}
