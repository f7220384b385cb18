//! Regular investment. Advice, the owner's plan and a fill are three records, and none implies the next.

use panqian_domain::amount::{Money, Shares};
use panqian_domain::calendar::{CLOSE, Calendar};
use panqian_domain::money::{Price, round_half_up};
use panqian_domain::refusal::{Code, Result, invalid};
use panqian_domain::symbol::Symbol;
use panqian_domain::time::{Date, Moment, add_days};
use rust_decimal::Decimal;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Group, Operation, PortfolioReport, Range, Security, StatementEntry};

/// A purchase later than this after its dealing day is not taken for the plan's.
const PLAN_DAYS: i64 = 25;

/// 只是建议：没有确认，也没有买入
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Advice {
    pub made_at: Moment,
    pub budget: Money,
    /// 金额是怎样分配的
    pub method: String,
    pub lines: Vec<PlanLine>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Line")]
pub struct PlanLine {
    pub symbol: Symbol,
    pub name: String,
    pub amount: Money,
}

/// What the owner has decided to buy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "Plan")]
pub struct InvestmentPlan {
    pub confirmed_at: Moment,
    /// 确认时的建议金额
    pub advised: Money,
    pub lines: Vec<PlanLine>,
    /// 向销售机构提交申购的时间
    pub applied_at: Option<Moment>,
}

/// A plan beside the purchases that the ledger really has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Execution")]
pub struct PlanExecution {
    pub plan: InvestmentPlan,
    /// 与 plan.lines 一一对应的成交金额
    pub filled: Vec<Money>,
}

/// When an application is priced, and when its shares should be confirmed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dealing {
    pub day: Date,
    pub confirmed_by: Date,
}

impl Advice {
    /// Splits `budget` by `parts`, in whole yuan. The largest line takes what rounding leaves.
    pub fn split(
        budget: Money,
        parts: Vec<PlanLine>,
        method: &str,
        made_at: Moment,
    ) -> Result<Self> {
        let whole: Money = parts.iter().map(|part| part.amount).sum();
        if !budget.is_positive() || parts.iter().any(|part| !part.amount.is_positive()) {
            return Err(invalid("预算和各只基金的比例都应大于 0"));
        }
        let share = |part: PlanLine| {
            let amount = budget.decimal() * part.amount.decimal() / whole.decimal();
            PlanLine { amount: Money::new(amount.floor()), ..part }
        };
        let mut lines: Vec<_> = parts.into_iter().map(share).collect();
        let left = budget - lines.iter().map(|line| line.amount).sum();
        let largest = lines.iter_mut().max_by_key(|line| line.amount);
        largest.ok_or_else(|| invalid("没有可以定投的基金"))?.amount += left;
        Ok(Self { made_at, budget, method: method.to_owned(), lines })
    }

    /// Gives the budget to the groups below the middle of their range, by how far below each is,
    /// and takes none past its top. A group's share goes to its largest fund: advice brings in no
    /// new product.
    pub fn toward_strategy(budget: Money, report: &PortfolioReport, now: Moment) -> Result<Self> {
        let refusal = |why| Code::NoData.because(format!("{why}。请用 --into 指定基金和比例"));
        if let Some(unpriced) = report.unpriced().next() {
            return Err(refusal(format!("{} 没有价格，各分组的占比不确定", unpriced.title())));
        }
        let ranges = report.strategy.iter().flat_map(|strategy| &strategy.ranges);
        let (total, ranked) = (report.total() + budget, report.ranked());
        let (mut parts, mut rooms, mut without_fund) = (Vec::new(), Vec::new(), Vec::new());
        for &Range { group, min, max } in ranges.filter(|range| range.group != Group::Cash) {
            let held = report.group_value(group);
            let amount = Money::new((min + max).share_of(total).decimal() / Decimal::TWO) - held;
            let fund = ranked.iter().find(|it| it.category == group && it.symbol.is_fund());
            match fund.and_then(|fund| Some((fund.symbol.symbol()?, fund.name.clone()))) {
                _ if !amount.is_positive() => {}
                Some((symbol, name)) => {
                    parts.push(PlanLine { symbol, name, amount });
                    rooms.push(Money::new((max.share_of(total) - held).decimal().floor()));
                }
                None => without_fund.push(group.label()),
            }
        }
        if parts.is_empty() {
            return Err(refusal("策略里没有低于目标区间中点、且已持有基金的分组".to_owned()));
        }
        let mut advice = Self::split(budget, parts, "按各分组低于目标区间中点的差额分配", now)?;
        for (line, room) in advice.lines.iter_mut().zip(rooms) {
            line.amount = line.amount.min(room);
        }
        if advice.total() < budget {
            advice.method += "，不超过区间上限";
        }
        if !without_fund.is_empty() {
            advice.method += &format!("（{}也偏低，但没有持有基金）", without_fund.join("、"));
        }
        Ok(advice)
    }

