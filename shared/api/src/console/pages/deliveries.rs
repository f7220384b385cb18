//! What was sent, what it was written from, and what to do about what did not arrive.

use std::time::Duration;

use maud::{Markup, html};
use panqian_domain::refusal::{Result, invalid};
use panqian_domain::time::{Date, add_days, parse_date, weekday_name};
use panqian_messages::delivery::{
    Delivery, DeliveryEvent, DeliveryKey, DeliveryState, PostOutcome, Recipient,
};
use panqian_messages::profile::Profile;
use panqian_messages::report::{ReportKind, quote_line};
use panqian_service::briefing::narration::Voice;
use panqian_service::delivery::{Remedy, SendOptions};
use panqian_service::market_view::MARKET_TIMEOUT;
use panqian_service::outbox::MessageRecord;

use super::briefing;
use crate::console::layout::{Page, Tab};
use crate::console::widgets::{Tone, badge, chip, joined, named};
use crate::console::{Notice, Visit};

const ROWS_MAX: usize = 200;
/// Within the gateway's 30 seconds. What is left then goes out with the next tick.
const RETRY_TERMS: SendOptions =
    SendOptions { voice: Voice::Template, timeout: MARKET_TIMEOUT, time: Duration::from_secs(25) };

pub fn link(visit: &Visit, key: &DeliveryKey) -> String {
    visit.link_about(&key.user, "/delivery", &[("day", &key.day), ("kind", &key.kind)])
}

pub async fn list(visit: Visit) -> Result<Page> {
    let today = visit.app.clock.now().date();
    let day = visit.fields.given("day").map_or(Ok(today), parse_date)?;
    let mut deliveries = visit.app.deliveries.deliveries(day).await?;
    deliveries.retain(|delivery| visit.covers(&delivery.key.user));
    deliveries.sort_by_key(|delivery| std::cmp::Reverse(delivery.state()));
    let last = add_days(day, 2).min(today).max(day);
    let label = |day: Date| {
        html! {
            (day.strftime("%m-%d")) br; small { @if day == today { "今天" } @else { (weekday_name(day)) } }
        }
    };
    let body = html! {
        section.card {
            div.chips {
                @for near in (-4..=0).map(|back| add_days(last, back)) {
                    (chip(&visit.link("/deliveries", &[("day", &near)]), near == day, label(near)))
                }
            }
            div {
                @for delivery @ Delivery { key, recipients, .. } in deliveries.iter().take(ROWS_MAX) {
                    a.row.link href=(link(&visit, key)) {
                        (named(title(&key.kind), html! {
                            (key.user)
                            @if !recipients.is_empty() {
                                " · " (joined(recipients.iter().map(|recipient| &recipient.channel_name)))
                            }
                        }))
                        (state(delivery.state()))
                    }
                }
            }
            @if deliveries.is_empty() { p.empty { (day) " 没有推送记录。" } }
            @if deliveries.len() > ROWS_MAX {
                p.muted { "共 " (deliveries.len()) " 条，只列出前 " (ROWS_MAX) " 条，有问题的在前。" }
            }
        }
        (visit.search("/deliveries", html! {
            input type="date" name="day" value=(day) max=(today) aria-label="日期"; button { "查看" }
        }))
    };
    Ok(Tab::More.page("推送记录", body))
}

