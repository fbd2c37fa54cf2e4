//! Compares what an account's standard slots and getters say with what its calls did.

use alloy::primitives::{Address, Selector, U256, uint};

use super::{
    Mismatch, Proxy,
    hop::{POLYGON, STANDARD_SLOTS},
    selector,
};
use crate::{
    local::{Cell, Lab, Message, State, slots},
    words::address_in,
};

/// Where ZeppelinOS's `OwnedUpgradeabilityProxy` keeps its admin.
const ZEPPELINOS_OWNER: U256 = uint!(0x337c729c04082e3bdd94ba7d2b5a8a642f3a138702366a91707825373a2029ba_U256);
const IMPLEMENTATION_GETTERS: [&str; 5] =
    ["implementation()", "getImplementation()", "masterCopy()", "comptrollerImplementation()", "childImplementation()"];

/// Sets the proxy's admin and adds its mismatches. `own` are the functions of the account's own code.
pub(super) fn compare(lab: &mut Lab<'_>, proxy: &mut Proxy, own: &[Selector]) {
    let (state, address) = (State::pinned(), proxy.address);
    let mut stored = |slot| Some(address_in(lab.slot(&state, Cell { address, slot }))).filter(|named| !named.is_zero());
    // The rarer slots are not fetched with every contract, and mislead only about one that delegates.
    let is_read = |slot| proxy.is_proxy() || [slots::IMPLEMENTATION, slots::ZEPPELINOS_IMPLEMENTATION].contains(&slot);
    // Polygon's validator shares keep a registry in that slot, and ask it for their code.
    let is_claim = |slot| slot != POLYGON || proxy.beacons().is_empty();
    let standard = STANDARD_SLOTS.iter().filter(|(slot, ..)| is_read(*slot) && is_claim(*slot));
    let mut claims: Vec<_> =
        standard.filter_map(|(slot, _, name)| Some(((*name).to_owned(), stored(*slot)?))).collect();
    let beacon = stored(slots::BEACON);
    let admin = if proxy.is_proxy() {
        [slots::ADMIN, slots::ZEPPELINOS_ADMIN, ZEPPELINOS_OWNER].map(&mut stored).into_iter().flatten().next()
    } else {
        None
    };

    // A beacon or a factory has such a getter too, about other contracts.
    for getter in
        IMPLEMENTATION_GETTERS.into_iter().filter(|getter| proxy.is_proxy() && own.contains(&selector(getter)))
    {
        let run = lab.run(&state, &Message::new(lab.probe(0), address, selector(getter).to_vec()));
        let is_own_answer = !run.frames.iter().any(|frame| frame.is_delegated() && frame.context == address);
        let answer = run.word().filter(|word| is_own_answer && !word.is_zero());
        claims.extend(answer.map(|word| (format!("getter {getter}"), address_in(word))));
    }

    // With a target unknown, nothing is known to disagree. A key may have left old values in its account.
    if proxy.is_unresolved() || proxy.hops().all(|hop| hop.kind.is_constant()) && proxy.delegate().is_some() {
        return;
    }
    let wrong_targets: Vec<_> =
        claims.into_iter().filter_map(|(source, claimed)| contradict(proxy, source, claimed)).collect();
    proxy.mismatches.extend(wrong_targets);
    if let Some(claimed) = beacon.filter(|beacon| !proxy.beacons().contains(beacon)) {
        proxy.mismatches.push(Mismatch {
            source: "EIP-1967 beacon slot".into(),
            claimed,
            actual: proxy.implementation(),
        });
    }
    if proxy.hops().any(|hop| !hop.kind.is_constant()) {
        proxy.admins = proxy.favoured_callers.clone();
        proxy.admins.extend(admin.filter(|admin| !proxy.favoured_callers.contains(admin)));
    }
}

/// A claim must name the first code that is looked up, or a constant before it. Naming later code hides a hop.
fn contradict(proxy: &Proxy, source: String, claimed: Address) -> Option<Mismatch> {
    if proxy.routes.is_empty() {
        return Some(Mismatch { source, claimed, actual: None });
    }
    let actual = proxy.routes.iter().find_map(|route| {
        let lookup = route.hops.iter().position(|hop| !hop.kind.is_constant());
        let shown = route.hops.get(..=lookup.unwrap_or(route.hops.len().saturating_sub(1)))?;
        // Code between a constant hop and the lookup answers some calls itself.
        let is_answered_early = lookup.is_none()
            && proxy.routes.iter().any(|other| other.hops.len() > route.hops.len() && other.hops.starts_with(shown));
        shown.last().filter(|_| !is_answered_early && shown.iter().all(|hop| hop.target != claimed))
    })?;
    Some(Mismatch { source, claimed, actual: Some(actual.target) })
}
