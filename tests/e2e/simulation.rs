//! Seeded mornings through the real use cases and the real SDK, with everything going wrong.
//!
//! Time is virtual. Each outside step takes some before and after its effect, so cutting a
//! handler off at a random instant is a crash at a random step.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use aws_smithy_runtime_api::client::http::{HttpConnector, HttpConnectorFuture};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use panqian_adapters::dify::Dify;
use panqian_adapters::local::{Archive, Embedded, Sample, SecretsFile, Stored, table_over};
use panqian_domain::calendar::Calendar;
use panqian_domain::directory::Directory;
use panqian_domain::quote::Source;
use panqian_domain::refusal::{Code, Result};
use panqian_domain::symbol::Symbol;
use panqian_domain::time::{Date, Moment, add_days, date, time};
use panqian_market::clock::Clock;
use panqian_market::{Market, Origin};
use panqian_messages::delivery::PostOutcome;
use panqian_messages::report::{DailyReport, RESEND_MARK};
use panqian_service::access::users::{ChannelSettings, Settings};
use panqian_service::bus::{Bus, Event};
use panqian_service::delivery::SendOptions;
use panqian_service::sender::{Address, Message, MessageSender, Receipt};
use panqian_service::{App, Ports};
use serde_json::Value;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::support::{Shared, at};

const DAYS_AN_INSTALL: usize = 20;
/// Each with their channels' keys and number of holdings. The first needs several parts.
const USERS: [(&str, &[&str], usize); 2] =
    [("long", &["long-a"], 26), ("short", &["short-a", "short-b"], 1)];
/// Minutes after 09:20 at which a tick may come. The deadline is 09:50.
const TICKS: [u64; 6] = [0, 0, 2, 6, 20, 35];

#[derive(Debug, Default)]
struct Verdict {
    days: usize,
    delivered: usize,
    reported: usize,
    crashes: usize,
    duplicates: usize,
    lost_in_silence: usize,
}

#[derive(Clone, Debug)]
struct Outside {
    random: Shared<fastrand::Rng>,
    is_calm: Shared<bool>,
    /// The fault that the simulation has to catch.
    drops_conditions: bool,
    engine: Embedded,
    /// By channel key and title, which has the day and the part's number.
    received: Shared<HashMap<(String, String), usize>>,
    queue: Shared<Vec<Event>>,
}

impl Outside {
    fn chance(&self, percent: u8) -> bool {
        !*self.is_calm.get() && self.random.get().u8(..100) < percent
    }

    async fn pause(&self, millis_max: u64) {
        let millis = self.random.get().u64(1..=millis_max);
        sleep(Duration::from_millis(millis)).await;
    }

    async fn store_call(self, mut request: HttpRequest) -> Result<HttpResponse, ConnectorError> {
        self.pause(40).await;
        if self.chance(6) {
            let throttled = r#"{"__type":"com.amazonaws.dynamodb.v20120810#ThrottlingException"}"#;
            return Ok(HttpResponse::new(400.try_into().unwrap(), throttled.into()));
        }
        if self.drops_conditions
            && request.headers().get("x-amz-target").unwrap().ends_with("PutItem")
        {
            let mut put: serde_json::Map<String, Value> =
                serde_json::from_slice(request.body().bytes().unwrap()).unwrap();
            put.retain(|key, _| ["TableName", "Item"].contains(&key.as_str()));
            *request.body_mut() = Value::from(put).to_string().into();
        }
        let response = self.engine.answer(&request);
        self.pause(40).await;
        if self.chance(8) { Err(ConnectorError::io("the reply was lost".into())) } else { response }
    }
}

impl HttpConnector for Outside {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        HttpConnectorFuture::new(self.clone().store_call(request))
    }
}

#[async_trait]
impl MessageSender for Outside {
    async fn post(&self, address: &Address, message: &Message) -> Receipt {
        self.pause(300).await;
        let (arrives, outcome) = match self.random.get().u8(..100) {
            0..4 => (true, PostOutcome::Unknown),
            4..6 => (false, PostOutcome::Unknown),
            6..8 => (false, PostOutcome::Failed),
            8..20 => (false, PostOutcome::Retry(60)),
            _ => (true, PostOutcome::Sent),
        };
        let title = message.text.trim_start_matches(RESEND_MARK).lines().next().unwrap();
        let key = (address.url.path()[1..].to_owned(), title.to_owned());
        *self.received.get().entry(key).or_default() += usize::from(arrives);
        // Now and then a process is frozen past its lease.
        self.pause(if self.chance(2) { 400_000 } else { 300 }).await;
        Receipt { outcome, reply: String::new() }
    }
}

