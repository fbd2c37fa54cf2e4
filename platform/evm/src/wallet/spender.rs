//! What the receiver of an approval is.

use alloy::primitives::{Address, Bytes};
use inquest_declaration::Severity;
use inquest_gateway::Account;
use inquest_policies::{FixedAddress, Network};

use crate::{
    bytecode,
    control::is_nobody,
    local::{Cell, Lab, Message, State, Verdict, slots},
    proxy::UNKNOWN_SELECTOR,
    tools::delegate_of,
};

/// Enough to reach a proxy's delegation.
const GAS: u64 = 200_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Spender {
    /// A key holds it, also if it runs a delegate's code.
    Key,
    /// It has no code and has sent nothing, so it may be a key or a contract that is yet to come.
    NoCode,
    /// A burn address or a precompile, which never makes use of an approval.
    Nobody,
    /// A contract of the catalogue.
    Known(String),
    Proxy,
    Contract,
    Unread,
}

impl Spender {
    /// What its code shows. An address without any is [`Self::NoCode`] until [`Self::of_codeless`] decides.
    pub(super) fn of(lab: &mut Lab<'_>, address: Address) -> Self {
        let state = State::pinned();
        let run =
            lab.trace(&state, &Message { gas: GAS, ..Message::new(lab.probe(0), address, UNKNOWN_SELECTOR.to_vec()) });
        let code = lab.code(&state, address);
        let has_proxy_slot = [slots::IMPLEMENTATION, slots::BEACON, slots::ZEPPELINOS_IMPLEMENTATION]
            .map(|slot| lab.slot(&state, Cell { address, slot }))
            .iter()
            .any(|value| !value.is_zero());
        let delegates = run.frames.iter().any(|frame| frame.is_delegated() && frame.context == address);
        // A diamond looks the function up, and delegates only those that it knows.
        let has_table = run.reads.iter().any(|cell| run.is_keyed_by(cell.slot, UNKNOWN_SELECTOR))
            && !bytecode::delegation(&code).sites.is_empty();
        let is_unknown = run.verdict == Verdict::Unknown;
        match Self::by_code(lab.network(), address, Some(code)) {
            Self::Contract if delegates || has_table || has_proxy_slot => Self::Proxy,
            Self::Contract | Self::NoCode if is_unknown => Self::Unread,
            spender => spender,
        }
    }

    /// The same without running it, so that a proxy counts as any contract.
    pub(crate) fn by_code(network: &Network, address: Address, code: Option<Bytes>) -> Self {
        match (code, known_spenders(network).find(|(known, _)| *known == address)) {
            _ if is_nobody(address) => Self::Nobody,
            (None, _) => Self::Unread,
            (Some(code), _) if code.is_empty() => Self::NoCode,
            (Some(code), _) if delegate_of(&code).is_some() => Self::Key,
            (_, Some((_, entry))) => Self::Known(entry.label.clone()),
            (_, None) => Self::Contract,
        }
    }

    pub(super) fn of_codeless(account: &Account) -> Self {
        if account.nonce > 0 { Self::Key } else { Self::NoCode }
    }

    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Key => "key",
            Self::NoCode => "no_code",
            Self::Nobody => "nobody",
            Self::Known(_) => "known",
            Self::Proxy => "proxy",
            Self::Contract => "contract",
            Self::Unread => "unknown",
        }
    }

    /// In words that follow its address and a comma.
    pub(crate) fn description(&self) -> &str {
        match self {
            Self::Key => "a wallet that one key holds",
            Self::NoCode => "an address with no code",
            Self::Nobody => "to which nobody holds a key",
            Self::Known(label) => label,
            Self::Proxy => "a proxy whose code may be replaceable",
            Self::Contract => "a contract",
            Self::Unread => "whose code could not be read",
        }
    }

    /// No code limits what a key does with an approval, which is why thieves ask for such ones.
    pub(crate) fn severity(&self, is_unlimited: bool) -> Severity {
        match self {
            Self::Key | Self::NoCode => Severity::High,
            Self::Proxy | Self::Unread => Severity::Medium,
            Self::Contract if is_unlimited => Severity::Medium,
            Self::Contract | Self::Nobody => Severity::Low,
            Self::Known(_) => Severity::Info,
        }
    }
}

/// The contracts of the catalogue that wallets approve.
pub(super) fn known_spenders(network: &Network) -> impl Iterator<Item = (Address, &FixedAddress)> {
    let spends =
        |role: &str| matches!(role, "permit2" | "spender") || role.ends_with("router") || role.ends_with("positions");
    let entries = network.fixed.iter().filter(move |entry| entry.role.as_deref().is_some_and(spends));
    entries.filter_map(|entry| Some((entry.evm()?, entry)))
}
