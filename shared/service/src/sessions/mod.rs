//! People at the console. A link from the CLI starts a session, and no agent token can.

mod address;
mod person;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use panqian_domain::profile::Handle;
use panqian_domain::refusal::{Code, Refusal, Result};
use panqian_domain::text::echo;
use panqian_domain::time::{DAY, MINUTE, Moment};
use serde::{Deserialize, Serialize};

pub use self::address::ConsoleUrl;
pub use self::person::Person;
use crate::App;
use crate::clock::Clock;
use crate::store::{Key, Shelf};
use crate::vault::{random_bytes, random_id};

pub const LINK_LIFE: i64 = 10 * MINUTE;
pub const SESSION_LIFE: i64 = 30 * DAY;
const ID_CHARS: usize = 12;
const SECRET_BYTES: usize = 24;

/// It begins as a link. Using the link replaces its hash, so that one write both spends the link
/// and starts the session.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Session {
    pub user: Handle,
    pub id: String,
    pub started_at: Moment,
    pub expires_at: Moment,
    /// What it was started on. `None` while its link is unused.
    pub device: Option<String>,
    hash: String,
}

/// A secret is good only for what it was made for: a link is no cookie, and a cookie no link.
#[derive(Clone, Copy, Debug)]
enum Purpose {
    Link,
    Cookie,
    Form,
}

impl Session {
    fn accepts(&self, hash: &str, now: Moment) -> bool {
        is_same(&self.hash, hash) && now < self.expires_at
    }
}

impl App {
    /// A link that signs `user` in once, within [`LINK_LIFE`].
    pub async fn sign_in_link(&self, console: &ConsoleUrl, user: &Handle) -> Result<String> {
        self.profile(user).await?;
        let now = self.wall_time();
        for over in self.stored_sessions(user).await?.iter().filter(|old| old.expires_at <= now) {
            self.store.remove(&Key::session(user, &over.id)).await?;
        }
        let id = &random_id()[..ID_CHARS];
        let key = new_secret(user, id);
        let link = Session {
            user: user.clone(),
            id: id.to_owned(),
            started_at: now,
            expires_at: now.plus(LINK_LIFE),
            device: None,
            hash: self.hash_for(Purpose::Link, &key).await?,
        };
        self.store.put(&Key::session(user, id), &link).await?;
        Ok(format!("{console}/sign-in?key={key}"))
    }

    /// Whom a link would sign in. It stays unused, since chat apps fetch the links that they see.
    pub async fn invited(&self, key: &str) -> Result<Handle> {
        Ok(self.session_of(Purpose::Link, key).await?.ok_or_else(bad_link)?.user)
    }

    /// Spends a link, and returns the secret for the session's cookie.
    pub async fn sign_in(&self, key: &str, device: &str) -> Result<String> {
        let (user, id) = named_in(key).ok_or_else(bad_link)?;
        let (cookie, now) = (new_secret(&user, &id), self.wall_time());
        let link_hash = self.hash_for(Purpose::Link, key).await?;
        let cookie_hash = self.hash_for(Purpose::Cookie, &cookie).await?;
        let start = |stored: &mut Option<Session>| {
            let unused = stored.as_mut().filter(|link| link.accepts(&link_hash, now));
            let session = unused.ok_or_else(bad_link)?;
            (session.started_at, session.expires_at) = (now, now.plus(SESSION_LIFE));
            (session.device, session.hash) = (Some(device.to_owned()), cookie_hash.clone());
            Ok(())
        };
        self.store.update(&Key::session(&user, &id), start).await?;
        Ok(cookie)
    }

    /// The sessions and unused links that still hold, newest first.
    pub async fn sessions(&self, user: &Handle) -> Result<Vec<Session>> {
        let mut sessions = self.stored_sessions(user).await?;
        sessions.retain(|session| self.wall_time() < session.expires_at);
        sessions.sort_by_key(|session| std::cmp::Reverse(session.started_at));
        Ok(sessions)
    }

    pub async fn end_session(&self, user: &Handle, id: &str) -> Result<()> {
        if self.stored_sessions(user).await?.iter().all(|session| session.id != id) {
            return Err(Code::NotFound.because(format!("{user} 没有登录“{}”", echo(id))));
        }
        self.store.remove(&Key::session(user, id)).await
    }

    async fn stored_sessions(&self, user: &Handle) -> Result<Vec<Session>> {
        self.store.list(&Shelf::sessions(user)).await?.into_iter().collect()
    }

    /// Reads the record afresh, so that ending a session takes hold at once.
    async fn session_of(&self, purpose: Purpose, secret: &str) -> Result<Option<Session>> {
        let Some((user, id)) = named_in(secret) else { return Ok(None) };
        let key = Key::session(&user, &id);
        let (session, hash) =
            futures::try_join!(self.store.get(&key), self.hash_for(purpose, secret))?;
        Ok(session.filter(|session| session.accepts(&hash, self.wall_time())))
    }

    async fn hash_for(&self, purpose: Purpose, secret: &str) -> Result<String> {
        self.vault.token_hash(&format!("console {purpose:?} {secret}")).await
    }

    /// A replay's clock stands still, and a link would never run out by it.
    pub(crate) fn wall_time(&self) -> Moment {
        if self.clock.is_replay() { Clock::Real.now() } else { self.now() }
    }
}

/// The record's key rides in the secret, so that checking one is a single read.
fn new_secret(user: &Handle, id: &str) -> String {
    BASE64.encode([&random_bytes::<SECRET_BYTES>(), format!("{id}{user}").as_bytes()].concat())
}

fn named_in(secret: &str) -> Option<(Handle, String)> {
    let payload = BASE64.decode(secret).ok()?;
    let (id, user) =
        str::from_utf8(payload.get(SECRET_BYTES..)?).ok()?.split_at_checked(ID_CHARS)?;
    Some((user.parse().ok()?, id.to_owned()))
}

fn is_same(secret: &str, other: &str) -> bool {
    verify_slices_are_equal(secret.as_bytes(), other.as_bytes()).is_ok()
}

fn bad_link() -> Refusal {
    Code::Unauthorized.because("这个登录链接无效、已经用过或已过期")
}
