//! Reading and changing a profile. No tool can set a channel.

use panqian_domain::instrument::Instrument;
use panqian_domain::refusal::{Result, invalid};
use panqian_domain::symbol::Symbol;
use panqian_domain::time::parse_time;
use panqian_domain::user::RiskLevel;
use panqian_messages::profile::Profile;
use panqian_service::App;
use panqian_service::access::subject::Subject;
use panqian_service::access::tokens::Scope;
use panqian_service::access::users::Settings;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fit::fullest;
use super::{Answered, Call, Request, UserId};
use crate::Command;

/// The text names no more positions than this.
const NAMED_MAX: usize = 30;

/// 当前用户的风险等级、自选列表（只有代码；持仓请用组合工具）、推送开关和早报时间。
#[derive(Deserialize, JsonSchema)]
pub struct GetProfile {
    user_id: Option<UserId>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Preferences {
    user_id: String,
    /// 1 保守、2 稳健、3 平衡、4 积极、5 激进
    risk_level: RiskLevel,
    positions: Vec<Symbol>,
    push_enabled: bool,
    /// 早报的发送时间（北京时间）
    preferred_time: String,
    afternoon_report: bool,
    closing_report: bool,
    /// true 表示访客：只有自己的偏好，收不到推送
    guest: bool,
}

impl Request for GetProfile {
    const NAME: &str = "get_profile";
    type Answer = Preferences;

    async fn run(self, call: &Call<'_>) -> Result<Answered<Preferences>> {
        let subject = call.subject(&self.user_id).await?;
        Ok(describe(
            call,
            self.user_id,
            &subject,
            call.reader.profile_of(&subject).await?,
            Vec::new(),
        )
        .await)
    }
}

/// 修改当前用户的风险等级、自选列表、早报时间，或停止、恢复推送。立即生效并长期保存，只改填写了的项。
/// 任何一项有误，整次修改都不生效。只在用户明确要求时调用。不会下单。
#[derive(Deserialize, JsonSchema)]
pub struct SetPreferences {
    user_id: Option<UserId>,
    /// 1 保守、2 稳健、3 平衡、4 积极、5 激进
    risk_level: Option<RiskLevel>,
    /// 用这些代码或名称替换整个自选列表
    positions: Option<Vec<String>>,
    /// 加入自选列表的代码或名称
    #[serde(default)]
    add_positions: Vec<String>,
    /// 移出自选列表的代码或名称
    #[serde(default)]
    remove_positions: Vec<String>,
    /// 早报的发送时间（北京时间），如 08:45
    preferred_time: Option<String>,
    /// off 停止一切推送，on 恢复
    push: Option<Switch>,
    /// 14:30 的尾盘提示：on 或 off
    afternoon_report: Option<Switch>,
    /// 15:40 的收盘简报：on 或 off
    closing_report: Option<Switch>,
}

/// Not a boolean, because Dify turns "off" and "否" into true.
#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Switch {
    On,
    Off,
}

impl Command for SetPreferences {
    const NAME: &str = "set_preferences";
    const SCOPE: Scope = Scope::Prefs;
    type Answer = Preferences;

    async fn run(self, call: &Call<'_>, app: &App) -> Result<Answered<Preferences>> {
        let subject = call.subject(&self.user_id).await?;
        let is_on = |switch: Option<Switch>| switch.map(|switch| switch == Switch::On);
        let settings = Settings {
            risk_level: self.risk_level,
            positions: self.positions,
            add_positions: self.add_positions,
            remove_positions: self.remove_positions,
            push_enabled: is_on(self.push),
            preferred_time: self.preferred_time.as_deref().map(parse_time).transpose()?,
            afternoon_report: is_on(self.afternoon_report),
            closing_report: is_on(self.closing_report),
            ..Settings::default()
        };
        if settings.is_empty() {
            return Err(invalid("没有要修改的内容。可以修改风险等级、自选、早报时间和推送开关"));
        }
        let saved = app.access.change_profile(&subject, settings).await?;
        let notes = std::iter::once("设置已保存。".to_owned()).chain(saved.notes).collect();
        Ok(describe(call, self.user_id, &subject, saved.profile, notes).await)
    }
}

/// An outside id comes back as it was given, and never as the name that it is linked to.
async fn describe(
    call: &Call<'_>,
    given: Option<UserId>,
    subject: &Subject,
    profile: Profile,
    notes: Vec<String>,
) -> Answered<Preferences> {
    let Profile { risk_level, positions, schedule, channels, .. } = &profile;
    let user_id = given.map_or_else(|| profile.user_id.to_string(), |given| given.0);
    let (preferred_time, guest) =
        (schedule.preferred_time.strftime("%H:%M").to_string(), subject.user().is_err());
    let mut named = Vec::new();
    for &symbol in positions.iter().take(NAMED_MAX) {
        named
            .push(Instrument { symbol, name: call.market_view.name(symbol, "").await }.to_string());
    }
    let pushes = match schedule.push_enabled {
        _ if guest => format!(
            "推送：这个对话还没有关联账户，不会收到推送，也不能停止或修改已有的推送。如需关联，请把你的编号 {user_id} 交给管理员。"
        ),
        false => "推送：已停止".to_owned(),
        true if channels.is_empty() => "推送：还没有推送渠道，请联系管理员添加".to_owned(),
        true => format!("推送：每个交易日 {preferred_time}"),
    };
    let preferences = Preferences {
        user_id,
        risk_level: *risk_level,
        positions: positions.clone(),
        push_enabled: schedule.push_enabled,
        preferred_time,
        afternoon_report: schedule.afternoon_report,
        closing_report: schedule.closing_report,
        guest,
    };
    fullest(named.len(), |count| {
        let watched = match positions.len() {
            0 => "未设置".to_owned(),
            all if all > count => format!("{} 等 {all} 只", named[..count].join("、")),
            _ => named.join("、"),
        };
        let lines = [format!("风险等级：{risk_level}"), format!("自选：{watched}"), pushes.clone()];
        Answered::new(preferences.clone(), notes.iter().cloned().chain(lines))
    })
}
