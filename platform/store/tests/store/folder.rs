use std::fs;

use inquest_evidence::{Digest, SigningKey};
use inquest_store::{DatabaseUrl, LOCAL_ACCOUNT, Location, Store, StoreError};
use inquest_tests::{Home, dead_url};
use tempfile::TempDir;

use crate::fixture::*;

#[tokio::test]
async fn a_new_folder_is_private_and_signs_the_empty_log() {
    let parent = TempDir::new().unwrap();
    let folder = parent.path().join("a home?#%20");
    assert_eq!(Location::sqlite(&folder).trusted_keys("any").unwrap().0, []);
    assert!(!folder.exists());

    let store = Store::open(&Location::sqlite(&folder)).await.unwrap();
    let (checkpoint, _) = store.trusted_keys().await.unwrap().open(&store.checkpoint().await.unwrap()).unwrap();
    assert_eq!((checkpoint.size, checkpoint.root), (0, Digest::of("")));
    #[cfg(unix)]
    for (name, mode) in [(".", 0o700), ("log.key", 0o600), ("inquest.db", 0o600), ("inquest.db-wal", 0o600)] {
        use std::os::unix::fs::PermissionsExt as _;
        assert_eq!(fs::metadata(folder.join(name)).unwrap().permissions().mode() & 0o777, mode, "{name}");
    }
}

#[tokio::test]
async fn without_its_key_a_log_can_only_be_read() {
    let (folder, store) = fresh().await;
    let (stored, key, key_file) = (run("reply"), store.trusted_keys().await.unwrap(), folder.path().join("log.key"));
    append(&store, &stored).await;
    store.close().await;

    fs::remove_file(&key_file).unwrap();
    for (text, cause, problems) in [
        (None, "log.key is missing", 0),
        (Some("garbage".to_owned()), "log.key: this is not a log's signing key", 0),
        (Some(SigningKey::generate().unwrap()), "log.key is not the key that signed this log", 1),
    ] {
        if let Some(text) = &text {
            fs::write(&key_file, text).unwrap();
        }
        let store = open(&folder).await;
        let error = store.append_run(run("more")).await.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
        assert_eq!(fs::read_to_string(&key_file).ok(), text);
        let bundle = store.bundle(LOCAL_ACCOUNT, stored.record.run).await.unwrap().unwrap();
        assert_eq!(bundle.open(&key).unwrap().index, 0);
        assert_eq!(store.audit(None).await.unwrap().problems.len(), problems);
    }
}

#[tokio::test]
async fn a_folder_that_cannot_be_used_is_named_with_the_cause() {
    let (folder, store) = fresh().await;
    store.close().await;
    let later = "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
                 VALUES (9999, 'later', true, x'', 0)";
    folder.tamper(later);
    assert!(matches!(Store::open(&location(&folder)).await, Err(StoreError::NewerRelease(9999))));

    let folder = TempDir::new().unwrap();
    let database = folder.path().join("inquest.db");
    fs::write(&database, "not a database ".repeat(100)).unwrap();
    let error = Store::open(&Location::sqlite(folder.path())).await.unwrap_err().to_string();
    assert!(error.contains("inquest.db") && error.contains("file is not a database"), "{error}");
    let error = Store::open(&Location::sqlite(&database)).await.unwrap_err().to_string();
    assert!(error.ends_with("inquest.db: it is not a folder"), "{error}");
}

#[tokio::test]
async fn a_database_that_cannot_be_used_is_named_with_the_cause_and_without_its_password() {
    let home = Home::on_postgres();
    let real = home.database_url().unwrap();
    for (url, cause) in [
        (dead_url().replace("http://", "postgres://me:s3cret@") + "/books", "Connection refused"),
        (format!("{real}_absent?password=s3cret"), "does not exist"),
        ("postgres://me:s3cret/x@127.0.0.1/books".into(), "percent-encoded"),
        (real.replace("postgres://", "mysql://"), "must look like postgres://"),
        ("inquest.db".into(), "must look like postgres://"),
    ] {
        let location = Location { database_url: Some(DatabaseUrl(url)), ..location(&home) };
        let error = format!("{} {location:?}", Store::open(&location).await.unwrap_err());
        assert!(error.contains(cause) && !error.contains("s3cret"), "{error}");
    }
    assert_eq!(location(&home).trusted_keys("any").unwrap().0, []);
}

