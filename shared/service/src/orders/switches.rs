//! The four switches, and resuming. None of them needs a model, and only `flatten` needs the market.

use futures::StreamExt;
use panqian_books::orders::{
    ActiveSwitch, Actor, Leftover, MarketSnapshot, Switch, SwitchResult, Switches, Tier,
    TradingBook, Unsold,
};
use panqian_domain::refusal::{Code, Refusal, Result};
use panqian_domain::text::one_line;
use panqian_domain::user::Handle;
use serde::Serialize;

use super::book_transaction::BookTransaction;
use super::place::salt;
use super::snapshot_request::SnapshotRequest;
use super::{Drill, OrderLogEntry, Orders};
use crate::access;
use crate::access::tokens::Cutoffs;
use crate::orders::records;

const USERS_AT_ONCE: usize = 16;
const WHY_CHARS_MAX: usize = 200;

#[derive(Debug, Serialize)]
pub struct SwitchState {
    /// Those that are on: for everyone, and for the users asked about.
    pub on: Vec<Switches>,
    pub last_drill: Option<Drill>,
}

impl Orders {
    /// Throws a switch for one user, or for everyone.
    pub async fn throw(
        &self,
        by: &Actor,
        switch: Switch,
        user: Option<&Handle>,
        why: &str,
    ) -> Result<SwitchResult> {
        self.check_may_act(by, user).await?;
        if let Some(user) = user {
            self.access.profile(user).await?;
        }
        let why = one_line(why).chars().take(WHY_CHARS_MAX).collect();
        self.set_switch(ActiveSwitch { at: self.clock.now(), by: by.clone(), why }, switch, user)
            .await?;
        if switch == Switch::Resume {
            return self.still_on(by, user).await;
        }
        let sweep = |book: Result<TradingBook>| async move {
            match book {
                Ok(book) => self.sweep(by, switch, book).await,
                Err(why) => failure(None, &why),
            }
        };
        let swept =
            futures::stream::iter(self.books(user).await?).map(sweep).buffered(USERS_AT_ONCE);
        let mut outcome = SwitchResult::default();
        swept.collect::<Vec<_>>().await.into_iter().for_each(|part| outcome.absorb(part));
        Ok(outcome)
    }

    /// What concerns one user, or anyone.
    pub async fn switch_state(&self, user: Option<&Handle>) -> Result<SwitchState> {
        let key = records::drill();
        let (mut on, last_drill) =
            futures::try_join!(self.access.switches_on(), self.store.get(&key))?;
        on.retain(|on| user.is_none_or(|user| on.binds(user)));
        Ok(SwitchState { on, last_drill })
    }

    /// What the last `flatten` left of one user's holdings, or of anyone's.
    pub async fn unsold(&self, user: Option<&Handle>) -> Result<Vec<Unsold>> {
        let mut lists = match user {
            Some(user) => Vec::from_iter(self.store.get(&records::unsold(user)).await?),
            None => {
                self.store.list(&records::all_unsold()).await?.into_iter().collect::<Result<_>>()?
            }
        };
        lists.retain(|list| !list.holdings.is_empty());
        Ok(lists)
    }

    /// Records who threw it, and with that sets the two that stay on.
    async fn set_switch(
        &self,
        thrown: ActiveSwitch,
        switch: Switch,
        user: Option<&Handle>,
    ) -> Result<()> {
        let (key, mut transaction) = (access::records::switches(user), self.store.begin());
        let ActiveSwitch { at, by, why } = thrown.clone();
        let act = OrderLogEntry { at, by, user: user.cloned(), what: switch.to_string(), why };
        loop {
            let mut set = Switches {
                user: user.cloned(),
                ..transaction.get(&key).await?.unwrap_or_default()
            };
            let was_cut = set.disconnected.is_some();
            // The owner's word stands over a member's, also where the member threw it first.
            let set_on = |slot: &mut Option<ActiveSwitch>| {
                slot.take_if(|earlier| {
                    Some(&earlier.by.user) == user && earlier.by.user != act.by.user
                });
                slot.get_or_insert_with(|| thrown.clone());
            };
            match switch {
                Switch::Halt => set_on(&mut set.halted),
                Switch::Disconnect => set_on(&mut set.disconnected),
                Switch::Cancel | Switch::Flatten => {}
                Switch::Resume => {
                    let is_owner = self.is_owner(&act.by).await?;
                    if !set.is_off() && !set.may_be_lifted_by(&act.by.user, is_owner) {
                        return Err(
                            Code::Forbidden.because("这是管理员打开的开关，只有管理员可以恢复")
                        );
                    }
                    set = set.lifted_by(&act.by.user, is_owner);
                }
            }
            if set.disconnected.is_some() != was_cut {
                let Cutoffs(count) =
                    transaction.get(&access::records::cutoffs()).await?.unwrap_or_default();
                let count = if was_cut { count.saturating_sub(1) } else { count + 1 };
                transaction.put(&access::records::cutoffs(), &Cutoffs(count))?;
            }
            if set.is_off() {
                transaction.remove(&key)
            } else {
                transaction.put(&key, &set)?
            }
            transaction.put(&records::log_entry(&act), &act)?;
            if transaction.commit().await? {
                return Ok(());
            }
        }
    }

