//! The portfolio tools. Each reads one report, and says which.

mod analysis;
mod holdings;
mod metrics;
mod overview;
mod paging;
mod plans;
mod rebalance;
mod relations;
mod returns;
mod risk;

use panqian_books::portfolio::PortfolioReport;
use panqian_domain::refusal::{Code, Result};
use panqian_domain::time::{Date, Moment, parse_date};
use panqian_service::access::subject::Subject;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Answered, Call, Tool, UserId};

pub static TOOLS: [Tool; 8] = [
    Tool::of::<overview::GetPortfolioOverview>(),
    Tool::of::<holdings::GetPortfolioHoldings>(),
    Tool::of::<analysis::GetFundAnalysis>(),
    Tool::of::<relations::GetFundRelationships>(),
    Tool::of::<risk::GetPortfolioRisk>(),
    Tool::of::<metrics::QueryPortfolioMetric>(),
    Tool::of::<plans::GetDcaPlan>(),
    Tool::of::<plans::GetExecutionStatus>(),
];

/// 快照日期，如 2026-10-16。不填为最新；没有那天的快照时不会改用别的日期
#[derive(Deserialize, JsonSchema)]
pub struct SnapshotDate(String);

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Provenance {
    report_id: String,
    evidence_version: String,
    #[schemars(with = "String")]
    snapshot_date: Date,
    generated_at: Moment,
    content_hash: String,
    /// report-snapshot，或由它算出的 deterministic-calculation
    authority: &'static str,
    /// fresh 或 stale
    freshness: &'static str,
}

/// An answer with its provenance.
#[derive(Serialize, JsonSchema)]
pub struct Sourced<T> {
    #[serde(flatten)]
    data: T,
    provenance: Provenance,
}

/// One report, as one call has read it.
struct Read {
    report: PortfolioReport,
    provenance: Provenance,
    /// The day by which freshness is judged: today, or the day that was asked for.
    today: Date,
}

impl Call<'_> {
    async fn read_report(
        &self,
        user_id: &Option<UserId>,
        date: &Option<SnapshotDate>,
    ) -> Result<Read> {
        let Subject::User(user) = self.subject(user_id).await? else {
            return Err(
                Code::Forbidden.because("这个对话还没有关联账户，没有持仓记录。请联系管理员关联")
            );
        };
        let date = date.as_ref().map(|date| parse_date(&date.0)).transpose()?;
        let published = self.reader.report(&user, date).await?;
        let (content_hash, report, now) =
            (published.content_hash(), published.report, self.market_view.now());
        let provenance = Provenance {
            report_id: report.report_id.clone(),
            evidence_version: report.evidence_version.clone(),
            snapshot_date: report.snapshot_date,
            generated_at: report.generated_at,
            content_hash,
            authority: "report-snapshot",
            freshness: if report.is_fresh(self.market_view.calendar(), now) {
                "fresh"
            } else {
                "stale"
            },
        };
        Ok(Read { report, provenance, today: date.unwrap_or(now.date()) })
    }
}

impl Read {
    /// For a tool that has nothing to say of an empty ledger.
    fn with_holdings(self) -> Result<Self> {
        match self.report.is_empty() {
            true => Err(Code::NoSnapshot
                .because("账本里还没有持仓。请在控制台上传券商导出的文件，或运行 panqian import")),
            false => Ok(self),
        }
    }

    fn calculated(mut self) -> Self {
        self.provenance.authority = "deterministic-calculation";
        self
    }

    fn is_stale(&self) -> bool {
        self.provenance.freshness == "stale"
    }

    /// What the total leaves out or rests on, and so every weight.
    fn caveats(&self) -> Vec<String> {
        let report = &self.report;
        let counted = |count: usize, what| (count > 0).then(|| format!("{count} 只{what}"));
        let cash = match report.cash {
            _ if report.cash_incomplete => Some("有账户的现金余额未知，没有计入总额".to_owned()),
            None => Some("没有现金记录，总额不含账户里的现金".to_owned()),
            Some(cash) => (cash.is_stale(self.today))
                .then(|| format!("现金余额停在 {}，已过期，总额和权重因此不确定", cash.as_of)),
        };
        let lagging = report.holdings.iter().filter(|holding| holding.stale).count();
        let estimated = report.holdings.iter().filter(|holding| holding.estimated).count();
        let caveats = [
            counted(report.unpriced().count(), "没有价格，未计入总额"),
            counted(lagging, "的价格滞后"),
            counted(estimated, "为估算"),
            cash,
            (!report.gaps.is_empty()).then(|| "账本有不完整的地方，请在控制台查看".to_owned()),
        ];
        caveats.into_iter().flatten().collect()
    }

    fn answer<T>(&self, data: T, lines: impl IntoIterator<Item = String>) -> Answered<Sourced<T>> {
        let Provenance { snapshot_date, report_id, .. } = &self.provenance;
        let age = if self.is_stale() { "，不是最新" } else { "" };
        let source = format!("依据 {snapshot_date} 的快照{age}（报告 {report_id}）");
        Answered::new(
            Sourced { data, provenance: self.provenance.clone() },
            lines.into_iter().chain([source]),
        )
    }
}
