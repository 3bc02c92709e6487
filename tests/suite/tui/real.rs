//! The real binary and the real engine, driven through a pseudo-terminal.

use std::{env, fs, path::Path};

use chrono::TimeDelta;
use ork::{app::App, model::Activity};
use ratatui::{
    buffer::Buffer,
    layout::Rect,
    style::{Color, Modifier},
};
use rustix::process::Signal;

use super::{
    picture,
    pty::{ENTER, ESC, Pty, Seen},
};
use crate::support::{HONEST_GO, ORK, World, eventually};

pub const FALSE_GO: &str = r#"echo 'echo hello.' > greet.sh
echo '{"summary": "Done", "claims": [{"statement": "greet ends in !", "file": "greet.sh", "command": "sh greet.sh | grep -q !", "criterion": 1}]}'"#;

pub fn open(world: &World) -> Pty {
    let mut tui = Pty::spawn(&[ORK], &world.repo, &world.env);
    tui.wait_for("? help");
    tui
}

fn start<'a>(tui: &'a mut Pty, request: &str) -> &'a mut Pty {
    tui.send("n").wait_for("New thread").send(request).send(ENTER)
}

/// A step that goes on once the test has made a file.
fn gated(world: &World, before: &str, after: &str) -> String {
    format!(
        "{before}\nuntil [ -e '{}' ]; do sleep 0.05; done\n{after}",
        world.root.join("bin/go-on").display()
    )
}

#[test]
fn a_classic_thread_from_request_to_push_by_keyboard() {
    let world = World::new().agent(&[("GO", FALSE_GO)]);
    let mut tui = open(&world);
    start(tui.wait_for("No threads yet"), "add an exclamation mark");
    let has_rung = |seen: &Seen| {
        let raw = String::from_utf8_lossy(&seen.raw);
        // A title ends in the same byte as the bell.
        raw.matches('\x07').count() > raw.matches("\x1b]0;").count()
    };
    tui.wait_for_bytes("(1) ork · repo")
        .wait_until("the bell", has_rung)
        .answer("Approve this goal?", "a")
        .answer("Approve this plan?", "a");
    tui.wait_for("Ship 1 file").wait_for("fix 1/3").wait_for("✓ proven");
    assert_eq!(world.remote_git(&["show", "main:greet.sh"]), "echo hello");
    tui.answer("Ship 1 file", "a").wait_for("shipped to origin/main").wait_for("✓ MASTER");
    assert_eq!(world.remote_git(&["show", "main:greet.sh"]), "echo hello!");
    assert_eq!(tui.send("q").exit(), 0);
    assert!(tui.is_restored());
}

#[test]
fn live_output_is_shown_without_its_escapes_and_the_thread_outlives_the_screen() {
    let world = World::new();
    let go = gated(&world, r"printf 'working \033]0;hijacked\007\033[2Jhard\n'", HONEST_GO);
    let world = world.agent(&[("GO", &go)]);
    let mut tui = open(&world);
    start(&mut tui, "add an exclamation mark #auto").wait_for("working hard");
    assert_eq!(tui.send("q").exit(), 0);
    assert!(!tui.look(|seen| String::from_utf8_lossy(&seen.raw).contains("hijacked")));
    world.write(world.root.join("bin/go-on"), "");
    eventually("it ships", || world.remote_git(&["show", "main:greet.sh"]) == "echo hello!");
}

#[test]
fn the_first_output_has_the_times_of_the_projects_zone() {
    let world = World::new().agent_with("owner: {timezone: Asia/Kathmandu}\n", &[]);
    world.ork(&["run", "--name", "mark", "add an exclamation mark"]).exits(5);
    let app = App::open(&world.repo, &world.env, Path::new(ORK)).unwrap();
    let output = fs::read_to_string(app.output_file(&app.find(Some("mark")).unwrap())).unwrap();
    let Ok(Activity::Phase { at, .. }) = serde_json::from_str(output.lines().next().unwrap()) else {
        panic!("{output}")
    };
    open(&world).wait_for(&(at + TimeDelta::minutes(345)).format("─ %H:%M").to_string());
}

