//! Times searches over a million items, and the look-up of a key. The index rows are made up, with no log behind them.

use std::{error::Error, time::Instant};

use inquest_evidence::Digest;
use inquest_store::{LOCAL_ACCOUNT, Location, Search, Store, StoreError};
use jiff::Timestamp;
use sqlx::{ConnectOptions as _, sqlite::SqliteConnectOptions};

const REPEATS: u32 = 200;
/// 200,000 runs, a second apart, of five items each. Every run's first reply is the same.
const FILL: &str = "
    WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 199999)
    INSERT INTO runs SELECT i, printf('00000000-0000-7000-8000-%012x', i), 'local', 'acme/' || (i % 1000), '1.0.0',
        zeroblob(32), 'demo', 'complete', i * 1000000000, zeroblob(32), '[]', 5 FROM n;
    INSERT INTO items SELECT leaf, 'e' || column1, account, 'node', started_at,
        iif(column1 = 1, zeroblob(32), randomblob(32)), column1, started_at FROM runs, (VALUES (1), (2), (3), (4), (5));
    INSERT INTO subjects SELECT leaf, '0x' || (leaf % 2000), account, started_at FROM runs;
    INSERT INTO refusals SELECT leaf, 0, account, started_at, 'step', 'tool', 'refused' FROM runs WHERE leaf % 10 = 0;
    INSERT INTO keys SELECT id, account, randomblob(32), NULL, 0, NULL FROM runs WHERE leaf < 10000;
    INSERT INTO keys VALUES ('timed', 'local', zeroblob(32), NULL, 0, NULL);";

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let store = Store::open(&Location::sqlite(folder.path())).await?;
    let options = SqliteConnectOptions::new().filename(folder.path().join("inquest.db")).foreign_keys(false);
    sqlx::raw_sql(FILL).execute(&mut options.connect().await?).await?;

    let all = Search { accounts: vec![LOCAL_ACCOUNT.into()], limit: 50, ..Search::default() };
    let old = Search { until: Some(Timestamp::from_second(1000)?), ..all.clone() };
    let zero = Digest([0; 32]);
    for (name, search, hash) in [
        ("the newest", all.clone(), None),
        ("the oldest, by time", old.clone(), None),
        ("by agent", Search { agent: Some("acme/7".into()), ..all.clone() }, None),
        ("by address", Search { address: Some("0x7".into()), ..all.clone() }, None),
        ("by run", Search { run: Some("00000000-0000-7000-8000-000000000007".parse()?), ..all.clone() }, None),
        ("by a common hash", old.clone(), Some(zero)),
        ("by an unknown hash", all, Some(Digest::of(""))),
    ] {
        time(name, async || Ok(store.search_items(&search, hash).await?.len())).await?;
    }
    time("the oldest refusals", async || Ok(store.search_refusals(&old, None).await?.len())).await?;
    time("a key among 10,000", async || Ok(store.key_by_hash(zero).await?.iter().count())).await?;
    Ok(())
}

async fn time(name: &str, work: impl AsyncFn() -> Result<usize, StoreError>) -> Result<(), StoreError> {
    let (rows, start) = (work().await?, Instant::now());
    for _ in 0..REPEATS {
        work().await?;
    }
    println!("{name:20} {rows:3} rows {:10.2?}", start.elapsed() / REPEATS);
    Ok(())
}
