//! Load for a server. It shares the processor with that server, so the client does as little as it can.

use std::{
    cell::RefCell,
    sync::atomic::{AtomicUsize, Ordering},
    thread::sleep,
    time::{Duration, Instant},
};

use futures::future::join_all;
use inquest_tests::Served;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt as _, AsyncWriteExt as _},
    net::TcpStream,
    runtime,
};

/// A server that ends no run for this long is stuck.
const PATIENCE: Duration = Duration::from_secs(180);

/// An address that this process has not asked about, so that no cache can answer for it.
pub(crate) fn new_address() -> String {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let noise = inquest_evidence::Digest::of(format!("address {}", COUNT.fetch_add(1, Ordering::Relaxed)));
    format!("0x{:.40}", noise.to_string())
}

/// A request for a run of `inquest/balance` on a new address.
pub(crate) fn balance_run(network: &str) -> Value {
    json!({"agent": "inquest/balance", "network": network, "inputs": {"address": new_address()}})
}

/// A request for a whole report.
pub(crate) fn report_run(network: &str, address: &str) -> Value {
    json!({"agent": "inquest/address", "network": network, "inputs": {"address": address}})
}

/// The settings that let this many runs work at once, and any number wait.
pub(crate) fn scheduler_for(running: usize) -> String {
    format!(
        "[scheduler]\nrunning = {running}\nrunning_per_account = {running}\nrunning_per_network = {running}
         backlog = 100000000\nbacklog_per_account = 100000000"
    )
}

/// Posts each body under its key, over this many connections from one thread. Gives the time, and the answers in any order.
pub(crate) fn post_all<'a>(
    served: &Served,
    path: &str,
    requests: impl Iterator<Item = (&'a str, Value)>,
    connections: usize,
) -> (Duration, Vec<Value>) {
    let host = served.url.trim_start_matches("http://");
    let spell = |(key, body): (&str, Value)| {
        let body = body.to_string();
        let head = format!("POST {path} HTTP/1.1\r\nhost: {host}\r\nauthorization: Bearer {key}\r\n");
        format!("{head}content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}", body.len())
    };
    let waiting = RefCell::new(Vec::from_iter(requests.map(spell)));
    let next = || waiting.borrow_mut().pop();
    let client = async |_| {
        let (mut stream, mut answers) = (TcpStream::connect(host).await.unwrap(), Vec::new());
        stream.set_nodelay(true).unwrap();
        while let Some(request) = next() {
            stream.write_all(request.as_bytes()).await.unwrap();
            answers.push(read_body(&mut stream).await);
        }
        answers
    };
    let (runtime, start) = (runtime::Builder::new_current_thread().enable_io().build().unwrap(), Instant::now());
    let answers = runtime.block_on(join_all((0..connections).map(client)));
    (start.elapsed(), answers.iter().flatten().map(|body| serde_json::from_slice(body).unwrap()).collect())
}

async fn read_body(stream: &mut TcpStream) -> Vec<u8> {
    let mut received = Vec::with_capacity(4096);
    loop {
        assert!(stream.read_buf(&mut received).await.unwrap() > 0, "the server hung up");
        let mut headers = [httparse::EMPTY_HEADER; 32];
        let mut response = httparse::Response::new(&mut headers);
        let httparse::Status::Complete(head) = response.parse(&received).unwrap() else { continue };
        let length = response.headers.iter().find(|header| header.name == "content-length").unwrap().value;
        if received.len() >= head + str::from_utf8(length).unwrap().parse::<usize>().unwrap() {
            received.drain(..head);
            return received;
        }
    }
}

/// How many runs a server has ended with this status since its start.
pub(crate) fn ended(served: &Served, status: &str) -> usize {
    served.metric(&format!("inquest_runs_ended_total{{status=\"{status}\"}}")).unwrap_or_default() as usize
}

/// Waits until `count` gives `goal`. It asks seldom at first, and more often as the end nears.
pub(crate) fn wait_for(goal: usize, count: impl Fn() -> usize) {
    let (start, mut last) = (Instant::now(), (0, Instant::now()));
    while let reached = count()
        && reached < goal
    {
        if reached > last.0 {
            last = (reached, Instant::now());
        }
        assert!(last.1.elapsed() < PATIENCE, "stuck at {reached} of {goal} runs");
        let left = start.elapsed().mul_f64((goal - reached) as f64 / reached.max(1) as f64);
        sleep((left / 4).clamp(Duration::from_millis(5), Duration::from_millis(100)));
    }
}
