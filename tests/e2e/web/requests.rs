//! What `web.request` sends, what it gives, and what is refused.

use inquest_tests::{Inquest, Reply, finding, refused_rules, step, step_output};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{HOST, OTHER, agent, assert_failed, getting, installation, paths, run, server};
use crate::fixtures::{TOKEN, WALLET};

#[test]
fn a_reply_is_evidence_byte_for_byte_and_its_numbers_are_exact() {
    const BODY: &str = "{ \"supply\":123456789012345678901234567890 ,\n\"price\": 1.10000000000000000001e-3 }\n";
    let server = server(|_| Reply::text(200, BODY));
    let (inquest, mut agent) = (installation(&server), getting("/v1/coin"));
    agent["findings"] = json!([{"check": "coin.price", "severity": "info", "title": "{{read.value.price}}"}]);
    let report = run(&inquest, &agent, &[]);

    let exact = json!({"supply": "123456789012345678901234567890", "price": "0.00110000000000000000001"});
    assert_eq!(*step_output(&report, "read"), json!({"status": "200", "value": exact}));
    assert_eq!(finding(&report, "coin.price")["evidence"], json!(["e1"]));
    let item = &report["evidence"][0];
    assert_eq!(item["sha256"], hex::encode(Sha256::digest(BODY)));
    assert_eq!([&item["source"], &item["method"], &report["network"]["id"]], ["https://api.example.com", "GET", "web"]);
    assert_eq!(server.requests().len(), 1, "the replay sends nothing");

    inquest.write("changed.json", inquest.read(&inquest.export(&report)).replace("890 ,", "891 ,"));
    inquest.run(&["verify", "changed.json"]).exits(1).says("item e1 was changed");
}

