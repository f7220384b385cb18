//! For each family of `store::keys`: whose its records are, and what they hold.
//!
//! Whose is never guessed from a key's text, since a user may well be named `calendar`.

use panqian_books::orders::{Order, OrderId, Switches, TradingBook, Unsold};
use panqian_books::portfolio::Ledger;
use panqian_domain::calendar::Calendar;
use panqian_domain::refusal::{Code, Result};
use panqian_messages::channel::Pace;
use panqian_messages::delivery::Delivery;
use panqian_messages::profile::Profile;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use super::record::first_segment;
use super::{RawRecord, Revocation};
use crate::backtests::{Details, Job, PushedCalls, TradePage};
use crate::calls::CallRecord;
use crate::knowledge::Document;
use crate::orders::{Cutoffs, Drill, Due, OrderLogEntry, Payouts};
use crate::portfolio::{CurrentReport, StoredPart, Valuation};
use crate::push::{AlertsFired, MessageRecord, Resends};
use crate::reconcile::Reconciliation;
use crate::subject::{Guest, OutsideLink};
use crate::tokens::Token;
use crate::users::Installation;

/// In no backup. A sign-in must not come back to life, work under way must not be done again, and
/// the console's address and the mark of the keys are the install's own.
const UNMOVED: [&str; 5] = ["session", "backtest-queue", "resend", "console", "vault"];
/// No work starts and nobody is let in without these, so they are the first to go and the last to
/// arrive. Each is one partition.
pub const LIVE: [&str; 6] = ["profile", "portfolio", "order-due", "token", "link", "session#all"];

#[derive(Debug, PartialEq)]
pub enum Holder {
    User(String),
    /// Whoever the token of this name belongs to.
    Token(String),
    /// The install, a guest or the market.
    Nobody,
}

/// Where a record names its holder.
enum Named {
    InPartition,
    InSortKey,
    InUserField,
    /// By the user that a call was about, or else by its token.
    InLog,
    Nowhere,
}

type Opens = fn(&RawRecord) -> bool;

fn opens<R: DeserializeOwned>(record: &RawRecord) -> bool {
    record.read::<R>().is_some()
}

impl RawRecord {
    fn layout(&self) -> Option<(Named, Opens)> {
        use Named::*;
        Some(match self.family() {
            "install" => (Nowhere, opens::<Installation>),
            "profile" => (InSortKey, opens::<Profile>),
            "guest" => (Nowhere, opens::<Guest>),
            "link" => (InUserField, opens::<OutsideLink>),
            "token" => (InUserField, opens::<Token>),
            "revoked" => (Nowhere, opens::<Revocation>),
            "call" => (InLog, opens::<CallRecord>),
            "knowledge" => (Nowhere, opens::<Document>),
            "calendar" => (Nowhere, opens::<Calendar>),

            "delivery" => (InSortKey, opens::<Delivery>),
            "audit" => (InSortKey, opens::<MessageRecord>),
            "alerts" => (InSortKey, opens::<AlertsFired>),
            "resend" => (Nowhere, opens::<Resends>),
            "pace" => (Nowhere, opens::<Pace>),
            "pushed" => (InPartition, opens::<PushedCalls>),
            "reconcile" => (Nowhere, opens::<Reconciliation>),

            "ledger" => (InSortKey, opens::<Ledger>),
            "portfolio" => (InSortKey, opens::<CurrentReport>),
            "entries" | "report" => (InPartition, opens::<StoredPart>),
            "snapshot" => (InPartition, opens::<Valuation>),

            "backtest" => (InPartition, opens::<Job>),
            "backtest-result" if self.item_key.sort == "details" => (InPartition, opens::<Details>),
            "backtest-result" => (InPartition, opens::<TradePage>),

            "order" => (InPartition, opens::<Order>),
            "order-key" => (InPartition, opens::<OrderId>),
            "order-payout" => (InPartition, opens::<Payouts>),
            "order-log" => (InPartition, opens::<OrderLogEntry>),
            "order-book" => (InSortKey, opens::<TradingBook>),
            "order-due" => (InSortKey, opens::<Due>),
            "order-unsold" => (InSortKey, opens::<Unsold>),
            "order-cutoff" => (Nowhere, opens::<Cutoffs>),
            "order-drill" => (Nowhere, opens::<Drill>),
            "switch" => (InSortKey, opens::<Switches>),

            // These are fetched or made again, or are in no backup.
            "market" | "directory" | "upkeep" | "console" => (Nowhere, opens::<IgnoredAny>),
            "backtest-queue" | "vault" => (Nowhere, opens::<IgnoredAny>),
            "session" => (InSortKey, opens::<IgnoredAny>),
            "rate" if self.item_key.sort == "tests" => (InPartition, opens::<IgnoredAny>),
            "rate" => (InLog, opens::<IgnoredAny>),
            _ => return None,
        })
    }

    pub(super) fn moves(&self) -> bool {
        !self.is_counter() && !self.is_in(&UNMOVED)
    }

    pub(super) fn is_readable(&self) -> bool {
        self.layout().is_some_and(|(_, opens)| opens(self))
    }

    pub(super) fn holder(&self) -> Result<Holder> {
        let in_partition =
            || self.item_key.partition.split('#').nth(1).unwrap_or_default().to_owned();
        let in_field = |name: &str| Some(self.read::<Value>()?.get(name)?.as_str()?.to_owned());
        let unknown = || {
            let family = self.family();
            Code::Internal.because(format!("不认识 {family} 这类记录，请先升级 Panqian"))
        };
        Ok(match self.layout().ok_or_else(unknown)?.0 {
            Named::InPartition => Holder::User(in_partition()),
            Named::InSortKey => Holder::User(first_segment(&self.item_key.sort).to_owned()),
            Named::InUserField => in_field("user").map_or(Holder::Nobody, Holder::User),
            // The log names every guest `guest`.
            Named::InLog => (in_field("subject").filter(|user| user != "guest"))
                .map_or_else(|| Holder::Token(in_partition()), Holder::User),
            Named::Nowhere => Holder::Nobody,
        })
    }
}