#[async_trait]
impl Bus for Outside {
    async fn publish(&self, events: &[Event]) -> Result<()> {
        for event in events {
            let copies = [!self.chance(10), self.chance(30)].into_iter().filter(|&is_made| is_made);
            self.queue.get().extend(copies.map(|_| event.clone()));
        }
        if self.chance(5) { Err(Code::StoreUnavailable.because("the bus is down")) } else { Ok(()) }
    }
}

/// Sample prices that count as real, so that the install is no replay.
struct Prices(Stored, Arc<Directory>);

impl Archive for Prices {
    const ORIGIN: Origin = Origin::Folder;
    const SOURCE: Source = Source::Folder;

    fn stored(&self, symbol: Symbol, now: Moment) -> Result<Stored> {
        let bars = self.0.series.through(now.date()).unwrap();
        let recent = bars.bars()[bars.bars().len() - 70..].to_vec();
        let series = panqian_domain::series::Series::new(symbol, recent).unwrap();
        Ok(Stored { series: series.with_actions(Vec::new()), covers: now.date() })
    }

    fn directory(&self) -> Result<Arc<Directory>> {
        Ok(self.1.clone())
    }
}

struct Install {
    outside: Outside,
    app: Arc<App>,
    /// An instant on both clocks.
    epoch: (Instant, Moment),
    crashes: Shared<usize>,
}

impl Install {
    async fn new(
        random: Shared<fastrand::Rng>,
        drops_conditions: bool,
        market: Arc<dyn Market>,
        eve: Date,
    ) -> Self {
        let (is_calm, engine) = (Shared::new(true), Embedded::in_memory().unwrap());
        let outside = Outside {
            random,
            is_calm,
            drops_conditions,
            engine,
            received: Shared::default(),
            queue: Shared::default(),
        };
        let epoch = (Instant::now(), Moment::at(eve, time(12, 0, 0, 0)));
        let app = Arc::new(App::new(Ports {
            table: Arc::new(table_over(outside.clone())),
            secrets: Arc::new(SecretsFile::generate()),
            bus: Arc::new(outside.clone()),
            sender: Arc::new(outside.clone()),
            narrator: Arc::new(Dify::new(Arc::new(SecretsFile::generate()))),
            call_listener: None,
            tool_scopes: panqian_tools::scopes(),
            providers: Vec::new(),
            offline_market: Some(market),
            clock: Clock::Driven(Arc::new(move || {
                epoch.1.plus(epoch.0.elapsed().as_secs().cast_signed())
            })),
        }));
        for (user, keys, holdings) in USERS {
            let channels =
                keys.iter().map(|key| format!("wecom:https://example.com/{key}").parse().unwrap());
            let positions = (0..holdings).map(|n| format!("6000{n:02}.SH"));
            let settings = Settings {
                channels: ChannelSettings::adding(channels.collect()),
                positions: Some(positions.collect()),
                ..Settings::default()
            };
            app.access.set_user(&user.parse().unwrap(), settings).await.unwrap();
        }
        Self { outside, app, epoch, crashes: Shared::default() }
    }

    async fn wait_until(&self, moment: Moment) {
        sleep_until(self.epoch.0 + Duration::from_secs(moment.since(self.epoch.1).unsigned_abs()))
            .await;
    }

