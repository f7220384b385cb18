//! Gathers the evidence for a daily report, and writes the report from it.

mod ex_dates;
pub mod narration;
mod prefetch;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use panqian_books::portfolio::{Group, PortfolioReport, PortfolioSummary};
use panqian_domain::calendar::Phase;
use panqian_domain::instrument::tidy_name;
use panqian_domain::quote::{Quote, TradingState};
use panqian_domain::refusal::{Code, Result, invalid};
use panqian_domain::symbol::Symbol;
use panqian_domain::time::Date;
use panqian_market::clock::Clock;
use panqian_messages::evidence::{Evidence, Signals};
use panqian_messages::profile::{POSITIONS_MAX, Profile, Slot};
use panqian_messages::report::{DailyReport, Report};
use panqian_quant::signal::Window;

use self::narration::Narrator;
use crate::access::Access;
use crate::access::subject::Subject;
use crate::market_view::{MARKET_TIMEOUT, MarketView, Markets};
use crate::outbox::Draft;
use crate::portfolio::Portfolios;
use crate::shutdown::Shutdown;

/// What sections need besides prices. Each is run by the report, and ahead of it by the prefetch.
const GATHERERS: &[Gatherer] = &[|view, of, evidence| ex_dates::gather(view, of, evidence).boxed()];
/// How long a report waits for what the prefetch has not cached.
const GATHER_TIMEOUT: Duration = Duration::from_secs(2);

type Gatherer = for<'a> fn(&'a MarketView<'a>, Coverage<'a>, &'a mut Evidence) -> BoxFuture<'a, ()>;

/// The report that is being gathered for, and the instruments in it.
#[derive(Clone, Copy)]
struct Coverage<'a> {
    session: DailyReport,
    day: Date,
    symbols: &'a [Symbol],
}

pub struct Preview {
    pub draft: Draft,
    pub day: Date,
    pub is_trading_day: bool,
    /// How each code that had several readings was taken.
    pub notes: Vec<String>,
}

impl MarketView<'_> {
    /// Refuses while no market data at all can be had. Anything less is marked in the report.
    async fn evidence(
        &self,
        session: DailyReport,
        day: Date,
        symbols: &[Symbol],
    ) -> Result<Evidence> {
        let session_so_far = async {
            if session != DailyReport::Afternoon {
                return futures::join!(
                    self.overview_at_close(),
                    self.suspended_today(session, symbols)
                );
            }
            let (overview, quotes) = futures::join!(self.overview(), self.quotes(symbols));
            (overview, quotes.quotes)
        };
        let ((overview, quotes), signals) =
            futures::join!(session_so_far, self.signals(symbols, Window::default()));

        let last_close = self.calendar().last_final(Symbol::CSI_300, self.now());
        let dates = signals.signals.iter().filter(|reading| reading.symbol.is_on_exchange());
        let dates = dates
            .map(|reading| reading.as_of)
            .chain(overview.indices.iter().map(|index| index.as_of.date()));
        let as_of = dates.max().map_or(last_close, |newest| newest.min(last_close));
        let timed_out = self.is_out_of_time();
        let evidence = Evidence { overview, signals, quotes, timed_out, ..Evidence::new(as_of) };
        if !evidence.has_prices()
            && let Some(failure) = evidence.failures().find(|it| it.refusal.code.is_transient())
        {
            return Err(failure.refusal.clone());
        }
        if session == DailyReport::Closing && as_of < day {
            return Err(Code::MarketUnavailable.because(format!("{day} 的收盘数据还没有出来")));
        }
        Ok(evidence)
    }

    /// Bars show a suspension only a day later, and quotes from the auction on.
    async fn suspended_today(&self, session: DailyReport, symbols: &[Symbol]) -> Vec<Quote> {
        let is_known =
            session == DailyReport::Morning && self.calendar().phase(self.now()) != Phase::Closed;
        let stocks = Vec::from_iter(symbols.iter().copied().filter(|it| is_known && it.is_stock()));
        let mut quotes = self.quotes(&stocks).await.quotes;
        quotes.retain(|quote| quote.state == TradingState::Suspended && !quote.stale);
        quotes
    }
}

pub struct Briefings {
    pub(crate) narrator: Arc<dyn Narrator>,
    pub(crate) clock: Clock,
    pub(crate) shutdown: Arc<Shutdown>,
    pub(crate) markets: Arc<Markets>,
    pub(crate) access: Arc<Access>,
    pub(crate) portfolios: Arc<Portfolios>,
}

