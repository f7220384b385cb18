//! Tushare: daily bars, for an owner who has a token.

use std::sync::Arc;

use async_trait::async_trait;
use panqian_domain::money::{Price, Traded};
use panqian_domain::quote::Source;
use panqian_domain::series::{Action, Bar, Effect};
use panqian_domain::symbol::{InstrumentKind, Symbol};
use panqian_store::vault::Secrets;
use serde_json::{Value, json};

use super::read::{self, malformed, wrong_instrument};
use crate::fetch::{Fetcher, ProviderSite};
use crate::{BarSpan, History, Provider, ProviderError, ProviderResult};

/// A free account may call 50 times a minute.
static API: ProviderSite = ProviderSite::new("https://api.tushare.pro", 1_500, 10);

const FIELDS: [&str; 9] =
    ["ts_code", "trade_date", "open", "high", "low", "close", "pre_close", "vol", "amount"];

pub struct Tushare {
    pub fetcher: Arc<Fetcher>,
    pub secrets: Arc<dyn Secrets>,
}

#[async_trait]
impl Provider for Tushare {
    fn source(&self) -> Source {
        Source::Tushare
    }

    fn fetcher(&self) -> &Fetcher {
        &self.fetcher
    }

    async fn bars(&self, symbol: Symbol, span: BarSpan) -> ProviderResult<History> {
        let token = self
            .secrets
            .outside_token("tushare")
            .await
            .map_err(ProviderError::broken)?
            .ok_or(ProviderError::NotOffered)?;
        let table = match symbol.kind() {
            InstrumentKind::ListedFund => "fund_daily",
            InstrumentKind::Index => "index_daily",
            _ => "daily",
        };
        let params =
            json!({"ts_code": symbol, "start_date": span.since.strftime("%Y%m%d").to_string()});
        let request = json!({"api_name": table, "token": token, "params": params, "fields": FIELDS.join(",")});
        let reply: Value = self.fetcher.post(&API, &request).await?;
        match reply["code"].as_i64() {
            Some(0) if reply["data"]["fields"] == json!(FIELDS) => {}
            Some(0) | None => return Err(malformed()),
            // Its message is left out, since it may repeat the token.
            Some(code) => {
                return Err(ProviderError::broken(format!(
                    "拒绝了请求（code {code}），请检查令牌和积分"
                )));
            }
        }
        let (mut bars, mut actions) = (Vec::<Bar>::new(), Vec::new());
        for row in reply["data"]["items"].as_array().ok_or_else(malformed)?.iter().rev() {
            let [code, day, open, high, low, close, reference, lots, amount] =
                std::array::from_fn(|at| read::text(&row[at]));
            if code != symbol.to_string() {
                return Err(wrong_instrument());
            }
            let bar = read::bar(
                &day,
                [&open, &high, &low, &close],
                Traded::parse(&lots, 100),
                Traded::parse(&amount, 1_000),
            )?;
            // For a stock, `pre_close` is the exchange's reference price, so a step in it is an action.
            if let Some((before, reference)) = bars.last().zip(Price::parse(&reference))
                && before.close != reference
            {
                actions.push(Action {
                    ex_date: bar.date,
                    effect: Effect::Ratio(reference.decimal() / before.close.decimal()),
                });
            }
            bars.push(bar);
        }
        read::history(symbol, "", bars, symbol.is_stock().then_some(actions), Source::Tushare)
    }
}
