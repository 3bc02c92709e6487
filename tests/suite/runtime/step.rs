//! The agent step, called as the pool calls it, on a real repository.

use std::{fs, path::PathBuf, sync::Arc};

use ork::{
    config::Manifest,
    engine::{
        Context, Project, agent,
        trees::{Start, Workspace},
    },
    model::{AgentPhase::*, *},
    process::Stop,
    runtime::Steering,
    store::{Ledger, UserStore},
};
use serde_json::json;

use crate::support::{HONEST_GO, MANIFEST, ORK, World, eventually};

struct Desk {
    world: World,
    ctx: Context,
    ledger: Ledger,
    id: ThreadId,
    workspace: PathBuf,
}

impl Desk {
    fn new(world: World) -> Self {
        let project = Arc::new(Project::open(&world.repo, &world.env, ORK.as_ref()).unwrap());
        let ledger = Ledger::open(&project.state).unwrap();
        let ctx = Context::new(project, world.env.clone(), Stop::new()).unwrap();
        let (id, commit) = (ThreadId::new("0a1b2c3d"), ctx.repo().require_tip("main").unwrap());
        let charter = json!({
            "name": "mark", "title": "Add a mark", "request": "Add {{ a }} mark", "attachments": [], "after": [],
            "workflow": {"name": "auto", "steps": []}, "runtime": {},
            "branch": "ork/mark", "adopted": false, "start": commit, "target": "main",
        });
        ledger.append(&id, [Event::Opened(serde_json::from_value(charter).unwrap())]).unwrap();
        let start = Start { branch: "ork/mark", commit: &commit, uncommitted: None };
        let workspace = Workspace::prepare(&ctx, &Manifest::default(), &id, start).unwrap().root().to_owned();
        Self { world, ctx, ledger, id, workspace }
    }

    fn with(steps: &[(&str, &str)]) -> Self {
        Self::new(World::new().agent(steps))
    }

    fn thread(&self) -> Arc<Thread> {
        self.ledger.thread(&self.id).unwrap()
    }

    fn append(&self, event: Event) {
        self.ledger.append(&self.id, [event]).unwrap();
    }

    fn step(&self, phase: AgentPhase) -> Result<Vec<Event>> {
        self.append(Event::Began(Work::Agent { phase, block: "build".into() }));
        let outcome =
            agent::run(&self.ctx, &self.ledger, &self.thread(), phase, "build", &Steering::default());
        let events = outcome.clone().unwrap_or_else(|fault| vec![Event::Failed(fault)]);
        self.ledger.append(&self.id, events.into_iter().chain([Event::Ended])).unwrap();
        outcome
    }

    fn order_fix(&self, reason: Reason, merge: Option<Commit>) {
        self.append(Event::FixOrdered(Fix {
            objections: vec![Objection::new(reason, "what went wrong")],
            merge,
        }));
    }

    /// The last prompt, from the file that the ledger names, without the report's schema.
    fn prompt(&self) -> String {
        let entries = self.ledger.read(|tx| tx.entries(&self.id, 0)).unwrap();
        let mut prompts = entries.into_iter().filter_map(|entry| match entry.event {
            Event::Prompted { sha256, file, .. } => Some((sha256, fs::read_to_string(file).unwrap())),
            _ => None,
        });
        let (sha256, prompt) = prompts.next_back().unwrap();
        assert_eq!(sha256, Digest::of_bytes(&prompt));
        prompt.trim_end().rsplit_once('\n').unwrap().0.to_owned()
    }

    fn file(&self, name: &str) -> String {
        fs::read_to_string(self.workspace.join(name)).unwrap()
    }

    fn commit_on_main(&self, content: &str) -> Commit {
        self.world.write("greet.sh", content);
        self.world.commit_and_push("Change greet");
        self.ctx.repo().require_tip("main").unwrap()
    }
}

