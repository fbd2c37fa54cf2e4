use std::str::FromStr;

use url::Url;

use crate::{Address, AddressError, Catalogue, Family, Network, UnknownNetworkError, address::is_name};

/// Path segments that explorers put before an address.
const ADDRESS_PAGES: [&str; 5] = ["address", "token", "tokens", "account", "nft"];

/// An address as a person gives it: bare, in quotes, with a network prefix, as CAIP-10 or as an explorer link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subject {
    /// The address.
    pub address: Address,
    /// The network, if the text names one.
    pub network: Option<&'static Network>,
}

/// An ENS name where an address is wanted: bare, in quotes or with a network prefix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    /// The name, in the spelling given.
    pub text: String,
    /// The network, if the text names one.
    pub network: Option<&'static Network>,
}

/// A link to a page of a known explorer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExplorerPage {
    /// The network that the explorer shows.
    pub network: &'static Network,
    /// The path's first segment in lower case, such as `token` or `tx`.
    pub kind: String,
    /// The second segment, or nothing.
    pub name: String,
}

/// Why a text names no address.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SubjectError {
    /// The address part is wrong.
    #[error(transparent)]
    Address(#[from] AddressError),
    /// The prefix, chain id or cluster is unknown.
    #[error(transparent)]
    Network(#[from] UnknownNetworkError),
    /// A link to a site whose network cannot be told.
    #[error("{0} is not the explorer of a network that Inquest reads")]
    UnknownExplorer(String),
    /// A link to an explorer's page that is about something else.
    #[error("the link is not to the page of an address")]
    NotAnAddressPage,
    /// Such as `solana:0x…`.
    #[error("{network} has no {family} addresses")]
    WrongFamily {
        /// The network named.
        network: String,
        /// The family of the address given.
        family: Family,
    },
}

impl SubjectError {
    /// What the user can do about it.
    pub fn hint(&self) -> &str {
        match self {
            Self::Address(error) => error.hint(),
            Self::Network(error) => &error.hint,
            Self::UnknownExplorer(_) | Self::NotAnAddressPage | Self::WrongFamily { .. } => {
                "give the address itself, and name its network with --network"
            }
        }
    }
}

impl FromStr for Subject {
    type Err = SubjectError;

    fn from_str(text: &str) -> Result<Self, SubjectError> {
        let text = unwrapped(text);
        // An ERC-681 request goes on to a function and its arguments.
        let text = text.split(['/', '?']).next().filter(|head| head.contains(":0x")).unwrap_or(text);
        // A spreadsheet's `n/a` is no link.
        let is_link = text.contains("://") || text.split_once('/').is_some_and(|(host, _)| host.contains('.'));
        let subject = if is_link { from_link(text)? } else { from_prefixed(text)? };
        match subject.network {
            Some(network) if network.family() != subject.address.family() => {
                Err(SubjectError::WrongFamily { network: network.id.clone(), family: subject.address.family() })
            }
            _ => Ok(subject),
        }
    }
}

impl Name {
    /// The name in a text, if it holds one and not an address or a link.
    pub fn find(text: &str) -> Result<Option<Self>, UnknownNetworkError> {
        let text = unwrapped(text);
        if !is_name(text) || text.contains('/') {
            return Ok(None);
        }
        let (prefix, name) = text.split_once(':').map_or((None, text), |(prefix, name)| (Some(prefix), name));
        let network = prefix.map(|prefix| Catalogue::built_in().find(prefix)).transpose()?;
        Ok(Some(Self { text: name.trim_start().to_owned(), network }))
    }
}

/// A text without the spaces, quotes and punctuation that came along when it was copied.
pub fn unwrapped(text: &str) -> &str {
    let text = text.trim_matches(is_wrapping);
    // One full stop ends a sentence; more of them mean that the address was cut off.
    text.strip_suffix('.').filter(|rest| !rest.ends_with('.')).unwrap_or(text).trim_matches(is_wrapping)
}

/// What copying from a chat, a spreadsheet or a page leaves around an address, invisible marks included.
fn is_wrapping(character: char) -> bool {
    character.is_whitespace()
        || "\"'`“”‘’«»<>,;".contains(character)
        || matches!(character, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

fn from_prefixed(text: &str) -> Result<Subject, SubjectError> {
    let catalogue = Catalogue::built_in();
    let Some((prefix, address)) = text.rsplit_once(':') else {
        return Ok(Subject { address: text.parse()?, network: None });
    };
    // ERC-681 writes `ethereum:0x…@8453`, where the chain id overrules the scheme.
    let (address, chain_id) = address.split_once('@').map_or((address, None), |(address, id)| (address, Some(id)));
    let network = match (chain_id, prefix.split_once(':')) {
        (Some(id), _) => catalogue.find(id)?,
        (None, Some((namespace, id))) if namespace.eq_ignore_ascii_case("eip155") => catalogue.find(id)?,
        (None, Some((namespace, genesis))) if namespace.eq_ignore_ascii_case("solana") => {
            catalogue.by_genesis(genesis).map_or_else(|| catalogue.find(prefix), Ok)?
        }
        (None, _) => catalogue.find(prefix)?,
    };
    Ok(Subject { address: address.trim_matches(is_wrapping).parse()?, network: Some(network) })
}

fn from_link(text: &str) -> Result<Subject, SubjectError> {
    let ExplorerPage { network, kind, name } = ExplorerPage::of(text)?;
    match kind.as_str() {
        _ if name.is_empty() => Err(SubjectError::NotAnAddressPage),
        kind if ADDRESS_PAGES.contains(&kind) => Ok(Subject { address: name.parse()?, network: Some(network) }),
        "tx" => Err(AddressError::Transaction("link").into()),
        _ => Err(SubjectError::NotAnAddressPage),
    }
}

impl ExplorerPage {
    /// Reads a link, with or without its scheme.
    pub fn of(text: &str) -> Result<Self, SubjectError> {
        let catalogue = Catalogue::built_in();
        let link = if text.contains("://") { Url::parse(text) } else { Url::parse(&format!("https://{text}")) };
        let link = link.map_err(|_| AddressError::Unrecognised)?;
        let host = link.host_str().unwrap_or_default().trim_start_matches("www.");
        let mut network = catalogue
            .networks()
            .iter()
            .find(|network| network.explorers.iter().any(|explorer| explorer == host))
            .ok_or_else(|| SubjectError::UnknownExplorer(host.to_owned()))?;
        // One Solana explorer serves every cluster: `devnet` on most, `devnet-solana` on SolanaFM.
        if let Some((_, cluster)) = link.query_pairs().find(|(key, _)| key == "cluster")
            && network.family() == Family::Solana
        {
            network = catalogue.find(&format!("solana-{}", cluster.split('-').next().unwrap_or_default()))?;
        }
        let mut segments = link.path_segments().into_iter().flatten().filter(|segment| !segment.is_empty());
        let kind = segments.next().unwrap_or_default().to_lowercase();
        Ok(Self { network, kind, name: segments.next().unwrap_or_default().to_owned() })
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::SolanaAddress;

    const WETH: &str = "0xC02aaA39b223FE8D0A0e5C4F27eAD9083C756Cc2";
    const MINT: &str = "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v";

    #[test]
    fn every_usual_spelling_gives_the_same_address() {
        for (text, address, network) in [
            (WETH.to_lowercase(), WETH, None),
            (WETH.to_uppercase(), WETH, None),
            (WETH.replace("0x", ""), WETH, None),
            (format!(" \"{WETH}\",\r\n"), WETH, None),
            (format!("\u{feff}“{WETH}”\u{a0}\u{200e}"), WETH, None),
            (format!("Base: {WETH}"), WETH, Some("base")),
            (format!("eth:{WETH}"), WETH, Some("ethereum")),
            (format!("eip155:4663:{WETH}"), WETH, Some("robinhood")),
            (format!("ethereum:{WETH}@8453"), WETH, Some("base")),
            (format!("https://etherscan.io/token/{WETH}?a=0x01#code"), WETH, Some("ethereum")),
            (format!("www.basescan.org/address/{WETH}/"), WETH, Some("base")),
            (format!("https://sepolia.etherscan.io/address/{WETH}"), WETH, Some("sepolia")),
            (format!("ethereum:{WETH}@8453/transfer?uint256=1"), WETH, Some("base")),
            (format!("{WETH}."), WETH, None),
            (format!("'{MINT}'"), MINT, None),
            (format!("solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp:{MINT}"), MINT, Some("solana")),
            (format!("https://solscan.io/token/{MINT}?cluster=devnet"), MINT, Some("solana-devnet")),
            (format!("https://explorer.solana.com/address/{MINT}/metadata?cluster=mainnet-beta"), MINT, Some("solana")),
        ] {
            let subject: Subject = text.parse().unwrap();
            assert_eq!(subject.address.to_string(), address, "{text}");
            assert_eq!(subject.network.map(|network| network.id.as_str()), network, "{text}");
        }
    }

    #[test]
    fn each_mistake_is_named() {
        for (text, cause) in [
            (WETH.replace("C02", "c02"), "wrong checksum"),
            (WETH.replace("Cc2", ""), "cut off: it has 37"),
            ("0xC02a…6Cc2".into(), "cut off"),
            ("EPjFWd...Dt1v".into(), "cut off"),
            (MINT.replace("Dt1v", ""), "cut off"),
            (format!("{WETH}0"), "too long"),
            (WETH.replace("C02", "CO2"), "'O', which is not a hex digit"),
            (format!("0x{}", "ab".repeat(32)), "transaction hash"),
            (bs58::encode([7; 64]).into_string(), "transaction signature"),
            (format!("https://etherscan.io/tx/0x{}", "ab".repeat(32)), "transaction link"),
            (format!("https://bscscan.com/address/{WETH}"), "bscscan.com is not the explorer"),
            (format!("https://solscan.io/token/{MINT}?cluster=custom"), "no network named"),
            (format!("eip155:56:{WETH}"), "no network named \"56\""),
            (format!("solana:{WETH}"), "solana has no EVM addresses"),
            ("vitalik.eth".into(), "an ENS name"),
            ("  ".into(), "empty"),
        ] {
            let message = text.parse::<Subject>().unwrap_err().to_string();
            assert!(message.contains(cause), "{text}: {message}");
        }
    }

    #[test]
    fn a_name_is_told_from_an_address_and_a_link() {
        let found =
            |text: &str| Name::find(text).unwrap().map(|name| (name.text, name.network.map(|at| at.id.as_str())));
        assert_eq!(found(" “Vitalik.ETH”."), Some(("Vitalik.ETH".into(), None)));
        assert_eq!(found("base: pay.acme.eth"), Some(("pay.acme.eth".into(), Some("base"))));
        for other in [WETH, "eth", "etherscan.io", "https://etherscan.io/address/vitalik.eth"] {
            assert_eq!(found(other), None, "{other}");
        }
        assert!(Name::find("bsc:vitalik.eth").is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_address_survives_being_shown_and_wrapped(evm: [u8; 20], solana: [u8; 32], wrap in "[ \t\"'“<]{0,3}") {
            for address in [Address::Evm(evm.into()), Address::Solana(SolanaAddress(solana))] {
                prop_assert_eq!(format!("{wrap}{address}{wrap}").parse::<Subject>().unwrap().address, address);
            }
        }

        #[test]
        fn a_cut_evm_address_is_never_accepted(bytes: [u8; 20], length in 0..42_usize) {
            let cut: String = Address::Evm(bytes.into()).to_string().chars().take(length).collect();
            prop_assert!(cut.parse::<Subject>().is_err());
        }

        #[test]
        fn whatever_is_accepted_holds_its_address(text in "(0x|eth:|https://etherscan.io/)?\\PC{0,50}") {
            if let Ok(subject) = text.parse::<Subject>() {
                let shown = subject.address.to_string().to_lowercase();
                prop_assert!(text.to_lowercase().contains(shown.trim_start_matches("0x")));
            }
        }
    }
}
