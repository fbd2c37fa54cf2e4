//! Plays the log's events again, and holds accounts, keys, grants and credits against what they give.

use std::collections::BTreeMap;

use futures::TryStreamExt as _;
use inquest_evidence::Event;
use serde::{Deserialize, Serialize};

use super::{Problems, compare::Difference};
use crate::{
    AccountChange, GUEST_ACCOUNT, LOCAL_ACCOUNT, NewKey,
    database::{Connection, Statement},
    error::Result,
    rows::GrantRow,
    table::Hash,
};

/// The ledger, added up over all accounts. `granted` is the sum of the other three.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CreditTotals {
    /// Given by the operator, less what was taken back.
    pub granted: i64,
    /// Charged for runs.
    pub spent: i64,
    /// Held for unfinished runs.
    pub reserved: i64,
    /// Free to spend.
    pub balance: i64,
}

/// What holds, each fact under the name by which a problem calls it.
#[derive(Default)]
pub(super) struct Facts(BTreeMap<String, String>);

impl Facts {
    /// What holds in a new store.
    pub(super) fn initial() -> Self {
        let mut facts = Self::default();
        facts.account(LOCAL_ACCOUNT, "run,publish,audit,approve,admin".into());
        facts.account(GUEST_ACCOUNT, String::new());
        facts
    }

    /// Grants of credits only add up, so each is given back to be checked with its page, and not kept.
    pub(super) fn apply(&mut self, leaf: i64, event: &Event) -> Option<GrantRow> {
        let account = &event.account;
        match AccountChange::of(event) {
            Some(AccountChange::Created { scopes, key }) => {
                self.account(account, scopes.join(","));
                self.new_key(account, key);
            }
            Some(AccountChange::ScopesSet { scopes }) => self.account(account, scopes.join(",")),
            Some(AccountChange::KeyCreated { key, .. }) => self.new_key(account, key),
            Some(AccountChange::KeyRevoked { key }) => self.add(revocation(&key)),
            Some(AccountChange::CreditsGranted { amount }) => {
                return Some(GrantRow { leaf, account: account.clone(), amount });
            }
            Some(AccountChange::AuditGranted { auditor }) => self.add(audit_grant(account, &auditor)),
            Some(AccountChange::AuditWithdrawn { auditor }) => drop(self.0.remove(&audit_grant(account, &auditor))),
            Some(AccountChange::ConsentGiven { agent }) => self.add(consent(account, Hash(agent.digest))),
            Some(AccountChange::ConsentWithdrawn { agent }) => {
                drop(self.0.remove(&consent(account, Hash(agent.digest))))
            }
            Some(AccountChange::NamespaceFreed { .. } | AccountChange::TakenDown { .. }) | None => {}
        }
        None
    }

    /// Reports how the tables differ from these facts.
    pub(super) async fn check(mut self, connection: &mut Connection, problems: &mut Problems) -> Result<()> {
        for (name, stored) in Self::stored(connection).await?.0 {
            match self.0.remove(&name) {
                Some(expected) if expected == stored => {}
                Some(_) => problems.add(format!("{name} {}", Difference::Changed)),
                None => problems.add(format!("{name} {}", Difference::Extra)),
            }
        }
        self.0.keys().for_each(|name| problems.add(format!("{name} {}", Difference::Missing)));
        Ok(())
    }

    async fn stored(connection: &mut Connection) -> Result<Self> {
        let mut facts = Self::default();
        let accounts = Statement::new("SELECT id, scopes FROM accounts");
        for (account, scopes) in accounts.all::<(String, String)>(&mut *connection).await? {
            facts.account(&account, scopes);
        }
        let keys = Statement::new("SELECT id, account, hash, scopes, revoked_at FROM keys");
        for (id, account, hash, scopes, revoked_at) in
            keys.all::<(String, String, Hash, Option<String>, Option<i64>)>(&mut *connection).await?
        {
            facts.key(&id, &account, hash, scopes.as_deref());
            revoked_at.into_iter().for_each(|_| facts.add(revocation(&id)));
        }
        let grants = Statement::new("SELECT account, auditor FROM audit_grants");
        for (account, auditor) in grants.all::<(String, String)>(&mut *connection).await? {
            facts.add(audit_grant(&account, &auditor));
        }
        let consents = Statement::new("SELECT account, digest FROM consents");
        for (account, digest) in consents.all::<(String, Hash)>(connection).await? {
            facts.add(consent(&account, digest));
        }
        Ok(facts)
    }

