//! Knows access tokens and private keys by their shape.

use std::borrow::Cow;

/// The start of a token, the least length of the rest, and what it is.
const TOKENS: [(&str, usize, &str); 30] = [
    ("ghp_", 30, "a GitHub token"),
    ("gho_", 30, "a GitHub token"),
    ("ghu_", 30, "a GitHub token"),
    ("ghs_", 30, "a GitHub token"),
    ("ghr_", 30, "a GitHub token"),
    ("github_pat_", 40, "a GitHub token"),
    ("glpat-", 20, "a GitLab token"),
    ("AKIA", 16, "an AWS access key"),
    ("ASIA", 16, "an AWS access key"),
    ("AIza", 35, "a Google API key"),
    ("GOCSPX-", 28, "a Google client secret"),
    ("sk-ant-", 24, "an Anthropic key"),
    ("sk-proj-", 24, "an OpenAI key"),
    ("sk-", 40, "an API key"),
    ("sk_live_", 20, "a Stripe key"),
    ("rk_live_", 20, "a Stripe key"),
    ("xoxb-", 20, "a Slack token"),
    ("xoxp-", 20, "a Slack token"),
    ("xoxa-", 20, "a Slack token"),
    ("xoxs-", 20, "a Slack token"),
    ("xapp-", 20, "a Slack token"),
    ("npm_", 36, "an npm token"),
    ("pypi-AgE", 50, "a PyPI token"),
    ("hf_", 34, "a Hugging Face token"),
    ("dop_v1_", 64, "a DigitalOcean token"),
    ("dckr_pat_", 27, "a Docker token"),
    ("shpat_", 32, "a Shopify token"),
    ("tskey-", 30, "a Tailscale key"),
    ("lin_api_", 40, "a Linear key"),
    ("AGE-SECRET-KEY-1", 58, "a private key"),
];

fn words(line: &str) -> impl Iterator<Item = &str> {
    const SHORTEST: usize = 20;
    line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-')
        .filter(|word| word.len() >= SHORTEST)
}

fn token_kind(word: &str) -> Option<&'static str> {
    TOKENS.iter().find_map(|(start, least, kind)| {
        let rest = word.strip_prefix(start).filter(|rest| rest.len() >= *least)?;
        let is_aws = kind.contains("AWS");
        let fits = !is_aws || (rest.len() == *least && !rest.contains(|c: char| c.is_ascii_lowercase()));
        (fits && !is_placeholder(rest)).then_some(*kind)
    })
}

/// As in documentation (`ghp_xxxx…`, `…EXAMPLE`), or a name made of words (`npm_config_…`, `hf_transformers_…`).
fn is_placeholder(rest: &str) -> bool {
    let lower = rest.to_ascii_lowercase();
    // About half the letters of a random part are capitals.
    let is_word = |part: &str| {
        part.len() < rest.len()
            && part.bytes().all(|byte| byte.is_ascii_alphabetic())
            && part.bytes().filter(u8::is_ascii_uppercase).count() * 5 <= part.len()
    };
    ["example", "xxxxxxxx", "00000000", "your", "placeholder"].iter().any(|sign| lower.contains(sign))
        || rest.split(['-', '_']).all(|part| part.len() < 12 || is_word(part))
}

/// Each token in the line, with its kind.
pub fn tokens(line: &str) -> impl Iterator<Item = (&str, &'static str)> {
    words(line).filter_map(|word| Some((word, token_kind(word)?)))
}

/// What kind of token the line holds.
pub fn token(line: &str) -> Option<&'static str> {
    tokens(line).next().map(|(_, kind)| kind)
}

fn is_base64(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '+' | '/' | '=')
}

/// What follows the header of a private key, if the line has one.
pub fn after_key_header(line: &str) -> Option<&str> {
    let (kind, rest) = line.split_once("-----BEGIN ")?.1.split_once("-----")?;
    kind.contains("PRIVATE KEY").then_some(rest)
}

/// Whether text that follows a key's header is the key. A header alone is what a parser or a manual holds.
pub fn is_key_body(text: &str, is_next_line: bool) -> bool {
    let is_encoded = |run: &str| {
        run.contains(|c: char| c.is_ascii_uppercase()) && !is_placeholder(run) && !run.starts_with('/')
    };
    let is_whole_line = is_next_line && text.trim().len() >= 4 && text.trim().chars().all(is_base64);
    is_whole_line || text.split(|c| !is_base64(c)).any(|run| run.len() >= 40 && is_encoded(run))
}

/// The line without its tokens, or the 64 or 70 characters that make a line of a private key.
pub fn redact(line: &str) -> Cow<'_, str> {
    let is_key_line = |run: &&str| run.len() >= 64 && !run.bytes().all(|byte| byte.is_ascii_hexdigit());
    let key_lines =
        line.split(|c| !is_base64(c)).filter(is_key_line).filter(|run| run.matches('/').count() < 5);
    let secrets = tokens(line).map(|(token, _)| token).chain(key_lines);
    secrets.fold(Cow::Borrowed(line), |line, secret| line.replace(secret, "[secret]").into())
}

#[cfg(test)]
mod tests {
    use super::*;

    const RANDOM: &str = "Zq3vT8mK1xW9bR4nY7cL2pD6hF0sJ5gA8eUiOoPq";

    #[test]
    fn tokens_are_found_and_redacted() {
        for start in ["ghp_", "sk-ant-api03-", "glpat-", "xoxb-12-", "npm_"] {
            let line = format!("token = \"{start}{RANDOM}\";");
            assert!(token(&line).is_some(), "{start}");
            assert_eq!(redact(&line), "token = \"[secret]\";");
        }
        assert!(token(&format!("id=AKIA{}", &RANDOM.to_uppercase()[..16])).is_some());
    }

    #[test]
    fn placeholders_and_names_are_not_tokens() {
        let placeholder = format!("ghp_{}", "x".repeat(36));
        let name = "npm_config_fetch_retry_maxtimeout_for_slow_registries";
        let long_words =
            "hf_transformers_pretrained_model_name_or_path, npm_package_devDependencies_typescript_eslint";
        for line in
            ["AKIAIOSFODNN7EXAMPLE", &placeholder, name, long_words, "ASIAPacificRegionSettings", RANDOM]
        {
            assert_eq!(token(line), None, "{line}");
        }
    }
}
