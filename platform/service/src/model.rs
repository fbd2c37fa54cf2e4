//! `[ai]` in `config.toml`: the operator's model.

use std::num::NonZeroU32;

use indexmap::IndexMap;
use inquest_gateway::{Endpoint, EndpointLimits, EndpointSettings, ModelProfile, ModelServer, Provider};
use serde::Deserialize;

use crate::config::expand;

/// About 20,000 tokens, since hex takes many.
const DEFAULT_INPUT_BYTES: NonZeroU32 = NonZeroU32::new(48 << 10).unwrap();
/// Room for the most claims that are kept, and for thinking first.
const DEFAULT_OUTPUT_TOKENS: NonZeroU32 = NonZeroU32::new(4096).unwrap();
/// Drafts are free to the account, and the operator pays for each.
const DEFAULT_DRAFTS_PER_HOUR: NonZeroU32 = NonZeroU32::new(20).unwrap();

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ModelEntry {
    provider: Provider,
    model: String,
    url: Option<String>,
    key: Option<String>,
    #[serde(default)]
    headers: IndexMap<String, String>,
    max_input_bytes: Option<NonZeroU32>,
    max_output_tokens: Option<NonZeroU32>,
    drafts_per_hour: Option<NonZeroU32>,
}

impl ModelEntry {
    pub(crate) fn profile(&self) -> ModelProfile {
        ModelProfile {
            provider: self.provider,
            name: self.model.clone(),
            max_input_bytes: self.max_input_bytes.unwrap_or(DEFAULT_INPUT_BYTES),
            max_output_tokens: self.max_output_tokens.unwrap_or(DEFAULT_OUTPUT_TOKENS),
        }
    }

    pub(crate) fn drafts_per_hour(&self) -> NonZeroU32 {
        self.drafts_per_hour.unwrap_or(DEFAULT_DRAFTS_PER_HOUR)
    }

    pub(crate) fn server(&self) -> ModelServer {
        ModelServer::new(self.provider, self.settings())
    }

    /// Its server's name in evidence, which holds no key.
    pub(crate) fn source(&self) -> String {
        let endpoint = self.settings().ok().and_then(|settings| Endpoint::http(&settings).ok());
        endpoint.map_or_else(|| "the operator's model".to_owned(), |endpoint| endpoint.source().to_owned())
    }

    pub(crate) fn settings(&self) -> Result<EndpointSettings, String> {
        let mut secrets = Vec::new();
        let mut expand = |text: &str| expand(text, |name| std::env::var(name).ok(), &mut secrets);
        let url = match (&self.url, &self.key) {
            (Some(url), _) => expand(url)?,
            (None, Some(_)) => self.provider.default_url().to_owned(),
            // Whoever forgot a local server's URL must not have a run sent to the provider.
            (None, None) => return Err("give the server's `url`, or a `key` for the provider's own".into()),
        };
        let mut headers = Vec::new();
        if let Some(key) = &self.key {
            headers.push(self.provider.key_header(expand(key)?.trim()));
        }
        for (name, value) in &self.headers {
            headers.push((name.clone(), expand(value)?));
        }
        Ok(EndpointSettings { url, headers, secrets, limits: EndpointLimits::OWN })
    }
}
