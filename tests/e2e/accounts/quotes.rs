//! Prices, quotes, credits, consent and guests.

use std::thread;

use inquest_tests::{Agent, Inquest, Served, dead_url};
use serde_json::{Value, json};

use super::{balance_run, column, new_key, publish, submit, with};
use crate::fixtures::{TOKEN, WALLET};

const PRICES: &str = "[prices]\nrun = 5\ncall = 2\n";

/// It may make ten calls and makes three, so it reserves 25 credits and costs 11.
fn probe() -> Agent {
    Agent::new().slots(3).set("permissions/limits/calls", 10)
}

fn probe_run() -> Value {
    json!({"agent": "acme/probe", "network": "demo", "inputs": {"subject": TOKEN}})
}

fn priced(config: &str, credits: &str) -> (Served, String) {
    let served = Inquest::new().with_upstreams("local", json!([dead_url()])).with_config(config).serve();
    let key = new_key(&served, &["create", "alice", "--credits", credits]);
    publish(&served, &key, &probe()).is(201);
    (served, key)
}

fn quoted(served: &Served, key: &str) -> Value {
    with(&probe_run(), "quote", served.post(key, "/v1/quotes", &probe_run()).is(200)["quote"].clone())
}

fn credits(served: &Served, key: &str) -> Value {
    served.get(key, "/v1/account").is(200)["credits"].clone()
}

#[test]
fn a_run_is_charged_what_it_used_once() {
    let (served, key) = priced(PRICES, "40");
    submit(&served, &key, &probe_run()).fails(402, "quote_required");
    submit(&served, &key, &with(&probe_run(), "max_credits", 24)).fails(402, "quote_required");
    let quote = served.post(&key, "/v1/quotes", &probe_run()).is(200);
    assert_eq!(
        [&quote["max_credits"], &quote["networks"], &quote["hosts"]],
        [&json!(25), &json!(["demo"]), &json!([])]
    );

    let run = with(&probe_run(), "quote", quote["quote"].clone());
    assert_eq!(submit(&served, &key, &run).is(200)["usage"]["calls"], 3);
    submit(&served, &key, &run).fails(409, "quote_invalid");
    assert_eq!(credits(&served, &key), json!({"balance": 29, "reserved": 0, "spent": 11}));
    assert_eq!(column(&served.get(&key, "/v1/account/ledger").is(200)["items"], "amount"), [14, -25, 40]);

    submit(&served, &key, &with(&probe_run(), "max_credits", 25)).is(200);
    submit(&served, &key, &quoted(&served, &key)).fails(402, "insufficient_credits");
    assert_eq!(
        served.inquest.json(&["log", "audit"])["credits"],
        json!({"granted": 40, "spent": 22, "reserved": 0, "balance": 18})
    );
}

#[test]
fn a_quote_binds_its_account_version_network_and_inputs() {
    let (served, key) = priced(PRICES, "100");
    let run = quoted(&served, &key);
    submit(&served, &key, &with(&run, "inputs", json!({"subject": WALLET}))).fails(409, "quote_invalid");
    submit(&served, &key, &with(&run, "network", "local")).fails(409, "quote_invalid");
    publish(&served, &key, &probe().set("version", "1.1.0")).is(201);
    submit(&served, &key, &run).fails(409, "quote_invalid");

    let bob = new_key(&served, &["create", "bob", "--credits", "100"]);
    let foreign = served.post(&key, "/v1/quotes", &balance_run()).is(200)["quote"].clone();
    let [foreign, missing] =
        [foreign, json!("0")].map(|quote| submit(&served, &bob, &with(&balance_run(), "quote", quote)));
    assert_eq!((foreign.status, foreign.body), (409, missing.body));

    submit(&served, &key, &with(&run, "agent", "acme/probe@1.0.0")).is(200);
    assert_eq!(credits(&served, &key)["spent"], 11);
}

#[test]
fn a_quote_expires() {
    let (served, key) = priced(&format!("{PRICES}quote_lifetime = '1ns'"), "100");
    submit(&served, &key, &quoted(&served, &key)).fails(409, "quote_invalid");
}

#[test]
fn racing_runs_neither_share_a_quote_nor_overdraw() {
    let (served, key) = priced(PRICES, "70");
    let race = |run: &Value| {
        let statuses = thread::scope(|scope| {
            [(); 8].map(|()| scope.spawn(|| submit(&served, &key, run).status)).map(|racer| racer.join().unwrap())
        });
        assert!(statuses.iter().all(|status| [200, 402, 409].contains(status)), "{statuses:?}");
        statuses.iter().filter(|status| **status == 200).count()
    };
    assert_eq!(race(&quoted(&served, &key)), 1);
    let runs = 1 + race(&with(&probe_run(), "max_credits", 25));
    assert!((3..=5).contains(&runs), "{runs}");
    assert_eq!(credits(&served, &key), json!({"balance": 70 - 11 * runs, "reserved": 0, "spent": 11 * runs}));
    served.inquest.json(&["log", "audit"]);
}

