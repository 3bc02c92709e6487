//! The batch, loose typing, and the answers that must not count.

use ork::{
    model::{Channel, Event, Ruling, Signed},
    store::{Key, Ledger},
};
use serde_json::json;

use super::{asking, assert_has, text};
use crate::support::{ORK, Output, World, eventually};

#[test]
fn one_answer_moves_five_threads_after_their_pool_has_gone() {
    let world = asking();
    let names = ["one", "two", "three", "four", "five", "six"];
    let codes = names.map(|name| world.ask(name));
    let batch = world.json(&["questions"]);
    let shown: Vec<_> = batch["questions"].as_array().unwrap().iter().map(|one| text(&one["code"])).collect();
    assert_eq!((&shown[..], &batch["open"]), (&codes[..5], &json!(6)));
    world.kill_pool();

    let answered = world.json(&["answer", "1A,", "2", "b", "3c", "4)", "a", "and", "5:B"]);
    for done in answered["answered"].as_array().unwrap() {
        assert!(["running", "queued"].contains(&text(&done["thread"]["state"]).as_str()), "{done}");
    }
    for (name, label) in names.iter().zip(["Comma", "Semicolon", "Tab", "Comma", "Semicolon"]) {
        assert_has(&world.delivery_of(name), &[&format!("answered: {label}")]);
    }
    assert_eq!(world.question_of("six")["code"], codes[5]);
}

#[test]
fn numbers_mean_the_batch_that_was_last_shown() {
    let world = asking();
    let first = world.ask("first");
    assert_has(&world.ork(&["answer", "1a"]).exits(2).stderr, &["no batch has been shown"]);
    world.ork(&["questions"]).ok();
    world.ork(&["answer", &first.to_lowercase(), "c"]).ok();
    world.delivery_of("first");
    let second = world.ask("second");

    // A fresh batch would have numbers 1 and 2, and one of them would push.
    assert_eq!(world.json(&["answer", "1a"])["reason"], "answer.refused");
    assert_has(&world.ork(&["answer", "2a"]).exits(2).stderr, &["no number 2"]);
    assert_eq!(world.question_of("second")["code"], second);
    assert_eq!(world.question_of("first")["topic"], "ship");
}

#[test]
fn what_is_unclear_records_nothing_and_plain_words_pick_an_option() {
    let world = asking();
    let [one, two] = ["one", "two"].map(|name| world.ask(name));
    world.ork(&["questions"]).ok();
    let before = world.app().mark().unwrap();
    for words in [&["1a", "2"][..], &["1a", "2d"], &["1a", "1b"], &["1a", "3a"], &["yes"], &["12a"]] {
        world.ork(&[&["answer"], words].concat()).exits(2);
    }
    assert_eq!(world.app().mark().unwrap(), before);

    assert_eq!(world.json(&["answer", &one, "use the semicolon please"])["answered"][0]["option"], "b");
    world.ork(&["answer", &two, "a pipe; $(touch x)"]).ok();
    assert_has(&world.delivery_of("two"), &["answered: a pipe; $(touch x)"]);
}

#[test]
fn a_lone_yes_takes_one_reversible_question_and_never_a_push() {
    let world = asking();
    world.ask("csv");
    world.ork(&["answer", "yes"]).ok();
    assert_has(&world.delivery_of("csv"), &["answered: Comma"]);

    let (code, tip) = (text(&world.question_of("csv")["code"]), world.remote_git(&["rev-parse", "main"]));
    for words in [&["yes"][..], &[&code, "yes"], &[&code, "push"], &[&code, "looks fine to me"]] {
        assert_has(&world.ork(&[&["answer"], words].concat()).exits(1).stderr, &["irreversible"]);
    }
    assert_eq!(world.remote_git(&["rev-parse", "main"]), tip);
    world.ork(&["answer", &code, "a"]).ok();
    eventually("it is pushed", || world.remote_git(&["rev-parse", "main"]) != tip);
}

#[test]
fn a_pause_shows_what_it_approves_and_takes_a_note_back() {
    let goal = r#"case $prompt in *'two marks'*) end='!!' ;; *) end='!' ;; esac
echo "{\"summary\": \"greet ends in $end\", \"claims\": [{\"statement\": \"it is loud\", \"file\": \"greet.sh\"}]}""#;
    let world = World::new().agent(&[("GOAL", goal)]);
    world.ork(&["run", "add a mark", "--name", "mark"]).exits(5);
    let code = text(&world.question_of("mark")["code"]);
    for command in [&["gate", "request", "mark"][..], &["questions", &code], &["answer", &code, "detalhes"]] {
        assert_has(&world.ork(command).ok().stdout, &[&code, "Criterion 1: it is loud", "Send it back"]);
    }
    let for_telegram = world.json(&["gate", "request", "mark", "--formato", "telegram"]);
    assert_eq!(for_telegram["messages"][0]["reply_markup"]["inline_keyboard"][0][0]["text"], "a) Approve ★");

    world.ork(&["answer", &code, "b", "two marks"]).ok();
    world.ork(&["thread", "wait", "mark"]).exits(5);
    assert_has(&text(&world.question_of("mark")["text"]), &["greet ends in !!"]);
    world.ork(&["thread", "drop", "mark"]).ok();
    eventually("it is withdrawn", || world.json(&["gate", "request", "mark"])["reason"] == "thread.state");
}

