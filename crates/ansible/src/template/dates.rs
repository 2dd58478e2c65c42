//! What a template can do with dates and durations.

use jiff::civil::{Date, Time};
use jiff::fmt::strtime::{self, BrokenDownTime};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp, Zoned};
use minijinja::machinery::ast::BinOpKind;
use rackwright_core::value::date::{Elapsed, Moment, Precision};
use rackwright_core::value::{Sequence, Value, coerce};

use super::function::{Function, FunctionCall, strict};
use super::{Result, error};

/// What else Python's dates have.
const REFUSED: &str = "combine dst fold fromisocalendar fromisoformat fromordinal max min now resolution strptime time \
    timetuple timetz today tzinfo tzname utcnow utcoffset utctimetuple";
const FIRST_DAY: Date = Date::constant(1, 1, 1);

static OF_DAYS: &[Function] = &[
    strict("strftime", "format", |call| format_moment(moment(call)?, call.string("format")?)),
    strict("isoformat", "sep", |call| Ok(moment(call)?.iso(&call.text_or("sep", "T")).into())),
    strict("weekday", "", |call| Ok(i32::from(moment(call)?.civil.weekday().to_monday_zero_offset()).into())),
    strict("isoweekday", "", |call| Ok(i32::from(moment(call)?.civil.weekday().to_monday_one_offset()).into())),
    strict("isocalendar", "", |call| {
        let week = moment(call)?.civil.iso_week_date();
        Ok(Sequence::Tuple.of([
            week.year().into(),
            week.week().into(),
            i32::from(week.weekday().to_monday_one_offset()),
        ]))
    }),
    strict("toordinal", "", |call| {
        Ok((moment(call)?.civil.date().duration_since(FIRST_DAY).as_hours() / 24 + 1).into())
    }),
    strict("ctime", "", |call| format_moment(moment(call)?, "%c")),
    strict("replace", "year month day hour minute second microsecond tzinfo", replace),
];

static OF_TIMES: &[Function] = &[
    strict("timestamp", "", |call| Ok(zoned(moment(call)?)?.timestamp().as_duration().as_secs_f64().into())),
    strict("astimezone", "", |call| {
        let here = zoned(moment(call)?)?.with_time_zone(TimeZone::system());
        Ok(Value::object(Moment { civil: here.datetime(), precision: Precision::Zoned(here.offset()) }))
    }),
    strict("fromtimestamp", "timestamp", |call| from_timestamp(call, TimeZone::system())),
    strict("utcfromtimestamp", "timestamp", |call| from_timestamp(call, TimeZone::UTC)),
    strict("date", "", |call| {
        Ok(Value::object(Moment { civil: moment(call)?.civil.start_of_day(), precision: Precision::Day }))
    }),
];

static OF_DURATIONS: &[Function] = &[strict("total_seconds", "", |call| {
    let Elapsed(span) = call.input.as_object().ok_or_else(|| call.expected("a timedelta"))?;
    Ok((span.as_micros() as f64 / 1e6).into())
})];

pub static FILTERS: &[Function] =
    &[strict("to_datetime", "format", to_datetime), strict("strftime", "second utc", strftime)];

pub fn method(receiver: &Value, name: &str) -> Option<&'static Function> {
    let tables: &[&'static [Function]] = match receiver.type_name() {
        "date" => &[OF_DAYS],
        "datetime" => &[OF_DAYS, OF_TIMES],
        "timedelta" => &[OF_DURATIONS],
        _ => &[],
    };
    tables.iter().copied().flatten().find(|method| method.is_named(name))
}

fn moment<'a>(call: &'a FunctionCall<'_>) -> Result<&'a Moment> {
    call.input.as_object().ok_or_else(|| call.expected("a datetime"))
}

fn from_timestamp(call: &FunctionCall<'_>, zone: TimeZone) -> Result {
    let seconds = call.need("timestamp")?.as_float().filter(|seconds| seconds.is_finite());
    let microseconds = seconds.ok_or_else(|| error("takes a number of seconds"))? * 1e6;
    let time = Timestamp::from_microsecond(microseconds.round_ties_even() as i64).map_err(error)?;
    local_time(time, zone).map(Value::object)
}

