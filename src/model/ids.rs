//! Names of things, as types.

use std::fmt;

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

pub type Time = chrono::DateTime<chrono::Utc>;

macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn new(text: impl Into<String>) -> Self {
                Self(text.into())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

text_id!(
    /// A thread's id: eight random hex digits.
    ThreadId
);
text_id!(
    /// The full object id of a git commit.
    Commit
);
text_id!(
    /// A question's four-character code.
    Code
);
text_id!(
    /// A sha256, in hex.
    Digest
);

impl Commit {
    pub fn short(&self) -> &str {
        self.0.get(..8).unwrap_or(&self.0)
    }
}

impl Digest {
    pub fn of_bytes(bytes: impl AsRef<[u8]>) -> Self {
        Self(hex::encode(Sha256::digest(bytes)))
    }

    /// The digest of a value's JSON form.
    pub fn of(value: &impl Serialize) -> Self {
        Self::of_bytes(to_json(value))
    }
}

/// The JSON form of one of ork's own values.
pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("ork's types have string keys and UTF-8 paths")
}
