//! Holds each database's plans to the indexes: any other walk would make a page cost more as the store grows.

use inquest_evidence::RunId;
use inquest_tests::Home;

use super::{query::Index, *};
use crate::{DatabaseUrl, Location, database::Statement, jobs};

/// One account, one agent, one rule and one reply: statistics then say that no filter leaves anything out.
const FILL: &str = "
    WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 2999)
    INSERT INTO runs (leaf, id, account, agent_name, agent_version, agent_digest, network, status, started_at, report, subjects, items)
    SELECT i, '01b00000-0000-7000-8000-' || (100000000000 + i), 'local', 'a/b', '1.0.0', zeroblob(32), 'demo', 'complete', i,
        zeroblob(32), '[]', 1 FROM n;
    INSERT INTO items (leaf, id, account, source, received_at, body, number, started_at)
    SELECT leaf, 'e1', account, 'node', 0, report, 0, started_at FROM runs;
    INSERT INTO subjects (leaf, address, account, started_at) SELECT leaf, '0x1', account, started_at FROM runs;
    INSERT INTO refusals (leaf, number, account, started_at, rule, message, agent_name)
    SELECT leaf, 0, account, started_at, 'tool', '', agent_name FROM runs;
    INSERT INTO jobs (id, account, agent_name, agent_version, agent_digest, submitted_at, status, ended_at)
    SELECT id, account, agent_name, agent_version, agent_digest, 0, status, 0 FROM runs;";

async fn filled() -> (Home, Store) {
    let home = Home::new();
    let location = Location { database_url: home.database_url().map(DatabaseUrl), ..Location::sqlite(home.path()) };
    let store = Store::open(&location).await.unwrap();
    home.tamper(FILL);
    (home, store)
}

fn everything() -> Search {
    Search { accounts: vec!["local".into()], limit: 51, ..Search::default() }
}

fn name(index: Index) -> &'static str {
    match index {
        Index::Runs => "runs_by_time",
        Index::Agent => "runs_by_agent",
        Index::Address => "subjects_by_address",
        Index::Hash => "items_by_hash",
        Index::Refusals => "refusals_by_time",
        Index::Rule => "refusals_by_rule",
        Index::RefusedAgent => "refusals_by_agent",
    }
}

/// Every query of a search, with the index that it has to walk.
fn searches() -> Vec<(Statement, &'static str)> {
    let after = Some(Position { started_at: 2000, leaf: 2000, number: 0 });
    let (hash, mut queries) = (Digest([0; 32]), Vec::new());
    for (agent, address) in [(None, None), (Some("a/b"), None), (None, Some("0x1")), (Some("a/b"), Some("0x1"))] {
        let (agent, address) = (agent.map(String::from), address.map(String::from));
        let search = Search { agent, address, after, log_size: Some(2500), ..everything() };
        for sought in [
            Sought::Runs,
            Sought::Items,
            Sought::Replies { hash, expired: false },
            Sought::Refusals { rule: None },
            Sought::Refusals { rule: Some("tool") },
        ] {
            let query = Query { search: &search, account: "local", sought };
            let indexes = Some(query.indexes()).filter(|all| !all.is_empty()).unwrap_or(vec![Index::Runs]);
            for index in indexes {
                queries.extend([(query.page(index), name(index)), (query.reach(index), name(index))]);
            }
        }
    }
    queries
}

fn assert_walks(plan: &str, index: &str) {
    let mut secondary = plan.split_whitespace().filter(|word| word.contains("_by_")).peekable();
    assert!(secondary.peek().is_some() && secondary.all(|used| used == index), "not {index}:\n{plan}");
    let is_scan = |step: &str| step.starts_with("SCAN") && !step.starts_with("SCAN stretch");
    let reads_a_table = ["Seq Scan", "Hash Join", "Merge Join"].iter().any(|step| plan.contains(step));
    assert!(!plan.lines().any(is_scan) && !reads_a_table, "a scan:\n{plan}");
}

