//! The open questions of all projects, and which of them the owner has had time to see.

use std::path::PathBuf;

use chrono::TimeDelta;

use super::message::{Project, Reply};
use crate::model::{self, Question, Time};

/// Keys that come sooner than this after a change were meant for the screen as it was.
const REACTION_TIME: TimeDelta = TimeDelta::seconds(1);

#[derive(Debug, Clone)]
pub struct Open {
    pub root: PathBuf,
    pub project: String,
    pub question: Question,
    arrived: Time,
}

#[derive(Default)]
pub struct Inbox {
    /// The most pressing first.
    pub open: Vec<Open>,
    /// The choices of a batch that was left before it was sent.
    pub unsent: Vec<Reply>,
    /// Answered here, so their leaving surprises nobody.
    sent: Vec<Question>,
    /// When a question last left by another's doing.
    withdrawn: Option<Time>,
}

impl Inbox {
    /// Gives the most pressing of the questions that are new.
    pub fn update(&mut self, projects: &[Project], now: Time) -> Option<Question> {
        let mut before = std::mem::take(&mut self.open);
        let mut new = Vec::new();
        for project in projects {
            for question in project.threads.iter().flat_map(|thread| &thread.questions) {
                let known = before.iter().position(|open| open.question == *question);
                new.extend(known.is_none().then_some(question));
                self.open.push(Open {
                    root: project.root.clone(),
                    project: project.name.clone(),
                    question: question.clone(),
                    arrived: known.map_or(now, |index| before.swap_remove(index).arrived),
                });
            }
        }
        if before.iter().any(|gone| !self.sent.contains(&gone.question)) {
            self.withdrawn = Some(now);
        }
        self.sent.retain(|sent| self.open.iter().any(|open| open.question == *sent));
        self.open.sort_by_key(|open| open.question.pressure(now));
        new.into_iter().min_by_key(|question| question.pressure(now)).cloned()
    }

    pub fn holds(&self, question: &Question) -> bool {
        self.open.iter().any(|open| open.question == *question)
    }

    pub fn mark_sent(&mut self, replies: &[Reply]) {
        self.sent.extend(replies.iter().map(|reply| reply.question.clone()));
    }

    /// The next batch, or nothing while the question that the owner was about to answer has just left.
    /// One that has only just arrived waits for the batch after, unless there is no other.
    pub fn batch(&self, now: Time) -> Option<Vec<Open>> {
        let is_recent = |time: Time| now - time < REACTION_TIME;
        if self.withdrawn.is_some_and(is_recent) {
            return None;
        }
        let (new, seen): (Vec<Open>, Vec<Open>) =
            self.open.iter().cloned().partition(|open| is_recent(open.arrived));
        Some(model::batch(if seen.is_empty() { new } else { seen }, |open| &open.question, now))
    }
}
