//! The figures of an equity curve. `docs/backtests.md` defines them.

use panqian_domain::money::Percent;
use panqian_domain::time::Date;
use rust_decimal::Decimal;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Metrics {
    /// 不足一年时没有
    pub annual_return_pct: Option<Percent>,
    pub volatility_pct: Option<Percent>,
    pub sharpe: Option<f64>,
    pub max_drawdown_pct: Percent,
    pub drawdown: Option<Drawdown>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Drawdown {
    #[schemars(with = "String")]
    pub peak: Date,
    #[schemars(with = "String")]
    pub trough: Date,
    #[schemars(with = "Option<String>")]
    pub recovered: Option<Date>,
}

impl Metrics {
    /// `growth` has what one yuan had become on each of `days`, net of deposits.
    pub(super) fn of(days: &[Date], growth: &[f64], days_a_year: f64) -> Self {
        let returns: Vec<f64> = growth.windows(2).map(|pair| pair[1] / pair[0] - 1.0).collect();
        let (count, mean) = (returns.len() as f64, mean(&returns));
        let squares: f64 = returns.iter().map(|daily| (daily - mean).powi(2)).sum();
        let volatility = ratio(squares * days_a_year, count - 1.0).map(f64::sqrt);
        let annual = (growth[returns.len()] / growth[0]).powf(days_a_year / count) - 1.0;

        let falls: Vec<f64> = drawdowns(growth).collect();
        let deeper = |deepest: usize, day| if falls[day] > falls[deepest] { day } else { deepest };
        let trough = (0..falls.len()).fold(0, deeper);
        let peak = (0..trough).rfind(|&day| falls[day] == 0.0);
        let recovered = (trough..falls.len()).find(|&day| falls[day] == 0.0).map(|day| days[day]);
        Self {
            annual_return_pct: (count >= days_a_year).then(|| percent(annual)),
            volatility_pct: volatility.map(percent),
            sharpe: volatility.and_then(|by| ratio(mean * days_a_year, by)).map(hundredths),
            max_drawdown_pct: percent(falls[trough]),
            drawdown: peak.map(|peak| Drawdown {
                peak: days[peak],
                trough: days[trough],
                recovered,
            }),
        }
    }
}

/// How far each value is below the highest so far, as a fraction.
pub fn drawdowns(growth: &[f64]) -> impl Iterator<Item = f64> {
    growth.iter().scan(0.0, |peak: &mut f64, &value| {
        *peak = peak.max(value);
        Some(1.0 - value / *peak)
    })
}

/// `None` where there is nothing to divide by.
pub fn ratio(above: f64, below: f64) -> Option<f64> {
    (below > 1e-12).then(|| above / below)
}

pub fn percent(fraction: f64) -> Percent {
    Percent::new(Decimal::new((fraction * 1e8).round() as i64, 6))
}

pub fn hundredths(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Of at least one value.
pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

#[cfg(test)]
mod tests {
    use panqian_domain::time::date;

    use super::*;

    #[test]
    fn a_curve_worked_by_hand() {
        // Returns of +10%, -20%, +25% and +5%: their mean is 5% and their deviation 18.708%.
        let days = [1, 2, 3, 4, 5].map(|day| date(2026, 6, day));
        let found = Metrics::of(&days, &[1.0, 1.1, 0.88, 1.1, 1.155], 4.0);
        assert_eq!(found.annual_return_pct, Percent::parse("15.5"));
        assert_eq!((found.volatility_pct, found.sharpe), (Percent::parse("37.42"), Some(0.53)));
        assert_eq!(Some(found.max_drawdown_pct), Percent::parse("20"));
        let expected = Drawdown { peak: days[1], trough: days[2], recovered: Some(days[3]) };
        assert_eq!(found.drawdown, Some(expected));
    }

    #[test]
    fn what_cannot_be_measured_is_not_zero() {
        let found = Metrics::of(&[1, 2, 3].map(|day| date(2026, 6, day)), &[1.0; 3], 242.0);
        assert_eq!((found.annual_return_pct, found.sharpe, found.drawdown), (None, None, None));
    }
}
