//! The interfaces of wrapped ether, exchanges and our own router.
#![allow(clippy::too_many_arguments, reason = "the events are not ours to shape")]

use alloy::sol;

sol! {
    #[derive(Debug, PartialEq, Eq)]
    struct PoolKey { address currency0; address currency1; uint24 fee; int24 tickSpacing; address hooks; }

    interface WrappedEther {
        function deposit();
        function withdraw(uint256 amount);
    }

    interface V2 {
        event Swap(address indexed sender, uint256 in0, uint256 in1, uint256 out0, uint256 out1, address indexed to);
        function getPair(address a, address b) returns (address);
        function getReserves() returns (uint256 reserve0, uint256 reserve1);
        function swapExactTokensForTokensSupportingFeeOnTransferTokens(
            uint256 amount, uint256 least, address[] path, address to, uint256 deadline
        );
    }

    interface V3 {
        function getPool(address a, address b, uint24 fee) returns (address);
        function slot0() returns (uint160 sqrtPrice);
        function liquidity() returns (uint128);
        function fee() returns (uint24);
    }

    interface V4 {
        event Initialize(
            bytes32 indexed id, address indexed currency0, address indexed currency1,
            uint24 fee, int24 tickSpacing, address hooks, uint160 sqrtPrice, int24 tick
        );
        event Swap(
            bytes32 indexed id, address indexed sender,
            int128 amount0, int128 amount1, uint160 sqrtPrice, uint128 liquidity, int24 tick, uint24 fee
        );
        function poolKeys(bytes25 id) returns (PoolKey);
    }

    interface Aerodrome {
        struct Route { address from; address to; bool stable; address factory; }
        event Swap(address indexed sender, address indexed to, uint256 in0, uint256 in1, uint256 out0, uint256 out1);
        function getPool(address a, address b, bool stable) returns (address);
        function getFee(address pool, bool stable) returns (uint256);
        function swapExactTokensForTokensSupportingFeeOnTransferTokens(
            uint256 amount, uint256 least, Route[] routes, address to, uint256 deadline
        );
    }

    interface Slipstream {
        function getPool(address a, address b, int24 tickSpacing) returns (address);
    }

    /// `Router.sol`, which explains these.
    interface Router {
        struct Order { address pool; address tokenIn; address tokenOut; uint256 amount; uint256 priced; uint160 limit; }
        struct Flow { uint256 sent; uint256 arrived; uint256 paid; }
        error Short(uint256 arrived);
        function swapPair(Order order, bool asksPool);
        function swapRanged(Order order) returns (Flow);
        function swapSingleton(Order order, PoolKey key) returns (Flow);
    }
}
