//! One entry of `workers` in the user's settings: the machines that run a project's checks.

use std::{path::PathBuf, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use super::{
    Secret, settings,
    values::{self, Timeout},
};
use crate::model::text;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Workers {
    /// The project's checkout on this machine.
    #[serde(deserialize_with = "settings::path")]
    pub project: PathBuf,
    /// Temporal's address: `HOST:PORT`, or `https://HOST:PORT` for TLS.
    #[serde(deserialize_with = "server")]
    pub server: String,
    /// The namespace in Temporal.
    #[serde(default = "Workers::usual_namespace")]
    pub namespace: String,
    /// The secret that the conductor and its workers share. It signs jobs and results, and names the task queue.
    #[serde(deserialize_with = "token", serialize_with = "exposed")]
    pub token: Secret,
    /// How many verifications are handed out at once, in place of the manifest's `heavy`.
    #[serde(default = "Workers::usual_heavy", deserialize_with = "values::at_least_one")]
    pub heavy: usize,
    /// How long a worker may be silent before its job goes to another.
    #[serde(
        default = "Workers::usual_silence",
        deserialize_with = "silence",
        serialize_with = "Timeout::write"
    )]
    #[schemars(with = "String")]
    pub silence: Duration,
}

impl Workers {
    pub const TOKEN_BYTES: usize = 32;
    const LEAST_SILENCE: Duration = Duration::from_secs(5);

    pub fn new(project: PathBuf, server: String, token: Secret) -> Self {
        let (namespace, heavy, silence) =
            (Self::usual_namespace(), Self::usual_heavy(), Self::usual_silence());
        Self { project, server, namespace, token, heavy, silence }
    }

    fn usual_namespace() -> String {
        "default".into()
    }

    fn usual_heavy() -> usize {
        8
    }

    fn usual_silence() -> Duration {
        Duration::from_secs(30)
    }

    /// The address with its scheme, or what is wrong with it.
    pub fn read_server(written: &str) -> Result<String, String> {
        let lower = written.trim().to_lowercase();
        let (scheme, place) = lower.split_once("://").unwrap_or(("http", &lower));
        let place = place.trim_end_matches('/');
        let is_host = |host: &str| {
            !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._[]:".contains(c))
        };
        match place.rsplit_once(':') {
            Some((host, port))
                if matches!(scheme, "http" | "https") && is_host(host) && port.parse::<u16>().is_ok() =>
            {
                Ok(format!("{scheme}://{place}"))
            }
            _ => Err(format!(
                "`{}` is not an address such as localhost:7233 or https://HOST:7233",
                text::line(written, 80)
            )),
        }
    }

    /// The token, or what is wrong with it. A short one could be guessed from a signature.
    pub fn read_token(written: &str) -> Result<Secret, String> {
        let token = written.trim_start_matches('\u{feff}').trim().to_lowercase();
        match hex::decode(&token) {
            Ok(bytes) if bytes.len() == Self::TOKEN_BYTES => Ok(Secret::new(token)),
            _ => Err("the workers' token is not the 64 hex digits that `ork worker token` prints".into()),
        }
    }
}

fn server<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    Workers::read_server(&String::deserialize(from)?).map_err(D::Error::custom)
}

fn token<'de, D: Deserializer<'de>>(from: D) -> Result<Secret, D::Error> {
    Workers::read_token(&String::deserialize(from)?).map_err(D::Error::custom)
}

fn exposed<S: Serializer>(token: &Secret, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(token.expose())
}

fn silence<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
    let too_short = || D::Error::custom("`silence` must be at least 5s, since a worker reports every 2s");
    Some(Timeout::read(from)?).filter(|silence| *silence >= Workers::LEAST_SILENCE).ok_or_else(too_short)
}
