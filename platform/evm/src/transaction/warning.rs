use alloy::primitives::U256;
use inquest_declaration::Severity;
use inquest_engine::Finding;
use inquest_gateway::Citations;
use inquest_policies::{Catalogue, Network};
use serde_json::json;

/// A reason to look twice before signing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Warning {
    pub(super) kind: &'static str,
    severity: Severity,
    title: String,
}

impl Warning {
    pub(super) fn new(kind: &'static str, severity: Severity, title: impl Into<String>) -> Self {
        Self { kind, severity, title: title.into() }
    }

    /// If `what` was made for a chain that is not the network's.
    pub(super) fn of_chain(what: &str, chain_id: U256, network: &Network) -> Option<Self> {
        let own = network.chain_id().filter(|own| U256::from(*own) != chain_id)?;
        let named = u64::try_from(chain_id).ok().and_then(|id| Catalogue::built_in().by_chain_id(id));
        let name = named.map(|other| format!(" ({})", other.title)).unwrap_or_default();
        let title = format!("{what} was made for chain {chain_id}{name}, and was inspected on chain {own}");
        Some(Self::new("wrong_chain", Severity::High, title))
    }

    pub(super) fn finding(&self, cites: &Citations) -> Finding {
        Finding::found("evm.tx.warning", self.severity, &self.title, cites).with_data(json!({ "kind": self.kind }))
    }
}
