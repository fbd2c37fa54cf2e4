//! The address guard, with a resolver and a connector of the test's own. The connector notes the address that it is
//! given and dials the loopback server instead, so nothing leaves this machine even if the guard fails.
#![allow(clippy::disallowed_types, reason = "the connector opens loopback connections")]

use std::collections::VecDeque;
use std::io::{self, Write};
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use flate2::{Compression, write::GzEncoder};
use inquest_declaration::Declaration;
use inquest_engine::{Inputs, RunOptions, RunRequest};
use inquest_gateway::{Connection, Web, WebAccess};
use inquest_outbound::{
    Connector, Guard, GuardError, GuardSettings, GuardedReply, GuardedRequest, HttpMethod, Resolver, SendError,
};
use inquest_policies::{Network, OperatorPolicy};
use inquest_service::engine;
use inquest_tests::{Reply, WebServer};
use parking_lot::Mutex;
use serde_json::json;
use tokio::net::TcpStream;

use super::{HOST, OTHER, POLICY, assert_failed, getting, paths, server};

const PUBLIC: &str = "93.184.216.34";
const LIMIT: usize = 1 << 16;

/// Gives each of its answers once, in order.
struct Stage {
    server: SocketAddr,
    answers: Mutex<VecDeque<Vec<IpAddr>>>,
    resolved: Mutex<Vec<String>>,
    dialled: Mutex<Vec<String>>,
}

#[async_trait]
impl Resolver for Stage {
    async fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        self.resolved.lock().push(name.to_owned());
        self.answers.lock().pop_front().ok_or_else(|| io::Error::other("no such name"))
    }
}

#[async_trait]
impl Connector for Stage {
    async fn connect(&self, address: SocketAddr) -> io::Result<TcpStream> {
        self.dialled.lock().push(address.to_string());
        TcpStream::connect(self.server).await
    }
}

/// Each answer is a list of addresses, parted by spaces.
fn guard(server: &WebServer, answers: &[&str]) -> (Guard, Arc<Stage>) {
    let answers = answers.iter().map(|answer| answer.split(' ').map(|address| address.parse().unwrap()).collect());
    let stage = Arc::new(Stage {
        server: server.address,
        answers: Mutex::new(answers.collect()),
        resolved: Mutex::default(),
        dialled: Mutex::default(),
    });
    let mut settings = GuardSettings { resolver: stage.clone(), connector: stage.clone(), ..GuardSettings::default() };
    settings.trust(&server.certificate).unwrap();
    (Guard::new(settings), stage)
}

fn request(url: &str) -> GuardedRequest {
    GuardedRequest {
        method: HttpMethod::GET,
        url: url.parse().unwrap(),
        headers: Vec::new(),
        body: Default::default(),
        time_limit: Duration::from_secs(30),
        max_reply_bytes: LIMIT,
    }
}

async fn get(guard: &Guard, host: &str) -> Result<GuardedReply, GuardError> {
    guard.send(request(&format!("https://{host}/"))).await
}

/// It ends each connection, so that each request resolves again.
fn closing() -> WebServer {
    server(|_| Reply::text(200, "ok").with_header("connection", "close"))
}

#[tokio::test]
async fn no_special_address_is_dialled_by_name_or_as_a_literal() {
    let special = "0.0.0.0 0.1.2.3 10.0.0.1 10.255.255.255 127.0.0.1 127.255.0.1 172.16.0.1 172.31.255.255 192.168.0.1 \
        169.254.0.1 169.254.255.254 100.64.0.0 100.127.255.255 192.0.0.8 192.0.2.1 198.18.0.1 198.19.255.255 198.51.100.1 \
        203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fe80::1 fec0::1 fc00::1 fd12::1 ff02::1 100::1 2001:db8::1 \
        ::ffff:127.0.0.1 ::ffff:10.0.0.1 ::ffff:169.254.0.1 ::ffff:0:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 \
        2002:a00:1::1 2001:0:a00:1::1 2600::5efe:10.0.0.1";
    let (server, special) = (closing(), Vec::from_iter(special.split(' ')));
    let (guard, stage) = guard(&server, &special);
    for address in &special {
        assert_eq!(get(&guard, HOST).await.unwrap_err(), GuardError::NotPublic(HOST.into()), "{address}");
        let literal = if address.contains(':') { format!("[{address}]") } else { address.to_string() };
        assert!(matches!(get(&guard, &literal).await, Err(GuardError::NotPublic(_))), "{address}");
    }
    for spelling in ["2130706433", "0x7f.1", "0177.0.0.1", "127.1", "127.0.0.1.", "１２７.０.０.１", "10.0.0.1:8443"]
    {
        assert!(matches!(get(&guard, spelling).await, Err(GuardError::NotPublic(_))), "{spelling}");
    }
    assert_eq!((stage.resolved.lock().len(), stage.dialled.lock().len()), (special.len(), 0));
}

#[tokio::test]
async fn the_addresses_next_to_those_ranges_are_dialled_as_checked() {
    let public = "9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 169.255.0.0 172.15.255.255 172.32.0.0 192.169.0.0 \
        223.255.255.255 2606:4700::1 64:ff9b::5db8:d822";
    let (server, public) = (closing(), Vec::from_iter(public.split(' ')));
    let (guard, stage) = guard(&server, &public);
    for address in public {
        assert_eq!(get(&guard, HOST).await.unwrap().body, "ok");
        assert_eq!(
            std::mem::take(&mut *stage.dialled.lock()),
            [SocketAddr::new(address.parse().unwrap(), 443).to_string()]
        );
    }
}

