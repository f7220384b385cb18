//! The console's address and its sessions.

use super::{Key, key, keys};
use crate::sessions::ConsoleUrl;

keys! {
    console_url() -> ConsoleUrl = key("console", "url");
}
