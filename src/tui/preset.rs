//! Finds the files of a theme or a keymap: the built-in ones, and the user's own that extend them.

use std::{
    fmt::Display,
    fs,
    path::{Path, PathBuf},
};

use serde::de::DeserializeOwned;
use serde_saphyr::{Location, Spanned};

use crate::{
    config::yaml,
    model::{Fault, Result},
};

pub trait Preset: DeserializeOwned {
    const KIND: &str;
    /// Names and texts. The first is what the others build on.
    const BUILT_IN: &[(&str, &str)];

    fn extends(&self) -> Option<&Spanned<String>>;
}

pub struct Layer<T> {
    pub content: T,
    file: String,
    text: String,
}

impl<T> Layer<T> {
    pub fn fault(&self, at: Location, cause: impl Display) -> Fault {
        yaml::fault_at(&self.text, &self.file, at, cause)
    }
}

fn folder<T: Preset>(config: &Path) -> PathBuf {
    config.join(format!("{}s", T::KIND))
}

/// The built-in names, then the user's.
pub fn names<T: Preset>(config: &Path) -> Vec<String> {
    let mut names: Vec<String> = T::BUILT_IN.iter().map(|(name, _)| (*name).to_owned()).collect();
    for entry in fs::read_dir(folder::<T>(config)).into_iter().flatten().flatten() {
        let file = entry.file_name();
        let name = file.to_str().and_then(|file| file.strip_suffix(".yaml"));
        names.extend(name.filter(|name| !names.iter().any(|known| known == name)).map(str::to_owned));
    }
    names
}

/// The files that make up a preset, the base first.
pub fn layers<T: Preset>(config: &Path, name: &str) -> Result<Vec<Layer<T>>> {
    let known = names::<T>(config);
    let mut layers: Vec<Layer<T>> = Vec::new();
    let mut wanted = Some(name.to_owned());
    while let Some(asked) = wanted {
        let fault = |cause: String| match layers.last().and_then(|last| Some((last, last.content.extends()?)))
        {
            Some((last, extends)) => last.fault(extends.referenced, cause),
            None => Fault::config(format!("{}: {cause}", config.join("settings.yaml").display())),
        };
        let Some(name) = known.iter().find(|name| name.eq_ignore_ascii_case(&asked)) else {
            let near = yaml::nearest(&asked, known.iter().map(String::as_str)).unwrap_or_default();
            let cause = format!("there is no {} `{asked}`; did you mean `{near}`?", T::KIND);
            return Err(fault(cause).next(format!("use one of: {}", known.join(", "))));
        };
        let is_new = |file: &String| layers.iter().all(|layer| layer.file != *file);
        let path = folder::<T>(config).join(format!("{name}.yaml"));
        let own = yaml::read(&path)?.map(|text| (path.display().to_string(), text, true));
        let built_in = T::BUILT_IN.iter().find(|preset| preset.0 == name);
        let built_in = built_in.map(|(_, text)| (format!("the built-in {name}"), (*text).to_owned(), false));
        let parent = if built_in.is_some() { name } else { T::BUILT_IN[0].0 };
        let Some((file, text, is_own)) = own.into_iter().chain(built_in).find(|found| is_new(&found.0))
        else {
            return Err(fault(format!("`{name}` extends itself")));
        };
        let content: T = yaml::parse(&text, &file)?;
        wanted = content.extends().map(|name| name.value.clone()).or(is_own.then(|| parent.to_owned()));
        layers.push(Layer { content, file, text });
    }
    layers.reverse();
    Ok(layers)
}
