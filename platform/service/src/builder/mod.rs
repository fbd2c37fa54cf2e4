//! A declaration while it is being written. Its text is all the state there is, so any number of views can edit it.

mod edit;
mod least;
mod parts;
mod renames;
mod review;
mod yaml;

use inquest_agents::TEMPLATES;
use inquest_declaration::{Outline, Problems, ToolDescription, TransformKind, renamed};
use serde_json::{Map, Value, json};

pub use self::{
    edit::{Edit, STEP_LISTS, field_text},
    review::{Fault, Review, WorkedDescription},
};
use crate::{Caller, Scaffold, Scope, Service, ServiceError, TestSuite, engine, package::FILE_NAME, render::is_hidden};

/// The text of a declaration, which may have any fault.
#[derive(Clone, Debug)]
pub struct Sketch {
    source: String,
}

/// What can be added to a list of steps.
#[derive(Clone, Debug)]
pub struct Palette {
    /// Every tool.
    pub tools: &'static [ToolDescription],
    /// Every transform.
    pub transforms: &'static [TransformKind],
    /// The JSON Schema of a declaration, which explains every other key.
    pub schema: &'static Value,
}

impl Palette {
    /// This release's.
    pub fn new() -> Self {
        static SCHEMA: std::sync::LazyLock<Value> =
            std::sync::LazyLock::new(|| inquest_declaration::declaration_schema(engine().descriptions()));
        Self { tools: engine().descriptions(), transforms: &TransformKind::ALL, schema: &SCHEMA }
    }

    /// The tool that a step names, with or without its version.
    pub fn tool(&self, name: &str) -> Option<&'static ToolDescription> {
        let named = self.tools.iter().filter(|tool| tool.id.name == name || tool.id.to_string() == name);
        named.max_by_key(|tool| tool.id.version)
    }
}

impl Default for Palette {
    fn default() -> Self {
        Self::new()
    }
}

impl Sketch {
    /// Takes any text. Characters that hide or reorder are written as escapes, so that it means what it shows.
    pub fn new(source: &str) -> Self {
        let sketch = Self { source: source.replace("\r\n", "\n") };
        let hides = sketch.source.chars().any(|it| !matches!(it, '\n' | '\t') && is_hidden(it));
        let spelt_out = hides.then(|| sketch.outline().ok()).flatten();
        spelt_out.map_or(sketch, |outline| Self { source: yaml::Document::from(outline).to_string() })
    }

    /// The least that an agent of this account starts as.
    pub fn blank(caller: &Caller) -> Self {
        let value = json!({
            "name": format!("{}/my-agent", caller.account()),
            "version": "1.0.0",
            "permissions": { "networks": ["ethereum", "base", "demo"], "tools": {} },
            "steps": [],
        });
        Self { source: yaml::Document::from(value).to_string() }
    }

    /// A template under the account's name.
    pub fn from_template(caller: &Caller, template: &str) -> Result<Self, ServiceError> {
        let name = TEMPLATES.iter().any(|it| it.name == template).then(|| format!("{}/{template}", caller.account()));
        Ok(Self::new(&Scaffold::from_template(template, name.as_deref())?.agent.source))
    }

    /// The inputs of a template's first test case, which work on a demo network.
    pub fn sample_inputs(template: &str) -> Map<String, Value> {
        TestSuite::first_of_template(template).map(|case| case.inputs).unwrap_or_default()
    }

    /// Its text.
    pub fn source(&self) -> &str {
        &self.source
    }

    fn outline(&self) -> Result<Outline, Problems> {
        Outline::read(FILE_NAME, &self.source)
    }
}

impl Service {
    /// The next version of one of the caller's agents, or a copy of anyone else's.
    pub async fn sketch_from(&self, caller: &Caller, reference: &str) -> Result<Sketch, ServiceError> {
        caller.require(Scope::Publish)?;
        let listing = self.agent_listing(caller, reference).await?;
        let (agent, declaration) = (&listing.agent, &listing.agent.declaration);
        let own_part = declaration.name.rsplit('/').next().unwrap_or_default();
        let name = if listing.is_own { declaration.name.clone() } else { format!("{}/{own_part}", caller.account()) };
        let copy = Scaffold::from_agent(agent, Some(&name))?.agent.source;
        let newest = listing.versions.first().and_then(|it| semver::Version::parse(&it.id.version).ok());
        let next = newest.filter(|_| listing.is_own).map(|it| format!("{}.{}.0", it.major, it.minor.saturating_add(1)));
        Ok(Sketch::new(&next.and_then(|version| renamed(&copy, &name, &version)).unwrap_or(copy)))
    }
}