#[tokio::test]
async fn a_name_that_rebinds_or_mixes_in_a_private_address_is_refused() {
    let server = closing();
    let (guard, stage) = guard(&server, &[PUBLIC, "127.0.0.1", &format!("{PUBLIC} 10.0.0.1")]);
    assert_eq!(get(&guard, HOST).await.unwrap().status, 200);
    assert_eq!(*stage.resolved.lock(), [HOST], "one look-up serves both the check and the connection");
    for _ in 0..2 {
        assert_eq!(get(&guard, HOST).await.unwrap_err(), GuardError::NotPublic(HOST.into()));
    }
    assert_eq!(*stage.dialled.lock(), [format!("{PUBLIC}:443")]);
}

#[tokio::test]
async fn case_and_trailing_dots_change_nothing() {
    let server = closing();
    let (guard, stage) = guard(&server, &[PUBLIC, "10.0.0.1"]);
    assert_eq!(get(&guard, "API.Example.COM.").await.unwrap().status, 200);
    assert_eq!(server.requests()[0].headers["host"], HOST);
    for host in
        ["API.example.com.", "LocalHost.", "a.LOCALHOST", "printer.local.", "db.Internal", "intranet.", "a.io.."]
    {
        assert!(matches!(get(&guard, host).await, Err(GuardError::NotPublic(_))), "{host}");
    }
    assert_eq!(*stage.resolved.lock(), [HOST, HOST]);
}

#[tokio::test]
async fn only_https_to_the_named_host_is_sent() {
    let server = closing();
    let (guard, _) = guard(&server, &[PUBLIC]);
    for url in ["http://api.example.com/", "ftp://api.example.com/", "https://ann:pw@api.example.com/"] {
        assert_eq!(guard.send(request(url)).await.unwrap_err(), GuardError::Url, "{url}");
    }
    for (name, value) in [("Host", OTHER), ("x-a", "b\r\nx-c: d"), ("Transfer-Encoding", "chunked")] {
        let headers = vec![(name.to_owned(), value.to_owned())];
        let sent = guard.send(GuardedRequest { headers, ..request("https://api.example.com/") }).await;
        assert!(matches!(sent, Err(GuardError::Header(_))), "{name}");
    }
    let error = get(&guard, "not-in-the-certificate.example.com").await.unwrap_err();
    assert!(error.to_string().contains("certificate"), "{error}");
    assert!(server.requests().is_empty());
}

#[tokio::test]
async fn a_redirect_to_a_declared_host_with_a_private_address_is_not_followed() {
    let server = server(|_| Reply::text(302, "").with_header("location", "https://CDN.example.com./inner"));
    let (guard, stage) = guard(&server, &[PUBLIC, "192.168.1.1"]);
    let mut agent = getting("/v1/moved");
    agent["permissions"]["web"][OTHER] = json!({});
    let declaration = &Declaration::check("agent", &agent.to_string(), engine().descriptions()).unwrap().declaration;
    let request = RunRequest {
        run: inquest_evidence::RunId::now(),
        account: "local",
        declaration,
        inputs: &Inputs::bind(declaration, &Default::default()).unwrap(),
        network: Network::web(),
        policy: &OperatorPolicy::with_overrides(POLICY).unwrap(),
        options: &RunOptions::default(),
    };
    let web = WebAccess { web: Arc::new(Web::new(guard, [].into())), publishers_keys: [].into() };
    let finished = engine().run(request, Connection { web: Some(web), ..Connection::default() }, &|_| ()).await;
    assert_failed(&json!(finished.unwrap().report), "cdn.example.com is not a public address");
    assert_eq!((paths(&server), stage.dialled.lock().len()), (vec!["/v1/moved".into()], 1));
}

#[tokio::test]
async fn size_is_capped_as_sent_and_decompressed() {
    let gzip = |bytes: &[u8]| {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
    };
    let server = WebServer::raw(&[HOST], move |request, stream| {
        let (encoding, body) = match request.path.as_str() {
            "/fits" => ("gzip", gzip(&[0; LIMIT])),
            "/over" => ("GZIP", gzip(&[0; LIMIT + 1])),
            "/members" => ("gzip", gzip(&[0; LIMIT]).repeat(100)),
            "/nested" => ("gzip, gzip", gzip(&gzip(&[0; LIMIT * 4]))),
            "/cut" => ("gzip", gzip(&[0; LIMIT])[..40].to_vec()),
            _ => {
                stream.write_all(b"HTTP/1.1 200 \r\n\r\n")?;
                loop {
                    stream.write_all(&[0; 4096])?;
                }
            }
        };
        write!(stream, "HTTP/1.1 200 \r\ncontent-encoding: {encoding}\r\ncontent-length: {}\r\n\r\n", body.len())?;
        stream.write_all(&body)
    });
    let (guard, _) = guard(&server, &[PUBLIC; 6]);
    let read = async |path| guard.send(request(&format!("https://{HOST}{path}"))).await.map(|reply| reply.body.len());
    assert_eq!(read("/fits").await, Ok(LIMIT));
    for path in ["/over", "/members", "/endless"] {
        assert_eq!(read(path).await, Err(GuardError::TooLarge(LIMIT)), "{path}");
    }
    for path in ["/nested", "/cut"] {
        assert_eq!(read(path).await, Err(GuardError::Encoding), "{path}");
    }
}

#[tokio::test]
async fn a_reply_that_drips_runs_out_of_time() {
    let server = WebServer::raw(&[HOST], |_, stream| {
        stream.write_all(b"HTTP/1.1 200 \r\n\r\n")?;
        loop {
            stream.write_all(b" ").and_then(|()| stream.flush())?;
            std::thread::sleep(Duration::from_millis(20));
        }
    });
    let request = GuardedRequest { time_limit: Duration::from_millis(500), ..request("https://api.example.com/") };
    assert_eq!(guard(&server, &[PUBLIC]).0.send(request).await.unwrap_err(), SendError::Timeout.into());
}
