//! What an install has taken away, which no restore gives back.
//!
//! A restore deletes the records that show it, so each revocation first gets a record of its own.
//! Those outlast any restore, also one that is cut short.

use std::collections::{BTreeMap, BTreeSet};

use panqian_books::orders::{OrderId, OrderStatus, TradingBook};
use panqian_domain::refusal::Result;
use panqian_domain::time::Moment;
use panqian_domain::user::Handle;
use panqian_messages::profile::Profile;
use serde::Serialize;

use super::record::{delete_all, list};
use super::{Backups, RawRecord};
use crate::access::Permission;
use crate::access::subject::OutsideLink;
use crate::access::tokens::Token;

/// The partitions whose records give a [`Permission`].
const GRANTING: [&str; 4] = ["token", "link", "profile", "order-book"];

/// What a backup held, and its restore did not bring back.
#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Withheld {
    Token { name: Handle },
    Tool { token: Handle, name: String },
    Link { user: Handle },
    Channel { user: Handle, name: Handle },
    Amounts { user: Handle, channel: Handle },
    LiveOrders { user: Handle },
    Order { id: OrderId },
    TokenGrant { token: Handle },
    StrategyGrant { user: Handle, strategy: Handle },
}

pub(super) struct Revoked(BTreeSet<Permission>);

impl Backups {
    /// For records that are about to be deleted.
    pub(super) async fn record_revocation_of(&self, records: &[RawRecord]) -> Result<()> {
        for permission in records.iter().flat_map(permissions) {
            self.access.record_revocation(&permission).await?;
        }
        Ok(())
    }

    /// Brings the revocations up to date for a restore of `incoming`, and returns them all.
    /// Only in a backup of this same install does a record stand for the one that is here now.
    pub(super) async fn gather_revocations(
        &self,
        incoming: &[RawRecord],
        is_same_install: bool,
    ) -> Result<Revoked> {
        let table = self.store.table().await?;
        let present = list(table, &GRANTING).await?;
        let mut found = revoked_tokens(&present);
        if is_same_install {
            let by_place: BTreeMap<_, _> = present.iter().map(|it| (&it.item_key, it)).collect();
            for then in incoming {
                if let Some(now) = by_place.get(&then.item_key) {
                    found.extend(taken_away(then, now));
                }
            }
        }
        found.extend(self.withdrawn_orders(incoming).await?);

        let held: BTreeSet<_> = present.iter().flat_map(held_by).collect();
        let permission_of = |record: &RawRecord| Permission(record.item_key.sort.clone());
        let (given_again, standing): (Vec<_>, Vec<_>) = (list(table, &["revoked"]).await?)
            .into_iter()
            .partition(|record| held.contains(&permission_of(record)));
        delete_all(table, given_again).await?;
        let mut revoked: BTreeSet<_> = standing.iter().map(permission_of).collect();
        for permission in found {
            if revoked.insert(permission.clone()) {
                self.access.record_revocation(&permission).await?;
            }
        }
        Ok(Revoked(revoked))
    }

    /// A ticket is left out, since only a person can take one back from the broker.
    async fn withdrawn_orders(&self, incoming: &[RawRecord]) -> Result<Vec<Permission>> {
        let mut withdrawn = Vec::new();
        let books = incoming.iter().filter(|record| record.family() == "order-book");
        for book in books.filter_map(RawRecord::read::<TradingBook>) {
            for then in book.working().iter().filter(|order| !order.is_ticket()) {
                match self.orders.order(&then.id).await {
                    Ok(now)
                        if matches!(now.status, OrderStatus::Cancelled | OrderStatus::Rejected) =>
                    {
                        withdrawn.push(Permission::order(&then.id));
                    }
                    Err(refusal) if refusal.code.is_transient() => return Err(refusal),
                    _ => {}
                }
            }
        }
        Ok(withdrawn)
    }
}

/// The content of a record that gives permissions.
enum Granting {
    Token(Token),
    Link(OutsideLink),
    Profile(Profile),
    Book(TradingBook),
}

impl Granting {
    fn of(record: &RawRecord) -> Option<Self> {
        match record.family() {
            "token" => record.read().map(Self::Token),
            "link" => record.read().map(Self::Link),
            "profile" => record.read().map(Self::Profile),
            "order-book" => record.read().map(Self::Book),
            _ => None,
        }
    }
}

fn permissions(record: &RawRecord) -> Vec<Permission> {
    let mut given = Vec::new();
    match Granting::of(record) {
        Some(Granting::Token(token)) => given.push(Permission::token(&token)),
        Some(Granting::Link(OutsideLink { user: Some(user) })) => {
            given.push(Permission::link(&record.item_key.sort, &user));
        }
        Some(Granting::Profile(Profile { user_id, channels, .. })) => {
            for channel in channels {
                given.push(Permission::channel(&user_id, &channel.id));
                if channel.shows_amounts {
                    given.push(Permission::amounts(&user_id, &channel.id));
                }
            }
        }
        Some(Granting::Book(book)) if book.live_limits.is_some() => {
            given.push(Permission::live_orders(&book.user));
        }
        _ => {}
    }
    given
}

