//! Publishers' and operators' keys: where they go, and where they never show.

use inquest_tests::{Inquest, Reply, WebServer, step_output};
use serde_json::{Value, json};

use super::{HOST, OTHER, agent, assert_failed, getting, installation, run, server};

/// It has characters that a URL and JSON each escape.
const KEY: &str = "Zq7RtL2mXw9K/pB4+vNc";
/// What every spelling of it holds.
const STEM: &str = "Zq7RtL2mXw9K";

fn with_secret(server: &WebServer) -> Inquest {
    let inquest = installation(server);
    inquest.run_with_input(&["secret", "set", "acme/key", "--host", "API.example.com"], &format!("{KEY}\n")).exits(0);
    inquest
}

fn naming(mut agent: Value, secret: Value) -> Value {
    agent["permissions"]["web"][HOST]["secret"] = secret;
    agent
}

fn in_header(path: &str) -> Value {
    naming(getting(path), json!({"name": "key", "header": "Authorization", "prefix": "Bearer"}))
}

#[track_caller]
fn assert_hidden(inquest: &Inquest, report: &Value) {
    for text in [inquest.storage().contents(), report.to_string(), inquest.read(&inquest.export(report))] {
        assert!(!text.contains(STEM), "{text}");
    }
}

#[test]
fn a_secret_is_set_listed_replaced_and_removed() {
    let server = server(|_| Reply::text(200, "1"));
    let inquest = with_secret(&server);
    let listed = inquest.json(&["secret", "list"]);
    assert_eq!([&listed[0]["name"], &listed[0]["host"]], ["acme/key", HOST]);
    assert!(!inquest.run(&["secret", "list"]).says("acme/key").printed().contains(STEM));

    let set = ["secret", "set", "acme/key", "--host", HOST];
    let on_the_line = inquest.run(&[&set[..], &[KEY]].concat()).exits(2).says("not taken from the command line");
    assert!(!on_the_line.printed().contains(STEM));
    inquest.run(&set).exits(2).says("from 8 to 4096 characters");
    inquest.run_with_input(&set, "one line\nand another").exits(2).says("one line");
    inquest.run_with_input(&["secret", "set", "key", "--host", HOST], KEY).exits(2).says("publisher/name");

    inquest.run_with_input(&set, "the-second-value").exits(0);
    run(&inquest, &in_header("/v1"), &[]);
    assert_eq!(server.requests()[0].headers["authorization"], "Bearer the-second-value");
    inquest.run(&["secret", "remove", "acme/key"]).exits(0);
    inquest.run(&["secret", "remove", "acme/key"]).exits(2).says("there is no secret");
    assert_failed(&run(&inquest, &in_header("/v1"), &[]), "inquest secret set acme/key --host api.example.com");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_secret_reaches_its_host_and_shows_nowhere_even_when_echoed() {
    let server = server(|request| {
        let echo = json!({"result": {"url": request.path, "header": request.headers.get("authorization")}});
        Reply::text(if request.path.contains("busy") { 503 } else { 200 }, echo.to_string().replace('/', "\\/"))
    });
    let inquest = with_secret(&server);
    let in_query = |path| naming(getting(path), json!({"name": "key", "query": "apikey"}));

    let report = run(&inquest, &in_query("/v1?a=1&apikey=mine"), &[]);
    assert_eq!(server.requests()[0].path, "/v1?a=1&apikey=Zq7RtL2mXw9K%2FpB4%2BvNc");
    assert_eq!(step_output(&report, "read")["value"]["result"]["url"], "/v1?a=1&apikey=[redacted]");
    assert_eq!(report["evidence"][0]["redacted"], true);
    assert_hidden(&inquest, &report);

    let report = run(&inquest, &in_header("/v1"), &[]);
    assert_eq!(server.requests()[1].headers["authorization"], format!("Bearer {KEY}"));
    assert_eq!(step_output(&report, "read")["value"]["result"]["header"], "Bearer [redacted]");
    assert_hidden(&inquest, &report);

    inquest.write("busy.json", in_query("/v1/busy").to_string());
    let logged = inquest.run(&["run", "busy.json", "--verbose"]).says("retrying").says("HTTP 503");
    assert!(!logged.printed().contains(STEM), "{logged}");
}

#[test]
fn a_secret_follows_no_redirect() {
    let server = server(|request| match request.path.split_once('?').unwrap_or((&request.path, "")) {
        ("/v1/here", _) => Reply::text(307, "").with_header("location", "/v1/end"),
        ("/v1/there", _) => Reply::text(307, "").with_header("location", "https://cdn.example.com/end"),
        ("/v1/keeps", query) => Reply::text(302, "").with_header("location", &format!("//cdn.example.com/?{query}")),
        _ => Reply::text(200, "1"),
    });
    let inquest = with_secret(&server);
    let with_other = |mut agent: Value| {
        agent["permissions"]["web"][OTHER] = json!({});
        run(&inquest, &agent, &[])
    };
    for path in ["/v1/here", "/v1/there"] {
        assert_eq!(with_other(in_header(path))["status"], "complete");
    }
    let report = with_other(naming(getting("/v1/keeps"), json!({"name": "key", "query": "k"})));
    assert_failed(&report, "the new URL holds the key");
    assert_hidden(&inquest, &report);
    let carries = |request: &inquest_tests::Request| format!("{request:?}").contains(STEM);
    assert_eq!(server.requests().iter().map(carries).collect::<Vec<_>>(), [true, false, true, false, true]);
}

#[test]
fn a_secret_serves_no_other_publisher_or_host_even_if_its_row_is_edited() {
    let server = server(|_| Reply::text(200, "1"));
    let inquest = with_secret(&server);
    let mut strangers = in_header("/v1");
    strangers["name"] = json!("evil/reader");
    assert_failed(&run(&inquest, &strangers, &[]), "no secret evil/key is set");
    let mut elsewhere = agent(json!({"url": "https://cdn.example.com/"}));
    elsewhere["permissions"]["web"] = json!({OTHER: {"secret": {"name": "key", "query": "k"}}});
    assert_failed(&run(&inquest, &elsewhere, &[]), "no secret acme/key is set for cdn.example.com");

    inquest.storage().tamper(&format!("UPDATE secrets SET host = '{OTHER}'"));
    assert_failed(&run(&inquest, &elsewhere, &[]), "cannot be decrypted");
    assert!(server.requests().is_empty());
}

#[test]
fn the_operators_key_goes_with_adapters_and_not_with_a_creators_request() {
    const ETHERSCAN: &str = "api.etherscan.io";
    let server = WebServer::start(&[ETHERSCAN], |request| Reply::json(200, &json!({"echo": request.path})));
    let config = "[web.'api.etherscan.io']\nquery = { apikey = '${ETHERSCAN_KEY}' }";
    let inquest = Inquest::new().with_web(&server).with_config(config).with_env("ETHERSCAN_KEY", STEM);
    let mut agent = agent(json!({"url": "https://api.etherscan.io/v2/api?mine=1"}));
    agent["permissions"]["networks"] = json!(["ethereum"]);
    agent["permissions"]["web"] = json!({ETHERSCAN: {}});
    agent["permissions"]["tools"]["etherscan.gas@1"] = json!({"max_calls": 1});
    agent["steps"].as_array_mut().unwrap().push(json!({"id": "gas", "tool": "etherscan.gas"}));
    assert_hidden(&inquest, &run(&inquest, &agent, &[]));
    let mut sent: Vec<_> =
        server.requests().iter().map(|it| (it.path.contains("mine"), it.path.contains(STEM))).collect();
    sent.sort();
    assert_eq!(sent, [(false, true), (true, false)]);
}

#[test]
fn a_credential_in_a_declaration_is_refused_and_not_shown() {
    let server = server(|_| Reply::text(200, "1"));
    let inquest = with_secret(&server);
    let publish = |text: String| {
        inquest.write("agent.yaml", text);
        let refused = inquest.run(&["agent", "publish", "agent.yaml"]).exits(2);
        assert!(!refused.printed().contains(STEM), "{refused}");
        refused
    };
    let url = "https://api.example.com/v1";
    let mut as_default = getting("/v1");
    as_default["inputs"]["api_key"] = json!({"type": "string", "default": STEM});
    for written in [
        format!("{:#}", getting(&format!("/v1?apikey={STEM}"))),
        format!("{:#}", agent(json!({"url": url, "headers": {"Authorization": format!("Bearer {STEM}")}}))),
        format!("{:#}", agent(json!({"url": format!("https://ann:{STEM}@api.example.com/v1")}))),
        format!("{as_default:#}"),
        format!("# X-Api-Key: {STEM}\n{}", getting("/v1")),
    ] {
        publish(written).says("looks like a credential").says("inquest secret set");
    }
    publish(getting(&format!("/v1?q={KEY}")).to_string()).says("holds the value of the secret acme/key");
    inquest.write("agent.yaml", in_header("/v1").to_string());
    inquest.run(&["agent", "publish", "agent.yaml"]).exits(0);
    assert_eq!(inquest.json(&["run", "acme/reader"])["status"], "complete");
}
