//! A market read from the user's own files. `docs/market-data.md` gives the layout.

mod funds;
mod prices;
mod unfinished;
mod watched;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use panqian_domain::directory::Directory;
use panqian_domain::ex_date::ExDate;
use panqian_domain::fund::FundHoldings;
use panqian_domain::instrument::Instrument;
use panqian_domain::quote::Source;
use panqian_domain::refusal::{Code, Result};
use panqian_domain::rules::money_fund_refusal;
use panqian_domain::series::{Action, Effect};
use panqian_domain::symbol::{InstrumentKind, Symbol};
use panqian_domain::text::fold;
use panqian_domain::time::{Date, Moment};
use panqian_importer::sheet::{Column, Row};
use panqian_market::datasets::{ExDates, FundDisclosures, FundIncome};
use panqian_market::{DatasetRequest, Origin};
use rust_decimal::Decimal;
use tokio::sync::Semaphore;

use self::prices::PriceFile;
use self::unfinished::whole;
use self::watched::Watched;
use super::archive::{Archive, Income, Stored};
use super::sheet::{self, bad_file};

const DATE: Column = Column("date trade_date 日期 交易日期 净值日期 时间");
const SYMBOL: Column = Column("symbol ts_code 代码 证券代码");
const NAME: Column = Column("name 名称 证券名称 股票名称");
const ANNOUNCED: Column = Column("announced");
const ACTIONS: [Column; 5] = [
    SYMBOL,
    Column("ex_date"),
    Column("cash_per_share"),
    Column("new_shares_per_share"),
    ANNOUNCED,
];

/// Twenty years of 500 instruments.
const PRICE_BYTES_MAX: u64 = 256 << 20;

/// Each file is read when first needed, and again when it changes or has made room for others.
pub struct Folder {
    path: PathBuf,
    listing: Watched<Arc<Listing>>,
    prices: Arc<Watched<PriceFile>>,
    actions: Watched<Arc<HashMap<Symbol, Vec<ExDate>>>>,
    directory: Watched<Arc<Directory>>,
    disclosures: Watched<Arc<funds::FundHoldingsFile>>,
    /// One file is read on each.
    cores: Semaphore,
}

#[derive(Default)]
struct Listing {
    prices: HashMap<Symbol, Vec<PathBuf>>,
    actions: Option<PathBuf>,
    symbols: Option<PathBuf>,
    disclosures: Option<PathBuf>,
}

impl Listing {
    fn file_of(&self, symbol: Symbol) -> Result<&PathBuf> {
        match self.prices.get(&symbol).map(Vec::as_slice) {
            Some([path]) => Ok(path),
            Some(_) => {
                Err(Code::BadMarketFile.because(format!("行情目录里有不止一个 {symbol} 的文件")))
            }
            None => Err(Code::NoData.because(format!("行情目录里没有 {symbol}.csv"))),
        }
    }
}

impl Folder {
    pub fn open(path: &Path) -> Result<Self> {
        let (listing, actions, directory, disclosures) = Default::default();
        let prices = Arc::new(Watched::bounded(PRICE_BYTES_MAX, bytes_of));
        let cores = Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from));
        let folder =
            Self { path: path.into(), listing, prices, actions, directory, disclosures, cores };
        match folder.listing()?.prices.is_empty() {
            true => Err(Code::BadMarketFile
                .because(format!("{} 里没有 600519.SH.csv 这样的行情文件", path.display()))),
            false => Ok(folder),
        }
    }

    fn listing(&self) -> Result<Arc<Listing>> {
        self.listing.get(&[&self.path], || {
            let unreadable = |error| {
                Code::BadMarketFile
                    .because(format!("无法读取行情目录 {}：{error}", self.path.display()))
            };
            let mut listing = Listing::default();
            for entry in std::fs::read_dir(&self.path).map_err(unreadable)? {
                let path = entry.map_err(unreadable)?.path();
                let name = fold(&path.file_name().unwrap_or_default().to_string_lossy());
                match name.strip_suffix(".CSV").or(name.strip_suffix(".TXT")) {
                    Some("ACTIONS") => listing.actions = Some(path),
                    Some("SYMBOLS") => listing.symbols = Some(path),
                    Some("FUND-HOLDINGS" | "FUND_HOLDINGS") => listing.disclosures = Some(path),
                    Some(stem) => stem.parse().into_iter().for_each(|symbol| {
                        listing.prices.entry(symbol).or_default().push(path.clone())
                    }),
                    None => {}
                }
            }
            Ok(Arc::new(listing))
        })
    }

    /// Oldest first. The folder does not speak for an instrument whose prices it lacks.
    fn ex_dates(&self, symbol: Symbol) -> Result<Vec<ExDate>> {
        let listing = self.listing()?;
        listing.file_of(symbol)?;
        let Some(path) = &listing.actions else { return Ok(Vec::new()) };
        let all = self.actions.get(&[path], || whole(path, read_actions))?;
        let mut own = all.get(&symbol).cloned().unwrap_or_default();
        own.sort_by_key(|action| action.date);
        Ok(own)
    }

    fn disclosures(&self, fund: Symbol) -> Result<Vec<FundHoldings>> {
        let listing = self.listing()?;
        let Some(path) = &listing.disclosures else { return Ok(Vec::new()) };
        let all =
            self.disclosures.get(&[path], || whole(path, funds::read_disclosures).map(Arc::new))?;
        let own = (fund.code().to_owned(), Date::MIN)..=(fund.code().to_owned(), Date::MAX);
        Ok(all.range(own).map(|(_, holdings)| holdings.clone()).collect())
    }
}

