use inquest_evidence::{Digest, SealedRun, SigningKey};
use inquest_store::{LOCAL_ACCOUNT, Store, StoreError};
use inquest_tests::Home;

use crate::fixture::*;

/// Runs at leaves 0 to 2 and a publication at leaf 3, each with its own checkpoint. The store is closed.
async fn filled() -> (Home, [SealedRun; 3]) {
    let (folder, store) = fresh().await;
    let runs = ["first", "second", "third"].map(run);
    for run in &runs {
        append(&store, run).await;
    }
    store.publish(LOCAL_ACCOUNT, agent("acme/two", "canonical"), "canonical", "source", &NO_MODULES).await.unwrap();
    store.close().await;
    (folder, runs)
}

#[tokio::test]
async fn an_intact_store_is_counted() {
    let (folder, runs) = filled().await;
    let store = open(&folder).await;
    let audit = store.audit(None).await.unwrap();
    // Three records, reports and replies of their own; one shared reply and declaration; three for the publication.
    assert_eq!((audit.leaves, audit.runs, audit.publications, audit.bodies), (4, 3, 1, 14));
    let publication =
        serde_json::to_string(&store.releases(LOCAL_ACCOUNT, None).await.unwrap()[0].publication).unwrap();
    let own: usize = runs.iter().map(|run| run.record_json.len() + run.report_json.len() + run.bodies[1].len()).sum();
    let rest = ["shared", &runs[0].declaration, &publication, "canonical", "source"].concat().len();
    assert_eq!(audit.bytes, (own + rest) as u64);
    assert_eq!((audit.problems, audit.checkpoint), (vec![], store.checkpoint().await.unwrap()));
}

#[tokio::test]
async fn each_kind_of_tampering_is_named() {
    let (original, [_, second, _]) = filled().await;
    let stranger: SigningKey = SigningKey::generate().unwrap().parse().unwrap();
    let id = second.record.run.to_string();
    let fill = |text: &str| {
        let hash = |body: &str| format!("x'{}'", Digest::of(body));
        text.replace("$run", "run $id (leaf 1)")
            .replace("$id", &id)
            .replace("$reply", &hash("second"))
            .replace("$report", &hash(&second.report_json))
            .replace("$record", &hash(&second.record_json))
            .replace("$declaration", &hash(&second.declaration))
            .replace("$source", &hash("source"))
            .replace("$forged", &stranger.sign(2, Digest::of("")).unwrap())
    };
    let cases = "
        UPDATE bodies SET zstd = x'00' WHERE hash = $reply => $run: item e2 was changed
        UPDATE bodies SET size = 7 WHERE hash = $reply => $run: item e2 was changed
        UPDATE bodies SET zstd = (SELECT zstd FROM bodies WHERE hash = $source) WHERE hash = $reply => $run: item e2 was changed
        DELETE FROM bodies WHERE hash = $reply => $run: item e2 is missing
        DELETE FROM bodies WHERE hash = $report => $run: its report is missing
        DELETE FROM bodies WHERE hash = $declaration => $run: its declaration is missing
        DELETE FROM bodies WHERE hash = $record => $run: its record is missing
        UPDATE bodies SET size = -1 WHERE hash = $record => $run: its record was changed
        DELETE FROM bodies WHERE hash = $source => agent acme/two 1.0.0 (leaf 3): its source is missing
        INSERT INTO bodies VALUES (zeroblob(32), 1, x'00', 0) => body 00000000
        UPDATE leaves SET salt = zeroblob(32) WHERE leaf = 1 => $run: the leaf or its stored hash was changed
        UPDATE leaves SET salt = zeroblob(32) WHERE leaf = 1 => the checkpoint of size 2: it signs another root
        UPDATE leaves SET record = $reply WHERE leaf = 1 => $run: its record cannot be read
        UPDATE leaves SET kind = 'other' WHERE leaf = 1 => $run: its kind \"other\" is unknown
        UPDATE leaves SET account = 'other' WHERE leaf = 1 => $run: its leaf names another account
        DELETE FROM leaves WHERE leaf = 1 => leaf 1 is missing
        DELETE FROM leaves WHERE leaf > 1 => the log was truncated: leaves 2 to 3 are missing
        UPDATE leaves SET leaf = 9223372036854775807 WHERE leaf = 3 => leaves 3 to 9223372036854775806 are missing
        UPDATE runs SET status = 'complete' WHERE leaf = 1 => $run: the row of run $id was changed
        UPDATE runs SET account = 'other' WHERE leaf = 1 => $run: the row of run $id was changed
        UPDATE runs SET subjects = '[\"0xbad\"]' WHERE leaf = 1 => $run: the row of run $id was changed
        DELETE FROM runs WHERE leaf = 1 => $run: the row of run $id is missing
        UPDATE runs SET leaf = 99 WHERE leaf = 1 => leaf 99: the row of run $id was added
        UPDATE items SET body = $report WHERE leaf = 1 AND id = 'e2' => $run: the row of item e2 was changed
        DELETE FROM items WHERE leaf = 1 AND id = 'e1' => $run: the row of item e1 is missing
        INSERT INTO items VALUES (1, 'e3', 'local', '', 0, $reply, 0, 0, 0) => $run: the row of item e3 was added
        INSERT INTO items VALUES (-9223372036854775808, 'e3', 'local', '', 0, $reply, 0, 0, 0) => the row of item e3 was added
        DELETE FROM subjects WHERE leaf = 1 => $run: the row of subject 0x5aaeb6053f3e94c9b9a09f33669435e7ef1beaed is missing
        INSERT INTO subjects VALUES (1, '0xbad', 'local', 0) => $run: the row of subject 0xbad was added
        UPDATE agents SET digest = $reply => (leaf 3): the row of agent acme/two was changed
        DELETE FROM agents => (leaf 3): the row of agent acme/two is missing
        UPDATE tree_hashes SET hash = zeroblob(32) WHERE node = 2 => tree hash 2, which ends at leaf 1, was changed
        DELETE FROM tree_hashes WHERE node = 1 => $run: the leaf or its stored hash is missing
        INSERT INTO tree_hashes VALUES (7, zeroblob(32)) => tree hash 7 was added
        UPDATE checkpoints SET note = '$forged' WHERE size = 2 => the checkpoint of size 2: the checkpoint is signed by a key that you do not trust
        UPDATE checkpoints SET note = 'x' || note WHERE size = 0 => the checkpoint of size 0: the checkpoint's signature is invalid
        UPDATE checkpoints SET note = (SELECT note FROM checkpoints WHERE size = 3) WHERE size = 4 => the checkpoint of size 4: its row names another size
        DELETE FROM checkpoints WHERE size = 4 => no checkpoint covers leaf 3
        DELETE FROM checkpoints => the log has no checkpoint";
    for case in cases.trim().lines() {
        let (sql, expected) = case.split_once(" => ").unwrap();
        let folder = original.copy();
        folder.tamper(&fill(sql));
        let problems = open(&folder).await.audit(None).await.unwrap().problems;
        assert!(problems.iter().any(|problem| problem.contains(&fill(expected))), "{case}\n{problems:#?}");
    }
}

