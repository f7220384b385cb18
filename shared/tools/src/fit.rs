//! Keeps a default reply small enough for a model to read, however much there is to say.

use std::ops::Range;

use panqian_domain::refusal::{Result, invalid};
use serde::Serialize;
use serde_json::json;

use super::Answered;

/// What is left of 8,000 bytes beside the keys that every result has, and the protocol's own.
pub(super) const ROOM: usize = 7_550;

impl<T: Serialize> Answered<T> {
    /// The text goes out twice: as the text block, and as `summary`.
    pub(super) fn fits(&self) -> bool {
        let text = self.lines.join("\n");
        json!([self.data, self.refusal, text, text]).to_string().len() <= ROOM
    }
}

/// The first of `answers` that fits, or else the last. There is at least one.
pub(super) fn first_that_fits<T: Serialize>(
    answers: impl Iterator<Item = Answered<T>>,
) -> Answered<T> {
    let mut answers = answers.peekable();
    loop {
        let answer = answers.next().expect("there is an answer");
        if answer.fits() || answers.peek().is_none() {
            return answer;
        }
    }
}

/// The answer with the most items, up to `most`, that fits. It keeps one whatever its size.
pub(super) fn fullest<T: Serialize>(
    most: usize,
    answer: impl Fn(usize) -> Answered<T>,
) -> Answered<T> {
    let whole = answer(most);
    if whole.fits() {
        return whole;
    }
    answer(Vec::from_iter(1..most).partition_point(|&size| answer(size).fits()).max(1).min(most))
}

/// The `limit` that was asked for, if one was.
pub(super) fn limit(asked: Option<usize>, most: usize) -> Result<Option<usize>> {
    match asked.is_none_or(|limit| (1..=most).contains(&limit)) {
        true => Ok(asked),
        false => Err(invalid(format!("limit 应为 1 至 {most}"))),
    }
}

/// One page of a list. An empty list has one too.
pub(super) struct Page {
    /// Counting from 1.
    pub number: usize,
    pub count: usize,
    pub rows: Range<usize>,
}

impl Page {
    pub fn of(rows: usize, size: usize, asked: Option<usize>) -> Result<Self> {
        let (number, count) = (asked.unwrap_or(1), rows.div_ceil(size).max(1));
        if !(1..=count).contains(&number) {
            return Err(invalid(format!("page 应为 1 至 {count}")));
        }
        Ok(Self { number, count, rows: (number - 1) * size..rows.min(number * size) })
    }

    pub fn pointer_to_next(&self) -> Option<String> {
        let Self { number, count, .. } = self;
        (number < count).then(|| format!("共 {count} 页，下一页请用 page={}", number + 1))
    }
}
