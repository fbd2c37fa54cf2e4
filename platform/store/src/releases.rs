//! Who can see a published version, and whether it was withdrawn. Every change of either is a leaf.

use inquest_evidence::{AgentId, Amendment, AmendmentKind, Publication};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    Store, StoreError,
    database::Statement,
    entry::Entry,
    error::Result,
    rows::{self, AgentRow},
};

/// A name belongs, in public, to the account that first made a version of it public, until its namespace is freed. That
/// is decided here, by the log's order, so that a race has one winner. Accounts' private names never meet.
///
/// The range on the subject only lets its index be used.
macro_rules! public_owner_of {
    ($name:literal) => {
        concat!(
            "SELECT m.account FROM amendments m WHERE m.name = ",
            $name,
            " AND m.kind = 'public' AND NOT EXISTS (
                SELECT 1 FROM events e
                WHERE e.account = m.account AND e.subject BETWEEN substr(m.name, 1, 1) AND m.name
                  AND m.name LIKE e.subject || '/%' AND e.kind = 'namespace.freed' AND e.leaf > m.leaf)
             ORDER BY m.leaf LIMIT 1"
        )
    };
}

const RELEASES: &str = concat!(
    "
    WITH releases AS (
        SELECT a.leaf, a.account, a.name, a.version, a.digest, a.source, a.published_at,
            CASE WHEN a.account = (",
    public_owner_of!("a.name"),
    ")
            THEN (SELECT kind FROM amendments
                  WHERE name = a.name AND account = a.account AND version = a.version AND kind <> 'withdrawn'
                  ORDER BY leaf DESC LIMIT 1)
            END AS visibility,
            (SELECT reason FROM amendments
             WHERE name = a.name AND account = a.account AND version = a.version AND kind = 'withdrawn'
             ORDER BY leaf LIMIT 1) AS withdrawn
        FROM agents a)
    SELECT * FROM releases r"
);

/// An account that may not publish cannot withdraw either, so nothing of it is offered to others.
const VISIBLE: &str = "
    (account = $1
     OR (visibility = 'public' AND NOT EXISTS (SELECT 1 FROM agents WHERE account = $1 AND name = r.name)
         AND EXISTS (SELECT 1 FROM accounts WHERE id = r.account AND ',' || scopes || ',' LIKE '%,publish,%')))";

/// A published version, as it stands now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Release {
    /// What was published, and by whom.
    pub publication: Publication,
    /// What became of it.
    pub standing: Standing,
}

/// What can change about a version.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standing {
    /// Who can see it.
    pub visibility: Visibility,
    /// If it was withdrawn, the reason, which may be empty.
    pub withdrawn: Option<String>,
}

/// Who can see a version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Visibility {
    /// Only the account that published it.
    Private,
    /// Every account.
    Public,
}

#[derive(sqlx::FromRow)]
struct ReleaseRow {
    #[sqlx(flatten)]
    agent: AgentRow,
    visibility: Option<String>,
    withdrawn: Option<String>,
}

impl Store {
    /// The versions that an account can see, of one name or of all, in the order published.
    ///
    /// A name of its own hides the public one, so that no stranger's higher version can take the place of its agent.
    pub async fn releases(&self, account: &str, name: Option<&str>) -> Result<Vec<Release>> {
        // The sum keeps PostgreSQL from walking every version for the sake of their order.
        let sql = format!(
            "{RELEASES} WHERE {VISIBLE} {} ORDER BY leaf + 0",
            if name.is_some() { "AND name = $2" } else { "" }
        );
        let query = name.into_iter().fold(Statement::new(sql).bind(account), |query, name| query.bind(name));
        let rows: Vec<ReleaseRow> = query.all(&self.pool).await?;
        Ok(rows.into_iter().map(Release::from).collect())
    }

    /// Every account's versions, private ones too, of one name or of all, in the order published.
    pub async fn all_releases(&self, name: Option<&str>) -> Result<Vec<Release>> {
        let sql = format!("{RELEASES} WHERE name = coalesce($1, name) ORDER BY leaf");
        let rows: Vec<ReleaseRow> = Statement::new(sql).bind(name).all(&self.pool).await?;
        Ok(rows.into_iter().map(Release::from).collect())
    }

    /// Fails if the name is another account's in public.
    pub async fn require_public_name(&self, account: &str, name: &str) -> Result<()> {
        let sql = public_owner_of!("$1");
        match Statement::new(sql).bind(name).value::<String>(&self.pool).await? {
            Some(owner) if owner != account => Err(StoreError::NameTaken(name.to_owned())),
            _ => Ok(()),
        }
    }

    /// Logs a change to one of the account's versions, and returns once it is durable.
    pub async fn amend(&self, account: &str, agent: AgentId, kind: AmendmentKind, reason: &str) -> Result<()> {
        let name = agent.name.clone();
        let check_name = async || match kind {
            AmendmentKind::Public => self.require_public_name(account, &name).await,
            AmendmentKind::Private | AmendmentKind::Withdrawn => Ok(()),
        };
        check_name().await?;
        let amendment = Amendment {
            agent,
            account: account.to_owned(),
            kind,
            reason: reason.to_owned(),
            made_at: Timestamp::now(),
        };
        self.writer()?.append(Entry::amendment(amendment)?).await?;
        // Another account may have been quicker, which leaves this leaf without effect.
        check_name().await
    }
}

impl Visibility {
    /// The change that brings it about.
    pub fn amendment(self) -> AmendmentKind {
        match self {
            Self::Private => AmendmentKind::Private,
            Self::Public => AmendmentKind::Public,
        }
    }
}

impl From<ReleaseRow> for Release {
    fn from(ReleaseRow { agent: row, visibility, withdrawn }: ReleaseRow) -> Self {
        let is_public = visibility.as_deref() == Some(AmendmentKind::Public.as_str());
        let visibility = if is_public { Visibility::Public } else { Visibility::Private };
        let agent = AgentId { name: row.name, version: row.version, digest: row.digest.0 };
        let publication = Publication { agent, account: row.account, published_at: rows::timestamp(row.published_at) };
        Self { publication, standing: Standing { visibility, withdrawn } }
    }
}
