//! The market as a whole.

use std::sync::LazyLock;

use futures::future::join_all;
use panqian_domain::calendar::{BAR_FINAL, CLOSE, OPEN};
use panqian_domain::quote::Quote;
use panqian_domain::refusal::Result;
use panqian_domain::symbol::Symbol;
use panqian_domain::time::Moment;
use panqian_market::Depth;
use panqian_messages::evidence::{IndexLevel, MarketOverview, SignalReading};
use panqian_quant::signal::Window;

use super::MarketView;

pub static INDICES: LazyLock<[Symbol; 4]> = LazyLock::new(|| {
    ["000001.SH", "399001.SZ", "399006.SZ", "000300.SH"].map(|code| code.parse().expect("an index"))
});

impl MarketView<'_> {
    /// The running session if there is one, else the last close.
    pub async fn overview(&self) -> MarketOverview {
        let is_open = self.calendar().is_open(self.context.now.date()).unwrap_or(true);
        if !(is_open && (OPEN..BAR_FINAL).contains(&self.context.now.time())) {
            return self.overview_at_close().await;
        }
        let (found, trend) = futures::join!(self.quotes(&*INDICES), self.trend());
        let level = |quote: Quote| {
            let Quote { symbol, name, price, change_pct, as_of, stale, source, .. } = quote;
            IndexLevel { symbol, name, price, change_pct, as_of, stale, source }
        };
        MarketOverview {
            indices: found.quotes.into_iter().map(level).collect(),
            trend,
            unavailable: found.unavailable,
        }
    }

    pub async fn overview_at_close(&self) -> MarketOverview {
        let closes = join_all(INDICES.map(|index| self.last_close(index)));
        let (closes, trend) = futures::join!(closes, self.trend());
        let mut overview = MarketOverview { trend, ..MarketOverview::default() };
        for (index, close) in INDICES.into_iter().zip(closes) {
            match close {
                Ok(level) => overview.indices.push(level),
                Err(refusal) => overview.unavailable.push(self.unavailable(index, refusal).await),
            }
        }
        overview
    }

    async fn trend(&self) -> Option<SignalReading> {
        self.signal(Symbol::CSI_300, Window::default()).await.ok()
    }

    async fn last_close(&self, symbol: Symbol) -> Result<IndexLevel> {
        let history = self.market.history(symbol, Depth::Recent, &self.context).await?;
        let last = history.series.last();
        Ok(IndexLevel {
            symbol,
            name: self.name(symbol, &history.name).await,
            price: last.close,
            change_pct: history.series.last_change(),
            as_of: Moment::at(last.date, CLOSE),
            stale: self.calendar().days_behind(symbol, last.date, self.context.now) > 0,
            source: history.source,
        })
    }
}
