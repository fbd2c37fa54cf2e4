//! Web requests that change something.

use std::{io, process::Stdio, sync::mpsc, thread, time::Duration};

use inquest_tests::{Inquest, Reply, Request, WebServer};
use serde_json::{Value, json};

use super::{Desk, documented, refused};

pub(super) const HOST: &str = "hooks.example.com";
const KEY: &str = "a-key-of-the-publisher";

fn desk(server: &WebServer, entry: &str) -> Desk {
    desk_at(Inquest::new().with_web(server).with_policy(&format!("[web]\n'{HOST}' = {{ {entry} }}")))
}

pub(super) fn desk_at(inquest: Inquest) -> Desk {
    let desk = Desk::new(inquest);
    desk.served.publish(&desk.assistant, documented("acme/ticket"));
    let secret = ["secret", "set", "acme/tracker", "--host", HOST];
    desk.served.run_with_input(&desk.assistant, &secret, KEY).exits(0);
    desk.served.post(&desk.assistant, "/v1/consents", &json!({"agent": "acme/ticket"}));
    desk
}

pub(super) fn verify(desk: &Desk, server: &WebServer) {
    let address = json!({"address": format!("https://{HOST}/tickets")});
    assert!(desk.served.post(&desk.assistant, "/v1/destinations", &address).status < 300);
    let challenge: Value = serde_json::from_str(&server.requests().last().unwrap().body).unwrap();
    let path = format!("/v1/destinations/{}/verify", challenge["data"]["destination"].as_str().unwrap());
    desk.served.post(&desk.assistant, &path, &json!({"code": challenge["data"]["code"]})).is(200);
}

pub(super) fn ticket(desk: &Desk, id: &str) -> Value {
    desk.intent("acme/ticket", json!({"id": id, "note": "a \"note\""}))
}

pub(super) fn changes(server: &WebServer) -> Vec<Request> {
    server.requests().into_iter().filter(|request| request.path != "/tickets").collect()
}

#[test]
fn a_change_needs_the_policy_and_a_verified_destination_and_is_sent_once() {
    let server = WebServer::start(&[HOST], |request| {
        Reply::text(if request.path.ends_with("busy") { 503 } else { 200 }, format!("{:?}", request.headers))
    });
    let strict = desk(&server, "allow = true, query_api = true");
    refused(strict.submit(&[&ticket(&strict, "1")]), 403, "not_allowed", "writes = true");

    let desk = desk(&server, "allow = true, writes = true");
    let [first, busy, last] = ["1", "busy", "3"].map(|id| ticket(&desk, id));
    refused(desk.submit(&[&first]), 403, "not_allowed", "not a verified destination");
    verify(&desk, &server);
    let plan = desk.approved(&[&first, &busy, &last]);
    assert!(changes(&server).is_empty());

    let answers =
        thread::scope(|scope| [(); 4].map(|()| scope.spawn(|| desk.start(&plan, &first))).map(|it| it.join().unwrap()));
    assert_eq!(answers.iter().filter(|answer| answer.status == 200).count(), 1);
    let ended = desk.start(&plan, &busy).is(200);
    assert_eq!((&ended["status"], &ended["steps"][1]["outcome"]["status"]), (&json!("failed"), &json!(503)));
    assert!(ended["steps"][0]["outcome"]["reply"].as_str().unwrap().contains("authorization"));
    assert!(!ended.to_string().contains(KEY));
    desk.start(&plan, &busy).fails(409, "plan_closed");
    desk.start(&plan, &last).fails(409, "plan_closed");

    let sent = changes(&server);
    assert_eq!(
        sent.iter().map(|it| format!("{} {}", it.method, it.path)).collect::<Vec<_>>(),
        ["PUT /tickets/1", "PUT /tickets/busy"]
    );
    assert_eq!(
        (sent[0].body.as_str(), &sent[0].headers["authorization"]),
        (r#"{"note":"a \"note\""}"#, &format!("Bearer {KEY}"))
    );
}

#[test]
fn a_crash_during_a_change_does_not_send_it_again() {
    let (arrived, arrival) = mpsc::channel();
    let server = WebServer::raw(&[HOST], move |request, stream| -> io::Result<()> {
        if request.method == "PUT" {
            arrived.send(()).unwrap();
            return Ok(());
        }
        stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n")
    });
    let mut desk = desk(&server, "allow = true, writes = true");
    verify(&desk, &server);
    let intent = ticket(&desk, "1");
    let plan = desk.approved(&[&intent]);
    let arguments = ["plan", "start", plan["plan"].as_str().unwrap(), "--server", &desk.served.url];
    let mut start = desk
        .served
        .inquest
        .command(&arguments)
        .env("INQUEST_KEY", &desk.assistant)
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    arrival.recv_timeout(Duration::from_secs(60)).unwrap();
    desk.served.kill();
    assert!(!start.wait().unwrap().success());

    desk.served.restart();
    refused(desk.start(&plan, &intent), 409, "conflict", "has started already");
    assert_eq!(changes(&server).len(), 1);
}

#[test]
fn no_account_changes_anything_with_anothers_secret() {
    let server = WebServer::start(&[HOST], |_| Reply::text(200, ""));
    let desk = desk(&server, "allow = true, writes = true");
    desk.served.run(&desk.assistant, &["agent", "visibility", "acme/ticket@1.0.0", "public"]).exits(0);
    let (other, intent) = (desk.served.account("other", "run"), ticket(&desk, "1"));
    let run = json!({"agent": "acme/ticket", "inputs": intent["arguments"]});
    for (path, body) in [("/v1/runs", run), ("/v1/plans", json!({"intents": [intent], "consent": true}))] {
        refused(desk.served.post(&other, path, &body), 403, "not_allowed", "another account's secret");
    }
    desk.served.inquest.run(&["run", "acme/ticket", "-i", "id=1", "note=a"]).exits(2).says("another account's secret");
    assert!(server.requests().is_empty());
}
