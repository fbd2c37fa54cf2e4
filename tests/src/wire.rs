//! A relay in front of PostgreSQL that breaks its connections as a network does.

use std::io::{self, Read as _, Write as _};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::thread;

use parking_lot::Mutex;

/// Passes bytes both ways until it is told otherwise.
pub struct Wire {
    url: String,
    shared: Arc<Shared>,
}

/// What is lost of a commit.
#[derive(Clone, Copy)]
pub enum Loss {
    /// The server never gets it.
    Request,
    /// The server commits, and the client never hears.
    Answer,
}

#[derive(Default)]
struct Shared {
    links: Mutex<Vec<Weak<Link>>>,
    trap: Mutex<Option<(String, Loss)>>,
}

struct Link {
    client: TcpStream,
    server: TcpStream,
    is_silent: AtomicBool,
    loses_answer: AtomicBool,
}

impl Wire {
    /// Stands in for the server in a URL like `postgres://USER@127.0.0.1:PORT/DATABASE`.
    pub fn to(url: &str) -> Self {
        let server = url.split(['@', '/']).nth(3).unwrap().to_owned();
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let url = url.replace(&server, &listener.local_addr().unwrap().to_string());
        let wire = Self { url, shared: Arc::default() };
        let shared = Arc::downgrade(&wire.shared);
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Some(shared) = shared.upgrade() else { return };
                let Ok(server) = TcpStream::connect(&server) else { continue };
                let link = Arc::new(Link { client, server, is_silent: false.into(), loses_answer: false.into() });
                shared.links.lock().push(Arc::downgrade(&link));
                let back = link.clone();
                thread::spawn(move || (link.send(&shared), link.cut()));
                thread::spawn(move || (back.answer(), back.cut()));
            }
        });
        wire
    }

    /// The database's URL through it.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Closes every open connection.
    pub fn cut(&self) {
        self.shared.links.lock().iter().filter_map(Weak::upgrade).for_each(|link| link.cut());
    }

    /// Every open connection stays open, and passes nothing more. New ones work.
    pub fn silence(&self) {
        let links = self.shared.links.lock();
        links.iter().filter_map(Weak::upgrade).for_each(|link| link.is_silent.store(true, Ordering::SeqCst));
    }

    /// Breaks the next connection that carries this text, at its next commit.
    pub fn lose_commit_of(&self, text: &str, loss: Loss) {
        *self.shared.trap.lock() = Some((text.to_owned(), loss));
    }
}

impl Link {
    fn send(&self, shared: &Shared) -> io::Result<()> {
        let mut loss = None;
        self.relay(&self.client, &self.server, |bytes| {
            let has = |text: &str| bytes.windows(text.len()).any(|window| window == text.as_bytes());
            loss = loss.or_else(|| Some(shared.trap.lock().take_if(|(text, _)| has(text))?.1));
            match loss.filter(|_| has("COMMIT")) {
                Some(Loss::Request) => return false,
                Some(Loss::Answer) => self.loses_answer.store(true, Ordering::SeqCst),
                None => {}
            }
            true
        })
    }

    fn answer(&self) -> io::Result<()> {
        self.relay(&self.server, &self.client, |_| !self.loses_answer.load(Ordering::SeqCst))
    }

    fn relay(&self, mut from: &TcpStream, mut to: &TcpStream, mut passes: impl FnMut(&[u8]) -> bool) -> io::Result<()> {
        to.set_nodelay(true)?;
        let mut buffer = vec![0; 1 << 16];
        loop {
            let length = from.read(&mut buffer)?;
            if length == 0 || !passes(&buffer[..length]) {
                return Ok(());
            }
            if !self.is_silent.load(Ordering::SeqCst) {
                to.write_all(&buffer[..length])?;
            }
        }
    }

    fn cut(&self) {
        // Either may be closed already.
        let _ = [&self.client, &self.server].map(|stream| stream.shutdown(Shutdown::Both));
    }
}
