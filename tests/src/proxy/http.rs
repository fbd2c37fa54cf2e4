//! As much HTTP/1.1 as a JSON-RPC client uses.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read, Write};

use super::{Reply, Request};

/// The next request of a connection, or none once the client has closed it.
pub(super) fn read(reader: &mut impl BufRead, node: &str) -> io::Result<Option<Request>> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if reader.read_until(b'\n', &mut head)? == 0 {
            return Ok(None);
        }
    }
    let mut fields = [httparse::EMPTY_HEADER; 64];
    let mut parsed = httparse::Request::new(&mut fields);
    parsed.parse(&head).map_err(io::Error::other)?;
    let header = |field: &httparse::Header| (field.name.to_lowercase(), String::from_utf8_lossy(field.value).into());
    let headers: BTreeMap<String, String> = parsed.headers.iter().map(header).collect();
    let length = headers.get("content-length").map_or(0, |length| length.parse().unwrap());
    let body = io::read_to_string(reader.take(length))?;
    Ok(Some(Request {
        method: parsed.method.unwrap().to_owned(),
        path: parsed.path.unwrap().to_owned(),
        headers,
        body,
        node: node.to_owned(),
    }))
}

/// Sends a reply in one write, so that no part of it waits for an acknowledgement.
pub(super) fn write(mut stream: impl Write, reply: &Reply) -> io::Result<()> {
    let Reply { status, headers, body } = reply;
    let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let length = body.len();
    let head = format!("HTTP/1.1 {status} \r\ncontent-type: application/json\r\ncontent-length: {length}\r\n{headers}");
    stream.write_all(format!("{head}\r\n{body}").as_bytes())
}
