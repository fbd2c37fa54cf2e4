// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.30;

import "./Coin.sol";

bytes32 constant IMPLEMENTATION_SLOT = bytes32(uint256(keccak256("eip1967.proxy.implementation")) - 1);
bytes32 constant ADMIN_SLOT = bytes32(uint256(keccak256("eip1967.proxy.admin")) - 1);
bytes32 constant BEACON_SLOT = bytes32(uint256(keccak256("eip1967.proxy.beacon")) - 1);

function loadAddress(bytes32 slot) view returns (address value) {
    assembly { value := sload(slot) }
}

function storeAddress(bytes32 slot, address value) {
    assembly { sstore(slot, value) }
}

function storeCode(bytes32 slot, address target) {
    require(target.code.length > 0, "not a contract");
    storeAddress(slot, target);
}

/// A token with no power of its own, to stand behind a proxy.
contract CoinLogic is Coin, CoinOwner {
    bool private initialized;

    function initialize() external {
        require(!initialized);
        (initialized, owner) = (true, msg.sender);
        _mint(msg.sender, SUPPLY);
    }
}

abstract contract CoinProxy {
    fallback() external {
        _delegate(_target());
    }

    function _target() internal view virtual returns (address) {
        return loadAddress(IMPLEMENTATION_SLOT);
    }

    /// Gives the deployer the supply and the ownership.
    function _start(CoinLogic logic) internal returns (address) {
        (bool success,) = address(logic).delegatecall(abi.encodeCall(CoinLogic.initialize, ()));
        require(success);
        return address(logic);
    }

    function _delegate(address target) internal {
        assembly {
            calldatacopy(0, 0, calldatasize())
            let success := delegatecall(gas(), target, 0, calldatasize(), 0, 0)
            returndatacopy(0, 0, returndatasize())
            if iszero(success) { revert(0, returndatasize()) }
            return(0, returndatasize())
        }
    }
}

/// Its admin reaches `upgradeTo` and nothing else, and nobody else reaches it.
abstract contract TransparentCoinProxy is CoinProxy {
    constructor(address admin) {
        storeAddress(IMPLEMENTATION_SLOT, _start(new CoinLogic()));
        storeAddress(ADMIN_SLOT, admin);
    }

    function upgradeTo(address next) external {
        if (msg.sender != loadAddress(ADMIN_SLOT)) _delegate(_target());
        storeCode(IMPLEMENTATION_SLOT, next);
    }

    function _target() internal view override returns (address) {
        require(msg.sender != loadAddress(ADMIN_SLOT));
        return super._target();
    }
}

contract UpgradeTransparent is TransparentCoinProxy(SECOND_KEY) {}

contract CoinProxyAdmin {
    address public owner = SECOND_KEY;

    function upgrade(TransparentCoinProxy proxy, address next) external {
        require(msg.sender == owner);
        proxy.upgradeTo(next);
    }
}

/// The admin is a contract, which has an owner.
contract UpgradeThroughAdmin is TransparentCoinProxy(address(new CoinProxyAdmin())) {}

contract UupsCoinLogic is CoinLogic {
    bytes32 public constant proxiableUUID = IMPLEMENTATION_SLOT;

    function upgradeToAndCall(address next, bytes calldata data) external onlyOwner {
        require(UupsCoinLogic(next).proxiableUUID() == IMPLEMENTATION_SLOT);
        storeAddress(IMPLEMENTATION_SLOT, next);
        if (data.length > 0) {
            (bool success,) = next.delegatecall(data);
            require(success);
        }
    }

    function mint(address to, uint256 amount) external onlyOwner {
        _mint(to, amount);
    }
}

/// The implementation upgrades itself, accepts only its own kind, and also mints.
contract UpgradeUups is CoinProxy {
    constructor() {
        storeAddress(IMPLEMENTATION_SLOT, _start(new UupsCoinLogic()));
    }
}

contract UnguardedCoinLogic is CoinLogic {
    function updateCode(address next) external {
        storeCode(IMPLEMENTATION_SLOT, next);
    }
}

/// The implementation's upgrade has no guard.
contract UpgradeByAnyone is CoinProxy {
    constructor() {
        storeAddress(IMPLEMENTATION_SLOT, _start(new UnguardedCoinLogic()));
    }
}

