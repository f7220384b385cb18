//! Where messages go. An address is a credential, so no page shows one.

use maud::html;
use panqian_domain::channel::ChannelKind;
use panqian_domain::delivery::Outcome;
use panqian_domain::refusal::Result;

use crate::console::layout::{Page, Tab};
use crate::console::widgets::named;
use crate::console::{Notice, Visit};

pub fn name(kind: ChannelKind) -> &'static str {
    match kind {
        ChannelKind::WeCom => "企业微信群",
        ChannelKind::WeComMarkdown => "企业微信群（Markdown）",
        ChannelKind::ServerChan => "Server酱",
        ChannelKind::PushPlus => "PushPlus",
        ChannelKind::Feishu => "飞书群",
        ChannelKind::DingTalk => "钉钉群",
        ChannelKind::Webhook => "Webhook",
    }
}

pub async fn show(visit: Visit) -> Result<Page> {
    let profile = visit.app.profile(&visit.user).await?;
    let new = html! {
        label {
            span { "类型" }
            select name="kind" {
                @for kind in ChannelKind::ALL { option value=(kind) { (name(kind)) } }
            }
        }
        label {
            span { "Webhook 地址（Server酱、PushPlus 填密钥）" }
            input name="address" required autocomplete="off" autocapitalize="off"
                spellcheck="false" placeholder="https://…";
        }
        label {
            span { "签名密钥（没有开启加签就不填）" }
            input name="secret" autocomplete="off" autocapitalize="off" spellcheck="false";
        }
        button.primary { "添加" }
    };
    let body = html! {
        section.card {
            @for channel in &profile.channels {
                div.row {
                    (named(name(channel.kind), html! { "编号 " (format!("{:.6}", channel.id)) }))
                    (visit.button("/channels/test", &channel.id, "发测试消息"))
                    (visit.guarded_button("/channels/remove", &channel.id, "删除"))
                }
            }
            @if profile.channels.is_empty() { p.empty { "还没有推送渠道，早报和提醒暂时发不出去。" } }
        }
        section.card {
            h2 { "添加渠道" }
            (visit.form("/channels", new))
            p.muted { "地址加密保存，之后不再显示。群里的每个人都能看到发到群里的消息。" }
        }
    };
    Ok(Tab::More.page("推送渠道", body))
}

pub async fn add(visit: Visit) -> Result<Notice> {
    let form = &visit.fields;
    let secret = form.given("secret").map(|secret| format!("#{secret}")).unwrap_or_default();
    let address = format!("{}:{}{secret}", form.text("kind"), form.text("address")).parse()?;
    visit.app.add_channel(&visit.user, &address).await?;
    Ok(Notice::done("已添加。发一条测试消息，确认能收到"))
}

pub async fn remove(visit: Visit) -> Result<Notice> {
    visit.app.remove_channel(&visit.user, visit.fields.text("id")).await?;
    Ok(Notice::done("已删除"))
}

pub async fn test(visit: Visit) -> Result<Notice> {
    let receipt = visit.app.test_channel(&visit.user, visit.fields.text("id")).await?;
    Ok(match receipt.outcome {
        Outcome::Sent => Notice::done("渠道已接收测试消息，请到那边查看"),
        Outcome::Unknown => Notice::failed(format!("不确定是否送达：{}", receipt.reply)),
        Outcome::Retry(_) | Outcome::Failed => {
            Notice::failed(format!("没有发出去：{}", receipt.reply))
        }
    })
}
