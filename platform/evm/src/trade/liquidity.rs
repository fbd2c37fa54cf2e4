//! How deep a pool is, and who can empty it.

use std::collections::BTreeSet;

use alloy::{
    primitives::{Address, U256},
    sol,
    sol_types::SolEvent,
};
use inquest_declaration::Severity;
use inquest_engine::{Finding, text};
use inquest_gateway::{BlockSelector, Citations, LogFilter, LogStart, Reader, address_in_word};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    exchanges::with_role,
    market::{Market, basis_points, holding},
    pool::Origin,
    search::{MAX_LOG_PAGES, RECENT_BLOCKS},
};
use crate::{
    control::{BURN_ADDRESSES, is_nobody, safe::getThresholdCall},
    local::{Cell, Lab, State, World},
    standards::{Erc20, Ownable},
    tools::delegate_of,
};

pub(super) const CHECK: &str = "evm.liquidity";
/// With this share out of reach, the pool is called burnt or locked.
const SECURED_BPS: u16 = 9500;
/// Withdrawing this share moves every holder's price.
const MAJOR_BPS: u16 = 5000;
/// A token keeps its deployer and its tax wallet in its first slots, and one of them usually has the shares.
const SEARCHED_SLOTS: u8 = 32;
const MAX_LOCKS: u8 = 16;
/// How many of the accounts that got the most shares lately are asked for their balance.
const MAX_RECIPIENTS: usize = 32;

sol! {
    // UNCX's locker on Ethereum.
    function getNumLocksForToken(address pool) returns (uint256);
    function tokenLocks(address pool, uint256 index)
        returns (uint256 since, uint256 amount, uint256 initial, uint256 until, uint256 id, address owner);
}

/// One pool's liquidity.
#[derive(Debug)]
pub(super) struct Liquidity {
    market: Market,
    /// Empty where liquidity is in positions, which cannot be listed.
    stakes: Vec<Stake>,
}

/// A part of a pool's shares.
#[derive(Debug)]
struct Stake {
    holder: Address,
    bps: u16,
    custody: Custody,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Custody {
    Burnt,
    /// `until` is known only for some lockers.
    Locked {
        locker: String,
        until: Option<u64>,
    },
    /// In a wallet or a multisig, or in a lock that has ended.
    Withdrawable,
    /// In a contract that may or may not let them go.
    Unknown,
}

impl Liquidity {
    pub(super) fn read(lab: &mut Lab<'_>, market: &Market) -> Self {
        let stakes = if market.pool.has_shares() { stakes(lab, market, &[]) } else { Vec::new() };
        Self { market: market.clone(), stakes }
    }

    /// If the holders of many shares are missing, looks among those who got shares lately. A failure leaves them unknown.
    pub(super) async fn trace_holders(&mut self, reader: &Reader, world: &mut World, cites: &mut Citations) {
        let Self { market, stakes: known } = self;
        let traced: u32 = known.iter().map(|stake| u32::from(stake.bps)).sum();
        if !market.pool.has_shares() || market.is_shallow() || traced >= SECURED_BPS.into() {
            return;
        }
        let filter = LogFilter {
            addresses: vec![market.pool.address],
            topics: vec![vec![Erc20::Transfer::SIGNATURE_HASH]],
            start: LogStart::Last(RECENT_BLOCKS),
            end: BlockSelector::Pinned,
            max_pages: MAX_LOG_PAGES,
        };
        let Ok(logs) = reader.logs(filter).await else { return };
        let logs = &logs.noted_in(cites).logs;
        let mut transfers: Vec<_> =
            logs.iter().filter_map(|log| Erc20::Transfer::decode_raw_log(&log.topics, &log.data).ok()).collect();
        transfers.sort_by_key(|transfer| std::cmp::Reverse(transfer.amount));
        let mut seen = BTreeSet::new();
        let recipients = transfers.iter().map(|transfer| transfer.to).filter(|to| seen.insert(*to));
        let recipients: Vec<_> = recipients.take(MAX_RECIPIENTS).collect();
        if !recipients.is_empty()
            && let Ok(found) = world.settle(|lab| stakes(lab, market, &recipients)).await
        {
            *known = found.noted_in(cites);
        }
    }

