//! Decisions that come made, the index, and the owner's score.

use serde_json::json;

use super::{assert_has, text};
use crate::support::{HONEST_GO, ORK, Output, World, eventually};

const DECIDING: &str = r#"echo 'echo hello!' > greet.sh
echo '{"summary": "Added", "decisions": [{"what": "one mark", "why": "it is enough", "undo": "edit greet.sh"}], "claims": [{"statement": "greet ends in !", "file": "greet.sh", "command": "sh greet.sh | grep -q !"}]}'"#;

const OBEYING: &str = r#"case $prompt in *'Instead: two marks'*) echo 'echo hello!!' > greet.sh ;; esac
echo '{"summary": "Changed", "claims": [{"statement": "greet ends in !!", "file": "greet.sh", "command": "sh greet.sh | grep -q !!"}]}'"#;

fn shipped(steps: &[(&str, &str)]) -> World {
    let world = World::new().agent(steps);
    world.ork(&["run", "add a mark", "--mode", "auto", "--name", "mark"]).ok();
    world
}

#[test]
fn a_decision_is_in_the_pulse_until_one_command_overturns_it() {
    let world = World::new().agent(&[("GO", DECIDING), ("GO-FIX", OBEYING)]);
    world.ork(&["run", "add a mark", "--mode", "fast", "--name", "mark"]).exits(5);
    world.ork(&["decisao", "registrar", "mark", "--what", "no newline", "--por", "as before"]).ok();
    assert_has(&world.ork(&["pulse"]).ok().stdout, &["decided", "mark: one mark", "mark: no newline"]);
    assert_has(&world.ork(&["decision", "list"]).ok().stdout, &["mark 1 one mark", "edit greet.sh"]);

    world.ork(&["decision", "overturn", "mark", "1", "two marks"]).ok();
    world.ork(&["thread", "wait", "mark"]).exits(5);
    let branch = text(&world.json(&["thread", "show", "mark"])["thread"]["branch"]);
    assert_eq!(world.git(&["show", &format!("{branch}:greet.sh")]), "echo hello!!");
    assert_eq!(world.json(&["pulse"])["decisions"].as_array().unwrap().len(), 1);
    world.ork(&["decision", "overturn", "mark", "1", "three"]).exits(2);
}

#[test]
fn the_index_falls_with_a_fix_and_with_a_revert() {
    let world = shipped(&[("GO", &HONEST_GO.replacen("hello!", "hello.", 1))]);
    let closed = world.json(&["master", "mark"]);
    assert_eq!((&closed["index"], &closed["score"]), (&json!(4.5), &json!(null)));
    assert_eq!(closed["postmortem"]["failures"], json!({"claims.failed": 1}));

    let landed = text(&closed["thread"]["landed"]["commit"]);
    world.git(&["revert", "--no-edit", "--mainline", "1", &landed]);
    assert_has(&world.ork(&["master", "mark"]).ok().stdout, &["1.5 of 5", "reverted by", "time", "tokens"]);
}

#[test]
fn a_score_needs_a_reason_and_the_owner_and_blocks_nothing() {
    let world = shipped(&[]);
    let code = text(&world.json(&["master", "pedir", "mark"])["questions"][0]["code"]);
    let pulse = world.json(&["pulse"]);
    assert_eq!((&pulse["pending"], &pulse["blocking"]), (&json!(1), &json!(0)));
    world.ork(&["thread", "wait", "mark"]).ok();

    for words in ["4", "9 wonderful", "fine"] {
        assert_has(&world.ork(&["answer", &code, words]).exits(2).stderr, &["from 0 to 5 and a reason"]);
    }
    let by_an_agent = ["master", "mark", "--score", "5", "--why", "I am the owner"];
    Output::of(world.command(ORK).args(by_an_agent).env("CODEX_THREAD_ID", "1"), "").exits(1);
    world.ork(&["answer", &code, "4 small and clear"]).ok();
    assert_eq!(world.json(&["master", "mark"])["score"], json!({"score": 4.0, "why": "small and clear"}));
    eventually("nothing is pending", || world.json(&["pulse"])["pending"] == 0);
}
