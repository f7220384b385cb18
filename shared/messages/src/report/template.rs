//! The wording of each report.

use std::collections::BTreeSet;

use panqian_domain::calendar::CLOSE;
use panqian_domain::money::Percent;
use panqian_domain::quote::{Quote, Source};
use panqian_domain::refusal::Code;
use panqian_domain::symbol::InstrumentKind;
use panqian_domain::time::{Date, weekday_name};
use panqian_quant::signal::{BUY_FROM, Direction, SELL_UP_TO};

use super::{Block, DailyReport, Report, SAMPLE_MARK, heading, portfolio};
use crate::alert::{Alert, Extreme};
use crate::evidence::{Evidence, MarketOverview, SignalReading, Unavailable};
use crate::narration::{Checked, MARK};

const BEHIND: &str = "，数据滞后";
const NO_ADVICE: &str = "评分不能预测涨跌，本报告不据此给出买卖建议。";

impl Report {
    /// A model's `words` follow the index levels and the signals.
    pub fn daily(
        session: DailyReport,
        day: Date,
        evidence: &Evidence,
        words: Option<&Checked>,
    ) -> Self {
        let marked = |text: &String| (!text.is_empty()).then(|| format!("{MARK}{text}"));
        let words = words.map(Checked::words);
        let mut blocks = vec![Block::Heading(heading::MARKET.into())];
        blocks.push(Block::Lines(overview_lines(&evidence.overview, Some(evidence.as_of))));
        blocks.extend(words.and_then(|words| marked(&words.market_overview)).map(Block::line));
        blocks.extend(evidence.portfolio.iter().flat_map(portfolio::blocks));
        blocks.push(Block::Heading(heading::SIGNALS.into()));
        blocks.extend(holdings(evidence, session));
        blocks.push(Block::Heading(heading::ADVICE.into()));
        blocks.extend(words.and_then(|words| marked(&words.action_advice)).map(Block::line));
        blocks.push(Block::line(NO_ADVICE));
        if session == DailyReport::Afternoon {
            blocks.push(Block::line("场外基金 15:00 前申购或赎回，按今日净值成交。"));
        }
        blocks.push(Block::Lines(footer(evidence)));
        let subject = if session == DailyReport::Afternoon { "评分" } else { "数据" };
        let subtitle = format!("{subject}截至 {} 收盘", evidence.as_of);
        Self::titled(session.title(), day, subtitle, evidence, blocks)
    }

    /// `evidence` holds the one quote or signal that met the alert.
    pub fn alert(alert: &Alert, day: Date, evidence: &Evidence) -> Self {
        let quotes = evidence.quotes.iter().map(|quote| {
            let mut lines = vec![
                format!("{} {}", quote.name, quote.symbol),
                format!("　{}", quote_line(quote)),
            ];
            lines.extend(alert.extreme_reached(quote).map(|extreme| match extreme {
                Extreme::High(price) => format!("　今日最高 {}", quote.symbol.show(price)),
                Extreme::Low(price) => format!("　今日最低 {}", quote.symbol.show(price)),
            }));
            lines
        });
        let signals = evidence.signals.signals.iter().map(|reading| holding(reading, evidence));
        let blocks = quotes.chain(signals).chain([footer(evidence)]).map(Block::Lines).collect();
        Self::titled("盘前提醒", day, format!("已触发：{alert}"), evidence, blocks)
    }

    pub fn notice(day: Date, subject: &str, lines: Vec<String>) -> Self {
        let blocks = lines.into_iter().map(Block::line).collect();
        Self::titled("盘前通知", day, subject.to_owned(), &Evidence::new(day), blocks)
    }

    fn titled(name: &str, day: Date, subtitle: String, of: &Evidence, blocks: Vec<Block>) -> Self {
        let sample = if sources(of).contains(&Source::Sample) { SAMPLE_MARK } else { "" };
        Self { title: format!("{sample}{name}｜{day} {}", weekday_name(day)), subtitle, blocks }
    }
}

