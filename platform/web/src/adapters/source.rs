//! What all sources share: how one is asked, and how its refusals are told apart.

use std::fmt::Display;

use inquest_engine::{Arguments, Finding, Output, StepError, text};
use inquest_gateway::{Citations, Reader, WebRequest};
use inquest_policies::{Address, Catalogue, Network, NetworkKind};
use serde_json::Value;

use super::{NETWORK, fields::Kind, text_argument};
use crate::json;

const MAX_MESSAGE_CHARS: usize = 200;
/// Where sources put the words of an error.
const MESSAGES: [&str; 5] = ["/status/error_message", "/error/status/error_message", "/error", "/message", "/detail"];
/// Etherscan says so under HTTP 200. Its daily limit has other words, and is not worth waiting for.
const PASSING_LIMITS: &[&str] = &["max rate limit reached", "per sec rate limit reached"];
/// Words that tell more than a status does, in the order in which they are tried.
const KNOWN_WORDS: [(&str, Fault); 9] = [
    ("rate limit", Fault::RateLimited),
    ("limit reached", Fault::RateLimited),
    ("too many", Fault::RateLimited),
    ("out of credits", Fault::RateLimited),
    // Etherscan, for free keys at busy times.
    ("temporarily unavailable", Fault::RateLimited),
    ("not supported", Fault::Unsupported),
    ("unsupported", Fault::Unsupported),
    ("api key", Fault::Unauthorized),
    // CoinGecko.
    ("not found", Fault::Unknown),
];

/// A service that adapters read.
#[derive(Debug)]
pub(super) struct Source {
    /// Its name in a sentence.
    pub(super) title: &'static str,
    /// A later one is used in place of the first if it is configured.
    pub(super) hosts: &'static [&'static str],
    /// Its own names for networks, by their ids. With none, it takes the chain id of any public EVM network.
    pub(super) networks: &'static [(&'static str, &'static str)],
}

/// Why a source gave no result. It is the step's error code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    /// It does not know the thing, which may exist all the same.
    Unknown,
    RateLimited,
    Unauthorized,
    Unsupported,
    Malformed,
    Failed,
}

/// One step's questions to one source, and the reads that answered them.
pub(super) struct Client {
    reader: Reader,
    source: &'static Source,
    network: Network,
    subjects: Vec<Address>,
    is_in_background: bool,
    pub(super) cites: Citations,
}

impl Source {
    pub(super) fn is_configured(&self, reader: &Reader) -> bool {
        self.hosts.iter().any(|host| reader.is_configured(host))
    }

    /// What it calls a network, if it covers it.
    pub(super) fn name_of(&self, network: &Network) -> Option<String> {
        match self.networks {
            [] if matches!(network.kind, NetworkKind::Main | NetworkKind::Test) => {
                Some(network.chain_id()?.to_string())
            }
            names => names.iter().find(|(id, _)| *id == network.id).map(|(_, name)| (*name).to_owned()),
        }
    }
}

impl Fault {
    pub(super) fn code(self) -> &'static str {
        match self {
            Self::Unknown => "unknown",
            Self::RateLimited => "rate_limited",
            Self::Unauthorized => "unauthorized",
            Self::Unsupported => "unsupported",
            Self::Malformed => "malformed",
            Self::Failed => "failed",
        }
    }

    fn of(status: u16, message: &str) -> Self {
        let message = message.to_lowercase();
        match (KNOWN_WORDS.iter().find(|(words, _)| message.contains(words)), status) {
            (_, 429) => Self::RateLimited,
            (_, 500..) => Self::Failed,
            (Some((_, fault)), _) => *fault,
            (None, 401..=403) => Self::Unauthorized,
            (None, 404) if !message.is_empty() => Self::Unknown,
            (None, _) => Self::Failed,
        }
    }
}

impl Client {
    /// For a step that may name a [`NETWORK`].
    pub(super) fn new(source: &'static Source, reader: &Reader, arguments: &Arguments) -> Result<Self, StepError> {
        let named = text_argument(arguments, NETWORK.name).map(|name| Catalogue::built_in().find(name)).transpose();
        let network = named.map_err(|error| StepError::new(format!("`network`: {error}")))?;
        Ok(Self {
            network: network.unwrap_or(reader.network()).clone(),
            is_in_background: false,
            ..Self::in_background(source, reader)
        })
    }

    /// For questions that must not take time from reading the chain.
    pub(super) fn in_background(source: &'static Source, reader: &Reader) -> Self {
        let (reader, network) = (reader.clone(), reader.network().clone());
        Self { reader, source, network, subjects: Vec::new(), is_in_background: true, cites: Citations::default() }
    }

