//! What each action does on the main screen, and why one would do nothing just now.

use super::{
    Ui,
    home::{Tab, View},
    keys::Action,
    message::{DiffKind, Editing, Job, Order, Verb},
    page::{self, Item},
    popups::{Batch, Confirm, Picker, Popup, Prompt, Purpose, Reader},
};
use crate::{
    config::yaml,
    model::{AgentPhase, Fault, Report, Result, State, Summary, Thread, ThreadId, text::count},
};

impl Ui {
    /// The marked threads, or else the selected one.
    pub(super) fn chosen(&self) -> Vec<&Summary> {
        let marked = &self.home.list.marked;
        if marked.is_empty() {
            return self.selected().into_iter().collect();
        }
        self.project().threads.iter().filter(|thread| marked.contains(&thread.id)).collect()
    }

    fn chosen_ids(&self, is_fit: impl Fn(&Summary) -> bool) -> Vec<ThreadId> {
        self.chosen().into_iter().filter(|thread| is_fit(thread)).map(|thread| thread.id.clone()).collect()
    }

    /// This only spares the owner a key that plainly cannot work. Whether an order is allowed is the app's to say.
    pub(super) fn why_not(&self, action: Action) -> Option<&'static str> {
        use Action::*;
        let thread = self.home.detail.thread.as_deref();
        match action {
            Retry if self.project().stalled => Option::None,
            Answer if self.inbox.open.is_empty() => Some("no question is open"),
            Undo if self.undo.is_empty() => Some("there is nothing to undo"),
            LastError if self.last_fault.is_none() => Some("nothing has failed"),
            Init if self.overview.as_ref().is_some_and(|overview| overview.has_manifest) => {
                Some("orkastery.yaml exists")
            }
            Message | Diff | Edit | TakeOver | Shell | Pause | Retry | Verify | Ship | Drop | Archive
            | Mark
                if self.selected().is_none() || !self.home.view.shows_threads() =>
            {
                Some("no thread is selected")
            }
            Pause | Retry | Verify | Ship if self.chosen().iter().all(|thread| thread.is_finished()) => {
                Some("the thread has ended")
            }
            TakeOver | Shell if self.selected()?.worktree.is_none() => Some("the thread has no workspace"),
            Edit if thread.and_then(Thread::awaits_approval_of).is_none() => {
                Some("no goal or plan waits for approval")
            }
            SendComments if self.home.comment_count() == 0 => Some("there are no comments"),
            _ => Option::None,
        }
    }

    pub(super) fn act_at_home(&mut self, action: Action) {
        if let Some(why) = self.why_not(action) {
            return self.tell(format!("Not now: {why}"));
        }
        let open = |thread: &Summary| !thread.is_finished();
        match action {
            Action::New => Prompt::open(Purpose::Start(None), self),
            Action::Answer => Batch::open(self),
            Action::Message => Prompt::open(Purpose::Say(self.chosen_ids(|_| true)), self),
            Action::Edit => self.edit_report(),
            Action::TakeOver => self.attach(None),
            Action::Shell => self.attach(Some("--shell")),
            Action::Pause if self.would_resume() => self.each(Verb::Resume, open),
            Action::Pause => self.each(Verb::Pause, |thread| open(thread) && !is_still(thread)),
            Action::Retry if self.project().stalled => {
                let moving = self
                    .project()
                    .threads
                    .iter()
                    .filter(|thread| matches!(thread.state, State::Running | State::Queued));
                self.order(Order::Wake(moving.map(|thread| thread.id.clone()).collect()));
            }
            Action::Retry => self.each(Verb::Retry, open),
            Action::Verify => self.each(Verb::Verify, open),
            Action::Ship => self.confirm_ship(),
            Action::Drop if self.chosen().iter().all(|thread| thread.state == State::Dropped) => {
                self.each(Verb::Restore, |_| true);
            }
            Action::Drop => self.each(Verb::Drop, |thread| thread.state != State::Dropped),
            Action::Archive if self.chosen().iter().all(|thread| thread.archived) => {
                self.each(Verb::Unarchive, |_| true)
            }
            Action::Archive => self.each(Verb::Archive, |thread| !thread.archived),
            Action::Undo => self.undo.pop().into_iter().for_each(|order| self.order(order)),
            Action::Merge => self.confirm_merge(),
            Action::Refresh => {
                self.home.detail.is_diff_stale = true;
                self.jobs.push(Job::Reread(self.project().root.clone()));
            }
            Action::Init => self.order(Order::Init),
            Action::Projects => self.popups.push(Popup::Picker(Picker::projects(self))),
            Action::Themes => self.popups.push(Popup::Picker(Picker::themes(self))),
            Action::Palette => self.popups.push(Popup::Picker(Picker::palette(self))),
            Action::LastError => {
                let items = self.last_fault.iter().flat_map(page::thread::fault).collect();
                self.popups.push(Popup::Reader(Reader::new("Last error", items)));
            }
            Action::Filter => Prompt::open(Purpose::Filter, self),
            Action::Search => Prompt::open(Purpose::Search, self),
            Action::Copy => self.copy(),
            Action::Comment => self.comment(),
            Action::SendComments => self.send_comments(),
            Action::Quit => self.quit(),
            _ => self.navigate(action),
        }
    }

    pub(super) fn open_help(&mut self) {
        self.popups.push(Popup::Picker(Picker::help(self)));
    }

    pub(super) fn would_resume(&self) -> bool {
        let chosen = self.chosen();
        chosen.iter().any(|thread| is_still(thread))
            && chosen.iter().all(|thread| is_still(thread) || thread.is_finished())
    }

    fn each(&mut self, verb: Verb, is_fit: impl Fn(&Summary) -> bool) {
        self.order(Order::Each(verb, self.chosen_ids(is_fit)));
        self.home.list.marked.clear();
    }

    fn attach(&mut self, flag: Option<&str>) {
        let Some(thread) = self.selected() else { return };
        let args =
            ["thread", "attach", thread.id.as_str()].into_iter().chain(flag).map(str::to_owned).collect();
        self.jobs.push(Job::Run { root: self.project().root.clone(), args, linger: false });
    }

    fn confirm_ship(&mut self) {
        let threads: Vec<&Summary> =
            self.chosen().into_iter().filter(|thread| !thread.is_finished()).collect();
        let line = |thread: &&Summary| {
            let (commit, files) = (thread.commit.short(), count(thread.stat.files, "file"));
            format!("{} at {commit} ({files}) to {}", thread.name, thread.target)
        };
        let text = format!(
            "{}\n\nork verifies first. Your word stands for the pauses, the review and the push, with any commits of \
             your own that are not pushed yet. A push cannot be taken back.",
            threads.iter().map(line).collect::<Vec<_>>().join("\n")
        );
        let order =
            Order::Ship(threads.iter().map(|thread| (thread.id.clone(), thread.commit.clone())).collect());
        let title = format!("Ship {}?", count(threads.len(), "thread"));
        let job = Job::Order(self.project().root.clone(), order);
        self.popups.push(Popup::Confirm(Confirm { title, text, verb: "ship", job }));
    }

    fn confirm_merge(&mut self) {
        let text = "A thread merges what the visions have landed on the integration branch into the base. An agent \
                    resolves any conflict, and ork verifies the result before it lands.";
        let job = Job::Order(self.project().root.clone(), Order::Merge);
        self.popups.push(Popup::Confirm(Confirm {
            title: "Merge?".into(),
            text: text.into(),
            verb: "merge",
            job,
        }));
    }

    fn quit(&mut self) {
        let comments: usize = self.home.comments.values().map(|comments| comments.len()).sum();
        let is_prose = |purpose: &Purpose| matches!(purpose, Purpose::Start(_) | Purpose::Say(_));
        let drafts = self
            .drafts
            .iter()
            .filter(|(purpose, draft)| is_prose(purpose) && !draft.trim().is_empty())
            .count();
        let unsent = [(comments, "comment"), (self.inbox.unsent.len(), "answer"), (drafts, "draft")];
        let unsent: Vec<_> =
            unsent.iter().filter(|kind| kind.0 > 0).map(|kind| count(kind.0, kind.1)).collect();
        if unsent.is_empty() {
            return self.jobs.push(Job::Quit);
        }
        let text = format!("You would lose {} that you have not sent.", unsent.join(" and "));
        self.popups.push(Popup::Confirm(Confirm {
            title: "Quit?".into(),
            text,
            verb: "quit",
            job: Job::Quit,
        }));
    }

    /// The page that has the keys: a popup's, or else the focused pane's.
    pub(super) fn page(&mut self) -> &mut page::Page {
        match self.popups.last_mut() {
            Some(Popup::Reader(reader)) => &mut reader.page,
            _ => self.home.page(self.home.focus),
        }
    }

    pub(super) fn copy(&mut self) {
        let Some(text) = self.page().current().map(|item| item.source().into_owned()) else { return };
        self.tell(format!("Sent {} to the clipboard", count(text.lines().count(), "line")));
        self.jobs.push(Job::Copy(crate::model::text::plain(&text).into_owned()));
    }

    fn edit_report(&mut self) {
        let Some(thread) = &self.home.detail.thread else { return };
        let Some((phase, text)) = editable(thread) else { return };
        let text = self.drafts.get(&Purpose::Revision(thread.id.clone())).cloned().unwrap_or(text);
        self.jobs.push(Job::Edit(Editing::Report(thread.id.clone(), phase), text));
        self.home.show(View::Threads);
        self.home.tab = Tab::Plan;
    }

    /// An edit that does not read stays as a draft, so the next one starts from it.
    pub(super) fn revise(&mut self, thread: ThreadId, phase: AgentPhase, text: String) {
        let draft = Purpose::Revision(thread.clone());
        let before = self.home.detail.thread.as_deref().and_then(editable);
        if text.trim().is_empty() || before.is_some_and(|(_, before)| before == text) {
            self.drafts.remove(&draft);
            return self.tell(format!("The {phase} is unchanged"));
        }
        let file = format!("the {phase}");
        let report = yaml::parse(&text, &file).and_then(|value| {
            Report::parse(phase, value).map_err(|cause| Fault::usage(format!("{file}: {cause}")))
        });
        self.drafts.insert(draft, text);
        match report {
            Ok(report) => self.order(Order::Revise(thread, phase, Box::new(report))),
            Err(fault) => self.fail(fault.next("edit it again: your text is kept")),
        }
    }

    pub(super) fn take_diff(&mut self, thread: &ThreadId, kind: DiffKind, items: Result<Vec<Item>>) {
        let items = match items {
            Ok(items) if items.is_empty() => vec![Item::note("Nothing has changed yet.")],
            Ok(items) => items,
            Err(fault) => page::thread::fault(&fault),
        };
        if kind != DiffKind::Committed {
            return self.home.take_diff(thread, items);
        }
        // That request may have taken the place of the main screen's.
        self.home.detail.diff_of = None;
        for popup in &mut self.popups {
            if let Popup::Reader(reader) = popup
                && reader.awaits.as_ref() == Some(thread)
            {
                reader.page.replace(items.clone());
            }
        }
    }
}

fn is_still(thread: &Summary) -> bool {
    matches!(thread.state, State::Paused | State::New)
}

/// The goal or the plan that waits for approval, as YAML.
fn editable(thread: &Thread) -> Option<(AgentPhase, String)> {
    let phase = thread.awaits_approval_of()?;
    let report = match phase {
        AgentPhase::Goal => {
            let goal = thread.goal.as_ref()?;
            let standing = (1..).zip(&goal.criteria).filter(|(number, _)| !goal.dropped.contains(number));
            let claims = standing.map(|(_, criterion)| criterion.clone()).collect();
            Report { summary: goal.objective.clone(), kind: Some(goal.kind), claims, ..Report::default() }
        }
        _ => {
            let plan = thread.plan.as_ref()?;
            Report { summary: plan.summary.clone(), tasks: plan.tasks.clone(), ..Report::default() }
        }
    };
    let head = format!(
        "# The {phase} of {}. Save to replace it; empty the file to leave it as it was.",
        thread.name()
    );
    Some((phase, format!("{head}\n{}", serde_saphyr::to_string(&report).ok()?)))
}
