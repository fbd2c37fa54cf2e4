//! Solana accounts, as `solana account --output json` writes them, behind the methods that read state.

use std::{cmp::Reverse, collections::BTreeMap};

use base64::{Engine, prelude::BASE64_STANDARD};
use inquest_policies::SolanaAddress;
use serde::Deserialize;
use serde_json::{Value, json};
use spl_generic_token::generic_token::Account as TokenAccount;

use crate::{RpcError, State};

const DEFAULT_GENESIS: &str = "Snapshot11111111111111111111111111111111111";
const CLOCK: &str = "SysvarC1ock11111111111111111111111111111111";
const SYSVAR_OWNER: &str = "Sysvar1111111111111111111111111111111111111";
/// The clock of a file that has none: the start of epoch 1,000, dated 2027-01-01.
const DEFAULT_EPOCH: u64 = 1000;
const DEFAULT_TIME: u64 = 1_798_761_600;
const SLOTS_PER_EPOCH: u64 = 432_000;
/// A node's own limit for `getMultipleAccounts`.
const MAX_ACCOUNTS: usize = 100;
/// The length of a node's answer to `getTokenLargestAccounts`.
const LARGEST_ACCOUNTS: usize = 20;

/// The accounts of one slot.
#[derive(Debug)]
pub(crate) struct SolanaState {
    pub(crate) genesis: String,
    slot: u64,
    accounts: BTreeMap<SolanaAddress, Account>,
}

#[derive(Deserialize)]
struct Entry {
    pubkey: String,
    account: WrittenAccount,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WrittenAccount {
    lamports: u64,
    data: Value,
    owner: String,
    executable: bool,
    rent_epoch: Option<serde_json::Number>,
}

#[derive(Debug, PartialEq)]
struct Account {
    lamports: u64,
    data: Vec<u8>,
    owner: SolanaAddress,
    executable: bool,
    rent_epoch: u64,
}

impl SolanaState {
    /// Reads one account, or an array of them.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let entries = if text.trim_start().starts_with('[') {
            serde_json::from_str(text)
        } else {
            serde_json::from_str(text).map(|entry| vec![entry])
        };
        let entries: Vec<Entry> = entries.map_err(|error| format!("this is not Solana account JSON: {error}"))?;
        let mut accounts = BTreeMap::new();
        for Entry { pubkey, account } in entries {
            let address = parse_address("pubkey", &pubkey)?;
            let account = account.decode().map_err(|cause| format!("account {address}: {cause}"))?;
            if accounts.get(&address).is_some_and(|earlier| *earlier != account) {
                return Err(format!("account {address} is listed twice, with different contents"));
            }
            accounts.insert(address, account);
        }
        let default_clock = default_clock(parse_address("owner", SYSVAR_OWNER)?);
        let clock = accounts.entry(parse_address("pubkey", CLOCK)?).or_insert(default_clock);
        let ([slot, _, _, _, _], []) = clock.data.as_chunks() else {
            return Err(format!("account {CLOCK}: the clock has 40 bytes of data, not {}", clock.data.len()));
        };
        Ok(Self { genesis: DEFAULT_GENESIS.into(), slot: u64::from_le_bytes(*slot), accounts })
    }

    fn multiple_accounts(&self, params: &[Value]) -> Option<Value> {
        let addresses = params.first()?.as_array().filter(|addresses| addresses.len() <= MAX_ACCOUNTS)?;
        let length = params.get(1).and_then(|config| config.pointer("/dataSlice/length")?.as_u64()?.try_into().ok());
        let look_up = |address| Some(self.accounts.get(&address_in(address)?).map(|account| account.to_json(length)));
        Some(self.at_slot(addresses.iter().map(look_up).collect::<Option<Value>>()?))
    }

    fn largest_accounts(&self, params: &[Value]) -> Option<Value> {
        let mint = address_in(params.first()?)?;
        let mut held: Vec<_> = self.token_accounts().filter(|(.., token)| token.mint.to_bytes() == mint.0).collect();
        held.sort_by_key(|(.., token)| Reverse(token.amount));
        let largest = held.iter().take(LARGEST_ACCOUNTS);
        Some(
            self.at_slot(
                largest
                    .map(|(address, _, token)| json!({ "address": address, "amount": token.amount.to_string() }))
                    .collect(),
            ),
        )
    }

    fn accounts_by_owner(&self, params: &[Value]) -> Option<Value> {
        let (owner, program) = (address_in(params.first()?)?, address_in(params.get(1)?.get("programId")?)?);
        let held = self
            .token_accounts()
            .filter(|(_, account, token)| account.owner == program && token.owner.to_bytes() == owner.0);
        Some(self.at_slot(
            held.map(|(address, account, _)| json!({ "pubkey": address, "account": account.to_json(None) })).collect(),
        ))
    }

    fn token_accounts(&self) -> impl Iterator<Item = (&SolanaAddress, &Account, TokenAccount)> {
        self.accounts.iter().filter_map(|(address, account)| {
            Some((address, account, TokenAccount::unpack(&account.data, &account.owner.0.into())?))
        })
    }

    fn at_slot(&self, value: Value) -> Value {
        json!({ "context": { "slot": self.slot }, "value": value })
    }
}

impl State for SolanaState {
    fn answer(&self, method: &str, params: &[Value]) -> Result<Value, RpcError> {
        match method {
            "getGenesisHash" => Ok(self.genesis.as_str().into()),
            "getTokenLargestAccounts" => self.largest_accounts(params).ok_or_else(RpcError::invalid_params),
            "getTokenAccountsByOwner" => self.accounts_by_owner(params).ok_or_else(RpcError::invalid_params),
            "getMultipleAccounts" => self.multiple_accounts(params).ok_or_else(RpcError::invalid_params),
            _ => Err(RpcError::unknown_method(method)),
        }
    }
}

