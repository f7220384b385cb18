//! A user's settings, and which reports they are owed on which day.

use panqian_domain::calendar::{CLOSE, OPEN};
use panqian_domain::symbol::Symbol;
use panqian_domain::time::{Date, MINUTE, Moment, Time, time};
use panqian_domain::user::{Handle, RiskLevel};
use serde::{Deserialize, Serialize};

use crate::alert::Alert;
use crate::channel::Channel;
use crate::evidence::Lag;
use crate::report::{DailyReport, ReportKind};

pub const POSITIONS_MAX: usize = 500;
pub const CHANNELS_MAX: usize = 10;
/// How long a message may take once it is due.
pub const GRACE: i64 = 30 * MINUTE;
/// Enough to audit any recent day, however often the settings change.
const PERIODS_MAX: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    pub push_enabled: bool,
    pub preferred_time: Time,
    pub afternoon_report: bool,
    pub closing_report: bool,
}

impl Default for Schedule {
    fn default() -> Self {
        Self {
            push_enabled: true,
            preferred_time: time(9, 20, 0, 0),
            afternoon_report: false,
            closing_report: false,
        }
    }
}

/// When a report goes out, and when it is too late to be of use.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slot {
    pub from: Moment,
    pub deadline: Moment,
}

impl Slot {
    /// Until when a report waits for data that is late. One flawed feed must not hold it up for long.
    pub fn waits_until(self, session: DailyReport, lag: Lag) -> Moment {
        let last_chance = self.deadline.plus(-5 * MINUTE);
        match (lag, session) {
            (Lag::None, _) => self.from,
            (Lag::Holdings, DailyReport::Closing) => self.from.plus(60 * MINUTE),
            (Lag::Holdings, _) => self.from.plus(6 * MINUTE).min(last_chance),
            (Lag::Market, _) => last_chance,
        }
    }
}

impl Schedule {
    fn slot(self, session: DailyReport, day: Date) -> Option<Slot> {
        let at = |time| Moment::at(day, time);
        let (wanted, from, deadline) = match session {
            DailyReport::Morning => {
                let from = at(self.preferred_time);
                (true, from, from.plus(GRACE).max(at(OPEN)))
            }
            // Fund orders for the day close with the market.
            DailyReport::Afternoon => (self.afternoon_report, at(time(14, 30, 0, 0)), at(CLOSE)),
            DailyReport::Closing => {
                (self.closing_report, at(time(15, 40, 0, 0)), at(time(18, 0, 0, 0)))
            }
        };
        (wanted && self.push_enabled).then_some(Slot { from, deadline })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub user_id: Handle,
    pub risk_level: RiskLevel,
    pub positions: Vec<Symbol>,
    pub channels: Vec<Channel>,
    pub alerts: Vec<Alert>,
    #[serde(flatten)]
    pub schedule: Schedule,
    /// The schedule over time, oldest first, so that a past day is judged by what held then.
    periods: Vec<Period>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Period {
    since: Moment,
    /// `None` while nothing can be pushed.
    schedule: Option<Schedule>,
}

impl Profile {
    pub fn new(user_id: Handle) -> Self {
        Self {
            user_id,
            risk_level: RiskLevel::default(),
            positions: Vec::new(),
            channels: Vec::new(),
            alerts: Vec::new(),
            schedule: Schedule::default(),
            periods: Vec::new(),
        }
    }

    /// For someone who is no user of this install.
    pub fn guest() -> Self {
        Self::new(Handle::guest())
    }

    pub fn takes_pushes(&self) -> bool {
        self.schedule.push_enabled && !self.channels.is_empty()
    }

    /// Whether the user still wants a message of this kind.
    pub fn wants(&self, kind: &ReportKind) -> bool {
        let pushes = self.schedule.push_enabled;
        match kind {
            ReportKind::Daily(_) => pushes,
            ReportKind::Alert(id) => pushes && self.alerts.iter().any(|alert| alert.id() == *id),
            // Someone who has stopped the briefing must still hear of an order in their name.
            ReportKind::Notice(_) => pushes || kind.is_about_an_order(),
        }
    }

    pub fn channel(&self, id: &str) -> Option<&Channel> {
        self.channels.iter().find(|channel| channel.id == id)
    }

    /// Records that the present settings hold from `now` on.
    pub fn take_effect(&mut self, now: Moment) {
        let schedule = self.takes_pushes().then_some(self.schedule);
        self.periods.retain(|period| period.since < now);
        if self.periods.last().and_then(|period| period.schedule) != schedule {
            self.periods.push(Period { since: now, schedule });
        }
        self.periods.drain(..self.periods.len().saturating_sub(PERIODS_MAX));
    }

    /// The slot of a report that is owed on a trading day: one whose settings held at its deadline.
    /// So joining at noon owes nothing for that morning, and nor does stopping at 09:00.
    /// A move to an hour that has passed leaves that day's report at the old one.
    pub fn owed(&self, session: DailyReport, day: Date) -> Option<Slot> {
        self.periods.iter().enumerate().find_map(|(index, period)| {
            let slot = period.schedule?.slot(session, day)?;
            let came_too_late = |next: &Period| {
                let own = next.schedule.and_then(|schedule| schedule.slot(session, day));
                own.is_some_and(|own| own.deadline < next.since)
            };
            let later = self.periods[index + 1..].iter();
            let outlasts = later.take_while(|next| next.since <= slot.deadline).all(came_too_late);
            (period.since <= slot.deadline && outlasts).then_some(slot)
        })
    }
}

#[cfg(test)]
mod tests {
    use panqian_domain::fixtures::moment;
    use panqian_domain::time::date;

    use super::*;
    use crate::fixtures::channel;

    fn joined(at: &str, preferred_time: Time) -> Profile {
        let mut profile = Profile::new("u".parse().unwrap());
        profile.channels.push(channel());
        profile.schedule.preferred_time = preferred_time;
        profile.take_effect(moment(at));
        profile
    }

    fn deadline(profile: &Profile, day: i8) -> Option<Time> {
        profile.owed(DailyReport::Morning, date(2026, 3, day)).map(|slot| slot.deadline.time())
    }

    #[test]
    fn the_deadline_is_the_open_or_half_an_hour_whichever_is_later() {
        assert_eq!(deadline(&joined("2026-03-01 12:00", time(8, 42, 0, 0)), 9), Some(OPEN));
        assert_eq!(
            deadline(&joined("2026-03-01 12:00", time(9, 20, 0, 0)), 9),
            Some(time(9, 50, 0, 0))
        );
    }

    #[test]
    fn a_day_is_judged_by_the_settings_that_held_on_it() {
        let mut profile = joined("2026-03-09 12:00", time(8, 42, 0, 0));
        profile.schedule.push_enabled = false;
        profile.take_effect(moment("2026-03-11 08:00"));
        profile.schedule.push_enabled = true;
        profile.take_effect(moment("2026-03-12 20:00"));
        let owed = [9, 10, 11, 12, 13].map(|day| deadline(&profile, day).is_some());
        assert_eq!(owed, [false, true, false, false, true]);
    }

    #[test]
    fn a_move_to_an_hour_that_has_passed_drops_no_report() {
        let mut profile = joined("2026-03-01 12:00", time(10, 0, 0, 0));
        profile.schedule.preferred_time = time(8, 30, 0, 0);
        profile.take_effect(moment("2026-03-09 09:40"));
        assert_eq!(
            [9, 10].map(|day| deadline(&profile, day)),
            [time(10, 30, 0, 0), OPEN].map(Some)
        );
    }
}
