//! Turns the tree into a [`Declaration`], and finds every fault that can be found before a run.
//!
//! A reader that gives `None` or leaves something out has recorded why, and the rest is still checked.

mod analysis;
mod arguments;
mod cases;
mod certainty;
mod conditions;
mod contract;
mod doomed;
mod expressions;
mod fields;
mod findings;
mod guest;
mod inputs;
mod order;
mod output;
mod permissions;
mod references;
mod shapes;
mod steps;
mod survey;
mod transforms;
mod web;

use sha2::{Digest, Sha256};

pub(crate) use self::steps::KINDS as STEP_KINDS;
pub use self::survey::{Offer, Site, Survey};
use crate::{
    Contract, Declaration, LoadModule, Problems, ToolDescription,
    document::{self, Node},
    problem::Faults,
};

/// A declaration that can run.
#[derive(Clone, Debug)]
pub struct Checked {
    /// The agent.
    pub declaration: Declaration,
    /// The reads that the gateway is bound to refuse, and entries that are ignored. They stop publishing, but not a run.
    pub doomed: Option<Problems>,
}

#[derive(Default)]
struct Checker<'a> {
    text: &'a str,
    tools: &'a [ToolDescription],
    faults: Faults,
    /// Faults that a published version may have, so that they only stop publishing.
    unpublishable: Faults,
    web_uses: Vec<web::WebUse>,
    writes: bool,
    /// References are resolved last, because they may point forward.
    mentions: Vec<references::Mention>,
    wanted_fields: Vec<references::WantedFields>,
    /// `None` if the declaration binds none, and `Some(None)` if its contract is faulty.
    contract: Option<Option<Contract>>,
    /// Every step in the order written, nested ones too.
    drafts: Vec<steps::Draft<'a>>,
    /// The drafts of the branches and loops that are being read.
    within: Vec<usize>,
    bindings: Vec<shapes::Binding>,
    /// The bindings that a reference can use here, innermost last.
    open_bindings: Vec<usize>,
    runs: steps::Runs,
    modules: guest::Modules<'a>,
    /// Filled in only if it starts as `Some`.
    survey: Option<Survey>,
}

impl Declaration {
    /// Reads and checks a declaration in YAML or JSON. `file_name` only labels the problems.
    pub fn check(file_name: &str, text: &str, tools: &[ToolDescription]) -> Result<Checked, Problems> {
        Self::check_with(file_name, text, tools, &|_, _| Err("did not come with the declaration".into()))
    }

    /// The same, for a declaration that may name modules.
    pub fn check_with(
        file_name: &str,
        text: &str,
        tools: &[ToolDescription],
        load: LoadModule<'_>,
    ) -> Result<Checked, Problems> {
        let text = document::without_byte_order_mark(text);
        let mut checker = Checker { text, tools, modules: guest::Modules::new(load), ..Checker::default() };
        match document::parse(text, &mut checker.faults).and_then(|root| checker.declaration(&root)) {
            Some((declaration, doomed)) => {
                Ok(Checked { declaration, doomed: (!doomed.is_empty()).then(|| doomed.into_problems(file_name, text)) })
            }
            None => Err(checker.faults.into_problems(file_name, text)),
        }
    }

    /// The SHA-256 of its canonical form.
    pub fn digest(&self) -> [u8; 32] {
        Sha256::digest(&self.canonical).into()
    }
}

impl Checker<'_> {
    fn declaration(&mut self, root: &Node) -> Option<(Declaration, Faults)> {
        let keys = [
            "name",
            "version",
            "description",
            "inputs",
            "contract",
            "permissions",
            "steps",
            "findings",
            "output",
            "modules",
        ];
        let fields = self.fields(root, "the declaration", &keys)?;
        let name = self.required(&fields, "name", "acme/owner-share").and_then(|node| self.agent_name(node));
        let version = self.required(&fields, "version", "1.0.0").and_then(|node| self.version(node));
        let description = fields.get("description").and_then(|node| self.text(node)).unwrap_or_default();
        let analyses = self.count_analyses(fields.get("steps"));
        let mut granted = self
            .required(&fields, "permissions", "{ networks: [ethereum], tools: { evm.call@1: { max_calls: 1 } } }")
            .and_then(|node| self.permissions(node, analyses));
        self.contract = fields.get("contract").map(|node| self.contract(node, granted.as_mut()));
        let permissions = granted.as_ref().map(|granted| &granted.permissions);
        let inputs = self.inputs(fields.get("inputs"), permissions);
        self.pins(fields.get("modules"));
        let steps = self
            .required(&fields, "steps", "[{ id: owner, tool: evm.call, with: { … } }]")
            .and_then(|node| self.steps(node, "`steps`", permissions));
        self.unused_pins();
        let findings = fields.get("findings").map(|node| self.findings(node)).unwrap_or_default();
        let output = fields.get("output").and_then(|node| self.output(node)).unwrap_or_default();
        let order = self.resolve_references(&inputs);
        if !self.faults.is_empty() {
            return None;
        }

        let granted = granted?;
        let unpublishable = std::mem::take(&mut self.unpublishable);
        let mut doomed = doomed::find(self, &granted, &order, unpublishable);
        self.find_undeclared_requests(&granted.permissions, &mut doomed);
        let declaration = Declaration {
            name: name?,
            version: version?,
            description,
            inputs: inputs.into_iter().map(|(name, input)| Some((name, input?))).collect::<Option<_>>()?,
            permissions: granted.permissions,
            contract: self.contract.take().flatten(),
            steps: steps?,
            writes: self.writes,
            findings,
            output,
            modules: self.modules.loaded(),
            canonical: self.canonical(root)?,
        };
        Some((declaration, doomed))
    }

    fn agent_name(&mut self, node: &Node) -> Option<String> {
        let name = self.text(node)?;
        let is_part = |part: &str| {
            (1..=fields::MAX_NAME_BYTES).contains(&part.len())
                && !part.starts_with('-')
                && part.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        };
        if name.split_once('/').is_some_and(|(publisher, agent)| is_part(publisher) && is_part(agent)) {
            return Some(name);
        }
        let help = format!(
            "write `publisher/agent`, like `acme/owner-share`: each part is up to {} lower-case letters, digits and \
             hyphens, with no hyphen first",
            fields::MAX_NAME_BYTES
        );
        self.faults.reject(node.place, format!("`{name}` is not an agent's name"), help)
    }

    fn version(&mut self, node: &Node) -> Option<semver::Version> {
        let text = self.text(node)?;
        match text.parse::<semver::Version>() {
            Ok(version) if version.build.is_empty() => Some(version),
            Ok(version) => {
                let help = format!("remove `+{}`", version.build);
                self.faults.reject(node.place, "a version cannot have build metadata", help)
            }
            Err(_) => {
                let help = "write three numbers, like `1.0.0` or `1.1.0-beta.1`";
                self.faults.reject(node.place, format!("`{text}` is not a semantic version"), help)
            }
        }
    }

    fn canonical(&mut self, root: &Node) -> Option<String> {
        match serde_json_canonicalizer::to_string(&self.modules.pin_in(root.to_json())) {
            Ok(canonical) if canonical.len() <= document::MAX_BYTES => Some(canonical),
            // A replay reads the canonical form, so that too must fit.
            Ok(_) => document::too_large("as JSON, the declaration is", &mut self.faults),
            Err(error) => self.faults.reject(root.place, format!("it has no JSON form: {error}"), "use plain values"),
        }
    }
}
