//! Whose data a call is about. A chat's id is not a login: it reaches a real profile only through a
//! link that the owner made.

use std::collections::BTreeSet;

use panqian_domain::refusal::{Code, Result, invalid};
use panqian_domain::time::{Date, add_days};
use panqian_domain::user::Handle;
use panqian_messages::profile::Profile;
use serde::{Deserialize, Serialize};

use super::Access;
use crate::access::records;
use crate::access::tokens::Caller;

const OUTSIDE_ID_CHARS_MAX: usize = 255;
/// A guest who only reads is written down as seen this often.
const SEEN_EVERY_DAYS: i64 = 30;

#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    User(Handle),
    /// An unlinked outside id, by its hash. It has preferences of its own and no channel.
    Guest(String),
}

impl Subject {
    /// For what a guest cannot have.
    pub fn user(&self) -> Result<&Handle> {
        match self {
            Self::User(user) => Ok(user),
            Self::Guest(_) => {
                Err(Code::Forbidden
                    .because("这个对话还没有关联账户，没有推送渠道。请联系管理员关联"))
            }
        }
    }
}

/// Kept under the hash of the outside id, which may be as good as a password.
#[derive(Debug, Serialize, Deserialize)]
pub struct OutsideLink {
    pub(crate) user: Option<Handle>,
}

/// A guest's preferences, which expire once the guest stays away.
#[derive(Debug, Serialize, Deserialize)]
pub struct Guest {
    #[serde(flatten)]
    profile: Profile,
    pub(crate) seen_on: Option<Date>,
}

impl Access {
    /// `None` where nobody is named or implied. A missing id is never the owner's to a delegate.
    pub async fn subject(&self, caller: &Caller, user_id: Option<&str>) -> Result<Option<Subject>> {
        let user = match (caller.grant(), user_id) {
            (Some(grant), None) if grant.delegate => None,
            (Some(grant), Some(id)) if grant.delegate => {
                let hash = self.outside_id_hash(id).await?;
                let linked =
                    self.store.get(&records::link(&hash)).await?.and_then(|link| link.user);
                linked.iter().try_for_each(|user| caller.check_connected(user))?;
                return Ok(Some(linked.map_or(Subject::Guest(hash), Subject::User)));
            }
            (Some(grant), Some(id)) if id != grant.user.to_string() => {
                return Err(
                    Code::Forbidden.because("这个令牌只能访问它自己的用户，请不要填 user_id")
                );
            }
            (Some(grant), _) => Some(grant.user.clone()),
            (None, Some(id)) => Some(id.parse()?),
            (None, None) => match caller.user() {
                Some(user) => Some(user.clone()),
                None => self.owner().await?,
            },
        };
        Ok(user.map(Subject::User))
    }

    /// Dify's public web app lets a visitor claim any id, so unless the owner says that it is off,
    /// an id has to be one that nobody could guess.
    pub async fn link(&self, user: &Handle, outside_id: &str, web_app_is_off: bool) -> Result<()> {
        self.profile(user).await?;
        self.check_keys().await?;
        if !web_app_is_off && !looks_random(outside_id) {
            return Err(invalid(
                "这个编号可能被猜到，而 Dify 的公开网页应用允许访客冒用任何编号。\
                 请改用 UUID 这样的随机编号；如果已经关闭网页应用，请加上 --web-app-off",
            ));
        }
        let link = |stored: &mut Option<OutsideLink>| match stored
            .replace(OutsideLink { user: Some(user.clone()) })
        {
            Some(OutsideLink { user: Some(other) }) if other != *user => {
                Err(Code::Conflict.because(format!("这个编号已关联到 {other}，请先 unlink")))
            }
            _ => Ok(()),
        };
        self.store.update(&records::link(&self.outside_id_hash(outside_id).await?), link).await
    }

    /// Returns whom it was linked to.
    pub async fn unlink(&self, outside_id: &str) -> Result<Handle> {
        let unlink = |stored: &mut Option<OutsideLink>| {
            stored
                .as_mut()
                .and_then(|link| link.user.take())
                .ok_or_else(|| Code::NotFound.because("这个编号没有关联"))
        };
        let id_hash = self.outside_id_hash(outside_id).await?;
        let user = self.store.update(&records::link(&id_hash), unlink).await?;
        self.record_link_revocation(&id_hash, &user).await?;
        Ok(user)
    }

    pub async fn guest_profile(&self, id_hash: &str) -> Result<Profile> {
        let Some(guest) = self.store.get(&records::guest_settings(id_hash)).await? else {
            return Ok(Profile::guest());
        };
        let is_recent = |day| self.clock.now().date() < add_days(day, SEEN_EVERY_DAYS);
        if guest.seen_on.is_some_and(is_recent) || self.store.is_replaying() {
            return Ok(guest.profile);
        }
        self.edit_guest(id_hash, |_| Ok(())).await
    }

    pub async fn edit_guest(
        &self,
        id_hash: &str,
        edit: impl Fn(&mut Profile) -> Result<()>,
    ) -> Result<Profile> {
        let apply = |stored: &mut Option<Guest>| {
            let mut profile = stored.take().map_or_else(Profile::guest, |guest| guest.profile);
            edit(&mut profile)?;
            *stored =
                Some(Guest { profile: profile.clone(), seen_on: Some(self.clock.now().date()) });
            Ok(profile)
        };
        self.store.update(&records::guest_settings(id_hash), apply).await
    }

    async fn outside_id_hash(&self, id: &str) -> Result<String> {
        match id.trim() {
            id if (1..=OUTSIDE_ID_CHARS_MAX).contains(&id.chars().count()) => {
                self.vault.token_hash(&format!("outside id {id}")).await
            }
            _ => Err(invalid(format!("user_id 应为 1 至 {OUTSIDE_ID_CHARS_MAX} 个字符"))),
        }
    }
}

/// Names, phone numbers and counters keep their letters and digits apart. Random text mixes them.
fn looks_random(id: &str) -> bool {
    let chars: Vec<_> = id.chars().filter(char::is_ascii_alphanumeric).collect();
    let class = |c: char| (c.is_ascii_digit(), c.is_ascii_uppercase());
    let mixes = chars.windows(2).filter(|pair| class(pair[0]) != class(pair[1])).count();
    chars.len() >= 20 && mixes >= 6 && BTreeSet::from_iter(&chars).len() >= 10 && !id.contains('@')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_random_id_counts_as_unguessable() {
        for id in ["6f0b1c1e-52a4-4c5e-9d0a-3e1f7a93bd42", "V1StGXR8_Z5jdHi6B-myTq"] {
            assert!(looks_random(id), "{id}");
        }
        let guessable = [
            "u_10086",
            "zhangsan_13800138000_wechat",
            "00000000-0000-4000-a000-000000000001",
            "DEFAULT-USER",
        ];
        assert!(!guessable.into_iter().any(looks_random));
    }
}
