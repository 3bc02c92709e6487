//! Checks a tool call against others' regions and reserves its lines, in one turn at the desk.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use chrono::Utc;

use super::{
    credit,
    desk::{Checkout, Desk},
    edits::{self, Action, Edit},
    floor::{Author, Call, Entry, Outcome, Reservation},
    journal::{self, OnDisk},
    lines::{self, PLAIN_MODE, Text},
    patch,
    sheet::{self, Region},
    shell::{self, Effects},
};
use crate::{
    model::{Doing, Result, text},
    process::real_path,
};

/// How long an edit waits for other tools to finish with its file.
const QUEUE_PATIENCE: Duration = Duration::from_secs(20);
const SHOWN_LIMIT: usize = 6_000;

pub enum Deed {
    Edits(Vec<Edit>),
    Command(Effects),
}

pub struct Request<'a> {
    pub caller: &'a Author,
    pub id: &'a str,
    pub deed: &'a Deed,
}

/// What an arbiter is told.
#[derive(Debug, Clone, PartialEq)]
pub struct Dispute {
    pub asker: Author,
    pub intent: String,
    /// Each holder's name and intent, with the lines that they hold.
    pub holders: Vec<String>,
    /// The edit, as a diff.
    pub edit: String,
}

/// Gives the reason for allowing an overlapping edit, or that for which the denial stands.
pub type Arbiter<'a> = &'a dyn Fn(&Dispute) -> Option<Result<String, String>>;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Clash {
    path: String,
    lines: (usize, usize),
    holder: Author,
    /// The holder's edit has not been made yet, so there is nothing that an arbiter could read.
    is_reserved: bool,
}

enum Ruling {
    Pass,
    Deny(String),
    /// Another tool is writing the file.
    Wait,
    Overlap(Vec<Clash>, Dispute),
}

/// One file before and after a call. `after` is absent where that cannot be foreseen.
struct Foreseen {
    before: OnDisk,
    after: Option<Option<Vec<u8>>>,
}

impl Checkout<'_> {
    /// Why the call must not run, in words for the agent. A call that may run is recorded as running.
    pub(super) fn gate(&self, request: &Request, arbiter: Arbiter) -> Result<Option<String>> {
        let mut deadline = Instant::now() + QUEUE_PATIENCE;
        let mut waived = BTreeSet::new();
        let mut may_ask = true;
        loop {
            let why = match self.with(|desk| desk.rule(request, &waived))? {
                Ruling::Pass => return Ok(None),
                Ruling::Deny(why) => why,
                Ruling::Wait if Instant::now() > deadline => {
                    "Others keep writing this file. Try again.".into()
                }
                Ruling::Wait => {
                    std::thread::sleep(Duration::from_millis(10));
                    continue;
                }
                Ruling::Overlap(clashes, dispute) => {
                    let may_ask =
                        std::mem::take(&mut may_ask) && !clashes.iter().any(|clash| clash.is_reserved);
                    if may_ask && self.arbitrate(&dispute, arbiter)? {
                        waived.extend(clashes.into_iter().map(|clash| (clash.path, clash.holder)));
                        deadline = Instant::now() + QUEUE_PATIENCE;
                        continue;
                    }
                    format!(
                        "This comes too near lines that another holds in the shared checkout:\n{}\n\
                         Do not change them by other means. Go on with the rest of your work and try again later. \
                         If you cannot do without them, ask the owner.",
                        dispute.holders.join("\n")
                    )
                }
            };
            let denied = Entry::Denied { to: request.caller.clone(), why: why.clone() };
            return self.note(denied).map(|()| Some(why));
        }
    }

    fn arbitrate(&self, dispute: &Dispute, arbiter: Arbiter) -> Result<bool> {
        let Some(verdict) = arbiter(dispute) else { return Ok(false) };
        let (allowed, Ok(why) | Err(why)) = (verdict.is_ok(), verdict);
        self.note(Entry::Arbitrated { to: dispute.asker.clone(), allowed, why }).map(|()| allowed)
    }

    fn note(&self, entry: Entry) -> Result<()> {
        self.ledger.write(|tx| tx.journal(&entry))
    }
}

