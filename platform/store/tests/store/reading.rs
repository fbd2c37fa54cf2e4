use bytes::Bytes;
use inquest_evidence::{Bundle, Digest, RunId, Status};
use inquest_store::{LOCAL_ACCOUNT, Published, Search, Store, StoreError};

use crate::fixture::*;

async fn listed(store: &Store, account: &str, agent: Option<&str>, address: Option<&str>, limit: u32) -> Vec<RunId> {
    let (agent, address) = (agent.map(Into::into), address.map(Into::into));
    let search = Search { accounts: vec![account.into()], agent, address, limit, ..Search::default() };
    store.search_runs(&search).await.unwrap().into_iter().map(|found| found.run.id).collect()
}

#[tokio::test]
async fn every_bundle_opens_with_the_exact_bytes() {
    let (folder, store) = fresh().await;
    let bodies = |index| vec![Bytes::new(), vec![0xff, 0, index].into(), "18446744073709551615 ".into(), Bytes::new()];
    let runs: Vec<_> = (0..7).map(|index| run_of(LOCAL_ACCOUNT, "acme/one", ADDRESS, bodies(index))).collect();
    for (position, run) in (0..).zip(&runs) {
        assert_eq!(append(&store, run).await, position);
    }
    store.close().await;

    let store = open(&folder).await;
    let trusted = location(&folder).trusted_keys(store.origin()).unwrap();
    for (position, run) in (0..).zip(&runs) {
        let bundle = store.bundle(LOCAL_ACCOUNT, run.record.run).await.unwrap().unwrap();
        let intact = Bundle::parse(&serde_json::to_string(&bundle).unwrap()).unwrap().open(&trusted).unwrap();
        assert_eq!((intact.index, intact.checkpoint.size), (position, 7));
        for read in [intact.run, store.run(LOCAL_ACCOUNT, run.record.run).await.unwrap().unwrap()] {
            assert_eq!((&read.record_json, &read.bodies), (&run.record_json, &run.bodies));
            assert_eq!((&read.declaration, &read.report_json), (&run.declaration, &run.report_json));
        }
    }
}

#[tokio::test]
async fn a_run_may_have_ten_thousand_items() {
    let (_folder, store) = fresh().await;
    let large = run_of(LOCAL_ACCOUNT, "acme/one", ADDRESS, (0..10_000).map(|index| index.to_string().into()).collect());
    append(&store, &large).await;
    assert_eq!(store.run(LOCAL_ACCOUNT, large.record.run).await.unwrap().unwrap().bodies, large.bodies);
    assert_intact(&store, 1).await;
}

#[tokio::test]
async fn runs_are_found_by_agent_address_and_part_of_an_id() {
    const MINT: &str = "So11111111111111111111111111111111111111112";
    let (_folder, store) = fresh().await;
    let mut ids = Vec::new();
    for (name, address) in [("acme/one", ADDRESS), ("acme/two", ADDRESS), ("acme/one", MINT)] {
        let run = run_of(LOCAL_ACCOUNT, name, address, vec!["reply".into()]);
        append(&store, &run).await;
        ids.push(run.record.run);
    }
    assert_eq!(listed(&store, LOCAL_ACCOUNT, None, None, 2).await, [ids[2], ids[1]]);
    assert_eq!(listed(&store, LOCAL_ACCOUNT, Some("acme/one"), None, 9).await, [ids[2], ids[0]]);
    assert_eq!(listed(&store, LOCAL_ACCOUNT, None, Some(&ADDRESS.to_uppercase()), 9).await, [ids[1], ids[0]]);
    assert_eq!(listed(&store, LOCAL_ACCOUNT, Some("acme/two"), Some(ADDRESS), 9).await, [ids[1]]);
    assert_eq!(listed(&store, LOCAL_ACCOUNT, None, Some(MINT), 9).await, [ids[2]]);
    assert_eq!(listed(&store, LOCAL_ACCOUNT, None, Some(&MINT.to_lowercase()), 9).await, []);

    let search = Search { accounts: vec![LOCAL_ACCOUNT.into()], run: Some(ids[1]), limit: 1, ..Search::default() };
    let summary = store.search_runs(&search).await.unwrap().remove(0).run;
    assert_eq!((summary.status, summary.started_at.to_string()), (Status::Partial, TIME.into()));
    assert_eq!((summary.subjects, summary.items), (vec![ADDRESS.to_owned()], 1));

    let id = ids[1].to_string();
    for fragment in [&id, id.split_at(35).0, &id.split_at(26).1.to_uppercase()] {
        assert_eq!(store.find_runs(LOCAL_ACCOUNT, fragment).await.unwrap(), [ids[1]]);
    }
    for fragment in ["", "%", "_", id.get(9..30).unwrap()] {
        assert_eq!(store.find_runs(LOCAL_ACCOUNT, fragment).await.unwrap(), []);
    }
    for reply in ["a", "b", "c"] {
        append(&store, &run(reply)).await;
    }
    assert_eq!(store.find_runs(LOCAL_ACCOUNT, id.split_at(1).0).await.unwrap().len(), 5);
}

