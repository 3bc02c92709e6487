//! Reads what the agent does, and what it uses, out of `session/update`.

use std::{collections::HashMap, fs, mem, path::PathBuf};

use serde_json::Value;

use crate::{
    model::{Activity, Doing, Edit, Result, Usage, text},
    runtime::{
        activity,
        lines::{items_of, str_of},
    },
    tools,
};

/// Prose comes word by word, and a tool call field by field.
#[derive(Default)]
pub struct Transcript {
    prose: String,
    open_calls: HashMap<String, Call>,
}

struct Call {
    /// Its first title, which is the nearest that the protocol has to a tool's name.
    name: String,
    fields: Value,
    is_shown: bool,
}

impl Transcript {
    pub fn see(&mut self, update: &Value) -> Vec<Activity> {
        match str_of(&update["sessionUpdate"]) {
            "agent_message_chunk" => {
                self.prose.push_str(str_of(&update["content"]["text"]));
                self.prose_if(self.prose.len() >= Activity::TEXT_LIMIT).into_iter().collect()
            }
            "tool_call" | "tool_call_update" => {
                self.prose_if(true).into_iter().chain(self.see_call(update)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// What is left to show when a turn ends.
    pub fn end_turn(&mut self) -> Option<Activity> {
        self.open_calls.clear();
        self.prose_if(true)
    }

    pub fn is_in_a_call(&self) -> bool {
        !self.open_calls.is_empty()
    }

    /// The call that a permission request is about, with what earlier updates said of it.
    pub fn complete(&self, call: &Value) -> (String, Value) {
        match self.open_calls.get(str_of(&call["toolCallId"])) {
            Some(known) => (known.name.clone(), overlaid(known.fields.clone(), call)),
            None => (str_of(&call["title"]).to_owned(), call.clone()),
        }
    }

    fn prose_if(&mut self, is_due: bool) -> Option<Activity> {
        let prose = is_due.then(|| mem::take(&mut self.prose)).filter(|prose| !prose.trim().is_empty())?;
        Some(activity::prose(&prose))
    }

    fn see_call(&mut self, update: &Value) -> Vec<Activity> {
        let id = str_of(&update["toolCallId"]);
        let name = str_of(&update["title"]).to_owned();
        let mut call =
            self.open_calls.remove(id).unwrap_or(Call { name, fields: Value::Null, is_shown: false });
        call.fields = overlaid(call.fields, update);
        let (status, mut activities) = (str_of(&call.fields["status"]), Vec::new());
        // Until it runs, its input may still be on its way.
        if !call.is_shown && !matches!(status, "" | "pending") {
            call.is_shown = true;
            let (tool, summary) = (tool_of(&call.name, &call.fields), summary_of(&call.fields));
            activities.push(activity::call(id, &tool, &summary, edit_of(&call.fields)));
        }
        if matches!(status, "completed" | "failed") {
            let exit = call.fields["rawOutput"]["metadata"]["exit"].as_i64().unwrap_or(0);
            let text = activity::text_of(&call.fields["content"], "/content/text");
            activities.push(activity::result(id, status == "completed" && exit == 0, &text));
        } else {
            self.open_calls.insert(id.to_owned(), call);
        }
        activities
    }
}

/// An update holds only the fields that changed.
fn overlaid(mut fields: Value, update: &Value) -> Value {
    for (name, value) in update.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        fields[name] = value.clone();
    }
    fields
}

/// Which of ork's tools a call's name stands for. Each agent spells it in its own way.
pub fn orks_tool(name: &str) -> Option<&'static str> {
    let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let words: Vec<_> = words.into_iter().filter(|word| !["mcp", "MCP", "Server"].contains(word)).collect();
    [tools::REPORT, tools::RECALL]
        .into_iter()
        .find(|tool| words == [tools::SERVER, tool] || words == [tool, tools::SERVER])
}

/// A name that stays the same from call to call. A title may be the whole command.
pub fn tool_of(name: &str, call: &Value) -> String {
    match (orks_tool(name), str_of(&call["kind"])) {
        (Some(tool), _) => tool.to_owned(),
        (None, "" | "other") => text::line(name, 100),
        (None, kind) => text::line(kind, 100),
    }
}

/// The command, address or path of a call, else its whole input, else its title.
pub fn summary_of(call: &Value) -> String {
    let input = &call["rawInput"];
    let telling = [&input["command"], &input["url"], tools::gist(input), &call["locations"][0]["path"]];
    let whole = input.as_object().filter(|input| !input.is_empty()).map(|_| input.to_string());
    let told = telling.into_iter().find_map(Value::as_str).map(String::from);
    told.or(whole).unwrap_or_else(|| str_of(&call["title"]).to_owned())
}

fn edit_of(call: &Value) -> Option<Edit> {
    let input = &call["rawInput"];
    let parts = match items_of(&call["content"]).iter().find(|part| part["type"] == "diff") {
        Some(diff) => [&diff["path"], &diff["oldText"], &diff["newText"]],
        None if call["kind"] == "edit" => {
            let new = [&input["newString"], &input["content"]].into_iter().find(|new| new.is_string())?;
            [&call["locations"][0]["path"], &input["oldString"], new]
        }
        None => return None,
    };
    Some(activity::edit(parts.map(str_of)))
}

/// A run's use. An agent gives the cost of the whole session, so what earlier runs were told is kept in a file.
pub struct Meter {
    pub usage: Option<Usage>,
    file: PathBuf,
    cost_before: f64,
}

impl Meter {
    pub fn new(file: PathBuf) -> Self {
        let cost_before = fs::read_to_string(&file).ok().and_then(|cost| cost.parse().ok()).unwrap_or(0.0);
        Self { usage: None, file, cost_before }
    }

    pub fn see_update(&mut self, update: &Value) -> Result<&Usage> {
        let usage = self.usage.get_or_insert_default();
        // After a failed request, opencode says that nothing is used.
        if let (Some(used @ 1.0..), Some(size @ 1.0..)) = (update["used"].as_f64(), update["size"].as_f64()) {
            usage.context_fill = Some(used / size);
        }
        if let Some(cost) = update["cost"]["amount"].as_f64().filter(|cost| *cost > self.cost_before) {
            usage.cost_usd = Some(cost - self.cost_before);
            let folder = self.file.parent().unwrap_or(&self.file);
            fs::create_dir_all(folder)
                .and_then(|()| fs::write(&self.file, cost.to_string()))
                .doing("record the cost")?;
        }
        Ok(usage)
    }

    pub fn see_turn(&mut self, reply: &Value) {
        let Some(counts) = reply["usage"].as_object() else { return };
        let sum =
            |fields: &[&str]| fields.iter().filter_map(|field| counts.get(*field)?.as_u64()).sum::<u64>();
        let usage = self.usage.get_or_insert_default();
        usage.input_tokens += sum(&["inputTokens", "cachedReadTokens", "cachedWriteTokens"]);
        usage.output_tokens += sum(&["outputTokens", "thoughtTokens"]);
    }
}
