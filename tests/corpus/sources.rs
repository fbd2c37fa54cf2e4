//! The adapters against the sources' recorded replies, served over HTTPS on loopback.

use inquest_tests::{
    Agent, Reply, ask_source, checksummed, corpus_json, source_error, sources, step_output, with_sources,
};
use serde_json::{Value, json};

const ANYONE: &str = "0x2222222222222222222222222222222222222222";

/// A recording's URL or path, its status and its body.
struct Recording {
    url: String,
    status: u16,
    body: Value,
}

fn recordings(service: &str) -> Vec<Recording> {
    let read = |entry: &Value| {
        let reply = entry.pointer("/stub/response").unwrap_or(entry);
        let url = entry.pointer("/stub/request/urlPath").unwrap_or(&entry["url"]).as_str().unwrap_or_default();
        // CoinGecko's "coin not found" was quoted without its status.
        Recording {
            url: url.into(),
            status: reply["status"].as_u64().unwrap_or(404) as u16,
            body: reply["body"].clone(),
        }
    };
    corpus_json(&format!("apis/{service}.json")).as_array().unwrap().iter().map(read).collect()
}

#[track_caller]
fn recording(service: &str, in_url: &str, in_body: &str) -> Recording {
    let is_it = |recording: &Recording| recording.url.contains(in_url) && recording.body.to_string().contains(in_body);
    recordings(service).into_iter().find(is_it).unwrap()
}

impl Recording {
    /// The report, once the adapter has been seen to ask where the recording was made.
    #[track_caller]
    fn ask(&self, network: &str, subject: &str, tool: &str, with: Value) -> Value {
        let (status, body) = (self.status, self.body.clone());
        let server = sources(move |_| Reply::json(status, &body));
        let report = ask_source(&with_sources(&server), network, subject, tool, with);
        let request = server.requests().remove(0);
        let asked = format!("https://{}{}", request.headers["host"], request.path.split('?').next().unwrap());
        let recorded = self.url.split('?').next().unwrap().trim_end_matches('/');
        assert!(status != 200 || self.body["status"] == "0" || asked.ends_with(recorded), "{asked} is not {recorded}");
        report
    }

    #[track_caller]
    fn output(&self, network: &str, subject: &str, tool: &str, with: Value) -> Value {
        step_output(&self.ask(network, subject, tool, with), "ask").clone()
    }
}

fn of_subject() -> Value {
    json!({"address": Agent::SUBJECT})
}

#[test]
fn coingecko_gives_its_recorded_prices_digit_for_digit() {
    let output = |url, tool, with| recording("coingecko", url, "").output("ethereum", ANYONE, tool, with);
    assert_eq!(output("ids=gmx", "coingecko.price", json!({"coin": "gmx", "currency": "EUR"}))["value"], "7.77");
    assert_eq!(output("ids=crvusd", "coingecko.price", json!({"coin": "crvusd"}))["value"], "1");
    let market = &output("/markets", "coingecko.markets", json!({"coins": ["bitcoin"]}))["value"][0];
    assert_eq!(json!([market["price"], market["rank"], market["change_24h"]]), json!(["49053", "1", "-4.37931"]));
    let past = recording("coingecko", "history?date=01-01-2024", "");
    let price = past.output("ethereum", ANYONE, "coingecko.price", json!({"coin": "ethereum", "date": "2024-01-01"}));
    assert_eq!(price["value"], past.body["market_data"]["current_price"]["usd"].to_string());
}

#[test]
fn coingeckos_silences_and_errors_are_no_prices() {
    for (url, body, code) in
        [("litecoin", "", "unknown"), ("", "Rate Limit", "rate_limited"), ("", "coin not found", "unknown")]
    {
        let report =
            recording("coingecko", url, body).ask("ethereum", ANYONE, "coingecko.price", json!({"coin": "litecoin"}));
        assert_eq!(source_error(&report), code, "{url}{body}");
    }
}

#[test]
fn every_recorded_error_of_etherscan_fails_the_step() {
    let errors: Vec<_> = recordings("etherscan-v2").into_iter().filter(|it| it.body["message"] == "NOTOK").collect();
    assert!(errors.len() >= 8);
    for error in errors {
        let expected = match error.body["result"].as_str().unwrap() {
            words if words.contains("not supported for this chain") => "unsupported",
            words if words.contains("temporarily") || words.starts_with("Max rate") => "rate_limited",
            "Invalid API Key" => "unauthorized",
            _ => "failed",
        };
        let report = error.ask("ethereum", ANYONE, "etherscan.transactions", of_subject());
        assert_eq!(source_error(&report), expected, "{}", error.body);
    }
}

