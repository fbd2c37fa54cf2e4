use std::sync::Arc;

/// A creator's code.
#[derive(Clone, Debug)]
pub enum Guest {
    /// JavaScript.
    Script(Arc<str>),
    /// The name of a WebAssembly file.
    Module(String),
}
