//! How the signal has done.

use panqian_domain::refusal::{Result, invalid};
use panqian_domain::symbol::Symbol;
use panqian_domain::time::parse_date;
use panqian_quant::signal::Window;
use panqian_quant::track_record::HORIZONS;
use panqian_service::market_view::Picks;
use panqian_service::research::backtests::TrackRecord;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{ITEMS_TRIED, some_notes};
use crate::fit::first_that_fits;
use crate::{Answered, Call, Request, UserId};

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
    /// 只看信号之后这么多个交易日：1、5 或 20；默认全部
    days: Option<usize>,
    user_id: Option<UserId>,
}

impl Request for GetSignalTrackRecord {
    const NAME: &str = "get_signal_track_record";
    type Answer = TrackRecord;

    async fn run(self, call: &Call<'_>) -> Result<Answered<TrackRecord>> {
        let from = self.from.as_deref().map(parse_date).transpose()?;
        if self.days.is_some_and(|days| !HORIZONS.contains(&days)) {
            return Err(invalid("days 应为 1、5 或 20"));
        }
        let subject = call.subject_if_any(&self.user_id).await?;
        let are_given = !self.symbols.is_empty();
        let mut picks = Picks::default();
        if are_given {
            picks = call.picks(&self.symbols).await?;
        } else {
            if let Some(subject) = &subject {
                picks.symbols = call.reader.profile_of(subject).await?.positions;
            }
            picks.symbols.extend(picks.symbols.is_empty().then_some(Symbol::CSI_300));
        }
        let user = subject.as_ref().and_then(|subject| subject.user().ok());
        let symbols = (&picks.symbols[..], are_given);
        let mut record =
            call.reader.track_record(&call.market_view, user, symbols, self.window, from).await?;
        record.unavailable.extend(picks.unresolved);
        for results in [&mut record.pushed.results, &mut record.replayed.results] {
            results.retain(|result| self.days.is_none_or(|days| days == result.days));
        }
        let tried =
            [false, true].into_iter().flat_map(|brief| ITEMS_TRIED.map(|kept| (brief, kept)));
        let answer = |(is_brief, kept)| answer(record.clone(), &picks.notes, is_brief, kept);
        Ok(first_that_fits(tried.chain([(true, 0)]).map(answer)))
    }
}

/// With at most `kept` of the unavailable symbols, and as many notes.
fn answer(
    mut record: TrackRecord,
    notes: &[String],
    is_brief: bool,
    kept: usize,
) -> Answered<TrackRecord> {
    let mut lines = Vec::new();
    if record.replayed.symbols + record.pushed.symbols > 0 || record.unavailable.is_empty() {
        lines.extend(record.pushed.lines("真实推送", is_brief));
        lines.extend(record.replayed.lines("历史回放", is_brief));
        lines.extend(is_brief.then(|| "以上只列最长的期限，其余见 results，或填 days 再查".into()));
        lines.push(METHOD.to_owned());
    }
    record.more_unavailable = record.unavailable.len().saturating_sub(kept);
    record.unavailable.truncate(kept);
    let more = Some(record.more_unavailable).filter(|&more| more > 0);
    let more = more.map(|more| format!("另有 {more} 个标的没有统计，单独查询可看到原因"));
    let notes = more.into_iter().chain(some_notes(notes, kept)).collect();
    let unavailable = record.unavailable.clone();
    Answered::of_list(record, lines, &unavailable, notes)
}
