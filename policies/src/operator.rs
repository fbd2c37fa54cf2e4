use serde::{Deserialize, Serialize};

use crate::{Address, Catalogue, Limits, Size, Span, UnknownNetworkError, WebPolicy};

const DEFAULT_POLICY: &str = include_str!("../data/policy.toml");
const EVERYTHING: &str = "*";

/// What the operator lets any run do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OperatorPolicy {
    /// Network ids, or `*`.
    pub networks: Vec<String>,
    /// Tool names, prefixes such as `evm.*`, or `*`.
    pub tools: Vec<String>,
    /// Whether agents may follow addresses that the chain returns.
    pub returned_by_chain: bool,
    /// Whether agents may run scripts and modules.
    pub wasm_transforms: bool,
    /// Addresses that no run may read.
    pub blocked_addresses: Vec<Address>,
    /// Agents that run only in an approved plan, as write agents do: names, prefixes such as `acme/*`, or `*`.
    pub require_approval: Vec<String>,
    /// Ceilings over what declarations ask for.
    pub limits: OperatorLimits,
    /// The web hosts that runs may read.
    pub web: WebPolicy,
}

/// The operator's ceilings for one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OperatorLimits {
    /// Reads.
    pub calls: u32,
    /// JSON-RPC members and web requests really sent, retries included.
    pub requests: u32,
    /// Time for reading.
    pub time: Span,
    /// Size of the report.
    pub report_size: Size,
}

/// A policy file that cannot be used. Nothing runs until it is mended.
#[derive(Debug, thiserror::Error)]
pub enum PolicyError {
    /// Not TOML, or a key or value is wrong.
    #[error(transparent)]
    Syntax(#[from] toml::de::Error),
    /// `networks` names an unknown one.
    #[error("{0}; {hint}", hint = .0.hint)]
    Network(#[from] UnknownNetworkError),
    /// `require_approval` holds what no agent could be named, and so would guard nothing.
    #[error(
        "{0:?} in `require_approval` is no agent's name; write it like \"acme/report\" or \"acme/*\", with no version"
    )]
    Agent(String),
}

impl OperatorPolicy {
    /// The embedded default, with the keys that `overrides` sets replaced.
    pub fn with_overrides(overrides: &str) -> Result<Self, PolicyError> {
        let mut table: toml::Table = DEFAULT_POLICY.parse()?;
        for (key, value) in overrides.parse::<toml::Table>()? {
            match (table.get_mut(&key), value) {
                (Some(toml::Value::Table(defaults)), toml::Value::Table(section)) => defaults.extend(section),
                (_, value) => drop(table.insert(key, value)),
            }
        }
        let mut policy: Self = table.try_into()?;
        for name in policy.networks.iter_mut().filter(|name| *name != EVERYTHING) {
            *name = Catalogue::built_in().find(name)?.id.clone();
        }
        match policy.require_approval.iter().find(|pattern| !names_agents(pattern)) {
            Some(pattern) => Err(PolicyError::Agent(pattern.clone())),
            None => Ok(policy),
        }
    }

    /// Whether the agent with this name needs an approved plan, even if it only reads.
    pub fn requires_approval(&self, agent: &str) -> bool {
        self.require_approval.iter().any(|pattern| Self::covers(pattern, agent))
    }

    /// Whether runs may read the network with this id.
    pub fn allows_network(&self, id: &str) -> bool {
        self.networks.iter().any(|allowed| allowed == EVERYTHING || allowed == id)
    }

    /// Whether runs may use the tool with this name.
    pub(crate) fn allows_tool(&self, name: &str) -> bool {
        self.tools.iter().any(|pattern| Self::covers(pattern, name))
    }

    /// Whether one entry of `tools` or `require_approval` covers this name.
    pub fn covers(pattern: &str, name: &str) -> bool {
        pattern.strip_suffix(EVERYTHING).map_or(pattern == name, |prefix| name.starts_with(prefix))
    }

    /// The lower of each declared limit and the operator's.
    pub fn cap(&self, declared: Limits) -> Limits {
        Limits {
            calls: declared.calls.min(self.limits.calls),
            time: declared.time.min(self.limits.time),
            report_size: declared.report_size.min(self.limits.report_size),
        }
    }
}

fn names_agents(pattern: &str) -> bool {
    let start = pattern.strip_suffix(EVERYTHING);
    let is_plain = start.unwrap_or(pattern).bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'/'));
    is_plain && (start.is_some() || pattern.trim_matches('/').contains('/'))
}

impl Default for OperatorPolicy {
    #[expect(clippy::expect_used, reason = "the file is embedded, and every test reads it")]
    fn default() -> Self {
        Self::with_overrides("").expect("the embedded policy is valid")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_replaces_only_the_keys_that_it_sets() {
        let policy =
            OperatorPolicy::with_overrides("networks = ['ETH']\ntools = ['evm.*']\n[limits]\ncalls = 5").unwrap();
        assert_eq!((policy.limits.calls, policy.limits.requests), (5, 10_000));
        assert!(policy.allows_network("ethereum") && !policy.allows_network("base"));
        assert!(policy.allows_tool("evm.call") && !policy.allows_tool("solana.mint"));
    }

    #[test]
    fn a_misspelt_key_or_network_is_an_error() {
        let error = |text| OperatorPolicy::with_overrides(text).unwrap_err().to_string();
        assert!(error("[limits]\ncals = 5").contains("unknown field `cals`"));
        assert!(error("networks = ['etherum']").contains("did you mean `ethereum`?"));
        assert!(error("require_approval = ['acme/a@1.0.0']").contains("with no version"));
        assert!(error("[limits]\ntime = 'soon'").contains("is not a time"));
    }
}
