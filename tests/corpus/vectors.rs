//! Published vectors for the Merkle tree, signed notes and address checksums.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use inquest_evidence::tree::{self, Frontier};
use inquest_evidence::{CheckpointError, Digest, SigningKey, VerifyingKey};
use inquest_policies::{Address, AddressError};
use inquest_tests::corpus_json;
use serde_json::Value;

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A vector's hash, if our parser takes it. One of another length never reaches a proof.
fn digest(encoded: &Value) -> Option<Digest> {
    hex::encode(BASE64_STANDARD.decode(encoded.as_str()?).unwrap()).parse().ok()
}

/// Where its value should not matter, a root is a short placeholder. Hashing those keeps equal ones equal.
fn root(encoded: &Value) -> Digest {
    digest(encoded).unwrap_or_else(|| Digest::of(encoded.to_string()))
}

/// Asserts that `accepts` agrees with each of the 98 cases of a file.
fn assert_agrees(file: &str, accepts: impl Fn(&Value, &[Digest]) -> bool) {
    let cases = corpus_json(file);
    assert_eq!(list(&cases).len(), 98);
    let disagrees = |case: &&Value| {
        let proof: Option<Vec<_>> = list(&case["proof"]).iter().map(digest).collect();
        proof.is_some_and(|proof| accepts(case, &proof)) == case["wantErr"]
    };
    let wrong: Vec<_> = list(&cases).iter().filter(disagrees).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn rfc_6962_roots() {
    let vectors = corpus_json("vectors/rfc6962/tree.json");
    let mut frontier = Frontier::default();
    let mut roots = vec![frontier.root().to_string()];
    for leaf in list(&vectors["leaf_inputs_hex"]) {
        frontier.push(tree::leaf_hash(&hex::decode(leaf.as_str().unwrap()).unwrap()));
        roots.push(frontier.root().to_string());
    }
    assert_eq!(Value::from(roots), vectors["root_hex_by_size"]);
}

#[test]
fn rfc_6962_inclusion_proofs() {
    assert_agrees("vectors/rfc6962/inclusion.json", |case, proof| {
        let [index, size] = ["leafIdx", "treeSize"].map(|key| case[key].as_u64().unwrap());
        digest(&case["leafHash"]).is_some_and(|leaf| tree::is_included(leaf, index, proof, size, root(&case["root"])))
    });
}

#[test]
fn rfc_6962_consistency_proofs() {
    assert_agrees("vectors/rfc6962/consistency.json", |case, proof| {
        let [old_size, size] = ["size1", "size2"].map(|key| case[key].as_u64().unwrap());
        tree::is_consistent(old_size, root(&case["root1"]), proof, size, root(&case["root2"]))
    });
}

#[test]
fn c2sp_notes_open_only_under_their_own_key() {
    let vectors = corpus_json("vectors/c2sp.json");
    let keys: [VerifyingKey; 1] = [vectors["signed-note.md"]["verifier_keys"][0].as_str().unwrap().parse().unwrap()];
    let signed = vectors["signed-note.md"]["notes"][1].as_str().unwrap();
    let (text, _) = VerifyingKey::open_note(signed, &keys).unwrap();
    assert_eq!(text, signed.split_inclusive('\n').next().unwrap().as_bytes());
    assert_eq!(VerifyingKey::open_note(&format!("X{signed}"), &keys), Err(CheckpointError::BadSignature));
    for by_another in [&vectors["signed-note.md"]["notes"][0], &vectors["tlog-checkpoint.md"]["notes"][0]] {
        let opened = VerifyingKey::open_note(by_another.as_str().unwrap(), &keys);
        assert!(matches!(opened, Err(CheckpointError::Untrusted { .. })), "{opened:?}");
    }
}

#[test]
fn our_checkpoint_has_the_lines_of_the_c2sp_example() {
    let vectors = corpus_json("vectors/c2sp.json");
    let example: Vec<_> = vectors["tlog-checkpoint.md"]["notes"][0].as_str().unwrap().lines().collect();
    let key: SigningKey = SigningKey::generate().unwrap().parse().unwrap();
    let signed = key.sign(example[1].parse().unwrap(), digest(&example[2].into()).unwrap()).unwrap();
    let ours: Vec<_> = signed.lines().collect();
    assert_eq!((ours.len(), &ours[1..4]), (example.len(), &example[1..4]));
    assert!(ours[4].starts_with(&format!("— {} ", ours[0])), "{signed}");
}

#[test]
fn eip_55_checksums() {
    let vectors = corpus_json("vectors/eip55.json");
    assert_eq!(list(&vectors).len(), 8);
    for written in list(&vectors).iter().map(|address| address.as_str().unwrap()) {
        for spelling in [written, &written.to_lowercase(), &written.to_uppercase()] {
            assert_eq!(spelling.parse::<Address>().unwrap().to_string(), written);
        }
        let mut mistyped = written.as_bytes().to_vec();
        *mistyped.iter_mut().rfind(|byte| byte.is_ascii_alphabetic()).unwrap() ^= b'a' ^ b'A';
        assert_eq!(String::from_utf8(mistyped).unwrap().parse::<Address>(), Err(AddressError::Checksum), "{written}");
    }
}
