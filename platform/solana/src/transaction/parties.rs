//! What the addresses in a transaction's effects are: the units of its tokens, and the kinds of its spenders.

use std::collections::{BTreeMap, BTreeSet};

use inquest_engine::{StepError, text};
use inquest_gateway::{Citations, Reader, SolanaAccount, SolanaBalances};
use inquest_policies::SolanaAddress;
use spl_token_2022_interface::{extension::BaseStateWithExtensions, native_mint};
use spl_token_metadata_interface::state::TokenMetadata;

use super::{Effects, balances::Ledger, resolved::Resolved, view::View};
use crate::{
    lookup::key,
    metaplex::Metadata,
    token::{MintState, TokenState, is_wrapped_sol},
};

#[derive(Default)]
pub(super) struct Parties {
    pub(super) ledger: Ledger,
    decimals: BTreeMap<SolanaAddress, u8>,
    /// `None` for an account that does not exist.
    accounts: BTreeMap<SolanaAddress, Option<SolanaAccount>>,
    /// Those that were asked for in vain, each with the cause.
    pub(super) unread: BTreeMap<SolanaAddress, StepError>,
}

impl Parties {
    pub(super) fn new<'a>(
        ledger: Ledger,
        balances: impl IntoIterator<Item = &'a SolanaBalances>,
        accounts: BTreeMap<SolanaAddress, Option<SolanaAccount>>,
    ) -> Self {
        let tokens = balances.into_iter().flat_map(|side| &side.tokens);
        Self {
            ledger,
            decimals: tokens.map(|held| (held.mint, held.decimals)).collect(),
            accounts,
            unread: BTreeMap::new(),
        }
    }

    /// Reads the mints with their metadata, the spenders, and those receivers of tokens that the transaction names.
    pub(super) async fn read(
        &mut self,
        reader: &Reader,
        transaction: &Resolved,
        effects: &Effects,
        cites: &mut Citations,
    ) {
        let of_grants = effects.grants.iter().filter_map(|grant| grant.mint);
        let mints: BTreeSet<_> = effects.changes.iter().filter_map(|change| change.mint).chain(of_grants).collect();
        for mint in &mints {
            reader.admit(*mint, "the mint of a token account in the transaction", cites);
            reader.admit_derived(metaplex(*mint), format!("the Metaplex metadata of {mint}"), *mint);
        }
        let named = transaction.addresses();
        let receivers = effects.changes.iter().filter(|change| change.mint.is_some() && change.amount > 0);
        let others = receivers.map(|change| change.party).chain(effects.grants.iter().map(|grant| grant.spender));
        let mut wanted: BTreeSet<_> = mints.into_iter().flat_map(|mint| [mint, metaplex(mint)]).collect();
        wanted.extend(others.filter(|address| named.contains(address)));
        let wanted: Vec<_> = wanted.into_iter().filter(|address| !self.accounts.contains_key(address)).collect();
        let view = View::read(reader, &wanted, cites).await;
        self.accounts.extend(wanted.iter().filter_map(|address| Some((*address, view.get(*address)?.cloned()))));
        let unread = wanted.into_iter().filter(|address| view.get(*address).is_none());
        self.unread.extend(unread.filter_map(|address| Some((address, view.error.clone()?))));
    }

    /// `None` if it was not read, and `Some(None)` if it does not exist.
    pub(super) fn account(&self, address: SolanaAddress) -> Option<Option<&SolanaAccount>> {
        self.accounts.get(&address).map(Option::as_ref)
    }

    pub(super) fn mint(&self, address: SolanaAddress) -> Option<MintState<'_>> {
        match TokenState::of(self.account(address)??)? {
            TokenState::Mint(mint) => Some(mint),
            _ => None,
        }
    }

    /// Of a mint, or of SOL for `None`.
    pub(super) fn decimals(&self, asset: Option<SolanaAddress>) -> Option<u8> {
        let Some(mint) = asset else { return Some(native_mint::DECIMALS) };
        self.decimals.get(&mint).copied().or_else(|| Some(self.mint(mint)?.base.decimals))
    }

    pub(super) fn symbol(&self, asset: Option<SolanaAddress>) -> Option<String> {
        let Some(mint) = asset else { return Some("SOL".into()) };
        if is_wrapped_sol(mint.0.into()) {
            return Some("wSOL".into());
        }
        let built_in = self.mint(mint)?.get_variable_len_extension::<TokenMetadata>().map(|metadata| metadata.symbol);
        let symbol = built_in.ok().or_else(|| Some(Metadata::decode(self.account(metaplex(mint))??)?.symbol))?;
        Some(text::foreign(&symbol))
    }

    pub(super) fn is_nft(&self, mint: SolanaAddress) -> bool {
        self.mint(mint).is_some_and(|mint| mint.base.decimals == 0 && mint.base.supply == 1)
    }

    /// `1.5 SOL`, or `20 of token MINT`. Anyone can choose a symbol, so the mint is always shown.
    pub(super) fn amount(&self, base_units: u128, asset: Option<SolanaAddress>) -> String {
        let Some(mint) = asset else { return format!("{} SOL", text::amount(base_units, native_mint::DECIMALS)) };
        let symbol = self.symbol(asset).map(|symbol| format!(" ({})", text::quoted(&symbol))).unwrap_or_default();
        let kind = if self.is_nft(mint) { "NFT" } else { "token" };
        match self.decimals(asset) {
            Some(decimals) => format!("{} of {kind} {mint}{symbol}", text::amount(base_units, decimals)),
            None => format!("{} base units of token {mint}", text::amount(base_units, 0)),
        }
    }

    /// The address, and whose token account it is if it is one.
    pub(super) fn name(&self, address: SolanaAddress) -> String {
        match self.ledger.tokens(address) {
            Some(tokens) => format!("{address} (a token account of {})", tokens.owner),
            None => address.to_string(),
        }
    }
}

fn metaplex(mint: SolanaAddress) -> SolanaAddress {
    key(Metadata::address(mint.0.into()))
}
