// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.30;

/// Ends itself on request.
contract Mayfly {
    constructor() payable {}

    function end(address payable heir) external {
        assembly {
            selfdestruct(heir)
        }
    }
}

/// Makes every kind of call, and tells what it sees of its block.
contract Traced {
    uint256 public count;

    event Counted(uint256 count);
    event Seen(bytes32 first, bytes32 second, uint256 third);

    receive() external payable {}

    function bump() public payable returns (uint256) {
        emit Counted(++count);
        return count;
    }

    function regret() external {
        bump();
        revert("regretted");
    }

    function spin() external {
        while (true) count++;
    }

    function everything(address payable heir, address payable drained) external payable {
        this.bump{value: 1}();
        this.count();
        (bool succeeded,) = address(this).delegatecall(abi.encodeCall(this.bump, ()));
        try this.regret() {} catch {}
        try this.spin{gas: 30_000}() {} catch {}
        (succeeded,) = heir.call{value: 1 ether}("");
        (succeeded,) = drained.call{value: 2}("");
        emit Seen(sha256("text"), drained.codehash, 0);
        new Mayfly{value: 3}().end(heir);
        new Mayfly{salt: bytes32(count)}();
    }

    function hashes(uint256 first, uint256 second) external {
        emit Seen(blockhash(first), blockhash(second), 0);
    }

    function blobs() external {
        emit Seen(blobhash(0), blobhash(1), block.blobbasefee);
    }

    function ask(address target, bytes calldata data) external {
        (bool succeeded, bytes memory answer) = target.call(data);
        emit Seen(bytes32(answer), 0, succeeded ? 1 : 0);
    }
}

/// Stands in for Base's oracle.
contract FlatOracle {
    function getL1Fee(bytes calldata) external pure returns (uint256) {
        return 7_000_000;
    }
}
