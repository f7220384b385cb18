//! The layout of the table. The roles in `template.yaml` grant access by these partition names.

mod backtests;
mod orders;
mod portfolio;
mod sessions;

use std::fmt::Display;
use std::marker::PhantomData;

use panqian_domain::calendar::Calendar;
use panqian_domain::fund::FundHoldings;
use panqian_domain::quote::Quote;
use panqian_domain::symbol::Symbol;
use panqian_domain::time::Date;
use panqian_domain::user::Handle;
use panqian_messages::channel::Pace;
use panqian_messages::delivery::{Delivery, DeliveryKey};
use panqian_messages::profile::Profile;

use super::{ItemKey, Key, Partition};
use crate::backup::{KeyMark, Revocation};
use crate::calls::CallRecord;
use crate::doctor::Checkup;
use crate::knowledge::Document;
use crate::market::live::{Cached, DirectoryPage, Outages, SourcedSeries};
use crate::market::{Depth, Income, SymbolList};
use crate::push::{AlertsFired, MessageRecord, Resends};
use crate::reconcile::Reconciliation;
use crate::refresh::Refreshes;
use crate::subject::{Guest, OutsideLink};
use crate::tokens::Token;
use crate::users::Installation;
use crate::vault::random_id;

fn key<R>(partition: impl Display, sort: impl Display) -> Key<R> {
    Key(ItemKey { partition: partition.to_string(), sort: sort.to_string() }, PhantomData)
}

impl<R> Partition<R> {
    fn named(partition: impl Display) -> Self {
        Self(partition.to_string(), PhantomData)
    }

    fn key(self, sort: impl Display) -> Key<R> {
        key(self.0, sort)
    }
}

impl Partition<Profile> {
    pub fn profiles() -> Self {
        Self::named("profile")
    }
}

impl Partition<Token> {
    pub fn tokens() -> Self {
        Self::named("token")
    }
}

impl Partition<Delivery> {
    pub fn deliveries(day: Date) -> Self {
        Self::named(format_args!("delivery#{day}"))
    }
}

impl Partition<DirectoryPage> {
    pub fn directory() -> Self {
        Self::named("directory")
    }
}

impl Partition<CallRecord> {
    pub fn calls(token: Option<&Handle>) -> Self {
        Self::named(format_args!("call#{}", token.map(Handle::to_string).unwrap_or_default()))
    }
}

impl Partition<Document> {
    pub fn documents() -> Self {
        Self::named("knowledge")
    }
}

macro_rules! keys {
    ($($name:ident($($argument:ident: $type:ty),*) -> $record:ty = $item_key:expr;)*) => {$(
        impl Key<$record> {
            pub fn $name($($argument: $type),*) -> Self {
                $item_key
            }
        }
    )*};
}

use keys;

keys! {
    install() -> Installation = key("install", "install");
    key_mark() -> KeyMark = key("vault", "mark");
    revocation(permission: &str) -> Revocation = key("revoked", permission);
    profile(user: &Handle) -> Profile = Partition::profiles().key(user);
    guest_settings(id_hash: &str) -> Guest = key(format_args!("guest#{id_hash}"), "profile");
    link(id_hash: &str) -> OutsideLink = key("link", id_hash);
    document(name: &str) -> Document = Partition::documents().key(name);

    token(name: &Handle) -> Token = Partition::tokens().key(name);
    rate(token: &Handle) -> u64 = key(format_args!("rate#{token}"), "calls");
    over_rate(token: &Handle) -> u64 = key(format_args!("rate#{token}"), "refused");
    call(of: &CallRecord) -> CallRecord =
        Partition::calls(of.token.as_ref()).key(format_args!("{}#{}", of.at, random_id()));

    // The text is kept apart from the state, which is rewritten at each step.
    delivery(of: &DeliveryKey) -> Delivery =
        Partition::deliveries(of.day).key(format_args!("{}#{}", of.user, of.kind));
    audit(of: &DeliveryKey) -> MessageRecord =
        key(format_args!("audit#{}", of.day), format_args!("{}#{}", of.user, of.kind));
    resends() -> Resends = key("resend", "days");
    pace(channel_id: &str) -> Pace = key(format_args!("pace#{channel_id}"), "pace");
    alerts_fired(user: &Handle) -> AlertsFired = key("alerts", user);
    reconciliation(day: Date) -> Reconciliation = key("reconcile", day);

    calendar() -> Calendar = key("calendar", "calendar");
    directory_page(list: SymbolList, page: usize) -> DirectoryPage =
        Partition::directory().key(format_args!("{list:?}#{page}"));
    refreshes() -> Refreshes = key("upkeep", "refresh");
    checkup() -> Checkup = key("upkeep", "doctor");

    // These can all be fetched again.
    quote(symbol: Symbol) -> Cached<Quote> = key(format_args!("market#{symbol}"), "quote");
    history(symbol: Symbol, depth: Depth) -> Cached<SourcedSeries> =
        key(format_args!("market#{symbol}"), format_args!("bars#{depth:?}"));
    fund_holdings(symbol: Symbol) -> Cached<FundHoldings> =
        key(format_args!("market#{symbol}"), "holdings");
    income(symbol: Symbol) -> Cached<Income> = key(format_args!("market#{symbol}"), "income");
    outages() -> Outages = key("market#providers", "outages");
}
