//! A chain with Uniswap's own contracts, from their npm packages, at their real addresses.

use std::{cell::Cell, fs};

use alloy::{
    primitives::{Address, U256, keccak256},
    sol_types::SolValue,
};
use inquest_tests::{Agent, Anvil, Contract, Inquest, calldata, contract, workspace};
use serde_json::{Value, json};

use super::swaps::{NEVER, V2_ROUTER, WETH, view};

pub(super) const ZERO: &str = "0x0000000000000000000000000000000000000000";
pub(super) const V3_FACTORY: &str = "0x1F98431c8aD98523631AE4a59f267346ea31F984";
pub(super) const KEY: &str = "(address,address,uint24,int24,address)";
const V2_FACTORY: &str = "0x5C69bEe701ef814a2B6a3EDD4B1652CB9cc5aA6f";
/// The root of a price of one, with 96 bits of fraction.
const EVEN_PRICE: &str = "79228162514264337593543950336";
const PLENTY: &str = "1000000 ether";

/// A network's chain id, wrapped ether and V4 pool manager.
pub(super) type Chain = (u64, &'static str, &'static str);
pub(super) const LOCAL: Chain = (31337, WETH, "0x000000000004444c5dc75cB358380D2e3dE08A90");
pub(super) const BASE: Chain =
    (8453, "0x4200000000000000000000000000000000000006", "0x498581ff718922c3f8e6a244956af099b2652b2b");
pub(super) const ROBINHOOD: Chain =
    (4663, "0x0Bd7D308f8E1639FAb988df18A8011f41EAcAD73", "0x8366a39cc670b4001a1121b8f6a443a643e40951");

pub(super) struct Venue {
    pub(super) anvil: Anvil,
    pub(super) weth: &'static str,
    pub(super) manager: &'static str,
    /// A `TradeDesk`.
    pub(super) desk: String,
    v4_provider: String,
    inquest: Inquest,
    placed: Cell<u32>,
}

/// A V4 pool of ether and a token.
pub(super) struct V4Pool {
    /// As a Solidity literal.
    pub(super) key: String,
    pub(super) encoded_key: Vec<u8>,
    pub(super) id: String,
}

impl Venue {
    pub(super) fn start() -> Self {
        Self::on(LOCAL)
    }

    /// V2 and V3 are at Ethereum's addresses on every chain.
    pub(super) fn on((id, weth, manager): Chain) -> Self {
        let (anvil, inquest) = (Anvil::with_chain_id(id), Inquest::new());
        let (desk, v4_provider) = (anvil.deploy("TradeDesk", &[]), String::new());
        let mut venue = Self { anvil, weth, manager, desk, v4_provider, inquest, placed: Cell::new(0) };
        venue.place(weth, &uniswap("v2-periphery/build/WETH9"), &[]);
        venue.place(V2_FACTORY, &uniswap("v2-core/build/UniswapV2Factory"), &[ZERO]);
        venue.place(V2_ROUTER, &uniswap("v2-periphery/build/UniswapV2Router02"), &[V2_FACTORY, weth]);
        venue.place(V3_FACTORY, &uniswap("v3-core/artifacts/contracts/UniswapV3Factory.sol/UniswapV3Factory"), &[]);
        venue.place(manager, &v4("PoolManager"), &[ZERO]);
        venue.v4_provider = venue.deploy(&v4("PoolModifyLiquidityTest"), &[manager]);
        venue.pay(weth, "deposit()", &[], 3000);
        venue
    }

    /// Runs a constructor at an address as if it were that account's code, and leaves the contract there.
    pub(super) fn place(&self, address: &str, contract: &Contract, arguments: &[&str]) {
        self.anvil.set_code(address, &contract.deployment(arguments));
        let call = json!({"from": Anvil::SENDER, "to": address, "gas": "0x989680"});
        let runtime = self.anvil.rpc("eth_call", json!([call, "latest"]));
        assert_eq!(self.anvil.transact(call)["status"], "0x1");
        self.anvil.set_code(address, runtime.as_str().unwrap());
    }

    /// Contracts lie below and above wrapped ether in turn, so that tokens take both sides of their pools.
    pub(super) fn deploy(&self, contract: &Contract, arguments: &[&str]) -> String {
        let count = self.placed.replace(self.placed.get() + 1);
        let address = format!("0x{}{count:038x}", if count.is_multiple_of(2) { "f7" } else { "07" });
        self.place(&address, contract, arguments);
        address
    }

    pub(super) fn token(&self, name: &str, arguments: &[&str]) -> String {
        self.deploy(&contract(name), arguments)
    }

    /// A token with no tax and no rule.
    pub(super) fn plain_token(&self) -> String {
        self.token("TradeTaxed", &["0", "0", "0"])
    }

    /// Makes a pair of 100 ether and half the supply, and leaves its shares with the token's owner.
    pub(super) fn list_on_v2(&self, token: &str) -> String {
        self.list_on_v2_with(token, "500000 ether")
    }

    pub(super) fn list_on_v2_with(&self, token: &str, amount: &str) -> String {
        self.approve(token, V2_ROUTER);
        let add = "addLiquidityETH(address,uint256,uint256,uint256,address,uint256)";
        self.pay(V2_ROUTER, add, &[token, amount, "0", "0", Anvil::SENDER, NEVER], 100);
        self.mark(token, view(&self.anvil, V2_FACTORY, "getPair(address,address)", &[token, self.weth]))
    }

