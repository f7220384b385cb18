//! Bringing a file into the ledger, and taking it back out.

use std::collections::HashMap;
use std::sync::Arc;

use panqian_domain::amount::Money;
use panqian_domain::calendar::{CLOSE, OPEN};
use panqian_domain::portfolio::{
    Account, Held, Holding, PortfolioReport, Producer, Snapshot, Statement,
};
use panqian_domain::profile::Handle;
use panqian_domain::refusal::{Code, Result, invalid};
use panqian_domain::time::{Date, Time};
use serde::Serialize;

use super::Published;
use super::books::{Addition, Books};
use super::read::{self, Reading, bad_file};
use crate::research::Desk;
use crate::sheet::{FILE_BYTES_MAX, decode};
use crate::{App, PATIENCE};

const REPORT_LAYOUT: &str = "报告";

#[derive(Clone, Copy)]
pub struct Upload<'a> {
    pub bytes: &'a [u8],
    /// By default, the name of the file's layout.
    pub account: Option<&'a str>,
    /// The day on which a list of holdings stood so. By default the file's own, or else today.
    pub date: Option<Date>,
}

/// What a file says, and what it does to its account.
#[derive(Debug, Serialize)]
pub struct Imported {
    pub layout: &'static str,
    pub account: String,
    /// What was read, in a few words.
    pub label: String,
    /// For undoing it. `None` where the ledger had all of it already.
    pub number: Option<usize>,
    /// The account afterwards, with the file's prices alone.
    pub holdings: Vec<Holding>,
    pub cash: Option<Money>,
    pub notes: Vec<String>,
}

/// A file that has been read.
struct Incoming {
    layout: &'static str,
    statement: Arc<Statement>,
    is_dated: bool,
    notes: Vec<String>,
    /// Where the file is a whole report.
    published: Option<Published>,
}

impl App {
    /// What [`Self::import`] would do. Nothing is written.
    pub async fn preview_import(&self, user: &Handle, upload: Upload<'_>) -> Result<Imported> {
        let desk = self.desk(PATIENCE).await?;
        let incoming = self.read_upload(&desk, upload).await?;
        incoming.add_to(&mut self.open_books(user).await?, upload.account, &desk)
    }

    /// Also returns the report that readers now get.
    pub async fn import(&self, user: &Handle, upload: Upload<'_>) -> Result<(Imported, Published)> {
        let desk = self.desk(PATIENCE).await?;
        let mut incoming = self.read_upload(&desk, upload).await?;
        let latest = self.latest_report(user).await.ok().flatten();
        let hash = |it: &Option<Published>| it.as_ref().map(Published::content_hash);
        if incoming.published.is_some() && hash(&incoming.published) == hash(&latest) {
            let books = self.open_books(user).await?;
            let imported = incoming.describe(&books, REPORT_LAYOUT, None, &desk);
            return Ok((imported, self.publish_if_behind(user, &books).await?));
        }
        let (imported, books) =
            self.amend(user, |books| incoming.add_to(books, upload.account, &desk)).await?;
        let Some(given) = incoming.published.take().filter(|_| imported.number.is_some()) else {
            return Ok((imported, self.publish_if_behind(user, &books).await?));
        };
        self.store_report(user, &given).await?;
        let date = given.report.snapshot_date;
        if books.accounts().iter().any(|account| account.goes_beyond(date)) {
            self.store.put(&crate::store::Key::valuation(user, date), &given.valuation()).await?;
            return Ok((imported, self.publish(user, &books).await?));
        }
        self.make_current(user, books.ledger.revision, &given, 0).await?;
        Ok((imported, given))
    }

    /// Takes back import `number`, or else the last one. Returns its number.
    pub async fn undo_import(&self, user: &Handle, number: Option<usize>) -> Result<usize> {
        self.amend_and_publish(user, |books| books.ledger.undo(number))
            .await
            .map(|(number, _)| number)
    }

