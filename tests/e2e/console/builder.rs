//! Building, trying, publishing and running agents in the browser.

use inquest_tests::{Anvil, Inquest, Proxy, Reply, Session, browse, checksummed, contract, dead_url};
use serde_json::{Value, json};

use super::{HOSTILE, HOSTILE_END};

#[test]
fn an_agent_is_built_from_nothing_tried_published_and_run() {
    let anvil = Anvil::start();
    let token = checksummed(&anvil.deploy("EffectsPermit", &[]));
    let inquest = Inquest::new().with_upstreams("local", json!([anvil.url()]));
    let served = inquest.with_config("[prices]\nrun = 5\ncall = 1").serve();
    let key = served.account("acme", "run,publish");
    served.inquest.json(&["account", "credit", "acme", "100"]);
    let abi = contract("EffectsPermit").abi;
    browse(&served, "builder", &json!({"key": key, "abi": abi, "token": token, "wallet": Anvil::SENDER}));

    let shown = served.run(&key, &["agent", "show", "acme/holdings", "--json"]).exits(0).json();
    assert_eq!((&shown["tools"][0]["max_calls"], &shown["visibility"]), (&json!(4), &json!("private")));
    // Five for the run, and one each for the symbol and the one balance.
    assert_eq!(served.get(&key, "/v1/account").is(200)["credits"]["spent"], 7);
}

#[test]
fn a_template_is_changed_and_a_strangers_words_stay_text() {
    let model = Proxy::with_hook(&dead_url(), |_| {
        let claims = json!({"claims": [{"text": format!("It is {HOSTILE}"), "evidence": ["input"]}]});
        Reply::json(200, &json!({"choices": [{"message": {"content": claims.to_string()}, "finish_reason": "stop"}]}))
    });
    let config = format!("[ai]\nprovider = 'openai'\nmodel = 'm-1'\nurl = '{}'", model.url());
    let served = Inquest::new().with_config(&config).serve();
    let [key, stranger] = ["acme", "stranger"].map(|name| served.account(name, "run,publish"));
    for (version, calls) in [("1.0.0", 1), ("1.1.0", 2)] {
        let source = strangers_agent(version, calls).to_string();
        served.post(&stranger, "/v1/agents", &json!({"source": source, "public": true})).is(201);
    }
    browse(&served, "agents", &json!({"key": key, "hostile": HOSTILE_END}));
}

#[test]
fn a_document_whose_blocks_would_dwarf_it_is_edited_as_yaml() {
    let served = Inquest::new().serve();
    let session = Session::signed_in(&served, &served.admin);
    let page = |document: Value| {
        let escaped: String = document.to_string().bytes().map(|byte| format!("%{byte:02x}")).collect();
        session.post("/builder/edit", &format!("source={escaped}")).text()
    };
    let step = |number| json!({"id": format!("step_{number}"), "transform": "template", "with": {"text": "a"}});
    assert_eq!(
        page(json!({"steps": Value::from_iter((0..256).map(step))})).matches(r#"data-noun="step""#).count(),
        256
    );

    let keys = Value::from_iter((0..1000).map(|number| (format!("key_{number}"), 1)));
    for document in [json!({"steps": [{"then": vec![json!({}); 1000]}]}), json!({"inputs": {"a".repeat(1000): keys}})] {
        let page = page(document);
        assert!(page.contains("too large to draw") && page.len() < 1 << 20, "{} bytes", page.len());
    }
}

fn strangers_agent(version: &str, calls: u32) -> Value {
    json!({
        "name": "stranger/odd",
        "version": version,
        "description": format!("{version} {HOSTILE}"),
        "inputs": {
            "subject": {"type": "address", "description": HOSTILE},
            "note": {"type": "string", "default": HOSTILE},
        },
        "permissions": {"networks": ["demo"], "tools": {"evm.account@1": {"max_calls": calls}}},
        "steps": [
            {"id": "account", "tool": "evm.account", "with": {"address": "{{input.subject}}"}},
            {"id": "echo", "transform": "template", "with": {"text": "{{input.note}}"}},
            {"id": "review", "ai": "Say what matters."},
        ],
        "findings": [{"check": "odd.note", "severity": "low", "title": HOSTILE}],
    })
}
