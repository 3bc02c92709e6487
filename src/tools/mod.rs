//! The MCP server `ork`, which offers an agent its tools for one step.
//!
//! This is all that knows MCP. It maps one JSON-RPC message to one reply, and the runtime carries both.

use serde_json::{Value, json};
use strum::{EnumString, IntoEnumIterator, VariantNames};

use crate::model::{AgentPhase, Fault, Reason, Report};

pub const SERVER: &str = "ork";
pub const RECALL: &str = "recall";
pub const REPORT: &str = "report";

/// Newest first. The little that ork uses of the protocol is the same in all of them.
const PROTOCOL_VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const METHOD_NOT_FOUND: i32 = -32601;
/// An agent that cannot get its report right in this many tries is only spending tokens.
const REFUSAL_LIMIT: u32 = 5;

type Validator<'a> = Box<dyn Fn(&Report) -> Result<(), String> + 'a>;

/// What an agent can fetch with `recall`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Topic {
    Plan,
    Verdicts,
    Decisions,
    Trail,
}

pub struct Toolbox<'a> {
    phase: AgentPhase,
    validate: Validator<'a>,
    recall: Option<Box<dyn Fn(Topic) -> String + 'a>>,
    report: Option<Report>,
    last_refusal: Option<String>,
    refusals: u32,
}

impl<'a> Toolbox<'a> {
    /// `validate` adds the rules that depend on the thread. Its error is in words for the agent.
    pub fn new(phase: AgentPhase, validate: impl Fn(&Report) -> Result<(), String> + 'a) -> Self {
        Self {
            phase,
            validate: Box::new(validate),
            recall: None,
            report: None,
            last_refusal: None,
            refusals: 0,
        }
    }

    /// Adds the tool `recall`.
    #[must_use]
    pub fn with_recall(self, fetch: impl Fn(Topic) -> String + 'a) -> Self {
        Self { recall: Some(Box::new(fetch)), ..self }
    }

    /// Takes a report, which replaces any earlier one, or says what is wrong with it.
    pub fn submit(&mut self, report: Value) -> Result<(), String> {
        self.report = None;
        let checked =
            Report::parse(self.phase, report).and_then(|report| (self.validate)(&report).map(|()| report));
        self.refusals = if checked.is_ok() { 0 } else { self.refusals + 1 };
        self.last_refusal = checked.as_ref().err().cloned();
        self.report = Some(checked?);
        Ok(())
    }

    pub fn has_report(&self) -> bool {
        self.report.is_some()
    }

    pub fn take_report(&mut self) -> Option<Report> {
        self.report.take()
    }

    /// Fails once too many reports in a row were refused.
    pub fn require_tries(&self) -> Result<(), Fault> {
        if self.refusals < REFUSAL_LIMIT { Ok(()) } else { Err(self.missing_report()) }
    }

    /// Why there is no report.
    pub fn missing_report(&self) -> Fault {
        let message = match &self.last_refusal {
            Some(refusal) => format!("the agent's {} report is invalid: {refusal}", self.phase),
            None => format!("the agent ended {} with no report", self.phase),
        };
        Fault::new(Reason::ReportInvalid, crate::model::text::line(&message, 400))
    }

    /// The `name`, `description` and `inputSchema` of each tool.
    pub fn tools(&self) -> Vec<Value> {
        [report_tool()].into_iter().chain(self.recall.as_ref().map(|_| recall_tool())).collect()
    }

    /// Whether a call went well, and what to tell the agent.
    pub fn call(&mut self, tool: &str, arguments: &Value) -> (bool, String) {
        match (tool, &self.recall) {
            (REPORT, _) => match self.submit(arguments.clone()) {
                Ok(()) => (true, "Recorded.".into()),
                Err(refusal) => {
                    (false, format!("Not recorded: {refusal}. Fix that and call `{REPORT}` again."))
                }
            },
            (RECALL, Some(fetch)) => match arguments["topic"].as_str().and_then(|topic| topic.parse().ok()) {
                Some(topic) => (true, fetch(topic)),
                None => (false, format!("`topic` is one of: {}.", Topic::VARIANTS.join(", "))),
            },
            _ => (false, "There is no such tool.".into()),
        }
    }

