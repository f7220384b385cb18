//! Reads a sent text, and checks each figure in it against the evidence.
//!
//! A line is known by its words, which have to be those of a row that the evidence yields. Its
//! figures are then parsed and compared with the row's values. Any other line may hold no number.

mod earlier;
mod figures;
mod required;

use std::fmt::Display;

use panqian_domain::symbol::Symbol;
use panqian_domain::text::narrow;
use panqian_domain::time::Date;

use self::figures::Statement;
use crate::alert::Extreme;
use crate::evidence::Evidence;
use crate::narration::{MARK, check_paragraph};
use crate::report::row::{INDENT, Row};
use crate::report::{ALERT_TITLE, Briefing, DailyReport, alert_rows};

/// Every way in which `parts`, sent on `day`, disagree with `evidence`.
pub fn discrepancies(parts: &[String], day: Date, evidence: &Evidence) -> Vec<String> {
    let title = parts.first().and_then(|part| part.lines().next()).unwrap_or_default();
    let (mut rows, is_alert) = (vec![earlier::lines(evidence)], title.contains(ALERT_TITLE));
    if is_alert {
        rows.extend(alert_rows(evidence, |quote| {
            quote.high.map(Extreme::High).into_iter().chain(quote.low.map(Extreme::Low)).collect()
        }));
    } else {
        let session = DailyReport::ALL.into_iter().find(|it| title.contains(it.title()));
        let briefing = Briefing::new(session.unwrap_or(DailyReport::Morning), evidence);
        rows.extend(briefing.sections().flat_map(|section| section.rows));
    }
    let (current, named, stated, found) = Default::default();
    let mut reader = Reader { day, evidence, rows: &rows, current, named, stated, found };
    for (number, part) in (1..).zip(parts) {
        if !part.contains("仅供参考") {
            reader.report("消息缺少免责声明".into());
        }
        let mut lines = part.lines().filter(|line| !line.trim().is_empty());
        reader.title(&narrow(lines.next().unwrap_or_default()), number, parts.len());
        reader.subtitle(&narrow(lines.next().unwrap_or_default()), is_alert);
        lines.for_each(|line| reader.line(line));
    }
    reader.finish()
}

struct Reader<'a> {
    day: Date,
    evidence: &'a Evidence,
    rows: &'a [Row<'a>],
    /// The row that indented lines belong to, by its place in `rows`.
    current: Option<usize>,
    /// The row of each line that was not indented.
    named: Vec<usize>,
    stated: required::Figures,
    found: Vec<String>,
}

