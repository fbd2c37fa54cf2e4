//! Replies that are written down beforehand, which stand in for the web in an agent's tests.

use bytes::Bytes;
use inquest_policies::Method;
use url::Url;

/// The reply to every request that fits.
#[derive(Clone, Debug)]
pub struct CannedReply {
    /// The request's method.
    pub method: Method,
    /// Its URL. The request may have more query parameters, in any order.
    pub url: Url,
    /// The reply's status.
    pub status: u16,
    /// Its body.
    pub body: Bytes,
}

impl CannedReply {
    /// Paths are compared in any case, since an address in one may be checksummed or not.
    pub(super) fn answers(&self, method: Method, url: &Url) -> bool {
        let is_asked = |(name, value): (_, std::borrow::Cow<'_, str>)| {
            url.query_pairs().any(|(own, given)| own == name && given.eq_ignore_ascii_case(&value))
        };
        (self.method, self.url.origin()) == (method, url.origin())
            && self.url.path().eq_ignore_ascii_case(url.path())
            && self.url.query_pairs().all(is_asked)
    }
}
