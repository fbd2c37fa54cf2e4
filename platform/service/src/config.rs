//! `config.toml`: the operator's own endpoints and keys.

use std::{collections::BTreeMap, num::NonZeroU32};

use indexmap::IndexMap;
use inquest_gateway::{EndpointLimits, EndpointSettings};
use inquest_policies::{Catalogue, Host, Network, NetworkKind};
use serde::Deserialize;

use crate::{
    accounts::GuestsEntry,
    destinations::SmtpEntry,
    model::ModelEntry,
    quotes::PricesEntry,
    retention::RetentionEntry,
    scheduler,
    watches::WatchesEntry,
    web::{OutboundEntry, SourceEntry},
};

/// The file's sections. Each is read by the module that it configures.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    /// The endpoints that replace the catalogue's: by id, whatever name the file gives a network.
    networks: IndexMap<String, NetworkEntry>,
    pub(crate) web: BTreeMap<Host, SourceEntry>,
    pub(crate) outbound: OutboundEntry,
    pub(crate) ai: Option<ModelEntry>,
    pub(crate) scheduler: scheduler::Settings,
    pub(crate) watches: WatchesEntry,
    pub(crate) smtp: Option<SmtpEntry>,
    pub(crate) retention: RetentionEntry,
    pub(crate) prices: PricesEntry,
    pub(crate) guests: Option<GuestsEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NetworkEntry {
    upstreams: Vec<UpstreamEntry>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a URL, or a table of url, headers, batch_size and requests_per_second")]
enum UpstreamEntry {
    Url(String),
    Table(UpstreamTable),
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct UpstreamTable {
    url: String,
    #[serde(default)]
    headers: IndexMap<String, String>,
    batch_size: Option<NonZeroU32>,
    requests_per_second: Option<NonZeroU32>,
}

impl Config {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let mut config: Self = toml::from_str(text).map_err(|error| describe(&error, text))?;
        for (name, entry) in std::mem::take(&mut config.networks) {
            let network = Catalogue::built_in().find(&name).map_err(|error| format!("{error}; {}", error.hint))?;
            if network.kind == NetworkKind::Snapshot {
                return Err(format!("{name} is built in, and takes no upstreams"));
            }
            if config.networks.insert(network.id.clone(), entry).is_some() {
                return Err(format!("the network {} is configured twice", network.id));
            }
        }
        Ok(config)
    }

    pub(crate) fn has_upstreams(&self, network: &Network) -> bool {
        self.networks.contains_key(&network.id)
    }

    /// A network's endpoints: the operator's if there are any, else the keyless ones.
    pub(crate) fn endpoints(
        &self,
        network: &Network,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Vec<EndpointSettings>, String> {
        let Some(NetworkEntry { upstreams }) = self.networks.get(&network.id) else {
            let keyless = |url: &String| EndpointSettings {
                url: url.clone(),
                headers: Vec::new(),
                secrets: Vec::new(),
                limits: EndpointLimits::PUBLIC,
            };
            return Ok(network.upstreams.iter().map(keyless).collect());
        };
        let settings = |entry: &UpstreamEntry| {
            let table = match entry {
                UpstreamEntry::Url(url) => UpstreamTable { url: url.clone(), ..UpstreamTable::default() },
                UpstreamEntry::Table(table) => table.clone(),
            };
            let mut secrets = Vec::new();
            let mut expand = |text: &str| expand(text, &variable, &mut secrets);
            let url = expand(&table.url)?;
            let headers = table
                .headers
                .iter()
                .map(|(name, value)| Ok((name.clone(), expand(value)?)))
                .collect::<Result<_, String>>()?;
            let batch_size = table.batch_size.map_or(EndpointLimits::OWN.batch_size, |size| size.get() as usize);
            Ok(EndpointSettings {
                url,
                headers,
                secrets,
                limits: EndpointLimits { batch_size, per_second: table.requests_per_second },
            })
        };
        upstreams.iter().map(settings).collect()
    }
}

/// Replaces each `${NAME}`, and notes its value as a secret.
pub(crate) fn expand(
    text: &str,
    variable: impl Fn(&str) -> Option<String>,
    secrets: &mut Vec<String>,
) -> Result<String, String> {
    let mut parts = text.split("${");
    let mut expanded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (name, rest) = part.split_once('}').ok_or("a `${` is not closed")?;
        let value = variable(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
        let value = value.ok_or_else(|| format!("the environment variable {name} is not set"))?;
        expanded.extend([value.as_str(), rest]);
        secrets.push(value);
    }
    Ok(expanded)
}

/// The parser's own message quotes the line and the value, which may hold a key.
fn describe(error: &toml::de::Error, text: &str) -> String {
    let message = error.message();
    let message = match message.split_once('"').zip(message.rsplit_once('"')) {
        Some(((before, _), (_, after))) if message.starts_with("invalid") => format!("{}{after}", before.trim_end()),
        _ => message.to_owned(),
    };
    let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
    format!("line {}: {message}", before.matches('\n').count() + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_are_expanded_and_become_secrets() {
        let text = "[networks.Base]\nupstreams = [{ url = 'https://n.test/${KEY}/x', headers = { A = 'Bearer ${KEY}' }, batch_size = 3 }]";
        let (config, base) = (Config::parse(text).unwrap(), Catalogue::built_in().find("base").unwrap());
        let settings = config.endpoints(base, |_| Some("s3cret\n".into())).unwrap().remove(0);
        assert_eq!((settings.url.as_str(), settings.limits.batch_size), ("https://n.test/s3cret/x", 3));
        assert_eq!(settings.headers, [("A".into(), "Bearer s3cret".into())]);
        assert!(settings.secrets.contains(&"s3cret".into()));
        assert_eq!(config.endpoints(base, |_| None).err().unwrap(), "the environment variable KEY is not set");
    }

    #[test]
    fn an_error_names_the_line_and_not_the_key() {
        for line in [
            "upstreams = 'https://n.test/s3cret'",
            "upstreams = ['https://n.test/s3cret",
            "upstreams = [{ uri = 's3cret' }]",
        ] {
            let error = Config::parse(&format!("[networks.base]\n{line}")).err().unwrap();
            assert!(error.starts_with("line 2: ") && !error.contains("s3cret"), "{error}");
        }
    }
}
