//! A thread's claims as CI gets them.
//!
//! They travel in the message of a commit that changes no file. That commit's id covers them, so a check that
//! passed on it ran these claims and no others.

use serde::{Deserialize, Serialize};

use crate::model::*;

const VERSION: u32 = 1;
const TRAILER: &str = "Ork-Export: sha256:";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Export {
    pub thread: String,
    pub target: String,
    pub claims: Vec<Claim>,
    /// Some claim must fail without the change.
    pub needs_proof: bool,
    /// The concerns that the owner has accepted, in their own words.
    pub accepted: Vec<String>,
}

/// An export, bound to the commit that it is about.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Seal {
    pub commit: Commit,
    #[serde(flatten)]
    pub export: Export,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    rest: T,
}

impl Thread {
    pub fn export(&self, standing: &Standing) -> Export {
        // An empty claim that nothing objects to was waived, or another claim proves its criterion.
        let cleared = self.verified().filter(|verified| gate::objections(self, verified).is_empty());
        let is_excused = |claim: &&Claim| {
            cleared.and(self.result_of(claim)).is_some_and(|result| result.verdict == Verdict::Empty)
        };
        let concerns = self.verified().into_iter().flat_map(|verified| &verified.concerns);
        let accepted = concerns.filter(|concern| self.has_accepted(concern, standing));
        Export {
            thread: self.name().to_owned(),
            target: self.target.clone(),
            claims: self.claims.iter().filter(|claim| !is_excused(claim)).cloned().collect(),
            needs_proof: self.kind() != Kind::Preserve && !self.leave.waived,
            accepted: accepted.map(|concern| concern.what.clone()).collect(),
        }
    }
}

impl Export {
    /// All that fails CI. Nobody can be asked there, so a concern that the owner has not accepted does too.
    pub fn objections(&self, verification: &Verification) -> Vec<Objection> {
        let mut found = verification.objections.clone();
        let is_objected_to = |result: &&ClaimResult| {
            verification.objections.iter().any(|known| known.command.as_ref() == Some(&result.claim.command))
        };
        let unsettled = verification.claims.iter().filter(|result| !is_objected_to(result));
        found.extend(unsettled.filter_map(gate::against));
        let open = verification.concerns.iter().filter(|concern| !self.accepted.contains(&concern.what));
        found.extend(open.map(|concern| Objection {
            output: concern.detail.clone(),
            ..Objection::new(concern.reason, format!("it {}, which the owner has not accepted", concern.what))
        }));
        let is_proven = verification.claims.iter().any(|result| result.verdict == Verdict::Proven);
        if found.is_empty() && self.needs_proof && !is_proven {
            found.push(Objection::new(Reason::ClaimsEmpty, "no claim proves the change"));
        }
        found
    }
}

impl Seal {
    /// The paragraph and the trailer of a commit's message.
    pub fn write(&self) -> (String, String) {
        let json = serde_json::to_string_pretty(&Versioned { version: VERSION, rest: self })
            .expect("ork's types have string keys");
        let trailer = format!("{TRAILER}{}", Digest::of_bytes(&json));
        (json, trailer)
    }

    /// An error completes "the commit …".
    pub fn read(message: &str) -> Result<Self, String> {
        let (body, trailer) = message.rsplit_once(&format!("\n{TRAILER}")).ok_or("exports no claims")?;
        let json = body.rfind("\n{\n").map_or_default(|start| body[start..].trim());
        if trailer.lines().next() != Some(Digest::of_bytes(json).as_str()) {
            return Err("has an export that was changed after ork wrote it".into());
        }
        let unreadable = |error| format!("has an export that cannot be read: {error}");
        let Versioned { version, rest } = serde_json::from_str(json).map_err(unreadable)?;
        if version != VERSION {
            return Err(format!("has an export of version {version}, and this ork reads version {VERSION}"));
        }
        serde_json::from_value(rest).map_err(unreadable)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seal_survives_any_text_and_no_edit() {
        let text = format!("\n{{\n}}\n{TRAILER}0\0\r é");
        let export = Export {
            thread: "t".into(),
            target: "main".into(),
            claims: Vec::new(),
            needs_proof: true,
            accepted: vec![text],
        };
        let seal = Seal { commit: Commit::new("1234"), export };
        let (json, trailer) = seal.write();
        let message = format!("{{\n\n{json}\n\n{trailer}\nOrk-Thread: 1\n");
        assert_eq!(Seal::read(&message), Ok(seal));
        assert!(Seal::read(&message.replace("true", "false")).unwrap_err().contains("was changed"));
        assert_eq!(Seal::read("Add greet\n"), Err("exports no claims".into()));
    }
}
