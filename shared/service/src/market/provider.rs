//! The port to one source of live data, and the order in which sources are asked.

use std::fmt;

use async_trait::async_trait;
use panqian_domain::directory::Instrument;
use panqian_domain::fund::FundHoldings;
use panqian_domain::quote::{Quote, Source};
use panqian_domain::refusal::Refusal;
use panqian_domain::series::{Action, Flaw};
use panqian_domain::symbol::{Kind, Symbol};
use panqian_domain::time::Date;
use serde::{Deserialize, Serialize};

use super::{History, Income};

pub type Reply<T> = Result<T, Miss>;

#[derive(Clone, Debug, PartialEq)]
pub enum Miss {
    /// It has no such service, or the owner has not set it up.
    NotOffered,
    /// It answered properly that it has nothing.
    Unknown,
    /// It did not answer, or the answer cannot be trusted.
    Broken(String),
    /// An answer that no other provider could improve on.
    Settled(Refusal),
}

impl Miss {
    pub fn broken(why: impl fmt::Display) -> Self {
        Self::Broken(why.to_string())
    }
}

impl From<Flaw> for Miss {
    fn from(flaw: Flaw) -> Self {
        if flaw == Flaw::Empty { Self::Unknown } else { Self::broken(flaw) }
    }
}

impl fmt::Display for Miss {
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
pub struct Span {
    pub rows: usize,
    pub since: Date,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum List {
    Stocks,
    ListedFunds,
    OpenFunds,
}

impl List {
    pub const ALL: [Self; 3] = [Self::Stocks, Self::ListedFunds, Self::OpenFunds];
}

/// Whether it is a LOF or a REIT, whose price usually goes ex the session after its value does.
pub fn pays_a_session_late(fund: Symbol) -> bool {
    let prefixes = ["16", "18", "50"];
    fund.kind() == Kind::ListedFund && prefixes.iter().any(|it| fund.code().starts_with(it))
}

/// A provider checks that a reply is whole, sane and about the instrument asked for.
/// Whether it is fresh is for the caller, which has the calendar.
#[async_trait]
pub trait Provider: Send + Sync {
    fn source(&self) -> Source;

    /// Symbols that it does not know are left out. All are of one [`Need`].
    async fn quotes(&self, _symbols: &[Symbol]) -> Reply<Vec<Quote>> {
        Err(Miss::NotOffered)
    }

    /// Raw bars, with their actions if the same reply holds all of them.
    async fn bars(&self, _symbol: Symbol, _span: Span) -> Reply<History> {
        Err(Miss::NotOffered)
    }

    /// Every action that there has been.
    async fn actions(&self, _symbol: Symbol) -> Reply<Vec<Action>> {
        Err(Miss::NotOffered)
    }

    async fn fund_holdings(&self, _fund: Symbol) -> Reply<FundHoldings> {
        Err(Miss::NotOffered)
    }

    async fn income(&self, _fund: Symbol) -> Reply<Income> {
        Err(Miss::NotOffered)
    }

    async fn list(&self, _list: List) -> Reply<Vec<Instrument>> {
        Err(Miss::NotOffered)
    }

    /// The first page of a list, which shows in one request whether the service answers.
    async fn list_start(&self, _list: List) -> Reply<Vec<Instrument>> {
        Err(Miss::NotOffered)
    }

    /// Whether each day of the month that `day` is in is open. Empty until that is published.
    async fn month(&self, _day: Date) -> Reply<Vec<(Date, bool)>> {
        Err(Miss::NotOffered)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Need {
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

impl Need {
    pub fn quotes_of(symbol: Symbol) -> Self {
        match symbol.kind() {
            Kind::OpenFund => Self::Navs,
            Kind::Crypto => Self::CryptoQuotes,
            _ => Self::Quotes,
        }
    }

    pub fn bars_of(symbol: Symbol) -> Self {
        match symbol.kind() {
            Kind::OpenFund => Self::NavHistory,
            Kind::Crypto => Self::CryptoBars,
            _ => Self::Bars,
        }
    }

    pub fn actions_of(symbol: Symbol) -> Self {
        if symbol.is_stock() { Self::StockActions } else { Self::FundActions }
    }

    pub fn list_of(list: List) -> Self {
        if list == List::OpenFunds { Self::FundList } else { Self::ExchangeList }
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
