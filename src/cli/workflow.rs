//! `ork workflow` and `ork merge`.

use serde_json::json;

use super::{
    Done, Shell, follow,
    out::{Ink, symbol, table},
    run,
};
use crate::{
    app::{App, MergeOrder, workflows},
    model::{Fault, Result, story::Tone},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the built-in workflows and the project's own
    #[command(alias = "ls", after_help = "Example: ork workflow list")]
    List,
    /// Print a workflow's file
    #[command(after_help = "Example: ork workflow show vision")]
    Show {
        /// Its name
        workflow: String,
    },
    /// Check workflows and prompts, and run nothing
    #[command(after_help = "Example: ork workflow check .ork/workflows/triage.yaml")]
    Check {
        /// A name or a file; with none, all of them
        workflow: Option<String>,
    },
    /// Copy a built-in workflow or prompt into .ork, to edit it
    #[command(
        after_help = "Examples: ork workflow eject auto --as careful\n          ork workflow eject check.md"
    )]
    Eject {
        /// A workflow's name, or a prompt's file name
        name: String,
        /// The copy's name; without it, the copy takes the place of the built-in one
        #[arg(long = "as", value_name = "NAME")]
        rename: Option<String>,
    },
    /// Print the JSON Schema of workflow files, for an editor
    #[command(after_help = "Example: ork workflow schema > workflow.schema.json")]
    Schema,
}

impl Command {
    pub fn run(self, shell: &Shell) -> Result<Done> {
        match self {
            Self::List => list(&shell.app()?),
            Self::Show { workflow } => {
                let source = shell.app()?.workflow_source(&workflow)?;
                Ok(Done::new(json!({"workflow": source}), source.text.trim_end()))
            }
            Self::Check { workflow } => check(&shell.app()?, workflow),
            Self::Eject { name, rename } => {
                let file = shell.app()?.eject(&name, rename.as_deref())?;
                Ok(Done::new(json!({"file": file}), file).hint("edit it, and then: ork workflow check"))
            }
            Self::Schema => {
                let schema = workflows::schema();
                Ok(Done::new(json!({"schema": schema}), format!("{schema:#}")))
            }
        }
    }
}

fn list(app: &App) -> Result<Done> {
    let library = app.library();
    let (mut rows, mut entries) = (Vec::new(), Vec::new());
    for name in library.names()? {
        let source = library.source(&name)?;
        let read = library.resolve(&source);
        let about = match &read {
            Ok(workflow) => workflow.description.clone(),
            Err(fault) => Ink::Bad.on(&fault.message),
        };
        rows.push(vec![
            Ink::Bold.on(&name),
            Ink::Dim.on(source.file.as_deref().unwrap_or("built in")),
            about,
        ]);
        let description = read.as_ref().ok().map(|workflow| &workflow.description);
        let problem = read.as_ref().err().map(|fault| &fault.message);
        entries
            .push(json!({"name": name, "file": source.file, "description": description, "problem": problem}));
    }
    Ok(Done::new(json!({"workflows": entries}), table(&rows))
        .hint("to run one: ork run --workflow NAME REQUEST"))
}

fn check(app: &App, named: Option<String>) -> Result<Done> {
    let library = app.library();
    let names = named.map_or_else(|| library.names(), |name| Ok(vec![name]))?;
    let (mut lines, mut faults, mut sound) = (Vec::new(), Vec::<Fault>::new(), Vec::new());
    for name in &names {
        let source = app.workflow_source(name)?;
        match library.resolve(&source) {
            Ok(workflow) => {
                let is_worth_a_line = source.file.is_some() || names.len() == 1;
                lines.extend(is_worth_a_line.then(|| format!("{} {}", symbol(Tone::Good), workflow.name)));
                sound.push(workflow.name);
            }
            // A broken prompt or child breaks several workflows alike.
            Err(fault) if faults.contains(&fault) => {}
            Err(fault) => faults.push(fault),
        }
    }
    lines.extend(faults.iter().skip(1).map(|fault| format!("{} {}", symbol(Tone::Bad), fault.message)));
    if lines.is_empty() && faults.is_empty() {
        lines.push(format!("{} the built-in workflows, with this project's prompts", symbol(Tone::Good)));
    }
    let problems: Vec<_> = faults.iter().map(|fault| &fault.message).collect();
    Ok(Done::new(json!({"sound": sound, "problems": problems}), lines.join("\n"))
        .stopped(faults.first().cloned()))
}

#[derive(clap::Args)]
pub struct Merge {
    /// The branch to land on, in place of the base
    #[arg(long, alias = "para", value_name = "BRANCH")]
    to: Option<String>,
    #[command(flatten)]
    runtime: run::RuntimeFlags,
    #[command(flatten)]
    squad: run::SquadFlags,
    /// Return at once; the thread goes on
    #[arg(long, short)]
    detach: bool,
}

impl Merge {
    pub fn run(self, shell: &Shell) -> Result<Done> {
        let app = shell.app()?;
        let run::SquadFlags { squad, yolo } = self.squad;
        let opened = app.merge(MergeOrder { to: self.to, runtime: self.runtime.into(), squad, yolo })?;
        run::tell_notes(shell, &opened);
        follow::conduct(shell, &app, &opened.id, opened.mark, self.detach)
    }
}
