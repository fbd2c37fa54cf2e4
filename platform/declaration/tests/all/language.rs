use proptest::prelude::*;

use crate::{canonical::assert_reads_back, check, seeded};

const AGENT: &str = r#"name: acme/all
version: 1.0.0
inputs:
  tokens: { type: "(address,uint8)[]", default: [] }
  side: { type: list, items: { type: enum, values: [buy, 1] }, default: "buy,1" }
contract: { address: 0xC02aaA39b223FE8D0A0e5C4F27eAD9083C756Cc2, abi: ["owner() returns (address)"] }
permissions: { networks: [base], tools: { evm.storage@1: { max_calls: 9 } } }
steps:
  - id: each
    for_each: "{{input.tokens}}"
    as: pair
    max: "3"
    steps:
      - { id: slot, tool: evm.storage, with: { address: "{{pair.0}}", slot: "{{index}}" } }
      - id: set
        if: { any: ["{{slot.value}} >= 1e3", { not: "{{slot.error.code}} == 'refused'" }] }
        then: [{ id: sum, transform: math, with: { expression: "-({{slot.value}} + 1e-2) ** 2 % 0x10", places: 2 } }]
  - { id: found, transform: json_path, with: { from: "{{each}}", path: "$.value[?@ == {{network.id}}]" } }
output:
  fields: [{ name: first, value: "{{each.value.0}}", format: currency, locale: de-CH }]
"#;

#[test]
fn the_whole_language_reads_back() {
    let checked = check(AGENT).unwrap();
    assert!(checked.doomed.is_none());
    assert_reads_back(&checked.declaration);
    let ids: Vec<_> = checked.declaration.all_steps().into_iter().map(|step| step.id.as_str()).collect();
    assert_eq!(ids, ["each", "slot", "set", "sum", "found"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, ..seeded() })]

    #[test]
    fn any_edit_reads_back_or_has_a_problem(
        start in 0..AGENT.len(),
        length in 0..6_usize,
        insert in r#"([-+*/%()\[\]<>=!'$@?., e1é]|\{\{index\}\}|\{\{set.value\}\}|null){0,4}"#,
    ) {
        let mut text = AGENT.to_owned();
        text.replace_range(start..AGENT.len().min(start + length), &insert);
        match check(&text) {
            Ok(checked) => assert_reads_back(&checked.declaration),
            Err(problems) => prop_assert!(problems.iter().count() > 0, "{text}"),
        }
    }
}
