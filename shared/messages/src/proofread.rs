//! Reads a sent text as its reader would, and checks each figure against the evidence.
//!
//! It shares no wording with the templates on purpose: a fault in one should not hide in both.

use std::fmt::Display;
use std::sync::LazyLock;

use panqian_domain::money::{Percent, Price, parse_decimal, round_half_up};
use panqian_domain::quote::Quote;
use panqian_domain::symbol::Symbol;
use panqian_domain::text::narrow;
use panqian_domain::time::{Date, Moment};
use panqian_quant::signal::Direction;
use regex_lite::Regex;

use crate::evidence::{Evidence, SignalReading};
use crate::narration::{MARK, check_paragraph};

macro_rules! patterns {
    ($($name:ident = $pattern:literal;)*) => {
        $(static $name: LazyLock<Regex> =
            LazyLock::new(|| Regex::new($pattern).expect("a valid pattern"));)*
    };
}

// These match narrowed text, so their brackets and commas are ASCII.
patterns! {
    DATE = r"\d{4}-\d\d-\d\d";
    HOLDING = r"^(?:(\S+) )?(\d{6}\.[A-Z]{2}|[A-Z0-9]+-USDT)(?: 评分 (\d+) (\S+))?$";
    PRICE = r"^ ?(\S+) (\d+\.\d+)(?:\((\S+)%\))?(?: (\d{4}-\d\d-\d\d)(?: (\d\d:\d\d))?)?(,数据滞后)?(?:\|前值 (\d+))?$";
    EXTREME = r"^ 今日(最高|最低) (\S+)$";
    PREVIOUS = r"^ 前值 (\d+) (\S+)$";
    TREND = r"^大盘趋势(\S+)\((\S+) 得 (\d+) 分\)$";
    TOTAL = r"^总资产 (\S+) 元$";
    CHANGE = r"^(\d{4}-\d\d-\d\d) (?:涨跌 (\S+)%|盈亏 (\S+) 元)";
    WEIGHT = r"^· (\S+) 占 (\S+)$";
    ADVICE = r"^· (\S+?)信号\((.+)\):";
}

/// Every way in which `parts`, sent on `day`, disagree with `evidence`.
pub fn discrepancies(parts: &[String], day: Date, evidence: &Evidence) -> Vec<String> {
    let mut reader = Reader { day, evidence, subject: None, seen: Vec::new(), found: Vec::new() };
    for part in parts {
        if !part.contains("仅供参考") {
            reader.found.push("消息缺少免责声明".into());
        }
        let text = narrow(&part.replace("**", ""));
        let mut lines = text.lines().filter(|line| !line.trim().is_empty());
        let date_in = |line: &str| DATE.find(line).map(|found| found.as_str().to_owned());
        reader.expect("标题日期", lines.next().and_then(date_in).unwrap_or_default(), day);
        if let Some(stated) = lines.next().and_then(date_in) {
            reader.expect("数据日期", stated, evidence.as_of);
        }
        lines.for_each(|line| reader.read(line));
        reader.subject = None;
    }
    reader.finish()
}

/// What a message must say of an instrument, once.
#[derive(Clone, Copy, PartialEq)]
enum Mention {
    Heading,
    Close,
    Quote,
}

struct Reader<'a> {
    day: Date,
    evidence: &'a Evidence,
    /// The instrument that indented lines are about.
    subject: Option<Symbol>,
    seen: Vec<(Symbol, Mention)>,
    found: Vec<String>,
}

/// A price as the evidence has it.
struct Fact {
    symbol: Symbol,
    price: Price,
    change: Option<Percent>,
    date: Date,
    time: Option<Moment>,
    stale: bool,
}

impl From<&SignalReading> for Fact {
    fn from(of: &SignalReading) -> Self {
        let SignalReading { symbol, close: price, change_pct: change, as_of: date, stale, .. } =
            *of;
        Self { symbol, price, change, date, time: None, stale }
    }
}

impl From<&Quote> for Fact {
    fn from(of: &Quote) -> Self {
        let Quote { symbol, price, change_pct: change, as_of, stale, .. } = *of;
        Self { symbol, price, change, date: as_of.date(), time: Some(as_of), stale }
    }
}

