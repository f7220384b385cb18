//! The console's address and sessions, and the shelves that only it lists.

use panqian_domain::profile::Handle;

use super::{Key, Shelf, key, keys};
use crate::reconcile::Reconciliation;
use crate::sessions::{ConsoleUrl, Session, Submission};

impl Shelf<Vec<Session>> {
    pub fn sessions() -> Self {
        Self::named("session#all")
    }
}

impl Shelf<Reconciliation> {
    pub fn reconciliations() -> Self {
        Self::named("reconcile")
    }
}

keys! {
    console_url() -> ConsoleUrl = key("console", "url");
    sessions(user: &Handle) -> Vec<Session> = Shelf::sessions().key(user);
    submissions(user: &Handle) -> Vec<Submission> = key("session#forms", user);
    test_messages(user: &Handle) -> u64 = key(format_args!("rate#{user}"), "tests");
}
