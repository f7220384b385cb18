//! The menu, and the owner's way to each member's pages.

use maud::{Markup, html};
use panqian_domain::refusal::{Code, Result};

use crate::console::Visit;
use crate::console::layout::{Page, Tab};
use crate::console::widgets::named;

const MEMBERS_MAX: usize = 200;

pub async fn show(visit: Visit) -> Result<Page> {
    let profile = visit.app.access.profile(&visit.user).await?;
    let entry = |path, name, detail: &str| -> Markup {
        html! { a.row.link href=(visit.to(path)) { (named(name, detail)) } }
    };
    let counted = |count, unit| {
        if count == 0 { "还没有设置".to_owned() } else { format!("{count} {unit}") }
    };
    let pushes = match profile.schedule.push_enabled {
        true => format!("早报 {}", profile.schedule.preferred_time.strftime("%H:%M")),
        false => "推送已关闭".to_owned(),
    };
    let body = html! {
        p.lead { (visit.person.user()) " · " @if visit.person.is_owner() { "管理员" } @else { "成员" } }
        nav.card {
            (entry("/preferences", "偏好与自选", &format!("{pushes} · 自选 {} 只", profile.positions.len())))
            (entry("/channels", "推送渠道", &counted(profile.channels.len(), "个")))
            (entry("/alerts", "提醒", &counted(profile.alerts.len(), "条")))
        }
        nav.card {
            (entry("/deliveries", "推送记录", "发了什么，依据是什么，是否送达"))
            (entry("/reconcile", "对账", "每晚核对漏发、重发和数字"))
        }
        nav.card {
            (entry("/switches", "紧急开关", "暂停交易、撤单、清仓、断开"))
            (entry("/tokens", "令牌", "智能体能做什么，做过什么"))
            (entry("/sessions", "登录设备", "查看和退出"))
            @if visit.person.is_owner() { (entry("/members", "成员", "查看每个人的页面")) }
        }
    };
    Ok(Tab::More.page("我的", body))
}

pub async fn members(visit: Visit) -> Result<Page> {
    if !visit.person.is_owner() {
        return Err(Code::Forbidden.because("只有管理员可以查看成员"));
    }
    let mut profiles = visit.app.access.profiles().await?;
    profiles.retain(|profile| profile.user_id.to_string().contains(visit.fields.text("q")));
    let body = html! {
        (visit.search("/members", html! {
            input type="search" name="q" value=(visit.fields.text("q")) aria-label="名字" placeholder="名字";
            button { "查找" }
        }))
        section.card {
            @for profile in profiles.iter().take(MEMBERS_MAX) {
                a.row.link href=(visit.link_about(&profile.user_id, "", &[])) {
                    (named(profile.user_id.to_string(), html! {
                        "自选 " (profile.positions.len()) " 只 · 渠道 " (profile.channels.len()) " 个"
                    }))
                }
            }
            p.muted {
                "共 " (profiles.len()) " 人"
                @if profiles.len() > MEMBERS_MAX { "，只列出前 " (MEMBERS_MAX) " 人" }
                "。用 " code { "panqian user set 名字" } " 添加成员。"
            }
        }
    };
    Ok(Tab::More.page("成员", body))
}
