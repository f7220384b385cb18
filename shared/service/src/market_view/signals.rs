//! Signals, and the cases that get a reason in place of a score.

use futures::StreamExt;
use panqian_domain::quote::TradingState;
use panqian_domain::refusal::{Code, Result};
use panqian_domain::rules::{is_money_fund, money_fund_refusal};
use panqian_domain::symbol::Symbol;
use panqian_domain::time::{Date, add_days};
use panqian_market::Depth;
use panqian_messages::evidence::{SignalReading, Signals};
use panqian_quant::formula::Columns;
use panqian_quant::signal::{self, Window};
use tokio::time::Instant;

use super::{MarketView, listed};

/// Data that is further behind than this many trading days is not scored at all.
const DAYS_BEHIND_MAX: usize = 5;
const AT_ONCE: usize = 32;

impl MarketView<'_> {
    pub async fn signal(&self, symbol: Symbol, window: Window) -> Result<SignalReading> {
        if is_money_fund(symbol, "") {
            return Err(money_fund_refusal());
        }
        let history = self.market.history(symbol, Depth::Recent, &self.context).await?;
        let name = self.name(symbol, &history.name).await;
        if is_money_fund(symbol, &name) {
            return Err(money_fund_refusal());
        }
        let last = history.series.last().date;
        let behind = self.calendar().days_behind(symbol, last, self.context.now);
        // Bars alone cannot tell a suspension from a feed that has stopped. A quote can.
        if behind > 0
            && symbol.is_on_exchange()
            && let Some(Ok(quote)) = self.market.quotes(&[symbol], &self.context).await.pop()
            && listed(quote)?.state == TradingState::Suspended
        {
            return Err(Code::Suspended.because(format!("停牌中，最后交易日为 {last}，不作评分")));
        }
        if behind > DAYS_BEHIND_MAX {
            let message = format!("数据停在 {last}，可能已停牌或数据未更新，不作评分");
            return Err(Code::StaleData.because(message));
        }
        SignalReading::of(&history.series, &name, window, history.source, behind > 0)
    }

    /// Loads what a signal will need.
    pub async fn prefetch(&self, symbol: Symbol) {
        self.market.prefetch(symbol, &self.context).await;
    }

    pub fn is_out_of_time(&self) -> bool {
        Instant::now() >= self.context.deadline
    }

    /// The score at each close from `from` on, oldest first. A day that has none is left out.
    pub async fn scores(
        &self,
        symbol: Symbol,
        window: Window,
        from: Date,
    ) -> Result<Vec<(Date, u8)>> {
        let depth = Depth::since(add_days(from, -(window.lookback() as i64) * 3 / 2), self.now());
        let history = self.market.history(symbol, depth, &self.context).await?;
        if is_money_fund(symbol, &self.name(symbol, &history.name).await) {
            return Ok(Vec::new());
        }
        let columns = Columns::new(&history.series, history.series.bars().len())?;
        let scores = columns.bars().iter().zip(signal::scores(columns.closes(), window));
        let wanted = scores.filter(|(bar, _)| bar.date >= from);
        Ok(wanted.filter_map(|(bar, score)| Some((bar.date, score?))).collect())
    }

    pub async fn signals(&self, symbols: &[Symbol], window: Window) -> Signals {
        let read = |symbol| async move { (symbol, self.signal(symbol, window).await) };
        let readings: Vec<_> =
            futures::stream::iter(symbols.to_vec()).map(read).buffered(AT_ONCE).collect().await;
        let mut found = Signals::default();
        for (symbol, reading) in readings {
            match reading {
                Ok(reading) => found.signals.push(reading),
                Err(refusal) => found.unavailable.push(self.unavailable(symbol, refusal).await),
            }
        }
        found
    }
}
