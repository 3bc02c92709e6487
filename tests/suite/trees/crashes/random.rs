use std::{collections::HashSet, time::Duration};

use proptest::{
    prelude::Rng,
    test_runner::{RngAlgorithm, TestRng},
};

use super::{assert_no_survivor, assert_shipped_once, assert_sound, start, text, world};
use crate::support::World;

const KILLS: usize = 200;
const AT_ONCE: usize = 3;

#[derive(Default)]
struct Owner {
    open: Vec<String>,
    landed: Vec<String>,
    dropped: Vec<String>,
    answered: HashSet<String>,
}

impl Owner {
    /// Accepts each question, which must not be one that was answered before.
    fn answer(&mut self, world: &World) {
        for question in world.json(&["questions"])["questions"].as_array().unwrap() {
            let code = text(&question["code"]);
            assert!(
                self.answered.insert(format!("{} {code}", question["thread"])),
                "asked again: {question:#}"
            );
            world.ork(&["answer", &code, &text(&question["recommended"])]).ok();
        }
    }

    fn review(&mut self, world: &World) {
        for thread in std::mem::take(&mut self.open) {
            match super::state(world, &thread).as_str() {
                "done" => self.landed.push(thread),
                "blocked" | "paused" | "dropped" => panic!("{:#}", super::show(world, &thread)),
                _ => self.open.push(thread),
            }
        }
    }
}

#[test]
fn threads_land_once_through_two_hundred_kills_at_random_moments() {
    let (world, mut owner) = (world(), Owner::default());
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
    let mut below = move |limit: u32| random.next_u32() % limit;
    let mut kills = 0;
    while kills < KILLS {
        owner.review(&world);
        while owner.open.len() < AT_ONCE {
            owner.open.push(start(&world, ["add a file #auto", "add a file #classic"][below(2) as usize]));
        }
        if below(25) == 0 && world.ork(&["thread", "drop", &owner.open[0]]).code == 0 {
            owner.dropped.push(owner.open.remove(0));
        }
        owner.answer(&world);
        world.ork(&["thread", "resume", &owner.open[0], "--detach"]);
        // Mostly short, and sometimes long enough for the longest step, so that threads do advance.
        let longest = [20, 100, 400][below(3) as usize];
        std::thread::sleep(Duration::from_millis(below(longest).into()));
        kills += usize::from(world.pool().is_some());
        world.kill_pool();
        assert_no_survivor(&world);
    }
    while let Some(thread) = owner.open.first() {
        world.ork(&["thread", "wait", thread]);
        owner.answer(&world);
        owner.review(&world);
    }
    for thread in &owner.landed {
        assert_shipped_once(&world, thread);
    }
    let on_remote = world.remote_git(&["ls-tree", "--name-only", "main"]);
    assert!(!owner.dropped.is_empty());
    for thread in &owner.dropped {
        assert_eq!(super::state(&world, thread), "dropped");
        assert!(!on_remote.contains(thread), "{thread} was dropped, and landed");
    }
    assert_sound(&world);
}
