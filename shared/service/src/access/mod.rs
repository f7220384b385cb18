//! Who people and agents are, and what each may do: profiles, tokens and sign-ins.

pub mod calls;
mod key_mark;
pub(crate) mod records;
mod revocations;
pub mod sessions;
pub mod subject;
pub mod tokens;
pub mod users;

use std::sync::Arc;

use panqian_market::clock::Clock;
use panqian_store::Store;
use panqian_store::vault::Vault;

use self::calls::CallListener;
pub(crate) use self::key_mark::KeyMark;
pub(crate) use self::revocations::{Permission, Revocation};
use self::tokens::ToolScopes;
use crate::market_view::Markets;
use crate::sender::MessageSender;

pub struct Access {
    pub(crate) store: Store,
    pub(crate) vault: Vault,
    pub(crate) sender: Arc<dyn MessageSender>,
    pub(crate) call_listener: Option<CallListener>,
    pub(crate) tool_scopes: ToolScopes,
    pub(crate) clock: Clock,
    pub(crate) markets: Arc<Markets>,
}
