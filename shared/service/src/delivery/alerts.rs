//! Setting alerts, and finding those that are met.

use std::collections::{BTreeMap, BTreeSet};

use panqian_domain::instrument::Instrument;
use panqian_domain::quote::Quote;
use panqian_domain::refusal::{Code, Result, invalid};
use panqian_domain::symbol::Symbol;
use panqian_domain::text::echo;
use panqian_domain::time::Date;
use panqian_domain::user::Handle;
use panqian_market::live::Uncached;
use panqian_messages::alert::{ALERTS_A_DAY_MAX, ALERTS_MAX, Alert, Condition};
use panqian_messages::delivery::DeliveryKey;
use panqian_messages::evidence::{Evidence, Unavailable};
use panqian_messages::profile::{GRACE, Profile};
use panqian_messages::report::{Report, ReportKind};
use serde::{Deserialize, Serialize};

use super::Deliveries;
use crate::delivery::records;
use crate::market_view::{MARKET_TIMEOUT, MarketView, Quotes, Watch};
use crate::outbox::{Draft, Notification, Wording};

/// The alerts that have used a user's allowance for one day.
#[derive(Debug, Serialize, Deserialize)]
pub struct AlertsFired {
    day: Date,
    ids: BTreeSet<String>,
}

impl Deliveries {
    /// Adding an alert that exists changes nothing.
    pub async fn add_alert(
        &self,
        user: &Handle,
        symbol: Symbol,
        condition: Condition,
    ) -> Result<Vec<Alert>> {
        if !symbol.is_on_exchange() {
            return Err(invalid("提醒只支持交易所里的股票、基金和指数"));
        }
        // From past the cache, or a high of a minute ago would count as made after the alert.
        let market = Uncached { market: &*self.markets.market, providers: &self.markets.providers };
        let market_view = self.markets.view(MARKET_TIMEOUT).await?.over(&market);
        let Quotes { quotes, mut unavailable } = market_view.quotes(&[symbol]).await;
        // An alert on what has no prices would stay silent for ever.
        if let Some(Unavailable { refusal, .. }) = unavailable.pop()
            && matches!(refusal.code, Code::NoData | Code::NotListed)
        {
            return Err(refusal);
        }
        let alert = Alert::new(
            symbol,
            condition,
            quotes.first(),
            market_view.calendar(),
            market_view.now(),
        );
        let add = |Profile { alerts, .. }: &mut Profile| {
            if alerts.iter().any(|held| held.id() == alert.id()) {
                return Ok(());
            }
            if alerts.len() >= ALERTS_MAX {
                return Err(invalid(format!("提醒最多 {ALERTS_MAX} 条，请先删除一些")));
            }
            alerts.push(alert);
            Ok(())
        };
        Ok(self.access.edit_profile(user, add).await?.alerts)
    }

    pub async fn remove_alert(&self, user: &Handle, id: &str) -> Result<Vec<Alert>> {
        let missing =
            || Code::NotFound.because(format!("没有提醒“{}”，可用 action=list 查看", echo(id)));
        let remove = |Profile { alerts, .. }: &mut Profile| {
            alerts.remove(alerts.iter().position(|alert| alert.id() == id).ok_or_else(missing)?);
            Ok(())
        };
        Ok(self.access.edit_profile(user, remove).await?.alerts)
    }

