//! Parses, checks and digests agent declarations.

mod check;
mod document;
mod model;
mod problem;
mod template;
mod tool;
mod value_type;

pub use check::Checked;
pub use inquest_policies::parse_integer;
pub use model::{Condition, Declaration, DeclaredFinding, Expression, Input, Severity, Step};
pub use problem::{Problem, Problems};
pub use template::{Reference, Root, Segment, Template};
pub use tool::{ArgumentProblem, Parameter, Refine, Refinement, Shape, ToolDescription};
pub use value_type::ValueType;
