//! Agent tokens, and the one check of who may call which tool.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use panqian_books::orders::{StandingApproval, Switches};
use panqian_domain::refusal::{Code, Refusal, Result, invalid};
use panqian_domain::text::echo;
use panqian_domain::time::Moment;
use panqian_domain::user::Handle;
use panqian_store::ids::random_bytes;
use serde::{Deserialize, Serialize};

use super::Access;
use crate::access::records;

const PREFIX: &str = "pq_";
const SECRET_BYTES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Read,
    Prefs,
    Compute,
    Paper,
    Live,
}

impl Scope {
    pub const ALL: [Self; 5] = [Self::Read, Self::Prefs, Self::Compute, Self::Paper, Self::Live];
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl FromStr for Scope {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|scope| scope.to_string() == text).ok_or_else(|| {
            invalid(format!("没有“{}”这种权限，可选 read、prefs、compute、paper、live", echo(text)))
        })
    }
}

panqian_domain::stored_as_text!(Scope);

/// Each tool by its name, which is all that a token has to know of it.
pub type ToolScopes = Vec<(&'static str, Scope)>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Token {
    #[serde(flatten)]
    pub grant: Grant,
    pub created_at: Moment,
    pub revoked_at: Option<Moment>,
    /// Kept with the token, so that a later one of the same name does not inherit it.
    pub standing: Option<StandingApproval>,
    hash: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grant {
    pub name: Handle,
    pub user: Handle,
    pub scopes: BTreeSet<Scope>,
    /// Fixed when the token is made, so that a new tool joins no old token.
    /// Given empty, it becomes every tool that the scopes admit.
    pub allow: BTreeSet<String>,
    pub expires_at: Option<Moment>,
    /// It speaks for many people, and names each by an outside id.
    pub delegate: bool,
    pub calls_a_minute: u32,
}

pub const CALLS_A_MINUTE: u32 = 600;

impl Token {
    /// Tells it from every other token, of the same name too.
    pub(crate) fn hash(&self) -> &str {
        &self.hash
    }

    pub fn is_valid(&self, now: Moment) -> bool {
        self.revoked_at.is_none() && self.grant.expires_at.is_none_or(|expiry| now < expiry)
    }
}

/// Proof of authentication: only this module can make one.
#[derive(Clone, Debug)]
pub struct Caller(Identity);

#[derive(Clone, Debug)]
enum Identity {
    /// With the switches as they were when it was let in, if any was a disconnection.
    Agent(Box<Token>, Vec<Switches>),
    /// Someone at the CLI, who holds the store itself. `None` acts as the owner.
    Operator(Option<Handle>),
}

impl Caller {
    pub fn operator(user: Option<Handle>) -> Self {
        Self(Identity::Operator(user))
    }

    /// `None` for the operator.
    pub fn grant(&self) -> Option<&Grant> {
        self.token().map(|token| &token.grant)
    }

    /// `None` for the operator.
    pub fn token(&self) -> Option<&Token> {
        match &self.0 {
            Identity::Agent(token, _) => Some(token),
            Identity::Operator(_) => None,
        }
    }

    /// The user that the operator asked to act as.
    pub(crate) fn user(&self) -> Option<&Handle> {
        match &self.0 {
            Identity::Agent(..) => None,
            Identity::Operator(user) => user.as_ref(),
        }
    }

    pub(crate) fn standing(&self) -> Option<&StandingApproval> {
        self.token()?.standing.as_ref()
    }

    /// Refuses an agent on behalf of a user who has disconnected them, as a delegate may be.
    pub(crate) fn check_connected(&self, user: &Handle) -> Result<()> {
        let Identity::Agent(_, switches) = &self.0 else { return Ok(()) };
        switches.iter().filter(|on| on.binds(user)).try_for_each(Switches::admit_agent)
    }

    /// Both the scopes and the allow-list have to admit it.
    pub fn may_call(&self, tool: &str, scope: Scope) -> bool {
        self.grant().is_none_or(|grant| grant.scopes.contains(&scope) && grant.allow.contains(tool))
    }
}

/// How many disconnections are on. It is read with each token, and spares reading the switches
/// while there are none. Deleting a user may leave it too high, which only costs that read.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Cutoffs(pub(crate) u32);

impl Access {
    /// Returns the token, which is not kept and cannot be shown again.
    pub async fn create_token(&self, mut grant: Grant) -> Result<String> {
        let now = self.clock.now();
        self.profile(&grant.user).await?;
        self.check_keys().await?;
        if grant.expires_at.is_some_and(|expiry| expiry <= now) {
            return Err(invalid("到期时间已经过去"));
        }
        if grant.delegate
            && grant.scopes.iter().any(|scope| matches!(scope, Scope::Paper | Scope::Live))
        {
            return Err(invalid("委托令牌不能有 paper 或 live 权限：聊天里的编号不是登录凭据"));
        }
        grant.allow = self.allow_list(&grant.scopes, &grant.allow)?;
        // The name rides in the token, so that checking one is a single read by key.
        let payload = [&random_bytes::<SECRET_BYTES>(), grant.name.to_string().as_bytes()].concat();
        let secret = format!("{PREFIX}{}", BASE64.encode(payload));
        let hash = self.vault.token_hash(&secret).await?;
        let token = Token { grant, created_at: now, revoked_at: None, standing: None, hash };
        let create = |stored: &mut Option<Token>| match stored {
            Some(old) if old.is_valid(now) && old.hash != token.hash => Err(Code::Conflict
                .because(format!("令牌 {} 已存在，请换个名字或先撤销它", old.grant.name))),
            _ => Ok(stored.replace(token.clone())),
        };
        let replaced = self.store.update(&records::token(&token.grant.name), create).await?;
        if let Some(ended) = replaced.filter(|old| old.hash != token.hash) {
            self.record_token_revocation(&ended).await?;
        }
        Ok(secret)
    }

    pub async fn tokens(&self) -> Result<Vec<Token>> {
        self.store.list(&records::tokens()).await?.into_iter().collect()
    }

    /// Replaces a token's allow-list. No names means every tool that its scopes admit today.
    pub async fn allow_tools(&self, name: &Handle, tools: &BTreeSet<String>) -> Result<Token> {
        self.change_token(name, |token| {
            token.grant.allow = self.allow_list(&token.grant.scopes, tools)?;
            Ok(())
        })
        .await
    }

    pub async fn revoke_token(&self, name: &Handle) -> Result<Token> {
        self.change_token(name, |token| {
            token.revoked_at.get_or_insert(self.clock.now());
            Ok(())
        })
        .await
    }

    /// Reads the token's record and the switches afresh, so that either takes hold at once.
    pub async fn authenticate(&self, secret: &str) -> Result<Caller> {
        let refused = || Code::Unauthorized.because("令牌无效、已过期或已撤销");
        let name = name_in(secret).ok_or_else(refused)?;
        let (key, cutoffs) = (records::token(&name), records::cutoffs());
        let ((token, cutoffs), hash) =
            futures::try_join!(self.store.get_both(&key, &cutoffs), self.vault.token_hash(secret))?;
        let token = token
            .filter(|token| verify_slices_are_equal(token.hash.as_bytes(), hash.as_bytes()).is_ok())
            .filter(|token| token.is_valid(self.clock.now()))
            .ok_or_else(refused)?;
        let switches = match cutoffs.unwrap_or_default() {
            Cutoffs(0) => Vec::new(),
            _ => self.switches_on().await?,
        };
        let user = token.grant.user.clone();
        let caller = Caller(Identity::Agent(token.into(), switches));
        caller.check_connected(&user).map(|()| caller)
    }

    pub(crate) async fn switches_on(&self) -> Result<Vec<Switches>> {
        self.store.list(&records::all_switches()).await?.into_iter().collect()
    }

    fn allow_list(
        &self,
        scopes: &BTreeSet<Scope>,
        named: &BTreeSet<String>,
    ) -> Result<BTreeSet<String>> {
        let in_scope = self.tool_scopes.iter().filter(|(_, scope)| scopes.contains(scope));
        let admitted: BTreeSet<_> = in_scope.map(|(name, _)| (*name).to_owned()).collect();
        match named.difference(&admitted).next() {
            Some(stray) => Err(invalid(format!("这些权限下没有工具“{}”", echo(stray)))),
            None if named.is_empty() => Ok(admitted),
            None => Ok(named.clone()),
        }
    }

    pub(crate) async fn change_token(
        &self,
        name: &Handle,
        change: impl Fn(&mut Token) -> Result<()>,
    ) -> Result<Token> {
        let change = |stored: &mut Option<Token>| {
            let token = stored
                .as_mut()
                .ok_or_else(|| Code::NotFound.because(format!("没有令牌 {name}")))?;
            change(token).map(|()| token.clone())
        };
        self.store.update(&records::token(name), change).await
    }
}

fn name_in(secret: &str) -> Option<Handle> {
    let payload = BASE64.decode(secret.strip_prefix(PREFIX)?).ok()?;
    str::from_utf8(payload.get(SECRET_BYTES..)?).ok()?.parse().ok()
}
