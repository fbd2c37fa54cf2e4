// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.30;

// A key other than the deployer's.
address constant SECOND_KEY = 0x70997970C51812dc3A010C7d01b50e0d17dc79C8;
// Stands for a pool: a transfer to it is a sale.
address constant POOL = 0x9001000000000000000000000000000000009001;
address constant TREASURY = 0x7000000000000000000000000000000000000007;
uint256 constant SUPPLY = 1_000_000_000 ether;

/// The calls of ERC-20, whatever the way in which balances are kept.
abstract contract CoinCalls {
    string public constant name = "Coin";
    string public constant symbol = "COIN";
    uint8 public constant decimals = 18;
    mapping(address => mapping(address => uint256)) public allowance;

    event Transfer(address indexed from, address indexed to, uint256 amount);
    event Approval(address indexed holder, address indexed spender, uint256 amount);

    function approve(address spender, uint256 amount) public virtual returns (bool) {
        allowance[msg.sender][spender] = amount;
        emit Approval(msg.sender, spender, amount);
        return true;
    }

    function transfer(address to, uint256 amount) public virtual returns (bool) {
        _transfer(msg.sender, to, amount);
        return true;
    }

    function transferFrom(address from, address to, uint256 amount) public virtual returns (bool) {
        _spend(from, amount);
        _transfer(from, to, amount);
        return true;
    }

    function _spend(address from, uint256 amount) internal virtual {
        allowance[from][msg.sender] -= amount;
    }

    function _transfer(address from, address to, uint256 amount) internal virtual;
}

/// A plain token whose whole supply goes to the deployer.
abstract contract Coin is CoinCalls {
    mapping(address => uint256) internal balances;
    uint256 internal supply;

    constructor() {
        _mint(msg.sender, SUPPLY);
    }

    function totalSupply() public view virtual returns (uint256) {
        return supply;
    }

    function balanceOf(address holder) public view virtual returns (uint256) {
        return balances[holder];
    }

    function _transfer(address from, address to, uint256 amount) internal virtual override {
        _check(from, to, amount);
        uint256 fee = _fee(from, to, amount);
        if (fee > 0) _move(from, TREASURY, fee);
        _move(from, to, amount - fee);
    }

    /// Reverts to refuse a transfer.
    function _check(address from, address to, uint256 amount) internal virtual {}

    function _fee(address from, address to, uint256 amount) internal view virtual returns (uint256) {}

    function _move(address from, address to, uint256 amount) internal virtual {
        balances[from] -= amount;
        balances[to] += amount;
        emit Transfer(from, to, amount);
    }

    function _mint(address to, uint256 amount) internal {
        supply += amount;
        balances[to] += amount;
        emit Transfer(address(0), to, amount);
    }

    function _burn(address from, uint256 amount) internal {
        balances[from] -= amount;
        supply -= amount;
        emit Transfer(from, address(0), amount);
    }
}

/// A token in which a holder owns a part of a shrinking total, so that a fee reaches everyone else.
abstract contract ReflectingCoin is CoinCalls {
    uint256 public constant totalSupply = SUPPLY;
    mapping(address => uint256) internal reflected;
    uint256 internal reflectedTotal = (type(uint256).max >> 16) - ((type(uint256).max >> 16) % SUPPLY);

    constructor() {
        reflected[msg.sender] = reflectedTotal;
    }

    function balanceOf(address holder) public view returns (uint256) {
        return reflected[holder] / _rate();
    }

    function _transfer(address from, address to, uint256 amount) internal override {
        (uint256 rate, uint256 fee) = (_rate(), (amount * _percent()) / 100);
        reflected[from] -= amount * rate;
        reflected[to] += (amount - fee) * rate;
        reflectedTotal -= fee * rate;
        emit Transfer(from, to, amount - fee);
    }

    function _rate() internal view returns (uint256) {
        return reflectedTotal / SUPPLY;
    }

    function _percent() internal view virtual returns (uint256) {}
}

/// The usual owner, at first the deployer.
abstract contract CoinOwner {
    address public owner = msg.sender;

    modifier onlyOwner() {
        require(msg.sender == owner, "not the owner");
        _;
    }

    function transferOwnership(address next) external onlyOwner {
        owner = next;
    }

    function renounceOwnership() public onlyOwner {
        owner = address(0);
    }
}

/// An outside contract that says who may act. It permits the second key alone.
contract CoinAuthority {
    mapping(address => bool) private permitted;

    constructor() {
        permitted[SECOND_KEY] = true;
    }

    function canCall(address caller, address, bytes4) external view returns (bool) {
        return permitted[caller];
    }
}
