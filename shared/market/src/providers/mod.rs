//! The sources of live data. None of the free ones is documented, so every reply is checked.

pub(crate) mod eastmoney;
mod okx;
pub(crate) mod read;
mod sina;
mod szse;
mod tencent;
mod tushare;

use std::sync::Arc;

use panqian_domain::refusal::{Result, invalid};
use panqian_store::vault::Secrets;
use url::Url;

use crate::Provider;
use crate::fetch::Fetcher;

const ORIGIN_VARIABLE: &str = "PANQIAN_PROVIDER_URL";

/// With an `origin`, every request goes there with its usual path: to a relay, or a stand-in.
pub fn all(origin: Option<Url>, secrets: Arc<dyn Secrets>) -> Vec<Arc<dyn Provider>> {
    let fetcher = Arc::new(Fetcher::new(origin));
    vec![
        Arc::new(tencent::Tencent(fetcher.clone())),
        Arc::new(sina::Sina(fetcher.clone())),
        Arc::new(eastmoney::Eastmoney(fetcher.clone())),
        Arc::new(okx::Okx(fetcher.clone())),
        Arc::new(szse::Szse(fetcher.clone())),
        Arc::new(tushare::Tushare { fetcher, secrets }),
    ]
}

pub fn origin_from_env() -> Result<Option<Url>> {
    let origin = std::env::var(ORIGIN_VARIABLE).ok().filter(|origin| !origin.is_empty());
    let parse = |origin: String| Url::parse(&origin).ok().filter(Url::has_host);
    let malformed = || invalid(format!("{ORIGIN_VARIABLE} 应是一个网址，如 http://127.0.0.1:9000"));
    origin.map(|origin| parse(origin).ok_or_else(malformed)).transpose()
}
