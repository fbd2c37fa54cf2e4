use crate::{Action, Declaration};

/// What a model is asked about a run.
#[derive(Clone, Debug)]
pub struct Analysis {
    /// The creator's instructions.
    pub instructions: String,
}

impl Declaration {
    /// Whether a run may show its inputs to the operator's model, which needs the user's consent.
    pub fn sends_inputs_to_model(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.action, Action::Ai { .. }))
    }
}
