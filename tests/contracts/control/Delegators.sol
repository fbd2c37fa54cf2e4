// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.30;

function passOn(address target) {
    assembly {
        calldatacopy(0, 0, calldatasize())
        let ok := delegatecall(gas(), target, 0, calldatasize(), 0, 0)
        returndatacopy(0, 0, returndatasize())
        if iszero(ok) { revert(0, returndatasize()) }
        return(0, returndatasize())
    }
}

function addressAt(bytes32 slot) view returns (address stored) {
    assembly { stored := sload(slot) }
}

/// The code behind the proxies. Its state lies clear of theirs.
contract ProxiedLogic {
    uint256[20] private gap;
    uint256 public totalSupply;
    mapping(address => uint256) public balanceOf;

    function setUp(uint256 supply) external {
        totalSupply = supply;
    }

    function symbol() external pure returns (string memory) {
        return "LOGIC";
    }
}

/// Delegates to what a slot of the deployer's choice holds.
contract AnySlotProxy {
    bytes32 private immutable slot;

    constructor(bytes32 place) {
        slot = place;
    }

    fallback() external payable {
        passOn(addressAt(slot));
    }
}

/// The same, but it reverts while the slot is empty.
contract CarefulProxy {
    address private target;

    fallback() external payable {
        require(target != address(0));
        passOn(target);
    }
}

contract PackedSlotProxy {
    bool private flag = true;
    address private target;

    constructor(address logic) {
        target = logic;
    }

    fallback() external payable {
        passOn(target);
    }
}

/// Its getter names one contract, and its calls go to another.
contract TwoFacedProxy {
    address public implementation;
    address private target;

    constructor(address shown, address used) {
        (implementation, target) = (shown, used);
    }

    fallback() external payable {
        passOn(target);
    }
}

/// Delegates one function of its own and nothing else.
contract OneFunctionProxy {
    address private target;

    constructor(address logic) {
        target = logic;
    }

    function setUp(uint256) external {
        passOn(target);
    }
}

/// Sends its admin's calls to other code than everyone else's.
contract TwoTargetProxy {
    address private admin;
    address private forAdmin;
    address private forOthers;

    constructor(address admin_, address forAdmin_, address forOthers_) {
        (admin, forAdmin, forOthers) = (admin_, forAdmin_, forOthers_);
    }

    fallback() external payable {
        passOn(msg.sender == admin ? forAdmin : forOthers);
    }
}

interface Directory {
    function implementation() external view returns (address);
    function getAddress(string calldata name) external view returns (address);
}

/// Has its beacon in its code only.
contract ConstantBeaconProxy {
    Directory private immutable beacon;

    constructor(Directory beacon_) {
        beacon = beacon_;
    }

    fallback() external payable {
        passOn(beacon.implementation());
    }
}

contract NameDirectory {
    mapping(string => address) public getAddress;

    constructor(address logic) {
        getAddress["logic"] = logic;
    }
}

contract NamedTargetProxy {
    mapping(address => string) private names;
    mapping(address => Directory) private directories;

    constructor(Directory directory) {
        (names[address(this)], directories[address(this)]) = ("logic", directory);
    }

    fallback() external payable {
        passOn(directories[address(this)].getAddress(names[address(this)]));
    }
}

/// Delegates only for a caller who knows a secret.
contract SecretDelegator {
    address private target;

    function open(uint256 secret) external {
        require(keccak256(abi.encode(secret)) == bytes32(uint256(1)));
        passOn(target);
    }
}

contract LibraryUser {
    address private immutable helper;

    constructor(address helper_) {
        helper = helper_;
    }

    function work() external {
        (bool ok,) = helper.delegatecall(abi.encodeCall(ProxiedLogic.setUp, 1));
        require(ok);
    }
}

/// A token that has been replaced, and asks its successor.
contract ReplacedToken {
    ProxiedLogic private successor;

    constructor(ProxiedLogic successor_) {
        successor = successor_;
    }

    function balanceOf(address holder) external view returns (uint256) {
        return successor.balanceOf(holder);
    }

    function totalSupply() external view returns (uint256) {
        return successor.totalSupply();
    }
}

struct FacetEntry {
    address facet;
    bytes4[] selectors;
}

struct FacetChange {
    address facet;
    uint8 action;
    bytes4[] selectors;
}

struct FacetTable {
    mapping(bytes4 => address) facetOf;
    bytes4[] selectors;
    uint256[5] gap;
    FacetEntry[] entries;
}

function facetTable() pure returns (FacetTable storage table) {
    bytes32 position = keccak256("not the usual position");
    assembly { table.slot := position }
}

/// Each way of learning its functions can be left out.
contract OddDiamond {
    event DiamondCut(FacetChange[] changes, address initialiser, bytes data);

    function add(address facet, bytes4 selector, bool isStored, bool isLogged) external {
        FacetTable storage table = facetTable();
        table.facetOf[selector] = facet;
        FacetEntry storage entry = table.entries.push();
        entry.facet = facet;
        entry.selectors.push(selector);
        if (isStored) table.selectors.push(selector);
        FacetChange[] memory changes = new FacetChange[](1);
        changes[0] = FacetChange(facet, 0, entry.selectors);
        if (isLogged) emit DiamondCut(changes, address(0), "");
    }

    fallback() external payable {
        address facet = facetTable().facetOf[msg.sig];
        require(facet != address(0));
        passOn(facet);
    }
}

contract LoupeFacet {
    function facets() external view returns (FacetEntry[] memory) {
        return facetTable().entries;
    }
}

/// Has the getters of Compound's timelock.
contract QueueTimelock {
    uint256 public constant GRACE_PERIOD = 14 days;
    uint256 public delay = 36 hours;
    address public admin;

    constructor(address admin_) {
        admin = admin_;
    }
}

contract PlainOwned {
    address public owner;

    function setOwner(address next) external {
        owner = next;
    }
}

/// A Safe guard that allows everything.
contract WillingGuard {
    function supportsInterface(bytes4) external pure returns (bool) {
        return true;
    }

    fallback() external {}
}