    /// Less than the budget where the strategy has no room for all of it.
    pub fn total(&self) -> Money {
        self.lines.iter().map(|line| line.amount).sum()
    }
}

impl PlanExecution {
    pub(super) fn of<'a>(
        plan: InvestmentPlan,
        entries: impl Iterator<Item = &'a StatementEntry>,
        calendar: &Calendar,
    ) -> Self {
        let from = plan.applied_at.unwrap_or(plan.confirmed_at).date();
        let dealing = plan.applied_at.and_then(|at| Dealing::of(at, false, calendar));
        let dealt = dealing.map_or(from, |dealing| dealing.day);
        let days = from..=add_days(from, PLAN_DAYS);
        let bought: Vec<_> = entries
            .filter(|it| it.operation == Operation::Buy && days.contains(&it.date))
            .collect();
        let filled = |line: &PlanLine| {
            let security = Security::from(line.symbol);
            // A fund's shares that are confirmed by the dealing day were applied for earlier.
            let is_own = |it: &&&StatementEntry| {
                it.security.as_ref() == Some(&security)
                    && (it.date > dealt || !security.is_open_fund())
            };
            bought.iter().filter(is_own).map(|entry| -entry.cash).sum()
        };
        Self { filled: plan.lines.iter().map(filled).collect(), plan }
    }
}

impl Dealing {
    /// `None` where the calendar does not reach.
    pub fn of(applied: Moment, is_foreign: bool, calendar: &Calendar) -> Option<Self> {
        let is_in_time = applied.time() < CLOSE && calendar.is_open(applied.date()).ok()?;
        let day = if is_in_time { applied.date() } else { calendar.next(applied.date())? };
        let next = calendar.next(day)?;
        Some(Self { day, confirmed_by: if is_foreign { calendar.next(next)? } else { next } })
    }
}

/// The units and the fee that `amount` comes to. A fund's fee is a share of what is left to invest.
pub fn purchase(amount: Money, fee_rate: Decimal, nav: Price) -> (Shares, Money) {
    let net = Money::new(amount.decimal() / (Decimal::ONE + fee_rate));
    (Shares::new(round_half_up(net.decimal() / nav.decimal(), 2)), amount - net)
}

#[cfg(test)]
mod tests {
    use panqian_domain::fixtures::{moment, price};
    use rust_decimal::dec;

    use super::*;

    #[test]
    fn the_cut_off_and_a_holiday_move_the_dealing_day() {
        let check = |applied, is_foreign, expected: &str| {
            let dealing = Dealing::of(moment(applied), is_foreign, &Calendar::default()).unwrap();
            assert_eq!(format!("{} {}", dealing.day, dealing.confirmed_by), expected);
        };
        check("2026-09-30 14:59", false, "2026-09-30 2026-10-08");
        check("2026-09-30 15:05", false, "2026-10-08 2026-10-09");
        check("2026-09-30 15:05", true, "2026-10-08 2026-10-12");
    }

    #[test]
    fn a_purchase_pays_its_fee_on_the_net_amount() {
        let check = |amount: i64, nav, expected: &str| {
            let (units, fee) = purchase(amount.into(), dec!(0.0012), price(nav));
            assert_eq!(format!("{units} {fee}"), expected);
        };
        check(1_500, "1.48", "1012.3 1.80");
        check(100, "11.8", "8.46 0.12");
    }
}
