//! `solana.program`: whose loader runs a program, and who can replace its code.

use inquest_declaration::{Severity, Shape, ValueType};
use inquest_engine::{Arguments, Finding, Output, StepError, Tool, text};
use inquest_gateway::{Reader, SolanaAccount};
use serde_json::{Value, json};
use solana_address::Address;
use solana_loader_v3_interface::state::UpgradeableLoaderState;
use solana_sdk_ids::{bpf_loader, bpf_loader_deprecated, bpf_loader_upgradeable, loader_v4, native_loader};

use crate::{
    lookup::Lookup,
    subject::{self, Subject},
};

const CHECK: &str = "solana.program";
const UPGRADE_CHECK: &str = "solana.power.upgrade";
const UPGRADE_QUESTION: &str = "Who can replace its code";
const FIELDS: [(&str, ValueType); 6] = [
    ("loader", ValueType::String),
    ("program_data", ValueType::Address),
    ("upgrade_authority", ValueType::Address),
    ("last_deployed_slot", ValueType::Uint256),
    ("is_upgradeable", ValueType::Boolean),
    ("is_closed", ValueType::Boolean),
];

/// Where a program's code is, and whether it can change.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Program {
    /// Part of the validator.
    Native,
    /// Under loader 1 or 2, which have no upgrades.
    Fixed {
        loader: &'static str,
    },
    Deployed {
        data: Address,
        slot: u64,
        authority: Option<Address>,
    },
    Closed {
        data: Address,
    },
    /// Under a loader whose state is not decoded.
    Unknown {
        loader: &'static str,
    },
}

pub(crate) fn tool() -> Tool {
    let summary = "Reads a program's loader, upgrade authority and last deployment, and whether it is closed.";
    subject::tool(CHECK, 2, summary, Shape::record(FIELDS), |reader, arguments| Box::pin(run(reader, arguments)))
}

/// What an account of the upgradeable loader is.
pub(crate) fn loader_state(account: &SolanaAccount) -> Option<UpgradeableLoaderState> {
    bincode::deserialize(&account.data).ok().filter(|_| account.owner.0 == bpf_loader_upgradeable::ID.to_bytes())
}

pub(crate) fn is_program(account: &SolanaAccount) -> bool {
    account.executable || matches!(loader_state(account), Some(UpgradeableLoaderState::Program { .. }))
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let subject = Subject::read(&reader, &arguments).await?;
    let Some(account) = subject.account.as_ref().filter(|account| is_program(account)) else {
        let value: Value = FIELDS.into_iter().map(|(name, _)| (name, Value::Null)).collect();
        let finding = Finding::not_found(CHECK, "There is no program at this address", &subject.cites);
        // Without the gap, a creator's rule would read these nulls as a program that nobody can upgrade.
        let gap = Finding::not_checked(UPGRADE_CHECK, UPGRADE_QUESTION, subject.wrong_kind("a program"));
        return Ok(Output { findings: vec![finding.with_data(value.clone()), gap], value });
    };
    let mut lookup = Lookup::new(&reader, &subject);
    let program = Program::read(&mut lookup, subject.address, account).await?;
    lookup.admit(program.authority(), &format!("the upgrade authority of {}", subject.address));

    let (severity, title) = match program {
        Program::Native => (Severity::Info, "A program that is built into the validators".into()),
        Program::Fixed { loader } => {
            (Severity::Info, format!("A program under loader {loader}, which has no upgrades"))
        }
        Program::Deployed { slot, .. } => (
            Severity::Info,
            format!("A program under the upgradeable loader, last deployed in slot {}", text::amount(slot, 0)),
        ),
        Program::Closed { .. } => {
            (Severity::High, "The program is closed: it cannot run, and nothing can be deployed here again".into())
        }
        Program::Unknown { loader } => (Severity::Info, format!("A program whose loader is {loader}")),
    };
    let gone = if let Program::Closed { data } = program { Some(data) } else { None };
    let overview = Finding::found(CHECK, severity, title, &lookup.cites)
        .with_details(gone.map(|data| format!("Its code was in account {data}, which no longer holds any.")))
        .with_data(program.to_json());
    Ok(Output { value: program.to_json(), findings: vec![overview, program.upgrade(&lookup)] })
}

impl Program {
    pub(crate) const WHY_UNKNOWN: &'static str = "this release of Inquest does not decode the state of its loader";

    pub(crate) async fn read(
        lookup: &mut Lookup<'_>,
        address: Address,
        account: &SolanaAccount,
    ) -> Result<Self, StepError> {
        let data = match (Address::from(account.owner.0), loader_state(account)) {
            (_, Some(UpgradeableLoaderState::Program { programdata_address })) => programdata_address,
            (bpf_loader_upgradeable::ID, _) => return Err(lookup.error("its account is not laid out as a program's")),
            (native_loader::ID, _) => return Ok(Self::Native),
            (bpf_loader_deprecated::ID, _) => return Ok(Self::Fixed { loader: "v1" }),
            (bpf_loader::ID, _) => return Ok(Self::Fixed { loader: "v2" }),
            (loader_v4::ID, _) => return Ok(Self::Unknown { loader: "v4" }),
            _ => return Ok(Self::Unknown { loader: "unknown" }),
        };
        let stored = lookup.account(data, &format!("the program data of {address}")).await?;
        // Anyone can send SOL to the address of closed program data, which makes it the System program's.
        match stored.filter(|stored| stored.owner == account.owner).as_ref().map(loader_state) {
            None | Some(Some(UpgradeableLoaderState::Uninitialized)) => Ok(Self::Closed { data }),
            Some(Some(UpgradeableLoaderState::ProgramData { slot, upgrade_authority_address: authority })) => {
                Ok(Self::Deployed { data, slot, authority })
            }
            Some(_) => Err(lookup.error(format!("account {data} is not laid out as program data"))),
        }
    }

    pub(crate) fn authority(self) -> Option<Address> {
        if let Self::Deployed { authority, .. } = self { authority } else { None }
    }

    pub(crate) fn to_json(self) -> Value {
        let (loader, data, slot) = match self {
            Self::Native => ("native", None, None),
            Self::Fixed { loader } | Self::Unknown { loader } => (loader, None, None),
            Self::Deployed { data, slot, .. } => ("upgradeable", Some(data), Some(slot)),
            Self::Closed { data } => ("upgradeable", Some(data), None),
        };
        let is_known = !matches!(self, Self::Unknown { .. });
        json!({
            "loader": loader,
            "program_data": data.map(|data| data.to_string()),
            "upgrade_authority": self.authority().map(|authority| authority.to_string()),
            "last_deployed_slot": slot,
            "is_upgradeable": is_known.then_some(self.authority().is_some()),
            "is_closed": is_known.then_some(matches!(self, Self::Closed { .. })),
        })
    }

    fn upgrade(self, lookup: &Lookup<'_>) -> Finding {
        let finding = match (self, self.authority()) {
            (Self::Unknown { .. }, _) => {
                return Finding::not_checked(UPGRADE_CHECK, UPGRADE_QUESTION, lookup.error(Self::WHY_UNKNOWN));
            }
            (_, Some(holder)) => {
                let title = format!("{holder} can replace the program's code, or close it");
                Finding::found(UPGRADE_CHECK, Severity::High, title, &lookup.cites)
            }
            (_, None) => {
                let title = "It has no upgrade authority, so only an upgrade of the network can change its code";
                Finding::not_found(UPGRADE_CHECK, title, &lookup.cites)
            }
        };
        finding.with_data(json!({ "holders": Vec::from_iter(self.authority().map(|holder| holder.to_string())) }))
    }
}
