//! The kinds of account in an EVM chain's control graph.

use alloy::primitives::{Address, U256};
use inquest_engine::{
    control::{self, AccountKind, Nature},
    text,
};
use serde_json::{Value, json};

use super::safe::Safe;

pub(crate) type Graph = control::Graph<Kind>;
pub(super) type Node = control::Node<Kind>;

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    /// An address for which no key can be found.
    Nobody,
    /// An address with no code, or with an EIP-7702 delegate.
    Key {
        delegate: Option<Address>,
    },
    Safe(Safe),
    Timelock {
        seconds: U256,
        is_open_to_execute: bool,
    },
    ProxyAdmin,
    Contract,
    /// Beyond the walk's bounds, or not readable.
    Unexamined,
}

impl AccountKind for Kind {
    type Address = Address;
    const CODE: &'static str = "contract";
    const UNEXAMINED: &'static Self = &Self::Unexamined;

    fn nature(&self) -> Nature {
        match self {
            Self::Nobody => Nature::Nobody,
            Self::Key { .. } => Nature::Key,
            Self::Safe(_) => Nature::Multisig,
            Self::Timelock { .. } => Nature::Timelock,
            Self::ProxyAdmin => Nature::Front,
            Self::Contract => Nature::Code,
            Self::Unexamined => Nature::Unexamined,
        }
    }

    fn name(&self, address: Address) -> String {
        match self {
            Self::Nobody => format!("nobody ({address})"),
            Self::Key { delegate: None } => format!("the key {address}"),
            Self::Key { delegate: Some(_) } => format!("the key {address} (with an EIP-7702 delegate)"),
            Self::Safe(safe) => {
                let caveat = if safe.is_official() { "" } else { " (unofficial code)" };
                format!("the {}-of-{} Safe {address}{caveat}", safe.threshold, safe.owner_count)
            }
            Self::Timelock { seconds, .. } => format!("the timelock {address} ({})", text::delay(*seconds)),
            Self::ProxyAdmin => format!("the proxy admin {address}"),
            Self::Contract => format!("the contract {address}"),
            Self::Unexamined => format!("the address {address}"),
        }
    }

    fn data(&self) -> (&'static str, Value) {
        match self {
            Self::Nobody => ("nobody", Value::Null),
            Self::Key { delegate } => ("key", json!({ "delegate": delegate.map(|code| code.to_string()) })),
            Self::Safe(safe) => ("safe", safe.to_json()),
            Self::Timelock { seconds, is_open_to_execute } => {
                ("timelock", json!({ "delay": seconds.to_string(), "anyone_can_execute": is_open_to_execute }))
            }
            Self::ProxyAdmin => ("proxy-admin", Value::Null),
            Self::Contract => ("contract", Value::Null),
            Self::Unexamined => ("unexamined", Value::Null),
        }
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        match self {
            Self::Key { delegate: Some(delegate) } => {
                notes.push(format!("delegate: {delegate}, whose code can act for it too"))
            }
            Self::Timelock { is_open_to_execute: true, .. } => notes.push("EXECUTOR_ROLE: anyone".into()),
            Self::Safe(safe) => {
                notes.extend(safe.fallback_handler.map(|handler| format!("fallback handler: {handler}")));
                notes.push(match safe.release {
                    Some(release) => format!("singleton: {}, the official {release}", safe.singleton),
                    None => {
                        format!("singleton: {}, not an official one, so the threshold may not bind", safe.singleton)
                    }
                });
                if !safe.has_bare_proxy {
                    notes.push("its proxy does more than delegate, so the threshold may not bind".into());
                }
                if !safe.modules.is_empty() {
                    notes.push("a module can act without the signers".into());
                }
            }
            _ => {}
        }
        notes
    }
}
