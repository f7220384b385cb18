//! People at the console. A link from the CLI starts a session, and no agent token can.

mod address;
mod person;
mod submissions;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use panqian_domain::refusal::{Code, Refusal, Result};
use panqian_domain::text::echo;
use panqian_domain::time::{DAY, MINUTE, Moment};
use panqian_domain::user::Handle;
use panqian_store::ids::{random_bytes, random_id};
use serde::{Deserialize, Serialize};

pub use self::address::ConsoleUrl;
pub use self::person::Person;
pub use self::submissions::Submission;
use crate::access::{Access, records};

pub const LINK_LIFE: i64 = 10 * MINUTE;
pub const SESSION_LIFE: i64 = 30 * DAY;
/// A user's sessions are one item.
const SESSIONS_MAX: usize = 100;
const ID_CHARS: usize = 12;
const SECRET_BYTES: usize = 24;

/// It begins as a link. Using the link replaces its hash, so that one write both spends the link
/// and starts the session.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ConsoleSession {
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
    NewCookie,
    Cookie,
    Form,
}

impl ConsoleSession {
    fn accepts(&self, hash: &str, now: Moment) -> bool {
        is_same(&self.hash, hash) && now < self.expires_at
    }
}

impl Access {
    /// A link that signs `user` in once, within [`LINK_LIFE`].
    pub async fn sign_in_link(&self, console: &ConsoleUrl, user: &Handle) -> Result<String> {
        self.profile(user).await?;
        let now = self.clock.wall_time();
        let key = secret_from(&random_bytes::<SECRET_BYTES>(), user);
        let link = ConsoleSession {
            user: user.clone(),
            id: random_id()[..ID_CHARS].to_owned(),
            started_at: now,
            expires_at: now.plus(LINK_LIFE),
            device: None,
            hash: self.hash_for(Purpose::Link, &key).await?,
        };
        let add = |sessions: &mut Vec<ConsoleSession>| {
            if sessions.len() >= SESSIONS_MAX {
                return Err(Code::QuotaExceeded.because(format!(
                    "{user} 已有 {SESSIONS_MAX} 个登录和未用的链接，请先运行 panqian console revoke"
                )));
            }
            sessions.push(link.clone());
            Ok(())
        };
        self.change_sessions(user, add).await?;
        Ok(format!("{console}/sign-in?key={key}"))
    }

    /// Whom a link would sign in. It stays unused, since chat apps fetch the links that they see.
    pub async fn invited(&self, key: &str) -> Result<Handle> {
        Ok(self.session_of(Purpose::Link, key).await?.ok_or_else(bad_link)?.user)
    }

    /// Spends a link, and returns the secret for the session's cookie. `form` is a random value from
    /// the page with the button, so that a second tap on that page gets the first tap's cookie.
    pub async fn sign_in(&self, key: &str, form: &str, device: &str) -> Result<String> {
        let (user, now) = (named_in(key).ok_or_else(bad_link)?, self.clock.wall_time());
        let seed = self.hash_for(Purpose::NewCookie, &format!("{key} {form}")).await?;
        let cookie = secret_from(&seed.as_bytes()[..SECRET_BYTES], &user);
        let link_hash = self.hash_for(Purpose::Link, key).await?;
        let cookie_hash = self.hash_for(Purpose::Cookie, &cookie).await?;
        let start = |sessions: &mut Vec<ConsoleSession>| {
            let is_just_started = |session: &ConsoleSession| {
                session.accepts(&cookie_hash, now) && now.since(session.started_at) < MINUTE
            };
            if sessions.iter().any(is_just_started) {
                return Ok(());
            }
            let unused = sessions.iter_mut().find(|link| link.accepts(&link_hash, now));
            let session = unused.ok_or_else(bad_link)?;
            (session.started_at, session.expires_at) = (now, now.plus(SESSION_LIFE));
            (session.device, session.hash) = (Some(device.to_owned()), cookie_hash.clone());
            Ok(())
        };
        self.change_sessions(&user, start).await?;
        Ok(cookie)
    }

    /// The sessions and unused links that still hold, of one user or of all, newest first.
    pub async fn sessions(&self, user: Option<&Handle>) -> Result<Vec<ConsoleSession>> {
        let mut sessions = match user {
            Some(user) => self.store.get(&records::sessions(user)).await?.unwrap_or_default(),
            None => {
                let everyones = self.store.list(&records::all_sessions()).await?;
                everyones.into_iter().collect::<Result<Vec<_>>>()?.concat()
            }
        };
        sessions.retain(|session| self.clock.wall_time() < session.expires_at);
        sessions.sort_by_key(|session| std::cmp::Reverse(session.started_at));
        Ok(sessions)
    }

    pub async fn end_session(&self, user: &Handle, id: &str) -> Result<()> {
        let end = |sessions: &mut Vec<ConsoleSession>| {
            let ended = sessions.extract_if(.., |session| session.id == id).next();
            let unknown = || Code::NotFound.because(format!("{user} 没有登录“{}”", echo(id)));
            ended.map(drop).ok_or_else(unknown)
        };
        self.change_sessions(user, end).await
    }

    /// Those that have run out are dropped first.
    async fn change_sessions(
        &self,
        user: &Handle,
        change: impl Fn(&mut Vec<ConsoleSession>) -> Result<()>,
    ) -> Result<()> {
        let change = |stored: &mut Option<Vec<ConsoleSession>>| {
            let sessions = stored.get_or_insert_default();
            sessions.retain(|session| self.clock.wall_time() < session.expires_at);
            change(sessions)
        };
        self.store.update(&records::sessions(user), change).await
    }

    /// Reads the record afresh, so that ending a session takes hold at once.
    async fn session_of(&self, purpose: Purpose, secret: &str) -> Result<Option<ConsoleSession>> {
        let Some(user) = named_in(secret) else { return Ok(None) };
        let key = records::sessions(&user);
        let (sessions, hash) =
            futures::try_join!(self.store.get(&key), self.hash_for(purpose, secret))?;
        Ok(sessions
            .into_iter()
            .flatten()
            .find(|session| session.accepts(&hash, self.clock.wall_time())))
    }

    async fn hash_for(&self, purpose: Purpose, secret: &str) -> Result<String> {
        self.vault.token_hash(&format!("console {purpose:?} {secret}")).await
    }
}

/// The user's name rides in the secret, so that checking one is a single read.
fn secret_from(random: &[u8], user: &Handle) -> String {
    BASE64.encode([random, user.to_string().as_bytes()].concat())
}

fn named_in(secret: &str) -> Option<Handle> {
    str::from_utf8(BASE64.decode(secret).ok()?.get(SECRET_BYTES..)?).ok()?.parse().ok()
}

fn is_same(secret: &str, other: &str) -> bool {
    verify_slices_are_equal(secret.as_bytes(), other.as_bytes()).is_ok()
}

fn bad_link() -> Refusal {
    Code::Unauthorized.because("这个登录链接无效、已经用过或已过期")
}
