//! Approvals outside ERC-20, ERC-721, ERC-1155 and Permit2.

use alloy::{
    primitives::{Address, U256},
    sol_types::SolValue,
};

use super::approval::{Approval, Extent};
use crate::proxy::selector;

pub(super) const BORROW: &str = "borrow";

/// What a contract may let a spender do with what an owner has in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Permission {
    pub(super) contract: Address,
    pub(super) owner: Address,
    pub(super) spender: Address,
    pub(super) standard: Standard,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Standard {
    Erc777Operator,
    Erc6909Operator,
    /// For one id.
    Erc6909Allowance(U256),
    /// Aave's credit delegation.
    Borrow,
}

impl Permission {
    /// The call data of its getter.
    pub(super) fn question(self) -> Vec<u8> {
        let Self { owner, spender, .. } = self;
        let (getter, arguments) = match self.standard {
            Standard::Erc777Operator => ("isOperatorFor(address,address)", (spender, owner).abi_encode()),
            Standard::Erc6909Operator => ("isOperator(address,address)", (owner, spender).abi_encode()),
            Standard::Erc6909Allowance(id) => ("allowance(address,address,uint256)", (owner, spender, id).abi_encode()),
            Standard::Borrow => ("borrowAllowance(address,address)", (owner, spender).abi_encode()),
        };
        [selector(getter).to_vec(), arguments].concat()
    }

    /// What the getter's answer means.
    pub(super) fn approval(self, answer: U256) -> Approval {
        let all = if answer.is_zero() { U256::ZERO } else { U256::MAX };
        let (kind, amount, extent) = match self.standard {
            Standard::Erc777Operator => ("operator", all, Extent::BaseUnits),
            Standard::Erc6909Operator => ("operator", all, Extent::AnyIds),
            Standard::Erc6909Allowance(id) => ("erc6909", answer, Extent::Id(id)),
            Standard::Borrow => (BORROW, answer, Extent::BaseUnits),
        };
        Approval { extent, ..Approval::new(kind, Some(self.owner), self.contract, self.spender, amount) }
    }
}
