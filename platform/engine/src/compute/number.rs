//! Exact arithmetic. Numbers are fractions until they are written, so an expression is rounded once at most.

use std::cmp::Ordering;

use inquest_declaration::{Arithmetic, Formula, MAX_PLACES, Rounding, parse_integer};
use inquest_policies::parse_decimal;
use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{One, Signed, ToPrimitive, Zero};
use serde_json::Value;

use crate::{
    StepError,
    allowance::{Allowance, NODE_SIZE, over_limit},
    evaluate::{Absent, Evaluator},
};

/// Of a numerator or a denominator: the product of four 256-bit numbers.
const MAX_BITS: u64 = 1024;
/// Longer text cannot be a number of that size.
const MAX_NUMBER_BYTES: usize = 1400;
/// The digits that are kept of a fraction that never ends, from its first that is not zero.
const FRACTION_DIGITS: usize = 18;
/// Beyond this, a double does not hold every whole number.
const MAX_EXACT_DOUBLE: f64 = (1_u64 << 53) as f64;

pub(super) type Number = BigRational;

/// A number that is ordered by [`compare`].
#[derive(PartialEq, Eq)]
pub(super) struct Ranked(pub(super) Number);

impl Ord for Ranked {
    fn cmp(&self, other: &Self) -> Ordering {
        compare(&self.0, &other.0)
    }
}

impl PartialOrd for Ranked {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// The library's own order takes a division for each digit that two fractions share. Denominators are positive.
pub(super) fn compare(left: &Number, right: &Number) -> Ordering {
    if left.denom() == right.denom() {
        return left.numer().cmp(right.numer());
    }
    (left.numer() * right.denom()).cmp(&(right.numer() * left.denom()))
}

/// Reads a number from text or JSON. A source's JSON fraction counts as its shortest decimal, which is what it wrote.
pub(super) fn read(value: &Value, allowance: &Allowance) -> Result<Number, StepError> {
    let decimal = match value {
        Value::String(text) if text.len() > MAX_NUMBER_BYTES => Err("a text is too long to be a number".to_owned()),
        Value::Number(number) if number.is_f64() && number.as_f64().is_some_and(|it| it.abs() < MAX_EXACT_DOUBLE) => {
            parse_decimal(&number.to_string().into())
        }
        other => parse_decimal(other),
    };
    let decimal = decimal.map_err(StepError::new)?;
    let (whole, fraction) = decimal.split_once('.').unwrap_or((&decimal, ""));
    let digits =
        format!("{whole}{fraction}").parse().map_err(|_| StepError::new(format!("{value} is not a number")))?;
    allowance.spend(decimal.len() as u64)?;
    bounded(Number::new(digits, power_of_ten(fraction.len())), allowance)
}

/// Reads a number of digits, such as `places`.
pub(super) fn digit_count(value: &Value, key: &str) -> Result<usize, StepError> {
    let count = parse_integer(value).ok().filter(|count| *count <= MAX_PLACES).map(|count| count.to());
    count.ok_or_else(|| StepError::new(format!("`{key}` must be a whole number from 0 to {MAX_PLACES}")))
}

pub(super) fn power_of_ten(exponent: usize) -> BigInt {
    num_traits::pow(10.into(), exponent)
}

pub(super) fn apply(
    operation: Arithmetic,
    left: &Number,
    right: &Number,
    allowance: &Allowance,
) -> Result<Number, StepError> {
    let is_by_zero = match operation {
        Arithmetic::Divide | Arithmetic::Remainder => right.is_zero(),
        Arithmetic::Power => left.is_zero() && right.is_negative(),
        _ => false,
    };
    let result = match operation {
        _ if is_by_zero => return Err(StepError::new("it divides by zero")),
        Arithmetic::Add => left + right,
        Arithmetic::Subtract => left - right,
        Arithmetic::Multiply => left * right,
        Arithmetic::Divide => left / right,
        Arithmetic::Remainder => left % right,
        Arithmetic::Power if !right.is_integer() => return Err(StepError::new("an exponent must be a whole number")),
        Arithmetic::Power => {
            let fits = |exponent: &i32| (bits(left) - 1) * u64::from(exponent.unsigned_abs()) <= MAX_BITS;
            left.pow(right.numer().to_i32().filter(fits).ok_or_else(too_large)?)
        }
    };
    allowance.spend(bits(left) + bits(right))?;
    bounded(result, allowance)
}

fn bounded(number: Number, allowance: &Allowance) -> Result<Number, StepError> {
    allowance.spend(NODE_SIZE + 4 * bits(&number))?;
    if bits(&number) <= MAX_BITS { Ok(number) } else { Err(too_large()) }
}

fn bits(number: &Number) -> u64 {
    number.numer().bits().max(number.denom().bits())
}

fn too_large() -> StepError {
    over_limit(format!("a number needs more than {MAX_BITS} bits"))
}

/// A number in plain decimal, with no needless zero. Without `places` it is exact, unless its digits never end.
pub(super) fn write(number: &Number, places: Option<usize>, rounding: Rounding) -> String {
    let places = places.or_else(|| exact_places(number)).unwrap_or_else(|| FRACTION_DIGITS + leading_zeros(number));
    let padded = write_padded(number, places, rounding);
    if places == 0 { padded } else { padded.trim_end_matches('0').trim_end_matches('.').to_owned() }
}

/// A number with exactly this many digits after the point.
pub(super) fn write_padded(number: &Number, places: usize, rounding: Rounding) -> String {
    let scaled = number.abs() * power_of_ten(places);
    let rounded = match rounding {
        Rounding::Nearest => scaled.round(),
        Rounding::Down => scaled.floor(),
        Rounding::Up => scaled.ceil(),
    };
    let sign = if number.is_negative() && !rounded.is_zero() { "-" } else { "" };
    let digits = format!("{:0>width$}", rounded.to_integer().to_string(), width = places + 1);
    match digits.split_at(digits.len() - places) {
        (whole, "") => format!("{sign}{whole}"),
        (whole, fraction) => format!("{sign}{whole}.{fraction}"),
    }
}

/// The zeros between the point and the first other digit of a number below one.
pub(super) fn leading_zeros(number: &Number) -> usize {
    if number.is_zero() { 0 } else { (number.recip().abs().ceil().to_integer() - 1_u8).to_string().len() - 1 }
}

fn exact_places(number: &Number) -> Option<usize> {
    let twos = number.denom().trailing_zeros().unwrap_or_default() as usize;
    let (mut rest, mut fives) = (number.denom() >> twos, 0);
    while (&rest % 5_u8).is_zero() {
        (rest, fives) = (rest / 5_u8, fives + 1);
    }
    rest.is_one().then_some(twos.max(fives))
}

impl Evaluator<'_> {
    pub(super) fn formula(&mut self, formula: &Formula) -> Result<Number, Absent> {
        let allowance = self.allowance();
        Ok(match formula {
            Formula::Number(decimal) => read(&decimal.as_str().into(), allowance)?,
            Formula::Reference(reference) => {
                read(&self.required(reference)?, allowance).map_err(|error| error.about(reference))?
            }
            Formula::Negated(inner) => -self.formula(inner)?,
            Formula::Binary(operation, operands) => {
                let [left, right] = operands.as_ref();
                apply(*operation, &self.formula(left)?, &self.formula(right)?, allowance)?
            }
        })
    }
}
