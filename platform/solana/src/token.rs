//! Tells apart the accounts of the two token programs.

use inquest_gateway::SolanaAccount;
use solana_address::Address;
use solana_program_pack::Pack;
use spl_token_2022_interface::{
    extension::StateWithExtensions,
    inline_spl_token,
    state::{Account, Mint, Multisig},
};

pub(crate) type MintState<'a> = StateWithExtensions<'a, Mint>;

/// What an account of a token program holds.
pub(crate) enum TokenState<'a> {
    Mint(MintState<'a>),
    Account(Account),
    Multisig(Box<Multisig>),
    /// Not initialised yet, or in a layout that this release does not know.
    Unreadable,
}

impl<'a> TokenState<'a> {
    pub(crate) const WHY_UNREADABLE: &'static str =
        "a token program owns it, but its data is not an initialised mint, token account or multisig";

    /// `None` if no token program owns the account.
    pub(crate) fn of(account: &'a SolanaAccount) -> Option<Self> {
        let data = account.data.as_slice();
        let has_valid_size = match Address::from(account.owner.0) {
            spl_token_2022_interface::ID => true,
            // The original program has no extensions.
            inline_spl_token::ID => matches!(data.len(), Mint::LEN | Account::LEN | Multisig::LEN),
            _ => return None,
        };
        let unpack = || {
            StateWithExtensions::unpack(data)
                .map(Self::Mint)
                .or_else(|_| StateWithExtensions::unpack(data).map(|state| Self::Account(state.base)))
                .or_else(|_| Multisig::unpack(data).map(|multisig| Self::Multisig(multisig.into())))
                .ok()
        };
        Some(has_valid_size.then(unpack).flatten().unwrap_or(Self::Unreadable))
    }
}
