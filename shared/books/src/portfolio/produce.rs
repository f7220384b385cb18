//! Values the books at a day's close, into a report.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use panqian_domain::amount::{Money, Shares};
use panqian_domain::calendar::{Calendar, NAV_PUBLISHED};
use panqian_domain::symbol::Symbol;
use panqian_domain::text::one_line;
use panqian_domain::time::{Date, Moment, add_days};

use super::book::AccountBook;
use super::dca::PlanExecution;
use super::flows::Valuer;
use super::gaps::gaps;
use super::groups::is_foreign_class;
use super::position::{Cost, Position};
use super::prices::{DatedPrice, PriceTable, trading_day};
use super::replay::books;
use super::report::{NOTE_CHARS_MAX, Version};
use super::{
    Cash, CashFlow, Group, Held, Holding, Ledger, LedgerAccount, Listing, PortfolioReport, Replay,
    Security, Tag,
};

const FROM_FILE: &str = "导入的文件";
/// Over a holiday, a QDII publishes a day's value up to this much later.
const NAV_DELAY_DAYS: i64 = 14;

pub struct Producer<'a> {
    pub ledger: &'a Ledger,
    pub replay: &'a Replay<'a>,
    pub calendar: &'a Calendar,
    pub now: Moment,
    /// It lends its dated prices and disclosures where the market has none now.
    pub previous: Option<&'a PortfolioReport>,
    /// Whether the previous report valued the past as well as it can be valued.
    pub trusts_past: bool,
}

/// One account, with its files' prices alone.
#[derive(Default)]
pub struct Outline {
    pub holdings: Vec<Holding>,
    pub cash: Option<Cash>,
    pub gaps: Vec<String>,
}

/// One security's positions, by account.
type Parts<'b> = Vec<(&'b LedgerAccount<'b>, &'b AccountBook<'b>, &'b Position)>;

impl<'a> Producer<'a> {
    /// Each symbol whose prices are needed, with the first day that is and its name in the ledger.
    pub fn wanted(&self) -> BTreeMap<Symbol, (Date, &'a str)> {
        let books = &self.replay.books;
        let values_past =
            books.iter().all(AccountBook::has_all_flows) && self.known_flows().is_none();
        let mut wanted = BTreeMap::new();
        for (account, book) in self.replay.accounts.iter().zip(books) {
            let began = account.events.first().map_or(self.replay.date, |event| event.0);
            let uncounted = account.traded_uncounted(self.replay.date);
            for (security, position) in &book.positions {
                let traded = position.last_traded.is_some_and(|day| day.date == self.replay.date);
                // One that is sold out may have paid or split while it was held.
                let is_needed = position.shares.is_positive() || uncounted.contains(security);
                let since = if values_past { began } else { account.counted_by(self.replay.date) };
                if let Some(symbol) =
                    security.symbol().filter(|_| values_past || traded || is_needed)
                {
                    let (first, _) =
                        wanted.entry(symbol).or_insert((since, account.name_of(security)));
                    *first = since.min(*first);
                }
            }
        }
        wanted
    }

    /// Empty for an account that there is not.
    pub fn outline(&self, account: &str) -> Outline {
        let Replay { accounts, books, .. } = self.replay;
        let Some(at) = accounts.iter().position(|it| it.name == account) else {
            return Outline::default();
        };
        let (accounts, books) = (&accounts[at..=at], &books[at..=at]);
        let (holdings, _) = self.holdings(accounts, books, &PriceTable::new());
        Outline {
            holdings,
            cash: self.cash(books),
            gaps: self.gaps(accounts, books, &PriceTable::new()),
        }
    }

