//! The layout of the table. The roles in `template.yaml` grant access by these partition names.

mod backtests;
mod orders;
mod portfolio;
mod sessions;

use std::fmt::Display;
use std::marker::PhantomData;

use panqian_domain::calendar::Calendar;
use panqian_domain::channel::Pace;
use panqian_domain::delivery::{Delivery, DeliveryKey};
use panqian_domain::fund::FundHoldings;
use panqian_domain::profile::{Handle, Profile};
use panqian_domain::quote::Quote;
use panqian_domain::symbol::Symbol;
use panqian_domain::time::Date;

use super::{Key, Place, Shelf};
use crate::backup::{KeyMark, Revocation};
use crate::calls::CallRecord;
use crate::doctor::Checkup;
use crate::knowledge::Document;
use crate::market::live::{Kept, Outages, Page, Sourced};
use crate::market::{Depth, Income, List};
use crate::push::{AlertsFired, Audit, Resends};
use crate::reconcile::Reconciliation;
use crate::refresh::Refreshes;
use crate::subject::{Guest, Link};
use crate::tokens::Token;
use crate::users::Install;
use crate::vault::random_id;

fn key<R>(partition: impl Display, sort: impl Display) -> Key<R> {
    Key(Place { partition: partition.to_string(), sort: sort.to_string() }, PhantomData)
}

impl<R> Shelf<R> {
    fn named(partition: impl Display) -> Self {
        Self(partition.to_string(), PhantomData)
    }

    fn key(self, sort: impl Display) -> Key<R> {
        key(self.0, sort)
    }
}

impl Shelf<Profile> {
    pub fn profiles() -> Self {
        Self::named("profile")
    }
}

impl Shelf<Token> {
    pub fn tokens() -> Self {
        Self::named("token")
    }
}

impl Shelf<Delivery> {
    pub fn deliveries(day: Date) -> Self {
        Self::named(format_args!("delivery#{day}"))
    }
}

impl Shelf<Page> {
    pub fn directory() -> Self {
        Self::named("directory")
    }
}

impl Shelf<CallRecord> {
    pub fn calls(token: Option<&Handle>) -> Self {
        Self::named(format_args!("call#{}", token.map(Handle::to_string).unwrap_or_default()))
    }
}

impl Shelf<Document> {
    pub fn documents() -> Self {
        Self::named("knowledge")
    }
}

macro_rules! keys {
    ($($name:ident($($argument:ident: $type:ty),*) -> $record:ty = $place:expr;)*) => {$(
        impl Key<$record> {
            pub fn $name($($argument: $type),*) -> Self {
                $place
            }
        }
    )*};
}

use keys;

keys! {
    install() -> Install = key("install", "install");
    key_mark() -> KeyMark = key("vault", "mark");
    revocation(permission: &str) -> Revocation = key("revoked", permission);
    profile(user: &Handle) -> Profile = Shelf::profiles().key(user);
    guest_settings(id_hash: &str) -> Guest = key(format_args!("guest#{id_hash}"), "profile");
    link(id_hash: &str) -> Link = key("link", id_hash);
    document(name: &str) -> Document = Shelf::documents().key(name);

    token(name: &Handle) -> Token = Shelf::tokens().key(name);
    rate(token: &Handle) -> u64 = key(format_args!("rate#{token}"), "calls");
    over_rate(token: &Handle) -> u64 = key(format_args!("rate#{token}"), "refused");
    call(of: &CallRecord) -> CallRecord =
        Shelf::calls(of.token.as_ref()).key(format_args!("{}#{}", of.at, random_id()));

    // The text is kept apart from the state, which is rewritten at each step.
    delivery(of: &DeliveryKey) -> Delivery =
        Shelf::deliveries(of.day).key(format_args!("{}#{}", of.user, of.kind));
    audit(of: &DeliveryKey) -> Audit =
        key(format_args!("audit#{}", of.day), format_args!("{}#{}", of.user, of.kind));
    resends() -> Resends = key("resend", "days");
    pace(channel_id: &str) -> Pace = key(format_args!("pace#{channel_id}"), "pace");
    alerts_fired(user: &Handle) -> AlertsFired = key("alerts", user);
    reconciliation(day: Date) -> Reconciliation = key("reconcile", day);

    calendar() -> Calendar = key("calendar", "calendar");
    directory_page(list: List, page: usize) -> Page =
        Shelf::directory().key(format_args!("{list:?}#{page}"));
    refreshes() -> Refreshes = key("upkeep", "refresh");
    checkup() -> Checkup = key("upkeep", "doctor");

    // These can all be fetched again.
    quote(symbol: Symbol) -> Kept<Quote> = key(format_args!("market#{symbol}"), "quote");
    history(symbol: Symbol, depth: Depth) -> Kept<Sourced> =
        key(format_args!("market#{symbol}"), format_args!("bars#{depth:?}"));
    fund_holdings(symbol: Symbol) -> Kept<FundHoldings> =
        key(format_args!("market#{symbol}"), "holdings");
    income(symbol: Symbol) -> Kept<Income> = key(format_args!("market#{symbol}"), "income");
    outages() -> Outages = key("market#providers", "outages");
}