    /// `others` are all the token's pools.
    pub(super) fn finding(&self, others: &[Market], cites: &Citations) -> Finding {
        let share = |is_counted: fn(&Custody) -> bool| {
            let counted = self.stakes.iter().filter(|stake| is_counted(&stake.custody));
            counted.fold(0_u16, |sum, stake| sum.saturating_add(stake.bps)).min(10_000)
        };
        let burnt = share(|custody| *custody == Custody::Burnt);
        let locked = share(|custody| matches!(custody, Custody::Locked { .. }));
        let free = share(|custody| *custody == Custody::Withdrawable);
        let unknown = 10_000_u16.saturating_sub(burnt + locked + free);
        let Market { pool, quote, depth, .. } = &self.market;
        let percent = text::percent;
        let (status, severity, verdict) = if !pool.has_shares() {
            ("unknown", Severity::Low, "who can withdraw it is not known".to_owned())
        } else if self.market.is_shallow() {
            ("empty", Severity::High, "that is too little to trade on".to_owned())
        } else if burnt >= SECURED_BPS {
            ("burnt", Severity::Info, format!("{} of the liquidity is burnt", percent(burnt)))
        } else if burnt + locked >= SECURED_BPS {
            let state = if burnt == 0 { "in a locker" } else { "burnt or in a locker" };
            // A lock whose end was not read may be over.
            let dated = share(|custody| matches!(custody, Custody::Locked { until: Some(_), .. }));
            let (severity, doubt) = if burnt + dated >= SECURED_BPS {
                (Severity::Info, "")
            } else {
                (Severity::Low, ", for a time that is not known")
            };
            (
                "locked",
                severity,
                format!("{} of the liquidity is {state}{doubt}", percent((burnt + locked).min(10_000))),
            )
        } else if free >= unknown.min(10_000 - SECURED_BPS) {
            let severity = if free >= MAJOR_BPS { Severity::High } else { Severity::Medium };
            ("withdrawable", severity, format!("{} of the liquidity can be withdrawn at any time", percent(free)))
        } else {
            let severity = if unknown >= MAJOR_BPS { Severity::Medium } else { Severity::Low };
            (
                "unknown",
                severity,
                format!("{} of the liquidity is neither burnt nor in a known locker", percent(unknown)),
            )
        };
        let has = if pool.has_shares() { "holds" } else { "has a depth of" };
        let title = format!("The {} pool {has} {}, and {verdict}", pool.exchange, quote.rough_amount(*depth));

        let mut details = vec![format!("The pool is {}", pool.name())];
        details.extend(self.stakes.iter().map(Stake::words));
        if !pool.has_shares() {
            details.push("Its liquidity is in positions that cannot be listed, and its depth is an estimate at the current price".into());
        } else if unknown > 0 {
            details.push(format!("Whether {} of it can be withdrawn is not known", percent(unknown)));
        }
        if let Origin::Launchpad(launchpad) = pool.origin {
            details.push(format!("It was found through {launchpad}"));
        }
        let shares = |bps: u16| pool.has_shares().then_some(bps);
        let data = json!({
            "pool": pool.name(),
            "quote": pool.quote.to_string(),
            "depth": depth.to_string(),
            "status": status,
            "burnt_bps": shares(burnt),
            "locked_bps": shares(locked),
            "withdrawable_bps": shares(free),
            "holders": self.stakes.iter().map(Stake::to_json).collect::<Vec<_>>(),
            "pools": others.iter().map(Market::to_json).collect::<Vec<_>>(),
        });
        Finding::found(CHECK, severity, title, cites).with_details(details).with_data(data)
    }
}

impl Stake {
    fn words(&self) -> String {
        let (share, holder) = (text::percent(self.bps), self.holder);
        match &self.custody {
            Custody::Burnt => format!("{share} is burnt at {holder}"),
            Custody::Locked { locker, until: None } => {
                format!("{share} is in {locker}; its end was not read, and may have passed")
            }
            Custody::Locked { locker, until: Some(until) } => {
                let end = i64::try_from(*until).ok().and_then(|seconds| Timestamp::from_second(seconds).ok());
                end.map_or_else(
                    || format!("{share} is in {locker} for good"),
                    |end| format!("{share} is in {locker} until {end}"),
                )
            }
            Custody::Withdrawable => format!("{share} can be withdrawn by {holder}"),
            Custody::Unknown => format!("{share} is held by the contract {holder}"),
        }
    }

