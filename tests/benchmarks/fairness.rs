//! Times one account's runs alone, and while another floods the server, against a node that is 50 ms away.

#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a panic fails the benchmark")]

use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread::{scope, sleep},
    time::{Duration, Instant},
};

use inquest_tests::{Anvil, Inquest, Proxy};
use serde_json::json;

const SAMPLES: usize = 30;
/// More than the scheduler makes room for, so that the backlog stays full.
const FLOODERS: usize = 64;

fn main() {
    let anvil = Anvil::start();
    let node = Proxy::with_delay(anvil.url(), Duration::from_millis(50));
    let served = Inquest::new().with_upstreams("local", json!([node.url()])).serve();
    let (quiet, loud) = (served.account("quiet", "run"), served.account("loud", "run"));
    let address = "0x00000000000000000000000000000000000a11ce";
    let run = json!({"agent": "inquest/balance", "network": "local", "inputs": {"address": address}});
    let measure = |name: &str| {
        let time = |_| {
            let start = Instant::now();
            assert_eq!(served.post(&quiet, "/v1/runs?wait=true", &run).is(200)["status"], "complete");
            start.elapsed()
        };
        let mut times: Vec<_> = (0..SAMPLES).map(time).collect();
        times.sort();
        println!("{name}: median {:.0?}, 90th percentile {:.0?}", times[SAMPLES / 2], times[SAMPLES * 9 / 10]);
        times[SAMPLES / 2]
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
    println!("ratio of the medians: {:.2}", flooded.div_duration_f64(alone));
}
