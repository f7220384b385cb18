//! Makes a form safe to send twice: the first copy acts, and every copy gets its answer.

use std::time::Duration;

use panqian_domain::refusal::{Code, Result};
use panqian_domain::time::{MINUTE, Moment};
use panqian_store::{internal, to_json};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use super::Person;
use crate::access::{Access, records};

/// A user's submissions are one item, so only the latest are kept.
const KEPT_MAX: usize = 16;
const KEPT_FOR: i64 = 30 * MINUTE;
/// Within the gateway's 30 seconds.
const REPEAT_WAITS: Duration = Duration::from_secs(25);
const LOOKS_EVERY: Duration = Duration::from_millis(100);

#[derive(Debug, Serialize, Deserialize)]
pub struct Submission {
    id: String,
    at: Moment,
    /// `None` until it has been acted on. Encrypted, since it may hold a typed address.
    answer: Option<String>,
}

impl Access {
    /// Runs `act` unless a submission with this `id` came first, and then waits for that one.
    pub async fn submit_once<A: Serialize + DeserializeOwned>(
        &self,
        person: &Person,
        id: &str,
        act: impl Future<Output = A>,
    ) -> Result<A> {
        let key = records::submissions(person.user());
        let now = self.clock.wall_time();
        let claim = |stored: &mut Option<Vec<Submission>>| {
            let all = stored.get_or_insert_default();
            if all.iter().any(|submission| submission.id == id) {
                return Ok(false);
            }
            all.retain(|submission| now.since(submission.at) < KEPT_FOR);
            all.insert(0, Submission { id: id.to_owned(), at: now, answer: None });
            all.truncate(KEPT_MAX);
            Ok(true)
        };
        let is_first = self.store.update(&key, claim).await?;
        if !is_first {
            return self.wait_for_answer(person, id).await;
        }

        let answer = act.await;
        let sealed = self.vault.seal(&to_json(&answer)?).await?;
        let record = |stored: &mut Option<Vec<Submission>>| {
            if let Some(submission) = stored.iter_mut().flatten().find(|it| it.id == id) {
                submission.answer = Some(sealed.clone());
            }
            Ok(())
        };
        self.store.update(&key, record).await?;
        Ok(answer)
    }

    /// `None` while it is being acted on, and once it is forgotten.
    pub async fn answer_to<A: DeserializeOwned>(
        &self,
        person: &Person,
        id: &str,
    ) -> Result<Option<A>> {
        let all = self.store.get(&records::submissions(person.user())).await?.unwrap_or_default();
        let Some(sealed) = all.into_iter().find(|it| it.id == id).and_then(|it| it.answer) else {
            return Ok(None);
        };
        serde_json::from_str(&self.vault.unseal(&sealed).await?).map(Some).map_err(internal)
    }

    async fn wait_for_answer<A: DeserializeOwned>(&self, person: &Person, id: &str) -> Result<A> {
        let give_up = Instant::now() + REPEAT_WAITS;
        while Instant::now() < give_up {
            if let Some(answer) = self.answer_to(person, id).await? {
                return Ok(answer);
            }
            sleep(LOOKS_EVERY).await;
        }
        Err(Code::Conflict.because("这个表单已经提交过，还没有结果。请返回查看，不会重复执行"))
    }
}
