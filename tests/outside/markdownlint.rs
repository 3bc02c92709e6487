//! What `ork docs` writes passes the real markdownlint, with its default rules.

use std::fs;

use crate::{
    installed,
    support::{Output, World},
};

#[test]
fn the_templates_and_the_tables_pass_the_workflows_markdownlint() {
    let mut world = World::new();
    world.env.set("PATH", std::env::var_os("PATH").unwrap());
    world.ork(&["docs", "init", "--ci"]).ok();
    let lint = || {
        let mut command = world.command(installed("markdownlint-cli2"));
        Output::of(command.args(["docs/product/**/*.md", "docs/roadmap/**/*.md"]), "")
    };
    let read = |path: &str| fs::read_to_string(world.repo.join(path)).unwrap();
    let printed = lint().ok().stdout;
    assert!(printed.contains("6 file"), "{printed}");
    let version = printed.split_whitespace().nth(1).unwrap().trim_start_matches('v');
    assert!(read(".github/workflows/docs.yml").contains(&format!("markdownlint-cli2@{version} ")));

    let item = read("docs/roadmap/_template.md")
        .replace("features: []", "features: [FEAT-000]")
        .replace("What will be different", "Pipes | `<b>` and `[x](y)` and `*`")
        .replace("One sentence", "At <https://example.com/a> or <a@example.com>,\none sentence");
    world.write("docs/roadmap/RM-000 (first).md", item);
    world.write("docs/product/FEAT-000.md", read("docs/product/_template.md"));
    world.commit_and_push("Add pages\n\nOrk-Roadmap: RM-000");
    world.ork(&["docs", "sync", "--write"]).ok();
    assert!(read("docs/product/FEAT-000.md").contains("| [RM-000]("));
    lint().ok();

    world.write("docs/product/bad.md", "#No space\n");
    lint().exits(1);
}
