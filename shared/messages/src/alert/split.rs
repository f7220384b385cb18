//! The days on which a share became another number of shares, as far as a price level cares.

use panqian_domain::calendar::Calendar;
use panqian_domain::money::Price;
use panqian_domain::quote::Quote;
use panqian_domain::series::{Effect, Series};
use panqian_domain::time::Date;
use rust_decimal::{Decimal, dec};

/// On its day an action is often known only by the reference price, which does not say whether
/// cash or shares were paid. So any action that moves it by this much counts as a split.
const LARGE_MOVE: Decimal = dec!(0.05);

/// A split, a merger of units or an issue of bonus shares.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Split {
    pub ex_date: Date,
    /// What a price from before it is multiplied by.
    pub ratio: Decimal,
}

impl Split {
    /// Those in `series`, oldest first, and then the one on the day of `quote`.
    pub fn all(series: &Series, quote: &Quote, calendar: &Calendar) -> Vec<Self> {
        let (bars, suspects) = (series.bars(), Vec::from_iter(series.suspects(0)));
        let past = series.ex_bars(1).filter_map(|(index, effect)| {
            Self::new(bars[index].date, effect, bars[index - 1].close)
        });
        // An action that the prices do not show is wrongly dated, or did not happen.
        let shown = past.filter(|split| !suspects.contains(&split.ex_date));
        shown.chain(Self::on_day_of(quote, series, calendar)).collect()
    }

    fn on_day_of(quote: &Quote, series: &Series, calendar: &Calendar) -> Option<Self> {
        let (day, eve) = (quote.as_of.date(), series.last());
        let ratio = quote.ex_ratio(eve, calendar)?;
        let listed = series.actions().unwrap_or_default().iter().find(|it| it.ex_date == day);
        Self::new(day, listed.map_or(Effect::Ratio(ratio), |action| action.effect), eve.close)
    }

    fn new(ex_date: Date, effect: Effect, close: Price) -> Option<Self> {
        if let Effect::Payout { new_shares, .. } = effect
            && !new_shares.is_zero()
        {
            let ratio = Decimal::ONE.checked_div(new_shares.checked_add(Decimal::ONE)?)?;
            return Some(Self { ex_date, ratio });
        }
        let ratio = effect.applied_to(close.decimal())?.checked_div(close.decimal())?;
        ((ratio - Decimal::ONE).abs() >= LARGE_MOVE).then_some(Self { ex_date, ratio })
    }
}

#[cfg(test)]
mod tests {
    use panqian_domain::fixtures::{moment, payout, price, series};
    use panqian_domain::quote::Source;

    use super::*;

    /// The series runs from Friday the 9th, and the quote is of Wednesday the 14th.
    fn splits(series: &Series, reference: &str) -> Vec<String> {
        let (symbol, now) = (series.symbol(), moment("2026-10-14 10:00"));
        let quote = Quote::new(symbol, "", price(reference), now, Source::Sina);
        let all =
            Split::all(series, &quote.moved_from(Some(price(reference))), &Calendar::default());
        all.iter().map(|it| format!("{} {}", it.ex_date.day(), it.ratio.normalize())).collect()
    }

    #[test]
    fn a_split_is_read_from_the_actions_and_on_its_own_day_from_the_reference_price() {
        let split = payout(series("512480.SH", &[4.0, 2.0, 2.0]), 1, "0", "1");
        assert_eq!(splits(&split, "2"), ["12 0.5"]);
        assert_eq!(splits(&split, "8"), ["12 0.5", "14 4"]);
    }

    #[test]
    fn an_ordinary_dividend_is_no_split() {
        let paid = payout(series("510300.SH", &[4.0, 3.9, 3.9]), 1, "0.1", "0");
        assert_eq!(splits(&paid, "3.8"), [""; 0]);
    }

    #[test]
    fn doubtful_data_is_no_split() {
        let not_shown = payout(series("512480.SH", &[2.0, 2.0, 2.0]), 1, "0", "1");
        assert_eq!(splits(&not_shown, "2"), [""; 0]);
        let a_day_behind = series("512480.SH", &[2.0, 2.0]);
        assert_eq!(splits(&a_day_behind, "1.8"), [""; 0]);
    }
}
