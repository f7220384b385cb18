//! Where people reach the console, for the links that the CLI prints and messages carry.

use std::fmt;
use std::str::FromStr;

use panqian_domain::refusal::{Refusal, Result, invalid};
use panqian_domain::text::echo;
use url::{Url, form_urlencoded};

use crate::access::{Access, records};

/// Written as `https://host/console`, with no slash at the end.
#[derive(Clone, Debug, PartialEq)]
pub struct ConsoleUrl(Url);

impl ConsoleUrl {
    /// As a browser writes it in the `Origin` header.
    pub fn origin(&self) -> String {
        self.0.origin().ascii_serialization()
    }

    /// An order's page. The link grants nothing: whoever follows it has to be signed in.
    pub fn order(&self, order_id: impl fmt::Display) -> String {
        format!("{self}{}", Self::order_page(order_id))
    }

    /// The part of it that follows `/console`.
    pub fn order_page(order_id: impl fmt::Display) -> String {
        // A chat app ends a link at the first Chinese character, and an id may hold some.
        let id: String = form_urlencoded::byte_serialize(order_id.to_string().as_bytes()).collect();
        format!("/orders/{id}")
    }
}

impl fmt::Display for ConsoleUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/console", self.origin())
    }
}

/// Reads the address of the server, its console or its MCP endpoint.
impl FromStr for ConsoleUrl {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self> {
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && matches!(url.path().trim_end_matches('/'), "" | "/console" | "/mcp")
                && !url.authority().contains('@')
        };
        Url::parse(text).ok().filter(is_plain).map(Self).ok_or_else(|| {
            invalid(format!("“{}”不是控制台的地址，请写成 https://主机名，不带路径", echo(text)))
        })
    }
}

panqian_domain::stored_as_text!(ConsoleUrl);

impl Access {
    /// `None` until a deployment or the owner has recorded one.
    pub async fn console_url(&self) -> Result<Option<ConsoleUrl>> {
        self.store.get(&records::console_url()).await
    }

    pub async fn set_console_url(&self, url: &ConsoleUrl) -> Result<()> {
        self.store.put(&records::console_url(), url).await
    }
}
