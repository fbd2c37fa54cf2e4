//! Budgets, failures, and several servers.

use std::process::Stdio;

use super::*;

#[test]
fn a_watch_is_charged_and_says_when_its_budget_is_spent() {
    let tower = Tower::start("[prices]\nrun = 10");
    tower.served.inquest.json(&["account", "credit", "acme", "100"]);
    let input = format!("subject={SUBJECT}");
    let unbounded = ["watch", "add", "acme/probe", "-i", &input, "-n", "local", "--cron", "@hourly"];
    tower.served.run(&tower.key, &unbounded).exits(2).says("no budget of credits");
    let watch = tower.watch_name(&["--max-credits", "25", "--to", id(&tower.verified(&url("/in")))]);
    assert_eq!(tower.tick(&watch)["charged"], 10);
    assert_eq!(tower.told(&watch), ["watch.stopped"]);
    let stopped = tower.cli(&["show", &watch]);
    assert_eq!((&stopped["status"], &stopped["used"]), (&json!("stopped"), &json!({"credits": 20, "runs": 2})));

    tower.rename("Second");
    tower.served.run(&tower.key, &["watch", "resume", &watch]).exits(2).says("has 5 left");
    tower.cli(&["resume", &watch, "--max-credits", "50"]);
    eventually(|| (tower.told(&watch) == ["watch.stopped", "watch.changed"]).then_some(()));
    tower.served.inquest.run(&["log", "audit"]).exits(0);
}

#[test]
fn a_watch_that_keeps_failing_says_so_once_and_says_when_it_works_again() {
    let tower = Tower::start("[prices]\nrun = 10");
    let watch = tower.watch_name(&["--max-credits", "100", "--to", id(&tower.verified(&url("/in")))]);
    let notices = [(); 3].map(|()| tower.tick(&watch)["notices"].clone());
    assert_eq!(json!(notices), json!([[], ["watch.failing"], []]));
    tower.served.inquest.json(&["account", "credit", "acme", "100"]);
    assert_eq!(tower.tick(&watch)["outcome"], "baseline");

    tower.served.run(&tower.key, &["agent", "withdraw", "acme/probe@1.0.0"]).exits(0);
    tower.tick(&watch);
    assert_eq!(tower.told(&watch), ["watch.failing", "watch.recovered", "watch.stopped"]);
}

#[test]
fn a_watch_keeps_to_its_version() {
    let tower = Tower::start("");
    let watch = tower.watch_name(&[]);
    tower.served.publish(&tower.key, &Agent::new().slots(1).set("version", "1.1.0").text());
    let run = tower.tick(&watch)["run"].as_str().unwrap().to_owned();
    assert_eq!(tower.served.get(&tower.key, &format!("/v1/runs/{run}")).is(200)["agent"]["version"], "1.0.0");
    tower.cli(&["pause", &watch]);
    tower.served.run(&tower.key, &["watch", "check", &watch]).exits(2).says("not active");
    tower.cli(&["remove", &watch]);
    assert_eq!(tower.cli(&["list"]), json!([]));
}

#[test]
fn two_servers_fire_each_tick_once() {
    let tower = Tower::start("");
    let mut command = tower.served.inquest.command(&["serve", "--listen", "127.0.0.1:0"]);
    let mut second = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    std::io::Read::read_exact(second.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    let (input, hook) = (format!("subject={SUBJECT}"), tower.verified(&url("/in")));
    let watch = tower.cli(&[
        "add",
        "acme/probe",
        "-i",
        &input,
        "-n",
        "local",
        "--every",
        "10ms",
        "--max-runs",
        "12",
        "--to",
        id(&hook),
    ]);
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        eventually(|| tower.list(id(&watch), "deliveries").pop());
        tower.told(id(&watch))
    }));
    second.kill().and_then(|()| second.wait()).unwrap();

    assert_eq!(outcome.unwrap(), ["watch.stopped"]);
    assert_eq!(tower.list(id(&watch), "history").len(), 12);
    assert_eq!(tower.served.get(&tower.key, "/v1/runs").is(200)["items"].as_array().unwrap().len(), 12);
}

#[test]
fn an_agent_that_needs_approval_is_not_watched() {
    let mut tower = Tower::start("");
    let watch = tower.watch_name(&[]);
    tower.served.kill();
    std::fs::write(tower.served.inquest.home().join("policy.toml"), "require_approval = ['acme/*']").unwrap();
    tower.served.restart();
    assert_eq!(tower.tick(&watch)["notices"], json!(["watch.stopped"]));
    let input = format!("subject={SUBJECT}");
    for command in [&["watch", "resume", &watch][..], &["watch", "add", "acme/probe", "-i", &input, "--every", "1h"]] {
        tower.served.run(&tower.key, command).says("cannot be watched");
    }
    assert_eq!(tower.cli(&["show", &watch])["status"], "stopped");
}
