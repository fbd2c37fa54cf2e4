use std::{collections::HashSet, fs};

use bytes::Bytes;
use futures::future::join_all;
use inquest_evidence::{Actor, Digest, SealedRun};
use inquest_store::{AccountChange, Expiry, GUEST_ACCOUNT, HoldChange, LOCAL_ACCOUNT, Search, Store, StoreError};
use inquest_tests::Home;
use jiff::Timestamp;

use crate::fixture::*;

fn operator() -> Actor {
    Actor { account: LOCAL_ACCOUNT.into(), key: None }
}

fn hold_on(run: &SealedRun) -> HoldChange<'_> {
    HoldChange { run: run.record.run, account: &run.record.account, holder: LOCAL_ACCOUNT, actor: operator() }
}

/// Takes the runs that started at [`TIME`], and leaves those of [`recent`].
async fn expire(store: &Store) -> Expiry {
    store.expire("2026-06-01T00:00:00Z".parse().unwrap(), &operator()).await.unwrap()
}

fn recent(mut run: SealedRun) -> SealedRun {
    run.record_json = run.record_json.replace(TIME, "2026-09-01T00:00:00Z");
    run.record = serde_json::from_str(&run.record_json).unwrap();
    run
}

fn replying(bodies: &[&str]) -> SealedRun {
    run_of(LOCAL_ACCOUNT, "acme/one", ADDRESS, bodies.iter().map(|body| body.to_string().into()).collect())
}

fn is_stored(home: &Home, body: &str) -> bool {
    home.query::<(Vec<u8>,)>("SELECT hash FROM bodies").contains(&(Digest::of(body).0.to_vec(),))
}

async fn read(store: &Store, run: &SealedRun) -> Result<SealedRun, StoreError> {
    store.run(&run.record.account, run.record.run).await.map(Option::unwrap)
}

async fn assert_expired(store: &Store, runs: u64) {
    let audit = store.audit(None).await.unwrap();
    assert_eq!((audit.problems, audit.expired), (vec![], runs));
}

