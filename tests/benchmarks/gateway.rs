//! The time that the gateway adds to a read: policy, decoding, hashing and recording.
//!
//! Each read is a round of its own, of a slot that was never read, so nothing is batched or cached. The same requests
//! also go to the same upstream through the same HTTP client alone. That upstream answers from memory.

use std::{
    ops::Range,
    sync::Arc,
    thread::sleep,
    time::{Duration, Instant},
};

use alloy::primitives::{Address, B256, U256};
use inquest_gateway::{Connection, Endpoint, EndpointLimits, EndpointSettings, Gateway};
use inquest_outbound::Destination;
use inquest_policies::{Catalogue, Family, Limits, OperatorPolicy, Permissions, ToolId, ToolPermission, Warden};
use inquest_tests::{Anvil, Proxy};
use serde_json::json;
use tokio::runtime;

use crate::{
    measure::{Samples, Target, Turns, figure, milliseconds, per_second, timed},
    settings::{Arguments, work},
};

const READS_PER_SECOND: u32 = 3000;
const RUNS: usize = 20;
const READS_PER_RUN: usize = 300;
const SUBJECT: Address = Address::repeat_byte(0x11);
/// As published, at the same rate.
const AGENTGATEWAY_P99_MS: f64 = 0.44;

pub(crate) fn run(arguments: &Arguments) {
    arguments.expect_none();
    let anvil = Anvil::start();
    // Each slot holds its own number.
    let node = Proxy::with_answers(anvil.url(), |call| {
        let slot: U256 = call["params"][1].as_str().filter(|_| call["method"] == "eth_getStorageAt")?.parse().ok()?;
        Some(json!({"result": B256::from(slot)}))
    });
    let (url, limits) = (node.url().to_owned(), EndpointLimits::OWN);
    let client = Destination::new(url.parse().unwrap(), &[]).unwrap();
    let endpoint = Endpoint::http(&EndpointSettings { url, headers: Vec::new(), secrets: Vec::new(), limits });
    let (endpoint, mut slots) = (Arc::new(endpoint.unwrap()), 0..0);
    let runtime = runtime::Builder::new_current_thread().enable_all().build().unwrap();

    let mut rates = Samples::default();
    let turns = Turns::take(|turns| {
        let (mut through, mut direct) = (Samples::default(), Samples::default());
        for _ in 0..work(RUNS) {
            slots = slots.end..slots.end + READS_PER_RUN;
            node.clear();
            rates.push(runtime.block_on(read(&endpoint, slots.clone(), &mut through)));
            let requests = node.calls_of("eth_getStorageAt");
            assert_eq!(requests.len(), READS_PER_RUN);
            runtime.block_on(ask(&client, requests.iter().map(ToString::to_string).collect(), &mut direct));
        }
        for percent in [50, 99] {
            let [through, direct] = [&through, &direct].map(|samples| samples.percentile(percent));
            turns.add(&format!("p{percent}, asked directly"), direct);
            turns.add(&format!("p{percent}, through the gateway"), through);
            turns.add(&format!("p{percent}, added"), through - direct);
        }
    });
    println!("Rounds of {} reads each way, in turns of {READS_PER_RUN}.", work(RUNS) * READS_PER_RUN);
    turns.print("ms");
    // A read waits for the one before, so a slow gateway would also be asked less often.
    Target::AtLeast(0.99 * f64::from(READS_PER_SECOND)).judge(
        "the pace that it kept",
        rates.median(),
        "reads a second",
    );
    let added = turns.median("p99, added").unwrap();
    let unit = format!("ms, {} times agentgateway's published figure", figure(added / AGENTGATEWAY_P99_MS));
    Target::AtMost(0.2).judge("added at p99", added, &unit);
}

/// Reads the slots in one run, and gives the reads a second. Each sample bears its share of opening and closing the run.
async fn read(endpoint: &Arc<Endpoint>, slots: Range<usize>, samples: &mut Samples) -> f64 {
    let tool = ToolId { name: "evm.storage".into(), version: 1 };
    let permissions = Permissions {
        networks: vec!["local".into()],
        declared_addresses: [SUBJECT.into()].into_iter().collect(),
        returned_by_chain: false,
        tools: [(tool.clone(), ToolPermission { max_calls: 1000 })].into_iter().collect(),
        web: Default::default(),
        adapter_hosts: Default::default(),
        limits: Limits { calls: 1000, time: "1m".parse().unwrap(), report_size: "1MiB".parse().unwrap() },
    };
    let (policy, network) = (OperatorPolicy::with_overrides("").unwrap(), Catalogue::built_in().find("local").unwrap());
    let (opening, mut gateway) = timed(|| {
        let connection = Connection { endpoints: vec![Arc::clone(endpoint)], ..Connection::default() };
        let warden = Warden::new(&permissions, &policy, network);
        Gateway::live(warden, Arc::new(network.clone()), connection, Default::default(), 1000)
    });
    let reader = gateway.open_step(&[], "slots", tool, Family::Evm.into());
    // Pinning the block is a request of its own, to the real node.
    let header = reader.header();
    gateway.round().await.unwrap();
    header.await.unwrap();

    let (start, mut times) = (Instant::now(), Vec::new());
    for slot in slots.map(U256::from) {
        let asked = wait_for_turn(start, times.len());
        let answer = reader.storage(SUBJECT, slot);
        gateway.round().await.unwrap();
        let answer = answer.await;
        times.push(asked.elapsed());
        assert_eq!(answer.unwrap().value, slot);
    }
    let rate = per_second(times.len(), start.elapsed());
    let (closing, (transcript, _)) = timed(|| gateway.finish());
    assert!(transcript.items.len() > times.len());
    let share = (opening + closing) / times.len() as u32;
    times.into_iter().for_each(|time| samples.push(milliseconds(time + share)));
    rate
}

async fn ask(client: &Destination, requests: Vec<String>, samples: &mut Samples) {
    let start = Instant::now();
    for (number, request) in requests.into_iter().enumerate() {
        let asked = wait_for_turn(start, number);
        let reply = client.post(request.into()).await;
        samples.push(milliseconds(asked.elapsed()));
        assert_eq!(reply.unwrap().status, 200);
    }
}

/// Blocks the thread, since tokio's timer counts whole milliseconds. Gives the time at which it went on.
fn wait_for_turn(start: Instant, number: usize) -> Instant {
    let due = start + Duration::from_secs(number as u64) / READS_PER_SECOND;
    sleep(due.saturating_duration_since(Instant::now()));
    Instant::now()
}
