//! What a report rests on, and what should make its reader wary.

use std::collections::BTreeSet;

use panqian_domain::quote::Source;
use panqian_domain::refusal::Result;
use panqian_domain::rules::Commission;
use panqian_domain::time::add_days;
use rust_decimal::Decimal;

use super::Backtest;
use super::engine::{Attempt, ExecutedTrade, Run};
use super::panel::{Panel, SymbolBars};
use super::report::{FinalHolding, days_a_year};
use super::strategy::{Strategy, TradingPlan};

/// Fewer results than this say little about the next.
pub const SAMPLE_MIN: usize = 30;
const WARM_UP_BARS: usize = 250;
/// A fill above this share of its day's volume would have moved the price.
const VOLUME_SHARE_MAX: f64 = 0.1;
/// Longer than any holiday.
const GAP_DAYS: i64 = 12;
const NAMED_MAX: usize = 3;

pub fn title(panel: &Panel, strategy: &Strategy) -> String {
    let names =
        some_of(panel.symbols_bars.iter().map(|symbol_bars| symbol_bars.instrument.to_string()));
    format!("{names} {}", strategy.plan.name())
}

pub fn assumptions(panel: &Panel, strategy: &Strategy) -> Vec<String> {
    let symbol = strategy.symbols[0];
    let commission = strategy.costs.commission.unwrap_or_else(|| Commission::usual_for(symbol));
    let (rate, minimum) =
        ((commission.rate * Decimal::ONE_HUNDRED).normalize(), commission.minimum);
    let sources: BTreeSet<_> =
        panel.symbols_bars.iter().map(|symbol_bars| symbol_bars.source.to_string()).collect();
    let lines = [
        (true, "收盘时决策，下一个开盘价成交；止损止盈也按收盘价判断".to_owned()),
        (
            symbol.is_on_exchange(),
            "整手、T+1；开盘涨停不买、跌停不卖、停牌不成交；没买到的作废，没清掉的仓每日重试"
                .to_owned(),
        ),
        (
            true,
            format!("佣金 {rate}%，最低 {minimum}；滑点 {} 个基点", strategy.costs.slippage_bps),
        ),
        (
            strategy.symbols.iter().any(|symbol| symbol.is_stock()),
            "印花税和过户费按当日费率（2015 年 8 月前的过户费按 0.002%）；未扣红利税；\
             历史上的 ST 状态由现在的名称和一字板推断"
                .to_owned(),
        ),
        (
            symbol.is_on_exchange(),
            "规则看截至当日的前复权价，成交用不复权价；分红送转在除权日入账".to_owned(),
        ),
        (strategy.symbols.len() > 1, "资金共用：先卖后买，按标的的顺序分配".to_owned()),
        (
            matches!(strategy.plan, TradingPlan::Dca { .. }),
            "定投只计实际投入的钱；年化收益、回撤和夏普按时间加权".to_owned(),
        ),
        (true, format!("一年按 {} 天，无风险利率为 0，现金不计息", days_a_year(strategy))),
        (true, "标的是事后挑选的，有幸存者偏差；历史结果不代表未来，仅供参考".to_owned()),
        (true, format!("行情来源：{}", Vec::from_iter(sources).join("、"))),
    ];
    lines.into_iter().filter_map(|(applies, line)| applies.then_some(line)).collect()
}

