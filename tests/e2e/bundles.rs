//! A bundle verifies offline, and any change to it is caught and named.

use std::fs;

use inquest_evidence::{Checkpoint, SigningKey};
use inquest_tests::{Inquest, Proxy};
use serde_json::{Value, json};

use crate::fixtures::{TOKEN, assert_holds, basics, demo_node, log_key};

/// The bundle of a run on a node that has since stopped. Its leaf is in the middle of the log, so it has a proof.
fn exported() -> (Inquest, Value) {
    let (anvil, inquest) = (demo_node(), Inquest::new());
    let reports = [(); 3].map(|()| basics().run(&inquest, TOKEN, &["--rpc", anvil.url(), "--json"]).exits(0).json());
    let bundle = serde_json::from_str(&inquest.read(&inquest.export(&reports[1]))).unwrap();
    (inquest, bundle)
}

#[track_caller]
fn rejection(inquest: &Inquest, bundle: &Value) -> String {
    inquest.write("changed.json", bundle.to_string());
    inquest.error(&["verify", "changed.json"], 1)
}

/// Every copy of `value` that differs in one scalar, with the path to it. Documents inside strings count too.
fn single_changes(value: &Value) -> Vec<(String, Value)> {
    let below = |key: String, child: &Value| -> Vec<(String, Value)> {
        let graft = |(path, changed)| {
            let mut copy = value.clone();
            *copy.pointer_mut(&format!("/{key}")).unwrap() = changed;
            (format!("/{key}{path}"), copy)
        };
        single_changes(child).into_iter().map(graft).collect()
    };
    let changed = match value {
        Value::Object(fields) => return fields.iter().flat_map(|(key, child)| below(key.clone(), child)).collect(),
        Value::Array(elements) => {
            return elements.iter().enumerate().flat_map(|(index, child)| below(index.to_string(), child)).collect();
        }
        Value::String(text) => match serde_json::from_str::<Value>(text) {
            Ok(document) if document.is_object() => {
                assert_eq!(document.to_string(), *text, "writing it again would itself be a change");
                return single_changes(&document)
                    .into_iter()
                    .map(|(path, changed)| (path, changed.to_string().into()))
                    .collect();
            }
            _ => with_character_changed(text, text.chars().count().saturating_sub(1)).into(),
        },
        Value::Number(number) => (number.as_u64().unwrap() + 1).into(),
        Value::Bool(flag) => (!flag).into(),
        Value::Null => 0.into(),
    };
    vec![(String::new(), changed)]
}

/// The replacement is a digit, so that hex, base64 and numbers stay well-formed.
fn with_character_changed(text: &str, position: usize) -> String {
    let replacement = if text.chars().nth(position) == Some('0') { '1' } else { '0' };
    text.chars().take(position).chain([replacement]).chain(text.chars().skip(position + 1)).collect()
}

#[test]
fn a_stranger_verifies_it_with_only_the_file_and_the_key() {
    let (anvil, author) = (demo_node(), Inquest::new());
    let proxy = Proxy::start(anvil.url());
    let report = author.json(&["report", TOKEN, "--rpc", proxy.url()]);
    let (bundle, key) = (author.read(&author.export(&report)), log_key(&author));
    drop((anvil, author));
    proxy.clear();

    let stranger = Inquest::new();
    let reformatted = format!("\u{feff}{}", serde_json::from_str::<Value>(&bundle).unwrap());
    for text in [bundle.replace('\n', "\r\n"), reformatted, bundle] {
        stranger.write("bundle.json", text);
        let verdict = stranger.json(&["verify", "bundle.json", "--key", &key]);
        assert_eq!((&verdict["replayed"], &verdict["report"]), (&json!(true), &report));
    }
    assert_holds(stranger.error(&["verify", "bundle.json"], 1), "do not trust");
    assert_eq!(proxy.requests().len(), 0);
    assert_eq!(fs::read_dir(stranger.home()).unwrap().count(), 1, "nothing was added to the configuration");
}