impl<'a> Reader<'a> {
    fn read(&mut self, line: &str) {
        if let Some(symbol) = self.subject.filter(|_| line.starts_with(' ')) {
            return self.detail(symbol, line);
        }
        self.subject = None;
        if let Some(phrased) = line.strip_prefix(&narrow(MARK)) {
            self.found.extend(check_paragraph(phrased, self.day, self.evidence).err());
        } else if let Some(said) = HOLDING.captures(line) {
            self.heading(text(&said, 1), &said[2], text(&said, 3), text(&said, 4));
        } else if let Some(said) = PRICE.captures(line) {
            self.index(&said);
        } else if let Some(said) = TREND.captures(line) {
            let trend = self.evidence.overview.trend.as_ref().map(|trend| &trend.signal);
            let word = trend.map(|trend| word(trend.direction, ["偏强", "震荡", "偏弱"]));
            self.expect("大盘趋势", &said[1], or_none(word));
            self.expect("大盘指数", &said[2], "沪深300");
            self.expect("大盘评分", &said[3], or_none(trend.map(|trend| trend.score)));
        } else if let Some(said) = ADVICE.captures(line) {
            self.advice(&said[1], &said[2]);
        } else {
            self.portfolio(line);
        }
    }

    fn portfolio(&mut self, line: &str) {
        let standing = self.evidence.portfolio.as_ref();
        if let Some(said) = TOTAL.captures(line) {
            self.expect("总资产", &said[1], or_none(standing.map(|it| it.total)));
        } else if let Some(said) = CHANGE.captures(line) {
            let mut changes = standing.iter().flat_map(|it| &it.changes);
            let change = changes.find(|change| change.date.to_string() == said[1]);
            match said.get(3) {
                Some(sum) => self.expect(
                    "组合盈亏",
                    sum.as_str(),
                    or_none(change.map(|it| it.amount.signed())),
                ),
                None => self.expect(
                    "组合涨跌",
                    format!("{}%", &said[2]),
                    or_none(change.and_then(|it| it.percent)),
                ),
            }
        } else if let Some(said) = WEIGHT.captures(line) {
            let group = standing.iter().flat_map(|it| &it.groups).find(|it| it.label == said[1]);
            self.expect("分组权重", &said[2], or_none(group.map(|group| group.weight)));
        }
    }

    fn heading(&mut self, name: &str, code: &str, score: &str, direction: &str) {
        let Ok(symbol) = code.parse() else {
            return self.found.push(format!("{code} 不是有效代码"));
        };
        self.subject = Some(symbol);
        self.seen.push((symbol, Mention::Heading));
        let reading = self.reading(symbol);
        let unscored = self.evidence.signals.unavailable.iter().find(|item| item.symbol == code);
        let known_as = (reading.map(|reading| &reading.name))
            .or(unscored.map(|item| &item.name))
            .or(self.evidence.quote(symbol).map(|quote| &quote.name));
        self.expect("名称", name, or_none(known_as.map(|name| narrow(name))));
        let signal = reading.map(|reading| &reading.signal);
        self.expect(
            "评分",
            score,
            signal.map(|signal| signal.score.to_string()).unwrap_or_default(),
        );
        self.expect(
            "方向",
            described(direction),
            signal.map_or("", |signal| trend(signal.direction)),
        );
    }

    fn detail(&mut self, symbol: Symbol, line: &str) {
        let reading = self.reading(symbol);
        let previous = reading.and_then(|reading| reading.previous);
        if let Some(said) = EXTREME.captures(line) {
            let quote = self.evidence.quote(symbol);
            let price = quote.and_then(|it| if &said[1] == "最高" { it.high } else { it.low });
            self.expect(&said[1], &said[2], or_none(price.map(|price| symbol.show(price))));
        } else if let Some(said) = PRICE.captures(line) {
            let (mention, fact) = match said.get(5) {
                Some(_) => (Mention::Quote, self.evidence.quote(symbol).map(Fact::from)),
                None => (Mention::Close, reading.map(Fact::from)),
            };
            self.seen.push((symbol, mention));
            self.price(&said, fact);
            if let Some(score) = said.get(7) {
                self.expect("前值", score.as_str(), or_none(previous.map(|was| was.score)));
            }
        } else if let Some(said) = PREVIOUS.captures(line) {
            self.expect("前值", &said[1], or_none(previous.map(|was| was.score)));
            self.expect(
                "前值方向",
                described(&said[2]),
                or_none(previous.map(|was| trend(was.direction))),
            );
        } else if line.contains("取不到") && self.evidence.quote(symbol).is_none() {
            // It says truly that there is no price.
        } else if let Some(reasons) = reading.map(|reading| &reading.signal.reasons) {
            self.expect(
                "理由",
                line.trim(),
                narrow(&format!("{},{}", reasons.trend, reasons.momentum)),
            );
        }
    }

    fn index(&mut self, said: &regex_lite::Captures<'_>) {
        let level =
            self.evidence.overview.indices.iter().find(|index| narrow(&index.name) == said[1]);
        self.subject = level.map(|level| level.symbol);
        let fact = level.map(|level| Fact {
            symbol: level.symbol,
            price: level.price,
            change: level.change_pct,
            date: level.as_of.date(),
            time: Some(level.as_of),
            stale: level.stale,
        });
        self.price(said, fact);
        self.subject = None;
    }

