//! Generated prices, the same on every run. They are never a fallback, and every result says what they are.

use std::sync::Arc;

use panqian_domain::calendar::{Calendar, days_after, is_weekend};
use panqian_domain::directory::Directory;
use panqian_domain::money::Price;
use panqian_domain::quote::Source;
use panqian_domain::refusal::{Code, Result};
use panqian_domain::series::{Bar, Series};
use panqian_domain::symbol::{InstrumentKind, Symbol};
use panqian_domain::time::{Date, Moment, date};
use panqian_market::Origin;

use super::archive::{Archive, Stored};

const BEGINS_AFTER: Date = date(2020, 1, 1);

pub struct Sample(Arc<Directory>);

impl Default for Sample {
    fn default() -> Self {
        Self(Arc::new(Directory::new([], true)))
    }
}

impl Archive for Sample {
    const ORIGIN: Origin = Origin::Sample;
    const SOURCE: Source = Source::Sample;

    fn stored(&self, symbol: Symbol, now: Moment) -> Result<Stored> {
        let calendar = Calendar::default();
        let trades = |day: &Date| {
            symbol.kind() == InstrumentKind::Crypto
                || calendar.is_open(*day).unwrap_or(!is_weekend(*day))
        };
        let days = days_after(BEGINS_AFTER).take_while(|&day| day <= now.date()).filter(trades);
        let mut walk = Walk::of(symbol);
        let series = Series::new(symbol, days.filter_map(|day| walk.step(day)).collect());
        let series = series
            .map_err(|_| Code::NoData.because(format!("示例数据从 {BEGINS_AFTER} 之后开始")))?;
        Ok(Stored { series: series.with_actions(Vec::new()), covers: now.date() })
    }

    fn directory(&self) -> Result<Arc<Directory>> {
        Ok(self.0.clone())
    }
}

/// A walk with runs of trend, drawn back towards a level that suits the kind of instrument.
struct Walk {
    symbol: Symbol,
    random: fastrand::Rng,
    level: f64,
    swing: f64,
    drift: f64,
    close: f64,
}

impl Walk {
    fn of(symbol: Symbol) -> Self {
        let seed = symbol
            .to_string()
            .bytes()
            .fold(0, |seed: u64, byte| seed.wrapping_mul(131).wrapping_add(byte.into()));
        let mut random = fastrand::Rng::with_seed(seed);
        let (level, swing) = match symbol.kind() {
            InstrumentKind::Stock(_) => (60.0, 0.03),
            InstrumentKind::Index => (3500.0, 0.016),
            InstrumentKind::ListedFund | InstrumentKind::OpenFund => (2.5, 0.018),
            InstrumentKind::Crypto => (40_000.0, 0.045),
        };
        let level = level * (0.7 + 0.6 * random.f64());
        Self { symbol, random, level, swing, drift: 0.0, close: level }
    }

    fn step(&mut self, date: Date) -> Option<Bar> {
        let [turn, gap, day, up, down] =
            [(); 5].map(|()| (self.random.f64() * 2.0 - 1.0) * self.swing);
        self.drift = 0.95 * self.drift + 0.04 * turn;
        let open = self.close * (1.0 + gap / 4.0);
        self.close *= 1.0 + day + self.drift + 0.01 * (self.level / self.close).ln();
        let ticks = 10_f64.powi(self.symbol.tick_places().min(4) as i32);
        let price = |value: f64| Price::try_from((value * ticks).round() / ticks).ok();
        if self.symbol.kind() == InstrumentKind::OpenFund {
            return Some(Bar::of_nav(date, price(self.close)?));
        }
        Some(Bar {
            date,
            open: price(open)?,
            high: price(open.max(self.close) * (1.0 + up.abs() / 3.0))?,
            low: price(open.min(self.close) * (1.0 - down.abs() / 3.0))?,
            close: price(self.close)?,
            volume: Some((self.random.u64(20_000..200_000) * 100).into()),
            amount: None,
        })
    }
}
