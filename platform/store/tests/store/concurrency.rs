use futures::future::join_all;
use inquest_store::{LOCAL_ACCOUNT, Location, Published, Store, StoreError};
use inquest_tests::Home;

use crate::fixture::*;

#[tokio::test(flavor = "multi_thread")]
async fn stores_that_start_together_share_one_key_and_one_sequence() {
    let home = Home::new();
    let place = Location { folder: home.path().join("new/home"), ..location(&home) };
    let commands = (0..12).map(|command| {
        let place = place.clone();
        tokio::spawn(async move {
            let store = Store::open(&place).await.unwrap();
            let runs: Vec<_> = (0..100).map(|index| run(&format!("{command} {index}"))).collect();
            let positions = join_all(runs.iter().map(|run| append(&store, run))).await;
            let key = store.trusted_keys().await.unwrap();
            // Both read one snapshot while the others write.
            let bundle = store.bundle(LOCAL_ACCOUNT, runs[0].record.run).await.unwrap().unwrap();
            assert_eq!(bundle.open(&key).unwrap().index, positions[0]);
            if command < 2 {
                assert_eq!(store.audit(None).await.unwrap().problems, [""; 0]);
            }
            store.close().await;
            (key, positions)
        })
    });
    let (keys, positions): (Vec<_>, Vec<_>) = join_all(commands).await.into_iter().map(Result::unwrap).unzip();
    let mut positions = positions.concat();
    positions.sort_unstable();
    assert_eq!(positions, Vec::from_iter(0..1200));
    assert_eq!(keys, vec![place.trusted_keys(keys[0].0[0].key.name()).unwrap(); 12]);
    assert_intact(&Store::open(&place).await.unwrap(), 1200).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_race_to_publish_a_version_has_one_winner() {
    let (folder, store) = fresh().await;
    let racers = (0..8).map(|racer| {
        let place = location(&folder);
        tokio::spawn(async move {
            let canonical = (racer % 2).to_string();
            let store = Store::open(&place).await.unwrap();
            store.publish(LOCAL_ACCOUNT, agent("acme/one", &canonical), &canonical, "source", &NO_MODULES).await
        })
    });
    let mut counts = [0; 3];
    for outcome in join_all(racers).await {
        match outcome.unwrap() {
            Ok(Published::New) => counts[0] += 1,
            Ok(Published::Unchanged) => counts[1] += 1,
            Err(StoreError::VersionExists { .. }) => counts[2] += 1,
            Err(error) => panic!("{error}"),
        }
    }
    assert_eq!(counts, [1, 3, 4]);
    assert_intact(&store, 1).await;
}

#[tokio::test]
async fn a_bad_entry_fails_alone() {
    let (_folder, store) = fresh().await;
    // On one thread all twenty are queued before the writer wakes, so they form one batch.
    let names: Vec<_> = (0..20).map(|index| format!("acme/{index}")).collect();
    let account = |name| if name == "acme/7" { "nobody" } else { LOCAL_ACCOUNT };
    let outcomes =
        join_all(names.iter().map(|name| store.publish(account(name), agent(name, "{}"), "{}", "", &NO_MODULES))).await;
    assert!(matches!(&outcomes[7], Err(StoreError::UnknownAccount(account)) if account == "nobody"));
    assert_eq!(outcomes.iter().flatten().count(), 19);

    let (twice, other) = (run("twice"), run("other"));
    let outcomes = join_all([&twice, &twice, &other].map(|run| store.append_run(run.clone()))).await;
    let errors: Vec<_> = outcomes.into_iter().filter_map(Result::err).collect();
    assert!(matches!(errors[..], [StoreError::RunExists(id)] if id == twice.record.run), "{errors:?}");
    assert_intact(&store, 21).await;
}

#[tokio::test]
async fn closing_finishes_what_is_queued_and_refuses_the_rest() {
    let (folder, store) = fresh().await;
    let publish = store.publish(LOCAL_ACCOUNT, agent("acme/one", "{}"), "{}", "", &NO_MODULES);
    let (published, ()) = futures::join!(publish, store.clone().close());
    assert_eq!(published.unwrap(), Published::New);
    assert!(matches!(store.append_run(run("late")).await, Err(StoreError::Closed)));
    assert_intact(&open(&folder).await, 1).await;
}
