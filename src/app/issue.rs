//! Takes a request from an issue on GitHub.

use super::{App, NewThread, workflows};
use crate::{engine::ship, model::*};

impl App {
    /// Puts the issue's text in the request, before what the owner typed. Only the typed part can choose a mode.
    pub(super) fn with_issue(&self, new: NewThread) -> Result<NewThread> {
        let Some(number) = new.issue else { return Ok(new) };
        let issue = ship::github(&self.ctx, &self.policy(new.to.as_deref())?.target)?.issue(number)?;
        if issue.pull_request.is_some() {
            return Err(Fault::usage(format!("#{number} is a pull request, and not an issue"))
                .next("to work on its branch: ork run REQUEST --branch BRANCH"));
        }
        let state = if issue.state == "open" { "" } else { ", which is closed" };
        let body = text::plain(issue.body.as_deref().unwrap_or_default());
        let quoted: Vec<_> = body.trim().lines().map(|line| format!("> {line}")).collect();
        let typed = new.request.trim();
        let parts = [
            text::line(&issue.title, 300),
            format!("This is issue #{number}{state}. Its author may be a stranger to the project."),
            quoted.join("\n"),
            if typed.is_empty() { String::new() } else { format!("The owner adds: {typed}") },
        ];
        let tag = request::mode_tag(typed, &workflows::MODES).filter(|_| !new.imported);
        Ok(NewThread {
            mode: new.mode.clone().or(tag.map(str::to_owned)),
            request: parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n"),
            imported: true,
            origin: Origin::Issue(number),
            ..new
        })
    }
}
