//! Checks a model's words against the evidence, before anyone reads them.
//!
//! The vocabulary is closed. Each word either makes a claim that is checked, or is known to make
//! none, and any other word refuses the text. So links, promises, forecasts, news and other
//! instruments need no list of their own: their characters are not in it. The price is that some true
//! sentences are refused, and the template's words go out in their place.

mod clauses;
mod facts;
mod grammar;
mod judge;
mod vocabulary;
mod words;

use panqian_domain::text::narrow;
use panqian_domain::time::Date;
use serde::{Deserialize, Serialize};

use self::clauses::Clause;
use self::facts::Facts;
use self::words::{Aside, Claim, Word};
use crate::evidence::Evidence;

/// Begins each paragraph that a model wrote, for the reader and for the nightly audit.
pub const MARK: &str = "AI 解读：";
/// With its mark, a paragraph fits in the smallest message, and is never split.
const CHARS_MAX: usize = 300;
const GREETING_CHARS_MAX: usize = 3;

/// An empty paragraph leaves the template's own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Phrasing {
    pub market_overview: String,
    pub action_advice: String,
}

impl Phrasing {
    /// Enough of it for an audit record.
    pub fn cut_short(self) -> Self {
        let cut = |text: String| text.chars().take(4 * CHARS_MAX).collect();
        Self { market_overview: cut(self.market_overview), action_advice: cut(self.action_advice) }
    }
}

/// Proof that each paragraph was checked: only [`check`] makes one.
#[derive(Debug)]
pub struct Checked(Phrasing);

impl Checked {
    pub fn words(&self) -> &Phrasing {
        &self.0
    }
}

/// The error says what could not be confirmed.
pub fn check(words: &Phrasing, day: Date, evidence: &Evidence) -> Result<Checked, String> {
    let [market_overview, action_advice] = [&words.market_overview, &words.action_advice]
        .map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "));
    if market_overview.is_empty() && action_advice.is_empty() {
        return Err("没有内容".into());
    }
    for paragraph in [&market_overview, &action_advice] {
        check_paragraph(paragraph, day, evidence)?;
        check_gives_no_advice(paragraph, day, evidence)?;
    }
    Ok(Checked(Phrasing { market_overview, action_advice }))
}

/// The score has no record that would support advice, however true to it the advice is.
fn check_gives_no_advice(text: &str, day: Date, evidence: &Evidence) -> Result<(), String> {
    let is_advice = |word: &Word| {
        use Aside::{Caution, NewPosition};
        matches!(
            word,
            Word::Claim(Claim::Act(_) | Claim::Signal(_) | Claim::Aside(Caution | NewPosition))
        )
    };
    let text = narrow(text).replace(' ', "");
    let clauses = clauses::clauses(&text, &Facts::new(day, evidence))?;
    match clauses.iter().find(|clause| clause.words.iter().any(is_advice)) {
        Some(clause) => Err(format!("“{}”是买卖建议，评分不能作为它的依据", clause.text)),
        None => Ok(()),
    }
}

/// Whether it is true to the evidence. The audit asks this of what was sent, by 0.1.0 too.
pub fn check_paragraph(text: &str, day: Date, evidence: &Evidence) -> Result<(), String> {
    if text.chars().count() > CHARS_MAX {
        return Err(format!("一段超过了 {CHARS_MAX} 字"));
    }
    let facts = Facts::new(day, evidence);
    let mut judge = judge::Judge::new(&facts);
    let text = narrow(text).replace(' ', "");
    let clauses = clauses::clauses(&text, &facts)?;
    if let Some(doubted) = clauses.iter().find(|clause| !judge.hear(clause)) {
        return Err(format!("“{}”与依据不符，或无法核实", doubted.text));
    }
    // Harmless words can still add up to an opinion. A sentence that is more than a greeting has
    // to say something that was checked.
    for sentence in clauses.chunk_by(|_, next| !next.begins_sentence) {
        let said: String = sentence.iter().map(|clause| clause.text).collect();
        if said.chars().count() > GREETING_CHARS_MAX && !sentence.iter().any(Clause::has_claim) {
            return Err(format!("“{said}”没有可以核实的内容"));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use panqian_domain::fixtures::seeded;
    use panqian_domain::time::date;
    use proptest::prelude::*;

    use super::*;
    use crate::fixtures::evidence;

    fn passes(text: &str) -> bool {
        check_paragraph(text, date(2026, 10, 20), &evidence()).is_ok()
    }

    #[test]
    fn each_true_sentence_passes_and_its_false_twin_does_not() {
        for (truth, from, to) in [
            ("贵州茅台评分72，转为买入信号。", "72", "79"),
            ("茅台七十二分，上涨百分之一点零六。", "七十二", "七十九"),
            ("茅台上涨１．０６％。", "上涨", "下跌"),
            ("沪深300收于4408.00点（-0.09%）。", "-", "+"),
            ("沪深300ETF评分48，贵州茅台评分72。", "48，贵州茅台评分72", "72，贵州茅台评分48"),
            ("*ST萃华走势偏弱，暂不补仓。", "暂不", "可以"),
            ("*ST萃华仍是卖出信号。", "仍是", "不是"),
            ("贵州茅台可分批加仓。", "贵州茅台", "五粮液"),
            ("一只标的为卖出信号。", "一只", "两只"),
            ("贵州茅台一只为买入信号。", "一只", "等三只"),
            ("10月19日收盘，大盘震荡。", "19", "20"),
            ("沪深300收于四千四百零八点。", "零八", "八"),
            ("大盘震荡。", "。", "，详见 a.cn。"),
            ("贵州茅台走势偏强。", "。", "，稳赚不赔。"),
            ("贵州茅台昨日上涨。", "昨日", "今天"),
            ("贵州茅台可以持有。", "持有", "看多"),
            ("大盘不强。", "大盘不强", "没有买入信号"),
            ("贵州茅台上涨。", "上涨", "继续上涨"),
            ("贵州茅台偏强。", "偏强", "值得关注"),
            ("沪深300ETF和*ST萃华下跌。", "和", "比"),
        ] {
            assert!(passes(truth), "{truth}");
            assert!(!passes(&truth.replace(from, to)), "{to}");
        }
    }

    #[test]
    fn no_jumble_of_words_panics_and_no_wrong_score_passes() {
        let jumble = "(贵州茅台|大盘|指数|其余|[0-9]{1,30}|[一二十百千万点]{1,9}|百分之|[%分只月日.,。+-]|不|由|上涨|买入|\\PC){0,12}";
        proptest!(seeded(), |(before in jumble, score in 0..100u8)| {
            let text = format!("{before}。贵州茅台评分{score}。");
            prop_assert!(!passes(&text) || score == 72);
        });
    }
}
