//! Exact sums of numbers, and of times and durations.

use bigdecimal::BigDecimal;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime};

use super::FilterError;
use crate::value::{self, Number, Value};

/// A sum has every digit between its operands' first and last, and `1e999999999` can come in a response.
const MOST_DIGITS: u64 = 1000;
const NANOSECOND_DIGITS: i64 = 9;

pub(super) enum Amount {
    Number(BigDecimal),
    Duration(Span),
}

impl Amount {
    pub(super) fn of(argument: &Value) -> Option<Self> {
        decimal_in(argument).map(Self::Number).or_else(|| argument.as_str()?.parse().ok().map(Self::Duration))
    }
}

pub(super) fn add(value: &Value, argument: &Value, subtracts: bool) -> Result<Value, FilterError> {
    let refusal = |why| FilterError::UnfitAmount { argument: argument.to_string(), why };
    let sum = match Amount::of(argument).ok_or_else(|| refusal("that is neither a number nor a duration"))? {
        Amount::Number(amount) => match decimal_in(value) {
            Some(number) => to_value(&if subtracts { number - amount } else { number + amount }),
            None if time_of(value).is_ok() => return Err(refusal("a time needs a duration, such as `90m`")),
            None => return Err(FilterError::unfit(value, "a number of at most 1,000 digits")),
        },
        Amount::Duration(span) => {
            let moved = time_of(value)?.checked_add(if subtracts { span.negate() } else { span });
            moved.ok().and_then(|time| in_form_of(value, &time))
        }
    };
    sum.ok_or_else(|| refusal("the result is out of range"))
}

pub(super) fn format_time(value: &Value, format: &str) -> Result<String, FilterError> {
    jiff::fmt::strtime::format(format, &time_of(value)?).map_err(FilterError::Format)
}

/// A text counts too, since cells, headers and `-V` are text.
fn decimal_in(value: &Value) -> Option<BigDecimal> {
    let number = value::number_in(value::text(value).trim())?;
    let is_short = number.as_str().len() as u64 <= MOST_DIGITS;
    let decimal: BigDecimal = is_short.then(|| number.as_str().parse().ok())??;
    (decimal.fractional_digit_count().unsigned_abs() <= MOST_DIGITS).then_some(decimal)
}

fn to_value(decimal: &BigDecimal) -> Option<Value> {
    decimal.to_plain_string().parse::<Number>().ok().map(Value::Number)
}

fn time_of(value: &Value) -> Result<ZonedDateTime, FilterError> {
    let time = match decimal_in(value) {
        Some(seconds) => {
            let (nanoseconds, _) = seconds.with_scale(NANOSECOND_DIGITS).into_bigint_and_scale();
            nanoseconds.try_into().ok().and_then(|nanoseconds| Timestamp::from_nanosecond(nanoseconds).ok())
        }
        None => value.as_str().and_then(|text| value::time_in(text.trim())),
    };
    time.map(|time| time.to_zoned_datetime(TimeZone::UTC))
        .ok_or_else(|| FilterError::unfit(value, "a time or Unix seconds"))
}

/// Unix seconds stay seconds, and a date stays a date while it has no time of day.
fn in_form_of(original: &Value, time: &ZonedDateTime) -> Option<Value> {
    if decimal_in(original).is_some() {
        return to_value(&BigDecimal::new(time.timestamp().as_nanosecond().into(), NANOSECOND_DIGITS).normalized());
    }
    let text = original.as_str()?.trim();
    let is_date = text.parse::<Date>().is_ok_and(|date| date.to_string() == text) && time.time() == Default::default();
    Some(if is_date { time.date().to_string() } else { time.timestamp().to_string() }.into())
}
