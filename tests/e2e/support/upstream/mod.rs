//! Stand-ins for the market providers, which all tell of one made-up market in their own formats.

mod facts;
mod replies;
mod service;

use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, Uri};
use panqian_domain::quote::Source;
use panqian_domain::time::{DAY, Moment};

pub use self::facts::{Facts, Payout};
pub use self::service::Service;
use super::{Shared, at, on_loopback, symbol};

const USUAL_LATENCY: Duration = Duration::from_millis(150);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Mood {
    #[default]
    Well,
    Hanging,
    Garbled,
    AWeekBehind,
    Down,
}

#[derive(Clone)]
pub struct Upstream {
    pub url: String,
    pub facts: Shared<Facts>,
}

impl Upstream {
    /// It answers at once and as often as it is asked, until [`Self::be_realistic`].
    pub async fn start(now: Shared<Moment>) -> Self {
        let facts = Shared::<Facts>::default();
        let router = Router::new().fallback(respond).with_state((facts.clone(), now));
        Self { url: on_loopback(router).await, facts }
    }

    /// Each reply takes 150 ms, and a host that is asked too fast refuses as the real one does.
    pub fn be_realistic(&self) {
        let mut facts = self.facts.get();
        facts.latency = USUAL_LATENCY;
        facts.throttle = Some(Default::default());
    }

    /// For every service of these providers.
    pub fn set(&self, sources: &[Source], mood: Mood) {
        self.facts.get().moods.extend(sources.iter().map(|&source| (source, mood)));
    }

    /// For these services alone, whatever the mood of their providers.
    pub fn set_services(&self, services: &[Service], mood: Mood) {
        self.facts.get().service_moods.extend(services.iter().map(|&service| (service, mood)));
    }

    pub fn close(&self, code: &str, day: &str, close: f64) {
        self.facts.get().closes.insert((symbol(code), day.parse().unwrap()), close);
    }

    /// A trade at `2026-03-09 10:05`, which shows once the clock reaches it. A day's trades make
    /// its price, open, high and low.
    pub fn trade(&self, code: &str, moment: &str, price: f64) {
        self.facts.get().trades.entry(symbol(code)).or_default().insert(at(moment), price);
    }

    /// Prices that the test has not set follow it.
    pub fn go_ex(&self, code: &str, payout: Payout) {
        let mut facts = self.facts.get();
        let payouts = facts.payouts.entry(symbol(code)).or_default();
        payouts.push(payout);
        payouts.sort_by_key(|payout| payout.ex_date);
    }

    /// The requests since the last call.
    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.facts.get().requests)
    }

    /// The services that were asked since the last call of this or [`Self::take_requests`].
    pub fn take_services(&self) -> Vec<Service> {
        self.take_requests().iter().filter_map(|request| Service::of(request)).collect()
    }
}

async fn respond(
    State((facts, now)): State<(Shared<Facts>, Shared<Moment>)>,
    uri: Uri,
) -> Result<Vec<u8>, StatusCode> {
    let request = uri.to_string();
    facts.get().requests.push(request.clone());
    let service = Service::of(&request).ok_or(StatusCode::NOT_FOUND)?;
    let (is_admitted, latency) = {
        let mut facts = facts.get();
        (facts.throttle.as_mut().is_none_or(|throttle| throttle.admits(service)), facts.latency)
    };
    if !latency.is_zero() {
        tokio::time::sleep(latency).await;
    }
    if !is_admitted {
        facts.get().throttled.push(request);
        return service.when_throttled();
    }
    let (mood, now) = (facts.get().mood(service), *now.get());
    let now = match mood {
        Mood::Well => now,
        Mood::AWeekBehind => now.plus(-7 * DAY),
        Mood::Hanging => std::future::pending().await,
        Mood::Garbled => return Ok(b"<html>\xff\xfe please log in".to_vec()),
        Mood::Down => return Err(StatusCode::NOT_IMPLEMENTED),
    };
    let text = facts.get().reply(service, &request, now).ok_or(StatusCode::NOT_FOUND)?;
    Ok(match service {
        Service::TencentQuotes | Service::SinaQuotes => encoding_rs::GBK.encode(&text).0.into(),
        _ => text.into_bytes(),
    })
}
