//! Checks that each leaf's record is stored with all that it commits to, and that the index rows agree with it.

use std::collections::{BTreeSet, HashMap, HashSet};

use inquest_evidence::{Digest, LeafKind, pinned_modules};

use super::{
    Audit, Facts, Page, PageLeaf, Problems,
    compare::compare,
    page::{Record, Records},
};
use crate::{
    bodies::{Bodies, BodyFault, Kept},
    database::Connection,
    error::Result,
    retention,
    rows::{BodyKey, ExpiryRow, GrantRow, HoldRow, IndexRows},
    table::{self, Hash},
};

/// What a page's records say should be stored.
#[derive(Default)]
struct Expected {
    index: IndexRows,
    /// Each leaf's modules, which have no rows.
    modules: Vec<(i64, Digest)>,
    grants: Vec<GrantRow>,
    expiries: Vec<ExpiryRow>,
    holds: Vec<HoldRow>,
    /// The leaves of the runs whose report and replies may be gone.
    expired: HashSet<i64>,
    /// What to call each leaf. `None` if its record is unreadable, so that nothing is known of its rows.
    names: HashMap<i64, Option<String>>,
}

pub(super) async fn check(
    connection: &mut Connection,
    page: &Page,
    records: Records,
    changed_bodies: &BTreeSet<Digest>,
    facts: &mut Facts,
    audit: &mut Audit,
    problems: &mut Problems,
) -> Result<()> {
    let mut expected = Expected::default();
    for (leaf, record) in page.leaves.iter().zip(records) {
        let kind = LeafKind::from_name(&leaf.row.kind);
        audit.leaves += 1;
        audit.runs += u64::from(kind == Some(LeafKind::Run));
        audit.publications += u64::from(kind == Some(LeafKind::Publication));
        audit.amendments += u64::from(kind == Some(LeafKind::Amendment));
        audit.events += u64::from(kind == Some(LeafKind::Event));
        let name = record.map(|record| expected.add(leaf, record, facts, problems));
        let name = name.map_err(|fault| problems.add(format!("{}: {fault}", leaf.name()))).ok();
        expected.names.insert(leaf.row.leaf, name);
    }
    audit.expired += expected.expired.len() as u64;
    expected.drop_released_holds(connection).await?;
    expected.add_published_modules(connection).await?;
    expected.check_bodies(connection, changed_bodies, problems).await?;
    expected.check_rows(connection, (page.first, page.last), problems).await
}

impl Expected {
    /// Derives a leaf's rows and gives its name.
    fn add(&mut self, leaf: &PageLeaf, record: Record, facts: &mut Facts, problems: &mut Problems) -> String {
        let position = leaf.row.leaf;
        let (name, account) = match record {
            Record::Run(record) => {
                let name = format!("run {} (leaf {position})", record.run);
                self.index.add_run(position, &record);
                if let Some(expired_at) = leaf.expired_at {
                    self.mark_expired(position, expired_at);
                    if leaf.hold.is_some() {
                        problems.add(format!("{name}: it is held, and yet it has expired"));
                    }
                }
                self.modules.extend(record.guests.modules.iter().map(|digest| (position, *digest)));
                (name, record.account)
            }
            Record::Event(event) => {
                self.index.add_event(position, &event);
                self.grants.extend(facts.apply(position, &event));
                self.expiries.extend(retention::expiry_rows(position, &event));
                self.holds.extend(HoldRow::of(position, &event));
                (format!("the event {} (leaf {position})", event.kind.escape_debug()), event.account)
            }
            Record::Amendment(amendment) => {
                let name = format!("the change to agent {} (leaf {position})", amendment.agent.name.escape_debug());
                let account = amendment.account.clone();
                self.index.add_amendment(position, amendment);
                (name, account)
            }
            Record::Publication(publication) => {
                let agent = &publication.agent;
                let name =
                    format!("agent {} {} (leaf {position})", agent.name.escape_debug(), agent.version.escape_debug());
                // Without its row the source is unknown, and the row is reported as missing.
                self.index.add_publication(position, &publication, leaf.source.unwrap_or(Hash(agent.digest)));
                (name, publication.account)
            }
        };
        if account != leaf.row.account {
            problems.add(format!("{name}: its leaf names another account than its record"));
        }
        name
    }

    /// Changes the rows of the run that was added last as an expiry does.
    fn mark_expired(&mut self, leaf: i64, expired_at: i64) {
        self.expired.insert(leaf);
        self.index.runs.last_mut().into_iter().for_each(|run| run.expired_at = Some(expired_at));
        self.index.items.iter_mut().rev().take_while(|item| item.leaf == leaf).for_each(|item| item.expired = 1);
    }

    async fn drop_released_holds(&mut self, connection: &mut Connection) -> Result<()> {
        for hold in std::mem::take(&mut self.holds) {
            if !hold.is_released(connection).await? {
                self.holds.push(hold);
            }
        }
        Ok(())
    }

