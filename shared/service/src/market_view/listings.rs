//! What the market knows of a portfolio's holdings.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use futures::StreamExt;
use panqian_books::portfolio::{Disclosed, Disclosure, Group, HoldingPrices, Listing, Security};
use panqian_domain::amount::Weight;
use panqian_domain::fund::{FundHoldings, HeldStock};
use panqian_domain::refusal::Code;
use panqian_domain::rules::money_fund_refusal;
use panqian_domain::series::Series;
use panqian_domain::symbol::{InstrumentKind, Symbol};
use panqian_domain::time::{Date, add_days};
use panqian_market::datasets::FundIncome;
use panqian_market::{Depth, History};

use super::MarketView;

const AT_ONCE: usize = 32;

impl MarketView<'_> {
    /// Each symbol's prices since a day, and its name in the ledger. Also returns whether asking
    /// again soon may give more.
    pub async fn listings(
        &self,
        wanted: BTreeMap<Symbol, (Date, &str)>,
    ) -> (HashMap<Symbol, Listing>, bool) {
        let wanted: Vec<_> = wanted
            .into_iter()
            .map(|(symbol, (since, name))| (symbol, since, name.to_owned()))
            .collect();
        let list = |(symbol, since, name): (_, _, String)| async move {
            (symbol, self.listing(symbol, since, &name).await)
        };
        let mut found = futures::stream::iter(wanted).map(list).buffer_unordered(AT_ONCE);
        let (mut listings, mut may_improve) = (HashMap::new(), false);
        while let Some((symbol, (listing, failure))) = found.next().await {
            may_improve |= failure.is_some_and(Code::is_transient);
            listings.insert(symbol, listing);
        }

        // Prices come first, since one provider serves both and is slow. Then come the funds, and
        // then the ETFs that those feed.
        let has_stocks = |(&symbol, it): (&Symbol, &Listing)| {
            (Security::from(symbol).is_fund() && !matches!(it.prices, HoldingPrices::Income(_)))
                .then_some(symbol)
        };
        let mut funds: BTreeSet<_> = listings.iter().filter_map(has_stocks).collect();
        for _ in 0..2 {
            let disclose = |fund| async move { (fund, self.fund_holdings(fund).await) };
            let found: Vec<_> = futures::stream::iter(std::mem::take(&mut funds))
                .map(disclose)
                .buffered(AT_ONCE)
                .collect()
                .await;
            for (fund, holdings) in found {
                let Ok(holdings) =
                    holdings.inspect_err(|why| may_improve |= why.code.is_transient())
                else {
                    continue;
                };
                funds.extend(holdings.target_etf.filter(|etf| !listings.contains_key(etf)));
                let unheld = || listing(String::new(), HoldingPrices::Income(Vec::new()), "");
                listings.entry(fund).or_insert_with(unheld).disclosure =
                    Some(disclosure(fund, holdings));
            }
        }
        (listings, may_improve)
    }

    /// About a year of each symbol's bars. One that has none is left out.
    pub async fn recent_series(
        &self,
        symbols: Vec<Symbol>,
        through: Date,
    ) -> HashMap<Symbol, Series> {
        let depth = Depth::since(add_days(through, -270), self.now());
        let load = |symbol| async move {
            Some((symbol, self.market.history(symbol, depth, &self.context).await.ok()?.series))
        };
        futures::stream::iter(symbols)
            .map(load)
            .buffer_unordered(AT_ONCE)
            .filter_map(std::future::ready)
            .collect()
            .await
    }

    /// With the reason why its prices or its income are missing, if they are.
    async fn listing(
        &self,
        symbol: Symbol,
        since: Date,
        own_name: &str,
    ) -> (Listing, Option<Code>) {
        let is_money_fund = symbol.kind() == InstrumentKind::OpenFund
            && Group::of(&symbol.into(), own_name) == Group::Cash;
        let history = match is_money_fund {
            true => Err(money_fund_refusal()),
            false => {
                self.market.history(symbol, Depth::since(since, self.now()), &self.context).await
            }
        };
        let (name, prices, source, failure) = match history {
            Ok(History { name, series, source }) => {
                (name, HoldingPrices::Daily(series), source.to_string(), None)
            }
            Err(why) if why.code == Code::CashLike && symbol.kind() == InstrumentKind::OpenFund => {
                let (days, failure) = match self.get::<FundIncome>(symbol).await {
                    Ok(days) => (days.value, None),
                    Err(why) => (Vec::new(), Some(why.code)),
                };
                (String::new(), HoldingPrices::Income(days), "货币基金面值".to_owned(), failure)
            }
            Err(why) => {
                (String::new(), HoldingPrices::Missing(why.clone()), String::new(), Some(why.code))
            }
        };
        // The directory is a megabyte, so the ledger's own name is good enough.
        let name = if own_name.is_empty() { self.name(symbol, &name).await } else { name };
        (listing(name, prices, &source), failure)
    }
}

fn listing(name: String, prices: HoldingPrices, source: &str) -> Listing {
    Listing { name, prices, source: source.to_owned(), disclosure: None }
}

fn disclosure(
    fund: Symbol,
    FundHoldings { as_of, stocks, target_etf, .. }: FundHoldings,
) -> Disclosure {
    let disclosed = |HeldStock { symbol, code, name, weight_pct }| Disclosed {
        symbol: symbol.map_or(code, |symbol| symbol.to_string()),
        weight: Weight::of_percent(weight_pct.decimal()),
        name,
    };
    Disclosure { fund, as_of, target_etf, holdings: stocks.into_iter().map(disclosed).collect() }
}
