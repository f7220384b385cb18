//! The evidence, arranged by what a sentence can be about.

use std::cmp::Ordering;

use panqian_domain::directory::short_names;
use panqian_domain::money::{Percent, Price, round_half_up};
use panqian_domain::refusal::Code;
use panqian_domain::symbol::Symbol;
use panqian_domain::text::narrow;
use panqian_domain::time::Date;
use panqian_domain::user::RiskLevel;
use panqian_quant::signal::Direction;
use rust_decimal::Decimal;

use crate::evidence::{Evidence, SignalReading};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum InstrumentRole {
    /// 大盘, whose signal is the CSI 300's.
    Market,
    Index,
    Holding,
    /// A holding with no fresh signal, of which little may be said.
    Unscored {
        is_cash_like: bool,
    },
}

pub struct Thing<'a> {
    pub role: InstrumentRole,
    /// Narrowed, as the text is.
    pub names: Vec<String>,
    pub price: Option<Decimal>,
    pub change: Option<Decimal>,
    pub reading: Option<&'a SignalReading>,
}

impl<'a> Thing<'a> {
    fn new(role: InstrumentRole, symbol: Option<Symbol>, name: &str) -> Self {
        let codes =
            symbol.into_iter().flat_map(|symbol| [symbol.to_string(), symbol.code().to_owned()]);
        let short = symbol
            .into_iter()
            .flat_map(short_names)
            .filter(|&name| name != "大盘")
            .map(str::to_owned);
        let names =
            [narrow(name)].into_iter().chain(codes).chain(short).filter(|name| !name.is_empty());
        Self { role, names: names.collect(), price: None, change: None, reading: None }
    }

    fn priced(
        role: InstrumentRole,
        symbol: Symbol,
        name: &str,
        price: Price,
        change: Option<Percent>,
    ) -> Self {
        let price = Some(round_half_up(price.decimal(), symbol.tick_places()));
        Self { price, change: change.map(Percent::decimal), ..Self::new(role, Some(symbol), name) }
    }

    pub fn direction(&self) -> Option<Direction> {
        self.reading.map(|reading| reading.signal.direction)
    }

    pub fn moved(&self) -> Option<Ordering> {
        self.change.map(|change| change.cmp(&Decimal::ZERO))
    }
}

pub struct Facts<'a> {
    /// The market comes first.
    pub things: Vec<Thing<'a>>,
    pub day: Date,
    pub as_of: Date,
    pub risk: RiskLevel,
}

pub const MARKET: usize = 0;

impl<'a> Facts<'a> {
    /// Stale figures are left out, since a sentence would not carry their date.
    pub fn new(day: Date, evidence: &'a Evidence) -> Self {
        let trend = evidence.overview.trend.as_ref().filter(|trend| !trend.stale);
        let mut things =
            vec![Thing { reading: trend, ..Thing::new(InstrumentRole::Market, None, "") }];
        things.extend(evidence.overview.indices.iter().map(|index| match index.stale {
            true => Thing::new(InstrumentRole::Index, Some(index.symbol), &index.name),
            false => Thing {
                reading: trend.filter(|trend| trend.symbol == index.symbol),
                ..Thing::priced(
                    InstrumentRole::Index,
                    index.symbol,
                    &index.name,
                    index.price,
                    index.change_pct,
                )
            },
        }));
        things.extend(evidence.signals.signals.iter().map(|of| match of.stale {
            true => Thing::new(
                InstrumentRole::Unscored { is_cash_like: false },
                Some(of.symbol),
                &of.name,
            ),
            false => Thing {
                reading: Some(of),
                ..Thing::priced(
                    InstrumentRole::Holding,
                    of.symbol,
                    &of.name,
                    of.close,
                    of.change_pct,
                )
            },
        }));
        things.extend(evidence.signals.unavailable.iter().map(|item| {
            let role =
                InstrumentRole::Unscored { is_cash_like: item.refusal.code == Code::CashLike };
            Thing::new(role, item.symbol.parse().ok(), &item.name)
        }));
        Self { things, day, as_of: evidence.as_of, risk: evidence.risk_level }
    }

    pub fn all(&self, role: InstrumentRole) -> Vec<usize> {
        (0..self.things.len()).filter(|&index| self.things[index].role == role).collect()
    }
}
