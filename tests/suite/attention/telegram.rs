//! Telegram, through the binary and a server on the loopback interface.

use std::{fs, os::unix::fs::PermissionsExt, process::Stdio};

use serde_json::json;

use super::{
    asking, assert_has,
    bot_api::{BotApi, OWNER, StopsListener, TOKEN, refusal},
    text,
};
use crate::support::{ORK, Output, World, eventually};

const STRANGER: i64 = 77;
const GROUP: i64 = -100_200_300;

fn set_up(world: &World, api: &BotApi, flags: &[&str], token: &str) -> Output {
    let args = ["telegram", "setup", "--api", &api.address, "--user", &OWNER.to_string()];
    Output::of(world.command(ORK).args(args).args(flags), token)
}

fn paired(world: &World, flags: &[&str]) -> (BotApi, StopsListener) {
    let (api, listener) = (BotApi::start(), StopsListener::of(world));
    set_up(world, &api, flags, TOKEN).ok();
    api.expect("ork will ask you here");
    (api, listener)
}

#[test]
fn one_reply_moves_five_threads_of_two_projects_each_in_its_own_environment() {
    let mut world = asking();
    let shop = world.second_project();
    let (api, _listener) = paired(&world, &[]);
    let names = ["one", "two", "three", "four"];
    for name in names {
        world.env.set("FLAVOUR", name);
        world.ask(name);
    }
    shop.ask("cart");
    world.kill_pool();

    api.press(OWNER, &api.expect("1 pending"), "Show");
    assert_has(&text(&api.expect("5. shop/cart")["text"]), &["1. repo/one", "Which <b>separator</b>?"]);
    api.write("1A, 2 b 3c 4a 5b");
    assert_eq!(text(&api.expect("cart: Semicolon")["text"]).matches('✓').count(), 5);
    for (name, label) in names.iter().zip(["Comma", "Semicolon", "Tab", "Comma"]) {
        assert_has(&world.delivery_of(name), &[label, &format!("flavour={name}")]);
    }
    assert_eq!(shop.delivery_of("cart"), "The owner answered: Semicolon\nflavour=");
    assert_has(&world.ork(&["ledger", "export"]).ok().stdout, &[r#""via":"telegram""#]);
    let summaries =
        api.state().sent.iter().filter(|message| text(&message["text"]).contains("pending")).count();
    assert_eq!(summaries, 1);
}

#[test]
fn a_thread_is_shipped_and_scored_from_the_phone() {
    let world = World::new().agent(&[]);
    let (api, _listener) = paired(&world, &[]);
    let code = world.ask("mark");
    api.write(&format!("{} details", code.to_lowercase()));
    let details = api.expect("sh greet.sh | grep -q !");
    api.write(&format!("{code} go ahead"));
    api.expect("irreversible");
    api.press(OWNER, &details, "a) Push");
    api.expect("✓ mark shipped to origin/main");
    assert_eq!(world.remote_git(&["show", "main:greet.sh"]), "echo hello!");

    world.ork(&["master", "ask", "mark"]).ok();
    api.write_with("4 small and clear", json!({"reply_to_message": api.expect("How good was it")}));
    api.expect("mark: 4 small and clear");
    assert_eq!(world.json(&["master", "mark"])["score"]["score"], 4.0);
}

#[test]
fn numbers_mean_the_batch_that_the_chat_had_shown() {
    let world = asking();
    let (api, _listener) = paired(&world, &[]);
    let first = world.ask("first");
    world.ork(&["questions"]).ok();
    api.write("1a");
    api.expect("no batch has been shown");
    api.write("/questions");
    api.expect("1. first");
    world.ork(&["thread", "drop", "first"]).ok();
    let second = world.ask("second");

    // These wait together, so the owner wrote the last two before the new batch was sent.
    world.ork(&["telegram", "listen", "--stop"]).ok();
    for words in ["/questions", "1a", "yes"] {
        api.write(words);
    }
    world.ork(&["telegram", "listen", "--detach"]).ok();
    api.expect("1. second");
    api.expect(&format!("{first} was already answered"));
    api.expect("you may not have meant this question");
    assert_eq!(world.question_of("second")["code"], second);
    api.write(&format!("{second} “a pipe”"));
    assert_has(&world.delivery_of("second"), &["answered: a pipe"]);
}

#[test]
fn an_old_button_reply_or_update_does_not_serve_the_same_question_asked_again() {
    let world = World::new().agent(&[]);
    let (api, _listener) = paired(&world, &[]);
    api.state().never_confirms = true;
    world.ork(&["run", "add a mark", "--name", "mark"]).exits(5);
    let first = world.question_of("mark");
    api.write(&format!("{} detalhes", text(&first["code"])));
    let card = api.expect("Criterion 1");
    api.write(&format!("{} b think again", text(&first["code"])));
    api.expect("mark: Send it back");
    world.ork(&["thread", "wait", "mark"]).exits(5);
    let again = world.question_of("mark");
    assert_eq!(again["code"], first["code"]);

    world.ork(&["telegram", "listen", "--stop"]).ok();
    world.ork(&["telegram", "listen", "--detach"]).ok();
    api.press(OWNER, &card, "a) Approve");
    api.expect("already answered");
    api.write_with("a", json!({"reply_to_message": card}));
    api.expect("already answered");
    assert_eq!(world.question_of("mark"), again);
}

#[test]
fn in_a_group_only_the_owner_counts_and_talk_is_left_alone() {
    let world = asking();
    let (api, _listener) = paired(&world, &["--chat", &GROUP.to_string()]);
    let code = world.ask("csv");
    let say =
        |user: i64, words: &str| api.write_with(words, json!({"chat": {"id": GROUP}, "from": {"id": user}}));
    api.expect("1 pending");
    say(OWNER, "/questions@ork_test_bot");
    let batch = api.expect("1. csv");
    assert_eq!(batch["chat_id"], GROUP);

    let said = api.state().sent.len();
    say(STRANGER, "1a");
    say(STRANGER, &format!("{code} details"));
    api.press(STRANGER, &batch, "1a");
    api.write_with("1a", json!({"chat": {"id": GROUP}, "forward_origin": {"type": "user"}}));
    for talk in ["yes", "1 more thing, folks", "lunch?"] {
        say(OWNER, talk);
    }
    say(OWNER, "1c");
    api.expect("csv: Tab");
    assert_eq!(api.state().sent.len(), said + 1);
    assert_eq!(api.state().toasts, ["Only the owner can answer."]);
}

#[test]
fn an_escalation_goes_at_once_through_a_flood_limit_and_an_outage_and_only_once() {
    let noise =
        "i=0; while [ $i -lt 400 ]; do echo \"😀 line $i of a long failure\"; i=$((i+1)); done; exit 1";
    let go = r#"echo 'echo hi' > greet.sh; echo '{"summary": "Done", "claims": [{"statement": "it greets", "file": "greet.sh", "command": "sh noise.sh"}]}'"#;
    let world = World::new();
    world.write("noise.sh", noise);
    let world = world.agent(&[("GO", go), ("GO-FIX", go)]);
    let (api, _listener) = paired(&world, &[]);
    let mut flood = refusal(429, "Too Many Requests: retry after 1");
    flood["parameters"] = json!({"retry_after": 1});
    api.state().refusals.extend([flood, refusal(502, "Bad Gateway")]);
    world.ork(&["run", "fail", "--mode", "fast", "--name", "stuck"]).exits(1);
    let card = api.expect("urgent");

    world.ork(&["telegram", "listen", "--stop"]).ok();
    world.ork(&["telegram", "listen", "--detach"]).ok();
    api.write("/help");
    api.expect("/pulse");
    assert_eq!(api.state().sent.len(), 3);
    api.press(OWNER, &card, "Details");
    api.expect("of a long failure");
}

#[test]
fn one_poller_for_a_token_and_a_thread_brings_the_listener_back() {
    let world = asking();
    let (api, _listener) = paired(&world, &[]);
    assert_has(&world.ork(&["telegram", "listen"]).exits(3).stderr, &["already runs"]);
    eventually("the listener polls", || api.state().displace_poller());
    api.expect("stopped listening");
    eventually("it has ended", || world.json(&["telegram", "test"])["pid"].is_null());

    // A listener that an agent's command started still takes the owner's answers.
    let run = ["run", "export", "--mode", "fast", "--name", "csv"];
    Output::of(world.command(ORK).args(run).env("CLAUDECODE", "1"), "").exits(5);
    api.press(OWNER, &api.expect("1 pending"), "Show");
    api.press(OWNER, &api.expect("1. csv"), "1b");
    assert_has(&world.delivery_of("csv"), &["Semicolon"]);
}

#[test]
fn setup_pairs_by_a_code_and_keeps_the_rest_of_the_settings() {
    use std::io::{BufRead, BufReader, Write};
    let world = World::empty();
    let (api, _listener) = (BotApi::start(), StopsListener::of(&world));
    let file = world.home.join(".config/ork/settings.yaml");
    let old = "# mine\r\ntheme: dark\r\ntelegram:\r\n  token: '1:old'\r\n  user: 1\r\n\r\n# no clicks\r\nmouse: false";
    world.write(&file, old);
    let mut command = world.command(ORK);
    command.args(["telegram", "setup", "--api", &api.address]).stdin(Stdio::piped()).stderr(Stdio::piped());
    let mut setup = command.stdout(Stdio::null()).spawn().unwrap();
    writeln!(setup.stdin.take().unwrap(), " {TOKEN} ").unwrap();
    let mut said = BufReader::new(setup.stderr.take().unwrap()).lines();
    let invitation = said.next().unwrap().unwrap();
    let code = invitation.split("ork_test_bot?start=").nth(1).unwrap().split(' ').next().unwrap();
    api.write_with("/start", json!({"from": {"id": STRANGER}, "chat": {"id": STRANGER}}));
    api.write(&format!("/start {code}"));
    assert!(setup.wait().unwrap().success());

    let new = fs::read_to_string(&file).unwrap();
    let (before, after) = old.split_once("  token: '1:old'\r\n  user: 1").unwrap();
    assert!(new.starts_with(before) && new.ends_with(after) && !new.contains("1:old"), "{new}");
    assert_has(&new, &[TOKEN, &format!("user: {OWNER}")]);
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    api.write("/pulse");
    api.expect("Nothing needs you");
    assert_eq!(api.state().sent.len(), 2);
}

#[test]
fn a_bad_token_saves_nothing_and_no_token_is_ever_shown() {
    let mut world = World::new().agent(&[("GO", "env; cat ~/.config/ork/settings.yaml; exit 1")]);
    world.env.set("ORK_LOG", "trace");
    let api = BotApi::start();
    for token in ["123456:made-up_WRONG", "made-up/../x", ""] {
        let refused = set_up(&world, &api, &[], token).exits(2);
        assert!(!refused.stderr.contains("made-up") && refused.stderr.contains("BotFather"), "{refused:?}");
    }
    assert_has(&world.ork(&["telegram", "test"]).exits(2).stderr, &["neither"]);

    let (api, _listener) = paired(&world, &[]);
    api.state().refusals.push_back(refusal(502, &format!("Bad Gateway: /bot{TOKEN}/sendMessage")));
    assert_has(&world.ork(&["telegram", "test"]).exits(1).stderr, &["/bot123456:<token>/"]);
    if World::confines() {
        world
            .ork(&["phase", "run", &text(&world.json(&["thread", "new", "look"])["thread"]["id"]), "GO"])
            .exits(1);
    }
    let files =
        walkdir::WalkDir::new(&world.root).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let holds_token = |path: &std::path::PathBuf| {
        String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).contains("made-up")
    };
    let holders: Vec<_> = files.map(walkdir::DirEntry::into_path).filter(holds_token).collect();
    assert_eq!(holders, [world.home.join(".config/ork/settings.yaml")]);
}
