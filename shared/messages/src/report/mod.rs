//! What is sent to a user. Numbers, directions, dates and the disclaimer all come from templates.

mod parts;
mod phrases;
pub mod row;
mod sections;
mod template;

use std::fmt;
use std::str::FromStr;

use panqian_books::orders::{OrderId, OrderNotification};
use panqian_domain::refusal::{Refusal, Result, invalid};
use panqian_domain::text::echo;
use serde::{Deserialize, Serialize};

pub use self::parts::{Format, RESEND_MARK, check_message};
pub use self::sections::{Briefing, Section};
pub(crate) use self::template::{ALERT_TITLE, alert_rows};
pub use self::template::{overview_lines, quote_line, reading_heading};

pub const DISCLAIMER: &str = "本消息由量化模型自动生成，仅供参考，不构成投资建议。";
/// Begins whatever was written from sample data.
pub const SAMPLE_MARK: &str = "【示例数据】";

/// The reports of a trading day.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DailyReport {
    Morning,
    Afternoon,
    Closing,
}

impl DailyReport {
    pub const ALL: [Self; 3] = [Self::Morning, Self::Afternoon, Self::Closing];

    fn name(self) -> &'static str {
        match self {
            Self::Morning => "morning",
            Self::Afternoon => "afternoon",
            Self::Closing => "closing",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Morning => "盘前早报",
            Self::Afternoon => "尾盘提示",
            Self::Closing => "收盘简报",
        }
    }
}

impl FromStr for DailyReport {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|session| session.name() == text).ok_or_else(|| {
            invalid(format!("没有“{}”这种报告，可选 morning、afternoon、closing", echo(text)))
        })
    }
}

/// A user gets each kind at most once a day.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ReportKind {
    Daily(DailyReport),
    /// By the alert's id.
    Alert(String),
    /// A word to the owner, or about an order, by its topic.
    Notice(String),
}

impl ReportKind {
    pub fn about_order(notification: OrderNotification, id: &OrderId) -> Self {
        Self::Notice(format!("{}{id}", topic_prefix(notification)))
    }

    /// The order that this is that notification of.
    pub fn order_of(&self, notification: OrderNotification) -> Option<OrderId> {
        let Self::Notice(topic) = self else { return None };
        topic.strip_prefix(topic_prefix(notification))?.parse().ok()
    }

    pub fn is_about_an_order(&self) -> bool {
        use OrderNotification::{Recall, Request, Ticket};
        [Request, Ticket, Recall].into_iter().any(|it| self.order_of(it).is_some())
    }
}

/// Part of a stored key, so it never changes.
fn topic_prefix(notification: OrderNotification) -> &'static str {
    match notification {
        OrderNotification::Request => "approval-",
        OrderNotification::Ticket => "ticket-",
        OrderNotification::Recall => "recall-",
    }
}

impl fmt::Display for ReportKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Daily(session) => f.write_str(session.name()),
            Self::Alert(id) => write!(f, "alert:{id}"),
            Self::Notice(topic) => write!(f, "notice:{topic}"),
        }
    }
}

impl FromStr for ReportKind {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self> {
        match text.split_once(':') {
            Some(("alert", id)) => Ok(Self::Alert(id.to_owned())),
            Some(("notice", topic)) => Ok(Self::Notice(topic.to_owned())),
            _ => text.parse().map(Self::Daily),
        }
    }
}

panqian_domain::stored_as_text!(ReportKind);

/// A message before it is fitted to a channel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// Each part repeats these two lines.
    pub title: String,
    pub subtitle: String,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Block {
    Heading(String),
    /// A label for the lines after it.
    Label(String),
    /// Lines that stay together if they can.
    Lines(Vec<String>),
}
