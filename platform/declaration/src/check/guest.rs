//! `script:` and `module:`, and the `modules` section that pins each module's file to its hash.

use std::collections::BTreeMap;

use alloy::hex;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::Checker;
use crate::{Guest, LoadModule, Module, document::Node, problem::Place};

const MAX_MODULES: usize = 8;
const MAX_PATH_BYTES: usize = 200;

/// The modules that the steps have named so far.
#[derive(Default)]
pub(super) struct Modules<'a> {
    load: Option<LoadModule<'a>>,
    pins: BTreeMap<String, ([u8; 32], Place)>,
    /// `None` for one that could not be loaded.
    named: BTreeMap<String, Option<Module>>,
}

impl<'a> Modules<'a> {
    pub(super) fn new(load: LoadModule<'a>) -> Self {
        Self { load: Some(load), ..Self::default() }
    }

    pub(super) fn loaded(&self) -> BTreeMap<String, Module> {
        self.named.iter().filter_map(|(name, module)| Some((name.clone(), module.clone()?))).collect()
    }

    /// The document with every module pinned, so that its digest covers them.
    pub(super) fn pin_in(&self, mut document: Value) -> Value {
        if let Some(sections) = document.as_object_mut() {
            sections.remove("modules");
            if !self.named.is_empty() {
                let pins = self.loaded().into_iter().map(|(name, module)| (name, hex::encode(module.sha256)));
                sections.insert("modules".into(), pins.collect());
            }
        }
        document
    }
}

impl Checker<'_> {
    pub(super) fn script(&mut self, node: &Node) -> Option<Guest> {
        match node.to_json().as_str() {
            Some(source) if source.contains("export") => Some(Guest::Script(source.into())),
            _ => {
                let help = "write the JavaScript itself, like \"export default (input) => ({ large: input.n > 5 })\"";
                self.faults.reject(node.place, "a script must be a text that exports a function", help)
            }
        }
    }

    pub(super) fn module(&mut self, node: &Node) -> Option<Guest> {
        let written = self.text(node)?;
        let name = written.strip_prefix("./").unwrap_or(&written);
        if name.len() > MAX_PATH_BYTES {
            let message = format!("a module's path can have at most {MAX_PATH_BYTES} characters");
            return self.faults.reject(node.place, message, "move the file, or shorten its name");
        }
        if !is_module_path(name) {
            let help = "name a .wasm or .wat file in the declaration's folder or below it, like `score.wasm`";
            return self.faults.reject(node.place, format!("`{written}` cannot be a module's file"), help);
        }
        if !self.modules.named.contains_key(name) {
            let module = self.load_module(name, node.place);
            self.modules.named.insert(name.to_owned(), module);
        }
        self.modules.named.get(name)?.as_ref().map(|_| Guest::Module(name.to_owned()))
    }

    /// Reads the `modules` section. Call it before the steps.
    pub(super) fn pins(&mut self, node: Option<&Node>) {
        for (name, entry) in node.and_then(|node| self.mapping(node, "`modules`")).into_iter().flatten() {
            match entry.value.to_json().as_str().map(hex::decode_to_array) {
                Some(Ok(sha256)) => drop(self.modules.pins.insert(name.clone(), (sha256, entry.key_place))),
                _ => self.faults.add(
                    entry.value.place,
                    "this is not a SHA-256 hash",
                    "write its 64 hex digits in quotes",
                ),
            }
        }
    }

    /// Call it after the steps: a misspelt pin would hold nothing in place.
    pub(super) fn unused_pins(&mut self) {
        for (name, (_, place)) in self.modules.pins.iter().filter(|(name, _)| !self.modules.named.contains_key(*name)) {
            self.faults.add(*place, format!("no step runs the module `{name}`"), "remove it from `modules`");
        }
    }

    fn load_module(&mut self, name: &str, place: Place) -> Option<Module> {
        if self.modules.named.len() >= MAX_MODULES {
            let help = "let one module serve several steps";
            return self.faults.reject(place, format!("there are more than {MAX_MODULES} modules"), help);
        }
        let pin = self.modules.pins.get(name).map(|(sha256, _)| *sha256);
        let (message, help) = match (self.modules.load?)(name, pin.as_ref()) {
            Ok(bytes) => {
                let sha256 = Sha256::digest(&bytes).into();
                if pin.is_none_or(|pin| pin == sha256) {
                    return Some(Module { bytes, sha256 });
                }
                let help = format!("its hash is {}; put that in `modules`, or remove the entry", hex::encode(sha256));
                ("is not the file that `modules` pins".to_owned(), help)
            }
            Err(cause) => {
                let help = "a module is a WASI command that uses only standard input and output; see docs/sandbox.md";
                (cause, help.to_owned())
            }
        };
        self.faults.reject(place, format!("the module `{name}` {message}"), help)
    }
}

/// A relative path that stays in its folder, and means the same on every system.
fn is_module_path(path: &str) -> bool {
    let is_plain = |part: &str| {
        part.bytes().next().is_some_and(|first| first != b'.')
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
    };
    path.split('/').all(is_plain) && (path.ends_with(".wasm") || path.ends_with(".wat"))
}
