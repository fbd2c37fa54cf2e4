//! The functions and events by which tokens of any standard move.

use alloy::{
    primitives::{Address, U256},
    sol,
    sol_types::SolInterface,
};

sol! {
    interface Wrapper {
        event Deposit(address indexed to, uint256 value);
        event Withdrawal(address indexed from, uint256 value);
    }
    interface Erc1155 {
        function balanceOf(address holder, uint256 id);
        event TransferSingle(address indexed operator, address indexed from, address indexed to, uint256 id, uint256 value);
        event TransferBatch(address indexed operator, address indexed from, address indexed to, uint256[] ids, uint256[] values);
    }
    interface Erc6909 {
        event Transfer(address caller, address indexed from, address indexed to, uint256 indexed id, uint256 amount);
    }
    interface Sending {
        function transfer(address to, uint256 amount);
        function transferFrom(address from, address to, uint256 amount);
        function safeTransferFrom(address from, address to, uint256 id);
        function safeTransferFrom(address from, address to, uint256 id, bytes data);
        function safeTransferFrom(address from, address to, uint256 id, uint256 amount, bytes data);
        function safeBatchTransferFrom(address from, address to, uint256[] ids, uint256[] amounts, bytes data);
    }
}

/// Who would lose and who would gain, if a call asks a token to move something.
pub(super) fn transfer_parties(caller: Address, input: &[u8]) -> Option<[Address; 2]> {
    use Sending::SendingCalls::*;
    match Sending::SendingCalls::abi_decode(input).ok()? {
        transfer(call) => (call.amount != U256::ZERO).then_some([caller, call.to]),
        transferFrom(call) => Some([call.from, call.to]),
        safeTransferFrom_0(call) => Some([call.from, call.to]),
        safeTransferFrom_1(call) => Some([call.from, call.to]),
        safeTransferFrom_2(call) => Some([call.from, call.to]),
        safeBatchTransferFrom(call) => Some([call.from, call.to]),
    }
}
