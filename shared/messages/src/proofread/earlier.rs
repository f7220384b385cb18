//! The lines that 0.1.0 sent and that no row has any more.

use std::sync::LazyLock;

use panqian_domain::text::narrow;
use panqian_quant::signal::Direction;
use regex_lite::Regex;

use crate::evidence::Evidence;
use crate::report::row::{Line, Row, RowKind};

static ADVICE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^· (买入|持有|卖出)信号\((.+)\):(.*)").expect("a valid pattern"));

pub fn lines(evidence: &Evidence) -> Row<'static> {
    let risk = format!("按风险等级 {}：", evidence.risk_level);
    let scale = evidence.signals.signals.first().map(|reading| {
        let days = reading.signal.window.days();
        format!("评分看{days}日走势，70 分及以上为买入，30 分及以下为卖出。它只描述已有走势，历史回放未显示它能预测涨跌。")
    });
    Row::new(RowKind::Prose, scale.into_iter().chain([risk]).map(Line::from))
}

/// A direction was named as a call.
pub fn direction(word: &str) -> Option<Direction> {
    match word {
        "买入" => Some(Direction::Buy),
        "持有" => Some(Direction::Hold),
        "卖出" => Some(Direction::Sell),
        _ => None,
    }
}

/// A line of advice on the instruments that have one direction.
pub struct Advice<'t> {
    /// Their names, or their number.
    pub said: &'t str,
    pub truth: String,
    pub words: &'t str,
}

pub fn advice<'t>(line: &'t str, evidence: &Evidence) -> Option<Advice<'t>> {
    let (_, [call, said, words]) = ADVICE.captures(line)?.extract();
    let group = evidence.signals.signals.iter().filter(|it| {
        !it.stale
            && !evidence.is_suspended(it.symbol)
            && Some(it.signal.direction) == direction(call)
    });
    let names: Vec<_> = group.map(|reading| narrow(&reading.name)).collect();
    let count = format!("共 {} 只", names.len());
    Some(Advice { said, truth: if said == count { count } else { names.join("、") }, words })
}
