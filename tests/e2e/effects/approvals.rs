use alloy::primitives::{U160, U256};
use inquest_tests::{Anvil, checksummed};
use serde_json::json;

use super::{ALICE, BOB, CAROL, ME, approvals, inspect, predict, request, rows, token, warnings};
use crate::{
    fixtures::node_without,
    trade::swaps::view,
    wallets::approvals::{PERMIT2, chain_with_permit2},
};

const APPROVE: &str = "approve(address,uint256)";

#[test]
fn an_allowance_is_listed_from_one_base_unit_to_unlimited_and_back() {
    let anvil = Anvil::start();
    let (coin, spender) = (token(&anvil), token(&anvil));
    let max = U256::MAX.to_string();
    for (amount, is_unlimited) in [("1", false), (&max, true), (&max, true), ("5", false), ("0", false)] {
        let report = predict(&anvil, &request(&coin, APPROVE, &[&spender, amount]), &[ME], &[&coin]);
        let real = view(&anvil, &coin, "allowance(address,address)", &[ME, &spender]).to_string();
        assert_eq!(approvals(&report), json!([[ME, spender, coin, real, is_unlimited]]));
        assert_eq!(warnings(&report), Vec::from_iter(is_unlimited.then_some("unlimited_approval")));
    }
}

#[test]
fn spending_an_allowance_grants_nothing() {
    let anvil = Anvil::start();
    let coin = token(&anvil);
    anvil.send(&coin, APPROVE, &[ME, "9"]);
    let pull = request(&coin, "transferFrom(address,address,uint256)", &[ME, BOB, "4"]);
    assert_eq!(approvals(&predict(&anvil, &pull, &[ME, BOB], &[&coin])), json!([]));
}

#[test]
fn an_approval_with_no_event_for_a_key_that_the_call_does_not_name_is_found() {
    let anvil = Anvil::start();
    let silent = checksummed(&anvil.deploy("EffectsSilent", &[CAROL]));
    let report = predict(&anvil, &request(&silent, "claim()", &[]), &[ME], &[]);
    assert_eq!(approvals(&report), json!([[ME, CAROL, silent, U256::MAX.to_string(), true]]));
    assert_eq!(warnings(&report), ["unlimited_approval", "spender_is_key"]);
}

#[test]
fn nft_and_permit2_approvals_are_listed() {
    let anvil = chain_with_permit2();
    let (coin, nft) = (token(&anvil), anvil.deploy("WalletNft", &[]));
    anvil.send(&nft, "mint(address)", &[ME]);
    let granted = |request| {
        rows(
            &inspect(anvil.url(), &request),
            "evm.tx.approval",
            &["kind", "spender", "token_id", "unlimited", "expiration"],
        )
    };
    assert_eq!(granted(request(&nft, APPROVE, &[ALICE, "1"])), json!([["nft", ALICE, "1", false, null]]));
    let for_all = request(&nft, "setApprovalForAll(address,bool)", &[BOB, "true"]);
    assert_eq!(granted(for_all), json!([["nft_for_all", BOB, null, true, null]]));
    let arguments = [&coin, CAROL, &U160::MAX.to_string(), "4000000000"];
    let permit = request(PERMIT2, "approve(address,address,uint160,uint48)", &arguments);
    assert_eq!(granted(permit), json!([["permit2", CAROL, null, true, 4_000_000_000_u64]]));

    anvil.send(PERMIT2, "approve(address,address,uint160,uint48)", &arguments);
    let report =
        inspect(anvil.url(), &request(PERMIT2, "lockdown((address,address)[])", &[&format!("[({coin},{CAROL})]")]));
    assert_eq!(approvals(&report), json!([[ME, CAROL, coin, "0", false]]));
}

#[test]
fn a_spender_without_a_key_is_not_called_one_and_an_unread_one_leaves_the_report_partial() {
    let anvil = Anvil::start();
    let coin = token(&anvil);
    let burnt = inspect(anvil.url(), &request(&coin, APPROVE, &["0x000000000000000000000000000000000000dEaD", "1"]));
    assert_eq!((rows(&burnt, "evm.tx.approval", &["spender_kind"]), warnings(&burnt)), (json!([["nobody"]]), vec![]));

    let unread = inspect(node_without(anvil.url(), BOB).url(), &request(&coin, APPROVE, &[BOB, "1"]));
    assert_eq!(rows(&unread, "evm.tx.approval", &["spender_kind"]), json!([["unknown"]]));
    assert_eq!(unread["status"], "partial");
}
