//! Risk level, the hours of the reports, and the instruments that they cover.

use maud::html;
use panqian_domain::refusal::{Result, invalid};
use panqian_domain::time::parse_time;
use panqian_domain::user::RiskLevel;
use panqian_service::access::subject::Subject;
use panqian_service::access::users::Settings;
use panqian_service::market_view::MARKET_TIMEOUT;
use panqian_tools::symbol_list;

use super::symbol;
use crate::console::layout::{Page, Tab};
use crate::console::widgets::{named, toggle};
use crate::console::{Notice, Visit};

pub async fn show(visit: Visit) -> Result<Page> {
    let (profile, market_view) = futures::try_join!(
        visit.app.access.profile(&visit.user),
        visit.app.markets.view(MARKET_TIMEOUT)
    )?;
    let schedule = profile.schedule;
    let mut watched = Vec::new();
    for &symbol in &profile.positions {
        watched.push((symbol, market_view.name(symbol, "").await));
    }
    let settings = html! {
        label.row {
            (named("风险等级", "供对话助手参考，不改变评分"))
            select name="risk" {
                @for level in (1..=5).flat_map(RiskLevel::try_from) {
                    option value=(u8::from(level)) selected[level == profile.risk_level] { (level) }
                }
            }
        }
        label.row {
            (named("早报时间", "交易日，北京时间"))
            input type="time" name="time" required value=(schedule.preferred_time.strftime("%H:%M"));
        }
        (toggle("push", schedule.push_enabled, "接收推送", "关闭后，报告和提醒都不再发送，委托消息照发"))
        (toggle("afternoon", schedule.afternoon_report, "尾盘提示", "14:30，赶在场外基金截止之前"))
        (toggle("closing", schedule.closing_report, "收盘简报", "15:40"))
        button.primary { "保存" }
    };
    let body = html! {
        section.card { (visit.form("/preferences", settings)) }
        section.card {
            h2 { "自选" }
            (visit.form("/watch", html! {
                div.inline {
                    input name="id" required aria-label="代码或名称" placeholder="代码或名称，可用逗号分隔";
                    button { "添加" }
                }
            }))
            div {
                @for (symbol, name) in &watched {
                    div.row {
                        (named(symbol::title(name, symbol), symbol.to_string()))
                        (visit.button("/unwatch", symbol, "移除"))
                    }
                }
            }
        }
    };
    Ok(Tab::More.page("偏好与自选", body))
}

pub async fn save(visit: Visit) -> Result<Notice> {
    let form = &visit.fields;
    let level = |text: &str| RiskLevel::try_from(text.parse().unwrap_or(0_u8));
    let switch = |name| form.changed(name).map(|ticked| !ticked.is_empty());
    let settings = Settings {
        risk_level: form.changed("risk").map(level).transpose()?,
        preferred_time: form.changed("time").map(parse_time).transpose()?,
        push_enabled: switch("push"),
        afternoon_report: switch("afternoon"),
        closing_report: switch("closing"),
        ..Settings::default()
    };
    change(&visit, settings, "已保存").await
}

pub async fn watch(visit: Visit) -> Result<Notice> {
    let add_positions = symbol_list(visit.fields.text("id"));
    if add_positions.is_empty() {
        return Err(invalid("请填写代码或名称"));
    }
    change(&visit, Settings { add_positions, ..Settings::default() }, "已加入自选").await
}

pub async fn unwatch(visit: Visit) -> Result<Notice> {
    let remove_positions = vec![visit.fields.text("id").to_owned()];
    change(&visit, Settings { remove_positions, ..Settings::default() }, "已移出自选").await
}

async fn change(visit: &Visit, settings: Settings, done: &str) -> Result<Notice> {
    let saved =
        visit.app.access.change_profile(&Subject::User(visit.user.clone()), settings).await?;
    Ok(Notice::done([vec![done.to_owned()], saved.notes].concat().join("\n")))
}
