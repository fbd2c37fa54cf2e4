//! Changes in a Safe's set-up, read from its storage: after a hostile delegatecall its getters may say anything.

use std::collections::BTreeMap;

use alloy::{
    primitives::{Address, B256, U256, keccak256},
    sol,
    sol_types::{SolCall, SolEvent},
};
use inquest_declaration::Severity;

use super::{control::Control, scene::Scene};
use crate::{
    bytecode,
    control::safe::{self, getThresholdCall},
    local::{CallKind, Cell, Lab},
    transaction::inspection::Inspection,
    words::address_in,
};

sol! {
    event ExecutionFailure(bytes32 hash, uint256 payment);
    event ExecutionFailed(bytes32 hash);
}

/// Each Safe that ran, with the singleton that it had at first.
pub(super) fn find_safes(lab: &mut Lab<'_>, scene: &Scene<'_>) -> BTreeMap<Address, Address> {
    let mut safes = BTreeMap::new();
    for frame in scene.frames().filter(|frame| frame.kind == CallKind::DelegateCall) {
        // The code is at hand, so it is asked first.
        if !safes.contains_key(&frame.from)
            && bytecode::holds(&lab.code(&scene.after, frame.to), getThresholdCall::SELECTOR)
            && [&scene.before, &scene.after].iter().any(|state| {
                address_in(lab.slot(state, Cell { address: frame.from, slot: safe::SINGLETON })) == frame.to
            })
        {
            safes.insert(frame.from, frame.to);
        }
    }
    safes
}

pub(super) fn measure(lab: &mut Lab<'_>, scene: &Scene<'_>, address: Address, inspection: &mut Inspection) {
    if scene.is_deployed(lab, address) {
        return;
    }
    for cell in scene.written.iter().copied().filter(|cell| cell.address == address) {
        let Some(values @ [before, after]) = scene.rewritten(lab, cell) else { continue };
        // A mapping's entry, as its key and the mapping's own place. Only a slot that is their very hash counts.
        let preimages = scene.preimages(cell);
        let entry = |preimage: &&[u8]| {
            Some((B256::from(preimage.first_chunk()?), U256::from_be_bytes::<32>(*preimage.last_chunk()?)))
        };
        let is_exact =
            preimages.first().is_some_and(|first| first.len() == 64 && keccak256(first) == B256::from(cell.slot));
        let keys: Vec<_> = preimages.iter().filter(|_| is_exact).filter_map(entry).collect();
        let member = |what, key: &B256| match Address::from_word(*key) {
            safe::SENTINEL => None,
            member => Control::member(address, what, member, values),
        };
        inspection.controls.extend(match (cell.slot, keys.as_slice()) {
            (safe::SINGLETON, _) => Control::of_slot(lab, scene, cell, "Safe singleton"),
            (safe::GUARD, _) => Control::of_slot(lab, scene, cell, "Safe guard"),
            (safe::MODULE_GUARD, _) => Control::of_slot(lab, scene, cell, "Safe module guard"),
            (safe::FALLBACK_HANDLER, _) => Control::of_slot(lab, scene, cell, "Safe fallback handler"),
            (safe::THRESHOLD, _) => Control::new(address, "Safe threshold", values.map(Some)),
            (safe::OWNER_COUNT, _) => None,
            (safe::NONCE, _) if after > before && after - before <= U256::from(scene.frames().count()) => None,
            (_, [(key, safe::OWNERS)]) => member("Safe owner", key),
            (_, [(key, safe::MODULES)]) => member("Safe module", key),
            (_, [(hash, safe::SIGNED_MESSAGES), ..]) => Control::member(address, "Safe signed message", hash, values),
            // Old releases clear an approval when they use it.
            (_, [(hash, _), .., (_, safe::APPROVED_HASHES)]) => {
                Control::member(address, "Safe approved hash", hash, values).filter(|_| !after.is_zero())
            }
            // A slot that was hashed beforehand can hide an owner or a module.
            _ => Control::new(address, "Safe storage", values.map(|value| Some(B256::from(value))))
                .map(|control| control.about(format!("{:#x}", cell.slot))),
        });
    }
}

/// A Safe can catch its own transaction's failure, and then the outer one succeeds.
pub(super) fn check_inner_failures(scene: &Scene<'_>, safes: &BTreeMap<Address, Address>, inspection: &mut Inspection) {
    for log in scene.executions.iter().flat_map(|execution| &execution.logs) {
        if let [ExecutionFailure::SIGNATURE_HASH | ExecutionFailed::SIGNATURE_HASH, ..] = log.topics()
            && safes.contains_key(&log.address)
        {
            let title = format!("The transaction of the Safe {} fails, and still uses up its nonce", log.address);
            inspection.warn("safe_call_failed", Severity::Medium, title);
        }
    }
}
