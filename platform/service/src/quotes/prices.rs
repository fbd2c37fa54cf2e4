//! `[prices]` in `config.toml`.

use std::time::Duration;

use inquest_declaration::Declaration;
use inquest_policies::Span;
use inquest_store::{LOCAL_ACCOUNT, MAX_CREDITS, Reservation};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Caller, Service};

const QUOTE_LIFETIME: Duration = Duration::from_secs(600);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct PricesEntry {
    run: u32,
    call: u32,
    quote_lifetime: Option<Span>,
}

/// What a run is charged, in the operator's credits.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Prices {
    /// For the run itself.
    pub run: u64,
    /// For each call in its report's `usage`.
    pub call: u64,
}

impl PricesEntry {
    pub(super) fn quote_lifetime(&self) -> Duration {
        self.quote_lifetime.map_or(QUOTE_LIFETIME, |span| span.0)
    }
}

impl Service {
    /// The most that one run can cost this caller.
    pub fn max_credits(&self, caller: &Caller, declaration: &Declaration) -> u64 {
        self.price(caller, declaration).map_or(0, |reservation| reservation.credits)
    }

    /// What a run would reserve at today's prices; `None` if it is free. The operator and guests pay nothing.
    pub(super) fn price(&self, caller: &Caller, declaration: &Declaration) -> Option<Reservation> {
        let PricesEntry { run, call, .. } = self.config.prices;
        if (run, call) == (0, 0) || caller.is_guest() || caller.account() == LOCAL_ACCOUNT {
            return None;
        }
        let (account, per_run, per_call) = (caller.account().to_owned(), run.into(), call.into());
        let unlimited = Reservation { account, quote: None, credits: MAX_CREDITS, per_run, per_call };
        let credits = unlimited.charge(self.max_calls(declaration));
        (credits > 0).then_some(Reservation { credits, ..unlimited })
    }

    /// The gateway refuses a call past its tool's limit, the declaration's or the operator's.
    pub(super) fn max_calls(&self, Declaration { permissions, .. }: &Declaration) -> u32 {
        let of_tools = permissions.tools.values().map(|tool| tool.max_calls).fold(0, u32::saturating_add);
        of_tools.min(self.policy.cap(permissions.limits).calls)
    }
}
