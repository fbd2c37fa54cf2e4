use alloy::primitives::U256;
use base64::prelude::{BASE64_STANDARD, Engine};
use inquest_transaction::Submission;
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

use crate::{SAMPLES, WETH, read, solana::versions};

fn samples() -> Vec<String> {
    let forms =
        SAMPLES["transactions"].as_array().unwrap().iter().flat_map(|sample| [&sample["request"], &sample["unsigned"]]);
    let solana = versions(b"hello").map(|(_, signed)| BASE64_STANDARD.encode(signed));
    forms.chain([&SAMPLES["typedData"]]).map(ToString::to_string).chain(solana).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_amount_is_rounded(bytes: [u8; 32], shift in 0..256_usize) {
        let value = U256::from_be_bytes(bytes) >> shift;
        for written in [format!("{value}"), format!("{value}n"), format!("\"{value}\""), format!("'{value:#x}'")] {
            let Submission::Evm(transaction) = read(format!("{{to: '{WETH}', value: {written}}}")) else { panic!() };
            prop_assert_eq!(transaction.value, value);
        }
    }

    #[test]
    fn a_damaged_input_is_refused_or_stays_canonical(sample: Index, place: Index, cut in 0..4_usize, patch in "[ -~é“]{0,3}") {
        let mut text = sample.get(&samples()).clone();
        let start = place.index(text.len());
        text.replace_range(start..text.len().min(start + cut), &patch);
        if Submission::parse(&text).is_ok() {
            read(text);
        }
    }

    #[test]
    fn cut_bytes_are_never_a_transaction_and_no_error_repeats_them(sample: Index, length: Index) {
        let raw = sample.get(SAMPLES["transactions"].as_array().unwrap())["signed"].as_str().unwrap();
        let cut = &raw[..70 + length.index(raw.len() - 70)];
        prop_assert!(!Submission::parse(cut).unwrap_err().message.contains(&cut[cut.len() - 12..]));
    }

    #[test]
    fn a_solana_message_survives_the_door(data in prop::collection::vec(any::<u8>(), 0..300)) {
        for (bare, signed) in versions(&data) {
            let Submission::Solana { message } = read(BASE64_STANDARD.encode(signed)) else { panic!() };
            prop_assert_eq!(message.serialize(), bare);
        }
    }
}
