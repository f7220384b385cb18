//! What has become of the findings of past audits.

use panqian_domain::refusal::Result;
use panqian_domain::time::{Date, Moment};
use panqian_messages::delivery::{Delivery, DeliveryState};

use super::{Audits, Fault, Finding};
use crate::access::sessions::Person;
use crate::operate::records;
use crate::outbox;

/// A stored audit, with its findings sorted by how things stand now.
pub struct Followup {
    pub day: Date,
    pub checked_at: Moment,
    pub open: Vec<Finding>,
    pub handled: Vec<Finding>,
}

impl Audits {
    /// The latest audits, newest first. A member gets only the findings about themselves.
    pub async fn followups_for(&self, person: &Person, days: usize) -> Result<Vec<Followup>> {
        let stored = self.store.newest(&records::reconciliations(), days).await?;
        let mut audits = stored.into_iter().collect::<Result<Vec<_>>>()?;
        for audit in &mut audits {
            audit
                .findings
                .retain(|it| person.is_owner() || it.user.as_ref() == Some(person.user()));
        }
        let mut findings = audits.iter().flat_map(|audit| &audit.findings);
        let of_orders = match findings.any(|it| it.fault == Fault::OpenTicket) {
            true => self.audit_orders().await?.1,
            false => Vec::new(),
        };

        let mut followups = Vec::new();
        for audit in audits {
            let mut deliveries = Vec::new();
            if !audit.findings.is_empty() {
                // One that cannot be read leaves its finding open.
                let stored = self.store.list(&outbox::records::deliveries(audit.day)).await?;
                deliveries.extend(stored.into_iter().flatten());
            }
            let (handled, open) =
                audit.findings.into_iter().partition(|it| it.is_handled(&deliveries, &of_orders));
            followups.push(Followup {
                day: audit.day,
                checked_at: audit.checked_at,
                open,
                handled,
            });
        }
        Ok(followups)
    }
}

impl Finding {
    /// Given that day's deliveries, and what an audit of the orders finds now.
    fn is_handled(&self, deliveries: &[Delivery], of_orders: &[Finding]) -> bool {
        match self.fault {
            Fault::Missing | Fault::Unknown | Fault::Failed | Fault::Expired | Fault::Stuck => {
                let is_its = |Delivery { key, .. }: &&Delivery| {
                    self.user.as_ref() == Some(&key.user) && self.kind.as_ref() == Some(&key.kind)
                };
                deliveries
                    .iter()
                    .find(is_its)
                    .is_some_and(|it| it.state() <= DeliveryState::Settled)
            }
            Fault::OpenTicket => !of_orders.contains(self),
            // Nothing that a person does undoes these.
            Fault::Orders | Fault::Mismatch | Fault::Duplicate | Fault::Unverifiable => false,
        }
    }
}
