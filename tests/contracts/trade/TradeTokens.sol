// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.30;

interface TradeV2Router {
    function WETH() external view returns (address);
    function swapExactTokensForETHSupportingFeeOnTransferTokens(uint256, uint256, address[] calldata, address, uint256)
        external;
}

/// A million tokens. Its rules apply to everyone but the owner, and to the pools that the owner marks.
abstract contract TradeBase {
    string public constant symbol = "TEST";
    uint8 public constant decimals = 18;
    uint256 public constant totalSupply = 1e24;
    address public owner = msg.sender;
    mapping(address => uint256) internal held;
    mapping(address => mapping(address => uint256)) public allowance;
    mapping(address => bool) internal isPool;

    constructor() {
        held[msg.sender] = totalSupply;
    }

    function mark(address pool) external {
        isPool[pool] = true;
    }

    function balanceOf(address holder) public view virtual returns (uint256) {
        return held[holder];
    }

    function approve(address spender, uint256 value) public virtual returns (bool) {
        allowance[msg.sender][spender] = value;
        return true;
    }

    function transfer(address to, uint256 value) external returns (bool) {
        return route(msg.sender, to, value);
    }

    function transferFrom(address from, address to, uint256 value) external returns (bool) {
        allowance[from][msg.sender] -= value;
        return route(from, to, value);
    }

    function route(address from, address to, uint256 value) private returns (bool) {
        if (from == owner || from == address(this)) move(from, to, value);
        else trade(from, to, value);
        return true;
    }

    function move(address from, address to, uint256 value) internal virtual {
        held[from] -= value;
        held[to] += value;
    }

    function trade(address from, address to, uint256 value) internal virtual;
}

contract TradeTaxed is TradeBase {
    uint256[3] private rates;

    constructor(uint256 buyBps, uint256 sellBps, uint256 transferBps) {
        rates = [buyBps, sellBps, transferBps];
    }

    function trade(address from, address to, uint256 value) internal virtual override {
        uint256 tax = value * rates[isPool[from] ? 0 : isPool[to] ? 1 : 2] / 10_000;
        move(from, address(this), tax);
        move(from, to, value - tax);
    }
}

/// Before each sale, it sells the taxes that it has collected on its V2 pair.
contract TradeSwapBack is TradeTaxed {
    TradeV2Router private constant ROUTER = TradeV2Router(0x7a250d5630B4cF539739dF2C5dAcb4c659F2488D);

    constructor(uint256 buyBps, uint256 sellBps) TradeTaxed(buyBps, sellBps, 0) {
        allowance[address(this)][address(ROUTER)] = type(uint256).max;
        move(msg.sender, address(this), 1000 ether);
    }

    function trade(address from, address to, uint256 value) internal override {
        if (isPool[to] && held[address(this)] > 0) {
            address[] memory path = new address[](2);
            (path[0], path[1]) = (address(this), ROUTER.WETH());
            ROUTER.swapExactTokensForETHSupportingFeeOnTransferTokens(held[address(this)], 0, path, owner, block.timestamp);
        }
        super.trade(from, to, value);
    }
}

/// Spreads a fee on every transfer over all holders, the pool too.
contract TradeReflection is TradeBase {
    uint256 private shares = 1e40;
    uint256 private immutable feeBps;

    constructor(uint256 bps) {
        (feeBps, held[msg.sender]) = (bps, shares);
    }

    function balanceOf(address holder) public view override returns (uint256) {
        return held[holder] / (shares / totalSupply);
    }

    function move(address from, address to, uint256 value) internal override {
        super.move(from, to, value * (shares / totalSupply));
    }

    function trade(address from, address to, uint256 value) internal override {
        uint256 fee = value * feeBps / 10_000;
        uint256 feeShares = fee * (shares / totalSupply);
        move(from, to, value - fee);
        held[from] -= feeShares;
        shares -= feeShares;
    }
}

/// Enforces the one rule that it is given by name, with a number where the rule needs one.
contract TradeRuled is TradeBase {
    bytes32 private immutable rule;
    uint256 private immutable number;
    mapping(address => uint256) private boughtInBlock;
    mapping(address => uint256) private boughtAt;

    constructor(string memory name, uint256 number_) {
        (rule, number) = (bytes32(bytes(name)), number_);
    }

    function approve(address spender, uint256 value) public override returns (bool) {
        return super.approve(spender, rule == "approvals do nothing" && msg.sender != owner ? 0 : value);
    }

    function trade(address from, address to, uint256 value) internal override {
        require(rule != "not open", "trading is not open");
        require(rule != "buyers are blocked" || boughtAt[from] == 0, "blocked");
        require(rule != "largest transfer" || value <= number, "too large");
        require(rule != "no transfers" || isPool[from] || isPool[to], "no transfers");
        if (isPool[from]) {
            require(rule != "largest wallet" || held[to] + value <= number, "wallet full");
            require(rule != "one buy a block" || boughtInBlock[to] < block.number, "one buy a block");
            (boughtInBlock[to], boughtAt[to]) = (block.number, block.timestamp);
            if (rule == "buys deliver nothing") to = owner;
        } else if (isPool[to]) {
            require(rule != "sales revert", "no sales");
            require(rule != "no sales on V2" || msg.sender != 0x7a250d5630B4cF539739dF2C5dAcb4c659F2488D, "no sales");
            require(rule != "sales must be free" || tx.gasprice == 0, "no sales");
            require(rule != "only contracts sell" || from.code.length > 0, "no sales");
            require(rule != "largest sale" || value <= number, "too large");
            require(rule != "first block only" || boughtInBlock[from] == block.number, "too late");
            require(rule != "sales stop" || block.timestamp < boughtAt[from] + number, "too late");
            require(rule != "wait seconds" || block.timestamp >= boughtAt[from] + number, "too soon");
            require(rule != "wait blocks" || block.number >= boughtInBlock[from] + number, "too soon");
        }
        move(from, to, value);
    }
}

/// Names two tokens and has reserves, as a pool does, and cannot be sold.
contract TradeImpostor is TradeRuled("sales revert", 0) {
    address public constant token0 = address(0x1111);
    address public constant token1 = address(0x2222);

    function getReserves() external pure returns (uint256, uint256, uint256) {
        return (1 ether, 1 ether, 0);
    }
}

/// Has balances and a supply, as an NFT does, but no allowances.
contract TradeCollectible {
    uint256 public totalSupply = 1;
    mapping(address => uint256) public balanceOf;
}
