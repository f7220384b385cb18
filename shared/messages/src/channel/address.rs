//! Where a channel posts to. An address is a credential: it has no `Debug`, and no error repeats it.

use std::str::FromStr;

use panqian_domain::refusal::{Refusal, Result, invalid};
use url::{Host, Url};

use super::{ChannelKind, Message, Request};

const CHARS_MAX: usize = 2_000;

/// What a service hands its user. A whole URL is taken for any of them.
#[derive(Clone, Copy)]
pub(super) enum AddressForm {
    /// A URL, and perhaps a signing secret.
    Url,
    /// A key that becomes part of the URL.
    Key { url_of: fn(&str) -> Option<String> },
    /// A token that names the reader, and goes in the body of a request to everyone's URL.
    Token { url: &'static str },
}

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
        match (self.kind.spec().address, &self.secret) {
            (AddressForm::Token { .. }, Some(token)) => format!("{}#{token}", self.url),
            _ => format!("{}#", self.url),
        }
    }

    /// The request that posts `message` here, or why there can be none.
    pub fn request(&self, message: &Message) -> Result<Request, String> {
        (self.kind.spec().request)(self, message)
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
        check_secret(kind, secret)?;
        Ok(Self { kind, url, secret: Some(secret.to_owned()).filter(|secret| !secret.is_empty()) })
    }
}

fn from_bare_key(kind: ChannelKind, key: &str) -> Option<String> {
    if key.is_empty()
        || !key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    {
        return None;
    }
    match kind.spec().address {
        AddressForm::Url => None,
        AddressForm::Key { url_of } => url_of(key),
        AddressForm::Token { url } => Some(format!("{url}#{key}")),
    }
}

fn check_secret(kind: ChannelKind, secret: &str) -> Result<()> {
    let prefix = kind.spec().secret_prefix;
    let is_token = matches!(kind.spec().address, AddressForm::Token { .. });
    if is_token && secret.is_empty() {
        return Err(invalid(format!("{} 应写成 {kind}:令牌", kind.label())));
    }
    if !secret.is_empty() && !secret.starts_with(prefix) {
        let noun = if is_token { "令牌" } else { "签名密钥" };
        return Err(invalid(format!("{kind} 的{noun}应以 {prefix} 开头")));
    }
    Ok(())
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
    let owns_host =
        |kind: &ChannelKind| kind.spec().hosts.contains(&url.host_str().unwrap_or_default());
    match url.scheme() {
        "http" | "https" if is_loopback => Ok(()),
        "https" if is_internal => Err(invalid("推送地址不能指向内网")),
        "https" => match ChannelKind::ALL.into_iter().find(owns_host) {
            Some(owner) if !owns_host(&kind) => {
                Err(invalid(format!("这是 {owner} 的地址，类型却写成了 {kind}")))
            }
            _ => Ok(()),
        },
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
