// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.30;

// OpenZeppelin's own contracts, under names that the tests can deploy.

import {AccessControl} from "@openzeppelin/contracts/access/AccessControl.sol";
import {AccessControlEnumerable} from "@openzeppelin/contracts/access/extensions/AccessControlEnumerable.sol";
import {Ownable, Ownable2Step} from "@openzeppelin/contracts/access/Ownable2Step.sol";
import {TimelockController} from "@openzeppelin/contracts/governance/TimelockController.sol";
import {BeaconProxy} from "@openzeppelin/contracts/proxy/beacon/BeaconProxy.sol";
import {UpgradeableBeacon} from "@openzeppelin/contracts/proxy/beacon/UpgradeableBeacon.sol";
import {ERC1967Proxy} from "@openzeppelin/contracts/proxy/ERC1967/ERC1967Proxy.sol";
import {TransparentUpgradeableProxy} from "@openzeppelin/contracts/proxy/transparent/TransparentUpgradeableProxy.sol";

contract OzProxy is ERC1967Proxy {
    constructor(address logic, bytes memory setup) ERC1967Proxy(logic, setup) {}
}

contract OzTransparent is TransparentUpgradeableProxy {
    constructor(address logic, address owner, bytes memory setup) TransparentUpgradeableProxy(logic, owner, setup) {}
}

contract OzBeacon is UpgradeableBeacon {
    constructor(address logic, address owner) UpgradeableBeacon(logic, owner) {}
}

contract OzBeaconProxy is BeaconProxy {
    constructor(address beacon, bytes memory setup) BeaconProxy(beacon, setup) {}
}

contract OzTimelock is TimelockController {
    constructor(uint256 delay, address[] memory proposers, address[] memory executors)
        TimelockController(delay, proposers, executors, address(0))
    {}
}

contract OzOwned is Ownable2Step {
    constructor(address owner) Ownable(owner) {}
}

contract OzRoles is AccessControl {
    bytes32 public constant MINTER_ROLE = keccak256("MINTER_ROLE");

    constructor(address admin) {
        _grantRole(DEFAULT_ADMIN_ROLE, admin);
    }
}

contract OzListedRoles is AccessControlEnumerable {
    bytes32 public constant GARDENER = keccak256("a role with no usual name");

    constructor(address admin, address gardener) {
        _grantRole(DEFAULT_ADMIN_ROLE, admin);
        _grantRole(GARDENER, gardener);
    }
}