fn replace(call: &FunctionCall<'_>) -> Result {
    let old = moment(call)?;
    let field = |name: &str| -> Result<i32> {
        let present = field(&call.input, name).and_then(|value| value.as_int()).unwrap_or(0);
        call.integer_or(name, present)?.try_into().map_err(error)
    };
    let small = |name| i8::try_from(field(name)?).map_err(error);
    let date = Date::new(field("year")?.try_into().map_err(error)?, small("month")?, small("day")?).map_err(error)?;
    let nanosecond = field("microsecond")?.saturating_mul(1000);
    let time = Time::new(small("hour")?, small("minute")?, small("second")?, nanosecond).map_err(error)?;
    let precision = match call.named.get("tzinfo") {
        None => old.precision,
        Some(Value::Null) => Precision::Local,
        Some(_) => return Err(error("a `tzinfo` other than none is not supported")),
    };
    Ok(Value::object(Moment { civil: date.to_datetime(time), precision }))
}

fn to_datetime(call: &FunctionCall<'_>) -> Result {
    let text = call.input_str()?;
    let layout = in_the_c_locale(&call.text_or("format", "%Y-%m-%d %H:%M:%S"));
    check_readable(&call.text_or("format", ""))?;
    // Python's `%z` reads `+0530`, `+05:30` and `Z`, and its `%Z` reads `UTC` and `GMT` without keeping them.
    let layout = layout.replace("%Z", if text.contains("GMT") { "GMT" } else { "UTC" });
    let in_utc = || {
        let mut parsed = strtime::parse(layout.replace("%z", "Z"), text)?;
        parsed.set_offset(Some(Offset::UTC));
        Ok::<_, jiff::Error>(parsed)
    };
    let parsed = strtime::parse(&layout, text)
        .or_else(|fault| strtime::parse(layout.replace("%z", "%:z"), text).or_else(|_| in_utc()).or(Err(fault)));
    let parsed = parsed.map_err(error)?;
    // Our library would take `24-01-15` for a day of the year 24.
    if layout.contains("%Y") && parsed.year().is_some_and(|year| year < 1 || !text.contains(&format!("{year:04}"))) {
        return Err(error(format!("`%Y` needs a year of four digits, which {text:?} lacks")));
    }
    if parsed.subsec_nanosecond().is_some_and(|fraction| has_long_fraction(text, fraction)) {
        return Err(error(format!("`%f` takes at most six digits, and {text:?} has more")));
    }
    with_defaults(&parsed).map(Value::object).map_err(error)
}

/// Our library reads up to nine digits.
fn has_long_fraction(text: &str, nanoseconds: i32) -> bool {
    let digits = format!("{nanoseconds:09}");
    nanoseconds % 1000 != 0 || text.contains(&format!(".{}", &digits[..7]))
}

/// Python reads fewer directives than it writes. A week is read here only beside the day, which outranks it.
fn check_readable(layout: &str) -> Result<()> {
    let has_day = layout.contains("%d") || layout.contains("%j");
    let is_readable = |letter: char| "aAbBcdfHIjmMpSxXyYzZ".contains(letter) || (has_day && "UWw".contains(letter));
    match layout.replace("%%", "").split('%').skip(1).find(|rest| !rest.starts_with(is_readable)) {
        Some(rest) => Err(error(format!("the directive `%{rest:.1}` is not supported for reading a date"))),
        None => Ok(()),
    }
}

fn with_defaults(parsed: &BrokenDownTime) -> std::result::Result<Moment, jiff::Error> {
    let year = parsed.year().unwrap_or(1900);
    let date = match parsed.day_of_year() {
        Some(day) => Date::new(year, 1, 1)?.with().day_of_year(day).build()?,
        None => Date::new(year, parsed.month().unwrap_or(1), parsed.day().unwrap_or(1))?,
    };
    let [hour, minute, second] = [parsed.hour(), parsed.minute(), parsed.second()].map(Option::unwrap_or_default);
    let time = Time::new(hour, minute, second, parsed.subsec_nanosecond().unwrap_or(0) / 1000 * 1000)?;
    Ok(Moment { civil: date.to_datetime(time), precision: parsed.offset().map_or(Precision::Local, Precision::Zoned) })
}

fn strftime(call: &FunctionCall<'_>) -> Result {
    let time = match call.get("second") {
        Some(second) => {
            let since_epoch =
                coerce::to_float(second).ok_or_else(|| error(format!("Invalid value for epoch value: {second:?}")))?;
            Timestamp::from_second(since_epoch.floor() as i64).map_err(error)?
        }
        None => {
            call.differs_each_run("the time of the run")?;
            Timestamp::now()
        }
    };
    // The C library, which Ansible asks here, has no `%f`, and its own name for UTC.
    let zone_name = if call.flag("utc") { "GMT" } else { "%Z" };
    format(&time.to_zoned(zone(call)), &with_directives(call.input_str()?, &[('f', "%%f"), ('Z', zone_name)]))
}

