//! Squads, through the binary, with scripted agents.

use std::fs;

use serde_json::{Value, json};

use crate::support::{HONEST_GO, MANIFEST, World, eventually};

const REQUEST: &str = "add an exclamation mark #Auto";

fn with_squad(world: World, squad: &str) -> World {
    world.write(".ork/squads/crew.yaml", squad);
    world
}

fn run(world: &World, flags: &[&str]) -> Value {
    world.json(&[&["run", REQUEST, "--name", "mark", "--squad", "crew"], flags].concat())
}

/// A role that says its name in the live output, and then does what the world's agent does.
fn role(world: &World, name: &str) -> String {
    let script = world.write_script(
        world.root.join("bin").join(name),
        &format!("echo \"$ORK_PHASE by {name}\"; exec agent"),
    );
    json!({"command": script}).to_string()
}

/// What the thread's agents printed, in lines that have this text.
fn printed(world: &World, thread: &str, with: &str) -> Vec<String> {
    let id = world.json(&["thread", "show", thread])["thread"]["id"].take();
    let output = world.state().join("threads").join(id.as_str().unwrap()).join("output.jsonl");
    let lines = fs::read_to_string(output).unwrap_or_default();
    let lines = lines.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    lines
        .filter_map(|line| line["text"].as_str().filter(|text| text.contains(with)).map(str::to_owned))
        .collect()
}

fn finding(severity: &str, text: &str) -> String {
    let report = json!({"summary": "Read it", "findings": [{"severity": severity, "text": text}]});
    format!("echo \"knows: $(echo \"$prompt\" | grep -o '[a-z]*-flaw' | xargs)\"; echo '{report}'")
}

#[test]
fn each_role_has_its_runtime_and_each_reviewer_reviews_every_commit_alone() {
    let fix = r#"echo "fixes: $(echo "$prompt" | grep -o '[a-z]*-flaw' | xargs)"; echo '# mended' >> greet.sh; echo '{"summary": "Mended"}'"#;
    let world = World::new().agent(&[
        ("CHECK:1", &finding("mid", "first-flaw")),
        ("CHECK:2", &finding("low", "small-flaw")),
        ("CHECK:3", &finding("mid", "third-flaw")),
        ("CHECK", &finding("low", "small-flaw")),
        ("GO-FIX", fix),
    ]);
    let [planner, coder, one, two] = ["planner", "coder", "one", "two"].map(|name| role(&world, name));
    let roles = format!("roles:\n  planner: {planner}\n  coder: {coder}\n  reviewer: [{one}, {two}]");
    let world = with_squad(world, &format!("reviewers: 3\nthreshold: mid\n{roles}"));
    assert_eq!(run(&world, &[])["thread"]["state"], "done");
    let panel = "CHECK by one, CHECK by two, CHECK by one";
    assert_eq!(
        printed(&world, "mark", " by ").join(", "),
        format!("GOAL by planner, PLAN by planner, GO by coder, {panel}, GO-FIX by coder, {panel}")
    );
    assert_eq!(printed(&world, "mark", "fixes:"), ["fixes: first-flaw third-flaw"]);
    let known = printed(&world, "mark", "knows:");
    assert!(known[..3].iter().all(|line| line.trim() == "knows:"), "{known:?}");
    assert_eq!(known[3..], ["knows: first-flaw small-flaw third-flaw"; 3]);
    let shown = world.json(&["thread", "show", "mark"]);
    assert_eq!(
        (&shown["postmortem"]["reviews"], shown["findings"].as_array().unwrap().len()),
        (&json!(2), 1)
    );
}

#[test]
fn the_squad_is_pinned_and_its_threshold_beats_the_manifests() {
    let world =
        with_squad(World::new().agent(&[("CHECK", &finding("high", "big-flaw"))]), "threshold: Critical");
    world.ork(&["thread", "new", REQUEST, "--name", "mark", "--squad", "CREW"]).ok();
    world.write(".ork/squads/crew.yaml", "threshold: low");
    assert_eq!(world.json(&["thread", "resume", "mark"])["thread"]["state"], "done");
    assert!(world.ork(&["thread", "show", "mark"]).stdout.contains("crew: 1 reviewer, threshold critical"));
}

