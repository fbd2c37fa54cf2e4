use std::sync::Arc;

use bytes::Bytes;

/// A creator's own code, which runs in the sandbox.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Guest {
    /// The text of a JavaScript module.
    Script(Arc<str>),
    /// The name of one of the declaration's modules.
    Module(String),
}

/// A `.wasm` or `.wat` file that is part of a declaration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Module {
    /// The file.
    pub bytes: Bytes,
    /// Its hash, which the canonical form holds.
    pub sha256: [u8; 32],
}

/// Gives a module's file, from its name and the hash that the declaration pins it to, if any. Its error follows the
/// words "the module `name`".
pub type LoadModule<'a> = &'a dyn Fn(&str, Option<&[u8; 32]>) -> Result<Bytes, String>;
