//! Challenges, their limits, and what is kept secret.

use super::*;

#[test]
fn only_the_latest_code_verifies_and_challenges_are_limited() {
    let tower = Tower::start("");
    let (added, first) = tower.challenged(&url("/in"));
    let post = |action: &str, body: Value| {
        tower.served.post(&tower.key, &format!("/v1/destinations/{}/{action}", id(&added)), &body)
    };
    assert!(!added.to_string().contains(&first));
    post("challenge", json!({})).is(200);
    post("verify", json!({"code": first})).fails(400, "invalid_input");
    assert_eq!(
        post("verify", json!({"code": body(&tower.received("/in")[0])["data"]["code"]})).is(200)["status"],
        "verified"
    );

    let other = tower.served.account("other", "run");
    let add = |path: &str| tower.served.post(&other, "/v1/destinations", &json!({"address": url(path)}));
    for number in 0..5 {
        let added = add(&format!("/in?spelling={number}")).is(201);
        tower.served.delete(&other, &format!("/v1/destinations/{}", id(&added))).is(204);
    }
    let refused = add("/in");
    refused.fails(429, "rate_limited");
    assert!(refused.header("retry-after").is_some());
    assert_eq!((0..18).filter(|number| add(&format!("/{number}")).status == 201).count(), 15);
    assert_eq!(tower.web.requests().len(), 2 + 20);
    // One account has used up its own share, and nobody else's.
    tower.challenged(&url("/in"));
}

#[test]
fn an_address_that_may_not_be_sent_to_is_refused() {
    let tower = Tower::start("");
    let own_server = format!("https://{}/in", tower.web.address);
    for (address, cause) in [
        (own_server.as_str(), "not a public address"),
        ("http://hooks.example.com/in", "https://"),
        ("a@example.com\r\nBcc: b@example.com", "name@example.com"),
        ("a@example.com", "no mail server"),
    ] {
        tower.served.run(&tower.key, &["watch", "destination", "add", address]).exits(2).says(cause);
    }
    assert_eq!(tower.cli(&["destination", "list"]), json!([]));
    assert!(tower.web.requests().is_empty());
}

#[test]
fn urls_and_signing_secrets_are_stored_encrypted() {
    let mut tower = Tower::start("");
    let hook = tower.verified(&url("/token-in-a-path"));
    tower.verified("https://hooks.slack.com/services/token-in-a-path");
    let mut kept = tower.cli(&["destination", "list"]).to_string();
    tower.served.kill();
    kept += &tower.served.inquest.storage().contents();
    assert!(kept.matches(id(&hook)).count() > 1);
    assert!(!kept.contains("token-in-a-path") && !kept.contains(hook["secret"].as_str().unwrap()));
}
