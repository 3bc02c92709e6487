//! Visions: child threads that land on the integration branch, and `ork merge`.

use super::*;
use crate::{
    conduct::{WAIT_FOR_GO, answer, events, prompted, question, shown},
    support::{MANIFEST, eventually},
};

const NAMES_ITS_TASK: &str =
    r#"name=$(echo "$prompt" | sed -n '/^<request>/{n;p;q;}'); [ -n "$name" ] || exit 1"#;

fn goal(command: &str) -> String {
    reports(
        &json!({"summary": "All files exist", "claims": [{"statement": "all are there", "command": command}]}),
    )
}

/// `go` runs before a task's usual work, and knows the task's `$name`.
fn project(manifest: &str, goal: &str, plan: &str, go: &str, more: &[(&str, &str)]) -> World {
    let go = format!("{NAMES_ITS_TASK}\n{go}\n{WRITES_ITS_NAME}");
    let world =
        World::new().agent_with(manifest, &[more, &[("GOAL", goal), ("PLAN", plan), ("GO", &go)]].concat());
    world.write(".ork/visions/shop.md", "# Shop\n\nEvery file of the shop.\n");
    world
}

fn pair(manifest: &str, go: &str, more: &[(&str, &str)]) -> World {
    project(manifest, &goal("grep -q one one.txt && grep -q two two.txt"), &plan(&["one", "two"]), go, more)
}

fn states(world: &World) -> Vec<String> {
    threads(world).iter().map(|thread| thread["state"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn twelve_tasks_reach_dev_and_then_main_through_a_conflict_a_rejection_a_question_and_a_kill() {
    let needs = |number| match number {
        4..=6 => vec![format!("t{}", number - 3)],
        11 => vec!["t4".into(), "t7".into()],
        12 => vec!["t11".into(), "t9".into()],
        _ => Vec::new(),
    };
    let task = |number| json!({"title": format!("t{number}"), "details": format!("needs: {}", needs(number).join(" ")), "after": needs(number)});
    let plan = reports(&json!({"summary": "Twelve files", "tasks": (1..=12).map(task).collect::<Vec<_>>()}));
    let asks = reports(
        &json!({"questions": [{"title": "Colour", "text": "Red or blue?", "why": "w", "recommended": "a",
        "options": [{"label": "Red", "consequence": "c"}, {"label": "Blue", "consequence": "c"}]}]}),
    );
    let waits_for_t2 = WAIT_FOR_GO.replace("/go", "/t2-began");
    let go = format!(
        r#"for needed in $(echo "$prompt" | sed -n 's/^needs: //p'); do [ -e "$needed.txt" ] || exit 1; done
case $name in
t2) {WAIT_FOR_GO}; echo two > menu ;;
t3) {waits_for_t2}; echo three > menu ;;
t9) echo "$prompt" | grep -q 'answered: Blue' || {{ {asks}
exit; }} ;;
esac"#
    );
    let fix = r#"[ -e menu ] && sed -i.old '/^[<=>]\{7\}/d' menu && rm menu.old
echo "$prompt" | grep -q 'too plain' && echo polished > t8.notes
echo '{"summary": "Mended"}'"#;
    let review = format!(
        r#"{NAMES_ITS_TASK}
if [ $name = t8 ] && [ ! -e t8.notes ]; then echo '{{"summary": "No", "findings": [{{"severity": "high", "text": "too plain"}}]}}'
else echo '{{"summary": "Fine", "findings": []}}'; fi"#
    );
    let goal = goal("test $(cat t*.txt | wc -l) = 12");
    let world = project(MANIFEST, &goal, &plan, &go, &[("GO-FIX", fix), ("CHECK", &review)]);
    let main = world.git(&["rev-parse", "main"]);

    world.ork(&["run", "--workflow", "vision", ".ork/visions/shop.md", "--detach"]).ok();
    let is = |name: &str, state: &str| {
        threads(&world).iter().any(|one| one["name"] == name && one["state"] == state)
    };
    eventually("t2 has begun", || is("t2", "running") && !prompted(&world, "t2").is_empty());
    world.write(world.root.join("bin/t2-began"), "");
    eventually("t3 has landed while t2 is at work", || is("t3", "done") && is("t2", "running"));
    world.kill_pool();
    world.write(world.root.join("bin/go"), "");
    world.ork(&["thread", "wait", "shop"]).exits(5);
    assert_eq!(question(&world)["thread_name"], "t9");
    assert_eq!(shipped_files(&world, "dev").len(), 10, "the others went on");
    assert!(is("t12", "held") && is("shop", "held"));
    answer(&world, &["b"]);
    world.ork(&["thread", "wait", "shop"]).ok();

    assert_eq!(states(&world), ["done"; 13]);
    let fixes = |name| events(&world, name, "fix-ordered")[0]["objections"][0]["reason"].take();
    assert_eq!([fixes("t2"), fixes("t8")], ["merge.conflict", "review.rejected"]);
    assert_eq!(prompted(&world, "shop"), ["GOAL", "PLAN"]);
    assert_eq!(shown(&world, "shop")["verdicts"], json!(["proven"]));
    assert_eq!(shipped_files(&world, "dev").len(), 12);
    assert_eq!(
        [world.git(&["rev-parse", "main"]), world.remote_git(&["rev-parse", "main"])],
        [main.as_str(); 2]
    );

    world.write("menu", "the owner's\n");
    world.commit_and_push("Start a menu");
    world.write(".ork/squads/careful.yaml", "threshold: high\n");
    let merged = world.ork(&["merge", "--squad", "careful", "--json"]).ok().json()["thread"].take();
    assert_eq!(world.json(&["thread", "show", "merge-dev-into-main"])["squad"]["name"], "careful");
    assert_eq!(merged["verdicts"].as_array().unwrap().len(), 13);
    assert_eq!(prompted(&world, "merge-dev-into-main"), ["GO-FIX", "CHECK"]);
    assert_eq!(shipped_files(&world, "main").len(), 12);
    let mut menu: Vec<_> = world.remote_git(&["show", "main:menu"]).lines().map(str::to_owned).collect();
    menu.sort();
    assert_eq!(menu, ["the owner's", "three", "two"]);
    assert!(world.ork(&["merge"]).exits(1).stderr.contains("main already has all of dev"));
    world.ork(&["ledger", "verify"]).ok();
}

