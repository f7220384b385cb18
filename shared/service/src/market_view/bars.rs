//! A stretch of daily bars, raw or adjusted.

use panqian_domain::quote::Source;
use panqian_domain::refusal::{Code, Result, invalid};
use panqian_domain::series::{Adjust, Bar};
use panqian_domain::symbol::Symbol;
use panqian_domain::time::{Date, add_days};
use panqian_market::{Depth, History};
use panqian_quant::backtest::InstrumentHistory;
use schemars::JsonSchema;
use serde::Serialize;

use super::MarketView;

/// Without a start date, so many bars come back, which keeps the answer small for a model.
const DEFAULT_BARS: usize = 30;

#[derive(Clone, Copy, Debug)]
pub struct BarRange {
    pub from: Option<Date>,
    pub to: Option<Date>,
    pub adjust: Adjust,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Bars {
    pub symbol: Symbol,
    pub name: String,
    pub adjust: Adjust,
    /// 复权基准日：这一天的价格保持不变
    #[schemars(with = "Option<String>")]
    pub adjust_base: Option<Date>,
    /// 已收盘的日线，从早到晚；停牌日没有日线
    pub bars: Vec<Bar>,
    /// 涨跌幅无法解释、数据存疑的日期
    #[schemars(with = "Vec<String>")]
    pub suspect_dates: Vec<Date>,
    /// 分红送转未经第二个来源核对的除权日
    #[schemars(with = "Vec<String>")]
    pub unconfirmed_dates: Vec<Date>,
    /// true 表示所要区间的最近交易日还没有日线
    pub stale: bool,
    pub source: Source,
}

impl MarketView<'_> {
    /// The whole history.
    pub async fn instrument_history(&self, symbol: Symbol) -> Result<InstrumentHistory> {
        let History { series, name, source } =
            self.market.history(symbol, Depth::Whole, &self.context).await?;
        Ok(InstrumentHistory { series, name: self.name(symbol, &name).await, source })
    }

    pub async fn bars(&self, symbol: Symbol, range: BarRange) -> Result<Bars> {
        let BarRange { from, to, adjust } = range;
        let to = to.unwrap_or(self.context.now.date());
        if from.is_some_and(|from| from > to) {
            return Err(invalid(format!("from 不能晚于 {to}")));
        }
        let start = from.unwrap_or(add_days(to, -2 * DEFAULT_BARS as i64));
        let depth =
            if adjust == Adjust::Backward { Depth::Whole } else { Depth::since(start, self.now()) };
        let history = self.market.history(symbol, depth, &self.context).await?;

        let series = &history.series;
        let (first, last) = (series.first().date, series.last().date);
        let end = series.bars().partition_point(|bar| bar.date <= to);
        let begin = match from {
            Some(from) => series.index_from(from),
            None => end.saturating_sub(DEFAULT_BARS),
        };
        if begin == end {
            let message = format!("{symbol} 在这段时间没有日线，取到的数据是 {first} 至 {last}");
            return Err(Code::NoData.because(message));
        }
        let mut bars = series.adjusted(adjust, begin)?;
        bars.truncate(end - begin);
        let shown_from = series.bars()[begin].date;
        let is_behind = self.calendar().days_behind(symbol, last, self.context.now) > 0;
        Ok(Bars {
            symbol,
            name: self.name(symbol, &history.name).await,
            adjust,
            adjust_base: match adjust {
                Adjust::None => None,
                Adjust::Forward => Some(last),
                Adjust::Backward => Some(first),
            },
            bars,
            suspect_dates: series.suspects(begin).take_while(|&day| day <= to).collect(),
            unconfirmed_dates: series.unconfirmed_after(shown_from).collect(),
            stale: is_behind && to > last,
            source: history.source,
        })
    }
}
