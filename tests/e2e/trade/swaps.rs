//! Swaps that are really sent, and the taxes that they paid.

use alloy::primitives::{U256, keccak256};
use inquest_tests::{Anvil, calldata};
use serde_json::{Value, json};

pub(crate) const V2_ROUTER: &str = "0x7a250d5630B4cF539739dF2C5dAcb4c659F2488D";
pub(crate) const WETH: &str = "0xC02aaA39b223FE8D0A0e5C4F27eAD9083C756Cc2";
pub(crate) const NEVER: &str = "99999999999";
pub(crate) const BUYER: &str = "0x00b0000000000000000000000000000000000b0b";

/// A new account that sends transactions.
pub(crate) struct Buyer<'a>(&'a Anvil);

impl<'a> Buyer<'a> {
    pub(crate) fn new(anvil: &'a Anvil) -> Self {
        anvil.rpc("anvil_impersonateAccount", json!([BUYER]));
        anvil.set_balance(BUYER, 10_u128.pow(24));
        Self(anvil)
    }

    /// The receipt, unless the transaction failed.
    pub(crate) fn send(&self, to: &str, signature: &str, arguments: &[&str], value: U256) -> Option<Value> {
        let data = calldata(signature, arguments);
        let receipt =
            self.0.transact(json!({"from": BUYER, "to": to, "data": data, "value": value, "gas": "0x4c4b40"}));
        (receipt["status"] == "0x1").then_some(receipt)
    }

    pub(crate) fn approve(&self, token: &str, spender: &str) -> Option<Value> {
        self.send(token, "approve(address,uint256)", &[spender, &U256::MAX.to_string()], U256::ZERO)
    }

    /// Buys through Uniswap's V2 router and sells all in a later block. Gives the tax of each swap that went through.
    pub(crate) fn taxes_on_v2(&self, token: &str, pair: &str, wei: U256) -> [Option<u64>; 2] {
        let [there, back] = [format!("[{WETH},{token}]"), format!("[{token},{WETH}]")];
        let buy = "swapExactETHForTokensSupportingFeeOnTransferTokens(uint256,address[],address,uint256)";
        let held = balance(self.0, token, BUYER);
        let Some(bought) = self.send(V2_ROUTER, buy, &["0", &there, BUYER, NEVER], wei) else { return [None; 2] };
        let received = balance(self.0, token, BUYER) - held;
        self.approve(token, V2_ROUTER);
        let sell = "swapExactTokensForTokensSupportingFeeOnTransferTokens(uint256,uint256,address[],address,uint256)";
        let sold = self.send(V2_ROUTER, sell, &[&received.to_string(), "0", &back, BUYER, NEVER], U256::ZERO);
        let side = usize::from(token.to_lowercase() > WETH.to_lowercase());
        [
            Some(tax(last_swap(&bought, pair)[2 + side], received)),
            sold.map(|sold| tax(received, last_swap(&sold, pair)[side])),
        ]
    }
}

/// The amounts in and out of a pair's last `Swap` event.
fn last_swap(receipt: &Value, pair: &str) -> Vec<U256> {
    let topic = json!(keccak256("Swap(address,uint256,uint256,uint256,uint256,address)"));
    let mut logs = receipt["logs"].as_array().unwrap().iter();
    let log = logs.rfind(|log| log["address"] == pair.to_lowercase() && log["topics"][0] == topic).unwrap();
    hex::decode(&log["data"].as_str().unwrap()[2..]).unwrap().chunks(32).map(U256::from_be_slice).collect()
}

/// The one word that a function returns.
pub(crate) fn view(anvil: &Anvil, to: &str, signature: &str, arguments: &[&str]) -> U256 {
    number(&anvil.rpc("eth_call", json!([{"to": to, "data": calldata(signature, arguments)}, "latest"])))
}

pub(crate) fn balance(anvil: &Anvil, token: &str, holder: &str) -> U256 {
    view(anvil, token, "balanceOf(address)", &[holder])
}

#[track_caller]
pub(crate) fn number(text: &Value) -> U256 {
    text.as_str().unwrap_or_else(|| panic!("{text} is not an amount")).parse().unwrap()
}

/// What did not arrive, in whole basis points.
pub(crate) fn tax(sent: U256, arrived: U256) -> u64 {
    (sent.saturating_sub(arrived) * U256::from(10_000) / sent).to()
}

/// What the buy cost whose taxes a finding's data give.
pub(crate) fn spent(data: &Value) -> U256 {
    let mut trials = data["trials"].as_array().unwrap().iter();
    number(&trials.find(|trial| trial["buy_tax_bps"] == data["buy_tax_bps"]).unwrap()["spent"])
}

/// Whether a finding's data give these taxes on a buy and a sale, to one basis point.
pub(crate) fn has_taxes(data: &Value, taxes: [Option<u64>; 2]) -> bool {
    let reported = ["buy_tax_bps", "sell_tax_bps"].map(|name| data[name].as_u64());
    reported.into_iter().zip(taxes).all(|(a, b)| a.zip(b).map_or(a == b, |(a, b)| a.abs_diff(b) <= 1))
}
