//! How today's weights would have fared over the last year. It is an estimate, not the account's record.

use std::collections::{BTreeSet, HashMap};

use panqian_domain::amount::{Money, Weight};
use panqian_domain::money::Percent;
use panqian_domain::series::{Adjust, Bar, Series};
use panqian_domain::symbol::Symbol;
use panqian_domain::time::{Date, add_days};
use panqian_domain::user::RiskLevel;
use panqian_quant::backtest::metrics::{drawdowns, hundredths, mean};
use panqian_quant::signal::DAYS_A_YEAR;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Group, PortfolioReport};

/// A holding with a shorter history is left out, so that it does not shorten everyone's.
const DAYS_MIN: usize = 60;
/// Prices that stopped longer ago would pass for a holding that never moves.
const QUIET_DAYS_MAX: i64 = 15;
/// The yearly volatility, in percent, that each risk level from 1 to 4 allows.
const VOLATILITY_CAPS: [i64; 4] = [4, 9, 15, 22];

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Risk {
    #[schemars(with = "String")]
    pub from: Date,
    #[schemars(with = "String")]
    pub to: Date,
    pub days: usize,
    /// 年化波动率，按每年 242 个交易日
    pub volatility: Weight,
    pub max_drawdown: Weight,
    /// 单日 95% 历史 VaR：最差的 5% 交易日里至少会亏这么多
    pub value_at_risk: Weight,
    /// 相对沪深300
    pub beta: Option<f64>,
    /// 以上数字只描述组合的这一部分
    pub coverage: Weight,
}

/// A holding's change on each of its days.
type Changes = HashMap<Date, f64>;

impl Risk {
    /// Also returns the holdings that are left out. `None` if all are.
    pub fn of(
        report: &PortfolioReport,
        history: &HashMap<Symbol, Series>,
    ) -> (Option<Self>, Vec<String>) {
        let changes = |symbol: Symbol| {
            let series = history.get(&symbol)?.through(report.snapshot_date)?;
            let is_current = series.last().date >= add_days(report.snapshot_date, -QUIET_DAYS_MAX);
            changes(&series).filter(|_| is_current)
        };
        let (mut covered, mut left_out) = (Vec::new(), Vec::new());
        for holding in report.ranked().into_iter().filter(|it| it.category != Group::Cash) {
            match holding.value().zip(holding.symbol.symbol().and_then(changes)) {
                Some(part) => covered.push(part),
                None => left_out.push(holding.title()),
            }
        }
        let whole = report.group_value(Group::Cash) + covered.iter().map(|it| it.0).sum::<Money>();
        let start = covered.iter().filter_map(|(_, changes)| changes.keys().min()).max();
        let dates = covered.iter().flat_map(|(_, changes)| changes.keys());
        let dates: BTreeSet<_> = dates.filter(|&date| Some(date) >= start).copied().collect();
        // A day without a bar is a suspension, on which the price stood still.
        let on = |date: &Date| {
            let made =
                covered.iter().filter_map(|(value, by)| Some(f64::from(*value) * by.get(date)?));
            made.sum::<f64>() / f64::from(whole)
        };
        let daily: Vec<_> = dates.iter().map(on).collect();
        let (Some(&from), Some(&to), 2..) = (dates.first(), dates.last(), daily.len()) else {
            return (None, left_out);
        };
        let index = changes(Symbol::CSI_300).unwrap_or_default();
        let paired =
            dates.iter().zip(&daily).filter_map(|(date, &own)| Some((own, *index.get(date)?)));
        let (own, index): (Vec<_>, Vec<_>) = paired.unzip();
        let beta =
            (own.len() >= DAYS_MIN).then(|| covariance(&own, &index) / covariance(&index, &index));
        let risk = Self {
            from,
            to,
            days: daily.len(),
            volatility: fraction((covariance(&daily, &daily) * DAYS_A_YEAR).sqrt()),
            max_drawdown: fraction(drawdowns(&growth(&daily)).fold(0.0, f64::max)),
            value_at_risk: fraction(value_at_risk(daily)),
            beta: beta.filter(|beta| beta.is_finite()).map(hundredths),
            coverage: Weight::of(whole, report.total()),
        };
        (Some(risk), left_out)
    }

    /// The lowest level that allows this volatility.
    pub fn level(&self) -> RiskLevel {
        let passed =
            VOLATILITY_CAPS.iter().filter(|&&cap| self.volatility > Weight::of_percent(cap.into()));
        (passed.count() as u8 + 1).try_into().unwrap_or(RiskLevel::Aggressive)
    }
}

/// A rate as a percentage.
pub fn percent(rate: f64) -> Option<Percent> {
    rust_decimal::Decimal::try_from(rate * 100.0).ok().map(Percent::new)
}

fn fraction(value: f64) -> Weight {
    Weight::new(value.try_into().unwrap_or_default())
}

fn changes(series: &Series) -> Option<Changes> {
    let year_ago = series.bars().len().saturating_sub(DAYS_A_YEAR as usize + 1);
    let bars = series.adjusted(Adjust::Forward, year_ago).ok()?;
    let change =
        |pair: &[Bar]| (pair[1].date, f64::from(pair[1].close) / f64::from(pair[0].close) - 1.0);
    (bars.len() > DAYS_MIN).then(|| bars.windows(2).map(change).collect())
}

/// Of a sample.
fn covariance(a: &[f64], b: &[f64]) -> f64 {
    let (count, mean_a, mean_b) = (a.len() as f64, mean(a), mean(b));
    a.iter().zip(b).map(|(a, b)| (a - mean_a) * (b - mean_b)).sum::<f64>() / (count - 1.0)
}

/// It opens with 1, so that a fall on the first day counts.
fn growth(daily: &[f64]) -> Vec<f64> {
    let levels = daily.iter().scan(1.0, |level, change| {
        *level *= 1.0 + change;
        Some(*level)
    });
    std::iter::once(1.0).chain(levels).collect()
}

fn value_at_risk(mut daily: Vec<f64>) -> f64 {
    daily.sort_by(f64::total_cmp);
    (-daily[daily.len().div_ceil(20) - 1]).max(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_drawdown_can_begin_on_the_first_day() {
        let deepest = drawdowns(&growth(&[-0.1, -0.1, 0.5, -0.05])).fold(0.0, f64::max);
        assert_eq!(fraction(deepest).to_string(), "19.00%");
    }
}
