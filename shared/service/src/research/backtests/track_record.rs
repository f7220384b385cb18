//! The signal's record: the calls that really reached a user, and apart from them a replay.

use std::collections::{BTreeMap, BTreeSet};

use futures::StreamExt;
use panqian_domain::refusal::Result;
use panqian_domain::symbol::Symbol;
use panqian_domain::time::{Date, Moment};
use panqian_domain::user::Handle;
use panqian_messages::delivery::{Delivery, DeliveryState};
use panqian_messages::evidence::{Evidence, Unavailable};
use panqian_messages::report::ReportKind;
use panqian_quant::signal::{FORMULA, Window};
use panqian_quant::track_record::{CallStatistics, Pushed, Scorer};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AT_ONCE, Backtests};
use crate::market_view::MarketView;
use crate::research::records;

/// About two years of morning and closing reports.
const REPORTS_READ: usize = 1_000;
const PUSHED_SYMBOLS_MAX: usize = 100;

/// The calls of one report, as they stood when it first arrived. Never changed.
#[derive(Debug, Serialize, Deserialize)]
pub struct PushedCalls {
    sent_at: Moment,
    calls: Vec<Call>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Call {
    symbol: Symbol,
    as_of: Date,
    score: u8,
    window: Window,
    formula: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct TrackRecord {
    pub formula: &'static str,
    pub window: Window,
    /// 真实推送过的信号
    pub pushed: CallStatistics,
    /// 用历史行情重算的信号，当时并没有发出
    pub replayed: CallStatistics,
    pub unavailable: Vec<Unavailable>,
    /// 没有统计、又因篇幅没有列入 unavailable 的标的数
    pub more_unavailable: usize,
}

impl Backtests {
    /// For after a post. A failure here costs the record one day, and must not fail the push.
    pub async fn keep_pushed_calls(&self, delivery: &Delivery, evidence: &Evidence) {
        let mut recipients = delivery.recipients.iter();
        let has_arrived = recipients
            .any(|recipient| recipient.parts.iter().all(|part| part.state == DeliveryState::Sent));
        let fresh = evidence.signals.signals.iter().filter(|reading| !reading.stale);
        let calls = fresh.map(|reading| Call {
            symbol: reading.symbol,
            as_of: reading.as_of,
            score: reading.signal.score,
            window: reading.signal.window,
            formula: reading.signal.formula.clone(),
        });
        if !has_arrived || !matches!(delivery.key.kind, ReportKind::Daily(_)) {
            return;
        }
        let keep = |stored: &mut Option<PushedCalls>| {
            let first =
                || PushedCalls { sent_at: self.clock.now(), calls: calls.clone().collect() };
            stored.get_or_insert_with(first);
            Ok(())
        };
        if let Err(error) = self.store.update(&records::pushed_calls(&delivery.key), keep).await {
            tracing::warn!(%error, "pushed calls not recorded");
        }
    }

    /// `symbols` are replayed. With `only_those`, the pushed calls are limited to them too.
    pub async fn track_record(
        &self,
        market_view: &MarketView<'_>,
        user: Option<&Handle>,
        (symbols, only_those): (&[Symbol], bool),
        window: Window,
        from: Option<Date>,
    ) -> Result<TrackRecord> {
        let mut calls = match user {
            Some(user) => self.pushed_calls(user, window, from).await?,
            None => BTreeMap::new(),
        };
        calls.retain(|symbol, _| !only_those || symbols.contains(symbol));
        let wanted: BTreeSet<_> = calls.keys().chain(symbols).copied().collect();
        let read = |symbol| async move { (symbol, market_view.instrument_history(symbol).await) };
        let mut histories = futures::stream::iter(wanted).map(read).buffered(AT_ONCE);

        let (mut pushed, mut replayed) = (Scorer::default(), Scorer::default());
        let mut unavailable = Vec::new();
        while let Some((symbol, history)) = histories.next().await {
            let calls = calls.remove(&symbol).unwrap_or_default();
            let scored = history.and_then(|history| {
                if symbols.contains(&symbol) {
                    replayed.replay(&history, window, from)?;
                }
                pushed.add(&history, calls.values())
            });
            if let Err(refusal) = scored {
                pushed.add_missing(calls.len());
                let name = market_view.name(symbol, "").await;
                unavailable.push(Unavailable { symbol: symbol.to_string(), name, refusal });
            }
        }
        let (pushed, replayed) = (pushed.record(), replayed.record());
        Ok(TrackRecord {
            formula: FORMULA,
            window,
            pushed,
            replayed,
            unavailable,
            more_unavailable: 0,
        })
    }

    /// By symbol and data date. A call that two reports carried counts from the first.
    async fn pushed_calls(
        &self,
        user: &Handle,
        window: Window,
        from: Option<Date>,
    ) -> Result<BTreeMap<Symbol, BTreeMap<Date, Pushed>>> {
        let mut found: BTreeMap<Symbol, BTreeMap<Date, Pushed>> = BTreeMap::new();
        for report in self.store.newest(&records::all_pushed_calls(user), REPORTS_READ).await? {
            let PushedCalls { sent_at, calls } = report?;
            for Call { symbol, as_of, score, window: of, formula } in calls {
                let has_room = found.len() < PUSHED_SYMBOLS_MAX || found.contains_key(&symbol);
                if has_room && (of, &*formula) == (window, FORMULA) && from <= Some(as_of) {
                    let call = Pushed { sent_at, score };
                    let first = found.entry(symbol).or_default().entry(as_of).or_insert(call);
                    first.sent_at = first.sent_at.min(sent_at);
                }
            }
        }
        Ok(found)
    }
}