#[tokio::test]
async fn a_nul_in_a_record_is_stored_and_passes_the_audit() {
    let (_folder, store) = fresh().await;
    let stored = run_of(LOCAL_ACCOUNT, "acme/one", "a\0b", vec!["reply".into()]);
    append(&store, &stored).await;
    assert_eq!(store.run(LOCAL_ACCOUNT, stored.record.run).await.unwrap().unwrap().record.subjects, ["a\0b"]);
    assert_eq!(store.account("a\0b").await.unwrap(), None);
    assert_intact(&store, 1).await;
}

#[tokio::test]
async fn a_changed_tree_is_never_signed() {
    let (original, _) = filled().await;
    for sql in ["UPDATE tree_hashes SET hash = zeroblob(32)", "DELETE FROM checkpoints WHERE size = 4"] {
        let folder = original.copy();
        folder.tamper(sql);
        let outcome = open(&folder).await.append_run(run("more")).await;
        assert!(matches!(outcome, Err(StoreError::Damaged(_))), "{sql}: {outcome:?}");
    }
}

#[tokio::test]
async fn an_earlier_checkpoint_shows_a_rollback() {
    let (folder, _) = filled().await;
    let backup = folder.copy();
    let store = open(&folder).await;
    append(&store, &run("later denied")).await;
    let saved = store.checkpoint().await.unwrap();
    append(&store, &run("more")).await;
    for text in [saved.clone(), saved.replace('\n', "\r\n"), format!("\u{feff}{}", saved.trim_end())] {
        let audit = store.audit(Some(&text)).await.unwrap();
        assert_eq!((audit.problems, audit.earlier_size), (vec![], Some(5)));
    }

    let problems = async |store: &Store, earlier: &str| store.audit(Some(earlier)).await.unwrap().problems.join("\n");
    let restored = open(&backup).await;
    assert_intact(&restored, 4).await;
    assert!(problems(&restored, &saved).await.starts_with("the log was truncated"));
    append(&restored, &run("in its place")).await;
    assert!(problems(&restored, &saved).await.starts_with("the log was rewritten"));

    let (_folder, other) = fresh().await;
    assert_eq!(problems(&other, &other.checkpoint().await.unwrap()).await, "");
    assert!(problems(&other, &saved).await.contains("signed by another log"));
    assert!(problems(&store, &saved.replace("\n5\n", "\n4\n")).await.contains("changed after signing"));
    assert!(problems(&store, "").await.contains("is not a signed checkpoint"));
}
