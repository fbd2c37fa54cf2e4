//! Finds the questions whose answers may have changed.
//!
//! An answer can change only if its getter reads a written slot. So each question that a written slot's keys suggest is
//! tried on the state at hand, which fetches nothing, and is kept if it does.

use std::collections::{BTreeMap, BTreeSet};

use alloy::{
    primitives::{Address, B256, Selector, U256},
    sol_types::SolCall,
};
use indexmap::IndexSet;
use inquest_engine::text;
use inquest_gateway::addresses_in_bytes;

use super::{
    abi::{self, transfer_parties},
    approval::PERMIT2,
    claims::Claims,
    scene::Scene,
};
use crate::{
    control::{hasRoleCall, posts},
    local::{Cell, Lab, Message, Verdict},
    proxy::{UNKNOWN_SELECTOR, selector},
    transaction::inspection::{CHANGES, Inspection},
    wallet::grants::{Candidate, Erc20, Nft, Permit2, Way},
};

/// For one pass. A slot takes about ten.
const MAX_PEEKS: usize = 20_000;
/// How many addresses of the call data are tried on a contract whose slots tell nothing.
const MAX_NAMED: usize = 12;
/// A mapping's own place is a small number, and no address is.
const MIN_ADDRESS_BITS: usize = 9;
pub(super) const GETTER_GAS: u64 = 1_000_000;

/// A question to a contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Lead {
    Balance {
        token: Address,
        party: Address,
    },
    /// Who holds one of ERC-721's.
    Holder {
        token: Address,
        id: U256,
    },
    /// A balance of ERC-1155's.
    Edition {
        token: Address,
        party: Address,
        id: U256,
    },
    Approval {
        owner: Address,
        candidate: Candidate,
    },
    NftApproval {
        token: Address,
        id: U256,
    },
    Role {
        contract: Address,
        role: B256,
        account: Address,
    },
    /// Who the owner, the admin or the like is.
    Post {
        contract: Address,
        getter: &'static str,
        name: &'static str,
    },
    /// Where a function is delegated to.
    Route {
        contract: Address,
        selector: Selector,
    },
}

struct Search<'a, 'w> {
    lab: &'a mut Lab<'w>,
    scene: &'a Scene<'a>,
    tried: IndexSet<Lead>,
    kept: IndexSet<Lead>,
    /// The written slots that a kept question reads.
    explained: BTreeSet<Cell>,
}

pub(super) fn find(
    lab: &mut Lab<'_>,
    scene: &Scene<'_>,
    claims: &Claims,
    safes: &BTreeMap<Address, Address>,
    inspection: &mut Inspection,
) -> IndexSet<Lead> {
    let mut search =
        Search { lab, scene, tried: IndexSet::new(), kept: claims.leads.clone(), explained: BTreeSet::new() };
    search.try_all(claims.leads.iter().copied());
    // A token may keep its books in another contract, and emit nothing.
    for frame in scene.standing_calls().filter(|frame| frame.has_code) {
        let (token, owner) = (frame.to, frame.from);
        let parties = transfer_parties(owner, &frame.input).into_iter().flatten();
        search.try_all(parties.map(|party| Lead::Balance { token, party }));
        if let Ok(call) = abi::Erc20::approveCall::abi_decode(&frame.input) {
            let candidate = Candidate { token, way: Way::Erc20 { spender: call.spender } };
            search.try_all([Lead::Approval { owner, candidate }]);
        }
    }

    let cells: Vec<_> = scene.written.iter().filter(|cell| !safes.contains_key(&cell.address)).collect();
    let mut opaque = BTreeSet::new();
    for cell in cells.iter().filter(|cell| !search.explained.contains(cell)).collect::<Vec<_>>() {
        search.try_all(by_keys(**cell, &scene.preimages(**cell)));
    }
    for cell in &cells {
        search.try_all([Lead::Balance { token: cell.address, party: scene.subject }]);
        if !search.explained.contains(cell) || scene.preimages(**cell).is_empty() {
            opaque.insert(cell.address);
        }
    }
    let requests = scene.executions.iter().filter_map(|execution| execution.calls.first());
    let named: IndexSet<_> = requests.flat_map(|frame| addresses_in_bytes(&frame.input)).collect();
    for contract in opaque {
        search.try_all(named.iter().take(MAX_NAMED).map(|party| Lead::Balance { token: contract, party: *party }));
        let posts = posts().chain([("implementation()", "implementation")]);
        search.try_all(posts.map(|(getter, name)| Lead::Post { contract, getter, name }));
        search.try_all([Lead::Route { contract, selector: UNKNOWN_SELECTOR }]);
    }
    if search.tried.len() >= MAX_PEEKS {
        let reason = format!("it writes {}, too many to examine", text::count(scene.written.len(), "slot"));
        inspection.leave_open(CHANGES, "Effects that emit no event", reason);
    }
    search.kept
}

