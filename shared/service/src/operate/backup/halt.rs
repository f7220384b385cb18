//! The switches after a restore: the target's, the backup's, and a halt for everyone.

use std::collections::BTreeMap;

use panqian_books::orders::{ActiveSwitch, Actor, Switch, Switches};
use panqian_domain::refusal::Result;
use panqian_domain::user::Handle;
use panqian_messages::profile::Profile;

use super::Backups;
use crate::access::tokens::Cutoffs;
use crate::orders::OrderLogEntry;
use crate::{access, orders};

const WHY: &str = "已从备份恢复，请核对委托和工单后再恢复";

impl Backups {
    /// The restored books know nothing of what was ordered since, so a person has to look first.
    pub(super) async fn halt_for_restore(
        &self,
        by: &Actor,
        restored: Vec<Switches>,
        profiles: &[Profile],
    ) -> Result<()> {
        let (at, why) = (self.clock.now(), WHY.to_owned());
        let halted = Some(ActiveSwitch { at, by: by.clone(), why: why.clone() });
        let halt = Switches { halted, ..Switches::default() };
        let present =
            self.store.list(&access::records::all_switches()).await?.into_iter().flatten();
        let mut by_user = BTreeMap::<Option<Handle>, Switches>::new();
        for switches in present.chain(restored).chain([halt]) {
            let merged = by_user.entry(switches.user.clone()).or_default();
            *merged = std::mem::take(merged).and(switches);
        }

        let is_user = |user: &Handle| profiles.iter().any(|profile| profile.user_id == *user);
        let mut cutoffs = 0;
        for (user, switches) in by_user {
            let key = access::records::switches(user.as_ref());
            if user.as_ref().is_none_or(is_user) {
                cutoffs += u32::from(switches.disconnected.is_some());
                self.store.put(&key, &switches).await?;
            } else {
                self.store.remove(&key).await?;
            }
        }
        self.store.put(&access::records::cutoffs(), &Cutoffs(cutoffs)).await?;
        let act =
            OrderLogEntry { at, by: by.clone(), user: None, what: Switch::Halt.to_string(), why };
        self.store.put(&orders::records::log_entry(&act), &act).await
    }
}
