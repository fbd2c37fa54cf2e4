//! Times one account's runs alone, and while another floods the server, against a node that is 50 ms away.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread::{scope, sleep},
    time::Duration,
};

use inquest_tests::{Anvil, Inquest, Proxy};
use serde_json::json;

use crate::{
    measure::{Samples, milliseconds, timed},
    settings::{Arguments, work},
    worlds::ROUND_TRIP,
};

const SAMPLES: usize = 30;
/// More than the scheduler makes room for, so that the backlog stays full.
const FLOODERS: usize = 64;

pub(crate) fn run(arguments: &Arguments) {
    arguments.expect_none();
    let anvil = Anvil::start();
    let node = Proxy::with_delay(anvil.url(), ROUND_TRIP);
    let served = Inquest::new().with_upstreams("local", json!([node.url()])).serve();
    let (quiet, loud) = (served.account("quiet", "run"), served.account("loud", "run"));
    let address = "0x00000000000000000000000000000000000a11ce";
    let run = json!({"agent": "inquest/balance", "network": "local", "inputs": {"address": address}});
    let measure = |name: &str| {
        let time = |_| {
            let (time, answer) = timed(|| served.post(&quiet, "/v1/runs?wait=true", &run));
            assert_eq!(answer.is(200)["status"], "complete");
            milliseconds(time)
        };
        Samples::from_iter((0..work(SAMPLES)).map(time)).print(name, "ms")
    };
    let (alone, is_full, is_over) = (measure("alone"), AtomicBool::new(false), AtomicBool::new(false));
    let flooded = scope(|scope| {
        // They ignore Retry-After.
        let flood = || {
            while !is_over.load(Ordering::Relaxed) {
                let answer = served.post(&loud, "/v1/runs", &run);
                is_full.fetch_or(answer.text().contains("backlog"), Ordering::Relaxed);
            }
        };
        for _ in 0..FLOODERS {
            scope.spawn(flood);
        }
        while !is_full.load(Ordering::Relaxed) {
            sleep(Duration::from_millis(10));
        }
        let flooded = scope.spawn(|| measure("during the flood")).join();
        is_over.store(true, Ordering::Relaxed);
        flooded.unwrap()
    });
    println!("ratio of the medians: {:.2}", flooded / alone);
}
