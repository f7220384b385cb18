//! What the owner records by hand: a cash balance, a fill, or that an account is sold out.
//! Any record can be taken back.

use std::cmp::Ordering;

use panqian_books::portfolio::{Import, RecordedTrade, Security, Snapshot, Statement};
use panqian_domain::amount::{Money, Shares};
use panqian_domain::calendar::{CLOSE, OPEN};
use panqian_domain::refusal::{Code, Result, invalid};
use panqian_domain::rules::Side;
use panqian_domain::text::fold;
use panqian_domain::time::{Date, Moment, Time, add_days};
use panqian_domain::user::Handle;
use panqian_store::Transaction;

use super::books::{Addition, Books};
use super::{Portfolios, Published};
use crate::market_view::MARKET_TIMEOUT;
use crate::portfolio::records;

/// Where a first fill or cash figure goes.
const FIRST_ACCOUNT: &str = "手工记账";
/// How far before a fill the market is asked for splits.
const ACTIONS_DAYS: i64 = 270;

impl Portfolios {
    /// `account` may be left out where there is only one.
    pub async fn set_cash(
        &self,
        user: &Handle,
        account: Option<&str>,
        amount: Money,
        date: Option<Date>,
    ) -> Result<Published> {
        let (date, time) = self.moment_of(date.unwrap_or(self.last_session().await?))?;
        check_balance(amount)?;
        let record = |books: &mut Books| {
            let account = choose_account(books, account.unwrap_or_default(), None)?;
            let statement = Statement::Cash { date, time, amount }.into();
            let label = format!("现金余额，截至 {date}");
            books.add(Addition { account, label, key: None, statement }, self.clock.now())
        };
        Ok(self.amend_and_publish(user, record).await?.1)
    }

    /// The owner's word that `account` holds nothing any more, or else held nothing on `date`.
    /// The sales have moved its cash, so an account that keeps any needs the new balance.
    pub async fn record_sold_out(
        &self,
        user: &Handle,
        account: &str,
        cash: Option<Money>,
        date: Option<Date>,
    ) -> Result<Published> {
        let (day, time) = self.moment_of(date.unwrap_or(self.last_session().await?))?;
        cash.into_iter().try_for_each(check_balance)?;
        let record = |books: &mut Books| {
            if books.account(account)?.keeps_cash() && cash.is_none() {
                return Err(invalid(
                    "请给出清仓之后的现金余额（命令行用 --cash），已全部转出就填 0",
                ));
            }
            let statement = Statement::Holdings(Snapshot { cash, ..Snapshot::empty(day, time) });
            let (label, statement) = (format!("已清仓，截至 {day}"), statement.into());
            books.add(
                Addition { account: account.into(), label, key: None, statement },
                self.clock.now(),
            )?;
            match books.account(account)?.holdings().is_empty() {
                false if date.is_none() => Err(Code::Conflict.because(format!(
                    "账户“{account}”有更晚的持仓记录。请先撤销它，或者在那天收盘后再记录清仓"
                ))),
                _ => Ok(()),
            }
        };
        Ok(self.amend_and_publish(user, record).await?.1)
    }

