//! Where a user is signed in.

use maud::html;
use panqian_domain::refusal::Result;

use crate::console::layout::{Page, Tab};
use crate::console::widgets::{Tone, badge, named};
use crate::console::{Notice, Visit};

pub async fn show(visit: Visit) -> Result<Page> {
    let sessions = visit.app.access.sessions(Some(&visit.user)).await?;
    let body = html! {
        p.lead { "看到不认识的设备，请让它退出。退出立即生效。" }
        section.card {
            @for session in &sessions {
                div.row {
                    (named(
                        html! {
                            (session.device.as_deref().unwrap_or("还没有用过的登录链接"))
                            @if session.id == visit.person.session_id() {
                                " " (badge(Tone::Good, "本机"))
                            }
                        },
                        html! {
                            (session.started_at.to_minute()) " 起，" (session.expires_at.to_minute()) " 止"
                        },
                    ))
                    (visit.button("/sessions/end", &session.id, if session.device.is_some() {
                        "退出"
                    } else { "作废" }))
                }
            }
            @if sessions.is_empty() { p.empty { "没有在任何设备上登录。" } }
        }
    };
    Ok(Tab::More.page("登录设备", body))
}

pub async fn end(visit: Visit) -> Result<Notice> {
    visit.app.access.end_session(&visit.user, visit.fields.text("id")).await?;
    Ok(Notice::done("已退出"))
}
