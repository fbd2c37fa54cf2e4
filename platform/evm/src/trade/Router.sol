// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.30;

struct PoolKey {
    address currency0;
    address currency1;
    uint24 fee;
    int24 tickSpacing;
    address hooks;
}

struct SwapParams {
    bool zeroForOne;
    int256 amountSpecified;
    uint160 limit;
}

interface Token {
    function balanceOf(address) external view returns (uint256);
}

interface Pair {
    function getReserves() external view returns (uint256, uint256);
    function getAmountOut(uint256 amountIn, address tokenIn) external view returns (uint256);
    function swap(uint256 out0, uint256 out1, address to, bytes calldata data) external;
}

interface RangedPool {
    function swap(address to, bool zeroForOne, int256 amount, uint160 limit, bytes calldata data)
        external
        returns (int256, int256);
}

interface Manager {
    function unlock(bytes calldata) external returns (bytes memory);
    function swap(PoolKey calldata, SwapParams calldata, bytes calldata) external returns (int256);
    function sync(address currency) external;
    function settle() external payable returns (uint256);
    function clear(address currency, uint256 amount) external;
    function take(address currency, address to, uint256 amount) external;
}

/// Swaps for `tx.origin` on one pool. It exists only as a code override in simulations, and checks no caller:
/// deployed, it would let anyone spend what it was approved for. tests/tools/build-router.mjs compiles it.
contract Router {
    struct Order {
        address pool;
        address tokenIn;
        address tokenOut;
        // The most that leaves the trader.
        uint256 amount;
        // What the pool is told to expect: `amount`, less any tax on the way.
        uint256 priced;
        uint160 limit;
    }

    struct Flow {
        uint256 sent;
        uint256 arrived;
        uint256 paid;
    }

    /// Less reached the pool than it was owed.
    error Short(uint256 arrived);

    /// Uniswap V2 at its fee of 0.3%, or a pool that quotes for itself, as Aerodrome's do.
    function swapPair(Order calldata order, bool asksPool) external {
        Pair pair = Pair(order.pool);
        bool zeroForOne = order.tokenIn < order.tokenOut;
        pay(order.tokenIn, order.pool, order.amount);
        (uint256 reserveIn, uint256 reserveOut) = pair.getReserves();
        if (!zeroForOne) (reserveIn, reserveOut) = (reserveOut, reserveIn);
        uint256 arrived = Token(order.tokenIn).balanceOf(order.pool) - reserveIn;
        uint256 out = asksPool
            ? pair.getAmountOut(arrived, order.tokenIn)
            : arrived * 997 * reserveOut / (reserveIn * 1000 + arrived * 997);
        pair.swap(zeroForOne ? 0 : out, zeroForOne ? out : 0, tx.origin, "");
    }

    /// Uniswap V3 and its forks.
    function swapRanged(Order calldata order) external returns (Flow memory) {
        bool zeroForOne = order.tokenIn < order.tokenOut;
        (int256 owed, int256 out) =
            RangedPool(order.pool).swap(tx.origin, zeroForOne, int256(order.priced), order.limit, abi.encode(order));
        if (!zeroForOne) (owed, out) = (out, owed);
        return Flow(gross(order, uint256(owed)), uint256(owed), uint256(-out));
    }

    /// The callback of `swapRanged`, which each fork names differently.
    fallback() external {
        (int256 delta0, int256 delta1, bytes memory data) = abi.decode(msg.data[4:], (int256, int256, bytes));
        Order memory order = abi.decode(data, (Order));
        uint256 owed = uint256(order.tokenIn < order.tokenOut ? delta0 : delta1);
        uint256 held = Token(order.tokenIn).balanceOf(order.pool);
        pay(order.tokenIn, order.pool, gross(order, owed));
        uint256 arrived = Token(order.tokenIn).balanceOf(order.pool) - held;
        if (arrived < owed) revert Short(arrived);
    }

    /// Uniswap V4.
    function swapSingleton(Order calldata order, PoolKey calldata key) external payable returns (Flow memory) {
        return abi.decode(Manager(order.pool).unlock(abi.encode(order, key)), (Flow));
    }

    /// It pays after the swap, since some tokens move only once their hook has seen one.
    function unlockCallback(bytes calldata data) external returns (bytes memory) {
        (Order memory order, PoolKey memory key) = abi.decode(data, (Order, PoolKey));
        Manager manager = Manager(order.pool);
        bool zeroForOne = order.tokenIn < order.tokenOut;
        int256 delta = manager.swap(key, SwapParams(zeroForOne, -int256(order.priced), order.limit), "");
        (int256 input, int256 output) = (delta >> 128, int256(int128(delta)));
        if (!zeroForOne) (input, output) = (output, input);
        require(input <= 0 && output >= 0 && uint256(-input) <= order.priced, "the hook asks for more than the order");
        Flow memory flow = Flow(gross(order, uint256(-input)), uint256(-input), uint256(output));

        manager.sync(order.tokenIn);
        if (order.tokenIn != address(0)) pay(order.tokenIn, order.pool, flow.sent);
        uint256 arrived = manager.settle{value: order.tokenIn == address(0) ? flow.sent : 0}();
        if (arrived < flow.arrived) revert Short(arrived);
        if (arrived > flow.arrived) manager.clear(order.tokenIn, arrived - flow.arrived);
        manager.take(order.tokenOut, tx.origin, flow.paid);
        return abi.encode(flow);
    }

    /// What has to leave the trader for `owed` to arrive. A swap that meets its price limit owes less than `priced`.
    function gross(Order memory order, uint256 owed) private pure returns (uint256) {
        return owed == order.priced ? order.amount : (owed * order.amount + order.priced - 1) / order.priced;
    }

    function pay(address token, address to, uint256 amount) private {
        (bool succeeded, bytes memory answer) =
            token.call(abi.encodeWithSignature("transferFrom(address,address,uint256)", tx.origin, to, amount));
        if (!succeeded) {
            assembly {
                revert(add(answer, 32), mload(answer))
            }
        }
        require(answer.length == 0 || abi.decode(answer, (bool)), "transferFrom returned false");
    }
}