    /// Starts a handler a little late, and may kill it at any step.
    fn invoke<Handler: Future + Send + 'static>(
        &self,
        running: &mut JoinSet<()>,
        handler: impl FnOnce(Arc<App>) -> Handler,
    ) {
        let life = if self.outside.chance(25) {
            self.outside.random.get().u64(..2_500)
        } else {
            1_000_000
        };
        let (outside, crashes, handler) =
            (self.outside.clone(), self.crashes.clone(), handler(self.app.clone()));
        running.spawn(async move {
            outside.pause(200).await;
            let has_crashed = timeout(Duration::from_millis(life), handler).await.is_err();
            *crashes.get() += usize::from(has_crashed);
        });
    }

    async fn morning(&self, day: Date) {
        *self.outside.is_calm.get() = false;
        let mut running = JoinSet::new();
        for minutes in TICKS {
            let scheduled = Moment::at(day, time(9, 20, 0, 0)).plus(minutes.cast_signed() * 60);
            self.wait_until(scheduled).await;
            if !self.outside.chance(20) {
                self.invoke(&mut running, |app| async move {
                    app.scheduler.tick(scheduled).await.is_ok()
                });
            }
            sleep(Duration::from_millis(700)).await;
            for (user, ..) in USERS.into_iter().filter(|_| self.outside.chance(12)) {
                self.invoke(&mut running, |app| async move {
                    app.deliveries
                        .send_now(
                            &user.parse().unwrap(),
                            DailyReport::Morning,
                            SendOptions::UNHURRIED,
                        )
                        .await
                        .is_ok()
                });
            }
            // An event that was published late waits here for the next round.
            for event in std::mem::take(&mut *self.outside.queue.get()) {
                self.invoke(&mut running, |app| async move {
                    app.scheduler.handle(event, Duration::from_secs(120)).await.is_ok()
                });
            }
        }
        running.join_all().await;
    }

    async fn night(&self, day: Date, verdict: &mut Verdict) {
        self.wait_until(Moment::at(day, time(22, 0, 0, 0))).await;
        *self.outside.is_calm.get() = true;
        let findings = self.app.audits.reconcile(day).await.unwrap().findings;
        let received = std::mem::take(&mut *self.outside.received.get());
        verdict.days += 1;
        verdict.duplicates += received.values().filter(|&&times| times > 1).count();
        for (user, keys, _) in USERS {
            // A title ends with the number of parts, where there are several.
            let is_whole = |key: &&str| {
                let arrived = received.iter().filter(|((to, title), times)| {
                    to == key && title.starts_with(&format!("盘前早报｜{day}")) && **times > 0
                });
                let titles: Vec<_> = arrived.map(|((_, title), _)| title).collect();
                let ending = format!("/{}）", titles.len());
                titles.first().is_some_and(|title| !title.contains('/') || title.ends_with(&ending))
            };
            let is_reported = findings.iter().any(|finding| {
                finding.user == user.parse().ok() && finding.kind == "morning".parse().ok()
            });
            *match keys.iter().all(is_whole) {
                true => &mut verdict.delivered,
                false if is_reported => &mut verdict.reported,
                false => &mut verdict.lost_in_silence,
            } += 1;
        }
    }
}

async fn simulate(days: usize, drops_conditions: bool) -> Verdict {
    let (random, mut verdict) = (Shared::new(fastrand::Rng::with_seed(920)), Verdict::default());
    let stored = Sample::default().stored(Symbol::CSI_300, at("2027-12-31 20:00")).unwrap();
    let market = Prices(stored, Arc::new(Directory::new([], true))).into_market();
    while verdict.days < days {
        let mut day = add_days(date(2021, 1, 1), random.get().i64(0..2_400));
        let install = Install::new(random.clone(), drops_conditions, market.clone(), day).await;
        for _ in 0..DAYS_AN_INSTALL.min(days - verdict.days) {
            day = Calendar::default().next(day).unwrap();
            install.morning(day).await;
            install.night(day, &mut verdict).await;
        }
        verdict.crashes += *install.crashes.get();
    }
    println!("{verdict:?}");
    verdict
}

/// `PANQIAN_SIMULATED_DAYS` makes it longer.
#[tokio::test(start_paused = true)]
async fn every_briefing_is_delivered_once_or_reported() {
    let days = std::env::var("PANQIAN_SIMULATED_DAYS").map_or(60, |days| days.parse().unwrap());
    let verdict = simulate(days, false).await;
    assert_eq!((verdict.duplicates, verdict.lost_in_silence), (0, 0));
    assert!(verdict.delivered > verdict.reported && verdict.reported > 0 && verdict.crashes > 0);
}

#[tokio::test(start_paused = true)]
async fn without_the_writes_condition_the_simulation_finds_duplicates() {
    assert!(simulate(20, true).await.duplicates > 0);
}
