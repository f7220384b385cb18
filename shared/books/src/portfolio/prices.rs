//! What the market knows of a holding, and the price that it gives for a day.

use std::collections::HashMap;

use panqian_domain::calendar::{Calendar, NAV_PUBLISHED};
use panqian_domain::money::Price;
use panqian_domain::refusal::Refusal;
use panqian_domain::series::Series;
use panqian_domain::symbol::Symbol;
use panqian_domain::time::{Date, Moment};
use rust_decimal::Decimal;

use super::Disclosure;

pub type PriceTable = HashMap<Symbol, Listing>;

pub struct Listing {
    /// Empty where the market has none.
    pub name: String,
    pub prices: HoldingPrices,
    pub source: String,
    pub disclosure: Option<Disclosure>,
}

pub enum HoldingPrices {
    Daily(Series),
    /// A money fund's income for 10,000 units, by day. Its price stays at one.
    Income(Vec<(Date, Decimal)>),
    Missing(Refusal),
}

/// A price with its own date.
#[derive(Clone, Debug)]
pub(super) struct DatedPrice {
    pub price: Price,
    pub date: Date,
    pub source: String,
    /// What one share made on that date.
    pub change: Option<Decimal>,
    pub estimate: Option<&'static str>,
}

impl Listing {
    /// The newest price up to `day`, for shares that the broker last counted on `counted`.
    pub(super) fn mark(&self, day: Date, counted: Date) -> Result<DatedPrice, String> {
        let mark = |price, date, change, estimate| {
            Ok(DatedPrice { price, date, source: self.source.clone(), change, estimate })
        };
        match &self.prices {
            HoldingPrices::Missing(refusal) => Err(refusal.message.clone()),
            HoldingPrices::Income(days) => match days.iter().rfind(|(date, _)| *date <= day) {
                Some(&(date, per_10k)) => {
                    let has_gap = days[0].0 > counted.tomorrow().unwrap_or(counted);
                    let estimate = has_gap.then_some("导入之后的货币基金收益不全，份额偏少");
                    mark(Price::ONE, date, Some(per_10k / Decimal::from(10_000)), estimate)
                }
                None => mark(
                    Price::ONE,
                    counted.min(day),
                    None,
                    (counted < day).then_some("取不到货币基金的收益，份额停在导入那天"),
                ),
            },
            HoldingPrices::Daily(series) => {
                let series =
                    series.through(day).ok_or_else(|| format!("没有 {day} 或更早的价格"))?;
                let (last, at) = (series.last(), series.bars().len() - 1);
                let uncounted = series.bars().partition_point(|bar| bar.date <= counted);
                if let Some(date) = series.suspects(uncounted).next() {
                    return Err(format!(
                        "{date} 的涨跌无法解释，可能有未记录的拆分，请重新导入持仓"
                    ));
                }
                let reference = series.last_change().and_then(|_| series.reference(at));
                let change = reference.map(|from| last.close.decimal() - from.decimal());
                let estimate = if series.actions().is_none() && counted < last.date {
                    Some("取不到分红和拆分记录，份额可能已变")
                } else if series.unconfirmed_after(counted).next().is_some() {
                    Some("导入之后的分红送转未经第二个来源核对，金额可能有出入")
                } else {
                    None
                };
                mark(last.close, last.date, change, estimate)
            }
        }
    }

    /// `mark` less what has gone ex since, up to `day`: the shares have changed already.
    pub(super) fn brought_to(&self, day: Date, mark: DatedPrice) -> DatedPrice {
        let HoldingPrices::Daily(series) = &self.prices else { return mark };
        match series.price_after_actions(mark.price, mark.date, day) {
            Some(price) => DatedPrice {
                price,
                change: None,
                estimate: Some("最新价格之后已除权，按除权参考价估算"),
                ..mark
            },
            None => mark,
        }
    }

    pub(super) fn knows_actions(&self) -> bool {
        match &self.prices {
            HoldingPrices::Daily(series) => series.actions().is_some(),
            HoldingPrices::Income(_) => true,
            HoldingPrices::Missing(_) => false,
        }
    }

    /// The price of that very day.
    pub(super) fn close_on(&self, day: Date) -> Option<Price> {
        match &self.prices {
            HoldingPrices::Daily(series) => {
                let at = series.bars().binary_search_by_key(&day, |bar| bar.date).ok()?;
                Some(series.bars()[at].close)
            }
            HoldingPrices::Income(_) => Some(Price::ONE),
            HoldingPrices::Missing(_) => None,
        }
    }
}

/// `day`, or the last trading day before it.
pub(super) fn trading_day(calendar: &Calendar, day: Date) -> Date {
    calendar.last_final(Symbol::CSI_300, Moment::at(day, NAV_PUBLISHED))
}
