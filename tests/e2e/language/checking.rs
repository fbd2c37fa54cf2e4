//! What `agent check` says of faults in the language: each once, with its line and its fix.

use inquest_tests::Inquest;

const HEAD: &str = r#"name: acme/faulty
version: 1.0.0
inputs: { token: { type: address }, tokens: { type: "address[]" } }
permissions: { networks: [demo], tools: { evm.call@1: { max_calls: 10 } } }
steps:
  - { id: owner, tool: evm.call, with: { address: "{{input.token}}", function: "owner() returns (address)" } }
  - { id: rows, transform: map, with: { list: "{{input.tokens}}", to: { token: "{{item}}" } } }
"#;
const ONE: &str = "{ id: one, transform: math, with: { expression: 1 } }";

fn supply(address: &str) -> String {
    format!(
        "{{ id: supply, tool: evm.call, with: {{ address: '{address}', function: 'totalSupply() returns (uint256)' }} }}"
    )
}

fn each(max: u32, steps: &str) -> String {
    format!("{{ id: each, for_each: '{{{{rows.value}}}}', max: {max}, steps: [{steps}] }}")
}

/// Each case is the file's eighth line, a phrase of the message and one of the fix.
#[track_caller]
fn assert_each(lead: &str, cases: &[(&str, &str, &str)], line: usize) {
    let inquest = Inquest::new();
    for (text, message, help) in cases {
        inquest.write("agent.yaml", format!("{HEAD}{lead}{text}\n"));
        let shown = inquest.run(&["agent", "check", "agent.yaml", "--json"]).exits(2).json();
        let problems = shown["error"]["problems"].as_array().unwrap();
        let holds = |key: &str, phrase: &str| problems[0][key].as_str().unwrap().contains(phrase);
        let is_right =
            problems.len() == 1 && problems[0]["line"] == line && holds("message", message) && holds("help", help);
        assert!(is_right, "{text}: {shown:#}");
    }
}

#[test]
fn faults_in_transforms() {
    #[rustfmt::skip]
    let cases = [
        ("{ id: a, transform: maths }", "no transform `maths`", "did you mean `math`?"),
        ("{ id: a, math: 1 + 1 }", "no key `math`", "write `transform: math`"),
        ("{ id: a, transform: math }", "needs `expression`", "add `expression"),
        ("{ id: a, transform: math, with: { expression: 2 ^ 8 } }", "`^` is not an operator", "**"),
        ("{ id: a, transform: math, with: { expression: (2 + 8 } }", "not closed", "brackets"),
        ("{ id: a, transform: math, with: { expression: owner * 2 } }", "is not a number", "{{held.value}}"),
        ("{ id: a, transform: math, with: { expression: '{{owner.value}} * 2' } }", "is an address", "a number"),
        ("{ id: a, transform: math, with: { expression: 1, places: 256 } }", "out of range", "0 to 255"),
        (&format!("{{ id: a, transform: math, with: {{ expression: {}1 }} }}", "1 + ".repeat(100)), "more than 200 parts", "join"),
        ("{ id: a, transform: format_number, with: { value: 1, locale: german } }", "not a locale", "language tag"),
        ("{ id: a, transform: format_date, with: { value: 1, format: YYYY } }", "no part of the date", "%Y"),
        ("{ id: a, transform: sort, with: { list: '{{rows}}' } }", "takes a list", "like `{{rows.value}}`"),
        ("{ id: a, transform: sort, with: { list: '{{rows.value}}', by: token } }", "same for every element", "{{item.token}}"),
        ("{ id: a, transform: map, with: { list: '{{rows.value}}', to: '{{item.tokn}}' } }", "no field `tokn`", "`token`?"),
        ("{ id: a, transform: pick, with: { from: '{{rows.value}}', fields: [tokn] } }", "no field `tokn`", "`token`?"),
        ("{ id: a, transform: aggregate, with: { list: [], operation: total } }", "no operation `total`", "`sum`"),
        ("{ id: a, transform: template, with: { text: '{{item}}' } }", "no `item` here", "for_each"),
        ("{ id: a, transform: json_path, with: { from: 1, path: a.b } }", "not JSONPath", "$.pairs"),
        ("{ id: a, transform: json_path, with: { from: 1, path: \"$['{{input.token}}']\" } }", "inside quotes", "bare"),
        ("{ id: a, transform: json_path, with: { from: 1, path: '$[?((((((@))))))]' } }", "more than 6 deep", "query"),
        (&format!("{{ id: a, transform: json_path, with: {{ from: 1, path: ${} }} }}", ".a".repeat(512)), "longer than 1024", "query"),
    ];
    assert_each("  - ", &cases, 8);
}

