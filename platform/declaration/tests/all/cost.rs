//! Small files whose parts multiply one another.

use inquest_declaration::{Outline, Site, Survey};
use serde_json::{Map, Value, json};

use crate::{check, render};

fn agent(steps: &[Value]) -> String {
    json!({"name": "a/b", "version": "1.0.0", "permissions": {"networks": ["base"], "tools": {}}, "steps": steps})
        .to_string()
}

fn map(id: &str, to: &Value) -> Value {
    json!({"id": id, "transform": "map", "with": {"list": [1], "to": to}})
}

fn below_a_long_key(value: &Value) -> Value {
    let fields: Map<_, _> = (0..200).map(|at| (format!("f{at}"), value.clone())).collect();
    json!({"k".repeat(20_000): fields})
}

#[test]
fn a_shape_with_a_long_key_is_still_checked_but_not_offered() {
    let first = json!({"id": "a", "transform": "pick", "with": {"from": {"own": below_a_long_key(&json!(1))}, "fields": ["own"]}});
    let text = agent(&[first, map("b", &json!("{{a.value.own.gone}}"))]);
    assert!(render(&check(&text).unwrap_err()).contains("has no field `gone`"));
    let survey = Survey::of(&text, &[]);
    let longest = survey.offers(Site::Conclusion).filter(|it| it.reference.starts_with("{{a.")).last().unwrap();
    assert_eq!(longest.reference, "{{a.value.own}}");
}

#[test]
fn nested_loops_are_surveyed_once_each() {
    let each = |inner: Value, level: usize| {
        let list = vec![if level == 0 { "x".to_owned() } else { format!("{{{{e{}}}}}", level - 1) }; 100];
        json!({"id": format!("l{level}"), "for_each": list, "as": format!("e{level}"), "max": 1, "steps": [inner]})
    };
    let text = agent(&[(0..7).rev().fold(map("last", &json!("{{e6}}")), each)]);
    check(&text).unwrap();
    assert!(Survey::of(&text, &[]).offers(Site::Step("last")).any(|offer| offer.reference == "{{e6}}"));
}

#[test]
fn a_long_key_is_not_repeated_for_each_part_below_it() {
    let text = format!("# near\na:\n  ? {}\n  :\n{}", "k".repeat(20_000), "    # far\n    - 1\n".repeat(200));
    let outline = Outline::read("agent.yaml", &format!("z: 1\n{text}")).unwrap();
    assert_eq!(outline.comments(), [("/a", vec!["# near"])]);
    assert!(format!("{outline:?}").len() < 10 * text.len());

    let [earlier, later] = [1, 2].map(|it| check(&agent(&[map("a", &below_a_long_key(&json!(it)))])).unwrap());
    assert_eq!(earlier.declaration.diff(&later.declaration).changes.len(), 1);
}
