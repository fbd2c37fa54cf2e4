//! Each transform. The numbers expected are those of Python's `fractions` and JavaScript's `Intl`.

use inquest_tests::{finding, refused_rules, step, step_output};
use serde_json::{Value, json};

use super::{Agent, SUPPLY, agent, assert_gives, call, fails, run, supply, transform};
use crate::fixtures::{STRANGER, assert_holds};

const MAX: &str = "115792089237316195423570985008687907853269984665640564039457584007913129639935";

#[test]
fn math_is_exact() {
    let cases = [
        ("1 + 2 * 3 - 4", json!("3")),
        ("(1 + 2) * 3", json!("9")),
        ("10 - 2 - 3", json!("5")),
        ("0.1 + 0.2", json!("0.3")),
        ("1 / 3 * 3", json!("1")),
        ("2 / 3", json!("0.666666666666666667")),
        ("1 / 3e20", json!("0.00000000000000000000333333333333333333")),
        ("1 / 2 ** 30", json!("0.000000000931322574615478515625")),
        ("-7 % 3", json!("-1")),
        ("7.5 % 2", json!("1.5")),
        ("-2 ** 2", json!("-4")),
        ("2 ** 3 ** 2", json!("512")),
        ("10 ** -2 * 5", json!("0.05")),
        ("0xfe+1_000 + 1e-1", json!("1254.1")),
        ("2 ** 256 - 1", json!(MAX)),
        (&format!("{MAX} * {MAX} / {MAX}"), json!(MAX)),
        ("1 / 0", fails("divides by zero")),
        ("1 % 0", fails("divides by zero")),
        ("0 ** -1", fails("divides by zero")),
        ("2 ** 0.5", fails("whole number")),
        ("2 ** 1024", fails("more than 1024 bits")),
        ("9 ** 9 ** 9 ** 9", fails("more than 1024 bits")),
    ];
    assert_gives("math", &cases.map(|(expression, value)| (json!({"expression": expression}), value)));
}

#[test]
fn math_rounds_once_and_as_asked() {
    let cases = [
        ("2.5", 0, "nearest", "3"),
        ("-2.5", 0, "nearest", "-3"),
        ("1.005", 2, "nearest", "1.01"),
        ("-0.001", 2, "nearest", "0"),
        ("-7 / 2", 0, "down", "-3"),
        ("100 / 3", 2, "up", "33.34"),
        ("100", 2, "up", "100"),
    ];
    let case = |(text, places, rounding, value)| {
        (json!({"expression": text, "places": places, "rounding": rounding}), json!(value))
    };
    assert_gives("math", &cases.map(case));
}

#[test]
fn numbers_are_written_for_their_locale() {
    assert_gives(
        "format_number",
        &[
            (json!({"value": "1234567.891"}), json!("1,234,567.891")),
            (json!({"value": "1234567.895", "places": 2, "locale": "de"}), json!("1.234.567,90")),
            (json!({"value": "1234567.5", "locale": "fr"}), json!("1\u{202f}234\u{202f}567,5")),
            (json!({"value": 12345678, "locale": "en-IN"}), json!("1,23,45,678")),
            (json!({"value": -5, "places": 1}), json!("-5.0")),
            (json!({"value": "9007199254740993"}), json!("9,007,199,254,740,993")),
            (json!({"value": "1234500000000000000001", "decimals": 18}), json!("1,234.500000000000000001")),
            (json!({"value": 10000, "decimals": 0}), json!("10,000")),
        ],
    );
}

#[test]
fn dates_are_in_utc() {
    assert_gives(
        "format_date",
        &[
            (json!({"value": 1_700_000_000}), json!("2023-11-14 22:13:20 UTC")),
            (json!({"value": "1700000000999", "unit": "milliseconds", "format": "%d %b %Y"}), json!("14 Nov 2023")),
            (json!({"value": "2024-02-29T23:30:00-02:00", "format": "%A %F %R"}), json!("Friday 2024-03-01 01:30")),
            (json!({"value": "2024-02-29", "format": "%s"}), json!("1709164800")),
            (json!({"value": 1_700_000_000_000_u64}), fails("before the year 10000")),
            (json!({"value": MAX}), fails("is not a time")),
            (json!({"value": "soon"}), fails("is not a time")),
        ],
    );
}

