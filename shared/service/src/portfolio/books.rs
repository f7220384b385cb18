//! Reading a whole ledger, and changing it all or nothing.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use panqian_books::portfolio::{Import, Ledger, LedgerAccount, Statement};
use panqian_domain::refusal::{Code, Refusal, Result, invalid};
use panqian_domain::text::{echo, one_line};
use panqian_domain::time::Moment;
use panqian_domain::user::Handle;
use panqian_importer::statement::ROWS_MAX;
use panqian_store::{internal, to_json};

use super::{Portfolios, parts};
use crate::portfolio::records;

const ACCOUNT_CHARS_MAX: usize = 30;
const ACCOUNTS_MAX: usize = 50;
const RACES_MAX: usize = 20;
const STATEMENTS_AT_ONCE: usize = 16;

/// A ledger with the statements that stand in it.
pub(super) struct Books {
    pub ledger: Ledger,
    statements: HashMap<String, Arc<Statement>>,
    /// The text of each statement that is not stored yet, by its digest.
    unsaved: Vec<(String, String)>,
}

/// A statement on its way in.
pub(super) struct Addition {
    pub account: String,
    pub label: String,
    pub key: Option<String>,
    pub statement: Arc<Statement>,
}

impl Books {
    pub fn accounts(&self) -> Vec<LedgerAccount<'_>> {
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for import in self.ledger.standing_imports() {
            by_name.entry(&import.account).or_default().extend(self.statement(import));
        }
        by_name.into_iter().map(|(name, statements)| LedgerAccount::new(name, statements)).collect()
    }

    pub fn account(&self, name: &str) -> Result<LedgerAccount<'_>> {
        let mut accounts = self.accounts();
        let at = accounts.iter().position(|account| account.name == name).ok_or_else(|| {
            let names: Vec<_> = accounts.iter().map(|account| account.name).collect();
            let (typed, names) = (echo(name), names.join("、"));
            Code::NotFound.because(format!("没有账户“{typed}”。现有的账户：{names}"))
        })?;
        Ok(accounts.swap_remove(at))
    }

    pub fn statement(&self, import: &Import) -> Option<&Statement> {
        self.statements.get(&import.digest).map(Arc::as_ref)
    }

    /// Returns the import's number.
    pub fn add(&mut self, addition: Addition, at: Moment) -> Result<usize> {
        let Addition { account, label, key, statement } = addition;
        if !(1..=ACCOUNT_CHARS_MAX).contains(&account.chars().count())
            || one_line(&account) != account
        {
            return Err(invalid(format!(
                "账户名“{}”应为 1 至 {ACCOUNT_CHARS_MAX} 个字",
                echo(&account)
            )));
        }
        let mut names: BTreeSet<_> = self.ledger.standing_imports().map(|it| &it.account).collect();
        if names.insert(&account) && names.len() > ACCOUNTS_MAX {
            return Err(Code::QuotaExceeded.because(format!("一个账本最多 {ACCOUNTS_MAX} 个账户")));
        }
        self.check_room(&statement)?;
        let text = to_json(&statement)?;
        let digest = parts::hash(&text);
        self.statements.insert(digest.clone(), statement);
        self.unsaved.push((digest.clone(), text));
        self.ledger.add(Import { at, account, label, digest, key, undone: false })
    }

    fn check_room(&self, statement: &Statement) -> Result<()> {
        let standing = self.ledger.standing_imports().filter_map(|import| self.statement(import));
        let total = standing.chain([statement]).map(rows).sum::<usize>();
        if total <= ROWS_MAX || rows(statement) == 0 {
            return Ok(());
        }
        Err(Code::QuotaExceeded.because(format!(
            "没有导入：账本将有 {total} 行记录，最多 {} 万行。请先撤销已被后来的文件涵盖的导入",
            ROWS_MAX / 10_000
        )))
    }
}

/// What came from a file. A record by hand counts for none, so that a full ledger still takes fills.
fn rows(statement: &Statement) -> usize {
    match statement {
        Statement::Holdings(snapshot) => snapshot.positions.len(),
        Statement::Trades(trades) => trades.entries.len(),
        Statement::Fill { .. } | Statement::Cash { .. } => 0,
    }
}

impl Portfolios {
    /// What was imported and decided, without the rows.
    pub async fn ledger(&self, user: &Handle) -> Result<Ledger> {
        Ok(self.store.get(&records::ledger(user)).await?.unwrap_or_default())
    }

    pub(super) async fn open_books(&self, user: &Handle) -> Result<Books> {
        let ledger = self.ledger(user).await?;
        // One by one: their partition also holds what was undone, which has no bound.
        let open = |digest: String| async move {
            let key = |at| records::statement_part(user, &digest, at);
            let text = parts::read(&self.store, &digest, key).await?;
            Ok::<_, Refusal>((digest, serde_json::from_str(&text).map_err(internal)?))
        };
        let digests: Vec<_> = ledger.standing_imports().map(|it| it.digest.clone()).collect();
        let opened = futures::stream::iter(digests).map(open).buffer_unordered(STATEMENTS_AT_ONCE);
        let statements = opened.try_collect().await?;
        Ok(Books { ledger, statements, unsaved: Vec::new() })
    }

    /// Applies `change`, and again on the newer ledger if another writer came between.
    pub(super) async fn amend<T>(
        &self,
        user: &Handle,
        mut change: impl FnMut(&mut Books) -> Result<T>,
    ) -> Result<(T, Books)> {
        self.access.profile(user).await?;
        for _ in 0..RACES_MAX {
            let mut books = self.open_books(user).await?;
            let read = books.ledger.clone();
            let answer = change(&mut books)?;
            if books.ledger == read {
                return Ok((answer, books));
            }
            books.ledger.revision += 1;
            for (digest, text) in std::mem::take(&mut books.unsaved) {
                parts::write(&self.store, &text, &digest, |at| {
                    records::statement_part(user, &digest, at)
                })
                .await?;
            }
            let swap = |stored: &mut Option<Ledger>| {
                let is_as_read = stored.as_ref().map_or(0, |it| it.revision) == read.revision;
                if is_as_read {
                    *stored = Some(books.ledger.clone());
                }
                Ok(is_as_read)
            };
            if self.store.update(&records::ledger(user), swap).await? {
                return Ok((answer, books));
            }
        }
        Err(Code::Conflict.because("同时修改账本的请求过多，请稍后再试"))
    }
}