    /// Today's alerts that are met and have not fired, within each user's allowance.
    pub(crate) async fn alerts_due(
        &self,
        profiles: &[Profile],
        begun: &BTreeSet<&DeliveryKey>,
    ) -> Result<Vec<DeliveryKey>> {
        let market_view = self.markets.view(MARKET_TIMEOUT).await?;
        let mut fired: BTreeMap<&Handle, usize> = BTreeMap::new();
        for key in begun.iter().filter(|key| matches!(key.kind, ReportKind::Alert(_))) {
            *fired.entry(&key.user).or_default() += 1;
        }
        let profiles: Vec<_> = profiles.iter().filter(|profile| profile.takes_pushes()).collect();
        let alerts: Vec<_> = profiles.iter().flat_map(|it| &it.alerts).copied().collect();
        let (watch, mut due) = (market_view.watch(&alerts).await, Vec::new());
        for profile in profiles {
            let user = &profile.user_id;
            let alerts = self.follow_splits(profile, &watch).await.unwrap_or_else(|error| {
                tracing::error!(%user, %error, "alerts will be adjusted by a later tick");
                profile.alerts.clone()
            });
            if fired.get(user).is_some_and(|&count| count >= ALERTS_A_DAY_MAX) {
                continue;
            }
            let key = |alert: &Alert| DeliveryKey {
                day: market_view.now().date(),
                user: user.clone(),
                kind: ReportKind::Alert(alert.id()),
            };
            let met = alerts.iter().filter(|alert| watch.meets(alert)).map(key);
            due.extend(met.filter(|key| !begun.contains(key)));
        }
        Ok(due)
    }

    /// Moves the levels that a split has outdated, and returns the alerts as they then stand.
    async fn follow_splits(&self, profile: &Profile, watch: &Watch) -> Result<Vec<Alert>> {
        if profile.alerts.iter().all(|alert| watch.after_splits(alert) == *alert) {
            return Ok(profile.alerts.clone());
        }
        // The notice comes first, since a repeat adds nothing and a moved level leaves no cause.
        for quote in &watch.evidence.quotes {
            let own = profile.alerts.iter().filter(|alert| alert.symbol == quote.symbol);
            let moved = own.filter(|alert| watch.is_outdated(alert));
            let moved: Vec<_> = moved.map(|alert| watch.after_splits(alert)).collect();
            if !moved.is_empty() {
                self.tell_of_split(profile, quote, &moved).await?;
            }
        }
        let follow = |Profile { alerts, .. }: &mut Profile| {
            let mut ids = BTreeSet::new();
            *alerts = alerts.iter().map(|alert| watch.after_splits(alert)).collect();
            // Two levels can round to one.
            alerts.retain(|alert| ids.insert(alert.id()));
            Ok(())
        };
        Ok(self.access.edit_profile(&profile.user_id, follow).await?.alerts)
    }

    async fn tell_of_split(&self, profile: &Profile, quote: &Quote, moved: &[Alert]) -> Result<()> {
        let (now, instrument) = (self.clock.now(), Instrument::new(quote.symbol, &quote.name));
        let kind = ReportKind::Notice(format!("split-{}", quote.symbol));
        let key = DeliveryKey { day: now.date(), user: profile.user_id.clone(), kind };
        let mut lines = vec![format!("{instrument} 已除权，价格提醒按同一比例调整为：")];
        lines.extend(moved.iter().map(|alert| format!("· {alert}")));
        let plain = Wording { subject: "提醒价格已随除权调整".to_owned(), lines };
        self.outbox
            .notify(key, profile, Notification { plain, with_amounts: None }, now.plus(GRACE))
            .await
    }

    /// `None` if the alert is gone or no longer met, or the day's allowance is used up.
    pub(super) async fn alert_report(
        &self,
        market_view: &MarketView<'_>,
        profile: &Profile,
        id: &str,
    ) -> Result<Option<Draft>> {
        let Some(alert) = profile.alerts.iter().find(|alert| alert.id() == id) else {
            return Ok(None);
        };
        let (day, watch) = (market_view.now().date(), market_view.watch(&[*alert]).await);
        let admit = |stored: &mut Option<AlertsFired>| {
            stored.take_if(|fired| fired.day != day);
            let ids =
                &mut stored.get_or_insert_with(|| AlertsFired { day, ids: BTreeSet::new() }).ids;
            Ok(ids.contains(id) || (ids.len() < ALERTS_A_DAY_MAX && ids.insert(id.to_owned())))
        };
        let fires = watch.meets(alert)
            && self.store.update(&records::alerts_fired(&profile.user_id), admit).await?;
        let evidence = Evidence { alert: Some(*alert), ..watch.evidence };
        Ok(fires.then(|| Draft::new(Report::alert(alert, day, &evidence), evidence)))
    }
}
