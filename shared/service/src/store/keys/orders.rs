//! Orders, books and switches. `*` stands for everyone, and can be no user's name.

use panqian_domain::orders::{Book, Order, OrderId, Switches, Unsold};
use panqian_domain::profile::Handle;

use super::{key, keys};
use crate::orders::{Act, Cutoffs, Drill, Due, Payouts};
use crate::store::{Key, Shelf};
use crate::vault::{digest, random_id};

fn whose(user: Option<&Handle>) -> String {
    user.map_or("*".to_owned(), Handle::to_string)
}

impl Shelf<Book> {
    pub fn order_books() -> Self {
        Self::named("order-book")
    }
}

impl Shelf<Order> {
    pub fn orders(user: &Handle) -> Self {
        Self::named(format_args!("order#{user}"))
    }
}

impl Shelf<Payouts> {
    pub fn payouts(user: &Handle) -> Self {
        Self::named(format_args!("order-payout#{user}"))
    }
}

impl Shelf<Act> {
    pub fn acts(user: Option<&Handle>) -> Self {
        Self::named(format_args!("order-log#{}", whose(user)))
    }
}

impl Shelf<Due> {
    pub fn orders_due() -> Self {
        Self::named("order-due")
    }
}

impl Shelf<Switches> {
    /// Empty while no switch is on.
    pub fn switches() -> Self {
        Self::named("switch")
    }
}

impl Shelf<Unsold> {
    pub fn unsold() -> Self {
        Self::named("order-unsold")
    }
}

keys! {
    order_book(user: &Handle) -> Book = Shelf::order_books().key(user);
    order(id: &OrderId) -> Order = Shelf::orders(&id.user).key(format_args!("{:010}", id.number));
    client_order(user: &Handle, id: &str) -> OrderId = key(format_args!("order-key#{user}"), digest(id));
    payouts(user: &Handle) -> Payouts = Shelf::payouts(user).key(random_id());
    act(of: &Act) -> Act = Shelf::acts(of.user.as_ref()).key(format_args!("{}#{}", of.at, random_id()));
    order_due(user: Option<&Handle>) -> Due = Shelf::orders_due().key(whose(user));
    switches(user: Option<&Handle>) -> Switches = Shelf::switches().key(whose(user));
    unsold(user: &Handle) -> Unsold = Shelf::unsold().key(user);
    cutoffs() -> Cutoffs = key("order-cutoff", "*");
    drill() -> Drill = key("order-drill", "*");
}
