//! An environment as a value, so that a step runs in that of the command which started it.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    fmt,
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
};

use rustix::fs::Access;
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<(Text, Text)>", into = "Vec<(Text, Text)>")]
pub struct Env(BTreeMap<OsString, OsString>);

impl Env {
    /// The environment of this process. Only the faces call it.
    pub fn current() -> Self {
        std::env::vars_os().collect()
    }

    /// A variable that is set to UTF-8 text, which may be empty.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.get_os(name)?.to_str()
    }

    pub fn get_os(&self, name: &str) -> Option<&OsStr> {
        self.0.get(OsStr::new(name)).map(OsString::as_os_str)
    }

    /// A variable that holds an absolute path.
    pub fn path(&self, name: &str) -> Option<&Path> {
        self.get_os(name).map(Path::new).filter(|path| path.is_absolute())
    }

    pub fn set(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> &mut Self {
        self.0.insert(name.as_ref().to_owned(), value.as_ref().to_owned());
        self
    }

    #[must_use]
    pub fn with(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.set(name, value);
        self
    }

    pub fn remove(&mut self, name: impl AsRef<OsStr>) -> &mut Self {
        self.0.remove(name.as_ref());
        self
    }

    /// Removes the variables whose names match.
    pub fn remove_if(&mut self, matches: impl Fn(&str) -> bool) {
        self.0.retain(|name, _| !name.to_str().is_some_and(&matches));
    }

    pub fn iter(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.0.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str()))
    }

    /// The executable of that name on `PATH`, or at that path if the name has a slash.
    /// Relative entries of `PATH` are skipped, since they would run a repository's files.
    pub fn which(&self, program: impl AsRef<OsStr>) -> Option<PathBuf> {
        let program = Path::new(&program);
        let runs = |path: &PathBuf| path.is_file() && rustix::fs::access(path, Access::EXEC_OK).is_ok();
        if program.as_os_str().as_bytes().contains(&b'/') {
            return Some(program.to_owned()).filter(runs);
        }
        let folders = std::env::split_paths(self.get_os("PATH")?);
        folders.filter(|folder| folder.is_absolute()).map(|folder| folder.join(program)).find(runs)
    }
}

impl<K: Into<OsString>, V: Into<OsString>> FromIterator<(K, V)> for Env {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

/// Names only, since values hold secrets.
impl fmt::Debug for Env {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.keys()).finish()
    }
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Text {
    Utf8(String),
    Bytes(Vec<u8>),
}

impl From<OsString> for Text {
    fn from(text: OsString) -> Self {
        text.into_string().map_or_else(|text| Self::Bytes(text.into_vec()), Self::Utf8)
    }
}

impl From<Text> for OsString {
    fn from(text: Text) -> Self {
        match text {
            Text::Utf8(text) => text.into(),
            Text::Bytes(bytes) => Self::from_vec(bytes),
        }
    }
}

impl From<Vec<(Text, Text)>> for Env {
    fn from(pairs: Vec<(Text, Text)>) -> Self {
        pairs.into_iter().collect()
    }
}

impl From<Env> for Vec<(Text, Text)> {
    fn from(env: Env) -> Self {
        env.0.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_survive_json_and_values_stay_out_of_logs() {
        let env = Env::default().with("TOKEN", "secret").with("LATIN", OsStr::from_bytes(b"a\xe7\xe3o"));
        assert_eq!(serde_json::from_str::<Env>(&serde_json::to_string(&env).unwrap()).unwrap(), env);
        assert_eq!(format!("{env:?}"), r#"["LATIN", "TOKEN"]"#);
    }
}
