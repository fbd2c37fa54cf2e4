//! Writes that no getter explains, in the places where a grant by the subject would be kept.

use std::collections::BTreeSet;

use alloy::{
    primitives::{Address, U256},
    sol,
};

use super::{control::PROXY_SLOTS, scene::Scene};
use crate::{
    local::{Cell, Lab},
    transaction::inspection::{APPROVAL, CONTROL, Inspection},
};

sol! {
    function nonce() returns (uint256);
    function isOwnerAddress(address account) returns (bool);
}

/// Nobody can find a key for a shorter address, and ids, times and nonces are mostly shorter.
const MIN_ADDRESS_BITS: usize = 65;

pub(super) fn check(
    lab: &mut Lab<'_>,
    scene: &Scene<'_>,
    cells: impl IntoIterator<Item = Cell>,
    inspection: &mut Inspection,
) {
    let (subject, mut own, mut shared) = (scene.subject, BTreeSet::new(), BTreeSet::new());
    for cell in cells.into_iter().filter(|cell| PROXY_SLOTS.iter().all(|(slot, _)| *slot != cell.slot)) {
        let Some(values) = scene.rewritten(lab, cell) else { continue };
        if scene.is_deployed(lab, cell.address) {
            continue;
        }
        if is_own(lab, scene, cell.address) {
            own.extend((!is_nonce(lab, scene, cell, values)).then_some(cell.address));
        } else if is_shared(subject, &scene.preimages(cell)) {
            shared.insert(cell.address);
        }
    }
    for account in own {
        let reason = "no known getter explains it, and an account keeps its owners and modules there";
        inspection.leave_open(CONTROL, format!("What it writes to the storage of the account {account}"), reason);
    }
    for contract in shared {
        let what = format!("What {contract} records about {subject} and another address");
        inspection.leave_open(APPROVAL, what, "no known getter explains it, and approvals are kept in that way");
    }
}

/// The subject, or a smart wallet of its own that it calls.
fn is_own(lab: &mut Lab<'_>, scene: &Scene<'_>, contract: Address) -> bool {
    let account = scene.subject;
    contract == account
        || scene.standing_calls().any(|frame| (frame.from, frame.to) == (account, contract))
            && lab.view(&scene.before, contract, &isOwnerAddressCall { account }) == Some(true)
}

/// Whether the whole slot is the account's count of its own transactions.
fn is_nonce(lab: &mut Lab<'_>, scene: &Scene<'_>, cell: Cell, values @ [before, after]: [U256; 2]) -> bool {
    before < after
        && scene.preimages(cell).is_empty()
        && [&scene.before, &scene.after].map(|state| lab.view(state, cell.address, &nonceCall {})) == values.map(Some)
}

/// Whether a slot's keys hold both the subject and another address.
fn is_shared(subject: Address, preimages: &[&[u8]]) -> bool {
    let mut keys = BTreeSet::new();
    for preimage in preimages {
        match preimage.as_chunks::<32>() {
            (words, []) => {
                let is_address =
                    |word: &&[u8; 32]| (MIN_ADDRESS_BITS..=160).contains(&U256::from_be_bytes(**word).bit_len());
                keys.extend(words.iter().filter(is_address).map(|word| Address::from_word(word.into())));
            }
            // Hand-written code packs an address at each end.
            _ if preimage.len() >= 2 * Address::len_bytes() => {
                keys.extend([preimage.first_chunk(), preimage.last_chunk()].into_iter().flatten().map(Address::from));
            }
            _ => {}
        }
    }
    let holds_subject = |preimage: &&[u8]| preimage.array_windows().any(|window| subject == Address::from(window));
    preimages.iter().any(holds_subject) && keys.iter().any(|key| *key != subject)
}
