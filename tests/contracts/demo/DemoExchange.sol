// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.30;

import {DemoErc20} from "./DemoErc20.sol";

contract DemoWrappedEther is DemoErc20 {
    constructor() {
        (name, symbol) = ("Wrapped Ether", "WETH");
    }

    function deposit() external payable {
        issue(msg.sender, msg.value);
    }

    function withdraw(uint256 value) external {
        redeem(msg.sender, value);
        (bool succeeded,) = msg.sender.call{value: value}("");
        require(succeeded);
    }
}

/// A constant-product pool with a fee of 0.3%, behind Uniswap V2's interface. It is funded once.
contract DemoPool is DemoErc20 {
    address public token0;
    address public token1;
    uint256 private reserve0;
    uint256 private reserve1;

    event Swap(address indexed sender, uint256 in0, uint256 in1, uint256 out0, uint256 out1, address indexed to);

    constructor(address first, address second) {
        (name, symbol, token0, token1) = ("Demo Pool Share", "SHARE", first, second);
    }

    function getReserves() external view returns (uint256, uint256, uint32) {
        return (reserve0, reserve1, 0);
    }

    /// Gives all shares for the tokens that were sent here.
    function mint(address to) external {
        require(reserve0 == 0, "already funded");
        sync();
        issue(to, 100 ether);
    }

    /// Pays out for the shares that were sent here.
    function burn(address to) external {
        uint256 shares = balanceOf[address(this)];
        pay(to, reserve0 * shares / totalSupply, reserve1 * shares / totalSupply);
        redeem(address(this), shares);
    }

    function swap(uint256 out0, uint256 out1, address to, bytes calldata) external {
        (uint256 product, uint256 left0, uint256 left1) = (reserve0 * reserve1, reserve0 - out0, reserve1 - out1);
        pay(to, out0, out1);
        (uint256 in0, uint256 in1) = (reserve0 - left0, reserve1 - left1);
        require((left0 * 1000 + in0 * 997) * (left1 * 1000 + in1 * 997) >= product * 1e6, "too little was paid");
        emit Swap(msg.sender, in0, in1, out0, out1, to);
    }

    function pay(address to, uint256 amount0, uint256 amount1) private {
        if (amount0 > 0) DemoErc20(token0).transfer(to, amount0);
        if (amount1 > 0) DemoErc20(token1).transfer(to, amount1);
        sync();
    }

    function sync() private {
        (reserve0, reserve1) = (DemoErc20(token0).balanceOf(address(this)), DemoErc20(token1).balanceOf(address(this)));
    }
}

contract DemoFactory {
    mapping(address => mapping(address => address)) public getPair;

    constructor(DemoPool[] memory pools) {
        for (uint256 i; i < pools.length; i++) {
            (address first, address second) = (pools[i].token0(), pools[i].token1());
            getPair[first][second] = getPair[second][first] = address(pools[i]);
        }
    }
}

/// Swaps on one pool.
contract DemoRouter {
    DemoFactory public immutable factory;

    constructor(DemoFactory factory_) {
        factory = factory_;
    }

    function swapExactTokensForTokensSupportingFeeOnTransferTokens(
        uint256 amount,
        uint256 least,
        address[] calldata path,
        address to,
        uint256 deadline
    ) external {
        require(path.length == 2 && block.timestamp <= deadline, "one pool, before the deadline");
        (DemoErc20 input, DemoErc20 output) = (DemoErc20(path[0]), DemoErc20(path[1]));
        DemoPool pool = DemoPool(factory.getPair(path[0], path[1]));
        input.transferFrom(msg.sender, address(pool), amount);
        least += output.balanceOf(to);
        uint256 out = price(pool, input, input < output);
        pool.swap(input < output ? 0 : out, input < output ? out : 0, to, "");
        require(output.balanceOf(to) >= least, "too little was received");
    }

    function price(DemoPool pool, DemoErc20 input, bool isFirst) private view returns (uint256) {
        (uint256 reserveIn, uint256 reserveOut,) = pool.getReserves();
        if (!isFirst) (reserveIn, reserveOut) = (reserveOut, reserveIn);
        uint256 counted = (input.balanceOf(address(pool)) - reserveIn) * 997;
        return counted * reserveOut / (reserveIn * 1000 + counted);
    }
}
