//! Which web requests a declaration and the operator allow.

mod target;

use std::{collections::BTreeMap, fmt, num::NonZeroU32};

use serde::{Deserialize, Serialize};

pub use self::target::{Host, Method, PathPrefix, Target};
use crate::{Address, OperatorPolicy, Permissions, Refusal, Rule, ToolId, warden::refuse};

/// The JSON-RPC methods that send a transaction end in these. Some explorers take them even in a GET.
const BROADCASTS: [&str; 4] = ["sendrawtransaction", "sendtransaction", "sendbundle", "senduseroperation"];

/// What a declaration asks of one host.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WebPermission {
    /// Requests must lie under one of these.
    pub paths: Vec<PathPrefix>,
    /// The methods that it uses.
    pub methods: Vec<Method>,
    /// The publisher's key for this host.
    pub secret: Option<SecretUse>,
}

/// A publisher's secret, by name, and where a request carries it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SecretUse {
    /// Its name among the publisher's.
    pub name: String,
    /// Its place.
    pub place: KeyPlace,
}

/// Where a request carries a key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeyPlace {
    /// In a header.
    Header {
        /// The header.
        name: String,
        /// What stands before the key, such as `Bearer `.
        prefix: String,
    },
    /// In the query parameter of this name.
    Query(String),
}

/// The operator's entries, by host, `*.domain` or `*`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "BTreeMap<String, HostPolicy>")]
pub struct WebPolicy(BTreeMap<String, HostPolicy>);

/// What the operator allows on one host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, like { allow = true }")]
pub struct HostPolicy {
    /// Whether it may be read.
    pub allow: bool,
    /// Whether a POST to it only asks a question, as in GraphQL.
    pub query_api: bool,
    /// Whether an approved plan may send it a request that changes something.
    pub writes: bool,
    /// Over all runs of the process, evenly spaced.
    pub requests_per_second: NonZeroU32,
    /// Over all runs of the process.
    pub requests_per_minute: Option<NonZeroU32>,
    /// Further tries after a rate limit or a passing fault.
    pub retries: u8,
}

impl Default for HostPolicy {
    fn default() -> Self {
        let requests_per_second = NonZeroU32::MIN.saturating_add(9);
        Self {
            allow: true,
            query_api: false,
            writes: false,
            requests_per_second,
            requests_per_minute: None,
            retries: 2,
        }
    }
}

impl TryFrom<BTreeMap<String, HostPolicy>> for WebPolicy {
    type Error = String;

    fn try_from(entries: BTreeMap<String, HostPolicy>) -> Result<Self, String> {
        for pattern in entries.keys().filter(|pattern| *pattern != "*") {
            let name = pattern.strip_prefix("*.").unwrap_or(pattern);
            let host: Host = name.parse()?;
            // Another spelling would stand beside the default's entry instead of replacing it.
            if host.as_str() != name {
                return Err(format!("write the host {name:?} as \"{host}\""));
            }
        }
        Ok(Self(entries))
    }
}

impl WebPolicy {
    /// The most exact entry for a host, if it allows this method. A refusal names the line to add.
    pub fn check(&self, host: &Host, method: Method) -> Result<HostPolicy, Refusal> {
        if method.always_changes() {
            return refuse(Rule::Method, format!("a {method} is no read, and is sent only by an approved plan"));
        }
        let query_api = if method == Method::Post { ", query_api = true" } else { "" };
        let line = || format!("put this line under [web] in policy.toml: \"{host}\" = {{ allow = true{query_api} }}");
        match self.entry(host) {
            None => refuse(Rule::Host, format!("the operator's policy does not allow {host}; to allow it, {}", line())),
            Some(entry) if method == Method::Post && !entry.query_api => refuse(
                Rule::Method,
                format!(
                    "the operator's policy allows no POST to {host}; if the step changes something, give it `changes: true`; if it is a query API, {}",
                    line()
                ),
            ),
            Some(entry) => Ok(entry),
        }
    }

    /// Whether an approved plan may change something on a host. A refusal names the line to add.
    pub fn check_writes(&self, host: &Host) -> Result<(), Refusal> {
        if self.entry(host).is_some_and(|entry| entry.writes) {
            return Ok(());
        }
        let line = format!("put this line under [web] in policy.toml: \"{host}\" = {{ allow = true, writes = true }}");
        refuse(Rule::Method, format!("the operator's policy allows no changes on {host}; to allow them, {line}"))
    }

