//! The port to one source of live data, and the order in which sources are asked.

use std::fmt;

use async_trait::async_trait;
use panqian_domain::fund::FundHoldings;
use panqian_domain::instrument::Instrument;
use panqian_domain::quote::{Quote, Source};
use panqian_domain::refusal::Refusal;
use panqian_domain::series::{Action, Flaw};
use panqian_domain::symbol::{InstrumentKind, Symbol};
use panqian_domain::time::Date;
use serde::{Deserialize, Serialize};

use super::{History, Income};

pub type ProviderResult<T> = Result<T, ProviderError>;

#[derive(Clone, Debug, PartialEq)]
pub enum ProviderError {
    /// It has no such service, or the owner has not set it up.
    NotOffered,
    /// It answered properly that it has nothing.
    Unknown,
    /// It did not answer, or the answer cannot be trusted.
    Broken(String),
    /// An answer that no other provider could improve on.
    Settled(Refusal),
}

impl ProviderError {
    pub fn broken(why: impl fmt::Display) -> Self {
        Self::Broken(why.to_string())
    }
}

impl From<Flaw> for ProviderError {
    fn from(flaw: Flaw) -> Self {
        if flaw == Flaw::Empty { Self::Unknown } else { Self::broken(flaw) }
    }
}

impl fmt::Display for ProviderError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotOffered => f.write_str("未启用"),
            Self::Unknown => f.write_str("没有这项数据"),
            Self::Broken(why) => f.write_str(why),
            Self::Settled(refusal) => refusal.fmt(f),
        }
    }
}

/// The newest bars, counted both ways, since some providers page by row and some by date.
#[derive(Clone, Copy, Debug)]
pub struct BarSpan {
    pub rows: usize,
    pub since: Date,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SymbolList {
    Stocks,
    ListedFunds,
    OpenFunds,
}

impl SymbolList {
    pub const ALL: [Self; 3] = [Self::Stocks, Self::ListedFunds, Self::OpenFunds];
}

/// Whether it is a LOF or a REIT, whose price usually goes ex the session after its value does.
pub fn pays_a_session_late(fund: Symbol) -> bool {
    let prefixes = ["16", "18", "50"];
    fund.kind() == InstrumentKind::ListedFund
        && prefixes.iter().any(|it| fund.code().starts_with(it))
}

/// A provider checks that a reply is whole, sane and about the instrument asked for.
/// Whether it is fresh is for the caller, which has the calendar.
#[async_trait]
pub trait Provider: Send + Sync {
    fn source(&self) -> Source;

    /// Symbols that it does not know are left out. All are of one [`DataKind`].
    async fn quotes(&self, _symbols: &[Symbol]) -> ProviderResult<Vec<Quote>> {
        Err(ProviderError::NotOffered)
    }

    /// Raw bars, with their actions if the same reply holds all of them.
    async fn bars(&self, _symbol: Symbol, _span: BarSpan) -> ProviderResult<History> {
        Err(ProviderError::NotOffered)
    }

    /// Every action that there has been.
    async fn actions(&self, _symbol: Symbol) -> ProviderResult<Vec<Action>> {
        Err(ProviderError::NotOffered)
    }

    async fn fund_holdings(&self, _fund: Symbol) -> ProviderResult<FundHoldings> {
        Err(ProviderError::NotOffered)
    }

    async fn income(&self, _fund: Symbol) -> ProviderResult<Income> {
        Err(ProviderError::NotOffered)
    }

    async fn list(&self, _list: SymbolList) -> ProviderResult<Vec<Instrument>> {
        Err(ProviderError::NotOffered)
    }

    /// The first page of a list, which shows in one request whether the service answers.
    async fn list_start(&self, _list: SymbolList) -> ProviderResult<Vec<Instrument>> {
        Err(ProviderError::NotOffered)
    }

    /// Whether each day of the month that `day` is in is open. Empty until that is published.
    async fn month(&self, _day: Date) -> ProviderResult<Vec<(Date, bool)>> {
        Err(ProviderError::NotOffered)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DataKind {
    Quotes,
    /// One fund's value, with its purchase status.
    Nav,
    Navs,
    CryptoQuotes,
    Bars,
    NavHistory,
    CryptoBars,
    StockActions,
    FundActions,
    FundHoldings,
    ExchangeList,
    FundList,
    Calendar,
}

impl DataKind {
    pub fn quotes_of(symbol: Symbol) -> Self {
        match symbol.kind() {
            InstrumentKind::OpenFund => Self::Navs,
            InstrumentKind::Crypto => Self::CryptoQuotes,
            _ => Self::Quotes,
        }
    }

    pub fn bars_of(symbol: Symbol) -> Self {
        match symbol.kind() {
            InstrumentKind::OpenFund => Self::NavHistory,
            InstrumentKind::Crypto => Self::CryptoBars,
            _ => Self::Bars,
        }
    }

    pub fn actions_of(symbol: Symbol) -> Self {
        if symbol.is_stock() { Self::StockActions } else { Self::FundActions }
    }

    pub fn list_of(list: SymbolList) -> Self {
        if list == SymbolList::OpenFunds { Self::FundList } else { Self::ExchangeList }
    }

    /// Only Eastmoney knows a fund that has split.
    pub(super) fn has_one_full_provider(self) -> bool {
        matches!(self, Self::NavHistory | Self::FundActions)
    }

    /// `docs/market-data.md` gives the reasons.
    pub fn order(self) -> &'static [Source] {
        use Source::*;
        match self {
            Self::Quotes => &[Tencent, Sina, Eastmoney],
            Self::Nav => &[Eastmoney, Sina, Tencent],
            Self::Navs => &[Sina, Tencent, Eastmoney],
            Self::Bars => &[Tencent, Sina, Eastmoney, Tushare],
            Self::CryptoQuotes | Self::CryptoBars => &[Okx],
            Self::StockActions | Self::ExchangeList => &[Sina, Eastmoney],
            Self::NavHistory | Self::FundActions => &[Eastmoney, Sina],
            Self::FundHoldings | Self::FundList => &[Eastmoney],
            Self::Calendar => &[Szse],
        }
    }
}
