//! The figures that a message has to state, taken straight from the evidence. A row that drops one
//! of them, or fills it from the wrong field, agrees with its own text but not with these.

use std::collections::BTreeMap;

use panqian_domain::symbol::Symbol;

use super::figures::truth;
use crate::evidence::Evidence;
use crate::report::row::Figure;

/// By instrument and name, in the order in which they are stated.
pub type Figures = BTreeMap<(Option<Symbol>, &'static str), Vec<String>>;

pub fn figures(evidence: &Evidence) -> Figures {
    let mut figures = Figures::new();
    let mut require = |symbol, name, figure: Option<Figure>| {
        figures.entry((symbol, name)).or_default().extend(figure.map(truth));
    };
    for index in &evidence.overview.indices {
        require(None, "点位", Some(Figure::Price(index.symbol, index.price)));
        require(None, "指数涨跌幅", index.change_pct.map(Figure::Change));
    }
    let trend = evidence.overview.fresh_trend();
    require(None, "大盘趋势", trend.map(|trend| Figure::Trend(trend.direction)));
    require(None, "大盘评分", trend.map(|trend| Figure::number(trend.score)));
    for group in evidence.portfolio.iter().flat_map(|summary| &summary.groups) {
        require(None, "分组权重", Some(Figure::Weight(group.weight)));
    }
    for reading in &evidence.signals.signals {
        let symbol = Some(reading.symbol);
        let previous = if reading.stale { None } else { reading.previous };
        let needs_date = reading.stale || reading.as_of != evidence.as_of;
        require(symbol, "评分", Some(Figure::number(reading.signal.score)));
        require(symbol, "方向", Some(Figure::Direction(reading.signal.direction)));
        require(symbol, "价格", Some(Figure::Price(reading.symbol, reading.close)));
        require(symbol, "涨跌幅", reading.change_pct.map(Figure::Change));
        require(symbol, "价格日期", needs_date.then_some(Figure::Date(reading.as_of)));
        require(symbol, "前值", previous.map(|was| Figure::number(was.score)));
    }
    for quote in &evidence.quotes {
        let symbol = Some(quote.symbol);
        require(symbol, "报价", Some(Figure::Price(quote.symbol, quote.price)));
        require(symbol, "报价涨跌幅", quote.change_pct.map(Figure::Change));
        require(symbol, "报价时间", Some(Figure::Moment(quote.as_of)));
    }
    figures
}
