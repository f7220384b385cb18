//! A market read from the user's own files. `docs/market-data.md` gives the layout.

mod funds;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use panqian_domain::directory::{Directory, Instrument};
use panqian_domain::fund::FundHoldings;
use panqian_domain::money::{Price, Traded};
use panqian_domain::quote::Source;
use panqian_domain::refusal::{Code, Result};
use panqian_domain::series::{Action, Bar, Effect, Series};
use panqian_domain::symbol::{Kind, Symbol};
use panqian_domain::text::fold;
use panqian_domain::time::{Date, Moment};
use panqian_service::market::{Income, Origin};
use panqian_service::sheet::{Column, Row};
use rust_decimal::Decimal;

use super::archive::{Archive, Stored};
use super::sheet::{self, bad_file};

const DATE: Column = Column("date trade_date 日期 交易日期 净值日期 时间");
const SYMBOL: Column = Column("symbol ts_code 代码 证券代码");
const NAME: Column = Column("name 名称 证券名称 股票名称");
const BARS: [Column; 8] = [
    DATE,
    Column("open 开盘 开盘价"),
    Column("high 最高 最高价"),
    Column("low 最低 最低价"),
    Column("close 收盘 收盘价"),
    Column("volume 成交量"),
    Column("成交量(手) 总手"),
    Column("amount 成交额 金额"),
];
const NAV: Column = Column("nav 单位净值 净值");
const ACTIONS: [Column; 4] =
    [SYMBOL, Column("ex_date"), Column("cash_per_share"), Column("new_shares_per_share")];

/// Each file is read when first needed, and again when it changes.
pub struct Folder {
    path: PathBuf,
    listing: Watched<Arc<Listing>>,
    prices: Watched<Stored>,
    actions: Watched<Arc<HashMap<Symbol, Vec<Action>>>>,
    directory: Watched<Arc<Directory>>,
    income: Watched<Option<Income>>,
    disclosures: Watched<Arc<funds::Disclosures>>,
}

#[derive(Default)]
struct Listing {
    prices: HashMap<Symbol, Vec<PathBuf>>,
    actions: Option<PathBuf>,
    symbols: Option<PathBuf>,
    disclosures: Option<PathBuf>,
}

impl Folder {
    pub fn open(path: &Path) -> Result<Self> {
        let (listing, prices, actions, directory, income, disclosures) = Default::default();
        let folder = Self {
            path: path.to_owned(),
            listing,
            prices,
            actions,
            directory,
            income,
            disclosures,
        };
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
}

impl Archive for Folder {
    const ORIGIN: Origin = Origin::Folder;
    const SOURCE: Source = Source::Folder;

    fn stored(&self, symbol: Symbol, _: Moment) -> Result<Stored> {
        let listing = self.listing()?;
        let path = match listing.prices.get(&symbol).map(Vec::as_slice) {
            Some([path]) => path,
            Some(_) => {
                return Err(
                    Code::BadMarketFile.because(format!("行情目录里有不止一个 {symbol} 的文件"))
                );
            }
            None => return Err(Code::NoData.because(format!("行情目录里没有 {symbol}.csv"))),
        };
        let stored = self.prices.get(&[path], || read_prices(symbol, path))?;
        let actions =
            listing.actions.as_ref().map(|path| self.actions.get(&[path], || read_actions(path)));
        let own = actions.transpose()?.and_then(|actions| actions.get(&symbol).cloned());
        Ok(Stored { series: stored.series.with_actions(own.unwrap_or_default()), ..stored })
    }

    fn income(&self, fund: Symbol) -> Result<Option<Income>> {
        match self.listing()?.prices.get(&fund).map(Vec::as_slice) {
            Some([path]) if fund.kind() == Kind::OpenFund => {
                self.income.get(&[path], || Ok(funds::read_income(path)?.map(Into::into)))
            }
            _ => Ok(None),
        }
    }

