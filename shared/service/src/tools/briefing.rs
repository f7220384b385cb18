//! The briefing, to read and not to send.

use panqian_domain::refusal::Result;
use panqian_domain::report::Session;
use panqian_domain::time::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Answered, Call, Request};

/// 生成今天的盘前早报：市场概况、组合信号和按风险等级给出的操作建议。只返回文字，不会推送。
/// 请原样展示，不要改动数字或删去免责声明。
#[derive(Deserialize, JsonSchema)]
pub struct GetBriefing {
    /// 代码或名称。不填则用当前用户的持仓
    #[serde(default)]
    symbols: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Briefing {
    #[schemars(with = "String")]
    date: Date,
    is_trading_day: bool,
    /// 数据截至这一天的收盘
    #[schemars(with = "String")]
    as_of: Date,
    /// 早报全文
    briefing: String,
}

impl Request for GetBriefing {
    const NAME: &str = "get_briefing";
    type Answer = Briefing;

    async fn run(self, call: &Call<'_>) -> Result<Answered<Briefing>> {
        let user = call.app.user_of(call.caller).await?;
        let preview = call.app.preview(Session::Morning, user.as_ref(), &self.symbols).await?;
        let briefing = preview.draft.report.text();

        let lines: Vec<_> = preview.notes.into_iter().chain([briefing.clone()]).collect();
        let (date, as_of) = (preview.day, preview.draft.evidence.as_of);
        Ok(Answered::new(
            Briefing { date, is_trading_day: preview.is_trading_day, as_of, briefing },
            lines,
        ))
    }
}
