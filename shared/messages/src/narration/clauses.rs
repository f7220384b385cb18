//! Cuts a paragraph into clauses of known words.

use std::cmp::Ordering::{Greater, Less};
use std::sync::LazyLock;

use panqian_domain::money::parse_decimal;
use panqian_quant::signal::Direction::{Buy, Hold, Sell};
use regex_lite::Regex;
use rust_decimal::Decimal;

use super::facts::Facts;
use super::vocabulary::{FILLER, OPINIONS, VOCABULARY, act, aside, claim};
use super::words::{AdvisedAction, Aside, Claim, Share, Topic, Word};

#[derive(Debug)]
pub struct Clause<'a> {
    pub text: &'a str,
    pub words: Vec<Word>,
    pub begins_sentence: bool,
}

impl Clause<'_> {
    pub fn has_claim(&self) -> bool {
        self.words.iter().any(|word| matches!(word, Word::Claim(_)))
    }
}

/// A clause ends at a comma, and where a new name or count follows a claim about another.
pub fn clauses<'a>(text: &'a str, facts: &Facts<'_>) -> Result<Vec<Clause<'a>>, String> {
    let (mut clauses, mut words, mut start, mut at) = (Vec::new(), Vec::new(), 0, 0);
    let mut begins_sentence = true;
    if let Some(opinion) = OPINIONS.split(' ').find(|opinion| text.contains(opinion)) {
        return Err(format!("“{opinion}”超出了依据"));
    }
    while let Some(next) = text[at..].chars().next() {
        let found = word_at(text, at, facts);
        let is_stop = found.is_none() && ",;.!".contains(next);
        let is_new_subject = found.is_some_and(|(word, _)| {
            let is_alike = |other: &Word| match word {
                Word::Name(_) => matches!(other, Word::Name(_)),
                Word::Share(Share::Count(_)) => matches!(other, Word::Share(Share::Count(_))),
                _ => false,
            };
            let last = words.iter().rposition(is_alike);
            last.is_some_and(|last| {
                words[last..].iter().any(|since| matches!(since, Word::Claim(_)))
            })
        });
        if is_stop || is_new_subject {
            clauses.push(Clause {
                text: &text[start..at],
                words: std::mem::take(&mut words),
                begins_sentence,
            });
            (start, begins_sentence) = (at + usize::from(is_stop), is_stop && ".!".contains(next));
        }
        match found {
            // 还要涨 is a forecast, though each word of it is known.
            Some((Word::Claim(Claim::Moved(_) | Claim::Turned), _))
                if text[..at].ends_with(['要', '可', '该', '看', '待', '能', '续', '应', '需'])
                    && words.last() != Some(&Word::Not) =>
            {
                return Err(format!("“{}”像是预测", &text[start..at + next.len_utf8()]));
            }
            Some((word, length)) => {
                words.push(word);
                at += length;
            }
            None if is_stop || FILLER.contains(next) => at += next.len_utf8(),
            None => {
                return Err(format!(
                    "“{}”里有无法核实的说法",
                    String::from_iter(text[at..].chars().take(8))
                ));
            }
        }
    }
    clauses.push(Clause { text: &text[start..], words, begins_sentence });
    Ok(clauses)
}

/// The word that begins at `at`, and its length.
fn word_at(text: &str, at: usize, facts: &Facts<'_>) -> Option<(Word, usize)> {
    let (before, rest) = text.split_at(at);
    let names = facts.things.iter().enumerate().flat_map(|(index, thing)| {
        thing.names.iter().map(move |name| (Word::Name(index), name.as_str()))
    });
    let known = VOCABULARY.iter().flat_map(|&(word, spellings)| {
        spellings.split_whitespace().map(move |spelling| (word, spelling))
    });
    // After 为 or a score these three name a signal. Otherwise they are advice.
    let names_signal = before
        .ends_with(|c: char| "为是由从属于成到持分入只:".contains(c) || c.is_ascii_digit())
        || (before.ends_with(',') && rest.chars().nth(2).is_none_or(|next| ",.;".contains(next)));
    let bare = [
        ("买入", Buy, AdvisedAction::Add),
        ("持有", Hold, AdvisedAction::Keep),
        ("卖出", Sell, AdvisedAction::Reduce),
    ];
    let bare = bare.map(|(spelling, signal, advice)| {
        (if names_signal { claim(Claim::Signal(signal)) } else { act(advice) }, spelling)
    });

    let spelled = known.chain(bare).chain(names).filter(|(_, spelling)| rest.starts_with(spelling));
    let spelled = spelled.map(|(word, spelling)| (word, spelling.len()));
    figure(rest).into_iter().chain(waiting(rest)).chain(spelled).max_by_key(|&(_, length)| length)
}

