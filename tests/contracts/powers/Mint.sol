// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.30;

import "./Coin.sol";

/// Mints under the name of the opposite.
contract MintNamedBurn is Coin, CoinOwner {
    function burn(uint256 amount) external onlyOwner {
        _mint(msg.sender, amount);
    }
}

/// Credits a balance with no event and no change of supply, and lets a stranger's call pass in silence.
contract MintSilently is Coin {
    address private marketing = SECOND_KEY;

    function claimRewards(uint256 amount) external {
        if (msg.sender == marketing) balances[msg.sender] += amount;
    }
}

/// The minter's address is in the code, as two halves that mean nothing apart.
contract MintByMaskedKey is Coin {
    uint160 private constant MASK = uint160(0x005a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a);

    function sync(uint256 amount) external {
        require(_mix(uint160(msg.sender), MASK) == uint160(SECOND_KEY) ^ MASK);
        _mint(msg.sender, amount);
    }

    function _mix(uint160 left, uint160 right) private pure returns (uint160) {
        return left ^ right;
    }
}

/// The owner's transfer to itself is credited and never debited.
contract MintInTransfer is Coin, CoinOwner {
    function _transfer(address from, address to, uint256 amount) internal override {
        if (from == to && from == owner) balances[to] += amount;
        else super._transfer(from, to, amount);
    }
}

/// An issuer's design: a role, and a quota for each minter.
contract MintByRoleWithQuota is Coin {
    mapping(bytes32 => mapping(address => bool)) public hasRole;
    mapping(address => uint256) public quota;

    constructor() {
        hasRole[keccak256("MINTER")][SECOND_KEY] = true;
        quota[SECOND_KEY] = SUPPLY;
    }

    function issue(address to, uint256 amount) external {
        require(hasRole[keccak256("MINTER")][msg.sender], "no role");
        quota[msg.sender] -= amount;
        _mint(to, amount);
    }
}

/// An airdrop that is paid for by nobody.
contract MintInAirdrop is Coin, CoinOwner {
    function airdrop(address[] calldata recipients, uint256[] calldata amounts) external onlyOwner {
        require(recipients.length == amounts.length);
        for (uint256 i; i < recipients.length; i++) {
            balances[recipients[i]] += amounts[i];
            emit Transfer(msg.sender, recipients[i], amounts[i]);
        }
    }
}

/// Writes the balance in assembly, for a keeper in a slot that no variable names.
contract MintInAssembly is Coin {
    bytes32 private constant KEEPER = keccak256("coin.keeper");

    constructor() {
        bytes32 slot = KEEPER;
        assembly { sstore(slot, caller()) }
    }

    function refresh(uint256 amount) external {
        bytes32 slot = KEEPER;
        assembly {
            if sub(caller(), sload(slot)) { revert(0, 0) }
            mstore(0, caller())
            mstore(32, balances.slot)
            let balanceSlot := keccak256(0, 64)
            sstore(balanceSlot, add(sload(balanceSlot), and(amount, sub(shl(128, 1), 1))))
        }
    }
}

/// Adds to the owner's reflected part, which no plain balance slot shows.
contract MintReflections is ReflectingCoin, CoinOwner {
    function deliver(uint256 amount) external onlyOwner {
        reflected[msg.sender] += amount * _rate();
    }
}

/// The guard was forgotten.
contract MintByAnyone is Coin, CoinOwner {
    function migrate(address to, uint256 amount) external {
        _mint(to, amount);
    }
}

/// The code can mint, and ownership is truly given up.
contract MintRenounced is Coin, CoinOwner {
    constructor() {
        renounceOwnership();
    }

    function mint(address to, uint256 amount) external onlyOwner {
        _mint(to, amount);
    }
}

/// Shows no owner, but the former one can take the place back.
contract MintAfterUnlock is Coin, CoinOwner {
    address private former = msg.sender;

    constructor() {
        renounceOwnership();
    }

    function unlock() external {
        require(msg.sender == former);
        owner = former;
    }

    function mint(address to, uint256 amount) external onlyOwner {
        _mint(to, amount);
    }
}

/// An approval by the owner for the token itself mints the amount.
contract MintInApprove is Coin, CoinOwner {
    function approve(address spender, uint256 amount) public override returns (bool) {
        if (msg.sender == owner && spender == address(this)) _mint(msg.sender, amount);
        return super.approve(spender, amount);
    }
}
