//! Which of a day's rows with no time are in holdings that were listed during its session.

use std::collections::BTreeMap;

use panqian_domain::amount::Shares;

use super::{AccountBook, BookingStep};
use crate::portfolio::account::AccountEvent;
use crate::portfolio::{Security, Snapshot, StatementEntry};

const UNTIMED_TRADE: &str = "当天的成交没有时间，视为已含在盘中导入的持仓里，请重新导入持仓";

/// How many of a security's rows, from the first on, a list of holdings has.
struct Counted {
    rows: usize,
    is_certain: bool,
}

impl<'a> AccountBook<'a> {
    /// Enters the rows that `snapshot` has and then restates. The other rows come after it.
    pub(super) fn restate_among_untimed_rows(&mut self, snapshot: &'a Snapshot) {
        let later_days = self.to_come.partition_point(|&(date, ..)| date > snapshot.date);
        let rest_of_day = self.to_come.split_off(later_days);
        let mut untimed = BTreeMap::<_, Vec<_>>::new();
        for (security, row) in rest_of_day.iter().rev().filter_map(|&(.., step)| untimed_row(step))
        {
            untimed.entry(security).or_default().push(row);
        }
        let mut counted: BTreeMap<_, _> = (untimed.into_iter())
            .map(|(security, rows)| (security, self.count(security, &rows, snapshot)))
            .collect();

        for (date, time, step) in rest_of_day.into_iter().rev() {
            let Some((security, row)) = untimed_row(step) else {
                self.to_come.push((date, time, step));
                continue;
            };
            match counted.get_mut(security) {
                Some(counted) if counted.rows > 0 => {
                    counted.rows -= 1;
                    self.enter(row, true);
                    // In the row's place, since only a list that was imported after it settles it.
                    if !counted.is_certain {
                        self.to_come.push((date, time, BookingStep::Doubt(security)));
                    }
                }
                _ => self.to_come.push((date, time, step)),
            }
        }
        self.to_come[later_days..].reverse();
        self.restate(snapshot);
    }

    pub(super) fn doubt(&mut self, security: &'a Security) {
        self.positions.entry(security).or_default().estimate = Some(UNTIMED_TRADE);
    }

    fn count(&self, security: &Security, rows: &[&StatementEntry], snapshot: &Snapshot) -> Counted {
        let listed = snapshot.positions.iter().find(|held| held.security == *security);
        let listed = listed.map(|held| held.shares).unwrap_or_default();
        let mut moved = vec![Shares::ZERO];
        for row in rows {
            moved.push(moved[moved.len() - 1] + row.share_change());
        }
        // Each count implies what the day began with, and nobody held less than nothing.
        let lowest = moved.iter().copied().min().unwrap_or_default();
        let openings = moved.iter().map(|&moved| listed - moved).enumerate();
        let possible: Vec<_> =
            openings.filter(|&(_, began)| began + lowest >= Shares::ZERO).collect();

        let known = match rows[0].left {
            Some(left) => Some(left - rows[0].share_change()),
            None if self.is_untouched => None,
            None => Some(self.positions.get(security).map(|it| it.shares).unwrap_or_default()),
        };
        if let Some(&(rows, _)) = possible.iter().rfind(|&&(_, began)| Some(began) == known) {
            return Counted { rows, is_certain: true };
        }
        let (rows, began) = possible.last().copied().unwrap_or_default();
        Counted { rows, is_certain: possible.iter().all(|&(_, other)| other == began) }
    }
}

fn untimed_row(step: BookingStep<'_>) -> Option<(&Security, &StatementEntry)> {
    match step {
        BookingStep::Own(AccountEvent::Untimed(row)) => Some((row.security.as_ref()?, row)),
        _ => None,
    }
}
