//! Who people and agents are, and what each may do: profiles, tokens and sign-ins.

pub mod calls;
pub(crate) mod records;
pub mod sessions;
pub mod subject;
pub mod tokens;
pub mod users;
