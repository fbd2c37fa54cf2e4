// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.30;

import {AccessControl} from "@openzeppelin/contracts/access/AccessControl.sol";
import {ERC1967Proxy} from "@openzeppelin/contracts/proxy/ERC1967/ERC1967Proxy.sol";
import {ERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";
import {ERC721} from "@openzeppelin/contracts/token/ERC721/ERC721.sol";

/// A token that anyone can mint. With 255 for its decimals, it has no such getter.
contract WalletToken is ERC20 {
    uint8 private immutable places;

    constructor(bytes memory name_, bytes memory symbol_, uint8 places_) ERC20(string(name_), string(symbol_)) {
        places = places_;
    }

    function decimals() public view override returns (uint8) {
        require(places != 255);
        return places;
    }

    function mint(address to, uint256 amount) external {
        _mint(to, amount);
    }

    /// Logs what did not happen.
    function pretend(address from, address to, uint256 amount) external {
        emit Transfer(from, to, amount);
        emit Approval(from, to, amount);
    }
}

/// ERC-8056, after a split of four for one.
contract WalletStock is WalletToken("Acme shares", "ACME", 18) {
    uint256 public constant uiMultiplier = 4e18;
}

/// A token whose supply is the height that `NUMBER` gives, and whose multiplier is the one that ArbSys gives.
contract WalletHeights {
    function totalSupply() external view returns (uint256) {
        return block.number;
    }

    function uiMultiplier() external view returns (uint256) {
        (, bytes memory height) = address(0x64).staticcall(abi.encodeWithSignature("arbBlockNumber()"));
        return abi.decode(height, (uint256));
    }
}

/// A token that asks another account for each balance.
contract WalletOutsourced is WalletToken("Outsourced", "OUT", 18) {
    address private immutable ledger;

    constructor(address ledger_) {
        ledger = ledger_;
    }

    function balanceOf(address holder) public view override returns (uint256) {
        (bool answered, bytes memory answer) = ledger.staticcall{gas: 100_000}(abi.encode(holder));
        return answered ? abi.decode(answer, (uint256)) : 0;
    }
}

contract WalletNft is ERC721("Tickets", "TIX") {
    uint256 public totalSupply;

    function mint(address to) external {
        _mint(to, ++totalSupply);
    }
}

/// Answers as a pool of any exchange does.
contract WalletPool {
    address public token0;
    address public token1;

    constructor(address token) {
        token1 = token;
    }
}

contract WalletProxy is ERC1967Proxy {
    constructor(address implementation) ERC1967Proxy(implementation, abi.encodeWithSignature("decimals()")) {}
}

/// What a node runs for a B20 token or for the policy registry, as far as reports ask.
contract B20StandIn is ERC20("", ""), AccessControl {
    mapping(bytes32 => uint64) public policyId;
    mapping(uint64 => address) public policyAdmin;
    uint8[] private paused;
    uint256 public constant supplyCap = type(uint128).max;

    function symbol() public pure override returns (string memory) {
        return "NATIVE";
    }

    function pausedFeatures() external view returns (uint8[] memory) {
        return paused;
    }

    function mint(address to, uint256 amount) external {
        _mint(to, amount);
    }

    function setRole(string calldata name, address account, bool isHeld) external {
        bytes32 role = bytes(name).length == 0 ? bytes32(0) : keccak256(bytes(name));
        isHeld ? _grantRole(role, account) : _revokeRole(role, account);
    }

    function setPolicy(string calldata scope, uint64 id, address admin) external {
        (policyId[keccak256(bytes(scope))], policyAdmin[id]) = (id, admin);
    }

    function pause(uint8 feature) external {
        paused.push(feature);
    }
}

/// The ENS registry, and a plain resolver.
contract EnsStandIn {
    mapping(bytes32 => address) public resolver;
    mapping(bytes32 => address) public addr;

    function set(bytes32 node, address resolver_, address addr_) external {
        (resolver[node], addr[node]) = (resolver_, addr_);
    }
}

/// A resolver for `pay.foo.eth` by wildcard. It keeps every other name off the chain.
contract EnsWildcard {
    error OffchainLookup(address sender, string[] urls, bytes callData, bytes4 callback, bytes extraData);

    function supportsInterface(bytes4 id) external pure returns (bool) {
        return id == 0x9061b923;
    }

    function resolve(bytes calldata name, bytes calldata data) external view returns (bytes memory) {
        if (keccak256(name) != keccak256("\x03pay\x03foo\x03eth\x00")) {
            revert OffchainLookup(address(this), new string[](0), data, 0, "");
        }
        return abi.encode(address(this));
    }
}