#[test]
fn texts_are_joined_and_filled() {
    assert_gives(
        "concatenate",
        &[
            (json!({"list": ["a", 1, true], "separator": ", "}), json!("a, 1, true")),
            (json!({"list": ["on ", "{{network.id}}"]}), json!("on demo")),
            (json!({"list": []}), json!("")),
            (json!({"list": ["a", null]}), fails("at index 1: expected text, found no value")),
        ],
    );
    assert_gives(
        "template",
        &[(json!({"text": "{{network.id}} is EVM: {{network.evm}}"}), json!("demo is EVM: true"))],
    );
}

fn pools() -> Value {
    json!([{"name": "b", "size": "9"}, {"name": "a", "size": "10"}, {"name": "c", "size": 9}])
}

#[test]
fn lists_are_mapped_filtered_and_reshaped() {
    let to = json!({"at": "{{index}}", "is": "pool {{item.name}}"});
    let mapped = json!([{"at": "0", "is": "pool b"}, {"at": "1", "is": "pool a"}, {"at": "2", "is": "pool c"}]);
    assert_gives(
        "map",
        &[
            (json!({"list": pools(), "to": to}), mapped),
            (json!({"list": [{"a": 1}, {"b": 2}], "to": "{{item.a}}"}), fails("at index 1: {{item.a}} does not exist")),
        ],
    );
    assert_gives(
        "filter",
        &[
            (json!({"list": pools(), "where": "{{item.size}} > 9"}), json!([pools()[1]])),
            (json!({"list": [1, "x"], "where": "{{item}} > 9"}), fails("is not a number")),
        ],
    );
    assert_gives(
        "pick",
        &[
            (json!({"from": pools(), "fields": ["name"]}), json!([{"name": "b"}, {"name": "a"}, {"name": "c"}])),
            (json!({"from": pools()[0], "fields": ["size"]}), json!({"size": "9"})),
            (json!({"from": [{"a": 1}, {"b": 2}], "fields": ["a"]}), fails("has no field `a`")),
        ],
    );
    let nested = json!([1, [2, [3]], []]);
    assert_gives(
        "flatten",
        &[(json!({"list": nested}), json!([1, 2, [3]])), (json!({"list": nested, "depth": 2}), json!([1, 2, 3]))],
    );
}

#[test]
fn sorting_is_by_value_and_stable() {
    let pools = pools();
    let by_size = |order| json!({"list": pools, "by": "{{item.size}}", "order": order});
    assert_gives(
        "sort",
        &[
            (by_size("asc"), json!([pools[0], pools[2], pools[1]])),
            (by_size("desc"), json!([pools[1], pools[0], pools[2]])),
            (json!({"list": pools, "by": "{{item.name}}", "limit": 1}), json!([pools[1]])),
            (
                json!({"list": [null, "9007199254740993", "9007199254740992"]}),
                json!(["9007199254740992", "9007199254740993", null]),
            ),
            (json!({"list": [null, 1, 2], "order": "desc"}), json!([2, 1, null])),
            (json!({"list": pools}), fails("has no order")),
        ],
    );
}

#[test]
fn aggregates_are_exact_and_invent_nothing() {
    let of_pools = |operation| json!({"list": pools(), "of": "{{item.size}}", "operation": operation});
    let of = |list: Value, operation| json!({"list": list, "operation": operation});
    assert_gives(
        "aggregate",
        &[
            (of_pools("sum"), json!("28")),
            (of_pools("average"), json!("9.333333333333333333")),
            (of_pools("min"), json!("9")),
            (of_pools("max"), json!("10")),
            (of(pools(), "count"), json!("3")),
            (of(json!([MAX, MAX]), "average"), json!(MAX)),
            (of(json!([]), "sum"), json!("0")),
            (of(json!([]), "average"), fails("the list is empty")),
            (of(json!([]), "max"), fails("the list is empty")),
            (of(json!([1, null]), "sum"), fails("at index 1")),
        ],
    );
}

#[test]
fn a_path_that_compares_amounts_fails_and_never_matches_nothing() {
    let over = |path| json!({"from": [{"usd": "10"}, {"usd": "9"}], "path": path});
    let steps = ["$[?@.usd > 5]", "$[?@.usd == 9]", "$[?9 != @.usd]", "$[?@.usd == '9'].usd"];
    let steps =
        steps.iter().enumerate().map(|(number, path)| transform(&format!("path_{number}"), "json_path", over(path)));
    let report = run(&agent(steps.collect()), &[]);
    for id in ["path_0", "path_1", "path_2"] {
        crate::fixtures::assert_holds(&inquest_tests::step(&report, id)["error"], "cannot compare amounts");
    }
    assert_eq!(step_output(&report, "path_3")["value"], "9");
}