/// What may have been given again since it was revoked. A token never is, though its tools may be.
fn held_by(record: &RawRecord) -> Vec<Permission> {
    match Granting::of(record) {
        Some(Granting::Token(token)) => {
            token.grant.allow.iter().map(|tool| Permission::tool(&token, tool)).collect()
        }
        _ => permissions(record),
    }
}

fn revoked_tokens(records: &[RawRecord]) -> Vec<Permission> {
    let tokens = records.iter().filter(|record| record.family() == "token");
    let revoked = tokens.filter_map(RawRecord::read::<Token>).filter(|it| it.revoked_at.is_some());
    revoked.map(|token| Permission::token(&token)).collect()
}

/// What a record gave `then`, and does not `now`.
fn taken_away(then: &RawRecord, now: &RawRecord) -> Vec<Permission> {
    match (Granting::of(then), Granting::of(now)) {
        // A damaged record, which the restore is there to mend, says nothing.
        (_, None) => Vec::new(),
        // Of two tokens with one name, the later was made once the earlier had ended.
        (Some(Granting::Token(then)), Some(Granting::Token(now))) if then.hash() != now.hash() => {
            let is_earlier = then.created_at <= now.created_at;
            if is_earlier { vec![Permission::token(&then)] } else { Vec::new() }
        }
        _ => {
            let (mut given, held) = (held_by(then), held_by(now));
            given.retain(|permission| !held.contains(permission));
            given
        }
    }
}

impl Revoked {
    /// Takes out of a backup's records all that was revoked, and every standing approval.
    /// The orders that it names are for the caller to cancel.
    pub fn withhold_from(&self, records: &mut [RawRecord], now: Moment) -> Result<Vec<Withheld>> {
        let mut withheld = Vec::new();
        for record in records {
            let (id_hash, out) = (record.item_key.sort.clone(), &mut withheld);
            match record.family() {
                "token" => record.edit(|token| self.trim_token(token, now, out))?,
                "link" => record.edit(|link| self.trim_link(&id_hash, link, out))?,
                "profile" => record.edit(|profile| self.trim_profile(profile, now, out))?,
                "order-book" => record.edit(|book| self.trim_book(book, out))?,
                _ => {}
            }
        }
        Ok(withheld)
    }

    fn trim_token(&self, token: &mut Token, now: Moment, withheld: &mut Vec<Withheld>) {
        let name = token.grant.name.clone();
        if token.revoked_at.is_none() && self.0.contains(&Permission::token(token)) {
            token.revoked_at = Some(now);
            withheld.push(Withheld::Token { name: name.clone() });
        }
        for tool in token.grant.allow.clone() {
            if self.0.contains(&Permission::tool(token, &tool)) {
                token.grant.allow.remove(&tool);
                withheld.push(Withheld::Tool { token: name.clone(), name: tool });
            }
        }
        if token.standing.take().is_some() {
            withheld.push(Withheld::TokenGrant { token: name });
        }
    }

    fn trim_link(&self, id_hash: &str, link: &mut OutsideLink, withheld: &mut Vec<Withheld>) {
        if let Some(user) =
            link.user.take_if(|user| self.0.contains(&Permission::link(id_hash, user)))
        {
            withheld.push(Withheld::Link { user });
        }
    }

    fn trim_profile(&self, profile: &mut Profile, now: Moment, withheld: &mut Vec<Withheld>) {
        let (user, had_channels) = (profile.user_id.clone(), profile.channels.len());
        for mut channel in std::mem::take(&mut profile.channels) {
            if self.0.contains(&Permission::channel(&user, &channel.id)) {
                withheld.push(Withheld::Channel { user: user.clone(), name: channel.name });
                continue;
            }
            if channel.shows_amounts && self.0.contains(&Permission::amounts(&user, &channel.id)) {
                channel.shows_amounts = false;
                let channel = channel.name.clone();
                withheld.push(Withheld::Amounts { user: user.clone(), channel });
            }
            profile.channels.push(channel);
        }
        if profile.channels.len() < had_channels {
            profile.take_effect(now);
        }
    }

    fn trim_book(&self, book: &mut TradingBook, withheld: &mut Vec<Withheld>) {
        let user = book.user.clone();
        if self.0.contains(&Permission::live_orders(&user)) && book.live_limits.take().is_some() {
            withheld.push(Withheld::LiveOrders { user: user.clone() });
        }
        for order in book.working() {
            if self.0.contains(&Permission::order(&order.id)) {
                withheld.push(Withheld::Order { id: order.id.clone() });
            }
        }
        for strategy in book.withdraw_standing_approvals() {
            withheld.push(Withheld::StrategyGrant { user: user.clone(), strategy });
        }
    }
}
