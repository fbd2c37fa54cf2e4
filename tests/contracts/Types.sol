// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.30;

/// Takes and returns every kind of ABI type. Results differ from arguments, so a wrong encoding cannot cancel out.
contract Types {
    struct Point {
        int32 x;
        int32 y;
    }

    struct Route {
        string label;
        Point[] stops;
        Point home;
    }

    error Denied(uint256 code);

    function half(uint256 number) external pure returns (uint256) {
        return number / 2;
    }

    function negate(int24 number) external pure returns (int24) {
        return -number;
    }

    function not(bool flag) external pure returns (bool) {
        return !flag;
    }

    function greet(string calldata who) external pure returns (string memory) {
        return string.concat("hello ", who);
    }

    function join(bytes4 head, bytes calldata tail) external pure returns (bytes memory whole, bytes2 start) {
        return (bytes.concat(head, tail), bytes2(head));
    }

    function isSelf(address account) external view returns (bool, address) {
        return (account == address(this), msg.sender);
    }

    function sums(uint8[2][] calldata pairs) external pure returns (uint16[] memory totals) {
        totals = new uint16[](pairs.length);
        for (uint256 i; i < pairs.length; i++) totals[i] = uint16(pairs[i][0]) + pairs[i][1];
    }

    function plan(Point calldata from) external pure returns (Route memory route) {
        route = Route("round trip", new Point[](2), from);
        route.stops[0] = Point(from.x + 1, from.y);
        route.stops[1] = Point(from.x, from.y - 1);
    }

    function squares(uint256 count) external pure returns (uint256[] memory list) {
        list = new uint256[](count);
        for (uint256 i; i < count; i++) list[i] = i * i;
    }

    function size(string calldata text) external pure returns (uint256) {
        return bytes(text).length;
    }

    function size(uint256[] calldata list) external pure returns (uint256) {
        return list.length;
    }

    function fail(uint256 how) external pure returns (uint256) {
        if (how == 1) revert("over rate limit");
        if (how == 2) revert Denied(7);
        if (how == 3) revert();
        return 1 / how;
    }
}