#[tokio::test]
async fn a_body_goes_only_with_the_last_that_needs_it() {
    let (home, store) = fresh().await;
    let (held, copied) = (run("held"), run("copied"));
    let others = recent(run_of(GUEST_ACCOUNT, "acme/two", ADDRESS, vec![copied.report_json.clone().into()]));
    // A web host can answer with any bytes, and so with those of something else in the store.
    let lasting = [&held.record_json, &held.report_json, &others.declaration, "source", "canonical", "shared"];
    let old = replying(&[&lasting[..], &["own"]].concat());
    join_all([&old, &held, &copied, &others].map(|run| append(&store, run))).await;
    store.publish(LOCAL_ACCOUNT, agent("acme/two", "canonical"), "canonical", "source", &NO_MODULES).await.unwrap();
    assert!(store.hold(&hold_on(&held), "a dispute").await.unwrap());

    let due = Expiry { runs: 2, items: 9, held: 1 };
    assert_eq!(store.preview_expiry("2026-06-01T00:00:00Z".parse().unwrap()).await.unwrap(), due);
    assert_eq!(expire(&store).await, due);
    assert!(["own", "copied", &old.report_json].iter().all(|body| !is_stored(&home, body)));
    assert!(lasting.iter().all(|body| is_stored(&home, body)));
    assert_eq!(read(&store, &held).await.unwrap().bodies, held.bodies);
    assert_eq!(read(&store, &others).await.unwrap().bodies, others.bodies);
    let Err(StoreError::Expired(remains)) = read(&store, &copied).await else { panic!("it can be read") };
    assert_eq!((remains.report, remains.items[1].sha256), (Digest::of(&copied.report_json), Digest::of("copied")));
    let search = Search { accounts: vec![LOCAL_ACCOUNT.into()], limit: 9, ..Search::default() };
    let found = store.search_items(&search, Some(Digest::of("shared"))).await.unwrap();
    assert_eq!((found.len(), found.iter().filter(|it| it.run.expired_at.is_some()).count()), (3, 2));
    assert!(!store.hold(&hold_on(&old), "").await.unwrap());
    assert_expired(&store, 2).await;

    assert!(store.release_hold(&hold_on(&held)).await.unwrap());
    assert_eq!(store.expire(Timestamp::now(), &operator()).await.unwrap(), Expiry { runs: 2, items: 3, held: 0 });
    assert!(["shared", "held", &held.report_json, &copied.report_json].iter().all(|body| !is_stored(&home, body)));
    assert_expired(&store, 4).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn expiries_holds_and_new_runs_race_safely() {
    let (home, store) = fresh().await;
    let (second, third) = (open(&home).await, open(&home).await);
    let old: Vec<_> = (0..400).map(|number| replying(&[&format!("reply {number}")])).collect();
    join_all(old.iter().map(|run| append(&store, run))).await;
    let meddle = async |store: &Store, offset: usize| {
        let mut held = Vec::new();
        for (number, run) in old.iter().enumerate().skip(offset).step_by(20) {
            let (change, new) = (hold_on(run), recent(replying(&[&format!("reply {}", number + 1)])));
            let (is_held, _) = tokio::join!(store.hold(&change, ""), append(store, &new));
            held.push((run, is_held.unwrap()));
        }
        held
    };
    let (one, other, here, there) =
        tokio::join!(expire(&store), expire(&second), meddle(&store, 0), meddle(&third, 10));
    let mut due = 400;
    for (run, is_held) in here.into_iter().chain(there) {
        assert_eq!(read(&store, run).await.is_ok(), is_held);
        due -= u64::from(is_held);
    }
    assert_eq!(one.runs + other.runs, due);
    assert_expired(&store, due).await;
}

#[tokio::test]
async fn an_audit_tells_expired_from_altered() {
    let (original, store) = fresh().await;
    let runs = [run("expired"), run("held"), recent(run("recent"))];
    for run in &runs {
        append(&store, run).await;
    }
    store.hold(&hold_on(&runs[2]), "").await.unwrap();
    store.release_hold(&hold_on(&runs[2])).await.unwrap();
    store.hold(&hold_on(&runs[1]), "").await.unwrap();
    expire(&store).await;
    store.change_account(LOCAL_ACCOUNT, AccountChange::CreditsGranted { amount: 5 }, operator()).await.unwrap();
    assert_expired(&store, 1).await;
    store.close().await;
    let fill = |text: &str| {
        let text = ["expired", "held", "recent"].iter().zip(&runs).fold(text.to_owned(), |text, (name, run)| {
            text.replace(&format!("${name}"), &run.record.run.to_string())
                .replace(&format!("#{name}"), &format!("x'{}'", Digest::of(name)))
        });
        text.replace("#record", &format!("x'{}'", Digest::of(&runs[0].record_json)))
    };
    let cases = "
        DELETE FROM bodies WHERE hash = #held => run $held (leaf 1): item e2 is missing
        DELETE FROM bodies WHERE hash = #recent => run $recent (leaf 2): item e2 is missing
        DELETE FROM bodies WHERE hash = #record => run $expired (leaf 0): its record is missing
        DELETE FROM expiries => run $expired (leaf 0): its report is missing
        DELETE FROM expiries => the expiry of run $expired is missing
        UPDATE expiries SET expired_at = 1 => the expiry of run $expired was changed
        INSERT INTO expiries VALUES (6, '$recent', 1) => the expiry of run $recent was added
        INSERT INTO expiries VALUES (99, '$recent', 1) => the expiry of run $recent was added
        INSERT INTO expiries VALUES (6, '$held', 1) => it is held, and yet it has expired
        UPDATE runs SET expired_at = 1 WHERE leaf = 2 => the row of run $recent was changed
        UPDATE runs SET expired_at = NULL WHERE leaf = 0 => the row of run $expired was changed
        UPDATE items SET expired = 1 WHERE leaf = 1 => run $held (leaf 1): the row of item e1 was changed
        UPDATE bodies SET kept = 0 WHERE kept = 1 => run $held (leaf 1): its report is marked as free to expire
        UPDATE bodies SET kept = 0 WHERE hash = #record => its record is marked as free to expire
        DELETE FROM holds => the hold on run $held is missing
        UPDATE holds SET holder = 'guest' => the hold on run $held was changed
        INSERT INTO holds VALUES (3, '$recent', 'local', 'local') => the hold on run $recent was added
        UPDATE ledger SET amount = 6 => the grant of credits to \"local\" at leaf 7 was changed
        UPDATE ledger SET leaf = 6 => the grant of credits to \"local\" at leaf 6 was added";
    for case in cases.trim().lines() {
        let (sql, expected) = case.split_once(" => ").unwrap();
        let home = original.copy();
        home.tamper(&fill(sql));
        let problems = open(&home).await.audit(None).await.unwrap().problems;
        assert!(problems.iter().any(|problem| problem.contains(&fill(expected))), "{case}\n{problems:#?}");
    }
}

#[tokio::test]
async fn sqlite_forgets_the_bytes_and_uses_their_space_again() {
    let home = Home::on_sqlite();
    let store = open(&home).await;
    // They do not compress, so they lie in the file as they are. Some share a page, and some need several.
    let noise = |seed: usize| -> Bytes {
        (0..[2, 5, 11, 30, 300][seed % 5]).flat_map(|block| Digest::of(format!("{seed} {block}")).0).collect()
    };
    let of_noise =
        |number: usize| run_of(LOCAL_ACCOUNT, "a/b", ADDRESS, (0..4).map(|it| noise(number * 4 + it)).collect());
    let runs: Vec<_> = (0..200).map(of_noise).collect();
    join_all(runs.iter().map(|run| append(&store, run))).await;
    let pieces: HashSet<_> = runs.iter().flat_map(|run| &run.bodies).flat_map(|body| body.chunks(16)).collect();
    #[expect(clippy::disallowed_types, reason = "closing a file here would drop this process's locks on it")]
    let readable = || {
        let files = fs::read_dir(home.path()).unwrap().map(|entry| entry.unwrap().path());
        let bytes = std::process::Command::new("cat").args(files).output().unwrap().stdout;
        bytes.windows(16).filter(|window| pieces.contains(window)).count()
    };
    assert!(readable() > pieces.len() * 9 / 10);
    assert_eq!(expire(&store).await.runs, 200);
    assert!(readable() < pieces.len() / 1000);
    let free_pages = home.query::<(i64,)>("PRAGMA freelist_count")[0].0 as usize;
    assert!(free_pages * 4096 > pieces.len() * 16 / 2, "{free_pages}");
    store.compact().await.unwrap();
    assert_eq!(readable(), 0);
    assert_expired(&store, 200).await;
}
