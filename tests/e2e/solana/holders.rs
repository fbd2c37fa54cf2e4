//! Who holds a token, what a wallet holds, and whether a holder can transfer.

use inquest_tests::Reply;

use super::*;

#[test]
fn holders_are_merged_by_owner_with_pools_and_burns_apart() {
    let report = node_report(demo_node().url(), FIXED_MINT);
    let data = &finding(&report, "solana.holders")["data"];
    assert_eq!(
        [&data["pools_bps"], &data["burnt_bps"], &data["largest_bps"], &data["known_bps"]],
        [7000, 1000, 1999, 10_000]
    );
    let owners: Vec<_> = data["holders"].as_array().unwrap().iter().map(|holder| &holder["address"]).collect();
    assert_eq!(owners, [ISSUER, WALLET]);
    assert_eq!(data["holders"][0]["balance"], "4199750000000000");
    assert_eq!(report["status"], "complete", "{report:#}");
}

#[test]
fn a_refused_list_is_asked_for_once_and_holders_come_from_recent_transactions() {
    let node = demo_node();
    let sender = signer().to_string();
    node.set_account(SPARE, SOL, TOKEN_PROGRAM, &token_account(FIXED_MINT, &sender, 1000));
    let [program, source, mint, target] = [TOKEN_PROGRAM, SPARE, FIXED_MINT, TOKEN_ACCOUNT].map(address);
    send(&node, transfer_checked(&program, &source, &mint, &target, &signer(), &[], 400, 9).unwrap());
    let proxy = Proxy::with_hook(node.url(), |request| match request.calls().as_slice() {
        [call, ..] if request.asks("getTokenLargestAccounts") => {
            let error = json!({"code": 429, "message": "Too many requests for a specific RPC call"});
            Reply::json(
                429,
                &json!({"jsonrpc": "2.0", "id": if request.is_batch() { &Value::Null } else { &call["id"] }, "error": error}),
            )
        }
        _ => request.forward(),
    });

    let inquest = Inquest::new();
    let report = inquest.json(&["report", FIXED_MINT, "--rpc", proxy.url()]);
    let [found, gap] = findings(&report, "solana.holders")[..] else { panic!("{report:#}") };
    assert!(found["title"].as_str().unwrap().contains("in recent transactions"));
    let balances: Vec<_> =
        found["data"]["holders"].as_array().unwrap().iter().map(|holder| &holder["balance"]).collect();
    assert_eq!(balances, ["250000000400", "600"]);
    assert!(gap["reason"].as_str().unwrap().contains("getTokenLargestAccounts with --rpc"), "{gap:#}");
    assert_eq!(finding(&report, "solana.transfer")["data"]["success"], true);
    let alone =
        proxy.requests().into_iter().filter(|request| !request.is_batch() && request.asks("getTokenLargestAccounts"));
    assert_eq!(alone.count(), 1);
    let sizes =
        proxy.calls_of("getMultipleAccounts").into_iter().map(|call| call["params"][0].as_array().unwrap().len());
    assert_eq!(sizes.max(), Some(10));
    inquest.assert_replays(&report);
}

#[test]
fn a_transfer_shows_the_fee_or_why_it_fails() {
    let node = demo_node();
    let transfer = |extensions: &[u8]| {
        node.set_account(MINT, SOL, TOKEN_2022_PROGRAM, &[&demo_data(MINT), extensions].concat());
        finding(&node_report(node.url(), MINT), "solana.transfer").clone()
    };
    // The wallet is the one holder that is neither the issuer nor a pool.
    let paid = transfer(&[])["data"].take();
    assert_eq!([&paid["holder"], &paid["sent"], &paid["received"]], [WALLET, "500000000", "487500000"], "{paid:#}");
    assert_eq!(paid["fee_bps"], 250);
    for (extension, cause) in [(extension(26, &[&[9; 32], &[1]]), "paused"), (extension(6, &[&[2]]), "frozen")] {
        let refused = transfer(&extension);
        assert_eq!((&refused["data"]["success"], &refused["severity"]), (&json!(false), &json!("high")), "{refused:#}");
        assert!(refused["title"].as_str().unwrap().contains(cause), "{refused:#}");
    }
}

