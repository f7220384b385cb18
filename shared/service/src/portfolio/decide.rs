//! What the owner decides: groups, a strategy, advice and a plan.

use panqian_books::portfolio::dca::{Advice, InvestmentPlan, PlanLine};
use panqian_books::portfolio::{AllocationStrategy, Group, Range, Security};
use panqian_domain::amount::Money;
use panqian_domain::instrument::Instrument;
use panqian_domain::refusal::{Code, Result, invalid};
use panqian_domain::time::{DAY, Moment};
use panqian_domain::user::Handle;

use super::books::Books;
use super::{Portfolios, Published};
use crate::market_view::MARKET_TIMEOUT;

pub const DCA_LINES_MAX: usize = 50;
const AMENDABLE: i64 = 7 * DAY;

impl Portfolios {
    /// `None` gives the holding its usual group back.
    pub async fn set_group(
        &self,
        user: &Handle,
        holding: &str,
        group: Option<Group>,
    ) -> Result<Published> {
        let (report, market_view) =
            (self.report(user, None).await?.report, self.markets.view(MARKET_TIMEOUT).await?);
        let security = market_view.holding(&report, holding).await?.symbol.clone();
        let assign = |books: &mut Books| {
            match group {
                Some(group) => books.ledger.groups.insert(security.clone(), group),
                None => books.ledger.groups.remove(&security),
            };
            Ok(())
        };
        Ok(self.amend_and_publish(user, assign).await?.1)
    }

    pub async fn confirm_strategy(
        &self,
        user: &Handle,
        ranges: Vec<Range>,
        cash_reserve: Money,
    ) -> Result<Published> {
        let confirm = |books: &mut Books| {
            let strategy_id = format!("strategy-{}", books.ledger.revision + 1);
            let strategy = AllocationStrategy { strategy_id, ranges: ranges.clone(), cash_reserve };
            strategy.check().map(|()| books.ledger.strategy = Some(strategy))
        };
        Ok(self.amend_and_publish(user, confirm).await?.1)
    }

    /// Splits `budget` in the ratios of `into`, or else towards the strategy.
    pub async fn advise_dca(
        &self,
        user: &Handle,
        budget: Money,
        into: &[(String, Money)],
    ) -> Result<Published> {
        let advice = match into {
            [] => Advice::toward_strategy(
                budget,
                &self.report(user, None).await?.report,
                self.clock.now(),
            )?,
            _ => Advice::split(
                budget,
                self.dca_lines(user, into).await?,
                "按指定的比例分配",
                self.clock.now(),
            )?,
        };
        Ok(self
            .amend_and_publish(user, |books| Ok(books.ledger.advice.replace(advice.clone())))
            .await?
            .1)
    }

    /// Confirms the advice, with `changes` to its amounts. An amount of zero drops a line.
    /// Changes and a time of applying go into a recent plan, until it is applied for or bought.
    pub async fn confirm_plan(
        &self,
        user: &Handle,
        changes: &[(String, Money)],
        applied_at: Option<Moment>,
    ) -> Result<Published> {
        let (changes, now) = (self.dca_lines(user, changes).await?, self.clock.now());
        if applied_at > Some(now) {
            return Err(invalid("申购时间不能晚于现在"));
        }
        let execution = self.latest_report(user).await?.and_then(|it| it.report.execution);
        let has_fills = execution.is_some_and(|it| it.filled.iter().any(|sum| sum.is_positive()));
        let confirm = |books: &mut Books| {
            let advice = books.ledger.advice.as_ref();
            let advised = advice.map(Advice::total).unwrap_or_default();
            let is_amended = |plan: &&InvestmentPlan| {
                let is_of_advice = advice.is_none_or(|advice| advice.made_at <= plan.confirmed_at);
                let is_open = is_of_advice && plan.advised == advised && plan.applied_at.is_none();
                let is_recent = now.since(plan.confirmed_at) <= AMENDABLE;
                is_open && is_recent && !has_fills && (applied_at.is_some() || !changes.is_empty())
            };
            let plan = books.ledger.plan.as_ref().filter(is_amended);
            let kept = plan.map(|plan| &plan.lines).or(advice.map(|advice| &advice.lines));
            let kept = kept
                .into_iter()
                .flatten()
                .filter(|line| changes.iter().all(|change| change.symbol != line.symbol));
            let lines: Vec<_> = changes
                .iter()
                .chain(kept)
                .filter(|line| line.amount.is_positive())
                .cloned()
                .collect();
            if lines.is_empty() {
                return Err(
                    Code::NotFound.because("没有可以确认的内容。请先生成建议，或写出基金和金额")
                );
            }
            Ok(books.ledger.plan.replace(InvestmentPlan {
                confirmed_at: now,
                advised,
                lines,
                applied_at,
            }))
        };
        Ok(self.amend_and_publish(user, confirm).await?.1)
    }

    async fn dca_lines(&self, user: &Handle, typed: &[(String, Money)]) -> Result<Vec<PlanLine>> {
        let mut lines = Vec::<PlanLine>::new();
        for (query, amount) in typed {
            let Instrument { symbol, name } = self.own_instrument(user, query).await?;
            if !Security::from(symbol).is_fund() {
                return Err(invalid(format!(
                    "{name} {symbol} 不是基金；场外基金请写成 {}.OF",
                    symbol.code()
                )));
            }
            if *amount < Money::ZERO
                || lines.len() >= DCA_LINES_MAX
                || lines.iter().any(|line| line.symbol == symbol)
            {
                return Err(invalid(format!(
                    "最多 {DCA_LINES_MAX} 只基金，每只写一次，金额不能是负数"
                )));
            }
            lines.push(PlanLine { symbol, name, amount: *amount });
        }
        Ok(lines)
    }
}
