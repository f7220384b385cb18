//! How each token and strategy has fared with the gate and with people.

use std::collections::BTreeMap;

use panqian_domain::user::Handle;
use serde::Serialize;

use super::{Choice, Order, OrderStatus};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct ApprovalStatistics {
    pub source: &'static str,
    /// The token or the strategy.
    pub name: Option<Handle>,
    pub proposed: usize,
    /// The gate's choices at proposal.
    pub allow: usize,
    pub caution: usize,
    pub reject: usize,
    /// By a person who looked at that very order.
    pub approved: usize,
    pub declined: usize,
    pub unanswered: usize,
    pub approved_standing: usize,
    /// Of those approved or declined, in percent.
    pub approval_rate: Option<usize>,
    pub median_seconds_to_approve: Option<i64>,
    pub filled: usize,
    /// Approved, then rejected at execution.
    pub failed_after_approval: usize,
    /// Approved, and lapsed unfilled.
    pub lapsed: usize,
}

pub fn statistics(orders: &[Order]) -> Vec<ApprovalStatistics> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for order in orders {
        groups.entry((order.source.kind(), order.source.name())).or_default().push(order);
    }
    groups.into_iter().map(|((source, name), orders)| record(source, name, &orders)).collect()
}

fn record(source: &'static str, name: Option<&Handle>, orders: &[&Order]) -> ApprovalStatistics {
    let count =
        |is_one: &dyn Fn(&Order) -> bool| orders.iter().filter(|order| is_one(order)).count();
    let chose =
        |choice| count(&|order| order.reviews.first().is_some_and(|first| first.choice == choice));
    let ended = |status, approved| {
        count(&|order| order.status == status && order.is_approved() == approved)
    };
    let wait = |order: &&Order| {
        let decision = order.decision.as_ref().filter(|made| made.approved && !made.standing)?;
        Some(decision.at.since(order.requested_at))
    };
    let mut waits: Vec<_> = orders.iter().filter_map(wait).collect();
    waits.sort_unstable();
    let (approved, declined) =
        (waits.len(), count(&|order| order.decision.is_some() && !order.is_approved()));
    ApprovalStatistics {
        source,
        name: name.cloned(),
        proposed: orders.len(),
        allow: chose(Choice::Allow),
        caution: chose(Choice::Caution),
        reject: chose(Choice::Reject),
        approved,
        declined,
        unanswered: ended(OrderStatus::Expired, false),
        approved_standing: count(&Order::is_approved) - approved,
        approval_rate: (100 * approved).checked_div(approved + declined),
        median_seconds_to_approve: waits
            .get(approved / 2)
            .map(|upper| (waits[(approved - 1) / 2] + upper) / 2),
        filled: ended(OrderStatus::Filled, true),
        failed_after_approval: ended(OrderStatus::Rejected, true),
        lapsed: ended(OrderStatus::Expired, true),
    }
}
