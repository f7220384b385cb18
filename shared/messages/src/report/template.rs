//! Each kind of report as a whole: its title, and its rows as text.

use panqian_domain::quote::{Quote, Source};
use panqian_domain::time::{Date, weekday_name};

use super::row::{Figure, INDENT, Line, Row, RowKind, cells};
use super::sections::{Briefing, market};
use super::{Block, DailyReport, Report, SAMPLE_MARK, phrases};
use crate::alert::{Alert, Extreme};
use crate::evidence::{Evidence, MarketOverview, SignalReading};
use crate::narration::Checked;

pub(crate) const ALERT_TITLE: &str = "盘前提醒";

impl Report {
    /// It has no amounts.
    pub fn daily(
        session: DailyReport,
        day: Date,
        evidence: &Evidence,
        words: Option<&Checked>,
    ) -> Self {
        let mut blocks = Vec::new();
        for section in (Briefing { session, evidence, words: words.map(Checked::words) }).sections()
        {
            blocks.push(Block::Heading(section.heading.into()));
            blocks.extend(section.rows.iter().filter(|row| !has_amounts(row)).map(block));
        }
        let subject = if session == DailyReport::Afternoon { "评分" } else { "数据" };
        let subtitle = format!("{subject}截至 {} 收盘", evidence.as_of);
        Self::titled(session.title(), day, subtitle, evidence, blocks)
    }

    /// For the user's own eyes: never for a model, and for a channel only at their word.
    pub fn with_amounts(&self, evidence: &Evidence) -> Self {
        let mut report = self.clone();
        // Amounts are the same in each report of the day.
        for section in Briefing::new(DailyReport::Morning, evidence).sections() {
            let heading = Block::Heading(section.heading.into());
            if let Some(at) = report.blocks.iter().position(|it| *it == heading) {
                let amounts = section.rows.iter().filter(|row| has_amounts(row));
                report.blocks.splice(at + 1..at + 1, amounts.map(block));
            }
        }
        report
    }

    /// `evidence` holds the one quote or signal that met the alert.
    pub fn alert(alert: &Alert, day: Date, evidence: &Evidence) -> Self {
        let rows = alert_rows(evidence, |quote| Vec::from_iter(alert.extreme_reached(quote)));
        let blocks = rows.iter().map(block).collect();
        Self::titled(ALERT_TITLE, day, format!("已触发：{alert}"), evidence, blocks)
    }

    pub fn notice(day: Date, subject: &str, lines: Vec<String>) -> Self {
        let blocks = lines.into_iter().map(|line| Block::Lines(vec![line])).collect();
        Self::titled("盘前通知", day, subject.to_owned(), &Evidence::new(day), blocks)
    }

    fn titled(name: &str, day: Date, subtitle: String, of: &Evidence, blocks: Vec<Block>) -> Self {
        let sample = if phrases::sources(of).contains(&Source::Sample) { SAMPLE_MARK } else { "" };
        Self { title: format!("{sample}{name}｜{day} {}", weekday_name(day)), subtitle, blocks }
    }
}

pub(crate) fn alert_rows(
    evidence: &Evidence,
    extremes: impl Fn(&Quote) -> Vec<Extreme>,
) -> Vec<Row<'_>> {
    let quotes = evidence.quotes.iter().map(|quote| {
        let Quote { name, symbol, .. } = quote;
        let extremes = extremes(quote).into_iter().map(|extreme| {
            let (which, price) = match extreme {
                Extreme::High(price) => ("今日最高", price),
                Extreme::Low(price) => ("今日最低", price),
            };
            cells![INDENT, which, " ", (which, Figure::Price(*symbol, price))]
        });
        let lines = [format!("{name} {symbol}").into(), cells![INDENT, phrases::quote(quote)]];
        Row::new(RowKind::Instrument(*symbol), lines.into_iter().chain(extremes))
    });
    let signals = evidence.signals.signals.iter().map(|it| phrases::signal(it, evidence));
    quotes.chain(signals).chain([phrases::footer(evidence)]).collect()
}

fn has_amounts(row: &Row) -> bool {
    matches!(row.kind, RowKind::Amounts)
}

fn block(row: &Row) -> Block {
    let lines = row.lines.iter().map(Line::to_string);
    match row.kind {
        RowKind::Label => Block::Label(lines.collect()),
        // A blank line sets it apart.
        RowKind::SmallPrint => Block::Lines(std::iter::once(String::new()).chain(lines).collect()),
        _ => Block::Lines(lines.collect()),
    }
}

pub fn overview_lines(overview: &MarketOverview, stated: Option<Date>) -> Vec<String> {
    market::lines(overview, stated).iter().map(Line::to_string).collect()
}

pub fn reading_heading(reading: &SignalReading) -> String {
    phrases::score(reading).to_string()
}

pub fn quote_line(quote: &Quote) -> String {
    phrases::quote(quote).to_string()
}

#[cfg(test)]
mod tests {
    use panqian_domain::refusal::Code;
    use panqian_domain::time::date;
    use panqian_domain::user::RiskLevel;

    use super::*;
    use crate::evidence::Unavailable;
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