pub fn warnings(
    test: &Backtest,
    run: &Run,
    holdings: &[FinalHolding],
    round_trips: usize,
    has_market: bool,
) -> Result<Vec<String>> {
    let Backtest { experiment, panel } = test;
    let (program, _) = experiment.compile()?;
    let (first, last) = (panel.days[0], panel.days[panel.days.len() - 1]);
    let has_rules = experiment.strategy.rules().is_some();
    let name = |symbol_bars: &SymbolBars| symbol_bars.instrument.to_string();
    let late = |symbol_bars: &&SymbolBars| {
        symbol_bars
            .day(symbol_bars.start)
            .is_none_or(|day| panel.days[day as usize] > add_days(first, GAP_DAYS))
    };
    let late = some_of(panel.symbols_bars.iter().filter(late).map(name));
    let stale = holdings.iter().filter(|holding| holding.as_of < last);
    let stale = some_of(stale.map(|holding| format!("{}（{}）", holding.symbol, holding.as_of)));
    let large = run.deals.iter().filter(|done| is_large(panel, done)).count();
    let is_cold =
        has_rules && panel.symbols_bars.iter().any(|symbol_bars| symbol_bars.start < WARM_UP_BARS);
    let falls_short = experiment.from.is_some_and(|from| add_days(from, GAP_DAYS) < first)
        || experiment.to.is_some_and(|to| add_days(last, GAP_DAYS) < to);
    let is_sample =
        panel.symbols_bars.iter().any(|symbol_bars| symbol_bars.source == Source::Sample);
    let lacks_actions = |symbol_bars: &&SymbolBars| {
        symbol_bars.source == Source::Folder
            && symbol_bars.instrument.symbol.is_on_exchange()
            && !symbol_bars.has_actions
    };
    let unpaid = some_of(panel.symbols_bars.iter().filter(lacks_actions).map(name));
    let unconfirmed = some_of(
        panel.symbols_bars.iter().filter(|symbol_bars| symbol_bars.has_unconfirmed).map(name),
    );
    let unaffordable = run.unaffordable();
    let invested = match &experiment.strategy.plan {
        TradingPlan::Rebalance { weights, .. } if !weights.is_empty() => weights.iter().sum(),
        _ => 100.0_f64,
    };
    let lines = [
        (is_sample, "用的是示例数据，不是真实行情".to_owned()),
        (
            run.deals.is_empty() && run.misses.is_empty(),
            "买入条件从未成立，没有任何交易".to_owned(),
        ),
        (run.deals.is_empty() && !run.misses.is_empty(), "所有委托都未能成交".to_owned()),
        (
            unaffordable > 0 && !run.deals.is_empty(),
            format!("{unaffordable} 次买入因为钱不够一手而作废，结果只反映买得起的那些时候"),
        ),
        (invested < 99.5, format!("权重合计 {invested:.0}%，其余留作现金")),
        (
            !unpaid.is_empty(),
            format!("行情目录的 actions.csv 里，{unpaid} 没有分红送转记录，按从未分红计算"),
        ),
        (
            !unconfirmed.is_empty(),
            format!("{unconfirmed} 有分红送转未经第二个来源核对，金额可能有出入"),
        ),
        (
            has_rules && (1..SAMPLE_MIN).contains(&round_trips),
            format!("只有 {round_trips} 次完整买卖，样本不足，胜率不可靠"),
        ),
        (falls_short, format!("行情只有 {first} 至 {last}，短于所要的区间")),
        (!late.is_empty(), format!("{late} 在开头一段没有行情")),
        (
            !stale.is_empty(),
            format!("{stale}期末停牌或没有数据，按最后的收盘价估值；若已退市，损失会更大"),
        ),
        (large > 0, format!("{large} 笔成交超过当日成交量的一成，实际很难按这个价格成交")),
        (is_cold, format!("起始日之前不足 {WARM_UP_BARS} 根日线，开头的指标可能没有值或不准")),
        (
            program.formulas().any(|formula| formula.skips_drawing()),
            "已忽略公式里的绘图和样式".to_owned(),
        ),
        (
            !has_market && experiment.strategy.currency() == "CNY",
            "取不到同期的沪深300，没有大盘对比".to_owned(),
        ),
    ];
    Ok(lines.into_iter().filter_map(|(applies, line)| applies.then_some(line)).collect())
}

fn is_large(panel: &Panel, done: &Attempt<ExecutedTrade>) -> bool {
    let (symbol_bars, date) =
        (&panel.symbols_bars[usize::from(done.symbol_bars)], panel.days[done.day as usize]);
    let (bars, shares) =
        (symbol_bars.columns.bars(), f64::from(symbol_bars.book.shares(done.result.deal.parts)));
    let volume = bars[bars.partition_point(|bar| bar.date < date)].volume;
    volume.is_some_and(|volume| shares > f64::from(volume) * VOLUME_SHARE_MAX)
}

fn some_of(names: impl Iterator<Item = String>) -> String {
    let names: Vec<_> = names.collect();
    match names.len() {
        0..=NAMED_MAX => names.join("、"),
        count => format!("{} 等 {count} 个标的", names[..NAMED_MAX].join("、")),
    }
}
