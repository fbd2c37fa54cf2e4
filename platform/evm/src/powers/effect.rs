//! What a call did to the token and its holders.

use alloy::primitives::Address;

use super::{scenario::Move, stage::Stage};
use crate::local::Message;

/// Reflection and rounding move a measured fee by this much.
pub(super) const FEE_NOISE_BPS: u64 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Kind {
    Mint,
    Seize,
    Restrict,
    Fee,
    Upgrade,
}

/// Scenarios are named by their position among the baselines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    /// The supply, or the sum of these balances, rose.
    Mint { holders: Vec<Address> },
    /// This holder's balance fell.
    Take { holder: Address },
    /// This spender got an allowance over the victim's tokens.
    Approve { spender: Address },
    /// A scenario that worked no longer does.
    Block { baseline: usize, how: String },
    /// A scenario that is switched off now works.
    Open { baseline: usize },
    /// A scenario's fee rose.
    Fee { baseline: usize, bps: u64 },
    /// This probe reaches code of the caller's choice.
    Redirect { probe: Message },
    /// The call itself ran such code on the token's storage.
    Delegate,
}

impl Effect {
    pub(super) fn kind(&self) -> Kind {
        match self {
            Self::Mint { .. } => Kind::Mint,
            Self::Take { .. } | Self::Approve { .. } => Kind::Seize,
            Self::Block { .. } | Self::Open { .. } => Kind::Restrict,
            Self::Fee { .. } => Kind::Fee,
            Self::Redirect { .. } | Self::Delegate => Kind::Upgrade,
        }
    }

    /// Orders effects of one kind, the gravest highest.
    pub(super) fn weight(&self, stage: &Stage) -> u64 {
        let kind_of = |baseline: &usize| stage.baselines.working.get(*baseline).map(|baseline| baseline.scenario.kind);
        match self {
            Self::Fee { bps, .. } => *bps,
            Self::Block { baseline, .. } if matches!(kind_of(baseline), Some(Move::LargeSale | Move::SecondSale)) => 0,
            Self::Take { holder } if *holder != stage.cast.victim => 0,
            Self::Open { .. } | Self::Approve { .. } | Self::Delegate => 1,
            Self::Block { baseline, .. } if kind_of(baseline) != Some(Move::Transfer) => 2,
            _ => 3,
        }
    }
}
