//! Fitting a report to a channel: escaping, then splitting. Nothing is cut.

use panqian_domain::refusal::{Code, Result};
use panqian_domain::text::one_line;

use super::{Block, DISCLAIMER, Report};

/// Goes before a part that a person has asked for again. Every part leaves room for it.
pub const RESEND_MARK: &str = "【补发】";
/// The fewest characters, apart from the disclaimer, of a message worth sending.
const CHARS_MIN: usize = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Markdown,
    /// Markdown in which a line break needs a blank line.
    SpacedMarkdown,
}

impl Format {
    /// `<@all>` would alert a whole group, and `*ST` would start italics. The star warns of
    /// delisting, so signs are widened and never dropped.
    fn escape(self, line: &str) -> String {
        let is_live = |c| "<>".contains(c) || (self != Self::Text && "*_`[]#|~\\".contains(c));
        let widen = |c: char| char::from_u32(u32::from(c) + 0xFEE0).unwrap_or(c);
        one_line(line).chars().map(|c| if is_live(c) { widen(c) } else { c }).collect()
    }

    fn strong(self, line: &str) -> String {
        match self {
            Self::Text => self.escape(line),
            _ => format!("**{}**", self.escape(line)),
        }
    }

    fn line_break(self) -> &'static str {
        if self == Self::SpacedMarkdown { "\n\n" } else { "\n" }
    }
}

impl Report {
    /// The whole report as plain text.
    pub fn text(&self) -> String {
        self.parts(Format::Text, usize::MAX).concat()
    }

    /// Messages of at most `bytes_max`, each with the title, its number and the disclaimer.
    pub fn parts(&self, format: Format, bytes_max: usize) -> Vec<String> {
        let gap = format.line_break();
        let frame = |number: &str, body: &str| {
            let (title, subtitle) =
                (format!("{}{number}", self.title), format.escape(&self.subtitle));
            let body = body.trim_matches('\n');
            format!("{}{gap}{subtitle}\n\n{body}{gap}{DISCLAIMER}", format.strong(&title))
        };
        let room = bytes_max.saturating_sub(frame("（999/999）", "").len() + RESEND_MARK.len());
        let bodies = pack(&self.groups(format), gap, room);
        let number = |index: usize| match bodies.len() {
            1 => String::new(),
            count => format!("（{}/{count}）", index + 1),
        };
        bodies.iter().enumerate().map(|(index, body)| frame(&number(index), body)).collect()
    }

    /// Escaped lines, grouped so that no heading is parted from what follows it.
    fn groups(&self, format: Format) -> Vec<Vec<String>> {
        let (mut groups, mut group) = (Vec::new(), Vec::new());
        for block in &self.blocks {
            match block {
                Block::Heading(text) => {
                    group.extend([String::new(), format.strong(&format!("【{text}】"))])
                }
                Block::Label(text) => group.push(format.escape(&format!("▍{text}"))),
                Block::Lines(lines) => {
                    group.extend(lines.iter().map(|line| format.escape(line)));
                    groups.push(std::mem::take(&mut group));
                }
            }
        }
        groups
    }
}

/// Breaks between groups where it can, else between lines, else between characters.
fn pack(groups: &[Vec<String>], gap: &str, room: usize) -> Vec<String> {
    let room = room.max(char::MAX.len_utf8());
    let mut bodies: Vec<String> = Vec::new();
    let mut add = |piece: &str| match bodies.last_mut() {
        Some(body) if body.len() + gap.len() + piece.len() <= room => {
            *body += &format!("{gap}{piece}")
        }
        _ if piece.is_empty() => {}
        _ => bodies.push(piece.to_owned()),
    };
    for group in groups {
        let whole = group.join(gap);
        if whole.len() <= room {
            add(&whole);
            continue;
        }
        for mut line in group.iter().map(String::as_str) {
            while line.len() > room {
                let (piece, rest) = line.split_at(line.floor_char_boundary(room));
                add(piece);
                line = rest;
            }
            add(line);
        }
    }
    bodies
}

/// The last check before a message leaves, whatever wrote it.
pub fn check_message(text: &str) -> Result<()> {
    match text.strip_suffix(DISCLAIMER) {
        None => Err(Code::MessageRefused.because("消息缺少免责声明，已拒绝发送")),
        Some(body) if body.trim().chars().count() < CHARS_MIN => {
            Err(Code::MessageRefused.because("消息内容过短，已拒绝发送"))
        }
        Some(_) => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use panqian_domain::fixtures::seeded;
    use panqian_domain::time::date;
    use proptest::prelude::*;

    use super::*;

    fn report(lines: Vec<String>) -> Report {
        Report::notice(date(2026, 3, 9), "示例", lines)
    }

    fn body(part: &str) -> &str {
        part.split_once("示例\n\n")
            .unwrap()
            .1
            .strip_suffix(DISCLAIMER)
            .unwrap()
            .trim_end_matches('\n')
    }

    #[test]
    fn a_star_stays_visible_and_a_mention_stays_text() {
        let report = report(vec!["*ST宝实".into(), "*ST示例".into(), "<@zhangsan>".into()]);
        assert_eq!(body(&report.text()), "*ST宝实\n*ST示例\n＜@zhangsan＞");
        let markdown = report.parts(Format::Markdown, 4096).concat();
        assert_eq!(body(&markdown), "＊ST宝实\n＊ST示例\n＜@zhangsan＞");
    }

    #[test]
    fn a_long_report_goes_in_numbered_parts_with_each_holding_whole() {
        let holdings: Vec<_> = (10..40).map(|n| format!("{n}{}", "股".repeat(60))).collect();
        for (format, bytes_max, count) in [(Format::Text, 2048, 3), (Format::Markdown, 4096, 2)] {
            let parts = report(holdings.clone()).parts(format, bytes_max);
            assert_eq!(
                parts.iter().flat_map(|part| body(part).lines()).collect::<Vec<_>>(),
                holdings
            );
            for (index, part) in parts.iter().enumerate() {
                assert!(part.contains(&format!("（{}/{count}）", index + 1)), "{part}");
            }
        }
    }

    #[test]
    fn one_endless_line_continues_across_parts() {
        let line = "行情😀".repeat(1500);
        let parts = report(vec![line.clone()]).parts(Format::Markdown, 4096);
        assert_eq!(parts.iter().map(|part| body(part)).collect::<String>(), line);
    }

    #[test]
    fn every_part_fits_even_when_resent_and_nothing_is_lost() {
        let formats =
            prop::sample::select(&[Format::Text, Format::Markdown, Format::SpacedMarkdown]);
        let lines = prop::collection::vec("[a茅😀*<]{1,400}", 1..12);
        proptest!(seeded(), |(lines in lines, format in formats, bytes_max in 300..3000usize)| {
            let parts = report(lines.clone()).parts(format, bytes_max);
            prop_assert!(parts.iter().all(|part| RESEND_MARK.len() + part.len() <= bytes_max));
            let sent: String = parts.iter().flat_map(|part| body(part).lines()).collect();
            prop_assert_eq!(panqian_domain::text::narrow(&sent), lines.concat());
        });
    }

    #[test]
    fn a_message_without_substance_or_disclaimer_is_refused() {
        let text = "贵州茅台 600519.SH 评分 72 偏强。".repeat(3);
        assert!(check_message(&format!("{text}{DISCLAIMER}")).is_ok());
        assert_eq!(check_message(&text).unwrap_err().code, Code::MessageRefused);
        assert_eq!(
            check_message(&format!("早报\n{DISCLAIMER}")).unwrap_err().code,
            Code::MessageRefused
        );
    }
}
