//! The console's cookies, tokens and headers, which need no browser.

use inquest_tests::{Inquest, Served, Session, eventually};
use serde_json::json;

use crate::fixtures::STRANGER;

#[test]
fn pages_have_a_strict_policy_a_secure_cookie_and_a_checked_host() {
    let served = Inquest::new().serve();
    let page = served.get("", "/sign-in");
    let (policy, cookie) = (page.header("content-security-policy").unwrap(), page.header("set-cookie").unwrap());
    assert!(
        policy.starts_with("default-src 'none'")
            && policy.contains("frame-ancestors 'none'")
            && !policy.contains("unsafe")
    );
    assert!(cookie.starts_with("__Host-") && cookie.ends_with("; Path=/; Secure; HttpOnly; SameSite=Lax"), "{cookie}");
    assert_eq!(served.send("GET", "/sign-in", &[("host", "other.example")], "").status, 403);
    assert_eq!(Session::new(&served).post("/sign-in", "key=wrong").status, 401);
    let missing = served.send("GET", "/no-such-page", &[("accept", "text/html")], "");
    assert!(missing.status == 404 && missing.text().contains("<h1>Not found</h1>"));
}

#[test]
fn a_change_needs_its_own_browsers_token_and_a_cookie_is_no_key() {
    let served = Inquest::new().serve();
    let key = served.account("alice", "run");
    let (alice, form) = (Session::signed_in(&served, &key), format!("subject=demo:{STRANGER}"));
    assert!(!alice.cookie.contains(&key));
    for token in [String::new(), Session::new(&served).token] {
        assert_eq!(Session { served: &served, cookie: alice.cookie.clone(), token }.post("/", &form).status, 403);
    }
    assert_eq!(served.get(&key, "/v1/runs").is(200)["items"], json!([]));
    assert_eq!(alice.post("/", &form).status, 303);
    assert_eq!(alice.get("/v1/runs").status, 401);
}

#[test]
fn signing_out_or_revoking_the_key_ends_a_session() {
    let served = Inquest::new().serve();
    let key = served.account("alice", "run");
    let (first, second) = (Session::signed_in(&served, &key), Session::signed_in(&served, &key));
    first.post("/sign-out", "");
    assert_eq!((first.get("/runs").status, second.get("/runs").status), (303, 200));
    served.inquest.run(&["account", "revoke", &key]).exits(0);
    assert_eq!(second.get("/runs").header("location"), Some("/sign-in?next=%2Fruns"));
}

#[test]
fn sessions_outlast_a_restart_hold_no_secret_are_bounded_and_expire() {
    let mut served = Inquest::new().serve();
    let key = served.account("alice", "run");
    let cookies = [(); 101].map(|()| Session::signed_in(&served, &key).cookie);
    let (stored, secret) = (served.inquest.storage().contents(), cookies[100].split_once('=').unwrap().1);
    assert!(!stored.contains(secret) && !stored.contains(&key));
    let status = |served: &Served, at: usize| served.send("GET", "/runs", &[("cookie", &cookies[at])], "").status;
    served.restart();
    assert_eq!([0, 1, 100].map(|at| status(&served, at)), [303, 200, 200]);
    served.inquest.storage().tamper("UPDATE sessions SET expires_at = 1");
    assert_eq!(status(&served, 100), 303);
    served.restart();
    eventually(|| served.inquest.storage().query::<(String,)>("SELECT key FROM sessions").is_empty().then_some(()));
}

#[test]
fn another_accounts_run_is_like_one_that_does_not_exist() {
    let served = Inquest::new().serve();
    let request = json!({"agent": "inquest/balance", "network": "demo", "inputs": {"address": STRANGER}});
    let report = served.post(&served.account("alice", "run"), "/v1/runs?wait=true", &request).is(200);
    let bob = Session::signed_in(&served, &served.account("bob", "run,audit"));
    let answers = |run: &str| {
        let pages = ["", "/progress", "/bundle", "/evidence", "/evidence/e1", "/evidence/e1/raw"];
        let pages = pages.map(|page| bob.get(&format!("/runs/{run}{page}")));
        let changes =
            ["cancel", "links", "links/0/revoke"].map(|change| bob.post(&format!("/runs/{run}/{change}"), ""));
        Vec::from_iter(pages.into_iter().chain(changes).map(|answer| (answer.status, answer.text())))
    };
    let foreign = answers(report["run"].as_str().unwrap());
    assert!(foreign.iter().all(|(status, _)| *status == 404));
    assert_eq!(foreign, answers("01900000-0000-7000-8000-000000000000"));
}
