//! Queueing a backtest, and polling it.

use panqian_domain::refusal::{Code, Result, invalid};
use panqian_quant::backtest::{BacktestSummary, FinalHolding, Trade, UnfilledOrder};
use panqian_service::App;
use panqian_service::access::tokens::Scope;
use panqian_service::job_id::{JobId, Owner};
use panqian_service::research::backtests::{BacktestSettings, JobStatus, TRADES_KEPT};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ITEMS_TRIED, some_notes};
use crate::fit::{Page, first_that_fits};
use crate::{Answered, Call, Command, SYMBOLS_MAX, UserId};

const ROWS_A_PAGE: usize = 15;

/// 提交一个日线回测，立即返回 job_id，再用 get_backtest 查询。
/// 收盘决策、次日开盘成交，遵守 T+1、整手、涨跌停、停牌，计入费用和分红。规则有错会指出位置。不会下单。
#[derive(Deserialize, JsonSchema)]
pub struct RunBacktest {
    #[serde(flatten)]
    settings: BacktestSettings,
    user_id: Option<UserId>,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Progress {
    Queued,
    Running,
    Succeeded,
    Failed,
}

#[derive(Serialize, JsonSchema)]
pub struct Accepted {
    job_id: JobId,
    status: Progress,
}

impl Command for RunBacktest {
    const NAME: &str = "run_backtest";
    const SCOPE: Scope = Scope::Compute;
    type Answer = Accepted;

    async fn run(self, call: &Call<'_>, app: &App) -> Result<Answered<Accepted>> {
        if self.settings.symbols.len() > SYMBOLS_MAX {
            return Err(invalid(format!("symbols 最多 {SYMBOLS_MAX} 项")));
        }
        let owner = call.backtest_owner(&self.user_id).await?;
        let (experiment, notes) = call.market_view.experiment(&self.settings).await?;
        let token = call.caller.grant().map(|grant| &grant.name);
        let job_id = app.backtests.queue_backtest(&owner, token, experiment).await?.id;
        let answer = |kept| {
            let line = format!("回测已受理，job_id 为 {job_id}。请过几秒用 get_backtest 查询");
            let accepted = Accepted { job_id: job_id.clone(), status: Progress::Queued };
            Answered::new(accepted, [line].into_iter().chain(some_notes(&notes, kept)))
        };
        Ok(first_that_fits(ITEMS_TRIED.into_iter().map(answer)))
    }
}

/// 回测的状态和结果摘要；填 list 则分页给出明细。queued 或 running 时请稍后再查。
/// 转述时请带上区间、基准和 warnings；参数扫描以样本外结果为准。
#[derive(Deserialize, JsonSchema)]
pub struct GetBacktest {
    /// run_backtest 返回的编号
    job_id: String,
    /// trades 成交、unfilled 未成交的委托及原因、holdings 期末持仓
    list: Option<List>,
    /// 明细的页码，从 1 起，每页 15 条
    page: Option<u16>,
    user_id: Option<UserId>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum List {
    Trades,
    Unfilled,
    Holdings,
}

#[derive(Serialize, JsonSchema)]
pub struct Polled {
    job_id: JobId,
    status: Progress,
    #[serde(flatten)]
    summary: Option<BacktestSummary>,
    #[serde(flatten)]
    rows: Rows,
}

#[derive(Default, Serialize, JsonSchema)]
struct Rows {
    trades: Vec<Trade>,
    unfilled: Vec<UnfilledOrder>,
    holdings: Vec<FinalHolding>,
    /// 所选明细的总页数
    pages: Option<usize>,
}

impl Command for GetBacktest {
    const NAME: &str = "get_backtest";
    const SCOPE: Scope = Scope::Compute;
    type Answer = Polled;

