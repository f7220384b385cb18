//! The trading calendar.

use panqian_domain::calendar::{days_after, is_weekend};
use panqian_domain::refusal::{Result, invalid};
use panqian_domain::time::{Date, add_days, parse_date};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Answered, Call, Request};

const DEFAULT_DAYS: i64 = 30;

/// 沪深北交易所在一段时间内的交易日和休市日。调休上班的周末也休市。
/// 交易所尚未公布的日期会返回 calendar_unknown，不要自行推测。
#[derive(Deserialize, JsonSchema)]
pub struct GetTradingCalendar {
    /// 起始日期（含），如 2026-10-01，默认今天
    from: Option<String>,
    /// 结束日期（含），默认起始日之后 30 天
    to: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct TradingDays {
    #[schemars(with = "String")]
    from: Date,
    #[schemars(with = "String")]
    to: Date,
    #[schemars(with = "Vec<String>")]
    trading_days: Vec<Date>,
    /// 周一至周五中的休市日
    #[schemars(with = "Vec<String>")]
    holidays: Vec<Date>,
    /// from 之前的最后一个交易日
    #[schemars(with = "Option<String>")]
    previous_trading_day: Option<Date>,
    /// to 之后的第一个交易日
    #[schemars(with = "Option<String>")]
    next_trading_day: Option<Date>,
    /// 日历涵盖到这一天
    #[schemars(with = "String")]
    known_through: Date,
}

impl Request for GetTradingCalendar {
    const NAME: &str = "get_trading_calendar";
    type Answer = TradingDays;

    async fn run(self, call: &Call<'_>) -> Result<Answered<TradingDays>> {
        let calendar = call.market_view.calendar();
        let known_through = calendar.known_through();
        let from = self.from.as_deref().map_or(Ok(call.market_view.now().date()), parse_date)?;
        let usual_end = add_days(from, DEFAULT_DAYS).min(known_through).max(from);
        let to = self.to.as_deref().map_or(Ok(usual_end), parse_date)?;
        if from > to {
            return Err(invalid(format!("from（{from}）不能晚于 to（{to}）")));
        }
        let (mut trading_days, mut holidays) = (Vec::new(), Vec::new());
        for day in days_after(add_days(from, -1)).take_while(|&day| day <= to) {
            if calendar.is_open(day)? {
                trading_days.push(day);
            } else if !is_weekend(day) {
                holidays.push(day);
            }
        }
        let first_day = if trading_days.first() == Some(&from) { "是交易日" } else { "休市" };
        let mut lines = vec![format!(
            "{from} {first_day}。{from} 至 {to} 共 {} 个交易日。",
            trading_days.len()
        )];
        let closed: Vec<_> = holidays.iter().map(Date::to_string).collect();
        lines.extend(
            (!closed.is_empty()).then(|| format!("除周末外的休市日：{}", closed.join("、"))),
        );
        lines.extend(
            calendar.next(from).map(|next| format!("{from} 之后的下一个交易日是 {next}。")),
        );
        let (previous_trading_day, next_trading_day) = (calendar.previous(from), calendar.next(to));
        let days = TradingDays {
            from,
            to,
            trading_days,
            holidays,
            previous_trading_day,
            next_trading_day,
            known_through,
        };
        Ok(Answered::new(days, lines))
    }
}
