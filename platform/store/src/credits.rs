//! Quotes, reservations, and the ledger in which every movement of credits stands.

use inquest_evidence::{Digest, RunId};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Store, database::Statement, error::Result, rows, table::Hash};

/// The most credits that anything can hold or cost: the largest integer that every JSON reader keeps exact.
pub const MAX_CREDITS: u64 = (1 << 53) - 1;

/// An expired quote is kept this long, so that whoever presents it is told when it expired.
const KEEP_EXPIRED: SignedDuration = SignedDuration::from_hours(1);

/// Credits held for one run, and the prices at which it will be charged.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reservation {
    /// Who pays.
    pub account: String,
    /// The quote that reserving uses up.
    pub quote: Option<String>,
    /// What is held, and so the most that is charged.
    pub credits: u64,
    /// The price of the run itself.
    pub per_run: u64,
    /// The price of each call.
    pub per_call: u64,
}

/// A quote that has not been accepted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredQuote {
    /// What accepting it reserves.
    pub reservation: Reservation,
    /// The hash of the version, the network and the inputs that it is for.
    pub binding: Digest,
    /// When it can no longer be accepted.
    pub expires_at: Timestamp,
}

/// One movement of credits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Movement {
    /// Its place in the ledger of all accounts.
    pub entry: i64,
    /// `grant`, `reserve` or `refund`.
    pub kind: String,
    /// What it added to the balance.
    pub amount: i64,
    /// The run that it was reserved for.
    pub run: Option<String>,
    /// When.
    pub made_at: Timestamp,
}

impl Reservation {
    /// The condition that is unmet when the balance is too low.
    pub const IS_COVERED: &str = "the account has enough credits";
    /// The condition that is unmet when the quote was used or has expired.
    pub const QUOTE_IS_OPEN: &str = "the quote is unused and has not expired";

    /// What a run of this many calls costs.
    pub fn charge(&self, calls: u32) -> u64 {
        self.per_call.saturating_mul(calls.into()).saturating_add(self.per_run).min(self.credits)
    }

    /// Uses up the quote and holds the credits.
    pub(crate) fn reserve(&self, run: RunId) -> Vec<Statement> {
        let (credits, now) = (self.credits.cast_signed(), Timestamp::now());
        let use_quote = self.quote.iter().map(|quote| {
            let statement = Statement::new("DELETE FROM quotes WHERE id = $1 AND expires_at > $2");
            statement.bind(quote).bind(now).or_unmet(Self::QUOTE_IS_OPEN)
        });
        let hold =
            "UPDATE accounts SET balance = balance - $2, reserved = reserved + $2 WHERE id = $1 AND balance >= $2";
        let enter = "INSERT INTO ledger (account, kind, amount, run, made_at) VALUES ($1, 'reserve', $2, $3, $4)";
        let hold = Statement::new(hold).bind(&self.account).bind(credits).or_unmet(Self::IS_COVERED);
        let enter = Statement::new(enter).bind(&self.account).bind(-credits).bind(run.to_string()).bind(now);
        use_quote.chain([hold, enter]).collect()
    }

    /// Charges for `calls`, or nothing at all without them, and returns the rest. It succeeds once.
    pub(crate) fn settle(&self, run: RunId, calls: Option<u32>) -> Vec<Statement> {
        let (credits, charge) = (self.credits.cast_signed(), calls.map_or(0, |calls| self.charge(calls)).cast_signed());
        let enter = "INSERT INTO ledger (account, kind, amount, run, made_at)
                     SELECT account, 'refund', $2, run, $3 FROM ledger WHERE run = $1 AND kind = 'reserve'
                     ON CONFLICT DO NOTHING";
        let release = "UPDATE accounts SET balance = balance + $2 - $3, reserved = reserved - $2, spent = spent + $3 WHERE id = $1";
        let enter = Statement::new(enter).bind(run.to_string()).bind(credits - charge).bind(Timestamp::now());
        vec![
            enter.or_unmet("the run's credits are reserved and not yet settled"),
            Statement::new(release).bind(&self.account).bind(credits).bind(charge),
        ]
    }
}

impl Store {
    /// Keeps a quote under its reservation's `quote`, and drops those that expired long ago.
    pub async fn add_quote(&self, StoredQuote { reservation, binding, expires_at }: &StoredQuote) -> Result<()> {
        let sql = "INSERT INTO quotes (id, account, binding, credits, per_run, per_call, expires_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7)";
        let Reservation { account, quote, credits, per_run, per_call } = reservation;
        let add = Statement::new(sql).bind(quote.as_ref()).bind(account).bind(*binding);
        let add = [credits, per_run, per_call].into_iter().fold(add, |add, amount| add.bind(amount.cast_signed()));
        let tidy = Statement::new("DELETE FROM quotes WHERE expires_at < $1").bind(Timestamp::now() - KEEP_EXPIRED);
        self.writer()?.execute(vec![add.bind(*expires_at), tidy]).await
    }

    /// One of the account's quotes.
    pub async fn quote(&self, account: &str, id: &str) -> Result<Option<StoredQuote>> {
        let sql = "SELECT binding, credits, per_run, per_call, expires_at FROM quotes WHERE id = $1 AND account = $2";
        let row: Option<(Hash, i64, i64, i64, i64)> =
            Statement::new(sql).bind(id).bind(account).optional(&self.pool).await?;
        Ok(row.map(|(binding, credits, per_run, per_call, expires_at)| {
            let [credits, per_run, per_call] = [credits, per_run, per_call].map(i64::cast_unsigned);
            let reservation =
                Reservation { account: account.into(), quote: Some(id.into()), credits, per_run, per_call };
            StoredQuote { reservation, binding: binding.0, expires_at: rows::timestamp(expires_at) }
        }))
    }

    /// An account's movements before an entry, newest first.
    pub async fn ledger(&self, account: &str, before: i64, limit: u32) -> Result<Vec<Movement>> {
        let mut query = Statement::new("SELECT entry, kind, amount, run, made_at FROM ledger WHERE ");
        query.push_page(("account", account), ("entry", before), limit);
        let rows = query.all(&self.pool).await?;
        let movement = |(entry, kind, amount, run, made_at)| Movement {
            entry,
            kind,
            amount,
            run,
            made_at: rows::timestamp(made_at),
        };
        Ok(rows.into_iter().map(movement).collect())
    }
}
