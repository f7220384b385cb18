//! Where backtests and pushed calls live.

use panqian_domain::user::Handle;
use panqian_messages::delivery::DeliveryKey;

use super::{Key, Partition, key, keys};
use crate::backtests::{BacktestQueue, Details, Job, JobId, Owner, PushedCalls, TradePage};

impl Partition<Job> {
    pub fn backtests(owner: &Owner) -> Self {
        Self::named(format_args!("backtest#{owner}"))
    }
}

impl Partition<PushedCalls> {
    pub fn pushed_calls(user: &Handle) -> Self {
        Self::named(format_args!("pushed#{user}"))
    }
}

keys! {
    backtest(owner: &Owner, id: &JobId) -> Job = Partition::backtests(owner).key(id);
    backtest_details(owner: &Owner, id: &JobId) -> Details =
        key(format_args!("backtest-result#{owner}#{id}"), "details");
    backtest_trades(owner: &Owner, id: &JobId, page: usize) -> TradePage =
        key(format_args!("backtest-result#{owner}#{id}"), format_args!("trades#{page}"));
    backtest_queue() -> BacktestQueue = key("backtest-queue", "queue");
    backtest_quota(token: &Handle) -> u64 = key(format_args!("rate#{token}"), "backtests");

    pushed_calls(of: &DeliveryKey) -> PushedCalls =
        Partition::pushed_calls(&of.user).key(format_args!("{}#{}", of.day, of.kind));
}