    /// Makes a pool of 100 of the token and 100 of the quote.
    pub(super) fn list_on_v3(&self, token: &str, quote: &str) -> String {
        self.anvil.send(V3_FACTORY, "createPool(address,address,uint24)", &[token, quote, "3000"]);
        let pool = view(&self.anvil, V3_FACTORY, "getPool(address,address,uint24)", &[token, quote, "3000"]);
        let pool = self.mark(token, pool);
        self.anvil.send(&pool, "initialize(uint160)", &[EVEN_PRICE]);
        self.approve(token, &self.desk);
        self.approve(quote, &self.desk);
        self.anvil.send(&self.desk, "provide(address,uint128)", &[&pool, "100 ether"]);
        pool
    }

    /// Makes a pool of 100 tokens and 100 ether.
    pub(super) fn list_on_v4(&self, token: &str, hook: &str) -> V4Pool {
        let key = format!("({ZERO},{token},3000,60,{hook})");
        self.anvil.send(self.manager, &format!("initialize({KEY},uint160)"), &[&key, EVEN_PRICE]);
        self.approve(token, &self.v4_provider);
        let position = format!("(-887220,887220,100000000000000000000,0x{:064})", 0);
        let add = format!("modifyLiquidity({KEY},(int24,int24,int256,bytes32),bytes)");
        self.pay(&self.v4_provider, &add, &[&key, &position, "0x"], 101);
        self.mark(token, self.manager.parse().unwrap());
        let encoded_key = (Address::ZERO, address(token), 3000, 60, address(hook)).abi_encode();
        V4Pool { key, id: keccak256(&encoded_key).to_string(), encoded_key }
    }

    /// A hook that takes these basis points of buys and of sales.
    pub(super) fn hook(&self, buy: u16, sell: u16) -> String {
        let hook = format!("0x{buy:018x}{sell:018x}0044");
        self.place(&hook, &contract("TradeHook"), &[&buy.to_string(), &sell.to_string()]);
        hook
    }

    /// A hook with no fee at the address of Pons's, whose last bits also ask for a call before a pool is made.
    pub(super) fn pons_hook(&self) -> String {
        let hook = "0xe5e702641ea86f4ae6cc3cdaed2b886f976be044";
        self.place(hook, &contract("TradeHook"), &["0", "0"]);
        hook.into()
    }

    /// Makes the contract at an address give an answer.
    pub(super) fn teach(&self, at: &str, signature: &str, arguments: &[&str], answer: &[u8]) {
        self.anvil.set_code(at, &contract("TradeParrot").runtime);
        self.anvil.send(at, "teach(bytes,bytes)", &[&calldata(signature, arguments), &hex::encode(answer)]);
    }

    /// Tells a token that an address is its pool.
    pub(super) fn mark(&self, token: &str, pool: U256) -> String {
        let pool = Address::from_word(pool.into()).to_string();
        self.anvil.send(token, "mark(address)", &[&pool]);
        pool
    }

    #[track_caller]
    pub(super) fn report(&self, subject: &str) -> Value {
        self.report_through(self.anvil.url(), subject, None)
    }

    /// The report of `evm.trade` alone, perhaps on one pool.
    #[track_caller]
    pub(super) fn report_through(&self, rpc: &str, subject: &str, pool: Option<&str>) -> Value {
        let mut with = json!({"address": Agent::SUBJECT});
        if let Some(pool) = pool {
            with["pool"] = pool.into();
        }
        let agent = Agent::new()
            .step("trade", "evm.trade", with)
            .set("permissions/tools/evm.trade@1/max_calls", 7000)
            .set("permissions/networks", ["local", "base", "robinhood"]);
        let report = agent.run(&self.inquest, subject, &["--rpc", rpc, "--json"]).exits(0).json();
        assert_eq!(report["refusals"], json!([]));
        report
    }

    #[track_caller]
    pub(super) fn assert_replays(&self, report: &Value) {
        self.inquest.assert_replays(report);
    }

    fn approve(&self, token: &str, spender: &str) {
        self.anvil.send(token, "approve(address,uint256)", &[spender, PLENTY]);
    }

    fn pay(&self, to: &str, signature: &str, arguments: &[&str], ether: u128) {
        let (data, value) = (calldata(signature, arguments), U256::from(ether * 10_u128.pow(18)));
        let receipt = self.anvil.transact(json!({"to": to, "data": data, "value": value, "gas": "0x989680"}));
        assert_eq!(receipt["status"], "0x1", "{signature} reverted");
    }
}

pub(super) fn address(text: &str) -> Address {
    text.parse().unwrap()
}

/// An artifact of one of Uniswap's packages.
pub(crate) fn uniswap(path: &str) -> Contract {
    let file = workspace().join(format!("tests/tools/node_modules/@uniswap/{path}.json"));
    let artifact: Value = serde_json::from_str(&fs::read_to_string(file).unwrap()).unwrap();
    let code = artifact["bytecode"].get("object").unwrap_or(&artifact["bytecode"]).as_str().unwrap();
    let constructor = artifact["abi"].as_array().unwrap().iter().filter(|item| item["type"] == "constructor");
    let creation = format!("0x{}", code.trim_start_matches("0x"));
    Contract { abi: constructor.cloned().collect(), creation, runtime: String::new() }
}

pub(super) fn v4(name: &str) -> Contract {
    uniswap(&format!("v4-core/out/{name}.sol/{name}"))
}
