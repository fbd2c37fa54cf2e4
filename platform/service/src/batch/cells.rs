//! What a cell says: an address or a network.

use inquest_policies::{Address, Catalogue, Name, Network, NetworkKind, Subject, parse_integer, unwrapped};
use inquest_web::PairLink;
use serde::{Deserialize, Serialize};

use super::grid::DELIMITERS;
use crate::ServiceError;

/// Words beside a network's name that add nothing to it.
const FILLERS: [&str; 8] = ["mainnet", "main", "net", "beta", "network", "chain", "blockchain", "eip155"];
/// They show that a column names networks, so that their rows fail and are not read on another chain.
const UNREAD_CHAINS: [&str; 9] =
    ["arbitrum", "avalanche", "bitcoin", "bnb", "bsc", "gnosis", "optimism", "polygon", "tron"];
/// What an EVM address comes to as a number, unless it starts with many zeros.
const ADDRESS_MAGNITUDES: std::ops::Range<f64> = 1e38..2e48;

/// One report to make. Rows that mean the same have equal jobs.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BatchJob {
    /// An address, an ENS name or a pair's link.
    pub subject: String,
    /// The network's id; searched for if there is none.
    pub network: Option<String>,
}

impl BatchJob {
    /// From a row's address cell and network cells. `fallback` is for a row that names no network.
    pub(super) fn of<'c>(
        cell: &str,
        network_cells: impl IntoIterator<Item = &'c str>,
        fallback: Option<&'static Network>,
    ) -> Result<Self, ServiceError> {
        let (subject, own) = subject_in(cell)?;
        let named = network_cells.into_iter().map(network_in).collect::<Result<Vec<_>, _>>()?;
        let mut named = named.into_iter().chain([own]).flatten();
        let first = named.next();
        if let Some((first, other)) = first.zip(named.find(|other| Some(*other) != first)) {
            return Err(ServiceError::invalid(format!("the row names two networks: {} and {}", first.id, other.id))
                .with_hint("a link or a prefix names a network too"));
        }
        Ok(Self { subject, network: first.or(fallback).map(|network| network.id.clone()) })
    }
}

/// The subject in one spelling, and the network that it names.
fn subject_in(cell: &str) -> Result<(String, Option<&'static Network>), ServiceError> {
    // `="0x…"` is how an export keeps a spreadsheet from reading a number.
    let text = unwrapped(cell.strip_prefix("=\"").unwrap_or(cell));
    if text.is_empty() {
        return Err(ServiceError::invalid("the row has content, but its address cell is empty"));
    }
    // Forty digits would pass for an address without its 0x, which the spreadsheet has rounded.
    if number_in(text).is_some() && !matches!(text.parse(), Ok(Address::Solana(_))) {
        return Err(ServiceError::invalid(
            "this is a number: the spreadsheet has probably turned the address into one, and lost digits",
        )
        .with_hint("format the column as text, and paste the address again from its source"));
    }
    if let Some(link) = PairLink::find(text).map_err(ServiceError::invalid)? {
        return Ok((text.to_owned(), Some(link.network)));
    }
    if let Some(name) = Name::find(text)? {
        return Ok((name.text.to_lowercase(), name.network));
    }
    let Subject { address, network } =
        text.parse::<Subject>().map_err(|error| ServiceError::invalid(&error).with_hint(error.hint()))?;
    Ok((address.to_string(), network))
}

/// The rough size of a number as a spreadsheet writes it, in any locale.
fn number_in(text: &str) -> Option<f64> {
    let is_part = |character: char| character.is_ascii_digit() || ".,' \u{a0}\u{202f}".contains(character);
    let scientific = text.split_once("E+").or_else(|| text.split_once("e+"));
    if !scientific.map_or(text, |(mantissa, _)| mantissa).chars().all(is_part) {
        return None;
    }
    match scientific {
        Some(_) => text.replace(',', ".").parse().ok(),
        None => text.replace(|character: char| !character.is_ascii_digit(), "").parse().ok(),
    }
}

/// Whether a cell holds a subject and nothing else, or what is left of one.
pub(super) fn resembles_subject(cell: &str) -> bool {
    if number_in(cell).is_some_and(|number| ADDRESS_MAGNITUDES.contains(&number)) {
        return true;
    }
    if cell.is_empty() || cell.bytes().any(|byte| DELIMITERS.contains(&byte) || matches!(byte, b'\r' | b'\n')) {
        return false;
    }
    let text = unwrapped(cell);
    let is_one_word = !text.contains(char::is_whitespace);
    let longest = text.split(|it: char| !it.is_ascii_alphanumeric()).map(str::len).max().unwrap_or_default();
    // What is longer is a hash, and a column of those is no rival.
    let is_damaged = longest <= 50 && (text.starts_with("0x") || (longest >= 30 && number_in(text).is_none()));
    (is_one_word && is_damaged) || subject_in(cell).is_ok_and(|(subject, _)| is_one_word || !subject.contains(' '))
}

/// Reads `Base`, `Ethereum Mainnet`, `Solana (SOL)`, `Base Sepolia testnet`, `8453` or `eip155:8453`.
pub(super) fn network_in(cell: &str) -> Result<Option<&'static Network>, ServiceError> {
    let (catalogue, all) = (Catalogue::built_in(), words(cell));
    if all.is_empty() {
        return Ok(None);
    }
    let find = |name: &str| {
        let chain_id = || parse_integer(&name.into()).ok()?.try_into().ok();
        catalogue.find(name).ok().or_else(|| catalogue.by_chain_id(chain_id()?))
    };
    let telling: Vec<_> = all.iter().map(String::as_str).filter(|word| !FILLERS.contains(word)).collect();
    let as_test_network =
        || find(telling.join("-").strip_suffix("-testnet")?).filter(|network| network.kind == NetworkKind::Test);
    let as_repeated = || {
        let first = find(telling.first()?)?;
        telling.iter().all(|word| find(word).is_some_and(|other| other.id == first.id)).then_some(first)
    };
    let found = find(cell).or_else(|| find(&telling.join("-"))).or_else(as_test_network).or_else(as_repeated);
    Ok(Some(found.map_or_else(|| catalogue.find(cell), Ok)?))
}

/// Whether a cell names a chain in words, be it one that Inquest does not read.
pub(super) fn names_chain(cell: &str) -> bool {
    cell.starts_with(char::is_alphabetic)
        && (matches!(network_in(cell), Ok(Some(_)))
            || words(cell).first().is_some_and(|word| UNREAD_CHAINS.contains(&word.as_str())))
}

pub(super) fn words(cell: &str) -> Vec<String> {
    cell.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}
