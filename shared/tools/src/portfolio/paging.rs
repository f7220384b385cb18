//! A long list, a page at a time. Unless a size is asked for, a page is what fits in one reply.

use std::ops::Range;

use panqian_domain::refusal::{Result, invalid};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Read, Sourced};
use crate::Answered;
use crate::fit::{self, fullest};

pub(super) const PAGE_MAX: usize = 500;

/// 列表一次给多少项，最多 500。通常不填
#[derive(Clone, Copy, Deserialize, JsonSchema)]
pub struct Limit(usize);

/// 上一页的 nextOffset
#[derive(Clone, Copy, Deserialize, JsonSchema)]
pub struct Offset(usize);

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Paged<T> {
    #[serde(flatten)]
    data: T,
    /// 列表还没有给完时才有
    next_offset: Option<usize>,
}

pub(super) type Reply<T> = Answered<Sourced<Paged<T>>>;

#[derive(Clone, Copy)]
pub(super) struct Paging {
    limit: Option<usize>,
    offset: usize,
}

/// What is to be paged.
pub(super) struct List {
    pub label: &'static str,
    pub len: usize,
    /// The most items on a page whose size nobody asked for.
    pub usual: usize,
}

pub(super) struct Page(Range<usize>);

impl<T> Paged<T> {
    pub(super) fn whole(data: T) -> Self {
        Self { data, next_offset: None }
    }
}

impl Paging {
    pub fn new(limit: Option<Limit>, offset: Option<Offset>) -> Result<Self> {
        let limit = fit::limit(limit.map(|it| it.0), PAGE_MAX)?;
        Ok(Self { limit, offset: offset.map_or(0, |it| it.0) })
    }
}

impl Page {
    pub fn of<'a, T>(&self, list: &'a [T]) -> &'a [T] {
        &list[self.0.start.min(list.len())..self.0.end.min(list.len())]
    }
}

impl Read {
    /// `answer` for one page of `list`, with a line that says what is left out.
    pub(super) fn paged<T: Serialize>(
        &self,
        paging: Paging,
        List { label, len, usual }: List,
        answer: impl Fn(Page) -> Answered<T>,
    ) -> Result<Reply<T>> {
        let start = paging.offset;
        if start > 0 && start >= len {
            return Err(invalid(format!("{label}共 {len} 项，offset 应小于它")));
        }
        let reply = |size: usize| {
            let end = len.min(start + size);
            let Answered { data, mut lines, refusal } = answer(Page(start..end));
            let next_offset = (end < len).then_some(end);
            lines.extend(next_offset.map(|next| {
                format!(
                    "{label}共 {len} 项，还有 {} 项没有列出，请用 offset={next} 继续",
                    len - next
                )
            }));
            Answered { refusal, ..self.answer(Paged { data, next_offset }, lines) }
        };
        let most = paging.limit.unwrap_or(usual).min(len - start);
        Ok(if paging.limit.is_some() { reply(most) } else { fullest(most, reply) })
    }
}
