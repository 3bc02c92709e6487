//! Watches an offered commit: its checks, and its pull request's reviews, conflicts and merge.
//!
//! Only a change is recorded, so a pull request that waits for a week adds nothing to the ledger.

use std::{sync::mpsc, time::Instant};

use super::{Shipment, head_moved, publish::Delivery};
use crate::{
    config::Ci,
    git::Upstream,
    github::{GitHub, Pull, Remark},
    model::*,
};

/// How many times `ci.poll` a pause can grow to.
const SLOWEST: u32 = 10;
/// For one round of GO-FIX. Further remarks make the next.
const MOST_OBJECTIONS: usize = 30;
const TEXT_LIMIT: usize = 4000;

pub(super) struct Watch<'a> {
    pub shipment: &'a Shipment<'a>,
    pub github: &'a GitHub<'a>,
    pub thread: &'a Thread,
    /// The thread's own branch.
    pub upstream: &'a Upstream,
    pub pull: Option<&'a PullRequest>,
    pub ci: Ci,
}

enum Look {
    /// The step ends with these.
    News(Vec<Event>),
    /// What the thread waits for.
    Wait(String),
    /// The required check has yet to start or to end.
    Check(String, CiState),
}

impl Watch<'_> {
    pub fn until_news(&self) -> Result<Vec<Event>> {
        let (wake, stopped) = mpsc::channel();
        let _on_stop = self.shipment.ctx.stop.on_stop(move || _ = wake.send(()));
        let (mut unjudged_since, mut told, mut pause) = (None, None, self.ci.poll);
        loop {
            let awaited = match self.look() {
                Ok(Look::News(events)) => return Ok(events),
                Ok(Look::Wait(what)) => {
                    // A check that someone runs again, days later, has all its time.
                    unjudged_since = None;
                    what
                }
                Ok(Look::Check(name, state)) => {
                    if unjudged_since.get_or_insert_with(Instant::now).elapsed() > self.ci.timeout {
                        return Err(self.no_verdict(&name, state));
                    }
                    format!("{name}, which {state} on {}", self.thread.head.short())
                }
                Err(fault) if fault.reason != Reason::ForgeUnreachable => return Err(fault),
                Err(fault) if self.shipment.ctx.stop.is_stopped() => return Err(fault),
                // A laptop that is offline for the night is nothing to ask its owner about.
                Err(fault) => {
                    tracing::info!("{fault}");
                    "GitHub, which cannot be reached".to_owned()
                }
            };
            if told.as_ref() != Some(&awaited) {
                self.shipment.record(&[self.thread], &Event::Forge(ForgeEvent::Awaited(awaited.clone())))?;
                (told, pause) = (Some(awaited), self.ci.poll);
            }
            if stopped.recv_timeout(pause).is_ok() {
                return Ok(Vec::new());
            }
            pause = (pause + self.ci.poll / 4).min(self.ci.poll * SLOWEST);
        }
    }

    fn look(&self) -> Result<Look> {
        if let Some(moved) = head_moved(self.shipment.ctx, self.thread)? {
            return Ok(Look::News(vec![moved]));
        }
        if let Some(link) = self.pull
            && let Some(look) = self.fate(link, &self.github.pull(link.number)?)?
        {
            return Ok(look);
        }
        let runs = self.github.checks(&self.thread.head)?;
        let mut remarks = self.pull.map_or(Ok(Vec::new()), |link| self.github.remarks(link.number))?;
        remarks.retain(|remark| !self.thread.forge.heard.contains(&remark.id));
        remarks.truncate(MOST_OBJECTIONS);
        let objections = [self.failures(&runs)?, remarks.iter().map(asked_for).collect()].concat();
        if !objections.is_empty() {
            let heard = (!remarks.is_empty()).then(|| {
                Event::Forge(ForgeEvent::Heard(remarks.into_iter().map(|remark| remark.id).collect()))
            });
            let bounced = Event::Bounced(Fix { objections, merge: None });
            return Ok(Look::News(heard.into_iter().chain([bounced]).collect()));
        }

        let required = self.thread.route.check.as_ref().map(|name| (name, CiState::of(name, &runs)));
        match (required, self.pull) {
            (Some((name, CiState::Void)), _) => Err(self.no_verdict(name, CiState::Void)),
            (Some((name, state)), _) if state != CiState::Passed => Ok(Look::Check(name.clone(), state)),
            (_, Some(link)) => Ok(Look::Wait(format!("the merge of {link}"))),
            (required, None) => {
                let passed = required.map(|(name, _)| Event::Forge(ForgeEvent::Passed(name.clone())));
                Ok(Look::News(passed.into_iter().collect()))
            }
        }
    }

    fn no_verdict(&self, name: &str, state: CiState) -> Fault {
        let commit = self.thread.head.short();
        let waited = humantime::format_duration(self.ci.timeout);
        let (after, next) = match state {
            CiState::Void => (String::new(), "run it again on GitHub".to_owned()),
            _ => (format!(" after {waited}"), format!("see that CI runs it for a push to {}", self.upstream)),
        };
        Fault::new(Reason::CiNoVerdict, format!("{name} {state} on {commit}{after}")).next(next)
    }

    /// What has become of the pull request, unless it is open, at the head and free of conflicts.
    fn fate(&self, link: &PullRequest, pull: &Pull) -> Result<Option<Look>> {
        let Self { shipment, thread, upstream, .. } = self;
        if let Some(merge) = pull.merged_as() {
            return self.merged(link, pull, merge).map(Some);
        }
        if !pull.is_open() {
            let closed = Fault::new(Reason::PullClosed, format!("{link} was closed without a merge"))
                .next("reopen it if you like, or another try opens a new one");
            return Ok(Some(Look::News(vec![Event::Forge(ForgeEvent::Closed), Event::Failed(closed)])));
        }
        let mut news = None;
        if pull.head.commit != thread.head {
            news = shipment.take_in(thread, upstream, shipment.repo.remote_tip(upstream)?.as_ref())?;
        }
        if news.is_none()
            && pull.mergeable == Some(false)
            && let Some(tip) = shipment.repo.remote_tip(&self.base(pull))?
        {
            news = shipment.conflict(thread, &tip)?;
        }
        Ok(news.map(|event| Look::News(vec![event])))
    }

    fn base(&self, pull: &Pull) -> Upstream {
        Upstream { remote: self.upstream.remote.clone(), branch: pull.base.branch.clone() }
    }

    /// GitHub's word says which commit to look for, and git shows that the base has it.
    fn merged(&self, link: &PullRequest, pull: &Pull, merge: &Commit) -> Result<Look> {
        let Self { shipment, thread, .. } = self;
        let (repo, base, last) = (shipment.repo, self.base(pull), &pull.head.commit);
        if *last != thread.head && repo.has_commit(last)? && repo.contains(&thread.head, last)? {
            // It was merged just before the last push, which now needs a pull request of its own.
            return Ok(Look::News(vec![Event::Forge(ForgeEvent::Closed)]));
        }
        let seen = repo.remote_tip(&base)?;
        if !shipment.has_arrived(seen.as_ref(), merge)? {
            return Ok(Look::Wait(format!("{base} to show the merge of {link}")));
        }
        let mut notes = Vec::new();
        if *last != thread.head {
            notes.push(format!("it was merged at {}, which ork has not verified", last.short()));
        } else if let Some(name) = &thread.route.check
            && CiState::of(name, &self.github.checks(last)?) != CiState::Passed
        {
            notes.push(format!("it was merged though {name} had not passed"));
        }
        let landing = Landing {
            mode: ShipMode::Pr,
            remote: Some(base.remote),
            branch: base.branch,
            tip: merge.clone(),
            commit: merge.clone(),
            threads: vec![thread.id.clone()],
        };
        shipment.finish(&Delivery { parcels: vec![(thread, landing)], seen, cleared: None }, notes)?;
        // Nobody is at the terminal to close a thread that was shipped by hand.
        Ok(Look::News(vec![Event::Driven(Until::End)]))
    }

    /// The required check counts always. On a pull request so does any other, unless it fails on the base too.
    fn failures(&self, runs: &[CiRun]) -> Result<Vec<Objection>> {
        let Self { shipment, thread, github, .. } = self;
        let is_required = |run: &CiRun| thread.route.check.iter().any(|name| run.is_named(name));
        let counts = |run: &&CiRun| run.state == CiState::Failed && (is_required(run) || self.pull.is_some());
        let mut failed: Vec<_> = runs.iter().filter(counts).collect();
        if !failed.iter().all(|run| is_required(run)) {
            let on_base = match github.checks(&shipment.repo.fork_point(&thread.head, &thread.target)?) {
                // GitHub may not have that commit.
                Err(fault) if fault.reason == Reason::ForgeRefused => Vec::new(),
                other => other?,
            };
            failed.retain(|run| is_required(run) || CiState::of(&run.name, &on_base) != CiState::Failed);
        }
        let objection = |run: &&CiRun| {
            let said = Some(text::clip(&run.output, TEXT_LIMIT).into_owned());
            let parts = [run.url.clone(), said, run.job.and_then(|job| github.log_of(job))];
            let parts: Vec<_> = parts.into_iter().flatten().filter(|part| !part.trim().is_empty()).collect();
            let what = format!("{} failed on CI at {}", text::line(&run.name, 100), thread.head.short());
            Objection {
                output: text::plain(&parts.join("\n")).into(),
                ..Objection::new(Reason::CiFailed, what)
            }
        };
        // The jobs of a matrix mostly fail alike.
        Ok(failed.iter().take(5).map(objection).collect())
    }
}

fn asked_for(remark: &Remark) -> Objection {
    let place = remark.place.as_ref().map_or_default(|place| format!(" on {place}"));
    let body = text::plain(&remark.body);
    let what = text::line(&format!("{} writes{place}: {body}", remark.author), 200);
    let is_whole = what.ends_with(&*body);
    let output = if is_whole { String::new() } else { text::clip(&body, TEXT_LIMIT).into_owned() };
    Objection { output, ..Objection::new(Reason::ReviewRejected, what) }
}
