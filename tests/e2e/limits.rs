//! Going past a limit of docs/limits.md is refused with a message that names it. Features test further ones themselves.

use inquest_tests::{Agent, Anvil, Inquest, Session};
use serde_json::{Value, json};

use crate::fixtures::{TOKEN, assert_holds};

fn transform(name: &str, with: Value) -> Agent {
    Agent::new().push(json!({"id": "step", "transform": name, "with": with}))
}

fn looping(id: &str, max: usize, step: Value) -> Value {
    json!({"id": id, "for_each": vec![1; max], "max": max, "steps": [step]})
}

#[test]
fn a_declaration_past_a_limit_is_told_which() {
    let inputs: Value = (0..257).map(|at| (format!("input_{at}"), json!({"type": "string"}))).collect();
    let script = json!({"id": "script", "script": "export default () => 1"});
    let text = json!({"id": "text", "transform": "template", "with": {"text": "x"}});
    let calling = |function: String| Agent::new().call("call", &function, json!([]));
    let nested_path = format!("${}{}", "[?@".repeat(7), "]".repeat(7));
    let inquest = Inquest::new();
    for (agent, limit) in [
        (Agent::new().set("inputs", inputs), "more than 256 inputs"),
        (Agent::new().set("inputs/deep/type", format!("uint8{}", "[]".repeat(9))), "8 brackets"),
        (Agent::new().set("inputs/word", json!({"type": "string", "pattern": "(a{99}){99}"})), "32KiB"),
        (Agent::new().set("description", (0..70).fold(json!(1), |inner, _| json!([inner]))), "more than 64 deep"),
        (Agent::new().push(looping("each", 257, script)), "256"),
        (Agent::new().push(looping("outer", 101, looping("inner", 100, text))), "10000"),
        (Agent::new().push(json!({"id": "review", "ai": "x".repeat(4001)})), "the limit is 4000"),
        (Agent::new().guest("guest", "module", &format!("{}.wasm", "a".repeat(200)), json!({})), "200 characters"),
        (calling(format!("{}()", "f".repeat(4096))), "4096 characters"),
        (calling(format!("f() returns (uint8{})", "[]".repeat(17))), "more than 16 deep"),
        (calling("f() returns (uint8[4097])".into()), "4096 values"),
        (transform("format_date", json!({"value": 0, "format": "x".repeat(201)})), "200 bytes"),
        (transform("json_path", json!({"from": [], "path": nested_path})), "more than 6 deep"),
    ] {
        inquest.write("agent.json", agent.text());
        let answer = inquest.run(&["agent", "check", "agent.json", "--json"]).exits(2).json();
        let problems = answer["error"]["problems"].as_array().unwrap();
        assert_holds(problems.iter().map(|it| format!("{} {}", it["message"], it["help"])).collect::<String>(), limit);
    }
}

#[test]
fn a_transaction_past_a_limit_is_told_which() {
    let call = json!({"from": Anvil::SENDER, "to": TOKEN});
    let typed = |types: Value, message: Value| json!({"types": types, "primaryType": "T0", "domain": {"chainId": 1}, "message": message});
    let link = |at: u32| (format!("T{at}"), json!([{"name": "next", "type": format!("T{}", at + 1)}]));
    let chain: Value = (0..20).map(link).chain([("T20".into(), json!([]))]).collect();
    let note = json!({"T0": [{"name": "note", "type": "string"}]});
    let inquest = Inquest::new();
    for (transaction, limit) in [
        (json!({"from": Anvil::SENDER, "to": TOKEN, "data": format!("0x{}", "00".repeat(1 << 20))}), "2 MiB"),
        (json!({"from": Anvil::SENDER, "to": TOKEN, "value": "1".repeat(101)}), "100 characters"),
        (json!({"from": Anvil::SENDER, "calls": vec![&call; 2001]}), "the limit is 2000"),
        ((0..13).fold(call.clone(), |inner, _| json!({"transaction": inner})), "12 levels"),
        (typed(note, json!({"note": "x".repeat(300 << 10)})), "300 KiB"),
        (typed(chain, json!({})), "16 levels"),
    ] {
        inquest.write("transaction.json", transaction.to_string());
        assert_holds(inquest.error(&["inspect", "transaction.json", "--network", "demo"], 2), limit);
    }
}

