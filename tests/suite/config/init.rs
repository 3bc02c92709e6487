use std::{fs, os::unix::fs::symlink};

use insta::assert_snapshot;
use ork::config::{Manifest, init};
use tempfile::TempDir;

fn project(files: &[(&str, &str)]) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    root
}

/// The manifest that `init` writes, without its comments.
fn manifest_for(files: &[(&str, &str)]) -> String {
    let root = project(files);
    init::run(root.path(), "main").unwrap();
    let text = fs::read_to_string(root.path().join(Manifest::FILE)).unwrap();
    text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).collect::<Vec<_>>().join("\n")
}

#[test]
fn a_rust_workspace() {
    assert_snapshot!(manifest_for(&[
        ("Cargo.toml", "[workspace]"),
        ("crates/a/Cargo.toml", "[package]"),
        (".github/workflows/ci.yml", "run: cargo clippy"),
        ("tests/fixtures/go.mod", ""),
    ]));
}

#[test]
fn a_pnpm_workspace_gets_a_check_for_each_package() {
    assert_snapshot!(manifest_for(&[
        ("package.json", r#"{"scripts": {"test": "turbo test", "lint": "eslint ."}}"#),
        ("pnpm-lock.yaml", ""),
        ("pnpm-workspace.yaml", "packages: ['packages/*', '!packages/old']"),
        ("packages/a/package.json", r#"{"scripts": {"test": "vitest", "build": "tsc"}}"#),
        ("packages/b c/package.json", r#"{"scripts": {"test": "tsc && jest"}}"#),
        ("packages/old/package.json", r#"{"scripts": {"test": "jest"}}"#),
    ]));
}

#[test]
fn several_languages_side_by_side() {
    assert_snapshot!(manifest_for(&[
        ("api/go.mod", ""),
        ("web/package.json", "\u{feff}{\"scripts\": {\"test\": \"node --test test/\"}}"),
        ("ml/pyproject.toml", "[project]\n[dependency-groups]\ntest = [\"pytest\"]\n[tool.ruff]"),
        ("ml/uv.lock", ""),
    ]));
}

#[test]
fn python_without_uv() {
    assert_snapshot!(manifest_for(&[("requirements.txt", "flask"), ("tests/test_a.py", "")]));
    assert!(manifest_for(&[("test_a.py", "def test_a(): pass")]).contains("test: python3 -m pytest"));
    assert!(manifest_for(&[("tests/test_a.py", "import unittest")]).contains("-m unittest discover"));
}

#[test]
fn only_commands_that_exist_are_written() {
    let fresh = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
    assert_eq!(manifest_for(&[("package.json", fresh)]), "base: main");
    assert_eq!(
        manifest_for(&[("Makefile", "test: all\n\t./t")]),
        "base: main\nverify:\n  test: make -k test"
    );
}

#[test]
fn any_branch_name_survives() {
    for base in ["1.0", "null", "a#b", "@x", "release/ação"] {
        let root = project(&[]);
        init::run(root.path(), base).unwrap();
        assert_eq!(Manifest::load(root.path()).unwrap().unwrap().base.as_deref(), Some(base));
    }
}

#[test]
fn nothing_is_overwritten_and_a_second_run_changes_nothing() {
    let root = project(&[(Manifest::FILE, "base: trunk"), ("CLAUDE.md", "Mine.\r\nAll mine.")]);
    let read = |name| fs::read_to_string(root.path().join(name)).unwrap();
    assert_eq!(init::run(root.path(), "main").unwrap().written, ["AGENTS.md", "CLAUDE.md"]);
    let first = [Manifest::FILE, "AGENTS.md", "CLAUDE.md"].map(read);
    assert_eq!(first[0], "base: trunk");
    assert!(first[2].starts_with("Mine.\r\nAll mine.\r\n\r\n<!-- ork -->\r\n"));
    assert!(init::run(root.path(), "main").unwrap().written.is_empty());
    assert_eq!([Manifest::FILE, "AGENTS.md", "CLAUDE.md"].map(read), first);
}

#[test]
fn linked_instruction_files_get_one_block_and_only_inside_the_project() {
    let root = project(&[("AGENTS.md", "")]);
    symlink("AGENTS.md", root.path().join("CLAUDE.md")).unwrap();
    assert_eq!(init::run(root.path(), "main").unwrap().kept, ["CLAUDE.md"]);

    let (root, shared) = (project(&[]), project(&[("notes.md", "shared")]));
    symlink(shared.path().join("notes.md"), root.path().join("AGENTS.md")).unwrap();
    assert_eq!(init::run(root.path(), "main").unwrap().kept, ["AGENTS.md"]);
    assert_eq!(fs::read_to_string(shared.path().join("notes.md")).unwrap(), "shared");
}

#[test]
fn a_broken_manifest_stops_init_before_it_writes() {
    let root = project(&[(Manifest::FILE, "bsae: main")]);
    assert!(init::run(root.path(), "main").unwrap_err().message.contains("did you mean `base`"));
    assert!(!root.path().join("AGENTS.md").exists());
}
