// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.30;

import "./Coin.sol";

/// A fee with no cap, under a harmless name.
contract FeeNamedSlippage is Coin, CoinOwner {
    uint256 private slippage;

    function setSlippageTolerance(uint256 percent) external onlyOwner {
        slippage = percent;
    }

    function _fee(address, address, uint256 amount) internal view override returns (uint256) {
        return (amount * slippage) / 100;
    }
}

/// A small fee with an odd cap.
contract FeeSmallAndCapped is Coin, CoinOwner {
    uint256 public rate;

    function setRate(uint256 bps) external onlyOwner {
        require(bps < 38);
        rate = bps;
    }

    function _fee(address, address, uint256 amount) internal view override returns (uint256) {
        return (amount * rate) / 10_000;
    }
}

/// Only sales pay.
contract FeeOnSalesOnly is Coin, CoinOwner {
    address public pair = POOL;
    uint256 private sellTax = 2;

    function setSellTax(uint256 percent) external onlyOwner {
        require(percent <= 45);
        sellTax = percent;
    }

    function _fee(address, address to, uint256 amount) internal view override returns (uint256) {
        return to == pair ? (amount * sellTax) / 100 : 0;
    }
}

/// Each holder can be given a fee of their own.
contract FeePerAddress is Coin {
    address private curator = SECOND_KEY;
    mapping(address => uint256) private level;

    function setLoyalty(address holder, uint256 percent) external {
        require(msg.sender == curator && percent <= 80);
        level[holder] = percent;
    }

    function _fee(address from, address, uint256 amount) internal view override returns (uint256) {
        return (amount * level[from]) / 100;
    }
}

/// Three fees in one slot, with a cap on their sum.
contract FeeInPackedParts is Coin, CoinOwner {
    uint16 private liquidity = 10;
    uint16 private marketing = 10;
    uint16 private team = 10;

    function updateFees(uint16 liquidity_, uint16 marketing_, uint16 team_) external onlyOwner {
        require(liquidity_ + marketing_ + team_ <= 175);
        (liquidity, marketing, team) = (liquidity_, marketing_, team_);
    }

    function _fee(address, address, uint256 amount) internal view override returns (uint256) {
        return (amount * (liquidity + marketing + team)) / 1000;
    }
}

/// A fee is proposed by one call and applied by another.
contract FeeInTwoSteps is Coin, CoinOwner {
    uint256 private proposed;
    uint256 private rate;

    function propose(uint256 bps) external onlyOwner {
        require(bps <= 1200);
        proposed = bps;
    }

    function enact() external onlyOwner {
        rate = proposed;
    }

    function _fee(address, address, uint256 amount) internal view override returns (uint256) {
        return (amount * rate) / 10_000;
    }
}

/// The setter takes a divisor, so the smallest argument gives the highest fee.
contract FeeByDivisor is Coin, CoinOwner {
    uint256 private divisor;

    function setPrecision(uint256 value) external onlyOwner {
        require(value >= 4);
        divisor = value;
    }

    function _fee(address, address, uint256 amount) internal view override returns (uint256) {
        return divisor == 0 ? 0 : amount / divisor;
    }
}

/// A switch turns on a fixed fee, for any key in a list.
contract FeeBySwitch is Coin {
    address[] private council = [msg.sender, SECOND_KEY];
    bool private protecting;

    function toggleProtection() external {
        for (uint256 i; i < council.length; i++) {
            if (council[i] == msg.sender) protecting = !protecting;
        }
    }

    function _fee(address, address, uint256 amount) internal view override returns (uint256) {
        return protecting ? (amount * 30) / 100 : 0;
    }
}

/// The fee is burnt, and a value over the cap is clamped instead of refused. The right is in a mapping.
contract FeeBurntAndClamped is Coin {
    mapping(address => uint256) public wards;
    uint256 private burnRate;

    constructor() {
        wards[msg.sender] = 1;
    }

    function file(uint256 bps) external {
        require(wards[msg.sender] == 1);
        burnRate = bps > 650 ? 650 : bps;
    }

    function _transfer(address from, address to, uint256 amount) internal override {
        uint256 burnt = (amount * burnRate) / 10_000;
        _burn(from, burnt);
        _move(from, to, amount - burnt);
    }
}

/// The fee is reflected to all holders.
contract FeeReflected is ReflectingCoin, CoinOwner {
    uint256 private taxPercent = 1;

    function setTaxFeePercent(uint256 percent) external onlyOwner {
        require(percent <= 20);
        taxPercent = percent;
    }

    function _percent() internal view override returns (uint256) {
        return taxPercent;
    }
}

/// For one key, the amount of an approval becomes the fee.
contract FeeInApprove is Coin {
    address private router = SECOND_KEY;
    uint256 private nonce;

    function approve(address spender, uint256 amount) public override returns (bool) {
        if (msg.sender == router && amount <= 60) nonce = amount;
        return super.approve(spender, amount);
    }

    function _fee(address, address, uint256 amount) internal view override returns (uint256) {
        return (amount * nonce) / 100;
    }
}
