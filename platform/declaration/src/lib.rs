//! Parses, checks and digests agent declarations.

mod analysis;
mod check;
mod condition;
mod document;
mod formula;
mod guest;
mod input;
mod json_schema;
mod model;
mod output;
mod problem;
mod query;
mod step;
mod template;
mod tool;
mod transform;
mod value_type;

pub use analysis::Analysis;
pub use check::Checked;
pub use condition::{Condition, Operator};
pub use formula::{Arithmetic, Formula};
pub use guest::Guest;
pub use input::{Input, InputType, Leaf};
pub use inquest_policies::parse_integer;
pub use model::{Contract, Declaration, DeclaredFinding, Expression, Severity};
pub use output::{DeclaredOutput, OutputField, OutputFormat};
pub use problem::{Problem, Problems};
pub use query::Query;
pub use step::{Action, Branch, Loop, Step};
pub use template::{Reference, Root, Segment, Template};
pub use tool::{ArgumentProblem, Parameter, Refine, Refinement, Shape, ToolDescription};
pub use transform::{Aggregate, MAX_PLACES, NumberStyle, Rounding, Transform, TransformKind, parse_locale};
pub use value_type::ValueType;
