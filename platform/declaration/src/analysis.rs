/// What a model is asked about a run.
#[derive(Clone, Debug)]
pub struct Analysis {
    /// The creator's instructions.
    pub instructions: String,
}