#[test]
fn faults_in_branches_and_loops() {
    let nested = (0..9).fold(ONE.to_owned(), |inner, at| format!("{{ id: level_{at}, if: true, then: [{inner}] }}"));
    let inner_loop = format!("{{ id: inner, for_each: '{{{{rows.value}}}}', max: 100, steps: [{ONE}] }}");
    #[rustfmt::skip]
    let cases = [
        ("{ id: a }", "needs `tool`", "`for_each`"),
        ("{ id: a, if: true }", "needs `then`", "add `then"),
        ("{ id: a, if: '{{owner.value}}', then: [] }", "`if` takes a boolean", "refer to a boolean"),
        ("{ id: a, if: '{{owner.value}} > 1', then: [] }", "`gt` takes a number", "refer to a number"),
        ("{ id: a, if: '{{rows.value.length}} > many', then: [] }", "compares numbers", "write a number"),
        ("{ id: a, if: '{{owner.value}} is_emtpy', then: [] }", "no operator", "`is_empty`?"),
        ("{ id: a, if: '{{network.evm}} && {{network.evm}} || 1', then: [] }", "not a condition", "`all: […]`"),
        ("{ id: a, if: { eq: [1] }, then: [] }", "takes two values", "eq 5"),
        ("{ id: a, if: '{{owner.error.cod}} == 1', then: [] }", "no field `cod`", "`code`?"),
        (&format!("{{ id: a, if: '{{{{one.value}}}} > 0', then: [{ONE}] }}"), "`one` refers to itself", "another step"),
        ("{ id: a, if: true, then: [{ id: b, transform: template, with: { text: '{{a.holds}}' } }] }", "cycle: a → b → a", "remove"),
        ("{ id: a, if: true, then: [{ id: b, ai: Sum it up. }] }", "cannot be in a branch", "top level"),
        (&nested, "nested more than 8 deep", "`all`"),
        (&format!("{{ id: a, for_each: '{{{{rows.value}}}}', steps: [{ONE}] }}"), "needs `max`", "add `max: 20`"),
        (&format!("{{ id: a, for_each: '{{{{owner.value}}}}', max: 1, steps: [{ONE}] }}"), "takes a list", "refer to a list"),
        (&format!("{{ id: a, for_each: [1], as: owner, steps: [{ONE}] }}"), "a step has the name", "rename"),
        (&each(1001, ONE), "`max` is out of range", "1 to 1000"),
        (&each(100, &inner_loop), "could run 10103 times", "lower the `max`"),
        (&each(257, "{ id: a, script: 'export default () => 1' }"), "modules could run 257 times", "lower the `max`"),
        (&each(2, &supply("{{item}}")), "takes an address, but `{{item}}` is a record", "{{item.token}}"),
    ];
    assert_each("  - ", &cases, 8);
    assert_each(
        "  - ",
        &[(&each(10, &supply("{{item.token}}")), "need 11 calls", "at least 11, or lower the `max`")],
        4,
    );

    let after_loop = format!("  - {}\noutput: ", each(2, &supply("{{item.token}}")));
    let cases = [
        ("{ response: '{{supply.value}}' }", "only inside the loop `each`", "`collect`"),
        ("{ response: '{{each.value.0.amount}}' }", "is a whole number", "write `{{each.value.0}}`"),
    ];
    assert_each(&after_loop, &cases, 9);
}

#[test]
fn a_read_that_every_pass_repeats_is_budgeted_once() {
    let inquest = Inquest::new();
    inquest.write("agent.yaml", format!("{HEAD}  - {}\n", each(1000, &supply("{{input.token}}"))));
    inquest.run(&["agent", "check", "agent.yaml"]).exits(0);
}

#[test]
fn faults_in_the_contract_and_the_output() {
    let token = crate::fixtures::TOKEN;
    let many: Vec<_> = (0..65).map(|at| format!("{{ name: n{at}, value: 1 }}")).collect();
    #[rustfmt::skip]
    let cases = [
        ("output: { response: '{{contract.address}}' }", "binds no contract", "add `contract"),
        ("contract: { address: {} }", "no address on demo", "add `demo"),
        (&format!("contract: {{ address: {{ demo: {token}, base: {token} }} }}"), "not in `permissions.networks`", "add it"),
        (&format!("contract: {{ address: {token}, abi: [owner] }}"), "not an ABI", "signatures"),
        ("output: { fields: [{ name: a, value: '{{owner.value}}', format: number }] }", "is an address", "a number"),
        ("output: { fields: [{ name: a, value: 1, format: money }] }", "no format `money`", "`currency`"),
        ("output: { fields: [{ name: a, value: 1, places: 2 }] }", "is for numbers", "format: number"),
        ("output: { fields: [{ name: a, value: 1 }, { name: a, value: 2 }] }", "two output fields", "rename"),
        (&format!("output: {{ fields: [{}] }}", many.join(", ")), "more than 64", "remove"),
    ];
    assert_each("", &cases, 8);
}