#[test]
fn the_pool_refuses_forged_and_replayed_answers() {
    let world = World::new().agent(&[]);
    world.ork(&["run", "add a mark", "--name", "mark"]).exits(5);
    let app = world.app();
    let id = app.find(Some("mark")).unwrap();
    let open = || app.thread(&id).unwrap().questions[0].clone();
    let (goal, ledger) = (open(), Ledger::open(&world.state()).unwrap());
    let refusals = || {
        let entries = app.entries(&id, 0).unwrap();
        entries.iter().filter(|entry| matches!(entry.event, Event::Dishonoured { .. })).count()
    };
    let submit = |signed: &Signed| {
        ledger.append(&id, [Event::Ruled(Box::new(signed.clone()))]).unwrap();
        world.ork(&["thread", "resume", "mark"]).exits(5);
    };
    let own = Key::load(&app.dirs().config).unwrap();
    let sign =
        |key: &Key, option| key.sign(&id, Ruling::answer(&goal, Some(option), None), Channel::Terminal);

    submit(&sign(&Key::load(&world.root.join("another")).unwrap(), 'a'));
    submit(&Signed { ruling: sign(&own, 'a').ruling, ..sign(&own, 'b') });
    assert_eq!((refusals(), open()), (2, goal.clone()));

    // Sent back, the agent writes the same goal, so only the serial tells the two askings apart.
    let sent_back = sign(&own, 'b');
    submit(&sent_back);
    let again = open();
    assert_eq!((refusals(), &again.code), (2, &goal.code));
    assert_ne!(again.serial, goal.serial);
    submit(&sent_back);
    submit(&sign(&own, 'a'));
    assert_eq!((refusals(), open()), (4, again));
    world.ork(&["ledger", "verify"]).ok();
}

#[test]
fn a_new_commit_voids_the_question_and_the_whole_batch_with_it() {
    let world = asking();
    let code = world.ask("csv");
    world.ork(&["answer", &code, "a"]).ok();
    world.delivery_of("csv");
    let other = world.ask("other");
    world.ork(&["questions"]).ok();

    let workspace = text(&world.json(&["thread", "show", "csv"])["thread"]["worktree"]);
    world.write(format!("{workspace}/more.txt"), "unseen\n");
    world.git(&["-C", &workspace, "add", "more.txt"]);
    world.git(&["-C", &workspace, "commit", "--quiet", "--message", "More"]);
    let tip = world.remote_git(&["rev-parse", "main"]);
    assert_eq!(world.json(&["answer", "1a", "2a"])["reason"], "answer.refused");
    assert_eq!(world.question_of("other")["code"], other);
    world.ork(&["thread", "wait", "csv"]).exits(5);
    assert_eq!(world.remote_git(&["rev-parse", "main"]), tip);
}

#[test]
fn an_agents_shell_can_neither_answer_nor_choose_who_does() {
    let world = asking();
    let code = world.ask("csv");
    for command in [
        &["answer", &code, "a"][..],
        &["thread", "say", "csv", "take a"],
        &["telegram", "setup", "--api", "nowhere"],
    ] {
        let refused = Output::of(world.command(ORK).args(command).env("CLAUDECODE", "1"), "").exits(1);
        assert_has(&refused.stderr, &["the shell of Claude Code", "answer.refused"]);
    }
    assert_eq!(world.question_of("csv")["code"], code);
}

#[test]
fn a_deadline_makes_a_question_urgent_and_never_approves_it() {
    let world = World::new().agent(&[]);
    world.ork(&["run", "add a mark", "--name", "mark"]).exits(5);
    let code = world.question_of("mark")["code"].clone();
    assert_eq!(world.json(&["pulse"])["urgent"], 0);
    world.age(49);
    world.ork(&["thread", "resume", "mark"]).exits(5);
    let pulse = world.json(&["pulse"]);
    assert_eq!((&pulse["urgent"], &pulse["questions"][0]["code"]), (&json!(1), &code));

    world.ork(&["answer", &text(&code), "a"]).ok();
    eventually("the plan is made", || world.question_of("mark")["title"] == "Approve the plan");
}

#[test]
fn agents_are_told_the_owners_language_and_the_users_own_setting_wins() {
    let goal = r#"echo "{\"summary\": \"$(echo "$prompt" | grep -oE 'pt-BR|de-CH' | head -n 1)\", \"claims\": [{\"statement\": \"it is loud\", \"file\": \"greet.sh\"}]}""#;
    let world = World::new().agent_with("owner: {language: de-CH}", &[("GOAL", goal)]);
    world.ork(&["run", "add a mark", "--name", "swiss"]).exits(5);
    world.settings("owner: {language: pt-BR}\n");
    world.ork(&["run", "add a mark", "--name", "brazilian"]).exits(5);
    assert_has(&text(&world.question_of("swiss")["text"]), &["de-CH"]);
    assert_has(&text(&world.question_of("brazilian")["text"]), &["pt-BR"]);
}
