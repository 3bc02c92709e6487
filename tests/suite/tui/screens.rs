//! A snapshot of every screen and state.

use crossterm::event::{Event, MouseEventKind};
use ork::{
    model::{Activity, Fault, ThreadId},
    tui::{Message, OutputLines},
};
use proptest::prelude::*;

use super::{
    scene::{self, Story},
    seat::{self, Seat},
};

fn says(seat: &mut Seat, activities: Vec<Activity>) -> &mut Seat {
    seat.send(Message::Output { thread: ThreadId::new("csv-export"), fresh: true, activities, earlier: None })
}

#[test]
fn home_at_every_size() {
    let mut seat = Seat::on_running_thread();
    seat.snapshot("home").resize(80, 24).snapshot("home_80x24").resize(200, 60).snapshot("home_200x60");
    seat.resize(50, 20).snapshot("narrow_list").keys("enter").snapshot("narrow_thread");
}

#[test]
fn every_state_of_a_thread() {
    let mut stories = scene::stories();
    stories.push(Story::started("logged-out", "Add a sitemap", 70).asks(60, "Z2ZZ", scene::escalation()));
    stories.push(Story::open("by-hand", "Work by hand", 1));
    let mut seat = Seat::with(stories, "default");
    seat.resize(110, 40).keys("H").snapshot("all_groups");
    let mut strips = Vec::new();
    for _ in 0..seat.stories.len() {
        strips.extend(
            seat.screen().lines().skip(1).take(3).map(|line| line.chars().skip(33).collect::<String>()),
        );
        seat.keys("j");
    }
    insta::assert_snapshot!("phase_strips", strips.join("\n"));
}

#[test]
fn the_list_filtered_marked_and_zoomed() {
    let mut seat = Seat::new();
    seat.keys("/").write("export").snapshot("filter").keys("enter space space").snapshot("marked");
    seat.keys("esc esc z")
        .snapshot("list_zoomed")
        .keys("z /")
        .write("nothing")
        .keys("enter")
        .snapshot("filter_empty");
}

#[test]
fn the_tabs_and_the_claims() {
    let mut seat = Seat::on_running_thread();
    seat.keys("3").snapshot("plan").keys("4 enter k k k k enter").snapshot("ledger");
    seat.keys("1 tab j enter")
        .snapshot("claims")
        .keys("shift-tab /")
        .write("export")
        .keys("enter")
        .snapshot("search");
}

#[test]
fn review() {
    let mut seat = Seat::on_running_thread();
    seat.keys("d j j j j j j j j c").write("Floats lose cents.").snapshot("comment");
    seat.keys("enter")
        .snapshot("review")
        .resize(80, 24)
        .snapshot("review_80x24")
        .keys("q")
        .snapshot("quit_unsent");
}

#[test]
fn markdown() {
    let text = "# Findings\nSee [the docs](https://example.org/a) and *this*, ~~not that~~.\n\n\
        1. First, a line that is long enough to wrap at the edge of the pane, with a hanging indent\n   - nested\n2. Second\n\n\
        > quoted\n\n```rust\nfn main() {\n\tprintln!(\"Vec<T>\");\n}\n```\n\n| name | time |\n|---|---|\n| a | 1.2s |\n| longer | 3s |";
    says(&mut Seat::on_running_thread(), vec![Activity::Text { text: text.into() }])
        .resize(100, 40)
        .snapshot("markdown");
}

#[test]
fn the_batch() {
    let mut seat = Seat::new();
    seat.keys("a").snapshot("batch").keys("b").snapshot("batch_ship").resize(80, 24).snapshot("batch_80x24");
    seat.keys("v").snapshot("batch_details").keys("esc D").snapshot("batch_diff");
    seat.keys("esc a b")
        .write("Only paid orders.")
        .snapshot("batch_note")
        .keys("enter")
        .snapshot("batch_send");
}

#[test]
fn the_composer_and_other_prompts() {
    let mut seat = Seat::new();
    seat.keys("n")
        .snapshot("composer_empty")
        .write("Match the design #ma")
        .keys("tab ctrl-j")
        .write("Não mude a API. 日本語");
    seat.input(Event::Paste("'/tmp/my shot.png'".into())).resize(80, 24).snapshot("composer");
    seat.keys("ctrl-o")
        .snapshot("attach")
        .keys("esc esc m")
        .snapshot("message")
        .keys("esc S")
        .snapshot("confirm_ship");
}

#[test]
fn the_pickers() {
    let mut seat = Seat::new();
    let other =
        [Story::started("new-logo", "A new logo", 8).asks(7, "W3EB", scene::doubt("Keep the old favicon?"))];
    seat.send(Message::Project(seat::project("website", &other)));
    seat.keys("?")
        .snapshot("help")
        .keys("esc :")
        .write("ledg")
        .snapshot("palette")
        .keys("esc T")
        .snapshot("themes");
    seat.keys("esc P").snapshot("projects").keys("enter").snapshot("other_project");
}

