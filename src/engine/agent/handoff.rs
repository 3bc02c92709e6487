//! What an agent can fetch through `recall`: the parts of a thread that a new session may need, but not at once.

use std::{
    collections::VecDeque,
    fs::File,
    io::{BufRead, BufReader, Seek, SeekFrom},
    path::Path,
};

use crate::{
    model::{Activity, Thread, outline, text},
    tools::Topic,
};

const TRAIL_BYTES: u64 = 1 << 20;
const TRAIL_STEPS: usize = 60;

/// `output` is the thread's live output, and `earlier` its length when this run began.
pub fn fetch(thread: &Thread, output: &Path, earlier: u64, topic: Topic) -> String {
    let found = match topic {
        Topic::Plan => thread.plan.as_ref().map_or_default(outline::plan),
        Topic::Verdicts => thread.verification.as_ref().map_or_default(outline::verdicts),
        Topic::Decisions => {
            let standing = thread.decisions.iter().filter(|made| made.overturned.is_none());
            let decisions =
                standing.map(|made| format!("- decided: {} ({})", made.decision.what, made.decision.why));
            let lessons = thread.lessons.iter().map(|lesson| format!("- learnt: {lesson}"));
            decisions.chain(lessons).collect::<Vec<_>>().join("\n")
        }
        Topic::Trail => trail(output, earlier).unwrap_or_default(),
    };
    if found.is_empty() { "There is none.".into() } else { found }
}

/// The last things that earlier sessions said and did.
fn trail(output: &Path, end: u64) -> Option<String> {
    let (mut file, start) = (File::open(output).ok()?, end.saturating_sub(TRAIL_BYTES));
    file.seek(SeekFrom::Start(start)).ok()?;
    let mut steps = VecDeque::new();
    for line in BufReader::new(std::io::Read::take(file, end - start)).split(b'\n').map_while(Result::ok) {
        steps.push_back(match serde_json::from_slice(&line) {
            Ok(Activity::Phase { phase, .. }) => format!("# {phase}"),
            Ok(Activity::Text { text }) => text::line(&text, 600),
            Ok(Activity::ToolCall { tool, summary, .. }) => format!("{tool}: {summary}"),
            Ok(Activity::ToolResult { ok: false, text, .. }) => {
                format!("  failed: {}", text::line(&text, 200))
            }
            _ => continue,
        });
        if steps.len() > TRAIL_STEPS {
            steps.pop_front();
        }
    }
    Some(Vec::from(steps).join("\n"))
}