#[test]
fn a_transfer_hook_gets_the_accounts_that_it_asks_for() {
    // As a hook it refuses everything, since the call's data is not text.
    let memo = address("MemoSq4gqABAXKb96qnH8TysNcWxMyWCqXgDLGmfcHr");
    let node = demo_node();
    node.set_account(
        MINT,
        SOL,
        TOKEN_2022_PROGRAM,
        &[demo_data(MINT), extension(14, &[&[0; 32], memo.as_ref()])].concat(),
    );
    let account = [token_account(MINT, WALLET, 1 << 35), vec![2], extension(2, &[&[0; 8]]), extension(15, &[&[0]])];
    node.set_account(SPARE, SOL, TOKEN_2022_PROGRAM, &account.concat());
    // One account, derived from the transfer's fourth: its sender.
    let wanted = padded(&[&[1, 3, 3]], 35);
    let list = [
        &Sha256::digest("spl-transfer-hook-interface:execute")[..8],
        &39_u32.to_le_bytes(),
        &1_u32.to_le_bytes(),
        &wanted,
    ];
    node.set_account(
        &derive(&memo.to_string(), &[b"extra-account-metas", &bytes(MINT)]),
        SOL,
        &memo.to_string(),
        &list.concat(),
    );

    let proxy = Proxy::start(node.url());
    let report = node_report(proxy.url(), MINT);
    let transfer = finding(&report, "solana.transfer");
    assert!(transfer["title"].as_str().unwrap().contains("its transfer hook refuses it"), "{transfer:#}");
    let sent = BASE64_STANDARD
        .decode(proxy.calls_of("simulateTransaction").pop().unwrap()["params"][0].as_str().unwrap())
        .unwrap();
    let wanted = bytes(&derive(&memo.to_string(), &[&bytes(WALLET)]));
    assert!(sent.windows(32).any(|key| key == wanted));
}

#[test]
fn a_wallet_lists_both_programs_tokens_and_who_has_a_say_over_them() {
    let node = demo_node();
    let (held, some) = (token_account(GOVERNED_MINT, WALLET, 7), 1_u32.to_le_bytes());
    // Frozen, with an allowance of one base unit and a close authority.
    let shared = [&held[..72], &some, &[8; 32], &[2], &[0; 12], &1_u64.to_le_bytes(), &some, &bytes(ISSUER)];
    node.set_account(SPARE, SOL, TOKEN_PROGRAM, &shared.concat());
    let report = node_report(node.url(), WALLET);
    let column = |check, list: &str, field: &str| {
        let mut values: Vec<_> =
            finding(&report, check)["data"][list].as_array().unwrap().iter().map(|row| row[field].clone()).collect();
        values.sort_by_key(Value::to_string);
        values
    };
    assert_eq!(column("solana.holdings", "holdings", "symbol"), ["DEMO", "FIX", "GOV"]);
    assert_eq!(column("solana.holdings", "holdings", "program"), [TOKEN_PROGRAM, TOKEN_PROGRAM, TOKEN_2022_PROGRAM]);
    assert_eq!(column("solana.approvals", "accounts", "delegated_amount"), ["1", &u64::MAX.to_string()]);
    assert_eq!(column("solana.close_authority", "accounts", "close_authority"), [ISSUER]);
    assert_eq!(column("solana.frozen", "accounts", "account"), [SPARE]);
}

#[test]
fn a_wallet_whose_list_is_refused_is_not_called_empty() {
    let node = demo_node();
    let proxy = Proxy::with_answers(node.url(), |call| {
        (call["params"][1]["programId"] == TOKEN_2022_PROGRAM)
            .then(|| json!({"error": {"code": -32601, "message": "Method not found"}}))
    });
    let report = node_report(proxy.url(), WALLET);
    assert_eq!(finding(&report, "solana.holdings")["title"], "It holds at least 1 token");
    assert!(findings(&report, "solana.approvals").is_empty());
    assert_eq!(report["status"], "partial");
}

#[test]
fn a_token_with_no_decimals_keeps_its_whole_balance() {
    let node = demo_node();
    let mut mint = demo_data(GOVERNED_MINT);
    mint[44] = 0;
    node.set_account(GOVERNED_MINT, SOL, TOKEN_PROGRAM, &mint);
    node.set_account(SPARE, SOL, TOKEN_PROGRAM, &token_account(GOVERNED_MINT, WALLET, 10_000));
    Inquest::new().run(&["report", WALLET, "--rpc", node.url()]).exits(0).says("10,000 of \"GOV\"");
}
