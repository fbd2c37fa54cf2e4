//! Settles a filter's comparisons of two paths from the root, which the library would repeat for each node.

use std::{borrow::Cow, sync::LazyLock};

use regex::{Captures, Regex};
use serde_json::{Value, json};
use serde_json_path::JsonPath;

/// A quoted text, to pass over it, or such a comparison. The bound on work covers paths that are more than names.
#[expect(clippy::expect_used, reason = "the pattern is a constant, and the tests use it")]
static COMPARISON: LazyLock<Regex> = LazyLock::new(|| {
    let space = r"[ \t\r\n]*";
    let path = format!(r"\$(?:{space}\.{space}[0-9A-Za-z_\x{{80}}-\x{{10FFFF}}]+)*");
    let side = format!(r"(value{space}\({space}{path}{space}\)|{path})");
    let quoted = r#""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"#;
    Regex::new(&format!(r"{quoted}|{side}{space}([=!<>]=|[<>]){space}{side}({space}[&|,)\]])"))
        .expect("the pattern is valid")
});

/// A valid query, with each such comparison replaced by one of two numbers that has the same result.
pub(crate) fn settled<'q>(query: &'q str, root: &Value) -> Cow<'q, str> {
    COMPARISON.replace_all(query, |found: &Captures<'_>| {
        let group = |number| found.get(number).map(|group| group.as_str());
        let settle = || Some(format!("0=={}{}", u8::from(!holds(group(1)?, group(2)?, group(3)?, root)?), group(4)?));
        settle().unwrap_or_else(|| group(0).unwrap_or_default().to_owned())
    })
}

/// Asks the library once, so that the rules of comparing stay its own.
fn holds(left: &str, operator: &str, right: &str, root: &Value) -> Option<bool> {
    let selected = |side: &str| {
        let path = side.get(side.find('$')?..)?.trim_end_matches([')', ' ', '\t', '\r', '\n']);
        Some(JsonPath::parse(path).ok()?.query(root).all())
    };
    let once = json!([[selected(left)?, selected(right)?]]);
    Some(!JsonPath::parse(&format!("$[?@[0][0] {operator} @[1][0]]")).ok()?.query(&once).is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Query;

    #[test]
    fn no_comparison_of_the_root_is_left_and_the_result_is_the_same() {
        let root = json!({"a": [1, {"b": 2}], "c": [1, {"b": 2}], "é": {"n": 1}, "m": 1.5, "s": "x", "z": null});
        let sides = ["$", "$.a", "$.c", "$.é.n", "$.m", "$.s", "$.z", "$.gone", "value($.a)", "value( $.gone )"];
        for operator in ["==", "!=", "<", "<=", ">", ">="] {
            for (left, right) in sides.iter().flat_map(|left| sides.map(|right| (left, right))) {
                let query = format!("$[?{left} {operator} {right}]");
                assert_eq!(settled(&query, &root).matches('$').count(), 1, "{query}");
                let expected = JsonPath::parse(&query).unwrap().query(&root).all();
                assert_eq!(Query::parse(&query).unwrap().select(&root).unwrap(), expected, "{query}");
            }
        }
        assert_eq!(settled("$[?($!=$)||$==$&&@]", &root), "$[?(0==1)||0==0&&@]");
        for kept in [r#"$[?@ == '\'$==$]' || @ == "$==$]"]"#, "$[?$.a == $.c[0]]", "$[?@ == $.a]"] {
            assert_eq!(settled(kept, &root), kept);
        }
    }
}
