//! A project on a busy afternoon, folded from events.

use chrono::TimeDelta;
use ork::{config::yaml, model::*};

pub const PATCH: &str = r#"diff --git a/src/report/csv.rs b/src/report/csv.rs
index 1111111..2222222 100644
--- a/src/report/csv.rs
+++ b/src/report/csv.rs
@@ -12,7 +12,8 @@ use crate::order::Order;
 /// Writes one row for each order.
 pub fn export(orders: &[Order], out: &mut impl Write) -> io::Result<()> {
+    writeln!(out, "id,total")?;
     for order in orders {
-        writeln!(out, "id,total")?;
-        writeln!(out, "{},{}", order.id, order.total)?;
+        let total = order.cents as f64 / 100.0;
+        writeln!(out, "{},{total:.2}", order.id)?;
     }
     Ok(())
diff --git "a/docs/relat\303\263rio.md" "b/docs/relat\303\263rio.md"
new file mode 100644
--- /dev/null
+++ "b/docs/relat\303\263rio.md"
@@ -0,0 +1,2 @@
+# Reports
+-- a line that looks like a header
\ No newline at end of file
diff --git a/old name.png b/logo.png
similarity index 90%
rename from old name.png
rename to logo.png
Binary files a/old name.png and b/logo.png differ
"#;

pub fn now() -> Time {
    "2027-01-04T17:32:00Z".parse().unwrap()
}

fn ago(minutes: i64) -> Time {
    now() - TimeDelta::minutes(minutes)
}

pub fn workflows() -> Vec<Workflow> {
    let agent = |phase: &str| format!("{{id: {phase}, do: agent, phase: {phase}, block: b}}");
    let (goal, plan, go) = (agent("GOAL"), agent("PLAN"), agent("GO"));
    let pause = |phase: &str| format!("{{do: approve, show: {phase}}}");
    let end = |approve: bool| {
        format!("{{do: check, block: b, review: true}}, {{do: ship, approve: {approve}}}, {{do: master}}")
    };
    [
        (
            "classic",
            "You approve each step.",
            format!("{goal}, {}, {plan}, {}, {go}, {}", pause("GOAL"), pause("PLAN"), end(true)),
        ),
        (
            "maestro",
            "You approve the plan.",
            format!("{goal}, {plan}, {}, {go}, {}", pause("PLAN"), end(false)),
        ),
        ("auto", "It lands by itself.", format!("{goal}, {plan}, {go}, {}", end(false))),
        ("fast", "Straight to the change.", format!("{go}, {{do: ship, approve: true}}, {{do: master}}")),
    ]
    .map(|(name, about, steps)| {
        yaml::parse(&format!("{{name: {name}, description: {about}, steps: [{steps}]}}"), name).unwrap()
    })
    .into()
}

/// A thread and the events that made it.
#[derive(Clone)]
pub struct Story {
    pub thread: Thread,
    pub entries: Vec<Entry>,
}

impl Story {
    pub fn open(name: &str, title: &str, minutes: i64) -> Self {
        let charter: Charter = serde_json::from_value(serde_json::json!({
            "name": name, "title": title, "request": title, "attachments": [], "workflow": workflows()[0],
            "runtime": {}, "branch": format!("ork/{name}"), "adopted": false, "start": "0a1b2c3d4e", "target": "main",
            "after": [],
        }))
        .unwrap();
        let thread = Thread::open(ThreadId::new(name), charter.clone(), ago(minutes));
        Self { thread, entries: Vec::new() }.then(minutes, Event::Opened(Box::new(charter)))
    }

    pub fn then(mut self, minutes: i64, event: Event) -> Self {
        let seq = self.entries.len() as i64;
        self.thread.apply(seq, ago(minutes), &event);
        self.entries.push(Entry { seq, at: ago(minutes), thread: self.thread.id.clone(), event });
        self
    }

    pub fn started(name: &str, title: &str, minutes: i64) -> Self {
        Self::open(name, title, minutes)
            .then(minutes, Event::Driven(Until::End))
            .then(minutes, Event::Prepared { path: format!("/trees/{name}").into() })
    }

    fn at_step(self, minutes: i64, step: usize) -> Self {
        let path = self.thread.workflow().paths().nth(step).unwrap().0;
        self.then(minutes, Event::Moved(path))
    }

    pub fn works(self, minutes: i64, phase: AgentPhase) -> Self {
        self.then(minutes, Event::Began(Work::Agent { phase, block: "b".into() }))
    }

    pub fn reports(self, from: i64, to: i64, phase: AgentPhase, report: &str) -> Self {
        let report = Box::new(yaml::parse(report, "report").unwrap());
        self.works(from, phase).then(to, Event::Reported { phase, report }).then(to, Event::Ended)
    }

    pub fn asks(self, minutes: i64, code: &str, ask: Ask) -> Self {
        self.then(minutes, Event::Asked { code: Code::new(code), ask: Box::new(ask) })
    }

    pub fn shipped(self, minutes: i64) -> Self {
        let commit = Commit::new("9f8e7d6c5b");
        let remote = Some("origin".into());
        let landing = Landing {
            mode: ShipMode::Push,
            remote,
            branch: "main".into(),
            tip: commit.clone(),
            commit,
            threads: Vec::new(),
        };
        self.at_step(minutes, 7)
            .then(minutes, Event::Landed { landing, note: None })
            .then(minutes, Event::Mastered { index: 5.0 })
    }
}

fn ask(topic: Topic, blocks: Phase, title: &str, text: &str, options: &[(&str, &str, Effect)]) -> Ask {
    let choice = |(key, (label, consequence, effect)): (char, &(&str, &str, Effect))| Choice {
        key,
        label: (*label).into(),
        consequence: (*consequence).into(),
        irreversible: matches!(effect, Effect::Land(_)),
        effect: effect.clone(),
    };
    let options: Vec<Choice> = ('a'..).zip(options).map(choice).collect();
    Ask {
        topic,
        reason: Reason::HumanPending,
        title: title.into(),
        text: text.into(),
        irreversible: options.iter().any(|option| option.irreversible),
        options,
        recommended: 'a',
        why: "nothing speaks against it.".into(),
        blocks: Some(blocks),
        details: String::new(),
        context: None,
    }
}

pub fn doubt(text: &str) -> Ask {
    let options = [
        ("Per account", "stops guessing; a stranger can lock a user out", Effect::Reply),
        ("Both", "stops both attacks; one more table", Effect::Reply),
        ("Per address", "no lock-outs; weak against a botnet", Effect::Reply),
    ];
    let why = "the sessions table already holds both keys.".into();
    Ask { recommended: 'b', why, ..ask(Topic::Doubt, Phase::Plan, "What to count", text, &options) }
}

pub fn escalation() -> Ask {
    let options =
        [("Retry", "three more attempts", Effect::Retry), ("Pause", "nothing changes", Effect::Pause)];
    ask(Topic::Escalation, Phase::Go, "Out of attempts", "The runtime is not logged in. Try again?", &options)
}

const GOAL: &str = "summary: Orders can be exported as **CSV**, with one header.
claims: [{statement: exports one row per order}, {statement: an empty report has one header}]";

const PLAN: &str = "summary: Add a writer beside the JSON one.
tasks:
  - {title: Write the rows, paths: [src/report/csv.rs], check: cargo test csv}
  - {title: Document the format, paths: [docs/reports.md]}";

const GO: &str = "summary: Added the CSV writer.
claims:
  - {statement: exports one row per order, file: src/report/csv.rs, command: 'cargo test csv::rows', criterion: 1}
  - {statement: an empty report has one header, file: src/report/csv.rs, command: 'cargo test csv::empty', criterion: 2}
  - {statement: the JSON export is unchanged, file: src/report/json.rs, command: cargo test json, invariant: true}";

pub fn csv_export() -> Story {
    let (commit, stat) = (Commit::new("5d4c3b2a19"), DiffStat { files: 3, added: 5, removed: 2 });
    let session = Session {
        runtime: RuntimeName::Claude,
        id: None,
        model: Some("opus".into()),
        effort: Some(Effort::High),
        account: None,
    };
    let usage = Usage {
        input_tokens: 182_000,
        output_tokens: 9_400,
        context_fill: Some(0.38),
        account_use: Some(0.41),
        ..Usage::default()
    };
    let story = Story::started("csv-export", "Export orders as CSV", 17)
        .then(17, Event::SessionSeen(session.clone()))
        .reports(17, 15, AgentPhase::Goal, GOAL)
        .at_step(15, 2)
        .reports(15, 12, AgentPhase::Plan, PLAN)
        .at_step(12, 4)
        .reports(12, 3, AgentPhase::Go, GO)
        .then(3, Event::SessionSeen(session))
        .then(3, Event::Used(usage))
        .then(3, Event::Committed { commit: commit.clone(), stat })
        .at_step(3, 5);
    let evidence = |excerpt: &str| Evidence { excerpt: excerpt.into(), millis: 1200, ..Evidence::default() };
    let results =
        [(Verdict::Proven, ""), (Verdict::Failed, "assertion failed: left 2, right 1"), (Verdict::Holds, "")];
    let claims = story.thread.claims.iter().cloned().zip(results);
    let claims = claims
        .map(|(claim, (verdict, excerpt))| ClaimResult { claim, verdict, evidence: evidence(excerpt) })
        .collect();
    let check = CheckResult {
        name: "test".into(),
        command: "cargo test --no-fail-fast".into(),
        verdict: CheckVerdict::Debt,
        passed: Some(212),
        regressions: Vec::new(),
        debt: vec!["upload::retries".into()],
        flaky: Vec::new(),
        evidence: evidence(""),
    };
    let objections = vec![Objection::new(Reason::ClaimsFailed, "an empty report has one header")];
    let (base, checks) = (commit.clone(), vec![check]);
    let verification = Verification {
        commit,
        base,
        stat,
        claims,
        checks,
        objections: objections.clone(),
        concerns: Vec::new(),
        notes: Vec::new(),
    };
    story
        .then(2, Event::Verified(Box::new(verification)))
        .then(2, Event::FixOrdered(Fix { objections, merge: None }))
        .works(2, AgentPhase::GoFix)
}

pub fn stories() -> Vec<Story> {
    let back = ("Send it back", "the agent gets your note and tries again", Effect::SendBack);
    let ship = [("Ship it", "merges into main and pushes", Effect::Land(Clearance::default())), back.clone()];
    let ship = Ask {
        details:
            "Commit 0a1b2c3d:\n- proven: /v1 answers 410\n    $ cargo test v1::gone\n- check test: passed"
                .into(),
        ..ask(Topic::Ship, Phase::Ship, "Ready to ship", "Ship 3 commits to origin/main?", &ship)
    };
    let approve = [("Approve", "the agent plans next", Effect::Approve), back];
    let approve = ask(Topic::Approval, Phase::Plan, "The goal", "Is this the goal that you meant?", &approve);
    let quota = Hold::Until { time: ago(-28), reason: Reason::RuntimeQuotaExhausted };
    vec![
        Story::started("login-limit", "Limit failed logins", 40).at_step(14, 2).asks(
            12,
            "K7QM",
            doubt("Count failed logins per account or per address?"),
        ),
        Story::started("drop-v1-api", "Remove the v1 API", 30).at_step(4, 6).asks(3, "X9TD", ship),
        Story::started("tsv-export", "Export orders as TSV", 20)
            .reports(20, 18, AgentPhase::Goal, GOAL)
            .at_step(18, 1)
            .asks(18, "P4WE", approve),
        csv_export(),
        Story::started("flaky-upload", "Fix the flaky upload test", 9)
            .at_step(1, 5)
            .then(1, Event::Began(Work::Verify { asked: None })),
        Story::started("bump-tokio", "Bump tokio", 2),
        Story::started("dark-mode", "Add a dark mode", 50).then(5, Event::Held(Some(quota))),
        Story::started("search-index", "搜索索引 for the catalogue", 45).then(6, Event::Paused),
        Story::started("typo-readme", "Fix a typo in the README", 200).shipped(190),
        Story::started("old-idea", "Try GraphQL", 3000).then(2900, Event::Dropped),
        Story::started("retry-webhook", "Retry webhooks", 4000).shipped(3900).then(10, Event::Archived(true)),
    ]
}

pub fn output() -> Vec<Activity> {
    let call = |id: &str, tool: &str, summary: &str, edit| Activity::ToolCall {
        id: id.into(),
        tool: tool.into(),
        summary: summary.into(),
        edit,
    };
    let result = |id: &str, ok, text: &str| Activity::ToolResult { id: id.into(), ok, text: text.into() };
    let edit = Edit {
        path: "src/report/csv.rs".into(),
        old: "for order in orders {\n    header(out)?;".into(),
        new: "header(out)?;\nfor order in orders {".into(),
    };
    vec![
        Activity::Phase { phase: AgentPhase::GoFix, attempt: 1, at: ago(2) },
        Activity::Notice { text: "claims.failed: an empty report has one header".into() },
        call("1", "Bash", "cargo test csv", None),
        result("1", false, "test csv::empty ... FAILED\ntest result: FAILED. 5 passed; 1 failed"),
        call("2", "Read", "src/report/csv.rs", None),
        result("2", true, "use std::io;\n\npub fn export() {}"),
        Activity::Text { text: "The header is written **inside** the loop in `export`, so:\n\n- no orders give no header\n- two give two".into() },
        call("3", "Edit", "src/report/csv.rs", Some(edit)),
        result("3", true, ""),
        Activity::Owner { text: "Keep the column order.".into() },
        call("4", "Bash", "cargo test csv", None),
    ]
}
