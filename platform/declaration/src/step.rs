use indexmap::IndexMap;
use inquest_policies::ToolId;

use crate::{Analysis, Condition, Expression, Guest, Transform};

/// One piece of an agent's work.
#[derive(Clone, Debug)]
pub struct Step {
    /// The name by which others refer to its result. No other step of the declaration has it.
    pub id: String,
    /// The step is skipped unless this holds.
    pub when: Condition,
    /// What it does.
    pub action: Action,
    /// The steps that must end before it starts: those that it refers to, other than in the steps that it holds.
    pub needs: Vec<String>,
}

/// What a step does.
#[derive(Clone, Debug)]
pub enum Action {
    /// Reads through a tool.
    Tool {
        /// The tool, at the version that the permissions name.
        tool: ToolId,
        /// Its arguments.
        with: IndexMap<String, Expression>,
    },
    /// Computes on values.
    Transform(Transform),
    /// Runs one of two lists of steps.
    If(Branch),
    /// Runs a list of steps for each element of a list.
    ForEach(Loop),
    /// Runs the creator's code in the sandbox.
    Guest {
        /// The code.
        guest: Guest,
        /// Its input.
        with: IndexMap<String, Expression>,
    },
    /// Has a model read the run's evidence, once all else is settled.
    Ai {
        /// What it is asked.
        analysis: Analysis,
        /// Values that it is shown.
        with: IndexMap<String, Expression>,
    },
}

/// An `if`.
#[derive(Clone, Debug)]
pub struct Branch {
    /// What decides.
    pub condition: Condition,
    /// What runs if it holds.
    pub then: Vec<Step>,
    /// What runs if it does not.
    pub otherwise: Vec<Step>,
}

/// A `for_each`.
#[derive(Clone, Debug)]
pub struct Loop {
    /// The elements.
    pub list: Expression,
    /// The name by which a pass refers to its element.
    pub item: String,
    /// The most passes.
    pub max: u32,
    /// The steps of each pass.
    pub steps: Vec<Step>,
    /// What each pass gives; without it, the value of its last step.
    pub collect: Option<Expression>,
    /// The steps that `collect` refers to.
    pub collect_needs: Vec<String>,
}

impl Step {
    /// The steps that it holds directly, in the order written.
    pub fn inner(&self) -> impl Iterator<Item = &Self> {
        let (first, second): (&[Self], &[Self]) = match &self.action {
            Action::If(branch) => (&branch.then, &branch.otherwise),
            Action::ForEach(each) => (&each.steps, &[]),
            _ => (&[], &[]),
        };
        first.iter().chain(second)
    }

    pub(crate) fn with_descendants(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.inner().flat_map(Self::with_descendants)).collect()
    }
}