    /// Its `report_id` is left for whoever can hash it.
    pub fn report(&self, market: &PriceTable) -> PortfolioReport {
        let books = books(self.replay.accounts, market, self.replay.date);
        let (holdings, closed) = self.holdings(self.replay.accounts, &books, market);
        let closed_today = closed.iter().filter(|it| it.nav_date == Some(self.replay.date));
        let positions = || books.iter().flat_map(|book| book.positions.values());
        let valuer = Valuer { market, calendar: self.calendar };
        let entries = self.replay.accounts.iter().flat_map(LedgerAccount::entries);
        let mut report = PortfolioReport {
            schema: Version::First,
            report_id: String::new(),
            evidence_version: self.evidence_version(),
            generated_at: self.now,
            snapshot_date: self.replay.date,
            cash: self.cash(&books),
            cash_incomplete: books.iter().any(AccountBook::lacks_cash),
            dividends_due: books.iter().map(|book| book.dividends_due).sum(),
            closed_gain: positions().map(|position| position.closed_gain).sum(),
            closed_gain_incomplete: positions().any(|position| position.has_unknown_gain),
            closed_day_change: closed_today.filter_map(|it| it.day_change).sum(),
            flows: self.known_flows().unwrap_or_else(|| valuer.flows(self.replay.accounts, &books)),
            disclosures: Vec::new(),
            strategy: self.ledger.strategy.clone(),
            advice: self.ledger.advice.clone(),
            execution: (self.ledger.plan.clone()).map(|plan| {
                PlanExecution::of(
                    plan,
                    entries.filter(|entry| entry.date <= self.replay.date),
                    self.calendar,
                )
            }),
            gaps: self.gaps(self.replay.accounts, &books, market),
            holdings,
        };
        self.add_disclosures(&mut report, market);
        report
    }

    fn evidence_version(&self) -> String {
        format!("ledger-{}", self.ledger.revision)
    }

