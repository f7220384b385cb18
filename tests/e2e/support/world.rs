//! Panqian in this process, on the live market's real code, with a clock that the test moves.

use std::sync::Arc;
use std::time::Duration;

use panqian_adapters::dify::Dify;
use panqian_adapters::local::{Embedded, Inbox, LocalBus, SecretsFile};
use panqian_domain::time::{Moment, time};
use panqian_domain::user::Handle;
use panqian_market::clock::Clock;
use panqian_market::providers;
use panqian_messages::delivery::DeliveryState;
use panqian_service::access::tokens::Caller;
use panqian_service::access::users::{ChannelSettings, Settings};
use panqian_service::bus::{Event, Tally};
use panqian_service::{App, Ports};
use panqian_store::Table;
use serde_json::Value;

use super::{Robot, Shared, Upstream, at};

pub struct World {
    pub app: Arc<App>,
    pub now: Shared<Moment>,
    pub robot: Robot,
    pub upstream: Upstream,
    pub table: Arc<dyn Table>,
    secrets: Arc<SecretsFile>,
    bus: Arc<LocalBus>,
    inbox: Shared<Inbox>,
}

impl World {
    pub async fn at(now: &str) -> Self {
        Self::over(Embedded::in_memory().unwrap(), now).await
    }

    pub async fn over(engine: Embedded, now: &str) -> Self {
        let (now, (bus, inbox)) = (Shared::new(at(now)), LocalBus::new());
        let (robot, upstream) =
            (Robot::start(now.clone()).await, Upstream::start(now.clone()).await);
        let (table, secrets, bus) =
            (Arc::new(engine.table()), Arc::new(SecretsFile::generate()), Arc::new(bus));
        let app =
            start(table.clone(), secrets.clone(), bus.clone(), &upstream, &robot, now.clone());
        Self { app, now, robot, upstream, table, secrets, bus, inbox: Shared::new(inbox) }
    }

    /// A new process on the same store, which remembers nothing.
    pub fn restart(&mut self) {
        self.app = start(
            self.table.clone(),
            self.secrets.clone(),
            self.bus.clone(),
            &self.upstream,
            &self.robot,
            self.now.clone(),
        );
    }

    pub fn move_to(&self, now: &str) {
        *self.now.get() = at(now);
    }

    /// A user who wants the briefing at 08:42, on the WeCom robot with that `key`.
    pub async fn join(&self, user: &str, key: &str, positions: &[&str]) -> Handle {
        let settings = Settings {
            positions: Some(positions.iter().map(|&position| position.into()).collect()),
            channels: ChannelSettings::adding(vec![
                self.robot.channel("wecom", key).parse().unwrap(),
            ]),
            preferred_time: Some(time(8, 42, 0, 0)),
            ..Settings::default()
        };
        self.set(user, settings).await
    }

    pub async fn set(&self, user: &str, settings: Settings) -> Handle {
        self.app.access.set_user(&user.parse().unwrap(), settings).await.unwrap().profile.user_id
    }

    /// A tick that is on time, and the deliveries that it queues.
    pub async fn tick_at(&self, now: &str) -> Tally {
        self.move_to(now);
        self.app.scheduler.tick(at(now)).await.unwrap();
        self.deliver().await
    }

    pub fn take_events(&self) -> Vec<Event> {
        std::iter::from_fn(|| self.inbox.get().try_recv().ok()).collect()
    }

    /// Acts on the queued deliveries side by side, and drops the other events.
    pub async fn deliver(&self) -> Tally {
        let due = self
            .take_events()
            .into_iter()
            .filter(|event| matches!(event, Event::DeliveriesDue { .. }));
        let tasks: Vec<_> = due
            .map(|event| (self.app.clone(), event))
            .map(|(app, event)| {
                tokio::spawn(
                    async move { app.scheduler.handle(event, Duration::from_secs(120)).await },
                )
            })
            .collect();
        let mut sum = Tally::default();
        for task in tasks {
            let Tally { sent, problems, errors, .. } = task.await.unwrap().unwrap();
            sum = Tally {
                sent: sum.sent + sent,
                problems: sum.problems + problems,
                errors: sum.errors + errors,
                ..sum
            };
        }
        sum
    }

    pub async fn call(&self, tool: &str, arguments: Value) -> Value {
        let arguments = serde_json::from_value(arguments).unwrap();
        panqian_tools::call(&self.app, &Caller::operator(None), tool, arguments)
            .await
            .unwrap()
            .structured
    }

    pub async fn states(&self, day: &str) -> Vec<DeliveryState> {
        self.app
            .deliveries
            .deliveries(day.parse().unwrap())
            .await
            .unwrap()
            .iter()
            .map(|delivery| delivery.state())
            .collect()
    }
}

fn start(
    table: Arc<dyn Table>,
    secrets: Arc<SecretsFile>,
    bus: Arc<LocalBus>,
    upstream: &Upstream,
    robot: &Robot,
    now: Shared<Moment>,
) -> Arc<App> {
    Arc::new(App::new(Ports {
        providers: providers::all(upstream.url.parse().ok(), secrets.clone()),
        sender: Arc::new(robot.sender()),
        narrator: Arc::new(Dify::new(secrets.clone())),
        call_listener: None,
        tool_scopes: panqian_tools::scopes(),
        offline_market: None,
        clock: Clock::Driven(Arc::new(move || *now.get())),
        table,
        secrets,
        bus,
    }))
}
