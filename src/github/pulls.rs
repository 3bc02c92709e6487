//! Issues and pull requests.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::json;

use super::GitHub;
use crate::model::{Commit, PullRequest, Result};

#[derive(Debug, Deserialize)]
pub struct Issue {
    pub title: String,
    pub body: Option<String>,
    pub state: String,
    /// GitHub numbers both in one series, and answers for a pull request too.
    pub pull_request: Option<IgnoredAny>,
}

#[derive(Debug, Deserialize)]
pub struct Pull {
    number: u64,
    html_url: String,
    state: String,
    pub body: Option<String>,
    pub head: End,
    pub base: End,
    merged_at: Option<String>,
    merge_commit_sha: Option<Commit>,
    /// Absent while GitHub is still finding out.
    pub mergeable: Option<bool>,
}

#[derive(Debug, Deserialize)]
pub struct End {
    #[serde(rename = "ref")]
    pub branch: String,
    #[serde(rename = "sha")]
    pub commit: Commit,
}

impl Pull {
    pub fn link(&self) -> PullRequest {
        PullRequest { number: self.number, url: self.html_url.clone() }
    }

    pub fn is_open(&self) -> bool {
        self.state == "open"
    }

    /// The merge, the squash or the last rebased commit. Before the merge, that field names a trial commit.
    pub fn merged_as(&self) -> Option<&Commit> {
        self.merged_at.as_ref().and(self.merge_commit_sha.as_ref())
    }
}

impl GitHub<'_> {
    pub fn issue(&self, number: u64) -> Result<Issue> {
        self.get(&format!("issues/{number}"), &[])
    }

    pub fn pull(&self, number: u64) -> Result<Pull> {
        self.get(&format!("pulls/{number}"), &[])
    }

    /// The open pull request of a branch, whoever opened it.
    pub fn pull_of(&self, branch: &str) -> Result<Option<Pull>> {
        let head = format!("{}:{branch}", self.home.owner);
        let found: Vec<Pull> = self.get("pulls", &[("state", "open"), ("head", &head)])?;
        Ok(found.into_iter().find(|pull| pull.head.branch == branch))
    }

    pub fn open_pull(&self, branch: &str, base: &str, title: &str, body: &str) -> Result<Pull> {
        self.send("POST", "pulls", &json!({"head": branch, "base": base, "title": title, "body": body}))
    }

    /// The title stays, since a person may have edited it.
    pub fn update_pull(&self, pull: &Pull, base: &str, body: &str) -> Result<Pull> {
        let mut change = json!({"body": body});
        if pull.base.branch != base {
            change["base"] = base.into();
        }
        self.send("PATCH", &format!("pulls/{}", pull.number), &change)
    }
}
