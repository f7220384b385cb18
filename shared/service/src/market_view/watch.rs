//! What the market says of alerts.

use std::collections::{BTreeMap, BTreeSet};

use panqian_domain::calendar::{BAR_FINAL, OPEN};
use panqian_domain::money::Price;
use panqian_domain::symbol::Symbol;
use panqian_domain::time::{Date, Time, time};
use panqian_messages::alert::{Alert, Condition, Split};
use panqian_messages::evidence::Evidence;
use panqian_quant::signal::Window;

use super::MarketView;

/// A change of signal is looked for from the final bar until then.
const EVENING: Time = time(18, 0, 0, 0);

pub struct Watch {
    pub evidence: Evidence,
    /// For each symbol that has a level on it, and bars.
    past: BTreeMap<Symbol, Past>,
}

struct Past {
    /// The trading day before today.
    eve: Date,
    /// Its close, if today's prices can be compared with that.
    close: Option<Price>,
    splits: Vec<Split>,
}

impl MarketView<'_> {
    /// What `alerts` depend on at this hour: prices in session, and signals after it.
    pub async fn watch(&self, alerts: &[Alert]) -> Watch {
        let symbols = |is_wanted: fn(&Alert) -> bool| {
            let wanted = alerts.iter().filter(|alert| is_wanted(alert));
            Vec::from_iter(wanted.map(|alert| alert.symbol).collect::<BTreeSet<_>>())
        };
        let (today, time) = (self.now().date(), self.now().time());
        let mut watch = Watch { evidence: Evidence::new(today), past: BTreeMap::new() };
        if (OPEN..BAR_FINAL).contains(&time) {
            let quoted = symbols(|alert| alert.condition != Condition::SignalChange);
            watch.evidence.quotes = self.quotes(&quoted).await.quotes;
            watch.past = self.past(symbols(|alert| alert.level().is_some()), &watch.evidence).await;
        } else if (BAR_FINAL..EVENING).contains(&time) {
            let scored = symbols(|alert| alert.condition == Condition::SignalChange);
            watch.evidence.signals.signals = self.signals(&scored, Window::default()).await.signals;
        }
        watch
    }

    async fn past(&self, symbols: Vec<Symbol>, evidence: &Evidence) -> BTreeMap<Symbol, Past> {
        let (today, mut past) = (self.now().date(), BTreeMap::new());
        let Some(eve) = self.calendar().previous(today) else { return past };
        for (symbol, series) in self.recent_series(symbols, today).await {
            let Some(quote) = evidence.quote(symbol) else { continue };
            let splits = Split::all(&series, quote, self.calendar());
            let splits_today = splits.iter().any(|split| split.ex_date == today);
            let is_comparable = series.last().date == eve && !splits_today;
            let close = is_comparable.then_some(series.last().close);
            past.insert(symbol, Past { eve, close, splits });
        }
        past
    }
}

impl Watch {
    pub fn meets(&self, alert: &Alert) -> bool {
        if alert.condition == Condition::SignalChange {
            let mut readings = self.evidence.signals.signals.iter();
            return readings.any(|reading| reading.symbol == alert.symbol && reading.has_turned());
        }
        let Some(quote) = self.evidence.quote(alert.symbol) else { return false };
        let last_close = self.past.get(&alert.symbol).and_then(|past| past.close);
        !self.is_outdated(alert) && alert.is_met_by(quote, last_close)
    }

    pub fn after_splits(&self, alert: &Alert) -> Alert {
        match self.past.get(&alert.symbol) {
            Some(Past { splits, eve, .. }) => alert.after(splits, *eve),
            None => *alert,
        }
    }

    /// Whether its level is in the prices from before a split.
    pub fn is_outdated(&self, alert: &Alert) -> bool {
        self.after_splits(alert).level() != alert.level()
    }
}
