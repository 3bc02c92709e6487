//! The statistics: what is counted for whom, the view, and `ork stats`.

use ork::model::{
    Zone,
    stats::{Facet, Figures, Measure, Stats},
    *,
};
use serde_json::json;

use super::{
    scene::{self, Story},
    seat::Seat,
};
use crate::support::World;

fn turn(
    story: Story,
    phase: AgentPhase,
    (runtime, model): (RuntimeName, Option<&str>),
    tokens: Option<u64>,
) -> Story {
    let session = Session { runtime, id: None, model: model.map(Into::into), effort: None, account: None };
    let used = tokens.map(|input_tokens| Event::Used(Usage { input_tokens, ..Usage::default() }));
    let reported = Event::Reported { phase, report: Box::default() };
    let events = [Event::SessionSeen(session)].into_iter().chain(used).chain([reported, Event::Ended]);
    events.fold(story.works(5, phase), |story, event| story.then(5, event))
}

const OPUS: (RuntimeName, Option<&str>) = (RuntimeName::Claude, Some("opus"));
const GPT: (RuntimeName, Option<&str>) = (RuntimeName::Codex, Some("gpt-5"));
const SCRIPT: (RuntimeName, Option<&str>) = (RuntimeName::Command, None);
const DAY: i64 = 24 * 60;

fn coded(name: &str, by: (RuntimeName, Option<&str>), tokens: Option<u64>) -> Story {
    turn(Story::started(name, name, 10), AgentPhase::Go, by, tokens)
}

fn stats(stories: &[Story], days: Option<u32>) -> Stats {
    let threads: Vec<_> = stories.iter().map(|story| story.thread.summary()).collect();
    Stats::of(&threads, days, scene::now(), Zone::named("America/Sao_Paulo").unwrap())
}

fn of<'a>(stats: &'a Stats, facet: Facet, label: &str) -> &'a Figures {
    &stats.by[&facet].iter().find(|group| group.label() == label).unwrap().figures
}

#[test]
fn a_thread_counts_for_its_author_and_tokens_for_who_spent_them() {
    let story = turn(Story::started("a", "a", 10), AgentPhase::Plan, GPT, Some(5));
    let story = turn(story, AgentPhase::Go, OPUS, Some(100));
    let stats = stats(&[turn(story, AgentPhase::Check, GPT, Some(20)).shipped(1)], None);
    let (author, helper) = (of(&stats, Facet::Model, "opus"), of(&stats, Facet::Runtime, "codex"));
    assert_eq!((author.shipped, author.first_try_rate, author.tokens.input), (1, Some(1.0), 100));
    assert_eq!((helper.threads, helper.first_try_rate, helper.tokens.input), (0, None, 25));
    assert_eq!(of(&stats, Facet::Mode, "classic").tokens.input, 125);
}

#[test]
fn what_was_not_reported_is_never_zero() {
    let stats = stats(&[coded("a", SCRIPT, None), coded("b", OPUS, Some(2_000))], None);
    let script = of(&stats, Facet::Runtime, "command");
    assert_eq!([Measure::Tokens, Measure::FirstTry].map(|measure| script.words(measure)), ["unknown", "–"]);
    assert_eq!(json!(script)["tokens"]["input"], json!(null));
    assert_eq!(of(&stats, Facet::Model, "unknown").threads, 1);
    assert_eq!(stats.total.words(Measure::Tokens), "≥ 2k");
}

#[test]
fn a_thread_that_is_sent_back_counts_against_the_rate_even_if_it_never_ships() {
    let failed = coded("b", OPUS, None).then(4, Event::FixOrdered(Fix::default())).then(3, Event::Dropped);
    let stats = stats(&[coded("a", OPUS, None).shipped(1), failed, coded("undecided", OPUS, None)], None);
    assert_eq!(stats.total.words(Measure::FirstTry), "50% of 2");
}

#[test]
fn verifying_one_commit_again_catches_no_new_false_claim() {
    let story = scene::csv_export();
    let again = Event::Verified(Box::new(story.thread.verification.clone().unwrap()));
    assert_eq!(stats(&[story.then(1, again)], None).total.words(Measure::FalseClaims), "1 of 3");
}

#[test]
fn waiting_counts_answered_and_open_questions() {
    let story = Story::started("a", "a", 60).asks(50, "AAAA", scene::doubt("One?"));
    let story = story.then(40, Event::Withdrawn { serial: 1 }).asks(7, "BBBB", scene::doubt("Two?"));
    assert_eq!(stats(&[story], None).total.words(Measure::Waiting), "17m");
}

#[test]
fn days_are_the_owners() {
    // It is 14:32 there, so 15 hours ago was yesterday, though not in UTC.
    let stories = [1, 15 * 60, 2 * DAY].map(|minutes| coded("a", OPUS, None).shipped(minutes));
    let stats = stats(&stories, Some(2));
    assert_eq!(stats.days.iter().map(|day| day.shipped).collect::<Vec<_>>(), [1, 1]);
    assert_eq!(stats.total.threads, 2);
}

#[test]
fn the_view_charts_each_measure_and_reaches_no_thread() {
    let mut stories = scene::stories();
    for number in 0..40 {
        let (by, tokens) =
            [(OPUS, Some(310_000)), (GPT, Some(120_000)), (OPUS, Some(90_000)), (SCRIPT, None)][number % 4];
        let mut story = coded(&format!("old-{number}"), by, tokens);
        if number % 3 == 0 && number % 4 != 0 {
            story = story.then(4, Event::FixOrdered(Fix::default()));
        }
        stories.push(story.shipped((number * number % 37) as i64 * DAY));
    }
    let mut seat = Seat::with(stories, "default");
    seat.resize(120, 36).keys("s").snapshot("stats").click("Tokens").shows("Tokens by set-up");
    seat.resize(80, 24).keys("tab").snapshot("stats_80x24").keys("G").shows("classic");
    assert_eq!(seat.keys("x p S").shows("no thread is selected").take_jobs(), []);
    seat.wait(6).keys("esc").shows("NEEDS YOU");
    Seat::with(Vec::new(), "default").resize(80, 24).keys("s").snapshot("stats_empty");
}

#[test]
fn the_command_counts_a_false_claim_that_ork_caught() {
    let world = World::new().agent(&[("GO", super::real::FALSE_GO)]);
    assert_eq!(world.json(&["stats"])["total"]["first_try_rate"], json!(null));
    world.ork(&["run", "add an exclamation mark #auto"]).ok();
    let stats = world.json(&["stats", "--days", "7"]);
    let runtime = &stats["by"]["runtime"][0];
    let figures = ["name", "shipped", "first_try_rate", "claims_false"].map(|field| &runtime[field]);
    assert_eq!(json!(figures), json!(["command", 1, 0.0, 1]));
    assert_eq!(json!([stats["by"]["model"][0]["name"], runtime["tokens"]["input"]]), json!([null, null]));
    let text = world.ork(&["stats"]).ok().stdout;
    assert!(
        text.lines()
            .any(|line| line.contains("auto") && line.contains("0% of 1") && line.ends_with("unknown")),
        "{text}"
    );
    world.ork(&["stats", "--days", "0"]).exits(2);
}
