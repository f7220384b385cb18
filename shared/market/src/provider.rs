//! The port to one source of live data, and the order in which sources are asked.

use async_trait::async_trait;
use panqian_domain::instrument::Instrument;
use panqian_domain::quote::{Quote, Source};
use panqian_domain::series::Action;
use panqian_domain::symbol::{InstrumentKind, Symbol};
use panqian_domain::time::Date;
use serde::{Deserialize, Serialize};

use crate::fetch::Fetcher;
use crate::{History, ProviderError, ProviderResult};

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

    /// What the datasets' parsers send their requests with.
    fn fetcher(&self) -> &Fetcher;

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

/// What is batched, merged or paged in its own way. Anything else is a [`Dataset`](crate::Dataset).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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

    /// Its name in `doctor` and the log, and its sources. `docs/market-data.md` explains their order.
    pub(crate) fn name_and_sources(self) -> (&'static str, &'static [Source]) {
        use Source::*;
        match self {
            Self::Quotes => ("quotes", &[Tencent, Sina, Eastmoney]),
            Self::Nav => ("nav", &[Eastmoney, Sina, Tencent]),
            Self::Navs => ("navs", &[Sina, Tencent, Eastmoney]),
            Self::CryptoQuotes => ("crypto_quotes", &[Okx]),
            Self::Bars => ("bars", &[Tencent, Sina, Eastmoney, Tushare]),
            Self::NavHistory => ("nav_history", &[Eastmoney, Sina]),
            Self::CryptoBars => ("crypto_bars", &[Okx]),
            Self::StockActions => ("stock_actions", &[Sina, Eastmoney]),
            Self::FundActions => ("fund_actions", &[Eastmoney, Sina]),
            Self::ExchangeList => ("exchange_list", &[Sina, Eastmoney]),
            Self::FundList => ("fund_list", &[Eastmoney]),
            Self::Calendar => ("calendar", &[Szse]),
        }
    }
}