#[test]
fn a_first_run() {
    Seat::with(Vec::new(), "default").resize(80, 24).snapshot("first_run");
}

#[test]
fn notices() {
    let fault = Fault::config("orkastery.yaml:3: unknown key `stup`; did you mean `setup`?")
        .detail("   3 |   stup: make\n     |   ^")
        .next("correct line 3 of orkastery.yaml");
    let mut seat = Seat::new();
    seat.resize(80, 24).keys("u").snapshot("not_now").wait(6).hides("Not now");
    let stalled = ork::tui::Project { stalled: true, ..seat::project("shop-api", &seat.stories) };
    seat.send(Message::Project(stalled)).snapshot("stalled").refresh();
    seat.send(Message::Failed(fault)).wait(60).snapshot("error").keys("E").snapshot("error_in_full");
}

#[test]
fn no_escape_sequence_reaches_a_cell() {
    let nasty = "a\x1b]0;title\x07\x1b[2J\r\x08\u{9b}31m\u{202e}\tz &#27;[1m";
    let mut story = Story::started("csv-export", nasty, 3).asks(1, "K7QM", scene::doubt(nasty));
    story.thread.questions[0].ask.details = nasty.into();
    let mut seat = Seat::with(vec![story], "default");
    let text = || nasty.to_owned();
    let call = Activity::ToolCall { id: "1".into(), tool: text(), summary: text(), edit: None };
    let result = Activity::ToolResult { id: "1".into(), ok: false, text: text() };
    says(&mut seat, vec![Activity::Text { text: text() }, Activity::Printed { text: text() }, call, result]);
    for keys in ["1", "3", "4", "a", "v"] {
        let screen = seat.keys(keys).screen().replace('\n', "");
        assert!(
            !screen.contains(|c: char| c.is_control() || c == '\u{202e}') && !screen.contains("title"),
            "{screen}"
        );
    }
}

#[test]
fn old_output_is_forgotten_and_the_end_stays_in_view() {
    let lines =
        (0..2_000).map(|number| Activity::Printed { text: format!("line {number}: {}", "x".repeat(4_000)) });
    let mut seat = Seat::on_running_thread();
    says(&mut seat, lines.chain([Activity::Printed { text: "the end".into() }]).collect());
    seat.shows("the end").keys("enter g").shows("line ").hides("line 0:").shows("not following");
    seat.keys("G").shows("the end").hides("not following");
}

#[test]
fn earlier_output_is_there_once_the_owner_reads_back() {
    let call = Activity::ToolCall { id: "1".into(), tool: "Bash".into(), summary: "make".into(), edit: None };
    let result = Activity::ToolResult { id: "1".into(), ok: false, text: "no rule for it".into() };
    let printed = (0..60).map(|number| Activity::Printed { text: format!("line {number}.") });
    let all = [call].into_iter().chain(printed).chain([result]);
    let bytes: String = all.map(|activity| ork::model::to_json(&activity) + "\n").collect();
    let selected = || {
        let mut lines = OutputLines { bytes: bytes.clone().into(), is_cut: false };
        let (thread, earlier) = (ThreadId::new("csv-export"), lines.keep_last(31));
        let mut seat = Seat::on_running_thread();
        seat.send(Message::Output { thread, fresh: true, activities: lines.activities(), earlier });
        seat.shows("line 59.");
        seat
    };
    selected()
        .keys("enter")
        .shows("line 59.")
        .keys("g")
        .shows("make")
        .shows("no rule for it")
        .shows("line 0.");
    let mut seat = selected();
    for _ in 0..8 {
        seat.mouse(MouseEventKind::ScrollUp, "line ");
    }
    seat.shows("line 29.").shows("line 30.").hides("line 0.");
}

#[test]
fn without_color_no_cell_has_one() {
    let mut seat = Seat::on_running_thread();
    let coloured = seat.keys("d").screen();
    seat.send(Message::Theme(Box::new(seat::theme("dark").without_color())));
    assert!(seat.buffer().content.iter().all(|cell| (cell.fg, cell.bg) == Default::default()));
    assert_eq!(seat.screen(), coloured);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: prop::test_runner::RngSeed::Fixed(6), ..Default::default() })]

    #[test]
    fn any_keys_at_any_size_draw(
        steps in prop::collection::vec((
            prop::sample::select("j k G g enter esc tab space a b c d D e n m z s R W left right ctrl-t / ? : ] [ 1 2 3 4 S P u v y 日 pageup up".split(' ').collect::<Vec<_>>()),
            prop_oneof![0..12u16, 0..130u16],
            prop_oneof![0..6u16, 0..40u16],
        ), 40),
    ) {
        let mut seat = Seat::on_running_thread();
        for (key, columns, rows) in steps {
            prop_assert_eq!(seat.resize(columns, rows).keys(key).buffer().area.width, columns);
        }
    }
}