impl WrittenAccount {
    fn decode(self) -> Result<Account, String> {
        let (encoded, encoding) = <(String, String)>::deserialize(self.data)
            .map_err(|_| "`data` must be a pair of the encoded bytes and \"base64\" or \"base58\"")?;
        let data = match encoding.as_str() {
            "base64" => BASE64_STANDARD.decode(encoded).map_err(|error| format!("`data` is not base64: {error}"))?,
            "base58" => bs58::decode(encoded).into_vec().map_err(|error| format!("`data` is not base58: {error}"))?,
            other => return Err(format!("`data` is encoded as {other:?}; only base64 and base58 can be read")),
        };
        Ok(Account {
            lamports: self.lamports,
            data,
            owner: parse_address("owner", &self.owner)?,
            executable: self.executable,
            // Its usual value is `u64::MAX`, which a file that passed through JavaScript holds rounded up.
            rent_epoch: self.rent_epoch.and_then(|epoch| epoch.as_u64()).unwrap_or(u64::MAX),
        })
    }
}

impl Account {
    /// With at most `length` bytes of its data.
    fn to_json(&self, length: Option<usize>) -> Value {
        let data = length.and_then(|length| self.data.get(..length)).unwrap_or(&self.data);
        json!({
            "lamports": self.lamports,
            "data": [BASE64_STANDARD.encode(data), "base64"],
            "owner": self.owner,
            "executable": self.executable,
            "rentEpoch": self.rent_epoch,
            "space": self.data.len(),
        })
    }
}

fn default_clock(owner: SolanaAddress) -> Account {
    // The slot, the epoch's start, the epoch, the leader schedule's epoch, and the time.
    let fields = [DEFAULT_EPOCH * SLOTS_PER_EPOCH, DEFAULT_TIME, DEFAULT_EPOCH, DEFAULT_EPOCH + 1, DEFAULT_TIME];
    Account { lamports: 1, data: fields.map(u64::to_le_bytes).concat(), owner, executable: false, rent_epoch: u64::MAX }
}

fn address_in(param: &Value) -> Option<SolanaAddress> {
    param.as_str()?.parse().ok()
}

fn parse_address(field: &str, text: &str) -> Result<SolanaAddress, String> {
    text.parse().map_err(|error| format!("`{field}` {text:?}: {error}"))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const KEY: &str = "So11111111111111111111111111111111111111112";

    fn entry(pubkey: &str, lamports: u64, data: Value) -> Value {
        let account = json!({ "lamports": lamports, "data": data, "owner": KEY, "executable": false, "rentEpoch": 7 });
        json!({ "pubkey": pubkey, "account": account, "note": "ignored" })
    }

    fn read(file: &Value, addresses: &[&str]) -> Value {
        SolanaState::parse(&file.to_string()).unwrap().multiple_accounts(&[json!(addresses)]).unwrap()
    }

    fn refusal(file: &Value) -> String {
        SolanaState::parse(&file.to_string()).unwrap_err()
    }

    #[test]
    fn a_duplicate_is_refused_only_if_it_differs() {
        let first = entry(KEY, 1, json!(["YQ==", "base64"]));
        let same = json!([first, entry(KEY, 1, json!(["2g", "base58"]))]);
        assert_eq!(read(&same, &[KEY])["value"][0]["data"], json!(["YQ==", "base64"]));
        let other = json!([first, entry(KEY, 2, json!(["YQ==", "base64"]))]);
        assert_eq!(refusal(&other), format!("account {KEY} is listed twice, with different contents"));
    }

    #[test]
    fn the_slot_is_that_of_the_files_clock_or_a_fixed_one() {
        let own = BASE64_STANDARD.encode([77_u64, 0, 0, 0, 0].map(u64::to_le_bytes).concat());
        assert_eq!(read(&entry(CLOCK, 1, json!([own, "base64"])), &[])["context"]["slot"], 77);
        let reply = read(&json!([]), &[KEY, CLOCK, DEFAULT_GENESIS]);
        assert_eq!(reply["context"]["slot"], 432_000_000);
        assert_eq!((&reply["value"][0], &reply["value"][1]["space"]), (&Value::Null, &json!(40)));
    }

    #[test]
    fn a_bad_file_is_refused_with_the_cause() {
        assert!(refusal(&json!({ "pubkey": KEY })).contains("missing field `account`"));
        assert!(refusal(&entry("So111", 1, json!(["", "base64"]))).contains("`pubkey` \"So111\""));
        assert!(refusal(&entry(KEY, 1, json!(["!", "base64"]))).contains("is not base64"));
        assert!(refusal(&entry(KEY, 1, json!(["", "base64+zstd"]))).contains("only base64 and base58"));
        assert!(refusal(&entry(KEY, 1, json!({ "parsed": {} }))).contains("must be a pair"));
        assert!(refusal(&entry(CLOCK, 1, json!(["", "base64"]))).contains("40 bytes"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_account_is_served_exactly(lamports: u64, data: Vec<u8>) {
            let reply = read(&entry(KEY, lamports, json!([bs58::encode(&data).into_string(), "base58"])), &[KEY]);
            prop_assert_eq!(reply["value"][0]["lamports"].as_u64(), Some(lamports));
            prop_assert_eq!(&reply["value"][0]["data"], &json!([BASE64_STANDARD.encode(data), "base64"]));
        }
    }
}
