//! What only the owner sets: opening cash, limits, the live tier and standing approvals.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use panqian_books::orders::{
    Actor, Currency, MarketSnapshot, StandingApproval, Tier, TradingBook, TradingLimits,
};
use panqian_domain::amount::Money;
use panqian_domain::refusal::{Code, Result, invalid};
use panqian_domain::rules::Commission;
use panqian_domain::time::Moment;
use panqian_domain::user::Handle;
use rust_decimal::{Decimal, dec};
use serde::{Deserialize, Serialize};

use super::Orders;
use super::book_transaction::BookTransaction;
use super::snapshot_request::SnapshotRequest;
use crate::access::tokens::{Scope, Token};
use crate::orders::records;

/// The most that a broker may charge.
const COMMISSION_RATE_MAX: Decimal = dec!(0.003);

/// Something that a person did: who, when and why.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OrderLogEntry {
    pub at: Moment,
    pub by: Actor,
    /// `None` for everyone.
    pub user: Option<Handle>,
    pub what: String,
    pub why: String,
}

/// `None` leaves a limit as it is.
#[derive(Clone, Copy, Debug, Default)]
pub struct LimitChange {
    pub order_max: Option<Money>,
    pub order_max_usdt: Option<Money>,
    pub position_pct: Option<u8>,
    pub daily_loss_pct: Option<u8>,
    pub orders_a_day: Option<u32>,
}

impl LimitChange {
    fn applied_to(self, old: TradingLimits) -> Result<TradingLimits> {
        let new = TradingLimits {
            order_max: self.order_max.unwrap_or(old.order_max),
            order_max_usdt: self.order_max_usdt.unwrap_or(old.order_max_usdt),
            position_pct: self.position_pct.unwrap_or(old.position_pct),
            daily_loss_pct: self.daily_loss_pct.unwrap_or(old.daily_loss_pct),
            orders_a_day: self.orders_a_day.unwrap_or(old.orders_a_day),
        };
        new.checked()
    }
}

impl Orders {
    /// Opens the paper account with other sums. One that has traded needs `reset`.
    pub async fn open_paper_account(
        &self,
        by: &Actor,
        user: &Handle,
        sums: BTreeMap<Currency, Money>,
        reset: bool,
    ) -> Result<String> {
        self.configure(by, user, |book, snapshot| {
            if book.has_traded() && !reset {
                return Err(Code::Conflict
                    .because("模拟盘已有成交、委托或策略。要清空重来，请加上 --reset"));
            }
            let mut cash = book.opening.cash.clone();
            cash.extend(&sums);
            let shown: Vec<_> =
                cash.iter().map(|(currency, sum)| format!("{sum} {currency}")).collect();
            book.reopen(cash, snapshot.now).map(|()| format!("模拟盘开户：{}", shown.join("，")))
        })
        .await
    }

    /// For the live account this turns the tier on, which takes a limit on an order's size.
    pub async fn set_limits(
        &self,
        by: &Actor,
        user: &Handle,
        account: Tier,
        change: LimitChange,
    ) -> Result<String> {
        self.configure(by, user, |book, _| {
            let old = book.limits_of(account).ok().or(change.order_max.map(TradingLimits::live));
            let limits = change.applied_to(
                old.ok_or_else(|| invalid("开启实盘须用 --order-max 设定单笔金额上限"))?,
            )?;
            match account {
                Tier::Paper => book.paper_limits = limits,
                Tier::Live => book.live_limits = Some(limits),
            }
            Ok(format!("{account}限额：{limits}"))
        })
        .await
    }

    /// Open tickets stay open, and can still be recorded.
    pub async fn turn_live_off(&self, by: &Actor, user: &Handle) -> Result<String> {
        self.configure(by, user, |book, _| {
            book.live_limits = None;
            Ok("关闭实盘".to_owned())
        })
        .await
    }

    pub async fn set_commission(
        &self,
        by: &Actor,
        user: &Handle,
        commission: Commission,
    ) -> Result<String> {
        let Commission { rate, minimum } = commission;
        if !(Decimal::ZERO..=COMMISSION_RATE_MAX).contains(&rate)
            || !(Decimal::ZERO..=dec!(100)).contains(&minimum)
        {
            return Err(invalid(
                "佣金费率应在 0 至 0.003 之间（万 2.5 写作 0.00025），最低佣金应在 0 至 100 元之间",
            ));
        }
        self.configure(by, user, |book, _| {
            book.commission = Some(commission);
            Ok(format!("佣金费率 {rate}，最低 {minimum} 元"))
        })
        .await
    }

    /// Gives a token a standing approval for paper orders, or with `None` takes it away.
    pub async fn set_standing(
        &self,
        by: &Actor,
        name: &Handle,
        standing: Option<StandingApproval>,
    ) -> Result<String> {
        self.check_may_act(by, None).await?;
        let what = match &standing {
            None => format!("收回令牌 {name} 的免批准额度"),
            Some(StandingApproval { until, currency, order_max, day_max, .. }) => {
                if !order_max.is_positive() || day_max < order_max {
                    return Err(invalid("单笔额度应大于 0，且不大于每日额度"));
                }
                let until = until.to_minute();
                format!(
                    "令牌 {name} 的模拟盘委托免批准：单笔 {order_max}、每日 {day_max} {currency}以内，至 {until}"
                )
            }
        };
        let set = |token: &mut Token| {
            let may_order =
                token.is_valid(self.clock.now()) && token.grant.scopes.contains(&Scope::Paper);
            if standing.is_some() && !may_order {
                return Err(invalid(format!("令牌 {name} 已失效，或没有 paper 权限")));
            }
            token.standing.clone_from(&standing);
            Ok(())
        };
        let user = Some(self.access.change_token(name, set).await?.grant.user);
        let act =
            OrderLogEntry { at: self.clock.now(), by: by.clone(), user, what, why: String::new() };
        self.store.put(&records::log_entry(&act), &act).await.map(|()| act.what)
    }

    /// What people did to a user's account or to everyone's, newest first.
    pub async fn acts(&self, user: &Handle, limit: usize) -> Result<Vec<OrderLogEntry>> {
        let [own, everyones] = [Some(user), None].map(records::log);
        let (own, everyones) = futures::try_join!(
            self.store.newest(&own, limit),
            self.store.newest(&everyones, limit)
        )?;
        let mut acts: Vec<OrderLogEntry> =
            own.into_iter().chain(everyones).collect::<Result<_>>()?;
        acts.sort_by_key(|act| Reverse(act.at));
        acts.truncate(limit);
        Ok(acts)
    }

    /// `change` says in words what it did, and that goes on record with it.
    pub(super) async fn configure(
        &self,
        by: &Actor,
        user: &Handle,
        change: impl Fn(&mut TradingBook, &MarketSnapshot) -> Result<String>,
    ) -> Result<String> {
        self.check_may_act(by, None).await?;
        let record = |book: &mut TradingBook, book_transaction: &mut BookTransaction<'_>| {
            let (at, by, user) = (book_transaction.snapshot.now, by.clone(), Some(user.clone()));
            let act = OrderLogEntry {
                at,
                by,
                user,
                what: change(book, &book_transaction.snapshot)?,
                why: String::new(),
            };
            book_transaction.transaction.put(&records::log_entry(&act), &act).map(|()| act.what)
        };
        self.change_book(user, SnapshotRequest::nowhere, record).await
    }
}
