use std::{fmt, str::FromStr, time::Duration};

/// A length of time, written like `10s` or `2m`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(pub Duration);

/// A number of bytes, written like `64KiB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size(pub u64);

/// A time or size that cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnitError {
    /// Not a time.
    #[error("{0:?} is not a time; write a number and a unit, like 500ms, 10s or 2m")]
    Span(String),
    /// Not a size.
    #[error("{0:?} is not a size; write a number and a unit, like 64KiB or 1MiB")]
    Size(String),
}

impl FromStr for Span {
    type Err = UnitError;

    fn from_str(text: &str) -> Result<Self, UnitError> {
        humantime::parse_duration(text).map(Self).map_err(|_| UnitError::Span(text.to_owned()))
    }
}

impl FromStr for Size {
    type Err = UnitError;

    fn from_str(text: &str) -> Result<Self, UnitError> {
        text.parse().map(|bytesize::ByteSize(bytes)| Self(bytes)).map_err(|_| UnitError::Size(text.to_owned()))
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(f)
    }
}

impl fmt::Display for Size {
    // Never rounded, because a run record holds its limits in this form.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            bytes if bytes > 0 && bytes % bytesize::MIB == 0 => write!(f, "{}MiB", bytes / bytesize::MIB),
            bytes if bytes > 0 && bytes % bytesize::KIB == 0 => write!(f, "{}KiB", bytes / bytesize::KIB),
            bytes => write!(f, "{bytes}B"),
        }
    }
}

crate::serde_as_text!(Span);
crate::serde_as_text!(Size);
