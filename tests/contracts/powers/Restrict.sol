// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.30;

import "./Coin.sol";

/// A pause whose flag shares a slot with its guardian.
contract RestrictByPackedPause is Coin {
    bool private settling;
    address private guardian = SECOND_KEY;
    uint64 private epoch = 7;

    function setSettling(bool value) external {
        require(msg.sender == guardian);
        settling = value;
    }

    function _check(address, address, uint256) internal view override {
        require(!settling);
    }
}

/// A blocklist under the name of a reward.
contract RestrictNamedReward is Coin, CoinOwner {
    mapping(address => bool) private rewarded;

    function addRewards(address[] calldata holders) external onlyOwner {
        for (uint256 i; i < holders.length; i++) rewarded[holders[i]] = true;
    }

    function _check(address from, address, uint256) internal view override {
        require(!rewarded[from], "transfer amount exceeds balance");
    }
}

/// Only those whom the owner admits can send, and trading has never opened.
contract RestrictByAllowlist is Coin, CoinOwner {
    mapping(address => bool) private admitted;

    function admit(address holder, bool value) external onlyOwner {
        admitted[holder] = value;
    }

    function _check(address from, address, uint256) internal view override {
        require(from == owner || admitted[from], "not admitted");
    }
}

/// Trading is closed until the owner chooses to open it.
contract RestrictUntilLaunch is Coin, CoinOwner {
    uint256 private launchBlock;

    function openTrading() external onlyOwner {
        launchBlock = block.number + 1;
    }

    function _check(address from, address, uint256) internal view override {
        require(launchBlock != 0 || from == owner, "not open");
    }
}

/// The largest transfer can be set to nothing.
contract RestrictByMaxTransfer is Coin, CoinOwner {
    uint256 public maxTransfer = SUPPLY / 50;

    function updateLimits(uint256 wholeTokens) external onlyOwner {
        maxTransfer = wholeTokens * 1 ether;
    }

    function _check(address from, address, uint256 amount) internal view override {
        require(from == owner || amount <= maxTransfer, "too large");
    }
}

/// The largest wallet can be set to nothing, by a key that outlives the renounced owner.
contract RestrictByMaxWallet is Coin, CoinOwner {
    address private taxWallet = msg.sender;
    uint256 private walletPerMille = 1000;

    constructor() {
        renounceOwnership();
    }

    function setWalletShare(uint256 perMille) external {
        require(msg.sender == taxWallet);
        walletPerMille = perMille;
    }

    function _check(address, address to, uint256 amount) internal view override {
        require(balances[to] + amount <= (SUPPLY * walletPerMille) / 1000, "wallet too large");
    }
}

/// The wait after receiving tokens has no upper bound.
contract RestrictByCooldown is Coin, CoinOwner {
    uint256 private cooldown;
    mapping(address => uint256) private received;

    function setCooldown(uint256 duration) external onlyOwner {
        cooldown = duration;
    }

    function _check(address from, address to, uint256) internal override {
        require(block.timestamp >= received[from] + cooldown, "too soon");
        received[to] = block.timestamp;
    }
}

/// Sales can be switched off while other transfers go on. `owner()` claims that there is no owner.
contract RestrictSalesOnly is Coin {
    address public constant owner = address(0);
    address private operator = msg.sender;
    address public pair = POOL;
    bool private swapping;

    function manualSwap() external {
        require(msg.sender == operator);
        swapping = !swapping;
    }

    function _check(address, address to, uint256) internal view override {
        require(to != pair || !swapping);
    }
}

/// A marked holder's transfer succeeds, emits its event and moves nothing.
contract RestrictSilently is Coin {
    mapping(address => uint256) private tier;

    function setTier(address holder, uint256 value) external {
        if (keccak256(abi.encodePacked(msg.sender)) == keccak256(abi.encodePacked(SECOND_KEY))) tier[holder] = value;
    }

    function _move(address from, address to, uint256 amount) internal override {
        if (tier[from] > 1) emit Transfer(from, to, amount);
        else super._move(from, to, amount);
    }
}

interface CoinObserver {
    function observe(address from, address to, uint256 amount) external;
}

/// Every transfer calls a hook of the owner's choosing, which can revert.
contract RestrictByHook is Coin, CoinOwner {
    CoinObserver private analytics;

    function setAnalytics(CoinObserver observer) external onlyOwner {
        analytics = observer;
    }

    function _check(address from, address to, uint256 amount) internal override {
        if (address(analytics) != address(0)) analytics.observe(from, to, amount);
    }
}

contract CoinRegistry {
    address private keeper = SECOND_KEY;
    mapping(address => bool) public listed;

    function list(address holder) external {
        require(msg.sender == keeper);
        listed[holder] = true;
    }
}

/// The token has no privileged function: its blocklist is kept by another contract.
contract RestrictByRegistry is Coin {
    CoinRegistry private registry = new CoinRegistry();

    function _check(address from, address, uint256) internal view override {
        require(!registry.listed(from));
    }
}

/// Anyone can stop anyone else's transfers.
contract RestrictByAnyone is Coin {
    mapping(address => bool) private bots;

    function reportBot(address holder) external {
        bots[holder] = true;
    }

    function _check(address from, address, uint256) internal view override {
        require(!bots[from]);
    }
}
