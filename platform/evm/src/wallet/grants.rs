//! The kinds of approval: how each is logged, and how the current state confirms it.

use alloy::{
    primitives::{Address, B256, U160, U256},
    sol,
    sol_types::{SolCall, SolEvent},
};
use jiff::Timestamp;

use super::getters::{Getters, Unread};
use crate::standards::Erc20;

sol! {
    interface Nft {
        function ownerOf(uint256 id);
        function getApproved(uint256 id);
        function isApprovedForAll(address owner, address operator);
        event ApprovalForAll(address indexed owner, address indexed operator, bool approved);
    }
    interface Permit2 {
        function allowance(address owner, address token, address spender)
            returns (uint160 amount, uint48 expiration, uint48 nonce);
        event Approval(address indexed owner, address indexed token, address indexed spender, uint160 amount, uint48 expiration);
        event Permit(address indexed owner, address indexed token, address indexed spender, uint160 amount, uint48 expiration, uint48 nonce);
    }
}

/// The first topics of every approval. The second is always the owner. One NFT's shares its first with ERC-20's.
pub(crate) const EVENTS: [B256; 4] = [
    Erc20::Approval::SIGNATURE_HASH,
    Nft::ApprovalForAll::SIGNATURE_HASH,
    Permit2::Approval::SIGNATURE_HASH,
    Permit2::Permit::SIGNATURE_HASH,
];

/// Something that the owner may have approved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Candidate {
    pub(crate) token: Address,
    pub(crate) way: Way,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Way {
    Erc20 { spender: Address },
    Nft { id: U256 },
    NftForAll { spender: Address },
    Permit2 { permit2: Address, spender: Address },
}

/// An approval that the pinned block confirms.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grant {
    pub(crate) token: Address,
    pub(crate) spender: Address,
    pub(crate) reach: Reach,
}

/// What a spender may take.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Reach {
    Erc20 {
        amount: U256,
    },
    Nft {
        id: U256,
    },
    NftForAll,
    /// Permit2 can pass on only what the token lets it take: without that, it `is_dormant`.
    Permit2 {
        amount: U256,
        expiration: u64,
        is_dormant: bool,
    },
}

impl Candidate {
    /// What a log says was approved. Anyone can emit any log, so it proves nothing.
    pub(crate) fn of(emitter: Address, topics: &[B256], permit2: Option<Address>) -> Option<Self> {
        let address = |topic: &B256| Address::from_word(*topic);
        let (token, way) = match topics {
            [Erc20::Approval::SIGNATURE_HASH, _, spender] => (emitter, Way::Erc20 { spender: address(spender) }),
            [Erc20::Approval::SIGNATURE_HASH, _, to, id] if !to.is_zero() => (emitter, Way::Nft { id: (*id).into() }),
            [Nft::ApprovalForAll::SIGNATURE_HASH, _, to] => (emitter, Way::NftForAll { spender: address(to) }),
            [_, _, token, spender] if Some(emitter) == permit2 => {
                (address(token), Way::Permit2 { permit2: emitter, spender: address(spender) })
            }
            _ => return None,
        };
        Some(Self { token, way })
    }

    /// The approval, if it is live.
    pub(crate) fn confirm(self, getters: &mut Getters<'_, '_>, owner: Address) -> Result<Option<Grant>, Unread> {
        let token = self.token;
        let live = match self.way {
            Way::Erc20 { spender } => {
                let amount = getters.amount(token, &Erc20::allowanceCall { owner, spender })?;
                (!amount.is_zero()).then_some((spender, Reach::Erc20 { amount }))
            }
            Way::Nft { id } => {
                let holder = getters.address(token, &Nft::ownerOfCall { id });
                let spender = getters.address(token, &Nft::getApprovedCall { id })?;
                spender.zip((holder? == Some(owner)).then_some(Reach::Nft { id }))
            }
            Way::NftForAll { spender } => {
                let answer = getters.amount(token, &Nft::isApprovedForAllCall { owner, operator: spender })?;
                (!answer.is_zero()).then_some((spender, Reach::NftForAll))
            }
            Way::Permit2 { permit2, spender } => {
                let answer = getters.bytes(permit2, &Permit2::allowanceCall { owner, token, spender })?;
                let now = getters.lab.header().timestamp;
                let entry = Permit2::allowanceCall::abi_decode_returns(&answer).ok();
                entry.filter(|entry| !entry.amount.is_zero() && entry.expiration.to::<u64>() >= now).map(|entry| {
                    let behind = getters.number(token, &Erc20::allowanceCall { owner, spender: permit2 });
                    let (amount, expiration) = (U256::from(entry.amount), entry.expiration.to());
                    (spender, Reach::Permit2 { amount, expiration, is_dormant: behind == Ok(Some(U256::ZERO)) })
                })
            }
        };
        Ok(live.map(|(spender, reach)| Grant { token, spender, reach }))
    }
}

impl Reach {
    pub(crate) fn kind(self) -> &'static str {
        match self {
            Self::Erc20 { .. } => "erc20",
            Self::Nft { .. } => "nft",
            Self::NftForAll => "nft_for_all",
            Self::Permit2 { .. } => "permit2",
        }
    }

    pub(crate) fn amount(self) -> Option<U256> {
        match self {
            Self::Erc20 { amount } | Self::Permit2 { amount, .. } => Some(amount),
            Self::Nft { .. } | Self::NftForAll => None,
        }
    }

    /// Some tokens count an unlimited allowance down, or keep it in 96 bits, so the whole supply is the measure.
    pub(crate) fn is_unlimited(self, supply: Option<U256>) -> bool {
        let endless = U256::from(U160::MAX);
        let bar = supply.filter(|supply| !supply.is_zero()).map_or(endless, |supply| supply.min(endless));
        matches!(self, Self::NftForAll) || self.amount().is_some_and(|amount| amount >= bar)
    }
}

/// An approval's end, as words to append. There are none for "never", which is beyond the calendar.
pub(crate) fn until(expiration: u64) -> String {
    let end = i64::try_from(expiration).ok().and_then(|seconds| Timestamp::from_second(seconds).ok());
    end.map(|end| end.strftime(" until %Y-%m-%d %H:%M UTC").to_string()).unwrap_or_default()
}
