//! Where messages live. A text is kept apart from its state, which is rewritten at each step.

use panqian_domain::time::Date;
use panqian_messages::channel::ChannelKind;
use panqian_messages::delivery::{Delivery, DeliveryKey};
use panqian_messages::report::ReportKind;
use panqian_store::Holder::*;
use panqian_store::{ItemKey, Key, Migration, Partition, RecordKind, record_kinds};
use serde::Deserialize;
use serde_json::{Result, Value, json};

use crate::outbox::MessageRecord;

record_kinds! {
    DELIVERY = RecordKind::of::<Delivery>("delivery", InSortKey)
    .migrated(&[Migration { from: 1, change: name_recipients }]);
    MESSAGE = RecordKind::of::<MessageRecord>("audit", InSortKey)
    .migrated(&[Migration { from: 1, change: set_amounts_apart }]);
}

pub(crate) fn deliveries(day: Date) -> Partition<Delivery> {
    DELIVERY.partition_of(day)
}

pub(crate) fn delivery(of: &DeliveryKey) -> Key<Delivery> {
    deliveries(of.day).key(format_args!("{}#{}", of.user, of.kind))
}

pub(crate) fn message(of: &DeliveryKey) -> Key<MessageRecord> {
    MESSAGE.partition_of(of.day).key(format_args!("{}#{}", of.user, of.kind))
}

/// The recipients of format 1 are in no order, so a number could name another channel than the
/// profile's does. The start of the id is what its console showed.
fn name_recipients(_: &ItemKey, delivery: &mut Value) -> Result<()> {
    for recipient in delivery["lanes"].as_array_mut().into_iter().flatten() {
        let kind = ChannelKind::deserialize(&recipient["channel"])?;
        let id = String::deserialize(&recipient["channel_id"])?;
        recipient["channel_name"] = json!(format!("{}-{id:.6}", kind.label()));
    }
    Ok(())
}

/// In format 1 an order's message had its sums for every channel, and no text said if it had any.
fn set_amounts_apart(item_key: &ItemKey, audit: &mut Value) -> Result<()> {
    let kind = item_key.sort.split_once('#').and_then(|(_, kind)| kind.parse::<ReportKind>().ok());
    let is_about_an_order = kind.is_some_and(|kind| kind.is_about_an_order());
    if is_about_an_order {
        audit["report_with_amounts"] = audit["report"].clone();
        audit["report"] = json!({
            "title": audit["report"]["title"],
            "subtitle": "有一笔委托需要处理",
            "blocks": [{"lines": ["详情请登录控制台，在“委托”里查看。"]}],
        });
    }
    for text in audit["texts"].as_object_mut().into_iter().flat_map(|texts| texts.values_mut()) {
        let has_total = Vec::<String>::deserialize(&text["parts"])?.concat().contains("总资产");
        text["has_amounts"] = json!(is_about_an_order || has_total);
    }
    Ok(())
}
