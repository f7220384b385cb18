//! Someone who is signed in, and what they may see: a member their own data, the owner everyone's.

use panqian_books::orders::{Actor, Via};
use panqian_domain::refusal::{Code, Result};
use panqian_domain::user::Handle;

use super::{Purpose, is_same};
use crate::access::calls::CallRecord;
use crate::access::tokens::Token;
use crate::access::{Access, records};

/// Proof of a session: only [`Access::person`] can make one.
pub struct Person {
    user: Handle,
    is_owner: bool,
    session_id: String,
    form_token: String,
}

impl Person {
    pub fn user(&self) -> &Handle {
        &self.user
    }

    pub fn is_owner(&self) -> bool {
        self.is_owner
    }

    /// As the record of an order or a switch names them.
    pub fn actor(&self) -> Actor {
        Actor { user: self.user.clone(), via: Via::Console }
    }

    pub fn session_id(&self) -> &str {
        &self.session_id
    }

    /// What this session's forms carry, and another site cannot know.
    pub fn form_token(&self) -> &str {
        &self.form_token
    }

    pub fn sent_form(&self, token: &str) -> bool {
        is_same(&self.form_token, token)
    }

    pub fn may_see(&self, user: &Handle) -> bool {
        self.is_owner || self.user == *user
    }
}

impl Access {
    pub async fn person(&self, cookie: &str) -> Result<Person> {
        let signed_out = || Code::Unauthorized.because("还没有登录，或登录已经失效");
        let session = self.session_of(Purpose::Cookie, cookie).await?.ok_or_else(signed_out)?;
        let key = records::profile(&session.user);
        let (profile, owner, form_token) = futures::try_join!(
            self.store.get(&key),
            self.owner(),
            self.hash_for(Purpose::Form, cookie)
        )?;
        let user = profile.ok_or_else(signed_out)?.user_id;
        Ok(Person {
            is_owner: owner.as_ref() == Some(&user),
            user,
            session_id: session.id,
            form_token,
        })
    }

    pub async fn tokens_for(&self, person: &Person) -> Result<Vec<Token>> {
        let mut tokens = self.tokens().await?;
        tokens.retain(|token| person.may_see(&token.grant.user));
        Ok(tokens)
    }

    /// Among a token's latest calls, newest first, those that are `person`'s to see.
    pub async fn calls_for(
        &self,
        person: &Person,
        token: &Token,
        latest: usize,
    ) -> Result<Vec<CallRecord>> {
        let mut calls = self.calls(Some(&token.grant.name), latest).await?;
        // An earlier token may have had the same name, and a delegate speaks for other people.
        let is_theirs = |call: &CallRecord| match &call.subject {
            Some(subject) => *subject == person.user.to_string(),
            None => token.grant.user == person.user && !token.grant.delegate,
        };
        calls.retain(|call| call.at >= token.created_at && (person.is_owner || is_theirs(call)));
        Ok(calls)
    }
}