/// A level's time is left out where it is the close of `stated`, which the reader has been told.
pub fn overview_lines(overview: &MarketOverview, stated: Option<Date>) -> Vec<String> {
    let levels = overview.indices.iter().map(|index| {
        let (price, change) = (index.symbol.show(index.price), change(index.change_pct));
        let is_stated = Some(index.as_of.date()) == stated && index.as_of.time() == CLOSE;
        let time = if is_stated { String::new() } else { format!(" {}", index.as_of.to_minute()) };
        format!("{} {price}{change}{time}{}", index.name, if index.stale { BEHIND } else { "" })
    });
    // A market folder need not hold every index, so one that it lacks is no news.
    let missing = overview.unavailable.iter().filter(|index| index.refusal.code != Code::NoData);
    let missing = missing.map(|index| format!("{} 暂无数据", index.name));
    let trend = overview.trend.iter().filter(|trend| !trend.stale).map(|trend| {
        let word = match trend.signal.direction {
            Direction::Buy => "偏强",
            Direction::Hold => "震荡",
            Direction::Sell => "偏弱",
        };
        format!("大盘趋势{word}（沪深300 得 {} 分）", trend.signal.score)
    });
    let lines: Vec<_> = levels.chain(missing).chain(trend).collect();
    if lines.is_empty() { vec!["暂无指数数据。".into()] } else { lines }
}

pub fn reading_heading(reading: &SignalReading) -> String {
    let SignalReading { name, symbol, signal, .. } = reading;
    format!("{name} {symbol} 评分 {} {}", signal.score, signal.direction).trim_start().to_owned()
}

pub fn quote_line(quote: &Quote) -> String {
    let (price, change) = (quote.symbol.show(quote.price), change(quote.change_pct));
    let behind = if quote.stale { BEHIND } else { "" };
    format!("{} {price}{change} {}{behind}", quote.label(), quote.as_of.to_minute())
}

fn change(change: Option<Percent>) -> String {
    change.map(|change| format!("（{change}）")).unwrap_or_default()
}

/// What turned comes first, then the rest from the highest score down, then what has no score.
fn holdings(evidence: &Evidence, session: DailyReport) -> Vec<Block> {
    let (readings, unavailable) = (&evidence.signals.signals, &evidence.signals.unavailable);
    if readings.is_empty() && unavailable.is_empty() {
        return vec![Block::line("还没有设置持仓或自选。")];
    }
    let mut ranked: Vec<_> = readings.iter().collect();
    ranked.sort_by_key(|reading| std::cmp::Reverse(reading.signal.score));
    let lines = |turned: bool| -> Vec<_> {
        let group = ranked.iter().filter(|reading| reading.has_turned() == turned);
        let lines = |reading: &&SignalReading| {
            let lacks_price =
                session == DailyReport::Afternoon && evidence.quote(reading.symbol).is_none();
            let missing = lacks_price.then(|| "　现价暂时取不到".to_owned());
            holding(reading, evidence).into_iter().chain(missing).collect()
        };
        group.map(lines).collect()
    };
    let (turned, rest) = (lines(true), lines(false));
    let all_compared = readings.iter().all(|reading| !reading.stale && reading.previous.is_some());
    let rest_label = match (turned.is_empty(), all_compared) {
        (true, true) => "较上一交易日，信号均无变化",
        (true, false) => "最新信号",
        (false, _) => "其余",
    };
    let unscored = unavailable.iter().map(|item| unscored(item, evidence)).collect();
    [("较上一交易日有变化", turned), (rest_label, rest), ("暂无评分", unscored)]
        .into_iter()
        .filter(|(_, group)| !group.is_empty())
        .flat_map(|(label, group)| {
            std::iter::once(Block::Label(label.into())).chain(group.into_iter().map(Block::Lines))
        })
        .collect()
}

