//! What a score does not tell, and the small print.

use super::{Briefing, Section};
use crate::report::DailyReport;
use crate::report::phrases::{footer, narrated};
use crate::report::row::Row;

pub fn section<'a>(&Briefing { session, evidence, words }: &Briefing<'a>) -> Section<'a> {
    let mut rows = Vec::from_iter(words.and_then(|words| narrated(&words.action_advice)));
    rows.push(Row::prose("评分不能预测涨跌，本报告不据此给出买卖建议。"));
    if session == DailyReport::Afternoon {
        rows.push(Row::prose("场外基金 15:00 前申购或赎回，按今日净值成交。"));
    }
    rows.push(footer(evidence));
    Section { heading: "操作建议", rows }
}
