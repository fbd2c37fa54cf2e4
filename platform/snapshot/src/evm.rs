use std::{collections::HashMap, convert::Infallible};

use alloy::primitives::{Address, B256, Bytes, U64, U256, keccak256};
use inquest_evm::local::{BlockContext, Message, Verdict, analyse, execute};
use revm::{
    DatabaseRef,
    database::CacheDB,
    state::{AccountInfo, Bytecode},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    RpcError, State,
    alloc::{Account, Genesis},
    logs,
};

/// What geth and reth allow a call.
const CALL_GAS: u64 = 50_000_000;

/// An EVM node with one block.
pub(crate) struct EvmState {
    chain_id: u64,
    number: u64,
    timestamp: u64,
    hash: B256,
    accounts: HashMap<Address, Account>,
    logs: Option<logs::History>,
}

#[derive(Deserialize)]
struct CallRequest {
    #[serde(default)]
    from: Address,
    to: Address,
    #[serde(default)]
    data: Bytes,
}

/// What a call sees of an account in place of the file's.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Override {
    balance: Option<U256>,
    nonce: Option<U64>,
    code: Option<Bytes>,
    /// All of its storage.
    state: Option<HashMap<U256, U256>>,
    #[serde(default)]
    state_diff: HashMap<U256, U256>,
}

impl EvmState {
    pub(crate) fn new(genesis: Genesis, default_chain_id: u64) -> Self {
        let Genesis { chain_id, number, timestamp, hash, accounts, logs } = genesis;
        Self { chain_id: chain_id.unwrap_or(default_chain_id), number, timestamp, hash, accounts, logs }
    }

    fn header(&self) -> Value {
        json!({
            "number": U64::from(self.number),
            "hash": self.hash,
            "parentHash": B256::ZERO,
            "timestamp": U64::from(self.timestamp),
            "miner": Address::ZERO,
            "gasLimit": U64::from(CALL_GAS),
            "gasUsed": U64::ZERO,
            // It tells the newest rules, under which a snapshot runs.
            "requestsHash": B256::ZERO,
            "transactions": [],
        })
    }

    fn overridden(&self, overrides: HashMap<Address, Override>) -> CacheDB<&Self> {
        let mut database = CacheDB::new(self);
        for (address, Override { balance, nonce, code, state, state_diff }) in overrides {
            let absent = Account::default();
            let account = self.accounts.get(&address).unwrap_or(&absent);
            let (nonce, code) =
                (nonce.map_or(account.nonce, |nonce| nonce.to()), code.as_ref().unwrap_or(&account.code));
            let info = AccountInfo::new(balance.unwrap_or(account.balance), nonce, keccak256(code), analyse(code));
            database.insert_account_info(address, info);
            let Ok(()) =
                state.map_or(Ok(()), |all| database.replace_account_storage(address, all.into_iter().collect()));
            let Ok(()) = state_diff
                .into_iter()
                .try_for_each(|(slot, value)| database.insert_account_storage(address, slot, value));
        }
        database
    }

    fn call(
        &self,
        CallRequest { from, to, data }: CallRequest,
        overrides: HashMap<Address, Override>,
    ) -> Result<Value, RpcError> {
        let block = BlockContext::bare(self.chain_id, self.number, self.timestamp, CALL_GAS);
        match execute(self.overridden(overrides), block, &Message { gas: CALL_GAS, ..Message::new(from, to, data) }) {
            Verdict::Returned(data) => Ok(json!(data)),
            Verdict::Reverted(data) => {
                Err(RpcError(json!({ "code": 3, "message": "execution reverted", "data": data })))
            }
            Verdict::Halted(reason) => Err(RpcError::new(-32000, &format!("EVM error: {reason}"))),
            Verdict::Unknown => Err(RpcError::new(-32000, "the call cannot be run")),
        }
    }
}

impl State for EvmState {
    fn answer(&self, method: &str, params: &[Value]) -> Result<Value, RpcError> {
        let absent = Account::default();
        let account = || Ok(self.accounts.get(&param::<Address>(params, 0)?).unwrap_or(&absent));
        Ok(match method {
            "eth_chainId" => json!(U64::from(self.chain_id)),
            "eth_getBlockByNumber" => match param::<U64>(params, 0) {
                Ok(number) if number != U64::from(self.number) => Value::Null,
                _ => self.header(),
            },
            "eth_getBalance" => json!(account()?.balance),
            "eth_getTransactionCount" => json!(U64::from(account()?.nonce)),
            "eth_getCode" => json!(account()?.code),
            "eth_getStorageAt" => {
                json!(B256::from(account()?.storage.get(&param::<U256>(params, 1)?).copied().unwrap_or_default()))
            }
            "eth_call" => {
                let overrides = if params.len() > 2 { param(params, 2)? } else { HashMap::new() };
                self.call(param(params, 0)?, overrides)?
            }
            "eth_getLogs" => logs::answer(self.logs.as_ref(), params)?,
            _ => return Err(RpcError::unknown_method(method)),
        })
    }
}

impl DatabaseRef for EvmState {
    type Error = Infallible;

    fn basic_ref(&self, address: Address) -> Result<Option<AccountInfo>, Infallible> {
        Ok(self.accounts.get(&address).map(|account| {
            AccountInfo::new(account.balance, account.nonce, keccak256(&account.code), analyse(&account.code))
        }))
    }

    // Never asked, since every account comes with its code.
    fn code_by_hash_ref(&self, _: B256) -> Result<Bytecode, Infallible> {
        Ok(Bytecode::default())
    }

    fn storage_ref(&self, address: Address, slot: U256) -> Result<U256, Infallible> {
        Ok(self.accounts.get(&address).and_then(|account| account.storage.get(&slot)).copied().unwrap_or_default())
    }

    fn block_hash_ref(&self, _: u64) -> Result<B256, Infallible> {
        Ok(B256::ZERO)
    }
}

fn param<T: DeserializeOwned>(params: &[Value], position: usize) -> Result<T, RpcError> {
    params.get(position).and_then(|param| T::deserialize(param).ok()).ok_or_else(RpcError::invalid_params)
}