#[test]
fn a_run_that_gives_no_report_costs_nothing() {
    let (served, key) = priced(PRICES, "1000");
    let run = with(&with(&balance_run(), "network", "base"), "max_credits", 1000);
    assert_ne!(submit(&served, &key, &run).json()["status"], "complete");
    assert_eq!(
        column(&served.get(&key, "/v1/account/ledger").is(200)["items"], "kind"),
        ["refund", "reserve", "grant"]
    );
    assert_eq!(credits(&served, &key), json!({"balance": 1000, "reserved": 0, "spent": 0}));
}

#[test]
fn a_quote_names_every_network_that_would_be_asked_and_no_key() {
    let inquest = Inquest::new().with_upstreams("base", json!([format!("{}/s3cret", dead_url())]));
    let quote = inquest.json(&["quote", "inquest/balance", "--input", &format!("address={WALLET}")]);
    assert_eq!((&quote["quote"], &quote["max_credits"]), (&Value::Null, &json!(0)));
    assert_eq!(quote["networks"], json!(["ethereum", "base", "robinhood"]));
    assert_eq!(quote["hosts"], json!([{"role": "node", "host": dead_url()}]));
    let named = inquest.json(&["quote", "inquest/balance", "--input", "address=name.eth", "--network", "base"]);
    assert_eq!(named["networks"], json!(["base", "ethereum"]));
    let link = format!("address=https://dexscreener.com/base/{TOKEN}");
    let hosts = inquest.json(&["quote", "inquest/balance", "--input", &link])["hosts"].clone();
    assert_eq!(column(&hosts, "host"), [dead_url().as_str(), "https://api.dexscreener.com"]);
    assert!(inquest.error(&["quote", "inquest/balance", "--input", "address=0x12"], 2).contains("input `address`"));
}

#[test]
fn a_creators_host_and_the_model_need_consent_for_each_version() {
    let model = format!("[ai]\nprovider = 'openai'\nmodel = 'any'\nurl = '{}'", dead_url());
    let served = Inquest::new().with_config(&model).serve();
    let key = new_key(&served, &["create", "alice"]);
    // The harness routes this host to a closed port on loopback.
    let web = Agent::new()
        .step("page", "web.request", json!({"url": "https://sourcify.dev/page"}))
        .set("permissions/web", json!({"sourcify.dev": {"paths": ["/page"]}}));
    publish(&served, &key, &web).is(201);
    let quote = served.post(&key, "/v1/quotes", &probe_run()).is(200);
    assert_eq!(quote["hosts"], json!([{"role": "creator", "host": "https://sourcify.dev"}]));
    assert_eq!(quote["needs_consent"], true);
    submit(&served, &key, &probe_run()).fails(403, "consent_required");
    submit(&served, &key, &with(&probe_run(), "consent", true)).is(200);
    submit(&served, &key, &probe_run()).is(200);

    let ai = probe().push(json!({"id": "summary", "ai": "Say what the slots hold."})).set("version", "1.1.0");
    publish(&served, &key, &ai).is(201);
    submit(&served, &key, &probe_run()).fails(403, "consent_required");
    let consent = served.post(&key, "/v1/consents", &json!({"agent": "acme/probe"})).is(200);
    assert_eq!(consent["hosts"], json!([{"role": "model", "host": dead_url()}]));
    assert_eq!(served.post(&key, "/v1/quotes", &probe_run()).is(200)["needs_consent"], false);
    served.post(&key, "/v1/consents", &json!({"agent": "acme/probe", "withdraw": true})).is(200);
    submit(&served, &key, &probe_run()).fails(403, "consent_required");
    served.inquest.json(&["log", "audit"]);
}

#[test]
fn guests_run_built_in_agents_at_a_limited_rate_and_only_if_let_in() {
    submit(&Inquest::new().serve(), "", &balance_run()).fails(401, "unauthenticated");

    let inquest = Inquest::new().with_config(&format!("{PRICES}[guests]\nenabled = true\nruns_per_minute = 1"));
    inquest.write("probe.json", probe().text());
    inquest.json(&["agent", "publish", "probe.json", "--public"]);
    let served = inquest.serve();
    submit(&served, "", &probe_run()).fails(401, "unauthenticated");
    let run = submit(&served, "", &balance_run()).is(200)["run"].as_str().unwrap().to_owned();
    submit(&served, "", &balance_run()).fails(429, "rate_limited");
    served.get("", &format!("/v1/runs/{run}/bundle")).is(200);
    for path in ["/v1/evidence", "/v1/evidence/runs", "/v1/refusals", "/v1/runs/latest/bundle", "/v1/account"] {
        served.get("", path).fails(401, "unauthenticated");
    }
    submit(&served, "inq_wrong", &balance_run()).fails(401, "unauthenticated");
}