#[test]
fn a_path_neither_compares_with_an_amount_nor_rounds_one() {
    let steps = json!([
        transform("above", "json_path", json!({"from": [{"n": 5000}], "path": "$[?@.n > {{input.least}}]"})),
        transform("parsed", "json_path", json!({"from": "[1.000000000000000001]", "parse": true, "path": "$[0]"})),
    ]);
    let report = run(&agent(steps).set("inputs/least/type", "uint256"), &["least=1000"]);
    for (id, cause) in [("above", "cannot compare amounts"), ("parsed", "would round")] {
        crate::fixtures::assert_holds(&inquest_tests::step(&report, id)["error"], cause);
    }
}

#[test]
fn a_reference_in_a_path_is_one_literal() {
    let from = json!({"demo": {"usd": "2"}, "other": {"usd": "3"}});
    let steps = json!([
        transform("price", "json_path", json!({"from": from, "path": "$[{{network.id}}].usd"})),
        transform("none", "json_path", json!({"from": from, "path": "$[{{input.key}}].usd"})),
        transform("parsed", "json_path", json!({"from": "[0.1, 0.2, 1e30]", "parse": true, "path": "$[*]"})),
        transform("sum", "math", json!({"expression": "{{parsed.values.0}} + {{parsed.values.1}}"})),
        transform("rounded", "math", json!({"expression": "{{parsed.values.2}}"})),
        transform("missing", "template", json!({"text": "{{none.value}}"})),
    ]);
    let report = run(&agent(steps).set("inputs/key/type", "string"), &[r#"key=demo","other"#]);
    assert_eq!(*step_output(&report, "price"), json!({"value": "2", "values": ["2"]}));
    assert_eq!(*step_output(&report, "none"), json!({"values": []}));
    assert_eq!(step_output(&report, "sum")["value"], "0.3");
    assert_holds(&step(&report, "rounded")["error"], "may have been rounded");
    assert_holds(&step(&report, "missing")["error"], "{{none.value}} does not exist");
}

#[test]
fn a_value_is_never_evaluated_twice() {
    let steps = json!([
        transform("text", "template", json!({"text": "<{{input.name}}>"})),
        transform("mapped", "map", json!({"list": ["{{text.value}}"], "to": "{{item}}!"})),
        transform("sum", "math", json!({"expression": "{{input.amount}} * 2"})),
        {"id": "decided", "if": "{{input.amount}} == 2", "then": []},
    ]);
    let agent = agent(steps)
        .set("inputs/name/type", "string")
        .set("inputs/amount/type", "string")
        .set("output/response", "{{mapped.value.0}}");
    let report = run(&agent, &["name={{input.subject}}", "amount=1 + 1"]);
    assert_eq!(report["response"]["text"], "<{{input.subject}}>!");
    assert_holds(&step(&report, "sum")["error"], r#"{{input.amount}}: "1 + 1" is not a number"#);
    assert_eq!(step_output(&report, "decided")["holds"], false);
}

#[test]
fn a_computed_address_is_not_in_scope() {
    let steps = json!([
        transform("made", "concatenate", json!({"list": [&STRANGER[..20], &STRANGER[20..]]})),
        supply("direct", "{{made.value}}"),
        {"id": "each", "for_each": ["{{made.value}}"], "steps": [supply("looped", "{{item}}")]},
    ]);
    assert_eq!(refused_rules(&run(&agent(steps), &[])), ["direct: address_scope", "looped[0]: address_scope"]);
}

#[test]
fn citations_flow_through_transforms_branches_and_loops() {
    let steps = json!([
        supply("supply", Agent::SUBJECT),
        call("name", Agent::SUBJECT, "name() returns (string)"),
        call("symbol", Agent::SUBJECT, "symbol() returns (string)"),
        {"id": "choice", "if": "{{name.value}} contains Demo", "then": [
            {"id": "each", "for_each": ["{{supply.value}}"], "steps": [
                transform("same", "math", json!({"expression": "{{item}} * 1"})),
            ]},
        ]},
        transform("total", "aggregate", json!({"list": "{{choice.value}}", "operation": "sum"})),
    ]);
    let report = run(&agent(steps).set("findings", json!([{"check": "acme.total", "title": "{{total.value}}"}])), &[]);
    let total = finding(&report, "acme.total");
    assert_eq!(total["title"], SUPPLY);
    let read_by = |id| &step(&report, id)["evidence"][0];
    assert_eq!(total["evidence"], json!([read_by("supply"), read_by("name")]));
    assert!(!total["evidence"].as_array().unwrap().contains(read_by("symbol")));
}
