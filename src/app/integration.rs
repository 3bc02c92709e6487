//! The integration branch: visions land on it, and `ork merge` brings it into the base.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::{App, NewThread, Opened, Scope, workflows};
use crate::{config::yaml, engine::integration, model::*};

pub const VISIONS: &str = ".ork/visions";

#[derive(Debug, Clone, Default)]
pub struct MergeOrder {
    /// Unset, it is the base.
    pub to: Option<String>,
    pub runtime: RuntimeChoice,
    pub squad: Option<String>,
    /// The user agrees to the squad's `permissions: yolo`.
    pub yolo: bool,
}

#[derive(Default, Deserialize)]
struct FrontMatter {
    #[serde(default, alias = "Status", alias = "STATUS")]
    status: Option<String>,
}

impl App {
    /// The visions that say `status: ready` or nothing, and that no thread has taken up, as requests.
    pub fn ready_visions(&self, like: &NewThread) -> Result<Vec<NewThread>> {
        let threads = self.threads(Scope::All)?.into_iter().filter(|thread| thread.state != State::Dropped);
        let taken: BTreeSet<_> = threads.filter_map(|thread| thread.source).collect();
        let mut ready = Vec::new();
        for file in workflows::files_in(self.root(), VISIONS, &["md"])?.into_values() {
            let request = yaml::read(&self.root().join(&file))?.unwrap_or_default();
            let (front, body) = request::front_matter(&request);
            if front.is_empty() && body.starts_with("---") {
                return Err(Fault::usage(format!("the front matter of {file} is never closed"))
                    .next("end it with a line of ---"));
            }
            let FrontMatter { status } = yaml::parse(front, &file)?;
            if !taken.contains(&file) && status.is_none_or(|status| status.eq_ignore_ascii_case("ready")) {
                if request::title(&request, &[]).is_empty() {
                    return Err(
                        Fault::usage(format!("{file} is empty")).next("write the vision in it, or delete it")
                    );
                }
                ready.push(NewThread { request, imported: true, origin: Origin::File(file), ..like.clone() });
            }
        }
        let none = || {
            Fault::usage(format!(
                "no vision in {VISIONS} is ready: there is none, or each is a draft or has run"
            ))
            .next(format!("write one, or name a file: ork run --workflow vision {VISIONS}/NAME.md"))
        };
        (!ready.is_empty()).then_some(ready).ok_or_else(none)
    }

    /// Opens a thread that lands the integration branch on the base, or goes on with the one that is doing so.
    pub fn merge(&self, order: MergeOrder) -> Result<Opened> {
        let (repo, base) = (self.ctx.repo(), self.policy(order.to.as_deref())?);
        let (from, to) = (integration::branch(&base.manifest), &base.target);
        let tip = repo.tip(from)?.ok_or_else(|| {
            Fault::usage(format!("there is no branch {from} to merge"))
                .next("run a vision first: ork run --workflow vision FILE")
        })?;
        integration::require_own(repo, &base.manifest)?;
        let (title, all) = (format!("Merge {from} into {to}"), self.threads(Scope::All)?);
        let is_at_it =
            |open: &&Summary| open.mode == workflows::MERGE && open.target == *to && !open.is_finished();
        if let Some(Summary { id, name, .. }) = all.iter().find(is_at_it) {
            let notes =
                vec![format!("{name} is at it already; once that has landed, merge again for newer work")];
            return Ok(Opened { id: id.clone(), mark: self.resume(id)?, notes });
        }
        let unmerged: BTreeSet<_> =
            repo.lines(&tip, &repo.target_tips(to)?)?.into_iter().map(|line| line.commit).collect();
        if unmerged.is_empty() {
            return Err(Fault::new(Reason::ArtifactMissing, format!("{to} already has all of {from}"))
                .next("see what is still under way: ork board"));
        }
        let is_brought = |thread: &&Summary| {
            thread.target == from
                && thread.landed.iter().any(|landed| unmerged.contains(&landed.landing.commit))
        };
        let brought = all
            .iter()
            .filter(is_brought)
            .map(|thread| self.thread(&thread.id))
            .collect::<Result<Vec<_>>>()?;
        let listed: String = brought.iter().map(|thread| format!("\n- {}", thread.charter.title)).collect();
        let mut opened = self.start(NewThread {
            request: format!("{title}\n\nKeep what both sides do, and add nothing.{listed}"),
            imported: true,
            mode: Some(workflows::MERGE.into()),
            runtime: order.runtime,
            squad: order.squad,
            yolo: order.yolo,
            to: Some(to.clone()),
            from: Some(tip.to_string()),
            origin: Origin::merging(&brought.iter().map(AsRef::as_ref).collect::<Vec<_>>()),
            run: true,
            ..NewThread::default()
        })?;
        let pending = all.iter().filter(|thread| thread.target == from && !thread.is_finished()).count();
        opened.notes.extend(
            (pending > 0).then(|| format!("left out, not yet on {from}: {}", text::count(pending, "thread"))),
        );
        Ok(opened)
    }
}
