//! Makes what an agent did safe and short enough for the live output.

use serde_json::Value;

use super::lines::items_of;
use crate::model::{Activity, Edit, text};

/// Text from an agent, as an activity may hold it.
pub fn shown(raw: &str) -> String {
    text::plain(&text::clip(raw, Activity::TEXT_LIMIT)).into_owned()
}

pub fn prose(text: &str) -> Activity {
    Activity::Text { text: shown(text) }
}

pub fn notice(text: &str) -> Activity {
    Activity::Notice { text: shown(text) }
}

pub fn call(id: &str, tool: &str, summary: &str, edit: Option<Edit>) -> Activity {
    Activity::ToolCall { id: shown(id), tool: text::line(tool, 100), summary: text::line(summary, 300), edit }
}

pub fn result(id: &str, ok: bool, text: &str) -> Activity {
    Activity::ToolResult { id: shown(id), ok, text: shown(text) }
}

pub fn edit([path, old, new]: [&str; 3]) -> Edit {
    Edit { path: shown(path), old: shown(old), new: shown(new) }
}

/// The text in a list of content blocks. `pointer` leads to it within each.
pub fn text_of(blocks: &Value, pointer: &str) -> String {
    let texts = items_of(blocks).iter().filter_map(|block| block.pointer(pointer)?.as_str());
    texts.collect::<Vec<_>>().join("\n")
}
