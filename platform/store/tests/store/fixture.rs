use bytes::Bytes;
use inquest_evidence::{AgentId, Digest, ItemHeader, ItemId, RunId, RunRecord, SealedRun};
use inquest_store::{DatabaseUrl, LOCAL_ACCOUNT, Location, Store};
use inquest_tests::Home;
use serde_json::json;

pub(crate) const ADDRESS: &str = "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed";
pub(crate) const TIME: &str = "2026-03-04T05:06:07.123456789Z";

pub(crate) fn location(home: &Home) -> Location {
    Location { database_url: home.database_url().map(DatabaseUrl), ..Location::sqlite(home.path()) }
}

pub(crate) async fn open(home: &Home) -> Store {
    Store::open(&location(home)).await.unwrap()
}

pub(crate) async fn fresh() -> (Home, Store) {
    let home = Home::new();
    let store = open(&home).await;
    (home, store)
}

pub(crate) fn agent(name: &str, canonical: &str) -> AgentId {
    AgentId { name: name.into(), version: "1.0.0".into(), digest: Digest::of(canonical) }
}

pub(crate) static NO_MODULES: inquest_evidence::Modules = inquest_evidence::Modules::new();

/// A run with these replies. Its record is spaced oddly, so that serialising it again would show.
pub(crate) fn run_of(account: &str, agent_name: &str, address: &str, bodies: Vec<Bytes>) -> SealedRun {
    let id = RunId::now();
    let (declaration, report_json) = (json!({ "name": agent_name }).to_string(), json!({ "run": id }).to_string());
    let items = (1..).zip(&bodies).map(|(number, body)| ItemHeader {
        id: ItemId::Used(number),
        source: "https://node.example".into(),
        time: TIME.parse().unwrap(),
        request: format!("request {number}"),
        status: 200,
        sha256: Digest::of(body),
        size: body.len() as u64,
        redacted: false,
    });
    let record = json!({
        "run": id, "account": account, "release": "0.1.0", "revisions": {}, "agent": agent(agent_name, &declaration),
        "network": "demo", "catalogue": {}, "policy": {}, "inputs": { "address": address }, "subjects": [address], "options": {},
        "started_at": TIME, "finished_at": TIME, "status": "partial", "pin": null, "deadline_round": null,
        "requests": 0, "items": items.collect::<Vec<_>>(), "reads": [], "refusals": [], "report": Digest::of(&report_json),
    });
    let record_json = format!(" {record}\n");
    let record: RunRecord = serde_json::from_str(&record_json).unwrap();
    SealedRun { record, record_json, declaration, report_json, bodies, modules: Default::default() }
}

/// A run whose first reply every run shares, and whose second is `reply`.
pub(crate) fn run(reply: &str) -> SealedRun {
    run_of(LOCAL_ACCOUNT, "acme/one", ADDRESS, vec!["shared".into(), reply.to_owned().into()])
}

pub(crate) async fn append(store: &Store, run: &SealedRun) -> u64 {
    store.append_run(run.clone()).await.unwrap()
}

pub(crate) async fn assert_intact(store: &Store, leaves: u64) {
    let audit = store.audit(None).await.unwrap();
    assert_eq!((audit.problems, audit.leaves), (vec![], leaves));
}