#[test]
fn a_dead_pool_is_shown_and_restarted() {
    let world = World::new();
    let go = gated(&world, "echo working", HONEST_GO);
    let world = world.agent(&[("GO", &go)]);
    world.ork(&["run", "--detach", "add an exclamation mark #auto"]).ok();
    let mut tui = open(&world);
    tui.wait_for("working");
    world.kill_pool();
    tui.wait_for("the pool has died");
    world.write(world.root.join("bin/go-on"), "");
    tui.send("r").wait_for("shipped to origin/main");
}

#[test]
fn a_pool_leaves_while_the_screen_stays_open() {
    let world = World::new().agent(&[]);
    let mut tui = open(&world);
    start(&mut tui, "add an exclamation mark #auto").wait_for("✓ MASTER");
    eventually("the pool leaves", || !world.state().join("pool.addr").exists());
    assert!(!tui.screen().contains("has died"));
}

#[test]
fn the_diff_follows_what_a_running_agent_has_not_committed() {
    let world = World::new();
    let go = gated(
        &world,
        "echo first draft > notes.txt; echo working",
        "echo second draft > notes.txt; echo edited; sleep 600",
    );
    let world = world.agent(&[("GO", &go)]);
    let mut tui = open(&world);
    start(&mut tui, "take notes #fast").wait_for("working");
    tui.send("d").wait_for("Not committed yet").wait_for("+ first draft");
    world.write(world.root.join("bin/go-on"), "");
    tui.wait_for("+ second draft").wait_gone("first draft");
    let workspace = world.ork(&["thread", "path", "take-notes"]).ok().stdout;
    assert_eq!(world.git(&["-C", workspace.trim(), "status", "--porcelain"]), "?? notes.txt");
}

#[test]
fn the_composer_starts_a_workflow_of_the_projects_own_from_a_file_with_a_squad() {
    let world = World::new().agent(&[]);
    world.write(".ork/workflows/direct.yaml", "steps: [{do: agent, phase: GO}, {do: ship}, {do: master}]");
    world.write(".ork/squads/pair.yaml", "coders: 2");
    world.write("plan.md", "# Add a mark\n");
    let mut tui = open(&world);
    tui.send("n\x14").wait_for("direct").send("direct\r").wait_for("[direct]");
    tui.send("\x13").wait_for("pair  ").send("pair\r").wait_for("squad: pair");
    tui.send("plan.md\r").wait_for("shipped to origin/main");
    let app = App::open(&world.repo, &world.env, Path::new(ORK)).unwrap();
    let charter = app.thread(&app.find(Some("add-mark")).unwrap()).unwrap().charter.clone();
    assert_eq!((charter.workflow.name.as_str(), charter.squad.unwrap().name.as_str()), ("direct", "pair"));
}

#[test]
fn a_comment_on_the_diff_reaches_the_agent() {
    let fix =
        format!("case $prompt in *'greet.sh:1'*'Add a note'*) echo noted > note.txt ;; esac\n{HONEST_GO}");
    let world = World::new().agent(&[("GO-FIX", &fix)]);
    let mut tui = open(&world);
    start(&mut tui, "add an exclamation mark #fast").wait_for("Ship 1 file");
    tui.send("d").wait_for("+ echo hello!").send("Gc").wait_for("Comment on greet.sh:1");
    tui.send("Add a note\r")
        .wait_for("1 comment not sent")
        .send("C")
        .wait_for("Ship 2 files")
        .wait_for("+ noted");
}

#[test]
fn the_goal_is_edited_in_the_users_editor() {
    let mut world = World::new().agent(&[]);
    // It reads a line from the terminal, which it gets only if ork has let go of the keys.
    let script =
        r#"printf 'word? '; read word; sed "s/exclamation/$word/" "$1" > "$1.new" && mv "$1.new" "$1""#;
    let editor = world.write_script(world.root.join("bin/edit"), script);
    world.env.set("EDITOR", editor);
    let mut tui = open(&world);
    start(&mut tui, "add a mark")
        .wait_for("Approve this goal?")
        .wait_for("e edit")
        .send("e")
        .wait_for("word?");
    assert!(tui.is_restored());
    tui.send("emphatic\r").wait_for("Approve this goal? greet ends in an emphatic mark");
}