fn zone(call: &FunctionCall<'_>) -> TimeZone {
    if call.flag("utc") { TimeZone::UTC } else { TimeZone::system() }
}

fn zoned(moment: &Moment) -> Result<Zoned> {
    let zone = match moment.precision {
        Precision::Zoned(offset) => TimeZone::fixed(offset),
        _ => TimeZone::system(),
    };
    moment.civil.to_zoned(zone).map_err(error)
}

pub fn format_moment(moment: &Moment, layout: &str) -> Result {
    let zone_name = match moment.precision {
        Precision::Zoned(Offset::UTC) => "UTC".into(),
        Precision::Zoned(_) => format!("UTC{}", moment.offset_text(":")),
        _ => String::new(),
    };
    let layout = with_directives(layout, &[('f', "%6f"), ('z', &moment.offset_text("")), ('Z', &zone_name)]);
    format(&zoned(moment)?, &layout)
}

/// What is no directive stays as it is.
fn format(time: &Zoned, layout: &str) -> Result {
    let mut text = String::new();
    let lenient = strtime::Config::new().lenient(true);
    BrokenDownTime::from(time).format_with_config(&lenient, in_the_c_locale(layout), &mut text).map_err(error)?;
    Ok(text.into())
}

fn in_the_c_locale(layout: &str) -> String {
    with_directives(
        layout,
        &[('c', "%a %b %e %H:%M:%S %Y"), ('x', "%m/%d/%y"), ('X', "%H:%M:%S"), ('r', "%I:%M:%S %p")],
    )
}

fn with_directives(layout: &str, replacements: &[(char, &str)]) -> String {
    let replaced = |part: &str| {
        replacements.iter().fold(part.to_owned(), |part, (letter, by)| part.replace(&format!("%{letter}"), by))
    };
    layout.split("%%").map(replaced).collect::<Vec<_>>().join("%%")
}

pub fn now(call: &FunctionCall<'_>) -> Result {
    call.differs_each_run("the time of the run")?;
    let now = local_time(Timestamp::now(), zone(call))?;
    match call.get("fmt").filter(|layout| layout.truthy()) {
        Some(layout) => format_moment(&now, &layout.to_string()),
        None => Ok(Value::object(now)),
    }
}

/// To the microsecond, as Python has it.
pub fn local_time(time: Timestamp, zone: TimeZone) -> Result<Moment> {
    let time = Timestamp::from_microsecond(time.as_microsecond()).map_err(error)?;
    Ok(Moment { civil: zone.to_datetime(time), precision: Precision::Local })
}

pub fn field(value: &Value, name: &str) -> Option<Value> {
    if let Some(elapsed) = value.as_object::<Elapsed>() {
        return elapsed.fields().into_iter().find(|(own, _)| *own == name).map(|(_, amount)| amount.into());
    }
    let Moment { civil, precision } = value.as_object()?;
    let number: i64 = match name {
        "year" => civil.year().into(),
        "month" => civil.month().into(),
        "day" => civil.day().into(),
        "tzinfo" if *precision == Precision::Local => return Some(Value::Null),
        _ if REFUSED.split(' ').any(|refused| refused == name) => {
            return Some(error(format!("`{name}` of a date is not supported. Use `strftime` or `to_datetime`")).into());
        }
        _ if *precision == Precision::Day => return None,
        "hour" => civil.hour().into(),
        "minute" => civil.minute().into(),
        "second" => civil.second().into(),
        "microsecond" => (civil.subsec_nanosecond() / 1000).into(),
        _ => return None,
    };
    Some(number.into())
}

pub fn arithmetic(op: BinOpKind, left: &Value, right: &Value) -> Option<Value> {
    if let (BinOpKind::Sub, Some(later), Some(earlier)) = (op, left.as_object::<Moment>(), right.as_object()) {
        return later.since(earlier).map(Elapsed).map(Value::object);
    }
    let Elapsed(span) = right.as_object()?;
    let span = match op {
        BinOpKind::Add => *span,
        BinOpKind::Sub => span.checked_neg()?,
        _ => return None,
    };
    if let Some(Elapsed(own)) = left.as_object() {
        return own.checked_add(span).map(Elapsed).map(Value::object);
    }
    let Moment { civil, precision } = *left.as_object()?;
    let whole_days = SignedDuration::from_hours(right.as_object::<Elapsed>()?.fields()[0].1 as i64 * 24);
    let span = match (precision, op) {
        (Precision::Day, BinOpKind::Add) => whole_days,
        (Precision::Day, _) => -whole_days,
        _ => span,
    };
    Some(Value::object(Moment { civil: civil.checked_add(span).ok()?, precision }))
}
