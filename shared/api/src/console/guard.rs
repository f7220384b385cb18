//! What holds for every page, signed in or not: a known host, forms from this site alone, and the
//! headers that confine a browser.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Method, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use panqian_domain::refusal::{Code, Result};
use panqian_service::App;

use super::layout;

const CONFINEMENT: [(header::HeaderName, &str); 5] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; \
         frame-ancestors 'none'; base-uri 'none'",
    ),
    (header::X_FRAME_OPTIONS, "DENY"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    // With `no-referrer`, browsers would send our own forms with `Origin: null`.
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

/// How the browser reached the console.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Site {
    pub is_https: bool,
}

pub async fn guard(State(app): State<Arc<App>>, mut request: Request, next: Next) -> Response {
    let recorded = app.access.console_url().await.map(|url| url.map(|url| url.origin()));
    let response = match recorded
        .and_then(|origin| check(request.method(), request.headers(), origin.as_deref()))
    {
        Ok(site) => {
            request.extensions_mut().insert(site);
            next.run(request).await
        }
        Err(refusal) => layout::refuse(&refusal),
    };
    (CONFINEMENT, response).into_response()
}

/// `recorded` is the origin of the console's public address.
fn check(method: &Method, headers: &HeaderMap, recorded: Option<&str>) -> Result<Site> {
    let header = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let host = header("host").unwrap_or_default().to_ascii_lowercase();
    let is_recorded_host = recorded
        .is_some_and(|origin| origin.split_once("://").is_some_and(|(_, name)| name == host));
    let own = match recorded {
        Some(origin) if is_recorded_host => origin.to_owned(),
        _ if cannot_be_rebound(&host) => format!("http://{host}"),
        _ => {
            return Err(Code::Forbidden.because(
                "控制台没有登记这个域名。管理员可以运行 panqian console --url https://域名 来登记",
            ));
        }
    };
    // A proxy may put its upstream's address in `Host`, and leave `Origin` as the browser wrote it.
    let origin = header("origin").unwrap_or(&own);
    let is_ours = (origin == own || Some(origin) == recorded)
        && header("sec-fetch-site").is_none_or(|site| matches!(site, "same-origin" | "none"));
    if !method.is_safe() && !is_ours {
        return Err(Code::Forbidden.because("这个表单不是从控制台提交的，没有执行"));
    }
    Ok(Site { is_https: origin.starts_with("https:") })
}

/// Another site can point a name of its own at this machine, but not an address or `localhost`.
fn cannot_be_rebound(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        !host.contains('@') && (name == "localhost" || name.parse::<IpAddr>().is_ok())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the cookie would be `Secure`, or `None` for a refusal.
    #[track_caller]
    fn check_post(headers: &[(&'static str, &str)], expected: Option<bool>) {
        let headers =
            headers.iter().map(|&(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        let site = check(&Method::POST, &headers.collect(), Some("https://pq.example"));
        assert_eq!(site.ok().map(|site| site.is_https), expected);
    }

    #[test]
    fn a_form_comes_from_this_machine_or_the_recorded_address() {
        check_post(&[("host", "127.0.0.1:8080"), ("origin", "http://127.0.0.1:8080")], Some(false));
        check_post(&[("host", "[::1]:8080"), ("origin", "http://[::1]:8080")], Some(false));
        check_post(&[("host", "localhost:8080")], Some(false));
        check_post(&[("host", "pq.example"), ("origin", "https://pq.example")], Some(true));
        check_post(&[("host", "127.0.0.1:8080"), ("origin", "https://pq.example")], Some(true));

        check_post(&[], None);
        check_post(&[("host", "other.example"), ("origin", "http://other.example")], None);
        check_post(&[("host", "localhost.other.example")], None);
        check_post(&[("host", "pq.example"), ("origin", "http://pq.example")], None);
        check_post(&[("host", "pq.example"), ("origin", "null")], None);
        check_post(&[("host", "127.0.0.1:8080"), ("origin", "http://127.0.0.1:3000")], None);
        check_post(&[("host", "pq.example"), ("sec-fetch-site", "same-site")], None);
    }
}