impl Desk<'_> {
    fn rule(&mut self, request: &Request, waived: &BTreeSet<(String, Author)>) -> Result<Ruling> {
        let name = self.floor.name(request.caller);
        let works_for = self.meet(request.caller, &name).works_for.clone();
        let shift = self.floor.calls.iter().find(|call| call.caller == *request.caller);
        let call = Call {
            id: request.id.to_owned(),
            caller: request.caller.clone(),
            author: works_for.map_or_else(|| request.caller.clone(), Author::Thread),
            since: self.now,
            process: shift.and_then(|shift| shift.process),
            reservations: Vec::new(),
            targets: Vec::new(),
            opaque: false,
            mentions: None,
            is_ending: false,
        };
        match request.deed {
            Deed::Edits(edits) => self.rule_on_edits(call, edits, waived),
            Deed::Command(effects) => self.rule_on_command(call, effects),
        }
    }

    /// Two tools that each read the file and write it back would lose one's lines, however far apart.
    fn is_any_busy<'p>(&self, paths: impl IntoIterator<Item = &'p PathBuf>) -> bool {
        let mut paths = paths.into_iter().filter_map(|path| self.inside(path));
        paths.any(|path| self.floor.calls.iter().any(|other| other.is_writing(&path, self.now)))
    }

    fn stopped_for(&self, author: &Author) -> Option<Ruling> {
        let halt = self.floor.halt.as_ref().filter(|halt| halt.owner != *author)?;
        let (command, owner) = (text::line(&halt.command, 200), self.floor.title(&halt.owner));
        Some(Ruling::Deny(format!(
            "The line is stopped: `{command}` fails on the shared checkout, and {owner} owns the fix. \
             Your edits wait until it passes, or until the owner runs `ork checkout release --line`."
        )))
    }

    fn rule_on_edits(
        &mut self,
        mut call: Call,
        edits: &[Edit],
        waived: &BTreeSet<(String, Author)>,
    ) -> Result<Ruling> {
        // Before reading them, since a file that is half written lacks the text to replace.
        if self.is_any_busy(edits.iter().flat_map(Edit::paths)) {
            return Ok(Ruling::Wait);
        }
        let files = match self.foresee(edits)? {
            Ok(files) if files.is_empty() => return Ok(Ruling::Pass),
            Ok(files) => files,
            Err(why) => return Ok(Ruling::Deny(why)),
        };
        if let Some(stopped) = self.stopped_for(&call.author) {
            return Ok(stopped);
        }
        call.reservations = files.iter().map(|(path, file)| file.reservation(path)).collect();
        let mut is_level = true;
        for (path, file) in &files {
            is_level &= self.is_level(path, &file.before)?;
        }
        // A denial is rare, and must not rest on a region that a commit has just ended.
        if !is_level || !self.clashes(&call).is_empty() {
            self.sync()?;
        }
        let mut clashes = self.clashes(&call);
        clashes.retain(|clash| {
            clash.is_reserved || !waived.contains(&(clash.path.clone(), clash.holder.clone()))
        });
        if clashes.is_empty() {
            self.floor.calls.push(Call { since: Utc::now(), ..call });
            return Ok(Ruling::Pass);
        }
        let edit: String = files.iter().map(|(path, file)| file.diff(path)).collect();
        let dispute = Dispute {
            intent: self.floor.intent(&call.author),
            asker: call.author,
            holders: self.describe(&clashes),
            edit: text::clip(&edit, SHOWN_LIMIT).into_owned(),
        };
        Ok(Ruling::Overlap(clashes, dispute))
    }

    /// The files of the checkout that the edits change, or why they cannot be let through.
    fn foresee(&mut self, edits: &[Edit]) -> Result<Result<BTreeMap<String, Foreseen>, String>> {
        let mut files: BTreeMap<String, Foreseen> = BTreeMap::new();
        let mut queue: Vec<Edit> = edits.iter().rev().cloned().collect();
        while let Some(Edit { path: full, action }) = queue.pop() {
            let path = self.inside(&full);
            if path.as_ref().is_some_and(|path| Path::new(path).starts_with(".git")) {
                return Ok(Err(
                    "`.git` is closed in a shared checkout: ork commits, merges and pushes.".into()
                ));
            }
            let path = match path {
                Some(path) if self.load(&path)?.is_some() || self.tree.is_work(&path)? => Some(path),
                _ => None,
            };
            let known = path.as_ref().and_then(|path| files.remove(path));
            let mut file = match known {
                Some(file) => file,
                None if path.is_none() && !matches!(action, Action::Patch(_, Some(_))) => continue,
                None => {
                    let before = OnDisk::read(&real_path(&full));
                    let before = before.doing(format!("read {}", full.display()))?;
                    Foreseen { after: Some(before.bytes.clone()), before }
                }
            };
            let text = file
                .after
                .as_ref()
                .and_then(|after| str::from_utf8(after.as_deref().unwrap_or_default()).ok());
            let changed = match (&action, text) {
                (Action::Replace(replacements), Some(text)) => edits::replace(text, replacements),
                (Action::Patch(chunks, _), Some(text)) => patch::apply(text, chunks),
                _ => None,
            };
            file.after = match (action, changed) {
                (Action::Write(text), _) => Some(Some(text.into_bytes())),
                (Action::Delete, _) => Some(None),
                (Action::Patch(_, Some(to)), Some(changed)) => {
                    queue.push(Edit { path: to, action: Action::Write(changed) });
                    Some(None)
                }
                (_, Some(changed)) => Some(Some(changed.into_bytes())),
                (Action::Replace(_) | Action::Patch(..), None) if text.is_some() => {
                    return Ok(Err(format!(
                        "The text to replace is not in {}. Others change this checkout too, so read the file again.",
                        full.display()
                    )));
                }
                (_, None) => None,
            };
            files.extend(path.map(|path| (path, file)));
        }
        Ok(Ok(files))
    }

    /// Whether the journal has the file as it is on disk.
    fn is_level(&mut self, path: &str, file: &OnDisk) -> Result<bool> {
        if let Some(sheet) = self.load(path)? {
            return Ok(sheet.seen == file.fingerprint());
        }
        let Some(head) = &self.floor.head else { return Ok(false) };
        Ok(match &file.bytes {
            Some(bytes) => {
                self.repo().read(head, path, bytes.len() as u64).is_ok_and(|read| read == file.bytes)
            }
            None => self.repo().stored(head, path).is_ok_and(|stored| stored.is_none()),
        })
    }

    fn held(&self, path: &str, author: &Author) -> (Vec<Region>, Vec<Region>) {
        let regions = self.sheets.get(path).map(|sheet| sheet.regions(self.now, self.floor.idle()));
        let is_own = |region: &Region| region.by == *author || self.floor.suspects(&region.by, author);
        regions.unwrap_or_default().into_iter().partition(is_own)
    }

    fn clashes(&self, call: &Call) -> Vec<Clash> {
        let mut found = Vec::new();
        for Reservation { path, spans, .. } in &call.reservations {
            let (own, others) = self.held(path, &call.author);
            // The first to touch a region keeps it, even once the person has written beside it.
            let is_near = |other: &Range<usize>| {
                spans.iter().any(|span| {
                    let is_own = || own.iter().any(|region| lines::contains(&region.span, span));
                    lines::gap(span, other).is_none_or(|gap| gap < self.floor.rules.margin && !is_own())
                })
            };
            let running = self.floor.calls.iter().filter(|other| other.author != call.author);
            let reserved = running.filter(|other| !other.has_lapsed(self.now)).flat_map(|other| {
                let spans = other.reservation(path).into_iter().flat_map(|reserved| &reserved.spans);
                spans.map(|span| (&other.author, span, true))
            });
            let held = others.iter().map(|region| (&region.by, &region.span, false));
            found.extend(held.chain(reserved).filter(|(_, span, _)| is_near(span)).map(
                |(holder, span, is_reserved)| Clash {
                    path: path.clone(),
                    lines: sheet::numbers(span),
                    holder: holder.clone(),
                    is_reserved,
                },
            ));
        }
        found
    }

    fn describe(&self, clashes: &[Clash]) -> Vec<String> {
        const MOST: usize = 8;
        let describe = |Clash { path, lines, holder, .. }: &Clash| {
            let intent = Some(self.floor.intent(holder)).filter(|intent| !intent.is_empty());
            let intent = intent.map_or_default(|intent| format!(", for: {intent}"));
            format!("{} is held by {}{intent}", sheet::place(path, *lines), self.floor.title(holder))
        };
        clashes.iter().take(MOST).map(describe).collect()
    }

    fn rule_on_command(&mut self, mut call: Call, effects: &Effects) -> Result<Ruling> {
        if self.is_any_busy(&effects.writes) {
            return Ok(Ruling::Wait);
        }
        self.sync()?;
        let is_here = |folder: &Path| {
            let folder = real_path(folder);
            folder.ancestors().find(|folder| folder.join(".git").exists()) == Some(self.tree.root())
        };
        // A session may commit the person's lines for them, but no other agent's, which nobody has verified.
        let harms = |command: &str| {
            let is_spared = |other: &Author| {
                *other == call.author || (command == "git commit" && *other == Author::Person)
            };
            call.caller.thread().is_some() || !self.authors().iter().all(is_spared)
        };
        if let Some((command, _)) =
            effects.wipes.iter().find(|(command, folder)| is_here(folder) && harms(command))
        {
            return Ok(Ruling::Deny(format!(
                "`{command}` is refused: this checkout is shared, and holds others' uncommitted work. \
                 To take back a change of your own, edit the file. ork commits each author's lines apart."
            )));
        }
        call.targets = effects.writes.iter().filter_map(|path| self.inside(path)).collect();
        // A command may change a link itself, or the file that it leads to.
        let links = effects.writes.iter().filter(|path| path.is_symlink());
        let link = |path: &PathBuf| Some(Path::new(&self.inside(path.parent()?)?).join(path.file_name()?));
        call.targets.extend(links.filter_map(link).map(|path| path.to_string_lossy().into_owned()));
        call.opaque = effects.opaque;
        call.mentions = (!effects.rewrites).then(|| effects.mentions.clone());
        if let Some(stopped) = self.stopped_for(&call.author).filter(|_| !call.targets.is_empty()) {
            return Ok(stopped);
        }
        let replaced: Vec<String> = effects.replaces.iter().filter_map(|path| self.inside(path)).collect();
        let mut clashes = Vec::new();
        for path in
            self.sheets.keys().filter(|path| replaced.iter().any(|target| shell::covers(target, path)))
        {
            clashes.extend(self.held(path, &call.author).1.into_iter().map(|Region { by, span }| Clash {
                path: path.clone(),
                lines: sheet::numbers(&span),
                holder: by,
                is_reserved: false,
            }));
        }
        if !clashes.is_empty() {
            let holders = self.describe(&clashes).join("\n");
            return Ok(Ruling::Deny(format!(
                "This would replace or remove a file with others' work in it:\n{holders}\n\
                 Change only your own lines, with an edit tool."
            )));
        }
        self.floor.calls.push(Call { since: Utc::now(), ..call });
        Ok(Ruling::Pass)
    }
}