#[test]
fn each_value_is_encoded_for_its_place() {
    const VALUE: &str = "a/b?c=d&e#@f \"é\"\\";
    const ENCODED: &str = "a%2Fb%3Fc%3Dd%26e%23%40f%20%22%C3%A9%22%5C";
    let server = server(|_| Reply::text(200, "{}"));
    let inquest = installation(&server);
    let send = |with: Value, value: &str| {
        step_output(&run(&inquest, &agent(with), &["--input", &format!("x={value}")]), "read");
        server.requests().pop().unwrap()
    };
    let sent = send(
        json!({"url": "https://api.example.com/v1/{{input.x}}?a={{input.x}}", "query": {"b": "{{input.x}}"}}),
        VALUE,
    );
    assert_eq!(sent.path, format!("/v1/{ENCODED}?a={ENCODED}&b={ENCODED}"));

    let url = "https://api.example.com/v1";
    let sent = send(json!({"url": url, "headers": {"X-Note": "{{input.x}}"}}), "a\r\nX-Evil: 1");
    assert_eq!((sent.headers["x-note"].as_str(), sent.headers.get("x-evil")), ("a%0D%0AX-Evil: 1", None));

    for body in [json!({"q": "x{{input.x}}", "n": 7}), json!(r#"{"q": "x{{input.x}}", "n": 7}"#)] {
        let sent = send(json!({"url": url, "method": "POST", "body": body}), VALUE);
        assert_eq!((sent.method.as_str(), sent.headers["content-type"].as_str()), ("POST", "application/json"));
        assert_eq!(serde_json::from_str::<Value>(&sent.body).unwrap(), json!({"q": format!("x{VALUE}"), "n": 7}));
    }
    assert_eq!(send(json!({"url": url, "method": "POST", "body": "[{{input.x}}]"}), "1.50").body, "[1.50]");
    assert_eq!(
        send(json!({"url": url, "method": "POST", "form": {"q": "{{input.x}}"}}), VALUE).body,
        format!("q={ENCODED}")
    );
}

#[test]
fn no_value_leaves_the_declared_path() {
    let server = server(|_| Reply::text(200, "{}"));
    let inquest = installation(&server);
    for value in ["..", ".", "../admin", "%2e%2e", "%2E%2e%2fadmin", "..\\admin", "..;", "a\r\nb"] {
        let report = run(&inquest, &getting("/v1/{{input.x}}/price"), &["--input", &format!("x={value}")]);
        assert_eq!(refused_rules(&report), ["read: path"], "{value}");
    }
    assert_eq!(refused_rules(&run(&inquest, &getting("/v1{{input.x}}"), &["--input", "x=0"])), ["read: path"]);
    assert!(server.requests().is_empty());
}

#[test]
fn check_knows_hosts_paths_and_methods() {
    let inquest = Inquest::new();
    let check = |agent: Value| {
        inquest.write("agent.json", format!("{agent:#}"));
        inquest.run(&["agent", "check", "agent.json"])
    };
    let url = "https://api.example.com/v1";
    for (with, phrase) in [
        (json!({"url": "{{input.x}}"}), "the host must be written out"),
        (json!({"url": "https://api.example.com{{input.x}}"}), "the host must be written out"),
        (json!({"url": "https://{{input.x}}.example.com/v1"}), "the host must be written out"),
        (json!({"url": "http://api.example.com/v1"}), "must start with https://"),
        (json!({"url": "https://10.0.0.1/v1"}), "is an IP address"),
        (json!({"url": "https://cdn.example.com/v1"}), "does not declare the host cdn.example.com"),
        (json!({"url": "https://api.example.com/v2/{{input.x}}"}), "the path is not one that the agent declares"),
        (json!({"url": url, "method": "PATCH"}), "those are GET, POST, PUT and DELETE"),
        (json!({"url": url, "body": {}}), "a GET has no body"),
        (json!({"url": url, "headers": {"Host": OTHER}}), "cannot set the header"),
        (json!({"url": url, "headers": {"X-HTTP-Method-Override": "DELETE"}}), "cannot set the header"),
    ] {
        check(agent(with)).exits(2).says(phrase);
    }
    check(agent(json!({"url": "https://API.example.com./v1/{{input.x}}"})))
        .exits(0)
        .says(r#""api.example.com" = { allow = true, query_api = true }"#);
    inquest.run(&["agent", "show", "agent.json"]).exits(0).says("api.example.com: GET and POST under /v1");
}

#[test]
fn a_refusal_by_the_policy_names_the_line_that_lifts_it() {
    let server = server(|_| Reply::text(200, "{}"));
    let posting = agent(json!({"url": "https://api.example.com/v1", "method": "POST", "body": {"q": 1}}));
    let mut inquest = Inquest::new().with_web(&server);
    for (agent, rule) in [(getting("/v1"), "read: host"), (posting, "read: method")] {
        let (sent, report) = (server.requests().len(), run(&inquest, &agent, &[]));
        assert_eq!((refused_rules(&report), server.requests().len()), (vec![rule.to_owned()], sent));
        let (_, line) = report["refusals"][0]["message"].as_str().unwrap().split_once("policy.toml: ").unwrap();
        inquest = inquest.with_policy(&format!("[web]\n{line}"));
        assert_eq!(run(&inquest, &agent, &[])["status"], "complete");
    }
}

#[test]
fn undeclared_hosts_broadcasts_and_blocked_addresses_are_refused() {
    let server = server(|_| Reply::text(200, "{}"));
    let inquest = installation(&server).with_policy(&format!("blocked_addresses = ['{WALLET}']\n{}", super::POLICY));
    for (agent, rule) in [
        (agent(json!({"url": format!("https://{OTHER}/v1")})), "read: host"),
        (getting("/v1?module=proxy&action=eth_sendRaw%54ransaction&hex=0x00"), "read: capability"),
        (getting(&format!("/v1/{WALLET}")), "read: address_scope"),
    ] {
        assert_eq!(refused_rules(&run(&inquest, &agent, &[])), [rule]);
    }
    assert!(server.requests().is_empty());
}

#[test]
fn an_error_or_a_page_is_not_an_answer_unless_the_step_says_so() {
    let server = server(|request| Reply::text(if request.path == "/v1/gone" { 404 } else { 200 }, "<p>Hello</p>"));
    let inquest = installation(&server);
    let mut gone = getting("/v1/gone");
    gone["findings"] =
        json!([{"check": "coin.scam", "when": "{{read.value.scam}}", "severity": "high", "title": "Scam"}]);
    let report = run(&inquest, &gone, &[]);
    assert_failed(&report, "HTTP 404");
    assert_eq!(finding(&report, "coin.scam")["outcome"], "not_checked");
    assert_eq!(step(&report, "read")["evidence"], json!(["e1"]));
    assert_failed(&run(&inquest, &getting("/v1/page"), &[]), "not JSON");

    let lenient = agent(json!({"url": format!("https://{HOST}/v1/gone"), "accept": [404], "format": "text"}));
    assert_eq!(*step_output(&run(&inquest, &lenient, &[]), "read"), json!({"status": "404", "value": "<p>Hello</p>"}));
}

#[test]
fn a_reply_admits_no_address_and_shares_its_round_with_the_chain() {
    let server = server(|_| Reply::json(200, &json!({"owner": WALLET})));
    let mut agent = getting("/v1/owner");
    agent["permissions"]["networks"] = json!(["demo"]);
    agent["permissions"]["addresses"] = json!({"returned_by_chain": true, "declared": [TOKEN]});
    agent["permissions"]["tools"]["evm.code@1"] = json!({"max_calls": 2});
    for (id, address) in [("token", TOKEN), ("owner", "{{read.value.owner}}")] {
        agent["steps"]
            .as_array_mut()
            .unwrap()
            .push(json!({"id": id, "tool": "evm.code", "with": {"address": address}}));
    }
    let report = run(&installation(&server), &agent, &[]);
    assert_eq!(
        (refused_rules(&report), paths(&server)),
        (vec!["owner: address_scope".into()], vec!["/v1/owner".into()])
    );
    assert_eq!([&step(&report, "token")["status"], &report["usage"]["rounds"]], [&json!("done"), &json!(2)]);
}

#[test]
fn an_agent_with_a_network_but_no_chain_tool_needs_no_node() {
    let (server, mut agent) = (server(|_| Reply::text(200, "1")), getting("/v1/{{network.id}}"));
    agent["permissions"]["networks"] = json!(["base", "local"]);
    assert_eq!(run(&installation(&server), &agent, &["--network", "local"])["status"], "complete");
    assert_eq!(paths(&server), ["/v1/local"]);
}
