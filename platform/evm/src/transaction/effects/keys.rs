//! The questions that a written slot's keys suggest.

use alloy::primitives::{Address, B256, U256};
use indexmap::IndexSet;

use super::{
    approval::PERMIT2,
    leads::Lead,
    permission::{Permission, Standard},
};
use crate::{
    local::Cell,
    wallet::grants::{Candidate, Way},
};

/// A mapping's own place is a small number, and no address is.
const MIN_ADDRESS_BITS: usize = 9;
/// How smart wallets say whether an account is one of their owners.
const OWNER_GETTERS: [&str; 2] = ["isOwnerAddress(address)", "isOwner(address)"];

/// What was hashed to give a slot, in whichever order the compiler does it.
#[derive(Default)]
pub(super) struct Keys {
    words: IndexSet<B256>,
    parties: IndexSet<Address>,
}

impl Keys {
    pub(super) fn of(cell: Cell, preimages: &[&[u8]]) -> Self {
        // Hand-written code uses an address as the slot itself, or packs it beside a short seed.
        let own_slot = preimages.is_empty().then_some(B256::from(cell.slot));
        let words = preimages.iter().flat_map(|preimage| preimage.chunks_exact(32)).map(B256::from_slice);
        let words: IndexSet<_> = words.chain(own_slot).collect();
        let is_address = |word: &&B256| (MIN_ADDRESS_BITS..=160).contains(&U256::from_be_bytes(word.0).bit_len());
        let mut parties: IndexSet<_> = words.iter().filter(is_address).map(|word| Address::from_word(*word)).collect();
        for packed in preimages.iter().filter(|preimage| preimage.len() != 64 || parties.is_empty()).collect::<Vec<_>>()
        {
            parties.extend([packed.first_chunk(), packed.last_chunk()].into_iter().flatten().map(Address::from));
        }
        if preimages.is_empty() && parties.is_empty() {
            return Self::default();
        }
        if words.contains(&B256::ZERO) {
            parties.insert(Address::ZERO);
        }
        Self { words, parties }
    }

    /// Every question that the common standards could have about the slot.
    pub(super) fn common_leads(self, contract: Address) -> Vec<Lead> {
        let (Self { words, parties }, token) = (self, contract);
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

    /// The questions for a slot that those leave unexplained.
    pub(super) fn rare_leads(self, contract: Address) -> Vec<Lead> {
        let mut standards = vec![Standard::Erc777Operator, Standard::Erc6909Operator, Standard::Borrow];
        standards.extend(self.words.iter().map(|id| Standard::Erc6909Allowance((*id).into())));
        let mut leads = Vec::new();
        for owner in self.parties.iter().copied().filter(|owner| !owner.is_zero()) {
            leads.extend(OWNER_GETTERS.map(|getter| Lead::Owner { contract, getter, account: owner }));
            for spender in self.parties.iter().copied().filter(|spender| *spender != owner) {
                let lead = |standard: &Standard| {
                    Lead::Permission(Permission { contract, owner, spender, standard: *standard })
                };
                leads.extend(standards.iter().map(lead));
            }
        }
        leads
    }
}