#[tokio::test]
async fn every_list_walks_its_index_in_order_whatever_the_statistics() {
    let (home, store) = filled().await;
    let mut ordered = searches();
    ordered.push((fragment::with_start("local", "01b"), "runs_by_id_start"));
    ordered.push((fragment::with_end("local", "0000001234"), "runs_by_id_end"));
    let one_run = Search { run: Some(RunId::now()), ..everything() };
    let one_run = Query { search: &one_run, account: "local", sought: Sought::Items }.page(Index::Runs);
    for _ in 0..2 {
        for (query, index) in &ordered {
            for plan in query.plans(&store.pool).await.unwrap() {
                assert_walks(&plan, index);
                let sorts_all = plan.contains("TEMP B-TREE FOR ORDER BY") || plan.contains("->  Sort");
                assert!(!sorts_all, "a sort of everything:\n{plan}");
            }
        }
        for (status, agent, index) in [
            (None, None, "jobs_by_status"),
            (Some("complete"), None, "jobs_by_status"),
            (None, Some("a/b"), "jobs_by_agent"),
        ] {
            let plans = jobs::listing("local", status, agent, None, 51).plans(&store.pool).await.unwrap();
            for plan in plans {
                assert_walks(&plan, index);
                assert!(plan.contains("(id=?)") || plan.contains("Index Cond: (id = "), "no look-up by id:\n{plan}");
            }
        }
        for plan in one_run.plans(&store.pool).await.unwrap() {
            assert!(plan.contains("(id=?)") || plan.contains("runs_id_key"), "{plan}");
        }
        // Only PostgreSQL gathers statistics by itself.
        if home.database_url().is_some() {
            home.query::<()>("ANALYZE");
        }
    }
}

#[tokio::test]
async fn the_rarest_filter_leads() {
    let (home, store) = filled().await;
    home.tamper("UPDATE runs SET agent_name = 'a/rare' WHERE leaf % 10 = 0");
    home.tamper("UPDATE subjects SET address = '0x2' WHERE leaf % 1000 = 0");
    for (agent, address, index, found) in
        [("a/rare", "0x1", Index::Agent, 51), ("a/none", "0x1", Index::Agent, 0), ("a/rare", "0x2", Index::Address, 3)]
    {
        let search = Search { agent: Some(agent.into()), address: Some(address.into()), ..everything() };
        let query = Query { search: &search, account: "local", sought: Sought::Runs };
        assert_eq!(query.sparsest_index(&store.pool).await.unwrap(), index);
        assert_eq!(store.search_runs(&search).await.unwrap().len(), found);
    }
}

#[tokio::test]
async fn a_list_of_jobs_merges_every_status_newest_first() {
    let (home, store) = filled().await;
    home.tamper("UPDATE jobs SET status = 'failed', agent_name = 'a/z' WHERE id LIKE '%7'");
    home.tamper("UPDATE jobs SET status = 'cancelled' WHERE id LIKE '%8'");
    home.tamper("UPDATE jobs SET status = 'partial' WHERE id LIKE '%5'");
    home.tamper("UPDATE jobs SET status = 'queued', task = '', ended_at = NULL WHERE id LIKE '%6'");
    let id = |number: u32| format!("01b00000-0000-7000-8000-1{number:011}").parse::<RunId>().unwrap();
    for (status, agent, before, numbers) in [
        (None, None, None, &[2999, 2998, 2997, 2996, 2995][..]),
        (None, Some("a/b"), Some(2999), &[2998, 2996, 2995, 2994, 2993]),
        (None, Some("a/z"), Some(27), &[17, 7]),
        (Some("failed"), None, Some(20), &[17, 7]),
        (Some("failed"), Some("a/b"), None, &[]),
    ] {
        let listed = store.jobs("local", status, agent, before.map(id), 5).await.unwrap();
        let expected = Vec::from_iter(numbers.iter().copied().map(id));
        assert_eq!(Vec::from_iter(listed.iter().map(|stored| stored.job.run)), expected);
    }
    assert!(store.jobs("other", None, None, None, 5).await.unwrap().is_empty());
}
