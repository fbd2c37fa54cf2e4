//! The built-in agents. Each is a plain declaration that a creator could have published.

/// The publisher's name that built-in agents have, and that nobody else can publish under.
pub const PUBLISHER: &str = "inquest";

/// Each built-in agent's name and declaration.
pub const BUILT_IN: &[(&str, &str)] = &[
    ("inquest/address", include_str!("../built-in/address.yaml")),
    ("inquest/approvals", include_str!("../built-in/approvals.yaml")),
    ("inquest/balance", include_str!("../built-in/balance.yaml")),
    ("inquest/control", include_str!("../built-in/control.yaml")),
    ("inquest/name", include_str!("../built-in/name.yaml")),
    ("inquest/token", include_str!("../built-in/token.yaml")),
    ("inquest/transaction", include_str!("../built-in/transaction.yaml")),
];
