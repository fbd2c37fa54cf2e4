//! A transaction that waits for a Safe's owners.

mod hashes;
pub(super) mod libraries;
mod rehearsal;

use alloy::primitives::{Address, Selector, U256};
use inquest_declaration::Severity;
use inquest_engine::{Finding, Output, StepError, text};
use inquest_gateway::{Citations, Reader};
use inquest_transaction::SafeTransaction;
use serde_json::json;

pub(crate) use self::rehearsal::execTransactionCall;
use self::{
    libraries::{Entry, check_target, official, unpack},
    rehearsal::Rehearsal,
};
use super::{
    execute::Session,
    inspection::{CHANGES, Inspection},
    simulate,
};
use crate::{
    local::{Lab, Settled, State},
    tools::ether,
};

const CHECK: &str = "evm.tx.safe";
const MAX_NESTING: usize = 4;
const MAX_LISTED_CALLS: usize = 100;

/// One call that the Safe is asked to make.
struct Step {
    depth: usize,
    entry: Entry,
    library: Option<&'static str>,
}

pub(super) async fn inspect(
    reader: &Reader,
    session: &mut Session,
    request: &SafeTransaction,
) -> Result<Output, StepError> {
    let Settled { value, cites, gap } = session
        .settle(|lab, stage| {
            let rehearsal = Rehearsal::prepare(lab, stage, request)?;
            let mut simulation = rehearsal.run(lab, stage);
            let mut steps = Vec::new();
            list(lab, &stage.state(), request.safe, 0, rehearsal.entry(), &mut steps, &mut simulation.inspection);
            check_request(&rehearsal, &mut simulation.inspection);
            Some((rehearsal, simulation, steps))
        })
        .await;
    let Some((rehearsal, simulation, steps)) = value else {
        return Err(
            gap.unwrap_or_else(|| StepError::citing(format!("{} is not a Safe on this network", request.safe), cites))
        );
    };
    let finding = finding(&rehearsal, &steps, &cites);
    let mut output = simulate::conclude(reader, session, Settled { value: simulation, cites, gap })?;
    output.findings.insert(1, finding);
    Ok(output)
}

/// Unpacks the official MultiSend, and judges every delegatecall, also one that execution does not reach today.
fn list(
    lab: &mut Lab<'_>,
    state: &State,
    safe: Address,
    depth: usize,
    entry: Entry,
    steps: &mut Vec<Step>,
    inspection: &mut Inspection,
) {
    let target = entry.call.to.filter(|_| entry.is_delegated);
    let library =
        target.and_then(|to| if lab.is_probe(to) { Some("MultiSend stand-in") } else { official(lab, state, to) });
    target.into_iter().for_each(|target| check_target(lab, state, safe, target, inspection));
    let inner = library
        .filter(|name| name.starts_with("MultiSend"))
        .map(|_| unpack(&entry.call.data).filter(|_| depth < MAX_NESTING));
    steps.push(Step { depth, entry, library });
    match inner {
        Some(Some(entries)) => {
            entries.into_iter().for_each(|entry| list(lab, state, safe, depth + 1, entry, steps, inspection))
        }
        Some(None) => {
            inspection.leave_open(CHECK, "The calls of a MultiSend", "they are malformed or nested too deeply")
        }
        None => {}
    }
}

