//! Seeded runs of interleaved edits by three sessions and a person, on real files, against a plain list of lines.

use std::{collections::BTreeSet, sync::Barrier};

use ork::{
    checkout::{Author, Caller, Checkout},
    git::Repo,
    model::Reason,
    store::Ledger,
};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

use super::*;

const LINES: usize = 120;
const SESSIONS: [&str; 3] = ["a", "b", "c"];
const PERSON: &str = "me";

/// Replaces `removed` lines, at this share of the file's length, by `added` new ones.
#[derive(Debug, Clone, Copy)]
struct Change {
    at: f64,
    removed: usize,
    added: usize,
}

#[derive(Debug, Clone, Copy)]
enum Step {
    Session(usize, Change),
    Person(Change),
    /// The person saves between a session's gate and its tool.
    Between(usize, Change, Change),
    /// Two sessions come to the gate at once, for the same line.
    Race(usize, f64),
    /// The same, for lines far apart.
    Pair(usize, f64),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let change = || {
        let shape = (0.0..1.0, 0..3usize, 0..3usize);
        shape.prop_map(|(at, removed, added)| Change {
            at,
            removed,
            added: added.max(usize::from(removed == 0)),
        })
    };
    let step = prop_oneof![
        4 => (0..3usize, change()).prop_map(|(who, change)| Step::Session(who, change)),
        2 => change().prop_map(Step::Person),
        2 => (0..3usize, change(), change()).prop_map(|(who, own, persons)| Step::Between(who, own, persons)),
        2 => (0..3usize, 0.0..1.0).prop_map(|(who, at)| Step::Race(who, at)),
        1 => (0..3usize, 0.0..0.5).prop_map(|(who, at)| Step::Pair(who, at)),
    ];
    proptest::collection::vec(step, 20)
}

/// Every line that there ever was. Each has a text of its own.
#[derive(Debug)]
struct Line {
    text: String,
    added_by: Option<&'static str>,
    removed_by: Option<&'static str>,
}

/// An edit as a tool takes it. Both texts begin with an unchanged line.
struct Edit {
    by: &'static str,
    place: usize,
    old: Vec<String>,
    new: Vec<String>,
}

struct Run {
    world: World,
    lines: Vec<Line>,
    written: usize,
}

impl Run {
    fn live(&self) -> Vec<&Line> {
        self.lines.iter().filter(|line| line.removed_by.is_none()).collect()
    }

    fn plan(&mut self, by: &'static str, Change { at, removed, added }: Change) -> Edit {
        let live = self.live();
        let place = (at * (live.len() - 3) as f64) as usize;
        let old: Vec<_> = live[place..=place + removed].iter().map(|line| line.text.clone()).collect();
        let fresh = (self.written..self.written + added).map(|number| format!("{by} wrote {number}.\n"));
        self.written += added;
        Edit { by, place, new: [old[0].clone()].into_iter().chain(fresh).collect(), old }
    }

    fn record(&mut self, Edit { by, old, new, .. }: &Edit) {
        for line in self.lines.iter_mut().filter(|line| old[1..].contains(&line.text)) {
            assert!(
                *by == PERSON || line.added_by.is_none_or(|author| author == *by),
                "{by} overwrote {line:?}"
            );
            line.removed_by = Some(by);
        }
        let at = self.lines.iter().position(|line| line.text == old[0]).unwrap() + 1;
        let added =
            new[1..].iter().map(|text| Line { text: text.clone(), added_by: Some(by), removed_by: None });
        self.lines.splice(at..at, added);
    }

    /// Whether no line within the margin of the one that the edit replaces has ever been touched.
    fn is_free(&self, edit: &Edit) -> bool {
        let at = self.lines.iter().position(|line| line.text == edit.old[1]).unwrap();
        let near = &self.lines[at.saturating_sub(4)..self.lines.len().min(at + 5)];
        near.iter().all(|line| line.added_by.is_none() && line.removed_by.is_none())
    }

    fn take(&mut self, step: Step) {
        let one_line = |at| Change { at, removed: 1, added: 1 };
        match step {
            Step::Person(change) => {
                let edit = self.plan(PERSON, change);
                apply(&self.world, &edit);
                self.record(&edit);
            }
            Step::Session(who, change) => {
                let edit = self.plan(SESSIONS[who], change);
                through_gate(&self.world, &edit, || ()).then(|| self.record(&edit));
            }
            Step::Between(who, own, persons) => {
                let (own, persons) = (self.plan(SESSIONS[who], own), self.plan(PERSON, persons));
                // A save that touches the tool's own lines is rightly nobody's.
                let saves = own.place.abs_diff(persons.place) > 4;
                if through_gate(&self.world, &own, || {
                    if saves {
                        apply(&self.world, &persons)
                    }
                }) {
                    self.record(&own);
                    saves.then(|| self.record(&persons));
                }
            }
            Step::Race(who, at) | Step::Pair(who, at) => {
                let is_race = matches!(step, Step::Race(..));
                let second = one_line(if is_race { at } else { at + 0.5 });
                let edits =
                    [self.plan(SESSIONS[who], one_line(at)), self.plan(SESSIONS[(who + 1) % 3], second)];
                let (is_free, start, world) =
                    (edits.iter().all(|edit| self.is_free(edit)), &Barrier::new(2), &self.world);
                let passed = std::thread::scope(|scope| {
                    let run = |edit| {
                        start.wait();
                        through_gate(world, edit, || ())
                    };
                    edits
                        .each_ref()
                        .map(|edit| scope.spawn(move || run(edit)))
                        .map(|racer| racer.join().unwrap())
                });
                let (count, most) =
                    (passed.iter().filter(|passed| **passed).count(), if is_race { 1 } else { 2 });
                assert!(count == most || (count < most && !is_free), "{count} passed in {step:?}");
                edits
                    .iter()
                    .zip(passed)
                    .filter(|(_, passed)| *passed)
                    .for_each(|(edit, _)| self.record(edit));
            }
        }
    }

