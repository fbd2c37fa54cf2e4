use icu_locale_core::Locale;

use crate::{Condition, Expression, Formula, Parameter, Template, ValueType};

/// The most digits after the point that a number can be rounded to or scaled by, which covers a token's `decimals`.
pub const MAX_PLACES: u32 = 255;

/// A computation on values. It reads nothing, and admits no address.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the fields are the keys that `TransformKind::parameters` describes")]
pub enum Transform {
    Math { formula: Formula, places: Option<Expression>, rounding: Rounding },
    FormatNumber { value: Expression, style: NumberStyle },
    FormatDate { value: Expression, format: Option<String>, in_milliseconds: bool },
    Concatenate { list: Expression, separator: String },
    Template { text: Template },
    Map { list: Expression, to: Expression },
    Filter { list: Expression, condition: Condition },
    Sort { list: Expression, by: Option<Expression>, is_descending: bool, limit: Option<Expression> },
    Pick { from: Expression, fields: Vec<String> },
    Flatten { list: Expression, depth: u32 },
    Aggregate { list: Expression, operation: Aggregate, of: Option<Expression> },
    JsonPath { from: Expression, path: Template, is_text: bool },
}

/// A transform without its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is the transform of that name")]
pub enum TransformKind {
    Math,
    FormatNumber,
    FormatDate,
    Concatenate,
    Template,
    Map,
    Filter,
    Sort,
    Pick,
    Flatten,
    Aggregate,
    JsonPath,
}

/// What becomes of the digits that are dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    /// To the nearest, with a half away from zero.
    Nearest,
    /// Towards zero, as Solidity divides.
    Down,
    /// Away from zero.
    Up,
}

/// One number from many.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aggregate {
    /// Their sum; zero if there are none.
    Sum,
    /// Their mean.
    Average,
    /// The least.
    Min,
    /// The greatest.
    Max,
    /// How many elements there are, numbers or not.
    Count,
}

/// How a number is written for people.
#[derive(Clone, Debug)]
pub struct NumberStyle {
    /// The number is divided by ten to this power first.
    pub decimals: Option<Expression>,
    /// The digits after the point; all of them if left out.
    pub places: Option<Expression>,
    /// Whose separators and digits; English if left out.
    pub locale: Option<Expression>,
}

/// Reads a BCP 47 tag such as `de-CH`.
pub fn parse_locale(tag: &str) -> Result<Locale, String> {
    let is_language = |locale: &Locale| locale.id.language.as_str().len() <= 3;
    tag.replace('_', "-")
        .parse()
        .ok()
        .filter(is_language)
        .ok_or_else(|| format!("{tag:?} is not a locale, such as `de-CH`"))
}

impl Transform {
    /// Which transform it is.
    pub fn kind(&self) -> TransformKind {
        match self {
            Self::Math { .. } => TransformKind::Math,
            Self::FormatNumber { .. } => TransformKind::FormatNumber,
            Self::FormatDate { .. } => TransformKind::FormatDate,
            Self::Concatenate { .. } => TransformKind::Concatenate,
            Self::Template { .. } => TransformKind::Template,
            Self::Map { .. } => TransformKind::Map,
            Self::Filter { .. } => TransformKind::Filter,
            Self::Sort { .. } => TransformKind::Sort,
            Self::Pick { .. } => TransformKind::Pick,
            Self::Flatten { .. } => TransformKind::Flatten,
            Self::Aggregate { .. } => TransformKind::Aggregate,
            Self::JsonPath { .. } => TransformKind::JsonPath,
        }
    }
}

impl TransformKind {
    /// Every transform.
    pub const ALL: [Self; 12] = [
        Self::Math,
        Self::FormatNumber,
        Self::FormatDate,
        Self::Concatenate,
        Self::Template,
        Self::Map,
        Self::Filter,
        Self::Sort,
        Self::Pick,
        Self::Flatten,
        Self::Aggregate,
        Self::JsonPath,
    ];

    /// Its name in declarations.
    pub fn name(self) -> &'static str {
        match self {
            Self::Math => "math",
            Self::FormatNumber => "format_number",
            Self::FormatDate => "format_date",
            Self::Concatenate => "concatenate",
            Self::Template => "template",
            Self::Map => "map",
            Self::Filter => "filter",
            Self::Sort => "sort",
            Self::Pick => "pick",
            Self::Flatten => "flatten",
            Self::Aggregate => "aggregate",
            Self::JsonPath => "json_path",
        }
    }

    /// What its `with` may hold.
    pub fn parameters(self) -> Vec<Parameter> {
        use ValueType::{Any, Boolean, Number, String, Uint256};
        let (required, optional) = (Parameter::required, Parameter::optional);
        let list = required("list", Any, "The list");
        let places = optional("places", Uint256, "The digits after the point");
        match self {
            Self::Math => vec![
                required("expression", String, "Numbers and references, joined by + - * / % ** and brackets"),
                places,
                optional("rounding", String, "nearest, down or up"),
            ],
            Self::FormatNumber => vec![
                required("value", Number, "The number"),
                optional("decimals", Uint256, "The number is divided by ten to this power first"),
                places,
                optional("locale", String, "Whose separators to use, such as de-CH"),
            ],
            Self::FormatDate => vec![
                required("value", Any, "A Unix time, or a time in RFC 3339"),
                optional("format", String, "A strftime format, such as %Y-%m-%d"),
                optional("unit", String, "seconds or milliseconds"),
            ],
            Self::Concatenate => vec![list, optional("separator", String, "What stands between two texts")],
            Self::Template => vec![required("text", String, "Text with references")],
            Self::Map => vec![list, required("to", Any, "What each {{item}} becomes")],
            Self::Filter => vec![list, required("where", Any, "The condition that an {{item}} must meet")],
            Self::Sort => vec![
                list,
                optional("by", Any, "What to compare of each {{item}}"),
                optional("order", String, "asc or desc"),
                optional("limit", Uint256, "How many elements to keep"),
            ],
            Self::Pick => vec![
                required("from", Any, "A record, or a list of records"),
                required("fields", Any, "The names of the fields to keep"),
            ],
            Self::Flatten => vec![list, optional("depth", Uint256, "How many levels of lists to open")],
            Self::Aggregate => vec![
                list,
                required("operation", String, "sum, average, min, max or count"),
                optional("of", Number, "The number to take from each {{item}}"),
            ],
            Self::JsonPath => vec![
                required("from", Any, "The value to search"),
                required("path", String, "A JSONPath query, such as $.pairs[*].url"),
                optional("parse", Boolean, "Whether `from` is JSON text"),
            ],
        }
    }
}
