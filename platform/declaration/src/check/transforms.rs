//! The arguments of each transform.

use jiff::{Timestamp, fmt::strtime, tz::TimeZone};

use super::{Checker, fields::Fields, references::Wanted};
use crate::{
    Aggregate, Expression, Formula, MAX_PLACES, NumberStyle, Query, Rounding, Segment, Template, Transform,
    TransformKind, ValueType,
    document::{Content, Mapping, Node},
    parse_locale,
    query::Outline,
};

const MAX_FORMAT_BYTES: usize = 200;
const MAX_FLATTEN_DEPTH: u32 = 64;

const ROUNDINGS: [(&str, Rounding); 3] =
    [("nearest", Rounding::Nearest), ("down", Rounding::Down), ("up", Rounding::Up)];
const AGGREGATES: [(&str, Aggregate); 5] = [
    ("sum", Aggregate::Sum),
    ("average", Aggregate::Average),
    ("min", Aggregate::Min),
    ("max", Aggregate::Max),
    ("count", Aggregate::Count),
];

impl Checker<'_> {
    pub(super) fn transform(&mut self, name: &Node, with: Option<&Node>) -> Option<Transform> {
        let kind = self.choice(name, "transform", &TransformKind::ALL.map(|kind| (kind.name(), kind)))?;
        let parameters = kind.parameters();
        let keys: Vec<_> = parameters.iter().map(|parameter| parameter.name).collect();
        let nothing = Node::new(name.place, Content::Mapping(Mapping::new()));
        let with = self.fields(with.unwrap_or(&nothing), &format!("the `with` of `{}`", kind.name()), &keys)?;
        for parameter in parameters.iter().filter(|parameter| parameter.required) {
            self.required(&with, parameter.name, &format!("… ({})", parameter.description));
        }
        let list = with.get("list").and_then(|node| self.list_expression(node, "list"));
        let from = with.get("from").and_then(|node| self.expression(node, Wanted::Anything));
        match kind {
            TransformKind::Math => {
                let formula = with.get("expression").and_then(|node| self.formula(node));
                let places = self.optional(with.get("places"), |it, node| it.digit_count(node, "places"));
                let rounding = self.optional(with.get("rounding"), |it, node| it.choice(node, "rounding", &ROUNDINGS));
                Some(Transform::Math {
                    formula: formula?,
                    places: places?,
                    rounding: rounding?.unwrap_or(Rounding::Nearest),
                })
            }
            TransformKind::FormatNumber => {
                let value = with.get("value").and_then(|node| self.typed_expression(node, "value", ValueType::Number));
                Some(Transform::FormatNumber { style: self.number_style(&with)?, value: value? })
            }
            TransformKind::FormatDate => {
                let value = with.get("value").and_then(|node| self.typed_expression(node, "value", ValueType::String));
                let format = self.optional(with.get("format"), Self::date_format);
                let units = [("seconds", false), ("milliseconds", true)];
                let unit = self.optional(with.get("unit"), |it, node| it.choice(node, "unit", &units));
                Some(Transform::FormatDate { value: value?, format: format?, in_milliseconds: unit?.unwrap_or(false) })
            }
            TransformKind::Concatenate => {
                let separator = self.optional(with.get("separator"), Self::text)?.unwrap_or_default();
                Some(Transform::Concatenate { list: list?, separator })
            }
            TransformKind::Template => Some(Transform::Template { text: self.text_template(with.get("text")?)? }),
            TransformKind::Map => {
                let to =
                    self.with_item("item", list.as_ref(), None, |it| it.expression(with.get("to")?, Wanted::Anything));
                Some(Transform::Map { list: list?, to: to? })
            }
            TransformKind::Filter => {
                let condition =
                    self.with_item("item", list.as_ref(), None, |it| it.condition(with.get("where")?, "where"));
                Some(Transform::Filter { list: list?, condition: condition? })
            }
            TransformKind::Sort => {
                let by =
                    self.optional(with.get("by"), |it, node| it.of_item(node, "by", ValueType::String, list.as_ref()));
                let orders = [("asc", false), ("desc", true)];
                let order = self.optional(with.get("order"), |it, node| it.choice(node, "order", &orders));
                let limit =
                    self.optional(with.get("limit"), |it, node| it.typed_expression(node, "limit", ValueType::Uint256));
                Some(Transform::Sort { list: list?, by: by?, is_descending: order?.unwrap_or(false), limit: limit? })
            }
            TransformKind::Pick => {
                let fields = self.texts(with.get("fields")?, "`fields`")?;
                self.want_fields(from.as_ref()?, &fields, with.get("fields")?.place);
                Some(Transform::Pick { from: from?, fields })
            }
            TransformKind::Flatten => {
                let depth =
                    self.optional(with.get("depth"), |it, node| it.bounded(node, "depth", 1..=MAX_FLATTEN_DEPTH));
                Some(Transform::Flatten { list: list?, depth: depth?.unwrap_or(1) })
            }
            TransformKind::Aggregate => {
                let operation = with.get("operation").and_then(|node| self.choice(node, "operation", &AGGREGATES));
                let of =
                    self.optional(with.get("of"), |it, node| it.of_item(node, "of", ValueType::Number, list.as_ref()));
                Some(Transform::Aggregate { list: list?, operation: operation?, of: of? })
            }
            TransformKind::JsonPath => {
                let is_text = self.optional(with.get("parse"), Self::flag);
                let path = self.path(with.get("path")?)?;
                Some(Transform::JsonPath { from: from?, path, is_text: is_text?.unwrap_or(false) })
            }
        }
    }

    pub(super) fn number_style(&mut self, fields: &Fields<'_>) -> Option<NumberStyle> {
        let decimals = self.optional(fields.get("decimals"), |it, node| it.digit_count(node, "decimals"));
        let places = self.optional(fields.get("places"), |it, node| it.digit_count(node, "places"));
        let locale = self.optional(fields.get("locale"), |checker, node| {
            let locale = checker.typed_expression(node, "locale", ValueType::String)?;
            match locale.known_part().as_str().map(parse_locale) {
                Some(Err(cause)) => checker.faults.reject(node.place, cause, "write a language tag, like `en` or `fr`"),
                _ => Some(locale),
            }
        });
        Some(NumberStyle { decimals: decimals?, places: places?, locale: locale? })
    }

    fn digit_count(&mut self, node: &Node, key: &'static str) -> Option<Expression> {
        if node.to_json().as_str().is_some_and(|text| text.contains("{{")) {
            return self.typed_expression(node, key, ValueType::Uint256);
        }
        self.bounded(node, key, 0..=MAX_PLACES).map(|count| Expression::Literal(count.into()))
    }

    /// A value that is taken from each element of a list.
    fn of_item(
        &mut self,
        node: &Node,
        key: &'static str,
        value_type: ValueType,
        list: Option<&Expression>,
    ) -> Option<Expression> {
        let value = self.with_item("item", list, None, |it| it.expression(node, Wanted::Value(key, value_type)))?;
        if value.references().is_empty() {
            let field = value.known_part().as_str().unwrap_or("field").to_owned();
            let help = format!("refer to the element, like \"{{{{item.{field}}}}}\"");
            return self.faults.reject(node.place, format!("`{key}` is the same for every element"), help);
        }
        Some(value)
    }

    fn formula(&mut self, node: &Node) -> Option<Formula> {
        let first_mention = self.mentions.len();
        let template = self.text_template(node)?;
        self.want(first_mention, Wanted::Value("expression", ValueType::Number));
        Formula::parse(&template).map(Some).unwrap_or_else(|cause| {
            let help = "join numbers and references like `{{held.value}}` with + - * / % ** and round brackets";
            self.faults.reject(node.place, format!("`expression`: {cause}"), help)
        })
    }

    fn date_format(&mut self, node: &Node) -> Option<String> {
        let format = self.text(node)?;
        let cause = match strtime::format(&format, &Timestamp::UNIX_EPOCH.to_zoned_datetime(TimeZone::UTC)) {
            _ if format.len() > MAX_FORMAT_BYTES => format!("it is longer than {MAX_FORMAT_BYTES} bytes"),
            Ok(_) if format.contains('%') => return Some(format),
            Ok(_) => "it shows no part of the date".to_owned(),
            Err(error) => error.to_string(),
        };
        self.faults.reject(node.place, format!("`format`: {cause}"), "write a strftime format, like `%Y-%m-%d %H:%M`")
    }

    /// A reference in a path becomes one quoted literal, so it is checked with such a literal in its place.
    fn path(&mut self, node: &Node) -> Option<Template> {
        let template = self.text_template(node)?;
        let help = "write a query like `$.pairs[*].url`; a reference stands bare for a name or a text, as in \
                    `$[{{input.coin}}].usd`";
        let mut sample = String::new();
        for segment in &template.segments {
            match segment {
                Segment::Text(text) => sample.push_str(text),
                Segment::Reference(reference) if Outline::of(&sample).ends_in_quotes => {
                    return self.faults.reject(node.place, format!("`{reference}` stands inside quotes"), help);
                }
                Segment::Reference(_) => sample.push_str("\"\""),
            }
            if sample.len() > crate::query::MAX_QUERY_BYTES {
                break;
            }
        }
        match Query::parse(&sample) {
            Ok(_) => Some(template),
            Err(cause) => self.faults.reject(node.place, cause, help),
        }
    }
}