pub async fn show(visit: Visit) -> Result<Page> {
    let key = key_of(&visit)?;
    let (delivery, audit, profile) = futures::try_join!(
        visit.app.deliveries.delivery(&key),
        visit.app.deliveries.audit(&key),
        visit.app.access.profile(&key.user)
    )?;
    let grounds = audit.as_ref().filter(|_| !matches!(key.kind, ReportKind::Notice(_)));
    let body = html! {
        p.lead { (key.day) " " (weekday_name(key.day)) " · " (key.user) " " (state(delivery.state())) }
        @if delivery.recipients.is_empty() {
            section.card {
                p { "到 " (delivery.deadline.to_minute()) " 仍未生成，没有发送。" }
                @if delivery.state().needs_a_person() { (remedies(&visit, &delivery, None, &profile)) }
            }
        }
        @for recipient in &delivery.recipients {
            section.card {
                div.heading {
                    h2 {
                        (recipient.channel_name)
                        @if profile.channel(&recipient.channel_id).is_none() { "（已删除）" }
                    }
                    (state(recipient.state()))
                }
                (attempts(recipient, audit.as_ref()))
                @if recipient.parts.iter().any(|part| part.state == DeliveryState::Pending) {
                    p.muted { "在 " (delivery.deadline.to_minute()) " 之前会自动重试。" }
                }
                @if recipient.state().needs_a_person() { (remedies(&visit, &delivery, Some(recipient), &profile)) }
            }
        }
        @if let Some(MessageRecord { written_at, draft, .. }) = grounds {
            section.card {
                h2 { "依据" }
                p.muted {
                    "写于 " (written_at.to_minute()) "，数据截至 " (draft.evidence.as_of) "。以下是当时保存的数值，不随行情更新。"
                }
                @for quote in &draft.evidence.quotes { p { (quote.name) " " (quote_line(quote)) } }
                @if let Some(narration) = &draft.narration {
                    p.muted {
                        @match &narration.refused {
                            Some(why) => { "模型写的文字没有采用：" (why) }
                            None => "模型写的文字通过了核对。",
                        }
                    }
                }
            }
            (briefing::evidence(&visit, &draft.evidence))
        }
    };
    Ok(Tab::More.page(title(&key.kind), body))
}

pub async fn remedy(visit: Visit) -> Result<Notice> {
    let remedy = match visit.fields.text("remedy") {
        "missing" => Remedy::SendMissing,
        "unknown" => Remedy::SendUnknownToo,
        "settle" => Remedy::Settle,
        _ => return Err(invalid("请选择怎么处理")),
    };
    let channel = visit.fields.given("channel").map(str::parse).transpose()?;
    let dispatch = visit
        .app
        .deliveries
        .remedy(&key_of(&visit)?, channel.as_ref(), remedy, RETRY_TERMS)
        .await?;
    let has = |is: fn(DeliveryState) -> bool| {
        dispatch.delivery.iter().flat_map(Delivery::parts).any(|part| is(part.state))
    };
    Ok(match dispatch.sent {
        _ if remedy == Remedy::Settle => Notice::done("已标记为处理完毕"),
        0 if has(DeliveryState::is_open) => Notice::failed("这次没有发出消息，稍后会自动重试"),
        0 if has(DeliveryState::needs_a_person) => {
            Notice::failed("这次没有发出消息，请看下面渠道的答复")
        }
        0 => Notice::done("没有发出消息：已经没有要补发的了"),
        sent => Notice::done(format!("已补发 {sent} 条")),
    })
}

fn key_of(visit: &Visit) -> Result<DeliveryKey> {
    let day = parse_date(visit.fields.text("day"))?;
    Ok(DeliveryKey { day, user: visit.user.clone(), kind: visit.fields.parse("kind")? })
}

/// For one recipient, or for a report that was never written.
fn remedies(
    visit: &Visit,
    delivery: &Delivery,
    recipient: Option<&Recipient>,
    profile: &Profile,
) -> Markup {
    let is_unknown = recipient.is_some_and(|recipient| recipient.state() == DeliveryState::Unknown);
    let resend = resend_label(visit, delivery, recipient, profile);
    let controls = html! {
        input type="hidden" name="day" value=(delivery.key.day);
        input type="hidden" name="kind" value=(delivery.key.kind);
        @if let Some(recipient) = recipient { input type="hidden" name="channel" value=(recipient.channel_name); }
        div.pair {
            button name="remedy" value="settle" { "不用补发" }
            @if let Ok(label) = &resend {
                button.primary name="remedy" value=(if is_unknown { "unknown" } else { "missing" }) {
                    @if is_unknown { "没收到，" } (label)
                }
            }
        }
    };
    html! {
        p {
            @if is_unknown { "这条消息可能已经送达，请先到那边看一眼。" } @else { "这条消息没有送达。" }
            @if let Err(why_not) = resend { (why_not) }
        }
        (visit.form("/delivery", controls))
    }
}

