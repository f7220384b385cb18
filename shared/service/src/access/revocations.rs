//! A record of each permission that was taken away, which outlasts any restore.

use panqian_books::orders::OrderId;
use panqian_domain::refusal::Result;
use panqian_domain::time::Moment;
use panqian_domain::user::Handle;
use panqian_store::ids::digest;
use serde::{Deserialize, Serialize};

use super::tokens::Token;
use super::{Access, records};

/// Stored under the [`Permission`] that was taken away.
#[derive(Debug, Serialize, Deserialize)]
pub struct Revocation {
    at: Moment,
}

/// As a digest, so that a revocation says nothing of a user who was deleted.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Permission(pub(crate) String);

impl Permission {
    pub(crate) fn token(token: &Token) -> Self {
        Self(digest(&format!("token {}", token.hash())))
    }

    pub(crate) fn tool(token: &Token, tool: &str) -> Self {
        Self(digest(&format!("tool {} {tool}", token.hash())))
    }

    pub(crate) fn link(id_hash: &str, user: &Handle) -> Self {
        Self(digest(&format!("link {id_hash} {user}")))
    }

    pub(crate) fn channel(user: &Handle, id: &str) -> Self {
        Self(digest(&format!("channel {user} {id}")))
    }

    pub(crate) fn amounts(user: &Handle, channel_id: &str) -> Self {
        Self(digest(&format!("amounts {user} {channel_id}")))
    }

    pub(crate) fn live_orders(user: &Handle) -> Self {
        Self(digest(&format!("live orders {user}")))
    }

    pub(crate) fn order(id: &OrderId) -> Self {
        Self(digest(&format!("order {id}")))
    }
}

impl Access {
    /// For a token whose record is about to give way to another of its name.
    pub(crate) async fn record_token_revocation(&self, token: &Token) -> Result<()> {
        self.record_revocation(&Permission::token(token)).await
    }

    pub(crate) async fn record_link_revocation(&self, id_hash: &str, user: &Handle) -> Result<()> {
        self.record_revocation(&Permission::link(id_hash, user)).await
    }

    pub(crate) async fn record_revocation(&self, permission: &Permission) -> Result<()> {
        self.store
            .put(&records::revocation(&permission.0), &Revocation { at: self.clock.now() })
            .await
    }
}
