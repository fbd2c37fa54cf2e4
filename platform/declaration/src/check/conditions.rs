//! Conditions, written as one line of text or as a mapping.

use serde_json::Value;

use super::{Checker, fields::Fields, references::Wanted};
use crate::{
    Condition, Expression, Operator, Segment, Template, ValueType,
    document::{Content, Node, plain},
    problem::{Place, suggest},
};

const JOINS: [&str; 3] = ["all", "any", "not"];
const HELP: &str = "write a boolean like \"{{network.evm}}\", or one comparison like \"{{held.value}} > 100\"; join \
                    several with `all: […]` or `any: […]`, and compute in a `math` step";

enum Token {
    Operand(Expression),
    Word(String),
}

impl Checker<'_> {
    /// Reads the `when` of a step or a finding.
    pub(super) fn when(&mut self, fields: &Fields<'_>) -> Option<Condition> {
        fields.written("when").map_or(Some(Condition::Constant(true)), |node| self.condition(node, "when"))
    }

    pub(super) fn condition(&mut self, node: &Node, key: &'static str) -> Option<Condition> {
        match &node.content {
            Content::Scalar(Value::String(text)) if text.contains("{{") => {
                self.written_condition(text, node.place, key)
            }
            Content::Scalar(value) if ValueType::Boolean.normalise(value).is_ok() => {
                self.flag(node).map(Condition::Constant)
            }
            Content::Mapping(entries) if entries.len() == 1 => {
                let (name, entry) = entries.first_key_value()?;
                self.named_condition(name, entry.key_place, &entry.value)
            }
            _ => self.faults.reject(node.place, format!("`{key}` is not a condition"), HELP),
        }
    }

    fn written_condition(&mut self, text: &str, place: Place, key: &'static str) -> Option<Condition> {
        let first_mention = self.mentions.len();
        let template = self.template(text, place)?;
        let tokens = tokens_of(&template).unwrap_or_default();
        let (operator, operands) = match tokens.as_slice() {
            [Token::Operand(Expression::Reference(reference))] => {
                self.want(first_mention, Wanted::Condition(key));
                return Some(Condition::Reference(reference.clone()));
            }
            [Token::Word(not), Token::Operand(Expression::Reference(reference))] if not == "not" || not == "!" => {
                self.want(first_mention, Wanted::Condition(key));
                return Some(Condition::Not(Box::new(Condition::Reference(reference.clone()))));
            }
            [left, Token::Word(word), right @ ..] if right.len() <= 1 => {
                let Some(operator) = Operator::spelt(word) else {
                    let names = ["==", "!=", ">", ">=", "<", "<="].into_iter().chain(Operator::ALL.map(Operator::name));
                    let help =
                        if word == "=" { "write `==`".into() } else { suggest(word, "the operators are", names) };
                    return self.faults.reject(place, format!("there is no operator `{word}`"), help);
                };
                (operator, [left].into_iter().chain(right).map(Token::operand).collect())
            }
            _ => return self.faults.reject(place, format!("`{key}` is not a condition"), HELP),
        };
        self.want(first_mention, Wanted::operand(operator));
        self.comparison(operator, operands, place)
    }

    fn named_condition(&mut self, name: &str, name_place: Place, node: &Node) -> Option<Condition> {
        if name == "not" {
            return self.condition(node, "not").map(|inner| Condition::Not(Box::new(inner)));
        }
        if let Some(key) = JOINS.into_iter().find(|key| *key == name) {
            let elements = self.list(node, &format!("`{key}`"))?;
            if elements.is_empty() {
                return self.faults.reject(node.place, format!("`{key}` lists no condition"), HELP);
            }
            let parts: Vec<_> = elements.iter().map(|node| self.condition(node, key)).collect();
            let join = if key == "all" { Condition::All } else { Condition::Any };
            return parts.into_iter().collect::<Option<_>>().map(join);
        }
        let Some(operator) = Operator::spelt(name) else {
            let help = suggest(name, "the operators are", Operator::ALL.map(Operator::name).into_iter().chain(JOINS));
            return self.faults.reject(name_place, format!("there is no operator `{name}`"), help);
        };
        let nodes = match &node.content {
            Content::List(elements) if !operator.is_unary() || elements.len() == 1 => elements.as_slice(),
            _ => std::slice::from_ref(node),
        };
        let operands: Vec<_> = nodes.iter().map(|node| self.expression(node, Wanted::operand(operator))).collect();
        self.comparison(operator, operands.into_iter().collect::<Option<_>>()?, node.place)
    }

    fn comparison(&mut self, operator: Operator, mut operands: Vec<Expression>, place: Place) -> Option<Condition> {
        let name = operator.name();
        for operand in operands.iter().filter(|operand| operator.takes_numbers() && operand.references().is_empty()) {
            if let Err(cause) = ValueType::Number.normalise(&operand.known_part()) {
                return self.faults.reject(
                    place,
                    format!("`{name}` compares numbers: {cause}"),
                    ValueType::Number.hint(),
                );
            }
        }
        operands.extend(operator.is_unary().then_some(Expression::Literal(Value::Null)));
        let Ok(operands) = operands.try_into() else {
            let (count, example) = if operator.is_unary() { ("one value", "") } else { ("two values", " 5") };
            let help = format!("write it like \"{{{{step.value}}}} {name}{example}\"");
            return self.faults.reject(place, format!("`{name}` takes {count}"), help);
        };
        Some(Condition::Compare(operator, operands))
    }
}

impl Token {
    fn operand(&self) -> Expression {
        match self {
            Self::Operand(operand) => operand.clone(),
            Self::Word(word) => Expression::Literal(plain(word)),
        }
    }
}

/// `None` if a quote is left open.
fn tokens_of(template: &Template) -> Option<Vec<Token>> {
    let is_symbol = |character: char| matches!(character, '=' | '!' | '<' | '>');
    let mut tokens = Vec::new();
    for segment in &template.segments {
        let mut rest = match segment {
            Segment::Reference(reference) => {
                tokens.push(Token::Operand(Expression::Reference(reference.clone())));
                continue;
            }
            Segment::Text(text) => text.trim_start(),
        };
        while let Some(first) = rest.chars().next() {
            let (token, after) = if matches!(first, '\'' | '"') {
                let (quoted, after) = rest.strip_prefix(first)?.split_once(first)?;
                (Token::Operand(Expression::Literal(quoted.into())), after)
            } else {
                let end = rest.find(|next: char| next.is_whitespace() || is_symbol(next) != is_symbol(first));
                let (word, after) = rest.split_at(end.unwrap_or(rest.len()));
                (Token::Word(word.to_owned()), after)
            };
            tokens.push(token);
            rest = after.trim_start();
        }
    }
    Some(tokens)
}
