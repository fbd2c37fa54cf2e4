//! The same command again, after an interrupt, a crash or failed rows.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use inquest_tests::{Anvil, Inquest, Proxy, Reply, Request, Served, eventually};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{cells, column, rows, stored_runs, wallet};
use crate::fixtures::assert_holds;

fn is_about(request: &Request, address: &str) -> bool {
    request.body.to_lowercase().contains(address.trim_start_matches("0x"))
}

/// A node that answers about this address only while `hold` is not locked.
fn holding(anvil: &Anvil, address: &str, hold: &Arc<Mutex<()>>) -> Proxy {
    let (address, hold) = (address.to_owned(), hold.clone());
    Proxy::with_hook(anvil.url(), move |request| {
        drop(is_about(request, &address).then(|| hold.lock()));
        request.forward()
    })
}

/// A node that answers nothing about this address while it `is_down`.
fn refusing(anvil: &Anvil, address: &str, is_down: &Arc<AtomicBool>) -> Proxy {
    let (address, is_down) = (address.to_owned(), is_down.clone());
    Proxy::with_hook(anvil.url(), move |request| match is_down.load(Ordering::SeqCst) && is_about(request, &address) {
        true => Reply::text(403, "no"),
        false => request.forward(),
    })
}

fn stop(child: &mut Child, signal: &str) -> Option<i32> {
    assert!(Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap().success());
    child.wait().unwrap().code()
}

/// A server on this node, and a client of it that keeps its data folder and has these addresses in `list.txt`.
fn server_and_client(node: &Proxy, list: &[String]) -> (Served, Inquest) {
    let served = Inquest::new().with_upstreams("local", json!([node.url()])).serve();
    let client = Inquest::new().with_env("INQUEST_SERVER", &served.url).with_env("INQUEST_KEY", &served.admin);
    client.write("list.txt", list.join("\n"));
    (served, client)
}

fn submitted_runs(served: &Served) -> usize {
    served.get(&served.admin, "/v1/runs").is(200)["items"].as_array().unwrap().len()
}

const ON_A_SERVER: [&str; 6] = ["report", "--batch", "list.txt", "-n", "local", "--json"];

#[test]
fn a_server_makes_the_runs_that_were_in_flight_only_once() {
    let anvil = Anvil::start();
    for signal in ["INT", "KILL"] {
        let hold = Arc::new(Mutex::new(()));
        let (held, proxy) = (hold.lock(), holding(&anvil, &wallet(0xd1), &hold));
        let (served, client) = server_and_client(&proxy, &[0xd1, 0xd2].map(wallet));
        let mut child = client.command(&ON_A_SERVER).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        eventually(|| proxy.saw(&wallet(0xd1)).then_some(()));
        stop(&mut child, signal);
        drop(held);

        assert_eq!(column(&client.run(&ON_A_SERVER).exits(0).json(), "status"), ["complete"; 2]);
        assert_eq!(submitted_runs(&served), 2);
    }
}

#[test]
fn a_run_that_failed_on_a_server_is_made_anew() {
    let (anvil, is_down) = (Anvil::start(), Arc::new(AtomicBool::new(true)));
    let proxy = refusing(&anvil, &wallet(0xe2), &is_down);
    let (served, client) = server_and_client(&proxy, &[0xe1, 0xe2].map(wallet));
    assert_eq!(column(&client.run(&ON_A_SERVER).exits(1).json(), "status"), ["complete", "failed"]);
    is_down.store(false, Ordering::SeqCst);
    client.run(&ON_A_SERVER).exits(0).says("Resuming: 1 of 2");
    assert_eq!(submitted_runs(&served), 3);
}

#[test]
fn the_same_command_goes_on_after_an_interrupt_or_a_kill() {
    let anvil = Anvil::start();
    for signal in ["INT", "KILL"] {
        let (inquest, hold) = (Inquest::new(), Arc::new(Mutex::new(())));
        let held = hold.lock();
        let proxy = holding(&anvil, &wallet(0xa3), &hold);
        inquest.write("list.txt", [0xa1, 0xa2, 0xa3, 0xa4].map(wallet).join("\n"));
        let arguments = ["report", "--batch", "list.txt", "--rpc", proxy.url(), "--jobs", "1", "-o", "out.csv"];
        let mut child = inquest.command(&arguments).stderr(Stdio::piped()).spawn().unwrap();
        let mut told = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        assert!(told.any(|line| line.starts_with("2 of 4 distinct addresses done")));
        inquest.run(&arguments).exits(2).says("running already");
        let code = stop(&mut child, signal);
        drop(held);
        let statuses =
            || rows(&inquest.read("out.csv"), b',').iter().map(|row| cells(row, "status")).collect::<Vec<_>>();
        if signal == "INT" {
            assert!(code == Some(1) && told.any(|line| line.starts_with("Interrupted")));
            assert_eq!(statuses(), ["complete", "complete", "not_run", "not_run"]);
        }

        proxy.clear();
        inquest.run(&arguments).exits(0).says("Resuming: 2 of 4 reports");
        assert_eq!(statuses(), ["complete"; 4]);
        assert!(!proxy.saw(&wallet(0xa1)) && proxy.saw(&wallet(0xa3)));
        assert_eq!(stored_runs(&inquest), 4);
    }
}

#[test]
fn failed_rows_are_tried_again_and_no_other_attempt_gets_old_reports() {
    let (anvil, inquest, is_down) = (Anvil::start(), Inquest::new(), Arc::new(AtomicBool::new(true)));
    let proxy = refusing(&anvil, &wallet(0xb2), &is_down);
    inquest.write("list.txt", [wallet(0xb1), wallet(0xb2)].join("\n"));
    let attempt = |more: &[&str], code| {
        let arguments = ["report", "--batch", "list.txt", "--rpc", proxy.url(), "--json"];
        inquest.run(&[&arguments, more].concat()).exits(code).json()
    };
    let first_run = |table: &Value| column(table, "run").remove(0);
    let first = attempt(&[], 1);
    assert_eq!(column(&first, "status"), ["complete", "failed"]);
    assert_ne!(first_run(&attempt(&["--block", "0"], 1)), first_run(&first));
    let restarted = attempt(&["--restart"], 1);
    assert_ne!(first_run(&restarted), first_run(&first));

    // As if those reports had been made long ago, and a crash had cut a line short.
    let time = restarted["rows"][0]["time"].as_str().unwrap();
    for journal in fs::read_dir(inquest.home().join("batches")).unwrap().map(|entry| entry.unwrap().path()) {
        let aged = fs::read_to_string(&journal).unwrap().replace(time, "2020-01-01T00:00:00Z");
        fs::write(journal, aged + "\n[{\"subj").unwrap();
    }
    let fresh = attempt(&[], 1);
    assert_holds(&fresh["notes"], "over a day old");

    is_down.store(false, Ordering::SeqCst);
    let finished = attempt(&[], 0);
    assert_holds(&finished["notes"], "Resuming: 1 of 2");
    assert_eq!(first_run(&finished), first_run(&fresh));
    anvil.set_balance(&wallet(0xb1), 5);
    assert_eq!(column(&attempt(&[], 0), "balance")[0], "0.000000000000000005 ETH");
}
