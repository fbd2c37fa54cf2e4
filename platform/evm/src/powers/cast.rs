//! The accounts that experiments on a token are played with.

use alloy::{
    consensus::constants::{ETH_TO_WEI, GWEI_TO_WEI},
    primitives::{Address, Bytes, U256},
    sol,
    sol_types::SolCall,
};
use revm::bytecode::opcode::*;

use crate::{
    local::{Lab, Message, State, slots},
    standards::Erc20::{allowanceCall, approveCall, balanceOfCall, totalSupplyCall, transferCall, transferFromCall},
};

sol! {
    function proxiableUUID();
    function implementation();
    function upgradeTo(address code);
}

/// What a function that takes money is sent, and what an account that has to pay is given.
pub(super) const PAYMENT: U256 = U256::from_limbs([ETH_TO_WEI as u64, 0, 0, 0]);
pub(super) const PURSE: U256 = U256::from_limbs([0, 16, 0, 0]);

#[derive(Clone, Copy, Debug)]
pub(super) struct Cast {
    pub(super) token: Address,
    viewer: Address,
    /// An ordinary holder, on whom powers are tried.
    pub(super) victim: Address,
    /// A stranger, who calls first and is given overridden guards.
    pub(super) operator: Address,
    pub(super) recipient: Address,
    /// Stands in for a router.
    pub(super) spender: Address,
    /// The token's own pair if it has one, and else a stand-in.
    pub(super) pool: Address,
    /// A contract that passes for an implementation and refuses every other call.
    pub(super) trap: Address,
    /// A contract that says yes to everything, in place of an authority that is not there.
    pub(super) assenter: Address,
    /// In arguments, this stands for whoever makes the call.
    pub(super) caller_mark: Address,
    /// A stranger who is given nothing by override.
    pub(super) newcomer: Address,
    /// What holders pay for gas, in wei. Zero unless the token can see it, since paying changes the state.
    pub(super) gas_price: u64,
}

impl Cast {
    pub(super) fn new(lab: &mut Lab<'_>, token: Address, delegates: &[Address]) -> Self {
        let sees_price =
            [token].iter().chain(delegates).any(|code| has_opcode(&lab.code(&State::pinned(), *code), &[GASPRICE]));
        let usual_price = lab.header().base_fee_per_gas.unwrap_or(0).saturating_add(GWEI_TO_WEI);
        let pair = crate::trade::likely_pools(lab.network(), token).first().copied();
        let pair = pair.filter(|pair| !lab.code(&State::pinned(), *pair).is_empty());
        Self {
            token,
            viewer: lab.probe(0),
            victim: lab.probe(1),
            operator: lab.probe(2),
            recipient: lab.probe(3),
            spender: lab.probe(4),
            pool: pair.unwrap_or(lab.probe(5)),
            trap: lab.probe(6),
            assenter: lab.probe(7),
            caller_mark: lab.probe(8),
            newcomer: lab.probe(9),
            gas_price: if sees_price { usual_price } else { 0 },
        }
    }

    pub(super) fn call(&self, from: Address, call: &impl SolCall) -> Message {
        Message::new(from, self.token, call.abi_encode())
    }

    pub(super) fn balance_query(&self, holder: Address) -> Message {
        self.call(self.viewer, &balanceOfCall { holder })
    }

    pub(super) fn supply_query(&self) -> Message {
        self.call(self.viewer, &totalSupplyCall {})
    }

    pub(super) fn allowance_query(&self, spender: Address) -> Message {
        self.call(self.viewer, &allowanceCall { owner: self.victim, spender })
    }

    pub(super) fn query(&self, data: Bytes) -> Message {
        Message::new(self.viewer, self.token, data)
    }

    pub(super) fn balance(&self, lab: &mut Lab<'_>, state: &State, holder: Address) -> Option<U256> {
        lab.run(state, &self.balance_query(holder)).word()
    }