/// What the button would do, or why there is none.
fn resend_label(
    visit: &Visit,
    delivery: &Delivery,
    recipient: Option<&Recipient>,
    profile: &Profile,
) -> Result<String, &'static str> {
    if !profile.wants(&delivery.key.kind) {
        return Err("推送已关闭或提醒已删除，不能补发。");
    }
    if recipient.is_none() && delivery.key.day != visit.app.clock.now().date() {
        return Err("当天已过，不能再补写。");
    }
    if recipient.is_some_and(|recipient| profile.channel(&recipient.channel_id).is_some()) {
        return Ok("补发".to_owned());
    }
    let is_recipient =
        |id: &str| delivery.recipients.iter().any(|recipient| recipient.channel_id == id);
    let new: Vec<_> =
        profile.channels.iter().filter(|channel| !is_recipient(&channel.id)).collect();
    if new.is_empty() {
        return Err("添加新的渠道之后，可以补发到那里。");
    }
    Ok(format!("补发到{}", joined(new.iter().map(|channel| &channel.name))))
}

fn attempts(recipient: &Recipient, audit: Option<&MessageRecord>) -> Markup {
    let texts = audit.and_then(|audit| audit.texts.get(&recipient.channel_id));
    html! {
        @for (index, part) in recipient.parts.iter().enumerate() {
            @if recipient.parts.len() > 1 {
                div.heading { h3 { "第 " (index + 1) "/" (recipient.parts.len()) " 条" } (state(part.state)) }
            }
            @for entry in &part.log {
                p.muted { (entry.at.to_minute()) " " (happening(&entry.event)) }
            }
            @if let Some(text) = texts.and_then(|text| text.parts.get(index)) {
                details { summary { "消息原文" } pre { (text) } }
            }
        }
    }
}

fn happening(event: &DeliveryEvent) -> String {
    match event {
        DeliveryEvent::Posted { outcome: PostOutcome::Sent, reply, .. } => {
            format!("渠道已接收（{reply}）")
        }
        DeliveryEvent::Posted { outcome: PostOutcome::Retry(_), reply, .. } => {
            format!("未发出（{reply}）")
        }
        DeliveryEvent::Posted { outcome: PostOutcome::Failed, reply, .. } => {
            format!("被拒绝（{reply}）")
        }
        DeliveryEvent::Posted { outcome: PostOutcome::Unknown, reply, .. } => {
            format!("结果不明（{reply}）")
        }
        DeliveryEvent::Reopened => "有人要求补发".to_owned(),
        DeliveryEvent::Settled => "标记为处理完毕".to_owned(),
    }
}

fn title(kind: &ReportKind) -> String {
    match kind {
        ReportKind::Daily(session) => session.title().to_owned(),
        ReportKind::Alert(id) => format!("{} 的提醒", id.split('-').next().unwrap_or_default()),
        ReportKind::Notice(_) => "通知".to_owned(),
    }
}

fn state(state: DeliveryState) -> Markup {
    match state {
        DeliveryState::Sent => badge(Tone::Good, "已发送"),
        DeliveryState::Cancelled => badge(Tone::Quiet, "已取消"),
        DeliveryState::Settled => badge(Tone::Quiet, "已处理"),
        DeliveryState::Pending => badge(Tone::Warn, "待发送"),
        DeliveryState::Sending => badge(Tone::Warn, "发送中"),
        DeliveryState::Expired => badge(Tone::Bad, "过时未发"),
        DeliveryState::Failed => badge(Tone::Bad, "发送失败"),
        DeliveryState::Unknown => badge(Tone::Bad, "不确定是否送达"),
    }
}
