//! The sections of a daily report, each in a file of its own.

mod advice;
mod ex_dates;
pub(super) mod market;
mod portfolio;
mod signals;

use super::DailyReport;
use super::row::Row;
use crate::evidence::Evidence;
use crate::narration::Phrasing;

/// In the order in which they are read.
const SECTIONS: &[for<'a> fn(&Briefing<'a>) -> Section<'a>] =
    &[market::section, portfolio::section, signals::section, ex_dates::section, advice::section];

/// All that a section may be written from.
pub struct Briefing<'a> {
    pub(super) session: DailyReport,
    pub(super) evidence: &'a Evidence,
    /// A model's paragraphs, once they have been checked.
    pub(super) words: Option<&'a Phrasing>,
}

/// One that has no rows is left out.
pub struct Section<'a> {
    pub heading: &'static str,
    pub rows: Vec<Row<'a>>,
}

impl<'a> Briefing<'a> {
    pub fn new(session: DailyReport, evidence: &'a Evidence) -> Self {
        Self { session, evidence, words: None }
    }

    pub fn sections(&self) -> impl Iterator<Item = Section<'a>> {
        SECTIONS.iter().map(|section| section(self)).filter(|section| !section.rows.is_empty())
    }
}
