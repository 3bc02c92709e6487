//! Workflow files are checked before anything runs.

use ork::{
    engine::workflows::Library,
    model::{Fault, Workflow},
};

use super::*;

fn read(files: &[(&str, &str)]) -> Result<Workflow, Fault> {
    let world = World::empty();
    for (name, text) in files {
        let folder = if name.ends_with(".md") { "prompts" } else { "workflows" };
        world.write(format!(".ork/{folder}/{name}"), text);
    }
    Library::of(Some(&world.repo)).named("own")
}

#[test]
fn each_mistake_is_named_with_its_line() {
    let head = "steps:\n  - {id: plan, do: agent, phase: PLAN, result: {risk: [low, high], size: number}}\n";
    for (step, cause) in [
        ("{do: agnet}", "did you mean `agent`?"),
        ("{do: agent}", "`do: agent` needs `phase`"),
        ("{do: agent, phase: CHECK}", "unknown value `CHECK`"),
        ("{do: agent, phase: GO}", "no `do: ship` follows"),
        ("{do: ship, verify: false}", "unknown key `verify`"),
        ("{do: ship, review: false}", "`do: ship` takes no `review`"),
        ("{id: plan, do: check}", "has the id `plan` too"),
        ("{id: a-b, do: check}", "an id is a letter"),
        ("{do: approve, show: goal}", "no earlier agent step"),
        ("{do: check, when: paln.risk == low}", "did you mean `plan`?"),
        ("{do: check, when: plan.riks == low}", "no field `riks`"),
        ("{do: check, when: plan.risk == mid}", "never equals that"),
        ("{do: check, when: plan.risk}", "say which"),
        ("{do: check, when: plan.size > 2}", "a condition is"),
        ("{do: each, in: plan.size, steps: [{do: check}]}", "not a list"),
        ("{do: each, in: plan.tasks, steps: [{do: ship}]}", "cannot be within an `each`"),
        ("{do: spawn, in: plan.tasks, workflow: own}", "`own` spawns itself: own → own"),
        ("{do: spawn, in: plan.tasks, workflow: nothing}", "no mode or workflow `nothing`"),
        ("{do: agent, phase: PLAN, tasks: 0}", "a number from 1 to 100"),
        ("{do: agent, phase: PLAN, result: {a: string}}", "unknown value `string`"),
        ("{do: agent, phase: PLAN, result: {summary: text}}", "has that field already"),
        ("{do: agent, phase: PLAN, prompt: gone.md}", "no prompt `gone.md`"),
        ("{do: agent, phase: PLAN, prompt: '{{ reqest }}'}", "did you mean `request`?"),
        ("{do: agent, phase: PLAN, prompt: '{{ steps.plan.rsik }}'}", "no field `rsik`"),
        ("{do: agent, phase: PLAN, prompt: '{{ item.name }}'}", "an item has no `name`"),
        ("{do: agent, phase: PLAN, prompt: '{% if %}'}", "the template is broken"),
        (
            "{do: ask, question: {title: t, text: t, why: w, recommended: a, options: []}}",
            "two to four options",
        ),
    ] {
        let message = read(&[("own.yaml", &format!("{head}  - {step}\n"))]).unwrap_err().message;
        assert!(
            message.starts_with(".ork/workflows/own.yaml:3: ") && message.contains(cause),
            "{step}: {message}"
        );
    }
}

#[test]
fn mistakes_across_steps_and_files_are_found() {
    let spawning = |child| {
        format!(
            "steps: [{{id: a, do: agent, phase: PLAN}}, {{do: spawn, in: a.tasks, workflow: {child}}}, {{do: ship}}]"
        )
    };
    let message = |files: &[(&str, &str)]| read(files).unwrap_err().message;
    assert!(
        message(&[("own.yaml", &spawning("other")), ("other.yaml", &spawning("own"))])
            .contains("own → other → own")
    );
    assert!(
        message(&[("own.yaml", &spawning("other")), ("other.yaml", &spawning("vision"))])
            .contains("3 workflows deep")
    );
    assert!(
        message(&[("own.yaml", "steps:\n- do: ship\n- do: check")]).contains(":3: `do: check` cannot follow")
    );
    assert!(message(&[("own.yaml", "steps: []")]).contains("`steps` is empty"));
    assert!(message(&[("own.yaml", ""), ("OWN.yml", "")]).contains("the same name"));
    let broken = [("own.yaml", "steps: [{do: master}]"), ("go.md", "# GO\n\n{% include \"gone.md\" %}")];
    assert!(message(&broken).starts_with(".ork/prompts/go.md:3: it includes `gone.md`"));
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let clean = super::own::example();
    let loose =
        clean.replace("do: agent", "Do: Agent").replace("phase: GO", "phase: go").replace("look.", "Look.");
    let loose =
        format!("\u{feff}\r\n{}\r\n\r\n", loose.replace("steps.Look", "steps.look").replace('\n', "\r\n"));
    assert_eq!(read(&[("Own.YAML", &loose)]).unwrap(), read(&[("own.yaml", &clean)]).unwrap());
}

#[test]
fn every_built_in_file_passes_the_check_once_ejected() {
    let world = World::new();
    let prompts = ork::engine::agent::templates::BUILT_IN.map(|(name, _)| name.to_owned());
    for name in Library::default().names().unwrap().iter().chain(&prompts) {
        world.ork(&["workflow", "eject", name]).ok();
    }
    assert_eq!(world.ork(&["workflow", "check", "--json"]).ok().json()["sound"].as_array().unwrap().len(), 8);
}

#[test]
fn a_broken_workflow_opens_no_thread_and_spoils_no_other() {
    let world = World::new().agent(&[]);
    world.write(".ork/workflows/own.yaml", "steps:\n  - do: shipp\n");
    for command in
        [&["run", "--workflow", "own", "Shout"][..], &["workflow", "check"], &["workflow", "check", "own"]]
    {
        assert!(world.ork(command).exits(2).stderr.contains("own.yaml:2: unknown value `shipp`"));
    }
    assert!(threads(&world).is_empty());
    assert!(world.ork(&["workflow", "list"]).ok().stdout.contains("unknown value"));
    world.ork(&["run", "Shout #auto"]).ok();
}

#[test]
fn small_files_cannot_multiply_into_a_huge_workflow() {
    let spawning = |child: &str| {
        let spawns = format!("  - {{do: spawn, in: plan.tasks, workflow: {child}}}\n").repeat(40);
        format!("description:\nsteps:\n  - {{id: plan, do: agent, phase: PLAN}}\n{spawns}  - {{do: ship}}")
    };
    assert_eq!(read(&[("own.yaml", &spawning("task"))]).unwrap().spawned().count(), 40);
    let fault = read(&[("own.yaml", &spawning("middle")), ("middle.yaml", &spawning("task"))]).unwrap_err();
    assert!(fault.message.contains("at most 1,000 steps"), "{fault}");

    let steps = format!("steps: [{}]", "{do: agent, phase: PLAN, prompt: long.md}, ".repeat(20));
    let fault = read(&[("own.yaml", &steps), ("long.md", &"word ".repeat(20_000))]).unwrap_err();
    assert!(fault.message.contains("1 MiB"), "{fault}");
}