impl Reader<'_> {
    fn title(&mut self, title: &str, number: usize, count: usize) {
        let numbering = if count > 1 { format!(" {number} {count}") } else { String::new() };
        let truth = format!("{}{numbering}", self.day);
        self.expect(None, "标题日期", figures::all(title).join(" "), truth);
    }

    fn subtitle(&mut self, subtitle: &str, is_alert: bool) {
        if !is_alert {
            self.expect(None, "数据日期", figures::all(subtitle).join(" "), self.evidence.as_of);
        } else if let Some(alert) = self.evidence.alert {
            let said = subtitle.trim_start_matches("已触发:");
            self.expect(None, "提醒条件", said, narrow(&alert.to_string()));
        }
    }

    fn line(&mut self, line: &str) {
        let (is_detail, text) = (line.starts_with(INDENT), narrow(line.trim_start_matches('▍')));
        let candidates = match self.current {
            Some(row) if is_detail => row..row + 1,
            None if is_detail => 0..0,
            _ => 0..self.rows.len(),
        };
        let readings = candidates.flat_map(|row| {
            let (lines, text) = (self.rows[row].lines.iter(), &text);
            lines.filter_map(move |line| Some((row, figures::read(text, line)?)))
        });
        // Lines may share their words, as the changes of two days do.
        let wrong = |read: &[Statement]| read.iter().filter(|it| it.said != it.truth).count();
        let nearest = readings.min_by_key(|(_, read)| wrong(read));
        if !is_detail {
            self.current = nearest.as_ref().map(|&(row, _)| row);
            self.named.extend(self.current);
        }
        let Some((row, statements)) = nearest else { return self.unknown(&text, is_detail) };
        let symbol = self.rows[row].symbol();
        for Statement { name, said, truth } in statements {
            self.expect(symbol, name, &said, truth);
            self.stated.entry((symbol, name)).or_default().push(said);
        }
    }

    fn unknown(&mut self, text: &str, is_detail: bool) {
        if let Some(paragraph) = text.strip_prefix(&narrow(MARK)) {
            self.found.extend(check_paragraph(paragraph, self.day, self.evidence).err());
        } else if let Some(advice) = earlier::advice(text, self.evidence) {
            self.expect(None, "建议的对象", advice.said, advice.truth);
            self.unknown(advice.words, false);
        } else if is_detail || figures::has_number(text) {
            self.report(format!("“{}”没有依据", text.trim()));
        }
    }

    fn finish(mut self) -> Vec<String> {
        for (at, row) in self.rows.iter().enumerate().filter(|(_, row)| row.symbol().is_some()) {
            let times = self.named.iter().filter(|&&named| named == at).count();
            self.expect(row.symbol(), "出现次数", times, 1);
        }
        let listed = |all: &[String]| if all.is_empty() { "无".into() } else { all.join("、") };
        for ((symbol, name), truth) in required::figures(self.evidence) {
            let said = self.stated.remove(&(symbol, name)).unwrap_or_default();
            self.expect(symbol, name, listed(&said), listed(&truth));
        }
        self.found
    }

    fn expect(&mut self, of: Option<Symbol>, name: &str, said: impl Display, truth: impl Display) {
        let (said, truth) = (said.to_string(), truth.to_string());
        if said != truth {
            let subject = of.map(|symbol| format!("{symbol} 的")).unwrap_or_default();
            self.report(format!("{subject}{name}：消息中为“{said}”，依据为“{truth}”"));
        }
    }

    fn report(&mut self, finding: String) {
        if !self.found.contains(&finding) {
            self.found.push(finding);
        }
    }
}

#[cfg(test)]
mod tests {
    use panqian_domain::fixtures::{moment, price, seeded, symbol};
    use panqian_domain::quote::{Quote, Source};
    use panqian_domain::time::date;
    use proptest::prelude::*;

    use super::*;
    use crate::alert::{Alert, Condition};
    use crate::channel::ChannelKind;
    use crate::fixtures::{evidence, reading};
    use crate::report::Report;

    const DAY: Date = date(2026, 10, 20);

    fn report(evidence: &Evidence) -> Report {
        Report::daily(DailyReport::Morning, DAY, evidence, None)
    }

    /// What is found once each `from` has become its `to`.
    #[track_caller]
    fn found(edits: &[(&str, &str)]) -> Vec<String> {
        let mut text = report(&evidence()).text();
        for (from, to) in edits {
            assert!(text.contains(from), "{from} is not in {text}");
            text = text.replacen(from, to, 1);
        }
        discrepancies(&[text], DAY, &evidence())
    }

    #[test]
    fn a_changed_score_is_named_with_its_instrument() {
        assert_eq!(
            found(&[("评分 72", "评分 79")]),
            ["600519.SH 的评分：消息中为“79”，依据为“72”"]
        );
    }

    #[test]
    fn two_true_scores_on_the_wrong_instruments_are_both_found() {
        let swapped = [
            ("600519.SH 评分 72", "600519.SH 评分 48"),
            ("510300.SH 评分 48", "510300.SH 评分 72"),
        ];
        assert_eq!(found(&swapped).len(), 2);
    }

    #[test]
    fn a_changed_word_is_found() {
        for edit in [
            ("72 偏强", "72 偏弱"),
            ("贵州茅台 600519", "中国神华 600519"),
            ("72 偏强", "72 卖出"),
            ("评分不能预测涨跌", "· 买入信号（*ST萃华）：加仓"),
            ("趋势震荡", "趋势偏强"),
            ("高于", "低于"),
            ("（+1.06%）", "（-1.06%）"),
            ("仅供参考", ""),
            ("　收盘 1427.00（+1.06%）\n", ""),
        ] {
            assert!(!found(&[edit]).is_empty(), "{edit:?}");
        }
    }

