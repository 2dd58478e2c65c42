//! The wall-clock times of one rule.

use jiff::civil::{Date, DateTime, Time, Weekday};
use jiff::{Span, ToSpan};

/// If this many periods in a row have no time, as with the 30th of February, none is taken to have one.
const MOST_EMPTY_PERIODS: usize = 20_000;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Frequency {
    Minutely,
    Hourly,
    Daily,
    Weekly,
    Monthly,
    Yearly,
}

/// Each list is sorted. An empty one allows all, and a negative number counts from the end.
pub struct Rule {
    pub start: DateTime,
    pub frequency: Frequency,
    pub interval: i64,
    pub count: Option<usize>,
    pub until: Option<DateTime>,
    pub week_start: Weekday,
    pub months: Vec<i16>,
    pub weeks: Vec<i16>,
    pub days_of_year: Vec<i16>,
    pub days_of_month: Vec<i16>,
    /// With which one of the month or year it is, if that matters.
    pub weekdays: Vec<(Option<i16>, Weekday)>,
    pub hours: Vec<i16>,
    pub minutes: Vec<i16>,
    pub seconds: Vec<i16>,
    pub positions: Vec<i16>,
}

impl Rule {
    /// What a rule leaves open is as in its start.
    pub fn completed(mut self) -> Self {
        let start = self.start;
        let fill = |list: &mut Vec<i16>, own: i8| {
            if list.is_empty() {
                list.push(own.into());
            }
        };
        let of_days = [&self.weeks, &self.days_of_year, &self.days_of_month];
        if self.weekdays.is_empty() && of_days.iter().all(|list| list.is_empty()) {
            if self.frequency == Frequency::Yearly {
                fill(&mut self.months, start.month());
            }
            if self.frequency >= Frequency::Monthly {
                fill(&mut self.days_of_month, start.day());
            }
            if self.frequency == Frequency::Weekly {
                self.weekdays.push((None, start.weekday()));
            }
        }
        if self.frequency >= Frequency::Daily {
            fill(&mut self.hours, start.hour());
        }
        if self.frequency >= Frequency::Hourly {
            fill(&mut self.minutes, start.minute());
        }
        fill(&mut self.seconds, start.second());
        self
    }

    /// In order. It starts at the period of `after`, so a start long ago costs nothing.
    pub fn times_after(&self, after: DateTime) -> impl Iterator<Item = DateTime> {
        let first = if self.count.is_some() { 0 } else { self.period_of(after.date()).max(0) };
        let mut empty_periods = 0;
        let periods = (first..).map_while(move |period| {
            let times = self.times_in(period)?;
            empty_periods = if times.is_empty() { empty_periods + 1 } else { 0 };
            (empty_periods < MOST_EMPTY_PERIODS).then_some(times)
        });
        periods
            .flatten()
            .skip_while(|time| *time < self.start)
            .take_while(|time| self.until.is_none_or(|until| *time <= until))
            .take(self.count.unwrap_or(usize::MAX))
            .filter(move |time| *time > after)
    }

    /// Periods are numbered from the start's. For a frequency below a day, each day is one.
    fn period_of(&self, day: Date) -> i64 {
        let start = self.start.date();
        let years = i64::from(day.year() - start.year());
        match self.frequency {
            Frequency::Minutely | Frequency::Hourly => days_between(start, day),
            Frequency::Daily => days_between(start, day) / self.interval,
            Frequency::Weekly => days_between(start, day) / 7 / self.interval,
            Frequency::Monthly => (years * 12 + i64::from(day.month() - start.month())) / self.interval,
            Frequency::Yearly => years / self.interval,
        }
    }

    /// `None` past the end of the calendar.
    fn days_in(&self, period: i64) -> Option<impl Iterator<Item = Date>> {
        let start = self.start.date();
        let steps = period.checked_mul(self.interval)?;
        let (base, offset) = match self.frequency {
            Frequency::Minutely | Frequency::Hourly => (start, Span::new().try_days(period)),
            Frequency::Daily => (start, Span::new().try_days(steps)),
            Frequency::Weekly => (self.first_of_week(start)?, Span::new().try_weeks(steps)),
            Frequency::Monthly => (start.first_of_month(), Span::new().try_months(steps)),
            Frequency::Yearly => (start.first_of_year(), Span::new().try_years(steps)),
        };
        let first = base.checked_add(offset.ok()?).ok()?;
        let length = match self.frequency {
            Frequency::Weekly => 7,
            Frequency::Monthly => first.days_in_month().into(),
            Frequency::Yearly => first.days_in_year(),
            _ => 1,
        };
        // AAP's first week begins with the start, and not before it.
        let is_cut = self.frequency == Frequency::Weekly;
        Some(first.series(1.day()).take(length as usize).filter(move |day| !is_cut || *day >= start))
    }

