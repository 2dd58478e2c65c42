//! Reading a recurrence. What AAP refuses is refused here too.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::str::FromStr;

use jiff::civil::{Date, DateTime, Time, Weekday};
use jiff::tz::TimeZone;

use super::Recurrence;
use super::rule::{Frequency, Rule};

const WEEKDAYS: [&str; 7] = ["MO", "TU", "WE", "TH", "FR", "SA", "SU"];

impl FromStr for Recurrence {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (starts, rules): (Vec<_>, Vec<_>) =
            text.split_whitespace().partition(|word| word.to_uppercase().starts_with("DTSTART"));
        let [start] = starts[..] else { return Err("it needs one DTSTART, such as DTSTART:20250101T120000Z".into()) };
        let (start, zone) = start_and_zone(start)?;
        let mut recurrence = Self { zone, included: Vec::new(), excluded: Vec::new() };
        for word in rules {
            match word.to_uppercase().split_once(':') {
                Some(("RRULE", parts)) => recurrence.included.push(rule(parts, start, &recurrence.zone)?),
                Some(("EXRULE", parts)) => recurrence.excluded.push(rule(parts, start, &recurrence.zone)?),
                _ => return Err(format!("{word} is no DTSTART, RRULE or EXRULE")),
            }
        }
        if recurrence.included.is_empty() {
            return Err("it needs an RRULE".into());
        }
        Ok(recurrence)
    }
}

fn start_and_zone(word: &str) -> Result<(DateTime, TimeZone), String> {
    let (head, time) = word.rsplit_once(':').unwrap_or((word, ""));
    let time = time.to_uppercase();
    let zone_name = head.split_once('=').filter(|(key, _)| key.eq_ignore_ascii_case("DTSTART;TZID"));
    match (time.strip_suffix('Z'), zone_name) {
        (Some(time), None) => Ok((date_and_time(time)?, TimeZone::UTC)),
        (None, Some((_, name))) => {
            let zone = TimeZone::get(name).map_err(|_| format!("this machine knows no time zone {name}"))?;
            Ok((date_and_time(&time)?, zone))
        }
        _ => Err("DTSTART needs either a Z at its end or a TZID".into()),
    }
}

fn date_and_time(text: &str) -> Result<DateTime, String> {
    let parsed = if text.contains('T') {
        DateTime::strptime("%Y%m%dT%H%M%S", text)
    } else {
        Date::strptime("%Y%m%d", text).map(|day| day.to_datetime(Time::midnight()))
    };
    parsed.map_err(|_| format!("{text} is no time of the form 20250101T120000"))
}

/// On the zone's wall clock.
fn until(text: &str, zone: &TimeZone) -> Result<DateTime, String> {
    let Some(utc) = text.strip_suffix('Z') else { return date_and_time(text) };
    let instant = TimeZone::UTC.to_timestamp(date_and_time(utc)?).map_err(|error| error.to_string())?;
    Ok(zone.to_datetime(instant))
}

/// The `KEY=value` parts of a rule that have not been read yet.
struct Parts<'a>(BTreeMap<&'a str, &'a str>);

impl Parts<'_> {
    fn number(&mut self, key: &str, range: RangeInclusive<u32>) -> Result<Option<u32>, String> {
        let Some(text) = self.0.remove(key) else { return Ok(None) };
        let number = text.parse().ok().filter(|number| range.contains(number));
        number.map(Some).ok_or_else(|| format!("{key} must be from {} to {}", range.start(), range.end()))
    }

    /// A range that reaches below 0 counts from both ends, and has no 0.
    fn numbers(&mut self, key: &str, range: RangeInclusive<i16>) -> Result<Vec<i16>, String> {
        let fits = |number: &i16| range.contains(number) && (*number != 0 || *range.start() == 0);
        let mut numbers = Vec::new();
        for text in self.0.remove(key).into_iter().flat_map(|list| list.split(',')) {
            numbers.push(text.parse().ok().filter(fits).ok_or_else(|| format!("{key} cannot be {text}"))?);
        }
        numbers.sort_unstable();
        numbers.dedup();
        Ok(numbers)
    }
}

fn rule(text: &str, start: DateTime, zone: &TimeZone) -> Result<Rule, String> {
    let pairs = text.split(';').filter(|part| !part.is_empty()).map(|part| part.split_once('=').unwrap_or((part, "")));
    let mut parts = Parts(pairs.collect());
    let days = parts.0.remove("BYDAY").into_iter().flat_map(|list| list.split(','));
    let rule = Rule {
        start,
        weekdays: days.map(numbered_weekday).collect::<Result<_, _>>()?,
        frequency: frequency(parts.0.remove("FREQ").unwrap_or_default())?,
        interval: parts.number("INTERVAL", 1..=1_000_000)?.ok_or("a rule needs an INTERVAL")?.into(),
        count: parts.number("COUNT", 1..=999)?.map(|count| count as usize),
        until: parts.0.remove("UNTIL").map(|text| until(text, zone)).transpose()?,
        week_start: weekday(parts.0.remove("WKST").unwrap_or("MO"))?,
        months: parts.numbers("BYMONTH", 1..=12)?,
        weeks: parts.numbers("BYWEEKNO", -53..=53)?,
        days_of_year: parts.numbers("BYYEARDAY", -366..=366)?,
        days_of_month: parts.numbers("BYMONTHDAY", -31..=31)?,
        hours: parts.numbers("BYHOUR", 0..=23)?,
        minutes: parts.numbers("BYMINUTE", 0..=59)?,
        seconds: parts.numbers("BYSECOND", 0..=59)?,
        positions: parts.numbers("BYSETPOS", -366..=366)?,
    };
    if let Some(key) = parts.0.keys().next() {
        return Err(format!("a rule has no part {key}"));
    }
    if rule.count.is_some() && rule.until.is_some() {
        return Err("a rule cannot have both COUNT and UNTIL".into());
    }
    Ok(rule.completed())
}

fn frequency(text: &str) -> Result<Frequency, String> {
    match text {
        "MINUTELY" => Ok(Frequency::Minutely),
        "HOURLY" => Ok(Frequency::Hourly),
        "DAILY" => Ok(Frequency::Daily),
        "WEEKLY" => Ok(Frequency::Weekly),
        "MONTHLY" => Ok(Frequency::Monthly),
        "YEARLY" => Ok(Frequency::Yearly),
        _ => Err("FREQ must be MINUTELY, HOURLY, DAILY, WEEKLY, MONTHLY or YEARLY".into()),
    }
}

fn weekday(text: &str) -> Result<Weekday, String> {
    let found = WEEKDAYS.iter().zip(Weekday::Monday.cycle_forward()).find(|(name, _)| **name == text);
    found.map(|(_, weekday)| weekday).ok_or_else(|| format!("{text} is none of {}", WEEKDAYS.join(", ")))
}

/// `MO`, or `-1FR` for the last Friday.
fn numbered_weekday(text: &str) -> Result<(Option<i16>, Weekday), String> {
    let (number, name) = text.split_at(text.find(char::is_alphabetic).unwrap_or(0));
    let which = match number.parse::<i16>() {
        _ if number.is_empty() => None,
        Ok(which @ (-53..=-1 | 1..=53)) => Some(which),
        _ => return Err(format!("BYDAY cannot be {text}")),
    };
    Ok((which, weekday(name)?))
}
