//! `ork mcp` and the adapters, with the official Python client and the four real hosts.

mod client;
mod dialogs;
#[path = "../../../suite/hosts/fixture.rs"]
mod fixture;
mod sessions;

use std::os::unix::fs::symlink;

use super::model::Model;
use crate::support::{ORK, World};

/// A doubtful project whose owner has ork and a host on `PATH`, and that host set up for a scripted model.
fn with_host(program: &str) -> (World, Model) {
    let (mut world, model) = (fixture::doubtful(), Model::start([]));
    symlink(ORK, world.root.join("bin/ork")).unwrap();
    symlink(crate::installed(program), world.root.join("bin").join(program)).unwrap();
    let url = format!("{}/v1", model.url());
    let (path, settings) = match program {
        "claude" => {
            for (name, value) in model.claude_variables() {
                world.env.set(name, value);
            }
            (".claude/settings.json", r#"{"permissions": {"allow": ["mcp__ork", "Bash"]}}"#.to_owned())
        }
        "codex" => (".codex/config.toml", format!("sandbox_mode = \"danger-full-access\"\n{}", model.codex_config())),
        "hermes" => (
            ".hermes/config.yaml",
            format!("model: {{provider: custom, default: scripted, base_url: '{url}', api_key: made-up, context_length: 200000}}\n"),
        ),
        _ => (
            ".openclaw/openclaw.json",
            format!(
                "// JSON5\n{{agents: {{defaults: {{model: {{primary: 'local/scripted'}}}}}}, plugins: {{enabled: false}},
                models: {{providers: {{local: {{baseUrl: '{url}', apiKey: 'made-up', api: 'openai-completions',
                models: [{{id: 'scripted', name: 'scripted', contextWindow: 200000}}]}}}}}}}}\n"
            ),
        ),
    };
    world.write(world.home.join(path), settings);
    world.ork(&["adapter", "install", program]).ok();
    (world, model)
}
