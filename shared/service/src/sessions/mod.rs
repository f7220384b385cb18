//! People at the console: where it is, and who is signed in.

mod address;

pub use self::address::ConsoleUrl;
