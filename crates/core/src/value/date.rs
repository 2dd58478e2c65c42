//! Python's `date`, `datetime` and `timedelta`. YAML makes the first two of a timestamp without quotes.

use std::cmp::Ordering;
use std::sync::LazyLock;

use fancy_regex::Regex;
use jiff::SignedDuration;
use jiff::civil::{self, DateTime, Time};
use jiff::tz::Offset;

use super::{Object, Value};

const MICROSECONDS_PER_DAY: i128 = 86_400_000_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Precision {
    Day,
    /// A time of day, in no particular zone.
    Local,
    Zoned(Offset),
}

#[derive(Clone, Copy)]
pub struct Moment {
    pub civil: DateTime,
    pub precision: Precision,
}

#[derive(Clone, Copy)]
pub struct Elapsed(pub SignedDuration);

static TIMESTAMP: LazyLock<Regex> = LazyLock::new(|| {
    let day = r"(?<year>[0-9]{4})-(?<month>[0-9][0-9]?)-(?<day>[0-9][0-9]?)";
    let time = r"(?<hour>[0-9][0-9]?):(?<minute>[0-9]{2}):(?<second>[0-9]{2})(?:\.(?<fraction>[0-9]*))?";
    let zone = r"(?<zone>Z|(?<sign>[-+])(?<hours>[0-9][0-9]?)(?::(?<minutes>[0-9]{2}))?)";
    Regex::new(&format!(r"^{day}(?:(?:[Tt]|[ \t]+){time}(?:[ \t]*{zone})?)?$")).expect("a fixed pattern")
});

impl Moment {
    /// `None` for text that YAML 1.1 does not take for a timestamp, and an error for one such as `2024-13-01`.
    pub fn from_yaml(text: &str) -> Option<Result<Self, jiff::Error>> {
        if text.len() < "2024-01-15".len() || text.as_bytes()[4] != b'-' {
            return None;
        }
        let found = TIMESTAMP.captures(text).ok()??;
        let part = |name| found.name(name).map_or("", |part| part.as_str());
        let number = |name| part(name).parse::<i8>().unwrap_or(0);
        let microseconds: i32 = format!("{:0<6.6}", part("fraction")).parse().ok()?;
        let year = part("year").parse().ok()?;
        let sign = if part("sign") == "-" { -1 } else { 1 };
        let offset = sign * (i32::from(number("hours")) * 3600 + i32::from(number("minutes")) * 60);
        let read = || {
            let date = civil::Date::new(year, number("month"), number("day"))?;
            let time = Time::new(number("hour"), number("minute"), number("second"), microseconds * 1000)?;
            let precision = match (part("hour"), part("zone")) {
                ("", _) => Precision::Day,
                (_, "") => Precision::Local,
                _ => Precision::Zoned(Offset::from_seconds(offset)?),
            };
            Ok(Self { civil: date.to_datetime(time), precision })
        };
        Some(read())
    }

    pub fn iso(&self, separator: &str) -> String {
        let day = self.civil.strftime("%Y-%m-%d");
        let time = self.civil.strftime(if self.civil.subsec_nanosecond() == 0 { "%T" } else { "%T%.6f" });
        match self.precision {
            Precision::Day => day.to_string(),
            _ => format!("{day}{separator}{time}{}", self.offset_text(":")),
        }
    }

    /// Such as `+05:30`, or nothing without a zone.
    pub fn offset_text(&self, separator: &str) -> String {
        let Precision::Zoned(offset) = self.precision else { return String::new() };
        let sign = if offset.is_negative() { '-' } else { '+' };
        let minutes = offset.seconds().abs() / 60;
        format!("{sign}{:02}{separator}{:02}", minutes / 60, minutes % 60)
    }

    /// `None` unless both are days, both local or both in a zone.
    pub fn since(&self, earlier: &Self) -> Option<SignedDuration> {
        let by_the_clock = self.civil.duration_since(earlier.civil);
        match (self.precision, earlier.precision) {
            (Precision::Zoned(own), Precision::Zoned(other)) => Some(by_the_clock - own.duration_since(other)),
            (own, other) => (own == other).then_some(by_the_clock),
        }
    }
}

impl Object for Moment {
    fn type_name(&self) -> &'static str {
        if self.precision == Precision::Day { "date" } else { "datetime" }
    }

    fn to_value(&self) -> Option<Value> {
        Some(self.iso(" ").into())
    }

    fn repr(&self) -> Option<String> {
        let microsecond = self.civil.subsec_nanosecond() / 1000;
        let layout = match self.precision {
            Precision::Day => "%-Y, %-m, %-d",
            _ if microsecond == 0 && self.civil.second() == 0 => "%-Y, %-m, %-d, %-H, %-M",
            _ => "%-Y, %-m, %-d, %-H, %-M, %-S",
        };
        let mut fields = self.civil.strftime(layout).to_string();
        if microsecond != 0 {
            fields += &format!(", {microsecond}");
        }
        match self.precision {
            Precision::Zoned(Offset::UTC) => fields += ", tzinfo=datetime.timezone.utc",
            Precision::Zoned(offset) => {
                let ahead = Elapsed(offset.duration_since(Offset::UTC));
                fields += &format!(", tzinfo=datetime.timezone({})", ahead.repr()?);
            }
            _ => {}
        }
        Some(format!("datetime.{}({fields})", self.type_name()))
    }

    fn compare(&self, other: &Value) -> Option<Ordering> {
        Some(self.since(other.as_object()?)?.cmp(&SignedDuration::ZERO))
    }
}

impl Elapsed {
    /// As Python keeps it: only the days can be negative.
    pub fn fields(&self) -> [(&'static str, i128); 3] {
        let within_day = self.0.as_micros().rem_euclid(MICROSECONDS_PER_DAY);
        [
            ("days", self.0.as_micros().div_euclid(MICROSECONDS_PER_DAY)),
            ("seconds", within_day / 1_000_000),
            ("microseconds", within_day % 1_000_000),
        ]
    }
}

impl Object for Elapsed {
    fn type_name(&self) -> &'static str {
        "timedelta"
    }

    fn to_value(&self) -> Option<Value> {
        let [(_, days), (_, seconds), (_, microseconds)] = self.fields();
        let days = match days {
            0 => String::new(),
            1 | -1 => format!("{days} day, "),
            _ => format!("{days} days, "),
        };
        let fraction = if microseconds == 0 { String::new() } else { format!(".{microseconds:06}") };
        Some(format!("{days}{}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60).into())
    }

    fn repr(&self) -> Option<String> {
        let set = self.fields().into_iter().filter(|(_, amount)| *amount != 0);
        let fields: Vec<_> = set.map(|(name, amount)| format!("{name}={amount}")).collect();
        Some(format!("datetime.timedelta({})", if fields.is_empty() { "0".into() } else { fields.join(", ") }))
    }

    fn compare(&self, other: &Value) -> Option<Ordering> {
        Some(self.0.cmp(&other.as_object::<Self>()?.0))
    }
}

/// The text that a module or a JSON document gets for a value. It is Python's `str`, but for a timestamp's `T`.
pub fn serialised(value: &Value) -> String {
    value.as_object::<Moment>().map_or_else(|| value.to_string(), |moment| moment.iso("T"))
}
