//! From SQLite to PostgreSQL.

use std::collections::BTreeSet;

use inquest_tests::{Home, Inquest, dead_url};
use serde_json::{Value, json};

use super::saved::{RUN, Saved};

fn url(home: &Home) -> String {
    home.database_url().unwrap()
}

fn with_a_run() -> Inquest {
    let inquest = Inquest::at(Home::on_sqlite());
    inquest.json(&RUN);
    inquest
}

fn leaves(home: &Home) -> i64 {
    home.query::<(i64,)>("SELECT count(*) FROM leaves")[0].0
}

/// Each column as `table column TYPE`, with `!` if it cannot be null.
fn columns(home: &Home) -> BTreeSet<String> {
    let sql = match home.database_url() {
        None => {
            "SELECT t.name || ' ' || c.name || ' ' || c.type || iif(c.\"notnull\" OR c.pk, '!', '')
             FROM sqlite_schema AS t, pragma_table_info(t.name) AS c WHERE t.type = 'table' AND t.name NOT GLOB '_*'"
        }
        Some(_) => {
            "SELECT concat_ws(' ', table_name, column_name,
                        CASE data_type WHEN 'bigint' THEN 'INTEGER' WHEN 'bytea' THEN 'BLOB' ELSE upper(data_type) END)
                    || CASE is_nullable WHEN 'NO' THEN '!' ELSE '' END
             FROM information_schema.columns WHERE table_schema = 'public' AND table_name !~ '^_'"
        }
    };
    home.query::<(String,)>(sql).into_iter().map(|(column,)| column).collect()
}

/// Every row of a table, spelt alike by both databases.
fn rows(home: &Home, table: &str, columns: &BTreeSet<String>) -> BTreeSet<(String,)> {
    let cell = |column: &str| {
        let (name, kind) = column.strip_prefix(table)?.strip_prefix(' ')?.split_once(' ')?;
        let text = match (kind.starts_with("BLOB"), home.database_url()) {
            (true, None) => format!("nullif(lower(hex(\"{name}\")), '')"),
            (true, Some(_)) => format!("encode(\"{name}\", 'hex')"),
            (false, _) => format!("CAST(\"{name}\" AS TEXT)"),
        };
        Some(format!("coalesce({text}, '(null)')"))
    };
    let cells: Vec<_> = columns.iter().filter_map(|column| cell(column)).collect();
    home.query(&format!("SELECT {} FROM {table}", cells.join(" || '|' || "))).into_iter().collect()
}

fn tables(columns: &BTreeSet<String>) -> BTreeSet<&str> {
    columns.iter().map(|column| column.split_once(' ').unwrap().0).collect()
}

