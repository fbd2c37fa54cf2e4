//! Links to the sources' own pages, which name a thing that only the source can spell out.

use alloy::primitives::{Address, B256};
use inquest_policies::{Catalogue, Network, unwrapped};
use url::Url;

use super::{dexscreener::DEXSCREENER, safe::SAFE, source::Source};

/// A link to DexScreener's page of a pair or a token.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PairLink {
    /// The network that it names.
    pub network: &'static Network,
    /// An address or a pool's id, as the link spells it.
    pub id: String,
}

/// A link to a Safe's transaction, in Safe's app or in its service.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SafeLink {
    /// The network that it names.
    pub network: &'static Network,
    /// The Safe, if it names one.
    pub safe: Option<Address>,
    /// The Safe transaction hash.
    pub hash: B256,
}

impl PairLink {
    /// `None` if the text is no link to DexScreener. The error names the cause.
    pub fn find(text: &str) -> Result<Option<Self>, String> {
        let Some(link) = link_to(text, &["dexscreener.com"]) else { return Ok(None) };
        match segments(&link).as_slice() {
            [network, id] if (32..=66).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_alphanumeric()) => {
                Ok(Some(Self { network: network_called(&DEXSCREENER, network)?, id: (*id).to_owned() }))
            }
            _ => Err("the link is not to DexScreener's page of a pair or a token".into()),
        }
    }
}

impl SafeLink {
    /// `None` if the text is no link to Safe. The error names the cause.
    pub fn find(text: &str) -> Result<Option<Self>, String> {
        let Some(link) = link_to(text, &["app.safe.global", "api.safe.global"]) else { return Ok(None) };
        let elsewhere = || "the link is not to one transaction of a Safe".to_owned();
        let parameter = |name: &str| {
            let mut values = link.query_pairs().filter(|(key, _)| key == name).map(|(_, value)| value.into_owned());
            values.next().filter(|_| values.next().is_none()).ok_or_else(elsewhere)
        };
        let hash = |text: &str| text.parse().map_err(|_| "the link's hash is cut off or damaged".to_owned());
        if let ["tx-service", network, "api", _, "multisig-transactions", id] = segments(&link).as_slice() {
            return Ok(Some(Self { network: network_called(&SAFE, network)?, safe: None, hash: hash(id)? }));
        }
        let (subject, id) = (parameter("safe")?, parameter("id")?);
        let (network, safe) = subject.split_once(':').ok_or("the link names no network")?;
        let id = match id.split('_').collect::<Vec<_>>().as_slice() {
            ["multisig", again, _] if !again.eq_ignore_ascii_case(safe) => {
                return Err("the link names two Safes".into());
            }
            ["multisig", _, id] | [id] => hash(id)?,
            _ => return Err(elsewhere()),
        };
        let safe = safe.parse().map_err(|_| "the link's Safe is not an address")?;
        Ok(Some(Self { network: network_called(&SAFE, network)?, safe: Some(safe), hash: id }))
    }
}

fn link_to(text: &str, hosts: &[&str]) -> Option<Url> {
    let text = unwrapped(text);
    let link = if text.contains("://") { Url::parse(text) } else { Url::parse(&format!("https://{text}")) }.ok()?;
    // Without a slash it is an ENS name.
    (text.contains('/') && hosts.contains(&link.host_str()?.trim_start_matches("www."))).then_some(link)
}

fn segments(link: &Url) -> Vec<&str> {
    link.path_segments().into_iter().flatten().filter(|segment| !segment.is_empty()).collect()
}

fn network_called(source: &Source, name: &str) -> Result<&'static Network, String> {
    let mut networks = Catalogue::built_in().networks().iter();
    let found = networks.find(|network| source.name_of(network).is_some_and(|own| own.eq_ignore_ascii_case(name)));
    found.ok_or_else(|| {
        format!("the link is to {}, a network that Inquest does not read", inquest_engine::text::quoted(name))
    })
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_safe_link_gives_back_what_it_was_made_of(safe: [u8; 20], hash: [u8; 32], colon in ":|%3A") {
            let (safe, hash) = (Address::from(safe), B256::from(hash));
            let text = format!("https://app.safe.global/transactions/tx?id=multisig_{safe}_{hash}&safe=sep{colon}{safe}");
            let link = SafeLink::find(&text).unwrap().unwrap();
            prop_assert_eq!((link.network.id.as_str(), link.safe, link.hash), ("sepolia", Some(safe), hash));
        }

        #[test]
        fn a_host_that_only_looks_alike_is_no_link(tail in "[a-z.@-]{0,3}[a-z]{1,5}", rest in "\\PC{0,60}") {
            prop_assert_eq!(PairLink::find(&format!("https://dexscreener.com{tail}/{rest}")), Ok(None));
            prop_assert_eq!(SafeLink::find(&format!("https://app.safe.global{tail}/{rest}")), Ok(None));
        }
    }
}
