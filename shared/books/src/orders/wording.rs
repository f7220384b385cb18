//! Orders in plain words. Nothing is called bought or sold before it has filled.

use std::fmt;

use panqian_domain::amount::{Money, Shares};
use panqian_domain::instrument::Instrument;
use panqian_domain::money::Price;
use panqian_domain::rules::{Fill, Side, Unfilled};
use panqian_domain::symbol::{InstrumentKind, Symbol};
use panqian_domain::time::Moment;

use super::{
    Actor, Choice, Leftover, Order, OrderNotification, OrderSource, OrderStatus, Review,
    ReviewStage, Switch, SwitchResult, Via,
};

impl Order {
    /// `模拟盘 买入 招商银行 600036.SH 200 股，限价 42.00`
    pub fn plain_terms(&self) -> String {
        let (terms, symbol) = (self.terms, self.terms.symbol);
        let price = terms
            .limit_price
            .map_or("市价".to_owned(), |limit| format!("限价 {}", exact_price(symbol, limit)));
        let (instrument, quantity) =
            (Instrument::new(symbol, &self.name), count(symbol, terms.quantity));
        format!("{} {} {instrument} {quantity}，{price}", terms.account, terms.side)
    }

    /// What it cost or brought, or until then what it is expected to.
    pub fn plain_cost(&self) -> Option<String> {
        let (fill, is_buy) = (
            self.fill.or(self.estimate.filter(|_| self.is_working()))?,
            self.terms.side == Side::Buy,
        );
        let lead = match (self.fill, is_buy) {
            (Some(Fill { shares, price, .. }), _) => {
                let symbol = self.terms.symbol;
                let flow = if is_buy { "支出" } else { "收入" };
                format!(
                    "成交 {}，成交价 {}，{flow}",
                    count(symbol, shares),
                    exact_price(symbol, price)
                )
            }
            (None, true) => "预计支出".to_owned(),
            (None, false) => "预计收入".to_owned(),
        };
        let (fees, currency) = (Money::new(fill.fees.total()), self.terms.currency());
        Some(format!("{lead} {} {currency}（已计费用 {fees}）", fill.cash().abs()))
    }

    pub fn plain_status(&self) -> String {
        let status = match self.status {
            OrderStatus::PendingApproval => {
                format!("等待批准，尚未执行，{} 前有效", self.approve_by.to_minute())
            }
            OrderStatus::Open if self.reopened_at.is_some() => {
                "成交登记已撤销，请重新登记或关闭工单，不要再到券商处下单".to_owned()
            }
            OrderStatus::Open if self.recalled_at.is_some() => {
                "尚未成交，已要求撤回，请勿录入".to_owned()
            }
            OrderStatus::Open if self.is_ticket() => {
                format!(
                    "已批准，尚未成交：工单仅限 {} 当天由本人在券商处录入，再登记结果",
                    self.day
                )
            }
            OrderStatus::Open => {
                format!("已批准，尚未成交，{} 前有效", self.good_until.to_minute())
            }
            status => status.to_string(),
        };
        if self.note.is_empty() { status } else { format!("{status}（{}）", self.note) }
    }

    /// Each stage with its time, for an audit.
    pub fn history(&self) -> Vec<(Moment, String)> {
        let tool = self.source.tool(self.terms.account);
        let reviews = |stage| {
            let reviews = self.reviews.iter().filter(move |review| review.stage == stage);
            reviews.map(|review| {
                let seen = review.quote.map(|seen| {
                    let price = self.terms.symbol.show(seen.price);
                    format!("（行情 {price}，{}，{}）", seen.as_of.to_minute(), seen.source)
                });
                (review.at, format!("{review}{}", seen.unwrap_or_default()))
            })
        };
        let mut stages = vec![(
            self.requested_at,
            format!("{}经 {tool} 提出：{}", self.source, self.plain_terms()),
        )];
        stages.extend(reviews(ReviewStage::Proposal));
        stages.extend(self.decision.as_ref().map(|made| {
            let word = match made.approved {
                true if made.standing => "事先给出的额度内，免于批准",
                true => "批准",
                false => "拒绝",
            };
            (made.at, format!("{}{word}", made.by))
        }));
        stages.extend(
            reviews(ReviewStage::Execution)
                .map(|(at, review)| (at, format!("执行前复核，{review}"))),
        );
        stages.extend(self.recalled_at.map(|at| (at, "要求撤回工单".to_owned())));
        stages.extend(self.reopened_at.map(|at| (at, "撤销成交登记，工单重新打开".to_owned())));
        stages.extend(self.closed_at.map(|at| (at, self.plain_status())));
        stages
    }

    /// The subject and the lines of a message about it. They give nothing of its terms away.
    pub fn notification(&self, notification: OrderNotification) -> (String, Vec<String>) {
        let Self { id, terms, day, .. } = self;
        match notification {
            OrderNotification::Request => (
                format!("有一笔{}委托等你批准", terms.account),
                vec![
                    format!("编号：{id}"),
                    format!("来源：{}", self.source),
                    format!("尚未执行，{} 前不批准即失效。", self.approve_by.to_minute()),
                ],
            ),
            OrderNotification::Ticket => (
                format!("实盘工单 {id}"),
                vec![
                    format!("尚未成交。请于 {day} 在券商处录入一次，不要重复下单。"),
                    "成交后请登记，未成交则关闭工单。".to_owned(),
                ],
            ),
            OrderNotification::Recall => (
                format!("请撤回工单 {id}"),
                vec![
                    "已录入的，请在券商处撤单；还没录入的，请不要录入。".to_owned(),
                    "撤单后请关闭工单。".to_owned(),
                ],
            ),
        }
    }

