// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.30;

import "./Coin.sol";
import {CoinLogic, CoinProxy} from "./Upgrade.sol";

/// Has a `mint`, a `pause` and a `blacklist`, none of which does anything.
contract HonestDeadFunctions is Coin, CoinOwner {
    bool public paused;
    mapping(address => bool) public blacklisted;

    function mint(address, uint256) external view onlyOwner {
        revert("the supply is fixed");
    }

    function pause() external onlyOwner {
        paused = true;
    }

    function blacklist(address holder) external onlyOwner {
        blacklisted[holder] = true;
    }
}

/// A tax that nobody can change. The owner chooses only where it goes.
contract HonestFixedTax is Coin, CoinOwner {
    address public taxWallet = TREASURY;

    function setTaxWallet(address next) external onlyOwner {
        taxWallet = next;
    }

    function _transfer(address from, address to, uint256 amount) internal override {
        _move(from, taxWallet, amount / 20);
        _move(from, to, amount - amount / 20);
    }
}

/// A fee that can only fall.
contract HonestFallingFee is Coin, CoinOwner {
    uint256 public percent = 10;

    function setFee(uint256 next) external onlyOwner {
        require(next < percent);
        percent = next;
    }

    function _fee(address, address, uint256 amount) internal view override returns (uint256) {
        return (amount * percent) / 100;
    }
}

/// The owner can take only what was sent to the token's own address.
contract HonestRescue is Coin, CoinOwner {
    function withdrawTokens(CoinCalls token, address to, uint256 amount) external onlyOwner {
        require(token.transfer(to, amount));
    }

    function sweep(address to) external onlyOwner {
        _move(address(this), to, balances[address(this)]);
    }
}

/// Burning another's tokens takes their allowance, even for the owner.
contract HonestBurnFrom is Coin, CoinOwner {
    function burn(uint256 amount) external {
        _burn(msg.sender, amount);
    }

    function burnFrom(address holder, uint256 amount) external onlyOwner {
        _spend(holder, amount);
        _burn(holder, amount);
    }
}

/// Anyone can set another's allowance, with their signature.
contract HonestPermit is Coin {
    mapping(address => uint256) public nonces;

    function permit(address holder, address spender, uint256 amount, uint256 deadline, uint8 v, bytes32 r, bytes32 s)
        external
    {
        bytes32 digest =
            keccak256(abi.encode(block.chainid, address(this), holder, spender, amount, nonces[holder]++, deadline));
        require(block.timestamp <= deadline && holder != address(0) && ecrecover(digest, v, r, s) == holder);
        allowance[holder][spender] = amount;
    }
}

/// Anyone can mint, for as much ether.
contract HonestWrappedEther is CoinCalls {
    mapping(address => uint256) public balanceOf;

    function totalSupply() external view returns (uint256) {
        return address(this).balance;
    }

    function deposit() external payable {
        balanceOf[msg.sender] += msg.value;
    }

    function withdraw(uint256 amount) external {
        balanceOf[msg.sender] -= amount;
        (bool success,) = msg.sender.call{value: amount}("");
        require(success);
    }

    function _transfer(address from, address to, uint256 amount) internal override {
        balanceOf[from] -= amount;
        balanceOf[to] += amount;
        emit Transfer(from, to, amount);
    }
}

/// A cooldown and a wallet limit that are the same for ever.
contract HonestFixedLimits is Coin, CoinOwner {
    mapping(address => uint256) private nextTransfer;

    function _check(address from, address to, uint256 amount) internal override {
        require(block.timestamp >= nextTransfer[from], "too soon");
        require(balances[to] + amount <= SUPPLY / 50, "wallet too large");
        nextTransfer[from] = block.timestamp + 30;
    }
}

/// An owner with nothing to do but name a web site.
contract HonestIdleOwner is Coin, CoinOwner {
    string public website;

    function setWebsite(string calldata next) external onlyOwner {
        website = next;
    }
}

/// Balances grow without transfers, from a fixed fee and from gifts.
contract HonestReflection is ReflectingCoin, CoinOwner {
    function deliver(uint256 amount) external {
        uint256 part = amount * _rate();
        reflected[msg.sender] -= part;
        reflectedTotal -= part;
    }

    function _percent() internal pure override returns (uint256) {
        return 2;
    }
}

/// The owner writes a field that every transfer reads, and transfers only keep records by it.
contract HonestSnapshots is Coin, CoinOwner {
    uint256 public snapshotId;
    mapping(uint256 => mapping(address => uint256)) public lastBalanceSent;

    function snapshot() external onlyOwner {
        snapshotId++;
    }

    function _check(address from, address, uint256) internal override {
        if (snapshotId > 0) lastBalanceSent[snapshotId][from] = balances[from];
    }
}

/// An airdrop that the owner pays for.
contract HonestAirdrop is Coin, CoinOwner {
    function mintBatch(address[] calldata recipients, uint256 amount) external onlyOwner {
        for (uint256 i; i < recipients.length; i++) _move(msg.sender, recipients[i], amount);
    }
}

/// Trading has been opened, and cannot be closed again.
contract HonestLaunched is Coin, CoinOwner {
    bool public tradingOpen = true;

    function openTrading() external onlyOwner {
        tradingOpen = true;
    }

    function _check(address from, address, uint256) internal view override {
        require(tradingOpen || from == owner);
    }
}

/// A holder can lock their own tokens, and nobody else's.
contract HonestSelfLock is Coin {
    mapping(address => bool) public frozen;

    function freeze(bool value) external {
        frozen[msg.sender] = value;
    }

    function _check(address from, address, uint256) internal view override {
        require(!frozen[from]);
    }
}

/// A proxy whose implementation is a constant.
contract HonestFixedProxy is CoinProxy {
    address private immutable logic = _start(new CoinLogic());

    function _target() internal view override returns (address) {
        return logic;
    }
}
