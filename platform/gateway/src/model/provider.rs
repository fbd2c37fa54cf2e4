//! The two model APIs: what a request looks like, and how a reply is read.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The API that a model's server speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    /// Anthropic's Messages.
    Anthropic,
    /// OpenAI's chat completions, which most other servers speak too.
    OpenAi,
}

/// All of the operator's choice of model that shapes a request. It holds no secret, and is recorded with the run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelProfile {
    /// The API.
    pub provider: Provider,
    /// The model's name at its server.
    pub name: String,
    /// The most that it is shown of a run.
    pub max_input_bytes: NonZeroU32,
    /// The most that it may write, thinking included.
    pub max_output_tokens: NonZeroU32,
}

/// What a model is asked. There is no place for tools.
#[derive(Clone, Debug)]
pub struct Question {
    /// What it is to do.
    pub instructions: String,
    /// What it is to read.
    pub material: String,
    /// The JSON Schema of its answer.
    pub schema: Value,
}

impl Provider {
    /// The base URL of the API's own maker.
    pub fn default_url(self) -> &'static str {
        match self {
            Self::Anthropic => "https://api.anthropic.com",
            Self::OpenAi => "https://api.openai.com/v1",
        }
    }

    /// The header that carries a key.
    pub fn key_header(self, key: &str) -> (String, String) {
        match self {
            Self::Anthropic => ("x-api-key".into(), key.into()),
            Self::OpenAi => ("authorization".into(), format!("Bearer {key}")),
        }
    }

    pub(crate) fn public_headers(self) -> Vec<(String, String)> {
        match self {
            Self::Anthropic => vec![("anthropic-version".into(), "2023-06-01".into())],
            Self::OpenAi => Vec::new(),
        }
    }

    /// The path of the call, from a base that may already hold some or all of it.
    pub(crate) fn path(self, base: &str) -> String {
        let base = base.trim_end_matches('/');
        match self {
            Self::Anthropic => format!("{}/v1/messages", base.trim_end_matches("/messages").trim_end_matches("/v1")),
            Self::OpenAi => format!("{}/chat/completions", base.trim_end_matches("/chat/completions")),
        }
    }

    /// The text of the answer, or why the reply has none.
    pub(crate) fn answer(self, status: u16, body: &[u8]) -> Result<String, String> {
        let reply: Value = serde_json::from_slice(body).unwrap_or_default();
        let text = |pointer: &str| reply.pointer(pointer).and_then(Value::as_str).filter(|text| !text.is_empty());
        let message = text("/error/message").or(text("/error"));
        if status != 200 || message.is_some() {
            let kind = text("/error/code").or(text("/error/type")).map(|kind| format!(" ({kind})")).unwrap_or_default();
            let message = message.map(|message| format!(": {message}")).unwrap_or_default();
            return Err(format!("the model's server answered HTTP {status}{kind}{message}"));
        }
        let (ending, answer) = match self {
            Self::Anthropic => {
                let mut blocks = reply.get("content").and_then(Value::as_array).into_iter().flatten();
                (text("/stop_reason"), blocks.find_map(|block| block.get("text")?.as_str()))
            }
            Self::OpenAi => {
                let refusal = text("/choices/0/message/refusal").map(|_| "refusal");
                (refusal.or(text("/choices/0/finish_reason")), text("/choices/0/message/content"))
            }
        };
        match (ending, answer) {
            (Some("refusal" | "content_filter"), _) => Err("the model declined to answer"),
            (Some("max_tokens" | "length"), _) => Err("the model's answer was cut off at its limit of tokens"),
            (Some("model_context_window_exceeded"), _) => Err("the model's answer was cut off by its context window"),
            (_, None) => Err("the reply of the model's server holds no answer"),
            (_, Some(answer)) => Ok(answer.to_owned()),
        }
        .map_err(str::to_owned)
    }
}

impl ModelProfile {
    /// No sampling option is sent, since newer models of both providers refuse them.
    pub(crate) fn request(&self, Question { instructions, material, schema }: &Question) -> String {
        match self.provider {
            Provider::Anthropic => json!({
                "model": self.name,
                "max_tokens": self.max_output_tokens,
                "system": instructions,
                "messages": [{ "role": "user", "content": material }],
                "output_config": { "format": { "type": "json_schema", "schema": schema } },
            }),
            Provider::OpenAi => json!({
                "model": self.name,
                "max_completion_tokens": self.max_output_tokens,
                "messages": [{ "role": "system", "content": instructions }, { "role": "user", "content": material }],
                "response_format": {
                    "type": "json_schema",
                    "json_schema": { "name": "answer", "schema": schema, "strict": true },
                },
            }),
        }
        .to_string()
    }
}

/// Whether the same request may fare better later. OpenAI reports a spent quota as a rate limit.
pub(crate) fn is_transient(status: u16, body: &[u8]) -> bool {
    let reply: Value = serde_json::from_slice(body).unwrap_or_default();
    matches!(status, 408 | 409 | 429 | 500..)
        && reply.pointer("/error/code").is_none_or(|it| it != "insufficient_quota")
}
