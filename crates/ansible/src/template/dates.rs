//! Python's `datetime` and `timedelta`, without time zones.

use std::cmp::Ordering;

use jiff::civil::DateTime;
use jiff::fmt::strtime::{self, BrokenDownTime};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, Zoned};
use minijinja::machinery::ast::BinOpKind;
use rackwright_core::value::{Object, Value, coerce};

use super::function::{Function, FunctionCall, strict};
use super::{Result, error};

struct Moment(Zoned);
struct Elapsed(SignedDuration);

impl Moment {
    fn iso(&self, separator: char) -> String {
        let fraction = if self.0.subsec_nanosecond() == 0 { "" } else { "%.6f" };
        self.0.strftime(&format!("%Y-%m-%d{separator}%H:%M:%S{fraction}")).to_string()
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
        let (days, seconds) = (self.0.as_secs().div_euclid(86_400), self.0.as_secs().rem_euclid(86_400));
        let clock = format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
        Some(
            if days == 0 { clock } else { format!("{days} day{}, {clock}", if days.abs() == 1 { "" } else { "s" }) }
                .into(),
        )
    }
}

pub static METHODS: &[Function] = &[
    strict("strftime", "format", |call| format(&moment(call)?.0, &call.text("format")?)),
    strict("isoformat", "", |call| Ok(moment(call)?.iso('T').into())),
    strict("timestamp", "", |call| Ok(moment(call)?.0.timestamp().as_duration().as_secs_f64().into())),
    strict("weekday", "", |call| Ok(i32::from(moment(call)?.0.weekday().to_monday_zero_offset()).into())),
    strict("date", "", |call| format(&moment(call)?.0, "%Y-%m-%d")),
    strict("total_seconds", "", |call| {
        Ok(call.input.as_object::<Elapsed>().ok_or_else(|| call.expected("a timedelta"))?.0.as_secs_f64().into())
    }),
];

pub static FILTERS: &[Function] = &[
    strict("to_datetime", "format", |call| {
        let parsed = strtime::parse(call.text_or("format", "%Y-%m-%d %H:%M:%S"), call.input_str()?).map_err(error)?;
        Ok(Value::object(Moment(zoned(&parsed).map_err(error)?)))
    }),
    strict("strftime", "second utc", |call| {
        let since_epoch = call
            .get("second")
            .map(|second| coerce::to_float(second).ok_or_else(|| error("the time must be a number")))
            .transpose()?;
        if since_epoch.is_none() {
            call.differs_each_run("the time of the run")?;
        }
        let time = since_epoch
            .map_or_else(|| Ok(Timestamp::now()), |seconds| Timestamp::from_second(seconds as i64))
            .map_err(error)?;
        format(&time.to_zoned(zone(call)), call.input_str()?)
    }),
];

fn zoned(parsed: &BrokenDownTime) -> std::result::Result<Zoned, jiff::Error> {
    let date = parsed
        .to_date()
        .or_else(|_| jiff::civil::Date::new(parsed.year().unwrap_or(1900), parsed.month().unwrap_or(1), 1))?;
    DateTime::from_parts(date, parsed.to_time()?)
        .to_zoned(parsed.offset().map_or_else(TimeZone::system, TimeZone::fixed))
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
    call.get("fmt").map_or_else(|| Ok(Value::object(Moment(now.clone()))), |layout| format(&now, &layout.to_string()))
}

pub fn is_date_or_duration(value: &Value) -> bool {
    value.as_object::<Moment>().is_some() || value.as_object::<Elapsed>().is_some()
}

pub fn field(value: &Value, name: &str) -> Option<Value> {
    let number: i64 = match (value.as_object(), value.as_object(), name) {
        (Some(Moment(time)), _, "year") => time.year().into(),
        (Some(Moment(time)), _, "month") => time.month().into(),
        (Some(Moment(time)), _, "day") => time.day().into(),
        (Some(Moment(time)), _, "hour") => time.hour().into(),
        (Some(Moment(time)), _, "minute") => time.minute().into(),
        (Some(Moment(time)), _, "second") => time.second().into(),
        (Some(Moment(time)), _, "microsecond") => (time.subsec_nanosecond() / 1000).into(),
        (_, Some(Elapsed(span)), "days") => span.as_secs().div_euclid(86_400),
        (_, Some(Elapsed(span)), "seconds") => span.as_secs().rem_euclid(86_400),
        _ => return None,
    };
    Some(number.into())
}

pub fn compare(left: &Value, right: &Value) -> Option<Ordering> {
    let moments = left.as_object::<Moment>().zip(right.as_object::<Moment>()).map(|(a, b)| a.0.cmp(&b.0));
    moments.or_else(|| Some(left.as_object::<Elapsed>()?.0.cmp(&right.as_object::<Elapsed>()?.0)))
}

pub fn arithmetic(op: BinOpKind, left: &Value, right: &Value) -> Option<Value> {
    let Moment(time) = left.as_object()?;
    Some(match (op, right.as_object(), right.as_object()) {
        (BinOpKind::Sub, Some(Moment(earlier)), _) => Value::object(Elapsed(time.duration_since(earlier))),
        (BinOpKind::Sub, _, Some(Elapsed(span))) => Value::object(Moment(time.checked_sub(*span).ok()?)),
        (BinOpKind::Add, _, Some(Elapsed(span))) => Value::object(Moment(time.checked_add(*span).ok()?)),
        _ => return None,
    })
}
