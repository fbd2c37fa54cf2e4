//! Tells apart the accounts of the two token programs.

use inquest_engine::text;
use inquest_gateway::SolanaAccount;
use solana_address::Address;
use solana_program_pack::Pack;
use solana_sdk_ids::{incinerator, system_program};
use spl_token_2022_interface::{
    extension::{BaseStateWithExtensions, ExtensionType, StateWithExtensions},
    inline_spl_token, native_mint,
    state::{Account, Mint, Multisig},
};

use crate::mint::tlv;

pub(crate) const TOKEN_PROGRAMS: [(Address, &str); 2] =
    [(inline_spl_token::ID, "Token"), (spl_token_2022_interface::ID, "Token-2022")];
/// The original token program's mint for wrapped SOL.
pub(crate) const WRAPPED_SOL: Address = Address::from_str_const("So11111111111111111111111111111111111111112");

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

/// Lamports in words: `1.5 SOL`.
pub(crate) fn sol(lamports: u64) -> String {
    format!("{} SOL", text::amount(lamports, native_mint::DECIMALS))
}

pub(crate) fn is_wrapped_sol(mint: Address) -> bool {
    [WRAPPED_SOL, native_mint::ID].contains(&mint)
}

/// Whether it is one of the two owners whose tokens the token programs let anyone burn.
pub(crate) fn is_nobody(address: Address) -> bool {
    [system_program::ID, incinerator::ID].contains(&address)
}

pub(crate) fn signers(multisig: &Multisig) -> impl Iterator<Item = Address> {
    multisig.signers.into_iter().take(multisig.n.into())
}

/// The names of a token account's extensions.
pub(crate) fn account_extensions(account: &SolanaAccount) -> Vec<String> {
    let state = StateWithExtensions::<Account>::unpack(&account.data).ok();
    let name = |(number, _)| {
        ExtensionType::try_from(number).map_or_else(|_| format!("Unknown ({number})"), |known| format!("{known:?}"))
    };
    match state.map(|state| tlv::entries(state.get_tlv_data())) {
        Some(Ok(entries)) => entries.into_iter().map(name).collect(),
        _ => vec!["Unknown".into()],
    }
}