    fn add(&mut self, name: String) {
        self.0.insert(name, String::new());
    }

    fn account(&mut self, account: &str, scopes: String) {
        self.0.insert(format!("the account {account:?}"), scopes);
    }

    fn new_key(&mut self, account: &str, NewKey { id, sha256, scopes }: NewKey) {
        self.key(&id, account, Hash(sha256), scopes.map(|scopes| scopes.join(",")).as_deref());
    }

    fn key(&mut self, id: &str, account: &str, hash: Hash, scopes: Option<&str>) {
        self.0.insert(format!("the key {id:?}"), format!("{account:?} {} {scopes:?}", hash.0));
    }
}

fn revocation(key: &str) -> String {
    format!("the revocation of the key {key:?}")
}

fn audit_grant(account: &str, auditor: &str) -> String {
    format!("the grant of {account:?} to the auditor {auditor:?}")
}

fn consent(account: &str, digest: Hash) -> String {
    format!("the consent of {account:?} to version {}", digest.0)
}

/// Each entry, with the other half of its run's pair and whether the log has that run. `|| ''` keeps the planner from
/// an index by account, through which every entry would walk all of its account's.
const LEDGER: &str = "SELECT l.account, l.kind, l.amount, l.run, o.amount, r.leaf FROM ledger l
    LEFT JOIN ledger o ON o.run = l.run AND o.kind <> l.kind AND o.account || '' = l.account
    LEFT JOIN runs r ON r.id = l.run AND r.account || '' = l.account";

/// Adds up each account's ledger, and holds each charge against its reservation and its run.
pub(super) async fn check_ledger(connection: &mut Connection, problems: &mut Problems) -> Result<CreditTotals> {
    let mut sums: BTreeMap<String, CreditTotals> = BTreeMap::new();
    let mut entries = Statement::new(LEDGER)
        .stream::<(String, String, i64, Option<String>, Option<i64>, Option<i64>)>(&mut *connection);
    while let Some((account, kind, amount, run, other, leaf)) = entries.try_next().await? {
        let mut report =
            |fault| problems.add(format!("run {}: {fault}", run.as_deref().unwrap_or_default().escape_debug()));
        let mut change = CreditTotals { balance: amount, ..CreditTotals::default() };
        match (kind.as_str(), other) {
            ("grant", _) => change.granted = amount,
            ("reserve", None) => {
                change.reserved = amount.saturating_neg();
                leaf.into_iter().for_each(|_| report("it is in the log, and its credits were never settled"));
            }
            ("reserve", Some(refund)) => {
                change.spent = amount.saturating_add(refund).saturating_neg();
                if refund < 0 || change.spent < 0 {
                    report("its charge is not between nothing and what was reserved");
                } else if change.spent > 0 && leaf.is_none() {
                    report("it was charged, and is not in the log");
                }
            }
            (_, None) => report("credits were returned that it never reserved"),
            (_, Some(_)) => {}
        }
        sums.entry(account).or_default().add(&change);
    }
    drop(entries);

    let mut totals = CreditTotals::default();
    let accounts = Statement::new("SELECT id, balance, reserved, spent FROM accounts");
    for (account, balance, reserved, spent) in accounts.all::<(String, i64, i64, i64)>(connection).await? {
        let sum = sums.remove(&account).unwrap_or_default();
        if (sum.balance, sum.reserved, sum.spent) != (balance, reserved, spent) {
            problems.add(format!(
                "the account {account:?} shows {balance} credits, {reserved} reserved and {spent} spent, \
                 but its ledger adds up to {}, {} and {}",
                sum.balance, sum.reserved, sum.spent
            ));
        }
        totals.add(&sum);
    }
    Ok(totals)
}

impl CreditTotals {
    fn add(&mut self, other: &Self) {
        self.granted = self.granted.saturating_add(other.granted);
        self.spent = self.spent.saturating_add(other.spent);
        self.reserved = self.reserved.saturating_add(other.reserved);
        self.balance = self.balance.saturating_add(other.balance);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Location, Store};

    #[tokio::test]
    async fn each_entry_of_the_ledger_is_joined_by_its_run() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&Location::sqlite(folder.path())).await.unwrap();
        let explain = Statement::new(format!("EXPLAIN QUERY PLAN {LEDGER}"));
        let plan: Vec<(i64, i64, i64, String)> = explain.all(&store.pool).await.unwrap();
        assert!(plan[1].3.contains("(run=?)") && plan[2].3.contains("(id=?)"), "{plan:?}");
    }
}
