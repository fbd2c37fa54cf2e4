use inquest_declaration::Problems;
use proptest::prelude::*;
use serde_json::json;

use crate::{AGENT, STRANGER, check, edited, render, seeded};

/// The text to replace, its replacement, and the line, message and help of the one problem that follows.
type Case<'a> = (&'a str, &'a str, usize, &'a str, &'a str);

fn assert_each(cases: &[Case<'_>], find: impl Fn(&str) -> Option<Problems>) {
    let is_reported = |(from, to, line, message, help): &&Case<'_>| {
        let problems: Vec<_> = find(&edited(&[(from, to)])).iter().flat_map(Problems::iter).cloned().collect();
        let is_right = matches!(problems.as_slice(), [only]
            if only.line == *line && only.message.contains(message) && only.help.contains(help));
        if !is_right {
            eprintln!("{to}: {problems:?}");
        }
        is_right
    };
    assert_eq!(cases.iter().filter(is_reported).count(), cases.len());
}

#[test]
fn each_fault_is_reported_once_with_its_line_and_fix() {
    let default = format!("type: address, default: {STRANGER}");
    let mistyped = format!("declared: [{}]", STRANGER.replace("5aA", "5aa"));
    #[rustfmt::skip]
    let cases = [
        ("acme/owner-share", "Acme/x", 1, "not an agent's name", "`publisher/agent`"),
        ("name: acme/owner-share\n", "", 1, "needs `name`", "add `name:"),
        ("1.0.0", "1.0", 2, "`1.0` is not a semantic version", "three numbers"),
        ("1.0.0", "1.0.0+abc", 2, "build metadata", "remove `+abc`"),
        ("version:", "verison:", 2, "no key `verison`", "did you mean `version`?"),
        ("description: Shows", "version: Shows", 3, "`version` appears twice", "remove one"),
        ("description: Shows", "description: !!str Shows", 3, "tags", "remove the tag"),
        ("description: Shows", "description: Shows: ", 3, "not YAML or JSON", "quote text"),
        ("holds.\n", "holds.\0\n", 3, "NUL", "UTF-8"),
        ("type: address", "type: adress", 5, "no type `adress`", "did you mean `address`?"),
        ("type: address", "type: any", 5, "no type `any`", "the types are"),
        ("type: address", &default, 5, "without being declared", "permissions.addresses.declared"),
        ("{ type: address, description: The token's address }", "address", 5, "must be a mapping", "{ type: "),
        ("inputs:\n", "inputs:\n  n: { type: uint256, default: -1 }\n", 5, "negative", "whole number"),
        ("inputs:\n", "inputs:\n  n: { type: bool, default: no, required: true }\n", 5, "cannot have a default", "remove"),
        ("base]", "bsae]", 7, "no network named", "did you mean `base`?"),
        ("[ethereum, base]", "[]", 7, "no network", "at least one"),
        ("[ethereum, base]", "base", 7, "must be a list", "[a, b]"),
        ("declared: []", &mistyped, 8, "wrong checksum", "copy"),
        ("evm.call@1", "evm.call", 10, "needs its version", "write `evm.call@1`"),
        ("evm.call@1", "evm.call@2", 10, "no version", "write `evm.call@1`"),
        ("max_calls: 2", "max_calls: 1e10", 10, "more than 4294967295", "number of calls"),
        ("10s", "0s", 12, "limit of zero", "30s"),
        ("10s", "10", 12, "not a time", "unit"),
        ("64KiB", "0", 12, "limit of zero", "1MiB"),
        ("signing: false", "broadcasting: yes", 13, "broadcasting", "only read"),
        ("signing: false", "<<: { signing: true }", 13, "merge keys", "write the keys out"),
        ("    evm.storage@1: { max_calls: 1 }\n", "", 24, "not in `permissions.tools`", "add `evm.storage@1: { max_calls: 1 }`"),
        ("tool: evm.call", "tool: evm.cal", 16, "no tool `evm.cal`", "did you mean `evm.call`?"),
        ("tool: evm.call", "tool: evm.call\n    script: x", 17, "both `tool` and `script`", "two steps"),
        ("steps:\n", "steps:\n  - { id: contract, tool: evm.storage, with: { address: '{{input.token}}', slot: 1 } }\n", 15, "reserved", "another"),
        ("findings:", "  - { id: held, tool: evm.storage, with: { address: '{{input.token}}', slot: 1 } }\nfindings:", 27, "two steps", "rename"),
        ("\"owner() returns (address)\"", "owner()", 17, "`function`: no result", "add one"),
        ("{{held.value}}", "{{held.value.x}}", 31, "has no field `x`", "write `{{held.value}}`"),
        ("{{input.token}}", "{{input.tokn}}", 17, "no input `tokn`", "did you mean `token`?"),
        ("{{input.token}}", "{{inputs.token}}", 17, "no step `inputs`", "did you mean `input`?"),
        ("{{input.token}}", "{{owner.value}}", 17, "refers to itself", "another step"),
        ("{{input.token}}", "{{slot.writers[0]}}", 26, "cycle: owner → slot → owner", "remove one"),
        ("{{input.token}}", "{{network.evm}}", 17, "takes an address, but `{{network.evm}}` is a boolean", "an address"),
        ("{{input.token}}", "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v", 17, "cannot read Solana", "EVM"),
        ("\"{{input.token}}\"", "{{input.token}}", 17, "unquoted reference", "\"{{input.token}}\""),
        ("address: \"{{owner.value}}\"", "address: \"{{owner}}\"", 26, "is a record", "like `{{owner.value}}`"),
        ("slot: 0", "slot: '{{owner.value}}'", 26, "takes a whole number", "refer to"),
        ("slot: 0", "slot: [1]", 26, "found a list", "whole number"),
        ("slot: 0", "slto: 0", 26, "takes no `slto`", "did you mean `slot`?"),
        (", slot: 0", "", 26, "needs `slot`", "the slot's number"),
        ("owner.share", "evm.share", 28, "reserved", "acme.share"),
        ("owner.share", "Share", 28, "not a check's name", "dots"),
        ("{{slot.is_set}}", "{{slot.value}}", 29, "`when` takes a boolean", "refer to a boolean"),
        ("{{slot.is_set}}", "{{slot.is_set}} = true", 29, "no operator `=`", "write `==`"),
        ("\"{{slot.is_set}}\"", "", 29, "not a condition", "boolean"),
        ("{{slot.is_set}}", "{{!slot.is_set}}", 29, "not a reference", "outside the braces"),
        ("{{slot.is_set}}", "{{slot.writers.first}}", 29, "is a list", ".length"),
        ("medium", "meduim", 30, "no severity", "did you mean `medium`?"),
        ("{{held.value}}", "{{held.valeu}}", 31, "no field `valeu`", "did you mean `value`?"),
        ("{{held.value}}", "{{held.value}", 31, "never closed", "}}"),
        ("\"The owner holds {{held.value}} base units\"", "{{held.value}} units", 31, "unquoted reference", "quotes"),
        ("units\"\n", "units\"\n---\nname: b\n", 33, "more than one document", "one agent"),
    ];
    assert_each(&cases, |text| check(text).err());
}

