//! The accounts here are laid out by hand, so that no decoder is checked against itself.

use inquest_gateway::SolanaAccount;
use proptest::{collection::vec, option, prelude::*, test_runner::RngSeed};
use serde_json::Value;
use solana_address::Address;

use super::*;

const SQUADS: &str = "SQDS4ep65T869zMMBKyuUq6aD6EgTu8psMjkvj52pCf";
const SQUADS_TAG: [u8; 8] = [224, 116, 121, 186, 68, 161, 79, 236];
const METAPLEX: &str = "metaqbxxUerdq28cj1RbAWkYQm3ybzjb6a8bt518x1s";

fn profile(owner: &str, data: &[u8]) -> Profile {
    let account = SolanaAccount { lamports: 1, owner: owner.parse().unwrap(), executable: false, data: data.to_vec() };
    Profile::of([9; 32].into(), &account, None)
}

fn list(length: usize, elements: &[u8]) -> Vec<u8> {
    [&u32::try_from(length).unwrap().to_le_bytes(), elements].concat()
}

fn optional(value: Option<Vec<u8>>) -> Vec<u8> {
    value.map_or(vec![0], |value| [vec![1], value].concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_squad_is_read_whole_or_not_at_all(
        threshold: u16, lock: u32, collector: Option<[u8; 32]>, members in vec((any::<[u8; 32]>(), 0..8_u8), 1..9), cut in 1..100_usize,
    ) {
        let listed: Vec<u8> = members.iter().flat_map(|(key, mask)| key.iter().chain([mask]).copied()).collect();
        let head = [&SQUADS_TAG[..], &[1; 32], &[0; 32], &threshold.to_le_bytes(), &lock.to_le_bytes(), &[5; 16]].concat();
        let data = [head, optional(collector.map(Vec::from)), vec![255], list(members.len(), &listed)].concat();
        let read = profile(SQUADS, &data);
        prop_assert_eq!((&read.state["threshold"], &read.state["time_lock"]), (&json!(threshold), &json!(lock.to_string())));
        let voters = members.iter().map(|(key, mask)| (Address::from(*key), mask & 2 != 0));
        prop_assert!(read.authorities.iter().map(|(key, role)| (*key, role == "signer")).eq(voters));
        prop_assert!(profile(SQUADS, &data[..data.len() - cut]).gap.is_some());
    }

    #[test]
    fn metaplex_mutability_is_found_past_any_creators(name in "[a-zé ]{0,16}", creators in option::of(0..6_usize), is_mutable: bool) {
        let padded = [name.as_bytes(), &[0; 7]].concat();
        let text = list(padded.len(), &padded);
        let creators = optional(creators.map(|count| list(count, &vec![1; 34 * count])));
        let data = [&[4][..], &[7; 64], &text, &text, &text, &[0; 2], &creators, &[1, is_mutable.into()]].concat();
        let read = profile(METAPLEX, &data);
        prop_assert_eq!((&read.state["name"], read.authorities.len()), (&Value::from(name), is_mutable.into()));
        prop_assert!(profile(METAPLEX, &data[..data.len() - 1]).gap.is_some());
    }

    #[test]
    fn any_bytes_under_a_known_program_are_decoded_or_called_unknown(tag in 0..5_u32, rest in vec(any::<u8>(), 0..400)) {
        let owners = [
            "Stake11111111111111111111111111111111111111",
            "Vote111111111111111111111111111111111111111",
            "AddressLookupTab1e1111111111111111111111111",
            "BPFLoaderUpgradeab1e11111111111111111111111",
            "TokenzQdBNbLqP5VEhdkAS6EPFLC1PHnBqCXEpPxuEb",
        ];
        for owner in owners {
            let read = profile(owner, &[&tag.to_le_bytes()[..], &rest].concat());
            prop_assert!(read.kind != Kind::Data && (read.kind == Kind::Unknown) == read.gap.is_some());
        }
    }
}