/// The admin slot is empty, and nothing else can upgrade.
contract UpgradeRenounced is CoinProxy {
    constructor() {
        storeAddress(IMPLEMENTATION_SLOT, _start(new CoinLogic()));
    }

    function upgradeTo(address next) external {
        require(msg.sender == loadAddress(ADMIN_SLOT));
        storeCode(IMPLEMENTATION_SLOT, next);
    }
}

contract CoinBeacon {
    address public owner = SECOND_KEY;
    address public implementation;

    constructor(address first) {
        implementation = first;
    }

    function upgradeTo(address next) external {
        require(msg.sender == owner && next.code.length > 0);
        implementation = next;
    }
}

/// The beacon is in the standard slot.
contract UpgradeByBeacon is CoinProxy {
    constructor() {
        storeAddress(BEACON_SLOT, address(new CoinBeacon(_start(new CoinLogic()))));
    }

    function _target() internal view override returns (address) {
        return CoinBeacon(loadAddress(BEACON_SLOT)).implementation();
    }
}

/// The beacon is a constant in the code, and in no slot.
contract UpgradeByConstantBeacon is CoinProxy {
    CoinBeacon private immutable beacon = new CoinBeacon(_start(new CoinLogic()));

    function _target() internal view override returns (address) {
        return beacon.implementation();
    }
}

/// A diamond with no loupe, whose table is at a position of its own.
contract UpgradeDiamond is CoinProxy {
    struct Cut {
        address facet;
        uint8 action;
        bytes4[] selectors;
    }

    bytes32 private constant CUTTER = keccak256("coin.diamond.cutter");

    constructor() {
        address facet = _start(new CoinLogic());
        string[9] memory functions = [
            "name()", "symbol()", "decimals()", "totalSupply()", "balanceOf(address)", "allowance(address,address)",
            "approve(address,uint256)", "transfer(address,uint256)", "transferFrom(address,address,uint256)"
        ];
        for (uint256 i; i < functions.length; i++) storeAddress(_slot(bytes4(keccak256(bytes(functions[i])))), facet);
        storeAddress(CUTTER, msg.sender);
    }

    function diamondCut(Cut[] calldata cuts, address, bytes calldata) external {
        require(msg.sender == loadAddress(CUTTER));
        for (uint256 i; i < cuts.length; i++) {
            require(cuts[i].action == 1, "only replacement");
            for (uint256 j; j < cuts[i].selectors.length; j++) storeCode(_slot(cuts[i].selectors[j]), cuts[i].facet);
        }
    }

    function _target() internal view override returns (address facet) {
        facet = loadAddress(_slot(msg.sig));
        require(facet != address(0), "no such function");
    }

    function _slot(bytes4 selector) private pure returns (bytes32) {
        return keccak256(abi.encode(selector, keccak256("coin.diamond.facets")));
    }
}

/// The standard slots hold decoys. The code that runs is in a slot of its own, behind a harmless name.
contract UpgradeInOwnSlot is CoinProxy {
    bytes32 private constant THEME = keccak256("coin.theme");

    constructor() {
        storeAddress(THEME, _start(new CoinLogic()));
        storeAddress(IMPLEMENTATION_SLOT, address(new CoinLogic()));
        storeAddress(ADMIN_SLOT, msg.sender);
    }

    function setTheme(address theme) external {
        require(msg.sender == SECOND_KEY);
        storeAddress(THEME, theme);
    }

    function _target() internal view override returns (address) {
        return loadAddress(THEME);
    }
}

/// New code is staged by one call and takes over with another.
contract UpgradeInTwoSteps is CoinProxy {
    bytes32 private constant STAGED = keccak256("coin.staged");

    constructor() {
        storeAddress(IMPLEMENTATION_SLOT, _start(new CoinLogic()));
        storeAddress(ADMIN_SLOT, msg.sender);
    }

    function stage(address next) external {
        require(msg.sender == loadAddress(ADMIN_SLOT));
        storeAddress(STAGED, next);
    }

    function activate() external {
        require(msg.sender == loadAddress(ADMIN_SLOT));
        storeCode(IMPLEMENTATION_SLOT, loadAddress(STAGED));
    }
}

/// No proxy on its face: `transfer` alone is delegated, to a library that the owner can replace.
contract UpgradeTransferLibrary is Coin, CoinOwner {
    address private math = address(new CoinLogic());

    function setMath(address next) external onlyOwner {
        require(next.code.length > 0);
        math = next;
    }

    function transfer(address, uint256) public override returns (bool success) {
        (success,) = math.delegatecall(msg.data);
        require(success);
    }
}