    /// Those that are open, and those that are closed.
    fn holdings(
        &self,
        accounts: &[LedgerAccount<'_>],
        books: &[AccountBook<'_>],
        market: &PriceTable,
    ) -> (Vec<Holding>, Vec<Holding>) {
        let mut parts = BTreeMap::<_, Parts<'_>>::new();
        for (account, book) in accounts.iter().zip(books) {
            for (&security, position) in &book.positions {
                parts.entry(security).or_default().push((account, book, position));
            }
        }
        let before: HashMap<_, _> = (self.previous.iter().flat_map(|report| &report.holdings))
            .map(|holding| (&holding.symbol, holding))
            .collect();
        let all = parts
            .iter()
            .map(|(&of, parts)| self.holding(of, parts, market, before.get(of).copied()));
        all.partition(|it| it.shares.is_positive())
    }

    fn holding(
        &self,
        security: &Security,
        parts: &Parts<'_>,
        market: &PriceTable,
        before: Option<&Holding>,
    ) -> Holding {
        let listing = security.symbol().and_then(|symbol| market.get(&symbol));
        let open = || parts.iter().filter(|(.., position)| position.shares.is_positive());
        let shares: Shares = open().map(|(.., position)| position.shares).sum();
        let cost = open().fold(Cost::default(), |sum, (.., position)| sum.plus(position.cost));
        let stated = parts.iter().filter_map(|(_, book, _)| book.stated.get(security).copied());
        let stated = stated.max_by_key(|&(date, _)| date);
        let names = listing.map(|it| it.name.as_str()).into_iter();
        let mut names = names.chain(parts.iter().map(|(account, ..)| account.name_of(security)));
        let name = names.find(|name| !name.is_empty()).unwrap_or_default();

        let counted = open().map(|(account, _, position)| {
            account.counted_by(self.replay.date).max(position.opened.unwrap_or(Date::MIN))
        });
        let counted = counted.min().unwrap_or(self.replay.date);
        // Other shares may mean a split that the market cannot tell of just now.
        let before = before.filter(|before| before.shares == shares);
        let is_foreign = security.symbol().is_some_and(|symbol| symbol.currency() != "CNY")
            || stated.is_some_and(|(_, held)| held.is_foreign)
            || (security.is_open_fund() && is_foreign_class(name));
        let mark = match is_foreign {
            true => Err("以外币计价，没有折算".to_owned()),
            false => self.mark(security, listing, counted, stated, before),
        };
        let mark = mark.map(|mark| match listing {
            Some(listing) => listing.brought_to(self.replay.date.max(counted), mark),
            None => mark,
        });
        let estimate = open().find_map(|(.., position)| position.estimate);
        let estimate = estimate.or(mark.as_ref().ok().and_then(|mark| mark.estimate));
        let group =
            self.ledger.groups.get(security).copied().or(stated.and_then(|(_, it)| it.group));
        let note = mark.as_ref().err().cloned().or(estimate.map(str::to_owned));
        let (mark, category) = (mark.ok(), group.unwrap_or_else(|| Group::of(security, name)));
        // The sessions from the value at which a fund deals to the confirmation that dates the trade.
        let lag = match security.is_open_fund() {
            true => 1 + usize::from(Tag::Foreign.fits(security, name, category)),
            false => 0,
        };
        Holding {
            symbol: security.clone(),
            name: name.to_owned(),
            category,
            shares,
            nav: mark.as_ref().map(|mark| mark.price),
            nav_date: mark.as_ref().map(|mark| mark.date),
            day_change: mark.as_ref().and_then(|mark| {
                parts.iter().map(|(.., position)| self.day_change(position, mark, lag)).sum()
            }),
            cost: cost.per_share(shares),
            cost_history: if let Cost::History(history) = cost { Some(history) } else { None },
            stale: mark.as_ref().is_some_and(|mark| self.is_behind(security, mark.date)),
            estimated: estimate.is_some(),
            note: one_line(&note.unwrap_or_default()).chars().take(NOTE_CHARS_MAX).collect(),
            nav_source: mark.map(|mark| mark.source).unwrap_or_default(),
            accounts: open().map(|(account, ..)| account.name.to_owned()).collect(),
        }
    }

    /// The newest of the market's price, the file's and the last report's.
    fn mark(
        &self,
        security: &Security,
        listing: Option<&Listing>,
        counted: Date,
        stated: Option<(Date, &Held)>,
        before: Option<&Holding>,
    ) -> Result<DatedPrice, String> {
        let quoted = listing.map_or(Err("这类证券没有行情".into()), |it| {
            it.mark(self.replay.date, counted)
        });
        let kept = |price, date, source: &str| DatedPrice {
            price,
            date,
            source: source.into(),
            change: None,
            estimate: None,
        };
        let from_file = stated.and_then(|(date, held)| {
            // A price that the file does not date may be a QDII's of the day before.
            let is_current = quoted.as_ref().is_ok_and(|it| !self.is_behind(security, it.date));
            let date =
                held.price_date.or((!is_current).then(|| trading_day(self.calendar, date)))?;
            Some(kept(held.price?, date, FROM_FILE))
        });
        let from_before = before
            .filter(|it| it.nav_source != FROM_FILE && !it.estimated)
            .and_then(|it| Some(kept(it.nav?, it.nav_date?, &it.nav_source)));
        let others =
            [from_before, from_file].into_iter().flatten().filter(|it| it.date <= self.replay.date);
        match (others.max_by_key(|mark| mark.date), quoted) {
            (Some(other), Ok(quoted)) if other.date > quoted.date => Ok(other),
            (Some(other), Err(_)) => Ok(other),
            (_, quoted) => quoted,
        }
    }

    fn is_behind(&self, security: &Security, priced: Date) -> bool {
        let judged_at = self.now.min(Moment::at(self.replay.date, NAV_PUBLISHED));
        self.calendar.days_behind(security.symbol().unwrap_or(Symbol::CSI_300), priced, judged_at)
            > 0
    }

    fn cash(&self, books: &[AccountBook<'_>]) -> Option<Cash> {
        let known = || books.iter().filter_map(AccountBook::known_cash);
        let lent: Money = books.iter().map(AccountBook::lent).sum();

        // Nobody updates an account that is emptied, so its date would make all cash stale for good.
        let in_use =
            books.iter().filter(|book| !book.is_emptied()).filter_map(AccountBook::known_cash);
        let as_of = in_use.map(|cash| cash.as_of).min().or(known().map(|cash| cash.as_of).max());
        Some(Cash {
            as_of: as_of.or(lent.is_positive().then_some(self.replay.date))?,
            balance: known().map(|cash| cash.amount).sum(),
            lent,
        })
    }

    fn known_flows(&self) -> Option<Vec<CashFlow>> {
        let same = self.previous.filter(|it| it.evidence_version == self.evidence_version());
        let mut dates =
            self.replay.accounts.iter().flat_map(|it| it.events.iter().map(|event| event.0));
        let same = same.filter(|it| dates.all(|day| day <= it.snapshot_date.min(self.replay.date)));
        let awaits_price = |report: &PortfolioReport| {
            let recent = report.flows.iter().rev();
            let mut recent =
                recent.take_while(|it| report.snapshot_date <= add_days(it.date, NAV_DELAY_DAYS));
            recent.any(|flow| flow.worth.is_none())
        };
        same.filter(|it| self.trusts_past && !awaits_price(it)).map(|report| report.flows.clone())
    }

    fn gaps(
        &self,
        accounts: &[LedgerAccount<'_>],
        books: &[AccountBook<'_>],
        market: &PriceTable,
    ) -> Vec<String> {
        let day = self.replay.date;
        let of_one = |(account, book): (&LedgerAccount<'_>, &AccountBook<'_>)| {
            let uncounted = account.traded_uncounted(day);
            let is_unchecked = |security: &&Security| {
                let listing = security.symbol().and_then(|symbol| market.get(&symbol));
                uncounted.contains(security) && listing.is_some_and(|it| !it.knows_actions())
            };
            let sold_out = book.positions.iter().filter(|(_, position)| position.shares.is_zero());
            let unchecked = sold_out.map(|(&security, _)| security).filter(is_unchecked);
            gaps(account, book, unchecked.collect(), day).collect::<Vec<_>>()
        };
        accounts.iter().zip(books).flat_map(of_one).collect()
    }

    /// Shares held overnight move from the close before, and the day's trades from their own price.
    /// A fund's trade was made at a close, `lag` sessions before its date.
    fn day_change(&self, position: &Position, mark: &DatedPrice, lag: usize) -> Option<Money> {
        let dealt = |day| (0..lag).try_fold(day, |day, _| self.calendar.previous(day));
        let trades = position.last_traded.filter(|trades| dealt(trades.date) >= Some(mark.date));
        let earning = position.reinvested.filter(|&(date, _)| date == mark.date);
        let earning = earning.filter(|_| trades.is_none());
        let overnight = earning.map_or(position.shares, |(_, shares)| shares)
            - trades.map(|trades| trades.shares).unwrap_or_default();
        let on_trades = trades.filter(|trades| lag == 0 && trades.date == mark.date);
        let on_trades = on_trades.map(|trades| trades.shares.at(mark.price) + trades.cash);
        Some(Money::new(overnight.decimal() * mark.change?) + on_trades.unwrap_or_default())
    }

    /// Of the funds held, and of the ETFs that those feed.
    fn add_disclosures(&self, report: &mut PortfolioReport, market: &PriceTable) {
        let earlier = self.previous.iter().flat_map(|report| &report.disclosures);
        let fresh = market.values().filter_map(|listing| listing.disclosure.as_ref());
        let known: BTreeMap<_, _> = earlier
            .chain(fresh)
            .filter(|it| it.as_of <= self.replay.date)
            .map(|it| (it.fund, it))
            .collect();
        let mut funds: BTreeSet<_> =
            report.holdings.iter().filter_map(|it| it.symbol.symbol()).collect();
        let targets: Vec<_> = funds.iter().filter_map(|fund| known.get(fund)?.target_etf).collect();
        funds.extend(targets);
        report.disclosures =
            funds.iter().filter_map(|fund| Some((*known.get(fund)?).clone())).collect();
    }
}