#[test]
fn both_databases_have_the_same_tables() {
    // What coordinates nodes, and is not worth a move or a backup.
    const ONLY_ON_POSTGRES: &[&str] = &["paces"];
    let [sqlite, mut postgres] = [Home::on_sqlite(), Home::on_postgres()].map(|home| {
        let inquest = Inquest::at(home);
        inquest.json(&["log", "key"]);
        columns(inquest.storage())
    });
    postgres.retain(|column| !ONLY_ON_POSTGRES.contains(&column.split_once(' ').unwrap().0));
    assert!(sqlite.contains("leaves salt BLOB!"));
    assert_eq!(sqlite.symmetric_difference(&postgres).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn every_row_arrives_and_a_nul_becomes_its_symbol() {
    let (Saved { inquest, .. }, target) = (Saved::first(), Home::on_postgres());
    let source = inquest.storage();
    source.tamper("INSERT INTO plan_receipts SELECT account, 'local', '0x01', id FROM plans");
    source.tamper("UPDATE deliveries SET error = 'a' || char(0) || 'b'");
    // More than one batch.
    source.tamper(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5000)
         INSERT INTO challenges (account, recipient, sent_at) SELECT 'acme', randomblob(32), i FROM n",
    );
    let moved = inquest.run_with_input(&["database", "move", "-"], &format!("{}\n", url(&target)));
    moved.exits(0).says("The log, with 27 records, is now in");
    let columns = columns(source);
    for table in tables(&columns) {
        let expected = rows(source, table, &columns).into_iter().map(|(row,)| (row.replace('\0', "␀"),)).collect();
        assert_eq!(rows(&target, table, &columns), expected, "{table}");
    }
    assert_eq!(target.query::<(String,)>("SELECT error FROM deliveries"), [("a␀b".to_owned(),)]);
}

#[test]
fn the_old_file_never_signs_again_and_says_where_the_log_went() {
    let (served, target, other) = (with_a_run().serve(), Home::on_postgres(), Home::on_postgres());
    let moved = served.inquest.json(&["database", "move", &url(&target)]);
    let (destination, before) = (moved["destination"].as_str().unwrap(), leaves(served.inquest.storage()));
    assert!(destination.starts_with(url(&target).rsplit('/').next().unwrap()));

    let refused = served.post(&served.admin, "/v1/accounts", &json!({"name": "late"}));
    assert!(refused.status >= 500 && served.log().contains(destination), "{}\n{}", refused.text(), served.log());
    for command in [&RUN[..], &["database", "backup", "stale.db"], &["database", "move", &url(&other)]] {
        let error = served.inquest.error(command, 1);
        assert!(error.contains(destination) && error.contains("INQUEST_DATABASE_URL"), "{error}");
    }
    let mut elsewhere = served.inquest.command(&RUN);
    let elsewhere = elsewhere.env("INQUEST_DATABASE_URL", url(&other)).output().unwrap();
    assert!(String::from_utf8_lossy(&elsewhere.stderr).contains(destination));
    assert_eq!((leaves(served.inquest.storage()), leaves(&target), leaves(&other)), (before, before, 0));
}

#[test]
fn an_interrupted_move_is_repeated() {
    let (inquest, target, other) = (with_a_run(), Inquest::at(Home::on_postgres()), Home::on_postgres());
    let (checkpoint, own) = (inquest.json(&["log", "checkpoint"])["checkpoint"].take(), url(target.storage()));
    let repeat = || {
        for command in [&RUN[..], &["database", "move", &url(&other)]] {
            assert!(inquest.error(command, 1).contains("repeat `inquest database move`"));
        }
        assert_eq!(inquest.json(&["database", "move", &own])["checkpoint"], checkpoint);
    };

    // PostgreSQL fails at its commit, after SQLite's.
    target.json(&["log", "key"]);
    target.storage().tamper(
        "CREATE FUNCTION cut() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'cut off'; END $$;
         CREATE CONSTRAINT TRIGGER cut AFTER INSERT ON leaves INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION cut();
         SELECT 1",
    );
    assert!(inquest.error(&["database", "move", &own], 1).contains("cut off"));
    assert_eq!(leaves(target.storage()), 0);
    target.storage().tamper("DROP FUNCTION cut CASCADE; SELECT 1");
    repeat();

    // It has committed, and SQLite has not heard.
    inquest.storage().tamper("UPDATE _moved SET is_finished = 0");
    repeat();
    assert_eq!(inquest.with_env("INQUEST_DATABASE_URL", &own).json(&["log", "audit"])["checkpoint"], checkpoint);
}

#[test]
fn a_move_that_fails_changes_neither_side() {
    let (inquest, used, target) = (with_a_run(), Inquest::at(Home::on_postgres()), Inquest::at(Home::on_postgres()));
    used.json(&RUN);
    target.json(&["log", "key"]);
    let error = |url: &str| inquest.error(&["database", "move", url], 1);
    assert!(error(&url(used.storage())).contains("is in use already"));
    let unreachable = error(&(dead_url().replace("http://", "postgres://me:s3cret@") + "/books"));
    assert!(unreachable.contains("refused") && !unreachable.contains("s3cret"), "{unreachable}");
    assert!(Inquest::at(Home::on_sqlite()).error(&["database", "move", &url(target.storage())], 1).contains("no log"));
    inquest.storage().tamper("UPDATE runs SET items = items + 1");
    assert!(error(&url(target.storage())).contains("fails its audit"));
    assert_eq!((leaves(used.storage()), leaves(target.storage())), (1, 0));

    // The source still signs, and a database that a node only set up takes it.
    inquest.storage().tamper("UPDATE runs SET items = items - 1");
    inquest.json(&RUN);
    assert_eq!(inquest.json(&["database", "move", &url(target.storage())])["leaves"], 2);
}

#[test]
fn setting_the_url_does_not_start_a_second_log() {
    let target = Home::on_postgres();
    let inquest = with_a_run().with_env("INQUEST_DATABASE_URL", &url(&target));
    assert!(inquest.error(&RUN, 1).contains("inquest database move"));
    assert_eq!(target.query::<(i64,)>("SELECT size FROM checkpoints"), []);
    inquest.json(&["database", "move"]);
    inquest.json(&RUN);
    assert_eq!(inquest.json(&["log", "audit"])["runs"], Value::from(2));
}

#[test]
fn a_folder_of_postgresql_starts_no_log_elsewhere() {
    let (mut inquest, other) = (Inquest::at(Home::on_postgres()), Home::on_postgres());
    inquest.json(&RUN);
    let own = url(inquest.storage());
    for elsewhere in [String::new(), url(&other)] {
        inquest = inquest.with_env("INQUEST_DATABASE_URL", &elsewhere);
        let error = inquest.error(&RUN, 1);
        assert!(error.contains(&format!("database {} at", own.rsplit('/').next().unwrap())), "{error}");
    }
    inquest.with_env("INQUEST_DATABASE_URL", &own).json(&RUN);
}
