use alloy::hex;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use inquest_transaction::{Pasted, Submission, unsigned_solana_transaction};
use serde_json::json;

use crate::{assert_refused, read};

const SIGNATURE: [u8; 64] = [0xa7; 64];

/// A message and its signed transaction for legacy, version 0 and version 1, laid out by the formats' specifications.
pub(crate) fn versions(data: &[u8]) -> [(Vec<u8>, Vec<u8>); 3] {
    let (keys, blockhash) = ([[1; 32], [2; 32]].concat(), [9; 32]);
    let length = match data.len() {
        short @ ..128 => vec![short as u8],
        long => vec![long as u8 | 0x80, (long >> 7) as u8],
    };
    let legacy = [&[1, 0, 1, 2][..], &keys, &blockhash, &[1, 1, 1, 0], &length, data].concat();
    let v0 = [&[0x80][..], &legacy, &[1], &[3; 32], &[1, 5, 0]].concat();
    let v1 = [
        &[0x81, 1, 0, 1, 0, 0, 0, 0][..],
        &blockhash,
        &[1, 2],
        &keys,
        &[1, 1],
        &(data.len() as u16).to_le_bytes(),
        &[0],
        data,
    ]
    .concat();
    let signed = |message: &[u8]| [&[1][..], &SIGNATURE, message].concat();
    [(legacy.clone(), signed(&legacy)), (v0.clone(), signed(&v0)), (v1.clone(), [&v1[..], &SIGNATURE].concat())]
}

#[test]
fn each_version_reads_in_each_encoding_and_loses_its_signature() {
    for ((bare, signed), addresses) in versions(b"hello").into_iter().zip([2, 3, 2]) {
        let expected = read(BASE64_STANDARD.encode(&bare));
        let Submission::Solana { message } = &expected else { panic!() };
        assert_eq!((message.serialize(), expected.addresses().len()), (bare.clone(), addresses));
        let blank = hex::encode(&signed).replace(&hex::encode(SIGNATURE), &"00".repeat(64));
        assert_eq!(hex::encode(unsigned_solana_transaction(message)), blank);
        let base64 = BASE64_STANDARD.encode(&signed);
        for text in [
            format!("\"{}\r\n{}\"\r\n", &base64[..76], &base64[76..]),
            BASE64_URL_SAFE_NO_PAD.encode(&signed),
            bs58::encode(&signed).into_string(),
            bs58::encode(&bare).into_string(),
            hex::encode(&signed),
            json!({"type": "Buffer", "data": signed}).to_string(),
            json!({"swapTransaction": base64, "lastValidBlockHeight": 5}).to_string(),
            json!({"method": "sendTransaction", "params": [base64, {"encoding": "base64"}]}).to_string(),
            json!({"result": {"slot": 1, "transaction": [base64, "base64"]}}).to_string(),
        ] {
            assert_eq!(read(&text), expected, "{text}");
        }
    }
}

#[test]
fn a_signature_names_a_transaction_and_a_key_is_refused() {
    let text = bs58::encode(SIGNATURE).into_string();
    assert_eq!(read(&text), Submission::SolanaSignature { signature: SIGNATURE });
    let link = Pasted::read(&format!("https://solscan.io/tx/{text}?cluster=devnet").into(), None).unwrap();
    assert_eq!((link.submission, link.network.unwrap().id.as_str()), (read(&text), "solana-devnet"));
    let key = ed25519_dalek::SigningKey::from_bytes(&[5; 32]).to_keypair_bytes();
    assert_refused(bs58::encode(key).into_string(), "a private key");
}

#[test]
fn each_mistake_is_named() {
    let [(legacy, signed), ..] = versions(b"hello");
    let [(_, large), _, (_, large_v1)] = versions(&[7; 2000]);
    read(BASE64_STANDARD.encode(large_v1));
    let mut stray_program = legacy.clone();
    stray_program[101] = 9;
    for (bytes, cause) in [
        (signed[..signed.len() - 3].to_vec(), "cut off"),
        ([&signed[..], &[0; 3]].concat(), "more bytes follow"),
        (stray_program, "contradicts itself"),
        (large, "its version allows 1232"),
        (vec![0xfb; 100_000], "too large"),
    ] {
        assert_refused(BASE64_STANDARD.encode(bytes), cause);
    }
}

#[test]
fn any_signer_can_be_named_as_the_sender_and_none_of_several_is_assumed() {
    let key = |byte| inquest_policies::Address::from(inquest_policies::SolanaAddress([byte; 32]));
    let message =
        alloy::hex::encode_prefixed([&[2, 0, 0, 3][..], &[1; 32], &[2; 32], &[3; 32], &[9; 32], &[0]].concat());
    let from = |byte| inquest_transaction::Pasted::read_from(&message.as_str().into(), Some(key(byte)));
    assert_eq!(from(2).unwrap().submission.sender(), None);
    assert!(from(3).unwrap_err().message.contains("not one of its signers"));
}
