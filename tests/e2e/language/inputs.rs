//! Input types, the bound contract, and the schemas of inputs and reports.

use inquest_tests::{Inquest, Proxy, checksummed, dead_url, step_output};
use jsonschema::is_valid;
use serde_json::{Value, json};

use super::{Agent, SUPPLY, agent, call, run, supply};
use crate::fixtures::{STRANGER, TOKEN, WALLET, assert_holds};

/// An input, a way to write it, what that becomes, a wrong value, and a phrase of its error.
fn cases() -> Vec<(Value, String, Value, String, &'static str)> {
    let of = |name: &str| json!({"type": name});
    let side = json!({"type": "enum", "values": ["buy", "sell"]});
    let (hash, pair) = (format!("0x{}", "ab".repeat(32)), format!("{TOKEN}, {WALLET}"));
    let cases = [
        (json!({"type": "string", "pattern": r"^\w{2,64}$"}), "USDC", json!("USDC"), "U S", "does not match"),
        (
            json!({"type": "bytes", "pattern": "^0xa9"}),
            "0xA9",
            json!("0xa9"),
            &format!("0x{}", "a9".repeat(40_000)),
            "at most 65536 bytes",
        ),
        (of("number"), "-1.50", json!("-1.5"), "1,5", "ambiguous"),
        (of("bool"), "yes", json!(true), "1", "neither true nor false"),
        (of("uint256"), "1e18", json!("1000000000000000000"), "1e78", "larger than 2^256"),
        (of("uint8"), "0xff", json!("255"), "256", "does not fit the type uint8"),
        (of("int8"), "-128", json!("-128"), "128", "does not fit the type int8"),
        (of("int256"), "-1", json!("-1"), "0.5", "does not fit"),
        (of("bytes4"), "0xA9059CBB", json!("0xa9059cbb"), "0xa9", "does not fit the type bytes4"),
        (of("bytes32"), &hash, json!(hash), "0xab", "64 hex digits"),
        (of("bytes"), "0x", json!("0x"), "12", "start with 0x"),
        (side.clone(), "buy", json!("buy"), "hold", "not one of buy, sell"),
        (of("address[]"), &pair, json!([checksummed(TOKEN), checksummed(WALLET)]), "0x12", "element 1"),
        (
            of("uint256[2]"),
            "[18446744073709551617, \"2\"]",
            json!(["18446744073709551617", "2"]),
            "1",
            "expected 2 elements",
        ),
        (of("number[][]"), "[[0.1], []]", json!([["0.1"], []]), "[[true]]", "element 1: element 1"),
        (of("(bool,uint8)"), "[true, 7]", json!([true, "7"]), "[true, -7]", "element 2"),
        (json!({"type": "list", "items": side}), "buy,sell", json!(["buy", "sell"]), "buy,hold", "element 2"),
        (
            json!({"type": "list", "items": "string", "pattern": "^a"}),
            "[\"a,b\"]",
            json!(["a,b"]),
            "a,b",
            "does not match",
        ),
        (of("bool[]"), "", json!([]), &["true"; 1001].join(","), "more than 1000 elements"),
    ];
    cases.into_iter().map(|(input, good, value, bad, phrase)| (input, good.into(), value, bad.into(), phrase)).collect()
}

/// An agent with the input `case_N` for each case, and the right way to give each.
fn with_every_type() -> (Agent, Vec<String>) {
    let agent = agent(json!([supply("supply", Agent::SUBJECT)]));
    let declare = |agent: Agent, (at, case): (usize, &(Value, _, _, _, _))| {
        agent.set(&format!("inputs/case_{at}"), case.0.clone())
    };
    let given = cases().into_iter().enumerate().map(|(at, case)| format!("case_{at}={}", case.1)).collect();
    (cases().iter().enumerate().fold(agent, declare), given)
}

