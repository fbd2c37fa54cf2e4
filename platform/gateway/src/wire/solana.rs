use std::sync::Arc;

use inquest_evidence::Item;
use inquest_policies::SolanaAddress;
use serde_json::json;
use solana_client::{
    rpc_config::{CommitmentConfig, RpcAccountInfoConfig, UiAccountEncoding},
    rpc_request::RpcRequest,
    rpc_response::{Response, UiAccount},
};

use super::{Request, malformed, parse};
use crate::{SolanaAccount, SolanaAccounts, answer::Answer, ledger::Unusable};

pub(crate) fn genesis_request() -> Request {
    Request::new(&RpcRequest::GetGenesisHash.to_string(), json!([]))
}

pub(super) fn accounts_request(addresses: &[SolanaAddress]) -> Request {
    let config = RpcAccountInfoConfig {
        encoding: Some(UiAccountEncoding::Base64),
        commitment: Some(CommitmentConfig::finalized()),
        ..RpcAccountInfoConfig::default()
    };
    Request::new(&RpcRequest::GetMultipleAccounts.to_string(), json!([addresses, config]))
}

pub(super) fn decode_accounts(addresses: &[SolanaAddress], item: &Item) -> Result<Answer, Unusable> {
    let Response { context, value } = parse::<Response<Vec<Option<UiAccount>>>>(item)?;
    if value.len() != addresses.len() {
        return Err(malformed());
    }
    let accounts =
        value.iter().map(|account| account.as_ref().map(decode_account).transpose()).collect::<Result<_, _>>()?;
    Ok(Answer::SolanaAccounts(Arc::new(SolanaAccounts { slot: context.slot, accounts })))
}

pub(super) fn decode_account(account: &UiAccount) -> Result<SolanaAccount, Unusable> {
    Ok(SolanaAccount {
        lamports: account.lamports,
        owner: account.owner.parse().map_err(|_| malformed())?,
        executable: account.executable,
        data: account.data.decode().ok_or_else(malformed)?,
    })
}
