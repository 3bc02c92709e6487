//! Signs what passes through Temporal, with the token that a conductor and its workers share.

use std::io::Write;

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use sha2::Sha256;

use crate::{
    config::Secret,
    model::{Doing, Fault, Reason, Result, text, to_json},
};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Any field may be missing from what a stranger wrote, and then the signature does not fit.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sealed {
    /// Of the ork that wrote it.
    version: String,
    /// JSON, in gzip, in base64.
    body: String,
    signature: String,
}

impl Sealed {
    /// Temporal refuses a payload of 2 MiB.
    const BYTE_LIMIT: usize = 1_900_000;

    pub fn fits(&self) -> bool {
        self.body.len() <= Self::BYTE_LIMIT
    }
}

/// What a message is. The signature covers it, so no message passes for another.
#[derive(Clone, Copy)]
pub enum Kind<'a> {
    Order,
    ReplyTo(&'a Sealed),
}

pub struct Seal(Hmac<Sha256>);

impl Seal {
    pub fn new(token: &Secret) -> Self {
        Self(Hmac::new_from_slice(token.expose().as_bytes()).expect("HMAC takes a key of any length"))
    }

    pub fn queue(&self) -> String {
        format!("ork-{:.16}", hex::encode(self.0.clone().chain_update("queue").finalize().into_bytes()))
    }

    pub fn close(&self, kind: Kind, message: &impl Serialize) -> Result<Sealed> {
        let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
        let packed = packer.write_all(to_json(message).as_bytes()).and_then(|()| packer.finish());
        let body = BASE64_STANDARD.encode(packed.doing("compress a job")?);
        let sealed = Sealed { version: VERSION.into(), body, signature: String::new() };
        Ok(Sealed { signature: hex::encode(self.mac(kind, &sealed).finalize().into_bytes()), ..sealed })
    }

    /// Nothing is unpacked before its signature has been checked.
    pub fn open<T: DeserializeOwned>(&self, kind: Kind, sealed: &Sealed) -> Result<T> {
        let what = if matches!(kind, Kind::Order) { "job" } else { "result" };
        if !hex::decode(&sealed.signature)
            .is_ok_and(|given| self.mac(kind, sealed).verify_slice(&given).is_ok())
        {
            let message = format!("a {what} was refused, since the workers' token did not sign it");
            return Err(Fault::new(Reason::WorkerUntrusted, message)
                .next("find out who else can write to this namespace in Temporal"));
        }
        let packed = BASE64_STANDARD.decode(&sealed.body).ok().filter(|_| sealed.version == VERSION);
        packed
            .and_then(|packed| {
                serde_json::from_reader(std::io::BufReader::new(GzDecoder::new(&packed[..]))).ok()
            })
            .ok_or_else(|| {
                let theirs = text::line(&sealed.version, 20);
                Fault::new(
                    Reason::WorkerUnavailable,
                    format!("ork {VERSION} cannot read a {what} from ork {theirs}"),
                )
                .next("install the same ork on every machine")
            })
    }

    fn mac(&self, kind: Kind, sealed: &Sealed) -> Hmac<Sha256> {
        let answers = match kind {
            Kind::Order => None,
            Kind::ReplyTo(order) => Some(&order.signature),
        };
        self.0.clone().chain_update(to_json(&(answers, &sealed.version, &sealed.body)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seal(token: &str) -> Seal {
        Seal::new(&Secret::new(token))
    }

    #[test]
    fn only_the_reply_that_the_token_signed_for_this_order_opens() -> Result<()> {
        let (ours, theirs) = (seal("ours"), seal("theirs"));
        let (order, earlier) = (ours.close(Kind::Order, &"order 2")?, ours.close(Kind::Order, &"order 1")?);
        let (reply, failed) =
            (ours.close(Kind::ReplyTo(&order), &"passed")?, ours.close(Kind::ReplyTo(&order), &"failed")?);
        let open = |reply| ours.open::<String>(Kind::ReplyTo(&order), reply).map_err(|fault| fault.reason);
        assert_eq!(open(&reply), Ok("passed".into()));

        let refused = [
            theirs.close(Kind::ReplyTo(&order), &"passed")?,
            ours.close(Kind::ReplyTo(&earlier), &"passed")?,
            Sealed { body: reply.body.clone(), ..failed },
            order.clone(),
            Sealed::default(),
        ];
        refused.iter().for_each(|reply| assert_eq!(open(reply), Err(Reason::WorkerUntrusted)));
        assert!(ours.open::<String>(Kind::Order, &reply).is_err());
        assert_ne!(ours.queue(), theirs.queue());
        Ok(())
    }

    #[test]
    fn another_version_of_ork_is_named() -> Result<()> {
        let seal = seal("ours");
        let mut order = Sealed { version: "0.0.1".into(), ..seal.close(Kind::Order, &"order")? };
        order.signature = hex::encode(seal.mac(Kind::Order, &order).finalize().into_bytes());
        let opened = seal.open::<String>(Kind::Order, &order);
        assert!(opened.is_err_and(|fault| fault.message.ends_with("a job from ork 0.0.1")));
        Ok(())
    }
}
