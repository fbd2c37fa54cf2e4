//! What there is to say about a sketch: its faults, its references, and what it is for.

use inquest_declaration::{Problem, Segment, Survey};
use serde_json::Value;

use super::{FILE_NAME, Palette, Sketch};
use crate::{Agent, Caller, Scope, Service, ServiceError, Upload};

/// A sketch as the checker sees it.
#[derive(Debug)]
pub struct Review {
    /// The document; `None` if the text is not even YAML.
    pub document: Option<Value>,
    /// All that stands against publishing it.
    pub faults: Vec<Fault>,
    /// The references that its steps offer.
    pub survey: Survey,
    /// The agent, if it can run.
    pub agent: Option<Agent>,
}

/// A problem, and the part that it lies in.
#[derive(Clone, Debug)]
pub struct Fault {
    /// The cause and the fix.
    pub problem: Problem,
    /// A JSON pointer.
    pub pointer: String,
}

/// A description for the creator to read and change.
#[derive(Clone, Debug)]
pub struct WorkedDescription {
    /// The words.
    pub text: String,
    /// Whether the operator's model wrote them. Without one, they are put together from the declaration's own.
    pub is_by_model: bool,
}

impl Sketch {
    /// Checks it, as far as it can be read.
    pub fn review(&self) -> Review {
        let outline = self.outline().ok();
        let (agent, problems) = match Agent::from_text(FILE_NAME, self.source.clone()) {
            Ok(mut agent) => {
                let doomed = agent.doomed.take();
                (Some(agent), doomed)
            }
            Err(error) => (None, error.problems.map(|problems| *problems)),
        };
        let fault = |problem: &Problem| Fault {
            pointer: outline.as_ref().map_or("", |outline| outline.pointer_to(problem)).to_owned(),
            problem: problem.clone(),
        };
        Review {
            faults: problems.iter().flat_map(|problems| problems.iter()).map(fault).collect(),
            document: outline.map(|outline| outline.value).filter(Value::is_object),
            survey: Survey::of(&self.source, Palette::new().tools),
            agent,
        }
    }

    /// What is sent to be published.
    pub fn upload(&self, public: bool) -> Upload {
        Upload { source: self.source.clone(), public, ..Upload::default() }
    }
}

impl Service {
    /// Drafts a description of a sketch that can run.
    pub async fn describe_sketch(&self, caller: &Caller, sketch: &Sketch) -> Result<WorkedDescription, ServiceError> {
        caller.require(Scope::Publish)?;
        let declaration = sketch.upload(false).open().await?.declaration;
        if let Some(drafts) = &self.drafts {
            drafts.count(caller.account()).await?;
            let text = self.describe(caller, &declaration).await?.description;
            return Ok(WorkedDescription { text, is_by_model: true });
        }
        let piece = |segment: &Segment| match segment {
            Segment::Text(text) => text.clone(),
            Segment::Reference(_) => "…".to_owned(),
        };
        let titles = declaration.findings.iter().map(|it| it.title.segments.iter().map(piece).collect::<String>());
        let labels = declaration.output.fields.iter().map(|field| field.label.clone());
        let tools = Palette::new().tools.iter().filter(|tool| declaration.permissions.tools.contains_key(&tool.id));
        let sentences = [
            sentence("Shows", labels),
            sentence("Checks whether", titles),
            sentence("Takes", declaration.inputs.keys().map(|name| name.replace('_', " "))),
        ];
        let is_silent = declaration.findings.is_empty() && declaration.output.fields.is_empty();
        let of_tools = tools.filter(|_| is_silent).map(|tool| tool.summary.to_owned());
        let text = of_tools.chain(sentences.into_iter().flatten()).collect::<Vec<_>>().join(" ");
        Ok(WorkedDescription { text, is_by_model: false })
    }
}

/// "Lead a, b and c.", unless there are no parts.
fn sentence(lead: &str, parts: impl Iterator<Item = String>) -> Option<String> {
    let mut parts: Vec<_> = parts.map(|part| in_mid_sentence(part.trim_end_matches('.'))).collect();
    let last = parts.pop()?;
    Some(if parts.is_empty() { format!("{lead} {last}.") } else { format!("{lead} {} and {last}.", parts.join(", ")) })
}

/// A word in capitals, such as a symbol, stays as it is.
fn in_mid_sentence(text: &str) -> String {
    let mut characters = text.chars();
    match (characters.next(), characters.as_str()) {
        (Some(first), rest) if !rest.starts_with(char::is_uppercase) => {
            first.to_lowercase().chain(rest.chars()).collect()
        }
        _ => text.to_owned(),
    }
}