#[test]
fn a_vision_is_not_done_until_its_own_criteria_pass() {
    let fix = r#"echo two > two.txt; echo '{"summary": "Added what the plan forgot"}'"#;
    let goal = goal("grep -q one one.txt && grep -q two two.txt");
    let world = project(MANIFEST, &goal, &plan(&["one"]), "", &[("GO-FIX", fix)]);
    world.ork(&["run", "--workflow", "vision"]).ok();
    assert_eq!(prompted(&world, "shop"), ["GOAL", "PLAN", "GO-FIX", "CHECK"]);
    assert_eq!(shipped_files(&world, "dev"), ["one.txt", "two.txt"]);
}

#[test]
fn every_ready_vision_runs_once_and_stays_local_until_the_owner_says_how_to_ship() {
    let plan = r#"echo "{\"summary\": \"s\", \"tasks\": [{\"title\": \"$(echo "$prompt" | sed -n 's/^file: //p')\"}]}""#;
    let unbound = reports(&json!({"summary": "It is there", "claims": [{"statement": "it is there"}]}));
    let bind = r#"file=$(echo "$prompt" | sed -n 's/^file: //p')
if [ "$name" != "$file" ]; then
echo "{\"summary\": \"Bound\", \"claims\": [{\"statement\": \"s\", \"criterion\": 1, \"command\": \"grep -q . $file.txt\"}]}"; exit; fi"#;
    let world = project("merge: squash\n", &unbound, plan, bind, &[]);
    world.write(".ork/visions/shop.md", "# Shop\nfile: one\n");
    world.write(".ork/visions/Cart.MD", "\u{feff}---\r\nStatus: Ready\r\n---\r\n# Cart\r\nfile: two\r\n");
    world.write(".ork/visions/later.md", "---\nstatus: draft\n---\n# Later\n");
    assert_eq!(
        world.ork(&["run", "--workflow", "vision", "--json"]).ok().json()["threads"][1]["name"],
        "shop"
    );
    assert_eq!(states(&world), ["done"; 4]);
    assert_eq!(prompted(&world, "shop"), ["GOAL", "PLAN", "GO", "CHECK"]);
    assert_eq!(world.remote_git(&["branch", "--list", "dev"]), "");
    assert!(world.ork(&["run", "--workflow", "vision"]).exits(2).stderr.contains("no vision"));

    world.ork(&["merge"]).exits(5);
    answer(&world, &["a"]);
    world.ork(&["merge"]);
    assert_eq!(shipped_files(&world, "main"), ["one.txt", "two.txt"]);
    assert!(prompted(&world, "merge-dev-into-main").is_empty());
    world.git(&["merge-base", "--is-ancestor", "dev", "main"]);
}