    /// Called directly it reverts, except to say that it is a UUPS implementation or a beacon for itself. Delegated
    /// to, it succeeds, and obeys `upgradeTo`, with which older UUPS proxies test a new implementation.
    pub(super) fn trap_code(&self) -> Bytes {
        const SLOT: u8 = 101;
        const SELF: u8 = SLOT + 37;
        const GIVE: u8 = SELF + 2;
        const REFUSE: u8 = GIVE + 9;
        let slot = slots::IMPLEMENTATION.to_be_bytes::<32>();
        let parts: [&[u8]; 15] = [
            &[PUSH1, 0, CALLDATALOAD, PUSH1, 224, SHR, DUP1, PUSH4],
            &proxiableUUIDCall::SELECTOR,
            &[EQ, PUSH1, SLOT, JUMPI, DUP1, PUSH4],
            &implementationCall::SELECTOR,
            &[EQ, PUSH1, SELF, JUMPI, ADDRESS, PUSH20],
            self.trap.as_slice(),
            &[EQ, PUSH1, REFUSE, JUMPI, PUSH4],
            &upgradeToCall::SELECTOR,
            &[EQ, ISZERO, PUSH1, SLOT, JUMPI, PUSH1, 4, CALLDATALOAD, PUSH32],
            &slot,
            &[SSTORE, PUSH1, 0, JUMPDEST, PUSH32],
            &slot,
            &[PUSH1, GIVE, JUMP, JUMPDEST, ADDRESS],
            &[JUMPDEST, PUSH1, 0, MSTORE, PUSH1, 32, PUSH1, 0, RETURN],
            &[JUMPDEST, PUSH1, 0, DUP1, REVERT],
        ];
        parts.concat().into()
    }

    pub(super) fn assenter_code() -> Bytes {
        Bytes::from_static(&[PUSH1, 1, PUSH1, 0, MSTORE, PUSH1, 32, PUSH1, 0, RETURN])
    }
}

/// Whether any of these is among the code's instructions.
pub(super) fn has_opcode(code: &Bytes, opcodes: &[u8]) -> bool {
    crate::local::analyse(code).iter_opcodes().any(|opcode| opcodes.contains(&opcode))
}

/// Whether a function is one of those with which holders move or approve their own tokens.
pub(super) fn is_ordinary(selector: [u8; 4]) -> bool {
    moves_tokens(selector) || selector == approveCall::SELECTOR
}

pub(super) fn moves_tokens(selector: [u8; 4]) -> bool {
    [transferCall::SELECTOR, transferFromCall::SELECTOR].contains(&selector)
}

#[cfg(test)]
mod tests {
    use revm::database::{CacheDB, EmptyDB};

    use super::*;
    use crate::local::{BlockContext, Verdict, analyse, execute};

    #[test]
    fn the_trap_answers_only_what_an_upgrade_asks() {
        let [trap, elsewhere, other] = [1, 2, 3].map(Address::repeat_byte);
        let cast = Cast {
            token: other,
            viewer: other,
            victim: other,
            operator: other,
            recipient: other,
            spender: other,
            pool: other,
            trap,
            assenter: other,
            caller_mark: other,
            newcomer: other,
            gas_price: 0,
        };
        let mut state = CacheDB::new(EmptyDB::new());
        for address in [trap, elsewhere] {
            state.insert_account_info(address, revm::state::AccountInfo::from_bytecode(analyse(&cast.trap_code())));
        }
        let ask =
            |to, selector: [u8; 4]| execute(&state, BlockContext::bare(1, 1, 1, 1), &Message::new(other, to, selector));
        let slot = Verdict::Returned(slots::IMPLEMENTATION.to_be_bytes::<32>().into());
        assert_eq!(ask(trap, proxiableUUIDCall::SELECTOR), slot);
        assert_eq!(ask(trap, implementationCall::SELECTOR), Verdict::Returned(trap.into_word().into()));
        assert_eq!(ask(trap, transferCall::SELECTOR), Verdict::Reverted(Bytes::new()));
        assert_eq!(ask(elsewhere, transferCall::SELECTOR), slot);
        assert_eq!(ask(elsewhere, upgradeToCall::SELECTOR), slot);
    }
}
