//! The ledger and its report as files, which an import can read again.

use panqian_books::portfolio::PortfolioReport;
use panqian_domain::amount::Weight;
use panqian_domain::refusal::Result;
use panqian_domain::time::Date;
use panqian_domain::user::Handle;
use panqian_importer::statement::word_for;
use panqian_store::internal;
use serde_json::json;

use super::Portfolios;
use super::books::Books;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LedgerExport<'a> {
    HoldingsCsv,
    /// Of one account, or of all.
    TradesCsv(Option<&'a str>),
    /// The strategy, the advice and the plan.
    PlansCsv,
    /// A `portfolio-report@1`.
    ReportJson,
    /// Every statement and decision.
    LedgerJson,
}

impl Portfolios {
    /// `date` chooses the report, for what comes from one.
    pub async fn export_portfolio(
        &self,
        user: &Handle,
        what: LedgerExport<'_>,
        date: Option<Date>,
    ) -> Result<String> {
        match what {
            LedgerExport::HoldingsCsv => holdings(&self.report(user, date).await?.report),
            LedgerExport::PlansCsv => plans(&self.report(user, date).await?.report),
            LedgerExport::ReportJson => {
                Ok(format!("{:#}\n", self.report(user, date).await?.to_json()?))
            }
            LedgerExport::TradesCsv(account) => trades(&self.open_books(user).await?, account),
            LedgerExport::LedgerJson => {
                let books = self.open_books(user).await?;
                let standing = books.ledger.standing_imports();
                let statements: serde_json::Map<_, _> =
                    standing.map(|it| (it.digest.clone(), json!(books.statement(it)))).collect();
                Ok(format!("{:#}\n", json!({"ledger": books.ledger, "statements": statements})))
            }
        }
    }
}

fn holdings(report: &PortfolioReport) -> Result<String> {
    let (total, date) = (report.total(), report.snapshot_date.to_string());
    let held = report.ranked().into_iter().map(|it| {
        [
            it.symbol.to_string(),
            text(&it.name),
            it.shares.to_string(),
            cell(it.diluted_cost().or(it.cost).map(|cost| cost.decimal().normalize())),
            cell(it.nav),
            cell(it.nav_date),
            cell(it.value().map(|value| value.decimal())),
            cell(it.value().map(|value| Weight::of(value, total))),
            it.category.to_string(),
            date.clone(),
        ]
    });
    let cash = report.whole_cash().map(|(cash, as_of)| {
        let (amount, weight) = (cash.decimal().to_string(), Weight::of(cash, total).to_string());
        ["现金", "", "", "", "", &as_of.to_string(), &amount, &weight, "cash", &date]
            .map(str::to_owned)
    });
    csv(
        ["代码", "名称", "份额", "成本价", "价格", "价格日期", "市值", "权重", "分组", "持仓日期"],
        held.chain(cash),
    )
}

fn trades(books: &Books, only: Option<&str>) -> Result<String> {
    let accounts = match only {
        Some(name) => vec![books.account(name)?],
        None => books.accounts(),
    };
    let rows = accounts.iter().flat_map(|account| {
        account.entries().map(|entry| {
            [
                text(account.name),
                entry.date.to_string(),
                cell(entry.time.map(|time| time.strftime("%H:%M:%S"))),
                word_for(entry.operation).to_owned(),
                cell(entry.security.as_ref()),
                text(entry.security.as_ref().map_or("", |it| account.name_of(it))),
                entry.shares.to_string(),
                entry.cash.decimal().to_string(),
            ]
        })
    });
    csv(["账户", "日期", "时间", "操作", "代码", "名称", "数量", "发生金额"], rows)
}

fn plans(report: &PortfolioReport) -> Result<String> {
    let mut rows = Vec::new();
    let mut add = |kind: &str, subject: &dyn ToString, name: &str, value: String| {
        rows.push([kind.to_owned(), subject.to_string(), text(name), value]);
    };
    if let Some(strategy) = &report.strategy {
        add("留存现金", &"cash", "", strategy.cash_reserve.decimal().to_string());
        for range in &strategy.ranges {
            add(
                "目标区间",
                &range.group,
                range.group.label(),
                format!("{} 至 {}", range.min, range.max),
            );
        }
    }
    for line in report.advice.iter().flat_map(|advice| &advice.lines) {
        add("定投建议", &line.symbol, &line.name, line.amount.decimal().to_string());
    }
    for (line, filled) in
        report.execution.iter().flat_map(|it| it.plan.lines.iter().zip(&it.filled))
    {
        add("已确认计划", &line.symbol, &line.name, line.amount.decimal().to_string());
        add("已成交", &line.symbol, &line.name, filled.decimal().to_string());
    }
    csv(["类别", "对象", "名称", "数值"], rows.into_iter())
}

fn cell(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// A spreadsheet would run a cell that starts like a formula.
fn text(value: &str) -> String {
    let guard = if value.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
    {
        "'"
    } else {
        ""
    };
    format!("{guard}{value}")
}

/// With the mark by which Excel knows UTF-8.
fn csv<const N: usize>(
    header: [&str; N],
    mut rows: impl Iterator<Item = [String; N]>,
) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::from("\u{FEFF}"));
    writer
        .write_record(header)
        .and_then(|()| rows.try_for_each(|row| writer.write_record(row)))
        .map_err(internal)?;
    String::from_utf8(writer.into_inner().map_err(internal)?).map_err(internal)
}
