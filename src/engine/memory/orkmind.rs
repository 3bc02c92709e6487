//! OrkMind, through its command line. It finds its database by the user's own settings, never by a repository's.

use std::{collections::BTreeMap, fs, io::BufReader, time::Duration};

use serde::Deserialize;
use serde_json::json;

use crate::{
    engine::Context,
    model::{Doing, Fault, Note, NoteKind, Reason, Result, text},
    process::Launch,
};

const PATIENCE: Duration = Duration::from_secs(60);
/// Seconds for which PostgreSQL's client waits for a host that does not answer.
const CONNECT_TIMEOUT: (&str, &str) = ("PGCONNECT_TIMEOUT", "10");
const DATABASE: &str = "ORKMIND_DATABASE_URL";
/// `orkmind export` stops at this many entries, in silence.
const EXPORT_LIMIT: usize = 10_000;
/// The collections that bear on how to work. The others hold such things as contacts and documents.
const COLLECTIONS: [&str; 6] = ["learning", "decision", "rule", "instruction", "preference", "fact"];

pub struct OrkMind<'a> {
    ctx: &'a Context,
    /// The value of the tag `project`: the name of the repository's folder.
    project: String,
}

pub struct Entry {
    id: String,
    pub note: Note,
}

#[derive(Deserialize)]
struct Exported {
    id: String,
    content: String,
    collection: String,
    source: String,
    tags: BTreeMap<String, Vec<String>>,
    created_at: String,
    mandatory: bool,
    conflict: bool,
    encrypted: bool,
}

impl<'a> OrkMind<'a> {
    pub fn of(ctx: &'a Context) -> Self {
        let root = ctx.repo().root().unwrap_or(ctx.repo().common_dir());
        Self { ctx, project: root.file_name().unwrap_or_default().to_string_lossy().into_owned() }
    }

    /// Adding a note twice keeps it once.
    pub fn add(&self, note: &Note) -> Result<()> {
        let (collection, source) =
            if note.kind == NoteKind::Lesson { ("learning", "agent") } else { ("decision", "human") };
        self.run(&[
            "add",
            "--dedupe",
            "--scope=project",
            &format!("--collection={collection}"),
            &format!("--source={source}"),
            &format!("--tags={}", json!({"project": [self.project]})),
            // OrkMind keeps a text once in all, so the project's name is part of it.
            &format!("--content={note}, project {}", self.project),
        ])
    }

    pub fn remove(&self, entry: &Entry) -> Result<()> {
        self.run(&["remove", "--", &entry.id])
    }

    /// The project's entries, without those that OrkMind holds back for a person's review.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        let export = self.scratch_file()?;
        self.run(&["export", &format!("--output={}", export.path().display())])?;
        let file = fs::File::open(export.path()).doing("read OrkMind's export")?;
        let all: Vec<Exported> = serde_json::from_reader(BufReader::new(file)).map_err(|error| {
            unavailable(&format!("its export cannot be read: {error}")).next("pip install --upgrade orkmind")
        })?;
        if all.len() >= EXPORT_LIMIT {
            return Err(unavailable("it has more entries than the 10,000 that it exports")
                .next(format!("point {DATABASE} at a database for ork alone")));
        }
        let is_ours = |entry: &Exported| {
            entry.tags.get("project").is_some_and(|projects| projects.contains(&self.project))
                && COLLECTIONS.contains(&entry.collection.as_str())
                && !(entry.conflict || entry.encrypted)
        };
        Ok(all.into_iter().filter(is_ours).map(Exported::into_entry).collect())
    }

    fn run(&self, args: &[&str]) -> Result<()> {
        let Context { env, project, stop, .. } = self.ctx;
        let program = env
            .which("orkmind")
            .ok_or_else(|| unavailable("`orkmind` is not on PATH").next("pip install orkmind"))?;
        let (name, usual) = CONNECT_TIMEOUT;
        let launch = Launch::program(&project.keeper, program).args(args).env(env);
        let launch = launch.var(name, env.get(name).unwrap_or(usual)).timeout(PATIENCE);
        let finished = launch.run(stop, self.scratch_file()?.path())?;
        if finished.end.success() {
            return Ok(());
        }
        // Python ends with the error, and indents what only explains it.
        let mut lines = finished.tail.lines().filter(|line| line.starts_with(|c: char| !c.is_whitespace()));
        let cause = lines
            .clone()
            .rfind(|line| line.contains("Error") || line.contains("error"))
            .or(lines.next_back());
        let mut cause = cause.map_or_else(|| format!("it {}", finished.end), str::to_owned);
        if let Some(address) = env.get(DATABASE).filter(|address| !address.is_empty()) {
            cause = cause.replace(address, DATABASE);
        }
        Err(unavailable(&cause).next(format!("check {DATABASE} and the database: orkmind stats")))
    }

    /// It may hold other projects' entries, so it lies where no agent can read.
    fn scratch_file(&self) -> Result<tempfile::NamedTempFile> {
        crate::store::private_dir(&self.ctx.project.state)?;
        tempfile::NamedTempFile::new_in(&self.ctx.project.state).doing("make a file for OrkMind's answer")
    }
}

impl Exported {
    /// Other programs write entries too. Only a person's can count as more than a lesson.
    fn into_entry(self) -> Entry {
        let read = Note::read(&self.content, NoteKind::Note);
        let kind = match (self.source == "human", self.mandatory) {
            (false, _) => NoteKind::Lesson,
            (true, true) => NoteKind::Rule,
            (true, false) => read.kind,
        };
        let date = read.date.or_else(|| self.created_at.get(..10)?.parse().ok());
        Entry { id: self.id, note: Note { kind, date, ..read } }
    }
}

fn unavailable(cause: &str) -> Fault {
    let message = format!("OrkMind cannot be used, so the files serve: {}", text::line(cause, 300));
    Fault::new(Reason::MemoryUnavailable, message)
}
