use std::{fmt, str::FromStr};

use alloy::primitives::Address as EvmAddress;
use serde::{Deserialize, Serialize};

/// A kind of chain. Each network belongs to one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    /// Ethereum and the chains that run its virtual machine.
    Evm,
    /// Solana's clusters.
    Solana,
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Evm => "EVM",
            Self::Solana => "Solana",
        })
    }
}

/// The 32 bytes of a Solana address, shown in base58.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SolanaAddress(pub [u8; 32]);

/// An address of either family. EVM addresses are shown with their EIP-55 checksum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Address {
    /// Twenty bytes.
    Evm(EvmAddress),
    /// Thirty-two bytes.
    Solana(SolanaAddress),
}

/// Why a text is not an address.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AddressError {
    /// Nothing was given.
    #[error("the address is empty")]
    Empty,
    /// The mix of upper and lower case contradicts the digits.
    #[error("the address has a wrong checksum: a character was mistyped or its case changed")]
    Checksum,
    /// Shortened for display, as wallets and explorers do.
    #[error("the address is cut off: its middle or end was replaced by dots")]
    Abbreviated,
    /// Too few hex digits.
    #[error("the address is cut off: it has {0} of the 40 hex digits of an EVM address")]
    ShortHex(usize),
    /// Too many hex digits.
    #[error("the address is too long: it has {0} hex digits, and an EVM address has 40")]
    LongHex(usize),
    /// A letter outside `0-9a-f`.
    #[error("the address holds {0:?}, which is not a hex digit")]
    NotHex(char),
    /// An EVM transaction hash or a Solana signature.
    #[error("this is a transaction {0}, not an address")]
    Transaction(&'static str),
    /// Valid base58 of too few bytes.
    #[error("the address is cut off: it holds {0} of the 32 bytes of a Solana address")]
    ShortBase58(usize),
    /// An ENS name, where nothing can resolve it.
    #[error("this is an ENS name, not an address")]
    Name,
    /// Neither hex nor base58 of a fitting length.
    #[error("this is not an address: EVM ones are 0x and 40 hex digits, Solana ones 32 to 44 base58 characters")]
    Unrecognised,
}

impl AddressError {
    /// What the user can do about it.
    pub fn hint(&self) -> &'static str {
        match self {
            Self::Checksum => "copy the address again from its source; do not retype it",
            Self::Transaction(_) => "`inquest inspect` shows what a transaction does",
            Self::Name => "`inquest run inquest/name --input name=NAME` gives its address",
            Self::Unrecognised => "Solana addresses are case-sensitive, and never hold 0, O, I or l",
            _ => "copy the whole address, with the explorer's or wallet's copy button",
        }
    }
}

impl Address {
    /// The family whose networks have such addresses.
    pub fn family(&self) -> Family {
        match self {
            Self::Evm(_) => Family::Evm,
            Self::Solana(_) => Family::Solana,
        }
    }
}

impl FromStr for Address {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        if text.is_empty() {
            return Err(AddressError::Empty);
        }
        if is_name(text) {
            return Err(AddressError::Name);
        }
        if text.contains('…') || text.contains("..") {
            return Err(AddressError::Abbreviated);
        }
        if let Some(digits) = crate::strip_hex_prefix(text) {
            return parse_hex(digits).map(Self::Evm);
        }
        let is_bare_hex = matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        match text.parse() {
            Err(_) if is_bare_hex => parse_hex(text).map(Self::Evm),
            solana => solana.map(Self::Solana),
        }
    }
}

/// Whether a text ends like an ENS name. Other endings are more often a file's or a site's.
pub(crate) fn is_name(text: &str) -> bool {
    text.rsplit_once('.').is_some_and(|(_, ending)| ending.eq_ignore_ascii_case("eth"))
}

fn parse_hex(digits: &str) -> Result<EvmAddress, AddressError> {
    if let Some(stray) = digits.chars().find(|character| !character.is_ascii_hexdigit()) {
        return Err(AddressError::NotHex(stray));
    }
    let address = match digits.len() {
        64 => return Err(AddressError::Transaction("hash")),
        length @ 41.. => return Err(AddressError::LongHex(length)),
        length => digits.parse::<EvmAddress>().map_err(|_| AddressError::ShortHex(length))?,
    };
    let has_both_cases =
        digits.bytes().any(|byte| byte.is_ascii_lowercase()) && digits.bytes().any(|byte| byte.is_ascii_uppercase());
    if has_both_cases && !address.to_checksum_buffer(None).as_str().ends_with(digits) {
        return Err(AddressError::Checksum);
    }
    Ok(address)
}

impl FromStr for SolanaAddress {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        // Base58 decoding is quadratic; a fixed buffer stops it early on long input.
        let mut buffer = [0; 64];
        let length = bs58::decode(text).onto(&mut buffer).map_err(|_| AddressError::Unrecognised)?;
        match (length, buffer.first_chunk()) {
            (32, Some(bytes)) => Ok(Self(*bytes)),
            (64, _) => Err(AddressError::Transaction("signature")),
            (12..32, _) => Err(AddressError::ShortBase58(length)),
            _ => Err(AddressError::Unrecognised),
        }
    }
}

impl fmt::Display for SolanaAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&bs58::encode(self.0).into_string())
    }
}

impl fmt::Debug for SolanaAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Evm(address) => write!(f, "{address}"),
            Self::Solana(address) => write!(f, "{address}"),
        }
    }
}

impl From<EvmAddress> for Address {
    fn from(address: EvmAddress) -> Self {
        Self::Evm(address)
    }
}

impl From<SolanaAddress> for Address {
    fn from(address: SolanaAddress) -> Self {
        Self::Solana(address)
    }
}

crate::serde_as_text!(Address);
crate::serde_as_text!(SolanaAddress);
