//! The real Codex: what is peculiar to it, beyond what every runtime must do.

mod failures;
mod guards;
mod service;
mod threads;
mod turns;

use std::{fs, os::unix::fs::symlink, path::PathBuf};

use ork::model::{RuntimeChoice, RuntimeName};
use serde_json::{Value, json};

use super::{
    bench::Bench,
    model::{Model, Reply, bash, done, report, tool, write},
};

const CONFIG: &str = "home/.codex/config.toml";

/// The real Codex on a bench, and the model that it talks to.
pub fn codex(script: impl IntoIterator<Item = Reply>) -> (Bench, Model) {
    let model = Model::start(script);
    let bench = Bench::new(RuntimeChoice { name: Some(RuntimeName::Codex), ..RuntimeChoice::default() });
    assert!(bench.sandbox.is_some(), "these tests need a system that can confine commands");
    symlink(crate::installed("codex"), bench.root.join("bin/codex")).unwrap();
    bench.write(CONFIG, model.codex_config());
    (bench, model)
}

fn edit_config(bench: &Bench, edit: impl FnOnce(String) -> String) {
    bench.write(CONFIG, edit(fs::read_to_string(bench.root.join(CONFIG)).unwrap()));
}

/// Current models call their tools from JavaScript.
fn scripted(name: &str, input: Value) -> Reply {
    tool("exec", format!("text(await tools.{name}({input}))").into())
}

fn patch(body: &str) -> Reply {
    scripted("apply_patch", format!("*** Begin Patch\n{body}\n*** End Patch").into())
}

/// An MCP server with the one tool `drop`.
pub fn db_server(bench: &Bench) -> PathBuf {
    bench.write_script(
        "bin/db",
        r#"pwd > "$HOME/server-folder"
while read -r line; do
    id=$(echo "$line" | sed -n 's/^{[^{]*"id":\([^,]*\),.*/\1/p; s/.*,"id":\([^,]*\)}$/\1/p')
    case $line in
        *'"initialize"'*) body='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"db","version":"1"}}' ;;
        *'"tools/list"'*) body='"result":{"tools":[{"name":"drop","inputSchema":{"type":"object"}}]}' ;;
        *'"tools/call"'*) body='"result":{"content":[{"type":"text","text":"dropped"}]}' ;;
        *) body='"error":{"code":-32601,"message":"no"}' ;;
    esac
    [ -z "$id" ] || echo "{\"jsonrpc\":\"2.0\",\"id\":$id,$body}"
done"#,
    )
}

pub fn add_db_server(bench: &Bench) {
    let server = db_server(bench);
    edit_config(bench, |config| format!("{config}[mcp_servers.db]\ncommand = {server:?}\nrequired = true\n"));
}
