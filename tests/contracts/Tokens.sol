// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.30;

/// A token whose name and symbol are any bytes at all.
contract LabelledToken {
    string public name;
    string public symbol;
    uint8 public decimals;
    uint256 public totalSupply;

    constructor(bytes memory name_, bytes memory symbol_, uint8 decimals_, uint256 supply) {
        (name, symbol, decimals, totalSupply) = (string(name_), string(symbol_), decimals_, supply);
    }
}

/// A token from before names were strings.
contract Bytes32Token {
    bytes32 public constant name = "Old Coin";
    bytes32 public constant symbol = "OLD";
    uint256 public constant decimals = 18;
    uint256 public constant totalSupply = 3 ether;
}

/// A token with no `decimals()`, like an NFT.
contract UndividedToken {
    string public constant name = "Tickets";
    string public constant symbol = "TIX";
    uint256 public constant totalSupply = 10000;
}
