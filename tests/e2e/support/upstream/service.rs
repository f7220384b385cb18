//! The providers' services, which fail apart, and the rate that each host tolerates.

use std::collections::HashMap;
use std::time::Duration;

use axum::http::StatusCode;
use panqian_domain::quote::Source;
use tokio::time::Instant;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Service {
    TencentQuotes,
    TencentBars,
    SinaQuotes,
    SinaBars,
    SinaFactors,
    SinaNavs,
    SinaStockList,
    SinaListedFundList,
    EastmoneyQuotes,
    EastmoneyBars,
    EastmoneyDividends,
    EastmoneyStockList,
    EastmoneyListedFundList,
    OpenFundList,
    /// A fund's every value, with its payouts and splits.
    FundPage,
    FundValue,
    FundHoldings,
    /// Names a feeder's ETF.
    FundMobile,
    Calendar,
}

/// The first text that a request contains decides.
const ROUTES: [(&str, Service); 19] = [
    ("/q=", Service::TencentQuotes),
    ("/newfqkline/", Service::TencentBars),
    ("/list=", Service::SinaQuotes),
    ("getKLineData", Service::SinaBars),
    ("/realstock/", Service::SinaFactors),
    ("getNav", Service::SinaNavs),
    ("node=hs_a", Service::SinaStockList),
    ("node=", Service::SinaListedFundList),
    ("/qt/stock/get", Service::EastmoneyQuotes),
    ("/qt/stock/kline/", Service::EastmoneyBars),
    ("RPT_SHAREBONUS_DET", Service::EastmoneyDividends),
    ("fs=m:", Service::EastmoneyStockList),
    ("fs=b:", Service::EastmoneyListedFundList),
    ("fundcode_search", Service::OpenFundList),
    ("/pingzhongdata/", Service::FundPage),
    ("/lsjz", Service::FundValue),
    ("type=jjcc", Service::FundHoldings),
    ("/FundMNewApi/", Service::FundMobile),
    ("monthList", Service::Calendar),
];

impl Service {
    /// `None` for OKX and Tushare, which are out of reach.
    pub fn of(request: &str) -> Option<Self> {
        ROUTES.iter().find(|(text, _)| request.contains(text)).map(|&(_, service)| service)
    }

    pub(super) fn source(self) -> Source {
        use Service::*;
        match self {
            TencentQuotes | TencentBars => Source::Tencent,
            SinaQuotes | SinaBars | SinaFactors | SinaNavs | SinaStockList | SinaListedFundList => {
                Source::Sina
            }
            Calendar => Source::Szse,
            _ => Source::Eastmoney,
        }
    }

    /// Eastmoney closes the connection, for which 503 stands here.
    pub(super) fn when_throttled(self) -> Result<Vec<u8>, StatusCode> {
        match self.source() {
            Source::Tencent => Err(StatusCode::NOT_IMPLEMENTED),
            Source::Sina if self == Self::SinaBars => Ok(b"[]".to_vec()),
            Source::Sina => Err(StatusCode::FORBIDDEN),
            _ => Err(StatusCode::SERVICE_UNAVAILABLE),
        }
    }

    /// The service whose host it shares.
    fn host(self) -> Self {
        match self {
            Self::SinaListedFundList => Self::SinaStockList,
            Self::EastmoneyListedFundList => Self::EastmoneyStockList,
            Self::OpenFundList => Self::FundPage,
            _ => self,
        }
    }

    /// How many requests may come together, and the gap between those after them. Only the rates of
    /// Sina's bars and of Eastmoney are known. The bursts allow for a busy machine.
    fn rate(self) -> (u32, Duration) {
        match self.source() {
            Source::Sina if self == Self::SinaBars => (10, Duration::from_secs(6)),
            Source::Eastmoney => (5, Duration::from_secs(1)),
            Source::Tencent => (60, Duration::from_millis(40)),
            _ => (30, Duration::from_millis(150)),
        }
    }
}

/// By host, when it will have recovered from the requests so far.
#[derive(Default)]
pub struct Throttle(HashMap<Service, Instant>);

impl Throttle {
    pub(super) fn admits(&mut self, service: Service) -> bool {
        let (now, (burst, gap)) = (Instant::now(), service.rate());
        let recovered = self.0.entry(service.host()).or_insert(now);
        let is_admitted = *recovered <= now + gap * (burst - 1);
        if is_admitted {
            *recovered = now.max(*recovered) + gap;
        }
        is_admitted
    }
}
