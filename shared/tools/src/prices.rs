//! Quotes and daily bars.

use panqian_domain::quote::{Quote, TradingState};
use panqian_domain::refusal::Result;
use panqian_domain::series::{Adjust, Bar};
use panqian_domain::time::parse_date;
use panqian_messages::report::quote_line;
use panqian_service::market_view::{BarRange, Bars, Quotes};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Answered, Call, Request};

/// The text block lists no more of the newest bars than this.
const BARS_IN_TEXT: usize = 30;

/// 最新价格、涨跌幅、涨跌停价和交易状态；场外基金给出已公布的净值。
/// 盘中价格最多缓存 5 分钟。转述时请带上 as_of；stale 为 true 的不是最新价格。
#[derive(Deserialize, JsonSchema)]
pub struct GetQuote {
    /// 代码或名称，最多 100 个，如 600519、贵州茅台、110011.OF。名称有歧义时返回候选
    symbols: Vec<String>,
}

impl Request for GetQuote {
    const NAME: &str = "get_quote";
    type Answer = Quotes;

    async fn run(self, call: &Call<'_>) -> Result<Answered<Quotes>> {
        let picks = call.picks(&self.symbols).await?;
        let mut found = call.market_view.quotes(&picks.symbols).await;
        found.unavailable.extend(picks.unresolved);
        let (lines, unavailable) =
            (found.quotes.iter().map(describe).collect(), found.unavailable.clone());
        Ok(Answered::of_list(found, lines, &unavailable, picks.notes))
    }
}

fn describe(quote: &Quote) -> String {
    let remarks = [
        (quote.state == TradingState::Suspended).then(|| "停牌中".to_owned()),
        (quote.limit_up == Some(quote.price)).then(|| "涨停".to_owned()),
        (quote.limit_down == Some(quote.price)).then(|| "跌停".to_owned()),
        quote.premium_pct.map(|premium| format!("溢价率 {premium}")),
        quote.income_per_10k.map(|income| format!("每万份收益 {income} 元")),
        quote.purchase_status.clone(),
        Some(format!("来源：{}", quote.source)),
    ];
    let remarks: Vec<_> = remarks.into_iter().flatten().collect();
    format!("{} {} {}，{}", quote.name, quote.symbol, quote_line(quote), remarks.join("，"))
        .trim_start()
        .to_owned()
}

/// 已收盘的日线；场外基金为每日净值。不含当天未收盘的行情。计算区间涨跌幅请用复权价格。
#[derive(Deserialize, JsonSchema)]
pub struct GetBars {
    /// 代码或名称，如 600519、贵州茅台
    symbol: String,
    /// 起始日期（含），如 2026-07-01。不填则取最近 30 根
    from: Option<String>,
    /// 结束日期（含），默认今天
    to: Option<String>,
    /// none 不复权（默认）、forward 前复权、backward 后复权
    #[serde(default)]
    adjust: Adjust,
}

impl Request for GetBars {
    const NAME: &str = "get_bars";
    type Answer = Bars;

    async fn run(self, call: &Call<'_>) -> Result<Answered<Bars>> {
        let [from, to] = [self.from, self.to].map(|day| day.as_deref().map(parse_date).transpose());
        let range = BarRange { from: from?, to: to?, adjust: self.adjust };
        let resolved = call.market_view.resolve(&self.symbol).await?;
        let found = call.market_view.bars(resolved.instrument.symbol, range).await?;

        let adjust = match found.adjust {
            Adjust::None => "不复权",
            Adjust::Forward => "前复权",
            Adjust::Backward => "后复权",
        };
        let (count, shown) = (found.bars.len(), found.bars.len().min(BARS_IN_TEXT));
        let row = |bar: &Bar| {
            let prices =
                [bar.open, bar.high, bar.low, bar.close].map(|price| found.symbol.show(price));
            format!("{} {}", bar.date, prices.join(" "))
        };
        let mut lines = vec![
            format!(
                "{} {} {adjust}日线共 {count} 根（来源：{}）",
                found.name, found.symbol, found.source
            ),
            format!("最后 {shown} 根：日期 开 高 低 收"),
        ];
        lines.extend(found.bars[count - shown..].iter().map(row));
        lines.extend(
            found.suspect_dates.iter().map(|day| format!("{day} 的涨跌幅无法解释，数据存疑")),
        );
        let unconfirmed = found.unconfirmed_dates.iter().filter(|_| found.adjust != Adjust::None);
        lines.extend(unconfirmed.map(|day| format!("{day} 的分红送转未经核对，复权价可能有出入")));
        lines.extend(found.stale.then(|| "最近的交易日没有日线：停牌或数据滞后".to_owned()));
        lines.extend(resolved.note());
        Ok(Answered::new(found, lines))
    }
}