    async fn read_upload(&self, desk: &Desk<'_>, upload: Upload<'_>) -> Result<Incoming> {
        let (now, bytes) = (desk.now(), upload.bytes);
        let incoming = if bytes.len() <= FILE_BYTES_MAX
            && decode(bytes).trim_start().starts_with('{')
        {
            Incoming::of_report(Published::from_json(&decode(bytes))?)
        } else {
            let traded = desk.calendar().last_traded(now);
            let time = if traded.date() == now.date() && (OPEN..CLOSE).contains(&now.time()) {
                now.time()
            } else {
                Time::MAX
            };
            let undated = Snapshot {
                date: traded.date(),
                time,
                counted_on: now.date(),
                positions: Vec::new(),
                cash: None,
                cash_as_of: None,
            };
            let Reading { layout, mut statement, mut is_dated, mut notes } =
                read::read(bytes, &*desk.directory().await?, undated)?;
            match (&mut statement, upload.date) {
                (Statement::Holdings(snapshot), Some(date)) => {
                    (snapshot.date, snapshot.counted_on, snapshot.time, is_dated) = (date, date, Time::MAX, true);
                }
                (_, Some(_)) => return Err(invalid("交易记录有自己的日期，请不要另外指定")),
                (_, None) => notes.extend((!is_dated).then(|| format!("文件没有日期，按 {} 的持仓处理；如果是更早导出的，请指定持仓日期（命令行用 --date）", traded.date()))),
            }
            Incoming { layout, statement: statement.into(), is_dated, notes, published: None }
        };
        // A replay hides what is later. In real life it is a slip of the year.
        match incoming
            .statement
            .last_date()
            .filter(|&date| date > now.date() && !self.clock.is_replay())
        {
            Some(date) => Err(bad_file(format!("日期 {date} 晚于今天"))),
            None => Ok(incoming),
        }
    }
}

impl Incoming {
    fn of_report(published: Published) -> Self {
        let report = &published.report;
        let held = |holding: &Holding| Held {
            security: holding.symbol.clone(),
            name: holding.name.clone(),
            shares: holding.shares,
            cost: holding.diluted_cost().or(holding.cost),
            price: holding.nav,
            price_date: holding.nav_date,
            group: Some(holding.category),
            reinvests: false,
            is_foreign: false,
        };
        let (date, positions) = (report.snapshot_date, report.holdings.iter().map(held).collect());
        let (cash, cash_as_of) = report.cash.map(|cash| (cash.total(), cash.as_of)).unzip();
        let statement = Statement::Holdings(Snapshot {
            date,
            time: Time::MAX,
            counted_on: date,
            positions,
            cash,
            cash_as_of,
        });
        Self {
            layout: REPORT_LAYOUT,
            statement: statement.into(),
            is_dated: true,
            notes: Vec::new(),
            published: Some(published),
        }
    }

