//! Tools about instruments themselves.

use std::cmp::Reverse;

use panqian_domain::fund::FundHoldings;
use panqian_domain::instrument::Instrument;
use panqian_domain::refusal::Result;
use panqian_domain::symbol::{InstrumentKind, Symbol};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fit::limit;
use super::{Answered, Call, Request};

const MATCHES_DEFAULT: usize = 10;
const MATCHES_MAX: usize = 100;
const STOCKS_DEFAULT: usize = 20;
const STOCKS_MAX: usize = 5_000;

/// 按代码、名称、简称或拼音首字母查找股票、基金和指数。有多个结果时请让用户选择，不要代为决定。
#[derive(Deserialize, JsonSchema)]
pub struct SearchSymbols {
    /// 代码、名称或拼音首字母，如 茅台、000001、gzmt
    query: String,
    /// 最多返回几条，1 至 100，默认 10
    limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub struct Matches {
    /// 最贴切的在前
    matches: Vec<Instrument>,
    total: usize,
    /// false 表示证券名录尚未下载，只查了内置的常见名称
    complete: bool,
}

impl Request for SearchSymbols {
    const NAME: &str = "search_symbols";
    type Answer = Matches;

    async fn run(self, call: &Call<'_>) -> Result<Answered<Matches>> {
        let limit = limit(self.limit, MATCHES_MAX)?.unwrap_or(MATCHES_DEFAULT);
        let (mut matches, complete) = call.market_view.search(&self.query).await?;
        let total = matches.len();
        matches.truncate(limit);
        let mut lines: Vec<_> = matches.iter().map(Instrument::to_string).collect();
        lines.extend((total > limit).then(|| format!("共 {total} 条，只列出前 {limit} 条")));
        lines.extend((!complete).then(|| "证券名录还不完整，结果可能不全".to_owned()));
        Ok(Answered::new(Matches { matches, total, complete }, lines))
    }
}

/// 基金最近一期披露的重仓股；联接基金给出目标 ETF。披露按季度，不代表现在的持仓。
#[derive(Deserialize, JsonSchema)]
pub struct GetFundHoldings {
    /// 基金代码或名称，如 161725.OF、510300。只写 6 位数字时按基金处理
    symbol: String,
    /// 最多列出几只，默认 20
    limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub struct Disclosure {
    #[serde(flatten)]
    fund: Instrument,
    #[serde(flatten)]
    holdings: FundHoldings,
    /// 披露的股票只数
    total: usize,
}

impl Request for GetFundHoldings {
    const NAME: &str = "get_fund_holdings";
    type Answer = Disclosure;

    async fn run(self, call: &Call<'_>) -> Result<Answered<Disclosure>> {
        let limit = limit(self.limit, STOCKS_MAX)?.unwrap_or(STOCKS_DEFAULT);
        // In a fund tool, a bare code means the fund.
        let as_fund = format!("{}.OF", self.symbol).parse::<Symbol>();
        let named =
            call.market_view.resolve(&self.symbol).await.map(|found| found.instrument.symbol);
        let symbol = match named {
            Ok(listed) if listed.kind() == InstrumentKind::ListedFund => listed,
            named => as_fund.or(named)?,
        };
        let mut holdings = call.market_view.fund_holdings(symbol).await?;
        let total = holdings.stocks.len();
        holdings.stocks.sort_by_key(|stock| Reverse(stock.weight_pct));
        holdings.stocks.truncate(limit);
        let fund = Instrument { symbol, name: call.market_view.name(symbol, "").await };

        let mut lines =
            vec![format!("{fund} 截至 {} 的披露（来源：{}）", holdings.as_of, holdings.source)];
        lines.extend(holdings.target_etf.map(|etf| format!("目标 ETF：{etf}")));
        let stocks = holdings.stocks.iter();
        lines.extend(
            stocks.map(|stock| {
                format!("{} {} {}%", stock.name, stock.code, stock.weight_pct.decimal())
            }),
        );
        lines.extend((total > limit).then(|| format!("共 {total} 只，只列出前 {limit} 只")));
        Ok(Answered::new(Disclosure { fund, holdings, total }, lines))
    }
}
