//! The questions for an EVM node.

use std::collections::BTreeSet;

use alloy::primitives::{Address, B256, Bytes, U256};
use futures::future::{join_all, try_join};
use inquest_evidence::Item;
use inquest_policies::Family;

use super::{Ability, Examination, Extent, Head, Miss, Probe, timed};
use crate::{
    BlockSelector, Call, Draft, Header, LogFilter, LogStart,
    answer::Answer,
    read::{Read, TransactionRead},
    transport::fetch_logs,
    trust::Check,
    wire::{
        self, Request,
        bulk::{Bulk, Place, Target},
        proof::{self, Proof},
        seal,
    },
};

/// An account without code, storage or logs.
const UNUSED: Address = Address::new(*b"inquest doctor probe");
const UNUSED_SLOT: Read = Read::Storage(UNUSED, U256::ZERO);
/// Just within what geth keeps, and what Robinhood Chain's public node and a pruned reth do.
const USUAL_STATE_DEPTHS: [u64; 2] = [100, 4_000];

pub(super) async fn examine(probe: Probe<'_>) -> Result<Examination, Miss> {
    let (item, latency) = timed(probe.ask(wire::evm::header_request(None))).await;
    let item = item?;
    let header = &wire::evm::header(&item, None)?;
    let serves = |read| probe.serves(Read::EvmTransaction(read), Some(header));
    let (by_hash, batches, overrides, access_lists, proofs, old_state, ranges, any_contract, simulation) = futures::join!(
        reads_by_hash(probe, header),
        probe.batches(Family::Evm),
        overrides(probe, header),
        serves(TransactionRead::AccessList(Draft::empty(UNUSED), None)),
        proofs(probe, &item, header),
        old_state(probe, header.number),
        logs(probe, header, vec![UNUSED], LogStart::Block(0)),
        logs(probe, header, Vec::new(), LogStart::Last(1)),
        serves(TransactionRead::Simulation(Draft::empty(UNUSED))),
    );
    let abilities = vec![
        (Ability::ReadsByHash, by_hash),
        (Ability::Batches, batches),
        (Ability::StateOverrides, overrides),
        (Ability::AccessLists, access_lists),
        (Ability::Proofs, proofs),
        (Ability::OldState, old_state),
        (Ability::LogRanges, ranges),
        (Ability::LogsOfAnyContract, any_contract),
        (Ability::EvmSimulation, simulation),
    ];
    let head = Head { number: header.number, timestamp: header.timestamp.try_into().unwrap_or(i64::MAX) };
    Ok(Examination { latency, head, abilities })
}

async fn reads_by_hash(probe: Probe<'_>, header: &Header) -> Result<Extent, Miss> {
    let call = Read::Call(Call { to: UNUSED, from: None, data: Bytes::new(), mentions: Vec::new() });
    try_join(probe.serves(UNUSED_SLOT, Some(header)), probe.serves(call, Some(header))).await.map(|_| Extent::Full)
}

async fn overrides(probe: Probe<'_>, header: &Header) -> Result<Extent, Miss> {
    let call = Bulk { targets: vec![Target::Slot(UNUSED, U256::ZERO)] };
    let reply = wire::evm::data(&probe.ask(call.request(header)).await?)?;
    match call.decode(&reply).as_deref() {
        Some([Place::Word(_)]) => Ok(Extent::Full),
        _ => Err(Miss::Refused("the node ignores them".into())),
    }
}

async fn proofs(probe: Probe<'_>, item: &Item, header: &Header) -> Result<Extent, Miss> {
    let mut checks = Vec::new();
    match seal::state_root(item, header) {
        Err(check) => checks.push(check),
        Ok(root) => {
            for request in proof::plan(&[&UNUSED_SLOT], header).0 {
                let proof = Proof::of(&probe.ask(request).await?, header, root)?;
                checks.push(proof.check(&UNUSED_SLOT, &Answer::Word(U256::ZERO))?);
            }
        }
    }
    checks.into_iter().try_fold(Extent::Full, |extent, check| match check {
        Check::Passed => Ok(extent),
        Check::Unmade(reason) | Check::Failed(reason) => Err(Miss::Refused(reason)),
    })
}

/// Asks at a few depths, down to block 1: a node that has pruned all else still has its genesis.
async fn old_state(probe: Probe<'_>, head: u64) -> Result<Extent, Miss> {
    let deepest = head.saturating_sub(1);
    let depths: BTreeSet<u64> = USUAL_STATE_DEPTHS.into_iter().chain([deepest]).collect();
    let depths = depths.into_iter().filter(|depth| (1..=deepest).contains(depth));
    let ask = async |depth| {
        let item = probe.ask(wire::transaction::state_probe(head - depth)).await?;
        Ok(wire::parse::<U256>(&item).map(|_| depth)?)
    };
    let mut served = None;
    for answer in join_all(depths.map(ask)).await {
        match (answer, served) {
            (Ok(depth), _) => served = Some(depth),
            (Err(Miss::Refused(_)), Some(depth)) => return Ok(Extent::UpTo(depth)),
            (Err(miss), _) => return Err(miss),
        }
    }
    served.map(|_| Extent::Full).ok_or_else(|| Miss::Unclear("the chain has no old blocks yet".into()))
}

/// The newest page of a range, narrowed as a run would narrow it.
async fn logs(probe: Probe<'_>, header: &Header, addresses: Vec<Address>, start: LogStart) -> Result<Extent, Miss> {
    let topics = vec![vec![B256::left_padding_from(UNUSED.as_slice())]];
    let filter = LogFilter { addresses, topics, start, end: BlockSelector::Pinned, max_pages: 1 };
    let link = &probe.link();
    let send = |pages: Vec<Request>| async move { link.send(probe.endpoint, &Vec::from_iter(&pages), true).await };
    let pages = fetch_logs(&filter, filter.range(header.number).map_err(Miss::Unclear)?, send).await;
    let page = probe.judge(link, pages.and_then(|mut pages| pages.pop().ok_or_else(String::new)))?;
    Ok(match wire::decode(&Read::Logs(filter), &[&page], Some(header))? {
        Answer::Logs(logs) if logs.first_block > logs.first_wanted => {
            Extent::UpTo(logs.last_block - logs.first_block + 1)
        }
        _ => Extent::Full,
    })
}
