//! What the money earned (XIRR), and what the holdings earned whatever the timing (TWR).

use panqian_domain::amount::Money;
use panqian_domain::time::Date;

use super::{CashFlow, PortfolioReport};

const YEAR_DAYS: f64 = 365.0;
/// XIRR is looked for as ln(1 + rate) within this, from a loss of 99.995% to a gain of 22,000-fold.
const GROWTH_MAX: f64 = 10.0;
const GRID_STEPS: u32 = 400;

/// A portfolio's whole life: every flow, and what it is worth at the end.
pub struct CashFlowHistory<'a> {
    flows: &'a [CashFlow],
    pub from: Date,
    pub to: Date,
    pub worth: Money,
}

impl<'a> CashFlowHistory<'a> {
    pub fn of(report: &'a PortfolioReport) -> Result<Self, String> {
        if report.cash_incomplete {
            return Err("有账户的现金余额未知，请运行 panqian portfolio cash 金额".into());
        }
        let Some(first) = report.flows.first() else {
            return Err("没有完整的资金进出记录。请导入从第一笔入金开始的交割单，或者把全部入金、出金的表和持仓表导入同一个账户".into());
        };
        if let Some(unpriced) = report.unpriced().next() {
            return Err(format!("{} 没有价格，期末总资产不完整", unpriced.title()));
        }
        Ok(Self {
            flows: &report.flows,
            from: first.date,
            to: report.snapshot_date,
            worth: report.total(),
        })
    }

    pub fn days(&self) -> i64 {
        days_between(self.from, self.to)
    }

    pub fn net_inflow(&self) -> Money {
        self.flows.iter().map(|flow| flow.amount).sum()
    }

    /// The yearly rate at which the flows grow to the end value.
    pub fn xirr(&self) -> Result<f64, String> {
        let years = |flow: &CashFlow| days_between(flow.date, self.to) as f64 / YEAR_DAYS;
        let flows: Vec<_> = self.flows.iter().map(|it| (f64::from(it.amount), years(it))).collect();
        let exceeds = |growth: f64| {
            let grown = flows.iter().map(|(amount, years)| amount * (growth * years).exp());
            grown.sum::<f64>() > f64::from(self.worth)
        };
        let grid = (0..=GRID_STEPS)
            .map(|step| GROWTH_MAX * (2.0 * f64::from(step) / f64::from(GRID_STEPS) - 1.0));
        let sides: Vec<_> = grid.map(|growth| (growth, exceeds(growth))).collect();
        let mut crossings = sides.windows(2).filter(|pair| pair[0].1 != pair[1].1);
        match (crossings.next(), crossings.next()) {
            (Some(&[(mut low, side), (mut high, _)]), None) => {
                while high - low > 1e-13 {
                    let middle = low.midpoint(high);
                    *(if exceeds(middle) == side { &mut low } else { &mut high }) = middle;
                }
                Ok(low.exp_m1())
            }
            (Some(_), _) => Err("这组资金进出有不止一个内部收益率，无法给出一个".into()),
            (None, _) => Err("这组资金进出没有内部收益率，可能是时间太短".into()),
        }
    }

    /// Over the whole life, chained at each flow. What a deposit's own purchases make by the close
    /// counts on the sum with the deposit, or it would swamp a small balance.
    pub fn twr(&self) -> Result<f64, String> {
        let end =
            CashFlow { date: self.to, amount: Money::ZERO, worth: Some(self.worth), before: None };
        let (mut growth, mut start) = (1.0, Money::ZERO);
        for flow in self.flows.iter().chain([&end]) {
            let worth = flow.worth.ok_or_else(|| {
                format!("{} 有资金进出，却没有当天的估值，无法精确计算时间加权收益", flow.date)
            })?;
            growth *= match start.is_positive() {
                true => {
                    let before = flow.before.unwrap_or(worth - flow.amount);
                    let after = before + flow.amount;
                    let since = if after.is_positive() { ratio(worth, after) } else { 1.0 };
                    ratio(before, start) * since
                }
                false if flow.amount.is_positive() => ratio(worth, flow.amount),
                false => 1.0,
            };
            start = worth;
        }
        Ok(growth - 1.0)
    }

    /// `None` for less than a year, where a yearly rate would be a forecast.
    pub fn yearly(&self, whole: f64) -> Option<f64> {
        let years = self.days() as f64 / YEAR_DAYS;
        (years >= 1.0).then(|| (1.0 + whole).powf(years.recip()) - 1.0)
    }
}

fn ratio(later: Money, earlier: Money) -> f64 {
    f64::from(later) / f64::from(earlier)
}

fn days_between(from: Date, to: Date) -> i64 {
    to.duration_since(from).as_hours() / 24
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flows(rows: &[(&str, i64, i64)]) -> Vec<CashFlow> {
        let flow = |&(date, amount, worth): &(&str, i64, i64)| CashFlow {
            date: date.parse().unwrap(),
            amount: amount.into(),
            worth: (worth > 0).then(|| worth.into()),
            before: None,
        };
        rows.iter().map(flow).collect()
    }

    fn life<'a>(flows: &'a [CashFlow], to: &str, worth: i64) -> CashFlowHistory<'a> {
        CashFlowHistory { flows, from: flows[0].date, to: to.parse().unwrap(), worth: worth.into() }
    }

    fn percent(rate: f64) -> String {
        format!("{:.2}", rate * 100.0)
    }

    #[test]
    fn timing_can_give_the_two_returns_opposite_signs() {
        let flows = flows(&[
            ("2025-01-02", 100_000, 100_000),
            ("2025-07-01", 100_000, 220_000),
            ("2026-04-01", -30_000, 177_900),
        ]);
        let first_year = life(&flows[..2], "2025-12-31", 198_000);
        assert_eq!(
            [first_year.xirr(), first_year.twr()].map(|it| percent(it.unwrap())),
            ["-1.34", "8.00"]
        );
        let whole = life(&flows, "2026-10-16", 186_795);
        assert_eq!([whole.xirr(), whole.twr()].map(|it| percent(it.unwrap())), ["5.66", "19.07"]);
        assert_eq!((whole.days(), percent(whole.yearly(0.1907).unwrap())), (652, "10.26".into()));
    }

    #[test]
    fn a_missing_valuation_leaves_xirr_standing() {
        let flows = flows(&[("2024-01-02", 10_000, 10_000), ("2024-07-01", 5_000, 0)]);
        let life = life(&flows, "2025-01-02", 16_200);
        assert_eq!(format!("{:.6}", life.xirr().unwrap()), "0.095957");
        assert!(life.twr().unwrap_err().contains("2024-07-01"));
    }

    #[test]
    fn flows_with_two_rates_get_neither() {
        // 100 x² − 230 x + 132 is zero at both 10% and 20%.
        let flows =
            flows(&[("2021-01-01", 100, 0), ("2022-01-01", -230, 0), ("2023-01-01", 132, 0)]);
        assert!(life(&flows, "2023-01-01", 0).xirr().unwrap_err().contains("不止一个"));
    }
}