#[test]
fn a_wrong_input_is_refused_before_any_read() {
    let (inquest, proxy) = (Inquest::new(), Proxy::start(&dead_url()));
    for (input, _, _, bad, phrase) in cases() {
        let agent = agent(json!([supply("supply", Agent::SUBJECT)])).set("inputs/case", input);
        agent.run(&inquest, TOKEN, &["--input", &format!("case={bad}"), "--rpc", proxy.url()]).exits(2).says(phrase);
    }
    assert!(proxy.requests().is_empty());
}

#[test]
fn inputs_and_reports_fit_their_schemas() {
    let (agent, given) = with_every_type();
    let field = json!({"name": "supply", "value": "{{supply.value}}", "format": "number"});
    let agent = agent
        .set("inputs/optional", json!({"type": "uint8[]", "default": [1], "description": "Some"}))
        .set("output", json!({"response": "Done", "fields": [field]}));
    let report = run(&agent, &given.iter().map(String::as_str).collect::<Vec<_>>());
    for (at, (input, _, value, ..)) in cases().into_iter().enumerate() {
        assert_eq!(report["inputs"][format!("case_{at}")], value, "{input}");
    }

    let inquest = Inquest::new();
    inquest.write("probe.json", agent.text());
    inquest.run(&["agent", "publish", "probe.json"]).exits(0);
    let shown = inquest.json(&["agent", "show", "acme/probe"]);
    let (inputs, output) = (&shown["input_schema"], &shown["output_schema"]);
    assert!(is_valid(inputs, &report["inputs"]), "{inputs:#}");
    assert!(is_valid(output, &report), "{output:#}");
    assert_eq!(inputs["properties"]["optional"]["default"], json!(["1"]));
    assert!(!inputs["required"].as_array().unwrap().contains(&json!("optional")));
    let changed = |document: &Value, pointer: &str, value: Value| {
        let mut document = document.clone();
        *document.pointer_mut(pointer).unwrap() = value;
        document
    };
    for (name, wrong) in
        [("/case_0", json!("U S")), ("/case_8", json!("0xa9")), ("/case_11", json!("hold")), ("/case_13", json!(["1"]))]
    {
        assert!(!is_valid(inputs, &changed(&report["inputs"], name, wrong)), "{name}");
    }
    assert!(!is_valid(inputs, &json!({})));
    assert!(!is_valid(output, &changed(&report, "/outputs/0/value", json!("1,000"))));
}

#[test]
fn a_default_list_opens_no_undeclared_scope() {
    let agent = agent(json!([supply("supply", Agent::SUBJECT)]))
        .set("inputs/more", json!({"type": "address[]", "default": [STRANGER]}));
    agent.run(&Inquest::new(), TOKEN, &["--network", "demo"]).exits(2).says("without being declared");
}

#[test]
fn a_bound_contract_gives_its_address_network_and_abi() {
    let bound = "{{contract.address}}";
    let mut named = call("named", Agent::SUBJECT, "name");
    named["with"]["abi"] = "{{contract.abi}}".into();
    let name = json!({"type": "function", "name": "name", "inputs": [], "outputs": [{"name": "", "type": "string"}], "stateMutability": "view"});
    let contract = json!({
        "address": {"demo": super::TOKENS[1], "local": STRANGER},
        "abi": ["function totalSupply() view returns (uint256 supply)", name],
    });
    let agent =
        agent(json!([call("total", bound, "totalSupply"), named, call("own", bound, "decimals() returns (uint8)")]))
            .set("contract", contract)
            .set("output/response", "{{contract.address}} on {{contract.network.id}}, {{contract.network.chainId}}");
    let report = run(&agent, &[]);
    assert_eq!(*step_output(&report, "total"), json!({"supply": SUPPLY}));
    assert_eq!(step_output(&report, "named")["value"], "Demo Token");
    assert_eq!(step_output(&report, "own")["value"], "18");
    let genesis: Value = serde_json::from_str(include_str!("../../../platform/snapshot/data/demo.json")).unwrap();
    let expected = format!("{} on demo, {}", checksummed(super::TOKENS[1]), genesis["config"]["chainId"]);
    assert_holds(&report["response"]["text"], &expected);
}
