//! How the signal has done.

use panqian_domain::refusal::Result;
use panqian_domain::signal::Window;
use panqian_domain::symbol::Symbol;
use panqian_domain::time::parse_date;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::backtests::TrackRecord;
use crate::research::Picks;
use crate::tools::{Answered, Call, Request, UserId};

const METHOD: &str = "从信号发出后的第一个开盘价算起，复权，不计费用。基准是同样的标的在所有日子的表现；\
                      区间是按独立样本数算的 95% 置信区间。评分不是上涨的概率";

/// 信号准不准：buy、hold、sell 之后 1、5、20 个交易日的表现，附基准比例、样本数和置信区间。
/// 真实推送过的信号（pushed）与历史回放（replayed）分开统计。转述时请带上 verdict，不要夸大。
#[derive(Deserialize, JsonSchema)]
pub struct GetSignalTrackRecord {
    /// 代码或名称，最多 100 个；默认为用户关注的标的，没有则为沪深300
    #[serde(default)]
    symbols: Vec<String>,
    /// 分析窗口：1d、5d 或 20d（默认，与早报一致）
    #[serde(default)]
    window: Window,
    /// 只统计这一天及之后的信号，如 2024-01-01
    from: Option<String>,
    user_id: Option<UserId>,
}

impl Request for GetSignalTrackRecord {
    const NAME: &str = "get_signal_track_record";
    type Answer = TrackRecord;

    async fn run(self, call: &Call<'_>) -> Result<Answered<TrackRecord>> {
        let from = self.from.as_deref().map(parse_date).transpose()?;
        let subject = call.subject_if_any(&self.user_id).await?;
        let are_given = !self.symbols.is_empty();
        let mut picks = Picks::default();
        if are_given {
            picks = call.picks(&self.symbols).await?;
        } else {
            if let Some(subject) = &subject {
                picks.symbols = call.app.profile_of(subject).await?.positions;
            }
            picks.symbols.extend(picks.symbols.is_empty().then_some(Symbol::CSI_300));
        }
        let user = subject.as_ref().and_then(|subject| subject.user().ok());
        let symbols = (&picks.symbols[..], are_given);
        let mut record =
            call.app.track_record(&call.desk, user, symbols, self.window, from).await?;
        record.unavailable.extend(picks.unresolved);

        let mut lines = Vec::new();
        if record.replayed.symbols + record.pushed.symbols > 0 || record.unavailable.is_empty() {
            lines.extend(record.pushed.lines("真实推送"));
            lines.extend(record.replayed.lines("历史回放"));
            lines.push(METHOD.to_owned());
        }
        let unavailable = record.unavailable.clone();
        Ok(Answered::of_list(record, lines, &unavailable, picks.notes))
    }
}
