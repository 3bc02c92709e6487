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
/// Each host is told to wait for its servers, which on a loaded machine it would begin without.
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
            for name in ["CLAUDE_CODE_MCP_STARTUP_WAIT_MS", "MCP_CONNECT_TIMEOUT_MS", "MCP_TIMEOUT"] {
                world.env.set(name, "120000");
            }
            (".claude/settings.json", r#"{"permissions": {"allow": ["mcp__ork", "Bash"]}}"#.to_owned())
        }
        "codex" => (".codex/config.toml", format!("sandbox_mode = \"danger-full-access\"\n{}", model.codex_config())),
        "hermes" => (
            ".hermes/config.yaml",
            format!("mcp_discovery_timeout: 120\nmodel: {{provider: custom, default: scripted, base_url: '{url}', api_key: made-up, context_length: 200000}}\n"),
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
    if program == "codex" {
        let installed = std::fs::read_to_string(world.home.join(path)).unwrap();
        let patient = "[mcp_servers.ork]\nrequired = true\nstartup_timeout_sec = 120";
        world.write(world.home.join(path), installed.replace("[mcp_servers.ork]", patient));
    }
    (world, model)
}
