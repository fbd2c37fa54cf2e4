//! At least once, under one id.

use std::sync::{
    Arc,
    atomic::{AtomicU16, Ordering},
};

use super::*;

/// A watch that has just seen a change, while its webhook answers with this status.
fn changed_while_answering(status: u16) -> (Tower, String, Arc<AtomicU16>) {
    let answer = Arc::new(AtomicU16::new(200));
    let shared = answer.clone();
    let tower =
        Tower::answering("", move |_| Reply::text(shared.load(Ordering::SeqCst), "").with_header("location", "/moved"));
    let watch = tower.watch_name(&["--to", id(&tower.verified(&url("/in")))]);
    answer.store(status, Ordering::SeqCst);
    tower.rename("Second");
    tower.tick(&watch);
    (tower, watch, answer)
}

#[test]
fn a_delivery_survives_a_crash_under_the_same_id_and_follows_no_redirect() {
    let (mut tower, watch, answer) = changed_while_answering(307);
    eventually(|| tower.list(&watch, "deliveries").pop().filter(|it| it["error"] == "the destination answered 307"));
    tower.served.kill();
    answer.store(200, Ordering::SeqCst);
    tower.served.restart();

    let [delivery] = tower.settled(&watch).try_into().unwrap();
    assert_eq!(delivery["status"], "delivered");
    let attempts = tower.received("/in");
    assert!(attempts.len() > 1 && attempts.len() + 1 == tower.web.requests().len());
    assert!(attempts.iter().all(|it| it.headers["webhook-id"] == id(&delivery) && it.body == attempts[0].body));
    assert_eq!(tower.tick(&watch)["outcome"], "unchanged");
}

#[test]
fn gone_disables_a_destination() {
    let (tower, watch, _) = changed_while_answering(410);
    assert_eq!(tower.settled(&watch)[0]["status"], "failed");
    assert_eq!(tower.cli(&["destination", "list"])[0]["status"], "disabled");
    tower.rename("Third");
    assert_eq!(tower.tick(&watch)["outcome"], "changed");
    assert_eq!(tower.told(&watch).len(), 1);
}

#[test]
fn a_deleted_chat_webhook_is_tried_once_and_any_other_again() {
    let answer = Arc::new(AtomicU16::new(200));
    let shared = answer.clone();
    let tower = Tower::answering("", move |_| Reply::text(shared.load(Ordering::SeqCst), ""));
    let addresses = [
        "https://hooks.slack.com/services/T",
        "https://discord.com/api/webhooks/1?wait=false&thread_id=7",
        &url("/in"),
    ];
    let added = addresses.map(|address| tower.verified(address));
    let watch = tower.watch_name(&added.each_ref().map(|it| ["--to", id(it)]).concat());
    answer.store(404, Ordering::SeqCst);
    tower.rename("Second");
    tower.tick(&watch);

    let statuses = || {
        let listed = tower.cli(&["destination", "list"]);
        Vec::from_iter(listed.as_array().unwrap().iter().map(|it| it["status"].clone()))
    };
    eventually(|| {
        (tower.received("/in").len() > 1 && statuses() == ["disabled", "disabled", "verified"]).then_some(())
    });
    assert_eq!(tower.received("/services/T").len(), 1);
    assert_eq!(tower.received("/api/webhooks/1?thread_id=7&wait=true").len(), 1);
}