    /// Answers one JSON-RPC message. A notification has no reply.
    pub fn serve(&mut self, message: &Value) -> Option<Value> {
        let (id, params) = (message.get("id")?, &message["params"]);
        let result = match message["method"].as_str()? {
            "initialize" => greeting(params),
            "ping" => json!({}),
            "tools/list" => json!({"tools": self.tools()}),
            "tools/call" => {
                let (ok, text) = self.call(params["name"].as_str().unwrap_or_default(), &params["arguments"]);
                json!({"content": [{"type": "text", "text": text}], "isError": !ok})
            }
            _ => {
                let error = json!({"code": METHOD_NOT_FOUND, "message": "no such method"});
                return Some(json!({"jsonrpc": "2.0", "id": id, "error": error}));
            }
        };
        Some(json!({"jsonrpc": "2.0", "id": id, "result": result}))
    }
}

/// What a call of one of these tools is about, in the agent's own words.
pub fn gist(arguments: &Value) -> &Value {
    let telling = [&arguments["questions"][0]["text"], &arguments["summary"], &arguments["topic"]];
    telling.into_iter().find(|words| words.is_string()).unwrap_or(&Value::Null)
}

/// The tool is the same in every phase, and each field names the phases that take it. A resumed Claude
/// session keeps the tools that it began with, and any change to them would void the model's prompt cache.
fn report_tool() -> Value {
    let schemas: Vec<_> = AgentPhase::iter().map(|phase| (phase, Report::schema(phase))).collect();
    let mut fields = serde_json::Map::new();
    for (name, field) in schemas.iter().filter_map(|(_, schema)| schema["properties"].as_object()).flatten() {
        let takers = schemas.iter().filter(|(_, schema)| schema["properties"].get(name).is_some());
        let phases: Vec<String> = takers.map(|(phase, _)| phase.to_string()).collect();
        let mut field = field.clone();
        if phases.len() < schemas.len() {
            let meaning = field["description"].as_str().unwrap_or_default();
            field["description"] = format!("Only in {}. {meaning}", phases.join(", ")).trim_end().into();
        }
        fields.insert(name.clone(), field);
    }
    json!({
        "name": REPORT,
        "description": "Ends this phase with your result, or with questions for the owner. Call it last.",
        "inputSchema": {"type": "object", "properties": fields, "required": ["summary"]},
        // Claude Code otherwise hides the tool behind a search.
        "_meta": {"anthropic/alwaysLoad": true},
    })
}

fn recall_tool() -> Value {
    json!({
        "name": RECALL,
        "description": "Fetches what earlier sessions of this thread left. Use it when your prompt points to it.",
        "inputSchema": {"type": "object", "properties": {"topic": {"type": "string", "enum": Topic::VARIANTS}}, "required": ["topic"]},
        "_meta": {"anthropic/alwaysLoad": true},
    })
}

fn greeting(params: &Value) -> Value {
    let asked = PROTOCOL_VERSIONS.into_iter().find(|version| params["protocolVersion"] == *version);
    json!({
        "protocolVersion": asked.unwrap_or(PROTOCOL_VERSIONS[0]),
        "capabilities": {"tools": {}},
        "serverInfo": {"name": SERVER, "version": env!("CARGO_PKG_VERSION")},
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn toolbox() -> Toolbox<'static> {
        Toolbox::new(AgentPhase::Go, |report| match report.claims.len() {
            0 => Err("criterion 1 has no claim".into()),
            _ => Ok(()),
        })
    }

    fn call(toolbox: &mut Toolbox, report: Value) -> Value {
        let params = json!({"name": "report", "arguments": report});
        toolbox.serve(&json!({"id": 7, "method": "tools/call", "params": params})).unwrap()["result"].take()
    }

    #[test]
    fn a_refused_report_goes_back_with_the_reason_and_voids_an_earlier_one() {
        let mut toolbox = toolbox();
        let good = json!({"summary": "Done", "claims": [{"statement": "It greets", "command": "./test"}]});
        assert_eq!(call(&mut toolbox, good)["isError"], false);
        let refused = call(&mut toolbox, json!({"summary": "Done"}));
        assert_eq!(refused["isError"], true);
        assert!(refused["content"][0]["text"].as_str().unwrap().contains("criterion 1 has no claim"));
        assert_eq!(toolbox.take_report(), None);
        assert!(toolbox.missing_report().message.ends_with("criterion 1 has no claim"));
    }

    #[test]
    fn a_report_that_asks_is_shown_by_its_question() {
        assert_eq!(gist(&json!({"questions": [{"title": "Quoting", "text": "Quote all?"}]})), "Quote all?");
    }

    #[test]
    fn unknown_methods_get_an_error_and_notifications_nothing() {
        let reply = toolbox().serve(&json!({"id": "probe", "method": "server/discover"})).unwrap();
        assert_eq!((&reply["id"], &reply["error"]["code"]), (&json!("probe"), &json!(-32601)));
        assert_eq!(toolbox().serve(&json!({"method": "notifications/initialized"})), None);
    }
}
