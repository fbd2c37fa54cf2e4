//! The further accounts that a transfer hook asks for.

use futures::lock::Mutex;
use inquest_engine::StepError;
use solana_address::Address;
use solana_instruction::{AccountMeta, Instruction};
use spl_discriminator::SplDiscriminate;
use spl_tlv_account_resolution::state::ExtraAccountMetaList;

use crate::lookup::Lookup;

/// The hook interface's one instruction. Its own crate would bring in the whole library for confidential transfers.
#[derive(SplDiscriminate)]
#[discriminator_hash_input("spl-transfer-hook-interface:execute")]
struct Execute;

/// Adds them to a `TransferChecked` of `amount`, as a wallet does.
pub(super) async fn add_accounts(
    lookup: &mut Lookup<'_>,
    transfer: &mut Instruction,
    [hook, mint]: [Address; 2],
    amount: u64,
) -> Result<(), StepError> {
    let reason = format!("an account that the transfer hook of {mint} asks for");
    let list = Address::find_program_address(&[b"extra-account-metas", mint.as_ref()], &hook).0;
    let named = transfer.accounts.iter().map(|meta| meta.pubkey).chain([list]);
    let mut execute = Instruction {
        program_id: hook,
        accounts: named.map(|address| AccountMeta::new_readonly(address, false)).collect(),
        data: [Execute::SPL_DISCRIMINATOR_SLICE, &amount.to_le_bytes()].concat(),
    };
    let first_added = transfer.accounts.len();
    let stored = lookup.account(list, &reason).await?.filter(|stored| !stored.data.is_empty());
    if let Some(stored) = stored {
        let shared = Mutex::new(&mut *lookup);
        let (shared, reason) = (&shared, &reason);
        let fetch = |address| async move {
            Ok(shared.lock().await.account(address, reason).await?.map(|account| account.data))
        };
        let resolved =
            ExtraAccountMetaList::add_to_instruction::<Execute, _, _>(&mut execute, fetch, &stored.data).await;
        resolved.map_err(|_| lookup.error("the accounts that its transfer hook asks for could not be worked out"))?;
        transfer.accounts.extend(execute.accounts.into_iter().skip(first_added));
    }
    transfer.accounts.push(AccountMeta::new_readonly(hook, false));
    Ok(())
}
