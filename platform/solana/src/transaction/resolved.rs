//! A message with the accounts that it takes from lookup tables.

use std::collections::BTreeSet;

use inquest_engine::StepError;
use inquest_gateway::{Citations, Reader, SolanaAccount};
use inquest_policies::SolanaAddress;
use serde_json::{Value, json};
use solana_address_lookup_table_interface::state::AddressLookupTable;
use solana_message::{
    AccountKeys, VersionedMessage,
    v0::{LoadedAddresses, MessageAddressTableLookup},
};
use solana_sdk_ids::address_lookup_table;

use super::view::View;
use crate::lookup::key;

#[derive(Clone)]
pub(super) struct Resolved {
    pub(super) message: VersionedMessage,
    pub(super) loaded: LoadedAddresses,
}

impl Resolved {
    /// Reads the message's tables, and admits the entries that it uses.
    pub(super) async fn read(
        reader: &Reader,
        message: VersionedMessage,
        cites: &mut Citations,
    ) -> Result<Self, StepError> {
        let lookups = message.address_table_lookups().unwrap_or_default();
        let tables: Vec<_> = lookups.iter().map(|lookup| key(lookup.account_key)).collect();
        let view = View::read(reader, &tables, cites).await;
        if let Some(error) = view.error {
            return Err(error);
        }
        let look_up = |(lookup, table): (_, SolanaAddress)| {
            let loaded = look_up(lookup, view.get(table).flatten())
                .map_err(|cause| StepError::citing(format!("the lookup table {table} {cause}"), cites.clone()))?;
            for address in loaded.writable.iter().chain(&loaded.readonly) {
                reader.admit(key(*address), format!("an entry of the lookup table {table}"), cites);
            }
            Ok(loaded)
        };
        // Collecting puts every table's writable entries before any read-only one, as the runtime does.
        let loaded = lookups.iter().zip(tables).map(look_up).collect::<Result<_, StepError>>()?;
        Ok(Self { message, loaded })
    }

    pub(super) fn keys(&self) -> AccountKeys<'_> {
        AccountKeys::new(self.message.static_account_keys(), Some(&self.loaded))
    }

    /// Every account, in the runtime's order.
    pub(super) fn addresses(&self) -> Vec<SolanaAddress> {
        self.keys().iter().copied().map(key).collect()
    }

    pub(super) fn writable(&self) -> Vec<SolanaAddress> {
        let indexed = self.addresses().into_iter().enumerate();
        indexed.filter(|(index, _)| self.is_writable(*index)).map(|(_, address)| address).collect()
    }

    pub(super) fn signers(&self) -> Vec<SolanaAddress> {
        self.keys().iter().take(self.message.header().num_required_signatures.into()).copied().map(key).collect()
    }

    pub(super) fn fee_payer(&self) -> SolanaAddress {
        key(self.keys().get(0).copied().unwrap_or_default())
    }

    pub(super) fn has_durable_nonce(&self) -> bool {
        inquest_transaction::has_durable_nonce(&self.message)
    }

    pub(super) fn version(&self) -> &'static str {
        match self.message {
            VersionedMessage::Legacy(_) => "legacy",
            VersionedMessage::V0(_) => "0",
            VersionedMessage::V1(_) => "1",
        }
    }

    pub(super) fn accounts_data(&self) -> Value {
        let describe = |(index, address)| {
            json!({
                "address": address,
                "signer": self.message.is_signer(index),
                "writable": self.is_writable(index),
                "from_table": index >= self.message.static_account_keys().len(),
            })
        };
        self.addresses().into_iter().enumerate().map(describe).collect()
    }

    fn is_writable(&self, index: usize) -> bool {
        self.message.is_maybe_writable_with_reserved_addresses(index, None::<&BTreeSet<_>>)
    }
}

/// Fails with words that can follow the table's name.
pub(super) fn look_up(
    lookup: &MessageAddressTableLookup,
    account: Option<&SolanaAccount>,
) -> Result<LoadedAddresses, String> {
    let account = account.ok_or("does not exist on this network, so the transaction cannot run here")?;
    let table = AddressLookupTable::deserialize(&account.data).ok();
    let table = table.filter(|_| account.owner == key(address_lookup_table::ID)).ok_or("is not a lookup table")?;
    let entries = |indexes: &[u8]| {
        let entry = |index: &u8| {
            let entry = table.addresses.get(usize::from(*index)).copied();
            entry.ok_or_else(|| format!("has no entry {index}, so the transaction cannot run"))
        };
        indexes.iter().map(entry).collect::<Result<_, _>>()
    };
    Ok(LoadedAddresses { writable: entries(&lookup.writable_indexes)?, readonly: entries(&lookup.readonly_indexes)? })
}
