use serde_json::json;

use super::{ChangeKind::*, *};

fn finding(check: &str, outcome: &str, title: &str, data: Value) -> Gist {
    let origin = if check.starts_with("evm.") { "tool" } else { "creator" };
    let finding = json!({"check": check, "outcome": outcome, "severity": "info", "title": title, "origin": origin,
        "trust": "observed", "data": data, "evidence": []});
    Gist::of_finding(&serde_json::from_value(finding).unwrap())
}

fn found(check: &str, data: Value) -> Gist {
    finding(check, "found", "", data)
}

fn gap(check: &str) -> Gist {
    finding(check, "not_checked", "", json!({}))
}

fn kinds(before: &[Gist], after: &[Gist]) -> Vec<ChangeKind> {
    changes(before, after).iter().map(|change| change.kind).collect()
}

#[test]
fn blocks_probes_amounts_and_order_are_no_change() {
    let run = |n: u32, holders: [&str; 2]| {
        [
            found("evm.account", json!({"kind": "contract", "balance": n.to_string(), "nonce": n})),
            found("evm.power.mint", json!({"holders": holders, "demonstration": [n], "expected": [n]})),
            found("evm.trade", json!({"sell_tax_bps": 300, "trials": [n], "limits": {"buy": n.to_string()}})),
            found("evm.holders", json!({"largest_bps": n, "to_block": n})),
            finding("owner.share", "found", &format!("The owner holds {n}.5% of it"), json!({"percent": n})),
            finding("rate", "found", &format!("The fee is 3 at block {n}"), json!({"fee_percent": "3"})),
        ]
    };
    assert_eq!(kinds(&run(1, ["0xa", "0xb"]), &run(2, ["0xb", "0xa"])), []);
}

#[test]
fn a_new_holder_tax_or_unknown_field_is_a_change() {
    for (check, field, old, new, path) in [
        ("evm.power.mint", "holders", json!(["0xa"]), json!(["0xb"]), "holders"),
        ("evm.trade", "sell_tax_bps", json!(300), json!(301), "sell_tax_bps"),
        ("evm.trade", "limits", json!({"sale": null}), json!({"sale": "5"}), "limits.sale"),
        ("evm.proxy", "chain", json!(["0xa", "0xb"]), json!(["0xb", "0xa"]), "chain"),
        ("evm.future", "anything", json!(1), json!(2), "anything"),
        ("mine", "tax_percent", json!("1"), json!("9"), "data.tax_percent"),
    ] {
        let changes = changes(&[found(check, json!({field: old}))], &[found(check, json!({field: new}))]);
        assert_eq!((changes[0].kind, changes[0].fields[0].path.as_str()), (Changed, path));
    }
    for (old, new) in [("The owner is 0xa1", "The owner is 0xb2"), ("The fee is 3%", "The fee is 30%")] {
        let titled = |title| [finding("mine", "found", title, json!({}))];
        assert_eq!(kinds(&titled(old), &titled(new)), [Changed]);
    }
}

#[test]
fn what_was_not_checked_is_never_resolved() {
    let power = [found("evm.power.mint", json!({"holders": ["0xa"]}))];
    assert_eq!(kinds(&power, &[gap("evm.power.mint")]), [NotChecked]);
    assert_eq!(kinds(&power, &[gap("evm.account")]), [NotChecked, NotChecked]);
    assert_eq!(kinds(&[gap("evm.power.mint")], &power), [CheckedAgain]);
    assert_eq!(kinds(&power, &[finding("evm.power.mint", "not_found", "", json!({}))]), [Resolved]);

    let approval = |spender: &str| found("evm.approval", json!({"token": "0xt", "spender": spender}));
    let with = |gap: Gist| kinds(&[gap.clone(), approval("0xa"), approval("0xb")], &[gap, approval("0xb")]);
    assert_eq!(with(gap("evm.approvals")), [NotChecked]);
    assert_eq!(with(gap("evm.trade")), [Resolved]);
}

#[test]
fn a_list_is_told_by_what_came_and_went() {
    let control = |owner: &str, threshold: u8| {
        let nodes =
            json!([{"address": "0xs", "kind": "safe", "threshold": threshold}, {"address": owner, "kind": "key"}]);
        let edges = json!([{"from": "0xt", "to": "0xs", "relation": "owner"}, {"from": "0xs", "to": owner, "relation": "signer"}]);
        [found("evm.control", json!({"nodes": nodes, "edges": edges, "keys": [owner]}))]
    };
    let change = changes(&control("0xa", 2), &control("0xb", 1)).remove(0);
    let expected = [
        "signer of 0xs: added 0xb",
        "signer of 0xs: removed 0xa",
        "keys: added 0xb",
        "keys: removed 0xa",
        "accounts: added 0xb (key)",
        "0xs: threshold went from 2 to 1",
        "accounts: removed 0xa (key)",
    ];
    assert_eq!(change.fields.iter().flat_map(FieldChange::lines).collect::<Vec<_>>(), expected);
    assert_eq!(describe_change(&change).last().unwrap(), "  and 1 more difference");

    let reordered = FieldChange { path: "chain".into(), before: json!(["0xa", "0xb"]), after: json!(["0xb", "0xa"]) };
    assert_eq!(reordered.lines(), ["chain went from [0xa, 0xb] to [0xb, 0xa]"]);
}