fn holding(reading: &SignalReading, evidence: &Evidence) -> Vec<String> {
    let word = if reading.symbol.kind() == InstrumentKind::OpenFund { "净值" } else { "收盘" };
    let mut close =
        format!("　{word} {}{}", reading.symbol.show(reading.close), change(reading.change_pct));
    if reading.stale || reading.as_of != evidence.as_of {
        close += &format!(" {}{}", reading.as_of, if reading.stale { BEHIND } else { "" });
    }
    let mut lines = vec![reading_heading(reading), close];
    match reading.previous {
        Some(was) if reading.has_turned() => {
            let reasons = &reading.signal.reasons;
            lines.push(format!("　前值 {} {}", was.score, was.direction));
            lines.push(format!("　{}，{}", reasons.trend, reasons.momentum));
        }
        Some(was) if !reading.stale => lines[1] += &format!("｜前值 {}", was.score),
        _ => {}
    }
    lines.extend(evidence.quote(reading.symbol).map(|quote| format!("　{}", quote_line(quote))));
    lines
}

fn unscored(item: &Unavailable, evidence: &Evidence) -> Vec<String> {
    let why = match item.refusal.code {
        Code::MarketUnavailable | Code::StoreUnavailable => "行情暂时取不到",
        _ => &item.refusal.message,
    };
    let heading = format!("{} {}", item.name, item.symbol).trim_start().to_owned();
    let quote = item.symbol.parse().ok().and_then(|symbol| evidence.quote(symbol));
    let details = std::iter::once(why.to_owned()).chain(quote.map(quote_line));
    std::iter::once(heading).chain(details.map(|line| format!("　{line}"))).collect()
}

fn footer(evidence: &Evidence) -> Vec<String> {
    let scale = evidence.signals.signals.first().map(|reading| {
        let days = reading.signal.window.days();
        format!(
            "评分只描述近{days}日的走势，{BUY_FROM} 分及以上为偏强，{SELL_UP_TO} 分及以下为偏弱。"
        )
    });
    let names: Vec<_> = sources(evidence).iter().map(Source::to_string).collect();
    let sources = (!names.is_empty()).then(|| format!("数据来源：{}", names.join("、")));
    std::iter::once(String::new()).chain(scale).chain(sources).collect()
}

fn sources(evidence: &Evidence) -> BTreeSet<Source> {
    let indices = evidence.overview.indices.iter().map(|index| index.source);
    let signals = evidence.signals.signals.iter().map(|reading| reading.source);
    indices.chain(signals).chain(evidence.quotes.iter().map(|quote| quote.source)).collect()
}

#[cfg(test)]
mod tests {
    use panqian_domain::time::date;
    use panqian_domain::user::RiskLevel;

    use super::*;
    use crate::fixtures::evidence;

    fn morning(risk: RiskLevel, evidence: &Evidence) -> String {
        let evidence = Evidence { risk_level: risk, ..evidence.clone() };
        Report::daily(DailyReport::Morning, date(2026, 10, 20), &evidence, None).text()
    }

    #[test]
    fn the_briefing_leads_with_what_changed() {
        let mut evidence = evidence();
        evidence.signals.unavailable.push(Unavailable {
            symbol: "511990.SH".into(),
            name: "华宝添益ETF".into(),
            refusal: Code::CashLike.because("货币基金与现金相当，不作评分"),
        });
        insta::assert_snapshot!(morning(RiskLevel::Steady, &evidence));
    }

    #[test]
    fn no_risk_level_is_told_to_trade_on_a_score() {
        for level in 1..=5 {
            let text = morning(level.try_into().unwrap(), &evidence());
            assert!(
                !["仓", "买入", "卖出", "持有"].iter().any(|word| text.contains(word)),
                "{text}"
            );
        }
    }

    #[test]
    fn an_old_signal_is_dated_and_is_no_news() {
        let mut evidence = evidence();
        evidence.as_of = date(2026, 10, 20);
        evidence.signals.signals.iter_mut().for_each(|reading| reading.stale = true);
        let text = morning(RiskLevel::Balanced, &evidence);
        assert!(text.contains("收盘 1427.00（+1.06%） 2026-10-19，数据滞后"), "{text}");
        assert!(!text.contains("变化"), "{text}");
    }
}
