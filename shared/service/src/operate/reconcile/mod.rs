//! The nightly audit: was each report that was owed sent once, and did it say what the evidence says?
//! Do the orders add up to the accounts?

mod followup;
mod orders;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use panqian_books::orders::SourceTotals;
use panqian_domain::calendar::is_weekend;
use panqian_domain::refusal::{Code, Refusal, Result, invalid};
use panqian_domain::time::{Date, Moment, Time, add_days, time};
use panqian_domain::user::Handle;
use panqian_market::clock::Clock;
use panqian_messages::delivery::{Delivery, DeliveryKey, DeliveryState, MessagePart, missed};
use panqian_messages::proofread::discrepancies;
use panqian_messages::report::ReportKind;
use panqian_store::Store;
use panqian_store::ids::digest;
use serde::{Deserialize, Serialize};

pub use self::followup::Followup;
use crate::bus::{Bus, Event, Tally};
use crate::market_view::Markets;
use crate::operate::records;
use crate::orders::Orders;
use crate::outbox::Outbox;
use crate::{access, outbox};

/// The same hour as the schedule in `template.yaml`.
pub const NIGHTLY_AT: Time = time(22, 0, 0, 0);
/// Longer than any holiday, for which a machine may be switched off.
const CATCH_UP_DAYS: i64 = 14;
const AT_ONCE: usize = 16;
/// Keeps the stored record within the table's item size on a day when everything went wrong.
const STORED_MAX: usize = 2_000;
const TOLD_MAX: usize = 8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reconciliation {
    pub day: Date,
    pub checked_at: Moment,
    pub deliveries: usize,
    /// Every account's orders to date, by source. Not stored.
    pub orders: Vec<SourceTotals>,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Finding {
    pub fault: Fault,
    pub user: Option<Handle>,
    pub kind: Option<ReportKind>,
    pub detail: String,
}

/// Gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    /// Orders, fills, cash and holdings disagree, or a fill had no approval.
    Orders,
    Mismatch,
    Duplicate,
    Unverifiable,
    Missing,
    Unknown,
    Failed,
    Expired,
    Stuck,
    OpenTicket,
}

impl Finding {
    fn of(key: &DeliveryKey, fault: Fault, detail: impl fmt::Display) -> Self {
        Self {
            fault,
            user: Some(key.user.clone()),
            kind: Some(key.kind.clone()),
            detail: detail.to_string(),
        }
    }

    fn unverifiable(why: Refusal) -> Self {
        Self { fault: Fault::Unverifiable, user: None, kind: None, detail: why.message }
    }

    pub fn label(&self) -> String {
        let fault = match self.fault {
            Fault::Mismatch => "内容与依据不符",
            Fault::Duplicate => "重复发送",
            Fault::Unverifiable => "无法核对",
            Fault::Missing => "漏发",
            Fault::Unknown => "不确定是否送达",
            Fault::Failed => "发送失败",
            Fault::Expired => "过时未发",
            Fault::Stuck => "发送卡住",
            Fault::Orders => "委托与账户不符",
            Fault::OpenTicket => "实盘工单过了交易日仍未登记",
        };
        let kind = match &self.kind {
            Some(ReportKind::Daily(session)) => session.title(),
            Some(ReportKind::Alert(_)) => "提醒",
            Some(ReportKind::Notice(_)) => "通知",
            None if self.user.is_some() => "",
            None => return fault.to_owned(),
        };
        format!("{} 的{kind}{fault}", self.user.as_ref().map(Handle::to_string).unwrap_or_default())
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}：{}", self.label(), self.detail)
    }
}

pub struct Audits {
    pub(crate) store: Store,
    pub(crate) bus: Arc<dyn Bus>,
    pub(crate) clock: Clock,
    pub(crate) markets: Arc<Markets>,
    pub(crate) outbox: Arc<Outbox>,
    pub(crate) orders: Arc<Orders>,
}

impl Audits {
    /// The scheduled run. It covers the day before as well, for what happened after that day's run,
    /// and the days before that back to the last one that had its run.
    pub async fn nightly(&self, scheduled: Moment) -> Result<Tally> {
        let (last, mut tally) = (scheduled.date(), Tally::default());
        let mut days = vec![last, add_days(last, -1)];
        for day in (2..=CATCH_UP_DAYS).map(|back| add_days(last, -back)) {
            let audited = self.store.get(&records::reconciliation(day)).await?;
            if audited.is_some_and(|run| run.checked_at >= Moment::at(day, NIGHTLY_AT)) {
                break;
            }
            days.push(day);
        }
        for day in days.into_iter().rev() {
            tally.problems += self.record(&self.examine(day, day == last).await?).await?;
        }
        Ok(tally)
    }

    pub async fn reconcile(&self, day: Date) -> Result<Reconciliation> {
        if day > self.clock.now().date() {
            return Err(invalid(format!("{day} 还没有到，无法对账")));
        }
        let result = self.examine(day, true).await?;
        self.record(&result).await?;
        Ok(result)
    }

    /// Orders are checked as they stand now, whatever the day.
    async fn examine(&self, day: Date, with_orders: bool) -> Result<Reconciliation> {
        let (mut deliveries, mut findings) = (Vec::new(), Vec::new());
        for stored in self.store.list(&outbox::records::deliveries(day)).await? {
            deliveries.extend(stored.map_err(|why| findings.push(Finding::unverifiable(why))));
        }
        findings.extend(self.missing(day, &deliveries).await?);
        let count = deliveries.len();
        let checks = futures::stream::iter(deliveries).map(|delivery| self.check(delivery));
        findings.extend(checks.buffered(AT_ONCE).try_concat().await?);
        let (orders, faults) =
            if with_orders { self.audit_orders().await? } else { Default::default() };
        findings.extend(faults);
        findings.sort();
        findings.dedup();
        Ok(Reconciliation {
            day,
            checked_at: self.clock.now(),
            deliveries: count,
            orders,
            findings,
        })
    }

