//! What the gate said of an order, as it is recorded.

use panqian_domain::money::Price;
use panqian_domain::quote::Source;
use panqian_domain::time::Moment;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Review {
    pub stage: ReviewStage,
    pub at: Moment,
    pub choice: Choice,
    pub reasons: Vec<GateReason>,
    /// 所依据的行情
    pub quote: Option<ReviewedQuote>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReviewedQuote {
    pub price: Price,
    pub as_of: Moment,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReviewStage {
    Proposal,
    Execution,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    Allow,
    Caution,
    Reject,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GateReason {
    pub check: Check,
    pub choice: Choice,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    Data,
    Rules,
    Price,
    Size,
    Concentration,
    DailyLoss,
    Rate,
    // The gate no longer makes these two, but stored orders have them.
    Signal,
    Regime,
}

impl Review {
    pub fn objections(&self) -> impl Iterator<Item = &GateReason> {
        self.reasons.iter().filter(|reason| reason.choice == Choice::Reject)
    }

    pub(super) fn lacked_data(&self) -> bool {
        self.objections().any(|reason| reason.check == Check::Data)
    }
}
