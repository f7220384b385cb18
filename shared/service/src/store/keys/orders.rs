//! Orders, books and switches. `*` stands for everyone, and can be no user's name.

use panqian_books::orders::{Order, OrderId, Switches, TradingBook, Unsold};
use panqian_domain::user::Handle;

use super::{key, keys};
use crate::orders::{Cutoffs, Drill, Due, OrderLogEntry, Payouts};
use crate::store::{Key, Partition};
use crate::vault::{digest, random_id};

fn whose(user: Option<&Handle>) -> String {
    user.map_or("*".to_owned(), Handle::to_string)
}

impl Partition<TradingBook> {
    pub fn order_books() -> Self {
        Self::named("order-book")
    }
}

impl Partition<Order> {
    pub fn orders(user: &Handle) -> Self {
        Self::named(format_args!("order#{user}"))
    }
}

impl Partition<Payouts> {
    pub fn payouts(user: &Handle) -> Self {
        Self::named(format_args!("order-payout#{user}"))
    }
}

impl Partition<OrderLogEntry> {
    pub fn acts(user: Option<&Handle>) -> Self {
        Self::named(format_args!("order-log#{}", whose(user)))
    }
}

impl Partition<Due> {
    pub fn orders_due() -> Self {
        Self::named("order-due")
    }
}

impl Partition<Switches> {
    /// Empty while no switch is on.
    pub fn switches() -> Self {
        Self::named("switch")
    }
}

impl Partition<Unsold> {
    pub fn unsold() -> Self {
        Self::named("order-unsold")
    }
}

keys! {
    order_book(user: &Handle) -> TradingBook = Partition::order_books().key(user);
    order(id: &OrderId) -> Order = Partition::orders(&id.user).key(format_args!("{:010}", id.number));
    client_order(user: &Handle, id: &str) -> OrderId = key(format_args!("order-key#{user}"), digest(id));
    payouts(user: &Handle) -> Payouts = Partition::payouts(user).key(random_id());
    act(of: &OrderLogEntry) -> OrderLogEntry = Partition::acts(of.user.as_ref()).key(format_args!("{}#{}", of.at, random_id()));
    order_due(user: Option<&Handle>) -> Due = Partition::orders_due().key(whose(user));
    switches(user: Option<&Handle>) -> Switches = Partition::switches().key(whose(user));
    unsold(user: &Handle) -> Unsold = Partition::unsold().key(user);
    cutoffs() -> Cutoffs = key("order-cutoff", "*");
    drill() -> Drill = key("order-drill", "*");
}
