//! Documents cut into passages, and ranked by BM25 over pairs of characters.

use bm25::{SearchEngine, SearchEngineBuilder, Tokenizer};
use panqian_domain::text::narrow;
use schemars::JsonSchema;
use serde::Serialize;

const PASSAGE_CHARS_MAX: usize = 500;
const QUERY_CHARS_READ: usize = 300;
/// The BM25 score that counts as one half, about that of one rare word in a title.
const HALF_SCORE: f32 = 5.0;
/// The words with which every question is put, and which would make them all alike.
const ASKING: [&str; 12] =
    ["为什么", "什么", "怎么", "如何", "请问", "一下", "是不是", "是", "的", "吗", "呢", "了"];

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Passage {
    pub title: String,
    pub content: String,
    /// 相关程度，0 至 1
    pub score: f64,
    /// “盘前”表示内置文章，否则是文件名
    pub source: String,
}

pub struct Index {
    passages: Vec<Passage>,
    engine: SearchEngine<u32, u32, Pairs>,
}

impl Index {
    /// From each document's name and text.
    pub fn new<'a>(documents: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let passages: Vec<_> =
            documents.into_iter().flat_map(|(name, text)| passages(name, text)).collect();
        // A word in a title counts twice.
        let texts =
            passages.iter().map(|passage| format!("{0}\n{0}\n{1}", passage.title, passage.content));
        Self {
            engine: SearchEngineBuilder::<u32, u32, Pairs>::with_tokenizer_and_corpus(Pairs, texts)
                .build(),
            passages,
        }
    }

    /// Best first.
    pub fn search(&self, query: &str, limit: usize) -> Vec<Passage> {
        let mut found =
            self.engine.search(&String::from_iter(query.chars().take(QUERY_CHARS_READ)), None);
        found.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.document.id.cmp(&b.document.id)));
        let scored = found.iter().take(limit).map(|hit| Passage {
            score: f64::from((hit.score / (hit.score + HALF_SCORE) * 1000.0).round()) / 1000.0,
            ..self.passages[hit.document.id as usize].clone()
        });
        scored.collect()
    }
}

/// One passage a heading, and more where its text is long: by line, or else by character.
fn passages(name: &str, text: &str) -> Vec<Passage> {
    let (mut passages, mut title, mut room) = (Vec::<Passage>::new(), name, 0);
    for line in text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()) {
        if let Some(heading) =
            line.strip_prefix('#').and_then(|rest| rest.trim_start_matches('#').strip_prefix(' '))
        {
            (title, room) = (&heading[..heading.floor_char_boundary(PASSAGE_CHARS_MAX)], 0);
            continue;
        }
        for piece in Vec::from_iter(line.chars()).chunks(PASSAGE_CHARS_MAX) {
            let content = String::from_iter(piece);
            match passages.last_mut().filter(|_| piece.len() < room) {
                Some(open) => open.content += &format!("\n{content}"),
                None => {
                    passages.push(Passage {
                        title: title.to_owned(),
                        content,
                        score: 0.0,
                        source: name.to_owned(),
                    });
                    room = PASSAGE_CHARS_MAX;
                }
            }
            room = room.saturating_sub(piece.len() + 1);
        }
    }
    passages
}

/// Overlapping pairs need no dictionary, and a dictionary would lack words such as 定投 and 北交所.
/// Codes and Latin words stay whole.
struct Pairs;

impl Tokenizer for Pairs {
    fn tokenize(&self, text: &str) -> Vec<String> {
        let text =
            ASKING.iter().fold(narrow(text).to_lowercase(), |text, word| text.replace(word, ","));
        let mut units: Vec<&str> = Vec::new();
        let mut rest = text.as_str();
        while let Some(first) = rest.chars().next() {
            let word =
                rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '+').unwrap_or(rest.len());
            let (unit, after) = rest.split_at(word.max(first.len_utf8()));
            units.extend((first != ' ').then_some(unit));
            rest = after;
        }
        let is_word = |unit: &str| unit.starts_with(char::is_alphanumeric);
        let whole = units
            .iter()
            .filter(|unit| unit.is_ascii() && unit.len() > 1)
            .map(|&unit| unit.to_owned());
        let pairs = units
            .windows(2)
            .filter(|pair| is_word(pair[0]) && is_word(pair[1]))
            .map(<[&str]>::concat);
        whole.chain(pairs).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_text_is_cut_without_loss_and_keeps_its_heading() {
        let (long, short) = ("长".repeat(1200), "短句。\r\n".repeat(200));
        let cut = passages("a.md", &format!("开头\n## 标题\n{long}\n{short}"));
        assert!(cut.iter().all(|passage| passage.content.chars().count() <= PASSAGE_CHARS_MAX));
        assert_eq!([&*cut[0].title, &*cut[cut.len() - 1].title], ["a.md", "标题"]);
        let joined: String = cut.iter().flat_map(|passage| passage.content.lines()).collect();
        assert_eq!(joined, format!("开头{long}{}", "短句。".repeat(200)));
    }
}
