use std::{collections::BTreeMap, fmt, str::FromStr};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{Address, Host, Size, Span, WebPermission};

/// A tool and the version of its interface, written `evm.call@1`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ToolId {
    /// Such as `evm.call`.
    pub name: String,
    /// Rises when a declaration written for the tool would break.
    pub version: u32,
}

/// A text that is not of the form `name@version`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a tool with its version, like `evm.call@1`")]
pub struct ToolIdError(String);

/// What a declaration asks for. It has no way to ask for signing or broadcasting.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Permissions {
    /// Ids from the catalogue.
    pub networks: Vec<String>,
    /// Addresses in scope from the start, besides the inputs.
    pub declared_addresses: Vec<Address>,
    /// Whether an address that the chain returns comes into scope.
    pub returned_by_chain: bool,
    /// The tools that steps may use.
    pub tools: IndexMap<ToolId, ToolPermission>,
    /// The hosts that it declares.
    pub web: BTreeMap<Host, WebPermission>,
    /// The hosts that come with those of its tools that are adapters. Each may read its own, and no others.
    pub adapter_hosts: BTreeMap<ToolId, Vec<Host>>,
    /// Limits for the whole run.
    pub limits: Limits,
}

/// What one tool may use, over all of its steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolPermission {
    /// The most reads.
    pub max_calls: u32,
}

/// What one run may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// The most reads, over all tools.
    pub calls: u32,
    /// No read starts or goes on after this long.
    pub time: Span,
    /// The largest report, as compact JSON.
    pub report_size: Size,
}

impl FromStr for ToolId {
    type Err = ToolIdError;

    fn from_str(text: &str) -> Result<Self, ToolIdError> {
        text.split_once('@')
            .and_then(|(name, version)| Some(Self { name: name.to_owned(), version: version.parse().ok()? }))
            .ok_or_else(|| ToolIdError(text.to_owned()))
    }
}

impl fmt::Display for ToolId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.name, self.version)
    }
}

crate::serde_as_text!(ToolId);
