//! The mints here are laid out by hand, so that the decoder is not checked against itself.

use inquest_declaration::Severity::{Critical, High, Info, Low, Medium};
use inquest_engine::Outcome::{Found, NotChecked, NotFound};
use inquest_gateway::{Citations, SolanaAccount};
use inquest_policies::SolanaAddress;
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

use super::*;
use crate::subject::Clock;

const KEY: [u8; 32] = [7; 32];
const NONE: [u8; 32] = [0; 32];
const NOW: Clock = Clock { epoch: 100, unix_timestamp: 1_000_000 };

fn entry(number: u16, fields: &[&[u8]]) -> Vec<u8> {
    let value = fields.concat();
    [&number.to_le_bytes()[..], &u16::try_from(value.len()).unwrap().to_le_bytes(), &value].concat()
}

/// A Token-2022 mint with 2 decimals and no authority.
fn subject(entries: &[u8]) -> Subject {
    let mut data = vec![0; 166];
    (data[44], data[45], data[165]) = (2, 1, 1);
    data.extend(entries);
    let owner = SolanaAddress(spl_token_2022_interface::ID.to_bytes());
    let account = Some(SolanaAccount { lamports: 1, owner, executable: false, data });
    Subject { address: [9; 32].into(), account, clock: Some(NOW), slot: 1, cites: Citations::default() }
}

fn findings(subject: &Subject) -> Vec<Finding> {
    Token::decode(subject).unwrap().unwrap().findings()
}

fn finding(entries: &[u8], check: &str) -> Finding {
    findings(&subject(entries)).into_iter().find(|finding| finding.check() == check).unwrap()
}

/// Each fee is its first epoch, its cap and its rate.
fn fees(authority: [u8; 32], older: (u64, u64, u16), newer: (u64, u64, u16)) -> Vec<u8> {
    let fee = |(epoch, cap, bps): (u64, u64, u16)| {
        [&epoch.to_le_bytes()[..], &cap.to_le_bytes(), &bps.to_le_bytes()].concat()
    };
    entry(1, &[&authority, &NONE, &[0; 8], &fee(older), &fee(newer)])
}

fn scale(from: i64) -> Vec<u8> {
    entry(25, &[&KEY, &1.5_f64.to_le_bytes(), &from.to_le_bytes(), &4_f64.to_le_bytes()])
}

#[test]
fn each_extension_gives_its_power_and_holder() {
    let (restrict, seize) = ("solana.power.restrict", "solana.power.seize");
    let cases = [
        (entry(9, &[]), restrict, Found, Critical, false),
        (entry(6, &[&[2]]), restrict, Found, Critical, false),
        (entry(6, &[&[1]]), restrict, NotFound, Info, false),
        (entry(26, &[&KEY, &[0]]), restrict, Found, High, true),
        (entry(26, &[&KEY, &[1]]), restrict, Found, Critical, true),
        (entry(26, &[&NONE, &[1]]), restrict, Found, Critical, false),
        (entry(26, &[&NONE, &[0]]), restrict, NotFound, Info, false),
        (entry(14, &[&NONE, &KEY]), restrict, Found, High, true),
        (entry(14, &[&KEY, &NONE]), restrict, Found, Medium, true),
        (entry(14, &[&NONE, &NONE]), restrict, NotFound, Info, false),
        ([entry(14, &[&KEY, &NONE]), entry(26, &[&KEY, &[1]])].concat(), restrict, Found, Critical, true),
        (entry(12, &[&KEY]), seize, Found, High, true),
        (entry(12, &[&NONE]), seize, NotFound, Info, false),
        (entry(3, &[&KEY]), EXTENSION_CHECK, Found, Medium, true),
        (entry(4, &[&KEY, &[0; 33]]), EXTENSION_CHECK, Found, Low, true),
        (entry(10, &[&KEY, &[0; 20]]), EXTENSION_CHECK, Found, Low, true),
        (entry(18, &[&NONE, &KEY]), EXTENSION_CHECK, Found, Low, false),
        (entry(24, &[&[0; 196]]), EXTENSION_CHECK, Found, Medium, false),
        (entry(28, &[&KEY]), EXTENSION_CHECK, Found, Low, true),
    ];
    for (entries, check, outcome, severity, is_held) in cases {
        let finding = finding(&entries, check);
        let holders = Value::from_iter(is_held.then(|| Address::from(KEY).to_string()));
        let actual = (finding.outcome(), finding.severity(), &finding.data()["holders"]);
        assert_eq!(actual, (outcome, severity, &holders), "{entries:?}");
    }
}

