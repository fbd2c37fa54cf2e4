//! An HTTPS server that stands in for web hosts.

use std::io::{self, BufReader, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Weak};
use std::thread;

use parking_lot::Mutex;
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::{Reply, Request, http};

type Hook = dyn Fn(&Request, &mut dyn Write) -> io::Result<()> + Send + Sync;

/// Real TLS on loopback, under a certificate of its own for the hosts that it stands in for.
pub struct WebServer {
    /// Where it listens.
    pub address: SocketAddr,
    /// The names in its certificate.
    pub hosts: Vec<String>,
    /// Its certificate, in PEM.
    pub certificate: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl WebServer {
    /// Answers each request with `hook`.
    pub fn start(hosts: &[&str], hook: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::raw(hosts, move |request, stream| http::write(stream, &hook(request)))
    }

    /// The same, where `hook` writes the reply's bytes itself.
    pub fn raw(
        hosts: &[&str],
        hook: impl Fn(&Request, &mut dyn Write) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let hosts: Vec<String> = hosts.iter().map(ToString::to_string).collect();
        let (key, mut parameters) =
            (rcgen::KeyPair::generate().unwrap(), rcgen::CertificateParams::new(&*hosts).unwrap());
        parameters.distinguished_name.push(rcgen::DnType::CommonName, &hosts[0]);
        let certificate = parameters.self_signed(&key).unwrap();
        #[allow(deprecated, reason = "the product uses ring too")]
        let tls = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], PrivatePkcs8KeyDer::from(key.serialize_der()).into());
        let (tls, hook): (_, Arc<Hook>) = (Arc::new(tls.unwrap()), Arc::new(hook));

        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let address = listener.local_addr().unwrap();
        let server = Self { address, hosts, certificate: certificate.pem(), requests: Arc::default() };
        let requests = Arc::downgrade(&server.requests);
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| requests.strong_count() > 0) {
                let (tls, hook, requests) = (tls.clone(), hook.clone(), requests.clone());
                thread::spawn(move || serve(stream, tls, &*hook, &requests));
            }
        });
        server
    }

    /// The requests so far, in order of arrival.
    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().clone()
    }
}

fn serve(stream: TcpStream, tls: Arc<ServerConfig>, hook: &Hook, seen: &Weak<Mutex<Vec<Request>>>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(StreamOwned::new(ServerConnection::new(tls).unwrap(), stream));
    while let Some(request) = http::read(&mut reader, "")? {
        seen.upgrade().inspect(|seen| seen.lock().push(request.clone()));
        hook(&request, reader.get_mut())?;
        reader.get_mut().flush()?;
    }
    Ok(())
}

impl Drop for WebServer {
    fn drop(&mut self) {
        self.requests = Arc::default();
        // Wakes the thread that waits for a connection.
        let _ = TcpStream::connect(self.address);
    }
}
