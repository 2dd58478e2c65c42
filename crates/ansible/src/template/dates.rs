//! Python's `datetime` and `timedelta`, without time zones.

use std::cmp::Ordering;

use jiff::civil::{Date, DateTime};
use jiff::fmt::strtime::{self, BrokenDownTime};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, Zoned};
use minijinja::machinery::ast::BinOpKind;
use rackwright_core::value::{Object, Value, coerce};

use super::function::{Function, FunctionCall, strict};
use super::{Result, error};

const SECONDS_PER_DAY: i64 = 86_400;

struct Moment(Zoned);
struct Elapsed(SignedDuration);

impl Moment {
    fn iso(&self, separator: char) -> String {
        let fraction = if self.0.subsec_nanosecond() == 0 { "" } else { "%.6f" };
        self.0.strftime(&format!("%Y-%m-%d{separator}%H:%M:%S{fraction}")).to_string()
    }
}

impl Elapsed {
    fn days(&self) -> i64 {
        self.0.as_secs().div_euclid(SECONDS_PER_DAY)
    }

    /// Those beyond the whole days.
    fn seconds(&self) -> i64 {
        self.0.as_secs().rem_euclid(SECONDS_PER_DAY)
    }
}

impl Object for Moment {
    fn type_name(&self) -> &'static str {
        "datetime"
    }
    fn to_value(&self) -> Option<Value> {
        Some(self.iso(' ').into())
    }
}

impl Object for Elapsed {
    fn type_name(&self) -> &'static str {
        "timedelta"
    }
    fn to_value(&self) -> Option<Value> {
        let seconds = self.seconds();
        let clock = format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
        let text = match self.days() {
            0 => clock,
            days @ (1 | -1) => format!("{days} day, {clock}"),
            days => format!("{days} days, {clock}"),
        };
        Some(text.into())
    }
}

pub static METHODS: &[Function] = &[
    strict("strftime", "format", |call| format(&moment(call)?.0, &call.text("format")?)),
    strict("isoformat", "", |call| Ok(moment(call)?.iso('T').into())),
    strict("timestamp", "", |call| Ok(moment(call)?.0.timestamp().as_duration().as_secs_f64().into())),
    strict("weekday", "", |call| Ok(i32::from(moment(call)?.0.weekday().to_monday_zero_offset()).into())),
    strict("date", "", |call| format(&moment(call)?.0, "%Y-%m-%d")),
    strict("total_seconds", "", total_seconds),
];

pub static FILTERS: &[Function] =
    &[strict("to_datetime", "format", to_datetime), strict("strftime", "second utc", strftime)];

fn total_seconds(call: &FunctionCall<'_>) -> Result {
    let Elapsed(span) = call.input.as_object().ok_or_else(|| call.expected("a timedelta"))?;
    Ok(span.as_secs_f64().into())
}

fn to_datetime(call: &FunctionCall<'_>) -> Result {
    let parsed = strtime::parse(call.text_or("format", "%Y-%m-%d %H:%M:%S"), call.input_str()?).map_err(error)?;
    Ok(Value::object(Moment(zoned(&parsed).map_err(error)?)))
}

fn strftime(call: &FunctionCall<'_>) -> Result {
    let time = match call.get("second") {
        Some(second) => {
            let since_epoch = coerce::to_float(second).ok_or_else(|| error("the time must be a number"))?;
            Timestamp::from_second(since_epoch as i64).map_err(error)?
        }
        None => {
            call.differs_each_run("the time of the run")?;
            Timestamp::now()
        }
    };
    format(&time.to_zoned(zone(call)), call.input_str()?)
}

fn zoned(parsed: &BrokenDownTime) -> std::result::Result<Zoned, jiff::Error> {
    let first_of_month = |_| Date::new(parsed.year().unwrap_or(1900), parsed.month().unwrap_or(1), 1);
    let date = parsed.to_date().or_else(first_of_month)?;
    let time = parsed.to_time()?;
    let zone = parsed.offset().map_or_else(TimeZone::system, TimeZone::fixed);
    DateTime::from_parts(date, time).to_zoned(zone)
}

fn moment<'a>(call: &'a FunctionCall<'_>) -> Result<&'a Moment> {
    call.input.as_object().ok_or_else(|| call.expected("a datetime"))
}

fn zone(call: &FunctionCall<'_>) -> TimeZone {
    if call.flag("utc") { TimeZone::UTC } else { TimeZone::system() }
}

fn format(time: &Zoned, format: &str) -> Result {
    strtime::format(format.replace("%f", "%6f"), time).map(Value::from).map_err(error)
}

pub fn now(call: &FunctionCall<'_>) -> Result {
    call.differs_each_run("the time of the run")?;
    let now = Timestamp::now().to_zoned(zone(call));
    match call.get("fmt") {
        Some(layout) => format(&now, &layout.to_string()),
        None => Ok(Value::object(Moment(now))),
    }
}

pub fn is_date_or_duration(value: &Value) -> bool {
    value.as_object::<Moment>().is_some() || value.as_object::<Elapsed>().is_some()
}

pub fn field(value: &Value, name: &str) -> Option<Value> {
    if let Some(elapsed) = value.as_object::<Elapsed>() {
        return match name {
            "days" => Some(elapsed.days().into()),
            "seconds" => Some(elapsed.seconds().into()),
            _ => None,
        };
    }
    let Moment(time) = value.as_object()?;
    let number: i64 = match name {
        "year" => time.year().into(),
        "month" => time.month().into(),
        "day" => time.day().into(),
        "hour" => time.hour().into(),
        "minute" => time.minute().into(),
        "second" => time.second().into(),
        "microsecond" => (time.subsec_nanosecond() / 1000).into(),
        _ => return None,
    };
    Some(number.into())
}

pub fn compare(left: &Value, right: &Value) -> Option<Ordering> {
    if let Some(Moment(left)) = left.as_object() {
        let Moment(right) = right.as_object()?;
        return Some(left.cmp(right));
    }
    let Elapsed(left) = left.as_object()?;
    let Elapsed(right) = right.as_object()?;
    Some(left.cmp(right))
}

pub fn arithmetic(op: BinOpKind, left: &Value, right: &Value) -> Option<Value> {
    let Moment(time) = left.as_object()?;
    if let Some(Moment(earlier)) = right.as_object()
        && matches!(op, BinOpKind::Sub)
    {
        return Some(Value::object(Elapsed(time.duration_since(earlier))));
    }
    let Elapsed(span) = right.as_object()?;
    let moved = match op {
        BinOpKind::Add => time.checked_add(*span),
        BinOpKind::Sub => time.checked_sub(*span),
        _ => return None,
    };
    Some(Value::object(Moment(moved.ok()?)))
}
