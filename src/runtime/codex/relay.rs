//! Confines Codex in a shared checkout as Claude is confined: each command by itself, and file tools by their paths.
//!
//! A Landlock rule holds for one inode, and `.git` lies inside the checkout. An executor under the commands' rules
//! could create no top-level file, and would lose each one that an editor saves by renaming. So it gets the whole
//! checkout, and ork vets each request on its way there.

use std::{
    ffi::OsString,
    os::unix::ffi::OsStringExt,
    path::{Path, PathBuf},
};

use serde_json::Value;

use crate::{model::Result, process::Sandbox, runtime::Turn};

const READS: [&str; 8] = [
    "environmentConfig/read",
    "fs/canonicalize",
    "fs/getMetadata",
    "fs/getMetadataBatch",
    "fs/readDirectory",
    "fs/readFile",
    "fs/walk",
    "fs/watchMissing",
];
/// Nothing can be there, so the executor itself answers with an error.
const REFUSED: &str = "file:///dev/null/closed-by-ork";

pub struct Relay {
    sandbox: Sandbox,
    shim: PathBuf,
}

impl Relay {
    /// There is none where the sandbox alone will do.
    pub fn new(turn: &Turn, sandbox: Option<&Sandbox>) -> Result<Option<Self>> {
        let Some(sandbox) = sandbox.filter(|sandbox| !sandbox.closed.is_empty()) else { return Ok(None) };
        let shim = turn.scratch.join("confine-command");
        turn.keeper.write_shim(&shim, sandbox, &[] as &[&str])?;
        Ok(Some(Self { sandbox: sandbox.clone(), shim }))
    }

    pub fn executors_sandbox(&self) -> Sandbox {
        let mut wide = self.sandbox.clone();
        let closed = std::mem::take(&mut wide.closed);
        wide.hidden.retain(|hidden| !closed.iter().any(|closed| hidden.starts_with(closed)));
        wide
    }

    /// The request as the executor may have it.
    pub fn vet(&self, message: &[u8]) -> Vec<u8> {
        let mut request: Value = serde_json::from_slice(message).unwrap_or_default();
        let method = request["method"].as_str().unwrap_or_default().to_owned();
        match request.get_mut("params") {
            Some(params) if params["argv"].is_array() => {
                let words = params["argv"].as_array().into_iter().flatten().cloned();
                params["argv"] = [self.shim.to_string_lossy().into()].into_iter().chain(words).collect();
            }
            Some(params) => self.vet_paths(params, READS.contains(&method.as_str())),
            None => {}
        }
        request.to_string().into_bytes()
    }

    fn vet_paths(&self, value: &mut Value, only_reads: bool) {
        let allows = |path: &Path| {
            if only_reads { self.sandbox.allows_read(path) } else { self.sandbox.allows_write(path) }
        };
        match value {
            Value::String(text)
                if text.starts_with("file:") && !path_of(text).is_some_and(|path| allows(&path)) =>
            {
                *text = REFUSED.into();
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.vet_paths(item, only_reads)),
            Value::Object(fields) => {
                let others = fields.iter_mut().filter(|(name, _)| *name != "sandbox");
                others.for_each(|(_, field)| self.vet_paths(field, only_reads));
            }
            _ => {}
        }
    }
}

fn path_of(uri: &str) -> Option<PathBuf> {
    let path = uri.strip_prefix("file://").filter(|path| path.starts_with('/'))?;
    Some(OsString::from_vec(percent_encoding::percent_decode_str(path).collect()).into())
}
