//! What the tools found. A report is written from these values, and later checked against them.

use panqian_books::portfolio::PortfolioSummary;
use panqian_domain::ex_date::ExDate;
use panqian_domain::money::{Percent, Price};
use panqian_domain::quote::{Quote, Source, TradingState};
use panqian_domain::refusal::{Code, Refusal, Result};
use panqian_domain::series::Series;
use panqian_domain::symbol::{InstrumentKind, Symbol};
use panqian_domain::time::{Date, Moment};
use panqian_domain::user::RiskLevel;
use panqian_quant::signal::{self, Direction, Signal, Window};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::alert::Alert;

/// One instrument's signal, with the close that it rests on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SignalReading {
    pub symbol: Symbol,
    pub name: String,
    #[serde(flatten)]
    pub signal: Signal,
    /// 所用的最后一根日线的日期
    #[schemars(with = "String")]
    pub as_of: Date,
    pub close: Price,
    pub change_pct: Option<Percent>,
    /// 前一交易日的信号
    pub previous: Option<Previous>,
    /// true 表示数据落后于最近的交易日
    pub stale: bool,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Previous {
    pub score: u8,
    pub direction: Direction,
}

impl SignalReading {
    pub fn of(
        series: &Series,
        name: &str,
        window: Window,
        source: Source,
        stale: bool,
    ) -> Result<Self> {
        let before = series.without_last().and_then(|before| signal::score(&before, window).ok());
        Ok(Self {
            symbol: series.symbol(),
            name: name.to_owned(),
            signal: signal::score(series, window)?,
            as_of: series.last().date,
            close: series.last().close,
            change_pct: series.last_change(),
            previous: before.map(|was| Previous { score: was.score, direction: was.direction }),
            stale,
            source,
        })
    }

    /// Whether the newest bar turned the direction. A turn in old data is no news.
    pub fn has_turned(&self) -> bool {
        !self.stale && self.previous.is_some_and(|was| was.direction != self.signal.direction)
    }
}

/// An item of a list that has no answer. It leaves the others standing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Unavailable {
    /// 完整代码；未能识别时为原输入
    pub symbol: String,
    pub name: String,
    #[serde(flatten)]
    pub refusal: Refusal,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Signals {
    pub signals: Vec<SignalReading>,
    pub unavailable: Vec<Unavailable>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct IndexLevel {
    pub symbol: Symbol,
    pub name: String,
    pub price: Price,
    pub change_pct: Option<Percent>,
    pub as_of: Moment,
    pub stale: bool,
    pub source: Source,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MarketOverview {
    pub indices: Vec<IndexLevel>,
    /// 沪深300 的信号，代表大盘趋势
    pub trend: Option<SignalReading>,
    pub unavailable: Vec<Unavailable>,
}

impl MarketOverview {
    pub fn fresh_trend(&self) -> Option<&Signal> {
        self.trend.as_ref().filter(|trend| !trend.stale).map(|trend| &trend.signal)
    }

    /// A market folder need not hold every index, so one that it lacks is no news.
    pub fn missing(&self) -> impl Iterator<Item = &Unavailable> {
        self.unavailable.iter().filter(|index| index.refusal.code != Code::NoData)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExDateOutlook {
    /// Soonest first.
    pub coming: Vec<ComingExDate>,
    /// How many stocks' plans could not be had.
    pub unchecked: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ComingExDate {
    pub symbol: Symbol,
    pub name: String,
    pub plan: ExDate,
    pub source: Source,
    pub stale: bool,
}

/// Everything that one report may state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    /// The date of the newest close in it. Whatever has another date says so.
    pub as_of: Date,
    /// What the advice was weighed by.
    pub risk_level: RiskLevel,
    pub overview: MarketOverview,
    #[serde(flatten)]
    pub signals: Signals,
    /// Prices of the running session, for the reports that show them, and today's suspensions.
    pub quotes: Vec<Quote>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub portfolio: Option<PortfolioSummary>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ex_dates: Option<ExDateOutlook>,
    /// The alert that was met, as it stood then. The records of 0.1.0 lack it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alert: Option<Alert>,
    /// Whether time ran out while it was gathered. A fund's value may then be older than it need be.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub timed_out: bool,
}

/// How much of a report's data is behind or missing, for a reason that may pass.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lag {
    None,
    Holdings,
    /// Not one index is current.
    Market,
}

impl Unavailable {
    /// A coin's provider may be out of reach for good, as it is in all of the mainland.
    fn may_come(&self) -> bool {
        let code = self.refusal.code;
        (code.is_transient() || code == Code::AdjustmentUnavailable)
            && self
                .symbol
                .parse()
                .is_ok_and(|symbol: Symbol| symbol.kind() != InstrumentKind::Crypto)
    }
}

impl Evidence {
    pub fn lag(&self, needs_quotes: bool) -> Lag {
        let MarketOverview { indices, unavailable, .. } = &self.overview;
        let lacks_quote = |symbol| needs_quotes && self.quote(symbol).is_none_or(|it| it.stale);
        // Some funds publish days late, every day.
        let mut listed = self.signals.signals.iter().filter(|it| it.symbol.is_on_exchange());
        let is_expected = !indices.is_empty() || unavailable.iter().any(Unavailable::may_come);
        if is_expected && indices.iter().all(|index| index.stale) {
            Lag::Market
        } else if self.timed_out
            || listed.any(|it| it.stale || lacks_quote(it.symbol))
            || self.signals.unavailable.iter().any(Unavailable::may_come)
            // One index may be out of reach for long, and is not worth a late report. A file is soon whole.
            || unavailable.iter().any(|index| index.refusal.code == Code::BadMarketFile)
        {
            Lag::Holdings
        } else {
            Lag::None
        }
    }

    /// The holdings, and then the indices, that have no answer.
    pub fn failures(&self) -> impl Iterator<Item = &Unavailable> {
        self.signals.unavailable.iter().chain(&self.overview.unavailable)
    }

    pub fn has_prices(&self) -> bool {
        !(self.overview.indices.is_empty()
            && self.signals.signals.is_empty()
            && self.quotes.is_empty())
    }

    pub fn is_suspended(&self, symbol: Symbol) -> bool {
        self.quote(symbol).is_some_and(|quote| quote.state == TradingState::Suspended)
    }

    pub fn new(as_of: Date) -> Self {
        Self { as_of, ..Self::default() }
    }

    /// Of an instrument that is held or watched. Empty if it is not known.
    pub fn name(&self, symbol: Symbol) -> &str {
        let Signals { signals, unavailable } = &self.signals;
        let scored = signals.iter().filter(|it| it.symbol == symbol).map(|it| &it.name);
        let unscored = unavailable.iter().filter(|it| it.symbol == symbol.to_string());
        scored.chain(unscored.map(|it| &it.name)).next().map_or("", String::as_str)
    }

    pub fn quote(&self, symbol: Symbol) -> Option<&Quote> {
        self.quotes.iter().find(|quote| quote.symbol == symbol)
    }
}