impl Briefings {
    /// A report to send. One with no data is refused whatever the cause, since it would only use
    /// up the day's key.
    pub(crate) async fn daily_report(
        &self,
        market_view: &MarketView<'_>,
        session: DailyReport,
        day: Date,
        profile: &Profile,
        portfolio: Option<PortfolioReport>,
    ) -> Result<Draft> {
        let has_values = portfolio.iter().flat_map(|it| &it.holdings).any(|it| it.nav.is_some());
        let draft = self.write_report(market_view, session, day, profile, portfolio).await?;
        if has_values || draft.evidence.has_prices() {
            return Ok(draft);
        }
        let cause = draft.evidence.failures().next().map(|it| format!("：{}", it.refusal));
        Err(Code::NoData.because(format!("没有任何行情，报告未发送{}", cause.unwrap_or_default())))
    }

    /// Whether the schedule holds a report back for data that is late. There is one message a day.
    pub(crate) fn waits_for_data(
        &self,
        evidence: &Evidence,
        session: DailyReport,
        slot: Slot,
    ) -> bool {
        // A replay's clock stands still, so all that can come is the rest of a file.
        let may_come = !self.clock.is_replay()
            || evidence.failures().any(|it| it.refusal.code == Code::BadMarketFile);
        let lag = evidence.lag(session == DailyReport::Afternoon);
        may_come && self.clock.now() < slot.waits_until(session, lag)
    }

    async fn write_report(
        &self,
        market_view: &MarketView<'_>,
        session: DailyReport,
        day: Date,
        profile: &Profile,
        portfolio: Option<PortfolioReport>,
    ) -> Result<Draft> {
        let portfolio = portfolio.filter(|it| !it.is_empty());
        let symbols = covered(profile, portfolio.as_ref());
        let mut evidence = market_view.evidence(session, day, &symbols).await?;
        evidence.risk_level = profile.risk_level;
        if let Some(report) = &portfolio {
            evidence.portfolio = Some(PortfolioSummary::of(report, day));
            name_from_ledger(&mut evidence.signals, report);
        }
        let briefly = market_view.within(GATHER_TIMEOUT);
        for gather in GATHERERS {
            gather(&briefly, Coverage { session, day, symbols: &symbols }, &mut evidence).await;
        }
        Ok(Draft::new(Report::daily(session, day, &evidence, None), evidence))
    }

    /// Today's report, for `typed` if any are given and else for all that the user holds or watches.
    /// Nothing is sent or recorded.
    pub async fn preview(
        &self,
        session: DailyReport,
        subject: Option<&Subject>,
        typed: &[String],
    ) -> Result<Preview> {
        if typed.len() > POSITIONS_MAX {
            return Err(invalid(format!("一份报告最多 {POSITIONS_MAX} 只")));
        }
        let market_view = self.markets.view(MARKET_TIMEOUT).await?;
        let day = market_view.now().date();
        let is_trading_day = market_view.calendar().is_open(day)?;
        let mut profile = match subject {
            Some(subject) => self.access.profile_of(subject).await?,
            None => Profile::guest(),
        };
        let picks = market_view.resolve_all(typed).await.or_first_refusal()?;
        let owner = subject.and_then(|subject| subject.user().ok()).filter(|_| typed.is_empty());
        if !typed.is_empty() {
            profile.positions = picks.symbols;
        }
        let portfolio = match owner {
            Some(user) => self.portfolios.report_for_briefing(user, &market_view).await?,
            None => None,
        };
        let mut draft = self.write_report(&market_view, session, day, &profile, portfolio).await?;
        if !is_trading_day {
            draft.report.title += "（休市）";
        }
        Ok(Preview { draft, day, is_trading_day, notes: picks.notes })
    }
}

/// The profile's watch list, and then what `portfolio` holds.
fn covered(profile: &Profile, portfolio: Option<&PortfolioReport>) -> Vec<Symbol> {
    // Cash and money funds have no signal to tell.
    let held =
        portfolio.into_iter().flat_map(|it| it.ranked()).filter(|it| it.category != Group::Cash);
    let held =
        held.filter_map(|it| it.symbol.symbol()).filter(|it| !profile.positions.contains(it));
    profile.positions.iter().copied().chain(held.take(POSITIONS_MAX)).collect()
}

/// For what the market has no name for.
fn name_from_ledger(Signals { signals, unavailable }: &mut Signals, report: &PortfolioReport) {
    let scored = signals.iter_mut().map(|it| (it.symbol.to_string(), &mut it.name));
    let unscored = unavailable.iter_mut().map(|it| (it.symbol.clone(), &mut it.name));
    let own: HashMap<_, _> =
        report.holdings.iter().map(|it| (it.symbol.to_string(), &it.name)).collect();
    for (symbol, name) in scored.chain(unscored).filter(|(_, name)| name.is_empty()) {
        *name = own.get(&symbol).map(|own| tidy_name(own)).unwrap_or_default();
    }
}
