//! Where orders and their books live.

use panqian_books::orders::{Order, OrderId, TradingBook, Unsold};
use panqian_domain::user::Handle;
use panqian_store::Holder::*;
use panqian_store::ids::{digest, random_id};
use panqian_store::{Key, Partition, RecordKind, record_kinds};

use super::{Drill, Due, OrderLogEntry, Payouts};
use crate::access::records::user_or_everyone;

record_kinds! {
    BOOK = RecordKind::of::<TradingBook>("order-book", InSortKey);
    ORDER = RecordKind::of::<Order>("order", InPartition);
    CLIENT_ORDER = RecordKind::of::<OrderId>("order-key", InPartition);
    PAYOUTS = RecordKind::of::<Payouts>("order-payout", InPartition);
    LOG_ENTRY = RecordKind::of::<OrderLogEntry>("order-log", InPartition);
    DUE = RecordKind::of::<Due>("order-due", InSortKey);
    UNSOLD = RecordKind::of::<Unsold>("order-unsold", InSortKey);
    DRILL = RecordKind::of::<Drill>("order-drill", Nobody);
}

pub(crate) fn order_books() -> Partition<TradingBook> {
    BOOK.partition()
}

pub(crate) fn order_book(user: &Handle) -> Key<TradingBook> {
    order_books().key(user)
}

pub(crate) fn orders(user: &Handle) -> Partition<Order> {
    ORDER.partition_of(user)
}

pub(crate) fn order(id: &OrderId) -> Key<Order> {
    orders(&id.user).key(format_args!("{:010}", id.number))
}

pub(crate) fn client_order(user: &Handle, id: &str) -> Key<OrderId> {
    CLIENT_ORDER.partition_of(user).key(digest(id))
}

pub(crate) fn all_payouts(user: &Handle) -> Partition<Payouts> {
    PAYOUTS.partition_of(user)
}

pub(crate) fn payouts(user: &Handle) -> Key<Payouts> {
    all_payouts(user).key(random_id())
}

pub(crate) fn log(user: Option<&Handle>) -> Partition<OrderLogEntry> {
    LOG_ENTRY.partition_of(user_or_everyone(user))
}

pub(crate) fn log_entry(of: &OrderLogEntry) -> Key<OrderLogEntry> {
    log(of.user.as_ref()).key(format_args!("{}#{}", of.at, random_id()))
}

pub(crate) fn orders_due() -> Partition<Due> {
    DUE.partition()
}

pub(crate) fn order_due(user: Option<&Handle>) -> Key<Due> {
    orders_due().key(user_or_everyone(user))
}

pub(crate) fn all_unsold() -> Partition<Unsold> {
    UNSOLD.partition()
}

pub(crate) fn unsold(user: &Handle) -> Key<Unsold> {
    all_unsold().key(user)
}

pub(crate) fn drill() -> Key<Drill> {
    DRILL.partition().key("*")
}
