//! Leaves and bundles, as an independent verifier meets them.
#![cfg(test)]

use inquest_evidence::{Bundle, Digest, Inclusion, Leaf, LeafKind, Salt, SealedRun, SigningKey, tree::Frontier};
use serde_json::{Value, json};

fn new_key() -> SigningKey {
    SigningKey::generate().unwrap().parse().unwrap()
}

/// The bundle of a run with a text reply and a binary one, the second of two leaves.
fn bundle(key: &SigningKey) -> Value {
    let (time, bodies) = ("2026-01-01T00:00:00Z", [&b"text"[..], b"\xff"]);
    let item = |id, body: &[u8]| json!({ "id": id, "source": "demo", "time": time, "request": "", "status": 200, "sha256": Digest::of(body), "size": body.len() });
    let record_json = json!({
        "run": "019b76da-a800-7000-8000-000000000000", "account": "local", "release": "0.1.0", "revisions": {},
        "agent": { "name": "acme/one", "version": "1.0.0", "digest": Digest::of("declaration") },
        "network": "demo", "catalogue": {}, "policy": {}, "inputs": {}, "options": {}, "started_at": time,
        "finished_at": time, "status": "complete", "requests": 2, "reads": [], "refusals": [],
        "items": [item("e1", bodies[0]), item("x1", bodies[1])], "report": Digest::of("report"),
    })
    .to_string();
    let (sibling, leaf) = (Digest::of("sibling"), Leaf::new(LeafKind::Run, Digest::of(&record_json)).unwrap());
    let mut tree = Frontier::default();
    tree.push(sibling);
    tree.push(leaf.hash());
    let run = SealedRun {
        record: serde_json::from_str(&record_json).unwrap(),
        record_json,
        declaration: "declaration".into(),
        report_json: "report".into(),
        bodies: bodies.map(Into::into).into(),
        modules: Default::default(),
    };
    let checkpoint = key.sign(2, tree.root()).unwrap();
    json!(Bundle::new(run, Inclusion { salt: leaf.salt, index: 1, hashes: vec![sibling], checkpoint }))
}

#[test]
fn a_leaf_hashes_as_documented() {
    // The expected values are from Python's hashlib.
    let leaf = Leaf { kind: LeafKind::Run, salt: Salt(Digest([7; 32])), record: Digest::of("record") };
    assert_eq!(leaf.entry().to_string(), "a2ccc6f01e2a633d55237bf6181ef069e2794b71595af5098a04594a7085d813");
    assert_eq!(leaf.hash().to_string(), "7548b864d89ac2f2a9c29b1e959f69fe1921d9d1e985bafec7d970b084976baa");
}

#[test]
fn every_change_to_a_bundle_is_named() {
    let key = new_key();
    let original = bundle(&key);
    let open = |bundle: &Value| Bundle::parse(&bundle.to_string())?.open(&key.verifying_key().clone().into());
    assert_eq!(open(&original).unwrap().run.bodies, [&b"text"[..], b"\xff"]);

    let (items, other_hash) = (&original["items"], json!(Digest::of("other")));
    let edited = |field: &str, from, to| json!(original[field].as_str().unwrap().replace(from, to));
    for (pointer, value, cause) in [
        ("/format", json!(2), "format is 2"),
        ("/declaration", json!("other"), "the declaration was changed"),
        ("/report", json!("other"), "the report was changed"),
        ("/record", edited("record", "complete", "partial"), "not in the signed log"),
        ("/salt", other_hash.clone(), "not in the signed log"),
        ("/salt", json!("F".repeat(64)), "lower-case hex"),
        ("/proof/index", json!(0), "not in the signed log"),
        ("/proof/index", json!(u64::MAX), "not in the signed log"),
        ("/proof/hashes/0", other_hash, "not in the signed log"),
        ("/proof/hashes", json!([]), "not in the signed log"),
        ("/items/0/body", json!("other"), "item e1 was changed"),
        ("/items/1/body_base64", json!("/g=="), "item x1 was changed"),
        ("/items/0/id", json!("e01"), "not an item's id"),
        ("/items", json!([items[1]]), "item e1 is missing"),
        ("/items", json!([items[0], items[1], items[0]]), "item e1 was added"),
        ("/items", json!([items[0], items[1], { "id": "e2", "body": "" }]), "item e2 was added"),
        ("/checkpoint", edited("checkpoint", "\n2\n", "\n3\n"), "changed after signing"),
        ("/checkpoint", json!(""), "malformed"),
        ("", bundle(&new_key()), "a key that you do not trust"),
    ] {
        let mut changed = original.clone();
        *changed.pointer_mut(pointer).unwrap() = value;
        let error = open(&changed).unwrap_err().to_string();
        assert!(error.contains(cause), "{pointer}: {error}");
    }
}

#[test]
fn no_character_of_a_checkpoint_can_change() {
    let key = new_key();
    let (note, trusted) = (key.sign(2, Digest::of("root")).unwrap(), [key.verifying_key().clone()]);
    for (place, original) in note.char_indices() {
        for replacement in ["", "A", "B", " ", "\n", "é"].into_iter().filter(|text| *text != original.to_string()) {
            let mut changed = note.clone();
            changed.replace_range(place..place + original.len_utf8(), replacement);
            assert!(inquest_evidence::Checkpoint::open(&changed, &trusted).is_err(), "{changed:?}");
        }
    }
}
