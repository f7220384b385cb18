//! Where profiles, tokens and sign-ins live.

use panqian_books::orders::Switches;
use panqian_domain::time::{DAY, Date, Moment, Time};
use panqian_domain::user::Handle;
use panqian_messages::channel::{ChannelKind, Pace};
use panqian_messages::profile::Profile;
use panqian_store::Holder::*;
use panqian_store::ids::random_id;
use panqian_store::{ItemKey, Key, Migration, Partition, RecordKind, record_kinds};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::calls::{CALL_DAYS, CallRecord};
use super::sessions::{ConsoleSession, ConsoleUrl, Submission};
use super::subject::{Guest, OutsideLink};
use super::tokens::Token;
use crate::access::tokens::Cutoffs;
use crate::access::{KeyMark, Revocation};

record_kinds! {
    PROFILE = RecordKind::of::<Profile>("profile", InSortKey)
    .migrated(&[Migration { from: 1, change: name_channels_and_give_each_its_amounts }]);
    GUEST = RecordKind::of::<Guest>("guest", Nobody).expiring(a_year_after_its_last_use);
    LINK = RecordKind::of::<OutsideLink>("link", InUserField);
    PACE = RecordKind::of::<Pace>("pace", Nobody).expiring(once_no_quota_looks_back);

    TOKEN = RecordKind::of::<Token>("token", InUserField);
    REVOCATION = RecordKind::of::<Revocation>("revoked", Nobody);
    CALL = RecordKind::of::<CallRecord>("call", InCallLog).expiring(when_a_call_is_old);
    SWITCHES = RecordKind::of::<Switches>("switch", InSortKey);
    CUTOFFS = RecordKind::of::<Cutoffs>("order-cutoff", Nobody);

    USER_COUNTER = RecordKind::of::<IgnoredAny>("rate", InPartition).with_sort_prefix("tests").not_backed_up();
    TOKEN_COUNTER = RecordKind::of::<IgnoredAny>("rate", InCallLog).not_backed_up();
    // A sign-in must not come back to life, and the other two are this install's own.
    SESSION = RecordKind::of::<IgnoredAny>("session", InSortKey).not_backed_up();
    CONSOLE = RecordKind::of::<ConsoleUrl>("console", Nobody).not_backed_up();
    KEY_MARK = RecordKind::of::<KeyMark>("vault", Nobody).not_backed_up();
}

pub(crate) fn profiles() -> Partition<Profile> {
    PROFILE.partition()
}

pub(crate) fn profile(user: &Handle) -> Key<Profile> {
    profiles().key(user)
}

pub(crate) fn guest_settings(id_hash: &str) -> Key<Guest> {
    GUEST.partition_of(id_hash).key("profile")
}

pub(crate) fn link(id_hash: &str) -> Key<OutsideLink> {
    LINK.partition().key(id_hash)
}

pub(crate) fn pace(channel_id: &str) -> Key<Pace> {
    PACE.partition_of(channel_id).key("pace")
}

pub(crate) fn tokens() -> Partition<Token> {
    TOKEN.partition()
}

pub(crate) fn token(name: &Handle) -> Key<Token> {
    tokens().key(name)
}

pub(crate) fn revocation(permission: &str) -> Key<Revocation> {
    REVOCATION.partition().key(permission)
}

pub(crate) fn calls(token: Option<&Handle>) -> Partition<CallRecord> {
    CALL.partition_of(token.map(Handle::to_string).unwrap_or_default())
}

pub(crate) fn call(of: &CallRecord) -> Key<CallRecord> {
    calls(of.token.as_ref()).key(format_args!("{}#{}", of.at, random_id()))
}

/// Empty while no switch is on.
pub(crate) fn all_switches() -> Partition<Switches> {
    SWITCHES.partition()
}

pub(crate) fn switches(user: Option<&Handle>) -> Key<Switches> {
    all_switches().key(user_or_everyone(user))
}

pub(crate) fn cutoffs() -> Key<Cutoffs> {
    CUTOFFS.partition().key("*")
}

pub(crate) fn test_messages(user: &Handle) -> Key<u64> {
    USER_COUNTER.partition_of(user).key("tests")
}

pub(crate) fn rate(token: &Handle) -> Key<u64> {
    TOKEN_COUNTER.partition_of(token).key("calls")
}

pub(crate) fn over_rate(token: &Handle) -> Key<u64> {
    TOKEN_COUNTER.partition_of(token).key("refused")
}

pub(crate) fn backtest_quota(token: &Handle) -> Key<u64> {
    TOKEN_COUNTER.partition_of(token).key("backtests")
}

pub(crate) fn all_sessions() -> Partition<Vec<ConsoleSession>> {
    SESSION.partition_of("all")
}

pub(crate) fn sessions(user: &Handle) -> Key<Vec<ConsoleSession>> {
    all_sessions().key(user)
}

pub(crate) fn submissions(user: &Handle) -> Key<Vec<Submission>> {
    SESSION.partition_of("forms").key(user)
}

pub(crate) fn console_url() -> Key<ConsoleUrl> {
    CONSOLE.partition().key("url")
}

pub(crate) fn key_mark() -> Key<KeyMark> {
    KEY_MARK.partition().key("mark")
}

/// `*` can be no user's name.
pub(crate) fn user_or_everyone(user: Option<&Handle>) -> String {
    user.map_or("*".to_owned(), Handle::to_string)
}

fn a_year_after_its_last_use(_: &ItemKey, guest: &str) -> Option<Moment> {
    let seen_on = Date::deserialize(&serde_json::from_str::<Value>(guest).ok()?["seen_on"]).ok()?;
    Some(Moment::at(seen_on, Time::MIN).plus(365 * DAY))
}

/// No channel's quota looks back further than a day.
fn once_no_quota_looks_back(_: &ItemKey, pace: &str) -> Option<Moment> {
    let mut sent =
        Vec::<Moment>::deserialize(&serde_json::from_str::<Value>(pace).ok()?["sent"]).ok()?;
    Some(sent.pop()?.plus(2 * DAY))
}

fn when_a_call_is_old(key: &ItemKey, _: &str) -> Option<Moment> {
    let at: Moment = key.sort.split('#').next()?.parse().ok()?;
    Some(at.plus(CALL_DAYS * DAY))
}

/// Format 1 had one switch for all of a user's channels.
fn name_channels_and_give_each_its_amounts(
    _: &ItemKey,
    profile: &mut Value,
) -> serde_json::Result<()> {
    let shows_amounts = profile["show_amounts"].take();
    let mut taken = Vec::new();
    for channel in profile["channels"].as_array_mut().into_iter().flatten() {
        let name = ChannelKind::deserialize(&channel["kind"])?.free_name(&taken);
        channel["name"] = json!(name);
        taken.push(name);
        channel["shows_amounts"] = shows_amounts.clone();
    }
    Ok(())
}
