//! All that a tool which only reads can reach. It is never handed the app itself.

use std::ops::Range;
use std::sync::Arc;

use panqian_books::orders::{Order, OrderId, Tier};
use panqian_domain::refusal::Result;
use panqian_domain::symbol::Symbol;
use panqian_domain::time::Date;
use panqian_domain::user::Handle;
use panqian_messages::delivery::DeliveryKey;
use panqian_messages::profile::Profile;
use panqian_messages::report::DailyReport;
use panqian_quant::backtest::Trade;
use panqian_quant::signal::Window;
use panqian_service::App;
use panqian_service::access::subject::Subject;
use panqian_service::access::tokens::Caller;
use panqian_service::briefing::Preview;
use panqian_service::job_id::{JobId, Owner};
use panqian_service::market_view::MarketView;
use panqian_service::orders::{AccountStatement, OrderMessage};
use panqian_service::outbox::MessageRecord;
use panqian_service::portfolio::Published;
use panqian_service::research::backtests::{Details, Job, TrackRecord};
use panqian_service::research::knowledge::Library;

pub struct Reader<'a>(&'a App);

impl<'a> Reader<'a> {
    pub fn new(app: &'a App) -> Self {
        Self(app)
    }

    pub async fn profile(&self, user: &Handle) -> Result<Profile> {
        self.0.access.profile(user).await
    }

    pub async fn profile_of(&self, subject: &Subject) -> Result<Profile> {
        self.0.access.profile_of(subject).await
    }

    pub async fn preview(
        &self,
        session: DailyReport,
        subject: Option<&Subject>,
        typed: &[String],
    ) -> Result<Preview> {
        self.0.briefings.preview(session, subject, typed).await
    }

    pub async fn audit(&self, key: &DeliveryKey) -> Result<Option<MessageRecord>> {
        self.0.deliveries.audit(key).await
    }

    pub async fn knowledge(&self) -> Result<Arc<Library>> {
        self.0.knowledge.knowledge().await
    }

    pub async fn statement(&self, user: &Handle, tier: Tier) -> Result<AccountStatement> {
        self.0.orders.statement(user, tier).await
    }

    pub async fn order(&self, id: &OrderId) -> Result<Order> {
        self.0.orders.order(id).await
    }

    pub async fn order_messages(&self, order: &Order) -> Result<Vec<OrderMessage>> {
        self.0.orders.order_messages(order).await
    }

    pub async fn report(&self, user: &Handle, date: Option<Date>) -> Result<Published> {
        self.0.portfolios.report(user, date).await
    }

    pub async fn track_record(
        &self,
        market_view: &MarketView<'_>,
        user: Option<&Handle>,
        symbols: (&[Symbol], bool),
        window: Window,
        from: Option<Date>,
    ) -> Result<TrackRecord> {
        self.0.backtests.track_record(market_view, user, symbols, window, from).await
    }

    pub async fn backtest_job(&self, owner: &Owner, id: &JobId) -> Result<Job> {
        self.0.backtests.backtest_job(owner, id).await
    }

    pub async fn backtest_details(&self, owner: &Owner, id: &JobId) -> Result<Details> {
        self.0.backtests.backtest_details(owner, id).await
    }

    pub async fn backtest_trades(
        &self,
        owner: &Owner,
        id: &JobId,
        wanted: Range<usize>,
    ) -> Result<Vec<Trade>> {
        self.0.backtests.backtest_trades(owner, id, wanted).await
    }

    pub async fn subject(&self, caller: &Caller, user_id: Option<&str>) -> Result<Option<Subject>> {
        self.0.access.subject(caller, user_id).await
    }
}