    fn disclosed(&self, fund: Symbol, by: Date) -> Result<Option<FundHoldings>> {
        let listing = self.listing()?;
        let Some(path) = &listing.disclosures else { return Ok(None) };
        let all = self.disclosures.get(&[path], || funds::read_disclosures(path).map(Arc::new))?;
        let own = (fund.code().to_owned(), Date::MIN)..=(fund.code().to_owned(), by);
        Ok(all.range(own).next_back().map(|(_, newest)| newest.clone()))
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

fn read_prices(symbol: Symbol, path: &Path) -> Result<Stored> {
    let mut days = match symbol.kind() {
        Kind::OpenFund => sheet::read(path, &[DATE, NAV], 2, nav_row)?,
        _ => sheet::read(path, &BARS, 5, bar_row)?,
    };
    days.sort_by_key(|&(day, _)| day);
    days.dedup();
    let covers = days.last().map_or(Date::MIN, |&(day, _)| day);
    let series = Series::new(symbol, days.into_iter().filter_map(|(_, bar)| bar).collect());
    let series = series.map_err(|flaw| bad_file(path, flaw))?;
    let hint = "。成交量应以股、成交额应以元为单位；以手为单位的列请命名为“成交量(手)”";
    series.last().check_units(symbol).map_err(|flaw| bad_file(path, format!("{flaw}{hint}")))?;
    Ok(Stored { series, covers })
}

fn price(number: Option<Decimal>) -> Result<Price, String> {
    number.and_then(Price::new).ok_or_else(|| "价格缺失或不是正数（请用不复权的价格）".to_owned())
}

/// A day, with no bar if it did not trade.
fn bar_row(row: &Row<'_>) -> Result<(Date, Option<Bar>), String> {
    let date = row.date(DATE)?;
    let [open, high, low, close, shares, lots, amount] =
        [1, 2, 3, 4, 5, 6, 7].map(|at| row.number(BARS[at]));
    let (open, shares, lots) = (open?, shares?, lots?);
    let volume = shares
        .and_then(|shares| Traded::new(shares, 1))
        .or(lots.and_then(|lots| Traded::new(lots, 100)));
    if volume.is_some_and(Traded::is_zero) && open.is_none_or(|open| open.is_zero()) {
        return Ok((date, None));
    }
    let amount = amount?.and_then(|yuan| Traded::new(yuan, 1));
    let (open, high, low, close) = (price(open)?, price(high?)?, price(low?)?, price(close?)?);
    Ok((date, Some(Bar { date, open, high, low, close, volume, amount })))
}

fn nav_row(row: &Row<'_>) -> Result<(Date, Option<Bar>), String> {
    let date = row.date(DATE)?;
    Ok((date, Some(Bar::of_nav(date, price(row.number(NAV)?)?))))
}

/// `None` for a kind that Panqian does not know, such as a bond, which is never asked for.
fn symbol_row(row: &Row<'_>) -> Result<Option<Instrument>, String> {
    match row.text(SYMBOL).parse::<Symbol>() {
        Ok(symbol) => Ok(Some(Instrument::new(symbol, row.text(NAME)))),
        Err(refusal) if row.text(SYMBOL).bytes().all(|byte| byte.is_ascii_digit()) => {
            Err(refusal.message)
        }
        Err(_) => Ok(None),
    }
}

fn read_actions(path: &Path) -> Result<Arc<HashMap<Symbol, Vec<Action>>>> {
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
        Ok((
            symbol,
            Action { ex_date: row.date(ACTIONS[1])?, effect: Effect::Payout { cash, new_shares } },
        ))
    };
    let mut actions: HashMap<Symbol, Vec<Action>> = HashMap::new();
    for (symbol, action) in sheet::read(path, &ACTIONS, 4, action)? {
        let known = actions.entry(symbol).or_default();
        match known.iter().find(|other| other.ex_date == action.ex_date) {
            None => known.push(action),
            Some(same) if *same == action => {}
            Some(_) => {
                return Err(bad_file(
                    path,
                    format!("{symbol} 在 {} 有两条不同的记录，请合成一条", action.ex_date),
                ));
            }
        }
    }
    Ok(Arc::new(actions))
}

type Stamps = Vec<Option<(SystemTime, u64)>>;

/// Values read from files, kept by the first path until any of the paths changes.
struct Watched<T>(Mutex<HashMap<PathBuf, (Stamps, T)>>);

impl<T> Default for Watched<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Watched<T> {
    fn get(&self, paths: &[&PathBuf], read: impl FnOnce() -> Result<T>) -> Result<T> {
        let stamp = |path: &&PathBuf| {
            path.metadata().ok().and_then(|file| Some((file.modified().ok()?, file.len())))
        };
        let stamps: Stamps = paths.iter().map(stamp).collect();
        let mut held = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, value)) = held.get(paths[0]).filter(|(seen, _)| *seen == stamps) {
            return Ok(value.clone());
        }
        let value = read()?;
        held.insert(paths[0].clone(), (stamps, value.clone()));
        Ok(value)
    }
}