    fn price(&mut self, said: &regex_lite::Captures<'_>, fact: Option<Fact>) {
        let Some(fact) = fact else {
            return self.found.push(format!("“{}”没有依据", said[0].trim()));
        };
        let number = |text| or_none(parse_decimal(text).map(|number| number.normalize()));
        let price = round_half_up(fact.price.decimal(), fact.symbol.tick_places()).normalize();
        self.expect("价格", number(&said[2]), price);
        self.expect(
            "涨跌幅",
            number(text(said, 3)),
            or_none(fact.change.map(|by| by.decimal().normalize())),
        );
        // A price without a date of its own claims the date at the top of the message.
        let date = said.get(4).map_or(self.evidence.as_of.to_string(), |date| date.as_str().into());
        self.expect("价格日期", date, fact.date);
        if let Some(time) = said.get(5) {
            self.expect(
                "价格时间",
                time.as_str(),
                or_none(fact.time.map(|at| at.time().strftime("%H:%M"))),
            );
        }
        let marked = |stale| if stale { "有" } else { "无" };
        self.expect("滞后标记", marked(said.get(6).is_some()), marked(fact.stale));
    }

    /// Only the texts of 0.1.0 have such a line.
    fn advice(&mut self, direction: &str, who: &str) {
        let readings = self.evidence.signals.signals.iter();
        let group = readings.filter(|of| {
            !of.stale
                && !self.evidence.is_suspended(of.symbol)
                && trend(of.signal.direction) == described(direction)
        });
        let names: Vec<_> = group.map(|reading| narrow(&reading.name)).collect();
        if who != format!("共 {} 只", names.len()) {
            self.expect(&format!("{direction}建议的对象"), who, names.join("、"));
        }
    }

    fn finish(mut self) -> Vec<String> {
        let signals = self.evidence.signals.signals.iter().map(|reading| reading.symbol);
        let unscored =
            self.evidence.signals.unavailable.iter().flat_map(|item| item.symbol.parse());
        let due = (signals
            .flat_map(|symbol| [(symbol, Mention::Heading), (symbol, Mention::Close)]))
        .chain(unscored.map(|symbol| (symbol, Mention::Heading)))
        .chain(self.evidence.quotes.iter().map(|quote| (quote.symbol, Mention::Quote)));
        for (symbol, mention) in due {
            self.subject = Some(symbol);
            let times = self.seen.iter().filter(|&&seen| seen == (symbol, mention)).count();
            self.expect(
                if mention == Mention::Heading { "出现次数" } else { "价格出现次数" },
                times,
                1,
            );
        }
        self.found
    }

    fn reading(&self, symbol: Symbol) -> Option<&'a SignalReading> {
        self.evidence.signals.signals.iter().find(|reading| reading.symbol == symbol)
    }

    fn expect(&mut self, what: &str, said: impl Display, truth: impl Display) {
        let (said, truth) = (said.to_string(), truth.to_string());
        if said != truth {
            let subject = self.subject.map(|symbol| format!("{symbol} 的")).unwrap_or_default();
            self.found.push(format!("{subject}{what}：消息中为“{said}”，依据为“{truth}”"));
        }
    }
}

fn text<'t>(said: &regex_lite::Captures<'t>, group: usize) -> &'t str {
    said.get(group).map_or("", |found| found.as_str())
}

fn or_none(value: Option<impl Display>) -> String {
    value.map_or("无".into(), |value| value.to_string())
}

fn trend(direction: Direction) -> &'static str {
    word(direction, ["偏强", "中性", "偏弱"])
}

/// The texts of 0.1.0 name a direction as a call.
fn described(direction: &str) -> &str {
    match direction {
        "买入" => "偏强",
        "持有" => "中性",
        "卖出" => "偏弱",
        _ => direction,
    }
}

fn word(direction: Direction, [buy, hold, sell]: [&'static str; 3]) -> &'static str {
    match direction {
        Direction::Buy => buy,
        Direction::Hold => hold,
        Direction::Sell => sell,
    }
}

#[cfg(test)]
mod tests {
    use panqian_domain::fixtures::seeded;
    use panqian_domain::time::date;
    use proptest::prelude::*;

    use super::*;
    use crate::channel::ChannelKind;
    use crate::fixtures::{evidence, reading};
    use crate::report::{DailyReport, Report};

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
    fn any_changed_digit_above_the_advice_is_found() {
        let text = report(&evidence()).text();
        let figures = &text[..text.find("【操作建议】").unwrap()];
        for (at, digit) in figures.match_indices(|c: char| c.is_ascii_digit()) {
            let mut altered = text.clone();
            altered.replace_range(at..=at, if digit == "7" { "8" } else { "7" });
            assert!(!discrepancies(&[altered.clone()], DAY, &evidence()).is_empty(), "{altered}");
        }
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
