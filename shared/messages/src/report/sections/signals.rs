//! The score of each instrument that the user holds or watches.

use std::cmp::Reverse;

use panqian_domain::refusal::Code;

use super::{Briefing, Section};
use crate::evidence::{Evidence, SignalReading, Signals, Unavailable};
use crate::report::row::{INDENT, Row, RowKind, cells};
use crate::report::{DailyReport, phrases};

/// What turned comes first, then the rest from the highest score down, then what has no score.
pub fn section<'a>(briefing: &Briefing<'a>) -> Section<'a> {
    let Signals { signals, unavailable } = &briefing.evidence.signals;
    let mut ranked: Vec<_> = signals.iter().collect();
    ranked.sort_by_key(|reading| Reverse(reading.signal.score));
    let scored = |turned: bool| -> Vec<_> {
        let group = ranked.iter().filter(|reading| reading.has_turned() == turned);
        group.map(|reading| scored(reading, briefing)).collect()
    };
    let (turned, rest) = (scored(true), scored(false));
    let all_compared = signals.iter().all(|reading| !reading.stale && reading.previous.is_some());
    let rest_label = match (turned.is_empty(), all_compared) {
        (true, true) => "较上一交易日，信号均无变化",
        (true, false) => "最新信号",
        (false, _) => "其余",
    };
    let unscored = unavailable.iter().map(|item| unscored(item, briefing.evidence)).collect();

    let mut rows = Vec::new();
    for (label, group) in
        [("较上一交易日有变化", turned), (rest_label, rest), ("暂无评分", unscored)]
    {
        if !group.is_empty() {
            rows.push(Row::new(RowKind::Label, [label.into()]));
            rows.extend(group);
        }
    }
    if rows.is_empty() {
        rows.push(Row::new(RowKind::NoHoldings, ["还没有设置持仓或自选。".into()]));
    }
    Section { heading: "组合信号", rows }
}

fn scored<'a>(reading: &'a SignalReading, briefing: &Briefing) -> Row<'a> {
    let Briefing { session, evidence, .. } = *briefing;
    let mut row = phrases::signal(reading, evidence);
    if session == DailyReport::Afternoon && evidence.quote(reading.symbol).is_none() {
        row.lines.push(cells![INDENT, "现价暂时取不到"]);
    }
    row
}

fn unscored<'a>(item: &'a Unavailable, evidence: &Evidence) -> Row<'a> {
    let why: &str = match item.refusal.code {
        Code::MarketUnavailable | Code::StoreUnavailable => "行情暂时取不到",
        _ => &item.refusal.message,
    };
    let mut lines = vec![phrases::instrument(&item.name, &item.symbol).into(), cells![INDENT, why]];
    let quote = item.symbol.parse().ok().and_then(|symbol| evidence.quote(symbol));
    lines.extend(quote.map(|quote| cells![INDENT, phrases::quote(quote)]));
    Row::new(RowKind::Unscored(item), lines)
}
