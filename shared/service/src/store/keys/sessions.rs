//! The console's address and sessions, and the shelves that only it lists.

use panqian_domain::profile::Handle;

use super::{Key, Shelf, key, keys};
use crate::reconcile::Reconciliation;
use crate::sessions::{ConsoleUrl, Session};

impl Shelf<Session> {
    pub fn sessions(user: &Handle) -> Self {
        Self::named(format_args!("session#{user}"))
    }
}

impl Shelf<Reconciliation> {
    pub fn reconciliations() -> Self {
        Self::named("reconcile")
    }
}

keys! {
    console_url() -> ConsoleUrl = key("console", "url");
    session(user: &Handle, id: &str) -> Session = Shelf::sessions(user).key(id);
    test_messages(user: &Handle) -> u64 = key(format_args!("rate#{user}"), "tests");
}
