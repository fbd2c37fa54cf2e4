//! New agents, from a template or from another agent.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use bytes::Bytes;
use inquest_agents::{Embedded, TEMPLATES};
use inquest_declaration::renamed;
use inquest_policies::closest;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::{Agent, ErrorCode, ServiceError, testing::TestSuite};

const FIRST_VERSION: &str = "1.0.0";

/// One line of the list of templates.
#[derive(Clone, Debug, Serialize)]
pub struct TemplateSummary {
    /// What `agent new --template` takes.
    pub name: &'static str,
    /// What it is for.
    pub description: String,
    /// The networks that it runs on.
    pub networks: Vec<String>,
}

/// A new agent and its test cases, not yet written anywhere.
#[derive(Debug)]
pub struct Scaffold {
    /// The agent, with its modules.
    pub agent: Agent,
    /// The text of its test file.
    pub tests: String,
}

/// Every template, the simplest first.
pub fn templates() -> Result<Vec<TemplateSummary>, ServiceError> {
    let summary = |template: &Embedded| {
        let declaration = &Agent::embedded(template.name, template.source)?.declaration;
        let networks = declaration.permissions.networks.clone();
        Ok(TemplateSummary { name: template.name, description: declaration.description.clone(), networks })
    };
    TEMPLATES.iter().map(summary).collect()
}

impl Scaffold {
    /// Starts from a template. The agent's name is `example/TEMPLATE` if none is given.
    pub fn from_template(template: &str, name: Option<&str>) -> Result<Self, ServiceError> {
        let found = TEMPLATES.iter().find(|known| known.name == template).ok_or_else(|| {
            let hint = closest(template, TEMPLATES.iter().map(|known| known.name))
                .map_or("`inquest agent templates` lists them".into(), |close| format!("did you mean `{close}`?"));
            ServiceError::new(ErrorCode::NotFound, format!("there is no template {template:?}")).with_hint(hint)
        })?;
        Self::copy(&*Agent::embedded(found.name, found.source)?, name, found.tests)
    }

    /// Starts from any agent. Test cases are not published, so only a built-in agent brings its own.
    pub fn from_agent(original: &Agent, name: Option<&str>) -> Result<Self, ServiceError> {
        Self::copy(original, name, original.built_in_tests())
    }

    /// The name of its file if the user gives none.
    pub fn file_name(&self) -> PathBuf {
        let extension = if self.agent.source.trim_start().starts_with('{') { "json" } else { "yaml" };
        format!("{}.{extension}", own_part(&self.agent.declaration.name)).into()
    }

    /// Writes the declaration to `path`, and its tests and modules beside it. If one is in the way, it writes nothing.
    pub fn write(&self, path: &Path) -> Result<Vec<PathBuf>, ServiceError> {
        let texts = [(path.to_owned(), &self.agent.source), (TestSuite::path_for(path), &self.tests)];
        let modules = self.agent.declaration.modules.iter();
        let files: Vec<_> = (texts.into_iter().map(|(path, text)| (path, text.as_bytes())))
            .chain(modules.map(|(name, module)| (path.with_file_name(name), module.bytes.as_ref())))
            .collect();
        let is_in_the_way = |path: &Path, bytes: &[u8]| {
            path.symlink_metadata().is_ok() && !fs::read(path).is_ok_and(|old| old == bytes)
        };
        if let Some((path, _)) = files.iter().find(|(path, bytes)| is_in_the_way(path, bytes)) {
            return Err(ServiceError::invalid(format!("{} exists already", path.display()))
                .with_hint("choose another file with -o"));
        }
        for (path, bytes) in &files {
            let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, bytes));
            written.map_err(|error| ServiceError::invalid(format!("cannot write {}: {error}", path.display())))?;
        }
        Ok(files.into_iter().map(|(path, _)| path).collect())
    }

    fn copy(original: &Agent, name: Option<&str>, tests: Option<&str>) -> Result<Self, ServiceError> {
        let declaration = &original.declaration;
        let name = name.map_or_else(|| format!("example/{}", own_part(&declaration.name)), str::to_owned);
        let modules: BTreeMap<String, Bytes> =
            declaration.modules.iter().map(|(file, module)| (file.clone(), module.bytes.clone())).collect();
        let check = |source: String| Agent::from_parts("the new agent", source, &modules);

        let mut document: Map<String, Value> =
            serde_json::from_str(&declaration.canonical).map_err(ServiceError::invalid)?;
        document.extend([("name".into(), name.as_str().into()), ("version".into(), FIRST_VERSION.into())]);
        // Pins would stop the copy's modules from being changed.
        document.remove("modules");
        let plain = check(format!("{:#}\n", Value::Object(document))).map_err(|error| {
            let problem = error.problems.as_ref().and_then(|problems| problems.iter().next().cloned());
            problem.map_or(error, |problem| ServiceError::invalid(problem.message).with_hint(problem.help))
        })?;
        // The log does not cover the text as written, so it is kept only if it means the same.
        let commented = renamed(&original.source, &name, FIRST_VERSION).and_then(|source| check(source).ok());
        let agent =
            commented.filter(|agent| agent.declaration.canonical == plain.declaration.canonical).unwrap_or(plain);
        agent.require_own_name()?;
        Ok(Self { tests: tests.map_or_else(|| first_case(&agent), str::to_owned), agent })
    }
}

fn own_part(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

fn first_case(agent: &Agent) -> String {
    let declaration = &agent.declaration;
    let required = declaration.inputs.iter().filter(|(_, input)| input.default.is_none());
    let inputs: String = required.map(|(name, input)| format!("      {name}: # {}\n", input.input_type)).collect();
    let findings = declaration
        .findings
        .iter()
        .map(|finding| format!("        - {{ check: {}, outcome: found }}\n", json!(finding.check)));
    format!(
        "# Fill in the inputs, and say what the report must hold.\ncases:\n  - name: The first case\n    inputs:\n{inputs}    \
         expect:\n      status: complete\n      findings:\n{}",
        findings.collect::<String>()
    )
}
