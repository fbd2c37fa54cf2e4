//! `evm.holders`: how concentrated a token is.

use alloy::primitives::{U256, U512};
use inquest_declaration::{Severity, Shape, ValueType};
use inquest_engine::{Arguments, Finding, Output, StepError, Tool, Workload, concentration_severity, text};
use inquest_gateway::{Citations, Reader};
use serde_json::{Value, json};

use super::{
    History,
    asset::FIELDS,
    distribution::{Candidates, Distribution, Holder, Kind},
    getters::settle,
    survey::Survey,
};
use crate::{
    local::World,
    tools::{ADDRESS, NAMED, describe, naming},
    trade::likely_pools,
};

const CHECK: &str = "evm.holders";
const TOP: usize = 10;
const WHOLE_BPS: u64 = 10_000;

pub(super) fn tool() -> Tool {
    let holders = Shape::list(Shape::record([
        ("address", ValueType::Address),
        ("kind", ValueType::String),
        ("balance", ValueType::Uint256),
        ("balance_multiplied", ValueType::Uint256),
        ("share_bps", ValueType::Uint256),
    ]));
    let numbers = ["total_supply", "largest_bps", "top_ten_bps", "pools_bps", "burnt_bps", "own_bps", "known_bps"];
    let plain = FIELDS.into_iter().chain(numbers.map(|name| (name, ValueType::Uint256)));
    let plain = plain.chain([("is_fungible", ValueType::Boolean)]).map(|(name, value_type)| (name, value_type.into()));
    let output = Survey::shape(plain.chain([("holders", holders.clone()), ("apart", holders)]));
    let summary = "Finds a token's largest holders, with pools and burnt tokens apart.";
    Tool {
        description: describe(CHECK, 2, summary, &[ADDRESS, NAMED], output),
        workload: Workload::Heavy,
        run: |reader, arguments| naming(run, reader, arguments),
    }
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let token = arguments.evm_address("address")?;
    let history = History::of(&reader, token);
    let mut world = World::open(&reader, token, &[]).await?;
    // The balances that need no log are fetched while the logs are under way.
    let likely = Candidates::new(token, likely_pools(reader.network(), token), &History::default());
    settle(&mut world, &reader, |getters| likely.read(getters)).await;
    let history = history.await;

    let candidates = Candidates::new(token, likely_pools(reader.network(), token), &history);
    for holder in &candidates.logged {
        reader.admit(*holder, format!("named by a transfer of {token}"), &history.cites);
    }
    let mut answered = settle(&mut world, &reader, |getters| candidates.read(getters)).await;
    answered.cites.add(&history.cites);
    let Some(distribution) = answered.value.as_ref().map_err(|_| answered.gap())? else {
        return Ok(Output::value(json!({ "token": token.to_string(), "is_fungible": false })));
    };

    let mut survey = Survey::new(CHECK, &history, "Transfers", "Other holders");
    survey.add_unread("The balance of", distribution.unread.iter().copied(), &answered);
    if history.gap().is_none() && distribution.may_hide_the_largest() {
        let what = format!("Who holds {} of the supply", distribution.percent(distribution.unknown()));
        survey.add_gap(&what, StepError::citing("the largest holders by its events do not", answered.cites.clone()));
    }
    Ok(survey.conclude(distribution.finding(&answered.cites), answered.method(), distribution.data()))
}

impl Distribution {
    /// The largest of those that count towards concentration.
    fn top(&self) -> impl Iterator<Item = &Holder> {
        self.holders.iter().filter(|holder| holder.kind.is_counted()).take(TOP)
    }

    fn apart(&self) -> impl Iterator<Item = &Holder> {
        self.holders.iter().filter(|holder| !holder.kind.is_counted())
    }

    fn largest(&self) -> U256 {
        total(self.top().take(1))
    }

    fn held_by(&self, kinds: &[Kind]) -> U256 {
        total(self.holders.iter().filter(|holder| kinds.contains(&holder.kind)))
    }

    fn unknown(&self) -> U256 {
        self.supply.saturating_sub(total(self.holders.iter()))
    }

    /// Whether the part of the supply that was not found could be one balance, larger than any that was.
    fn may_hide_the_largest(&self) -> bool {
        self.unknown() > self.largest() && bps(self.unknown(), self.supply) > 0
    }

