//! The one shape of everything that needs the owner.

use std::cmp::Reverse;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::{Code, Commit, Digest, GrantScope, Phase, Reason, ShipMode, ThreadId, Time};

/// What a question is about. The order is how much it presses, most first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Topic {
    /// The thread is out of attempts, or only the owner can clear the cause.
    Escalation,
    Permission,
    /// May the repository's own hooks and servers run?
    Consent,
    /// An agent's question, or a workflow's.
    Doubt,
    /// The pause before landing, joined with all that verification asks.
    Ship,
    /// The pause after a goal or a plan.
    Approval,
    /// The one open question: it asks for the owner's own words, and blocks nothing.
    Score,
}

impl Topic {
    /// What an answer in words alone does.
    pub(super) fn effect_of_words(self) -> Effect {
        match self {
            Self::Approval | Self::Ship | Self::Escalation => Effect::SendBack,
            Self::Doubt => Effect::Reply,
            Self::Permission => Effect::Grant(GrantScope::Deny),
            Self::Consent | Self::Score => Effect::Nothing,
        }
    }
}

/// What choosing an option does.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    Approve,
    SendBack,
    Land(Clearance),
    Retry,
    VerifyAgain,
    MoreRounds,
    OverruleReview,
    Waive,
    /// Tells the agent which option was chosen.
    Reply,
    /// Ends an `ask` step.
    Choose,
    Grant(GrantScope),
    Trust {
        extras: Digest,
        trusted: bool,
    },
    /// Says whether an unclaimed change in the shared checkout is the thread's.
    Credit {
        change: u32,
        ours: bool,
    },
    AcceptIndex,
    Pause,
    Drop,
    Nothing,
}

/// All that the owner accepts by letting a commit land.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Clearance {
    /// The keys of concerns accepted for this thread.
    pub concerns: Vec<Digest>,
    /// The keys of concerns accepted for every thread.
    pub project_wide: Vec<Digest>,
    /// The owner's own commits that go out with it.
    pub unpushed: Vec<Commit>,
    /// How to ship from now on, where that was unset.
    pub mode: Option<ShipMode>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    /// `a` to `d`.
    pub key: char,
    pub label: String,
    pub consequence: String,
    /// It publishes, spends or deletes, so only its key can choose it.
    pub irreversible: bool,
    pub effect: Effect,
}

/// A question's content, before it has a code.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ask {
    pub topic: Topic,
    pub reason: Reason,
    pub title: String,
    /// One sentence of at most 200 characters.
    pub text: String,
    pub options: Vec<Choice>,
    pub recommended: char,
    /// The reason for the recommendation.
    pub why: String,
    /// One of its options is irreversible.
    pub irreversible: bool,
    /// The phase that waits for the answer.
    pub blocks: Option<Phase>,
    /// What is to be approved, the evidence and the risks, as plain text.
    pub details: String,
    /// The commit that it is about. Another commit makes it another question.
    pub context: Option<Commit>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub code: Code,
    pub thread: ThreadId,
    pub thread_name: String,
    /// Which of its thread's questions it is, so that an answer cannot serve a second asking.
    pub serial: u32,
    pub since: Time,
    #[serde(flatten)]
    pub ask: Ask,
}

impl Ask {
    pub fn option(&self, key: char) -> Option<&Choice> {
        self.options.iter().find(|option| option.key == key)
    }

    /// Whether one of its options has this effect.
    pub fn has(&self, effect: &Effect) -> bool {
        self.options.iter().any(|option| option.effect == *effect)
    }

    /// Whether this open question stands for the one that the thread now wants. An escalation's evidence has times
    /// and paths that each verification changes, and looking again must not take the owner's question away.
    pub fn serves_as(&self, wanted: &Self) -> bool {
        match self.topic {
            Topic::Escalation => *self == Self { details: self.details.clone(), ..wanted.clone() },
            _ => self == wanted,
        }
    }

    /// What an answer does: the option's label, or the words with what becomes of them.
    pub fn outcome(&self, option: Option<char>, words: Option<&str>) -> String {
        let words = words.unwrap_or_default();
        match (option.and_then(|key| self.option(key)), self.topic.effect_of_words()) {
            (Some(choice), _) => choice.label.clone(),
            (None, Effect::SendBack) => format!("Send it back: {words}"),
            (None, Effect::Grant(_)) => format!("Deny: {words}"),
            (None, _) => words.to_owned(),
        }
    }

    /// Whether words alone can answer it. Otherwise they can only go with an option, as its note.
    pub fn takes_text(&self) -> bool {
        let is_for_ork = |option: &Choice| {
            matches!(option.effect, Effect::Choose | Effect::Trust { .. } | Effect::Credit { .. })
        };
        !self.irreversible && !self.options.iter().any(is_for_ork)
    }

    /// The code of this content in this thread. It avoids `taken`, and cannot be read as `1a` or as a word.
    pub fn code(&self, thread: &ThreadId, taken: &[&Code]) -> Code {
        const LETTERS: &[u8] = b"EFGHJKMNPQRSTVWXYZ";
        const DIGITS: &[u8] = b"23456789";
        const EITHER: &[u8] = b"23456789EFGHJKMNPQRSTVWXYZ";
        let mut digest = Digest::of(&(thread, self));
        loop {
            let mut number = u64::from_str_radix(&digest.as_str()[..15], 16).unwrap_or_default();
            let mut pick = |alphabet: &[u8]| {
                let index = number % alphabet.len() as u64;
                number /= alphabet.len() as u64;
                char::from(alphabet[index as usize])
            };
            let code = Code::new([LETTERS, DIGITS, EITHER, EITHER].map(&mut pick).iter().collect::<String>());
            if !taken.contains(&&code) {
                return code;
            }
            digest = Digest::of(&digest);
        }
    }
}

impl Question {
    /// How long a question waits before it turns urgent, and then between renewals.
    const PATIENCE: TimeDelta = TimeDelta::hours(4);

    /// How many deadlines have passed. Each renews the question under its code, and none approves it.
    pub fn renewals(&self, now: Time) -> i32 {
        ((now - self.since).num_seconds() / Self::PATIENCE.num_seconds()).max(0) as i32
    }

    pub fn deadline(&self, now: Time) -> Time {
        self.since + Self::PATIENCE * (self.renewals(now) + 1)
    }

    pub fn is_blocking(&self) -> bool {
        self.ask.blocks.is_some()
    }

    /// Something went wrong, or verification found something that only the owner can accept.
    pub fn is_critical(&self) -> bool {
        self.ask.reason != Reason::HumanPending
    }

    pub fn is_urgent(&self, now: Time) -> bool {
        self.is_blocking() && (self.ask.topic == Topic::Escalation || self.renewals(now) > 0)
    }

    /// Sorts the most pressing first.
    pub fn pressure(&self, now: Time) -> impl Ord + use<> {
        (Reverse(self.is_urgent(now)), self.ask.topic, self.since, self.serial)
    }
}

/// The most pressing five questions with options, then two open ones.
pub fn batch<T>(mut all: Vec<T>, question: impl Fn(&T) -> &Question, now: Time) -> Vec<T> {
    all.sort_by_key(|item| question(item).pressure(now));
    let (open, closed): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|item| question(item).ask.topic == Topic::Score);
    closed.into_iter().take(5).chain(open.into_iter().take(2)).collect()
}
