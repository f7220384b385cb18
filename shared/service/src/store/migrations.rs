//! Brings what an earlier release stored up to this format, as it is read. The item itself changes
//! only when its record is next written.

use std::borrow::Cow;

use panqian_messages::channel::ChannelKind;
use panqian_messages::report::ReportKind;
use serde::Deserialize;
use serde_json::{Result, Value, json};

use super::{Item, ItemKey};

struct Migration {
    /// The format that it reads. It leaves the next.
    from: u32,
    /// The kind of partition: `delivery` for `delivery#2026-08-03`.
    family: &'static str,
    change: fn(&ItemKey, &mut Value) -> Result<()>,
}

/// Oldest first.
const MIGRATIONS: &[Migration] = &[
    Migration { from: 1, family: "profile", change: name_channels_and_give_each_its_amounts },
    Migration { from: 1, family: "delivery", change: name_recipients },
    Migration { from: 1, family: "audit", change: set_amounts_apart },
];

pub(super) fn upgrade<'a>(item_key: &ItemKey, item: &'a Item) -> Result<Cow<'a, str>> {
    let family = item_key.partition.split('#').next().unwrap_or_default();
    let is_due =
        |migration: &&Migration| migration.from >= item.format && migration.family == family;
    let mut due = MIGRATIONS.iter().filter(is_due).peekable();
    if due.peek().is_none() {
        return Ok(Cow::Borrowed(&item.json));
    }
    // As an object, so that a damaged record is an error here and not a panic below.
    let mut record = Value::Object(serde_json::from_str(&item.json)?);
    due.try_for_each(|migration| (migration.change)(item_key, &mut record))?;
    Ok(Cow::Owned(record.to_string()))
}

/// Format 1 had one switch for all of a user's channels.
fn name_channels_and_give_each_its_amounts(_: &ItemKey, profile: &mut Value) -> Result<()> {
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
