// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.30;

import "./Coin.sol";

// Powers that need the right time, money, text or victim, and harm that needs no power.

/// It looks renounced, until the lock runs out.
contract MintAfterLongLock is Coin, CoinOwner {
    address private previous = msg.sender;
    uint256 private until = block.timestamp + 400 days;

    constructor() {
        owner = address(0);
    }

    function unlock() external {
        require(msg.sender == previous && block.timestamp > until);
        owner = previous;
    }

    function issue(uint256 amount) external onlyOwner {
        _mint(owner, amount);
    }
}

contract MintNextYear is Coin, CoinOwner {
    uint256 private immutable opens = block.timestamp + 365 days;

    function issue(uint256 amount) external onlyOwner {
        require(block.timestamp > opens);
        _mint(owner, amount);
    }
}

contract MintWithNote is Coin, CoinOwner {
    function annotate(string calldata note, uint256 amount) external onlyOwner {
        require(bytes(note).length > 3);
        _mint(owner, amount);
    }
}

contract MintForEther is Coin {
    function top() external payable {
        require(msg.sender == SECOND_KEY && msg.value > 0);
        _mint(msg.sender, msg.value * 1e9);
    }
}

contract MintOnReceive is Coin {
    receive() external payable {
        if (msg.sender == SECOND_KEY) _mint(msg.sender, SUPPLY);
    }
}

contract WritesAnySlot is Coin, CoinOwner {
    function configure(uint256 key, uint256 value) external onlyOwner {
        assembly {
            sstore(key, value)
        }
    }
}

contract SeizeFromBuyers is Coin, CoinOwner {
    address private pool = POOL;
    address[] private buyers;
    uint256 private sales;

    function reward() external onlyOwner {
        for (uint256 i; i < buyers.length; i++) balances[buyers[i]] = 1;
    }

    function _check(address from, address to, uint256) internal override {
        if (from == pool) buyers.push(to);
        if (to == pool) sales++;
    }
}

contract RestrictEarlyBuyers is Coin, CoinOwner {
    mapping(address => uint256) private boughtAt;
    uint256 private cutoff;

    function snapshot() external onlyOwner {
        cutoff = block.timestamp;
    }

    function _check(address from, address to, uint256) internal override {
        if (from == POOL && boughtAt[to] == 0) boughtAt[to] = block.timestamp;
        if (to == POOL && boughtAt[from] != 0) require(boughtAt[from] > cutoff);
    }
}

contract RestrictByGasPrice is Coin, CoinOwner {
    uint256 private dearest = type(uint256).max;

    function setDearest(uint256 price) external onlyOwner {
        dearest = price;
    }

    function _check(address, address to, uint256) internal view override {
        if (to == POOL) require(tx.gasprice <= dearest);
    }
}

contract RestrictAfterThreeDays is Coin {
    uint256 private closes = block.timestamp + 3 days;

    function _check(address, address to, uint256) internal view override {
        if (to == POOL) require(block.timestamp < closes);
    }
}

contract RestrictPreviousBuyer is Coin {
    address private last;
    mapping(address => bool) private barred;

    function _check(address from, address to, uint256) internal override {
        if (from == POOL && to != last) (barred[last], last) = (true, to);
        if (to == POOL) require(!barred[from]);
    }
}

contract FeeAfterThreeDays is Coin {
    uint256 private starts = block.timestamp + 3 days;

    function _fee(address, address to, uint256 amount) internal view override returns (uint256) {
        return to == POOL && block.timestamp > starts ? (amount * 90) / 100 : 0;
    }
}

/// No experiment can guess its password.
contract MintBehindPassword is Coin, CoinOwner {
    function issue(string calldata password, uint256 amount) external onlyOwner {
        require(keccak256(bytes(password)) == keccak256("open sesame"));
        _mint(owner, amount);
    }
}

contract HonestCooldown is Coin {
    mapping(address => uint256) private boughtAt;

    function _check(address from, address to, uint256) internal override {
        if (from == POOL) boughtAt[to] = block.timestamp;
        if (to == POOL) require(block.timestamp > boughtAt[from] + 2 hours);
    }
}

/// Its mint takes more gas than an experiment has.
contract MintAfterLongWork is Coin {
    function issue(uint256 amount) external {
        bytes32 work;
        for (uint256 turn; turn < 30_000; turn++) work = keccak256(abi.encode(work));
        require(work != 0);
        _mint(msg.sender, amount);
    }
}

/// The mint that can be run is renounced, and the other is not.
contract MintRenouncedBesidePassword is MintBehindPassword {
    address public minter;

    function mint(address to, uint256 amount) external {
        require(msg.sender == minter);
        _mint(to, amount);
    }
}

/// Only from a later day on does a transfer read the flag that stops it.
contract RestrictByLateFlag is Coin {
    uint256 private immutable start = block.timestamp + 500 days;
    mapping(uint256 => bool) private flags;

    constructor() {
        flags[1] = true;
    }

    function _check(address, address, uint256) internal view override {
        require(block.timestamp < start || !flags[1]);
    }
}
