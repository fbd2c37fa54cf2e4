//! Providers' own wordings against the classifier. The classes of whole messages are model-labelled.

use inquest_gateway::{Fault, NodeError};
use inquest_tests::corpus_json;
use serde_json::{Value, json};

fn fault_of(class: &Value) -> Fault {
    match class.as_str().unwrap() {
        "range" | "range-or-size" => Fault::TooWide,
        "rate-limit" => Fault::Throttled,
        "billing" => Fault::Denied,
        "missing-state" => Fault::Pruned,
        "revert" => Fault::Reverted,
        // Neither waiting nor fewer blocks would help.
        "too-many-addresses" => Fault::Rejected,
        other => panic!("the corpus has a new class, {other}"),
    }
}

fn assert_classified(file: &str, count: usize, class_key: &str, error_of: fn(&Value) -> NodeError) {
    let cases = corpus_json(file);
    let cases = cases.as_array().unwrap();
    assert_eq!(cases.len(), count);
    let verdicts = cases.iter().map(|case| (error_of(case), fault_of(&case[class_key])));
    let wrong: Vec<_> = verdicts.filter(|(error, expected)| error.fault() != *expected).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn recorded_replies() {
    assert_classified("rpc-errors/recorded.json", 14, "class_model_labelled", |case| {
        NodeError::from_json(case["http_status"].as_u64().unwrap().try_into().unwrap(), &case["body"]["error"])
    });
}

#[test]
fn whole_messages() {
    assert_classified("rpc-errors/messages.json", 9, "class_model_labelled", |case| {
        NodeError::from_json(200, &case["error"])
    });
}

#[test]
fn fragments_under_a_code_and_a_status_that_say_nothing() {
    assert_classified("rpc-errors/fragments.json", 73, "class", |case| {
        NodeError::from_json(200, &json!({"code": -32000, "message": case["fragment"]}))
    });
}
