//! Regular investment: the advice, and how far a confirmed plan has really come.

use panqian_books::portfolio::dca::{Advice, Dealing, PlanLine};
use panqian_books::portfolio::{Group, Tag};
use panqian_domain::amount::Money;
use panqian_domain::refusal::{Code, Result};
use panqian_domain::symbol::Symbol;
use panqian_domain::time::{Date, Moment};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::paging::{Limit, List, Offset, PAGE_MAX, Paged, Paging};
use super::{Read, Sourced};
use crate::{Answered, Call, Request, UserId};

/// 最近一次的定投建议。它只是建议：不表示已经确认，更不表示已经买入。
#[derive(Deserialize, JsonSchema)]
pub struct GetDcaPlan {
    user_id: Option<UserId>,
    limit: Option<Limit>,
    offset: Option<Offset>,
}

#[derive(Serialize, JsonSchema)]
pub struct Advised {
    advice: Advice,
    caveats: Vec<String>,
}

impl Request for GetDcaPlan {
    const NAME: &str = "get_dca_plan";
    type Answer = Sourced<Paged<Advised>>;

    async fn run(self, call: &Call<'_>) -> Result<Answered<Self::Answer>> {
        let paging = Paging::new(self.limit, self.offset)?;
        let read = call.read_report(&self.user_id, &None).await?;
        let advice = read.report.advice.as_ref().ok_or_else(|| {
            Code::NoData.because("还没有定投建议。账户主人可以运行 panqian dca advise 预算")
        })?;
        let caveat = match read.report.cash.zip(read.report.investable_cash()) {
            Some((cash, _)) if cash.is_stale(read.today) => {
                Some(format!("现金余额停在 {}，无法判断够不够", cash.as_of))
            }
            Some((_, free)) if free < advice.total() => {
                Some(format!("账本里可投资的现金只有 {free} 元"))
            }
            _ => None,
        };
        let Advice { made_at, budget, method, lines: all } = advice;
        let left = *budget - advice.total();
        read.paged(
            paging,
            List { label: "建议的基金", len: all.len(), usual: PAGE_MAX },
            |page| {
                let advice = Advice { lines: page.of(all).to_vec(), ..advice.clone() };
                let mut lines =
                    vec![format!("{} 的定投建议，预算 {budget} 元，{method}：", made_at.date())];
                lines.extend(
                    advice
                        .lines
                        .iter()
                        .map(|it| format!("· {} {} {} 元", it.name, it.symbol, it.amount)),
                );
                lines.extend(left.is_positive().then(|| format!("余下 {left} 元没有分配")));
                lines.push("这只是建议。确认和成交的情况请查 get_execution_status".into());
                lines.extend(caveat.clone());
                Answered::new(Advised { advice, caveats: Vec::from_iter(caveat.clone()) }, lines)
            },
        )
    }
}

/// 定投计划的进度：建议多少、确认多少、账本里实际成交多少。只有 filled 是成交；确认或提交申购都不是。
#[derive(Deserialize, JsonSchema)]
pub struct GetExecutionStatus {
    user_id: Option<UserId>,
    limit: Option<Limit>,
    offset: Option<Offset>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    advised: Money,
    confirmed: Money,
    filled: Money,
    unfilled: Money,
    confirmed_at: Option<Moment>,
    applied_at: Option<Moment>,
    lines: Vec<LineProgress>,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct LineProgress {
    symbol: Symbol,
    name: String,
    confirmed: Money,
    filled: Money,
    /// planned、awaiting_confirmation、no_fill_recorded、partly_filled 或 filled
    status: &'static str,
    /// 按这一天的净值成交
    #[schemars(with = "Option<String>")]
    dealing_day: Option<Date>,
    #[schemars(with = "Option<String>")]
    confirmation_expected: Option<Date>,
}

fn progress(
    line: &PlanLine,
    filled: Money,
    dealing: Option<Dealing>,
    read: &Read,
) -> (LineProgress, String) {
    let (status, words) = match dealing {
        _ if filled >= line.amount => ("filled", "已全部成交".to_owned()),
        _ if filled.is_positive() => ("partly_filled", format!("只成交 {filled} 元")),
        Some(Dealing { day, confirmed_by }) if read.today <= confirmed_by => (
            "awaiting_confirmation",
            format!("尚未成交，将按 {day} 的净值计算，预计 {confirmed_by} 确认"),
        ),
        Some(Dealing { confirmed_by, .. }) => {
            ("no_fill_recorded", format!("应在 {confirmed_by} 确认，账本里还没有成交记录"))
        }
        None => ("planned", "账本里还没有成交记录".to_owned()),
    };
    let PlanLine { symbol, name, amount } = line.clone();
    let text = format!("· {name} {symbol} 计划 {amount} 元，{words}");
    let (dealing_day, confirmation_expected) = dealing.map(|it| (it.day, it.confirmed_by)).unzip();
    (
        LineProgress {
            symbol,
            name,
            confirmed: amount,
            filled,
            status,
            dealing_day,
            confirmation_expected,
        },
        text,
    )
}

impl Request for GetExecutionStatus {
    const NAME: &str = "get_execution_status";
    type Answer = Sourced<Paged<Progress>>;

    async fn run(self, call: &Call<'_>) -> Result<Answered<Self::Answer>> {
        let paging = Paging::new(self.limit, self.offset)?;
        let read = call.read_report(&self.user_id, &None).await?;
        let (report, execution) = (&read.report, read.report.execution.as_ref());
        let plan = execution.map(|execution| &execution.plan);
        let advised = plan.map(|plan| plan.advised).or(report.advice.as_ref().map(Advice::total));
        let advised =
            advised.ok_or_else(|| Code::NoData.because("还没有定投建议，也没有确认过的计划"))?;
        let applied_at = plan.and_then(|plan| plan.applied_at);
        let each = |(line, &filled): (&PlanLine, &Money)| {
            let security = line.symbol.into();
            let held = report.holdings.iter().find(|holding| holding.symbol == security);
            let group = held.map_or_else(|| Group::of(&security, &line.name), |held| held.category);
            let is_foreign = Tag::Foreign.fits(&security, &line.name, group);
            let applied = applied_at.filter(|_| security.is_open_fund());
            progress(
                line,
                filled,
                applied.and_then(|at| Dealing::of(at, is_foreign, call.market_view.calendar())),
                &read,
            )
        };
        let (lines, words): (Vec<_>, Vec<_>) =
            execution.iter().flat_map(|it| it.plan.lines.iter().zip(&it.filled)).map(each).unzip();
        let sum = |of: fn(&LineProgress) -> Money| lines.iter().map(of).sum::<Money>();
        let (confirmed, filled) = (sum(|it| it.confirmed), sum(|it| it.filled));
        let unfilled = sum(|it| (it.confirmed - it.filled).max(Money::ZERO));
        let confirmed_at = plan.map(|plan| plan.confirmed_at);
        let when = confirmed_at
            .map_or("还没有确认计划".to_owned(), |at| format!("{} 确认的计划", at.date()));
        let summary = format!(
            "{when}：建议 {advised} 元，确认 {confirmed} 元，成交 {filled} 元，未成交 {unfilled} 元"
        );
        read.paged(
            paging,
            List { label: "计划里的基金", len: lines.len(), usual: PAGE_MAX },
            |page| {
                let lines = page.of(&lines).to_vec();
                let progress = Progress {
                    advised,
                    confirmed,
                    filled,
                    unfilled,
                    confirmed_at,
                    applied_at,
                    lines,
                };
                Answered::new(progress, std::iter::once(&summary).chain(page.of(&words)).cloned())
            },
        )
    }
}
