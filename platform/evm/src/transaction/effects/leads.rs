//! Finds the questions whose answers may have changed.
//!
//! An answer can change only if its getter reads a written slot. So each question that a written slot's keys suggest is
//! tried on the state at hand, which fetches nothing, and is kept if it does.

use std::collections::{BTreeMap, BTreeSet};

use alloy::{
    primitives::{Address, B256, Selector, U256},
    sol_types::{SolCall, SolValue},
};
use indexmap::IndexSet;
use inquest_engine::text;
use inquest_gateway::addresses_in_bytes;

use super::{
    abi::{self, transfer_parties},
    claims::Claims,
    keys::Keys,
    permission::Permission,
    scene::Scene,
    unexplained,
};
use crate::{
    control::posts,
    local::{Cell, Lab, Message, Verdict},
    proxy::{UNKNOWN_SELECTOR, selector},
    standards::{AccessControl::hasRoleCall, Erc20},
    transaction::inspection::{CHANGES, Inspection},
    wallet::grants::{Candidate, Nft, Permit2, Way},
};

/// For one pass. A slot takes about ten.
const MAX_PEEKS: usize = 20_000;
/// How many addresses of the call data are tried on a contract whose slots tell nothing.
const MAX_NAMED: usize = 12;
const GETTER_GAS: u64 = 1_000_000;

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
    Permission(Permission),
    /// Whether an account is one of several owners.
    Owner {
        contract: Address,
        getter: &'static str,
        account: Address,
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
    /// Those of them whose question also gets an answer.
    answered: BTreeSet<Cell>,
}

pub(super) fn find(
    lab: &mut Lab<'_>,
    scene: &Scene<'_>,
    claims: &Claims,
    safes: &BTreeMap<Address, Address>,
    inspection: &mut Inspection,
) -> IndexSet<Lead> {
    let mut search = Search {
        lab,
        scene,
        tried: IndexSet::new(),
        kept: claims.leads.clone(),
        explained: BTreeSet::new(),
        answered: BTreeSet::new(),
    };
    search.try_all(claims.leads.iter().copied());
    // A token may keep its books in another contract, and emit nothing.
    for frame in scene.standing_calls().filter(|frame| frame.has_code) {
        let (token, owner) = (frame.to, frame.from);
        let parties = transfer_parties(owner, &frame.input).into_iter().flatten();
        search.try_all(parties.map(|party| Lead::Balance { token, party }));
        if let Ok(call) = Erc20::approveCall::abi_decode(&frame.input) {
            let candidate = Candidate { token, way: Way::Erc20 { spender: call.spender } };
            search.try_all([Lead::Approval { owner, candidate }]);
        }
    }

    let cells: Vec<_> = scene.written.iter().filter(|cell| !safes.contains_key(&cell.address)).collect();
    let mut opaque = BTreeSet::new();
    for cell in cells.iter().filter(|cell| !search.explained.contains(cell)).collect::<Vec<_>>() {
        search.try_all(Keys::of(**cell, &scene.preimages(**cell)).common_leads(cell.address));
    }
    for cell in cells.iter().filter(|cell| !search.answered.contains(cell)).collect::<Vec<_>>() {
        search.try_all(Keys::of(**cell, &scene.preimages(**cell)).rare_leads(cell.address));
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
    let unanswered = cells.into_iter().copied().filter(|cell| !search.answered.contains(cell));
    unexplained::check(search.lab, scene, unanswered, inspection);
    search.kept
}

impl Search<'_, '_> {
    fn try_all(&mut self, leads: impl IntoIterator<Item = Lead>) {
        for lead in leads {
            if self.tried.len() >= MAX_PEEKS || !self.tried.insert(lead) {
                continue;
            }
            let message = lead.message(self.lab);
            // What cannot be run is kept, and so ends as not checked.
            let reads = self.lab.peek(&self.scene.after, &message);
            let written = reads.map(|reads| Vec::from_iter(reads.intersection(&self.scene.written).copied()));
            if written.as_ref().is_some_and(Vec::is_empty) {
                continue;
            }
            // A fallback or a proxy can read a written slot and still know no such function.
            let must_answer =
                matches!(lead, Lead::Approval { .. } | Lead::Permission(_) | Lead::Owner { .. } | Lead::Role { .. });
            let is_answered = written.is_none() || {
                let run = self.lab.run(&self.scene.after, &message);
                run.word().is_some() || run.verdict == Verdict::Unknown
            };
            if is_answered {
                self.answered.extend(written.iter().flatten());
            }
            if is_answered || !must_answer {
                self.kept.insert(lead);
                self.explained.extend(written.into_iter().flatten());
            }
        }
    }
}

impl Lead {
    /// The call that asks it.
    pub(super) fn message(self, lab: &Lab<'_>) -> Message {
        let (contract, data) = self.question();
        Message { gas: GETTER_GAS, ..Message::new(lab.probe(0), contract, data) }
    }

    /// The contract and the call data.
    pub(super) fn question(self) -> (Address, Vec<u8>) {
        match self {
            Self::Balance { token, party } => (token, Erc20::balanceOfCall { holder: party }.abi_encode()),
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
            Self::Permission(permission) => (permission.contract, permission.question()),
            Self::Owner { contract, getter, account } => {
                (contract, [selector(getter).to_vec(), account.abi_encode()].concat())
            }
            Self::Role { contract, role, account } => (contract, hasRoleCall { role, account }.abi_encode()),
            Self::Post { contract, getter, .. } => (contract, selector(getter).to_vec()),
            Self::Route { contract, selector } => (contract, selector.to_vec()),
        }
    }
}
