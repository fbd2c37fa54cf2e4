//! Administrative events: leaves of the log that are written together with the change that they record.

use inquest_evidence::Event;

use crate::{
    Store, StoreError,
    bodies::Bodies,
    database::{Connection, Statement},
    entry::Entry,
    error::Result,
    table::Hash,
};

impl Store {
    /// Logs an event and runs its statements, all or nothing. Gives its leaf's position once it is durable.
    pub(crate) async fn append_event(&self, event: Event, statements: Vec<Statement>) -> Result<u64> {
        self.writer()?.append_with(Entry::event(event)?, statements).await
    }

    /// An account's events about one subject, oldest first, with their leaves' positions.
    pub async fn events_about(&self, account: &str, subject: &str) -> Result<Vec<(u64, Event)>> {
        // As a range, the subject stays in the order, which only its own index can then give.
        let sql = "SELECT e.leaf, l.record FROM events e JOIN leaves l ON l.leaf = e.leaf
                   WHERE e.account = $1 AND e.subject BETWEEN $2 AND $2 ORDER BY e.subject, e.leaf";
        let mut connection = self.pool.acquire().await?;
        let rows = Statement::new(sql).bind(account).bind(subject).all(&mut connection).await?;
        load(&mut connection, rows).await
    }

    /// An account's events before a leaf, newest first, with their leaves' positions.
    pub async fn events(&self, account: &str, before: i64, limit: u32) -> Result<Vec<(u64, Event)>> {
        let mut query = Statement::new("SELECT e.leaf, l.record FROM events e JOIN leaves l ON l.leaf = e.leaf WHERE ");
        query.push_page(("e.account", account), ("e.leaf", before), limit);
        let mut connection = self.pool.acquire().await?;
        let rows = query.all(&mut connection).await?;
        load(&mut connection, rows).await
    }
}

pub(crate) async fn load(connection: &mut Connection, rows: Vec<(i64, Hash)>) -> Result<Vec<(u64, Event)>> {
    let mut records = Bodies::fetch(connection, rows.iter().map(|(_, record)| record.0).collect()).await?;
    let read = |(leaf, record): (i64, Hash)| {
        let name = format!("the event at leaf {leaf}");
        let event = serde_json::from_slice(&records.bytes(record.0, &name)?);
        Ok((leaf.cast_unsigned(), event.map_err(|_| StoreError::Damaged(format!("{name} cannot be read")))?))
    };
    rows.into_iter().map(read).collect()
}
