//! The kinds of place that a message can go to, and what each allows.

use std::fmt;
use std::str::FromStr;

use panqian_domain::refusal::{Refusal, Result, invalid};
use panqian_domain::time::{DAY, MINUTE, Moment};
use panqian_domain::user::Handle;
use serde::{Deserialize, Serialize};

use crate::report::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChannelKind {
    WeCom,
    WeComMarkdown,
    ServerChan,
    PushPlus,
    Feishu,
    DingTalk,
    Webhook,
}

impl ChannelKind {
    pub const ALL: [Self; 7] = [
        Self::WeCom,
        Self::WeComMarkdown,
        Self::ServerChan,
        Self::PushPlus,
        Self::Feishu,
        Self::DingTalk,
        Self::Webhook,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::WeCom => "wecom",
            Self::WeComMarkdown => "wecom-markdown",
            Self::ServerChan => "serverchan",
            Self::PushPlus => "pushplus",
            Self::Feishu => "feishu",
            Self::DingTalk => "dingtalk",
            Self::Webhook => "webhook",
        }
    }

    /// What people call the service.
    pub fn label(self) -> &'static str {
        match self {
            Self::WeCom | Self::WeComMarkdown => "企业微信群",
            Self::ServerChan => "Server酱",
            Self::PushPlus => "PushPlus",
            Self::Feishu => "飞书群",
            Self::DingTalk => "钉钉群",
            Self::Webhook => "Webhook",
        }
    }

    /// A name for a channel that was given none: `飞书群`, then `飞书群2`.
    pub fn free_name(self, taken: &[Handle]) -> Handle {
        let numbered = (2..).map(|number| format!("{}{number}", self.label()));
        std::iter::once(self.label().to_owned())
            .chain(numbered)
            .flat_map(|name| name.parse())
            .find(|name| !taken.contains(name))
            .expect("the numbers never run out")
    }

    pub fn format(self) -> Format {
        match self {
            Self::WeComMarkdown => Format::Markdown,
            Self::ServerChan => Format::SpacedMarkdown,
            _ => Format::Text,
        }
    }

    /// The most bytes of text in one message.
    pub fn bytes_max(self) -> usize {
        match self {
            Self::WeCom => 2_048,
            Self::WeComMarkdown => 4_096,
            Self::ServerChan => 32_000,
            Self::PushPlus => 20_000,
            // These count the whole request, up to 20,000 bytes. JSON at worst doubles our text.
            Self::Feishu | Self::DingTalk | Self::Webhook => 9_500,
        }
    }

    /// The most messages in so many seconds, for everyone who shares one address.
    fn rates(self) -> &'static [(usize, i64)] {
        match self {
            Self::WeCom | Self::WeComMarkdown | Self::DingTalk => &[(20, MINUTE)],
            Self::PushPlus => &[(5, MINUTE), (200, DAY)],
            Self::Feishu => &[(5, 1), (100, MINUTE)],
            // Server酱's daily quota depends on the plan, and a receiver's is its own.
            Self::ServerChan | Self::Webhook => &[],
        }
    }

    pub fn is_paced(self) -> bool {
        !self.rates().is_empty()
    }
}

impl fmt::Display for ChannelKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for ChannelKind {
    type Err = Refusal;

    // The error leaves the text out: it may be a pasted key.
    fn from_str(text: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(text)).ok_or_else(|| {
            let kinds = Self::ALL.map(Self::name).join("、");
            invalid(format!("推送渠道应写成“类型:地址”，类型是 {kinds} 之一"))
        })
    }
}

panqian_domain::stored_as_text!(ChannelKind);

/// A user's channel. Its address is a credential, and is kept only as ciphertext.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Channel {
    /// The same for everyone who shares the address, and no clue to it.
    pub id: String,
    /// One of a kind among the user's channels.
    pub name: Handle,
    pub kind: ChannelKind,
    pub sealed: String,
    /// Whether it gets sums and quantities. No kind of channel is known to reach one person alone.
    pub shows_amounts: bool,
}

/// When one address was last sent to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pace {
    sent: Vec<Moment>,
}

impl Pace {
    /// Takes a turn to send, or says when the next one is.
    pub fn take_turn(&mut self, kind: ChannelKind, now: Moment) -> Result<(), Moment> {
        let frees_at = |&(count, seconds): &(usize, i64)| {
            // One more second, since instants are whole seconds and the channel's are not.
            Some(self.sent[self.sent.len().checked_sub(count)?].plus(seconds + 1))
        };
        if let Some(later) = kind.rates().iter().filter_map(frees_at).max().filter(|&at| at > now) {
            return Err(later);
        }
        self.sent.push(now);
        let kept = kind.rates().iter().map(|rate| rate.0).max().unwrap_or(0);
        self.sent.drain(..self.sent.len().saturating_sub(kept));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use panqian_domain::fixtures::moment;

    use super::*;

    #[test]
    fn a_robots_twenty_first_message_waits_out_the_minute() {
        let (mut pace, start) = (Pace::default(), moment("2026-03-09 08:42"));
        for second in 0..20 {
            assert_eq!(pace.take_turn(ChannelKind::WeCom, start.plus(second)), Ok(()));
        }
        assert_eq!(pace.take_turn(ChannelKind::WeCom, start.plus(60)), Err(start.plus(61)));
        assert_eq!(pace.take_turn(ChannelKind::WeCom, start.plus(61)), Ok(()));
        assert_eq!(pace.take_turn(ChannelKind::WeCom, start.plus(61)), Err(start.plus(62)));
    }
}