impl Foreseen {
    fn reservation(&self, path: &str) -> Reservation {
        let texts = |bytes: &Option<Vec<u8>>| {
            bytes.as_ref().map_or(Vec::new(), |bytes| lines::split(PLAIN_MODE, bytes))
        };
        let old: Vec<Text> = texts(&self.before.bytes);
        let Some(after) = &self.after else {
            return Reservation {
                path: path.to_owned(),
                spans: std::iter::once(0..old.len()).collect(),
                outcome: None,
            };
        };
        let new = texts(after);
        let hunks = lines::hunks(&old, &new);
        let added = hunks.iter().flat_map(|hunk| &new[hunk.new.clone()]).map(credit::hash).collect();
        Reservation {
            path: path.to_owned(),
            spans: hunks.into_iter().map(|hunk| hunk.old).collect(),
            outcome: Some(Outcome { content: journal::digest(after.as_deref()), added }),
        }
    }

    fn diff(&self, path: &str) -> String {
        let text =
            |bytes: Option<&Vec<u8>>| String::from_utf8_lossy(bytes.map_or(&[], Vec::as_slice)).into_owned();
        let (old, new) =
            (text(self.before.bytes.as_ref()), text(self.after.as_ref().and_then(Option::as_ref)));
        similar::TextDiff::from_lines(&old, &new)
            .unified_diff()
            .context_radius(8)
            .header(path, path)
            .to_string()
    }
}
