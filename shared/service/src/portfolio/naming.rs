//! What a code or a name means to someone who holds things.

use panqian_books::portfolio::dca::PlanLine;
use panqian_books::portfolio::{Holding, PortfolioReport, Security};
use panqian_domain::instrument::Instrument;
use panqian_domain::refusal::{Code, Result};
use panqian_domain::text::fold;
use panqian_domain::user::Handle;

use super::{Portfolios, Published};
use crate::market_view::{MARKET_TIMEOUT, MarketView};

impl MarketView<'_> {
    /// By the report's own codes and names, or else as any symbol is found, such as by 招行 or zsyh.
    pub async fn holding<'r>(
        &self,
        report: &'r PortfolioReport,
        query: &str,
    ) -> Result<&'r Holding> {
        let is_code = query.parse::<Security>().is_ok() || fold(query).parse::<u32>().is_ok();
        match report.holding(query) {
            Err(why) if why.code == Code::NotFound && !is_code => {}
            settled => return settled,
        }
        let meant = match self.resolve(query).await {
            Ok(found) => vec![found.instrument],
            Err(why) if why.code == Code::AmbiguousSymbol => self.search(query).await?.0,
            Err(_) => Vec::new(),
        };
        report.holding_among(query, &Vec::from_iter(meant.iter().map(|it| it.symbol)))
    }
}

impl Portfolios {
    /// The user's own holding, plan or advice settles a code. Otherwise it has to have one reading.
    pub async fn own_instrument(&self, user: &Handle, typed: &str) -> Result<Instrument> {
        if let Some(Published { report, .. }) = self.latest_report(user).await? {
            let planned = report.execution.iter().flat_map(|it| &it.plan.lines);
            let mut lines = planned.chain(report.advice.iter().flat_map(|it| &it.lines));
            let is_meant =
                |line: &&PlanLine| line.symbol.code() == typed || typed.parse() == Ok(line.symbol);
            match report.holding(typed).map(|it| (it.symbol.symbol(), &it.name)) {
                Ok((Some(symbol), name))
                    if [symbol.code(), &symbol.to_string(), name].contains(&typed) =>
                {
                    return Ok(Instrument::new(symbol, name));
                }
                Err(refusal) if refusal.code == Code::AmbiguousSymbol => return Err(refusal),
                _ => {}
            }
            if let Some(line) = lines.find(is_meant) {
                return Ok(Instrument::new(line.symbol, &line.name));
            }
        }
        let market_view = self.markets.view(MARKET_TIMEOUT).await?;
        let found = market_view.resolve_known(typed).await?;
        match (found.note(), found.instrument) {
            (Some(note), _) => Err(Code::AmbiguousSymbol.because(format!("请写完整代码：{note}"))),
            (None, Instrument { symbol, name }) => {
                Ok(Instrument::new(symbol, &market_view.name(symbol, &name).await))
            }
        }
    }
}
