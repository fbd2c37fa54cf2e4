use inquest_service::{
    Caller, DatabaseUrl, LOCAL_ACCOUNT, Location, Paging, Scaffold, Service, ServiceError, Upload, Visibility,
};
use inquest_tests::{Agent, Inquest};
use serde_json::{Value, json};

use crate::fixtures::{TOKEN, assert_holds};

fn publish(inquest: &Inquest, version: &str) -> Value {
    inquest.write("probe.json", Agent::new().slots(1).set("version", version).text());
    inquest.json(&["agent", "publish", "probe.json"])
}

#[test]
fn versions_resolve_by_semver_and_pre_releases_only_when_asked() {
    let inquest = Inquest::new();
    publish(&inquest, "3.0.0-beta.2");
    assert_holds(inquest.error(&["agent", "show", "acme/probe"], 2), "a pre-release has to be asked for");
    let digest = publish(&inquest, "1.2.0")["digest"].as_str().unwrap().to_owned();
    for version in ["1.10.0", "2.0.0", "1.2.7", "0.1.0", "3.0.0-beta.10"] {
        publish(&inquest, version);
    }
    let table = format!(
        "latest 2.0.0|1 1.10.0|1.2 1.2.7|^1.2 1.10.0|~1.2 1.2.7|1.x 1.10.0|1.2.0 1.2.0|v1.2.0 1.2.0|>=1,<1.5 1.2.7|>=2 2.0.0|\
         0 0.1.0|3.0.0-beta.2 3.0.0-beta.2|^3.0.0-beta 3.0.0-beta.10|{digest} 1.2.0|sha256:{digest:.12} 1.2.0"
    );
    let cases = table.split('|').map(|case| case.split_once(' ').unwrap());
    let cases = cases.map(|(wanted, version)| (format!("acme/probe@{wanted}"), version));
    for (reference, version) in cases.chain([("acme/probe".into(), "2.0.0"), (digest.clone(), "1.2.0")]) {
        assert_eq!(inquest.json(&["agent", "show", &reference])["version"], version, "{reference}");
    }
    assert_eq!(inquest.json(&["agent", "show", "inquest/balance@1"])["built_in"], true);
    for (reference, phrase) in [
        ("acme/probe@3", "its versions are 0.1.0, 1.2.0"),
        ("acme/probe@new", "not a version"),
        ("acme/probe@", "not a version"),
        ("inquest/balance@2", "1.0.0"),
    ] {
        assert_holds(inquest.error(&["agent", "show", reference], 2), phrase);
    }
}

#[tokio::test]
async fn a_withdrawn_version_stops_running_and_keeps_its_evidence() {
    let inquest = Inquest::new();
    publish(&inquest, "1.0.0");
    publish(&inquest, "1.1.0");
    let subject = format!("subject={TOKEN}");
    let run = |agent: &str| inquest.run(&["run", agent, "-n", "demo", "-i", &subject, "--json"]);
    let report = run("acme/probe").exits(0).json();

    assert_holds(inquest.error(&["agent", "withdraw", "acme/probe@1"], 2), "not one exact version");
    assert_holds(inquest.error(&["agent", "withdraw", "inquest/balance@1.0.0"], 2), "only its publisher");
    assert_eq!(inquest.json(&["agent", "visibility", "acme/probe@1.1.0", "public"])["visibility"], "public");
    for is_new in [true, false] {
        assert_eq!(inquest.json(&["agent", "withdraw", "acme/probe@1.1.0", "--reason", "Wrong slot"])["new"], is_new);
    }
    assert_eq!(run("acme/probe").exits(0).json()["agent"]["version"], "1.0.0");
    for reference in ["acme/probe@1.1.0", "acme/probe@^1.1", report["agent"]["digest"].as_str().unwrap()] {
        assert_eq!(run(reference).exits(2).says("Wrong slot").json()["error"]["code"], "withdrawn");
    }
    assert_holds(inquest.error(&["agent", "publish", "probe.json"], 2), "raise the version");
    inquest.run(&["agent", "show", "acme/probe@1.1.0"]).exits(0).says("was withdrawn. Wrong slot");
    inquest.assert_replays(&report);

    inquest.run(&["log", "audit"]).exits(0).says("2 publications, 2 amendments");
    inquest.storage().tamper("DELETE FROM amendments WHERE kind = 'withdrawn'");
    inquest.storage().tamper("UPDATE amendments SET version = '1.0.0'");
    inquest.run(&["log", "audit"]).exits(1).says("acme/probe is missing").says("acme/probe was changed");
}

#[tokio::test]
async fn another_accounts_private_agent_is_exactly_like_a_missing_one() {
    let inquest = Inquest::new();
    inquest.json(&["account", "create", "other"]);
    let service = Service::open(Location {
        database_url: inquest.storage().database_url().map(DatabaseUrl),
        ..Location::sqlite(inquest.home())
    })
    .unwrap();
    let agent = |template| Scaffold::from_template(template, Some("acme/whale")).unwrap().agent;
    let upload = |template, public| Upload { public, ..agent(template).into() };
    let (local, other) = (Caller::local(), service.on_behalf_of("other").await.unwrap());
    let digest = agent("owner-share").summary().id.digest.to_string();
    let answer = |result: Result<Value, ServiceError>| result.unwrap_or_else(|error| json!(error));
    let seen_by_other = async || {
        let mut answers = vec![json!(service.list_agents(&other, &Paging::default()).await.unwrap())];
        for reference in ["acme/whale", "acme/whale@1.0.0", "acme/whale@2", "acme/whal", &digest] {
            answers.push(answer(service.agent_to_read("other", reference).await.map(|it| json!(it.summary()))));
            answers.push(answer(service.withdraw(&other, reference, "").await.map(|it| json!(it))));
        }
        answers
    };
    let before = seen_by_other().await;
    assert_eq!(before[1]["code"], "not_found");
    service.publish(&local, upload("owner-share", false)).await.unwrap();
    assert_eq!(seen_by_other().await, before);

    service.set_visibility(&local, "acme/whale@1.0.0", Visibility::Public).await.unwrap();
    let public = seen_by_other().await;
    assert_eq!((&public[1]["digest"], &public[4]["code"]), (&json!(digest), &json!("not_allowed")));
    service.set_visibility(&local, "acme/whale@1.0.0", Visibility::Private).await.unwrap();
    assert_eq!(seen_by_other().await, before);

    // The namespace stays its first owner's.
    service.set_visibility(&local, "acme/whale@1.0.0", Visibility::Public).await.unwrap();
    assert_holds(service.publish(&other, upload("treasury", true)).await.unwrap_err(), "belongs to another account");
    assert_holds(service.publish(&other, upload("treasury", false)).await.unwrap_err(), "belongs to another account");
    assert_eq!(service.agent(LOCAL_ACCOUNT, "acme/whale").await.unwrap().summary().id.digest.to_string(), digest);
    service.close().await;
    inquest.run(&["log", "audit"]).exits(0).says("1 publication, 3 amendments");
}