#[test]
fn the_clock_decides_which_fee_is_in_force() {
    let fee = |from| finding(&fees(NONE, (0, 500, 100), (from, u64::MAX, 9900)), "solana.power.fee");
    assert_eq!(
        fee(101).title(),
        "Transfers pay a fee of 1% (at most 5 tokens each) now, and a fee of 99% (with no cap) from epoch 101; \
         nobody can change that"
    );
    assert_eq!(fee(101).severity(), High);
    assert_eq!(fee(100).title(), "Transfers pay a fee of 99% (with no cap); nobody can change that");
}

#[test]
fn a_fee_of_nothing_is_a_power_only_if_someone_can_raise_it() {
    let fee = |authority| finding(&fees(authority, (0, 9, 500), (50, 0, 500)), "solana.power.fee");
    assert_eq!(fee(NONE).outcome(), NotFound);
    assert_eq!((fee(KEY).outcome(), &fee(KEY).data()["max_bps"]), (Found, &json!(10_000)));
}

#[test]
fn the_clock_decides_which_multiplier_is_in_force() {
    assert_eq!(finding(&scale(1_000_000), EXTENSION_CHECK).data()["multiplier"], "4");
    let scheduled = finding(&scale(1_000_001), EXTENSION_CHECK);
    assert!(scheduled.title().contains("by 1.5 now, and by 4 from 1970-01-12T13:46:41Z"), "{}", scheduled.title());
}

#[test]
fn without_a_clock_what_depends_on_it_is_not_checked() {
    let subject = Subject { clock: None, ..subject(&[fees(NONE, (0, 0, 0), (5, 9, 9)), scale(0)].concat()) };
    let findings = findings(&subject);
    let gaps: Vec<_> = findings.iter().filter(|finding| finding.outcome() == NotChecked).map(Finding::check).collect();
    assert_eq!(gaps, ["solana.power.fee", EXTENSION_CHECK]);
}

#[test]
fn an_unknown_extension_is_a_gap_that_hides_no_other() {
    for number in [999, 21] {
        let entries = [entry(number, &[&[1, 2, 3]]), entry(12, &[&KEY])].concat();
        let listed = json!({ "type": "Unknown", "number": number, "size": 3 });
        assert_eq!(finding(&entries, NAME).data()["extensions"][0], listed);
        assert_eq!(finding(&entries, "solana.power.seize").outcome(), Found);
        assert_eq!(finding(&entries, EXTENSION_CHECK).outcome(), NotChecked);
    }
}

#[test]
fn a_malformed_extension_is_named() {
    let cases = [
        (entry(12, &[&[7; 31]]), "the mint's PermanentDelegate extension is malformed"),
        (entry(6, &[&[3]]), "the mint's DefaultAccountState extension is malformed"),
        (entry(12, &[&KEY])[..20].to_vec(), "the mint's extension of type 12 is cut off"),
        ([entry(12, &[&NONE]), entry(12, &[&KEY])].concat(), "the mint has two extensions of type 12"),
    ];
    for (entries, reason) in cases {
        assert_eq!(Token::decode(&subject(&entries)).err().unwrap(), reason);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_walk_agrees_with_the_token_programs(number in 0..29_u16, value in vec(any::<u8>(), 0..40), cut in 0..90_usize) {
        let mut entries = [entry(number, &[&value]), entry(if number == 12 { 3 } else { 12 }, &[&KEY])].concat();
        entries.truncate(cut);
        let account = subject(&entries).account.unwrap();
        let theirs = MintState::unpack(&account.data).unwrap().get_extension_types().ok();
        let ours = tlv::entries(&entries).ok().map(|entries| entries.into_iter().map(|(number, _)| number).collect());
        prop_assert_eq!(ours, theirs.map(|types| types.into_iter().map(u16::from).collect::<Vec<_>>()));
    }

    #[test]
    fn any_field_values_give_every_power_and_no_float(bytes in vec(any::<u8>(), 108)) {
        fn has_float(value: &Value) -> bool {
            match value {
                Value::Array(elements) => elements.iter().any(has_float),
                Value::Object(fields) => fields.values().any(has_float),
                scalar => scalar.is_f64(),
            }
        }
        let sizes = [(1, 108), (4, 65), (10, 52), (14, 64), (25, 56), (26, 33)];
        let findings = findings(&subject(&sizes.map(|(number, size)| entry(number, &[&bytes[..size]])).concat()));
        prop_assert_eq!(findings.iter().filter(|finding| finding.check().starts_with("solana.power.")).count(), 4);
        prop_assert!(!findings.iter().any(|finding| has_float(finding.data())));
    }
}
