//! The workflow that ork writes, and ork's own, through the real actionlint.

use std::{fs, path::Path};

use serde_json::{Value, json};

use crate::{
    installed,
    support::{Output, World},
};

const WORKFLOW: &str = ".github/workflows/ork-verify.yml";

fn actionlint(world: &World, file: &Path) -> Output {
    let shellcheck = installed("shellcheck");
    Output::of(world.command(installed("actionlint")).arg("-shellcheck").arg(shellcheck).arg(file), "")
}

#[test]
fn the_written_workflow_passes_and_is_never_overwritten() {
    for (manifest, install, branches) in [
        ("", &[][..], json!(["ork/*", "!main"])),
        (
            "branch: 'c++/{id}-{title}'",
            &["--install", "echo 'a: #b'\n./get ork"],
            json!(["c\\+\\+/*-*", "!main"]),
        ),
    ] {
        let world = World::new();
        world.write("orkastery.yaml", manifest);
        let prepare = [&["ci", "prepare", "--workflow"], install].concat();
        world.ork(&prepare).ok();
        world.ork(&prepare).ok();
        let file = world.repo.join(WORKFLOW);
        actionlint(&world, &file).ok();
        let text = fs::read_to_string(&file).unwrap();
        let workflow: Value = ork::config::yaml::parse(&text, WORKFLOW).unwrap();
        assert_eq!(workflow["on"]["push"]["branches"], branches);
        let script = workflow["jobs"]["ork-verify"]["steps"][1]["run"].as_str().unwrap();
        assert!(script.starts_with(install.last().unwrap_or(&"cargo install")), "{script}");

        // The linter does object to a mistake, and ork leaves an edited file alone.
        let edited = text.replace("runs-on", "run-on");
        fs::write(&file, &edited).unwrap();
        actionlint(&world, &file).exits(1);
        world.ork(&prepare).exits(2);
        assert_eq!(fs::read_to_string(&file).unwrap(), edited);
    }
}

#[test]
fn orks_own_workflows_pass() {
    let (world, folder) = (World::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join(".github/workflows"));
    for name in ["ci.yml", "release.yml"] {
        actionlint(&world, &folder.join(name)).ok();
    }
}
