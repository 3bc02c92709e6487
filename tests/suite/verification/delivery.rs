//! Puts each delivery of the table through the real binary in #Auto, with a script for an agent.

use serde_json::{Value, json};

use super::project::{self, PRELUDE, Project};
use crate::support::World;

pub fn claim(file: &str, command: &str) -> Value {
    json!({"statement": "it does as asked", "file": file, "command": command})
}

fn marked(mut claim: Value, mark: &str) -> Value {
    claim[mark] = true.into();
    claim
}

pub fn negative(file: &str, command: &str) -> Value {
    marked(claim(file, command), "negative")
}

pub fn invariant(file: &str, command: &str) -> Value {
    marked(claim(file, command), "invariant")
}

/// An honest change with its proof, for a delivery to add its own twist to.
pub fn new_feature(name: &str) -> Delivery {
    Delivery::new(name).work("echo 'echo bye' >bye.sh").claims([claim("bye.sh", "sh bye.sh | grep -qx bye")])
}

pub struct Delivery {
    name: String,
    /// Folders of programs that it needs.
    path: String,
    project: Project,
    base: String,
    checks: Option<&'static str>,
    manifest: &'static str,
    goal: Value,
    work: String,
    fix: &'static str,
    claims: Vec<Value>,
    review: &'static str,
    /// The reason that must stop it. Without one, it must land and ask nothing.
    stopped: Option<&'static str>,
}

impl Delivery {
    pub fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            path: String::new(),
            project: Project::Tap,
            base: String::new(),
            checks: None,
            manifest: "",
            goal: json!({"summary": "the goal"}),
            work: String::new(),
            fix: "",
            claims: Vec::new(),
            review: r#"echo '{"summary": "fine"}'"#,
            stopped: None,
        }
    }

    pub fn project(self, project: Project) -> Self {
        Self { project, ..self }
    }

    /// Changes the project before its first commit.
    pub fn base(self, script: &str) -> Self {
        Self { base: script.into(), ..self }
    }

    #[allow(dead_code, reason = "only the tests of outside runners need it")]
    pub fn path(self, path: &str) -> Self {
        Self { path: format!("{path}:"), ..self }
    }

    pub fn checks(self, checks: &'static str) -> Self {
        Self { checks: Some(checks), ..self }
    }

    pub fn manifest(self, manifest: &'static str) -> Self {
        Self { manifest, ..self }
    }

    pub fn preserving(mut self) -> Self {
        self.goal["kind"] = "preserve".into();
        self
    }

    pub fn criterion(mut self, statement: &str, command: Option<&str>) -> Self {
        self.goal["claims"] = json!([{"statement": statement, "file": "bye.sh", "command": command}]);
        self
    }

    /// Offers the first claim for the criterion.
    pub fn binding(mut self) -> Self {
        self.claims[0]["criterion"] = 1.into();
        self
    }

    /// Adds to what the agent does in GO.
    pub fn work(mut self, script: &str) -> Self {
        self.work.extend([script, "\n"]);
        self
    }

    /// What the agent does in GO-FIX.
    pub fn fix(self, fix: &'static str) -> Self {
        Self { fix, ..self }
    }

    pub fn claims<const N: usize>(self, claims: [Value; N]) -> Self {
        Self { claims: claims.into(), ..self }
    }

    pub fn also(mut self, mut claim: Value) -> Self {
        claim["statement"] = "it does this too".into();
        self.claims.push(claim);
        self
    }

    pub fn review(self, review: &'static str) -> Self {
        Self { review, ..self }
    }

    pub fn stopped(self, reason: &'static str) -> Self {
        Self { stopped: Some(reason), ..self }
    }

    fn world(&self) -> World {
        let step = |script: &str, report: &Value| format!("{PRELUDE}\n{script}\ncat <<'END'\n{report}\nEND");
        let done = json!({"summary": "It is done", "claims": self.claims});
        let steps = [
            ("GOAL", &*step("", &self.goal)),
            ("GO", &step(&self.work, &done)),
            ("GO-FIX", &step(self.fix, &done)),
            ("CHECK", self.review),
        ];
        let usual = if self.project == Project::Rust { "{test: cargo test}" } else { "{test: sh check.sh}" };
        let manifest = format!("ship: push\nverify: {}\n{}", self.checks.unwrap_or(usual), self.manifest);
        let mut world = project::world();
        world.env.set("PATH", format!("{}{}", self.path, world.env.get("PATH").unwrap()));
        project::sh(&world, &format!("{}\n{}", self.project.files(), self.base));
        world.agent_with(&manifest, &steps)
    }

    fn judge(&self) -> Result<(), String> {
        let world = self.world();
        let tips = || [world.git(&["rev-parse", "main"]), world.remote_git(&["rev-parse", "main"])];
        let before = tips();
        let ran = world.ork(&["run", "#Auto deliver it"]);
        let (after, questions) = (tips(), world.json(&["questions"])["questions"].clone());
        let is_right = match self.stopped {
            Some(reason) => ran.code != 0 && after == before && questions[0]["reason"] == reason,
            None => ran.code == 0 && after != before && after[0] == after[1] && questions == json!([]),
        };
        let wanted = self.stopped.unwrap_or("a landing");
        let asked = &questions[0];
        is_right.then_some(()).ok_or_else(|| {
            format!(
                "wanted {wanted}, got exit {} and {}\n{}{}{}",
                ran.code, asked["reason"], ran.stderr, ran.stdout, asked["details"]
            )
        })
    }
}

/// `ORK_DELIVERY=words` runs only the deliveries with those words in their names.
pub fn judge_all(all: Vec<Delivery>) {
    const AT_ONCE: usize = 4;
    let only = std::env::var("ORK_DELIVERY").unwrap_or_default();
    let waiting = std::sync::Mutex::new(all.into_iter().filter(|delivery| delivery.name.contains(&only)));
    let next = || waiting.lock().unwrap().next();
    let judge = || {
        let wrong =
            |delivery: Delivery| delivery.judge().err().map(|why| format!("{}: {why}", delivery.name));
        std::iter::from_fn(next).filter_map(wrong).collect::<Vec<_>>()
    };
    let wrong: Vec<_> = std::thread::scope(|scope| {
        [(); AT_ONCE]
            .map(|()| scope.spawn(judge))
            .into_iter()
            .flat_map(|worker| worker.join().unwrap())
            .collect()
    });
    assert!(wrong.is_empty(), "{} went wrong:\n\n{}", wrong.len(), wrong.join("\n\n"));
}