    /// Holds the following requests to the scope of this address, and gives it as text.
    pub(super) fn about(&mut self, address: Address) -> Result<String, StepError> {
        self.network_name()?;
        if address.family() != self.network.family() {
            return Err(StepError::new(format!("{address} is no address of {}", self.network.title)));
        }
        self.subjects.push(address);
        Ok(address.to_string())
    }

    pub(super) fn source(&self) -> &'static Source {
        self.source
    }

    /// What the source calls the network in question.
    pub(super) fn network_name(&self) -> Result<String, StepError> {
        let uncovered = || self.fault(Fault::Unsupported, format!("does not cover the network {}", self.network.id));
        self.source.name_of(&self.network).ok_or_else(uncovered)
    }

    /// The JSON of a reply with status 200.
    pub(super) async fn get(&mut self, path: &[&str], query: &[(&str, &str)]) -> Result<Value, StepError> {
        match self.get_any(path, query).await? {
            (200, body) if message_in(&body).is_none() || body.get("result").is_some() => Ok(body),
            (status, body) => Err(self.refusal(status, &body)),
        }
    }

    /// The status and JSON of any reply. An error's page that is not JSON, such as a firewall's, is null.
    pub(super) async fn get_any(&mut self, path: &[&str], query: &[(&str, &str)]) -> Result<(u16, Value), StepError> {
        let request = WebRequest::get(self.host(), path, query).retrying_on(PASSING_LIMITS);
        let request = self.subjects.iter().copied().fold(request, WebRequest::about);
        let reply = match self.is_in_background {
            true => self.reader.web_in_background(request).await,
            false => self.reader.web(request).await,
        };
        let reply = reply?.noted_in(&mut self.cites);
        match (reply.status, json::exact(&reply.body)) {
            (200, Err(cause)) => Err(self.malformed(cause)),
            (status, body) => Ok((status, body.unwrap_or_default())),
        }
    }

    /// A part of a reply, held to its type.
    pub(super) fn read(&self, kind: &Kind, value: &Value) -> Result<Value, StepError> {
        kind.read(value).map_err(|cause| self.malformed(cause))
    }

    /// The elements of a part of a reply that has to be a list.
    pub(super) fn read_all(&self, kind: &Kind, list: Option<&Value>) -> Result<Vec<Value>, StepError> {
        let elements = list.and_then(Value::as_array).ok_or_else(|| self.malformed("its list is missing"))?;
        elements.iter().map(|element| self.read(kind, element)).collect()
    }

    /// The error that a reply states.
    pub(super) fn refusal(&self, status: u16, body: &Value) -> StepError {
        self.refusal_in_words(status, message_in(body).unwrap_or_default())
    }

    pub(super) fn refusal_in_words(&self, status: u16, message: &str) -> StepError {
        let fault = Fault::of(status, message);
        let what = if status == 200 { "an error".into() } else { format!("HTTP {status}") };
        let words = (!message.is_empty()).then(|| format!(": {:?}", text::cut(message, MAX_MESSAGE_CHARS)));
        let advice = (fault == Fault::Unauthorized)
            .then(|| format!("; its key goes under [web.\"{}\"] in config.toml", self.host()));
        self.fault(fault, format!("answered with {what}{}{}", words.unwrap_or_default(), advice.unwrap_or_default()))
    }

    pub(super) fn malformed(&self, cause: impl Display) -> StepError {
        self.fault(Fault::Malformed, format!("gave a reply that cannot be used: {cause}"))
    }

    /// `predicate` follows the source's name.
    pub(super) fn fault(&self, fault: Fault, predicate: impl Display) -> StepError {
        StepError::citing(format!("{} {predicate}", self.source.title), self.cites.clone()).with_code(fault.code())
    }

    /// A step's result, which names whose word it is.
    pub(super) fn output(&self, mut value: Value, findings: impl IntoIterator<Item = Finding>) -> Output {
        if let Some(fields) = value.as_object_mut() {
            fields.insert("source".into(), self.source.title.into());
        }
        Output { value, findings: findings.into_iter().collect() }
    }

    fn host(&self) -> &'static str {
        let hosts = self.source.hosts;
        hosts.iter().rfind(|host| self.reader.is_configured(host)).or(hosts.first()).copied().unwrap_or_default()
    }
}

fn message_in(body: &Value) -> Option<&str> {
    MESSAGES.iter().find_map(|pointer| body.pointer(pointer)?.as_str())
}
