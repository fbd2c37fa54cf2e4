//! The command line with no server.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use inquest_tests::{Anvil, Inquest};
use serde_json::json;

use super::{BOB, ME, documented, transfer};

/// Answers `plan approve` at a pseudo-terminal, and gives what it showed.
fn answer(inquest: &Inquest, plan: &str, typed: &str) -> String {
    let own = inquest.command(&[]);
    let mut script = Command::new("script");
    script.args(["-qc", &format!("{:?} plan approve {plan}", own.get_program()), "/dev/null"]);
    script.envs(own.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let mut child = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut keyboard = child.stdin.take().unwrap();
    writeln!(keyboard, "{typed}").unwrap();
    String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap()
}

#[test]
fn a_person_at_a_terminal_approves_and_a_pipe_cannot() {
    let anvil = Anvil::start();
    let token = anvil.deploy("EffectsPermit", &[]);
    let inquest = Inquest::new().with_upstreams("local", json!([anvil.url()]));
    inquest.write("pay.yaml", documented("acme/pay"));
    inquest.run(&["agent", "publish", "pay.yaml"]).exits(0);
    inquest.run(&["agent", "show", "acme/pay"]).exits(0).says("It is a write agent");
    let inputs = [format!("from={ME}"), format!("token={token}"), format!("to={BOB}")];
    let run = ["run", "acme/pay", "--network", "local", "-i", &inputs[0], &inputs[1], &inputs[2], "amount=3"];
    // As Windows PowerShell redirects: in UTF-16.
    let intent = format!("\u{feff}{}", inquest.run(&run).exits(0).says("nothing was done").stdout);
    inquest.write("pay.json", intent.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let plan = inquest.json(&["plan", "submit", "pay.json"]);
    let id = plan["plan"].as_str().unwrap();

    let word = format!("approve {}", &id[30..]);
    inquest.run_with_input(&["plan", "approve", id], &word).exits(2).says("not by a pipe");
    let shown = answer(&inquest, id, "yes");
    assert!(shown.contains("Simulated effects") && shown.contains("was not approved"), "{shown}");
    inquest.run(&["plan", "start", id]).exits(2).says("nobody has approved");
    assert!(answer(&inquest, id, &word).contains("is approved"));

    inquest.run(&["plan", "start", id]).exits(0).says("For your wallet").says("0x02");
    let ended = inquest.json(&["plan", "confirm", id, transfer(&anvil, &token, "3").as_str().unwrap()]);
    assert_eq!(ended["status"], "completed");
    for run in [&ended["steps"][0]["handover"], &ended["steps"][0]["outcome"]] {
        inquest.assert_replays(run);
    }
    inquest.run(&["plan", "list"]).exits(0).says("completed");
    inquest.run(&["log", "audit"]).exits(0);
}
