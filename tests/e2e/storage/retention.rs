//! Retention and holds, as an operator, an auditor and a run's owner meet them.

use inquest_evidence::RunId;
use inquest_store::{DatabaseUrl, Location, Store};
use inquest_tests::{Home, Inquest, Served, Session, eventually};
use serde_json::{Value, json};

use super::{
    backups::{back_up, with_keys_of},
    saved::RUN,
};
use crate::{fixtures::TOKEN, isolation::case::call_mcp};

const MONTH: &str = "[retention]\nperiod = '30d'";

fn submit(served: &Served, key: &str) -> String {
    let request = json!({"agent": "inquest/balance", "network": "demo", "inputs": {"address": TOKEN}});
    served.post(key, "/v1/runs?wait=true", &request).is(200)["run"].as_str().unwrap().to_owned()
}

/// Logs a copy of a run under a new id, as if it had started long ago.
fn aged(inquest: &Inquest, account: &str, original: &str) -> String {
    let database_url = inquest.storage().database_url().map(DatabaseUrl);
    let (location, id) = (Location { database_url, ..Location::sqlite(inquest.home()) }, RunId::now().to_string());
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let store = Store::open(&location).await.unwrap();
        let mut run = store.run(account, original.parse().unwrap()).await.unwrap().unwrap();
        run.report_json = run.report_json.replace(original, &id);
        run.record.run = id.parse().unwrap();
        run.record.report = inquest_evidence::Digest::of(&run.report_json);
        run.record.started_at = "2020-01-01T00:00:00Z".parse().unwrap();
        run.record_json = serde_json::to_string(&run.record).unwrap();
        store.append_run(run).await.unwrap();
        store.close().await;
    });
    id
}

#[test]
fn an_operator_expires_what_is_old_and_not_held() {
    let inquest = Inquest::new();
    let new = inquest.json(&["run", "inquest/balance", "--network", "demo", "--input", &format!("address={TOKEN}")]);
    let [old, held] = [(); 2].map(|()| aged(&inquest, "local", new["run"].as_str().unwrap()));
    let bundle = inquest.export(&json!({ "run": old }));
    assert!(inquest.error(&["log", "expire"], 2).contains("no retention period is set"));

    let inquest = inquest.with_config(MONTH);
    inquest.json(&["evidence", "hold", &held, "--reason", "case 12"]);
    let holds = inquest.json(&["evidence", "holds"]);
    assert_eq!((&holds[0]["run"], &holds[0]["reason"]), (&json!(held), &json!("case 12")));
    let counts = |sweep: Value| (sweep["runs"].as_u64().unwrap(), sweep["held"].as_u64().unwrap());
    assert_eq!(counts(inquest.json(&["log", "expire", "--dry-run"])), (1, 1));
    let record = inquest.json(&["evidence", "show", &old])["record"].clone();
    assert_eq!(counts(inquest.json(&["log", "expire"])), (1, 1));
    assert_eq!(counts(inquest.json(&["log", "expire"])), (0, 1));

    for command in ["show", "trace", "export", "hold"] {
        let error = &inquest.run(&["evidence", command, &old, "--json"]).exits(2).json()["error"];
        assert_eq!((&error["code"], &error["expired"]["report"]), (&json!("expired"), &record["report"]));
        assert_eq!(error["expired"]["items"][0]["sha256"], record["items"][0]["sha256"]);
    }
    let archive = inquest.json(&["evidence", "archive", "all"]);
    assert_eq!((&archive["runs"], &archive["expired"]), (&json!(2), &json!(1)));
    assert!(inquest.json(&["evidence", "list", "--run", &old])[0]["expired_at"].is_string());
    assert_eq!(inquest.json(&["log", "audit"])["expired"], 1);
    let event = &inquest.json(&["account", "history"])[0]["event"];
    assert_eq!((&event["kind"], &event["details"]["runs"][0]["run"]), (&json!("evidence.expired"), &json!(old)));
    for file in [bundle, inquest.export(&new), inquest.export(&json!({ "run": held }))] {
        inquest.run(&["verify", &file]).exits(0);
    }

    inquest.json(&["evidence", "release", &held]);
    assert_eq!(counts(inquest.json(&["log", "expire", "--compact"])), (1, 0));
    assert_eq!(inquest.json(&["log", "audit"])["expired"], 2);
}

