//! A market made from whole series of bars, with everything after "now" hidden.

use std::sync::Arc;

use async_trait::async_trait;
use futures::StreamExt;
use panqian_domain::calendar::{CLOSE, OPEN};
use panqian_domain::directory::Directory;
use panqian_domain::quote::{Quote, Source, TradingState};
use panqian_domain::refusal::{Code, Refusal, Result};
use panqian_domain::rules::money_fund_refusal;
use panqian_domain::series::Series;
use panqian_domain::symbol::{InstrumentKind, Symbol};
use panqian_domain::time::{Date, Moment, add_days, time};
use panqian_market::datasets::FundIncome;
use panqian_market::{Dataset, DatasetRequest, Depth, History, Market, MarketContext, Origin};
use rust_decimal::Decimal;

/// Few enough that what is loaded is still in a bounded cache when it is read.
const AT_ONCE: usize = 16;

/// A money fund's income for 10,000 units on each day, oldest first.
pub type Income = Arc<[(Date, Decimal)]>;

pub trait Archive: Send + Sync + 'static {
    const ORIGIN: Origin;
    const SOURCE: Source;

    /// It has to reach as far as `now` if it can, and may reach further.
    fn stored(&self, symbol: Symbol, now: Moment) -> Result<Stored>;

    /// Does the slow part of a later call off this thread, so that many symbols load side by side.
    fn preload(&self, _symbol: Symbol) -> impl Future<Output = ()> + Send {
        async {}
    }

    fn directory(&self) -> Result<Arc<Directory>>;

    /// `None` for what is no money fund.
    fn income(&self, _fund: Symbol) -> Result<Option<Income>> {
        Ok(None)
    }

    /// Answers for each dataset of which it has records.
    fn provide(&self, _request: &mut DatasetRequest<'_>) {}

    fn into_market(self) -> Arc<dyn Market>
    where
        Self: Sized,
    {
        Arc::new(Replayed(self))
    }
}

#[derive(Clone)]
pub struct Stored {
    pub series: Series,
    /// The last day that the archive speaks for. A day up to it that has no bar was a suspension.
    pub covers: Date,
}

struct Replayed<A>(A);

#[async_trait]
impl<A: Archive> Market for Replayed<A> {
    fn origin(&self) -> Origin {
        A::ORIGIN
    }

    async fn quotes(&self, symbols: &[Symbol], context: &MarketContext) -> Vec<Result<Quote>> {
        let quote = |symbol| async move {
            self.0.preload(symbol).await;
            self.quote(symbol, context)
        };
        futures::stream::iter(symbols.to_vec()).map(quote).buffered(AT_ONCE).collect().await
    }

    async fn history(&self, symbol: Symbol, _: Depth, context: &MarketContext) -> Result<History> {
        self.0.preload(symbol).await;
        if self.0.income(symbol)?.is_some() {
            return Err(money_fund_refusal());
        }
        let last_final = context.calendar.last_final(symbol, context.now);
        let series = self.0.stored(symbol, context.now)?.series.through(last_final);
        Ok(History {
            series: series.ok_or_else(|| not_yet(last_final))?,
            name: String::new(),
            source: A::SOURCE,
        })
    }

    async fn directory(&self, _: Moment) -> Result<Arc<Directory>> {
        self.0.directory()
    }

    fn provide(&self, request: &mut DatasetRequest<'_>) {
        self.0.provide(request);
    }
}

impl<A: Archive> Replayed<A> {
    /// During the session the day's open, stamped now. Otherwise the last close.
    fn quote(&self, symbol: Symbol, context: &MarketContext) -> Result<Quote> {
        if let Some(days) = self.0.income(symbol)? {
            let published = days.iter().rfind(|day| FundIncome::known_from(day) <= context.now);
            let (day, income) = published.ok_or_else(|| not_yet(context.now.date()))?;
            let (name, dated) =
                (self.0.directory()?.instrument(symbol).name, Moment::at(*day, CLOSE));
            return Ok(Quote::of_money_fund(
                symbol,
                &name,
                [&income.to_string(), ""],
                dated,
                A::SOURCE,
            ));
        }
        let (now, Stored { series, covers }) = (context.now, self.0.stored(symbol, context.now)?);
        let (day, in_session) = match symbol.kind() {
            InstrumentKind::Crypto => (add_days(context.calendar.last_final(symbol, now), 1), true),
            InstrumentKind::OpenFund => (context.calendar.last_final(symbol, now), false),
            _ => {
                let day = context.calendar.last_traded(now).date();
                (day, day == now.date() && (OPEN..CLOSE).contains(&now.time()))
            }
        };
        let series = series.through(day).ok_or_else(|| not_yet(day))?;
        let index = series.bars().len() - 1;
        // A suspect move is no more fit to quote than to score.
        series.factors(index.saturating_sub(1))?;
        let (bar, reference) = (series.last(), series.reference(index));
        let name = self.0.directory()?.instrument(symbol).name;
        let at = |price, stamped| Quote::new(symbol, &name, price, stamped, A::SOURCE);

        let quote = if bar.date == day && in_session {
            Quote { open: Some(bar.open), ..at(bar.open, now).moved_from(reference) }
        } else if bar.date < day && day <= covers && symbol.is_on_exchange() {
            let stamped = if in_session { now } else { Moment::at(day, CLOSE) };
            Quote {
                state: TradingState::Suspended,
                ..at(bar.close, stamped).moved_from(Some(bar.close))
            }
        } else if symbol.is_on_exchange() {
            let (open, high, low) = (Some(bar.open), Some(bar.high), Some(bar.low));
            let close = at(bar.close, Moment::at(bar.date, CLOSE));
            Quote { open, high, low, volume: bar.volume, amount: bar.amount, ..close }
                .moved_from(reference)
        } else {
            // A crypto day ends at 08:00 on the next. A fund's value keeps only the date.
            let is_crypto = symbol.kind() == InstrumentKind::Crypto;
            at(bar.close, Moment::at(add_days(bar.date, is_crypto.into()), time(8, 0, 0, 0)))
                .moved_from(reference)
        };
        Ok(if series.may_be_unlimited() { quote.without_limits() } else { quote })
    }
}

fn not_yet(day: Date) -> Refusal {
    Code::NoData.because(format!("没有 {day} 或更早的行情"))
}
