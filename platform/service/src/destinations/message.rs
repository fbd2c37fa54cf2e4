//! One message in each destination's form. Its lines may hold a stranger's text, which stays text in all of them.

use base64::{Engine, prelude::BASE64_STANDARD};
use ring::hmac;
use serde_json::{Value, json};

use crate::render::escape;

pub(super) const SECRET_PREFIX: &str = "whsec_";

/// In UTF-16 units, as they count. Slack takes 3,000 in a section, and Discord 2,000 in a message.
const SLACK_UNITS: usize = 2900;
const DISCORD_UNITS: usize = 1900;
const MAX_LINE_CHARS: usize = 400;
const CUT: &str = "… (cut short; the watch's history has it all)";

/// What is said to a destination.
pub(crate) struct Message {
    /// The same on every attempt.
    pub(crate) id: String,
    /// For programs: `{type, timestamp, data}`.
    pub(crate) payload: Value,
    /// For people. It holds nothing from a chain or a source.
    pub(crate) subject: String,
    /// For people; not yet escaped.
    pub(crate) lines: Vec<String>,
}

impl Message {
    pub(super) fn text(&self) -> String {
        self.shown_lines().map(|line| line + "\n").collect()
    }

    /// In a `plain_text` block, nothing is markup, a link or a mention.
    pub(super) fn for_slack(&self) -> Value {
        let entities = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let text = fit(self.shown_lines().map(|line| entities(&line)), SLACK_UNITS);
        json!({
            "text": entities(&escape(&self.subject)),
            "mrkdwn": false,
            "unfurl_links": false,
            "unfurl_media": false,
            "blocks": [{"type": "section", "text": {"type": "plain_text", "text": text, "emoji": false}}],
        })
    }

    /// In a code block that the text cannot close, with mentions and embeds off.
    pub(super) fn for_discord(&self) -> Value {
        const SUPPRESS_EMBEDS: u32 = 1 << 2;
        let text = fit(self.shown_lines().map(|line| line.replace('`', r"\u{60}")), DISCORD_UNITS);
        json!({"content": format!("```\n{text}```"), "allowed_mentions": {"parse": []}, "flags": SUPPRESS_EMBEDS})
    }

    fn shown_lines(&self) -> impl Iterator<Item = String> {
        [&self.subject].into_iter().chain(&self.lines).map(|line| {
            let line = escape(line);
            let is_long = line.chars().count() > MAX_LINE_CHARS;
            line.chars().take(MAX_LINE_CHARS).chain(is_long.then_some('…')).collect()
        })
    }
}

/// The first lines that fit, and a last one that says so if some did not.
fn fit(lines: impl Iterator<Item = String>, units: usize) -> String {
    let mut text = String::new();
    for line in lines {
        if text.encode_utf16().chain(line.encode_utf16()).count() >= units {
            return text + CUT + "\n";
        }
        text.extend([&line, "\n"]);
    }
    text
}

/// The headers of Standard Webhooks; `None` if the secret is not one of theirs.
pub(super) fn signed_headers(secret: &str, id: &str, seconds: i64, body: &str) -> Option<[(&'static str, String); 3]> {
    let key = hmac::Key::new(hmac::HMAC_SHA256, &BASE64_STANDARD.decode(secret.strip_prefix(SECRET_PREFIX)?).ok()?);
    let signature = BASE64_STANDARD.encode(hmac::sign(&key, format!("{id}.{seconds}.{body}").as_bytes()));
    Some([
        ("webhook-id", id.to_owned()),
        ("webhook-timestamp", seconds.to_string()),
        ("webhook-signature", format!("v1,{signature}")),
    ])
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn the_signature_is_that_of_the_standards_vector() {
        let body = r#"{"email":"test@example.com","username":"test_user"}"#;
        let (secret, id) = ("whsec_C2FVsBQIhrscChlQIMV+b5sSYspob7oD", "msg_27UH4WbU6Z5A5EzD8u03UvzRbpk");
        let [.., (_, signature)] = signed_headers(secret, id, 1_649_367_553, body).unwrap();
        assert_eq!(signature, "v1,tZ1I4/hDygAJgO5TYxiSd6Sd0kDW6hPenDe+bTa3Kkw=");
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Default::default() })]

        #[test]
        fn chat_messages_fit_and_hold_no_markup(lines in prop::collection::vec("[`<>&@!\r\n😀a]{0,500}", 0..12)) {
            let message = Message { id: String::new(), payload: Value::Null, subject: "Hello".into(), lines };
            let (slack, discord) = (message.for_slack(), message.for_discord());
            let (slack, discord) = (slack["blocks"][0]["text"]["text"].as_str().unwrap(), discord["content"].as_str().unwrap());
            prop_assert!(slack.encode_utf16().count() <= 3000 && !slack.contains(['<', '>', '\r']));
            prop_assert!(discord.encode_utf16().count() <= 2000 && discord.matches('`').count() == 6);
            prop_assert_eq!(message.text().lines().count(), message.lines.len() + 1);
        }
    }
}
