use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

use super::{pool::graduate_address, *};

#[test]
fn the_pool_of_a_complete_curve_is_where_pump_funs_documentation_has_it() {
    let mint = Address::from_str_const("7LSsEoJGhLeZzGvDofTdNg7M3JttxQqGWNLo6vWMpump");
    assert_eq!(graduate_address(mint, WRAPPED_SOL).to_string(), "GseMAnNDvntR5uFePZ51yZBXzNSn7GdFPkfHwfr6d77J");
}

#[test]
fn raydiums_vault_owners_derive_from_its_programs() {
    let seeds: [(Venue, &[u8]); 3] = [
        (Venue::RaydiumAmm, b"amm authority"),
        (Venue::RaydiumCpmm, b"vault_and_lp_mint_auth_seed"),
        (Venue::RaydiumLaunchLab, b"vault_auth_seed"),
    ];
    for (venue, seed) in seeds {
        assert_eq!(Venue::of_vault_owner(Address::find_program_address(&[seed], &venue.program()).0), Some(venue));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

    /// The lengths are those of each venue's first release.
    #[test]
    fn a_pool_of_full_length_always_decodes_and_a_stub_never(data in vec(any::<u8>(), 1544), stub in 0..49_usize) {
        for (venue, length) in Venue::ALL.into_iter().zip([49, 211, 752, 637, 1544, 429]) {
            let decode = |length| Pool::decode(USDC, venue, &data[..length], USDT);
            prop_assert!(decode(length).is_some() && decode(stub).is_none(), "{venue:?}");
        }
    }
}
