//! A report with what it was written from.

use panqian_messages::evidence::Evidence;
use panqian_messages::narration::Phrasing;
use panqian_messages::report::Report;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Draft {
    /// It has no sum and no quantity, so anyone may read it.
    pub report: Report,
    /// Where the evidence cannot supply the amounts, the whole text with them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub report_with_amounts: Option<Report>,
    pub evidence: Evidence,
    pub narration: Option<Narration>,
}

impl Draft {
    pub fn new(report: Report, evidence: Evidence) -> Self {
        Self { report, report_with_amounts: None, evidence, narration: None }
    }

    /// For the user's own eyes, and the channels for which they have switched amounts on.
    pub fn with_amounts(&self) -> Report {
        let from_evidence = || self.report.with_amounts(&self.evidence);
        self.report_with_amounts.clone().unwrap_or_else(from_evidence)
    }
}

/// A model's part in one report, for the audit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Narration {
    /// What the model was given. `None` where a caller brought its own words.
    pub input: Option<String>,
    pub output: Option<Phrasing>,
    /// Why the template's words went out instead.
    pub refused: Option<String>,
}