    /// Recording the same `id` again changes nothing, unless it was undone.
    pub async fn record_trade(&self, user: &Handle, fill: RecordedTrade) -> Result<Published> {
        let (_, recorded) = self.moment_of(fill.date)?;
        let ordered = fill.ordered_at.map(|at| at.max(Moment::at(fill.date, OPEN)).time());
        fill.check()?;
        let (security, key) = (Security::from(fill.symbol), Some(fill.id.clone()));
        // The report still knows of splits since the last import while the market is down.
        let holdings =
            self.latest_report(user).await?.into_iter().flat_map(|it| it.report.holdings);
        let reported: Shares =
            holdings.filter(|it| it.symbol == security).map(|it| it.shares).sum();
        let wanted = [(fill.symbol, (add_days(fill.date, -ACTIONS_DAYS), fill.name.as_str()))];
        let (market, _) = self.markets.view(MARKET_TIMEOUT).await?.listings(wanted.into()).await;
        let record = |books: &mut Books| {
            if books.ledger.standing_imports().any(|import| import.key == key) {
                return Ok(());
            }
            let account = choose_account(books, &fill.account, Some(&security))?;
            let own = books.account(&account).ok();
            let is_counted = |ordered: &Time| {
                own.as_ref()
                    .is_some_and(|own| own.has_counted(&fill.entry(*ordered), *ordered, &market))
            };
            let time = ordered.filter(is_counted).unwrap_or(recorded);
            let held =
                own.map(|own| own.held_at(&security, fill.date, time, &market)).unwrap_or_default();
            if fill.side == Side::Sell && (held.is_zero() || fill.shares > held.max(reported)) {
                return Err(invalid(format!("账户“{account}”没有这么多 {security}，请先导入持仓")));
            }
            let word = if fill.side == Side::Buy { "买入" } else { "卖出" };
            let statement = Statement::Fill {
                entry: fill.entry(time),
                name: fill.name.clone(),
                follows_imports: follows_imports(books, &account, &fill),
            }
            .into();
            let label = format!("{} {word} {security}", fill.date);
            books
                .add(Addition { account, label, key: key.clone(), statement }, self.clock.now())
                .map(drop)
        };
        Ok(self.amend_and_publish(user, record).await?.1)
    }

    async fn last_session(&self) -> Result<Date> {
        Ok(self.markets.calendar().await?.last_traded(self.clock.now()).date())
    }

    /// Today's records fall among its trades by the time of recording, and a past day's come last.
    fn moment_of(&self, date: Date) -> Result<(Date, Time)> {
        let now = self.clock.now();
        match date.cmp(&now.date()) {
            Ordering::Greater => Err(invalid(format!("日期 {date} 晚于今天"))),
            Ordering::Equal if now.time() < CLOSE => Ok((date, now.time())),
            _ => Ok((date, Time::MAX)),
        }
    }
}

/// Takes back import `number`, or else the last one. The caller commits, and then publishes.
pub(crate) async fn undo_import_in(
    transaction: &mut Transaction<'_>,
    user: &Handle,
    number: Option<usize>,
) -> Result<(usize, Import)> {
    let key = records::ledger(user);
    let mut ledger = transaction.get(&key).await?.unwrap_or_default();
    let number = ledger.undo(number)?;
    ledger.revision += 1;
    transaction.put(&key, &ledger)?;
    Ok((number, ledger.imports[number - 1].clone()))
}

fn check_balance(cash: Money) -> Result<()> {
    if cash < Money::ZERO { Err(invalid("现金余额不能是负数")) } else { Ok(()) }
}

/// Whether `fill` was ordered after all of the account's trades were imported.
fn follows_imports(books: &Books, account: &str, fill: &RecordedTrade) -> bool {
    let Some(ordered_at) = fill.ordered_at else { return false };
    let own = books.ledger.standing_imports().filter(|import| import.account == account);
    let mut since = own.filter(|import| import.at >= ordered_at);
    !since.any(|import| matches!(books.statement(import), Some(Statement::Trades(_))))
}

/// A new name opens an account, unless it reads like one that there is, cut short.
fn check_not_shortened(books: &Books, name: &str) -> Result<()> {
    let known = books.ledger.account_names();
    match known.iter().find(|known| fold(known).contains(&fold(name))) {
        Some(likely) if !known.contains(name) => Err(invalid(format!(
            "没有账户“{name}”。是“{likely}”请写全名；要开一个新账户，请取一个不易混淆的名字"
        ))),
        _ => Ok(()),
    }
}

fn choose_account(books: &Books, named: &str, holding: Option<&Security>) -> Result<String> {
    let named = named.trim();
    if !named.is_empty() {
        check_not_shortened(books, named)?;
        return Ok(named.to_owned());
    }
    let accounts = books.accounts();
    let holders =
        accounts.iter().filter(|it| holding.is_some_and(|of| it.holdings().contains_key(of)));
    let names: Vec<_> = match holders.map(|it| it.name).collect::<Vec<_>>() {
        holders if holders.is_empty() => accounts.iter().map(|account| account.name).collect(),
        holders => holders,
    };
    match names[..] {
        [] => Ok(FIRST_ACCOUNT.to_owned()),
        [only] => Ok(only.to_owned()),
        _ => Err(invalid(format!("请指明账户（命令行用 --account）：{}", names.join("、")))),
    }
}
