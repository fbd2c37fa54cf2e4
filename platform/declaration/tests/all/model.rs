use inquest_declaration::{Condition, Expression, Severity};
use serde_json::json;

use crate::{check, edited};

#[test]
fn what_is_left_out_gets_its_default() {
    let text = edited(&[
        ("inputs:\n", "inputs:\n  z: { type: uint256, default: 1e3 }\n  a: { type: bool, required: false }\n"),
        ("[ethereum, base]", "[ETH, 8453, base]"),
        ("  addresses: { returned_by_chain: true, declared: [] }\n", ""),
        ("  limits: { calls: 3, time: 10s, report_size: 64KiB }\n", ""),
        ("    when: \"{{slot.is_set}}\"\n    severity: medium\n", ""),
    ]);
    let declaration = check(&text).unwrap().declaration;
    let defaults: Vec<_> =
        declaration.inputs.iter().map(|(name, input)| (name.as_str(), input.default.clone())).collect();
    assert_eq!(defaults, [("a", Some(json!(null))), ("token", None), ("z", Some(json!("1000")))]);
    assert_eq!(
        json!(declaration.permissions),
        json!({
            "networks": ["ethereum", "base"],
            "declared_addresses": [],
            "returned_by_chain": false,
            "web": {},
            "adapter_hosts": {},
            "tools": {"evm.call@1": {"max_calls": 2}, "evm.storage@1": {"max_calls": 1}},
            "limits": {"calls": 3, "time": "30s", "report_size": "1MiB"},
        })
    );
    assert_eq!(declaration.findings[0].when, Condition::Constant(true));
    assert_eq!(declaration.findings[0].severity, Severity::Info);
}

#[test]
fn references_may_point_forward_and_into_lists() {
    let text = edited(&[("[\"{{owner.value}}\"]", "['{{ slot.writers[0] }}', { n: 'of {{slot.writers.length}}' }]")]);
    let held = &check(&text).unwrap().declaration.steps[1];
    let with = crate::arguments(held);
    assert_eq!(held.needs, ["slot"]);
    let references: Vec<_> = with.values().flat_map(Expression::references).map(ToString::to_string).collect();
    assert_eq!(references, ["{{input.token}}", "{{slot.writers.0}}", "{{slot.writers.length}}"]);
    assert!(matches!(&with["args"], Expression::List(args) if matches!(args[0], Expression::Reference(_))));
}
