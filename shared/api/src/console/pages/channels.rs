//! Where messages go. An address is a credential, so no page shows one.

use maud::{Markup, html};
use panqian_domain::refusal::Result;
use panqian_messages::channel::{Channel, ChannelKind};
use panqian_messages::delivery::PostOutcome;
use panqian_messages::report::Format;
use panqian_service::access::users::{Amounts, ChannelSettings, NewChannel};

use crate::console::layout::{Page, Tab};
use crate::console::widgets::named;
use crate::console::{Notice, Visit};

pub async fn show(visit: Visit) -> Result<Page> {
    let profile = visit.app.access.profile(&visit.user).await?;
    let by_key = ChannelKind::ALL.into_iter().filter(|kind| kind.takes_key());
    let by_key: Vec<_> = by_key.map(ChannelKind::label).collect();
    let new = html! {
        label {
            span { "类型" }
            select name="kind" {
                @for kind in ChannelKind::ALL { option value=(kind) { (kind.label()) @if kind.format() == Format::Markdown { "（Markdown）" } } }
            }
        }
        label {
            span { "Webhook 地址（" (by_key.join("、")) " 填密钥）" }
            input name="address" required autocomplete="off" autocapitalize="off"
                spellcheck="false" placeholder="https://…";
        }
        label {
            span { "签名密钥（没有开启加签就不填）" }
            input name="secret" autocomplete="off" autocapitalize="off" spellcheck="false";
        }
        label {
            span { "给它起个名字（可不填）" }
            input name="name" placeholder="如：家庭群";
        }
        button.primary { "添加" }
    };
    let body = html! {
        @for channel in &profile.channels { (card(&visit, channel)) }
        @if profile.channels.is_empty() { p.card.empty { "还没有推送渠道，早报和提醒暂时发不出去。" } }
        section.card {
            h2 { "添加渠道" }
            (visit.form("/channels", new))
            p.muted { "地址加密保存，之后不再显示。新渠道不显示金额和数量，确定只有自己能看到，再打开。" }
        }
    };
    Ok(Tab::More.page("推送渠道", body))
}

fn card(visit: &Visit, channel: &Channel) -> Markup {
    let name = &channel.name;
    html! {
        section.card {
            div.row {
                (named(name.to_string(), channel.kind.label()))
                (visit.button("/channels/test", name, "发测试消息"))
                (visit.guarded_button("/channels/remove", name, "删除"))
            }
            div.row {
                @if channel.shows_amounts {
                    (named("显示金额", "能看到这个渠道的人，都能看到总资产和委托的数量、金额"))
                    (visit.button("/channels/hide-amounts", name, "关闭"))
                } @else {
                    (named("不显示金额", "早报只有比例，委托消息只有编号和链接"))
                    (visit.guarded_button("/channels/show-amounts", name, "打开"))
                }
            }
        }
    }
}

pub async fn add(visit: Visit) -> Result<Notice> {
    let form = &visit.fields;
    let secret = form.given("secret").map(|secret| format!("#{secret}")).unwrap_or_default();
    let address = format!("{}:{}{secret}", form.text("kind"), form.text("address")).parse()?;
    let name = form.given("name").map(str::parse).transpose()?;
    let adding = ChannelSettings::adding(vec![NewChannel { name, address }]);
    visit.app.access.change_channels(&visit.user, adding).await?;
    Ok(Notice::done("已添加。发一条测试消息，确认能收到"))
}

pub async fn remove(visit: Visit) -> Result<Notice> {
    let removal = ChannelSettings { remove: vec![visit.fields.parse("id")?], ..Default::default() };
    visit.app.access.change_channels(&visit.user, removal).await?;
    Ok(Notice::done("已删除"))
}

pub async fn show_amounts(visit: Visit) -> Result<Notice> {
    switch_amounts(&visit, true).await?;
    Ok(Notice::done("这个渠道以后会显示金额和数量"))
}

pub async fn hide_amounts(visit: Visit) -> Result<Notice> {
    switch_amounts(&visit, false).await?;
    Ok(Notice::done("这个渠道不再显示金额和数量"))
}

async fn switch_amounts(visit: &Visit, are_on: bool) -> Result<()> {
    let amounts = vec![Amounts { channel: Some(visit.fields.parse("id")?), are_on }];
    visit
        .app
        .access
        .change_channels(&visit.user, ChannelSettings { amounts, ..Default::default() })
        .await
}

pub async fn test(visit: Visit) -> Result<Notice> {
    let receipt = visit.app.access.test_channel(&visit.user, &visit.fields.parse("id")?).await?;
    Ok(match receipt.outcome {
        PostOutcome::Sent => Notice::done("渠道已接收测试消息，请到那边查看"),
        PostOutcome::Unknown => Notice::failed(format!("不确定是否送达：{}", receipt.reply)),
        PostOutcome::Retry(_) | PostOutcome::Failed => {
            Notice::failed(format!("没有发出去：{}", receipt.reply))
        }
    })
}
