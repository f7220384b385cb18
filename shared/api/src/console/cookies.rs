//! The console's cookies. No script can read them, and another site's form does not send them.

use axum::http::{HeaderMap, HeaderName, header};

use super::ROOT;
use super::guard::Site;

#[derive(Clone, Copy)]
pub struct Cookie(&'static str);

pub const SESSION: Cookie = Cookie("panqian_session");
/// Names the form that was just sent, until the next page has shown its answer.
pub const SUBMISSION: Cookie = Cookie("panqian_submission");

impl Cookie {
    pub fn read(self, headers: &HeaderMap) -> Option<&str> {
        let lines = headers
            .get_all(header::COOKIE)
            .into_iter()
            .filter_map(|line| str::from_utf8(line.as_bytes()).ok());
        lines
            .flat_map(|line| line.split(';'))
            .find_map(|pair| pair.trim().strip_prefix(self.0)?.strip_prefix('='))
    }

    /// `Lax` and not `Strict`, so that a link in a chat message opens signed in.
    pub fn set(self, site: Site, value: &str, seconds: i64) -> [(HeaderName, String); 1] {
        let secure = if site.is_https { "; Secure" } else { "" };
        let attributes = format!("Path={ROOT}; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}");
        [(header::SET_COOKIE, format!("{}={value}; {attributes}", self.0))]
    }

    pub fn clear(self, site: Site) -> [(HeaderName, String); 1] {
        self.set(site, "", 0)
    }
}
