//! Bundles that the trusted key itself signed, around a record that is false. Only the replay can catch these.

use std::fs;

use inquest_evidence::{Digest, Leaf, LeafKind, SigningKey};
use inquest_tests::{Agent, Inquest, Output};
use serde_json::{Value, json};

use crate::fixtures::{TOKEN, WALLET};

/// A run's documents, open for editing.
#[derive(Clone)]
pub(crate) struct Documents {
    declaration: Value,
    pub(crate) record: Value,
    pub(crate) report: Value,
    pub(crate) items: Vec<Value>,
}

/// An operator who holds the log's key, and a true run of theirs.
pub(crate) struct Forger {
    inquest: Inquest,
    original: Documents,
}

impl Forger {
    /// The run reads slots 0 and 1 (items `e3` and `e4`) and the owner (`e5`), and then the owner's account.
    fn new() -> Self {
        let declared = json!([{"check": "owner.known", "when": "{{wallet.exists}}", "severity": "high", "title": "It has an owner"}]);
        let agent = Agent::new()
            .slots(2)
            .call("owner", "owner() returns (address)", json!([]))
            .step("wallet", "evm.account", json!({"address": "{{owner.value}}"}))
            .set("findings", declared);
        Self::of(&agent, TOKEN, &["--network", "demo"])
    }

    pub(crate) fn of(agent: &Agent, subject: &str, options: &[&str]) -> Self {
        let inquest = Inquest::new();
        let report = agent.run(&inquest, subject, &[options, &["--json"]].concat()).exits(0).json();
        let bundle: Value = serde_json::from_str(&inquest.read(&inquest.export(&report))).unwrap();
        let [declaration, record, report] = ["declaration", "record", "report"]
            .map(|part| serde_json::from_str(bundle[part].as_str().unwrap()).unwrap());
        Self {
            inquest,
            original: Documents { declaration, record, report, items: bundle["items"].as_array().unwrap().clone() },
        }
    }

    /// Edits the run, mends every hash, signs it as the one leaf of a log, and verifies that.
    pub(crate) fn verify(&self, edit: impl FnOnce(&mut Documents)) -> Output {
        let mut documents = self.original.clone();
        edit(&mut documents);
        let Documents { declaration, mut record, mut report, items } = documents;
        for (position, item) in items.iter().enumerate() {
            let body = item["body"].as_str().unwrap();
            record["items"][position]["sha256"] = json!(Digest::of(body));
            record["items"][position]["size"] = body.len().into();
            report["evidence"][position]["sha256"] = json!(Digest::of(body));
        }
        record["agent"]["digest"] = json!(Digest::of(declaration.to_string()));
        report["agent"]["digest"] = record["agent"]["digest"].clone();
        record["report"] = json!(Digest::of(report.to_string()));

        let leaf = Leaf::new(LeafKind::Run, Digest::of(record.to_string())).unwrap();
        let key: SigningKey = fs::read_to_string(self.inquest.home().join("log.key")).unwrap().parse().unwrap();
        let bundle = json!({
            "format": 1,
            "declaration": declaration.to_string(),
            "record": record.to_string(),
            "report": report.to_string(),
            "items": items,
            "salt": leaf.salt,
            "proof": {"index": 0, "hashes": []},
            "checkpoint": key.sign(1, leaf.hash()).unwrap(),
        });
        self.inquest.write("forged.json", bundle.to_string());
        self.inquest.run(&["verify", "forged.json"])
    }

    #[track_caller]
    pub(crate) fn assert_caught(&self, fault: &str, edit: impl FnOnce(&mut Documents)) {
        self.verify(edit).exits(1).says("the replay does not reproduce the report").says(fault);
    }
}

#[test]
fn signing_a_true_run_again_verifies() {
    Forger::new().verify(|_| ()).exits(0).says("Verified");
}

#[test]
fn a_finding_that_does_not_follow_from_the_evidence() {
    let forger = Forger::new();
    forger.assert_caught("the finding owner.known differs", |run| {
        run.report["findings"][1]["outcome"] = "not_found".into()
    });
    forger
        .assert_caught("the finding owner.known differs", |run| run.report["findings"][1]["evidence"] = json!(["e3"]));
    forger.assert_caught("`findings` differs", |run| drop(run.report["findings"].as_array_mut().unwrap().pop()));
    forger.assert_caught("the finding evm.account differs", |run| {
        run.items[5]["body"] = r#"{"jsonrpc":"2.0","id":6,"result":"0x0"}"#.into()
    });
    forger.assert_caught("`network` differs", |run| run.report["network"]["snapshot"] = Value::Null);
}

#[test]
fn a_report_that_says_more_than_the_replay_does() {
    let forger = Forger::new();
    forger.verify(|run| run.report["audited"] = true.into()).exits(1).says("replay");
    forger.verify(|run| run.report["findings"][0]["audited"] = true.into()).exits(1).says("replay");
}

#[test]
fn a_record_that_says_other_than_the_replay_does() {
    let forger = Forger::new();
    forger.assert_caught("status", |run| run.record["status"] = "partial".into());
    forger.assert_caught("network", |run| run.record["network"] = "ethereum".into());
    forger.assert_caught("agent", |run| run.record["agent"]["name"] = "inquest/address".into());
    forger.assert_caught("pin", |run| run.record["pin"]["block"]["number"] = 1.into());
    forger.assert_caught("refusals", |run| {
        run.record["refusals"] = json!([{"step": "owner", "rule": "time", "message": "late"}])
    });
}

#[test]
fn an_item_that_answers_another_read() {
    let forger = Forger::new();
    forger.assert_caught("item e4 is not a reply to the read", |run| {
        run.record["reads"][0]["outcome"] = json!({"items": ["e4"]})
    });
    let pinned = forger.original.record["pin"]["block"]["hash"].as_str().unwrap();
    for (asked, other) in [(TOKEN, WALLET.to_owned()), (pinned, format!("0x{}", "ab".repeat(32)))] {
        forger.assert_caught("item e3 is not a reply to the read", |run| {
            let request = &mut run.record["items"][2]["request"];
            *request = request.as_str().unwrap().replace(asked, &other).into();
        });
    }
    forger.assert_caught("another chain", |run| {
        run.items[0]["body"] = r#"{"jsonrpc":"2.0","id":1,"result":"0x1"}"#.into()
    });
}

#[test]
fn a_read_that_the_policy_or_the_declaration_refuses() {
    let forger = Forger::new();
    let fault = "holds a read by step wallet that the replay does not make";
    forger.assert_caught(fault, |run| run.record["policy"]["blocked_addresses"] = json!([WALLET]));
    forger.assert_caught(fault, |run| run.record["policy"]["limits"]["calls"] = 3.into());
    forger.assert_caught(fault, |run| run.declaration["permissions"]["addresses"]["returned_by_chain"] = false.into());
    forger.assert_caught("makes a read that the record does not hold", |run| {
        drop(run.record["reads"].as_array_mut().unwrap().pop())
    });
}

#[test]
fn another_revision_is_intact_but_gives_no_verdict() {
    let forger = Forger::new();
    for part in ["evm.call@1", "engine"] {
        let output =
            forger.verify(|run| (run.record["revisions"][part], run.record["release"]) = (999.into(), "9.9.9".into()));
        output.exits(4).says("not replayed").says(part).says("9.9.9");
    }
}
