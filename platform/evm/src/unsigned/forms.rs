//! The forms in which wallets take a transaction.

use alloy::{
    consensus::{SignableTransaction, TxEip1559},
    hex,
    primitives::keccak256,
};
use inquest_gateway::WebRequest;
use inquest_transaction::EvmTransaction;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::UnsignedCall;
use crate::abi::Signature;

/// How a wallet is given a transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WalletFormat {
    /// The bytes of an unsigned EIP-1559 transaction.
    #[serde(rename = "rawTx")]
    RawTx,
    /// An `ethereum:` link.
    Erc681,
    /// A `wallet_sendCalls` request.
    Eip5792,
    /// The parameters of a `wc_sessionRequest`, for a session that exists.
    WalletConnect,
    /// A file for Safe's Transaction Builder.
    Safe,
}

impl WalletFormat {
    pub(super) const ALL: [Self; 5] = [Self::RawTx, Self::Erc681, Self::Eip5792, Self::WalletConnect, Self::Safe];

    /// Its name in declarations.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::RawTx => "rawTx",
            Self::Erc681 => "erc681",
            Self::Eip5792 => "eip5792",
            Self::WalletConnect => "walletconnect",
            Self::Safe => "safe",
        }
    }
}

impl UnsignedCall {
    /// It in its format: text for `rawTx` and `erc681`, else JSON. `None` if a part that the tool fills in is missing.
    pub fn for_wallet(&self, gas: u64, now: Timestamp) -> Option<Value> {
        let EvmTransaction { value, ref data, .. } = self.transaction;
        let (chain_id, from, to) = (self.transaction.chain_id?, self.transaction.from?, self.transaction.to?);
        let (sender, target, wei) = (from.to_string(), to.to_string(), format!("{value:#x}"));
        Some(match self.format {
            WalletFormat::RawTx => {
                let transaction = TxEip1559 {
                    chain_id,
                    nonce: self.transaction.nonce?,
                    gas_limit: gas,
                    max_fee_per_gas: self.transaction.max_fee_per_gas?,
                    max_priority_fee_per_gas: self.transaction.max_priority_fee_per_gas?,
                    to: to.into(),
                    value,
                    access_list: Default::default(),
                    input: data.clone(),
                };
                hex::encode_prefixed(transaction.encoded_for_signing()).into()
            }
            WalletFormat::Erc681 => {
                let function = self.function.as_deref().map(Signature::parse).transpose().ok()?;
                let path = function.as_ref().map(|function| format!("/{}", function.name)).unwrap_or_default();
                let kinds = function.iter().flat_map(|function| &function.inputs).map(|field| field.kind.name());
                let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                let mut pairs: Vec<_> = kinds.zip(self.arguments.values().map(plain)).collect();
                pairs.extend((function.is_none() || !value.is_zero()).then(|| ("value".into(), value.to_string())));
                pairs.push(("gasLimit".into(), gas.to_string()));
                format!("ethereum:{target}@{chain_id}{path}?{}", WebRequest::encode_pairs(pairs)).into()
            }
            WalletFormat::Eip5792 => json!({
                "method": "wallet_sendCalls",
                "params": [{
                    "version": "2.0.0",
                    "chainId": format!("{chain_id:#x}"),
                    "from": sender,
                    "atomicRequired": false,
                    "calls": [{ "to": target, "data": data, "value": wei }],
                }],
            }),
            WalletFormat::WalletConnect => json!({
                "chainId": format!("eip155:{chain_id}"),
                "request": {
                    "method": "eth_sendTransaction",
                    "params": [{ "from": sender, "to": target, "data": data, "value": wei, "gas": format!("{gas:#x}") }],
                },
            }),
            WalletFormat::Safe => {
                let batch = |meta: Value| {
                    json!({
                        "version": "1.0",
                        "chainId": chain_id.to_string(),
                        "createdAt": now.as_millisecond(),
                        "meta": meta,
                        "transactions": [{ "to": target, "value": value.to_string(), "data": data }],
                    })
                };
                let checksum =
                    keccak256(checksummed(&batch(json!({ "name": null, "createdFromSafeAddress": sender }))));
                let name = self.function.as_deref().unwrap_or("Payment");
                batch(json!({ "name": name, "createdFromSafeAddress": sender, "checksum": checksum }))
            }
        })
    }
}

/// The text that Safe's Transaction Builder hashes.
fn checksummed(value: &Value) -> String {
    match value {
        Value::Array(elements) => format!("[{}]", elements.iter().map(checksummed).collect::<Vec<_>>().join(",")),
        Value::Object(fields) => {
            let mut fields: Vec<_> = fields.iter().collect();
            fields.sort_by_key(|(key, _)| *key);
            let keys: Vec<_> = fields.iter().map(|(key, _)| key).collect();
            let values: String = fields.iter().map(|(_, value)| checksummed(value) + ",").collect();
            format!("{{{}{values}}}", json!(keys))
        }
        scalar => scalar.to_string(),
    }
}
