//! `ork telegram`.

use serde_json::json;

use crate::{
    app::attention::User,
    cli::{
        Done, Shell,
        out::{Ink, symbol},
    },
    config::Telegram,
    model::{Result, story::Tone},
    telegram::{self, Setup},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Pair a bot with your account; its token is read from standard input
    #[command(
        after_help = "Examples: ork telegram setup\n          ork telegram setup --user 1234567 < token.txt"
    )]
    Setup {
        /// Your Telegram user id; left out, you send the bot a code
        #[arg(long, value_name = "ID")]
        user: Option<i64>,
        /// The group that gets the messages
        #[arg(long, value_name = "ID", allow_negative_numbers = true)]
        chat: Option<i64>,
        /// The address of your own Bot API server
        #[arg(long, value_name = "URL")]
        api: Option<String>,
    },
    /// Send a test line through Telegram and the notify command
    #[command(after_help = "Example: ork telegram test")]
    Test,
    /// Send notices and take answers; starting a thread does this by itself
    #[command(after_help = "Example: ork telegram listen --detach")]
    Listen {
        /// Listen in the background, unless a listener runs
        #[arg(long, short)]
        detach: bool,
        /// End the listener, until the next thread starts
        #[arg(long, conflicts_with = "detach")]
        stop: bool,
    },
}

impl Command {
    pub fn run(self, shell: &Shell, user: &User) -> Result<Done> {
        let (out, good) = (shell.out, symbol(Tone::Good));
        match self {
            Self::Setup { user: owner, chat, api } => {
                user.require_person().and_then(|()| user.settings())?;
                let api = api.unwrap_or_else(Telegram::public_api);
                let token = out.read_secret(
                    "Make a bot with /newbot at https://t.me/BotFather, and paste its token (not shown): ",
                )?;
                let setup = Setup { token, api, user: owner, chat };
                let paired = setup.run(user, |bot, code| {
                    let link = Ink::Accent.on(format!("https://t.me/{bot}?start={code}"));
                    out.prompt(&format!("Open {link} and press Start.\n"));
                    out.prompt(&format!("For a group, add the bot and send there: /start@{bot} {code}\n"));
                })?;
                let (pid, Telegram { user: owner, chat, .. }) = (user.start_listener()?, paired.settings);
                let json =
                    json!({"bot": paired.bot, "user": owner, "chat": chat, "file": paired.file, "pid": pid});
                let text = format!("{good} @{} is listening, and only user {owner} can answer", paired.bot);
                Ok(Done::new(json, text)
                    .hint(format!("the token is in {}: keep it out of git", paired.file.display())))
            }
            Self::Test => {
                let (channels, pid) = (telegram::test(user)?, user.listener()?);
                let text = format!("{good} sent through {}", channels.join(" and "));
                let mut done = Done::new(json!({"channels": channels, "pid": pid}), text);
                done.hint =
                    pid.is_none().then(|| "no listener runs now: ork telegram listen --detach".to_owned());
                Ok(done)
            }
            Self::Listen { stop: true, .. } => {
                let stopped = user.stop_listener()?;
                let text = if stopped { "The listener has stopped." } else { "No listener was running." };
                Ok(Done::new(json!({"stopped": stopped}), text))
            }
            Self::Listen { detach, .. } => {
                let log = |line: &str| {
                    out.note(&format!("{} {line}", Ink::Dim.on(chrono::Utc::now().format("%FT%TZ"))))
                };
                Ok(match telegram::listen(user, detach, &log)? {
                    Some(pid) => {
                        Done::new(json!({"pid": pid}), format!("{good} listening, as process {pid}"))
                            .hint(format!("its log: {}", user.listener_log().display()))
                    }
                    None => Done::new(json!({"pid": null}), "Your settings no longer have a channel."),
                })
            }
        }
    }
}
