//! Temporal's development server, a conductor, and workers that each have a user and a clone of their own.

use std::{
    fs::{self, File},
    net::TcpListener,
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::{
    installed,
    support::{ORK, Output, World, eventually},
};

/// A process that ends with the test.
pub struct Running(Child);

impl Running {
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
    }

    pub fn exit_code(&mut self) -> Option<i32> {
        eventually("the process ends", || self.0.try_wait().unwrap().is_some());
        self.0.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct Fleet {
    pub conductor: World,
    pub address: String,
    pub server: Running,
}

impl Fleet {
    pub fn new(conductor: World) -> Self {
        // Another test may take one of the server's ports first.
        let (address, server) = (0..5).find_map(|_| serve(&conductor)).expect("the server starts");
        conductor.ork(&["worker", "setup", &address]).ok();
        Self { conductor, address, server }
    }

    /// Makes the conductor give up on a silent worker as soon as it may.
    pub fn impatient(self) -> Self {
        let file = self.conductor.home.join(".config/ork/settings.yaml");
        let settings = fs::read_to_string(&file).unwrap();
        assert!(settings.contains("silence: 30s"), "{settings}");
        fs::write(file, settings.replace("silence: 30s", "silence: 8s")).unwrap();
        self
    }

    pub fn temporal(&self, args: &[&str]) -> Output {
        Output::of(temporal(&self.conductor, &self.address).args(args), "")
    }

    /// A running worker, whose commands see its name in `$MACHINE`.
    pub fn worker(&self, name: &str) -> Worker {
        let mut world = World::empty();
        world.env.set("MACHINE", name);
        world.git(&["clone", "--quiet", "--no-local", self.conductor.remote.to_str().unwrap(), "."]);
        let token = self.conductor.ork(&["worker", "token"]).ok().stdout;
        Output::of(world.command(ORK).args(["worker", "setup", &self.address, "--join"]), &token).ok();
        let notes = world.root.join("notes");
        let process =
            world.command(ORK).args(["--json", "worker"]).stdout(File::create(&notes).unwrap()).spawn();
        let worker = Worker { process: Running(process.unwrap()), notes, world };
        worker.awaits("ready");
        worker
    }

    /// A thread that adds `name.txt`, with a claim that says so.
    pub fn thread(&self, name: &str, content: &str) {
        let world = &self.conductor;
        let opened = world.ork(&["--json", "thread", "new", name, "--mode", "fast"]).ok().json();
        let (tree, file) = (opened["thread"]["worktree"].as_str().unwrap(), format!("{name}.txt"));
        world.write(format!("{tree}/{file}"), content);
        world.git(&["-C", tree, "add", "--all"]);
        world.git(&["-C", tree, "commit", "--quiet", "--message", name]);
        let command = format!("grep -q . {file}");
        world.ork(&["claims", "add", name, &file, "--claim", "it has text", "--verify", &command]).ok();
    }

    /// Starts `ork verify`, and returns what waits for its result.
    pub fn verifying(&self, name: &str) -> impl FnOnce() -> Value + use<> {
        let file = self.conductor.root.join(format!("{name}.json"));
        let mut command = self.conductor.command(ORK);
        command.args(["--json", "verify", name]).stdout(File::create(&file).unwrap());
        let mut process = Running(command.spawn().unwrap());
        move || {
            process.exit_code();
            serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
        }
    }
}

fn temporal(world: &World, address: &str) -> Command {
    let mut command = world.command(installed("temporal"));
    command.env("TEMPORAL_ADDRESS", address);
    command
}

fn serve(world: &World) -> Option<(String, Running)> {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut command = world.command(installed("temporal"));
    command.args([
        "server",
        "start-dev",
        "--headless",
        "--ip",
        "127.0.0.1",
        "--port",
        &address.port().to_string(),
    ]);
    let log = world.root.join("temporal.log");
    command.stdout(File::create(&log).unwrap()).stderr(Stdio::null());
    let mut server = Running(command.spawn().unwrap());
    let is_up = || fs::read_to_string(&log).unwrap().contains(&format!(":{}\n", address.port()));
    eventually("the server starts or ends", || is_up() || server.0.try_wait().unwrap().is_some());
    is_up().then(|| (address.to_string(), server))
}

pub struct Worker {
    pub process: Running,
    notes: PathBuf,
    pub world: World,
}

impl Worker {
    pub fn notes(&self, event: &str) -> Vec<Value> {
        let text = fs::read_to_string(&self.notes).unwrap();
        text.lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok())
            .filter(|note| note["event"] == event)
            .collect()
    }

    #[track_caller]
    pub fn awaits(&self, event: &str) -> Value {
        eventually(&format!("the worker says `{event}`"), || !self.notes(event).is_empty());
        self.notes(event).remove(0)
    }

    /// The process of a check that has written its id to `pid` in its tree.
    pub fn check_process(&self) -> Pid {
        let find = || {
            let files = walkdir::WalkDir::new(&self.world.home).into_iter().flatten();
            let file = files.into_iter().find(|file| file.file_name() == "pid")?;
            Pid::from_raw(fs::read_to_string(file.path()).ok()?.strip_suffix('\n')?.parse().ok()?)
        };
        eventually("the check is running", || find().is_some());
        find().unwrap()
    }
}