    async fn run(self, call: &Call<'_>, app: &App) -> Result<Answered<Polled>> {
        let (owner, id) =
            (call.backtest_owner(&self.user_id).await?, self.job_id.parse::<JobId>()?);
        let bare =
            |status| Polled { job_id: id.clone(), status, summary: None, rows: Rows::default() };
        let waiting =
            |status, word| Answered::new(bare(status), [format!("回测{word}，请稍后再查")]);
        let list = self.list.or(self.page.map(|_| List::Trades));
        Ok(match (call.reader.backtest_job(&owner, &id).await?.status, list) {
            (JobStatus::Queued { .. }, _) => {
                // On the stack nothing else would notice a lost event or a dead worker.
                if call.caller.grant().is_some() {
                    app.backtests.resume_backtests().await?;
                }
                waiting(Progress::Queued, "在排队")
            }
            (JobStatus::Running { .. }, _) => waiting(Progress::Running, "在运行"),
            (JobStatus::Failed { why }, _) => {
                let line = format!("回测失败：{why}");
                let refusal = Some(Code::JobFailed.because(&line));
                Answered { data: bare(Progress::Failed), lines: vec![line], refusal }
            }
            (JobStatus::Succeeded { summary, .. }, None) => {
                first_that_fits(ever_shorter(*summary).map(|(summary, lines)| {
                    Answered::new(
                        Polled { summary: Some(summary), ..bare(Progress::Succeeded) },
                        lines,
                    )
                }))
            }
            (JobStatus::Succeeded { summary, .. }, Some(list)) => {
                let page = self.page.map(usize::from);
                let (rows, lines) = call.backtest_rows(&owner, &id, &summary, list, page).await?;
                Answered::new(Polled { rows, ..bare(Progress::Succeeded) }, lines)
            }
        })
    }
}

impl Call<'_> {
    /// The operator needs no user, but a delegate has to name one.
    async fn backtest_owner(&self, user_id: &Option<UserId>) -> Result<Owner> {
        Ok(Owner::from(match self.caller.grant() {
            Some(_) => Some(self.subject(user_id).await?),
            None => self.subject_if_any(user_id).await?,
        }))
    }

    async fn backtest_rows(
        &self,
        owner: &Owner,
        id: &JobId,
        summary: &BacktestSummary,
        list: List,
        asked: Option<usize>,
    ) -> Result<(Rows, Vec<String>)> {
        let (mut rows, page_of) = (Rows::default(), |len| Page::of(len, ROWS_A_PAGE, asked));
        let (kept, total) = match list {
            List::Trades => {
                let kept = summary.trade_count.min(TRADES_KEPT);
                rows.trades = self.reader.backtest_trades(owner, id, page_of(kept)?.rows).await?;
                (kept, summary.trade_count)
            }
            List::Unfilled => {
                let all = self.reader.backtest_details(owner, id).await?.unfilled;
                rows.unfilled = all[page_of(all.len())?.rows].to_vec();
                (all.len(), summary.unfilled_count)
            }
            List::Holdings => {
                let all = self.reader.backtest_details(owner, id).await?.holdings;
                rows.holdings = all[page_of(all.len())?.rows].to_vec();
                (all.len(), all.len())
            }
        };
        let Page { number, count, .. } = page_of(kept)?;
        rows.pages = Some(count);
        let mut lines = vec![format!("共 {total} 条，第 {number}/{count} 页")];
        lines.extend((kept < total).then(|| format!("只保存了前 {kept} 条")));
        lines.extend(table(Trade::HEADINGS, rows.trades.iter().map(Trade::cells)));
        lines
            .extend(table(UnfilledOrder::HEADINGS, rows.unfilled.iter().map(UnfilledOrder::cells)));
        lines.extend(table(FinalHolding::HEADINGS, rows.holdings.iter().map(FinalHolding::cells)));
        Ok((rows, lines))
    }
}

/// The summary with its text: whole, then without a sweep's other trials, then with fewer lines.
fn ever_shorter(whole: BacktestSummary) -> impl Iterator<Item = (BacktestSummary, Vec<String>)> {
    let (lines, mut short) = (whole.lines(), whole.clone());
    if let Some(sweep) = &mut short.sweep {
        sweep.best.truncate(1);
        sweep.neighbours.clear();
    }
    let first = (whole, lines.clone());
    let shorter = (1..=lines.len()).rev().map(move |kept| {
        let left_out = [
            short.sweep.as_ref().map(|_| "其他参数组合从略，见控制台"),
            (kept < lines.len()).then_some("其余见 warnings 和 assumptions；历史结果不代表未来"),
        ];
        let left_out = left_out.into_iter().flatten().map(str::to_owned);
        (short.clone(), lines[..kept].iter().cloned().chain(left_out).collect())
    });
    std::iter::once(first).chain(shorter)
}

fn table<const N: usize>(
    headings: [&str; N],
    rows: impl ExactSizeIterator<Item = [String; N]>,
) -> impl Iterator<Item = String> {
    let heading = (rows.len() > 0).then(|| headings.join(" "));
    heading.into_iter().chain(rows.map(|cells| cells.join(" ").trim_end().to_owned()))
}
