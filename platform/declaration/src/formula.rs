//! The expressions of `math`. A reference is an operand, so no value can become an operator.

use std::{iter::Peekable, vec};

use inquest_policies::parse_decimal;

use crate::{Reference, Segment, Template};

/// Bounds the depth of the tree too.
const MAX_TOKENS: usize = 200;

/// An arithmetic expression.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Formula {
    /// A number, in plain decimal.
    Number(String),
    /// A number that the run supplies.
    Reference(Reference),
    /// A minus sign.
    Negated(Box<Formula>),
    /// An operation and its operands.
    Binary(Arithmetic, Box<[Formula; 2]>),
}

/// An operation on two numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    /// `+`.
    Add,
    /// `-`.
    Subtract,
    /// `*`.
    Multiply,
    /// `/`.
    Divide,
    /// `%`, with the sign of the dividend.
    Remainder,
    /// `**`.
    Power,
}

enum Token {
    Operand(Formula),
    Operator(Arithmetic),
    Open,
    Close,
}

type Tokens = Peekable<vec::IntoIter<Token>>;

impl Arithmetic {
    /// How tightly it holds its left and its right operand.
    fn grip(self) -> (u8, u8) {
        match self {
            Self::Add | Self::Subtract => (1, 2),
            Self::Multiply | Self::Divide | Self::Remainder => (3, 4),
            Self::Power => (5, 5),
        }
    }
}

impl Formula {
    /// The error names the cause.
    pub(crate) fn parse(template: &Template) -> Result<Self, String> {
        let mut tokens = Vec::new();
        for segment in &template.segments {
            match segment {
                Segment::Reference(reference) => tokens.push(Token::Operand(Self::Reference(reference.clone()))),
                Segment::Text(text) => scan(text, &mut tokens)?,
            }
        }
        if tokens.len() > MAX_TOKENS {
            return Err(format!("it has more than {MAX_TOKENS} parts"));
        }
        let mut tokens = tokens.into_iter().peekable();
        let formula = Self::read(&mut tokens, 0)?;
        match tokens.next() {
            None => Ok(formula),
            Some(Token::Close) => Err("a `)` closes nothing".into()),
            Some(_) => Err("an operator is missing between two numbers".into()),
        }
    }

    fn read(tokens: &mut Tokens, least_grip: u8) -> Result<Self, String> {
        let of_sign = Arithmetic::Power.grip().0;
        let mut left = match tokens.next() {
            Some(Token::Operand(operand)) => operand,
            Some(Token::Operator(Arithmetic::Subtract)) => Self::Negated(Box::new(Self::read(tokens, of_sign)?)),
            Some(Token::Open) => match (Self::read(tokens, 0)?, tokens.next()) {
                (inner, Some(Token::Close)) => inner,
                _ => return Err("a `(` is not closed, or an operator is missing in it".into()),
            },
            _ => return Err("a number is missing".into()),
        };
        while let Some(Token::Operator(operator)) =
            tokens.next_if(|token| matches!(token, Token::Operator(operator) if operator.grip().0 >= least_grip))
        {
            left = Self::Binary(operator, Box::new([left, Self::read(tokens, operator.grip().1)?]));
        }
        Ok(left)
    }
}

fn scan(text: &str, tokens: &mut Vec<Token>) -> Result<(), String> {
    let is_in_number = |character: &char| character.is_alphanumeric() || matches!(character, '.' | '_');
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next().filter(|_| tokens.len() <= MAX_TOKENS) {
        tokens.push(match character {
            '(' => Token::Open,
            ')' => Token::Close,
            '+' => Token::Operator(Arithmetic::Add),
            '-' => Token::Operator(Arithmetic::Subtract),
            '*' if characters.next_if_eq(&'*').is_some() => Token::Operator(Arithmetic::Power),
            '*' => Token::Operator(Arithmetic::Multiply),
            '/' => Token::Operator(Arithmetic::Divide),
            '%' => Token::Operator(Arithmetic::Remainder),
            _ if character.is_whitespace() => continue,
            _ if is_in_number(&character) => {
                let mut number = String::from(character);
                while let Some(next) =
                    characters.next_if(|next| is_in_number(next) || (matches!(next, '+' | '-') && awaits_sign(&number)))
                {
                    number.push(next);
                }
                Token::Operand(Formula::Number(parse_decimal(&number.into())?))
            }
            _ => return Err(format!("`{character}` is not an operator")),
        });
    }
    Ok(())
}

fn awaits_sign(number: &str) -> bool {
    number.ends_with(['e', 'E']) && inquest_policies::strip_hex_prefix(number).is_none()
}