    fn add_to(&self, books: &mut Books, named: Option<&str>, desk: &Desk<'_>) -> Result<Imported> {
        let (name, key) = (
            named.map_or(self.layout, str::trim),
            self.published.as_ref().map(Published::content_hash),
        );
        let accounts = books.accounts();
        let repeats = |account: &&Account<'_>| {
            (named.is_none() || account.name == name) && self.is_in(account)
        };
        let repeated = match &key {
            Some(_) => books
                .ledger
                .standing_imports()
                .find(|it| it.key == key)
                .map(|it| it.account.as_str()),
            None => {
                // A later file may have corrected its rows since.
                let own = books.ledger.standing_imports().filter(|it| it.account == name);
                let is_same =
                    own.filter_map(|it| books.statement(it)).any(|it| *it == *self.statement);
                is_same.then_some(name).or_else(|| accounts.iter().find(repeats).map(|it| it.name))
            }
        };
        if let Some(account) = repeated {
            return Ok(self.describe(books, account, None, desk));
        }
        let other = accounts.iter().find(|account| account.name != name);
        if let Some(other) = other.filter(|_| key.is_some()) {
            return Err(Code::Conflict.because(format!(
                "一份报告代表整个组合，而账本里已有账户“{}”。请先撤销它，或导入到另一个用户",
                other.name
            )));
        }
        if named.is_none() && key.is_none() {
            self.check_default_account(&accounts, name)?;
        }
        let addition = Addition {
            account: name.to_owned(),
            label: self.label(),
            key,
            statement: self.statement.clone(),
        };
        let number = books.add(addition, desk.now())?;
        if let Some(strategy) = self.published.as_ref().and_then(|it| it.report.strategy.clone()) {
            books.ledger.strategy.get_or_insert(strategy);
        }
        Ok(self.describe(books, name, Some(number), desk))
    }

    fn is_in(&self, account: &Account<'_>) -> bool {
        match &*self.statement {
            Statement::Holdings(new) => account.snapshots().any(|old| {
                old.positions == new.positions
                    && old.cash == new.cash
                    && (!self.is_dated || old.date == new.date)
            }),
            Statement::Trades(trades) => account.has_all(trades),
            Statement::Fill { .. } | Statement::Cash { .. } => false,
        }
    }

    fn check_default_account(&self, accounts: &[Account<'_>], name: &str) -> Result<()> {
        let is_new = accounts.iter().all(|account| account.name != name);
        let lists_flows = matches!(&*self.statement, Statement::Trades(trades)
            if trades.entries.iter().all(|entry| entry.operation.is_transfer_of_cash()));
        let overlaps = |account: &Account<'_>| {
            let has_all_funds = [account.name, name].contains(&read::ALL_FUNDS);
            account.is_twin_of(&self.statement)
                || (is_new && lists_flows)
                || (has_all_funds && account.shares_a_fund_with(&self.statement))
        };
        let doubt = accounts.iter().find_map(|account| match account.name == name {
            true => account.is_stranger_to(&self.statement).then(|| {
                format!("它与账户“{name}”现有的记录差别很大，像是另一个账户。是另一个账户请取一个新的账户名，确是同一个请把账户名填为“{name}”（命令行用 --account）")
            }),
            false => overlaps(account).then(|| {
                format!("它可能就是账户“{0}”的记录，再导入会重复计算。是同一个账户请把账户名填为“{0}”，否则请填“{name}”（命令行用 --account）", account.name)
            }),
        });
        doubt.map_or(Ok(()), |doubt| Err(Code::Conflict.because(format!("没有导入：{doubt}"))))
    }

    fn label(&self) -> String {
        match &*self.statement {
            Statement::Trades(trades) => {
                let days = trades.entries.first().zip(trades.entries.last());
                let days = days.map(|(first, last)| format!("，{} 至 {}", first.date, last.date));
                format!("{} 条交易记录{}", trades.entries.len(), days.unwrap_or_default())
            }
            Statement::Holdings(Snapshot { positions, date, .. }) => {
                format!(
                    "{} 只持仓，截至 {date}",
                    positions.iter().filter(|it| it.shares.is_positive()).count()
                )
            }
            Statement::Fill { .. } | Statement::Cash { .. } => String::new(),
        }
    }

    fn describe(
        &self,
        books: &Books,
        account: &str,
        number: Option<usize>,
        desk: &Desk<'_>,
    ) -> Imported {
        let own = books.ledger.standing_imports().filter(|import| import.account == account);
        let accounts = [Account::new(account, own.filter_map(|import| books.statement(import)))];
        let (calendar, now) = (desk.calendar(), desk.now());
        let date = Producer::date_for(&accounts, calendar, now);
        let producer = Producer {
            ledger: &books.ledger,
            accounts: &accounts,
            calendar,
            now,
            date,
            previous: None,
            trusts_past: false,
        };
        let PortfolioReport { holdings, cash, gaps, .. } = match &self.published {
            Some(published) => published.report.clone(),
            None => producer.report(&HashMap::new()),
        };
        let notes = match number {
            Some(_) => [self.notes.clone(), gaps].concat(),
            None if self.is_dated => Vec::new(),
            None => {
                vec!["如果这确是现在的持仓，请指定持仓日期（命令行用 --date）再导入".to_owned()]
            }
        };
        let (account, cash) = (account.to_owned(), cash.map(|cash| cash.total()));
        Imported {
            layout: self.layout,
            account,
            label: self.label(),
            number,
            holdings,
            cash,
            notes,
        }
    }
}
