//! Finds a run by the start or the end of its id.

use std::collections::BTreeMap;

use inquest_evidence::RunId;

use crate::{
    Store,
    database::{AFTER_EVERY_ID, Statement},
    error::Result,
    runs::unreadable_row,
};

/// Enough to show that a fragment of an id is ambiguous, and what it could mean.
const MAX_MATCHES: u32 = 5;
/// How many of an id's last characters the index `runs_by_id_end` holds.
const INDEXED_END: usize = 6;

impl Store {
    /// Up to five of the account's runs whose ids start or end with `id_fragment`, the later stored first.
    pub async fn find_runs(&self, account: &str, id_fragment: &str) -> Result<Vec<RunId>> {
        if let Ok(id) = id_fragment.parse() {
            let owner = self.run_owner(id).await?;
            return Ok(owner.filter(|owner| owner == account).map(|_| id).into_iter().collect());
        }
        // Also keeps the wildcards of `LIKE` out.
        if id_fragment.is_empty() || !id_fragment.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-') {
            return Ok(Vec::new());
        }
        let fragment = id_fragment.to_ascii_lowercase();
        let mut found: BTreeMap<i64, String> = BTreeMap::new();
        for query in [with_start(account, &fragment), with_end(account, &fragment)] {
            found.extend(query.all::<(i64, String)>(&self.pool).await?);
        }
        let ids = found.values().rev();
        ids.take(MAX_MATCHES as usize).map(|id| id.parse().map_err(|_| unreadable_row(id))).collect()
    }
}

pub(super) fn with_start(account: &str, start: &str) -> Statement {
    by_key(account, "id || ''", start, "%")
}

pub(super) fn with_end(account: &str, end: &str) -> Statement {
    let key = (0..INDEXED_END).map(|place| format!("substr(id, {}, 1)", 36 - place)).collect::<Vec<_>>().join(" || ");
    by_key(account, &key, &String::from_iter(end.chars().rev().take(INDEXED_END)), &format!("%{end}"))
}

/// The runs whose `key`, spelt as its index has it, begins with `prefix`, and whose id fits the pattern.
fn by_key(account: &str, key: &str, prefix: &str, pattern: &str) -> Statement {
    let sql = format!(
        "SELECT leaf, id FROM runs WHERE account = $1 AND {key} BETWEEN $2 AND $3 AND id LIKE $4
         ORDER BY {key} DESC LIMIT $5"
    );
    let query = Statement::new(sql).bind(account).bind(prefix).bind(format!("{prefix}{AFTER_EVERY_ID}"));
    query.bind(pattern).bind(i64::from(MAX_MATCHES))
}
