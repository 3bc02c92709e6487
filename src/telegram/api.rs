//! The few calls of the Bot API that ork makes. The token is part of every address, so no fault may quote one.

use std::{sync::Arc, time::Duration};

use chrono::Utc;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use ureq::tls::TlsConfig;

use super::words::Message;
use crate::{
    config::Secret,
    model::{Fault, Reason, Result, text},
};

const POLL_SECONDS: u64 = 50;
const CALL_LIMIT: Duration = Duration::from_secs(20);
/// A longer wait than this is left to the caller.
const PATIENCE_SECONDS: u64 = 30;
const ATTEMPTS: u32 = 4;
const TOAST_CHARACTERS: usize = 200;

#[derive(Clone)]
pub struct Bot {
    agent: ureq::Agent,
    api: String,
    token: Secret,
}

#[derive(Debug, Deserialize)]
pub struct Update {
    pub update_id: i64,
    pub message: Option<Incoming>,
    pub callback_query: Option<Press>,
}

#[derive(Debug, Deserialize)]
pub struct Incoming {
    pub message_id: i64,
    /// In Unix seconds.
    pub date: i64,
    pub chat: Party,
    pub from: Option<Party>,
    pub text: Option<String>,
    pub reply_to_message: Option<Sent>,
    /// Present where the words are somebody else's.
    pub forward_origin: Option<Value>,
}

#[derive(Debug, Deserialize)]
pub struct Press {
    pub id: String,
    pub from: Party,
    pub data: Option<String>,
}

/// A user, a bot or a chat.
#[derive(Debug, Deserialize)]
pub struct Party {
    pub id: i64,
    #[serde(default)]
    pub username: String,
}

#[derive(Debug, Deserialize)]
pub struct Sent {
    pub message_id: i64,
}

impl Bot {
    pub fn new(api: &str, token: &Secret) -> Result<Self> {
        let is_secret = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        let parts = token.expose().split_once(':');
        if !parts.is_some_and(|(id, rest)| id.parse::<u64>().is_ok() && rest.chars().all(is_secret)) {
            return Err(Fault::config("that is not a bot's token, which looks like 123456:ABC-DEF")
                .next("get one from @BotFather with /newbot, then: ork telegram setup"));
        }
        let address = api.parse::<ureq::http::Uri>().unwrap_or_default();
        let is_loopback = matches!(address.host(), Some("localhost" | "127.0.0.1" | "[::1]"));
        if !matches!((address.scheme_str(), is_loopback), (Some("https"), _) | (Some("http"), true)) {
            return Err(Fault::config(format!("`{api}` is no address to which a token can safely be sent"))
                .next("give one that starts with https://, or with http://localhost"));
        }
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but is the lighter provider to build"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let mut config = ureq::Agent::config_builder()
            .tls_config(TlsConfig::builder().unversioned_rustls_crypto_provider(provider).build())
            .http_status_as_error(false)
            .max_redirects(0);
        if is_loopback {
            config = config.proxy(None);
        }
        Ok(Self {
            agent: config.build().into(),
            api: api.trim_end_matches('/').to_owned(),
            token: token.clone(),
        })
    }

    /// The part of the token that is public.
    pub fn id(&self) -> &str {
        self.token.expose().split(':').next().unwrap_or_default()
    }

    pub fn name(&self) -> Result<String> {
        self.call::<Party>("getMe", &json!({})).map(|bot| bot.username)
    }

    /// Waits for updates. Those before `offset` are confirmed, and never come again.
    pub fn updates(&self, offset: Option<i64>) -> Result<Vec<Update>> {
        let mut request = json!({"timeout": POLL_SECONDS, "allowed_updates": ["message", "callback_query"]});
        offset.into_iter().for_each(|offset| request["offset"] = json!(offset));
        self.call("getUpdates", &request)
    }

    /// Sends the text as it is, with no parse mode, and returns the message's id.
    pub fn send(&self, chat: i64, message: &Message) -> Result<i64> {
        let mut request = json!(message);
        request["chat_id"] = json!(chat);
        request["link_preview_options"] = json!({"is_disabled": true});
        self.call::<Sent>("sendMessage", &request).map(|sent| sent.message_id)
    }

    /// Ends the spinner on a pressed button, with a line that only its presser sees.
    pub fn acknowledge(&self, press: &Press, toast: &str) -> Result<()> {
        let request = json!({"callback_query_id": press.id, "text": text::line(toast, TOAST_CHARACTERS)});
        self.call::<Value>("answerCallbackQuery", &request).map(drop)
    }

    fn call<T: DeserializeOwned>(&self, method: &str, request: &Value) -> Result<T> {
        let mut attempt = 1;
        loop {
            let mut reply = self.post(method, request).map_err(|error| {
                self.fault(Reason::IoFailed, format!("cannot reach Telegram: {error}"))
                    .next("check the connection, then: ork telegram test")
            })?;
            if reply["ok"] == true {
                let unread =
                    |error| self.fault(Reason::IoFailed, format!("cannot read Telegram's reply: {error}"));
                return serde_json::from_value(reply["result"].take()).map_err(unread);
            }
            match reply["parameters"]["retry_after"].as_u64() {
                Some(seconds @ ..=PATIENCE_SECONDS) if attempt < ATTEMPTS => {
                    std::thread::sleep(Duration::from_secs(seconds));
                }
                _ => return Err(self.refusal(&reply)),
            }
            attempt += 1;
        }
    }

    fn post(&self, method: &str, request: &Value) -> Result<Value, ureq::Error> {
        let limit = CALL_LIMIT + Duration::from_secs(request["timeout"].as_u64().unwrap_or_default());
        let post = self.agent.post(format!("{}/bot{}/{method}", self.api, self.token.expose()));
        post.config().timeout_global(Some(limit)).build().send_json(request)?.body_mut().read_json()
    }

    fn refusal(&self, reply: &Value) -> Fault {
        let again = "ork telegram setup";
        let (reason, next) = match reply["error_code"].as_u64() {
            Some(401 | 404) => {
                (Reason::ConfigInvalid, format!("get the token from @BotFather, then: {again}"))
            }
            Some(409) => (
                Reason::LeaseBusy,
                format!(
                    "a bot serves one poller and no webhook; end the other, or make a new bot and: {again}"
                ),
            ),
            Some(400 | 403) => {
                (Reason::IoFailed, format!("send /start to the bot, or choose the chat anew: {again}"))
            }
            _ => (Reason::IoFailed, "try again later".to_owned()),
        };
        let wait = reply["parameters"]["retry_after"].as_u64().map(|seconds| seconds.min(86_400));
        self.fault(
            reason,
            format!("Telegram refused: {}", reply["description"].as_str().unwrap_or("no reason given")),
        )
        .next(next)
        .until(wait.map(|seconds| Utc::now() + Duration::from_secs(seconds)))
    }

    fn fault(&self, reason: Reason, message: String) -> Fault {
        let secret = &self.token.expose()[self.id().len() + 1..];
        let message = if secret.is_empty() { message } else { message.replace(secret, "<token>") };
        Fault::new(reason, text::line(&message, 300))
    }
}
