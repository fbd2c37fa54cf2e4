//! Searching evidence, and what an auditor can read and export.

use inquest_evidence::Digest;
use inquest_tests::{Agent, Inquest, Served, calldata};
use serde_json::{Value, json};

use super::{balance_run, column, new_key, publish, submit};
use crate::fixtures::{STRANGER, TOKEN, WALLET, demo_node, log_key};

/// Alice has run `inquest/balance` on the wallet, and then an agent on the token that is refused two reads.
fn with_runs() -> (Served, String, [Value; 2]) {
    let served = Inquest::new().with_policy("tools = ['evm.account', 'solana.account', 'evm.code']").serve();
    let alice = new_key(&served, &["create", "alice"]);
    publish(&served, &alice, &Agent::new().slots(2).step("code", "evm.code", json!({"address": Agent::SUBJECT})))
        .is(201);
    let probe = json!({"agent": "acme/probe", "network": "demo", "inputs": {"subject": TOKEN}});
    let reports = [balance_run(), probe].map(|run| submit(&served, &alice, &run).is(200));
    (served, alice, reports)
}

fn id(report: &Value) -> &str {
    report["run"].as_str().unwrap()
}

/// Follows the cursors, one entry at a time.
fn pages(served: &Served, key: &str, path: &str) -> Vec<Value> {
    let page = |cursor: &str| served.get(key, &format!("{path}&limit=1{cursor}")).is(200);
    std::iter::successors(Some(page("")), |last| Some(page(&format!("&cursor={}", last["next"].as_str()?)))).collect()
}

#[test]
fn evidence_is_found_by_run_address_agent_hash_and_time() {
    let (served, alice, [balance, probe]) = with_runs();
    let found = |path: &str| served.get(&alice, path).is(200)["items"].clone();
    let runs = |query: &str| column(&found(&format!("/v1/evidence/runs?{query}")), "run");
    let started = found("/v1/evidence/runs")[0]["started_at"].as_str().unwrap().to_owned();
    assert_eq!(runs(&format!("until={}", started.split('T').next().unwrap())), [id(&probe), id(&balance)]);
    assert_eq!(runs(&format!("since={started}")), [id(&probe)]);
    assert_eq!(runs(&format!("until={started}")), [id(&balance)]);
    assert_eq!(runs(&format!("address={}", WALLET.to_lowercase())), [id(&balance)]);
    assert_eq!(runs("agent=acme/probe"), [id(&probe)]);
    assert!(runs(&format!("agent=acme/probe&address={WALLET}")).is_empty());

    let items = found(&format!("/v1/evidence?run={}", id(&probe)));
    let cited = probe["evidence"].as_array().unwrap().last().unwrap();
    assert!(column(&items, "sha256").contains(&cited["sha256"]), "{items}");
    let by_hash = found(&format!("/v1/evidence?hash={}", cited["sha256"].as_str().unwrap().to_uppercase()));
    assert_eq!(
        (column(&by_hash, "run"), column(&by_hash, "id")),
        (vec![probe["run"].clone()], vec![cited["id"].clone()])
    );
    assert_eq!(column(&found("/v1/refusals?rule=tool"), "message"), column(&probe["refusals"], "message"));
    assert_eq!(
        (found("/v1/refusals?rule=time"), found(&format!("/v1/refusals?address={WALLET}"))),
        (json!([]), json!([]))
    );

    for list in ["/v1/evidence", "/v1/evidence/runs", "/v1/refusals"] {
        let paged = pages(&served, &alice, &format!("{list}?since=2020-01-01"));
        assert!(paged.len() > 1, "{list}");
        assert_eq!(paged.iter().map(|page| page["items"][0].clone()).collect::<Value>(), found(list));
    }
    for query in ["hash=12", "since=today", "address=0x12", "cursor=x", "limit=0", "since=2027-01-02&until=2027-01-01"]
    {
        assert_eq!(served.get(&alice, &format!("/v1/evidence?{query}")).json()["code"], "invalid_input", "{query}");
    }
    assert_eq!(served.get(&alice, "/v1/refusals?rule=tools").json()["code"], "invalid_input");
}

#[test]
fn raw_bytes_are_exact_and_inert() {
    let (served, alice, [report, _]) = with_runs();
    for item in report["evidence"].as_array().unwrap() {
        let raw =
            served.get(&alice, &format!("/v1/runs/{}/evidence/{}/raw", id(&report), item["id"].as_str().unwrap()));
        assert_eq!(Digest::of(&raw.body).to_string(), item["sha256"]);
        assert_eq!(
            [raw.header("content-type").unwrap(), raw.header("x-content-type-options").unwrap()],
            ["application/octet-stream", "nosniff"]
        );
        assert!(raw.header("content-disposition").unwrap().starts_with("attachment"));
        assert!(raw.header("content-security-policy").unwrap().contains("sandbox"));
    }
}

