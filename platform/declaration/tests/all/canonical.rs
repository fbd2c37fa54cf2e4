use inquest_declaration::{Declaration, Expression};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{AGENT, STRANGER, check, edited, seeded};

fn digest(text: &str) -> [u8; 32] {
    check(text).unwrap().declaration.digest()
}

/// `Debug` shows every field, and the order of each mapping, which `IndexMap`'s equality ignores.
pub(crate) fn assert_reads_back(declaration: &Declaration) {
    assert_eq!(format!("{:?}", check(&declaration.canonical).unwrap().declaration), format!("{declaration:?}"));
}

#[test]
fn the_digest_is_the_sha256_of_sorted_compact_json() {
    let text = "version: 1.0.0\nname: a/b\nsteps: [{tool: evm.call, id: s, with: {function: '{{network.id}}', address: '{{network.id}}'}}]\n\
                permissions: {tools: {evm.call@1: {max_calls: 1}}, networks: [base]}";
    let declaration = check(text).unwrap().declaration;
    assert_eq!(
        declaration.canonical,
        r#"{"name":"a/b","permissions":{"networks":["base"],"tools":{"evm.call@1":{"max_calls":1}}},"steps":[{"id":"s","tool":"evm.call","with":{"address":"{{network.id}}","function":"{{network.id}}"}}],"version":"1.0.0"}"#
    );
    // From `sha256sum`.
    assert_eq!(
        alloy::hex::encode(declaration.digest()),
        "b09cc15852969042dcc35afb279dd8367af11d9439627a6212b10b222cba38d7"
    );
}

#[test]
fn layout_and_spelling_do_not_change_the_digest() {
    let document: Value = serde_json::from_str(&check(AGENT).unwrap().declaration.canonical).unwrap();
    for text in [
        format!("\u{feff}# A comment\n---\n{AGENT}...\n").replace('\n', "\r\n"),
        format!("{AGENT}---\n"),
        format!("\u{feff}{document:#}").replace("  ", "\t").replace('\n', "\r\n"),
        edited(&[("1.0.0", "'1.0.0'"), ("max_calls: 2", "max_calls: \"2\""), ("slot: 0", "slot: 0x00")]),
        edited(&[
            ("signing: false", "signing: False"),
            ("name: acme/owner-share\n", ""),
            ("steps:", "name: acme/owner-share\nsteps:"),
        ]),
        edited(&[("address: \"{{input.token}}\",", "address: &t '{{input.token}}',"), ("\"{{input.token}}\"", "*t")]),
    ] {
        assert_eq!(digest(&text), digest(AGENT), "{text}");
    }
    let declaring = |address: &str| digest(&edited(&[("declared: []", &format!("declared: [{address}]"))]));
    assert_eq!(declaring(STRANGER), declaring(&format!("\"{}\"", STRANGER.to_lowercase())));
    assert_ne!(declaring(STRANGER), digest(AGENT));
    assert_ne!(digest(&edited(&[("slot: 0", "slot: 1")])), digest(AGENT));
}

#[test]
fn two_addresses_on_one_network_stop_publishing_but_still_load() {
    let other = "0xC02aaA39b223FE8D0A0e5C4F27eAD9083C756Cc2";
    let contract = format!("contract: {{ address: {{ 1: {other}, ethereum: {STRANGER}, base: {other} }} }}\nsteps:");
    let checked = check(&edited(&[("steps:", &contract)])).unwrap();
    assert!(crate::render(&checked.doomed.unwrap()).contains("two addresses on ethereum"));
    assert_reads_back(&checked.declaration);
}

#[test]
fn json_may_escape_an_emoji() {
    let text = check(AGENT).unwrap().declaration.canonical.replace("Shows", r"\ud83d\ude00");
    assert!(check(&text).unwrap().declaration.description.starts_with("😀 how"));
}

#[test]
fn no_number_is_rounded_in_yaml_or_json() {
    let written = "[-5, 9007199254740992, 9007199254740993, 0.10, 1e18, -0, true, null]";
    let expected = json!([-5, 9_007_199_254_740_992_u64, "9007199254740993", "0.10", "1e18", "-0", true, null]);
    let expected = Expression::List(expected.as_array().unwrap().iter().cloned().map(Expression::Literal).collect());
    for text in [AGENT, &check(AGENT).unwrap().declaration.canonical] {
        let declaration = check(&text.replace(r#"["{{owner.value}}"]"#, written)).unwrap().declaration;
        assert_eq!(crate::arguments(&declaration.steps[1])["args"], expected);
        assert_reads_back(&declaration);
    }
}

fn any_value() -> impl Strategy<Value = Value> {
    let text =
        || any::<Vec<char>>().prop_map(|text| text.into_iter().filter(|c| *c != '{').take(9).collect::<String>());
    let scalar = prop_oneof![
        text().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        any::<Option<bool>>().prop_map(Value::from),
    ];
    scalar.prop_recursive(3, 20, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_canonical_form_reads_back_as_the_same_declaration(value in any_value()) {
        let mut document: Value = serde_json::from_str(&check(AGENT).unwrap().declaration.canonical).unwrap();
        document["findings"][0]["data"] = json!({"z": value, "a": 1});
        assert_reads_back(&check(&format!("{document:#}")).unwrap().declaration);
    }
}
