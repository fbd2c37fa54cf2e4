//! Value that goes where nobody can take it out again.

use alloy::primitives::{Address, U256};
use inquest_declaration::Severity;
use inquest_policies::{Network, is_precompile};

use super::{abi::transfer_parties, scene::Scene};
use crate::{
    control::is_nobody,
    local::{CallKind, Lab},
    transaction::{
        execute::Execution,
        inspection::{CHANGES, Inspection},
    },
    wallet::known_token,
};

pub(crate) const NO_CODE: &str = "it has no code here, and may have some later or on another chain";

pub(super) fn check(lab: &Lab<'_>, scene: &Scene<'_>, inspection: &mut Inspection) {
    for frame in scene.frames().filter(|frame| frame.kind == CallKind::Call) {
        let (token, parties) = (frame.to, transfer_parties(frame.from, &frame.input));
        let is_own = frame.from == scene.subject || parties.is_some_and(|[from, _]| from == scene.subject);
        if let Some([_, to]) = parties.filter(|_| frame.has_code) {
            // A pool is sent its own shares in order to burn them, and keeps none.
            let is_kept =
                inspection.changes.iter().flatten().any(|change| {
                    change.party == to && change.holding.token() == Some(token) && !change.delta.is_loss()
                });
            if if frame.is_undone { is_own } else { is_kept || is_nobody(to) } {
                check_recipient(
                    inspection,
                    lab.network(),
                    token,
                    to,
                    if is_own { Severity::High } else { Severity::Low },
                );
            }
        }
        let runs_natively = !token.is_zero() && is_precompile(&token.into());
        if frame.from == scene.subject && !frame.has_code && !runs_natively && is_call_data(&frame.input) {
            let title =
                format!("It calls a function of {token}, which has no code on this chain, so the call does nothing");
            inspection.warn("no_code", if frame.value.is_zero() { Severity::Medium } else { Severity::High }, title);
            inspection.leave_open(CHANGES, format!("What the call to {token} is meant to do"), NO_CODE);
        }
    }
    // Contracts tip the block's fee recipient, which on a test chain can be the zero address.
    for (from, to, _) in scene.executions.iter().flat_map(Execution::paid) {
        if is_nobody(to) && (from == scene.subject || to != lab.block().coinbase) {
            warn_of_ether(inspection, to);
        }
    }
}

/// Anything but a note in plain text, which people add to payments.
fn is_call_data(input: &[u8]) -> bool {
    let is_text = str::from_utf8(input).is_ok_and(|text| text.chars().all(|one| !one.is_control() || one == '\n'));
    input.len() % 32 == 4 || !is_text
}

/// The same from a transaction's own fields, where its calls are not known.
pub(crate) fn check_request(inspection: &mut Inspection, network: &Network, to: Address, data: &[u8], value: U256) {
    if let Some([_, recipient]) = transfer_parties(Address::ZERO, data) {
        check_recipient(inspection, network, to, recipient, Severity::High);
    }
    if is_nobody(to) && data.is_empty() && !value.is_zero() {
        warn_of_ether(inspection, to);
    }
}

fn check_recipient(inspection: &mut Inspection, network: &Network, token: Address, to: Address, severity: Severity) {
    let sent = format!("Tokens of {token} are sent to");
    if is_nobody(to) {
        inspection.warn("sent_to_nowhere", severity, format!("{sent} {to}, for which nobody has a key"));
    } else if to == token {
        inspection.warn(
            "sent_to_token",
            severity,
            format!("{sent} the token's own contract, where they are usually lost"),
        );
    } else if known_token(network, to).is_some() {
        inspection.warn(
            "sent_to_token",
            severity,
            format!("{sent} {to}, another token's contract, where they are usually lost"),
        );
    }
}

fn warn_of_ether(inspection: &mut Inspection, to: Address) {
    inspection.warn("sent_to_nowhere", Severity::High, format!("ETH is sent to {to}, for which nobody has a key"));
}
