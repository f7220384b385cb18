//! The wording that several sections, alerts and tools share.

use std::collections::BTreeSet;
use std::fmt::Display;

use panqian_domain::money::Percent;
use panqian_domain::quote::{Quote, Source};
use panqian_domain::symbol::InstrumentKind;
use panqian_quant::signal::{BUY_FROM, SELL_UP_TO};

use super::row::{Figure, INDENT, Line, Row, RowKind, cells};
use crate::evidence::{Evidence, SignalReading};
use crate::narration::MARK;

pub fn instrument(name: &str, symbol: impl Display) -> String {
    format!("{name} {symbol}").trim_start().to_owned()
}

pub fn change(name: &'static str, change: Option<Percent>) -> Option<Line> {
    change.map(|change| cells!["（", (name, Figure::Change(change)), "）"])
}

pub fn behind(is_stale: bool) -> Option<&'static str> {
    is_stale.then_some("，数据滞后")
}

/// A paragraph that a model wrote, unless it is empty.
pub fn narrated(paragraph: &str) -> Option<Row<'static>> {
    (!paragraph.is_empty()).then(|| Row::prose(format!("{MARK}{paragraph}")))
}

pub fn quote(quote: &Quote) -> Line {
    cells![
        quote.label(),
        " ",
        ("报价", Figure::Price(quote.symbol, quote.price)),
        change("报价涨跌幅", quote.change_pct),
        " ",
        ("报价时间", Figure::Moment(quote.as_of)),
        behind(quote.stale),
    ]
}

pub fn score(reading: &SignalReading) -> Line {
    cells![
        instrument(&reading.name, reading.symbol),
        " 评分 ",
        ("评分", Figure::number(reading.signal.score)),
        " ",
        ("方向", Figure::Direction(reading.signal.direction)),
    ]
}

pub fn signal<'a>(reading: &'a SignalReading, evidence: &Evidence) -> Row<'a> {
    let SignalReading { symbol, close, change_pct, as_of, stale, .. } = *reading;
    let needs_date = stale || as_of != evidence.as_of;
    let close = cells![
        INDENT,
        if symbol.kind() == InstrumentKind::OpenFund { "净值 " } else { "收盘 " },
        ("价格", Figure::Price(symbol, close)),
        change("涨跌幅", change_pct),
        needs_date.then(|| cells![" ", ("价格日期", Figure::Date(as_of))]),
        behind(stale),
    ];
    let mut lines = vec![score(reading)];
    let previous = |score: u8| cells!["前值 ", ("前值", Figure::number(score))];
    match reading.previous {
        Some(was) if reading.has_turned() => {
            let reasons = &reading.signal.reasons;
            let direction = ("前值方向", Figure::Direction(was.direction));
            lines.push(close);
            lines.push(cells![INDENT, previous(was.score), " ", direction]);
            lines.push(cells![INDENT, format!("{}，{}", reasons.trend, reasons.momentum)]);
        }
        Some(was) if !stale => lines.push(cells![close, "｜", previous(was.score)]),
        _ => lines.push(close),
    }
    lines.extend(evidence.quote(symbol).map(|it| cells![INDENT, quote(it)]));
    Row::new(RowKind::Signal(reading), lines)
}

pub fn footer(evidence: &Evidence) -> Row<'static> {
    let scale = evidence.signals.signals.first().map(|reading| {
        let days = reading.signal.window.days();
        format!(
            "评分只描述近{days}日的走势，{BUY_FROM} 分及以上为偏强，{SELL_UP_TO} 分及以下为偏弱。"
        )
    });
    let names: Vec<_> = sources(evidence).iter().map(Source::to_string).collect();
    let sources = (!names.is_empty()).then(|| format!("数据来源：{}", names.join("、")));
    Row::new(RowKind::SmallPrint, scale.into_iter().chain(sources).map(Line::from))
}

pub fn sources(evidence: &Evidence) -> BTreeSet<Source> {
    let indices = evidence.overview.indices.iter().map(|index| index.source);
    let signals = evidence.signals.signals.iter().map(|reading| reading.source);
    indices.chain(signals).chain(evidence.quotes.iter().map(|quote| quote.source)).collect()
}
