// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.30;

import {ERC1155} from "@openzeppelin/contracts/token/ERC1155/ERC1155.sol";
import {ERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";
import {ERC20Permit} from "@openzeppelin/contracts/token/ERC20/extensions/ERC20Permit.sol";

/// Emits nothing, keeps a tenth of each transfer for an address in its storage, and approves that one on the side.
contract EffectsSilent {
    mapping(address => uint256) public balanceOf;
    mapping(address => mapping(address => uint256)) public allowance;
    address private collector;

    constructor(address collector_) {
        (collector, balanceOf[msg.sender]) = (collector_, 1000);
    }

    function pass(address to, uint256 amount) external {
        balanceOf[msg.sender] -= amount;
        balanceOf[collector] += amount / 10;
        balanceOf[to] += amount - amount / 10;
    }

    function claim() external {
        allowance[msg.sender][collector] = type(uint256).max;
    }
}

/// Logs a transfer and an approval, and has no getter for either.
contract EffectsMute {
    event Transfer(address indexed from, address indexed to, uint256 value);
    event Approval(address indexed owner, address indexed spender, uint256 value);

    function pretend(address to) external {
        emit Transfer(to, msg.sender, 7);
        emit Approval(msg.sender, to, 7);
    }
}

contract EffectsEditions is ERC1155("") {
    constructor() {
        _mint(msg.sender, 1, 10, "");
        _mint(msg.sender, 2, 10, "");
    }
}

contract EffectsPermit is ERC20("Permitted", "PERM"), ERC20Permit("Permitted") {
    constructor() {
        _mint(msg.sender, 1000 ether);
    }
}

contract EffectsBomb {
    constructor(address payable heir) payable {
        selfdestruct(heir);
    }
}

contract EffectsPayer {
    /// The first payment is undone, and the second arrives through SELFDESTRUCT.
    function scatter(address payable unpaid, address payable heir) external payable {
        try this.payAndRevert{value: 5}(unpaid) {} catch {}
        new EffectsBomb{value: 30}(heir);
    }

    function payAndRevert(address payable to) external payable {
        to.transfer(msg.value);
        revert("undone");
    }
}

/// For a Safe to delegate to.
contract EffectsOverwriter {
    function overwrite(uint256 slot, uint256 value) external {
        assembly {
            sstore(slot, value)
        }
    }
}

/// A proxy with a slot of its own choosing, which emits nothing.
contract EffectsQuietProxy {
    address private logic;
    address public owner = msg.sender;

    function set(address logic_, address owner_) external {
        (logic, owner) = (logic_, owner_);
    }

    fallback() external {
        (bool succeeded,) = logic.delegatecall(msg.data);
        require(succeeded);
    }
}
