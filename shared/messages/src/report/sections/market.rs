//! The indices, and the trend of the market as a whole.

use panqian_domain::calendar::CLOSE;
use panqian_domain::time::Date;

use super::{Briefing, Section};
use crate::evidence::MarketOverview;
use crate::report::phrases::{behind, change, narrated};
use crate::report::row::{Figure, Line, Row, RowKind, cells};

pub fn section<'a>(&Briefing { evidence, words, .. }: &Briefing<'a>) -> Section<'a> {
    let overview = &evidence.overview;
    let mut rows = vec![Row::new(RowKind::Market(overview), lines(overview, Some(evidence.as_of)))];
    rows.extend(words.and_then(|words| narrated(&words.market_overview)));
    Section { heading: "市场概况", rows }
}

/// A level's time is left out where it is the close of `stated`, which the reader has been told.
pub fn lines(overview: &MarketOverview, stated: Option<Date>) -> Vec<Line> {
    let levels = overview.indices.iter().map(|index| {
        let is_stated = Some(index.as_of.date()) == stated && index.as_of.time() == CLOSE;
        cells![
            format!("{} ", index.name),
            ("点位", Figure::Price(index.symbol, index.price)),
            change("指数涨跌幅", index.change_pct),
            (!is_stated).then(|| cells![" ", ("点位时间", Figure::Moment(index.as_of))]),
            behind(index.stale),
        ]
    });
    let missing = overview.missing().map(|index| cells![format!("{} 暂无数据", index.name)]);
    let trend = overview.fresh_trend().map(|trend| {
        let direction = ("大盘趋势", Figure::Trend(trend.direction));
        let score = ("大盘评分", Figure::number(trend.score));
        cells!["大盘趋势", direction, "（沪深300 得 ", score, " 分）"]
    });
    let lines: Vec<_> = levels.chain(missing).chain(trend).collect();
    if lines.is_empty() { vec!["暂无指数数据。".into()] } else { lines }
}