#[test]
fn a_shell_opens_in_the_workspace_and_ctrl_c_in_it_spares_ork() {
    let mut world = World::new().agent(&[]);
    world.env.set("SHELL", "/bin/sh");
    world.ork(&["thread", "new", "by hand"]).ok();
    let mut tui = open(&world);
    tui.wait_for("not started").send("!").wait_for("Opening a shell");
    tui.send("git branch --show-current\r").wait_for("ork/by-hand").send("exit\r").wait_for("Threads");
    tui.send(":ork thread wait --help\r\r").wait_for("Press Enter").send("\x03").wait_for("^C").send(ENTER);
    tui.wait_for("Threads").send("?").wait_for("Keys that work here");
}

#[test]
fn a_drop_is_undone_and_a_refusal_is_shown() {
    let world = World::new().agent(&[]);
    world.ork(&["thread", "new", "by hand"]).ok();
    let mut tui = open(&world);
    tui.send("x").wait_for("Dropped by-hand").send("u").wait_for("Restored by-hand").wait_for("paused");
    tui.send("n")
        .wait_for("New thread")
        .send("with a file\x0fmissing.png\r\r")
        .wait_for("✗")
        .wait_for("missing.png");
    tui.send("n").wait_for("with a file").send(ESC).wait_gone("New thread");
}

#[test]
fn the_demo_opens_the_screen_and_leaves_nothing() {
    let world = World::empty();
    let mut tui = Pty::spawn(&[ORK, "demo"], &world.repo, &world.env);
    tui.wait_for("fix 1/3").answer("What should the greeting be", "a").wait_for("✓ MASTER");
    assert_eq!(tui.send("q").exit(), 0);
    assert_eq!(fs::read_dir(world.env.path("TMPDIR").unwrap()).unwrap().count(), 0);
}

#[test]
fn shipping_refuses_a_commit_that_the_owner_was_not_shown() {
    let world = World::new().agent(&[]);
    let thread = world.json(&["thread", "new", "by hand"])["thread"].take();
    let mut tui = open(&world);
    tui.wait_for("not started").send("S").wait_for("Ship 1 thread?");
    world.git(&["-C", thread["worktree"].as_str().unwrap(), "commit", "--allow-empty", "-qm", "Unseen"]);
    tui.send("y").wait_for("has moved past");
    assert!(!world.ork(&["thread", "log", "by-hand"]).ok().stdout.contains("you authorized"));
    let head = world.git(&["rev-parse", thread["branch"].as_str().unwrap()]);
    tui.send("S").wait_for(&format!("by-hand at {}", &head[..7]));
}

#[test]
fn a_first_run_writes_the_manifest() {
    let world = World::new();
    open(&world)
        .wait_for("First let ork find")
        .send("I")
        .wait_for("Wrote orkastery.yaml")
        .wait_gone("First let ork find");
    assert!(world.repo.join("orkastery.yaml").exists());
}

#[test]
fn another_projects_question_rings_and_is_answered_here() {
    let (world, mut other) = (World::new(), World::new().agent(&[]));
    other.env.set("HOME", &world.home);
    let mut tui = open(&world);
    other.ork(&["run", "add an exclamation mark #fast"]).exits(5);
    tui.answer("repo/add-exclamation-mark", "a");
    eventually("it ships", || other.remote_git(&["show", "main:greet.sh"]) == "echo hello!");
    tui.send("P").wait_for("Projects").send(ENTER).wait_for("shipped to origin/main");
}

#[test]
fn a_desktop_notice_names_the_question() {
    let world = World::new().agent(&[]);
    world.settings("notices: desktop");
    start(&mut open(&world), "add a mark").wait_for_bytes("\x1b]9;ork: add-mark: Approve this goal?");
}

#[test]
fn a_signal_restores_the_terminal() {
    let world = World::new();
    for signal in [Signal::TERM, Signal::INT, Signal::HUP, Signal::QUIT] {
        let mut tui = open(&world);
        assert!(!tui.is_restored());
        tui.signal(signal).exit();
        assert!(tui.is_restored(), "{signal:?}");
    }
}

#[test]
fn a_panic_restores_the_terminal_and_is_readable() {
    let world = World::new();
    let mut tui = Pty::spawn(
        &[ORK],
        &world.repo,
        &world.env.clone().with("FAILPOINTS", "tui::draw=1*off->panic(broken)"),
    );
    tui.wait_for_bytes("help").send("?").wait_for("broken");
    assert_ne!(tui.exit(), 0);
    assert!(tui.is_restored());
}

