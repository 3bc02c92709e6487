//! The owner's key, with which every ruling is signed. No confined command can read it.

use std::{
    io::{ErrorKind, Write},
    path::Path,
};

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::model::{Channel, Doing, Fault, Result, Ruling, Signed, ThreadId};

const KEY_BYTES: usize = 32;

#[derive(Clone)]
pub struct Key(Hmac<Sha256>);

pub fn random_hex(bytes: usize) -> String {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).expect("the system gives random bytes");
    hex::encode(random)
}

impl Key {
    /// Reads the key in the user's config folder, making it on first use.
    pub fn load(config: &Path) -> Result<Self> {
        let path = config.join("key");
        let reading = format!("read the key {}", path.display());
        if !path.try_exists().doing(&reading)? {
            super::private_dir(config)?;
            let make = || {
                let mut file = tempfile::NamedTempFile::new_in(config)?;
                writeln!(file, "{}", random_hex(KEY_BYTES))?;
                file.as_file().sync_all()?;
                match file.persist_noclobber(&path) {
                    Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => Err(lost.error),
                    _ => Ok(()),
                }
            };
            make().doing(format!("write the key {}", path.display()))?;
        }
        let bytes = hex::decode(std::fs::read_to_string(&path).doing(&reading)?.trim()).unwrap_or_default();
        let mac = Hmac::new_from_slice(&bytes).ok().filter(|_| bytes.len() == KEY_BYTES);
        mac.map(Self).ok_or_else(|| {
            Fault::config(format!("{} is not a key", path.display()))
                .next("restore it, or delete it to have a new one made")
        })
    }

    pub fn sign(&self, thread: &ThreadId, ruling: Ruling, via: Channel) -> Signed {
        let mut signed = Signed { ruling, via, nonce: random_hex(16), signature: String::new() };
        signed.signature =
            hex::encode(self.0.clone().chain_update(signed.message(thread)).finalize().into_bytes());
        signed
    }

    /// Whether this key signed the ruling for this thread.
    pub fn made(&self, signed: &Signed, thread: &ThreadId) -> bool {
        let mac = self.0.clone().chain_update(signed.message(thread));
        hex::decode(&signed.signature).is_ok_and(|signature| mac.verify_slice(&signature).is_ok())
    }
}
