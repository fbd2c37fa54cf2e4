// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.30;

import {DemoErc20} from "./demo/DemoErc20.sol";

/// A token that hands itself out, with one inner call for each recipient.
contract Spreader is DemoErc20 {
    constructor() {
        (name, symbol) = ("Spread", "SPRD");
        issue(address(this), 1e30);
    }

    function spread(address[] calldata recipients) external {
        for (uint256 index; index < recipients.length; index++) {
            this.transfer(recipients[index], (index + 1) * 1e18);
        }
    }
}