#[test]
fn ctrl_z_gives_the_shell_its_terminal_back() {
    let world = World::new();
    let script = r#"set -m; "$0"; echo stopped; read line; fg"#;
    let mut tui = Pty::spawn(&["/bin/sh", "-c", script, ORK], &world.repo, &world.env);
    tui.wait_for("No threads yet").send("\x1a").wait_for("stopped");
    assert!(tui.is_restored());
    assert_eq!(tui.send(ENTER).wait_for("No threads yet").send("q").exit(), 0);
}

#[test]
fn a_resize_redraws() {
    let world = World::new();
    let mut tui = open(&world);
    for (columns, rows) in [(200, 60), (3, 2), (80, 24)] {
        tui.resize(columns, rows);
    }
    let is_redrawn =
        |seen: &Seen| seen.parser.screen().cell(22, 79).is_some_and(|cell| cell.contents() == "╯");
    tui.wait_until("the corner", is_redrawn);
}

#[test]
fn no_color_is_honoured_and_a_bad_theme_is_named() {
    let world = World::new();
    world.settings("theme: dark");
    let has_color = |tui: &mut Pty| {
        tui.wait_for("? help").look(|seen| buffer(seen).content.iter().any(|cell| cell.fg != Color::Reset))
    };
    assert!(has_color(&mut open(&world)));
    assert!(!has_color(&mut Pty::spawn(&[ORK], &world.repo, &world.env.clone().with("NO_COLOR", "1"))));
    world.write(world.home.join(".config/ork/themes/dark.yaml"), "palette:\n  red: reddish\n");
    let mut tui = Pty::spawn(&[ORK], &world.repo, &world.env);
    assert_eq!(tui.wait_for("dark.yaml:2: `reddish` is not a colour").exit(), 2);
}

fn buffer(seen: &Seen) -> Buffer {
    let screen = seen.parser.screen();
    let (rows, columns) = screen.size();
    let mut buffer = Buffer::empty(Rect::new(0, 0, columns.get(), rows.get()));
    let color = |color| match color {
        vt100::Color::Default => Color::Reset,
        vt100::Color::Idx(index) => Color::Indexed(index),
        vt100::Color::Rgb(r, g, b) => Color::Rgb(r, g, b),
    };
    for at in buffer.area.positions() {
        let (from, cell) = (screen.cell(at.y, at.x).unwrap(), &mut buffer[at]);
        cell.set_symbol(if from.has_contents() { from.contents() } else { " " });
        cell.set_fg(color(from.fgcolor())).set_bg(color(from.bgcolor()));
        cell.modifier.set(Modifier::BOLD, from.bold());
        cell.modifier.set(Modifier::DIM, from.dim());
        cell.modifier.set(Modifier::UNDERLINED, from.underline());
        cell.modifier.set(Modifier::REVERSED, from.inverse());
    }
    buffer
}

/// `UPDATE_PICTURE=1` also saves the screen as the README's picture.
#[test]
fn several_threads_at_once() {
    let world = World::new()
        .agent_with("ship: push\nparallel: 4\nverify:\n  syntax: for f in *.sh; do sh -n $f; done", &[]);
    world.write_script(world.root.join("bin/agent"), include_str!("busy_agent.sh"));
    world.settings("theme: dark");
    world.ork(&["run", "Fix the typo in the README #auto"]).ok();
    world.ork(&["run", "Limit failed logins #maestro"]).exits(5);
    world.ork(&["run", "Drop the v1 API #fast"]).exits(5);
    for request in ["Export orders as CSV #auto", "Fix the flaky upload #auto", "Bump tokio #auto"] {
        world.ork(&["run", "--detach", request]).ok();
    }
    let mut tui = open(&world);
    tui.resize(120, 32)
        .send("jj")
        .wait_for("Moving the header")
        .wait_for("✗ failed")
        .wait_for("2 need you · 3 running · 1 done");
    if env::var_os("UPDATE_PICTURE").is_some() {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/tui.svg");
        fs::write(path, tui.wait_for("q quit").look(|seen| picture::svg(&buffer(seen)))).unwrap();
    }
}
