use alloy::primitives::U256;
use inquest_declaration::{ValueType, parse_integer};
use proptest::prelude::*;
use serde_json::json;

use crate::{STRANGER, seeded};

#[test]
fn each_type_has_one_spelling() {
    for (value_type, given, expected) in [
        (
            ValueType::Address,
            json!(format!(" 'https://etherscan.io/token/{}' ", STRANGER.to_lowercase())),
            json!(STRANGER),
        ),
        (ValueType::Boolean, json!("YES"), json!(true)),
        (ValueType::Boolean, json!("False"), json!(false)),
        (ValueType::String, json!(5), json!("5")),
        (ValueType::String, json!(" a "), json!(" a ")),
        (ValueType::Uint256, json!("1.5e18"), json!("1500000000000000000")),
        (ValueType::Uint256, json!("1_000"), json!("1000")),
        (ValueType::Uint256, json!("0XfF"), json!("255")),
        (ValueType::Uint256, json!("010"), json!("10")),
        (ValueType::Uint256, json!(u64::MAX), json!("18446744073709551615")),
        (ValueType::Number, json!("-001.2500"), json!("-1.25")),
        (ValueType::Number, json!("-0.0"), json!("0")),
        (ValueType::Number, json!(".5e-3"), json!("0.0005")),
        (ValueType::Bytes, json!("0xAB"), json!("0xab")),
        (ValueType::Bytes, json!("0x"), json!("0x")),
        (ValueType::Bytes32, json!("AB".repeat(32)), json!(format!("0x{}", "ab".repeat(32)))),
        (ValueType::Any, json!([null, "a"]), json!([null, "a"])),
    ] {
        assert_eq!(value_type.normalise(&given).as_ref(), Ok(&expected), "{given}");
        assert_eq!(value_type.normalise(&expected), Ok(expected));
    }
}

#[test]
fn each_bad_value_gets_its_cause() {
    for (value_type, given, cause) in [
        (ValueType::Any, json!(null), "no value"),
        (ValueType::Address, json!(5), "expected an address, found a number"),
        (ValueType::Boolean, json!("maybe"), "neither"),
        (ValueType::String, json!([]), "found a list"),
        (ValueType::Uint256, json!(""), "empty"),
        (ValueType::Uint256, json!("0x"), "hex digits must follow"),
        (ValueType::Uint256, json!("_"), "not a number"),
        (ValueType::Uint256, json!("e5"), "not a number"),
        (ValueType::Uint256, json!("1,000"), "ambiguous"),
        (ValueType::Uint256, json!("1.25e1"), "not a whole number"),
        (ValueType::Uint256, json!(-1), "negative"),
        (ValueType::Uint256, json!(1e18), "in quotes"),
        (ValueType::Uint256, json!("1e78"), "larger than"),
        (ValueType::Uint256, json!(format!("0x1{}", "0".repeat(64))), "larger than"),
        (ValueType::Number, json!("1e999999999"), "exponent"),
        (ValueType::Number, json!("NaN"), "not a number"),
        (ValueType::Bytes, json!("1234"), "start with 0x"),
        (ValueType::Bytes, json!("0x123"), "odd"),
        (ValueType::Bytes, json!("0x0x12"), "not a hex digit"),
        (ValueType::Bytes32, json!("0x12"), "expected 64 hex digits, found 2"),
    ] {
        let message = value_type.normalise(&given).unwrap_err();
        assert!(message.contains(cause), "{given}: {message}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_spelling_of_an_integer_reads_back(bytes: [u8; 32], shift in 0..=256_usize) {
        let number = U256::from_be_bytes(bytes) >> shift;
        let digits = number.to_string();
        for text in [format!("{number:#x}"), format!("0.{digits}e{}", digits.len()), format!("{digits}00e-2"), digits] {
            prop_assert_eq!(parse_integer(&json!(text)), Ok(number));
        }
    }

    #[test]
    fn an_accepted_decimal_keeps_its_value(text in "[-+]?[0-9.]{0,6}([eE][-+]?[0-9]{0,2})?") {
        if let Ok(exact) = ValueType::Number.normalise(&json!(text)) {
            prop_assert_eq!(exact.as_str().unwrap().parse::<f64>(), text.parse::<f64>());
        }
    }
}
