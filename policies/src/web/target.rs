//! Hosts, paths and URLs, each in the one spelling in which it is judged and sent.

use std::{fmt, str::FromStr};

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::{Refusal, Rule, warden::refuse};

const MAX_URL_BYTES: usize = 8192;
const ANY_SEGMENT: &str = "*";
/// How often a chain of servers might decode a path.
const DECODINGS: usize = 4;

/// A DNS name in lower case, with no trailing dot. Never an IP address.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Host(String);

/// The methods that an agent may name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Method {
    /// `GET`.
    Get,
    /// `POST`: a read of a query API, or a change.
    Post,
    /// `PUT`, which is never a read.
    Put,
    /// `DELETE`, which is never a read.
    Delete,
}

/// A path and all below it, by whole segments. `*` stands for any one segment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PathPrefix(Vec<String>);

/// A method and an HTTPS URL whose path cannot climb.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    method: Method,
    host: Host,
    url: Url,
    /// Decoded; `None` for one that is not known before the run.
    segments: Vec<Option<String>>,
}

impl Host {
    /// The name.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Host {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_label = |label: &str| {
            (1..64).contains(&label.len()) && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        };
        match url::Host::parse(text.strip_suffix('.').unwrap_or(text)) {
            Ok(url::Host::Domain(name)) if name.contains('.') && name.split('.').all(is_label) => Ok(Self(name)),
            Ok(url::Host::Ipv4(_) | url::Host::Ipv6(_)) => Err(format!("{text:?} is an IP address, not a host's name")),
            _ => Err(format!("{text:?} is not a host's name, like \"api.example.com\", with no scheme, port or path")),
        }
    }
}

impl Method {
    /// Whether it changes something on any host.
    pub fn always_changes(self) -> bool {
        matches!(self, Self::Put | Self::Delete)
    }
}

impl FromStr for Method {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let method = [Self::Get, Self::Post, Self::Put, Self::Delete]
            .into_iter()
            .find(|method| method.to_string().eq_ignore_ascii_case(text));
        method.ok_or_else(|| {
            format!("{text:?} is not a method that an agent may use: those are GET, POST, PUT and DELETE")
        })
    }
}

impl PathPrefix {
    /// Whether all that lies under `other` lies under this.
    pub fn covers(&self, other: &Self) -> bool {
        let is_within = |(own, other): (&String, &String)| own == ANY_SEGMENT || own == other;
        self.0.len() <= other.0.len() && self.0.iter().zip(&other.0).all(is_within)
    }
}

impl FromStr for PathPrefix {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let segments: Vec<_> = text.split_terminator('/').skip(1).map(decoded).collect();
        let is_plain = |segment: &String| {
            segment == ANY_SEGMENT || !(segment.is_empty() || segment.contains(['*', '?', '#', '{', '/', '\\']))
        };
        if text.starts_with('/') && segments.iter().all(is_plain) && !climbs(text) {
            return Ok(Self(segments));
        }
        Err(format!("{text:?} is not a path, like \"/v1/prices\" or \"/v1/coins/*/history\""))
    }
}

impl Target {
    /// Reads a URL as it was written, since a parser would quietly resolve its `..`.
    pub fn parse(method: Method, text: &str) -> Result<Self, Refusal> {
        if text.len() > MAX_URL_BYTES {
            return refuse(Rule::Path, format!("the URL is longer than {MAX_URL_BYTES} bytes"));
        }
        let is_plain = |url: &Url| url.scheme() == "https" && Some(url.authority()) == url.host_str();
        let Some(mut url) = Url::parse(text).ok().filter(is_plain) else {
            return refuse(
                Rule::Host,
                "a URL must start with https:// and a host, with no user, password or port".into(),
            );
        };
        let host: Host = url.authority().parse().or_else(|cause| refuse(Rule::Host, cause))?;
        if climbs(text.split(['?', '#']).next().unwrap_or_default()) || climbs(url.path()) {
            return refuse(Rule::Path, "the path holds `.`, `..` or a control character, plain or encoded".into());
        }
        url.set_host(Some(host.as_str())).or_else(|cause| refuse(Rule::Host, cause.to_string()))?;
        url.set_fragment(None);
        let segments = url.path_segments().into_iter().flatten().map(|segment| Some(decoded(segment))).collect();
        Ok(Self { method, host, url, segments })
    }