#[test]
fn explorers_lists_keep_their_recorded_values() {
    for (service, network, url, tool) in [
        ("etherscan-v2", "ethereum", "action=txlist&", "etherscan.transactions"),
        ("etherscan-v2", "ethereum", "action=tokentx&", "etherscan.token_transfers"),
        ("blockscout", "base", "action=txlist&", "blockscout.transactions"),
        ("blockscout", "base", "action=tokentx&", "blockscout.token_transfers"),
    ] {
        let full = recording(service, url, "timeStamp");
        let (row, recorded) = (&full.output(network, ANYONE, tool, of_subject())["value"][0], &full.body["result"][0]);
        for (ours, theirs) in [("hash", "hash"), ("block", "blockNumber"), ("time", "timeStamp"), ("value", "value")] {
            assert_eq!(row[ours], recorded[theirs], "{tool}");
        }
        assert_eq!(row["to"], checksummed(recorded["to"].as_str().unwrap()));
        assert_eq!(row["decimals"], recorded["tokenDecimal"]);
        let empty = recording(service, url, " found").output(network, ANYONE, tool, of_subject());
        assert_eq!(json!([empty["value"], empty["truncated"]]), json!([[], false]));
    }
    let unprocessed = recording("blockscout", "", "have not been processed");
    let report =
        Recording { url: String::new(), ..unprocessed }.ask("base", ANYONE, "blockscout.transactions", of_subject());
    assert_eq!(source_error(&report), "failed");
}

#[test]
fn abis_name_functions_and_an_unverified_contract_has_none() {
    for (service, tool) in [("etherscan-v2", "etherscan.abi"), ("blockscout", "blockscout.abi")] {
        let abi = recording(service, "getabi", "vat_").output("ethereum", ANYONE, tool, of_subject());
        let known = json!({"selector": "0x06661abd", "signature": "count()"});
        assert!(abi["functions"].as_array().unwrap().contains(&known), "{:#}", abi["functions"]);
        let none = recording(service, "getabi", "not verified").output("ethereum", ANYONE, tool, of_subject());
        assert_eq!(json!([none["verified"], none["functions"]]), json!([false, null]));
    }
    let ask = |body| recording("sourcify", "", body).ask("robinhood", ANYONE, "sourcify.abi", of_subject());
    assert_eq!(step_output(&ask("\"match\":null"), "ask")["verified"], false);
    assert_eq!(source_error(&ask("invalid_parameter")), "failed");
    // These were recorded without `fields=abi`, and a match without its ABI is no empty ABI.
    assert_eq!(source_error(&ask("exact_match")), "malformed");
}

#[test]
fn blockscout_gives_its_recorded_profile_and_holders() {
    let subject = "0xc0De20A37E2dAC848F81A93BD85FE4ACDdE7C0DE";
    let profile =
        recording("blockscout", subject, "levvv").output("ethereum", subject, "blockscout.address", of_subject());
    assert_eq!(
        json!([profile["value"]["ens_name"], profile["value"]["balance"]]),
        json!(["levvv.eth", "55237013765083938"])
    );
    let (token, page) = ("0xD4416b13d2b3a9aBae7AcD5D6C2BbDBE25686401", recording("blockscout", "/holders", ""));
    let holders = page.output("ethereum", token, "blockscout.holders", json!({"token": Agent::SUBJECT, "limit": 49}));
    assert_eq!(json!([holders["count"], holders["truncated"]]), json!(["49", true]));
    assert_eq!(holders["value"][0]["token_id"], page.body["items"][0]["token_id"]);
}

#[test]
fn dexscreener_gives_its_recorded_pairs_and_null_is_unknown() {
    let (pairs, token) = (recording("dexscreener", "", "Bonk"), json!({"token": Agent::SUBJECT}));
    let bonk =
        pairs.output("solana", "DezXAZ8z7PnrnRJjz3wXBoRgixCa6xjnB7YaB1pPB263", "dexscreener.pairs", token.clone());
    assert_eq!(
        json!([bonk["count"], bonk["price_usd"], bonk["liquidity_usd"]]),
        json!(["1", "0.000002944", "305711.79"])
    );
    assert_eq!(bonk["value"][0]["created_at"], "1671980424");
    // SOL is the quote of both pairs, so neither's price is its own.
    let sol = pairs.output("solana", "So11111111111111111111111111111111111111112", "dexscreener.pairs", token.clone());
    assert_eq!(
        json!([sol["value"][0]["dex"], sol["price_usd"], sol["liquidity_usd"]]),
        json!(["raydium", null, "6276671.44"])
    );
    let report = recording("dexscreener", "", "\"pairs\":null").ask("base", ANYONE, "dexscreener.pairs", token);
    assert_eq!(source_error(&report), "unknown");
}