    fn entry(&self, host: &Host) -> Option<HostPolicy> {
        let domains = host.as_str().match_indices('.').filter_map(|(dot, _)| host.as_str().get(dot..));
        let mut patterns = [host.to_string()].into_iter().chain(domains.chain([""]).map(|domain| format!("*{domain}")));
        patterns.find_map(|pattern| self.0.get(&pattern)).copied().filter(|entry| entry.allow)
    }
}

impl OperatorPolicy {
    /// Whether both it and a declaration allow a request that changes something. No gateway sees those.
    pub fn check_change(
        &self,
        permissions: &Permissions,
        tool: &ToolId,
        target: &Target,
        body: &str,
    ) -> Result<(), Refusal> {
        if !self.allows_tool(&tool.name) {
            return refuse(Rule::Tool, format!("the operator's policy does not allow the tool {}", tool.name));
        }
        permissions.check_target(tool, target)?;
        check_contents(target, body, &self.blocked_addresses)?;
        self.web.check_writes(target.host())
    }
}

impl Permissions {
    /// Whether the declaration covers a request by this tool.
    pub fn check_target(&self, tool: &ToolId, target: &Target) -> Result<(), Refusal> {
        let (host, method) = (target.host(), target.method());
        if let Some(hosts) = self.adapter_hosts.get(tool) {
            let is_its_own = hosts.contains(host) && method == Method::Get;
            return if is_its_own { Ok(()) } else { refuse(Rule::Host, format!("{tool} may not {method} {host}")) };
        }
        let Some(WebPermission { paths, methods, .. }) = self.web.get(host) else {
            return refuse(Rule::Host, format!("the agent does not declare the host {host}"));
        };
        if !methods.contains(&method) {
            return refuse(Rule::Method, format!("the agent does not declare the method {method} for {host}"));
        }
        if !paths.iter().any(|prefix| target.lies_under(prefix)) {
            let declared = paths.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
            return refuse(Rule::Path, format!("the path is not one that the agent declares for {host}: {declared}"));
        }
        Ok(())
    }

    /// Every host that it may ask, with the method that needs the most leave.
    pub fn hosts(&self) -> BTreeMap<&Host, Method> {
        let of_adapters = self.adapter_hosts.values().flatten().map(|host| (host, Method::Get));
        let declared = self.web.iter().filter_map(|(host, web)| Some((host, *web.methods.iter().max()?)));
        of_adapters.chain(declared).collect()
    }
}

/// Refuses a request that plainly sends a transaction or names a blocked address. A determined creator can disguise either.
pub(crate) fn check_contents(target: &Target, body: &str, blocked: &[Address]) -> Result<(), Refusal> {
    let text = target::decoded(&format!("{} {body}", target.url())).to_lowercase();
    if BROADCASTS.iter().any(|method| text.contains(method)) {
        return refuse(Rule::Capability, "the request would broadcast a transaction, which no agent may do".into());
    }
    match blocked.iter().find(|address| text.contains(address.to_string().to_lowercase().trim_start_matches("0x"))) {
        Some(address) => refuse(Rule::AddressScope, format!("the operator's policy blocks {address}")),
        None => Ok(()),
    }
}

impl fmt::Display for KeyPlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Header { name, .. } => write!(f, "the header {name}"),
            Self::Query(name) => write!(f, "the query parameter {name}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_exact_entry_decides() {
        let text = "[web]\n'*' = {}\n'*.example.com' = { allow = false }\n'a.example.com' = { query_api = true }";
        let web = OperatorPolicy::with_overrides(text).unwrap().web;
        let rule = |host: &str, method| web.check(&host.parse().unwrap(), method).err().map(|refusal| refusal.rule);
        assert_eq!(rule("a.example.com", Method::Post), None);
        assert_eq!(rule("b.a.example.com", Method::Get), Some(Rule::Host));
        assert_eq!(rule("notexample.com", Method::Get), None);
        assert_eq!(rule("example.com", Method::Post), Some(Rule::Method));
    }

    #[test]
    fn an_entry_that_would_never_match_is_an_error() {
        for line in ["'API.etherscan.io' = {}", "'https://a.io' = {}", "a.io = { allow = true }", "'a.io' = true"] {
            assert!(OperatorPolicy::with_overrides(&format!("[web]\n{line}")).is_err(), "{line}");
        }
    }
}
