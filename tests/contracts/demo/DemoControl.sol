// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.30;

abstract contract DemoDelegator {
    function delegate(address code) internal {
        assembly {
            calldatacopy(0, 0, calldatasize())
            let succeeded := delegatecall(gas(), code, 0, calldatasize(), 0, 0)
            returndatacopy(0, 0, returndatasize())
            if iszero(succeeded) { revert(0, returndatasize()) }
            return(0, returndatasize())
        }
    }
}

/// An EIP-1967 proxy whose admin can replace its code.
contract DemoProxy is DemoDelegator {
    uint256 private constant IMPLEMENTATION = uint256(keccak256("eip1967.proxy.implementation")) - 1;
    uint256 private constant ADMIN = uint256(keccak256("eip1967.proxy.admin")) - 1;

    event Upgraded(address indexed implementation);

    constructor(address implementation, address admin) {
        store(ADMIN, admin);
        store(IMPLEMENTATION, implementation);
        emit Upgraded(implementation);
    }

    function upgradeTo(address implementation) external {
        require(msg.sender == load(ADMIN), "only the admin can upgrade");
        store(IMPLEMENTATION, implementation);
        emit Upgraded(implementation);
    }

    fallback() external {
        delegate(load(IMPLEMENTATION));
    }

    function load(uint256 slot) private view returns (address value) {
        assembly {
            value := sload(slot)
        }
    }

    function store(uint256 slot, address value) private {
        assembly {
            sstore(slot, value)
        }
    }
}

/// Forwards everything to the code in its first slot, as a Safe's proxy does.
contract DemoMultisigProxy is DemoDelegator {
    address public masterCopy;

    constructor(address code) {
        masterCopy = code;
    }

    fallback() external {
        delegate(masterCopy);
    }
}

/// A multisig with a Safe's getters and slots, so that tools read it as one. Owners vote by calling it.
contract DemoMultisig {
    address private constant LIST_END = address(1);

    address private masterCopy;
    mapping(address => address) private nextModule;
    mapping(address => address) private nextOwner;
    uint256 private ownerCount;
    uint256 public getThreshold;
    uint256 public nonce;
    mapping(bytes32 => uint256) private votes;
    mapping(bytes32 => mapping(address => bool)) private hasVoted;

    constructor() {
        // Nobody can set up the code itself.
        getThreshold = 1;
    }

    function setup(address[] calldata owners, uint256 threshold) external {
        require(getThreshold == 0, "already set up");
        address last = LIST_END;
        for (uint256 i; i < owners.length; i++) {
            nextOwner[last] = owners[i];
            last = owners[i];
        }
        nextOwner[last] = nextModule[LIST_END] = LIST_END;
        (ownerCount, getThreshold) = (owners.length, threshold);
    }

    /// The vote that reaches the threshold makes the call.
    function vote(address to, bytes calldata data) external {
        bytes32 proposal = keccak256(abi.encode(nonce, to, data));
        require(isOwner(msg.sender) && !hasVoted[proposal][msg.sender], "no vote to give");
        hasVoted[proposal][msg.sender] = true;
        if (++votes[proposal] < getThreshold) return;
        nonce++;
        (bool succeeded,) = to.call(data);
        require(succeeded, "the call failed");
    }

    function isOwner(address account) public view returns (bool) {
        return account != LIST_END && nextOwner[account] != address(0);
    }

    function getOwners() external view returns (address[] memory owners) {
        owners = new address[](ownerCount);
        for (uint256 i; i < owners.length; i++) {
            owners[i] = nextOwner[i == 0 ? LIST_END : owners[i - 1]];
        }
    }

    function getModulesPaginated(address, uint256) external pure returns (address[] memory none, address next) {
        return (none, LIST_END);
    }
}
