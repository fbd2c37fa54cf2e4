//! Each party's change in ETH, tokens and NFTs.

use std::collections::{BTreeMap, BTreeSet};

use alloy::{
    primitives::{Address, U256},
    sol_types::SolCall,
};
use indexmap::IndexSet;
use inquest_declaration::Severity;

use super::{
    abi::Erc1155,
    change::{Change, Delta, Holding},
    claims::Claims,
    leads::Lead,
    scene::Scene,
};
use crate::{
    local::Lab,
    standards::{ERC_721, Erc20, Erc165},
    transaction::{
        execute::Execution,
        inspection::{CHANGES, Inspection},
    },
    wallet::{Asset, Getters, Unread, grants::Nft},
};

type Deltas = BTreeMap<(Address, Holding), Delta>;

pub(super) fn measure(
    lab: &mut Lab<'_>,
    scene: &Scene<'_>,
    leads: &IndexSet<Lead>,
    claims: &Claims,
    inspection: &mut Inspection,
) {
    let mut deltas = native(lab, scene);
    for lead in leads {
        // A contract that does not answer is no token, unless it has claimed to be one.
        let is_claimed = claims.leads.contains(lead);
        let (party, holding, amounts) = match *lead {
            Lead::Balance { token, party } => {
                let call = Erc20::balanceOfCall { holder: party };
                (party, Holding::Token(token), scene.both(lab, |getters| balance(getters, token, &call)))
            }
            Lead::Edition { token, party, id } => {
                let call = Erc1155::balanceOfCall { holder: party, id };
                (party, Holding::Nft(token, Some(id)), scene.both(lab, |getters| balance(getters, token, &call)))
            }
            Lead::Holder { token, id } => {
                let holding = Holding::Nft(token, Some(id));
                match scene.both(lab, |getters| getters.address(token, &Nft::ownerOfCall { id })) {
                    Ok([None, None]) if !claims.moves(holding) => {}
                    Ok([None, None]) | Err(Unread) => {
                        inspection.unread(CHANGES, format!("Who holds number {id} of {token}"));
                    }
                    Ok([before, after]) => {
                        before
                            .into_iter()
                            .for_each(|party| deltas.entry((party, holding)).or_default().lose(U256::ONE));
                        after.into_iter().for_each(|party| deltas.entry((party, holding)).or_default().gain(U256::ONE));
                        for (party, _) in claims.moved.keys().filter(|(_, claimed)| *claimed == holding) {
                            deltas.entry((*party, holding)).or_default();
                        }
                    }
                }
                continue;
            }
            _ => continue,
        };
        match amounts {
            Ok([Some(before), Some(after)]) => _ = deltas.insert((party, holding), Delta::between([before, after])),
            Ok([None, None] | [Some(U256::ZERO), None] | [None, Some(U256::ZERO)]) if !is_claimed => {}
            _ => {
                let logged = claims.moved.get(&(party, holding));
                let logged = logged.map(|delta| format!(", which events change by {} base units", delta.signed()));
                let token = holding.token().unwrap_or_default();
                inspection.unread(CHANGES, format!("The balance of {party} in {token}{}", logged.unwrap_or_default()));
            }
        }
    }
    count_unnamed_nfts(lab, scene, claims, &mut deltas, inspection);
    compare_with_events(&deltas, claims, inspection);
    let changes = deltas.into_iter().filter_map(|((party, holding), delta)| Change::new(party, holding, delta));
    inspection.changes = Some(changes.collect());
}

/// Nobody holds any of a token that is yet to be deployed.
fn balance(getters: &mut Getters<'_, '_>, token: Address, call: &impl SolCall) -> Result<Option<U256>, Unread> {
    Ok(getters.number(token, call)?.or_else(|| (!getters.may_have_code(token)).then_some(U256::ZERO)))
}

fn native(lab: &mut Lab<'_>, scene: &Scene<'_>) -> Deltas {
    let paid = scene.executions.iter().flat_map(Execution::paid).flat_map(|(from, to, _)| [from, to]);
    let parties: BTreeSet<_> = paid.chain(scene.executions.iter().map(|execution| execution.sender)).collect();
    let measure = |party| {
        let mut delta = Delta::default();
        // One by one, since a sender is lent what it lacks for each one's fees.
        for execution in scene.executions {
            delta
                .subtract(Delta::between([&execution.after, &execution.before].map(|state| lab.balance(state, party))));
            if party == execution.sender {
                delta.gain(execution.fees.total());
            }
            if party == lab.block().coinbase {
                delta.lose(execution.fees.tip);
            }
        }
        ((party, Holding::Native), delta)
    };
    parties.into_iter().map(measure).collect()
}

/// ERC-721's `balanceOf` counts what is listed by id already. Only the rest is kept, as NFTs of unknown ids.
fn count_unnamed_nfts(
    lab: &mut Lab<'_>,
    scene: &Scene<'_>,
    claims: &Claims,
    deltas: &mut Deltas,
    inspection: &mut Inspection,
) {
    let counted = deltas.keys().filter(|(_, holding)| matches!(holding, Holding::Token(_)));
    for token in counted.filter_map(|(_, holding)| holding.token()).collect::<BTreeSet<_>>() {
        let mut getters = Getters::over(lab, &scene.after);
        let Ok(asset) = Asset::read(&mut getters, token) else { continue };
        let is_named = |holding: &Holding| matches!(holding, Holding::Nft(own, Some(_)) if *own == token);
        let is_collection = asset.token.decimals.unwrap_or(0) == 0
            && (claims.collections.contains(&token)
                || deltas.keys().any(|(_, holding)| is_named(holding))
                || getters.number(token, &Erc165::supportsInterfaceCall { id: ERC_721.into() }) == Ok(Some(U256::ONE)));
        inspection.assets.insert(token, asset);
        if !is_collection {
            continue;
        }
        let counts: Vec<_> = deltas.extract_if(.., |(_, holding), _| *holding == Holding::Token(token)).collect();
        for ((party, _), mut rest) in counts {
            let named = deltas.iter().filter(|((holder, holding), _)| *holder == party && is_named(holding));
            named.for_each(|(_, delta)| rest.subtract(*delta));
            deltas.insert((party, Holding::Nft(token, None)), rest);
        }
    }
}

fn compare_with_events(deltas: &Deltas, claims: &Claims, inspection: &mut Inspection) {
    for ((party, holding), delta) in deltas {
        let Some(token) = holding.token() else { continue };
        let logged = claims.moved.get(&(*party, *holding)).copied().unwrap_or_default();
        if logged.signed() == delta.signed() {
            continue;
        }
        let (claimed, real) = (logged.signed(), delta.signed());
        inspection.change_notes.push(match logged.size().is_zero() {
            true => format!("No event shows the change of {party} in {token}"),
            false => format!("Events put the change of {party} in {token} at {claimed} base units, and it is {real}"),
        });
        if !logged.size().is_zero() && (delta.size().is_zero() || delta.is_loss() != logged.is_loss()) {
            inspection.warn(
                "false_event",
                Severity::Medium,
                format!("{token} logs transfers that its balances contradict"),
            );
        }
    }
}
