//! A fund's disclosed holdings: stocks from an HTML table, and a feeder's ETF from the mobile API.

use std::fmt::Display;
use std::sync::LazyLock;

use panqian_domain::fund::{FundHoldings, HeldStock};
use panqian_domain::instrument::tidy_name;
use panqian_domain::money::Percent;
use panqian_domain::quote::Source;
use panqian_domain::refusal::Code;
use panqian_domain::symbol::Symbol;
use panqian_domain::time::Date;
use regex_lite::Regex;
use serde_json::Value;

use super::site;
use crate::fetch::{Fetcher, ProviderSite};
use crate::providers::read::{self, malformed, wrong_instrument};
use crate::{ProviderError, ProviderResult};

static ARCHIVES: ProviderSite = site("https://fundf10.eastmoney.com");
static MOBILE: ProviderSite = site("https://fundmobapi.eastmoney.com");

pub async fn latest(fetcher: &Fetcher, fund: Symbol) -> ProviderResult<FundHoldings> {
    let path = format!("/FundArchivesDatas.aspx?type=jjcc&code={}&topline=10&year=", fund.code());
    let page = fetcher.text(&ARCHIVES, &path).await?;
    let table = newest_table(fund, &page)?;
    // The table's heading has the fund's name, which says so for every feeder.
    let is_feeder = page.split("<tbody>").next().is_some_and(|heading| heading.contains("联接"));
    let target = if is_feeder || table.is_none() { target(fetcher, fund).await? } else { None };
    let as_of = match (target, &table) {
        (Some((_, day)), _) => day,
        (None, table) => table.as_ref().ok_or(ProviderError::Unknown)?.0,
    };
    // A feeder's last table of stocks can be years old.
    let stocks =
        table.filter(|(day, _)| *day == as_of).map(|(_, stocks)| stocks).unwrap_or_default();
    let target_etf = target.map(|(etf, _)| etf);
    Ok(FundHoldings { as_of, stocks, target_etf, source: Source::Eastmoney })
}

/// A feeder's ETF, with the day of that disclosure.
async fn target(fetcher: &Fetcher, fund: Symbol) -> ProviderResult<Option<(Symbol, Date)>> {
    let path = format!(
        "/FundMNewApi/FundMNInverstPosition?FCODE={}&deviceid=Wap&plat=Wap&product=EFund&version=2.0.0",
        fund.code()
    );
    // This host often refuses. As a failure of the service, that would rest the tables' host too.
    let unavailable = |why: &dyn Display| {
        let message =
            format!("暂时查不到它是不是联接基金、投向哪只 ETF（{}：{why}）", Source::Eastmoney);
        ProviderError::Settled(Code::MarketUnavailable.because(message))
    };
    let position: Value = fetcher.json(&MOBILE, &path).await.map_err(|miss| unavailable(&miss))?;
    if position["ErrCode"] != 0 {
        return Err(unavailable(&"拒绝了请求"));
    }
    match Symbol::listed(&read::text(&position["Datas"]["ETFCODE"])) {
        Some(etf) => Ok(Some((etf, read::date(&read::text(&position["Expansion"]))?))),
        None => Ok(None),
    }
}

/// `None` for a fund that discloses no stocks.
fn newest_table(fund: Symbol, page: &str) -> ProviderResult<Option<(Date, Vec<HeldStock>)>> {
    static TAG: LazyLock<Regex> = LazyLock::new(|| Regex::new("<[^>]*>").expect("a valid pattern"));
    if page.starts_with("var apidata={ content:\"\"") {
        return Ok(None);
    }
    let (heading, rest) = page.split_once("<tbody>").ok_or_else(malformed)?;
    let (rows, _) = rest.split_once("</tbody>").ok_or_else(malformed)?;
    if !heading.contains(&format!("/{}.html", fund.code())) {
        return Err(wrong_instrument());
    }
    let heading = TAG.replace_all(heading, "");
    let day = heading
        .split_once("截止至：")
        .and_then(|(_, rest)| rest.get(..10))
        .ok_or_else(malformed)?;
    // The newest table has two more columns than the others, so the weight is counted from the end.
    let stock = |row: &str| {
        let cells: Vec<_> =
            row.split_terminator("</td>").map(|cell| TAG.replace_all(cell, "")).collect();
        let [_, code, name, .., weight, _, _] = &cells[..] else { return Err(malformed()) };
        let is_mainland = ["/r/0.", "/r/1."].iter().any(|market| row.contains(market));
        Ok(HeldStock {
            symbol: Symbol::listed(code).filter(|_| is_mainland),
            code: tidy_name(code),
            name: tidy_name(name),
            weight_pct: Percent::parse(weight.trim_end_matches('%')).ok_or_else(malformed)?,
        })
    };
    Ok(Some((
        read::date(day)?,
        rows.split_terminator("</tr>").map(stock).collect::<ProviderResult<_>>()?,
    )))
}
