//! How a user names one version of an agent.

use inquest_evidence::AgentId;
use semver::{Version, VersionReq};

use crate::ServiceError;

/// As many digits as `agent list` shows. A shorter run of digits is a version.
const LEAST_DIGEST_DIGITS: usize = 12;

/// `name`, `name@version`, `name@range`, `name@digest`, or a digest alone.
#[derive(Debug)]
pub(crate) struct Reference<'a> {
    pub(crate) name: Option<&'a str>,
    pub(crate) wanted: Wanted,
}

#[derive(Debug)]
pub(crate) enum Wanted {
    Exact(Version),
    /// The start of a digest.
    Digest(String),
    /// The highest that fits. A pre-release fits only a range that names one of the same three numbers.
    Range(VersionReq),
}

impl<'a> Reference<'a> {
    pub(crate) fn parse(text: &'a str) -> Result<Self, ServiceError> {
        let (name, wanted) = match (text.split_once('@'), digest(text)) {
            (None, Some(digest)) => return Ok(Self { name: None, wanted: digest }),
            (None, None) => (text, "latest"),
            (Some((name, wanted)), _) => (name.trim(), wanted.trim()),
        };
        let wanted = digest(wanted).or_else(|| version(wanted)).ok_or_else(|| {
            ServiceError::invalid(format!("{wanted:?} is not a version, a range or a digest"))
                .with_hint("after the @, write 1.2.3, 1, ^1.2, >=1.2 or at least 12 digits of a digest")
        })?;
        Ok(Self { name: Some(name), wanted })
    }
}

impl Wanted {
    pub(crate) fn fits(&self, id: &AgentId) -> bool {
        match self {
            Self::Exact(version) => id.version == version.to_string(),
            Self::Digest(start) => id.digest.to_string().starts_with(start),
            Self::Range(range) => id.version.parse().is_ok_and(|version| range.matches(&version)),
        }
    }

    /// Whether it means the same version for good.
    pub(crate) fn is_pinned(&self) -> bool {
        !matches!(self, Self::Range(_))
    }
}

fn digest(text: &str) -> Option<Wanted> {
    let digits = text.strip_prefix("sha256:").unwrap_or(text);
    let is_digest =
        (LEAST_DIGEST_DIGITS..=64).contains(&digits.len()) && digits.bytes().all(|it| it.is_ascii_hexdigit());
    is_digest.then(|| Wanted::Digest(digits.to_ascii_lowercase()))
}

fn version(text: &str) -> Option<Wanted> {
    if text == "latest" {
        return Some(Wanted::Range(VersionReq::STAR));
    }
    let bare = text.trim_start_matches(['=', 'v']);
    if let Ok(version) = bare.parse() {
        return Some(Wanted::Exact(version));
    }
    // `1.2` means 1.2.x, as with npm. The parser would take it for `^1.2`.
    let is_partial = bare.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    if is_partial { format!("={bare}").parse() } else { text.parse() }.ok().map(Wanted::Range)
}
