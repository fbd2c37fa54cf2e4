//! The console in Chromium. Each walk is a script in `tests/browser`.

mod builder;
mod cluster;
mod desk;
mod guards;
mod reports;
mod wording;

use inquest_tests::browse;

/// Markup, script and a bidirectional override.
const HOSTILE: &str = "<img id=injected src=x onerror=alert(1)>\"'<script>alert(2)</script>\u{202e}gnp";
/// How it has to read on a page.
const HOSTILE_END: &str = r"<script>alert(2)</script>\u{202e}gnp";
