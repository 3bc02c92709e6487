//! `ork docs init` and `ork docs verify`.

use std::fs;

use super::{item, machine, problems};
use crate::support::{MANIFEST, ORK, World};

const FEATURE: &str = "---
id: FEAT-001
status: live
sidebar_position: 2
sources:
  - greet.sh
  - src/shop.py#Cart.total
  - src
contracts:
  - api.yaml#/paths/~1cart/get/responses/200
  - cart.proto#Cart
commands:
  - npm run build -- --watch
  - make lint
  - just deploy prod
  - sh greet.sh Ada
  - {run: shop total, source: src/shop.py#total}
---

# The cart

It adds prices up. See [the guide](../my%20guide.md#set-up-1), [limits](#limits) and <https://example.com/x>.

<img src=\"/logo.svg\">

## Limits

`[not a link](nowhere.md)`
";

fn shop() -> World {
    let world = World::new();
    world.ork(&["docs", "init"]).ok();
    for (path, text) in [
        ("src/shop.py", "class Cart:\n    def total(self): ...\n"),
        ("api.yaml", "paths:\n  /cart:\n    get:\n      responses:\n        200: {description: fine}\n"),
        ("cart.proto", "message Cart {}\n"),
        ("package.json", r#"{"scripts": {"build": "tsc"}}"#),
        ("Makefile", "CC := cc\ntest lint: build\n\ttrue\n"),
        ("justfile", "deploy stage='test':\n  true\n"),
        ("logo.svg", "<svg/>"),
        ("docs/my guide.md", "# Set-up\n\n## Set-up\n"),
        ("docs/product/cart.md", FEATURE),
    ] {
        world.write(path, text);
    }
    world
}

#[test]
fn init_writes_pages_that_hold_and_overwrites_nothing() {
    let world = World::new();
    assert_eq!(world.json(&["docs", "verify"])["next"], "ork docs init");
    let own = world.write("docs/roadmap/README.md", "# Ours\n");
    let made = world.json(&["docs", "init", "--ci"]);
    assert_eq!(made["kept"], serde_json::json!(["docs/roadmap/README.md"]));
    assert_eq!(fs::read_to_string(own).unwrap(), "# Ours\n");
    for shelf in ["product", "roadmap"] {
        let folder = world.repo.join("docs").join(shelf);
        fs::copy(folder.join("_template.md"), folder.join("first.md")).unwrap();
    }
    assert_eq!(problems(&world), [""; 0]);
    assert_eq!(world.json(&["docs", "sync"])["edits"].as_array().unwrap().len(), 1);
    assert_eq!(world.json(&["docs", "init", "--ci"])["written"], serde_json::json!([]));
}

#[test]
fn what_a_page_names_must_exist() {
    let world = shop();
    assert_eq!(problems(&world), [""; 0]);
    let cases: [(&str, &str, &[&str]); 10] = [
        ("greet.sh", "", &["6 source.missing", "16 command.missing"]),
        (
            "src/shop.py",
            "class Cart: # no total\n    # total\n    subtotal = 1\n",
            &["7 symbol.missing", "17 command.missing"],
        ),
        ("api.yaml", "paths: {/cart: {post: {}}}\n", &["10 contract.missing"]),
        ("cart.proto", "// Cart\nmessage Basket {}\n", &["11 contract.missing"]),
        ("package.json", r#"{"build": "tsc"}"#, &["13 command.missing"]),
        ("Makefile", "lint := yes\n# lint: gone\ntest: lint\n", &["14 command.missing"]),
        ("justfile", "ship deploy:\n  true\n", &["15 command.missing"]),
        ("docs/my guide.md", "# Set-up\n", &["22 link.broken"]),
        ("logo.svg", "", &["24 link.broken"]),
        (".gitignore", "logo.svg\n", &["24 link.broken"]),
    ];
    for (path, text, expected) in cases {
        let old = fs::read(world.repo.join(path)).unwrap_or_default();
        let file = world.write(path, text);
        if text.is_empty() {
            fs::remove_file(file).unwrap();
        }
        let expected: Vec<_> = expected.iter().map(|rest| format!("cart.md:{rest}")).collect();
        assert_eq!(problems(&world), expected, "{path}");
        world.write(path, old);
    }
}

#[test]
fn a_page_reads_the_same_however_it_was_saved() {
    let world = shop();
    fs::remove_file(world.repo.join("cart.proto")).unwrap();
    for text in [
        format!("\u{feff}{}", FEATURE.replace('\n', "\r\n")),
        FEATURE.replace("id: FEAT-001", "ID: feat-1").replace("status: live", "Status: LIVE  "),
        FEATURE.replace("---\n", "---  \n").replace("contracts:", "Contracts:"),
    ] {
        world.write("docs/product/cart.md", &text);
        assert_eq!(problems(&world), ["cart.md:11 contract.missing"], "{text}");
    }
}

#[test]
fn faulty_pages_are_named_by_line() {
    let world = World::new();
    item(&world, "RM-001", "status: planed");
    item(&world, "RM-002", "status: planned\nsource: [gone.rs]");
    item(&world, "RM-003", "status: planned\nafter: [RM-004]\nfeatures: RM-004");
    item(&world, "RM-004", "status: planned\nafter:\n  - RM-099\n  - RM-003");
    item(&world, "RM-4", "status: planned\ncommands: [shop export]\nsources: [../outside, GREET.sh]");
    item(&world, "RM-005", "status: planned\nmerge: main");
    item(&world, "RM-006", "status: planned\nafter: a: b");
    world.write("docs/roadmap/notes.md", "# Notes\n");
    world.write("docs/roadmap/latin.md", b"---\nid: RM-7\n\xe7\n---\n");
    world.write("docs/roadmap/_notes.md", "<!-- ork:table -->\n\n[a][b] [c](../../../x)\n");
    world.write("docs/roadmap/huge.md", "x".repeat(2 << 20));
    world.write("docs/product/empty.md", "---\nid: FEAT-001\nstatus: live\n---\n# Empty\n");
    std::os::unix::fs::symlink(world.home.join(".gitconfig"), world.repo.join("docs/roadmap/link.md"))
        .unwrap();
    assert_eq!(
        problems(&world),
        [
            "empty.md:3 status.disagrees",
            "RM-001.md:3 page.invalid",
            "RM-002.md:4 page.invalid",
            "RM-003.md:5 id.unknown",
            "RM-004.md:5 id.unknown",
            "RM-004.md:6 order.circular",
            "RM-005.md:4 page.invalid",
            "RM-006.md:4 page.invalid",
            "RM-4.md:2 id.repeated",
            "RM-4.md:4 command.missing",
            "RM-4.md:5 source.missing",
            "RM-4.md:5 source.missing",
            "_notes.md:1 page.invalid",
            "_notes.md:3 link.broken",
            "_notes.md:3 link.broken",
            "huge.md:1 page.invalid",
            "latin.md:1 page.invalid",
            "link.md:1 page.invalid",
            "notes.md:1 page.invalid",
        ]
    );
    let text = world.ork(&["docs", "verify"]).stdout;
    assert!(text.contains(
        "docs/roadmap/RM-001.md:3: page.invalid: unknown status `planed`; did you mean `planned`?"
    ));
}

#[test]
fn a_status_must_agree_with_git() {
    let world = World::new();
    let commit = |name: &str| {
        world.write(name, name);
        world.git(&["add", name]);
        world.git(&["commit", "--quiet", "--message", name]);
        world.git(&["rev-parse", "HEAD"])
    };
    let (landed, undone) = (commit("landed"), commit("undone"));
    world.git(&["revert", "--no-edit", &undone]);
    world.git(&["switch", "--quiet", "--create", "side"]);
    let aside = commit("aside");
    world.git(&["switch", "--quiet", "main"]);
    item(&world, "RM-001", &format!("status: shipped\nmerge: {}", &landed[..9]));
    item(&world, "RM-002", &format!("status: planned\nmerge: {landed}"));
    item(&world, "RM-003", &format!("status: shipped\nmerge: [{aside}, 0123456, 12345e6]"));
    item(&world, "RM-004", &format!("status: shipped\nmerge: {undone}"));
    item(&world, "RM-005", "status: shipped");
    item(&world, "RM-006", &format!("status: planned\nmerge: {undone}"));
    let expected = [
        "RM-002.md:3 status.disagrees",
        "RM-003.md:4 merge.off-base",
        "RM-003.md:4 merge.off-base",
        "RM-003.md:4 merge.off-base",
        "RM-004.md:3 status.disagrees",
        "RM-005.md:3 status.disagrees",
    ];
    assert_eq!(problems(&world), expected);
    let text = world.ork(&["docs", "verify"]).stdout;
    assert!(text.contains("no commit 0123456;") && text.contains("no commit 12345e6;"), "{text}");

    // A CI job's clone is detached and has no branch of its own.
    world.commit_and_push("Add the roadmap");
    let job = machine(&world);
    job.git(&["switch", "--quiet", "--detach"]);
    job.git(&["branch", "--delete", "main"]);
    assert_eq!(problems(&job), expected);
}

#[test]
fn a_sparse_checkout_hides_no_source() {
    let world = shop();
    world.commit_and_push("Add the shop");
    world.git(&["sparse-checkout", "set", "docs"]);
    assert!(!world.repo.join("src").exists());
    assert_eq!(problems(&world), [""; 0]);
}

#[test]
fn as_a_confined_check_it_stops_a_thread_that_outdates_a_page() {
    let world = shop();
    item(&world, "RM-001", &format!("status: shipped\nmerge: {}", world.git(&["rev-parse", "HEAD"])));
    let world = world.agent_with(&format!("{MANIFEST}  docs: '\"{ORK}\" docs verify'\n"), &[]);
    let thread = world.json(&["thread", "new", "rename total"])["thread"].clone();
    let (name, tree) = (thread["name"].as_str().unwrap(), thread["worktree"].as_str().unwrap());
    world.write(format!("{tree}/src/shop.py"), "class Cart:\n    def sum(self): ...\n");
    world.git(&["-C", tree, "commit", "--quiet", "--all", "--message", "Rename"]);
    let claim = ["src/shop.py", "--claim", "it sums", "--verify", "grep -q sum src/shop.py"];
    world.ork(&[&["claims", "add", name], &claim[..]].concat()).ok();
    let verdict = world.json(&["verify", name]);
    assert_eq!(verdict["reason"], "verify.regression", "{verdict}");
    assert!(verdict.to_string().contains("symbol.missing"), "{verdict}");
}
