//! What must not pass `--expect`, and what still does.

use inquest_tests::{Anvil, Inquest, Output};
use serde_json::{Value, json};

use super::{ALICE, BOB, ME, request, token};
use crate::trade::venue::uniswap;

pub(super) fn expect(anvil: &Anvil, input: &Value, statements: &str) -> Output {
    Inquest::new().run(&["inspect", &input.to_string(), "--rpc", anvil.url(), "--expect", statements])
}

#[test]
fn grants_of_rarer_standards_need_stating() {
    let anvil = Anvil::start();
    let [coin, multi, wallet] = ["GrantsToken", "GrantsMulti", "GrantsWallet"].map(|name| anvil.deploy(name, &[]));
    let approves = |amount: String| format!("sender approves {BOB} for {amount}");
    for (input, statement) in [
        (request(&coin, "authorizeOperator(address)", &[BOB]), approves(format!("unlimited {coin}"))),
        (request(&coin, "approveDelegation(address,uint256)", &[BOB, "7"]), approves(format!("7 units of {coin}"))),
        (request(&multi, "setOperator(address,bool)", &[BOB, "true"]), approves(format!("unlimited {multi}"))),
        (
            request(&multi, "approve(address,uint256,uint256)", &[BOB, "1", "7"]),
            approves(format!("7 units of {multi}#1")),
        ),
        (
            request(&multi, "transfer(address,uint256,uint256)", &[BOB, "1", "7"]),
            format!("sender loses 7 units of {multi}#1; {BOB} gains 7 units of {multi}#1"),
        ),
        (request(&wallet, "addOwnerAddress(address)", &[BOB]), format!("{wallet} changes owner to {BOB}")),
    ] {
        expect(&anvil, &input, "nothing").exits(3);
        expect(&anvil, &input, &statement).exits(0);
    }
}

#[test]
fn unexplained_writes_give_no_verdict_where_a_grant_would_be_kept() {
    let anvil = Anvil::start();
    let [coin, wallet] = ["GrantsToken", "GrantsWallet"].map(|name| anvil.deploy(name, &[]));
    let nothing = |to: &str, function, arguments: &[&str]| expect(&anvil, &request(to, function, arguments), "nothing");
    nothing(&coin, "allow(address)", &[BOB]).exits(4).says(&inquest_tests::checksummed(&coin));
    nothing(&coin, "visit()", &[]).exits(0);
    nothing(&wallet, "addPasskey(uint256)", &["5"]).exits(4);

    anvil.set_code(ME, &wallet.replace("0x", "0xef0100"));
    nothing(ME, "addOwnerAddress(address)", &[BOB]).exits(3).says("changes owner");
    nothing(ME, "addPasskey(uint256)", &["5"]).exits(4);
    nothing(ME, "execute()", &[]).exits(0);
}

#[test]
fn what_is_meant_for_another_chain_or_for_missing_code_gives_no_verdict() {
    let anvil = Anvil::start();
    for (input, code) in [
        (json!({"from": ME, "to": token(&anvil), "data": "0x18160ddd", "chainId": 1}), 4),
        (json!({"from": ME, "to": ALICE, "data": "0x12345678"}), 4),
        (json!({"from": ME, "to": ALICE, "data": "0x1234567800"}), 4),
        (json!({"from": ME, "to": ALICE, "data": alloy::hex::encode_prefixed("Thank you")}), 0),
    ] {
        expect(&anvil, &input, "nothing").exits(code);
    }
}

#[test]
fn a_very_high_fee_needs_stating() {
    let anvil = Anvil::start();
    let input = json!({"from": ME, "to": ALICE, "gas": 21000, "gasPrice": "100000000000000000"});
    expect(&anvil, &input, "nothing").exits(3).says("The fee is very high");
    expect(&anvil, &input, "anyone loses anything").exits(3);
    expect(&anvil, &input, "fee 2100 ETH").exits(0);
}

#[test]
fn an_ordinary_swap_gets_a_verdict() {
    let (anvil, never) = (Anvil::start(), "4000000000");
    let deploy = |path, arguments: &[&str]| {
        let receipt = anvil.transact(json!({"data": uniswap(path).deployment(arguments)}));
        receipt["contractAddress"].as_str().unwrap().to_owned()
    };
    let (sold, bought) = (token(&anvil), token(&anvil));
    let factory = deploy("v2-core/build/UniswapV2Factory", &[ME]);
    let router = deploy("v2-periphery/build/UniswapV2Router02", &[&factory, ALICE]);
    for coin in [&sold, &bought] {
        anvil.send(coin, "approve(address,uint256)", &[&router, "200000"]);
    }
    let add = "addLiquidity(address,address,uint256,uint256,uint256,uint256,address,uint256)";
    anvil.send(&router, add, &[&sold, &bought, "100000", "100000", "0", "0", ME, never]);
    let swap = "swapExactTokensForTokens(uint256,uint256,address[],address,uint256)";
    let sale = request(&router, swap, &["1000", "0", &format!("[{sold},{bought}]"), ME, never]);
    let statements = format!("sender loses 1000 units of {sold}; others lose anything; anyone gains anything");
    expect(&anvil, &sale, &statements).exits(0);
}