#[test]
fn a_branch_that_ork_did_not_make_is_left_alone_unless_it_is_named() {
    let world = pair(MANIFEST, "", &[]);
    world.git(&["push", "--quiet", "origin", "main:dev"]);
    let refused = || world.ork(&["run", "--workflow", "vision"]).exits(2).stderr;
    assert!(refused().contains("a branch dev that ork did not make"));
    world.git(&["branch", "dev"]);
    assert!(refused().contains("integration: dev") && threads(&world).is_empty());

    let world = pair(&format!("{MANIFEST}integration: next\n"), "", &[]);
    world.git(&["branch", "next"]);
    world.ork(&["run", "--workflow", "vision"]).ok();
    assert_eq!(shipped_files(&world, "next"), ["one.txt", "two.txt"]);
    assert_eq!(prompted(&world, "shop"), ["GOAL", "PLAN"]);
}

#[test]
fn a_second_merge_goes_on_with_the_first_however_long_the_branch_is_called() {
    let world = pair(&format!("integration: {}\n", "d".repeat(80)), "", &[]);
    world.ork(&["run", "--workflow", "vision"]).ok();
    world.ork(&["merge"]).exits(5);
    assert!(world.ork(&["merge"]).exits(5).stderr.contains("is at it already"));
}

#[test]
fn a_merge_leaves_out_a_claim_that_a_later_task_outdated() {
    let plan =
        reports(&json!({"summary": "s", "tasks": [{"title": "one"}, {"title": "two", "after": ["one"]}]}));
    let world = project(MANIFEST, &goal("grep -q two two.txt"), &plan, "rm -f one.txt", &[]);
    world.ork(&["run", "--workflow", "vision"]).ok();
    assert!(world.ork(&["merge"]).ok().stdout.contains("left out the claim \"one is there\""));
    assert!(prompted(&world, "merge-dev-into-main").is_empty());
    assert_eq!(shipped_files(&world, "main"), ["two.txt"]);
}

#[test]
fn a_merge_keeps_a_claim_that_gives_no_verdict() {
    let plan =
        reports(&json!({"summary": "s", "tasks": [{"title": "one"}, {"title": "two", "after": ["one"]}]}));
    let command = "grep -q one one.txt && { [ ! -e two.txt ] || no-such-program; }";
    let claim =
        reports(&json!({"summary": "s", "claims": [{"statement": "one is there", "command": command}]}));
    let go = format!("if [ $name = one ]; then echo one > one.txt\n{claim}\nexit; fi");
    let gives_up = r#"echo '{"summary": "No"}'"#;
    let world = project(MANIFEST, &goal("grep -q two two.txt"), &plan, &go, &[("GO-FIX", gives_up)]);
    world.ork(&["run", "--workflow", "vision"]).ok();
    assert_eq!(world.json(&["merge"])["reason"], "verify.no-verdict");
    assert!(shipped_files(&world, "main").is_empty());
}

#[test]
fn a_vision_that_waits_for_a_thread_builds_on_it() {
    let needs_first = "[ $name = first ] || [ -e first.txt ] || exit 1";
    let world = pair(MANIFEST, needs_first, &[]);
    world.ork(&["thread", "new", "first", "--workflow", "task"]).ok();
    world.ork(&["run", "--workflow", "vision", "--after", "first", "--detach"]).ok();
    world.ork(&["thread", "resume", "first"]).ok();
    world.ork(&["thread", "wait", "shop"]).ok();
    assert_eq!(shipped_files(&world, "dev"), ["first.txt", "one.txt", "two.txt"]);
}

#[test]
fn a_running_vision_passes_messages_on_and_is_not_derailed_by_ship_or_plan() {
    let heeds = r#"echo '{"summary": "Heeded"}'"#;
    let world = pair(MANIFEST, WAIT_FOR_GO, &[("GO-FIX", heeds)]);
    world.ork(&["run", "--workflow", "vision", "--detach"]).ok();
    eventually("the children are at work", || states(&world) == ["running", "running", "held"]);
    assert!(world.ork(&["phase", "run", "shop", "PLAN"]).exits(1).stderr.contains("cannot run again"));
    world.ork(&["thread", "say", "shop", "in lower case"]).ok();
    assert_eq!(events(&world, "two", "said"), ["in lower case"]);
    world.write(world.root.join("bin/go"), "");
    world.ork(&["ship", "shop"]).ok();
    assert_eq!(states(&world), ["done"; 3]);
}

