//! The owner's word: what must be signed, and when it still counts.

use serde::{Deserialize, Serialize};

use super::{
    AgentPhase, Code, Commit, Digest, Drive, Fault, Question, Reason, Report, Result, Thread, ThreadId,
    Topic, to_json,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "ruling", rename_all = "kebab-case")]
pub enum Ruling {
    Answer {
        code: Code,
        serial: u32,
        /// The digest of the question's content and context.
        content: Digest,
        option: Option<char>,
        text: Option<String>,
    },
    /// Stands for the thread's pauses, its review and the push of this commit. Never for verification.
    AuthorizePush {
        commit: Commit,
        target: String,
        name: Option<String>,
    },
    DropClaim {
        id: usize,
    },
    /// Accepts that nothing proves this commit.
    Waive {
        commit: Commit,
        why: Option<String>,
    },
    /// Decisions are numbered from 1 in their thread.
    Overturn {
        decision: usize,
        instead: String,
    },
    /// Replaces the goal or the plan with the owner's own edit.
    Revise {
        phase: AgentPhase,
        report: Report,
    },
    Score(Score),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Score {
    pub score: f64,
    pub why: String,
}

impl Score {
    pub fn new(score: f64, why: &str) -> Result<Self> {
        if !(0.0..=5.0).contains(&score) || why.trim().is_empty() {
            return Err(Fault::usage("a score is a number from 0 to 5 and a reason")
                .next("write it as in \"4 clear and small\""));
        }
        Ok(Self { score, why: why.trim().to_owned() })
    }

    /// Reads `4 clear and small`, `4.5: good` or `3/5, slow`.
    pub fn parse(text: &str) -> Result<Self> {
        let (number, why) = text.trim().split_once(char::is_whitespace).unwrap_or((text, ""));
        let number = number.trim_end_matches([',', ':', '.', ';']).trim_end_matches("/5").replace(',', ".");
        Self::new(number.parse().unwrap_or(f64::NAN), why.trim_start_matches(['-', ' ']))
    }
}

/// The way by which the owner's word arrived.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Channel {
    Terminal,
    Telegram,
    /// A dialog that a chat host showed, and its model did not see.
    Host,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Signed {
    #[serde(flatten)]
    pub ruling: Ruling,
    pub via: Channel,
    /// Makes it single-use.
    pub nonce: String,
    /// The HMAC-SHA256 of `message`, in hex.
    pub signature: String,
}

impl Signed {
    /// The bytes that the signature covers.
    pub fn message(&self, thread: &ThreadId) -> String {
        to_json(&(thread, &self.ruling, self.via, &self.nonce))
    }
}

impl Ruling {
    pub fn answer(question: &Question, option: Option<char>, text: Option<String>) -> Self {
        let Question { code, serial, ask, .. } = question;
        Self::Answer { code: code.clone(), serial: *serial, content: Digest::of(ask), option, text }
    }

    /// Whether it applies to the thread as that now stands.
    pub fn check(&self, thread: &Thread) -> Result<()> {
        let stale = |what: String| {
            Fault::new(Reason::AnswerRefused, what).next("see what is open now: ork questions")
        };
        let same_commit = |commit: &Commit| match *commit == thread.head {
            true => thread.require_open(),
            false => Err(stale(format!("{} has moved past commit {}", thread.name(), commit.short()))),
        };
        match self {
            Self::Answer { code, serial, content, option, text } => {
                let is_it = |open: &&Question| open.serial == *serial && Digest::of(&open.ask) == *content;
                let question = thread.questions.iter().find(is_it);
                let question =
                    question.ok_or_else(|| stale(format!("{code} was already answered, or has changed")))?;
                if question.ask.context.as_ref().is_some_and(|commit| *commit != thread.head) {
                    return Err(stale(format!("{code} was about an earlier commit of {}", thread.name())));
                }
                if !thread.is_at_step_of(&question.ask) {
                    return Err(stale(format!("{} has moved on from {code}", thread.name())));
                }
                check_reply(question, *option, text.as_deref())
            }
            Self::AuthorizePush { commit, .. } | Self::Waive { commit, .. } => same_commit(commit),
            Self::DropClaim { id } if !thread.claims.iter().any(|claim| claim.id == *id) => {
                Err(Fault::usage(format!("{} has no claim {id}", thread.name()))
                    .next(format!("see their numbers: ork claims list {}", thread.name())))
            }
            Self::DropClaim { .. } => thread.require_open(),
            Self::Overturn { .. } if thread.drive == Drive::Dropped => thread.require_open(),
            Self::Overturn { decision, .. } => match thread.decisions.get(decision.wrapping_sub(1)) {
                Some(made) if made.overturned.is_none() => Ok(()),
                _ => Err(Fault::usage(format!("{} has no standing decision {decision}", thread.name()))
                    .next("see their numbers: ork decision list")),
            },
            Self::Revise { phase, .. } if thread.awaits_approval_of() == Some(*phase) => Ok(()),
            Self::Revise { phase, .. } => {
                Err(thread.wrong_state(format!("is not waiting for approval of its {phase}")))
            }
            Self::Score(_) if thread.is_delivered() => Ok(()),
            Self::Score(_) => Err(thread.wrong_state("has not shipped, so there is nothing to score")),
        }
    }
}

fn check_reply(question: &Question, option: Option<char>, text: Option<&str>) -> Result<()> {
    let Question { code, ask, .. } = question;
    let keys = ask.options.iter().map(|option| option.key.to_string()).collect::<Vec<_>>().join(", ");
    let choose = || format!("choose {keys}, with a note if you like: ork answer {code} {}", ask.recommended);
    match (option, text) {
        (Some(key), _) if ask.option(key).is_some() => Ok(()),
        (Some(key), _) => {
            Err(Fault::usage(format!("{code} has no option {key}: that is not one of the options {keys}"))
                .next(choose()))
        }
        (None, Some(text)) if ask.topic == Topic::Score => Score::parse(text).map(drop),
        (None, Some(_)) if ask.takes_text() => Ok(()),
        (None, _) => {
            let because = if ask.irreversible { " is irreversible, so it" } else { "" };
            Err(Fault::new(
                Reason::AnswerRefused,
                format!("{code}{because} takes an option's letter, not free text"),
            )
            .next(choose()))
        }
    }
}