#[test]
fn each_phase_has_its_prompt_and_go_is_committed() {
    let desk = Desk::with(&[]);
    desk.world.settings("owner: {language: pt-BR}");
    let desk = Desk {
        ctx: Context::new(desk.ctx.project.clone(), desk.ctx.env.clone(), Stop::new()).unwrap(),
        ..desk
    };
    let mut prompts = Vec::new();
    for phase in [Goal, Plan, Go, GoFix, Check] {
        if phase == GoFix {
            desk.append(Event::Said("Keep it short".into()));
            desk.order_fix(Reason::ClaimsFailed, None);
        }
        desk.step(phase).unwrap();
        prompts.push(desk.prompt().replace(desk.thread().charter.start.short(), "BASE"));
    }
    let thread = desk.thread();
    assert_eq!(desk.world.git(&["show", "ork/mark:greet.sh"]), "echo hello!");
    assert_eq!((thread.head.to_string(), thread.stat.files), (desk.world.git(&["rev-parse", "ork/mark"]), 1));
    assert_eq!(
        (&thread.told[..], thread.review_threshold),
        (&["Keep it short".to_owned()][..], Some(Severity::High))
    );
    insta::assert_snapshot!("prompts", prompts.join("\n\n================\n\n"));
}

#[test]
fn the_live_output_is_one_activity_a_line() {
    let desk = Desk::with(&[("GO:1", "echo trying; exit 1")]);
    assert_eq!(desk.step(Go).unwrap_err().reason, Reason::RuntimeFailed);
    desk.step(Go).unwrap();
    assert!(desk.prompt().contains("cut short: the agent's command exited with 1"));
    let output = fs::read_to_string(agent::output_file(&desk.ctx.project, &desk.id)).unwrap();
    let seen: Vec<Activity> = output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    use Activity::{Notice, Phase, Printed};
    assert!(matches!(
        seen[..],
        [Phase { attempt: 1, .. }, Printed { .. }, Notice { .. }, Phase { attempt: 2, .. }]
    ));
}

#[test]
fn the_first_go_starts_from_the_targets_newest_commit() {
    let desk = Desk::with(&[]);
    let newest = desk.commit_on_main("echo hi\n");
    desk.step(Go).unwrap();
    assert_eq!(desk.world.git(&["rev-parse", "ork/mark^"]), newest.as_str());
}

#[test]
fn a_thread_that_waited_for_another_sets_its_goal_on_that_ones_work() {
    let desk = Desk::with(&[]);
    desk.commit_on_main("echo hi\n");
    let mut thread = Thread::clone(&desk.thread());
    thread.after = vec![ThreadId::new("4e5f6a7b")];
    agent::run(&desk.ctx, &desk.ledger, &thread, Goal, "goal", &Steering::default()).unwrap();
    assert_eq!(fs::read_to_string(desk.workspace.join("greet.sh")).unwrap(), "echo hi\n");
}