#[tokio::test]
async fn another_account_sees_nothing() {
    let (folder, store) = fresh().await;
    folder.tamper("INSERT INTO accounts (id) VALUES ('other')");
    let run = run("reply");
    let id = run.record.run;
    append(&store, &run).await;
    store.publish(LOCAL_ACCOUNT, agent("acme/one", "{}"), "{}", "source", &NO_MODULES).await.unwrap();

    assert!(store.run("other", id).await.unwrap().is_none());
    assert!(store.bundle("other", id).await.unwrap().is_none());
    for fragment in [id.to_string().as_str(), "0"] {
        assert_eq!(store.find_runs("other", fragment).await.unwrap(), []);
    }
    assert_eq!(listed(&store, "other", None, None, 9).await, []);
    assert_eq!(listed(&store, "other", None, Some(ADDRESS), 9).await, []);
    assert_eq!(store.releases("other", None).await.unwrap(), []);
    assert_eq!(store.agent_source("other", "acme/one", "1.0.0").await.unwrap(), None);
}

#[tokio::test]
async fn a_version_is_immutable() {
    let (_folder, store) = fresh().await;
    let publish =
        |canonical, source| store.publish(LOCAL_ACCOUNT, agent("acme/one", canonical), canonical, source, &NO_MODULES);
    assert_eq!(publish("{}", "first").await.unwrap(), Published::New);
    assert_eq!(publish("{}", "reformatted").await.unwrap(), Published::Unchanged);
    let error = publish("[]", "changed").await.unwrap_err();
    assert!(matches!(error, StoreError::VersionExists { digest, .. } if digest == Digest::of("{}")));

    let stored = store.agent_source(LOCAL_ACCOUNT, "acme/one", "1.0.0").await.unwrap().unwrap();
    assert_eq!((stored.canonical.as_str(), stored.source.as_str()), ("{}", "first"));
    assert_eq!(store.releases(LOCAL_ACCOUNT, None).await.unwrap()[0].publication.agent, agent("acme/one", "{}"));
    assert_intact(&store, 1).await;
}

#[tokio::test]
async fn what_would_fail_an_audit_is_not_stored() {
    let (_folder, store) = fresh().await;
    let (mut wrong_body, mut too_few, mut wrong_report) = (run("a"), run("b"), run("c"));
    wrong_body.bodies[1] = "other".into();
    too_few.bodies.pop();
    wrong_report.report_json.push(' ');
    for (run, cause) in [
        (wrong_body, "item e2 does not match"),
        (too_few, "lists 2 items, but 1 bodies"),
        (wrong_report, "the report does not match"),
    ] {
        let error = store.append_run(run).await.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert_intact(&store, 0).await;
}

#[tokio::test]
async fn a_changed_body_is_never_returned_and_spoils_no_later_run() {
    let (folder, store) = fresh().await;
    let (first, second) = (run("reply"), run("reply"));
    let id = first.record.run;
    append(&store, &first).await;
    let (reply, shared) = (Digest::of("reply"), Digest::of("shared"));
    let sql = format!(
        "UPDATE bodies SET (size, zstd) = (SELECT size, zstd FROM bodies WHERE hash = x'{shared}') WHERE hash = x'{reply}'"
    );
    folder.tamper(&sql);
    for error in [store.run(LOCAL_ACCOUNT, id).await.unwrap_err(), store.bundle(LOCAL_ACCOUNT, id).await.unwrap_err()] {
        assert!(error.to_string().contains(&format!("item e2 of run {id} was changed")), "{error}");
    }
    append(&store, &second).await;
    assert_eq!(store.run(LOCAL_ACCOUNT, second.record.run).await.unwrap().unwrap().bodies, second.bodies);
}
