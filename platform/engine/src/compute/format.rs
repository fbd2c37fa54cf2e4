//! Numbers and times for people.

use icu_decimal::{DecimalFormatter, input::Decimal, options::DecimalFormatterOptions};
use inquest_declaration::{Arithmetic, NumberStyle, Rounding, parse_locale};
use inquest_policies::parse_decimal;
use jiff::{Timestamp, civil, fmt::strtime, tz::TimeZone};
use num_traits::Signed;
use serde_json::Value;

use super::number::{self, Number};
use crate::{
    StepError,
    evaluate::{Absent, Evaluator},
    text,
};

const DATE_FORMAT: &str = "%Y-%m-%d %H:%M:%S UTC";
const CURRENCY_PLACES: usize = 2;
/// A price below one keeps this many digits, so that it does not read as zero.
const SMALL_PRICE_DIGITS: usize = 4;

impl Evaluator<'_> {
    /// A number scaled by its `decimals`: exactly, and as people read it.
    pub(crate) fn styled(
        &mut self,
        value: &Value,
        style: &NumberStyle,
        is_currency: bool,
    ) -> Result<(String, String), Absent> {
        let mut number = number::read(value, self.allowance())?;
        // Decimals are never assumed, so a null here is an error.
        if let Some(decimals) = &style.decimals {
            let scale = number::power_of_ten(number::digit_count(&self.evaluate(decimals)?, "decimals")?);
            number = number::apply(Arithmetic::Divide, &number, &scale.into(), self.allowance())?;
        }
        let exact = number::write(&number, None, Rounding::Nearest);
        let places = self.optional(style.places.as_ref())?.map(|it| number::digit_count(&it, "places")).transpose()?;
        let plain = match places.or_else(|| is_currency.then(|| currency_places(&number))) {
            Some(places) => number::write_padded(&number, places, Rounding::Nearest),
            None => exact.clone(),
        };
        let locale =
            self.optional(style.locale.as_ref())?.map_or_else(|| "en".into(), |tag| text::foreign(&text::shown(&tag)));
        Ok((exact, localised(&plain, &locale).map_err(StepError::new)?))
    }
}

fn currency_places(number: &Number) -> usize {
    if number.abs() >= Number::from_integer(1.into()) {
        return CURRENCY_PLACES;
    }
    let rounded = number::write(number, Some(SMALL_PRICE_DIGITS + number::leading_zeros(number)), Rounding::Nearest);
    rounded.split_once('.').map_or(0, |(_, fraction)| fraction.len()).max(CURRENCY_PLACES)
}

fn localised(decimal: &str, locale: &str) -> Result<String, String> {
    let formatter = DecimalFormatter::try_new((&parse_locale(locale)?).into(), DecimalFormatterOptions::default());
    let decimal = Decimal::try_from_str(decimal).map_err(|error| error.to_string())?;
    Ok(formatter.map_err(|error| error.to_string())?.format(&decimal).to_string())
}

/// Reads a Unix time, a time in RFC 3339, or a day.
pub(crate) fn time(value: &Value, in_milliseconds: bool) -> Result<Timestamp, StepError> {
    let written = text::foreign(&text::shown(value));
    let time = match parse_decimal(&written.as_str().into()) {
        Ok(decimal) => decimal.split('.').next().and_then(|whole| whole.parse().ok()).and_then(|count| {
            if in_milliseconds { Timestamp::from_millisecond(count) } else { Timestamp::from_second(count) }.ok()
        }),
        Err(_) => {
            written.parse().ok().or_else(|| TimeZone::UTC.to_timestamp(written.parse::<civil::DateTime>().ok()?).ok())
        }
    };
    let unit = if in_milliseconds { "milliseconds" } else { "seconds" };
    time.ok_or_else(|| {
        StepError::new(format!(
            "{} is not a time before the year 10000, in Unix {unit} or RFC 3339",
            text::quoted(&written)
        ))
    })
}

pub(crate) fn date(time: Timestamp, format: Option<&str>) -> Result<String, StepError> {
    strtime::format(format.unwrap_or(DATE_FORMAT), &time.to_zoned_datetime(TimeZone::UTC))
        .map_err(|error| StepError::new(error.to_string()))
}