#[test]
fn a_request_past_a_limit_is_told_which() {
    let served = Inquest::new().with_config("[watches]\nmax_per_account = 1").serve();
    let key = &served.admin;
    let matched = Agent::new().slots(1).set("inputs/word", json!({"type": "string", "pattern": "a"}));
    served.publish(key, &matched.text());
    let long_word =
        json!({"agent": "acme/probe", "network": "demo", "inputs": {"subject": TOKEN, "word": "a".repeat(65_537)}});
    let watch = |field: &str, value: Value| {
        let mut watch = json!({"agent": "inquest/balance", "network": "demo", "inputs": {"address": TOKEN}});
        (watch["schedule"], watch[field]) = (json!({"every": "1h"}), value);
        watch
    };
    served.post(key, "/v1/watches", &watch("name", "first".into())).is(201);
    for (answer, limit) in [
        (served.post(key, "/v1/runs", &long_word), "65536 bytes"),
        (served.get(key, "/v1/runs?limit=1001"), "1 to 1000"),
        (
            served.post(key, "/v1/agents/acme/probe@1.0.0/withdraw", &json!({"reason": "x".repeat(501)})),
            "500 characters",
        ),
        (
            served.put(key, "/v1/secrets/acme/key", &json!({"host": "api.example.com", "value": "x".repeat(4097)})),
            "4096",
        ),
        (served.post(key, "/v1/watches", &watch("name", "x".repeat(81).into())), "80 visible characters"),
        (served.post(key, "/v1/watches", &watch("schedule", json!({"cron": "1,".repeat(101)}))), "200 characters"),
        (served.post(key, "/v1/watches", &watch("name", "second".into())), "at most 1 watch"),
        (served.post(key, "/v1/plans", &json!({"intents": []})), "1 to 16"),
    ] {
        assert!((400..500).contains(&answer.status), "{limit}: {}", answer.text());
        assert_holds(answer.text(), limit);
    }
}

#[test]
fn the_builders_drafts_are_limited_for_each_account() {
    let model = crate::ai::model(|_| json!([{"text": "It reads a slot.", "evidence": ["input"]}]));
    let config = format!("[ai]\nprovider = 'openai'\nmodel = 'm-1'\nurl = '{}'\ndrafts_per_hour = 2", model.url());
    let served = Inquest::new().with_config(&config).serve();
    let [alice, bob] = ["alice", "bob"].map(|name| Session::signed_in(&served, &served.account(name, "publish")));
    let form = format!("act=describe&source={}", Agent::new().slots(1).text());
    for session in [&alice, &alice, &bob] {
        assert_holds(session.post("/builder/edit", &form).text(), "It reads a slot.");
    }
    assert_holds(alice.post("/builder/edit", &form).text(), "at most 2 drafts an hour");
    assert_eq!(model.requests().len(), 3);
}

#[test]
fn a_list_longer_than_one_read_gives_each_agent_its_own_description() {
    let served = Inquest::new().serve();
    for number in 100..170 {
        let agent = Agent::new().slots(1).set("name", format!("acme/probe-{number}")).set("description", number);
        served.publish(&served.admin, &agent.text());
    }
    let listed = served.get(&served.admin, "/v1/agents?limit=1000").is(200);
    let published = listed["items"].as_array().unwrap().iter().filter(|agent| agent["built_in"] == false);
    let described: Vec<_> = published.map(|agent| json!([agent["name"], agent["description"]])).collect();
    assert_eq!(described, Vec::from_iter((100..170).map(|it| json!([format!("acme/probe-{it}"), it.to_string()]))));
}

/// The estimate counts code that is never reached, which the compiler skips, so these are large and yet quick.
#[test]
fn a_large_module_is_compiled_and_a_larger_one_refused() {
    let heavy = format!("(func unreachable {} drop)", "i32.div_u ".repeat(18_000));
    let module = |functions| {
        format!(r#"(module (memory (export "memory") 1) (func (export "_start")) {}"#, heavy.repeat(functions)) + ")"
    };
    let inquest = Inquest::new();
    inquest.write("agent.json", Agent::new().guest("guest", "module", "guest.wat", json!({})).text());
    inquest.write("guest.wat", module(6));
    inquest.run(&["agent", "check", "agent.json"]).exits(0);
    let branching = format!("(func (local {}) {})", "i32 ".repeat(1000), "(block) ".repeat(1400));
    inquest.write("guest.wat", module(0).replace("(memory", &format!("{} (memory", branching.repeat(11))));
    inquest.run(&["agent", "check", "agent.json"]).exits(2).says("units of work").says("16000000");
}
