//! The read with which every tool on an address starts, so that a run makes it once.

use inquest_declaration::{Parameter, Shape, ToolDescription, ValueType};
use inquest_engine::{Arguments, StepError, Tool, ToolFuture, Workload};
use inquest_gateway::{Citations, Cited, Reader, SolanaAccount};
use inquest_policies::{Capability, ToolId};
use jiff::Timestamp;
use solana_address::Address;
use solana_sdk_ids::sysvar;

use crate::{
    lookup::key,
    token::{MintState, TokenState},
};

pub(crate) const ADDRESS: Parameter = Parameter::required("address", ValueType::Address, "The account's address");

/// An account and the clock, from one slot.
pub(crate) struct Subject {
    pub(crate) address: Address,
    pub(crate) account: Option<SolanaAccount>,
    pub(crate) clock: Option<Clock>,
    pub(crate) slot: u64,
    pub(crate) cites: Citations,
}

/// The chain's own time, which decides whether a scheduled change is in force.
#[derive(Clone, Copy)]
pub(crate) struct Clock {
    pub(crate) epoch: u64,
    pub(crate) unix_timestamp: i64,
}

/// A tool whose one argument is an address.
pub(crate) fn tool(
    name: &str,
    revision: u32,
    summary: &'static str,
    output: Shape,
    run: fn(Reader, Arguments) -> ToolFuture,
) -> Tool {
    let description = ToolDescription {
        id: ToolId { name: name.into(), version: 1 },
        revision,
        capability: Capability::Solana,
        hosts: &[],
        summary,
        parameters: vec![ADDRESS],
        output,
        least_calls: 1,
        refine: None,
    };
    Tool { description, workload: Workload::Light, run }
}

/// A time of the chain's clock, in words.
pub(crate) fn time(unix_timestamp: i64) -> String {
    Timestamp::from_second(unix_timestamp)
        .map_or_else(|_| format!("Unix time {unix_timestamp}"), |time| time.to_string())
}

impl Subject {
    pub(crate) async fn read(reader: &Reader, arguments: &Arguments) -> Result<Self, StepError> {
        let address = arguments.solana_address(ADDRESS.name)?;
        let clock = key(sysvar::clock::ID);
        let Cited { value, cites } = reader.solana_accounts(vec![address, clock]).await?;
        let [account, clock] = value.accounts.as_slice() else {
            return Err(StepError::citing("the node did not return the two accounts that were asked for", cites));
        };
        let clock = clock.as_ref().and_then(|clock| Clock::parse(&clock.data));
        Ok(Self { address: address.0.into(), account: account.clone(), clock, slot: value.slot, cites })
    }

    /// Its state, for a tool that applies only to mints.
    pub(crate) fn mint(&self) -> Result<MintState<'_>, StepError> {
        match self.account.as_ref().and_then(TokenState::of) {
            Some(TokenState::Mint(state)) => Ok(state),
            _ => Err(self.wrong_kind("a token mint")),
        }
    }

    /// Why a tool for one kind of account has nothing to say of this one.
    pub(crate) fn wrong_kind(&self, kind: &str) -> StepError {
        StepError::citing(format!("{} is not {kind}", self.address), self.cites.clone())
    }

    /// Offers an address that this account holds in the given role.
    pub(crate) fn admit(&self, reader: &Reader, address: Address, role: &str) {
        reader.admit(key(address), format!("the {role} of {}", self.address), &self.cites);
    }
}

impl Clock {
    fn parse(data: &[u8]) -> Option<Self> {
        let ([_slot, _epoch_start, epoch, _leader_schedule_epoch, unix_timestamp], []) = data.as_chunks() else {
            return None;
        };
        Some(Self { epoch: u64::from_le_bytes(*epoch), unix_timestamp: i64::from_le_bytes(*unix_timestamp) })
    }
}