    /// The same, where each segment that holds `mark` may turn out to be any.
    #[must_use]
    pub fn with_gaps_at(mut self, mark: &str) -> Self {
        self.segments.iter_mut().for_each(|segment| drop(segment.take_if(|segment| segment.contains(mark))));
        self
    }

    /// Its method.
    pub fn method(&self) -> Method {
        self.method
    }

    /// Its host.
    pub fn host(&self) -> &Host {
        &self.host
    }

    /// Its URL as it is sent.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// The longest prefix that it is sure to lie under.
    pub fn narrowest_prefix(&self) -> PathPrefix {
        let segments = self.segments.iter().map(|segment| segment.as_deref().unwrap_or(ANY_SEGMENT));
        let can_be_declared = |it: &&str| format!("/{it}").parse() == Ok(PathPrefix(vec![(*it).to_owned()]));
        PathPrefix(segments.take_while(can_be_declared).map(str::to_owned).collect())
    }

    pub(super) fn lies_under(&self, PathPrefix(prefix): &PathPrefix) -> bool {
        let fits = |(wanted, segment): (&String, &Option<String>)| match segment {
            // A server that decodes or merges slashes would see another number of segments.
            Some(segment) if wanted == ANY_SEGMENT => !segment.is_empty() && !segment.contains(['/', '\\', '?', '#']),
            Some(segment) => segment == wanted,
            None => true,
        };
        prefix.len() <= self.segments.len() && prefix.iter().zip(&self.segments).all(fits)
    }
}

pub(super) fn decoded(text: &str) -> String {
    (0..DECODINGS).fold(text.to_owned(), |text, _| percent_decode_str(&text).decode_utf8_lossy().into_owned())
}

/// Servers differ in what they decode, and in what they take for a separator, so every reading counts.
fn climbs(path: &str) -> bool {
    let path = decoded(path);
    let is_dots = |part: &str| part.contains('.') && part.chars().all(|character| matches!(character, '.' | ' '));
    decoded(&path) != path || path.contains(char::is_control) || path.split(['/', '\\', ';', '?', '#']).any(is_dots)
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Get => "GET",
            Self::Post => "POST",
            Self::Put => "PUT",
            Self::Delete => "DELETE",
        })
    }
}

impl fmt::Display for PathPrefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "/{}", self.0.join("/"))
    }
}

crate::serde_as_text!(Host);
crate::serde_as_text!(PathPrefix);

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(prefix: &str, path: &str) -> bool {
        let target = Target::parse(Method::Get, &format!("https://a.io{path}"));
        target.is_ok_and(|target| target.lies_under(&prefix.parse().unwrap()))
    }

    #[test]
    fn a_prefix_covers_whole_segments() {
        for path in ["/v1/a", "/v1/a/", "/v1/a/b.json?next=../x", "/v1/%61/x%2Fy"] {
            assert!(passes("/v1/a", path), "{path}");
        }
        for path in ["/v1", "/v1/ab", "/V1/a", "//v1/a", "/v1/a%2Fb", "/x?/v1/a"] {
            assert!(!passes("/v1/a", path), "{path}");
        }
        assert!(passes("/", "") && passes("/v1/*/b", "/v1/x/b"));
        assert!(!passes("/v1/*/b", "/v1//b") && !passes("/v1/*/b", "/v1/x%2Fy/b"));
    }

    #[test]
    fn no_spelling_of_a_climb_passes() {
        let climbs = ["..", ".", "%2e%2E", ".%2e", "..%2Fx", "x%2F..", "%252e%252e", "..%5Cx", "..;", "\\..", ".\t."];
        for climb in climbs.into_iter().chain(["..%20", "%0d%0a", "%00", "%252525252e%252525252e"]) {
            assert!(!passes("/", &format!("/v1/{climb}/x")), "{climb}");
        }
    }

    #[test]
    fn a_host_has_one_spelling() {
        let target = Target::parse(Method::Get, "HTTPS://API.Example.COM.:443/A#b").unwrap();
        assert_eq!((target.host().as_str(), target.url().as_str()), ("api.example.com", "https://api.example.com/A"));
        for host in ["a.io:8443", "a.io@b.io", "a.io..", "127.1", "0x7f000001", "[::1]", "localhost", "*.a.io"] {
            assert!(Target::parse(Method::Get, &format!("https://{host}/")).is_err(), "{host}");
        }
        assert!(Target::parse(Method::Get, "http://a.io/").is_err());
    }
}