    fn to_json(&self) -> Value {
        let (status, until) = match self.custody {
            Custody::Burnt => ("burnt", None),
            Custody::Locked { until, .. } => ("locked", until),
            Custody::Withdrawable => ("withdrawable", None),
            Custody::Unknown => ("unknown", None),
        };
        json!({ "address": self.holder.to_string(), "bps": self.bps, "status": status, "until": until.map(|until| until.to_string()) })
    }
}

fn stakes(lab: &mut Lab<'_>, Market { pool, .. }: &Market, recipients: &[Address]) -> Vec<Stake> {
    let pinned = State::pinned();
    let supply = lab.view(&pinned, pool.address, &Erc20::totalSupplyCall {}).unwrap_or_default();
    let lockers = with_role(lab.network(), "liquidity_locker");
    let mut suspects: BTreeSet<_> =
        BURN_ADDRESSES.iter().chain(&lockers).chain(recipients).copied().chain([pool.token]).collect();
    suspects.extend(lab.view(&pinned, pool.token, &Ownable::ownerCall {}));
    for slot in (0..SEARCHED_SLOTS).map(U256::from) {
        // An address often shares its slot with flags, on either side.
        let word = lab.slot(&pinned, Cell { address: pool.token, slot });
        let shifted = [word, word >> 8].map(|word: U256| Address::from_word(word.into()).into_word());
        suspects.extend(shifted.iter().filter_map(address_in_word));
    }
    let mut stakes = Vec::new();
    for holder in suspects {
        let shares = holding(lab, &pinned, pool.address, holder).unwrap_or_default();
        let parts = if shares.is_zero() {
            Vec::new()
        } else if is_nobody(holder) {
            vec![(holder, shares, Custody::Burnt)]
        } else if lockers.contains(&holder) {
            locks(lab, holder, pool.address, shares)
        } else {
            let code = lab.code(&pinned, holder);
            let is_wallet = code.is_empty()
                || delegate_of(&code).is_some()
                || lab.view(&pinned, holder, &getThresholdCall {}).is_some_and(|signers| !signers.is_zero());
            vec![(holder, shares, if is_wallet { Custody::Withdrawable } else { Custody::Unknown })]
        };
        stakes.extend(parts.into_iter().map(|(holder, shares, custody)| Stake {
            holder,
            bps: basis_points(shares, supply),
            custody,
        }));
    }
    stakes.retain(|stake| stake.bps > 0);
    stakes.sort_by_key(|stake| std::cmp::Reverse(stake.bps));
    stakes
}

/// Splits a locker's shares into its locks, as far as it lists them.
fn locks(lab: &mut Lab<'_>, locker: Address, pool: Address, mut shares: U256) -> Vec<(Address, U256, Custody)> {
    let label = lab.network().label(locker.into()).unwrap_or_default();
    let locked = |until| Custody::Locked { locker: label.to_owned(), until };
    let count = lab.view(&State::pinned(), locker, &getNumLocksForTokenCall { pool }).unwrap_or_default();
    let mut parts = Vec::new();
    for index in (0..count.saturating_to::<u8>().min(MAX_LOCKS)).map(U256::from) {
        if let Some(lock) = lab.view(&State::pinned(), locker, &tokenLocksCall { pool, index }) {
            let (amount, until) = (lock.amount.min(shares), lock.until.saturating_to::<u64>());
            shares -= amount;
            let has_ended = until <= lab.header().timestamp;
            parts.push(if has_ended {
                (lock.owner, amount, Custody::Withdrawable)
            } else {
                (locker, amount, locked(Some(until)))
            });
        }
    }
    parts.push((locker, shares, locked(None)));
    parts
}
