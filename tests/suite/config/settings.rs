use std::{fs, path::Path};

use ork::{
    config::{Manifest, Settings, UserDirs},
    model::{Result, Zone},
};

fn dirs(vars: &[(&str, &str)]) -> Result<UserDirs> {
    UserDirs::of(&vars.iter().fold(ork::process::Env::default(), |env, (name, value)| env.with(name, value)))
}

fn load(text: &str) -> (UserDirs, Result<Settings>) {
    let home = tempfile::tempdir().unwrap();
    let dirs = dirs(&[("HOME", home.path().to_str().unwrap())]).unwrap();
    assert_eq!(Settings::load(&dirs).unwrap(), Settings::default());
    fs::create_dir_all(&dirs.config).unwrap();
    fs::write(dirs.settings_file(), text).unwrap();
    let settings = Settings::load(&dirs);
    (dirs, settings)
}

#[test]
fn folders_follow_xdg() {
    let found = dirs(&[("HOME", "/h"), ("XDG_DATA_HOME", "/d"), ("XDG_CONFIG_HOME", "relative")]).unwrap();
    assert_eq!((&*found.data, &*found.config), (Path::new("/d/ork"), Path::new("/h/.config/ork")));
    assert!(dirs(&[]).unwrap_err().message.contains("HOME"));
}

#[test]
fn the_defaults_are_confined_and_unpaid() {
    let settings = load("confinement:\n  write: ~/cache\nbilling:\n").1.unwrap();
    assert!(settings.confinement.enabled && !settings.billing.paid);
    assert!(load("billing: {paid: yes}").1.is_err());
    assert_eq!(load("billing: {per_day: '5'}").1.unwrap().billing.per_day, Some(5.0));
}

#[test]
fn a_key_with_no_value_reads_as_one_that_is_left_out() {
    for text in [
        "theme:",
        "Theme:   # später\r\nmouse:\r\nreserve: ~\r\nnotices: null\r\naccounts:\r\n",
        "confinement:\n  enabled:\n  network:\n  write:\n'keymap':\nbilling:\n",
        "confinement: {enabled: , network: }\nbilling: {paid: ~}",
    ] {
        assert_eq!(load(text).1.unwrap(), Settings::default(), "{text}");
    }
    assert!(!load("theme:\nmouse: false\nkeymap:").1.unwrap().mouse);
    for (text, cause) in [
        ("theme:\nthme:", ":2: unknown key `thme`"),
        ("theme:\nmouse: perhaps", ":2: invalid boolean"),
        ("telegram: {token: , user: 7}", "`token`"),
        ("accounts: work", "expected a list"),
        ("theme: [dark]", "expected one text"),
        ("billing: {per_day: $5}", "expected a number"),
    ] {
        let message = load(text).1.unwrap_err().message;
        assert!(message.contains(cause), "{text}: {message}");
    }
}

#[test]
fn paths_are_absolute() {
    let (dirs, settings) = load("workspaces: ~/trees\nconfinement: {write: [/opt/x]}");
    assert_eq!(settings.unwrap().workspaces, Some(dirs.home.join("trees")));
    assert!(load("workspaces: trees").1.unwrap_err().message.contains("must start with"));
}

#[test]
fn the_user_overrides_the_manifest() {
    let manifest = Manifest::parse("owner: {timezone: Asia/Tokyo, language: ja}").unwrap();
    let owner = load("owner: {language: pt-BR}").1.unwrap().owner.or(&manifest.owner);
    assert_eq!(
        (owner.zone(), owner.language.as_deref()),
        (Zone::named("Asia/Tokyo").unwrap(), Some("pt-BR"))
    );
}

#[test]
fn the_token_is_never_shown() {
    let settings = load("telegram: {token: '12:made-up', user: 7}").1.unwrap();
    assert_eq!(settings.telegram.as_ref().unwrap().token.expose(), "12:made-up");
    let fault = load("telegram: {token: '12:made-up', user: me}").1.unwrap_err();
    assert!(!format!("{settings:?} {fault:?}").contains("made-up"));
}
