//! Alerts on a price, a day's move or a change of signal.

use maud::html;
use panqian_domain::refusal::{Result, invalid};
use panqian_domain::text::narrow;
use panqian_messages::alert::ALERTS_A_DAY_MAX;
use panqian_service::access::tokens::Caller;
use panqian_service::market_view::MARKET_TIMEOUT;
use serde_json::json;

use super::symbol;
use crate::console::layout::{Page, Tab};
use crate::console::widgets::named;
use crate::console::{Notice, Visit};

const CONDITIONS: [(&str, &str); 4] = [
    ("above", "价格涨到"),
    ("below", "价格跌到"),
    ("move", "当日涨跌幅达到（%）"),
    ("signal", "信号方向改变"),
];

pub async fn show(visit: Visit) -> Result<Page> {
    let (profile, market_view) = futures::try_join!(
        visit.app.access.profile(&visit.user),
        visit.app.markets.view(MARKET_TIMEOUT)
    )?;
    let mut alerts = Vec::new();
    for alert in &profile.alerts {
        alerts.push((alert, market_view.name(alert.symbol, "").await));
    }
    let new = html! {
        label { span { "代码或名称" } input name="symbol" required value=(visit.fields.text("symbol")); }
        label {
            span { "条件" }
            select name="condition" {
                @for (value, label) in CONDITIONS { option value=(value) { (label) } }
            }
        }
        label { span { "价格或百分数（信号提醒不用填）" } input name="value" inputmode="decimal"; }
        button.primary { "添加" }
    };
    let body = html! {
        @if !profile.takes_pushes() { p.notice.warn { "推送已关闭或没有推送渠道，提醒暂时发不出去。" } }
        section.card {
            @for (alert, name) in &alerts {
                div.row {
                    (named(symbol::title(name, alert.symbol), html! { (alert.symbol) " · " (alert) }))
                    (visit.button("/alerts/remove", alert.id(), "删除"))
                }
            }
            @if alerts.is_empty() { p.empty { "还没有提醒。" } }
        }
        section.card {
            h2 { "添加提醒" }
            (visit.form("/alerts", new))
            p.muted { "每条每天最多一次，每人每天最多 " (ALERTS_A_DAY_MAX) " 条。提醒不会下单。" }
        }
    };
    Ok(Tab::More.page("提醒", body))
}

/// Through the tool, which checks that the instrument has prices to watch.
pub async fn add(visit: Visit) -> Result<Notice> {
    let (form, condition) = (&visit.fields, visit.fields.text("condition"));
    let value = narrow(form.text("value"))
        .trim_end_matches('%')
        .parse::<f64>()
        .ok()
        .filter(|value| *value > 0.0);
    if value.is_none() && condition != "signal" {
        return Err(invalid("请填写大于 0 的价格或百分数"));
    }
    let arguments = json!({"action": "add", "symbol": form.text("symbol"), "condition": condition, "value": value});
    let caller = Caller::operator(Some(visit.user.clone()));
    let result = panqian_tools::call(
        &visit.app,
        &caller,
        "set_alert",
        arguments.as_object().cloned().unwrap_or_default(),
    )
    .await?;
    result.refusal.map_or(Ok(Notice::done("已添加").on(visit.to("/alerts"))), Err)
}

pub async fn remove(visit: Visit) -> Result<Notice> {
    visit.app.deliveries.remove_alert(&visit.user, visit.fields.text("id")).await?;
    Ok(Notice::done("已删除"))
}
