//! A formula's text as words and signs. Case and full-width forms make no difference.

use panqian_domain::text::{echo, narrow};

use super::{FormulaError, fault};

/// Each spelling and what it means. A longer one comes before its own beginning.
const SIGNS: [(&str, &str); 22] = [
    ("(", "("),
    (")", ")"),
    (",", ","),
    (";", ";"),
    (":=", ":="),
    (":", ":"),
    (">=", ">="),
    ("≥", ">="),
    (">", ">"),
    ("<=", "<="),
    ("≤", "<="),
    ("<>", "<>"),
    ("!=", "<>"),
    ("<", "<"),
    ("==", "="),
    ("=", "="),
    ("&&", "AND"),
    ("||", "OR"),
    ("+", "+"),
    ("-", "-"),
    ("*", "*"),
    ("/", "/"),
];

#[derive(Clone, Debug, PartialEq)]
pub enum FormulaToken {
    Number(f64),
    Name(String),
    Sign(&'static str),
    /// A quoted label, which only drawing calls take.
    Label,
    End,
}

/// Each token with the index of its first character. The last is [`FormulaToken::End`].
pub fn read(text: &str) -> Result<Vec<(FormulaToken, usize)>, FormulaError> {
    let text = narrow(text).to_ascii_uppercase();
    let (mut rest, mut at, mut tokens) = (text.as_str(), 0, Vec::new());
    while let Some(first) = rest.chars().next() {
        let until = |ends: fn(char) -> bool| rest.find(ends).unwrap_or(rest.len());
        let closed_by = |close: char| match rest[1..].find(close) {
            Some(inside) => Ok(inside + 2),
            None => fault(at, format!("缺少配对的 {close}")),
        };
        let (token, bytes) =
            match first {
                // 通达信 lets a reference such as "MACD.DIF" stand in quotes.
                _ if first.is_whitespace() || matches!(first, '"' | '“' | '”' | '\u{FEFF}') => {
                    (None, first.len_utf8())
                }
                '{' => (None, closed_by('}')?),
                '/' if rest.starts_with("//") => (None, until(|c| c == '\n')),
                '\'' => (Some(FormulaToken::Label), closed_by('\'')?),
                '#' => return fault(at, "不支持跨周期引用：未走完的周期会用到未来的数据"),
                '0'..='9' | '.' => {
                    let digits = &rest[..until(|c| !c.is_ascii_digit() && c != '.')];
                    match digits.parse::<f64>() {
                        Ok(number) if number.is_finite() => {
                            (Some(FormulaToken::Number(number)), digits.len())
                        }
                        _ => return fault(at, format!("“{}”不是数字", echo(digits))),
                    }
                }
                _ if first.is_alphabetic() || first == '_' => {
                    let name = &rest[..until(|c| !c.is_alphanumeric() && c != '_' && c != '.')];
                    let word = ["AND", "OR"].into_iter().find(|&word| word == name);
                    (
                        Some(word.map_or_else(
                            || FormulaToken::Name(name.to_owned()),
                            FormulaToken::Sign,
                        )),
                        name.len(),
                    )
                }
                _ => match SIGNS.iter().find(|(spelling, _)| rest.starts_with(spelling)) {
                    Some((spelling, sign)) => (Some(FormulaToken::Sign(sign)), spelling.len()),
                    None => return fault(at, format!("不认识的符号 {first:?}")),
                },
            };
        tokens.extend(token.map(|token| (token, at)));
        at += rest[..bytes].chars().count();
        rest = &rest[bytes..];
    }
    tokens.push((FormulaToken::End, at));
    Ok(tokens)
}
