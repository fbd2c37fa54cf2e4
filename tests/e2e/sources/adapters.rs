use inquest_tests::{
    Agent, Reply, Request, ask_source, finding, refused_rules, source_error, sources, step, step_output, with_sources,
};
use serde_json::{Value, json};

use super::{BOB, POOL, envelope, pair, proposal, transaction};

fn number(request: &Request, name: &str) -> u64 {
    request.parameter(name).unwrap().parse().unwrap()
}

/// The report and the requests of one step on Ethereum about Bob.
#[track_caller]
fn ask(tool: &str, with: Value, answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> (Value, Vec<Request>) {
    let server = sources(answer);
    (ask_source(&with_sources(&server), "ethereum", BOB, tool, with), server.requests())
}

/// The count, and whether the list was cut.
#[track_caller]
fn extent(report: &Value) -> Value {
    json!([step_output(report, "ask")["count"], step_output(report, "ask")["truncated"]])
}

/// 2,000 transactions, newest first, and one more in each later request that names no last block.
fn busy_explorer(request: &Request) -> Reply {
    let (page, size) = (number(request, "page"), number(request, "offset"));
    let newest = request.parameter("endblock").map_or(1999 + page, |block| block.parse().unwrap());
    let rows: Vec<_> =
        (1..=newest).rev().skip(((page - 1) * size) as usize).take(size as usize).map(transaction).collect();
    let none = json!({"status": "0", "message": "No transactions found", "result": []});
    Reply::json(200, &if rows.is_empty() { none } else { envelope(rows) })
}

#[test]
fn explorers_are_paged_to_the_end_while_new_transactions_land() {
    for tool in ["etherscan.transactions", "blockscout.transactions"] {
        let (report, requests) = ask(tool, json!({"address": Agent::SUBJECT, "limit": 2000}), busy_explorer);
        assert_eq!((extent(&report), requests.len()), (json!(["2000", false]), 3));
        let first = &step_output(&report, "ask")["value"][0];
        assert_eq!(json!([first["to"], first["success"], first["selector"]]), json!([null, false, "0xa9059cbb"]));
    }
}

#[test]
fn a_list_cut_at_a_limit_that_nobody_stated_is_partial() {
    let (stated, _) = ask("etherscan.transactions", json!({"address": Agent::SUBJECT, "limit": 3}), busy_explorer);
    assert_eq!((extent(&stated), &stated["status"]), (json!(["3", true]), &json!("complete")));
    let (unstated, _) = ask("etherscan.transactions", json!({"address": Agent::SUBJECT}), busy_explorer);
    assert_eq!(extent(&unstated), json!(["100", true]));
    assert_eq!(finding(&unstated, "etherscan.transactions")["outcome"], "not_checked");
}

#[test]
fn an_error_on_a_later_page_is_not_the_end_of_the_list() {
    let (report, _) = ask("etherscan.transactions", json!({"address": Agent::SUBJECT, "limit": 1500}), |request| {
        let limited =
            json!({"status": "0", "message": "NOTOK", "result": "Max calls per sec rate limit reached (3/sec)"});
        if number(request, "page") == 1 { busy_explorer(request) } else { Reply::json(200, &limited) }
    });
    assert_eq!(source_error(&report), "rate_limited");
}

#[test]
fn blockscouts_cursor_goes_back_exactly_and_must_advance() {
    let page = |value: u8, cursor: &str| {
        let holders = [BOB, POOL].map(|holder| json!({"address": {"hash": holder}, "value": value.to_string()}));
        Reply::text(200, format!(r#"{{"items": {}, "next_page_params": {cursor}}}"#, json!(holders)))
    };
    let cursor = r#"{"value": 123456789012345678901234567, "token_id": null}"#;
    let (report, requests) = ask("blockscout.holders", json!({"token": Agent::SUBJECT}), move |request| {
        if request.parameter("value").is_none() { page(2, cursor) } else { page(1, "null") }
    });
    assert_eq!(extent(&report), json!(["4", false]));
    assert!(
        requests[1].path.ends_with("/holders?value=123456789012345678901234567&token_id=null"),
        "{}",
        requests[1].path
    );
    assert_eq!(
        source_error(&ask("blockscout.holders", json!({"token": Agent::SUBJECT}), move |_| page(2, cursor)).0),
        "malformed"
    );
}

#[test]
fn markets_and_a_safes_queue_are_paged() {
    let (report, requests) = ask("coingecko.markets", json!({"limit": 300}), |request| {
        let (page, size) = (number(request, "page"), number(request, "per_page"));
        Reply::json(200, &((page - 1) * size..page * size).map(|rank| json!({"id": format!("coin-{rank}")})).collect())
    });
    assert_eq!((extent(&report), requests.len()), (json!(["300", true]), 2));

    let (report, requests) = ask("safe.pending", json!({"safe": Agent::SUBJECT, "limit": 200}), |request| {
        if request.path == format!("/tx-service/eth/api/v1/safes/{BOB}/") {
            return Reply::json(200, &json!({"nonce": 40}));
        }
        let first = number(request, "nonce__gte") + number(request, "offset");
        let rows: Vec<_> = (first..160).take(100).map(|nonce| proposal(BOB, nonce)).collect();
        Reply::json(200, &json!({"results": rows, "next": (first == 40).then_some("https://elsewhere.test/")}))
    });
    assert_eq!((extent(&report), requests.len()), (json!(["120", false]), 3));
}

#[test]
fn prices_history_trends_and_gas_are_exact_decimals() {
    let output = |tool, with, path: &str, body: &str| {
        let body = body.to_owned();
        let (report, requests) = ask(tool, with, move |_| Reply::text(200, &body));
        assert!(requests[0].path.starts_with(path), "{}", requests[0].path);
        step_output(&report, "ask").clone()
    };
    let body = format!(r#"{{"{BOB}": {{"usd": 1.2345678901234567891e-9, "usd_24h_change": null}}}}"#);
    let price = output(
        "coingecko.price",
        json!({"token": Agent::SUBJECT, "network": "base"}),
        "/api/v3/simple/token_price/base?",
        &body,
    );
    assert_eq!(json!([price["value"], price["source"]]), json!(["0.0000000012345678901234567891", "CoinGecko"]));
    let path = format!("/api/v3/coins/ethereum/contract/{BOB}/market_chart?vs_currency=usd&days=7");
    let history = output(
        "coingecko.history",
        json!({"token": Agent::SUBJECT, "days": 7}),
        &path,
        r#"{"prices": [[1700000000123, 2.50]]}"#,
    );
    assert_eq!(history["value"], json!([{"time": "1700000000", "price": "2.5"}]));
    let body = r#"{"coins": [{"item": {"id": "sui", "market_cap_rank": 12, "data": {"price": 3.1}}}]}"#;
    assert_eq!(
        output("coingecko.trending", json!({}), "/api/v3/search/trending", body)["value"][0]["price_usd"],
        "3.1"
    );
    let body = envelope(json!({"ProposeGasPrice": "0.64", "suggestBaseFee": "0.6", "LastBlock": "9"})).to_string();
    let gas = output("etherscan.gas", json!({}), "/v2/api?chainid=1&module=gastracker&action=gasoracle", &body);
    assert_eq!(json!([gas["value"], gas["base_fee"], gas["fast"]]), json!(["0.64", "0.6", null]));
}

#[test]
fn what_may_mean_unknown_and_what_is_an_error_is_never_a_result() {
    let (address, token) = (json!({"address": Agent::SUBJECT}), json!({"token": Agent::SUBJECT}));
    let elsewhere = json!([pair("base", POOL, BOB)]).to_string();
    for (tool, with, status, body, code) in [
        ("dexscreener.pairs", &token, 200, "[]", "unknown"),
        ("dexscreener.pairs", &token, 200, &elsewhere, "unknown"),
        ("dexscreener.pairs", &token, 200, "{}", "malformed"),
        ("dexscreener.pairs", &token, 429, "", "rate_limited"),
        ("coingecko.price", &token, 200, "{}", "unknown"),
        ("coingecko.price", &token, 200, r#"{"status": {"error_message": "API Key Missing"}}"#, "unauthorized"),
        ("coingecko.history", &token, 200, r#"{"prices": []}"#, "unknown"),
        ("coingecko.markets", &json!({"coins": "bitcoin, nope"}), 200, r#"[{"id": "bitcoin"}]"#, "unknown"),
        (
            "etherscan.transactions",
            &address,
            200,
            r#"{"status": "0", "message": "Query Timeout", "result": []}"#,
            "failed",
        ),
        ("etherscan.transactions", &address, 200, r#"{"status": "1", "message": "OK", "result": []}"#, "unknown"),
        ("etherscan.transactions", &address, 200, r#"{"status": "1", "result": [{"hash": "0x1"}]}"#, "malformed"),
        ("etherscan.abi", &address, 200, "<html>Just a moment</html>", "malformed"),
        ("blockscout.holders", &token, 200, r#"{"items": [], "next_page_params": null}"#, "unknown"),
        ("blockscout.address", &address, 402, r#"{"error": "Out of credits"}"#, "rate_limited"),
        ("blockscout.address", &address, 403, "<html></html>", "unauthorized"),
        ("blockscout.abi", &address, 404, r#"{"error": "Network not supported"}"#, "unsupported"),
        ("sourcify.abi", &address, 404, "<html></html>", "failed"),
        (
            "safe.pending",
            &json!({"safe": Agent::SUBJECT}),
            404,
            r#"{"detail": "No Safe matches the given query."}"#,
            "unknown",
        ),
    ] {
        let reply = body.to_owned();
        let (report, _) = ask(tool, with.clone(), move |_| Reply::text(status, &reply));
        assert_eq!(source_error(&report), code, "{tool} {body}");
    }
}

#[test]
fn nothing_is_sent_about_an_uncovered_network_or_an_address_out_of_scope() {
    let server = sources(|_| Reply::json(200, &json!([pair("ethereum", POOL, BOB)])));
    let inquest = with_sources(&server);
    assert_eq!(
        source_error(&ask_source(&inquest, "demo", BOB, "sourcify.abi", json!({"address": Agent::SUBJECT}))),
        "unsupported"
    );
    assert!(server.requests().is_empty());

    let agent = Agent::new()
        .set("permissions/networks", json!(["ethereum"]))
        .step("pairs", "dexscreener.pairs", json!({"token": Agent::SUBJECT}))
        .step("ask", "sourcify.abi", json!({"address": "{{pairs.value.0.address}}"}));
    let report = agent.run(&inquest, BOB, &["--json"]).json();
    assert_eq!(step(&report, "ask")["error_code"], "refused");
    assert_eq!((refused_rules(&report).len(), server.requests().len()), (1, 1));
}

#[test]
fn a_configured_pro_host_takes_coingeckos_place() {
    let server = sources(|_| Reply::text(200, r#"{"dai": {"usd": 1}}"#));
    let inquest = with_sources(&server)
        .with_config("[web.\"pro-api.coingecko.com\"]\nheaders = { x-cg-pro-api-key = 'k3y-0123456789' }");
    ask_source(&inquest, "ethereum", BOB, "coingecko.price", json!({"coin": "dai"}));
    let headers = server.requests().remove(0).headers;
    assert_eq!([&headers["host"], &headers["x-cg-pro-api-key"]], ["pro-api.coingecko.com", "k3y-0123456789"]);
}
