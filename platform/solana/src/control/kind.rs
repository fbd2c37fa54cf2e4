//! The kinds of account in Solana's control graph.

use indexmap::IndexSet;
use inquest_engine::{
    control::{AccountKind, Nature},
    text,
};
use serde_json::{Value, json};
use solana_address::Address;

use crate::{account, program::Program, squads::Squad};

#[derive(Clone, Debug)]
pub(super) enum Kind {
    /// An address for which no key can be found.
    Nobody,
    Key,
    TokenMultisig(TokenMultisig),
    Squads(Squad),
    SquadsVault {
        index: u8,
    },
    Program(Program),
    /// An address off the curve, with the number of its transactions that were searched for a multisig.
    ProgramAddress {
        searched: Option<usize>,
    },
    /// The subject, where it is none of the above.
    Subject(account::Kind),
    Unexamined,
}

#[derive(Clone, Debug)]
pub(super) struct TokenMultisig {
    pub(super) threshold: u8,
    pub(super) signers: Vec<Address>,
    /// The token program that counts its signers.
    pub(super) program: Address,
    /// The roles that it has elsewhere, where only the account's own signature is asked for.
    pub(super) unbound_roles: Vec<String>,
}

impl TokenMultisig {
    /// One signature counts once for each place that its key has in the list.
    pub(super) fn repeats_a_signer(&self) -> bool {
        self.signers.iter().collect::<IndexSet<_>>().len() < self.signers.len()
    }
}

impl AccountKind for Kind {
    type Address = Address;
    const CODE: &'static str = "program";
    const UNEXAMINED: &'static Self = &Self::Unexamined;

    fn nature(&self) -> Nature {
        match self {
            Self::Nobody => Nature::Nobody,
            Self::Key => Nature::Key,
            Self::TokenMultisig(_) | Self::Squads(_) => Nature::Multisig,
            Self::SquadsVault { .. } => Nature::Front,
            Self::Program(_) | Self::ProgramAddress { .. } | Self::Subject(_) => Nature::Code,
            Self::Unexamined => Nature::Unexamined,
        }
    }

    fn name(&self, address: Address) -> String {
        match self {
            Self::Nobody => format!("nobody ({address})"),
            Self::Key => format!("the key {address}"),
            Self::TokenMultisig(TokenMultisig { threshold, signers, .. }) => {
                format!("the {threshold}-of-{} token multisig {address}", signers.len())
            }
            Self::Squads(squad) => {
                let lock = (squad.time_lock > 0).then(|| format!(" (time lock: {})", text::delay(squad.time_lock)));
                format!(
                    "the {}-of-{} Squads multisig {address}{}",
                    squad.threshold,
                    squad.voters(),
                    lock.unwrap_or_default()
                )
            }
            Self::SquadsVault { .. } => format!("the Squads vault {address}"),
            Self::Program(Program::Closed { .. }) => format!("the closed program {address}"),
            Self::Program(_) => format!("the program {address}"),
            Self::ProgramAddress { .. } => format!("a program's address, {address}"),
            Self::Subject(account::Kind::Mint) => format!("the mint {address}"),
            Self::Subject(_) => format!("the account {address}"),
            Self::Unexamined => format!("the address {address}"),
        }
    }

    fn data(&self) -> (&'static str, Value) {
        match self {
            Self::Nobody => ("nobody", Value::Null),
            Self::Key => ("key", Value::Null),
            Self::TokenMultisig(TokenMultisig { threshold, signers, unbound_roles, .. }) => {
                let signers: Value = signers.iter().map(ToString::to_string).collect();
                (
                    "token_multisig",
                    json!({ "threshold": threshold, "signers": signers, "unbound_roles": unbound_roles }),
                )
            }
            Self::Squads(squad) => ("squads_multisig", squad.to_json()),
            Self::SquadsVault { index } => ("squads_vault", json!({ "index": index })),
            Self::Program(program) => ("program", program.to_json()),
            Self::ProgramAddress { .. } => ("program_address", Value::Null),
            Self::Subject(kind) => (kind.name(), Value::Null),
            Self::Unexamined => ("unexamined", Value::Null),
        }
    }

    fn notes(&self) -> Vec<String> {
        match self {
            Self::TokenMultisig(multisig) => {
                let repeat =
                    multisig.repeats_a_signer().then(|| "it lists a key more than once, so fewer keys suffice".into());
                let unbound = |role| format!("as {role}, the account's own key may sign without these signers");
                multisig.unbound_roles.iter().map(unbound).chain(repeat).collect()
            }
            Self::Squads(squad) => {
                let config =
                    squad.config_authority.map(|_| "its config authority can change signers and rules without a vote");
                let limits =
                    (squad.version > 3).then_some("spending limits, which move funds without a vote, were not read");
                config.into_iter().chain(limits).map(str::to_owned).collect()
            }
            Self::Program(Program::Native | Program::Fixed { .. } | Program::Deployed { authority: None, .. }) => {
                vec!["it has no upgrade authority".into()]
            }
            Self::ProgramAddress { searched: Some(count) } => {
                vec![format!("no Squads multisig was found in {} of it", text::count(*count, "recent transaction"))]
            }
            _ => Vec::new(),
        }
    }
}
