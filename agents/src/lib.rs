//! The built-in agents and the templates. Each is a plain declaration that a creator could have published.

/// The publisher's name that built-in agents have, and that nobody else can publish under.
pub const PUBLISHER: &str = "inquest";

/// A declaration that comes with Inquest.
#[derive(Clone, Copy, Debug)]
pub struct Embedded {
    /// An agent's or a template's name.
    pub name: &'static str,
    /// The declaration.
    pub source: &'static str,
    /// Its test cases, which pass on the demo networks.
    pub tests: Option<&'static str>,
}

macro_rules! embed {
    ($prefix:literal, $folder:literal: $($name:literal),+ $(; untested $($bare:literal),+)?) => {
        &[
            $(embed!(one $prefix, $folder, $name, Some(include_str!(concat!("../", $folder, "/", $name, ".test.yaml")))),)+
            $($(embed!(one $prefix, $folder, $bare, None),)+)?
        ]
    };
    (one $prefix:literal, $folder:literal, $name:literal, $tests:expr) => {
        Embedded {
            name: concat!($prefix, $name),
            source: include_str!(concat!("../", $folder, "/", $name, ".yaml")),
            tests: $tests,
        }
    };
}

/// The built-in agents. The demo networks have no ENS names, sources or mined transactions to test with.
pub const BUILT_IN: &[Embedded] = embed!("inquest/", "built-in":
    "address", "approvals", "balance", "control", "token", "transaction"; untested "name", "pair-link", "receipt", "safe-link");

/// Released versions of built-in agents, to which stored watches, plans and queued runs are pinned.
pub const SUPERSEDED: &[Embedded] =
    &[Embedded { name: "inquest/address", source: include_str!("../superseded/address-1.0.0.yaml"), tests: None }];

/// What `agent new` starts from, the simplest first.
pub const TEMPLATES: &[Embedded] = embed!("", "templates":
    "owner-share", "treasury", "safe-signers", "upgrade-guard", "approval-audit", "large-transfers", "pool-price",
    "listing-check", "takeover", "wallet-value", "solana-mint", "solana-wallet", "solana-program");