#[test]
fn a_conflict_is_named_and_bounces_until_its_markers_are_gone() {
    let desk = Desk::with(&[("GO-FIX:1", r#"echo '{"summary": "Nothing"}'"#)]);
    desk.step(Go).unwrap();
    let theirs = desk.commit_on_main("echo hi\n");
    desk.order_fix(Reason::MergeConflict, Some(theirs.clone()));
    desk.step(GoFix).unwrap();
    assert!(desk.prompt().contains("both sides, in: greet.sh"));
    let bounce = desk.thread().bounce.clone().unwrap();
    assert_eq!((bounce.objections[0].reason, bounce.merge.as_ref()), (Reason::MergeConflict, Some(&theirs)));
    desk.append(Event::FixOrdered(bounce));
    desk.step(GoFix).unwrap();
    assert_eq!(desk.world.git(&["rev-parse", "ork/mark^2"]), theirs.as_str());
    assert_eq!(desk.thread().bounce, None);
}

#[test]
fn a_refusing_hook_bounces_the_work_with_its_output() {
    let desk = Desk::with(&[]);
    desk.world.write_script(".git/hooks/pre-commit", "echo no shouting; exit 1");
    desk.step(Go).unwrap();
    let objection = desk.thread().bounce.clone().unwrap().objections.remove(0);
    assert_eq!((objection.reason, objection.output.trim()), (Reason::HookRejected, "no shouting"));
    assert_eq!(desk.file("greet.sh"), "echo hello!\n");
}

#[test]
fn mending_an_unfit_diff_takes_it_out_of_the_history() {
    let (leak, mend) = (format!("echo secret > id_key\n{HONEST_GO}"), format!("rm id_key\n{HONEST_GO}"));
    let desk = Desk::with(&[("GO", &leak), ("GO-FIX", &mend)]);
    desk.step(Go).unwrap();
    desk.order_fix(Reason::DiffUnfit, None);
    desk.step(GoFix).unwrap();
    assert_eq!(desk.world.git(&["log", "--format=", "--name-only", "main..ork/mark"]), "greet.sh");
    assert_eq!(desk.thread().head.as_str(), desk.world.git(&["rev-parse", "ork/mark"]));
    assert_eq!(desk.world.git(&["-C", desk.workspace.to_str().unwrap(), "status", "--porcelain"]), "");
}

#[test]
fn a_reviewers_edit_is_saved_undone_and_refused_but_its_new_files_are_only_cleared() {
    let clean = r#"touch trial.out; echo '{"summary": "Fine"}'"#;
    let desk = Desk::with(&[("CHECK:1", &format!("echo mended > greet.sh; {clean}")), ("CHECK", clean)]);
    desk.step(Go).unwrap();
    fs::write(desk.workspace.join("notes"), "the owner's").unwrap();
    assert_eq!(desk.step(Check).unwrap_err().reason, Reason::PolicyViolation);
    assert_eq!((desk.file("greet.sh").as_str(), desk.thread().review_threshold), ("echo hello!\n", None));
    let saved = desk.world.git(&["for-each-ref", "--format=%(refname)", "refs/ork/undone"]);
    assert_eq!(desk.world.git(&["show", &format!("{saved}:greet.sh")]), "mended");
    desk.step(Check).unwrap();
    assert!(!desk.workspace.join("trial.out").exists() && desk.file("notes") == "the owner's");
}

#[test]
fn with_no_sandbox_a_commit_in_goal_is_undone() {
    let world = World::new()
        .agent(&[("GOAL", r#"touch new; git add new; git commit -qm New; echo '{"summary": "x"}'"#)]);
    world.settings("confinement: {enabled: false}");
    let desk = Desk::new(world);
    assert_eq!(desk.step(Goal).unwrap_err().reason, Reason::PolicyViolation);
    assert_eq!(desk.world.git(&["rev-parse", "ork/mark"]), desk.world.git(&["rev-parse", "main"]));
    assert!(!desk.workspace.join("new").exists());
}

#[test]
fn a_commit_made_by_hand_is_verified_before_any_review() {
    let desk = Desk::with(&[]);
    desk.step(Go).unwrap();
    desk.world.git(&[
        "-C",
        desk.workspace.to_str().unwrap(),
        "commit",
        "--quiet",
        "--allow-empty",
        "-m",
        "By hand",
    ]);
    assert!(matches!(desk.step(Check).unwrap()[..], [Event::Committed { .. }]));
}

#[test]
fn a_plan_reserves_the_exclusive_paths_that_it_touches() {
    let desk = Desk::new(World::new().agent_with(&format!("{MANIFEST}exclusive: ['*.sh', 'db/**']"), &[]));
    assert!(desk.step(Plan).unwrap().contains(&Event::Reserved(vec!["*.sh".into()])));
}

#[test]
fn claude_waits_for_consent_to_the_target_branchs_servers() {
    let world = World::new();
    world.write(".mcp.json", r#"{"mcpServers": {"db": {"command": "./db"}}}"#);
    world.commit_and_push("Add a server");
    let events = Desk::new(world).step(Goal).unwrap();
    assert!(
        matches!(&events[..], [Event::ConsentNeeded(extras)] if extras.description == "MCP server db: ./db")
    );
}

#[test]
fn the_runtime_comes_from_the_flag_the_reviewer_the_block_and_the_manifest() {
    let yaml = "runtime: {model: sonnet, effort: low}\nblocks: {classic: {build: {effort: high}}}\n\
        review: {runtime: {model: opus}}";
    let manifest = Manifest::parse(yaml).unwrap();
    let chosen = |effort, phase, block| {
        let flags = RuntimeChoice { effort, ..RuntimeChoice::default() };
        let choice = agent::choice(&manifest, "classic", &flags, phase, block);
        (choice.model.unwrap(), choice.effort.unwrap())
    };
    assert_eq!(chosen(None, Goal, "goal"), ("sonnet".into(), Effort::Low));
    assert_eq!(chosen(None, Check, "build"), ("opus".into(), Effort::High));
    assert_eq!(chosen(Some(Effort::Max), Go, "build"), ("sonnet".into(), Effort::Max));
}

#[test]
fn a_reviewers_edit_is_caught_after_a_crash_too() {
    let world = World::new().agent(&[("CHECK:1", "echo mended > greet.sh; sleep 600")]);
    world.ork(&["run", "add a mark #auto", "--name", "mark", "--detach"]).ok();
    let greet = PathBuf::from(world.ork(&["thread", "path", "mark"]).stdout.trim()).join("greet.sh");
    eventually("the reviewer has edited", || fs::read_to_string(&greet).is_ok_and(|text| text == "mended\n"));
    world.kill_pool();
    world.ork(&["thread", "resume", "mark"]).exits(1);
    assert_eq!(world.json(&["questions"])["questions"][0]["reason"], "policy.violation");
    assert_eq!(fs::read_to_string(greet).unwrap(), "echo hello!\n");
}

/// A project whose agent speaks just enough of the Agent Client Protocol to run `turn` for its prompt.
fn with_paid_acp_agent(turn: &str) -> Desk {
    let world = World::new();
    let script = format!(
        r#"say() {{ printf '{{"jsonrpc":"2.0",%s}}\n' "$1"; }}
cost() {{
    say '"method":"session/update","params":{{"sessionId":"s","update":{{"sessionUpdate":"usage_update","cost":{{"amount":'$1'}}}}}}'
}}
read -r _; say '"id":1,"result":{{"protocolVersion":1}}'
read -r _; say '"id":2,"result":{{"sessionId":"s"}}'
read -r _; {turn}
sleep 600"#
    );
    let agent = world.write_script(world.root.join("bin/agent"), &script);
    world.write("orkastery.yaml", format!("runtime: {{name: acp, command: '{}'}}", agent.display()));
    world.commit_and_push("Set up ork");
    world.settings("billing: {paid: true, per_thread: 1, per_day: 20}");
    Desk::new(world)
}

#[test]
fn a_cost_counts_while_its_run_goes_on_and_so_does_what_others_spend() {
    let desk = with_paid_acp_agent(r#"cost 0.5; until [ -e "$HOME/spent" ]; do sleep 0.05; done; cost 0.75"#);
    let store = UserStore::open(&desk.ctx.project.dirs.state).unwrap();
    let (key, sign) = (format!("spent by {}", desk.id), desk.world.home.join("spent"));
    let other_run = std::thread::spawn(move || {
        eventually("the first cost", || store.get(&key).unwrap() == Some(0.5));
        store.update(&key, |spent: &mut f64| *spent += 0.25).unwrap();
        fs::write(sign, "").unwrap();
    });
    let fault = desk.step(Goal).unwrap_err();
    other_run.join().unwrap();
    assert_eq!(fault.message, "$1.00 is spent, which reaches your cap of $1.00");
}

#[test]
fn a_report_outlasts_the_cap_that_its_run_reached() {
    let report = json!({"summary": "It greets", "kind": "answer"});
    let call = json!({"id": 1, "method": "tools/call", "params": {"name": "report", "arguments": report}});
    let desk = with_paid_acp_agent(&format!(
        r#"cd "$TMPDIR"/.tmp*; echo '{call}' >calls; read -r _ <replies; cost 2"#
    ));
    let events = desk.step(Goal).unwrap();
    assert!(matches!(events[..], [Event::Heard(_), Event::Reported { .. }]), "{events:?}");
}