#[test]
fn after_a_restore_nothing_expires_until_an_operator_says() {
    let old = Inquest::new();
    let new = old.json(&RUN)["run"].as_str().unwrap().to_owned();
    let run = aged(&old, "local", &new);
    let (file, _) = back_up(&old, "backup");
    for options in [&[][..], &["--keep-key"]] {
        let inquest = with_keys_of(&old, Home::new()).with_config(MONTH);
        inquest.run(&[&["database", "restore", &file], options].concat()).exits(0).says("inquest log expire");
        inquest.json(&["log", "expire", "--dry-run"]);
        let mut served = inquest.serve();
        eventually(|| served.log().contains("inquest log expire").then_some(()));
        served.inquest.json(&["evidence", "hold", &run]);

        assert_eq!(served.inquest.json(&["log", "expire"])["held"], 1);
        let later = format!("/v1/runs/{}", aged(&served.inquest, "local", &new));
        served.restart();
        eventually(|| (served.get(&served.admin, &later).status == 410).then_some(()));
    }
}

#[test]
fn a_bad_period_is_refused_with_its_cause() {
    for (period, cause) in
        [("'6m'", "shorter than a day"), ("'0d'", "shorter"), ("90", "not a time"), ("'-3d'", "not a")]
    {
        let inquest = Inquest::new().with_config(&format!("[retention]\nperiod = {period}"));
        let error = inquest.error(&["log", "expire"], 2);
        assert!(error.contains("retention period") && error.contains(cause), "{error}");
    }
}

#[test]
fn a_server_expires_by_itself_and_says_so_everywhere() {
    let mut served = Inquest::new().with_config(MONTH).serve();
    let [owner, stranger] = ["owner", "stranger"].map(|name| served.account(name, "run,audit"));
    let auditor = served.account("auditor", "audit");
    served.inquest.json(&["account", "grant", "auditor", "owner"]);
    let new = submit(&served, &owner);
    let [old, held] = [(); 2].map(|()| aged(&served.inquest, "owner", &new));
    let hold = format!("/v1/runs/{held}/hold");
    served.put(&auditor, &hold, &json!({})).is(200);
    served.delete(&owner, &hold).fails(404, "not_found");
    served.delete(&owner, &format!("{hold}?holder=auditor")).fails(403, "forbidden");
    let page = Session::signed_in(&served, &owner).post(&format!("/runs/{old}/links"), "").text();
    let link = format!("/shared/{}", &page.split("/shared/").nth(1).unwrap()[..40]);

    served.restart();
    let path = format!("/v1/runs/{old}");
    eventually(|| (served.get(&owner, &path).status == 410).then_some(()));
    let diff = format!("/diff?from={new}");
    for rest in ["", "?wait=true", "/events", "/evidence", "/evidence/e1", "/evidence/e1/raw", "/bundle", &diff] {
        let problem = served.get(&owner, &format!("{path}{rest}")).fails(410, "expired");
        assert_eq!(problem["expired"]["run"], old);
        served.get(&stranger, &format!("{path}{rest}")).fails(404, "not_found");
    }
    served.get(&owner, &format!("/v1/runs/{held}")).is(200);
    let exported = served.get(&auditor, "/v1/evidence/export?limit=1&until=2021-01-01").is(200);
    let rest = format!("/v1/evidence/export?limit=1&until=2021-01-01&cursor={}", exported["next"].as_str().unwrap());
    assert_eq!(served.get(&auditor, &rest).is(200)["expired"][0]["run"], old);

    let read = json!({"name": "read_evidence", "arguments": {"uri": format!("inquest://runs/{old}/report")}});
    for call in [read, json!({"name": "get_run", "arguments": {"run": old}})] {
        assert!(call_mcp(&served, &owner, "tools/call", call).text().contains(r#""code":"expired""#));
    }
    let session = Session::signed_in(&served, &owner);
    let pages =
        [session.get(&format!("/runs/{old}")), session.post(&format!("/runs/{old}/links"), ""), session.get(&link)];
    for page in pages {
        assert!(page.status == 410 && page.text().contains("This run has expired"), "{}", page.text());
    }
    assert!(session.get("/runs").text().contains("Expired"));

    assert_eq!(served.inquest.json(&["evidence", "release", &held, "--holder", "auditor"])["holds"], json!([]));
    assert_eq!(served.inquest.json(&["log", "audit"])["expired"], 1);
}