/// Waiting for a better signal. What may be done then is no advice for today.
fn waiting(text: &str) -> Option<(Word, usize)> {
    static WAITING: LazyLock<Regex> = LazyLock::new(|| {
        let better = "(?:好转|转好|转强|改善|明朗|清晰|清楚|明确)";
        let then =
            "(?:之?后|了|时)?再(?:考虑|做|作)?(?:介入|参与|进场|行动|操作|决定|打算|调整|说|动|)";
        let pattern = format!(
            "^(?:(?:等待|等|待)(?:信号|方向|走势|趋势)?{better}(?:{then})?|(?:信号|方向)?{better}(?:{then}|之?前)|{then})"
        );
        Regex::new(&pattern).expect("a valid pattern")
    });
    WAITING
        .find(text)
        .filter(|found| !found.as_str().ends_with('再'))
        .map(|found| (act(AdvisedAction::Wait), found.len()))
}

/// A number, in digits or in Chinese, with what its unit makes of it.
fn figure(text: &str) -> Option<(Word, usize)> {
    static FIGURE: LazyLock<Regex> = LazyLock::new(|| {
        let number =
            r"(\d+(?:\.\d+)?|[零〇一二两三四五六七八九十百千]+(?:点[零〇一二三四五六七八九]+)?)";
        let unit = "(%|分?[及或]?以[上下]|分|点|元|只|个|大|涨|跌|升|降|日均线|日|级|)";
        let pattern = format!(
            r"^(?:(?:(\d{{4}})[年-])?{number}[月-]{number}[日号]?|(?:周|星期)(.)|(百分之|风险等级为?|近|[高低]于|[+-]|){number}{unit})"
        );
        Regex::new(&pattern).expect("a valid pattern")
    });
    let parts = FIGURE.captures(text)?;
    let part = |group| parts.get(group).map_or("", |found| found.as_str());
    let whole = |group| usize::try_from(number(part(group)).filter(Decimal::is_integer)?).ok();
    let small = |group| i8::try_from(whole(group)?).ok();
    let word = match (part(5), part(7)) {
        _ if !part(2).is_empty() => {
            aside(Aside::Date(part(1).parse().unwrap_or(0), small(2)?, small(3)?))
        }
        _ if !part(4).is_empty() => aside(Aside::Weekday(small(4)?)),
        ("百分之", "") | ("", "%") => claim(Claim::Percent(number(part(6))?, None)),
        (sign @ ("+" | "-"), "%") => {
            claim(Claim::Percent(number(part(6))?, Some(if sign == "+" { Greater } else { Less })))
        }
        ("风险等级" | "风险等级为", "" | "级") => {
            aside(Aside::Risk(small(6)?.cast_unsigned()))
        }
        ("高于" | "低于", "分") => {
            let (step, way) =
                if part(5) == "高于" { (Decimal::ONE, Greater) } else { (-Decimal::ONE, Less) };
            claim(Claim::ScoreFrom(number(part(6))?.checked_add(step)?, way))
        }
        ("近", "日") => aside(Aside::Days(Topic::Momentum, whole(6)?)),
        ("", "日均线") => aside(Aside::Days(Topic::Mean, whole(6)?)),
        ("", "只" | "个" | "大") => Word::Share(Share::Count(whole(6)?)),
        ("", way @ ("涨" | "跌" | "升" | "降")) if whole(6).is_some_and(|count| count < 5) => {
            aside(Aside::Tally(whole(6)?, if "涨升".contains(way) { Greater } else { Less }))
        }
        // In 由69涨到71 the unit is the next word.
        ("", "涨" | "跌" | "升" | "降") => {
            return Some((claim(Claim::Score(number(part(6))?)), part(6).len()));
        }
        ("", bound) if bound.contains('以') => claim(Claim::ScoreFrom(
            number(part(6))?,
            if bound.ends_with('上') { Greater } else { Less },
        )),
        ("", "" | "分") if !part(6).contains(['.', '点']) => {
            claim(Claim::Score(number(part(6))?))
        }
        ("", "" | "点" | "元") => claim(Claim::Price(number(part(6))?)),
        _ => return None,
    };
    Some((word, parts[0].len()))
}

fn number(text: &str) -> Option<Decimal> {
    if text.is_ascii() {
        return parse_decimal(text);
    }
    let digit = |c: char| {
        ["零〇", "一", "二两", "三", "四", "五", "六", "七", "八", "九"]
            .iter()
            .position(|forms| forms.contains(c))
    };
    let (whole, fraction) = text.split_once('点').unwrap_or((text, ""));
    // Said aloud, 四千四 is 4,400. Written out, it could be 4,004.
    if whole.trim_end_matches(|c| digit(c).is_some_and(|digit| digit > 0)).ends_with(['百', '千'])
        && !whole.ends_with(['百', '千'])
    {
        return None;
    }
    let (mut total, mut pending) = (0, None);
    for c in whole.chars() {
        match "十百千".chars().position(|unit| unit == c) {
            Some(power) => total += pending.take().unwrap_or(1) * 10_usize.pow(power as u32 + 1),
            // 七八 is "seven or eight", which is no figure.
            None if pending.is_some_and(|last| last != 0) => return None,
            None => pending = digit(c),
        }
    }
    let fraction: String =
        fraction.chars().filter_map(digit).map(|digit| digit.to_string()).collect();
    parse_decimal(&format!("{}.{fraction}0", total + pending.unwrap_or(0)))
}
