//! A small project in a throw-away home, for calling verification as a library.

use std::{fs, sync::Arc};

use ork::{
    config::Manifest,
    engine::{
        trees::{Context, Project},
        verify::{self, Subject},
    },
    model::{Claim, Commit, Verification},
    process::Stop,
};

use super::project;
use crate::support::{ORK, World};

pub struct Bed(World);

impl Bed {
    /// Its commands can write in the folder `$COUNTS`.
    pub fn new(manifest: &str, files: &str) -> Self {
        let mut world = project::world();
        let counts = world.root.join("counts");
        fs::create_dir(&counts).unwrap();
        world.settings(&format!("confinement: {{enabled: {}, write: [{counts:?}]}}", World::confines()));
        world.env.set("COUNTS", counts);
        world.write("orkastery.yaml", manifest);
        project::sh(&world, files);
        world.commit_and_push("Add the project");
        Self(world)
    }

    pub fn sh(&self, script: &str) -> String {
        project::sh(&self.0, script)
    }

    pub fn context(&self) -> Context {
        let project = Project::open(&self.0.repo, &self.0.env, ORK.as_ref());
        Context::new(Arc::new(project.unwrap()), self.0.env.clone(), Stop::new()).unwrap()
    }

    pub fn manifest(&self) -> Manifest {
        self.context().manifest_on("main", None).unwrap()
    }

    /// A commit on top of main, with a claim for each command.
    pub fn subject(&self, work: &str, commands: &[&str]) -> Subject {
        let head = self.sh(&format!(
            "git checkout -q --detach main\n{work}\ngit add -A; git commit -q --allow-empty -m work; git rev-parse HEAD; git checkout -q main"
        ));
        let claim = |(command, id): (&&str, usize)| Claim {
            id,
            statement: "it works".into(),
            file: String::new(),
            command: (*command).into(),
            negative: false,
            invariant: false,
            criterion: None,
            frozen: false,
        };
        let claims = commands.iter().zip(1..).map(claim).collect();
        Subject { target: "main".into(), head: Commit::new(head), claims, workspace: None }
    }

    pub fn verify(&self, subject: &Subject, fresh: bool) -> Verification {
        verify::commit(&self.context(), &self.manifest(), subject, fresh).unwrap()
    }

    /// How many times commands have run `echo >>"$COUNTS/name"` since the last call.
    pub fn take_count(&self, name: &str) -> usize {
        let file = self.0.root.join("counts").join(name);
        let count = fs::read(&file).unwrap_or_default().len();
        fs::write(file, "").unwrap();
        count
    }
}
