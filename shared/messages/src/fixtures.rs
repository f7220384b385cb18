//! Short spellings for the values that tests need.

use panqian_domain::fixtures::{moment, series};
use panqian_domain::quote::Source;
use panqian_domain::time::date;
use panqian_quant::signal::Window;

use crate::channel::{Channel, ChannelKind};
use crate::evidence::{Evidence, IndexLevel, MarketOverview, SignalReading, Signals};

/// A one-day signal as of 2026-10-19, from seven closes.
pub fn reading(code: &str, name: &str, closes: [f64; 7]) -> SignalReading {
    SignalReading::of(&series(code, &closes), name, Window::Day, Source::Tencent, false).unwrap()
}

/// The morning of 2026-10-20: one holding turns to buy, one holds and one stays at sell.
pub fn evidence() -> Evidence {
    let index = reading("000300.SH", "沪深300", [4400., 4410., 4395., 4420., 4405., 4412., 4408.]);
    Evidence {
        overview: MarketOverview {
            indices: vec![IndexLevel {
                symbol: index.symbol,
                name: index.name.clone(),
                price: index.close,
                change_pct: index.change_pct,
                as_of: moment("2026-10-19 15:00"),
                stale: false,
                source: index.source,
            }],
            trend: Some(index),
            unavailable: Vec::new(),
        },
        signals: Signals {
            signals: vec![
                reading("510300.SH", "沪深300ETF", [4.5, 4.52, 4.49, 4.51, 4.5, 4.51, 4.505]),
                reading("600519.SH", "贵州茅台", [1405., 1400., 1410., 1395., 1420., 1412., 1427.]),
                reading("002731.SZ", "*ST萃华", [3.0, 2.9, 2.8, 2.7, 2.6, 2.5, 2.4]),
            ],
            unavailable: Vec::new(),
        },
        ..Evidence::new(date(2026, 10, 19))
    }
}

pub fn channel() -> Channel {
    Channel {
        id: "c".into(),
        name: "家庭群".parse().unwrap(),
        kind: ChannelKind::WeCom,
        sealed: String::new(),
        shows_amounts: false,
    }
}