/// A database refuses to open if a migration that it has applied changes by one byte.
#[test]
fn released_migrations_never_change() {
    for (name, hash) in [
        ("sqlite/0001_evidence", "0768dc455edb4328dba2e61c88b99407c0466a960b88d38ef8c2f85d140c65d2"),
        ("sqlite/0002_accounts", "08406d8ceafd6ff5df8a89900bae653a905c4ebd89601ae5f15c5663e0821248"),
        ("sqlite/0003_jobs", "b31209d039d36546402d76a344576200c9fa1406525662dac758d0a5d15d4b19"),
        ("sqlite/0004_watches", "812cf547bcfd5fc17984273ddb82ddb8fe23adecfcc85fc130b6744af52ee209"),
        ("sqlite/0005_plans", "4ea995606bfbff00e473c55495d110a6bfdf1daead5a6e7b4b56e31fa6ebda7d"),
        ("sqlite/0006_shares", "4232ca83a6e7101ef30600d3bc335de3ac67ab138f15ef36da537fec5017327c"),
        ("sqlite/0007_secrets_key", "47c6660ec3198b90e294cafad6c403d4dac17d7924b6633558b38ba4deb38e16"),
        ("sqlite/0008_retention", "bd8e42745009f07264e1f4e3229859fab42a74ab18da4f339401a61afc86295b"),
        ("sqlite/0010_sessions", "b241262465948f6bfdb96abd6490ad11beff4b6d567cc3aa32cdcef33aae6042"),
        ("sqlite/0011_lookups", "8d4b65bec93c0797eef006fbd7b7ad6f028bb4de4ba263c5c8d946dd077f067b"),
        ("sqlite/0012_expiry_pause", "b26ad8703a54a062ab14fd9d2d287db25f020c73c47f8453112eef96651b6d96"),
        ("postgres/0006_schema", "47ceffb7340d21d79d691602eacf2fb813214bef53a8d7799b470d51fa4c03ad"),
        ("postgres/0007_secrets_key", "22f1eec2f36c5e36d8533b27580e09c20cd24df4820c24d135041d24ae8614c4"),
        ("postgres/0008_retention", "2600b8abdfffefd1731da6c0ea11248cf904e1ff4495d0cb40dd4cad1a8dcc5d"),
        ("postgres/0009_queue", "7b480b03c8d882909dbbbf8b2cb9bc19adc163f2cc03b784ec0d9743c53e3c53"),
        ("postgres/0010_sessions", "5f14928b05167e69a63bb6276b41371c9ecb3b6ff054a224967ba6a667c7a60f"),
        ("postgres/0011_lookups", "284293a3b012038c37c306abdae26b953b74e94f76de766532f8d1b7a815347a"),
        ("postgres/0012_expiry_pause", "bf41b304363f7eca998e9f84240411be44a0baa637109361ade4300c06124d71"),
    ] {
        let path = inquest_tests::workspace().join(format!("platform/store/migrations/{name}.sql"));
        assert_eq!(Digest::of(fs::read(path).unwrap()).to_string(), hash, "{name}");
    }
}

#[tokio::test]
async fn a_running_node_never_signs_a_size_again() {
    let (home, store) = fresh().await;
    append(&store, &run("lost")).await;
    home.tamper("DELETE FROM checkpoints WHERE size = 1");
    home.tamper("DELETE FROM leaves");
    let error = store.append_run(run("other")).await.unwrap_err().to_string();
    assert!(error.contains("rolled back while this node ran"), "{error}");
}

#[tokio::test]
async fn a_node_that_only_showed_a_checkpoint_signs_no_log_that_lost_it() {
    let (home, reader) = fresh().await;
    let append_elsewhere = async |name| append(&Store::open(&location(&home)).await.unwrap(), &run(name)).await;
    append_elsewhere("lost").await;
    reader.checkpoint().await.unwrap();
    for rows in ["checkpoints WHERE size = 1", "items", "refusals", "subjects", "runs", "leaves", "tree_hashes"] {
        if !home.query::<(i64,)>(&format!("SELECT CAST(1 AS BIGINT) FROM {rows}")).is_empty() {
            home.tamper(&format!("DELETE FROM {rows}"));
        }
    }
    // Shorter, as long, and longer.
    for name in ["first", "second", "third"] {
        reader.checkpoint().await.unwrap();
        for error in [reader.check_signing().await.unwrap_err(), reader.append_run(run("fork")).await.unwrap_err()] {
            assert!(error.to_string().contains("rolled back while this node ran"), "{error}");
        }
        append_elsewhere(name).await;
    }
}

/// Stored bodies cannot be read with any other.
#[test]
fn the_dictionary_never_changes() {
    let dictionary = Digest::of(include_bytes!("../../migrations/bodies.dictionary"));
    assert_eq!(dictionary.to_string(), "83d392705198947572ce5ae7cf2a873c15bf40212ed80aaaed2b9560e8742155");
}

#[tokio::test]
async fn rotation_keeps_the_comments_in_the_key_file() {
    let (folder, store) = fresh().await;
    let file = folder.path().join("log.key");
    let old = fs::read_to_string(&file).unwrap().trim().to_owned();
    fs::write(&file, format!("# above\n\n{old}\n# below\n")).unwrap();
    store.rotate_log_key(inquest_evidence::RotationReason::Routine).await.unwrap();
    let text = fs::read_to_string(&file).unwrap();
    let new = text.strip_prefix(&format!("# above\n\n{old} retired 0\n# below\n")).unwrap();
    new.trim().parse::<SigningKey>().unwrap();
}
