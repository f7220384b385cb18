//! Signals, for instruments and for the market as a whole.

use std::collections::BTreeSet;

use panqian_domain::refusal::{Refusal, Result};
use panqian_messages::evidence::{MarketOverview, SignalReading, Signals};
use panqian_messages::report::{overview_lines, reading_heading};
use panqian_quant::signal::Window;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Answered, Call, Request};

/// 一个标的的技术面信号：0 至 100 的评分，70 及以上为 buy，30 及以下为 sell，其余为 hold。
/// 只用已收盘的复权日线。评分不是上涨的概率，转述时不要改动数字。
/// 停牌、历史不足或货币基金没有评分，会说明原因。
#[derive(Deserialize, JsonSchema)]
pub struct GetSymbolSignal {
    /// 代码或名称，如 600519、贵州茅台
    symbol: String,
    /// 分析窗口：1d、5d 或 20d（默认，与早报一致）
    #[serde(default)]
    window: Window,
}

impl Request for GetSymbolSignal {
    const NAME: &str = "get_symbol_signal";
    type Answer = SignalReading;

    async fn run(self, call: &Call<'_>) -> Result<Answered<SignalReading>> {
        let resolved = call.market_view.resolve(&self.symbol).await?;
        let reading =
            call.market_view.signal(resolved.instrument.symbol, self.window).await.map_err(
                |refusal| Refusal {
                    message: format!("{}：{refusal}", resolved.instrument),
                    ..refusal
                },
            )?;
        let lines = std::iter::once(describe(&reading)).chain(resolved.note());
        Ok(Answered::new(reading, lines))
    }
}

/// 多个标的的技术面信号，口径与 get_symbol_signal 相同。没有评分的列在 unavailable 中，不影响其余。
#[derive(Deserialize, JsonSchema)]
pub struct GetSignal {
    /// 代码或名称，最多 100 个
    symbols: Vec<String>,
    /// 分析窗口：1d、5d 或 20d（默认，与早报一致）
    #[serde(default)]
    window: Window,
}

impl Request for GetSignal {
    const NAME: &str = "get_signal";
    type Answer = Signals;

    async fn run(self, call: &Call<'_>) -> Result<Answered<Signals>> {
        let picks = call.picks(&self.symbols).await?;
        let mut found = call.market_view.signals(&picks.symbols, self.window).await;
        found.unavailable.extend(picks.unresolved);
        let (lines, unavailable) =
            (found.signals.iter().map(describe).collect(), found.unavailable.clone());
        Ok(Answered::of_list(found, lines, &unavailable, picks.notes))
    }
}

fn describe(reading: &SignalReading) -> String {
    let SignalReading { symbol, signal, as_of, source, .. } = reading;
    format!(
        "{}（{}日窗口）\n{}，{}，{}\n{as_of} 收于 {}{}，来源：{source}",
        reading_heading(reading),
        signal.window.days(),
        signal.reasons.trend,
        signal.reasons.momentum,
        signal.reasons.volatility,
        symbol.show(reading.close),
        if reading.stale { "，数据滞后" } else { "" },
    )
}

/// 主要指数的点位和涨跌幅，以及以沪深300 衡量的大盘趋势。盘中为最新点位，其余时间为最近的收盘。
#[derive(Deserialize, JsonSchema)]
pub struct GetMarketOverview {}

impl Request for GetMarketOverview {
    const NAME: &str = "get_market_overview";
    type Answer = MarketOverview;

    async fn run(self, call: &Call<'_>) -> Result<Answered<MarketOverview>> {
        let overview = call.market_view.overview().await;
        if let ([], [failure, ..]) = (&overview.indices[..], &overview.unavailable[..]) {
            return Err(failure.refusal.clone());
        }
        let sources: BTreeSet<_> =
            overview.indices.iter().map(|index| index.source.to_string()).collect();
        let mut lines = overview_lines(&overview, None);
        lines.push(format!("来源：{}", Vec::from_iter(sources).join("、")));
        Ok(Answered::new(overview, lines))
    }
}