fn check_request(rehearsal: &Rehearsal<'_>, inspection: &mut Inspection) {
    let Rehearsal { request, next_nonce, hashes, own_hash, .. } = rehearsal;
    if let Some(nonce) = request.nonce.filter(|nonce| nonce < next_nonce) {
        let title =
            format!("The Safe has used nonce {nonce} and is at {next_nonce}, so this can no longer be executed");
        inspection.warn("nonce_used", Severity::Medium, title);
    }
    if rehearsal.is_hash_known {
        if *own_hash != Some(hashes.transaction) {
            let reason = own_hash
                .map_or("the Safe gives no hash to compare".into(), |own| format!("the Safe itself gives {own}"));
            inspection.leave_open(CHECK, format!("The Safe transaction hash {}", hashes.transaction), reason);
        }
        if let Some(claimed) = request.claimed_hash.filter(|claimed| *claimed != hashes.transaction) {
            let title = format!("The input claims the hash {claimed}, and its fields give {}", hashes.transaction);
            inspection.warn("safe_hash_mismatch", Severity::High, title);
        }
    }
    if !request.gas_price.is_zero() {
        let receiver = if request.refund_receiver.is_zero() {
            "whoever executes it".into()
        } else {
            request.refund_receiver.to_string()
        };
        let coin = if request.gas_token.is_zero() { "ETH".into() } else { format!("the token {}", request.gas_token) };
        let (price, extra) = (request.gas_price, request.base_gas);
        let title = format!(
            "The Safe pays {receiver} in {coin}: up to {price} base units for each unit of gas used, and for {extra} more"
        );
        inspection.warn("gas_refund", Severity::High, title);
        if request.gas_token.is_zero() {
            inspection.leave_open(
                CHANGES,
                "The Safe's refund of gas in ETH",
                "it depends on the price that the executor picks",
            );
        }
    }
}

fn finding(rehearsal: &Rehearsal<'_>, steps: &[Step], cites: &Citations) -> Finding {
    let Rehearsal { request, version, threshold, next_nonce, hashes, own_hash, .. } = rehearsal;
    let hashes = rehearsal.is_hash_known.then_some(hashes);
    let is_confirmed = hashes.is_some_and(|hashes| *own_hash == Some(hashes.transaction));
    let mut lines = match hashes {
        Some(hashes) => vec![
            format!("Domain hash: {}", hashes.domain),
            format!("Message hash: {}", hashes.message),
            format!(
                "Safe transaction hash: {}{}",
                hashes.transaction,
                if is_confirmed { ", as the Safe itself computes it" } else { "" }
            ),
        ],
        None => vec!["Its three hashes are shown once its nonce, and for several calls its MultiSend, is known".into()],
    };
    lines.extend(steps.iter().take(MAX_LISTED_CALLS).map(Step::line));
    lines.extend((steps.len() > MAX_LISTED_CALLS).then(|| format!("… and {} more", steps.len() - MAX_LISTED_CALLS)));
    let calls = steps.iter().filter(|step| !step.library.is_some_and(|name| name.starts_with("MultiSend")));
    let calls: Vec<_> = calls.map(|step| &step.entry).collect();
    let title = format!(
        "The Safe {}, version {}, with a threshold of {threshold}, is asked to make {}",
        request.safe,
        text::quoted(version),
        text::count(calls.len(), "call"),
    );
    let call = |Entry { is_delegated, call }: &Entry| {
        json!({
            "to": call.to.map(|to| to.to_string()),
            "value": call.value.to_string(),
            "selector": call.data.first_chunk().map(Selector::from),
            "operation": u8::from(*is_delegated),
        })
    };
    Finding::found(CHECK, Severity::Info, title, cites).with_details(lines).with_data(json!({
        "safe": request.safe.to_string(),
        "version": text::foreign(version),
        "threshold": threshold.saturating_to::<u32>(),
        "nonce": request.nonce.as_ref().map(U256::to_string),
        "next_nonce": next_nonce.to_string(),
        "domain_hash": hashes.map(|hashes| hashes.domain),
        "message_hash": hashes.map(|hashes| hashes.message),
        "safe_tx_hash": hashes.map(|hashes| hashes.transaction),
        "calls": calls.into_iter().map(call).collect::<Vec<_>>(),
    }))
}

impl Step {
    fn line(&self) -> String {
        let Entry { is_delegated, call } = &self.entry;
        let function = call.data.first_chunk().map(|selector| format!(", function {}", Selector::from(selector)));
        let value = (!call.value.is_zero() && !is_delegated).then(|| format!(", with {}", ether(call.value)));
        format!(
            "{}{} {}{}{}{}",
            "  ".repeat(self.depth),
            if *is_delegated { "Delegatecall to" } else { "Call to" },
            call.to.unwrap_or_default(),
            self.library.map(|name| format!(" ({name})")).unwrap_or_default(),
            function.unwrap_or_default(),
            value.unwrap_or_default(),
        )
    }
}