    #[test]
    fn any_changed_digit_is_found() {
        let text = report(&evidence()).text();
        for (at, digit) in text.match_indices(|c: char| c.is_ascii_digit()) {
            let mut altered = text.clone();
            altered.replace_range(at..=at, if digit == "7" { "8" } else { "7" });
            assert!(!discrepancies(&[altered.clone()], DAY, &evidence()).is_empty(), "{altered}");
        }
    }

    #[test]
    fn a_number_in_a_line_that_no_row_has_is_found() {
        let with_line = |line: &str| found(&[("【操作建议】", &format!("{line}\n【操作建议】"))]);
        assert_eq!(with_line("目标价 1500 元"), ["“目标价 1500 元”没有依据"]);
        for line in
            ["有望上涨三成", "涨幅５％", "招商银行 评分 72", "【前 10 名】", "总资产 1.00 元"]
        {
            assert_eq!(with_line(line).len(), 1, "{line}");
        }
        assert_eq!(with_line("祝投资顺利。"), [""; 0]);
    }

    #[test]
    fn the_advice_of_the_first_release_is_still_read() {
        let with_advice = |advice: &str| {
            let advice = ("评分不能预测涨跌，本报告不据此给出买卖建议。", advice);
            found(&[("72 偏强", "72 买入"), ("前值 48 中性", "前值 48 持有"), advice])
        };
        let advice = "按风险等级 3（平衡）：\n· 大盘偏弱，注意控制总仓位。\n\
            · 卖出信号（*ST萃华）：走势偏弱，暂不补仓。\n· 买入信号（共 1 只）：走势偏强。";
        assert_eq!(with_advice(advice), [""; 0]);
        for (from, to) in [("等级 3", "等级 4"), ("共 1", "共 2"), ("暂不补仓", "减仓 30%")]
        {
            assert_eq!(with_advice(&advice.replace(from, to)).len(), 1, "{to}");
        }
    }

    #[test]
    fn an_alerts_level_and_the_days_high_are_checked() {
        let (symbol, level) = (symbol("600000.SH"), Condition::Above(price("10")));
        let alert =
            Alert::new(symbol, level, None, &Default::default(), moment("2026-10-20 08:00"));
        let quote =
            Quote::new(symbol, "浦发银行", price("9.9"), moment("2026-10-20 10:00"), Source::Sina);
        let quotes = vec![Quote { high: Some(price("10.2")), low: Some(price("9.8")), ..quote }];
        let evidence = Evidence { quotes, alert: Some(alert), ..Evidence::new(DAY) };
        let text = Report::alert(&alert, DAY, &evidence).text();
        let found = |from, to| discrepancies(&[text.replace(from, to)], DAY, &evidence).len();
        assert_eq!(found("", ""), 0);
        assert_eq!(found("涨到 10.00", "涨到 11.00"), 1);
        assert_eq!(found("最高 10.20", "最高 9.80"), 1);
    }

    #[test]
    fn a_thousand_true_briefings_raise_nothing_on_any_channel() {
        let closes = prop::array::uniform7(1000..1040u32)
            .prop_map(|fen| fen.map(|fen| f64::from(fen) / 100.0));
        let names =
            prop::sample::select(&["*ST示例", "", "白酒(LOF)A", "<@all>", "中证1000", "a_b|c"]);
        let holdings = prop::collection::vec((closes, names), 0..30);
        let channels = prop::sample::select(&ChannelKind::ALL);
        proptest!(ProptestConfig { cases: 1000, ..seeded() }, |(holdings in holdings, channel in channels)| {
            let mut evidence = evidence();
            let holding = |(n, (closes, name))| reading(&format!("6000{n:02}.SH"), name, closes);
            evidence.signals.signals = holdings.into_iter().enumerate().map(holding).collect();
            let parts = report(&evidence).parts(channel.format(), channel.bytes_max());
            prop_assert_eq!(discrepancies(&parts, DAY, &evidence), Vec::<String>::new());
        });
    }
}
