//! Making an agent: templates, the schema, test cases, traces, differences and versions.

mod cases;
mod diff;
mod schema;
mod templates;
mod tutorial;
mod versions;

use inquest_tests::Inquest;

/// An installation whose working folder holds `whale.yaml` and its cases, from the default template.
fn with_whale() -> Inquest {
    let inquest = Inquest::new();
    inquest.run(&["agent", "new", "acme/whale"]).exits(0);
    inquest
}

/// Replaces the one place in a file that holds `old`.
#[track_caller]
fn edit(inquest: &Inquest, file: &str, old: &str, new: &str) {
    let text = inquest.read(file);
    assert_eq!(text.matches(old).count(), 1, "{old:?} in {text}");
    inquest.write(file, text.replace(old, new));
}
