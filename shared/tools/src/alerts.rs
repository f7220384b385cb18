//! Adding, listing and removing alerts.

use panqian_domain::instrument::Instrument;
use panqian_domain::money::Price;
use panqian_domain::refusal::{Result, invalid};
use panqian_messages::alert::Condition;
use panqian_service::App;
use panqian_service::access::tokens::Scope;
use rust_decimal::Decimal;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fit::Page;
use super::{Answered, Call, UserId};
use crate::Command;

const PAGE_SIZE: usize = 15;

/// 添加、查看或删除当前用户的提醒，之后会推送到其渠道，直到删除为止。
/// 价格提醒在价格越过设定值的当天发出，信号提醒在收盘后发出。每条每天最多一次，每人每天最多 10 条。
/// 不会下单。
#[derive(Deserialize, JsonSchema)]
pub struct SetAlert {
    user_id: Option<UserId>,
    /// add 添加、list 查看、remove 删除
    action: Action,
    /// add 时必填：交易所股票、基金或指数的代码或名称
    symbol: Option<String>,
    /// add 时必填：above 涨到、below 跌到、move 当日涨跌幅达到、signal 信号方向改变
    condition: Option<Trigger>,
    /// above 和 below 填价格；move 填百分数，5 表示 5%
    value: Option<Price>,
    /// remove 时必填，取自 alerts 列表
    alert_id: Option<String>,
    /// list 的页码，默认第 1 页
    page: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Add,
    List,
    Remove,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Trigger {
    Above,
    Below,
    Move,
    Signal,
}

#[derive(Serialize, JsonSchema)]
pub struct Alerts {
    /// 现有提醒中的一页，新的在前
    alerts: Vec<Listed>,
    total: usize,
}

#[derive(Serialize, JsonSchema)]
struct Listed {
    alert_id: String,
    #[serde(flatten)]
    instrument: Instrument,
    condition: String,
}

impl Command for SetAlert {
    const NAME: &str = "set_alert";
    const SCOPE: Scope = Scope::Prefs;
    type Answer = Alerts;

    async fn run(self, call: &Call<'_>, app: &App) -> Result<Answered<Alerts>> {
        let profile = call.reader.profile(call.subject(&self.user_id).await?.user()?).await?;
        let (user, mut notes) = (&profile.user_id, Vec::new());
        let page = self.page.filter(|_| matches!(self.action, Action::List));
        let mut alerts = match self.action {
            Action::Add => {
                let condition = self.condition()?;
                let typed = needed(self.symbol.as_deref(), "symbol")?;
                let resolved = call.market_view.resolve_known(typed).await?;
                notes.extend(resolved.note());
                app.deliveries.add_alert(user, resolved.instrument.symbol, condition).await?
            }
            Action::List => profile.alerts.clone(),
            Action::Remove => {
                app.deliveries
                    .remove_alert(user, needed(self.alert_id.as_deref(), "alert_id")?)
                    .await?
            }
        };
        alerts.reverse();
        let (total, page) = (alerts.len(), Page::of(alerts.len(), PAGE_SIZE, page)?);
        let (mut lines, mut listed) = (vec![format!("现有 {total} 条提醒")], Vec::new());
        for alert in &alerts[page.rows.clone()] {
            let instrument = Instrument {
                symbol: alert.symbol,
                name: call.market_view.name(alert.symbol, "").await,
            };
            lines.push(format!("{instrument}：{alert}（{}）", alert.id()));
            listed.push(Listed { alert_id: alert.id(), instrument, condition: alert.to_string() });
        }
        notes.extend(
            (!profile.takes_pushes())
                .then(|| "推送已关闭或没有推送渠道，提醒暂时发不出去".to_owned()),
        );
        Ok(Answered::new(
            Alerts { alerts: listed, total },
            lines.into_iter().chain(page.pointer_to_next()).chain(notes),
        ))
    }
}

impl SetAlert {
    fn condition(&self) -> Result<Condition> {
        let value = || needed(self.value, "value");
        Ok(match needed(self.condition.as_ref(), "condition")? {
            Trigger::Above => Condition::Above(value()?),
            Trigger::Below => Condition::Below(value()?),
            Trigger::Move => match value()?.decimal() {
                percent if (Decimal::new(1, 1)..=Decimal::from(30)).contains(&percent) => {
                    Condition::Move(percent)
                }
                _ => return Err(invalid("move 的 value 是百分数，应在 0.1 至 30 之间，5 表示 5%")),
            },
            Trigger::Signal => Condition::SignalChange,
        })
    }
}

fn needed<T>(argument: Option<T>, name: &str) -> Result<T> {
    argument.ok_or_else(|| invalid(format!("这个操作需要参数 {name}")))
}
