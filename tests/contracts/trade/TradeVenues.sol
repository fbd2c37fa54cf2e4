// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.30;

interface TradeErc20 {
    function balanceOf(address) external view returns (uint256);
    function transfer(address, uint256) external;
    function transferFrom(address, address, uint256) external;
}

struct TradeKey {
    address currency0;
    address currency1;
    uint24 fee;
    int24 tickSpacing;
    address hooks;
}

struct TradeSwap {
    bool zeroForOne;
    int256 amount;
    uint160 limit;
}

interface TradeV3Pool {
    function token0() external view returns (TradeErc20);
    function token1() external view returns (TradeErc20);
    function mint(address, int24, int24, uint128, bytes calldata) external;
    function swap(address, bool, int256, uint160, bytes calldata) external;
}

interface TradeManager {
    function unlock(bytes calldata) external;
    function sync(address) external;
    function settle() external returns (uint256);
    function swap(TradeKey calldata, TradeSwap calldata, bytes calldata) external returns (int256);
    function take(address, address, uint256) external;
}

/// What Uniswap's own routers cannot do: add V3 liquidity without an NFT, and sell a taxed token on V3 or V4.
contract TradeDesk {
    uint160 private constant LOWEST = 4295128740;
    uint160 private constant HIGHEST = 1461446703485210103287273052203988822378723970341;

    function provide(TradeV3Pool pool, uint128 liquidity) external {
        pool.mint(msg.sender, -887220, 887220, liquidity, "");
    }

    function uniswapV3MintCallback(uint256 owed0, uint256 owed1, bytes calldata) external {
        TradeV3Pool(msg.sender).token0().transferFrom(tx.origin, msg.sender, owed0);
        TradeV3Pool(msg.sender).token1().transferFrom(tx.origin, msg.sender, owed1);
    }

    /// Sends the whole amount, and is paid for half.
    function sellOnV3(TradeV3Pool pool, TradeErc20 token, uint256 amount) external {
        bool isFirst = pool.token0() == token;
        pool.swap(msg.sender, isFirst, int256(amount / 2), isFirst ? LOWEST : HIGHEST, abi.encode(token, amount));
    }

    function uniswapV3SwapCallback(int256, int256, bytes calldata data) external {
        (TradeErc20 token, uint256 amount) = abi.decode(data, (TradeErc20, uint256));
        token.transferFrom(tx.origin, msg.sender, amount);
    }

    /// Pays first, and sells what arrived for ether.
    function sellOnV4(TradeManager manager, TradeKey calldata key, uint256 amount) external {
        manager.unlock(abi.encode(key, amount));
    }

    function unlockCallback(bytes calldata data) external returns (bytes memory) {
        (TradeKey memory key, uint256 amount) = abi.decode(data, (TradeKey, uint256));
        TradeManager manager = TradeManager(msg.sender);
        manager.sync(key.currency1);
        TradeErc20(key.currency1).transferFrom(tx.origin, msg.sender, amount);
        int256 delta = manager.swap(key, TradeSwap(false, -int256(manager.settle()), HIGHEST), "");
        manager.take(address(0), tx.origin, uint256(delta >> 128));
        return "";
    }
}

/// A V4 hook that takes a share of what buyers and sellers get. Its address must end in 0x044.
contract TradeHook {
    uint256 private immutable buyBps;
    uint256 private immutable sellBps;

    constructor(uint256 buy, uint256 sell) {
        (buyBps, sellBps) = (buy, sell);
    }

    function beforeInitialize(address, TradeKey calldata, uint160) external pure returns (bytes4) {
        return this.beforeInitialize.selector;
    }

    function afterSwap(address, TradeKey calldata key, TradeSwap calldata swap, int256 delta, bytes calldata)
        external
        returns (bytes4, int128)
    {
        uint256 output = uint256(swap.zeroForOne ? int128(delta) : delta >> 128);
        uint256 fee = output * (swap.zeroForOne ? buyBps : sellBps) / 10_000;
        TradeManager(msg.sender).take(swap.zeroForOne ? key.currency1 : key.currency0, address(this), fee);
        return (this.afterSwap.selector, int128(int256(fee)));
    }

    receive() external payable {}
}

/// Gives the answers that it was taught, and otherwise zeros. It stands in for factories, launchpads and lockers.
contract TradeParrot {
    mapping(bytes => bytes) private answers;

    function teach(bytes calldata question, bytes calldata answer) external {
        answers[question] = answer;
    }

    fallback(bytes calldata question) external returns (bytes memory) {
        return answers[question].length > 0 ? answers[question] : new bytes(512);
    }
}

/// The interface of Aerodrome's volatile pool, with a fee of 0.05%.
contract TradeAerodromePool {
    TradeErc20 public token0;
    TradeErc20 public token1;
    uint256[3] private reserves;

    event Swap(address indexed sender, address indexed to, uint256 in0, uint256 in1, uint256 out0, uint256 out1);

    constructor(TradeErc20 a, TradeErc20 b) {
        (token0, token1) = a < b ? (a, b) : (b, a);
    }

    function getReserves() external view returns (uint256[3] memory) {
        return reserves;
    }

    function getAmountOut(uint256 amount, TradeErc20 input) public view returns (uint256) {
        uint256 side = input == token0 ? 0 : 1;
        amount -= amount / 2000;
        return amount * reserves[1 - side] / (reserves[side] + amount);
    }

    function swap(uint256 out0, uint256 out1, address to, bytes calldata) external {
        uint256 in0 = token0.balanceOf(address(this)) - reserves[0];
        uint256 in1 = token1.balanceOf(address(this)) - reserves[1];
        require(out0 <= getAmountOut(in1, token1) && out1 <= getAmountOut(in0, token0), "K");
        (out0 > 0 ? token0 : token1).transfer(to, out0 + out1);
        sync();
        emit Swap(msg.sender, to, in0, in1, out0, out1);
    }

    function sync() public {
        reserves = [token0.balanceOf(address(this)), token1.balanceOf(address(this)), 0];
    }
}

/// The interface of Aerodrome's router, for one pool.
contract TradeAerodromeRouter {
    struct Route {
        TradeErc20 from;
        TradeErc20 to;
        bool stable;
        address factory;
    }

    TradeAerodromePool private immutable pool;

    constructor(TradeAerodromePool pool_) {
        pool = pool_;
    }

    function swapExactTokensForTokensSupportingFeeOnTransferTokens(
        uint256 amount,
        uint256,
        Route[] calldata routes,
        address to,
        uint256
    ) external {
        Route memory route = routes[0];
        require(!route.stable && route.factory == 0x420DD381b31aEf6683db6B902084cB0FFECe40Da, "no such pool");
        uint256 held = route.from.balanceOf(address(pool));
        route.from.transferFrom(msg.sender, address(pool), amount);
        uint256 out = pool.getAmountOut(route.from.balanceOf(address(pool)) - held, route.from);
        pool.swap(route.from < route.to ? 0 : out, route.from < route.to ? out : 0, to, "");
    }
}