    /// What was owed by the profile in force that day, and has no record.
    async fn missing(&self, day: Date, deliveries: &[Delivery]) -> Result<Vec<Finding>> {
        match self.markets.calendar().await?.is_open(day) {
            Ok(true) => {}
            Err(unknown) if !is_weekend(day) => return Ok(vec![Finding::unverifiable(unknown)]),
            Ok(false) | Err(_) => return Ok(Vec::new()),
        }
        let (mut profiles, mut findings) = (Vec::new(), Vec::new());
        for stored in self.store.list(&access::records::profiles()).await? {
            profiles.extend(stored.map_err(|why| findings.push(Finding::unverifiable(why))));
        }
        for (key, slot) in missed(day, &profiles, deliveries, self.clock.now()) {
            let detail = format!("应在 {} 发送，没有任何记录", slot.from.to_minute());
            findings.push(Finding::of(&key, Fault::Missing, detail));
        }
        Ok(findings)
    }

    async fn check(&self, delivery: Delivery) -> Result<Vec<Finding>> {
        let (key, mut findings) = (&delivery.key, state_findings(&delivery, self.clock.now()));
        if delivery.recipients.is_empty() || matches!(key.kind, ReportKind::Notice(_)) {
            return Ok(findings);
        }
        let audit = match self.store.get(&outbox::records::message(key)).await {
            Err(error) if error.code != Code::Internal => return Err(error),
            audit => audit.ok().flatten(),
        };
        for recipient in &delivery.recipients {
            match audit
                .as_ref()
                .and_then(|audit| Some((audit, audit.texts.get(&recipient.channel_id)?)))
            {
                Some((audit, text)) => {
                    let wrong = discrepancies(&text.parts, key.day, &audit.draft.evidence);
                    findings.extend(
                        wrong.iter().map(|detail| Finding::of(key, Fault::Mismatch, detail)),
                    );
                }
                None => {
                    findings.push(Finding::of(key, Fault::Unverifiable, "审计记录缺失或已损坏"))
                }
            }
        }
        Ok(findings)
    }

    /// Reports the findings that are new since the last run for that day, and returns their number.
    /// The record is written last, so that a failure before it is reported again.
    async fn record(&self, result: &Reconciliation) -> Result<usize> {
        let (day, key) = (result.day, records::reconciliation(result.day));
        let mut kept = Reconciliation { orders: Vec::new(), ..result.clone() };
        kept.findings.truncate(STORED_MAX);
        let known: BTreeSet<_> =
            self.store.get(&key).await?.into_iter().flat_map(|last| last.findings).collect();
        let new: Vec<_> = kept.findings.iter().filter(|finding| !known.contains(finding)).collect();
        if !new.is_empty() {
            let count = result.findings.len();
            // The owner's channel may be a group, so it is not told what anyone holds.
            let mut labels: Vec<_> =
                new.iter().map(|finding| format!("· {}", finding.label())).collect();
            labels.dedup();
            labels.truncate(TOLD_MAX);
            labels.push("详情见控制台的“我的 → 对账”。".to_owned());
            // An earlier run of that day may have sent a notice of its own.
            let topic = format!("reconcile-{day}-{}", &digest(&format!("{new:?}"))[..8]);
            let subject = format!("{day} 的对账发现 {count} 个问题");
            self.outbox.notify_owner(&topic, &subject, labels).await?;
            self.bus.publish(&[Event::ReconcileFindings { day, findings: count }]).await?;
        }
        self.store.put(&key, &kept).await?;
        Ok(new.len())
    }
}

fn state_findings(delivery: &Delivery, now: Moment) -> Vec<Finding> {
    let mut aged = delivery.clone();
    aged.age(now, |_| true);
    let found = |fault, detail: &str| Finding::of(&delivery.key, fault, detail);
    if delivery.recipients.is_empty() {
        let detail = format!("到 {} 仍未生成", delivery.deadline.to_minute());
        return Vec::from_iter(
            delivery.state().needs_a_person().then(|| found(Fault::Expired, &detail)),
        );
    }
    let mut findings = Vec::new();
    for (recipient, aged) in delivery.recipients.iter().zip(&aged.recipients) {
        for (number, (part, aged)) in (1..).zip(recipient.parts.iter().zip(&aged.parts)) {
            let reply = part.last_reply().map(|reply| format!("（{reply}）")).unwrap_or_default();
            let detail = format!("{} 第 {number} 条{reply}", recipient.channel_name);
            findings.extend(faults(part, aged.state).map(|fault| found(fault, &detail)));
        }
    }
    findings
}

fn faults(part: &MessagePart, aged: DeliveryState) -> impl Iterator<Item = Fault> {
    let undelivered = match aged {
        DeliveryState::Unknown => Some(Fault::Unknown),
        DeliveryState::Failed => Some(Fault::Failed),
        // No tick came to send it or to close it.
        DeliveryState::Expired if part.state.is_open() => Some(Fault::Stuck),
        DeliveryState::Expired => Some(Fault::Expired),
        _ => None,
    };
    undelivered.into_iter().chain(part.was_repeated().then_some(Fault::Duplicate))
}