#[test]
fn changing_any_one_value_fails_and_names_the_part() {
    let (inquest, bundle) = exported();
    let changes = single_changes(&bundle);
    assert!(changes.len() > 300, "only {} values were reached", changes.len());
    for (path, changed) in changes {
        let fault = match path.split('/').skip(1).collect::<Vec<_>>().as_slice() {
            ["format"] => "format".to_owned(),
            ["checkpoint"] => "checkpoint".to_owned(),
            ["record" | "salt" | "proof", ..] => "the record, its salt or the inclusion proof was changed".to_owned(),
            [document @ ("declaration" | "report"), ..] => format!("the {document} was changed"),
            ["items", _, "id"] => "item".to_owned(),
            ["items", index, "body", ..] => {
                format!("item {} was changed", bundle["items"][index.parse::<usize>().unwrap()]["id"].as_str().unwrap())
            }
            _ => panic!("the bundle has a new part, {path}"),
        };
        let error = rejection(&inquest, &changed);
        assert!(error.contains(&fault), "changing {path} gave: {error}");
    }
}

#[test]
fn changing_any_character_of_the_checkpoint_fails() {
    let (inquest, mut bundle) = exported();
    let checkpoint = bundle["checkpoint"].as_str().unwrap().to_owned();
    for position in 0..checkpoint.chars().count() {
        bundle["checkpoint"] = with_character_changed(&checkpoint, position).into();
        assert_holds(rejection(&inquest, &bundle), "checkpoint");
    }
}

#[test]
fn dropping_or_adding_an_item_or_a_part_fails_and_names_it() {
    let (inquest, bundle) = exported();
    let items = bundle["items"].as_array().unwrap();
    let with_items = |items: Vec<Value>| {
        let mut changed = bundle.clone();
        changed["items"] = items.into();
        rejection(&inquest, &changed)
    };
    for item in items {
        let id = item["id"].as_str().unwrap();
        assert_holds(
            with_items(items.iter().filter(|other| *other != item).cloned().collect()),
            &format!("item {id} is missing"),
        );
    }
    assert_holds(with_items([items.as_slice(), &[json!({"id": "e99", "body": "{}"})]].concat()), "item e99 was added");
    assert_holds(with_items([items.as_slice(), &items[..1]].concat()), "item e1 was added");

    for part in bundle.as_object().unwrap().keys() {
        let mut changed = bundle.clone();
        changed.as_object_mut().unwrap().remove(part);
        assert_holds(rejection(&inquest, &changed), part);
    }
    let mut changed = bundle.clone();
    changed["verdict"] = "audited".into();
    assert_holds(rejection(&inquest, &changed), "verdict");
}

#[test]
fn signing_it_again_with_another_key_fails() {
    let (inquest, mut bundle) = exported();
    let trusted = [log_key(&inquest).parse().unwrap()];
    let (checkpoint, _) = Checkpoint::open(bundle["checkpoint"].as_str().unwrap(), &trusted).unwrap();
    let other: SigningKey = SigningKey::generate().unwrap().parse().unwrap();
    let resigned = other.sign(checkpoint.size, checkpoint.root).unwrap();
    bundle["checkpoint"] = resigned.as_str().into();
    assert_holds(rejection(&inquest, &bundle), "signed by a key that you do not trust");
    inquest.run(&["verify", "changed.json", "--key", &other.verifying_key().to_string()]).exits(0);

    // Taking the trusted log's name does not help.
    bundle["checkpoint"] = resigned.replace(resigned.lines().next().unwrap(), &checkpoint.origin).into();
    assert_holds(rejection(&inquest, &bundle), "do not trust");
}

#[test]
fn a_file_that_is_cut_off_or_no_bundle_fails() {
    let (inquest, bundle) = exported();
    let text = bundle.to_string();
    for content in [&text.as_bytes()[..text.len() / 2], b"", b"[]", bundle["report"].as_str().unwrap().as_bytes()] {
        inquest.write("other.json", content);
        assert_holds(inquest.error(&["verify", "other.json"], 1), "not an intact bundle");
    }
}