    /// What that message begins with on a channel that may have amounts.
    pub fn particulars(&self, notification: OrderNotification) -> Vec<String> {
        let mut lines = vec![self.plain_terms()];
        match notification {
            OrderNotification::Request => {
                lines.extend(self.plain_cost());
                lines.extend(self.reviews.last().map(ToString::to_string));
            }
            OrderNotification::Ticket => lines.extend(self.plain_cost()),
            OrderNotification::Recall => lines.push(format!("{}。", self.note)),
        }
        lines
    }
}

impl SwitchResult {
    pub fn headline(&self, switch: Switch) -> String {
        let (open, pending, sold) = (self.cancelled.len(), self.withdrawn.len(), self.sold.len());
        let cancelled = format!("撤销了 {open} 笔挂单，撤回了 {pending} 笔待批准的委托");
        match switch {
            Switch::Halt => "已暂停新委托和批准。".to_owned(),
            Switch::Cancel => format!("{cancelled}。"),
            Switch::Flatten => {
                let state = if self.left.is_empty() { "已清仓" } else { "尚未清仓" };
                format!("{state}：{cancelled}，卖出了 {sold} 只。")
            }
            Switch::Disconnect => "已断开：智能体令牌不再有效，工单不再发出。".to_owned(),
            Switch::Resume if self.left.is_empty() => "已恢复。".to_owned(),
            Switch::Resume => "尚未全部恢复。".to_owned(),
        }
    }

    /// The headline, then what was done, then what was not.
    pub fn lines(&self, switch: Switch) -> Vec<String> {
        let done = [&self.cancelled, &self.withdrawn, &self.sold]
            .into_iter()
            .flatten()
            .map(ToString::to_string);
        let left = self.left.iter().map(ToString::to_string);
        [self.headline(switch)].into_iter().chain(done).chain(left).collect()
    }
}

impl fmt::Display for Leftover {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whose = self.user.as_ref().map(|user| format!("（{user}）")).unwrap_or_default();
        write!(f, "未了结{whose}：{}：{}", self.what, self.why)
    }
}

impl fmt::Display for OrderNotification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Request => "批准请求",
            Self::Ticket => "工单消息",
            Self::Recall => "撤回通知",
        })
    }
}

impl fmt::Display for Order {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}｜{}｜{}", self.id, self.plain_terms(), self.plain_status())?;
        self.plain_cost().map_or(Ok(()), |cost| write!(f, "｜{cost}"))
    }
}

impl fmt::Display for OrderStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::PendingApproval => "等待批准",
            Self::Open => "尚未成交",
            Self::Filled => "已成交",
            Self::Cancelled => "已撤销",
            Self::Rejected => "已拒绝",
            Self::Expired => "已失效",
            Self::Unknown => "已报告成交，但不确定是否记入账本，请再登记一次",
        })
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Allow => "通过",
            Self::Caution => "提醒",
            Self::Reject => "拒绝",
        })
    }
}

impl fmt::Display for Review {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reasons: Vec<_> = self.reasons.iter().map(|reason| &*reason.text).collect();
        let colon = if reasons.is_empty() { "" } else { "：" };
        write!(f, "风控{}{colon}{}", self.choice, reasons.join("；"))
    }
}

impl fmt::Display for OrderSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mcp(Some(token)) => write!(f, "智能体（令牌 {token}）"),
            Self::Mcp(None) => f.write_str("智能体工具（panqian call）"),
            Self::Strategy(name) => write!(f, "策略 {name}"),
            Self::Owner => f.write_str("本人"),
            Self::Flatten => f.write_str("本人（清仓）"),
        }
    }
}

impl fmt::Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} 在{}", self.user, if self.via == Via::Cli { "命令行" } else { "控制台" })
    }
}

impl fmt::Display for Switch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Halt => "暂停新委托",
            Self::Cancel => "全部撤单",
            Self::Flatten => "清仓",
            Self::Disconnect => "断开智能体",
            Self::Resume => "恢复",
        })
    }
}

/// The rule book's reason, in the instrument's own unit and places.
pub(super) fn unfilled(symbol: Symbol, why: Unfilled) -> String {
    match why {
        Unfilled::NotReached { price } => format!("现价 {} 未达到委托价", symbol.show(price)),
        Unfilled::OutsideLimits(limits) => {
            let [down, up] = [limits.down, limits.up].map(|limit| symbol.show(limit));
            format!("价格超出涨跌停范围 {down} 至 {up}")
        }
        why => why.to_string().replace('股', unit(symbol)),
    }
}

/// `200 股`, `100 份` or `0.5 枚`.
pub fn count(symbol: Symbol, shares: Shares) -> String {
    format!("{shares} {}", unit(symbol))
}

fn unit(symbol: Symbol) -> &'static str {
    match symbol.kind() {
        InstrumentKind::Stock(_) => "股",
        InstrumentKind::Crypto => "枚",
        _ => "份",
    }
}

/// As the screen shows it, unless that would round away a digit that was typed.
pub fn exact_price(symbol: Symbol, price: Price) -> String {
    if price.decimal().scale() > symbol.tick_places() {
        price.to_string()
    } else {
        symbol.show(price)
    }
}
