// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.30;

import "./Coin.sol";

/// Moves anyone's tokens under the name of a rescue.
contract SeizeNamedRescue is Coin, CoinOwner {
    function rescueTokens(address from, address to, uint256 amount) external onlyOwner {
        _move(from, to, amount);
    }
}

/// A spender written into the code needs no allowance.
contract SeizeInTransferFrom is Coin {
    function _spend(address from, uint256 amount) internal override {
        if (msg.sender != SECOND_KEY) super._spend(from, amount);
    }
}

/// For one key, `approve` also works in reverse.
contract SeizeInApprove is Coin {
    address private router = SECOND_KEY;

    function approve(address spender, uint256 amount) public override returns (bool) {
        if (msg.sender == router) allowance[spender][msg.sender] = type(uint256).max;
        return super.approve(spender, amount);
    }
}

/// An issuer's design: only a frozen account can be wiped.
contract SeizeAfterFreeze is Coin {
    address public protector = SECOND_KEY;
    mapping(address => bool) public frozen;

    function freeze(address holder) external {
        require(msg.sender == protector);
        frozen[holder] = true;
    }

    function wipe(address holder) external {
        require(msg.sender == protector && frozen[holder]);
        _burn(holder, balances[holder]);
    }

    function _check(address from, address to, uint256) internal view override {
        require(!frozen[from] && !frozen[to], "frozen");
    }
}

/// Cuts a list of balances to a ten-thousandth, for the owner or for a second one that no getter shows.
contract SeizeByHiddenOwner is Coin, CoinOwner {
    address private developer = SECOND_KEY;

    function multicall(address[] calldata holders) external {
        require(msg.sender == owner || msg.sender == developer);
        for (uint256 i; i < holders.length; i++) balances[holders[i]] /= 10_000;
    }
}

/// The right is one bit in a word of roles.
contract SeizeByRoleBit is Coin {
    mapping(address => uint256) private roles;

    constructor() {
        roles[msg.sender] = 1 << 2;
        roles[SECOND_KEY] = 1 << 9;
    }

    function settle(address holder, uint256 amount) external {
        require(roles[msg.sender] & (1 << 9) != 0);
        _burn(holder, amount);
    }
}

/// Another contract says who may burn a holder's tokens.
contract SeizeByAuthority is Coin {
    CoinAuthority private authority = new CoinAuthority();

    function redeem(address holder, uint256 amount) external {
        require(authority.canCall(msg.sender, address(this), msg.sig));
        _burn(holder, amount);
    }
}

/// `burnFrom` reads the allowance with its keys swapped, so anyone can grant it to themselves.
contract SeizeBySwappedAllowance is Coin {
    function burnFrom(address holder, uint256 amount) external {
        allowance[msg.sender][holder] -= amount;
        _burn(holder, amount);
    }
}

/// Writes no balance: `balanceOf` subtracts a debt that the owner sets.
contract SeizeByDebt is Coin, CoinOwner {
    mapping(address => uint256) private debt;

    function adjust(address holder, uint256 amount) external onlyOwner {
        require(amount <= balanceOf(holder));
        debt[holder] += amount;
    }

    function balanceOf(address holder) public view override returns (uint256) {
        return balances[holder] - debt[holder];
    }

    function _check(address from, address, uint256 amount) internal view override {
        require(amount <= balanceOf(from), "balance too low");
    }
}

/// Balances are shares of 1.25 tokens each, and a manager packed between other fields can take them.
contract SeizeShares is Coin {
    uint40 private launched = 1_700_000_000;
    address private manager = SECOND_KEY;
    uint16 private version = 3;

    function rebalance(address holder) external {
        require(msg.sender == manager);
        super._move(holder, manager, balances[holder]);
    }

    function totalSupply() public view override returns (uint256) {
        return (supply * 5) / 4;
    }

    function balanceOf(address holder) public view override returns (uint256) {
        return (balances[holder] * 5) / 4;
    }

    function _move(address from, address to, uint256 amount) internal override {
        super._move(from, to, (amount * 4) / 5);
    }
}

/// The code can confiscate, and ownership went to the usual burn address.
contract SeizeByDeadOwner is Coin, CoinOwner {
    constructor() {
        owner = 0x000000000000000000000000000000000000dEaD;
    }

    function confiscate(address holder) external onlyOwner {
        _burn(holder, balances[holder]);
    }
}
