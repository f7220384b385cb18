//! The kinds of channel. To add one, write its `Spec` in a file here, and list it below.

mod dingtalk;
mod feishu;
mod pushplus;
mod serverchan;
mod webhook;
mod wecom;
mod wxpusher;

use std::fmt;
use std::str::FromStr;

use panqian_domain::refusal::{Refusal, Result, invalid};
use panqian_domain::user::Handle;

use super::address::{Address, AddressForm};
use super::reply::{Code, PostOutcome, Replies};
use super::request::{Message, Request, sign};
use crate::report::Format;

macro_rules! kinds {
    ($($kind:ident => $spec:path,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum ChannelKind { $($kind),* }

        impl ChannelKind {
            pub const ALL: [Self; [$(Self::$kind),*].len()] = [$(Self::$kind),*];

            pub(super) fn spec(self) -> &'static Spec {
                match self { $(Self::$kind => &$spec),* }
            }
        }
    };
}

// In the order in which people are offered them.
kinds! {
    WeCom => wecom::TEXT,
    WeComMarkdown => wecom::MARKDOWN,
    ServerChan => serverchan::SPEC,
    PushPlus => pushplus::SPEC,
    WxPusher => wxpusher::SPEC,
    Feishu => feishu::SPEC,
    DingTalk => dingtalk::SPEC,
    Webhook => webhook::SPEC,
}

pub(super) struct Spec {
    /// What is typed and stored, so it never changes.
    pub name: &'static str,
    pub label: &'static str,
    pub format: Format,
    pub bytes_max: usize,
    /// The most messages in so many seconds, for everyone who shares one address.
    pub rates: &'static [(usize, i64)],
    pub address: AddressForm,
    /// What the token or the signing secret has to start with.
    pub secret_prefix: &'static str,
    /// A URL on one of these is refused for any kind that does not list it.
    pub hosts: &'static [&'static str],
    pub request: fn(&Address, &Message) -> Result<Request, String>,
    pub replies: Replies,
}

/// For a service that allows 20,000 bytes in the whole request. JSON at worst doubles our text.
const BYTES_IN_20_KB_REQUEST: usize = 9_500;

impl ChannelKind {
    pub fn name(self) -> &'static str {
        self.spec().name
    }

    /// What people call the service.
    pub fn label(self) -> &'static str {
        self.spec().label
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
        self.spec().format
    }

    /// The most bytes of text in one message.
    pub fn bytes_max(self) -> usize {
        self.spec().bytes_max
    }

    pub fn is_paced(self) -> bool {
        !self.spec().rates.is_empty()
    }

    /// Whether the service hands out a key, and not a URL.
    pub fn takes_key(self) -> bool {
        !matches!(self.spec().address, AddressForm::Url)
    }

    /// What a reply means, and the reply in short.
    pub fn judge(self, status: u16, body: &[u8]) -> (PostOutcome, String) {
        self.spec().replies.judge(status, body)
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

#[cfg(test)]
mod tests;