    fn times_in(&self, period: i64) -> Option<Vec<DateTime>> {
        let days = self.days_in(period)?.filter(|day| self.allows(*day));
        let times: Vec<DateTime> = days.flat_map(|day| self.times_on(day)).collect();
        let is_one_set = |one: &DateTime, other: &DateTime| match self.frequency {
            Frequency::Minutely => (one.hour(), one.minute()) == (other.hour(), other.minute()),
            Frequency::Hourly => one.hour() == other.hour(),
            _ => true,
        };
        Some(times.chunk_by(is_one_set).flat_map(|set| self.chosen_of(set)).collect())
    }

    fn chosen_of(&self, set: &[DateTime]) -> Vec<DateTime> {
        let is_chosen = |number: i64| has_place(&self.positions, number, set.len() as i64);
        set.iter().zip(1..).filter(|(_, number)| is_chosen(*number)).map(|(time, _)| *time).collect()
    }

    fn times_on(&self, day: Date) -> Vec<DateTime> {
        let all_or = |list: &[i16], count: i16| if list.is_empty() { (0..count).collect() } else { list.to_vec() };
        let days = days_between(self.start.date(), day);
        let mut times = Vec::new();
        for hour in all_or(&self.hours, 24) {
            let hours = days * 24 + i64::from(hour) - i64::from(self.start.hour());
            for minute in all_or(&self.minutes, 60) {
                let steps = match self.frequency {
                    Frequency::Minutely => hours * 60 + i64::from(minute) - i64::from(self.start.minute()),
                    Frequency::Hourly => hours,
                    _ => 0,
                };
                if steps % self.interval == 0 {
                    let at = |second: &i16| Time::new(hour as i8, minute as i8, *second as i8, 0).ok();
                    times.extend(self.seconds.iter().filter_map(at).map(|time| day.to_datetime(time)));
                }
            }
        }
        times
    }

    fn allows(&self, day: Date) -> bool {
        has_place(&self.months, day.month().into(), 12)
            && has_place(&self.days_of_month, day.day().into(), day.days_in_month().into())
            && has_place(&self.days_of_year, day.day_of_year().into(), day.days_in_year().into())
            && self.allows_weekday(day)
            && self.allows_week(day)
    }

    fn allows_weekday(&self, day: Date) -> bool {
        let is_in_year = self.frequency == Frequency::Yearly && self.months.is_empty();
        let (number, length) = if is_in_year {
            (day.day_of_year(), day.days_in_year())
        } else {
            (day.day().into(), day.days_in_month().into())
        };
        let is_that_one = |which: i16| self.frequency < Frequency::Monthly || is_in_week(which, number, length);
        let matches =
            |(which, weekday): &(Option<i16>, Weekday)| *weekday == day.weekday() && which.is_none_or(is_that_one);
        self.weekdays.is_empty() || self.weekdays.iter().any(matches)
    }

    /// A week belongs to the year that has its fourth day.
    fn allows_week(&self, day: Date) -> bool {
        if self.weeks.is_empty() {
            return true;
        }
        let Some(fourth) = self.first_of_week(day).and_then(|first| first.checked_add(3.days()).ok()) else {
            return false;
        };
        self.weeks.iter().any(|week| is_in_week(*week, fourth.day_of_year(), fourth.days_in_year()))
    }

    fn first_of_week(&self, day: Date) -> Option<Date> {
        day.checked_sub(day.weekday().since(self.week_start).days()).ok()
    }
}

fn days_between(earlier: Date, later: Date) -> i64 {
    later.duration_since(earlier).as_hours() / 24
}

/// Whether `places` has the one of this `number`, from 1, among `count`.
fn has_place(places: &[i16], number: i64, count: i64) -> bool {
    places.is_empty() || places.iter().any(|place| [number, number - count - 1].contains(&i64::from(*place)))
}

/// Whether the day of this `number` among `length` is in that run of seven, from the start or from the end.
fn is_in_week(week: i16, number: i16, length: i16) -> bool {
    week == (number - 1) / 7 + 1 || -week == (length - number) / 7 + 1
}