    fn check(&self) {
        let live = self.live();
        assert_eq!(
            read(&self.world, FILE),
            live.iter().map(|line| &*line.text).collect::<String>(),
            "a line was lost"
        );
        let name = |by: &str| if by == PERSON { by.to_owned() } else { format!("claude-{by}") };
        let credited =
            live.iter().filter_map(|line| Some(format!("{} {}", name(line.added_by?), line.text.trim_end())));
        assert_eq!(blame(&self.world, FILE), credited.collect::<Vec<_>>());

        for by in SESSIONS.into_iter().chain([PERSON]) {
            let author = if by == PERSON { Author::Person } else { Author::Session(name(by)) };
            let replayed = at_checkout(&self.world, |checkout| checkout.level(|desk| desk.replay(&author)));
            let version = match replayed {
                // Only the person can write over, or into, another's lines.
                Err(fault) if by == PERSON && fault.reason == Reason::PublishDepends => continue,
                replayed => self.world.git(&["show", &format!("{}:{FILE}", replayed.unwrap().1)]),
            };
            // A line that the person took out stays only if they wrote in its place, which this model does not know.
            let may_be_discarded = |text: &&str| {
                let is_it = |line: &Line| line.text.trim_end() == *text && line.added_by == Some(by);
                by != PERSON && self.lines.iter().any(|line| is_it(line) && line.removed_by == Some(PERSON))
            };
            let own = |line: &&Line| {
                let text = line.text.trim_end();
                line.added_by.is_none_or(|author| author == by)
                    && line.removed_by != Some(by)
                    && (version.lines().any(|kept| kept == text) || !may_be_discarded(&text))
            };
            let own: Vec<_> = self.lines.iter().filter(own).collect();
            let texts = |kept: fn(&Line) -> bool| {
                own.iter().filter(|line| kept(line)).map(|line| line.text.trim_end()).collect::<Vec<_>>()
            };
            assert_eq!(
                version.lines().collect::<BTreeSet<_>>(),
                texts(|_| true).into_iter().collect(),
                "{by}"
            );
            // The order is fixed among the lines of the commit, and among those on disk.
            for ordered in [texts(|line| line.added_by.is_none()), texts(|line| line.removed_by.is_none())] {
                assert_eq!(
                    version.lines().filter(|line| ordered.contains(line)).collect::<Vec<_>>(),
                    ordered,
                    "{by}"
                );
            }
        }
    }
}

/// With a connection of its own, as each process of the gate has.
pub fn at_checkout<T>(world: &World, work: impl FnOnce(Checkout) -> T) -> T {
    let (repo, ledger) =
        (Repo::discover(&world.repo, &world.env).unwrap(), Ledger::open(&world.state()).unwrap());
    work(Checkout { repo: &repo, ledger: &ledger })
}

fn apply(world: &World, edit: &Edit) {
    replace(world, FILE, &edit.old.concat(), &edit.new.concat());
}

fn through_gate(world: &World, edit: &Edit, meanwhile: impl FnOnce()) -> bool {
    let mut input = edit_call(FILE, &edit.old.concat(), &edit.new.concat());
    input["session_id"] = edit.by.into();
    at_checkout(world, |checkout| {
        let mut hook = |event: &str| {
            input["hook_event_name"] = event.into();
            denial(&checkout.hook(&Caller::Session("claude".into()), &input, &|_| None))
        };
        if let Err(why) = hook("PreToolUse") {
            assert!(why.contains("is held by") || why.contains("read the file again"), "{why}");
            return false;
        }
        meanwhile();
        apply(world, edit);
        hook("PostToolUse").is_ok()
    })
}

proptest! {
    #![proptest_config(Config {
        cases: std::env::var("PROPTEST_CASES").map_or(8, |cases| cases.parse().unwrap()),
        rng_seed: RngSeed::Fixed(9),
        max_shrink_iters: 0,
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn no_line_is_lost_or_miscredited_and_one_of_two_racing_edits_passes(steps in steps()) {
        let world = World::new();
        world.write(FILE, numbered(LINES));
        world.commit_and_push("Add a list");
        let line = |text: &str| Line { text: text.to_owned(), added_by: None, removed_by: None };
        let mut run = Run { world, lines: numbered(LINES).split_inclusive('\n').map(line).collect(), written: 0 };
        steps.into_iter().for_each(|step| run.take(step));
        run.check();
    }
}
