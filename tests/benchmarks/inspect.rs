//! Times `inspect` beside tracing the same call in `anvil --fork-url`, against a node that is 50 ms away and has no
//! tracing or simulation methods. An argument N takes only every Nth call.

use std::{collections::BTreeMap, thread::scope};

use inquest_tests::{Anvil, Inquest, Proxy, World, decimal, finding};
use serde_json::{Value, json};

use crate::{
    measure::{self, Samples, Target, milliseconds},
    settings::Arguments,
    worlds::{ROUND_TRIP, far_node},
};

/// Of the calls that succeed alone, in the order of their blocks.
const DEFAULT_STRIDE: usize = 24;
const COLUMNS: [&str; 3] = ["anvil", "inspect", "no hint"];

/// Milliseconds and HTTP requests.
type Sample = [f64; 2];

/// A world's transactions as a wallet is asked for them. One world names the fields otherwise.
fn requests(world: &World) -> impl Iterator<Item = Value> {
    let transactions = world.recorded["block"]["transactions"].as_array().unwrap().iter();
    transactions.filter(|it| it["to"].is_string()).map(|it| {
        let (from, data) = (it.get("from").unwrap_or(&it["caller"]), it.get("input").unwrap_or(&it["data"]));
        json!({"from": from, "to": it["to"], "value": it["value"], "data": data})
    })
}

fn trace(node: &Anvil, request: &Value) -> Option<Value> {
    let trace = node.try_rpc("debug_traceCall", json!([request, "latest", {"tracer": "callTracer"}])).ok()?;
    trace.get("error").is_none().then_some(trace)
}

fn inner_calls(trace: &Value) -> usize {
    trace["calls"].as_array().into_iter().flatten().map(|call| 1 + inner_calls(call)).sum()
}

fn timed<T>(node: &Proxy, work: impl FnOnce() -> T) -> (Sample, T) {
    node.clear();
    let (time, result) = measure::timed(work);
    ([milliseconds(time), node.requests().len() as f64], result)
}

/// The fork is new for each call, so that it has no cache, and its start is not counted.
fn time_anvil(anvil: &Anvil, request: &Value) -> Sample {
    let node = far_node(anvil, &[]);
    let fork = Anvil::with_options(&["--fork-url", node.url(), "--no-storage-caching", "--no-rate-limit"]);
    timed(&node, || trace(&fork, request).unwrap()).0
}

/// The process is new for each call, and its start is counted.
fn time_inquest(inquest: &Inquest, node: &Proxy, request: &Value, expected: &Value) -> Sample {
    let (sample, output) =
        timed(node, || inquest.run(&["inspect", &request.to_string(), "--rpc", node.url(), "--json"]));
    let report = output.exits(0).json();
    let result = &finding(&report, "evm.tx.result")["data"];
    assert_eq!(result["success"], true, "{request}");
    if result["gas_used"].as_u64() != decimal(&expected["gasUsed"]).parse().ok() {
        eprintln!("gas differs: {} here, {} in anvil", result["gas_used"], decimal(&expected["gasUsed"]));
    }
    sample
}

pub(crate) fn run(arguments: &Arguments) {
    let stride = arguments.number_or(DEFAULT_STRIDE);
    let mut samples = BTreeMap::<&str, Vec<[Sample; 3]>>::new();
    for world in World::numbers().into_iter().map(World::load) {
        let (anvil, inquest) = (Anvil::with_genesis(&world.genesis()), Inquest::new());
        let nodes = [far_node(&anvil, &[]), far_node(&anvil, &["eth_createAccessList"])];
        let calls = requests(&world).filter(|request| request["data"] != "0x");
        for (request, trace) in
            calls.filter_map(|request| Some((request.clone(), trace(&anvil, &request)?))).step_by(stride)
        {
            let is_complex = request["data"].as_str().unwrap().len() >= 2 + 2 * 100 && inner_calls(&trace) >= 2;
            let sample = scope(|threads| {
                let peer = threads.spawn(|| time_anvil(&anvil, &request));
                let [hinted, blind] = nodes.each_ref().map(|node| time_inquest(&inquest, node, &request, &trace));
                [peer.join().unwrap(), hinted, blind]
            });
            let class = if is_complex { "complex" } else { "simpler" };
            eprintln!("{} {} {class} {sample:.0?}", world.number, request["to"]);
            samples.entry(class).or_default().push(sample);
        }
    }
    for (class, samples) in samples {
        println!("{} {class} calls, with the node {ROUND_TRIP:?} away", samples.len());
        println!("{:<10}{:>12}{:>12}{:>12}{:>12}", "", "median ms", "p90 ms", "requests", "speed-up");
        let percentile = |column: usize, measure: usize, percent: usize| {
            Samples::from_iter(samples.iter().map(|sample| sample[column][measure])).percentile(percent)
        };
        for (column, name) in COLUMNS.into_iter().enumerate() {
            let [median, high, requests] =
                [(0, 50), (0, 90), (1, 50)].map(|(measure, at)| percentile(column, measure, at));
            let speed_up = percentile(0, 0, 50) / median;
            println!("{name:<10}{median:>12.0}{high:>12.0}{requests:>12}{speed_up:>12.1}");
        }
        let targets: &[_] = if class == "complex" { &[(1, 5.0), (2, 2.5)] } else { &[(1, 2.0)] };
        for &(column, factor) in targets {
            let speed_up = percentile(0, 0, 50) / percentile(column, 0, 50);
            Target::AtLeast(factor).judge(
                &format!("{class} calls, {}", COLUMNS[column]),
                speed_up,
                "times as fast as anvil",
            );
        }
    }
}
