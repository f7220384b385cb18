//! The console's address and sessions, and the partitions that only it lists.

use panqian_domain::user::Handle;

use super::{Key, Partition, key, keys};
use crate::reconcile::Reconciliation;
use crate::sessions::{ConsoleSession, ConsoleUrl, Submission};

impl Partition<Vec<ConsoleSession>> {
    pub fn sessions() -> Self {
        Self::named("session#all")
    }
}

impl Partition<Reconciliation> {
    pub fn reconciliations() -> Self {
        Self::named("reconcile")
    }
}

keys! {
    console_url() -> ConsoleUrl = key("console", "url");
    sessions(user: &Handle) -> Vec<ConsoleSession> = Partition::sessions().key(user);
    submissions(user: &Handle) -> Vec<Submission> = key("session#forms", user);
    test_messages(user: &Handle) -> u64 = key(format_args!("rate#{user}"), "tests");
}
