//! `ai:`.

use super::Checker;
use crate::{
    Analysis,
    document::{Content, Node},
};

const MAX_INSTRUCTION_CHARS: usize = 4000;
/// The operator pays for each.
const MAX_ANALYSES: usize = 4;

impl Checker<'_> {
    pub(super) fn analysis(&mut self, node: &Node) -> Option<Analysis> {
        let instructions = self.text(node)?;
        let (message, help) = match instructions.chars().count() {
            _ if instructions.trim().is_empty() => {
                ("`ai` needs instructions".into(), "write what to look for, like `ai: Explain who controls it.`")
            }
            // A stranger's text must never stand among the instructions.
            _ if instructions.contains("{{") => {
                ("a model's instructions cannot hold references".into(), "put the value under `with`, and name it here")
            }
            length if length > MAX_INSTRUCTION_CHARS => (
                format!("the instructions have {length} characters; the limit is {MAX_INSTRUCTION_CHARS}"),
                "shorten them",
            ),
            _ => return Some(Analysis { instructions }),
        };
        self.faults.reject(node.place, message, help)
    }

    /// How many of these steps ask a model, which the default limits allow for.
    pub(super) fn count_analyses(&mut self, steps: Option<&Node>) -> u32 {
        let Some(Content::List(steps)) = steps.map(|steps| &steps.content) else { return 0 };
        let places: Vec<_> = steps.iter().filter_map(|step| Some(step.entry("ai")?.key_place)).collect();
        if let Some(place) = places.get(MAX_ANALYSES) {
            self.faults.add(
                *place,
                format!("an agent can have at most {MAX_ANALYSES} `ai` steps"),
                "join their questions",
            );
        }
        places.len() as u32
    }
}
