//! What events say happened. Any contract can emit any of them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use alloy::{
    primitives::{Address, B256, Log, U256, keccak256},
    sol_types::SolEvent,
};
use indexmap::{IndexMap, IndexSet};

use super::{
    abi::{Erc1155, Erc6909, Wrapper},
    approval::{Approval, PERMIT2},
    change::{Delta, Holding},
    leads::Lead,
};
use crate::{
    standards::Erc20,
    wallet::grants::{self, Candidate, Reach, Way},
    words::first_word,
};

static CONTROL_EVENTS: LazyLock<BTreeMap<B256, &str>> = LazyLock::new(|| {
    let signatures = "OwnershipTransferred(address,address) OwnershipTransferStarted(address,address) \
        Upgraded(address) BeaconUpgraded(address) AdminChanged(address,address) \
        RoleGranted(bytes32,address,address) RoleRevoked(bytes32,address,address) \
        DiamondCut((address,uint8,bytes4[])[],address,bytes) AddedOwner(address) RemovedOwner(address) \
        ChangedThreshold(uint256) EnabledModule(address) DisabledModule(address) ChangedGuard(address) \
        ChangedModuleGuard(address) ChangedFallbackHandler(address) ChangedMasterCopy(address)";
    let name = |signature: &'static str| signature.split('(').next().unwrap_or_default();
    signatures.split_whitespace().map(|signature| (keccak256(signature), name(signature))).collect()
});

#[derive(Debug, Default)]
pub(crate) struct Claims {
    /// Each party's net change. The zero address stands for minting and burning, and is no party.
    pub(crate) moved: BTreeMap<(Address, Holding), Delta>,
    /// The last word on each owner's approval.
    pub(crate) approvals: IndexMap<(Address, Candidate), Approval>,
    /// In words.
    pub(crate) control_events: IndexSet<String>,
    /// The questions that would confirm all this.
    pub(super) leads: IndexSet<Lead>,
    /// The contracts that emitted ERC-721's `Transfer`.
    pub(super) collections: BTreeSet<Address>,
}

impl Claims {
    pub(crate) fn of_logs<'l>(logs: impl IntoIterator<Item = &'l Log>) -> Self {
        let (mut claims, logs) = (Self::default(), Vec::from_iter(logs));
        // Some wrappers emit both kinds of event for one deposit.
        let mints = logs.iter().filter(
            |log| matches!(log.topics(), [Erc20::Transfer::SIGNATURE_HASH, from, to] if from.is_zero() || to.is_zero()),
        );
        let minters: BTreeSet<_> = mints.map(|log| log.address).collect();
        for log in logs {
            claims.read_transfer(log, !minters.contains(&log.address));
            claims.read_approval(log);
            claims.read_control(log);
        }
        claims
    }

    pub(crate) fn add_transfer(&mut self, holding: Holding, from: Address, to: Address, amount: U256) {
        let is_party = |party: Address| holding == Holding::Native || !party.is_zero();
        if is_party(from) {
            self.moved.entry((from, holding)).or_default().lose(amount);
        }
        if is_party(to) {
            self.moved.entry((to, holding)).or_default().gain(amount);
        }
    }

    /// Whether any party ends with more or less of it.
    pub(super) fn moves(&self, holding: Holding) -> bool {
        self.moved.iter().any(|((_, claimed), delta)| *claimed == holding && !delta.size().is_zero())
    }

    fn read_transfer(&mut self, log: &Log, counts_wrapping: bool) {
        let (token, amount) = (log.address, first_word(&log.data.data).unwrap_or_default());
        let address = |topic: &B256| Address::from_word(*topic);
        let parties = |ends: [Address; 2]| ends.into_iter().filter(|party| !party.is_zero());
        let mut editions = Vec::new();
        match log.topics() {
            [Erc20::Transfer::SIGNATURE_HASH, from, to] => {
                self.add_transfer(Holding::Token(token), address(from), address(to), amount);
                self.leads.extend(parties([from, to].map(address)).map(|party| Lead::Balance { token, party }));
            }
            [Erc20::Transfer::SIGNATURE_HASH, from, to, id] => {
                self.add_transfer(Holding::Nft(token, Some((*id).into())), address(from), address(to), U256::ONE);
                self.leads.insert(Lead::Holder { token, id: (*id).into() });
                self.collections.insert(token);
            }
            // Vaults and staking pools use these names too, so they ask no question: a wrapper's storage does.
            [Wrapper::Deposit::SIGNATURE_HASH, to] if counts_wrapping => {
                self.add_transfer(Holding::Token(token), Address::ZERO, address(to), amount);
            }
            [Wrapper::Withdrawal::SIGNATURE_HASH, from] if counts_wrapping => {
                self.add_transfer(Holding::Token(token), address(from), Address::ZERO, amount);
            }
            [Erc1155::TransferSingle::SIGNATURE_HASH, ..] => {
                let event = Erc1155::TransferSingle::decode_log_data(log);
                editions.extend(event.map(|event| (event.from, event.to, event.id, event.value)));
            }
            [Erc6909::Transfer::SIGNATURE_HASH, ..] => {
                let event = Erc6909::Transfer::decode_log_data(log);
                editions.extend(event.map(|event| (event.from, event.to, event.id, event.amount)));
            }
            [Erc1155::TransferBatch::SIGNATURE_HASH, ..] => {
                if let Ok(Erc1155::TransferBatch { from, to, ids, values, .. }) = SolEvent::decode_log_data(log) {
                    editions.extend(ids.into_iter().zip(values).map(|(id, value)| (from, to, id, value)));
                }
            }
            _ => {}
        }
        for (from, to, id, amount) in editions {
            self.add_transfer(Holding::Nft(token, Some(id)), from, to, amount);
            self.leads.extend(parties([from, to]).map(|party| Lead::Edition { token, party, id }));
        }
    }

    fn read_approval(&mut self, log: &Log) {
        let [event, owner, named, ..] = log.topics() else { return };
        let candidate = Candidate::of(log.address, log.topics(), Some(PERMIT2));
        let Some(candidate) = candidate.filter(|_| grants::EVENTS.contains(event)) else { return };
        let (owner, token) = (Address::from_word(*owner), candidate.token);
        let word = |index: usize| log.data.data.get(32 * index..).and_then(first_word).unwrap_or_default();
        let (spender, reach) = match candidate.way {
            Way::Erc20 { spender } => (spender, Reach::Erc20 { amount: word(0) }),
            Way::Nft { id } => (Address::from_word(*named), Reach::Nft { id }),
            Way::NftForAll { spender } => (spender, Reach::NftForAll),
            Way::Permit2 { spender, .. } => {
                (spender, Reach::Permit2 { amount: word(0), expiration: word(1).saturating_to(), is_dormant: false })
            }
        };
        let approval = Approval::of(owner, token, spender, reach);
        let is_revoked = matches!(reach, Reach::NftForAll) && word(0).is_zero();
        self.approvals.insert((owner, candidate), if is_revoked { approval.revoked() } else { approval });
        self.leads.insert(match candidate.way {
            Way::Nft { id } => Lead::NftApproval { token, id },
            _ => Lead::Approval { owner, candidate },
        });
    }

    fn read_control(&mut self, log: &Log) {
        let Some(name) = log.topics().first().and_then(|topic| CONTROL_EVENTS.get(topic)) else { return };
        let contract = log.address;
        self.control_events.insert(format!("The event {name} of {contract}"));
        match (*name, log.topics()) {
            ("RoleGranted" | "RoleRevoked", [_, role, account, ..]) => {
                self.leads.insert(Lead::Role { contract, role: *role, account: Address::from_word(*account) });
            }
            ("OwnershipTransferred", _) => {
                _ = self.leads.insert(Lead::Post { contract, getter: "owner()", name: "owner" })
            }
            _ => {}
        }
    }
}