    /// A declaration that cannot be read is reported with the other bodies.
    async fn add_published_modules(&mut self, connection: &mut Connection) -> Result<()> {
        let mut declarations =
            Bodies::fetch(connection, self.index.agents.iter().map(|agent| agent.digest.0).collect()).await?;
        for agent in &self.index.agents {
            let canonical = declarations.text(agent.digest.0, "").unwrap_or_default();
            self.modules.extend(pinned_modules(&canonical).into_iter().map(|digest| (agent.leaf, digest)));
        }
        Ok(())
    }

    /// Each body that the records name: its leaf, its hash, what keeps it, and what it is, in two parts.
    fn bodies(&self) -> Vec<(i64, Hash, Kept, &str, &str)> {
        let mut bodies = Vec::new();
        for run in &self.index.runs {
            bodies.extend([
                (run.leaf, run.agent_digest, Kept::ForGood, "its ", "declaration"),
                (run.leaf, run.report, Kept::AsReport, "its ", "report"),
            ]);
        }
        for agent in &self.index.agents {
            bodies.extend([
                (agent.leaf, agent.digest, Kept::ForGood, "its ", "declaration"),
                (agent.leaf, agent.source, Kept::ForGood, "its ", "source"),
            ]);
        }
        bodies
            .extend(self.modules.iter().map(|(leaf, digest)| (*leaf, Hash(*digest), Kept::ForGood, "its ", "module")));
        bodies.extend(
            self.index.items.iter().map(|item| (item.leaf, item.body, Kept::ByItems, "item ", item.id.as_str())),
        );
        bodies
    }

    async fn check_bodies(
        &self,
        connection: &mut Connection,
        changed: &BTreeSet<Digest>,
        problems: &mut Problems,
    ) -> Result<()> {
        let bodies = self.bodies();
        let hashes = Vec::from_iter(bodies.iter().map(|(_, hash, ..)| *hash).collect::<BTreeSet<_>>());
        let stored: Vec<BodyKey> = table::fetch(connection, &hashes).await?;
        let stored: HashMap<_, _> = stored.into_iter().map(|row| (row.hash, row.kept)).collect();
        for (leaf, hash, kept, prefix, name) in bodies {
            let is_needed = kept == Kept::ForGood || !self.expired.contains(&leaf);
            let fault = match stored.get(&hash) {
                None if is_needed => BodyFault::Missing,
                Some(_) if changed.contains(&hash.0) => BodyFault::Changed,
                Some(stored) if is_needed && *stored < kept as i64 => BodyFault::Unkept,
                _ => continue,
            };
            self.report(problems, leaf, &format!("{prefix}{name} {fault}"));
        }
        Ok(())
    }

    async fn check_rows(&self, connection: &mut Connection, leaves: (i64, i64), problems: &mut Problems) -> Result<()> {
        compare(connection, leaves, &self.index.runs, |row, difference| {
            self.report(problems, row.leaf, &format!("the row of run {} {difference}", row.id.escape_debug()));
        })
        .await?;
        compare(connection, leaves, &self.index.items, |row, difference| {
            self.report(problems, row.leaf, &format!("the row of item {} {difference}", row.id.escape_debug()));
        })
        .await?;
        compare(connection, leaves, &self.index.subjects, |row, difference| {
            self.report(problems, row.leaf, &format!("the row of subject {} {difference}", row.address.escape_debug()));
        })
        .await?;
        compare(connection, leaves, &self.index.refusals, |row, difference| {
            self.report(problems, row.leaf, &format!("the row of refusal {} {difference}", row.number));
        })
        .await?;
        compare(connection, leaves, &self.index.events, |row, difference| {
            self.report(problems, row.leaf, &format!("the row of an event {difference}"));
        })
        .await?;
        compare(connection, leaves, &self.grants, |GrantRow { leaf, account, .. }, difference| {
            problems.add(format!("the grant of credits to {account:?} at leaf {leaf} {difference}"));
        })
        .await?;
        compare(connection, leaves, &self.expiries, |row, difference| {
            self.report(problems, row.leaf, &format!("the expiry of run {} {difference}", row.run.escape_debug()));
        })
        .await?;
        compare(connection, leaves, &self.holds, |row, difference| {
            self.report(problems, row.leaf, &format!("the hold on run {} {difference}", row.run.escape_debug()));
        })
        .await?;
        compare(connection, leaves, &self.index.amendments, |row, difference| {
            self.report(
                problems,
                row.leaf,
                &format!("the row of a change to {} {difference}", row.name.escape_debug()),
            );
        })
        .await?;
        compare(connection, leaves, &self.index.agents, |row, difference| {
            self.report(problems, row.leaf, &format!("the row of agent {} {difference}", row.name.escape_debug()));
        })
        .await
    }

    fn report(&self, problems: &mut Problems, leaf: i64, problem: &str) {
        match self.names.get(&leaf) {
            Some(Some(name)) => problems.add(format!("{name}: {problem}")),
            Some(None) => {}
            None => problems.add(format!("leaf {leaf}: {problem}")),
        }
    }
}
