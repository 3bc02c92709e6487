//! Themes and keymaps: the built-in ones, the user's own, and the reference page.

use std::{fs, path::Path};

use ork::{
    model::Result,
    tui::{
        keys::{Action, Keymap, Lookup, Section},
        theme::{Role, Theme},
    },
};
use ratatui::style::{Color, Style};
use strum::{EnumMessage, IntoEnumIterator};

use super::seat;

const KEYMAPS: [&str; 3] = ["default", "vim", "emacs"];

fn own<T>(file: &str, text: &str, load: impl Fn(&Path, &str) -> Result<T>) -> Result<T> {
    let config = tempfile::tempdir().unwrap();
    let path = config.path().join(file);
    fs::create_dir(path.parent().unwrap()).unwrap();
    fs::write(&path, text).unwrap();
    load(config.path(), path.file_stem().unwrap().to_str().unwrap())
}

fn keymap(name: &str) -> Keymap {
    Keymap::load(Path::new("/nonexistent"), name).unwrap()
}

/// The contrast ratio of WCAG 2.
fn contrast(a: Color, b: Color) -> f64 {
    let luminance = |color| {
        let Color::Rgb(r, g, b) = color else { panic!("{color} is not in 24 bits") };
        let linear = |channel: u8| match f64::from(channel) / 255.0 {
            low @ ..=0.04045 => low / 12.92,
            high => ((high + 0.055) / 1.055).powf(2.4),
        };
        0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05
    };
    (luminance(a) / luminance(b)).max(luminance(b) / luminance(a))
}

#[test]
fn every_file_is_built_in_and_every_theme_is_legible() {
    let files = |folder| fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap().count();
    let names = Theme::names(Path::new("/nonexistent"));
    assert_eq!((files("themes"), files("keymaps")), (names.len(), KEYMAPS.len()));
    for name in names.iter().filter(|name| *name != "terminal") {
        let theme = seat::theme(name);
        let least = match name.as_str() {
            "high-contrast" => 7.0,
            "dark" | "light" => 4.5,
            _ => 3.0,
        };
        for role in
            [Role::Muted, Role::Good, Role::Bad, Role::Attention, Role::Running, Role::Code, Role::Heading]
        {
            let ratio = contrast(theme[role].fg.unwrap(), theme.canvas.bg.unwrap());
            assert!(ratio >= least, "{name} {role:?}: {ratio}");
        }
    }
}

#[test]
fn a_users_theme_extends_the_one_of_its_name_or_the_one_that_it_names() {
    let changed =
        own("themes/dark.yaml", "\u{feff}Palette:\r\n  Red: '#FF0000'\r\nroles:\r\n", Theme::load).unwrap();
    assert_eq!(
        (changed[Role::Bad].fg, changed[Role::Good]),
        (Some(Color::Rgb(255, 0, 0)), seat::theme("dark")[Role::Good])
    );
    let mine =
        own("themes/mine.yaml", "extends: Light\nroles: {Good: Bold 33 on black}", Theme::load).unwrap();
    assert_eq!(mine[Role::Good], Style::new().bold().fg(Color::Indexed(33)).bg(Color::Black));
    assert_eq!(mine.canvas, seat::theme("light").canvas);
}

#[test]
fn a_bad_theme_names_its_line() {
    for (text, cause) in [
        ("palette: {red: reddish}", "`reddish` is not a colour"),
        ("palette: {red: #ff0000\n  }", "needs quotes"),
        ("roles: {goood: red}", "did you mean `good`"),
        ("roles: {good: bold on}", "needs a colour"),
        ("extends: drak", "did you mean `dark`"),
        ("extends: mine", "extends itself"),
    ] {
        let message = own("themes/mine.yaml", &format!("# mine\n{text}"), Theme::load).unwrap_err().message;
        assert!(message.contains("mine.yaml:2: ") && message.contains(cause), "{text}: {message}");
    }
}

#[test]
fn a_users_keymap_adds_replaces_and_frees_keys() {
    let keymap =
        own("keymaps/default.yaml", "home:\n  Ctrl+N: New\n  ç: drop\n  x: none\n  5: zoom", Keymap::load)
            .unwrap();
    let keys = |action| keymap.keys(Section::Threads.stack(), action);
    assert_eq!(
        [keys(Action::New), keys(Action::Drop), keys(Action::Zoom)].concat(),
        ["ctrl-n", "n", "ç", "5", "z"]
    );
    assert_eq!(keymap.lookup(Section::Threads.stack(), &["x".parse().unwrap()]), Lookup::Unbound);
}

#[test]
fn a_bad_keymap_names_its_line() {
    for (text, cause) in [
        ("home: {w: nwe}", "did you mean `new`"),
        ("home: {hyper-w: new}", "is not a key"),
        ("home: {W: new, shift-w: drop}", "clashes with line 2"),
        ("home: {w: new, w: drop}", "w"),
        ("home: {g w: new}", "`g w` clashes with `g`, which is `top`"),
        ("home: {c: new}", "`c` clashes with `c`, which is `comment`"),
        ("everywhere: {x: down}", "`x` clashes with `x`, which is `drop`"),
        ("batch: {w: drop}", "does nothing in `batch`"),
        ("input: {w: submit}", "could no longer be typed"),
    ] {
        let message = own("keymaps/mine.yaml", &format!("# mine\n{text}"), Keymap::load).unwrap_err().message;
        assert!(message.contains("mine.yaml:2: ") && message.contains(cause), "{text}: {message}");
    }
}

#[test]
fn every_action_has_a_key_in_every_keymap_and_the_page_is_current() {
    let listed = |action: &Action| Section::iter().any(|section| section.actions().contains(action));
    assert_eq!(Action::iter().filter(|action| !listed(action)).collect::<Vec<_>>(), [Action::None]);
    let keymaps = KEYMAPS.map(keymap);
    let mut page = "# Keys

<!-- Generated from the action table by `UPDATE_DOCS=1 cargo test`. -->

Each heading is a section of a keymap file. Keys with a space between them are pressed in turn.
[The terminal interface](../tui.md#keymaps) shows how to change them.
"
    .to_owned();
    for section in Section::iter() {
        page += &format!("\n## {section}\n\n{}\n\n", section.get_documentation().unwrap());
        page += "| action | what it does | default | vim | emacs |\n| --- | --- | --- | --- | --- |\n";
        for action in section.actions() {
            let keys = keymaps.each_ref().map(|keymap| keymap.keys(section.stack(), *action));
            assert!(keys.iter().all(|keys| !keys.is_empty()), "{action} in {section}: {keys:?}");
            let keys = keys.map(|keys| format!("`{}`", keys.join("`, `"))).join(" | ");
            page += &format!("| `{action}` | {} | {keys} |\n", action.description());
        }
    }
    crate::config::assert_current("docs/reference/keys.md", &page);
}