impl Archive for Folder {
    const ORIGIN: Origin = Origin::Folder;
    const SOURCE: Source = Source::Folder;

    fn stored(&self, symbol: Symbol, _: Moment) -> Result<Stored> {
        let listing = self.listing()?;
        let path = listing.file_of(symbol)?;
        let PriceFile::Daily(stored) = self.prices.get(&[path], || read_prices(symbol, path))?
        else {
            return Err(money_fund_refusal());
        };
        let action = |ExDate { date, cash, new_shares, .. }| Action {
            ex_date: date,
            effect: Effect::Payout { cash, new_shares },
        };
        let actions = self.ex_dates(symbol)?.into_iter().map(action).collect();
        Ok(Stored { series: stored.series.with_actions(actions), ..stored })
    }

    async fn preload(&self, symbol: Symbol) {
        let path = self.listing().and_then(|listing| listing.file_of(symbol).cloned()).ok();
        let Some(path) = path.filter(|path| self.prices.current(&[path]).is_none()) else { return };
        let (_core, held) = (self.cores.acquire().await, self.prices.clone());
        // A failure is left for the call that wants the prices to meet and report.
        let read = move || held.get(&[&path], || read_prices(symbol, &path)).is_ok();
        tokio::task::spawn_blocking(read).await.ok();
    }

    fn income(&self, fund: Symbol) -> Result<Option<Income>> {
        if fund.kind() != InstrumentKind::OpenFund {
            return Ok(None);
        }
        let listing = self.listing()?;
        let Ok(path) = listing.file_of(fund) else { return Ok(None) };
        Ok(match self.prices.get(&[path], || read_prices(fund, path))? {
            PriceFile::Income(days) => Some(days),
            PriceFile::Daily(_) => None,
        })
    }

    fn provide(&self, request: &mut DatasetRequest<'_>) {
        request.answer::<ExDates>(Self::SOURCE, |stock| self.ex_dates(stock));
        request.answer::<FundDisclosures>(Self::SOURCE, |fund| self.disclosures(fund));
        request.answer::<FundIncome>(Self::SOURCE, |fund| {
            Ok(self.income(fund)?.unwrap_or_default().to_vec())
        });
    }

    fn directory(&self) -> Result<Arc<Directory>> {
        let listing = self.listing()?;
        self.directory.get(&[&self.path, listing.symbols.as_ref().unwrap_or(&self.path)], || {
            let named = listing
                .symbols
                .as_ref()
                .map(|path| sheet::read(path, &[SYMBOL, NAME], 2, symbol_row))
                .transpose()?;

            let named = named.unwrap_or_default().into_iter().flatten();
            let priced = listing.prices.keys().map(|&symbol| Instrument::new(symbol, ""));
            Ok(Arc::new(Directory::new(named.chain(priced).collect::<Vec<_>>(), true)))
        })
    }
}

fn read_prices(symbol: Symbol, path: &PathBuf) -> Result<PriceFile> {
    whole(path, |path| prices::read(symbol, path))
}

fn bytes_of(prices: &PriceFile) -> usize {
    let days = match prices {
        PriceFile::Daily(stored) => size_of_val(stored.series.bars()),
        PriceFile::Income(days) => size_of_val(&**days),
    };
    size_of::<PriceFile>() + days
}

/// `None` for a kind that Panqian does not know, such as a bond, which is never asked for.
fn symbol_row(row: &Row<'_>) -> Result<Option<Instrument>, String> {
    match row.text(SYMBOL).parse::<Symbol>() {
        Ok(symbol) => Ok(Some(Instrument::new(symbol, row.text(NAME)))),
        Err(refusal) if row.text(SYMBOL).bytes().all(|byte| byte.is_ascii_digit()) => {
            Err(refusal.to_string())
        }
        Err(_) => Ok(None),
    }
}

fn read_actions(path: &Path) -> Result<Arc<HashMap<Symbol, Vec<ExDate>>>> {
    let action = |row: &Row<'_>| {
        let symbol: Symbol = row.text(SYMBOL).parse().map_err(|refusal| format!("{refusal}"))?;
        // An empty cell is none, but a NaN is not known to be.
        let figure = |column| {
            let number =
                row.number(column)?.or(row.raw(column).is_empty().then_some(Decimal::ZERO));
            number.ok_or_else(|| format!("“{}”不是数字，没有的项请填 0", row.raw(column)))
        };
        let (cash, new_shares) = (figure(ACTIONS[2])?, figure(ACTIONS[3])?);
        if cash < Decimal::ZERO
            || new_shares <= Decimal::NEGATIVE_ONE
            || (cash.is_zero() && new_shares.is_zero())
        {
            return Err("应有每股派现或每股新增股数".to_owned());
        }
        let announced = match row.text(ANNOUNCED) {
            "" => None,
            _ => Some(row.date(ANNOUNCED)?),
        };
        Ok((symbol, ExDate { date: row.date(ACTIONS[1])?, announced, cash, new_shares }))
    };
    let mut actions: HashMap<Symbol, Vec<ExDate>> = HashMap::new();
    for (symbol, action) in sheet::read(path, &ACTIONS, 4, action)? {
        let known = actions.entry(symbol).or_default();
        match known.iter().find(|other| other.date == action.date) {
            None => known.push(action),
            Some(same) if *same == action => {}
            Some(_) => {
                return Err(bad_file(
                    path,
                    format!("{symbol} 在 {} 有两条不同的记录，请合成一条", action.date),
                ));
            }
        }
    }
    Ok(Arc::new(actions))
}
