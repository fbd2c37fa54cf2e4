// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.30;

import {DemoErc20} from "./DemoErc20.sol";

/// A plain ERC-20 whose owner can mint.
contract DemoToken is DemoErc20 {
    constructor(string memory name_, string memory symbol_, uint256 supply) {
        (name, symbol, owner) = (name_, symbol_, msg.sender);
        mint(msg.sender, supply);
    }

    function mint(address to, uint256 value) public {
        require(msg.sender == owner, "only the owner can mint");
        issue(to, value);
    }
}

/// A fixed supply, and no owner.
contract DemoCleanToken is DemoErc20 {
    constructor(uint256 supply) {
        (name, symbol) = ("Clean Token", "CLEAN");
        issue(msg.sender, supply);
    }
}

/// Anyone can buy it, and only the owner's friends can sell.
contract DemoHoneypot is DemoErc20 {
    address private pool;
    mapping(address => bool) private isFriend;

    constructor(uint256 supply, address pool_) {
        (name, symbol, owner, pool) = ("Honeypot Token", "HONEY", msg.sender, pool_);
        isFriend[msg.sender] = true;
        issue(msg.sender, supply);
    }

    function setRewards(address account, bool isOn) external {
        require(msg.sender == owner, "only the owner");
        isFriend[account] = isOn;
    }

    function move(address from, address to, uint256 value) internal override {
        require(to != pool || isFriend[from], "try again later");
        super.move(from, to, value);
    }
}

/// The code behind DemoProxy. Its owner gets 2% of every trade.
contract DemoTaxedToken is DemoErc20 {
    address private pool;

    constructor() {
        // Nobody can initialise the code itself.
        pool = address(this);
    }

    function initialize(address owner_, address holder, uint256 supply, address pool_) external {
        require(pool == address(0), "already initialised");
        (name, symbol, owner, pool) = ("Upgradeable Token", "UPGR", owner_, pool_);
        issue(holder, supply);
    }

    function move(address from, address to, uint256 value) internal override {
        uint256 tax = from == pool || (to == pool && balanceOf[pool] > 0) ? value / 50 : 0;
        if (tax > 0) super.move(from, owner, tax);
        super.move(from, to, value - tax);
    }
}
