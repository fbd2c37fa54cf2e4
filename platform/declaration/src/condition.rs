use crate::{Expression, Reference};

/// The value of a `when`, an `if` or a `where`. A `when` that is left out is `Constant(true)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Condition {
    /// `true` or `false`, as written.
    Constant(bool),
    /// A boolean that the run supplies.
    Reference(Reference),
    /// A comparison. The second operand of `is_empty` and `is_not_empty` is null.
    Compare(Operator, Box<[Expression; 2]>),
    /// Each of these holds.
    All(Vec<Condition>),
    /// One of these holds.
    Any(Vec<Condition>),
    /// This does not hold.
    Not(Box<Condition>),
}

/// How a condition compares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    /// The values are the same.
    Eq,
    /// They are not.
    Neq,
    /// The first number is greater.
    Gt,
    /// It is greater or equal.
    Gte,
    /// It is less.
    Lt,
    /// It is less or equal.
    Lte,
    /// A list holds the element, a text the text, or a record the field.
    Contains,
    /// It does not.
    NotContains,
    /// The value is null, or holds nothing.
    IsEmpty,
    /// It holds something.
    IsNotEmpty,
}

impl Operator {
    /// Every operator.
    pub const ALL: [Self; 10] = [
        Self::Eq,
        Self::Neq,
        Self::Gt,
        Self::Gte,
        Self::Lt,
        Self::Lte,
        Self::Contains,
        Self::NotContains,
        Self::IsEmpty,
        Self::IsNotEmpty,
    ];

    /// Its name in declarations.
    pub fn name(self) -> &'static str {
        self.spellings().0
    }

    /// Whether it looks at one value, not two.
    pub(crate) fn is_unary(self) -> bool {
        matches!(self, Self::IsEmpty | Self::IsNotEmpty)
    }

    pub(crate) fn takes_numbers(self) -> bool {
        matches!(self, Self::Gt | Self::Gte | Self::Lt | Self::Lte)
    }

    pub(crate) fn spelt(word: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|operator| operator.name() == word || operator.spellings().1 == Some(word))
    }

    fn spellings(self) -> (&'static str, Option<&'static str>) {
        match self {
            Self::Eq => ("eq", Some("==")),
            Self::Neq => ("neq", Some("!=")),
            Self::Gt => ("gt", Some(">")),
            Self::Gte => ("gte", Some(">=")),
            Self::Lt => ("lt", Some("<")),
            Self::Lte => ("lte", Some("<=")),
            Self::Contains => ("contains", None),
            Self::NotContains => ("not_contains", None),
            Self::IsEmpty => ("is_empty", None),
            Self::IsNotEmpty => ("is_not_empty", None),
        }
    }
}
