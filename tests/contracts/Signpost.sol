// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.30;

/// Points at an address in each way in which a run could come by one.
contract Signpost {
    address public target;
    string public name;

    event Pointed(address indexed at, uint256 indexed number, string note);

    constructor(address target_, string memory name_) {
        (target, name) = (target_, name_);
    }

    function point(address at, uint256 number) external {
        emit Pointed(at, number, "over there");
    }

    function isTarget(address account) external view returns (bool) {
        return account == target;
    }

    function size(bytes calldata data) external pure returns (uint256) {
        return data.length;
    }

    function asAddress(uint256 number) external pure returns (address) {
        return address(uint160(number));
    }

    /// Adds two halves, so that the result appears nowhere in the call data.
    function sum(bytes calldata data) external pure returns (address) {
        (uint256 first, uint256 second) = abi.decode(data, (uint256, uint256));
        return address(uint160(first + second));
    }
}
