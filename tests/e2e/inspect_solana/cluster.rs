//! A node on which a transaction is first inspected and then really sent.

use std::{
    collections::BTreeMap,
    thread,
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use ed25519_dalek::{Signer, SigningKey};
use inquest_tests::{Inquest, Surfpool, finding, findings};
use serde_json::{Value, json};
use solana_address::Address;
use solana_instruction::{AccountMeta, Instruction};
use solana_message::{AddressLookupTableAccount, Hash, VersionedMessage, legacy, v0};
use solana_system_interface::{instruction as system, program as system_program};
use spl_token_2022_interface::instruction as token;

pub(super) const SOL: u64 = 1_000_000_000;
pub(super) const TOKEN: Address = spl_token_2022_interface::inline_spl_token::ID;
pub(super) const TOKEN_2022: Address = spl_token_2022_interface::ID;
pub(super) const DECIMALS: u8 = 6;
/// What the user holds of each mint.
pub(super) const HELD: u64 = 5_000_000;
pub(super) const WRAPPED: &str = "So11111111111111111111111111111111111111112";
const ASSOCIATED: Address = Address::from_str_const("ATokenGPvbdGVxr1b2hvZbsiqW5xWH25efTNsLJA8knL");
/// The keys that tests can sign with.
const KEYS: u8 = 24;

/// Changes by party and asset, the fee included.
pub(super) type Changes = BTreeMap<(String, String), i128>;

pub(super) struct Cluster {
    pub(super) node: Surfpool,
    pub(super) inquest: Inquest,
}

pub(super) fn key(seed: u8) -> Address {
    SigningKey::from_bytes(&[seed; 32]).verifying_key().to_bytes().into()
}

/// Pays every fee.
pub(super) fn user() -> Address {
    key(0)
}

pub(super) fn other() -> Address {
    key(1)
}

pub(super) fn associated(owner: Address, mint: Address, program: Address) -> Address {
    Address::find_program_address(&[owner.as_ref(), program.as_ref(), mint.as_ref()], &ASSOCIATED).0
}

pub(super) fn create_associated(owner: Address, mint: Address, program: Address) -> Instruction {
    let mut accounts = vec![AccountMeta::new(user(), true), AccountMeta::new(associated(owner, mint, program), false)];
    accounts.extend([owner, mint, system_program::ID, program].map(|key| AccountMeta::new_readonly(key, false)));
    Instruction { program_id: ASSOCIATED, accounts, data: vec![1] }
}

/// Opens the receiver's account, and moves the user's tokens into it.
pub(super) fn pay(to: Address, mint: Address, program: Address, amount: u64) -> [Instruction; 2] {
    let [source, target] = [user(), to].map(|owner| associated(owner, mint, program));
    let transfer = token::transfer_checked(&program, &source, &mint, &target, &user(), &[], amount, DECIMALS);
    [create_associated(to, mint, program), transfer.unwrap()]
}

/// The signed transaction, in base64.
pub(super) fn signed(message: &VersionedMessage) -> String {
    let (bytes, count) = (message.serialize(), message.header().num_required_signatures);
    let sign = |signer: &Address| {
        let seed = (0..KEYS).find(|seed| key(*seed) == *signer).unwrap();
        SigningKey::from_bytes(&[seed; 32]).sign(&bytes).to_bytes()
    };
    let signatures: Vec<_> = message.static_account_keys()[..count.into()].iter().flat_map(sign).collect();
    BASE64_STANDARD.encode(match message {
        VersionedMessage::V1(_) => [bytes, signatures].concat(),
        _ => [vec![count], signatures, bytes].concat(),
    })
}

pub(super) fn changes(report: &Value) -> Changes {
    let mut sums = Changes::new();
    for change in finding(report, "solana.tx.changes")["data"]["changes"].as_array().unwrap() {
        let [party, asset, amount] = ["party", "asset", "amount"].map(|name| change[name].as_str().unwrap().to_owned());
        *sums.entry((party, asset)).or_default() += amount.parse::<i128>().unwrap();
    }
    sums.retain(|_, amount| *amount != 0);
    sums
}

/// The data of a check's findings that were found.
pub(super) fn found(report: &Value, check: &str) -> Vec<Value> {
    let found = findings(report, &format!("solana.tx.{check}")).into_iter().filter(|one| one["outcome"] == "found");
    found.map(|one| one["data"].clone()).collect()
}

pub(super) fn result(report: &Value) -> &Value {
    &finding(report, "solana.tx.result")["data"]
}

impl Cluster {
    pub(super) fn start() -> Self {
        let node = Surfpool::start();
        for wallet in [user(), other()] {
            node.set_account(&wallet.to_string(), 100 * SOL, &system_program::ID.to_string(), &[]);
        }
        Self { node, inquest: Inquest::new() }
    }

    pub(super) fn blockhash(&self) -> Hash {
        self.node.rpc("getLatestBlockhash", json!([]))["value"]["blockhash"].as_str().unwrap().parse().unwrap()
    }

    pub(super) fn rent(&self, size: usize) -> u64 {
        self.node.rpc("getMinimumBalanceForRentExemption", json!([size])).as_u64().unwrap()
    }

    pub(super) fn message(&self, instructions: &[Instruction]) -> VersionedMessage {
        VersionedMessage::Legacy(legacy::Message::new_with_blockhash(instructions, Some(&user()), &self.blockhash()))
    }

    /// Puts each list of addresses into a table, and compiles a message that uses them.
    pub(super) fn message_with_tables(&self, instructions: &[Instruction], tables: &[&[Address]]) -> VersionedMessage {
        let table = |(addresses, number): (&&[Address], u8)| {
            let key = Address::new_from_array([number; 32]);
            let mut data = [&[1, 0, 0, 0][..], &[255; 8], &[0; 44]].concat();
            data.extend(addresses.iter().flat_map(Address::to_bytes));
            self.node.set_account(&key.to_string(), SOL, "AddressLookupTab1e1111111111111111111111111", &data);
            AddressLookupTableAccount { key, addresses: addresses.to_vec() }
        };
        let tables: Vec<_> = tables.iter().zip(200..).map(table).collect();
        VersionedMessage::V0(v0::Message::try_compile(&user(), instructions, &tables, self.blockhash()).unwrap())
    }

    pub(super) fn create(&self, account: Address, size: usize, program: Address) -> Instruction {
        system::create_account(&user(), &account, self.rent(size), size as u64, &program)
    }

    /// Makes a mint of which the user is every authority and the only holder, and gives the user's token account.
    pub(super) fn mint(&self, mint: Address, program: Address, size: usize, extensions: &[Instruction]) -> Address {
        let account = associated(user(), mint, program);
        let rest = [
            token::initialize_mint2(&program, &mint, &user(), Some(&user()), DECIMALS).unwrap(),
            create_associated(user(), mint, program),
            token::mint_to(&program, &mint, &account, &user(), &[], HELD).unwrap(),
        ];
        self.run(&[&[self.create(mint, size, program)], extensions, &rest].concat());
        account
    }

    /// Sends instructions that have to succeed.
    pub(super) fn run(&self, instructions: &[Instruction]) {
        let (_, record) = self.send(&self.message(instructions));
        assert_eq!(record["meta"]["err"], Value::Null, "{record:#}");
    }

    pub(super) fn send(&self, message: &VersionedMessage) -> (String, Value) {
        let options = json!({"encoding": "base64", "skipPreflight": true});
        let signature = self.node.rpc("sendTransaction", json!([signed(message), options]));
        let deadline = Instant::now() + Duration::from_secs(20);
        loop {
            let options = json!({"encoding": "json", "maxSupportedTransactionVersion": 1});
            let record = self.node.rpc("getTransaction", json!([signature, options]));
            if !record.is_null() {
                return (signature.as_str().unwrap().to_owned(), record);
            }
            assert!(Instant::now() < deadline, "the transaction never landed");
            thread::sleep(Duration::from_millis(20));
        }
    }

    pub(super) fn inspect(&self, transaction: &str) -> Value {
        self.inquest.json(&["inspect", transaction, "--rpc", self.node.url()])
    }

    /// An account as the node itself decodes it.
    pub(super) fn parsed(&self, address: &str) -> Value {
        self.node.rpc("getAccountInfo", json!([address, {"encoding": "jsonParsed"}]))["value"].take()
    }

    fn holdings(&self, accounts: &[&str], sign: i128, sums: &mut Changes) {
        for address in accounts {
            let account = self.parsed(address);
            let lamports = i128::from(account["lamports"].as_u64().unwrap_or(0));
            let info = &account["data"]["parsed"]["info"];
            let keepers = [&info["owner"], &info["meta"]["authorized"]["withdrawer"], &info["authority"]];
            let party = keepers.into_iter().find_map(Value::as_str).unwrap_or(address);
            let wrapped = info["tokenAmount"]["amount"].as_str().filter(|_| info["isNative"] == true);
            let wrapped: i128 = wrapped.map_or(0, |amount| amount.parse().unwrap());
            *sums.entry((party.to_owned(), "native".into())).or_default() += sign * (lamports - wrapped);
            if let Some(amount) = info["tokenAmount"]["amount"].as_str() {
                let [owner, mint] = ["owner", "mint"].map(|name| info[name].as_str().unwrap().to_owned());
                *sums.entry((owner, mint)).or_default() += sign * amount.parse::<i128>().unwrap();
            }
        }
    }

    /// Inspects, sends, and holds the prediction and the inspection of the signature to what the node then shows.
    /// Gives the prediction.
    #[track_caller]
    pub(super) fn predict_and_send(&self, message: &VersionedMessage) -> Value {
        let predicted = self.inspect(&signed(message));
        assert_eq!(predicted["status"], "complete", "{predicted:#}");
        let listed = result(&predicted)["accounts"].as_array().unwrap();
        let accounts: Vec<_> = listed.iter().map(|account| account["address"].as_str().unwrap()).collect();
        let mut real = Changes::new();
        self.holdings(&accounts, -1, &mut real);
        let (signature, record) = self.send(message);
        self.holdings(&accounts, 1, &mut real);
        real.retain(|_, amount| *amount != 0);

        let is_sol = |asset: &str| asset == "native" || asset == WRAPPED;
        let paid: i128 = real.iter().filter(|((_, asset), _)| is_sol(asset)).map(|(_, amount)| -amount).sum();
        let (meta, mined) = (&record["meta"], self.inspect(&signature));
        let loaded = &meta["loadedAddresses"];
        let lists = [&record["transaction"]["message"]["accountKeys"], &loaded["writable"], &loaded["readonly"]];
        assert_eq!(json!(accounts), json!(Vec::from_iter(lists.into_iter().flat_map(Value::as_array).flatten())));
        for report in [&predicted, &mined] {
            assert_eq!(report["status"], "complete", "{report:#}");
            assert_eq!(changes(report), real, "{report:#}");
            assert_eq!(result(report)["error"], meta["err"]);
            assert_eq!(result(report)["success"], meta["err"].is_null());
            assert_eq!(result(report)["fee"], paid.to_string());
            assert_eq!(result(report)["broadcast"], false);
        }
        assert_eq!(result(&predicted)["instructions"], result(&mined)["instructions"]);
        for (check, fields) in
            [("approval", ["token_account", "asset", "amount"]), ("control", ["address", "what", "after"])]
        {
            let [predicted, mined] = [&predicted, &mined].map(|report| {
                let mut rows: Vec<_> =
                    found(report, check).iter().map(|data| fields.map(|name| data[name].to_string())).collect();
                rows.sort();
                rows
            });
            assert_eq!(predicted, mined, "{check}");
        }
        for control in found(&predicted, "control") {
            let account = self.parsed(control["address"].as_str().unwrap()).to_string();
            assert!(
                control["after"].as_str().is_none_or(|after| account.contains(after) || after == "true"),
                "{control}"
            );
        }
        predicted
    }

    #[track_caller]
    pub(super) fn check(&self, instructions: &[Instruction]) -> Value {
        self.predict_and_send(&self.message(instructions))
    }
}