    fn percent(&self, part: U256) -> String {
        match bps(part, self.supply) {
            0 if !part.is_zero() => format!("under {}", text::percent(1)),
            share => text::percent(share),
        }
    }

    fn finding(&self, cites: &Citations) -> Finding {
        let (largest, top, burnt) = (self.largest(), total(self.top()), self.held_by(&[Kind::Burn]));
        let unburnt = self.supply.saturating_sub(burnt);
        let severity = concentration_severity(bps(largest, unburnt), bps(top, unburnt));
        let unburnt_held = total(self.holders.iter().filter(|holder| holder.kind != Kind::Burn));
        let claimed = self.held_by(&[Kind::ClaimedPool]);

        let (severity, title) = if bps(unburnt_held, self.supply) > WHOLE_BPS {
            (Severity::High, "Its balances add up to more than the supply that it states".to_owned())
        } else if self.supply.is_zero() {
            (severity, "It states a supply of zero".to_owned())
        } else if self.may_hide_the_largest() {
            let found = (!largest.is_zero()).then(|| format!("; the largest one found has {}", self.percent(largest)));
            let unknown = self.percent(self.unknown());
            (severity, format!("The holders of {unknown} of the supply are unknown{}", found.unwrap_or_default()))
        } else {
            let counted = match self.top().count() {
                0 => "No holder was found but pools, burn addresses and the token itself".to_owned(),
                1 => format!("The largest holder has {} of the supply", self.percent(largest)),
                count => {
                    let (largest, top) = (self.percent(largest), self.percent(top));
                    format!("The largest holder has {largest} of the supply, and the top {count} found have {top}")
                }
            };
            let doubt =
                (claimed > largest).then(|| format!(", beside {} in pools of no known factory", self.percent(claimed)));
            (severity, counted + &doubt.unwrap_or_default())
        };
        let line = |holder: &Holder| {
            let Holder { address, balance, kind } = *holder;
            let apart = if kind.is_counted() { "" } else { "Not counted: " };
            let (share, amount) = (self.percent(balance), self.asset.amount(balance));
            format!("{apart}{share} with {address}, {}: {amount}", kind.description())
        };
        let of_unburnt = (!burnt.is_zero() && !largest.is_zero()).then(|| {
            format!("The largest holder found has {} of what is not burnt", text::percent(bps(largest, unburnt)))
        });
        let known = format!("The balances read account for {} of the supply", self.percent(total(self.holders.iter())));
        Finding::found(CHECK, severity, title, cites)
            .with_details(self.top().chain(self.apart()).map(line))
            .with_details(of_unburnt.into_iter().chain([known]))
    }

    fn data(&self) -> Value {
        let share = |part| bps(part, self.supply);
        let entry = |holder: &Holder| {
            json!({
                "address": holder.address.to_string(),
                "kind": holder.kind.name(),
                "balance": holder.balance.to_string(),
                "balance_multiplied": self.asset.multiplied(holder.balance),
                "share_bps": share(holder.balance),
            })
        };
        self.asset.data(json!({
            "is_fungible": true,
            "total_supply": self.supply.to_string(),
            "largest_bps": share(self.largest()),
            "top_ten_bps": share(total(self.top())),
            "pools_bps": share(self.held_by(&[Kind::Pool, Kind::ClaimedPool])),
            "burnt_bps": share(self.held_by(&[Kind::Burn])),
            "own_bps": share(self.held_by(&[Kind::Token])),
            "known_bps": share(total(self.holders.iter())),
            "holders": self.top().map(entry).collect::<Vec<_>>(),
            "apart": self.apart().map(entry).collect::<Vec<_>>(),
        }))
    }
}

fn total<'h>(holders: impl Iterator<Item = &'h Holder>) -> U256 {
    holders.map(|holder| holder.balance).fold(U256::ZERO, U256::saturating_add)
}

/// Rounded down, and bounded so that JSON readers keep it exact. Any part of nothing is more than the whole.
fn bps(part: U256, whole: U256) -> u64 {
    let share =
        U512::from(part) * U512::from(WHOLE_BPS + u64::from(whole.is_zero())) / U512::from(whole.max(U256::ONE));
    share.saturating_to::<u32>().into()
}
