//! Lets a model phrase two paragraphs of the briefing. On any doubt, the template's own words go out.

use async_trait::async_trait;
use panqian_domain::refusal::Result;
use panqian_domain::time::Date;
use panqian_messages::evidence::Evidence;
use panqian_messages::narration::{self, Phrasing};
use panqian_messages::report::{DailyReport, Report};

use super::Briefings;
use crate::outbox::{Draft, Narration};

/// The longest that a briefing waits for a model.
pub const NARRATION_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(20);

#[async_trait]
pub trait Narrator: Send + Sync {
    /// `None` if the owner has set none up.
    async fn phrase(&self, briefing: &str) -> Result<Option<Phrasing>>;
}

/// Who writes the two paragraphs.
#[derive(Clone, Copy)]
pub enum Voice<'a> {
    Template,
    /// The owner's workflow, if there is one.
    Workflow,
    Given(&'a Phrasing),
}

impl Briefings {
    /// Rewrites a morning `draft` in that voice, if what it says holds.
    pub(crate) async fn narrate(&self, draft: &mut Draft, day: Date, voice: Voice<'_>) {
        let (input, output) = match voice {
            Voice::Template => return,
            Voice::Given(words) => (None, Ok(words.clone())),
            Voice::Workflow => {
                // The model has no use for the portfolio or the ex-dates, so it does not see them.
                let evidence =
                    Evidence { portfolio: None, ex_dates: None, ..draft.evidence.clone() };
                let input = Report::daily(DailyReport::Morning, day, &evidence, None).text();
                let Some(output) = self.narrator.phrase(&input).await.transpose() else { return };
                (Some(input), output)
            }
        };
        let words = output.as_ref().map_err(ToString::to_string);
        let refused = match words.and_then(|words| narration::check(words, day, &draft.evidence)) {
            Ok(words) => {
                draft.report =
                    Report::daily(DailyReport::Morning, day, &draft.evidence, Some(&words));
                None
            }
            Err(why) => {
                tracing::warn!(why, "narration refused");
                Some(why)
            }
        };
        draft.narration =
            Some(Narration { input, output: output.ok().map(Phrasing::cut_short), refused });
    }
}
