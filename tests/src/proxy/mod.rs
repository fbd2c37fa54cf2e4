//! A JSON-RPC proxy that records what reaches the wire, and can misbehave like a provider.

mod http;
mod message;
mod web;

use std::io::{self, BufReader};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

pub use message::{Reply, Request};
use parking_lot::Mutex;
use serde_json::Value;
pub use web::WebServer;

/// A proxy on loopback, with a thread for each connection and connections kept alive.
pub struct Proxy {
    address: SocketAddr,
    url: String,
    shared: Arc<Shared>,
}

struct Shared {
    node: String,
    hook: Box<dyn Fn(&Request) -> Reply + Send + Sync>,
    requests: Mutex<Vec<Request>>,
    stopped: AtomicBool,
}

impl Proxy {
    /// Forwards everything to the node at `node`.
    pub fn start(node: &str) -> Self {
        Self::with_hook(node, Request::forward)
    }

    /// Forwards each request after a delay, as if the node were far away.
    pub fn with_delay(node: &str, delay: Duration) -> Self {
        Self::with_hook(node, move |request| {
            thread::sleep(delay);
            request.forward()
        })
    }

    /// Answers each request with `hook`, which may delay it, refuse it, or forward it and rewrite the reply.
    pub fn with_hook(node: &str, hook: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        // The usual queue of 128 drops connections when a thousand runs start at once.
        socket2::SockRef::from(&listener).listen(4096).unwrap();
        let address = listener.local_addr().unwrap();
        let shared = Arc::new(Shared {
            node: node.to_owned(),
            hook: Box::new(hook),
            requests: Mutex::default(),
            stopped: AtomicBool::new(false),
        });
        let proxy = Self { address, url: format!("http://{address}"), shared: shared.clone() };
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !shared.stopped.load(Ordering::SeqCst)) {
                let shared = shared.clone();
                thread::spawn(move || shared.serve(&stream));
            }
        });
        proxy
    }

    /// Answers each call with `hook`, whether it came alone or in a batch. Where that gives `None`, the node answers.
    ///
    /// The hook returns `{"result": …}` or `{"error": …}`.
    pub fn with_answers(node: &str, hook: impl Fn(&Value) -> Option<Value> + Send + Sync + 'static) -> Self {
        Self::with_hook(node, move |request| request.answer_each(&hook))
    }

    /// Where it listens.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The HTTP requests so far, in order of arrival.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().clone()
    }

    /// The JSON-RPC calls so far, with batches taken apart.
    pub fn calls(&self) -> Vec<Value> {
        self.requests().iter().flat_map(Request::calls).collect()
    }

    /// The calls of one method so far.
    pub fn calls_of(&self, method: &str) -> Vec<Value> {
        self.calls().into_iter().filter(|call| call["method"] == method).collect()
    }

    /// Whether any request held this text, in any letter case and with or without its `0x`.
    pub fn saw(&self, text: &str) -> bool {
        let text = text.trim_start_matches("0x").to_lowercase();
        self.requests().iter().any(|request| request.body.to_lowercase().contains(&text))
    }

    /// Forgets the requests so far.
    pub fn clear(&self) {
        self.shared.requests.lock().clear();
    }
}

impl Shared {
    fn serve(&self, stream: &TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let mut reader = BufReader::new(stream);
        while let Some(request) = http::read(&mut reader, &self.node)? {
            self.requests.lock().push(request.clone());
            http::write(stream, &(self.hook)(&request))?;
        }
        Ok(())
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.shared.stopped.store(true, Ordering::SeqCst);
        // Wakes the thread that waits for a connection.
        let _ = TcpStream::connect(self.address);
    }
}