impl Search<'_, '_> {
    fn try_all(&mut self, leads: impl IntoIterator<Item = Lead>) {
        for lead in leads {
            if self.tried.len() >= MAX_PEEKS || !self.tried.insert(lead) {
                continue;
            }
            let (contract, data) = lead.question();
            let message = Message { gas: GETTER_GAS, ..Message::new(self.lab.probe(0), contract, data) };
            // What cannot be run is kept, and so ends as not checked.
            let reads = self.lab.peek(&self.scene.after, &message);
            let written = reads.map(|reads| Vec::from_iter(reads.intersection(&self.scene.written).copied()));
            // A fallback or a proxy can read a written slot and still know no such function.
            let must_answer = matches!(lead, Lead::Approval { .. } | Lead::Role { .. });
            let mut is_answered = || {
                let run = self.lab.run(&self.scene.after, &message);
                run.word().is_some() || run.verdict == Verdict::Unknown
            };
            if written.as_ref().is_none_or(|written| !written.is_empty() && (!must_answer || is_answered())) {
                self.kept.insert(lead);
                self.explained.extend(written.into_iter().flatten());
            }
        }
    }
}

impl Lead {
    /// The contract and the call data.
    pub(super) fn question(self) -> (Address, Vec<u8>) {
        match self {
            Self::Balance { token, party } => (token, abi::Erc20::balanceOfCall { holder: party }.abi_encode()),
            Self::Holder { token, id } => (token, Nft::ownerOfCall { id }.abi_encode()),
            Self::Edition { token, party, id } => {
                (token, abi::Erc1155::balanceOfCall { holder: party, id }.abi_encode())
            }
            Self::NftApproval { token, id } => (token, Nft::getApprovedCall { id }.abi_encode()),
            Self::Approval { owner, candidate: Candidate { token, way } } => match way {
                Way::Erc20 { spender } => (token, Erc20::allowanceCall { owner, spender }.abi_encode()),
                Way::Nft { id } => Self::NftApproval { token, id }.question(),
                Way::NftForAll { spender } => {
                    (token, Nft::isApprovedForAllCall { owner, operator: spender }.abi_encode())
                }
                Way::Permit2 { permit2, spender } => {
                    (permit2, Permit2::allowanceCall { owner, token, spender }.abi_encode())
                }
            },
            Self::Role { contract, role, account } => (contract, hasRoleCall { role, account }.abi_encode()),
            Self::Post { contract, getter, .. } => (contract, selector(getter).to_vec()),
            Self::Route { contract, selector } => (contract, selector.to_vec()),
        }
    }
}

/// Every question that could be about a slot with these keys, in whichever order the compiler hashes them.
fn by_keys(cell: Cell, preimages: &[&[u8]]) -> Vec<Lead> {
    let (token, contract) = (cell.address, cell.address);
    // Hand-written code uses an address as the slot itself, or packs it beside a short seed.
    let own_slot = preimages.is_empty().then_some(B256::from(cell.slot));
    let words = preimages.iter().flat_map(|preimage| preimage.chunks_exact(32)).map(B256::from_slice);
    let words: IndexSet<_> = words.chain(own_slot).collect();
    let is_address = |word: &&B256| (MIN_ADDRESS_BITS..=160).contains(&U256::from_be_bytes(word.0).bit_len());
    let mut parties: IndexSet<_> = words.iter().filter(is_address).map(|word| Address::from_word(*word)).collect();
    for packed in preimages.iter().filter(|preimage| preimage.len() != 64 || parties.is_empty()).collect::<Vec<_>>() {
        parties.extend([packed.first_chunk(), packed.last_chunk()].into_iter().flatten().map(Address::from));
    }
    if preimages.is_empty() && parties.is_empty() {
        return Vec::new();
    }
    if words.contains(&B256::ZERO) {
        parties.insert(Address::ZERO);
    }

    let mut leads = Vec::from_iter(parties.iter().map(|party| Lead::Balance { token, party: *party }));
    for word in words {
        let id = word.into();
        leads.extend([Lead::Holder { token, id }, Lead::NftApproval { token, id }]);
        for party in parties.iter().copied().filter(|party| !party.is_zero() && party.into_word() != word) {
            leads.extend([Lead::Edition { token, party, id }, Lead::Role { contract, role: word, account: party }]);
        }
        if let Some((selector, rest)) = word.split_first_chunk::<4>()
            && !word.is_zero()
            && rest.iter().all(|byte| *byte == 0)
        {
            leads.push(Lead::Route { contract, selector: selector.into() });
        }
    }
    for (owner, spender) in parties.iter().flat_map(|owner| parties.iter().map(|spender| (*owner, *spender))) {
        let candidates: Vec<_> = match contract {
            _ if owner == spender || owner.is_zero() => continue,
            PERMIT2 => {
                let way = Way::Permit2 { permit2: PERMIT2, spender };
                parties.iter().map(|token| Candidate { token: *token, way }).collect()
            }
            _ => [Way::Erc20 { spender }, Way::NftForAll { spender }].map(|way| Candidate { token, way }).into(),
        };
        leads.extend(candidates.into_iter().map(|candidate| Lead::Approval { owner, candidate }));
    }
    leads
}
