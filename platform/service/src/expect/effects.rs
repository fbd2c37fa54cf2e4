//! What an inspection's findings say that a transaction does.

use alloy::primitives::U256;
use indexmap::IndexMap;
use inquest_engine::{FindingOrigin, Outcome, Report, ReportFinding, text};
use inquest_evidence::Status;
use inquest_policies::{Address, Family};
use serde::Deserialize;
use serde_json::Value;

pub(super) struct Effects {
    pub(super) family: Family,
    pub(super) sender: Option<Address>,
    /// Those of a Solana transaction.
    pub(super) signers: Vec<Address>,
    pub(super) has_high_fee: bool,
    /// The result's title, if the transaction fails.
    pub(super) failure: Option<String>,
    pub(super) seen: Vec<Effect>,
    /// Whether there can be no other effects than those seen.
    pub(super) is_whole: bool,
}

pub(super) struct Effect {
    /// `None` if the finding names no address, as for an account whose owner is unknown.
    pub(super) party: Option<Address>,
    pub(super) act: Act,
}

pub(super) enum Act {
    Loses(Amount),
    Gains(Amount),
    Approves(Option<Address>, Amount),
    PaysFee(Amount),
    Changes { what: String, to: String },
}

#[derive(Clone)]
pub(super) struct Amount {
    /// `None` is the native coin.
    pub(super) token: Option<Address>,
    pub(super) token_id: Option<U256>,
    pub(super) base_units: U256,
    pub(super) is_unlimited: bool,
    pub(super) decimals: Option<u8>,
    pub(super) symbol: Option<String>,
}

/// An entry of `*.tx.changes`, or the data of `*.tx.approval`.
#[derive(Deserialize)]
struct Entry {
    #[serde(alias = "owner")]
    party: Option<String>,
    spender: Option<String>,
    asset: String,
    token_id: Option<U256>,
    amount: Option<String>,
    decimals: Option<u8>,
    symbol: Option<String>,
    #[serde(default)]
    unlimited: bool,
    #[serde(default)]
    is_fee: bool,
}

impl Effects {
    pub(super) fn of(report: &Report, family: Family, sender: Option<Address>) -> Self {
        let mut effects = Self {
            family,
            sender,
            signers: Vec::new(),
            has_high_fee: false,
            failure: None,
            seen: Vec::new(),
            is_whole: report.status == Status::Complete,
        };
        for finding in report.findings.iter().filter(|finding| finding.origin == FindingOrigin::Tool) {
            let Some((_, topic)) = finding.check.split_once(".tx.") else { continue };
            // What cannot be read must never count as nothing.
            if finding.outcome == Outcome::Found && effects.add(topic, finding).is_none() {
                effects.is_whole = false;
            }
        }
        // A mined transaction's input does not say whose it is. Among several signers, its author picks who pays.
        let payer = effects.seen.iter().find(|effect| matches!(effect.act, Act::PaysFee(_)));
        effects.sender =
            effects.sender.or(payer.and_then(|effect| effect.party).filter(|_| effects.signers.len() <= 1));
        effects
    }

    fn add(&mut self, topic: &str, finding: &ReportFinding) -> Option<()> {
        let data = &finding.data;
        match topic {
            "result" => {
                self.failure = (data.get("success")? != true).then(|| finding.title.clone());
                self.sender = self.sender.or(address(data.get("from").and_then(Value::as_str)));
                let accounts = data.get("accounts").and_then(Value::as_array).into_iter().flatten();
                let signers = accounts.filter(|account| account.get("signer") == Some(&Value::Bool(true)));
                self.signers = signers.filter_map(|account| address(account.get("address")?.as_str())).collect();
            }
            "warning" => self.has_high_fee |= data.get("kind")? == "high_fee",
            "changes" => self.add_changes(Vec::deserialize(data.get("changes")?).ok()?)?,
            "approval" => {
                let entry = Entry::deserialize(data).ok()?;
                self.add_approval(address(entry.party.as_deref()), address(entry.spender.as_deref()), entry.amount()?);
            }
            "control" => {
                let act =
                    Act::Changes { what: data.get("what")?.as_str()?.into(), to: text::shown(data.get("after")?) };
                self.seen.push(Effect { party: address(data.get("address")?.as_str()), act });
            }
            _ => {}
        }
        Some(())
    }

    /// Sums what one spender may take of one owner's asset, so that a bound cannot be passed in parts.
    fn add_approval(&mut self, party: Option<Address>, spender: Option<Address>, amount: Amount) {
        for effect in self.seen.iter_mut().filter(|effect| effect.party == party) {
            if let Act::Approves(earlier, total) = &mut effect.act
                && (*earlier, total.token, total.token_id) == (spender, amount.token, amount.token_id)
            {
                total.base_units = total.base_units.saturating_add(amount.base_units);
                total.is_unlimited |= amount.is_unlimited;
                return;
            }
        }
        self.seen.push(Effect { party, act: Act::Approves(spender, amount) });
    }

    /// Nets each party's entries for one asset, so that a bound cannot be passed in parts.
    fn add_changes(&mut self, entries: Vec<Entry>) -> Option<()> {
        let mut totals = IndexMap::<_, (Amount, U256, U256)>::new();
        for entry in &entries {
            let amount = entry.amount()?;
            let key = (entry.party.as_deref(), amount.token, amount.token_id, entry.is_fee);
            let (_, lost, gained) = totals.entry(key).or_insert((amount.clone(), U256::ZERO, U256::ZERO));
            let total = if entry.amount.as_ref()?.starts_with('-') { lost } else { gained };
            *total = total.checked_add(amount.base_units)?;
        }
        for ((party, _, _, is_fee), (amount, lost, gained)) in totals {
            let amount = Amount { base_units: lost.abs_diff(gained), ..amount };
            let act = match (is_fee, lost > gained) {
                (true, _) if lost >= gained => Act::PaysFee(amount),
                (true, _) => continue,
                _ if lost == gained => continue,
                (false, true) => Act::Loses(amount),
                (false, false) => Act::Gains(amount),
            };
            self.seen.push(Effect { party: address(party), act });
        }
        Some(())
    }
}

impl Entry {
    fn amount(&self) -> Option<Amount> {
        Some(Amount {
            token: if self.asset == "native" { None } else { Some(self.asset.parse().ok()?) },
            token_id: self.token_id,
            base_units: match &self.amount {
                _ if self.unlimited => U256::MAX,
                amount => amount.as_ref()?.trim_start_matches(['-', '+']).parse().ok()?,
            },
            is_unlimited: self.unlimited,
            decimals: self.decimals,
            symbol: self.symbol.clone(),
        })
    }
}

fn address(text: Option<&str>) -> Option<Address> {
    text?.parse().ok()
}
