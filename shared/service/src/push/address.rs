//! Where a channel posts to. An address is a credential: it has no `Debug`, and no error repeats it.

use std::str::FromStr;

use panqian_domain::refusal::{Refusal, Result, invalid};
use panqian_messages::channel::ChannelKind::{
    *, {self},
};
use url::{Host, Url};

const CHARS_MAX: usize = 2_000;

/// Typed as `KIND:URL`, with a signing secret or a token after a `#`.
#[derive(Clone)]
pub struct Address {
    pub kind: ChannelKind,
    pub url: Url,
    pub secret: Option<String>,
}

impl Address {
    /// The whole address, for sealing.
    pub fn expose(&self) -> String {
        format!("{}:{}#{}", self.kind, self.url, self.secret.as_deref().unwrap_or_default())
    }

    /// What makes it the same destination, whatever the format or the signing secret.
    pub fn identity(&self) -> String {
        let token = self.secret.as_deref().filter(|_| self.kind == PushPlus);
        format!("{}#{}", self.url, token.unwrap_or_default())
    }

    /// `text` with every part of the address that could be a key taken out.
    pub fn redact(&self, text: &str) -> String {
        let segments = self.url.path().split(['/', '.']).filter(|segment| segment.len() >= 8);
        let keys = (self.url.query_pairs().map(|(_, value)| value.into_owned()))
            .chain(segments.chain(self.secret.as_deref()).map(str::to_owned));
        keys.filter(|key| !key.is_empty())
            .fold(text.to_owned(), |text, key| text.replace(&key, "***"))
    }
}

impl FromStr for Address {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self> {
        let (kind, rest) = text.trim().split_once(':').unwrap_or_default();
        let kind: ChannelKind = kind.parse()?;
        if text.len() > CHARS_MAX {
            return Err(invalid(format!("推送地址最长 {CHARS_MAX} 个字符")));
        }
        let rest = from_bare_key(kind, rest).unwrap_or_else(|| rest.to_owned());
        let (url, secret) = rest.split_once('#').unwrap_or((&rest, ""));
        let url =
            Url::parse(url).map_err(|_| invalid(format!("{kind} 的地址应以 https:// 开头")))?;
        check_destination(kind, &url)?;
        if kind == PushPlus && secret.is_empty() {
            return Err(invalid("PushPlus 应写成 pushplus:令牌"));
        }
        if kind == Webhook && !secret.is_empty() && !secret.starts_with("whsec_") {
            return Err(invalid("webhook 的签名密钥应以 whsec_ 开头"));
        }
        Ok(Self { kind, url, secret: Some(secret.to_owned()).filter(|secret| !secret.is_empty()) })
    }
}

/// Server酱 and PushPlus hand out a key and not a URL.
fn from_bare_key(kind: ChannelKind, key: &str) -> Option<String> {
    if key.is_empty()
        || !key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    {
        return None;
    }
    match kind {
        PushPlus => Some(format!("https://www.pushplus.plus/send#{key}")),
        ServerChan if key.starts_with("SCT") => Some(format!("https://sctapi.ftqq.com/{key}.send")),
        ServerChan => {
            // These digits become a host name, so they have to be digits.
            let account: u64 = key.strip_prefix("sctp")?.split_once('t')?.0.parse().ok()?;
            Some(format!("https://{account}.push.ft07.com/send/{key}.send"))
        }
        _ => None,
    }
}

fn check_destination(kind: ChannelKind, url: &Url) -> Result<()> {
    let (is_loopback, is_internal) = match url.host() {
        Some(Host::Domain(name)) => (name == "localhost", false),
        Some(Host::Ipv4(ip)) => {
            (ip.is_loopback(), ip.is_private() || ip.is_link_local() || ip.is_unspecified())
        }
        Some(Host::Ipv6(ip)) => (ip.is_loopback(), ip.segments()[0] & 0xE000 != 0x2000),
        None => (false, true),
    };
    let owners: &[ChannelKind] = match url.host_str() {
        Some("qyapi.weixin.qq.com") => &[WeCom, WeComMarkdown],
        Some("open.feishu.cn" | "open.larksuite.com") => &[Feishu],
        Some("oapi.dingtalk.com") => &[DingTalk],
        _ => &ChannelKind::ALL,
    };
    match url.scheme() {
        "http" | "https" if is_loopback => Ok(()),
        "https" if is_internal => Err(invalid("推送地址不能指向内网")),
        "https" if owners.contains(&kind) => Ok(()),
        "https" => Err(invalid(format!("这是 {} 的地址，类型却写成了 {kind}", owners[0]))),
        _ => Err(invalid(format!("{kind} 的地址应以 https:// 开头"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(text: &str) -> String {
        let address: Address = text.parse().unwrap();
        assert_eq!(address.expose().parse::<Address>().unwrap().expose(), address.expose());
        address.url.into()
    }

    #[test]
    fn a_bare_key_finds_its_service() {
        assert_eq!(url("serverchan:SCT1abc"), "https://sctapi.ftqq.com/SCT1abc.send");
        assert_eq!(url("serverchan:sctp42tabc"), "https://42.push.ft07.com/send/sctp42tabc.send");
        assert_eq!(url("pushplus:abc123"), "https://www.pushplus.plus/send");
    }

    #[test]
    fn a_bad_address_is_refused_without_repeating_it() {
        for text in [
            "https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=SECRET",
            "wecom:http://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=SECRET",
            "wecom:https://oapi.dingtalk.com/robot/send?access_token=SECRET",
            "wecom:SECRET",
            "SECRET",
            "serverchan:sctpxtSECRET",
            "webhook:https://10.0.0.1/SECRET",
            "webhook:https://[fe80::1]/SECRET",
            "webhook:https://example.com/#SECRET",
        ] {
            let refusal = text.parse::<Address>().err().expect(text);
            assert!(!refusal.message.contains("SECRET"), "{refusal}");
        }
    }
}