    async fn still_on(&self, by: &Actor, user: Option<&Handle>) -> Result<SwitchResult> {
        let who_may = if self.is_owner(by).await? {
            "须单独恢复"
        } else {
            "只有管理员可以恢复"
        };
        let left = |Switches { user, .. }| {
            let what = match &user {
                Some(user) => format!("对 {user} 的开关"),
                None => "对所有人的开关".to_owned(),
            };
            Leftover::new(user.as_ref(), what, &format!("仍然有效，{who_may}"))
        };
        let left = self.switch_state(user).await?.on.into_iter().map(left).collect();
        Ok(SwitchResult { left, ..SwitchResult::default() })
    }

    async fn sweep(&self, by: &Actor, switch: Switch, mut book: TradingBook) -> SwitchResult {
        let user = &book.user.clone();
        if matches!(switch, Switch::Halt | Switch::Disconnect) {
            book.catch_up(&MarketSnapshot::new(self.clock.now(), Default::default()));
            let open = book.working().iter().filter(|order| order.is_reserved());
            return SwitchResult {
                left: open.map(Leftover::open).collect(),
                ..SwitchResult::default()
            };
        }
        let or_failure =
            |done: Result<SwitchResult>| done.unwrap_or_else(|why| failure(Some(user), &why));
        let cancel = |book: &mut TradingBook, book_transaction: &mut BookTransaction<'_>| {
            book.cancel_all(by, book_transaction.snapshot.now)
        };
        let mut outcome =
            or_failure(self.change_book(user, SnapshotRequest::nowhere, cancel).await);
        if switch == Switch::Flatten {
            outcome.absorb(or_failure(self.flatten(by, user).await));
        }
        outcome
    }

    async fn flatten(&self, by: &Actor, user: &Handle) -> Result<SwitchResult> {
        let snapshot_request = |book: &TradingBook, _: &MarketSnapshot| {
            let accounts = [Tier::Paper, Tier::Live].into_iter();
            SnapshotRequest::at_accounts(
                book,
                &Vec::from_iter(accounts.filter(|&tier| book.limits_of(tier).is_ok())),
            )
        };
        let sell = |book: &mut TradingBook, book_transaction: &mut BookTransaction<'_>| {
            let mut outcome = SwitchResult::default();
            for symbol in Vec::from_iter(book.paper().held().map(|(symbol, _)| symbol)) {
                outcome.absorb(book.sell_out(symbol, by, salt(), &book_transaction.snapshot));
            }
            outcome.left.extend(book.left_to_sell_by_hand(&book_transaction.snapshot));
            let unsold = Unsold {
                user: user.clone(),
                at: book_transaction.snapshot.now,
                holdings: outcome.left.clone(),
            };
            book_transaction.transaction.put(&records::unsold(user), &unsold)?;
            Ok(outcome)
        };
        self.change_book(user, snapshot_request, sell).await
    }
}

fn failure(user: Option<&Handle>, why: &Refusal) -> SwitchResult {
    let what = user.map_or("一个账户".to_owned(), |user| format!("{user} 的账户"));
    let advice = if why.code == Code::Internal { "" } else { "，请再试一次" };
    let left = Leftover::new(user, what, &format!("未能处理：{why}{advice}"));
    SwitchResult {
        left: vec![Leftover { is_failure: true, ..left }],
        failed: true,
        ..SwitchResult::default()
    }
}
