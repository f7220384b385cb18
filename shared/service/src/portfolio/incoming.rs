//! A file that has been read: which account it belongs to, and whether the ledger has it already.

use std::sync::Arc;

use panqian_books::portfolio::{
    Held, Holding, Ledger, LedgerAccount, Outline, PortfolioReport, Producer, Replay, Snapshot,
    Statement, StatementEntry,
};
use panqian_domain::refusal::{Code, Result};
use panqian_domain::time::{Moment, Time};
use panqian_importer::statement;
use panqian_importer::statement::ParsedFile;

use super::books::{Addition, Books};
use super::{Imported, Published};
use crate::market_view::MarketView;

const REPORT_LAYOUT: &str = "报告";

pub(super) struct Incoming {
    layout: &'static str,
    pub statement: Arc<Statement>,
    is_dated: bool,
    notes: Vec<String>,
    /// Where the file is a whole report.
    pub published: Option<Published>,
    /// Whether it is the very report that readers get now.
    is_latest: bool,
}

pub(super) struct Placed {
    account: String,
    /// `None` where the ledger had all of it already.
    number: Option<usize>,
}

impl Incoming {
    pub fn of_table(ParsedFile { layout, statement, is_dated, notes }: ParsedFile) -> Self {
        let statement = statement.into();
        Self { layout, statement, is_dated, notes, published: None, is_latest: false }
    }

    pub fn of_report(published: Published, is_latest: bool) -> Self {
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
            is_estimated: holding.estimated,
        };
        let positions = report.holdings.iter().map(held).collect();
        let (cash, cash_as_of) = report.whole_cash().unzip();
        let empty = Snapshot::empty(report.snapshot_date, Time::MAX);
        let note = "这份报告的现金不全，之后的报告不会沿用，请重新记录现金余额";
        Self {
            layout: REPORT_LAYOUT,
            statement: Statement::Holdings(Snapshot { positions, cash, cash_as_of, ..empty })
                .into(),
            is_dated: true,
            notes: Vec::from_iter(report.cash_incomplete.then(|| note.to_owned())),
            published: Some(published),
            is_latest,
        }
    }

    pub fn add_to(&self, books: &mut Books, named: Option<&str>, now: Moment) -> Result<Placed> {
        let name = named.map_or(self.layout, str::trim);
        let key = self.published.as_ref().map(Published::content_hash);
        let accounts = books.accounts();
        let repeats = |account: &&LedgerAccount<'_>| {
            (named.is_none() || account.name == name) && self.is_in(account)
        };
        let repeated = match &key {
            Some(_) => {
                let same = books.ledger.standing_imports().find(|it| it.key == key);
                same.map(|it| it.account.as_str()).or(self.is_latest.then_some(name))
            }
            None => {
                // A later file may have corrected its rows since.
                let own = books.ledger.standing_imports().filter(|it| it.account == name);
                let is_same = matches!(*self.statement, Statement::Trades(_))
                    && own.filter_map(|it| books.statement(it)).any(|it| *it == *self.statement);
                is_same.then_some(name).or_else(|| accounts.iter().find(repeats).map(|it| it.name))
            }
        };
        if let Some(account) = repeated {
            return Ok(Placed { account: account.to_owned(), number: None });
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
        if let Statement::Trades(trades) = &*self.statement
            && let Some(own) = accounts.iter().find(|account| account.name == name)
            && let Some(StatementEntry { date, security: Some(security), .. }) =
                own.rewritten_by(trades)
        {
            return Err(Code::Conflict.because(format!(
                "没有导入：账户“{name}”里 {security} 在 {date} 的一笔成交，在这份文件里变了样，再导入会重复计算。\
                 如果它是改正过的，请先撤销原来那次导入"
            )));
        }
        let addition = Addition {
            account: name.to_owned(),
            label: self.label(),
            key,
            statement: self.statement.clone(),
        };
        let number = books.add(addition, now)?;
        if let Some(strategy) = self.published.as_ref().and_then(|it| it.report.strategy.clone()) {
            books.ledger.strategy.get_or_insert(strategy);
        }
        Ok(Placed { account: name.to_owned(), number: Some(number) })
    }

    fn is_in(&self, account: &LedgerAccount<'_>) -> bool {
        match &*self.statement {
            Statement::Holdings(new) => {
                let is_same =
                    |old: &Snapshot| old.positions == new.positions && old.cash == new.cash;
                match self.is_dated {
                    true => account
                        .snapshots()
                        .filter(|old| old.date == new.date)
                        .last()
                        .is_some_and(is_same),
                    false => account.snapshots().any(is_same),
                }
            }
            Statement::Trades(trades) => account.has_all(trades),
            Statement::Fill { .. } | Statement::Cash { .. } => false,
        }
    }

    fn check_default_account(&self, accounts: &[LedgerAccount<'_>], name: &str) -> Result<()> {
        let is_new = accounts.iter().all(|account| account.name != name);
        let lists_flows =
            matches!(&*self.statement, Statement::Trades(trades) if trades.lists_flows_only());
        let overlaps = |account: &LedgerAccount<'_>| {
            let has_all_funds = [account.name, name].contains(&statement::ALL_FUNDS);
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

    pub fn describe(
        &self,
        Placed { account, number }: Placed,
        ledger: &Ledger,
        replay: &Replay<'_>,
        market_view: &MarketView<'_>,
    ) -> Imported {
        let Outline { holdings, cash, gaps } = match &self.published {
            Some(published) => {
                let PortfolioReport { holdings, cash, gaps, .. } = published.report.clone();
                Outline { holdings, cash, gaps }
            }
            None => {
                let (calendar, now) = (market_view.calendar(), market_view.now());
                Producer { ledger, replay, calendar, now, previous: None, trusts_past: false }
                    .outline(&account)
            }
        };
        let notes = match number {
            Some(_) => [self.notes.clone(), gaps].concat(),
            None if self.is_dated => Vec::new(),
            None => {
                vec!["如果这确是现在的持仓，请指定持仓日期（命令行用 --date）再导入".to_owned()]
            }
        };
        let cash = cash.map(|cash| cash.total());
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
