//! Finds a diamond's facets. Every source only suggests selectors; a call with each one decides.

use std::collections::BTreeSet;

use alloy::primitives::{Address, B256, Selector, U256, keccak256};

use super::{Mismatch, Table, calls, watch::Watch};
use crate::{
    bytecode,
    local::{Cell, Lab, Run, State},
    words::address_in,
};

/// The largest diamonds in use have a few hundred functions.
const MAX_SELECTORS: usize = 1000;
const MAX_FACETS: usize = 100;
/// One more shows that a list is too long.
const MAX_LISTED: usize = MAX_FACETS + 1;
/// How far behind the table its layouts keep their lists.
const LIST_OFFSETS: [u8; 2] = [1, 2];
const SELECTORS_PER_SLOT: usize = 8;
/// Tried on every diamond, since one function leads to the rest of its facet.
const USUAL_FUNCTIONS: [&str; 9] = [
    "facets()",
    "facetAddresses()",
    "getAllExtensions()",
    "diamondCut((address,uint8,bytes4[])[],address,bytes)",
    "owner()",
    "supportsInterface(bytes4)",
    "name()",
    "implementation(bytes4)",
    "getFunctionImplementation(bytes4)",
];

/// `entry` is the slot that `run` read to look an unknown selector up.
pub(super) fn explore(watch: &mut Watch<'_, '_>, run: &Run, entry: Cell, hints: &[Selector]) {
    let (state, address) = (State::pinned(), watch.proxy.address);
    let listed = loupe(watch.lab, address);
    let mut facets: BTreeSet<_> =
        watch.lab.view(&state, address, &calls::facetAddressesCall {}).into_iter().flatten().take(MAX_LISTED).collect();
    let mut selectors: Vec<_> = USUAL_FUNCTIONS.map(super::selector).into();
    selectors.extend(listed.iter().map(|(selector, _)| selector).chain(hints));
    let mut is_listed = !listed.is_empty() || !facets.is_empty();

    let position = run.preimages_of(entry.slot).first().and_then(|preimage| preimage.last_chunk().copied());
    for word in
        position.map(|slot| lists(watch.lab, entry.address, U256::from_be_bytes::<32>(slot))).unwrap_or_default()
    {
        is_listed = true;
        // Five packed selectors look like an address too.
        selectors.extend(B256::from(word).as_chunks().0.iter().map(Selector::from).filter(|packed| !packed.is_zero()));
        facets.extend((word.bit_len() <= 160 && word.bit_len() > 128).then(|| address_in(word)));
    }

    let mut read = BTreeSet::new();
    let mut is_cut = false;
    loop {
        for selector in selectors.drain(..) {
            is_cut |= watch.tried_count() >= MAX_SELECTORS;
            if !is_cut {
                // With no arguments, most functions end before they read anything.
                watch.try_function(selector, selector.to_vec());
            }
        }
        facets.extend(watch.proxy.hops().map(|hop| hop.target));
        let unread: Vec<_> = facets.difference(&read).copied().collect();
        is_cut |= facets.len() > MAX_FACETS;
        if unread.is_empty() || is_cut {
            break;
        }
        for facet in unread {
            selectors.extend(bytecode::selectors(&watch.lab.code(&state, facet)));
            read.insert(facet);
        }
    }

    let wrong = listed.into_iter().find_map(|(selector, claimed)| {
        let route = watch.proxy.routes.iter().find(|route| route.selector == selector)?;
        let actual = route.hops.last()?.target;
        let source = format!("list of facets, for {selector},");
        route.hops.iter().all(|hop| hop.target != claimed).then_some(Mismatch { source, claimed, actual: Some(actual) })
    });
    watch.proxy.mismatches.extend(wrong);
    watch.proxy.table = Some(Table { is_listed, is_cut });
}

/// What EIP-2535's loupe, or ERC-7504's, says of each selector.
fn loupe(lab: &mut Lab<'_>, address: Address) -> Vec<(Selector, Address)> {
    let state = State::pinned();
    let facets = lab.view(&state, address, &calls::facetsCall {}).into_iter().flatten();
    let extensions = lab.view(&state, address, &calls::getAllExtensionsCall {}).into_iter().flatten();
    let of_facets =
        facets.flat_map(|listed| listed.selectors.into_iter().map(move |selector| (selector, listed.facet)));
    let of_extensions = extensions.flat_map(|calls::Extension { metadata, functions }| {
        functions.into_iter().map(move |function| (function.selector, metadata.implementation))
    });
    of_facets.chain(of_extensions).collect()
}

/// The words of the lists that the reference layouts keep behind the table: packed selectors, or facets' addresses.
fn lists(lab: &mut Lab<'_>, address: Address, table: U256) -> Vec<U256> {
    let mut read = |slot: U256| lab.slot(&State::pinned(), Cell { address, slot });
    let hash = |words: &[U256]| -> U256 {
        keccak256(words.iter().flat_map(U256::to_be_bytes::<32>).collect::<Vec<_>>()).into()
    };
    let places = LIST_OFFSETS.map(|offset| table.wrapping_add(U256::from(offset)));
    let mut slots = Vec::new();
    for place in places {
        let length = usize::try_from(read(place)).ok().filter(|length| *length <= MAX_SELECTORS).unwrap_or(0);
        let packed = length.div_ceil(SELECTORS_PER_SLOT);
        slots.extend(
            (0..length.min(MAX_LISTED).max(packed)).map(|index| hash(&[place]).wrapping_add(U256::from(index))),
        );
        // One layout counts its selectors here, and packs them into the mapping before.
        slots.extend((0..packed).map(|index| hash(&[U256::from(index), place.wrapping_sub(U256::ONE)])));
    }
    slots.into_iter().map(read).filter(|word| !word.is_zero()).collect()
}
