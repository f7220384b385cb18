//! Bringing a file into the ledger.

use std::time::Duration;

use panqian_books::portfolio::{Holding, Replay, Snapshot, Statement};
use panqian_domain::amount::Money;
use panqian_domain::calendar::{CLOSE, OPEN};
use panqian_domain::refusal::{Code, Result, invalid};
use panqian_domain::time::{Date, Time};
use panqian_domain::user::Handle;
use panqian_importer::sheet::{FILE_BYTES_MAX, decode};
use panqian_importer::statement;
use panqian_importer::statement::{ParsedFile, bad_file};
use serde::Serialize;
use tokio::time::timeout;

use super::books::Books;
use super::incoming::Incoming;
use super::{Portfolios, Published};
use crate::blocking;
use crate::market_view::{MARKET_TIMEOUT, MarketView};

const TURN_TIMEOUT: Duration = Duration::from_secs(30);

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

impl Portfolios {
    /// What [`Self::import`] would do. Nothing is written.
    pub async fn preview_import(&self, user: &Handle, upload: Upload<'_>) -> Result<Imported> {
        self.in_turn(async {
            let market_view = self.markets.view(MARKET_TIMEOUT).await?;
            let incoming = self.read_upload(&market_view, user, upload).await?;
            let mut books = self.open_books(user).await?;
            let placed = incoming.add_to(&mut books, upload.account, market_view.now())?;
            let accounts = books.accounts();
            let replay = Replay::latest(&accounts, market_view.calendar(), market_view.now());
            Ok(incoming.describe(placed, &books.ledger, &replay, &market_view))
        })
        .await
    }

    /// Also returns the report that readers now get.
    pub async fn import(&self, user: &Handle, upload: Upload<'_>) -> Result<(Imported, Published)> {
        self.in_turn(async {
            let market_view = self.markets.view(MARKET_TIMEOUT).await?;
            let incoming = self.read_upload(&market_view, user, upload).await?;
            let add = |books: &mut Books| incoming.add_to(books, upload.account, market_view.now());
            let (placed, books) = self.amend(user, add).await?;
            let (ledger, accounts) = (&books.ledger, books.accounts());
            let replay = Replay::latest(&accounts, market_view.calendar(), market_view.now());
            let imported = incoming.describe(placed, ledger, &replay, &market_view);
            let published = match incoming.published.filter(|_| imported.number.is_some()) {
                Some(given) => self.adopt(user, ledger, &replay, given).await?,
                None => self.publish_if_behind(user, ledger, &replay).await?,
            };
            Ok((imported, published))
        })
        .await
    }

    /// Runs `work` off the async workers, once few enough other files are being read.
    async fn in_turn<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let Ok(_permit) = timeout(TURN_TIMEOUT, self.import_permits.acquire()).await else {
            return Err(Code::RateLimited.because("正在读取的文件太多，没有导入，请稍后再试"));
        };
        blocking::run_async(work).await
    }

    async fn read_upload(
        &self,
        market_view: &MarketView<'_>,
        user: &Handle,
        Upload { bytes, date, .. }: Upload<'_>,
    ) -> Result<Incoming> {
        let is_json = bytes.len() <= FILE_BYTES_MAX && decode(bytes).trim_start().starts_with('{');
        let incoming = match (is_json, date) {
            (true, Some(_)) => return Err(invalid("报告有自己的日期，请不要另外指定")),
            (true, None) => {
                let given = Published::from_json(&decode(bytes))?;
                let latest = self.latest_report(user).await.ok().flatten();
                let is_latest = latest.is_some_and(|it| it.content_hash() == given.content_hash());
                Incoming::of_report(given, is_latest)
            }
            (false, _) => Incoming::of_table(read_table(market_view, bytes, date).await?),
        };
        // A replay hides what is later. In real life it is a slip of the year.
        let is_ahead = |date: &Date| *date > market_view.now().date() && !self.clock.is_replay();
        match incoming.statement.last_date().filter(is_ahead) {
            Some(date) => Err(bad_file(format!("日期 {date} 晚于今天"))),
            None => Ok(incoming),
        }
    }
}

async fn read_table(
    market_view: &MarketView<'_>,
    bytes: &[u8],
    date: Option<Date>,
) -> Result<ParsedFile> {
    let now = market_view.now();
    let session = market_view.calendar().last_traded(now).date();
    let is_in_session = session == now.date() && (OPEN..CLOSE).contains(&now.time());
    let time = if is_in_session { now.time() } else { Time::MAX };
    let undated = Snapshot { counted_on: now.date(), ..Snapshot::empty(session, time) };
    let mut reading = statement::read(bytes, &*market_view.directory().await?, undated)?;
    match (&mut reading.statement, date) {
        (Statement::Holdings(snapshot), Some(date)) => {
            (snapshot.date, snapshot.counted_on, snapshot.time) = (date, date, Time::MAX);
            reading.is_dated = true;
        }
        (_, Some(_)) => return Err(invalid("交易记录有自己的日期，请不要另外指定")),
        (_, None) if reading.is_dated => {}
        (_, None) => reading.notes.push(format!(
            "文件没有日期，按 {session} 的持仓处理；如果是更早导出的，请指定持仓日期（命令行用 --date）"
        )),
    }
    Ok(reading)
}
