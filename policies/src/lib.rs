//! Permissions, address scope and budgets: allow or refuse.
//!
//! Nothing here does I/O or reads a clock, so a replay reaches the verdicts of the run that it repeats.

mod address;
mod capability;
mod catalogue;
mod mentions;
mod number;
mod operator;
mod permissions;
mod scope;
mod subject;
mod units;
mod warden;
mod web;

pub use address::{Address, AddressError, Family, SolanaAddress};
pub use capability::Capability;
pub use catalogue::{Catalogue, Chain, EvmRules, FixedAddress, Network, NetworkKind, UnknownNetworkError};
pub use mentions::{address_in_word, addresses_in_bytes};
pub use number::{describe_value, parse_decimal, parse_integer, strip_hex_prefix};
pub use operator::{OperatorLimits, OperatorPolicy, PolicyError};
pub use permissions::{Limits, Permissions, ToolId, ToolIdError, ToolPermission};
pub use scope::{Admission, Origin};
pub use subject::{ExplorerPage, Name, Subject, SubjectError, unwrapped};
pub use units::{Size, Span, UnitError};
pub use warden::{Claim, Refusal, Rule, Warden, is_precompile};
pub use web::{Host, HostPolicy, KeyPlace, Method, PathPrefix, SecretUse, Target, WebPermission, WebPolicy};

/// The candidate that `typed` most likely misspells, if any is close.
pub fn closest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::damerau_levenshtein(&typed, &candidate.to_lowercase()), candidate))
        .filter(|(distance, candidate)| *distance <= (candidate.len() / 3).max(1))
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// Implements serde for a type through its `Display` and `FromStr`.
#[macro_export]
macro_rules! serde_as_text {
    ($name:ty) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                <String as serde::Deserialize>::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
