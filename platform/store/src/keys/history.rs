//! Which key signs which part of the log, as its hand-overs say.

use inquest_evidence::{Actor, Event, Handover, RotationReason, TrustedKey, TrustedKeys, VerifyingKey};
use jiff::Timestamp;
use serde_json::json;

use crate::{
    LOCAL_ACCOUNT, StoreError,
    database::{Connection, Statement},
    error::Result,
    events, log,
};

const KIND: &str = "log.key_rotated";
const SUBJECT: &str = "log";

/// A log's keys. Each hand-over is signed by its new key too, so whoever trusts the last key can trust the list.
pub(crate) struct History {
    pub(crate) handovers: Vec<Handover>,
    pub(crate) current: VerifyingKey,
}

impl History {
    /// `connection` must be in a transaction, or a rotation could come between the reads.
    pub(crate) async fn read(connection: &mut Connection) -> Result<Self> {
        let signer = log::signer(connection).await?.ok_or_else(log::no_checkpoint)?;
        let sql = "SELECT e.leaf, l.record FROM events e JOIN leaves l ON l.leaf = e.leaf
                   WHERE e.account = $1 AND e.subject BETWEEN $2 AND $2 AND e.kind = $3 ORDER BY e.subject, e.leaf";
        let rows = Statement::new(sql).bind(LOCAL_ACCOUNT).bind(SUBJECT).bind(KIND).all(&mut *connection).await?;
        let mut handovers: Vec<Handover> = Vec::new();
        for (leaf, event) in events::load(connection, rows).await? {
            let follows = |next: &Handover| {
                let is_unused = next.to != next.from && handovers.iter().all(|earlier| earlier.from != next.to);
                next.size == leaf && is_unused && handovers.last().is_none_or(|last| last.to == next.from)
            };
            let handover = event.details.get("note").and_then(|note| Handover::open(note.as_str()?)).filter(follows);
            let damaged = || StoreError::Damaged(format!("leaf {leaf} is no valid hand-over of the log's key"));
            handovers.push(handover.ok_or_else(damaged)?);
        }
        if handovers.last().is_some_and(|last| last.to != signer) {
            return Err(StoreError::Damaged("the latest checkpoint is not signed by the key in force".into()));
        }
        Ok(Self { handovers, current: signer })
    }

    /// The event that logs a signed hand-over.
    pub(super) fn event(note: &str) -> Event {
        Event {
            kind: KIND.into(),
            account: LOCAL_ACCOUNT.into(),
            subject: SUBJECT.into(),
            actor: Actor { account: LOCAL_ACCOUNT.into(), key: None },
            details: json!({ "note": note }),
            made_at: Timestamp::now(),
        }
    }

    /// The key that signs the tree of this size.
    pub(crate) fn key_at(&self, size: u64) -> &VerifyingKey {
        self.handovers.iter().find(|handover| size <= handover.size).map_or(&self.current, |handover| &handover.from)
    }

    /// Every key that the log has had.
    pub(crate) fn keys(&self) -> Vec<VerifyingKey> {
        self.handovers.iter().map(|handover| &handover.from).chain([&self.current]).cloned().collect()
    }

    /// The key in force, then the retired ones that still vouch for something. A leak takes all before it, since
    /// they were kept together.
    pub(crate) fn trusted(&self) -> TrustedKeys {
        let mut keys = TrustedKeys::from(self.current.clone());
        let unleaked = self.handovers.iter().rev().take_while(|handover| handover.reason != RotationReason::Leaked);
        keys.0.extend(unleaked.map(|Handover { from, size, reason, .. }| TrustedKey {
            key: from.clone(),
            last_size: (*reason == RotationReason::Routine).then_some(*size),
        }));
        keys
    }
}
