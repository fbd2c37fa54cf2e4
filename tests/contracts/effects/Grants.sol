// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.30;

/// The approvals of ERC-777 and Aave, and one that no getter shows.
contract GrantsToken {
    mapping(address => mapping(address => bool)) operators;
    mapping(address => mapping(address => bool)) managers;
    mapping(address => mapping(address => uint256)) public borrowAllowance;
    mapping(address => mapping(uint256 => bool)) visits;

    function authorizeOperator(address operator) external { operators[msg.sender][operator] = true; }
    function isOperatorFor(address operator, address holder) external view returns (bool) { return operators[holder][operator]; }
    function approveDelegation(address to, uint256 amount) external { borrowAllowance[msg.sender][to] = amount; }
    function allow(address manager) external { managers[msg.sender][manager] = true; }
    function visit() external { visits[msg.sender][block.timestamp] = true; }
}

/// ERC-6909.
contract GrantsMulti {
    mapping(address => mapping(uint256 => uint256)) public balanceOf;
    mapping(address => mapping(address => bool)) public isOperator;
    mapping(address => mapping(address => mapping(uint256 => uint256))) public allowance;
    event Transfer(address caller, address indexed from, address indexed to, uint256 indexed id, uint256 amount);

    constructor() { balanceOf[msg.sender][1] = 100; }
    function setOperator(address operator, bool approved) external { isOperator[msg.sender][operator] = approved; }
    function approve(address spender, uint256 id, uint256 amount) external { allowance[msg.sender][spender][id] = amount; }
    function transfer(address to, uint256 id, uint256 amount) external {
        balanceOf[msg.sender][id] -= amount;
        balanceOf[to][id] += amount;
        emit Transfer(msg.sender, msg.sender, to, id, amount);
    }
}

contract GrantsWallet {
    mapping(address => bool) public isOwnerAddress;
    mapping(bytes32 => bool) passkeys;
    uint256 public nonce;

    constructor() { isOwnerAddress[msg.sender] = true; }
    function addOwnerAddress(address owner) external { isOwnerAddress[owner] = true; }
    function addPasskey(uint256 key) external { passkeys[bytes32(key)] = true; }
    function execute() external { nonce++; }
}
