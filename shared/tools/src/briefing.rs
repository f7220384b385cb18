//! The briefing, to read or to send.

use std::time::Duration;

use panqian_domain::refusal::{Code, Result};
use panqian_domain::time::Date;
use panqian_messages::delivery::DeliveryState;
use panqian_messages::narration::Phrasing;
use panqian_messages::report::{DailyReport, Format};
use panqian_service::App;
use panqian_service::access::tokens::Scope;
use panqian_service::briefing::Preview;
use panqian_service::briefing::narration::Voice;
use panqian_service::delivery::SendOptions;
use panqian_service::market_view::MARKET_TIMEOUT;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fit::{Page, ROOM};
use super::{Answered, Call, Request, UserId};
use crate::Command;

/// Some twenty-five holdings. JSON's escapes and the other keys take the rest of the room.
const PAGE_BYTES_MAX: usize = ROOM / 2 - 275;
/// API Gateway gives up on a call after 30 seconds.
const SENDING_TIME: Duration = Duration::from_secs(26);

/// 生成今天的盘前早报：市场概况、组合的涨跌和各标的的走势评分。只返回文字，不会推送。
/// 请原样展示，不要改动数字或删去免责声明。
#[derive(Deserialize, JsonSchema)]
pub struct GetBriefing {
    user_id: Option<UserId>,
    /// 代码或名称。不填则用当前用户的自选和持仓
    #[serde(default)]
    symbols: Vec<String>,
    /// 持仓很多时早报分页，默认第 1 页；0 表示不分页，可能很长
    page: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub struct Briefing {
    #[schemars(with = "String")]
    date: Date,
    is_trading_day: bool,
    /// 数据截至这一天的收盘
    #[schemars(with = "String")]
    as_of: Date,
    /// summary 是其中的一页
    pages: usize,
}

impl Request for GetBriefing {
    const NAME: &str = "get_briefing";
    type Answer = Briefing;

    async fn run(self, call: &Call<'_>) -> Result<Answered<Briefing>> {
        let subject = call.subject_if_any(&self.user_id).await?;
        let preview =
            call.reader.preview(DailyReport::Morning, subject.as_ref(), &self.symbols).await?;
        let Preview { draft, day: date, is_trading_day, notes } = preview;
        let mut pages = match self.page {
            Some(0) => vec![draft.report.text()],
            _ => draft.report.parts(Format::Text, PAGE_BYTES_MAX),
        };
        let page = Page::of(pages.len(), 1, self.page.filter(|&page| page > 0))?;
        let briefing =
            Briefing { date, is_trading_day, as_of: draft.evidence.as_of, pages: page.count };
        let text = pages.drain(page.rows.clone());
        Ok(Answered::new(briefing, notes.into_iter().chain(text).chain(page.pointer_to_next())))
    }
}

/// 把今天的早报推送到当前用户的渠道，发出后不能撤回。每个交易日只发一次，与定时推送共用，重复调用不会重发。
/// 休市日和已停止推送时不发。只在用户明确要求推送时调用；只想查看请用 get_briefing。
#[derive(Deserialize, JsonSchema)]
pub struct SendBriefing {
    user_id: Option<UserId>,
    /// 可选：你写的市场概况，300 字以内，只能用 get_briefing 里的事实。核对不通过就改发模板的文字
    #[serde(default)]
    market_overview: String,
    /// 可选：你对各标的走势的概括，要求同上。不得含买卖或仓位建议
    #[serde(default)]
    action_advice: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Sent {
    /// 这次发出的消息条数
    sent: usize,
    /// 你写的文字没有被采用的原因，否则为空
    narration_refused: String,
}

impl Command for SendBriefing {
    const NAME: &str = "send_briefing";
    const SCOPE: Scope = Scope::Prefs;
    type Answer = Sent;

    async fn run(self, call: &Call<'_>, app: &App) -> Result<Answered<Sent>> {
        let subject = call.subject(&self.user_id).await?;
        let words =
            Phrasing { market_overview: self.market_overview, action_advice: self.action_advice };
        let voice =
            if words == Phrasing::default() { Voice::Template } else { Voice::Given(&words) };
        let terms = SendOptions { voice, timeout: MARKET_TIMEOUT, time: SENDING_TIME };
        let dispatch =
            app.deliveries.send_now(subject.user()?, DailyReport::Morning, terms).await?;
        let Some(delivery) = dispatch.delivery else {
            return Err(Code::NotSent.because(dispatch.skipped.unwrap_or_default()));
        };
        let status = match (dispatch.sent, delivery.state()) {
            (0, DeliveryState::Sent | DeliveryState::Settled | DeliveryState::Sending) => {
                return Err(Code::AlreadySent.because("今天的早报已经发过，不会重发"));
            }
            (_, DeliveryState::Unknown) => {
                return Err(Code::NotSent
                    .because("不确定早报是否送达，不会自动重发。请先查看群消息，再联系管理员"));
            }
            (_, DeliveryState::Failed | DeliveryState::Expired) => {
                return Err(Code::NotSent.because("推送渠道没有接收早报，请联系管理员"));
            }
            (_, DeliveryState::Pending | DeliveryState::Sending) => "早报已排队，稍后会自动发完。",
            _ => "早报已发送。",
        };
        let narration =
            call.reader.audit(&delivery.key).await?.and_then(|audit| audit.draft.narration);
        let refused = match narration {
            _ if matches!(voice, Voice::Template) => None,
            Some(narration) if narration.output == Some(words.clone().cut_short()) => {
                narration.refused
            }
            _ => Some("今天的早报此前已经写好".to_owned()),
        };
        let lines = [
            Some(status.to_owned()),
            refused.as_ref().map(|why| format!("没有采用你写的文字：{why}")),
        ];
        Ok(Answered::new(
            Sent { sent: dispatch.sent, narration_refused: refused.unwrap_or_default() },
            lines.into_iter().flatten(),
        ))
    }
}
