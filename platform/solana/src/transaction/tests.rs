use std::collections::BTreeMap;

use inquest_gateway::SolanaAccount;
use inquest_policies::SolanaAddress;
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};
use solana_address::Address;
use solana_message::{
    MessageHeader, VersionedMessage,
    compiled_instruction::CompiledInstruction,
    legacy::Message,
    v0::{LoadedAddresses, MessageAddressTableLookup},
};
use solana_sdk_ids::{address_lookup_table, bpf_loader_upgradeable, compute_budget, stake, system_program, vote};
use spl_token_2022_interface::{inline_spl_token, instruction::TokenInstruction};

use super::{
    balances::{Holding, Ledger, Tokens},
    controls::Controls,
    fee::Fee,
    instructions::decode,
    resolved::{Resolved, look_up},
    stated::Stated,
};
use crate::lookup::key;

const PROGRAMS: [Address; 8] = [
    system_program::ID,
    inline_spl_token::ID,
    spl_token_2022_interface::ID,
    stake::ID,
    vote::ID,
    bpf_loader_upgradeable::ID,
    address_lookup_table::ID,
    compute_budget::ID,
];
const WALLETS: u8 = 6;

fn numbered(number: u8) -> SolanaAddress {
    SolanaAddress([number + 1; 32])
}

fn calling(program: Address, accounts: Vec<u8>, data: Vec<u8>) -> Resolved {
    let message = Message {
        header: MessageHeader { num_required_signatures: 1, ..MessageHeader::default() },
        account_keys: (0..WALLETS).map(|number| numbered(number).0.into()).chain([program]).collect(),
        instructions: vec![CompiledInstruction { program_id_index: WALLETS, accounts, data }],
        ..Message::default()
    };
    Resolved { message: VersionedMessage::Legacy(message), loaded: LoadedAddresses::default() }
}

/// Bytes that often begin with a valid tag, of one byte, two or four, and often hold zeros.
fn tagged(size: impl Strategy<Value = usize>) -> impl Strategy<Value = Vec<u8>> {
    let tag = prop_oneof![
        (0..20_u8).prop_map(|tag| vec![tag, 0, 0, 0]),
        (0..48_u8, 0..16_u8).prop_map(|(tag, second)| vec![tag, second]),
        Just(vec![255])
    ];
    let rest = size.prop_flat_map(|size| vec(prop_oneof![4 => Just(0), 1 => Just(1), 1 => any::<u8>()], size));
    (tag, rest).prop_map(|(tag, rest)| tag.into_iter().chain(rest.iter().copied()).take(rest.len()).collect())
}

fn holding() -> impl Strategy<Value = Holding> {
    let tokens = (0..WALLETS, 10..12_u8, any::<u64>());
    let tokens =
        tokens.prop_map(|(owner, mint, amount)| Tokens { owner: numbered(owner), mint: numbered(mint), amount });
    (any::<u64>(), prop::option::of(tokens)).prop_map(|(lamports, tokens)| Holding {
        lamports,
        tokens,
        ..Holding::default()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_instruction_is_listed(program in select(&PROGRAMS[..]), accounts in vec(0..WALLETS, 0..12), data in tagged(0..120_usize)) {
        let transaction = calling(program, accounts, data);
        let instructions = decode(&transaction, &[]).unwrap();
        prop_assert_eq!(instructions[0].program_id, key(program));
        prop_assert!(instructions[0].line().starts_with("0. "));
        prop_assert!(Stated::of(&instructions, None).controls.iter().all(|control| transaction.addresses().contains(&control.address)));
        prop_assert_eq!(Fee::recorded(&transaction.message, 5001, None).priority, 1);
    }

    #[test]
    fn the_last_word_of_a_batch_stands(steps in vec(prop::option::of((1..WALLETS, any::<u64>())), 1..8)) {
        let (mut accounts, mut data) = (Vec::new(), vec![255]);
        for step in &steps {
            let (own, packed) = match *step {
                Some((spender, amount)) => (vec![1, spender, 0], TokenInstruction::Approve { amount }.pack()),
                None => (vec![1, 0], TokenInstruction::Revoke.pack()),
            };
            data.extend([own.len() as u8, packed.len() as u8].into_iter().chain(packed));
            accounts.extend(own);
        }
        let instructions = decode(&calling(inline_spl_token::ID, accounts, data), &[]).unwrap();
        prop_assert_eq!(instructions.len(), steps.len() + 1);
        let grants: Vec<_> = Stated::of(&instructions, None).grants.iter().map(|grant| (grant.spender, grant.amount)).collect();
        prop_assert_eq!(grants, Vec::from_iter(steps[steps.len() - 1].map(|(spender, amount)| (numbered(spender), amount))));
    }

    #[test]
    fn any_account_is_unchanged_from_itself(owner in select(&PROGRAMS[..]), data in tagged(select(&[0, 4, 13, 37, 45, 56, 80, 82, 165, 200, 355][..]))) {
        let account = SolanaAccount { lamports: 1, owner: key(owner), executable: false, data };
        let controls = Controls::of(numbered(0), Some(&account));
        prop_assert_eq!(controls.changes(numbered(0), &controls), []);
        let assigned = Controls::of(numbered(0), Some(&SolanaAccount { owner: numbered(1), ..account }));
        prop_assert!(controls.changes(numbered(0), &assigned).iter().any(|control| control.after == Some(numbered(1).to_string())));
    }

    #[test]
    fn a_table_gives_its_entries_or_names_the_missing_one(size in 0..20_u8, indexes in vec(0..22_u8, 0..5)) {
        let mut data = [&[1, 0, 0, 0][..], &[0; 52]].concat();
        data.extend((0..size).flat_map(|number| numbered(number).0));
        let table = SolanaAccount { lamports: 1, owner: key(address_lookup_table::ID), executable: false, data };
        let lookup = MessageAddressTableLookup { readonly_indexes: indexes.clone(), ..Default::default() };
        let found = look_up(&lookup, Some(&table)).map(|loaded| loaded.readonly.iter().copied().map(key).collect::<Vec<_>>());
        match indexes.iter().find(|index| **index >= size) {
            Some(missing) => { let words = format!("no entry {missing},"); prop_assert!(found.unwrap_err().contains(&words)) }
            None => prop_assert_eq!(found, Ok(indexes.into_iter().map(numbered).collect())),
        }
    }

    #[test]
    fn changes_add_up_to_what_the_accounts_gain(sides in vec([holding(), holding()], 1..6), fee: u32) {
        let mut expected = BTreeMap::from([(None, i128::from(fee))]);
        for (sign, side) in sides.iter().flat_map(|[before, after]| [(-1, before), (1, after)]) {
            *expected.entry(None).or_default() += sign * i128::from(side.lamports);
            side.tokens.iter().for_each(|held| *expected.entry(Some(held.mint)).or_default() += sign * i128::from(held.amount));
        }
        for change in Ledger((0..).map(numbered).zip(sides).collect()).changes(numbered(0), fee.into()) {
            *expected.entry(change.mint).or_default() -= change.amount;
        }
        prop_assert!(expected.values().all(|rest| *rest == 0));
    }
}
