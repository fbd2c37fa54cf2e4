use inquest_tests::{
    Anvil, Inquest, Reply, Request, WebServer, calldata, checksummed, finding, findings, sources, with_sources,
};
use serde_json::{Value, json};

use super::{BOB, POOL, envelope, pair, transaction};

fn configured(server: &WebServer) -> Inquest {
    let hosts = ["api.coingecko.com", "api.dexscreener.com", "sourcify.dev", "api.etherscan.io"];
    hosts.iter().fold(with_sources(server), |inquest, host| inquest.with_config(&format!("[web.{host:?}]")))
}

/// CoinGecko lists nothing, and the others know the token.
fn answer(request: &Request, token: &str) -> Reply {
    let function =
        |name| json!({"type": "function", "name": name, "inputs": [], "outputs": [], "stateMutability": "nonpayable"});
    let body = match request.headers["host"].as_str() {
        "api.dexscreener.com" => json!([pair("ethereum", POOL, token)]),
        "sourcify.dev" => json!({"match": "match", "abi": [function("symbol"), function("pause")]}),
        "api.etherscan.io" if request.parameter("sort") == Some("asc") => envelope([1, 2].map(transaction)),
        "api.etherscan.io" => envelope([9, 8, 7, 6, 5, 4].map(transaction)),
        _ => json!({}),
    };
    Reply::json(200, &body)
}

/// All that was found on the chain, without the numbers of its items.
fn demonstrated(report: &Value) -> Vec<Value> {
    let own = report["findings"].as_array().unwrap().iter();
    own.filter(|finding| !finding["check"].as_str().unwrap().starts_with("sources."))
        .map(|finding| ["check", "outcome", "severity", "title", "data"].map(|field| finding[field].clone()).into())
        .collect()
}

#[test]
fn sources_add_their_word_only_where_configured_and_change_nothing_else() {
    let anvil = Anvil::with_chain_id(1);
    let token = checksummed(&anvil.deploy("Bytes32Token", &[]));
    let server = sources({
        let token = token.clone();
        move |request| answer(request, &token)
    });
    let call = json!({"from": Anvil::SENDER, "to": token, "data": calldata("symbol()", &[])}).to_string();
    let (report, inspect) = (["report", &token, "--rpc", anvil.url()], ["inspect", &call, "--rpc", anvil.url()]);
    let (alone, inspected_alone) = (with_sources(&server).json(&report), with_sources(&server).json(&inspect));
    assert!(server.requests().is_empty());
    assert_eq!(demonstrated(&alone).len(), alone["findings"].as_array().unwrap().len());

    let inquest = configured(&server);
    let informed = inquest.json(&report);
    assert_eq!((demonstrated(&informed), &informed["status"]), (demonstrated(&alone), &alone["status"]));
    assert_eq!(
        finding(&informed, "sources.price")["title"],
        "DexScreener says that the token is worth 0.25 USD, and that the pairs it lists hold 1000.5 USD"
    );
    assert_eq!(
        finding(&informed, "sources.history")["title"],
        "Etherscan says that its first transaction was on 1970-01-02, and its latest on 1970-01-10"
    );
    assert_eq!(
        finding(&informed, "sources.functions")["details"],
        json!(["0x95d89b41 \"symbol()\"", "0x8456cb59 \"pause()\""])
    );
    inquest.assert_replays(&informed);

    let inspected = inquest.json(&inspect);
    assert_eq!(demonstrated(&inspected), demonstrated(&inspected_alone));
    assert_eq!(finding(&inspected, "sources.functions")["details"], json!(["0x95d89b41 \"symbol()\""]));

    let broken = sources(|_| Reply::text(503, "down"));
    let unanswered = configured(&broken).json(&report);
    assert_eq!(demonstrated(&unanswered), demonstrated(&alone));
    for check in ["sources.price", "sources.functions", "sources.history"] {
        assert_eq!(finding(&unanswered, check)["outcome"], "not_checked");
    }

    // An ERC-1167 clone of the token.
    anvil.set_code(POOL, &format!("0x363d3d373d3d3d363d73{}5af43d82803e903d91602b57fd5bf3", &token[2..]));
    let clone = inquest.json(&["report", POOL, "--rpc", anvil.url()]);
    let named: Vec<_> = findings(&clone, "sources.functions").iter().map(|names| &names["data"]["address"]).collect();
    assert_eq!(named, [POOL, &token]);

    let asked = broken.requests().len();
    configured(&broken).json(&["report", BOB, "--network", "demo"]);
    assert_eq!(broken.requests().len(), asked);
}
