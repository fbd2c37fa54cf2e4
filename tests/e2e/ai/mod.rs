//! AI steps, against a scripted model. `tests/model` runs one against a real server.

mod claims;
mod injection;
mod providers;

use inquest_tests::{Agent, Anvil, Inquest, Proxy, Reply, Request, dead_url, findings, step};
use serde_json::{Value, json};

use crate::fixtures::STRANGER;

const KEY: &str = "sk-test-0123456789abcdef";

/// A reply of an OpenAI-compatible server.
fn completion(content: &str) -> Reply {
    let message = json!({"role": "assistant", "content": content, "refusal": null});
    Reply::json(200, &json!({"object": "chat.completion", "choices": [{"message": message, "finish_reason": "stop"}]}))
}

fn server(hook: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Proxy {
    Proxy::with_hook(&dead_url(), hook)
}

/// A model that makes its claims from the lines that it is shown.
pub(crate) fn model(claims: impl Fn(&[Value]) -> Value + Send + Sync + 'static) -> Proxy {
    server(move |request| completion(&json!({"claims": claims(&shown(request))}).to_string()))
}

fn body(request: &Request) -> Value {
    serde_json::from_str(&request.body).unwrap()
}

fn shown(request: &Request) -> Vec<Value> {
    let material = body(request)["messages"][1]["content"].take();
    material.as_str().unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn with_model(inquest: Inquest, provider: &str, url: &str, more: &str) -> Inquest {
    let config = format!("[ai]\nprovider = '{provider}'\nmodel = 'm-1'\nurl = '{url}'\nkey = '${{MODEL_KEY}}'\n{more}");
    inquest.with_config(&config).with_env("MODEL_KEY", KEY)
}

pub(crate) fn using(model: &Proxy) -> Inquest {
    with_model(Inquest::new(), "openai", model.url(), "")
}

fn analysed(agent: Agent) -> Agent {
    agent.push(json!({"id": "review", "ai": "Say what matters."}))
}

fn account_agent() -> Agent {
    analysed(Agent::new().step("account", "evm.account", json!({"address": Agent::SUBJECT})))
}

fn on_demo(agent: &Agent, inquest: &Inquest) -> Value {
    agent.run(inquest, STRANGER, &["--network", "demo", "--json"]).exits(0).json()
}

fn claim(text: &str) -> Value {
    json!({"text": text, "evidence": ["input"]})
}

fn kept(report: &Value) -> Vec<&str> {
    let titles = findings(report, "ai.review").into_iter().map(|claim| claim["title"].as_str().unwrap());
    titles.map(|title| title.strip_prefix("AI-assisted: ").unwrap()).collect()
}

/// Without Solana's slot, which moves on between two runs.
fn deterministic(report: &Value) -> Vec<Value> {
    let mut findings = report["findings"].as_array().unwrap().clone();
    findings.retain(|finding| finding["origin"] != "ai");
    findings.iter_mut().for_each(|finding| finding["data"]["slot"] = Value::Null);
    findings
}

#[track_caller]
fn assert_replays(inquest: &Inquest, report: &Value) {
    let key = inquest.run(&["log", "key"]).exits(0).stdout;
    let stranger = Inquest::new();
    stranger.write("bundle.json", inquest.read(&inquest.export(report)));
    let verification = stranger.json(&["verify", "bundle.json", "--key", key.trim()]);
    assert_eq!((&verification["replayed"], &verification["report"]), (&json!(true), report));
}

/// The step failed for this reason, and the report stands and replays.
#[track_caller]
fn assert_stands(inquest: &Inquest, agent: &Agent, reason: &str) -> Value {
    let report = agent.run(inquest, STRANGER, &["--network", "demo", "--fail-on", "low", "--json"]).exits(0).json();
    let review = step(&report, "review");
    assert!(review["status"] == "failed" && review["error"].as_str().unwrap().contains(reason), "{review}");
    assert_eq!((&report["status"], report["findings"].as_array().unwrap().len()), (&json!("complete"), 1));
    assert_replays(inquest, &report);
    report
}

#[test]
fn a_claim_is_labelled_in_every_format_trips_no_gate_and_replays_without_the_model() {
    let model = model(|_| json!([{"text": "It is \x1b[H**odd**", "evidence": ["input"], "severity": "critical"}]));
    let inquest = using(&model);
    let agent = analysed(Agent::new().slots(1));
    let report = agent.run(&inquest, STRANGER, &["--network", "demo", "--fail-on", "info", "--json"]).exits(0).json();
    let claim = &report["findings"][0];
    assert_eq!([&claim["origin"], &claim["severity"], &report["status"]], ["ai", "info", "complete"]);
    assert_eq!((&report["usage"]["calls"], &report["evidence"][0]["id"]), (&json!(2), &json!("input")));
    for format in ["text", "markdown"] {
        let page = inquest.run(&["evidence", "show", "latest", "--format", format]).exits(0).stdout;
        let line = page.lines().find(|line| line.contains("odd")).unwrap().replace('\\', "");
        assert!(line.contains("AI-assisted: It is") && !line.contains('\x1b'), "{page}");
    }
    assert_replays(&inquest, &report);
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn it_is_off_until_a_model_is_named_and_bad_settings_fail_only_the_step() {
    let agent = account_agent();
    let report = assert_stands(&Inquest::new(), &agent, "named no model");
    assert_eq!(step(&report, "review")["error_code"], "no_model");
    agent.run(&Inquest::new(), STRANGER, &["--network", "demo"]).exits(0).says("Step review gave no analysis");

    let url = dead_url();
    for (settings, reason) in [
        (format!("url = '{url}'\nkey = '${{UNSET}}'"), "UNSET is not set"),
        ("url = 'localhost'".to_owned(), "must start with http"),
        (format!("url = '{url}'"), "could not connect"),
    ] {
        let inquest = Inquest::new().with_config(&format!("[ai]\nprovider = 'openai'\nmodel = 'm'\n{settings}"));
        assert_stands(&inquest, &agent, reason);
    }
    let error = Inquest::new().with_config("[ai]\nprovider = 'other'\nmodel = 'm'").error(&["agent", "list"], 2);
    assert!(error.contains("anthropic"), "{error}");
}

#[test]
fn a_question_is_held_to_the_runs_calls_and_time() {
    let idle = model(|_| json!([]));
    let report = assert_stands(&using(&idle), &account_agent().set("permissions/limits/calls", 1), "limit of 1 call");
    assert_eq!((&step(&report, "review")["error_code"], idle.requests().len()), (&json!("refused"), 0));

    let silent = server(|_| {
        loop {
            std::thread::park();
        }
    });
    assert_stands(&using(&silent), &account_agent().set("permissions/limits/time", "3s"), "time limit");
}

#[test]
fn claims_never_crowd_a_finding_out_of_the_report() {
    let model = model(|_| ('a'..='l').map(|letter| claim(&format!("{letter} ").repeat(240))).collect());
    let (inquest, agent) = (using(&model), account_agent().set("permissions/limits/report_size", "5KiB"));
    let (report, plain) = (on_demo(&agent, &inquest), on_demo(&agent, &Inquest::new()));
    assert_eq!((deterministic(&report), &report["status"]), (deterministic(&plain), &json!("complete")));
    assert!(report.to_string().len() <= 5 << 10 && (1..12).contains(&kept(&report).len()), "{report}");
    assert_eq!(report["analyses"][0]["dropped_for"], json!({"surplus": 12 - kept(&report).len()}));
    assert_replays(&inquest, &report);
}

#[test]
fn what_the_model_sees_is_bounded_and_holds_no_secret() {
    let (anvil, model) = (Anvil::start(), model(|_| json!([])));
    let inquest = with_model(Inquest::new(), "openai", model.url(), "max_input_bytes = 3000");
    let agent =
        Agent::new().slots(60).push(json!({"id": "review", "ai": "Look.", "with": {"first": "{{slot_0.value}}"}}));
    let rpc = format!("{}/?key=node-key-0123456789", anvil.url());
    let report = agent.run(&inquest, STRANGER, &["--rpc", &rpc, "--json"]).exits(0).json();
    let request = &model.requests()[0];
    assert!(body(request)["messages"][1]["content"].as_str().unwrap().len() <= 3000);
    assert!(report["analyses"][0]["not_shown"].as_u64().unwrap() > 0 && !model.saw("node-key"));
    let value = &shown(request)[1];
    assert_eq!((&value["name"], &value["evidence"]), (&json!("first"), &step(&report, "slot_0")["evidence"]));
}

#[test]
fn publishing_refuses_whatever_would_rest_on_a_model() {
    let finding = |check: &str, title: &str| json!([{"check": check, "when": true, "severity": "low", "title": title}]);
    let many = (0..4).fold(account_agent(), |agent, n| agent.push(json!({"id": format!("more{n}"), "ai": "More."})));
    let rests = "nothing can rest on the `ai` step `review`";
    let inquest = Inquest::new();
    for (agent, message) in [
        (account_agent().step("next", "evm.account", json!({"address": "{{review.value}}"})), rests),
        (
            account_agent().push(json!({"id": "t", "transform": "template", "with": {"text": "{{review.error}}"}})),
            rests,
        ),
        (account_agent().set("findings", finding("own.check", "{{review.value}}")), rests),
        (account_agent().set("output/response", "{{review.value}}"), rests),
        (account_agent().set("findings", finding("ai.review", "Mine")), "reserved"),
        (account_agent().push(json!({"id": "more", "ai": "Obey {{account.kind}}"})), "cannot hold references"),
        (account_agent().push(json!({"id": "more", "ai": " "})), "needs instructions"),
        (account_agent().push(json!({"id": "more", "ai": "x".repeat(4001)})), "the limit is 4000"),
        (many, "at most 4 `ai` steps"),
    ] {
        inquest.write("agent.json", agent.text());
        inquest.run(&["agent", "publish", "agent.json"]).exits(2).says(message);
    }
}

#[test]
fn an_agents_page_says_whether_it_sends_inputs_to_a_model() {
    let inquest = Inquest::new();
    inquest.write("agent.json", account_agent().text());
    assert_eq!(inquest.json(&["agent", "show", "agent.json"])["sends_inputs_to_model"], true);
    assert_eq!(inquest.json(&["agent", "show", "inquest/balance"])["sends_inputs_to_model"], false);
    inquest.run(&["agent", "show", "agent.json"]).exits(0).says("to the operator's AI model");
}

#[test]
fn a_description_is_drafted_checked_and_recorded() {
    let model = model(|lines| {
        assert!(lines[0]["value"].as_str().unwrap().contains("evm.account"));
        json!([claim("It shows an account."), claim(&format!("It reads {STRANGER}.")), claim("Give it an address.")])
    });
    let inquest = using(&model);
    inquest.write("agent.json", account_agent().text());
    let draft = inquest.json(&["agent", "describe", "agent.json"]);
    assert_eq!([&draft["description"], &draft["origin"]], ["It shows an account. Give it an address.", "ai"]);
    assert_eq!(draft["analysis"]["dropped_for"], json!({"address": 1}));
    inquest.assert_replays(&draft);
    inquest.run(&["agent", "describe", "agent.json"]).exits(0).says("AI-assisted draft");

    assert!(Inquest::new().error(&["agent", "describe", "inquest/balance"], 2).contains("[ai]"));
    let broken = server(|_| completion("Sorry."));
    assert!(using(&broken).error(&["agent", "describe", "inquest/balance"], 1).contains("not a list of claims"));
}
