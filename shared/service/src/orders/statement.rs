//! An account as it stands. Reading it changes nothing.

use panqian_books::orders::{
    Currency, MarketSnapshot, Order, PaperAccount, PaperHolding, Tier, TradingBook, TradingLimits,
    count,
};
use panqian_domain::amount::{Money, Shares};
use panqian_domain::instrument::Instrument;
use panqian_domain::money::{Price, round_half_up};
use panqian_domain::refusal::{Code, Result};
use panqian_domain::rules::{Costs, Rulebook};
use panqian_domain::symbol::Symbol;
use panqian_domain::text::echo;
use panqian_domain::time::{Date, Moment};
use panqian_domain::user::Handle;
use schemars::JsonSchema;
use serde::Serialize;

use super::Orders;
use super::snapshot_request::SnapshotRequest;
use super::view::Brief;

/// Those that have ended are looked for among this many of the latest orders.
const RECENT_ORDERS: usize = 6;

#[derive(Debug, Serialize, JsonSchema)]
pub struct AccountStatement {
    pub account: Tier,
    /// 人民币现金，含冻结的部分
    pub cash: Money,
    pub balances: Vec<CurrencyBalance>,
    pub holdings: Vec<StatementPosition>,
    /// 持仓总数，含这次没有列出的
    pub holding_count: usize,
    /// 未了结的委托在前，然后是最近的几笔
    #[serde(serialize_with = "in_brief")]
    #[schemars(with = "Vec<Brief>")]
    pub orders: Vec<Order>,
    pub working_orders: usize,
    pub limits: TradingLimits,
    /// true 表示已暂停新委托
    pub halted: bool,
    /// 实盘：账本里现金的日期
    #[schemars(with = "Option<String>")]
    pub ledger_date: Option<Date>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct CurrencyBalance {
    pub currency: Currency,
    pub cash: Money,
    /// 被未成交的买单冻结
    pub reserved: Money,
    pub available: Money,
    /// 现金加持仓，实盘含场外基金；有持仓取不到价格时为 null
    pub total: Option<Money>,
    /// true 表示有持仓的行情过时或分红送转尚未补记，total 和 gain 可能不准
    pub provisional: bool,
    /// 模拟盘开户以来的盈亏
    pub gain: Option<Money>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct StatementPosition {
    pub symbol: Symbol,
    pub name: String,
    pub shares: Shares,
    /// 今天还能卖出的数量
    pub sellable: Shares,
    /// 模拟盘的每股成本，含费用
    pub cost: Option<Price>,
    pub price: Option<Price>,
    pub as_of: Option<Moment>,
    pub value: Option<Money>,
    /// 占同币种总额的比例，0.12 即 12%
    pub weight: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

impl Orders {
    pub async fn statement(&self, user: &Handle, tier: Tier) -> Result<AccountStatement> {
        let (mut book, recent, on, calendar) = futures::try_join!(
            self.stored_book(user),
            self.orders(user, RECENT_ORDERS),
            self.access.switches_on(),
            self.markets.calendar()
        )?;
        let (limits, mut snapshot) =
            (book.limits_of(tier)?, MarketSnapshot::new(self.clock.now(), calendar));
        self.snapshot_request(
            &*self.markets.market,
            &book,
            SnapshotRequest::at_accounts(&book, &[tier]),
            &mut snapshot,
        )
        .await;
        book.catch_up(&snapshot);
        let (account, unlisted) = book.account_of(tier, &snapshot)?;
        let ledger = snapshot.ledger().ok();
        let unlisted = Some(unlisted).filter(|_| ledger.is_none_or(|ledger| !ledger.has_unpriced));
        let reader = Reader { book: &book, tier, account: &account, snapshot: &snapshot };
        let mut holdings: Vec<_> =
            account.held().map(|(symbol, held)| reader.position(symbol, held)).collect();
        let balances: Vec<_> = account
            .cash
            .keys()
            .map(|&currency| reader.balance(currency, &holdings, unlisted))
            .collect();
        for position in &mut holdings {
            let balance =
                balances.iter().find(|balance| balance.currency == Currency::of(position.symbol));
            let weight = || position.value?.decimal().checked_div(balance?.total?.decimal());
            position.weight = weight().map(|weight| round_half_up(weight, 4).as_f64());
        }
        let is_own = |order: &Order| order.terms.account == tier;
        let mut orders: Vec<_> =
            book.working().iter().rev().filter(|order| is_own(order)).cloned().collect();
        let working_orders = orders.len();
        orders.extend(recent.into_iter().filter(|order| is_own(order) && !order.is_working()));
        Ok(AccountStatement {
            account: tier,
            cash: account.cash(Currency::Cny),
            halted: on.iter().any(|on| on.halted.is_some() && on.binds(user)),
            ledger_date: ledger.map(|ledger| ledger.cash_as_of.clone()).transpose()?,
            holding_count: holdings.len(),
            balances,
            holdings,
            orders,
            working_orders,
            limits,
        })
    }
}

struct Reader<'a> {
    book: &'a TradingBook,
    tier: Tier,
    account: &'a PaperAccount,
    snapshot: &'a MarketSnapshot,
}

impl Reader<'_> {
    fn position(&self, symbol: Symbol, held: &PaperHolding) -> StatementPosition {
        let Self { book, tier, account, snapshot } = *self;
        let buying_power = book.buying_power(account, tier, symbol, snapshot.now.date(), None);
        let quote = snapshot.quote_for(symbol, snapshot.now.date()).ok();
        let (quote, rulebook) =
            (quote.as_ref(), Rulebook::new(symbol, &held.name, Costs::default()));
        let has_actions = snapshot
            .series
            .get(&symbol)
            .is_some_and(|series| series.as_ref().is_ok_and(|series| series.actions().is_some()));
        let note = match snapshot.fresh_quote(symbol) {
            Err(why) if why.code == Code::NotListed => Some("已退市或尚未上市"),
            Err(_) if quote.is_some() => Some("行情已经过时"),
            Err(_) => Some("取不到行情"),
            Ok(traded) if Some(traded) != quote => Some("已除权除息，按除权参考价估算"),
            Ok(traded) if tier == Tier::Live => snapshot
                .is_ahead_of_ledger(traded)
                .then_some("今日除权除息，账本收盘后才更新份额和分红"),
            Ok(_) if !has_actions => Some("暂时取不到分红送转记录，取到后补记"),
            Ok(_) => snapshot.awaits_action(symbol).map(|_| "今日除权除息，分红送转收盘后补记"),
        };
        StatementPosition {
            symbol,
            name: echo(&held.name),
            shares: held.shares,
            sellable: rulebook.map(|rulebook| rulebook.sellable(buying_power)).unwrap_or_default(),
            cost: Price::new(round_half_up(
                held.cost.decimal() / held.shares.decimal(),
                symbol.tick_places().max(4),
            )),
            price: quote.map(|quote| quote.price),
            as_of: quote.map(|quote| quote.as_of),
            value: quote.map(|quote| held.shares.at(quote.price)),
            weight: None,
            note: note.map(str::to_owned),
        }
    }

    fn balance(
        &self,
        currency: Currency,
        holdings: &[StatementPosition],
        unlisted: Option<Money>,
    ) -> CurrencyBalance {
        let (cash, reserved) =
            (self.account.cash(currency), self.book.reserved_cash(self.tier, currency, None));
        let mut own = holdings.iter().filter(|position| Currency::of(position.symbol) == currency);
        let values = own.clone().map(|position| position.value).chain([Some(cash), unlisted]);
        let total = values.sum::<Option<Money>>();
        let provisional = total.is_some() && own.any(|position| position.note.is_some());
        let opened = self.book.opening.cash.get(&currency).filter(|_| self.tier == Tier::Paper);
        let gain = total.zip(opened).map(|(total, &opened)| total - opened);
        CurrencyBalance {
            currency,
            cash,
            reserved,
            available: cash - reserved,
            total,
            provisional,
            gain,
        }
    }
}

impl AccountStatement {
    pub fn lines(&self) -> Vec<String> {
        let mut lines = vec![match self.ledger_date {
            Some(day) => format!("实盘（按账本，现金截至 {day}）"),
            None => "模拟盘（虚拟资金）".to_owned(),
        }];
        lines.extend(self.halted.then(|| "已暂停新委托".to_owned()));
        lines.extend(self.balances.iter().map(CurrencyBalance::line));
        lines.extend(self.holdings.iter().map(StatementPosition::line));
        lines.push(format!("未了结的委托 {} 笔", self.working_orders));
        lines.extend(
            self.orders
                .iter()
                .map(|order| format!("{}｜{}｜{}", order.id, order.plain_terms(), order.status)),
        );
        lines.push(format!("限额：{}", self.limits));
        lines
    }
}

impl CurrencyBalance {
    fn line(&self) -> String {
        let Self { currency, cash, reserved, available, .. } = self;
        let total = self.total.map_or("未知（有持仓取不到价格）".to_owned(), |total| {
            format!("{total} {currency}")
        });
        let gain =
            self.gain.map(|gain| format!("，累计盈亏 {}", gain.signed())).unwrap_or_default();
        let doubt = if self.provisional {
            "（有持仓的行情或分红送转未更新，可能不准）"
        } else {
            ""
        };
        format!("总资产 {total}{gain}{doubt}；现金 {cash}，其中冻结 {reserved}，可用 {available}")
    }
}

impl StatementPosition {
    fn line(&self) -> String {
        let Self { symbol, shares, sellable, .. } = *self;
        let mut line = format!(
            "{} {}，可卖 {sellable}",
            Instrument::new(symbol, &self.name),
            count(symbol, shares)
        );
        if let (Some(price), Some(as_of), Some(value)) = (self.price, self.as_of, self.value) {
            line += &format!("，市值 {value}（{}，{}）", symbol.show(price), as_of.to_minute());
        }
        self.note.iter().fold(line, |line, note| format!("{line}。{note}"))
    }
}

fn in_brief<S: serde::Serializer>(orders: &[Order], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(orders.iter().map(Brief::from))
}
