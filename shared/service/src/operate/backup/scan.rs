//! One pass over the table, which says how far it has come.

use futures::TryStreamExt;
use panqian_domain::refusal::Result;
use panqian_store::{Pages, Table};

use super::RawRecord;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Reading,
    Deleting,
    Writing,
}

/// Hears how many records a pass has been through.
pub type Progress<'a> = &'a (dyn Fn(Stage, usize) + Sync);

pub(super) struct Scan<'a> {
    pages: Pages<'a>,
    stage: Stage,
    progress: Progress<'a>,
    seen: usize,
}

impl<'a> Scan<'a> {
    pub fn new(table: &'a dyn Table, stage: Stage, progress: Progress<'a>) -> Self {
        Self { pages: table.pages(), stage, progress, seen: 0 }
    }

    pub async fn next_page(&mut self) -> Result<Option<Vec<RawRecord>>> {
        let Some(page) = self.pages.try_next().await? else { return Ok(None) };
        self.seen += page.len();
        (self.progress)(self.stage, self.seen);
        Ok(Some(page.into_iter().map(RawRecord::from).collect()))
    }
}
