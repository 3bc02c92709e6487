//! Input past a limit of `docs/limits.md` is refused, by a binary that has far less memory than the input takes.

use std::{fs::File, path::Path, process::Command};

use crate::support::{ORK, Output, World};

const MEMORY_KIB: u32 = 512 * 1024;
const HUGE: u64 = 4 << 30;
const REQUEST_LIMIT: usize = 256 * 1024;

/// The pool that it starts has the same cap.
fn capped(world: &World, args: &[&str]) -> Command {
    let mut command = world.command("sh");
    command.args(["-c", &format!("ulimit -d {MEMORY_KIB}; exec \"$@\""), "sh", ORK]).args(args);
    command
}

fn run(world: &World, args: &[&str]) -> Output {
    Output::of(&mut capped(world, args), "")
}

/// Runs with a standard input that never ends.
fn flooded(world: &World, args: &[&str]) -> Output {
    let ran = capped(world, args).stdin(File::open("/dev/zero").unwrap()).output().unwrap();
    let [stdout, stderr] = [ran.stdout, ran.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
    Output { code: ran.status.code().unwrap_or(-1), stdout, stderr }
}

/// The file is sparse, and so takes no disk.
fn write_huge(world: &World, path: impl AsRef<Path>) {
    File::create(world.write(path, "")).unwrap().set_len(HUGE).unwrap();
}

#[track_caller]
fn assert_refused(output: Output, cause: &str) {
    let said = format!("{}{}", output.stdout, output.stderr);
    assert!(matches!(output.code, 1 | 2) && said.contains(cause) && said.contains("next: "), "{output:#?}");
}

#[test]
fn a_request_is_kept_whole_up_to_its_limit_and_refused_past_it() {
    let world = World::new();
    let request = "x".repeat(REQUEST_LIMIT);
    world.write("past.md", format!("{request}x"));
    write_huge(&world, "huge.md");
    assert_refused(run(&world, &["thread", "new", "past.md"]), "over 256 KiB");
    assert_refused(run(&world, &["thread", "new", "huge.md"]), "over 256 KiB");
    assert_refused(flooded(&world, &["thread", "new", "-"]), "over 256 KiB");
    assert_refused(run(&world, &["thread", "new", "read it", "--attach", "huge.md"]), "over 20 MiB");
    assert_eq!(world.json(&["ledger", "verify"])["events"], 0);

    world.write("full.md", &request);
    run(&world, &["thread", "new", "full.md"]).ok();
    assert!(world.ork(&["ledger", "export"]).ok().stdout.contains(&request));
}

#[test]
fn a_huge_file_is_refused_by_name() {
    let world = World::new();
    world.ork(&["docs", "init"]).ok();
    let settings = ork::config::UserDirs::of(&world.env).unwrap().settings_file();
    let readers: [(&str, &[&str], &str); 7] = [
        ("orkastery.yaml", &["thread", "new", "go"], "orkastery.yaml is over 256 KiB"),
        (".ork/workflows/own.yaml", &["workflow", "check"], "own.yaml is over 256 KiB"),
        (".ork/prompts/go.md", &["workflow", "check"], "go.md is over 256 KiB"),
        (".ork/squads/own.yaml", &["squad", "show", "own"], "own.yaml is over 256 KiB"),
        (".ork/visions/shop.md", &["thread", "new", "--workflow", "vision"], "shop.md is over 256 KiB"),
        ("docs/roadmap/RM-001.md", &["docs", "verify"], "RM-001.md:1: page.invalid: the file is over 1 MiB"),
        (settings.to_str().unwrap(), &["thread", "list"], "settings.yaml is over 256 KiB"),
    ];
    for (file, args, cause) in readers {
        write_huge(&world, file);
        assert_refused(run(&world, args), cause);
        std::fs::remove_file(world.repo.join(file)).unwrap();
    }
}

#[test]
fn a_small_manifest_that_would_grow_in_memory_is_refused() {
    let world = World::new();
    let aliased = format!("protected: [&long {}{}]", "x".repeat(200_000), ", *long".repeat(90));
    let nested = format!("protected: {}", "[".repeat(100_000));
    for manifest in [aliased, nested] {
        world.write("orkastery.yaml", manifest);
        assert_refused(run(&world, &["thread", "new", "go"]), "orkastery.yaml:1: ");
    }
}

#[test]
fn a_prompt_that_never_ends_stops_its_thread_and_not_the_pool() {
    let world = World::new().agent(&[]);
    let endless =
        "{% for a in range(100000) %}{% for b in range(100000) %}{{ request }}{% endfor %}{% endfor %}";
    world.write(".ork/prompts/go.md", endless);
    assert_refused(
        run(&world, &["run", &"word ".repeat(10_000), "--mode", "fast"]),
        "cannot render the prompt",
    );
}
