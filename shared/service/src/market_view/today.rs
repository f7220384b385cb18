//! An instrument's figures as they hold today, which its last quote and its bars may both predate.

use panqian_domain::limits::PriceLimits;
use panqian_domain::money::{Price, round_half_up};
use panqian_domain::quote::Quote;
use panqian_domain::refusal::{Code, Result};
use panqian_domain::rules::Lot;
use panqian_domain::series::{Adjust, Bar};
use panqian_domain::symbol::Symbol;
use panqian_domain::time::Date;
use panqian_market::Depth;
use rust_decimal::Decimal;

use super::{BarRange, Bars, MarketView};

/// As many as adjusted bars have.
const ADJUSTED_PLACES: u32 = 4;

#[derive(Clone, Copy, Debug)]
pub struct DayLimits {
    pub day: Date,
    /// The close before `day`, less what goes ex on it.
    pub reference: Price,
    pub limits: Option<PriceLimits>,
}

impl MarketView<'_> {
    /// Today's, or on a day without trading the next trading day's. `None` for what does not
    /// trade in shares, and where `quote` is too old to tell.
    pub async fn day_limits(&self, quote: &Quote) -> Option<DayLimits> {
        Lot::of(quote.symbol)?;
        let (today, quoted) = (self.now().date(), quote.as_of.date());
        if quoted == today {
            let (reference, limits) = (quote.prev_close?, quote.limits());
            return Some(DayLimits { day: today, reference, limits });
        }
        if quote.stale {
            return None;
        }
        let day = self.calendar().next(quoted)?;
        let history = self.market.history(quote.symbol, Depth::Recent, &self.context).await.ok();
        let ex_price =
            history.and_then(|it| it.series.price_after_actions(quote.price, quoted, day));
        let reference = ex_price.unwrap_or(quote.price);
        Some(DayLimits { day, reference, limits: quote.limits_on(day, reference) })
    }

    /// Bars to show beside `quote`: adjusted to its prices where that can be done, else raw.
    pub async fn bars_beside(
        &self,
        quote: Option<&Quote>,
        symbol: Symbol,
        from: Date,
    ) -> Result<Bars> {
        let range = |adjust| BarRange { from: Some(from), to: None, adjust };
        let mut found = match self.bars(symbol, range(Adjust::Forward)).await {
            Err(why) if matches!(why.code, Code::AdjustmentUnavailable | Code::SuspectData) => {
                return self.bars(symbol, range(Adjust::None)).await;
            }
            found => found?,
        };
        // Bars are adjusted to the last of them, and today's is not among them until the close.
        if let Some((quote, eve)) = quote.zip(found.bars.last())
            && let Some(ratio) = quote.ex_ratio(eve, self.calendar())
        {
            found.bars = found.bars.iter().filter_map(|bar| scaled(bar, ratio)).collect();
            found.adjust_base = Some(quote.as_of.date());
        }
        Ok(found)
    }
}

fn scaled(bar: &Bar, ratio: Decimal) -> Option<Bar> {
    let scale = |price: Price| Price::new(round_half_up(price.decimal() * ratio, ADJUSTED_PLACES));
    let [open, high, low, close] = [bar.open, bar.high, bar.low, bar.close].map(scale);
    Some(Bar { open: open?, high: high?, low: low?, close: close?, ..*bar })
}
