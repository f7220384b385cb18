//! Gathers the evidence for a daily report, and writes the report from it.

use panqian_domain::evidence::Evidence;
use panqian_domain::profile::{POSITIONS_MAX, RiskLevel};
use panqian_domain::refusal::{Code, Result, invalid};
use panqian_domain::report::{Report, Session};
use panqian_domain::signal::Window;
use panqian_domain::symbol::Symbol;
use panqian_domain::time::Date;

use crate::narration::Narration;
use crate::research::Desk;
use crate::subject::Subject;
use crate::{App, PATIENCE};

/// A report with what it was written from.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Draft {
    pub report: Report,
    pub evidence: Evidence,
    pub narration: Option<Narration>,
}

impl Draft {
    pub fn new(report: Report, evidence: Evidence) -> Self {
        Self { report, evidence, narration: None }
    }
}

pub struct Preview {
    pub draft: Draft,
    pub day: Date,
    pub is_trading_day: bool,
    /// How each code that had several readings was taken.
    pub notes: Vec<String>,
}

impl Desk<'_> {
    /// Refuses when no market data at all could be had, since such a report would only use up
    /// the day's key. Anything less is marked in the report.
    pub async fn daily_report(
        &self,
        session: Session,
        day: Date,
        symbols: &[Symbol],
        risk: RiskLevel,
    ) -> Result<Draft> {
        let session_so_far = async {
            if session != Session::Afternoon {
                return (self.overview_at_close().await, Vec::new());
            }
            let (overview, quotes) = futures::join!(self.overview(), self.quotes(symbols));
            (overview, quotes.quotes)
        };
        let ((overview, quotes), signals) =
            futures::join!(session_so_far, self.signals(symbols, Window::default()));

        let mut failures = signals.unavailable.iter().chain(&overview.unavailable);
        if overview.indices.is_empty()
            && signals.signals.is_empty()
            && let Some(failure) = failures.find(|item| item.refusal.code.is_passing())
        {
            return Err(failure.refusal.clone());
        }
        let last_close = self.calendar().last_final(Symbol::CSI_300, self.now());
        let dates = signals.signals.iter().filter(|reading| reading.symbol.is_on_exchange());
        let dates = dates
            .map(|reading| reading.as_of)
            .chain(overview.indices.iter().map(|index| index.as_of.date()));
        let as_of = dates.max().map_or(last_close, |newest| newest.min(last_close));
        if session == Session::Closing && as_of < day {
            return Err(Code::MarketUnavailable.because(format!("{day} 的收盘数据还没有出来")));
        }
        let evidence = Evidence { as_of, risk_level: risk, overview, signals, quotes };
        Ok(Draft::new(Report::daily(session, day, &evidence, None), evidence))
    }
}

impl App {
    /// Today's report, for `typed` if any are given and else for the user's positions.
    /// Nothing is sent or recorded.
    pub async fn preview(
        &self,
        session: Session,
        subject: Option<&Subject>,
        typed: &[String],
    ) -> Result<Preview> {
        if typed.len() > POSITIONS_MAX {
            return Err(invalid(format!("一份报告最多 {POSITIONS_MAX} 只")));
        }
        let desk = self.desk(PATIENCE).await?;
        let day = desk.now().date();
        let is_trading_day = desk.calendar().is_open(day)?;
        let (positions, risk) = match subject {
            Some(subject) => self
                .profile_of(subject)
                .await
                .map(|profile| (profile.positions, profile.risk_level))?,
            None => Default::default(),
        };
        let picks = desk.resolve_all(typed).await.or_first_refusal()?;
        let symbols = if typed.is_empty() { positions } else { picks.symbols };
        let mut draft = desk.daily_report(session, day, &symbols, risk).await?;
        if !is_trading_day {
            draft.report.title += "（休市）";
        }
        Ok(Preview { draft, day, is_trading_day, notes: picks.notes })
    }
}
