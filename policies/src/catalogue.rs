use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::{Address, Family};

const CATALOGUE: &str = concat!(
    include_str!("../data/networks.toml"),
    include_str!("../data/tokens.toml"),
    include_str!("../data/markets.toml")
);

/// The networks that Inquest knows.
#[derive(Debug)]
pub struct Catalogue {
    networks: Vec<Network>,
}

/// One network's entry in the catalogue.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Network {
    /// The name that declarations and `--network` use.
    pub id: String,
    /// The name that fits in a sentence.
    pub title: String,
    /// Whether it holds real value.
    pub kind: NetworkKind,
    /// What a node must answer to be this network.
    pub chain: Chain,
    /// Other names that people type for it.
    #[serde(default, skip_serializing)]
    pub aliases: Vec<String>,
    /// Keyless endpoints, in the order in which they are tried.
    #[serde(default, skip_serializing)]
    pub upstreams: Vec<String>,
    /// Hosts of its block explorers.
    #[serde(default, skip_serializing)]
    pub explorers: Vec<String>,
    /// Addresses in every run's scope.
    #[serde(default)]
    pub fixed: Vec<FixedAddress>,
}

/// What a network is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NetworkKind {
    /// Holds real value. Only these are searched when no network is named.
    Main,
    /// A public test network.
    Test,
    /// A developer's own node.
    Local,
    /// State embedded in the program.
    Snapshot,
}

/// A network's identity.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "family", rename_all = "snake_case", deny_unknown_fields)]
pub enum Chain {
    /// Known by its EIP-155 id.
    Evm {
        /// The chain id.
        id: u64,
        /// Whose execution rules it follows.
        rules: EvmRules,
    },
    /// Known by its genesis hash.
    Solana {
        /// In base58. `None` accepts any cluster that is not a public one.
        genesis: Option<String>,
    },
}

/// The execution rules of an EVM chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EvmRules {
    /// Ethereum's own.
    Ethereum,
    /// Base: deposits, an L1 fee and native B20 tokens.
    Base,
    /// Arbitrum Nitro: `block.number` is the L1 height, and it has precompiles of its own.
    Arbitrum,
}

/// An address that the catalogue puts in every run's scope.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FixedAddress {
    /// The address.
    pub address: Address,
    /// What it is, in words that fit in a sentence.
    pub label: String,
    /// What tools use it for, such as `wrapped_ether`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    /// A token's true symbol.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub symbol: Option<String>,
    /// A token's decimals.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decimals: Option<u8>,
    /// The ids of the networks that have it; all of its family if empty.
    #[serde(default, skip_serializing)]
    networks: Vec<String>,
}

/// A name that the catalogue lacks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no network named {name:?}")]
pub struct UnknownNetworkError {
    /// The name as given.
    pub name: String,
    /// The likely spelling, or the list of networks.
    pub hint: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CatalogueFile {
    network: Vec<Network>,
    fixed: Vec<FixedAddress>,
}

static BUILT_IN: LazyLock<Catalogue> = LazyLock::new(|| {
    #[expect(clippy::expect_used, reason = "the file is embedded, and every test reads it")]
    let CatalogueFile { network: mut networks, fixed } =
        toml::from_str(CATALOGUE).expect("the embedded catalogue is valid");
    for network in &mut networks {
        let is_here = |entry: &&FixedAddress| {
            entry.address.family() == network.family()
                && (entry.networks.is_empty() || entry.networks.contains(&network.id))
        };
        network.fixed =
            fixed.iter().filter(is_here).map(|entry| FixedAddress { networks: Vec::new(), ..entry.clone() }).collect();
    }
    Catalogue { networks }
});

impl Catalogue {
    /// The catalogue of this release.
    pub fn built_in() -> &'static Self {
        &BUILT_IN
    }

    /// Every network.
    pub fn networks(&self) -> &[Network] {
        &self.networks
    }

    /// Finds a network by its id, an alias or its EVM chain id, in any case.
    pub fn find(&self, name: &str) -> Result<&Network, UnknownNetworkError> {
        let wanted = name.trim().to_lowercase();
        let by_name = self.networks.iter().find(|network| network.id == wanted || network.aliases.contains(&wanted));
        by_name.or_else(|| self.by_chain_id(wanted.parse().ok()?)).ok_or_else(|| {
            let ids = || self.networks.iter().map(|network| network.id.as_str());
            let hint = match crate::closest(&wanted, ids()) {
                Some(id) => format!("did you mean `{id}`?"),
                None => format!("the networks are {}", ids().collect::<Vec<_>>().join(", ")),
            };
            UnknownNetworkError { name: name.to_owned(), hint }
        })
    }

    /// The EVM network with this chain id.
    pub fn by_chain_id(&self, chain_id: u64) -> Option<&Network> {
        self.networks.iter().find(|network| network.chain_id() == Some(chain_id))
    }

    /// The public Solana cluster with this genesis hash, or with its first 32 characters as CAIP-2 writes it.
    pub fn by_genesis(&self, hash: &str) -> Option<&Network> {
        self.networks.iter().find(|network| match &network.chain {
            Chain::Solana { genesis: Some(genesis) } => genesis == hash || genesis.get(..32) == Some(hash),
            _ => false,
        })
    }
}

impl FixedAddress {
    /// Its address, if that is an EVM one.
    pub fn evm(&self) -> Option<alloy::primitives::Address> {
        match self.address {
            Address::Evm(address) => Some(address),
            Address::Solana(_) => None,
        }
    }
}

impl Network {
    /// Stands in for the network of an agent that reads only the web. It is not in the catalogue, and has no node.
    pub fn web() -> &'static Self {
        static WEB: LazyLock<Network> = LazyLock::new(|| Network {
            id: "web".into(),
            title: "the web".into(),
            kind: NetworkKind::Local,
            chain: Chain::Evm { id: 0, rules: EvmRules::Ethereum },
            aliases: Vec::new(),
            upstreams: Vec::new(),
            explorers: Vec::new(),
            fixed: Vec::new(),
        });
        &WEB
    }

    /// The family of its addresses and tools.
    pub fn family(&self) -> Family {
        match self.chain {
            Chain::Evm { .. } => Family::Evm,
            Chain::Solana { .. } => Family::Solana,
        }
    }

    /// Its EIP-155 id, if it is an EVM network.
    pub fn chain_id(&self) -> Option<u64> {
        match self.chain {
            Chain::Evm { id, .. } => Some(id),
            Chain::Solana { .. } => None,
        }
    }

    /// Its fixed addresses with this role, in the catalogue's order.
    pub fn with_role<'a>(&'a self, role: &'a str) -> impl Iterator<Item = &'a FixedAddress> {
        self.fixed.iter().filter(move |entry| entry.role.as_deref() == Some(role))
    }

    /// What the catalogue calls `address`, if it is a fixed one.
    pub fn label(&self, address: Address) -> Option<&str> {
        self.fixed.iter().find(|entry| entry.address == address).map(|entry| entry.label.as_str())
    }
}
