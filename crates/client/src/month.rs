//! A month of the calendar, as `2027-01`.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use cyclesd_protocol::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

/// Its first day.
#[derive(Clone, Copy, Debug)]
pub struct Month(Date);

impl Month {
    /// From its first midnight in `zone`, up to the next month's.
    pub fn range(self, zone: &TimeZone) -> Range<Timestamp> {
        let midnight = |day: Date| {
            Timestamp(zone.to_timestamp(day.into()).expect("its year is in range").as_millisecond())
        };
        midnight(self.0)..midnight(self.0.saturating_add(jiff::Span::new().months(1)))
    }
}

impl FromStr for Month {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let first = Date::strptime("%Y-%m-%d", format!("{text}-01")).ok();
        let first = first.filter(|day| (1970..9999).contains(&day.year()));
        first.map(Self).ok_or("must be a month such as 2027-01")
    }
}

impl fmt::Display for Month {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.strftime("%Y-%m").fmt(f)
    }
}
