//! `solana.holders`: how concentrated a token is.

mod census;

use inquest_declaration::{Shape, ValueType};
use inquest_engine::{Arguments, Finding, Output, StepError, Tool, concentration_severity, text};
use inquest_gateway::Reader;
use serde_json::{Value, json};

pub(crate) use self::census::{Census, Held, Holder, HolderKind, spendable};
use crate::{
    lookup::Lookup,
    subject::{self, Subject},
    token::is_wrapped_sol,
};

const CHECK: &str = "solana.holders";
const QUESTION: &str = "Who its largest holders are";
const TOP: usize = 10;
const WHOLE_BPS: u128 = 10_000;
/// The length of a node's list of the largest accounts.
const LISTED_ACCOUNTS: usize = 20;

struct Distribution {
    census: Census,
    supply: u64,
    decimals: u8,
}

pub(crate) fn tool() -> Tool {
    let holders = Shape::list(Shape::record([
        ("address", ValueType::Address.into()),
        ("kind", ValueType::String.into()),
        ("balance", ValueType::Uint256.into()),
        ("share_bps", ValueType::Uint256.into()),
        ("accounts", Shape::list(ValueType::Address)),
    ]));
    let numbers = ["supply", "largest_bps", "top_ten_bps", "pools_bps", "burnt_bps", "known_bps"];
    let others = [("source", ValueType::String.into()), ("holders", holders.clone()), ("apart", holders)];
    let output = Shape::record(numbers.map(|name| (name, ValueType::Uint256.into())).into_iter().chain(others));
    let summary = "Finds a token's largest holders, merged by owner, with pools and burnt tokens apart.";
    subject::tool(CHECK, 1, summary, output, |reader, arguments| Box::pin(run(reader, arguments)))
}

/// Rounded down, and at most the whole.
pub(crate) fn bps(part: u64, whole: u64) -> u64 {
    (u128::from(part) * WHOLE_BPS / u128::from(whole.max(1))).min(WHOLE_BPS) as u64
}

/// As a percentage that is 0% only for nothing.
pub(crate) fn share(part: u64, whole: u64) -> String {
    match bps(part, whole) {
        0 if part > 0 => format!("under {}", text::percent(1)),
        share => text::percent(share),
    }
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let subject = Subject::read(&reader, &arguments).await?;
    let mint = subject.mint()?.base;
    let mut lookup = Lookup::new(&reader, &subject);
    let census = match mint.supply {
        _ if is_wrapped_sol(subject.address) => {
            return Err(lookup.error("wrapped SOL has no supply of which to take shares"));
        }
        0 => Census { holders: Vec::new(), refusal: None },
        _ => Census::take(&mut lookup, subject.address).await?,
    };
    let distribution = Distribution { census, supply: mint.supply, decimals: mint.decimals };
    let value = distribution.data();
    let finding = distribution.finding(&lookup).map(|finding| finding.with_data(value.clone()));
    let gap = distribution.gap(&lookup).map(|gap| Finding::not_checked(CHECK, QUESTION, gap));
    Ok(Output { value, findings: finding.into_iter().chain(gap).collect() })
}

impl Distribution {
    fn top(&self) -> impl Iterator<Item = &Holder> {
        self.census.holders.iter().filter(|holder| holder.kind.is_counted()).take(TOP)
    }

    fn apart(&self) -> impl Iterator<Item = &Holder> {
        self.census.holders.iter().filter(|holder| !holder.kind.is_counted())
    }

    fn largest(&self) -> u64 {
        Holder::total(self.top().take(1))
    }

    fn burnt(&self) -> u64 {
        Holder::total(self.apart().filter(|holder| holder.kind == HolderKind::Burn))
    }

    fn known(&self) -> u64 {
        Holder::total(self.census.holders.iter())
    }

    /// Why a larger holder may have been missed.
    fn gap(&self, lookup: &Lookup<'_>) -> Option<StepError> {
        let unknown = self.supply.saturating_sub(self.known());
        let accounts: usize = self.census.holders.iter().map(|holder| holder.accounts.len()).sum();
        // A short list is all that there is, so the rest is withheld as fees, encrypted, or missing from the node.
        let is_unexplained = accounts < LISTED_ACCOUNTS && unknown > self.largest() && bps(unknown, self.supply) > 0;
        let reason = || {
            format!("the accounts that the node lists leave {} of the supply unexplained", share(unknown, self.supply))
        };
        self.census.refusal.clone().or_else(|| is_unexplained.then(|| lookup.error(reason())))
    }

    /// `None` if tokens exist and none was found.
    fn finding(&self, lookup: &Lookup<'_>) -> Option<Finding> {
        if self.census.holders.is_empty() {
            return (self.supply == 0)
                .then(|| Finding::not_found(CHECK, "Its supply is zero, so it has no holders", &lookup.cites));
        }
        let (largest, top, unburnt) =
            (self.largest(), Holder::total(self.top()), self.supply.saturating_sub(self.burnt()));
        let severity = concentration_severity(bps(largest, unburnt), bps(top, unburnt));
        let part = |amount| share(amount, self.supply);
        let (found, source) = match self.census.refusal {
            Some(_) => (
                " in recent transactions",
                "The node refused the list of holders, so these come from recent transactions",
            ),
            None => ("", "These come from the largest token accounts, of which a node lists 20"),
        };
        let title = match self.top().count() {
            0 => format!("No holder was found{found} but pools and burn addresses"),
            1 => format!("The largest holder{found} has {} of the supply", part(largest)),
            count => format!(
                "The largest holder{found} has {} of the supply, and the top {count} have {}",
                part(largest),
                part(top)
            ),
        };
        let line = |holder: &Holder| {
            let apart = if holder.kind.is_counted() { "" } else { "Not counted: " };
            let merged = if holder.accounts.len() > 1 {
                format!(" in {} accounts", holder.accounts.len())
            } else {
                String::new()
            };
            let amount = text::amount(holder.balance, self.decimals);
            format!(
                "{apart}{} with {}, {}: {amount}{merged}",
                part(holder.balance),
                holder.owner,
                holder.kind.description()
            )
        };
        let finding = Finding::found(CHECK, severity, title, &lookup.cites)
            .with_details(self.top().chain(self.apart()).map(line))
            .with_details([format!("{source}. They account for {} of the supply.", part(self.known()))]);
        Some(finding)
    }

    fn data(&self) -> Value {
        let part = |amount| bps(amount, self.supply);
        let entry = |holder: &Holder| {
            json!({
                "address": holder.owner.to_string(),
                "kind": holder.kind.name(),
                "balance": holder.balance.to_string(),
                "share_bps": part(holder.balance),
                "accounts": holder.accounts.iter().map(|held| held.address.to_string()).collect::<Value>(),
            })
        };
        json!({
            "source": if self.census.refusal.is_some() { "recent_transactions" } else { "largest_accounts" },
            "supply": self.supply.to_string(),
            "largest_bps": part(self.largest()),
            "top_ten_bps": part(Holder::total(self.top())),
            "pools_bps": part(Holder::total(self.apart()).saturating_sub(self.burnt())),
            "burnt_bps": part(self.burnt()),
            "known_bps": part(self.known()),
            "holders": self.top().map(entry).collect::<Value>(),
            "apart": self.apart().map(entry).collect::<Value>(),
        })
    }
}
