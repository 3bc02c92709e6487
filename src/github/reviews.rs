//! What the people of a repository ask of a pull request.

use serde::Deserialize;

use super::GitHub;
use crate::model::Result;

/// Starts a comment in the conversation that is meant for the agent.
const ADDRESS: &str = "/ork";

/// A review, or a comment, that asks for something.
#[derive(Debug)]
pub struct Remark {
    pub id: String,
    pub author: String,
    /// The file and the line that it is about.
    pub place: Option<String>,
    pub body: String,
}

/// The fields of a review, of a comment on a line, and of a comment in the conversation.
#[derive(Deserialize)]
struct Post {
    id: u64,
    user: Option<User>,
    author_association: String,
    body: Option<String>,
    state: Option<String>,
    pull_request_review_id: Option<u64>,
    path: Option<String>,
    line: Option<u64>,
    original_line: Option<u64>,
}

#[derive(Deserialize)]
struct User {
    login: String,
}

impl Post {
    fn is_in(&self, states: &[&str]) -> bool {
        self.state.as_deref().is_some_and(|state| states.contains(&state))
    }

    /// Anyone can comment on a public repository, and only its own people may direct an agent.
    fn remark(&self, kind: &str) -> Option<Remark> {
        let is_trusted = matches!(self.author_association.as_str(), "OWNER" | "MEMBER" | "COLLABORATOR");
        let body = self.body.as_deref().map(str::trim).filter(|body| is_trusted && !body.is_empty())?;
        let line = self.line.or(self.original_line).map_or_default(|line| format!(":{line}"));
        Some(Remark {
            id: format!("{kind}-{}", self.id),
            author: self.user.as_ref()?.login.clone(),
            place: self.path.as_ref().map(|path| format!("{path}{line}")),
            body: body.to_owned(),
        })
    }
}

impl GitHub<'_> {
    pub fn remarks(&self, number: u64) -> Result<Vec<Remark>> {
        let posts = |path: String| -> Result<Vec<Post>> {
            Ok(self.pages::<Vec<Post>>(&path)?.into_iter().flatten().collect())
        };
        let reviews = posts(format!("pulls/{number}/reviews"))?;
        let on_lines =
            if reviews.is_empty() { Vec::new() } else { posts(format!("pulls/{number}/comments"))? };
        let conversation = posts(format!("issues/{number}/comments"))?;

        // A pending review is its author's draft, and the text of an approval asks for nothing.
        let asking = reviews.iter().filter(|review| review.is_in(&["CHANGES_REQUESTED", "COMMENTED"]));
        let stands = |comment: &&Post| {
            let review = reviews.iter().find(|review| Some(review.id) == comment.pull_request_review_id);
            review.is_some_and(|review| !review.is_in(&["PENDING", "DISMISSED"]))
        };
        let is_addressed = |remark: &Remark| {
            remark.body.split_whitespace().next().is_some_and(|word| word.eq_ignore_ascii_case(ADDRESS))
        };
        Ok((asking.filter_map(|review| review.remark("review")))
            .chain(on_lines.iter().filter(stands).filter_map(|comment| comment.remark("line")))
            .chain(conversation.iter().filter_map(|comment| comment.remark("comment")).filter(is_addressed))
            .collect())
    }
}