#[test]
fn the_tasks_of_a_vision_have_its_squad() {
    let goal =
        r#"echo '{"summary": "Loud", "claims": [{"statement": "it is", "command": "grep -q ! greet.sh"}]}'"#;
    let go = HONEST_GO.replace(r#", "criterion": 1"#, "");
    let world = World::new().agent(&[("GOAL", goal), ("GO", &go)]);
    let squad = format!("reviewers: 2\nroles: {{coder: {}}}", role(&world, "coder"));
    let world = with_squad(world, &squad);
    world.write(".ork/visions/loud.md", "# Loud\n\nMake greet loud.\n");
    world.ork(&["run", "--workflow", "vision", ".ork/visions/loud.md", "--squad", "crew"]).ok();
    assert_eq!(printed(&world, "add-mark", " by "), ["GO by coder"]);
    let log = world.ork(&["thread", "log", "add-mark"]).ok().stdout;
    assert_eq!(log.matches("Looks right").count(), 2, "{log}");
}

#[test]
fn a_flag_beats_a_role_and_every_role_is_probed_before_anything_is_made() {
    let world = with_squad(World::new().agent(&[]), "roles: {reviewer: [{model: any}, codex]}");
    assert_eq!(run(&world, &[])["reason"], "runtime.unavailable");
    assert_eq!(world.json(&["thread", "list"])["threads"], json!([]));
    assert_eq!(run(&world, &["--runtime", "command"])["thread"]["state"], "done");
}

#[test]
fn an_agent_is_stopped_at_the_time_limit_and_the_owner_is_asked() {
    let world = with_squad(World::new().agent(&[("GO", "sleep 600")]), "time_limit: 3s");
    assert_eq!(run(&world, &["--mode", "fast"])["reason"], "squad.time-limit");
    let question = world.json(&["questions"])["questions"][0].take();
    assert!(question["text"].as_str().unwrap().contains("limit of 3s"), "{question}");
    assert_eq!(
        world.json(&["thread", "show", "mark"])["postmortem"]["failures"],
        json!({"squad.time-limit": 1})
    );
}

#[test]
fn a_squad_writes_with_no_more_than_its_coders_while_other_threads_go_on() {
    let world = World::new();
    let gate = world.root.join("go-on");
    let go = format!("echo working; until [ -e {gate:?} ]; do sleep 0.05; done; {HONEST_GO}");
    let world = with_squad(world.agent(&[("GO", &go)]), "coders: 1");
    for (name, flags) in [("one", &["--squad", "crew"][..]), ("two", &["--squad", "crew"]), ("free", &[])] {
        world
            .ork(
                &["thread", "new", REQUEST, "--mode", "fast", "--name", name]
                    .iter()
                    .chain(flags)
                    .copied()
                    .collect::<Vec<_>>(),
            )
            .ok();
        world.ork(&["thread", "resume", name, "--detach"]).ok();
    }
    let works = |name| !printed(&world, name, "working").is_empty();
    eventually("two agents work", || works("one") && works("free"));
    assert_eq!(world.json(&["thread", "show", "two"])["thread"]["state"], "queued");
    world.write(&gate, "");
    eventually("the second has its turn", || works("two"));
}

#[test]
fn yolo_needs_the_users_own_consent_and_never_frees_a_claim_or_a_follow_up() {
    let world = World::new();
    let [by_agent, by_check] = ["by-agent", "by-check"].map(|name| world.home.join(name));
    let manifest = format!("{MANIFEST}  mark: touch {} || true\n", by_check.display());
    let go = format!("touch {by_agent:?}; {HONEST_GO}");
    let mut world = with_squad(world.agent_with(&manifest, &[("GO", &go)]), "permissions: yolo");
    let refusal = run(&world, &[]);
    assert!(refusal["reason"] == "config.invalid" && refusal["next"].as_str().unwrap().contains("--yolo"));
    world.env.set("CLAUDECODE", "1");
    assert_eq!(run(&world, &["--yolo"])["reason"], "answer.refused");
    world.env.remove("CLAUDECODE");
    assert_eq!(world.json(&["thread", "list"])["threads"], json!([]));

    assert_eq!(run(&world, &["--yolo"])["thread"]["state"], "done");
    assert!(by_agent.exists() && by_check.exists() != World::confines());
    let next = world.json(&["thread", "say", "mark", "and a second one"])["thread"]["name"].take();
    let squad = world.json(&["thread", "show", next.as_str().unwrap()])["squad"].take();
    assert_eq!((&squad["name"], &squad["yolo"]), (&json!("crew"), &json!(false)));

    world.write(world.home.join(".config/ork/squads/crew.yaml"), "permissions: yolo");
    let opened = world.ork(&["thread", "new", REQUEST, "--squad", "crew"]).ok();
    assert!(opened.stderr.contains("with all of your rights"), "{opened:?}");
}

#[test]
fn a_squad_that_cannot_be_had_is_refused_with_the_cause() {
    let world = World::new().agent(&[]);
    for (squad, cause) in [
        ("coders: 2\nreviwers: 2", "crew.yaml:2: unknown key `reviwers`; did you mean `reviewers`?"),
        ("coders: 0", "crew.yaml:1: `0` is not a whole number of 1 or more"),
        ("reviewers: 500000000000", "at most 5 reviewers"),
        ("reviewers: 1\nroles: {reviewer: [claude, codex]}", "`roles.reviewer` lists 2"),
        ("roles: {reviewer: codx}", "codx"),
        ("time_limit: 30", "with its unit"),
        ("threshold: severe", "unknown value `severe`"),
        ("tools:\n  deny: [shel(rm:*)]", "crew.yaml:2: `shel(rm:*)` is none of"),
        ("tools: {allow: shell(npm:*)}", "cannot do for the runtime `command`"),
    ] {
        world.write(".ork/squads/crew.yaml", squad);
        let refusal = run(&world, &[]);
        assert!(refusal["message"].as_str().unwrap().contains(cause), "{refusal}");
    }
    assert!(world.ork(&["run", REQUEST, "--squad", "crwe"]).exits(2).stderr.contains("did you mean `crew`?"));
    assert!(run(&world, &["--yolo"])["message"].as_str().unwrap().contains("does not ask for"));
    world.write(".ork/squads/broken.yml", "coders: many");
    let listed = world.ork(&["squad", "list"]).exits(2).stdout;
    assert!(listed.contains("✗ broken") && listed.contains("✓ crew"), "{listed}");
}

#[test]
fn the_example_of_the_docs_is_a_squad() {
    let example =
        include_str!("../../docs/squads.md").split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
    let untidy = format!("\u{feff}{}", example.replace("roles", "Roles").replace('\n', "\r\n\r\n"));
    let squad = with_squad(World::new(), &untidy).json(&["squad", "show", "crew"])["squad"].take();
    assert_eq!(squad["reviewers"], json!([{"name": "claude", "model": "opus"}, {"name": "codex"}]));
    assert_eq!(squad["time_limit"], "30m");
    assert_eq!(squad["tools"]["deny"], json!(["shell(npm publish:*)", "web"]));
}
