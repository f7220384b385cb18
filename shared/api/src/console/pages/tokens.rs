//! Agent tokens and their use. A token is made at the CLI, and can be revoked here.

use futures::future::try_join_all;
use maud::{Markup, html};
use panqian_domain::refusal::{Code, Result};
use panqian_service::access::calls::{CALL_DAYS, Usage};
use panqian_service::access::tokens::{Scope, Token};

use crate::console::layout::{Page, Tab};
use crate::console::widgets::{Tone, badge, confirmation, fact, joined, named};
use crate::console::{Notice, Visit};

const TOKENS_MAX: usize = 50;
const CALLS_MAX: usize = 50;

pub async fn list(visit: Visit) -> Result<Page> {
    let mut tokens = visit.app.access.tokens_for(&visit.person).await?;
    tokens.retain(|token| visit.covers(&token.grant.user));
    tokens.sort_by_key(|token| !token.is_valid(visit.app.clock.now()));
    let usages =
        try_join_all(tokens.iter().take(TOKENS_MAX).map(|token| visit.app.access.usage(token)))
            .await?;
    let body = html! {
        p.lead { "智能体凭令牌调用工具。任何令牌都不能批准委托，也不能登录这里。" }
        section.card {
            @for (token, usage) in tokens.iter().zip(&usages) {
                a.row.link href=(visit.link("/token", &[("id", &token.grant.name)])) {
                    (named(token.grant.name.to_string(), html! {
                        (token.grant.user) " · " (scopes(token)) br; (use_of(usage))
                    }))
                    (standing(&visit, token))
                }
            }
            @if tokens.is_empty() { p.empty { "还没有令牌。管理员可以用 " code { "panqian token create" } " 创建。" } }
            @if tokens.len() > TOKENS_MAX { p.muted { "共 " (tokens.len()) " 个，其余请从成员的页面查看。" } }
        }
    };
    Ok(Tab::More.page("令牌", body))
}

pub async fn show(visit: Visit) -> Result<Page> {
    let token = named_token(&visit).await?;
    let (grant, calls) =
        (&token.grant, visit.app.access.calls_for(&visit.person, &token, CALLS_MAX).await?);
    let body = html! {
        section.card {
            dl.facts {
                (fact("状态", standing(&visit, &token)))
                (fact("属于", html! { (grant.user) @if grant.delegate { "（委托令牌，代多人调用）" } }))
                (fact("权限", scopes(&token)))
                (fact("创建于", token.created_at.to_minute().to_string()))
                (fact("到期", grant.expires_at.map_or("不过期".to_owned(), |at| at.to_minute().to_string())))
                (fact("频率上限", format!("每分钟 {} 次", grant.calls_a_minute)))
            }
            details { summary { "可用的 " (grant.allow.len()) " 个工具" } p.muted { (joined(&grant.allow)) } }
            @if token.is_valid(visit.app.clock.now()) {
                (visit.form("/token/revoke", html! {
                    (confirmation("撤销立即生效，不能恢复"))
                    button.danger name="id" value=(grant.name) { "撤销令牌" }
                }))
            }
        }
        section.card {
            h2 { "最近的调用" }
            @for call in &calls {
                div.row {
                    (named(if call.tool.is_empty() { "未知工具" } else { &call.tool }, html! {
                        (call.at.to_minute()) " · " (call.took.as_millis()) " 毫秒"
                        @if let Some(subject) = call.subject.as_ref().filter(|_| grant.delegate) {
                            " · " (subject)
                        }
                        @if call.arguments.len() > "{}".len() { br; (call.arguments) }
                    }))
                    (call.error_code.map_or(badge(Tone::Quiet, "成功"), |code| badge(Tone::Bad, code.to_string())))
                }
            }
            @if calls.is_empty() { p.empty { "近 " (CALL_DAYS) " 天没有调用。" } }
        }
    };
    Ok(Tab::More.page(format!("令牌 {}", grant.name), body))
}

pub async fn revoke(visit: Visit) -> Result<Notice> {
    let token = named_token(&visit).await?;
    visit.fields.check_confirmed()?;
    visit.app.access.revoke_token(&token.grant.name).await?;
    Ok(Notice::done("已撤销"))
}

async fn named_token(visit: &Visit) -> Result<Token> {
    let name = visit.fields.parse("id")?;
    let mut tokens = visit.app.access.tokens_for(&visit.person).await?.into_iter();
    tokens
        .find(|token| token.grant.name == name)
        .ok_or_else(|| Code::NotFound.because("没有这个令牌"))
}

fn scopes(token: &Token) -> String {
    joined(token.grant.scopes.iter().map(|scope| match scope {
        Scope::Read => "读取",
        Scope::Prefs => "改偏好",
        Scope::Compute => "回测",
        Scope::Paper => "模拟交易",
        Scope::Live => "实盘交易",
    }))
}

fn standing(visit: &Visit, token: &Token) -> Markup {
    match token.revoked_at {
        Some(_) => badge(Tone::Quiet, "已撤销"),
        None if token.is_valid(visit.app.clock.now()) => badge(Tone::Good, "有效"),
        None => badge(Tone::Quiet, "已过期"),
    }
}

fn use_of(usage: &Usage) -> String {
    let Usage { last_used, recent_calls, recent_errors, over_rate, .. } = usage;
    let Some(at) = last_used else { return format!("近 {CALL_DAYS} 天没有用过") };
    let mut text = format!("{} 用过，近 {recent_calls} 次失败 {recent_errors} 次", at.to_minute());
    if *over_rate > 0 {
        text += &format!("，超过频率被拒 {over_rate} 次");
    }
    text
}
