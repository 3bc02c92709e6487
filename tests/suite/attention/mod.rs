//! The owner's attention: questions and answers, decisions, the pulse, the radar, Telegram and MASTER.

mod answers;
mod bot_api;
mod master;
mod notices;
mod pulse;
mod radar;
mod telegram;

use std::path::Path;

use ork::app::App;
use serde_json::Value;

use crate::support::{ORK, World, eventually};

const DOUBT: &str = r#"echo '{"summary": "A doubt", "questions": [{"title": "Separator", "text": "Which <b>separator</b>?", "why": "RFC 4180 has it", "recommended": "a", "options": [{"label": "Comma", "consequence": "opens anywhere"}, {"label": "Semicolon", "consequence": "suits Excel in Brazil"}, {"label": "Tab", "consequence": "needs no quoting"}]}]}'"#;

/// Commits what the agent was told, and `$FLAVOUR` of its environment, to a file of the thread's own.
const DELIVERY: &str = r#"{ echo "$prompt" | grep -o 'The owner answered[^<]*'; echo "flavour=$FLAVOUR"; } > "$ORK_THREAD.txt"
echo "{\"summary\": \"Done\", \"claims\": [{\"statement\": \"it has a flavour\", \"file\": \"$ORK_THREAD.txt\", \"command\": \"grep -q flavour $ORK_THREAD.txt\"}]}""#;

/// A project whose agent asks which separator to use, and delivers once it is told.
fn asking() -> World {
    let go = format!("case $prompt in *'The owner answered'*) {DELIVERY}\n;; *) {DOUBT}\n;; esac");
    World::new().agent(&[("GO", &go)])
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text")).to_owned()
}

impl World {
    /// Runs a fast thread until it asks something, and returns the code.
    #[track_caller]
    fn ask(&self, name: &str) -> String {
        self.ork(&["run", "export the table", "--mode", "fast", "--name", name]).exits(5);
        text(&self.question_of(name)["code"])
    }

    /// The thread's open question, or null. No batch is shown by this.
    fn question_of(&self, name: &str) -> Value {
        self.json(&["thread", "show", name])["thread"]["questions"][0].clone()
    }

    /// Waits until the thread asks to ship, and returns what its agent committed.
    #[track_caller]
    fn delivery_of(&self, name: &str) -> String {
        eventually("the thread asks to ship", || self.question_of(name)["topic"] == "ship");
        let thread = &self.json(&["thread", "show", name])["thread"];
        self.git(&["show", &format!("{}:{}.txt", text(&thread["branch"]), text(&thread["id"]))])
    }

    fn app(&self) -> App {
        App::open(&self.repo, &self.env, Path::new(ORK)).unwrap()
    }

    /// Moves all that has happened some hours into the past.
    fn age(&self, hours: i64) {
        self.kill_pool();
        let ledger = rusqlite::Connection::open(self.state().join("ledger.db")).unwrap();
        let shift = format!("UPDATE events SET at = at - {}", hours * 3_600_000);
        let script = format!("DROP TRIGGER IF EXISTS events_never_change; {shift}; DELETE FROM facts");
        ledger.execute_batch(&script).unwrap();
    }

    /// A second project of the same user, with the same agent.
    fn second_project(&self) -> World {
        let mut other = World::new();
        other.write("orkastery.yaml", std::fs::read(self.repo.join("orkastery.yaml")).unwrap());
        other.commit_and_push("Set up ork");
        let renamed = other.root.join("shop");
        std::fs::rename(&other.repo, &renamed).unwrap();
        other.repo = renamed;
        other.env.set("HOME", &self.home);
        other
    }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}
