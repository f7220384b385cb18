//! Whose table this is, and whether it holds real life.

use panqian_domain::user::Handle;
use serde::{Deserialize, Serialize};

use crate::{Holder, Key, RecordKind};

/// Written with the first user, and never again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Installation {
    pub owner: Handle,
    /// Whether it was set up under `--now` or on sample data.
    pub is_replay: bool,
}

pub static INSTALLATION: RecordKind = RecordKind::of::<Installation>("install", Holder::Nobody);

pub fn installation() -> Key<Installation> {
    INSTALLATION.partition().key("install")
}
