//! A request as the owner types it: words, or the path of a file that holds them.

use std::{fs::File, io::Read, path::PathBuf};

use super::{App, NewThread, workflows};
use crate::model::{request::REQUEST_BYTE_LIMIT, *};

impl App {
    /// The threads to start, each otherwise `like` the given one. A vision with no request is every ready vision.
    pub fn requests(&self, typed: Option<String>, like: NewThread) -> Result<Vec<NewThread>> {
        let is_vision =
            like.mode.as_deref().is_some_and(|mode| workflows::read_name(mode).0 == workflows::VISION);
        match typed {
            Some(typed) => Ok(vec![self.with_request(typed, like)?]),
            None if is_vision && like.roadmap.is_none() && like.issue.is_none() => self.ready_visions(&like),
            None => Ok(vec![like]),
        }
    }

    fn with_request(&self, typed: String, like: NewThread) -> Result<NewThread> {
        let path = self.cwd.join(&typed);
        if path.is_file() {
            let inside = |real: PathBuf| Some(real.strip_prefix(self.root()).ok()?.to_str()?.to_owned());
            let origin = path.canonicalize().ok().and_then(inside).map_or_default(Origin::File);
            NewThread { origin, ..like }.reading(File::open(path).doing(format!("read {typed}"))?)
        } else if request::looks_like_path(&typed) {
            Err(Fault::usage(format!("there is no file {}", text::line(&typed, 200)))
                .next("correct the path, or say what you want in a sentence"))
        } else {
            Ok(NewThread { request: typed, ..like })
        }
    }
}

impl NewThread {
    /// With the request that a file or a pipe holds.
    pub fn reading(self, source: impl Read) -> Result<Self> {
        Ok(Self { request: read_request(source)?, imported: true, ..self })
    }
}

fn read_request(source: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    source.take(2 * REQUEST_BYTE_LIMIT as u64).read_to_end(&mut bytes).doing("read the request")?;
    match String::from_utf8(bytes) {
        Err(error) if error.as_bytes().len() <= REQUEST_BYTE_LIMIT => {
            Err(Fault::usage("the request is not UTF-8 text")
                .next("save it as UTF-8, or give the file with --attach"))
        }
        other => Ok(other.unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())),
    }
}
