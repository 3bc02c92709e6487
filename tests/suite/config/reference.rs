//! Generates `docs/reference/settings.md` from the schemas.

use ork::config::{Manifest, Settings};
use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::Value;

fn table<T: JsonSchema>() -> String {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    let schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    format!("| key | default | meaning |\n| --- | --- | --- |\n{}", rows("", &schema))
}

fn choices(schema: &Value) -> Vec<String> {
    let listed = |key: &str| schema[key].as_array().into_iter().flatten();
    let own =
        listed("enum").chain([&schema["const"]]).filter_map(Value::as_str).map(|name| format!("`{name}`"));
    own.chain(listed("oneOf").chain(listed("anyOf")).flat_map(choices)).collect()
}

fn rows(prefix: &str, schema: &Value) -> String {
    if schema["additionalProperties"].is_object() {
        return rows(&format!("{prefix}NAME."), &schema["additionalProperties"]);
    }
    let mut keys: Vec<_> = schema["properties"].as_object().into_iter().flatten().collect();
    keys.sort_by_key(|key| key.0);
    let row = |(name, key): (&String, &Value)| {
        let default = match &key["default"] {
            Value::String(text) if !text.is_empty() => format!("`{text}`"),
            value @ (Value::Bool(_) | Value::Number(_)) => format!("`{value}`"),
            _ => String::new(),
        };
        let mut meaning = key["description"].as_str().expect("every key is documented").replace('\n', " ");
        if !choices(key).is_empty() {
            meaning += &format!(" One of {}.", choices(key).join(", "));
        }
        format!("| `{prefix}{name}` | {default} | {meaning} |\n{}", rows(&format!("{prefix}{name}."), key))
    };
    keys.into_iter().map(row).collect()
}

#[test]
fn the_settings_page_is_current() {
    let page = format!(
        "# Settings

<!-- Generated from the types in src/config by `UPDATE_DOCS=1 cargo test`. -->

Both files are YAML of at most 256 KiB, and every key is optional. An unknown key is an error that gives
the line and the nearest known key. Times take a unit: `90s`, `10m`, `1h`.

## The project: `orkastery.yaml`

It lies at the repository's root, and `ork init` writes a first one. Checks and policies are read from the
target branch, never from a thread's. Path patterns read as in `.gitignore`, without `!`: one with no `/`
matches at any depth, and one that matches a folder matches all that is in it.

{}
## The user: `settings.yaml`

It lies in `$XDG_CONFIG_HOME/ork`, by default `~/.config/ork`. Only this file can widen confinement or allow
paid billing. Paths start with `/` or `~/`.

{}",
        table::<Manifest>(),
        table::<Settings>()
    );
    super::assert_current("docs/reference/settings.md", &page);
}
