//! A session's model and effort: what the agent offers, and how another is chosen.

use serde_json::{Value, json};

use crate::{
    model::{Effort, text},
    runtime::lines::{items_of, str_of},
};

const MODEL: &str = "model";
const EFFORT: &str = "thought_level";

/// A method and its parameters, apart from the session's id.
pub type Choice = (&'static str, Value);

#[derive(Default)]
pub struct Options {
    config: Value,
    /// How agents listed models before there were configuration options.
    models: Value,
}

impl Options {
    pub fn of(session: &Value) -> Self {
        Self { config: session["configOptions"].clone(), models: session["models"].clone() }
    }

    /// Takes in the options that a reply or an update holds, if it holds any.
    pub fn see(&mut self, message: &Value) {
        if message["configOptions"].is_array() {
            self.config = message["configOptions"].clone();
        }
    }

    /// The older method's reply does not repeat the model that it accepted.
    pub fn see_accepted(&mut self, model: &str) {
        if self.models.is_object() {
            self.models["currentModelId"] = model.into();
        }
    }

    pub fn model(&self) -> Option<String> {
        let current =
            self.option(MODEL).map_or(&self.models["currentModelId"], |option| &option["currentValue"]);
        current.as_str().map(|model| text::line(model, 200))
    }

    pub fn effort(&self) -> Option<Effort> {
        str_of(&self.option(EFFORT)?["currentValue"]).parse().ok()
    }

    pub fn models(&self) -> Vec<String> {
        match self.option(MODEL) {
            Some(option) => values(option).map(String::from).collect(),
            None => items_of(&self.models["availableModels"])
                .iter()
                .map(|m| str_of(&m["modelId"]).into())
                .collect(),
        }
    }

    pub fn choose_model(&self, model: &str) -> Choice {
        self.option(MODEL)
            .map_or(("session/set_model", json!({"modelId": model})), |option| set(option, model))
    }

    /// Nothing, where the model does not have that level.
    pub fn choose_effort(&self, effort: Effort) -> Option<Choice> {
        let (option, level) = (self.option(EFFORT)?, effort.to_string());
        values(option).any(|value| value == level).then(|| set(option, &level))
    }

    fn option(&self, category: &str) -> Option<&Value> {
        items_of(&self.config).iter().find(|option| option["category"] == category)
    }
}

fn set(option: &Value, value: &str) -> Choice {
    ("session/set_config_option", json!({"configId": option["id"], "value": value}))
}

/// An option lists values, or groups of them.
fn values(option: &Value) -> impl Iterator<Item = &str> {
    let entries = items_of(&option["options"]).iter();
    entries
        .flat_map(|entry| items_of(&entry["options"]).iter().chain([entry]))
        .filter_map(|one| one["value"].as_str())
}
