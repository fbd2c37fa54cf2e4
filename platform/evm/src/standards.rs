//! The interfaces that many tools call. What only one of them needs is declared there.

use alloy::sol;

sol! {
    /// `approve` and the transfers return nothing here, since USDT and its like do not.
    interface Erc20 {
        function name() returns (string);
        function symbol() returns (string);
        function decimals() returns (uint8);
        function totalSupply() returns (uint256);
        function balanceOf(address holder) returns (uint256);
        function allowance(address owner, address spender) returns (uint256);
        function approve(address spender, uint256 amount);
        function transfer(address to, uint256 amount);
        function transferFrom(address from, address to, uint256 amount);
        event Transfer(address indexed from, address indexed to, uint256 amount);
        event Approval(address indexed owner, address indexed spender, uint256 amount);
    }

    interface Erc165 {
        function supportsInterface(bytes4 id) returns (bool);
    }

    interface Ownable {
        function owner() returns (address);
        event OwnershipTransferred(address indexed from, address indexed to);
    }

    interface AccessControl {
        function hasRole(bytes32 role, address account) returns (bool);
        function getRoleAdmin(bytes32 role) returns (bytes32);
        function getRoleMemberCount(bytes32 role) returns (uint256);
        function getRoleMember(bytes32 role, uint256 index) returns (address);
        event RoleGranted(bytes32 indexed role, address indexed account, address indexed sender);
        event RoleAdminChanged(bytes32 indexed role, bytes32 indexed previous, bytes32 indexed next);
    }

    /// A pool of two tokens, of any exchange.
    interface Pair {
        function token0() returns (address);
        function token1() returns (address);
    }
}

/// The ids by which contracts claim these standards in [`Erc165`].
pub(crate) const ERC_721: [u8; 4] = [0x80, 0xac, 0x58, 0xcd];
pub(crate) const ERC_1155: [u8; 4] = [0xd9, 0xb6, 0x7a, 0x26];
