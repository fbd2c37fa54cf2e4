//! Keys, scopes and namespaces, and that the log accounts for each change.

use inquest_tests::{Agent, Inquest};
use serde_json::json;

use super::{balance_run, column, new_key, publish, submit};
use crate::log::backup;

#[test]
fn a_key_made_beside_a_running_server_works_until_it_is_revoked() {
    let served = Inquest::new().serve();
    let issued = served.inquest.json(&["account", "create", "alice"]);
    let (key, id) = (issued["key"].as_str().unwrap(), issued["id"].as_str().unwrap());
    assert_eq!(issued["scopes"], json!(["run", "publish"]));
    assert_eq!(submit(&served, key, &balance_run()).is(200)["status"], "complete");
    assert!(!served.inquest.storage().contents().contains(key.rsplit('_').next().unwrap()));

    let second = new_key(&served, &["key", "alice"]);
    assert_eq!(served.inquest.json(&["account", "revoke", key])["id"], id);
    let refused = served.get(key, "/v1/account");
    refused.fails(401, "unauthenticated");
    assert_eq!(refused.body, served.get("inq_unknown", "/v1/account").body);

    let keys = served.get(&second, "/v1/account").is(200)["keys"].clone();
    assert!(keys[0]["revoked_at"].is_string() && keys[1]["revoked_at"].is_null(), "{keys}");
    served.delete(&second, &format!("/v1/keys/{id}")).fails(403, "forbidden");
    served.delete(&second, &format!("/v1/keys/{}", keys[1]["id"].as_str().unwrap())).is(200);
    served.get(&second, "/v1/account").fails(401, "unauthenticated");
}

#[test]
fn a_key_follows_its_account_unless_it_was_narrowed() {
    let served = Inquest::new().serve();
    let (whole, narrow) =
        (new_key(&served, &["create", "alice"]), new_key(&served, &["key", "alice", "--scope", "run"]));
    served.get(&whole, "/v1/accounts").fails(403, "forbidden");
    served.inquest.json(&["account", "scopes", "alice", "run,admin"]);
    assert_eq!(column(&served.get(&whole, "/v1/accounts").is(200)["items"], "account"), ["alice", "guest", "local"]);
    served.get(&narrow, "/v1/accounts").fails(403, "forbidden");

    let made = served.post(&whole, "/v1/accounts", &json!({"name": "bob", "credits": 7})).is(200);
    assert_eq!(served.get(made["key"].as_str().unwrap(), "/v1/account").is(200)["credits"]["balance"], 7);
    let history = served.inquest.json(&["account", "history", "bob"]);
    let event = |index: usize| &history[index]["event"];
    assert_eq!([&event(0)["kind"], &event(1)["kind"]], ["credits.granted", "account.created"]);
    assert_eq!(event(0)["actor"]["account"], "alice");

    served.inquest.json(&["account", "scopes", "alice", "none"]);
    submit(&served, &narrow, &balance_run()).fails(403, "forbidden");
}

#[test]
fn a_namespace_has_one_publisher() {
    let served = Inquest::new().serve();
    let (alice, bob) = (new_key(&served, &["create", "alice"]), new_key(&served, &["create", "bob"]));
    let named = |name: &str| Agent::new().slots(1).set("name", name);
    publish(&served, &alice, &named("acme/one")).is(201);
    publish(&served, &bob, &named("bob/one")).is(201);
    for name in ["alice/two", "acme/two"] {
        publish(&served, &bob, &named(name)).fails(403, "not_allowed");
    }
    assert_eq!(served.get(&alice, "/v1/account").is(200)["namespaces"], json!(["acme", "alice"]));
    assert!(served.inquest.error(&["account", "create", "acme"], 2).contains("is taken"));
}

#[test]
fn bad_requests_name_their_cause_and_log_nothing() {
    let inquest = Inquest::new();
    inquest.json(&["account", "create", "alice", "--credits", "5"]);
    for (arguments, cause) in [
        ("create alice", "is taken"),
        ("create local", "is taken"),
        ("create guest", "is taken"),
        ("create inquest", "is taken"),
        ("create Alice", "lower-case"),
        ("create bob --scope root", "the scopes are"),
        ("create bob --credits 9007199254740992", "at most"),
        ("credit alice -6", "has 5 credits"),
        ("credit alice 9007199254740991", "at most"),
        ("credit nobody 1", "no such account"),
        ("key alice --scope admin", "does not have the scope admin"),
        ("key guest", "has no keys"),
        ("scopes local run", "every scope"),
        ("grant alice local", "does not have the scope audit"),
        ("revoke 000000000000", "no such key"),
    ] {
        let arguments: Vec<_> = ["account"].into_iter().chain(arguments.split(' ')).collect();
        let error = inquest.error(&arguments, 2);
        assert!(error.contains(cause), "{arguments:?}: {error}");
    }
    assert_eq!(inquest.json(&["log", "audit"])["events"], 2);
}

#[test]
fn the_audit_finds_what_was_changed_without_the_log() {
    let inquest = Inquest::new();
    let key = inquest.json(&["account", "create", "alice", "--credits", "5"]);
    inquest.json(&["account", "revoke", key["id"].as_str().unwrap()]);
    inquest.json(&["account", "create", "carol", "--scope", "audit"]);
    inquest.json(&["account", "grant", "carol", "alice"]);
    inquest.json(&["account", "ungrant", "carol", "alice"]);
    inquest.run(&["log", "audit"]).exits(0).says("5 credits");
    for (sql, problem) in [
        ("UPDATE keys SET revoked_at = NULL", "the revocation of the key"),
        ("UPDATE keys SET hash = zeroblob(32) WHERE account = 'carol'", "was changed"),
        ("UPDATE accounts SET scopes = 'admin' WHERE id = 'alice'", "the account \"alice\" was changed"),
        ("INSERT INTO audit_grants VALUES ('carol', 'alice')", "to the auditor \"carol\" was added"),
        ("INSERT INTO consents VALUES ('alice', zeroblob(32))", "the consent of \"alice\""),
        ("UPDATE accounts SET balance = 6 WHERE id = 'alice'", "its ledger adds up to 5"),
        ("UPDATE ledger SET amount = 6", "the grant of credits to \"alice\" at leaf 1 was changed"),
        ("INSERT INTO ledger VALUES (9, 'alice', 'refund', 0, 'r', NULL, 0)", "that it never reserved"),
        ("DELETE FROM events WHERE leaf = 0", "the row of an event is missing"),
    ] {
        let damaged = backup(&inquest);
        damaged.storage().tamper(sql);
        damaged.run(&["log", "audit"]).exits(1).says(problem);
    }
}