#[test]
fn a_read_that_will_be_refused_dooms_but_still_runs() {
    assert_each(
        &[
            ("{{input.token}}", STRANGER, 17, "out of scope", "permissions.addresses.declared"),
            ("[\"{{owner.value}}\"]", &format!("\n        - 1\n        - {STRANGER}"), 25, "out of scope", "declared"),
            ("{{input.token}}", "0x0000000000000000000000000000000000000101", 17, "out of scope", "declared"),
            ("max_calls: 2", "max_calls: 1", 10, "need 2 calls, but `max_calls` is 1", "at least 2"),
            ("calls: 3", "calls: 2", 12, "need 3 calls, but `limits.calls` is 2", "at least 3"),
        ],
        |text| check(text).unwrap().doomed,
    );
    let doomed = check(&edited(&[("base]", "solana]")])).unwrap().doomed.unwrap();
    assert_eq!(doomed.iter().map(|problem| problem.line).collect::<Vec<_>>(), [16, 19, 25]);
    assert!(doomed.iter().all(|problem| problem.help.contains(r#"`when: "{{network.evm}}"`"#)));
}

#[test]
fn a_read_that_may_pass_is_not_doomed() {
    let declared = format!("declared: [{}]", STRANGER.to_lowercase());
    let repeat = [
        ("balanceOf(address) returns (uint256)", "owner() returns (address)"),
        ("      args: [\"{{owner.value}}\"]\n", ""),
    ];
    let cases: [&[(&str, &str)]; 8] = [
        &[],
        &[("{{input.token}}", STRANGER), ("declared: []", &declared)],
        &[("{{input.token}}", "0x000000000000000000000000000000000000dEaD")],
        &[("{{input.token}}", "0x0000000000000000000000000000000000000100")],
        &[("max_calls: 2", "max_calls: 1"), repeat[0], repeat[1]],
        &[("max_calls: 2", "max_calls: 1"), ("id: held", "id: held\n    when: '{{slot.is_set}}'")],
        &[("calls: 3", "calls: 2"), ("address: \"{{owner.value}}\"", "address: \"{{input.token}}\"")],
        // The other two steps wait for this one, and are skipped with it.
        &[("base]", "solana]"), ("id: owner", "id: owner\n    when: '{{network.evm}}'")],
    ];
    for edits in cases {
        assert!(check(&edited(edits)).unwrap().doomed.is_none(), "{edits:?}");
    }
}

#[test]
fn every_problem_is_shown_at_once_at_its_place() {
    let text =
        edited(&[("Shows", "é✓ Shows"), ("1.0.0", "one # ✓✓"), ("base]", "bsae]"), ("holds {{held", "hé {{hold")]);
    let problems = check(&text.replace('\n', "\r\n")).unwrap_err();
    assert_eq!(problems.to_string(), "agent.yaml has 3 problems");
    assert_eq!(problems.iter().map(|it| (it.line, it.column)).collect::<Vec<_>>(), [(2, 10), (7, 24), (31, 26)]);
    assert_eq!(
        json!(problems.iter().last()),
        json!({"line": 31, "column": 26, "message": "there is no step `hold`", "help": "did you mean `held`?"})
    );
    let shown = render(&problems);
    assert!(shown.contains("agent.yaml:7:24") && shown.contains(&format!(" {}\n", "^".repeat(14))), "{shown}");
}

#[test]
fn nothing_from_the_file_can_steer_a_terminal() {
    let problems = check(&edited(&[("medium", "\"\\e[2J\\u202e\\n\" # \u{1b}[2J \u{202e} \u{9b}")])).unwrap_err();
    let shown = render(&problems);
    assert!(shown.contains("no severity `?[2J\u{fffd}?`"), "{shown}");
    assert!(!shown.contains(['\u{1b}', '\u{202e}', '\u{9b}']), "{shown:?}");
}

#[test]
fn size_depth_and_aliases_are_bounded() {
    let doubling: String = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    let nesting: String = (1..99).map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1)).collect();
    let step =
        |n| format!("  - {{ id: s{n}, tool: evm.storage, with: {{ address: '{{{{input.token}}}}', slot: 1 }} }}\n");
    for (text, cause) in [
        ("# nothing\n".to_owned(), "empty"),
        (format!("{AGENT}#{}", "x".repeat(1 << 20)), "the file is larger than 1MiB"),
        (edited(&[("Shows", &format!("a{}", "\"".repeat(600_000)))]), "as JSON, the declaration is larger"),
        (format!("{}{}", "[".repeat(9999), "]".repeat(9999)), "nested more than 64"),
        ("- ".repeat(99), "nested more than 64"),
        (format!("a0: &a0 x\n{nesting}"), "nested more than 64"),
        (format!("a0: &a0 {}\n{doubling}", "x".repeat(99)), "expand"),
        ("a: &a [*a]".to_owned(), "inside its own anchor"),
        (
            edited(&[("steps:\n", &format!("steps:\n{}", (0..254).map(step).collect::<String>()))]),
            "more than 256 steps",
        ),
        (format!("{{\"a\": \"{}\", \"a\": 1}}", "x".repeat(70_000)), "appears twice"),
        (r#"{"name": "\ud83d"}"#.to_owned(), "surrogate"),
    ] {
        let shown = render(&check(&text).unwrap_err());
        assert!(shown.contains(cause), "{cause}: {shown}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, ..seeded() })]

    #[test]
    fn any_edit_gives_a_declaration_or_problems_that_can_be_shown(
        start in 0..AGENT.len(),
        length in 0..12_usize,
        insert in r#"([-{}\[\]:,&*!|>#'"\\%?@.\n\r\t a0é\u{202e}\u{1b}]|\{\{|\}\}|---){0,5}"#,
    ) {
        let mut text = AGENT.to_owned();
        text.replace_range(start..AGENT.len().min(start + length), &insert);
        match check(&text) {
            Ok(checked) => crate::canonical::assert_reads_back(&checked.declaration),
            Err(problems) => {
                prop_assert!(problems.iter().count() > 0 && problems.iter().all(|problem| !problem.help.is_empty()));
                let is_safe = !render(&problems).contains(['\u{1b}', '\u{202e}']);
                prop_assert!(is_safe);
            }
        }
    }
}