#[test]
fn children_get_their_item_and_need_no_goal() {
    let world = project(MANIFEST, "", "", "echo \"$prompt\" | grep -qx \"Item $name\" || exit 1", &[]);
    world.write(
        ".ork/workflows/part.yaml",
        "steps: [{do: agent, phase: GO, prompt: 'Item {{ item }}'}, {do: ship}]",
    );
    world.write(
        ".ork/workflows/fan.yaml",
        "steps:
  - {id: all, do: run, command: 'echo one; echo two'}
  - {do: spawn, in: all.lines, workflow: part}
  - {do: ship}",
    );
    world.ork(&["run", "--workflow", "fan", "Fan out"]).ok();
    assert_eq!(shipped_files(&world, "dev"), ["one.txt", "two.txt"]);
    assert!(prompted(&world, "fan-out").is_empty());
}

#[test]
fn a_vision_cannot_go_round_the_ci_or_the_pull_requests_of_the_base() {
    for guard in ["ship: pr", "ship: push\nci: {require: ork-verify}"] {
        let refusal = pair(guard, "", &[]).ork(&["run", "--workflow", "vision", "--to", "main"]).exits(2);
        assert!(refusal.stderr.contains("main takes work only through CI or a pull request"));
    }
}

#[test]
fn pause_resume_drop_and_restore_reach_the_children() {
    let world = pair(&format!("{MANIFEST}exclusive: ['*.txt']\n"), WAIT_FOR_GO, &[]);
    world.ork(&["run", "--workflow", "vision", "--detach"]).ok();
    eventually("the children are at work", || states(&world) == ["running", "running", "held"]);
    for (command, state) in [("pause", "paused"), ("drop", "dropped"), ("restore", "paused")] {
        world.ork(&["thread", command, "shop"]).ok();
        assert_eq!(states(&world), [state; 3], "after {command}");
    }
    world.write(world.root.join("bin/go"), "");
    world.ork(&["thread", "resume", "shop"]).ok();
    assert_eq!(shipped_files(&world, "dev"), ["one.txt", "two.txt"]);
}

#[test]
fn a_dropped_task_is_asked_about_and_the_vision_still_waits_for_the_others() {
    let world = project(MANIFEST, &goal("grep -q two two.txt"), &plan(&["one", "two"]), WAIT_FOR_GO, &[]);
    world.ork(&["run", "--workflow", "vision", "--detach"]).ok();
    eventually("the children are at work", || states(&world) == ["running", "running", "held"]);
    world.ork(&["thread", "drop", "one"]).ok();
    assert!(question(&world)["text"].as_str().unwrap().contains("waits for one, which was dropped"));
    answer(&world, &["a"]);
    assert_eq!(shown(&world, "shop")["hold"], json!({"behind": {"thread": "two"}}));
    world.write(world.root.join("bin/go"), "");
    world.ork(&["thread", "wait", "shop"]).ok();
    assert_eq!(shipped_files(&world, "dev"), ["two.txt"]);
}

#[test]
fn any_thread_can_wait_for_another_but_not_in_a_circle() {
    let world = World::new().agent(&[("GO", &format!("{NAMES_ITS_TASK}\n{WRITES_ITS_NAME}"))]);
    for name in ["one", "two", "three"] {
        world.ork(&["thread", "new", name, "--workflow", "task"]).ok();
    }
    world.ork(&["thread", "after", "two", "one"]).ok();
    world.ork(&["thread", "after", "three", "two"]).ok();
    let refusal = world.ork(&["thread", "after", "one", "three"]).exits(2).stderr;
    assert!(refusal.contains("one → three → two → one"), "{refusal}");
    world.ork(&["thread", "after", "one", "one"]).exits(2);

    world.ork(&["thread", "resume", "two", "--detach"]).ok();
    assert_eq!(shown(&world, "two")["state"], "held");
    world.ork(&["thread", "resume", "one"]).ok();
    world.ork(&["thread", "wait", "two"]).ok();
    assert_eq!(shipped_files(&world, "main"), ["one.txt", "two.txt"]);
}
