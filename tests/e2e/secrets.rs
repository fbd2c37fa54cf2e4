//! The operator's keys reach the node, and nothing else.

use inquest_tests::{Anvil, Inquest, Proxy, Reply, Request, dead_url};
use serde_json::{Value, json};

use crate::fixtures::{TOKEN, demo_node};

const PATH_KEY: &str = "pathKey7f3a9c1e5b2d";
const QUERY_KEY: &str = "queryKey4e8b6a0d2c";
const HEADER_KEY: &str = "headerKey9d1f5c3a7e";

fn configured(url: &str) -> Inquest {
    let upstream = json!({"url": format!("{url}/v2/${{PATH_KEY}}?apikey=${{QUERY_KEY}}"), "headers": {"Authorization": "Bearer ${HEADER_KEY}"}});
    Inquest::new()
        .with_upstreams("local", json!([upstream]))
        .with_env("PATH_KEY", PATH_KEY)
        .with_env("QUERY_KEY", QUERY_KEY)
        .with_env("HEADER_KEY", HEADER_KEY)
}

fn echo(request: &Request) -> String {
    format!("no access to {} for {:?}", request.path, request.headers.get("authorization"))
}

/// A provider that repeats the keys in an error to each `eth_call`, and beside its result for `eth_getBalance`.
fn echoing(anvil: &Anvil) -> Proxy {
    Proxy::with_hook(anvil.url(), |request| {
        request.answer_each(|call| match call["method"].as_str()? {
            "eth_call" => Some(json!({"error": {"code": -32000, "message": echo(request)}})),
            "eth_getBalance" => Some(json!({"result": "0x0", "served_to": echo(request)})),
            _ => None,
        })
    })
}

#[track_caller]
fn assert_keyless(place: &str, text: impl ToString) {
    let text = text.to_string().to_lowercase();
    for key in [PATH_KEY, QUERY_KEY, HEADER_KEY] {
        assert!(!text.contains(&key.to_lowercase()), "{key} is in {place}: {text:.2000}");
    }
}

/// Looks in each format of a report, in its evidence and bundle, and in every file of the data folder.
fn assert_nothing_leaks(inquest: &Inquest, source: &[&str]) {
    let command = [&["report", TOKEN], source].concat();
    for format in ["text", "markdown", "json"] {
        assert_keyless(
            format,
            inquest.run(&[&command, ["--format", format].as_slice()].concat()).exits(0).says("redacted").printed(),
        );
    }
    let report = inquest.json(&command);
    let run = report["run"].as_str().unwrap();
    let redacted: Vec<&Value> =
        report["evidence"].as_array().unwrap().iter().filter(|item| item["redacted"] == true).collect();
    let echoed = report["evidence"].as_array().unwrap().iter();
    let echoed = echoed.filter(|item| item["method"] == "eth_call" || item["method"] == "eth_getBalance");
    assert_eq!(redacted, echoed.collect::<Vec<_>>(), "exactly the replies that held a key are marked");
    assert_keyless(
        "an item",
        inquest
            .run(&["evidence", "show", run, redacted[0]["id"].as_str().unwrap()])
            .exits(0)
            .says("redacted")
            .printed(),
    );
    assert_keyless("the run", inquest.run(&["evidence", "show", run]).exits(0).printed());

    // The bundle holds, unpacked, every body that the database holds compressed.
    let bundle = inquest.export(&report);
    assert_keyless("the bundle", inquest.read(&bundle));
    inquest.run(&["verify", &bundle]).exits(0);
    assert_keyless("the store", inquest.storage().contents());
}

#[test]
fn configured_keys_are_sent_and_never_kept() {
    let anvil = demo_node();
    let proxy = echoing(&anvil);
    assert_nothing_leaks(&configured(proxy.url()), &["--network", "local"]);
    for request in proxy.requests() {
        assert_eq!(request.path, format!("/v2/{PATH_KEY}?apikey={QUERY_KEY}"));
        assert_eq!(request.headers["authorization"], format!("Bearer {HEADER_KEY}"));
    }
}

#[test]
fn a_key_in_the_rpc_option_is_never_kept() {
    let anvil = demo_node();
    let proxy = echoing(&anvil);
    let inquest = Inquest::new();
    let url = format!("{}/v2/{PATH_KEY}?apikey={QUERY_KEY}", proxy.url());
    assert_nothing_leaks(&inquest, &["--rpc", &url]);
}

#[test]
fn an_error_holds_no_key() {
    let anvil = demo_node();
    let as_page = Proxy::with_hook(anvil.url(), |request| Reply::text(401, echo(request)));
    let as_json = Proxy::with_hook(anvil.url(), |request| {
        request.answer_each(|_| Some(json!({"error": {"code": -32000, "message": echo(request)}}))).with_status(403)
    });
    for url in [as_page.url(), as_json.url(), &dead_url()] {
        let inquest = configured(url);
        let (keyed, not_http) = (format!("{url}/{PATH_KEY}"), format!("{}/{PATH_KEY}", url.replace("http", "ws")));
        for (source, code) in [(["--network", "local"], 1), (["--rpc", &keyed], 1), (["--rpc", &not_http], 2)] {
            let output = inquest.run(&[["report", TOKEN, "--json", "--verbose"].as_slice(), &source].concat());
            assert_keyless("an error", output.exits(code).printed());
        }
    }
}

#[test]
fn a_key_does_not_follow_a_redirect() {
    let anvil = demo_node();
    let elsewhere = Proxy::start(anvil.url());
    let location = elsewhere.url().to_owned();
    let proxy = Proxy::with_hook(anvil.url(), move |request| {
        Reply::text(307, "").with_header("location", &format!("{location}{}", request.path))
    });
    configured(proxy.url()).error(&["report", TOKEN, "--network", "local"], 1);
    assert_eq!(elsewhere.requests().len(), 0);
}

#[test]
fn a_variable_that_is_not_set_is_named_and_nothing_is_sent() {
    let anvil = demo_node();
    let proxy = Proxy::start(anvil.url());
    let inquest = Inquest::new().with_upstreams("local", json!([format!("{}/${{NODE_KEY}}", proxy.url())]));
    assert_ne!(inquest.run(&["report", TOKEN, "--network", "local"]).says("NODE_KEY").code, Some(0));
    assert_eq!(proxy.requests().len(), 0);
}