#[test]
fn an_auditor_reads_the_granted_accounts_and_no_other() {
    let (served, _, [report, _]) = with_runs();
    let (auditor, bob) =
        (new_key(&served, &["create", "carol", "--scope", "audit,run"]), new_key(&served, &["create", "bob"]));
    submit(&served, &bob, &balance_run()).is(200);
    let paths =
        ["/v1/runs/RUN/bundle", "/v1/runs/RUN/evidence", "/v1/runs/RUN/evidence/e1/raw", "/v1/evidence?run=RUN"];
    let assert_hidden = |key: &str| {
        for path in paths {
            let [foreign, missing] = [id(&report), "01900000-0000-7000-8000-000000000000"]
                .map(|run| served.get(key, &path.replace("RUN", run)));
            assert_eq!((foreign.status, foreign.body), (404, missing.body), "{path}");
        }
        let [foreign, missing] =
            ["alice", "nobody"].map(|name| served.get(key, &format!("/v1/refusals?account={name}")));
        assert_eq!((foreign.status, foreign.body), (404, missing.body));
        assert_eq!(served.get(key, "/v1/refusals").is(200)["items"], json!([]));
    };
    assert_hidden(&auditor);

    served.inquest.json(&["account", "grant", "carol", "alice"]);
    submit(&served, &auditor, &balance_run()).is(200);
    for path in paths {
        assert_eq!(served.get(&auditor, &path.replace("RUN", id(&report))).status, 200, "{path}");
    }
    assert_eq!(
        column(&served.get(&auditor, "/v1/evidence/runs").is(200)["items"], "account"),
        ["carol", "alice", "alice"]
    );
    assert_hidden(&new_key(&served, &["key", "carol", "--scope", "run"]));

    served.inquest.json(&["account", "ungrant", "carol", "alice"]);
    assert_hidden(&auditor);
}

#[test]
fn an_export_stays_under_its_first_checkpoint_and_verifies() {
    let (served, alice, [balance, probe]) = with_runs();
    let auditor = new_key(&served, &["create", "carol", "--scope", "audit"]);
    served.inquest.json(&["account", "grant", "carol", "alice"]);
    served.get(&alice, "/v1/evidence/export").fails(403, "forbidden");
    let checkpoint = served.inquest.json(&["log", "checkpoint"])["checkpoint"].clone();
    let first = served.get(&auditor, "/v1/evidence/export?since=2020-01-01&limit=1").is(200);
    submit(&served, &alice, &balance_run()).is(200);
    let second =
        served.get(&auditor, &format!("/v1/evidence/export?cursor={}", first["next"].as_str().unwrap())).is(200);
    assert!(second["next"].is_null());
    for (page, report) in [(first, &probe), (second, &balance)] {
        let run = &page["items"][0];
        assert_eq!([&page["checkpoint"], &run["bundle"]["checkpoint"]], [&checkpoint; 2]);
        assert_eq!(run["refusals"], report["refusals"]);
        served.inquest.write("bundle.json", run["bundle"].to_string());
        assert_eq!(served.inquest.json(&["verify", "bundle.json"])["report"], *report);
    }
    assert_eq!(served.get(&auditor, "/v1/evidence/export?until=2020-01-01").is(200)["items"], json!([]));

    let folder = tempfile::tempdir().unwrap();
    let remote = |arguments: &[&str]| served.run(&auditor, &[arguments, &["--json"]].concat()).exits(0).json();
    assert_eq!(remote(&["evidence", "archive", folder.path().to_str().unwrap(), "--since", "2020-01-01"])["runs"], 3);
    let index: Value = serde_json::from_slice(&std::fs::read(folder.path().join("index.json")).unwrap()).unwrap();
    assert_eq!(index["runs"][1]["refusals"], probe["refusals"]);
    let bundle = folder.path().join(format!("{}.json", id(&probe)));
    Inquest::new().run(&["verify", bundle.to_str().unwrap(), "--key", &log_key(&served.inquest)]).exits(0);
    assert_eq!(column(&remote(&["evidence", "refusals"]), "step"), ["slot_0", "slot_1"]);
    assert_eq!(remote(&["evidence", "show", id(&probe)])["report"], probe);
}

#[test]
fn an_inspection_is_found_by_the_addresses_that_it_names() {
    let (inquest, anvil) = (Inquest::new(), demo_node());
    let transfer =
        json!({"from": WALLET, "to": TOKEN, "data": calldata("transfer(address,uint256)", &[STRANGER, "1"])});
    let unsent = inquest.json(&["inspect", &transfer.to_string(), "--network", "demo"]);
    anvil.rpc("anvil_impersonateAccount", json!([WALLET]));
    let receipt = anvil.transact(transfer);
    let mined = inquest.json(&["inspect", receipt["transactionHash"].as_str().unwrap(), "--rpc", anvil.url()]);
    for address in [WALLET, TOKEN, STRANGER] {
        let listed = inquest.json(&["evidence", "list", "--address", address]);
        assert_eq!(column(&listed, "run"), [id(&mined), id(&unsent)], "{address}");
    }
    inquest.run(&["log", "audit"]).exits(0);
}
