//! Starting and stopping strategies on paper, and running those that are due.

use panqian_books::orders::{Actor, MarketSnapshot, Runner, TradingBook};
use panqian_domain::amount::Money;
use panqian_domain::refusal::Result;
use panqian_domain::user::Handle;
use panqian_quant::backtest::Strategy;

use super::Orders;
use super::book_transaction::BookTransaction;
use super::place::salt;
use super::snapshot_request::SnapshotRequest;

impl Orders {
    /// Saves `strategy`, to trade with `cash` of the paper account from the next open on.
    /// With `unasked`, `by` approves its orders ahead.
    pub async fn start_strategy(
        &self,
        by: &Actor,
        user: &Handle,
        name: &Handle,
        strategy: &Strategy,
        cash: Money,
        unasked: bool,
    ) -> Result<String> {
        self.configure(by, user, |book, snapshot| {
            let runner =
                book.start(name.clone(), strategy.clone(), cash, by.clone(), unasked, snapshot)?;
            let approval = if unasked { "免批准" } else { "每笔须批准" };
            let (currency, first) = (runner.currency(), runner.next_run.to_minute());
            let most = book.largest_paper_purchase(currency);
            let caution = match strategy.largest_purchase(cash) > Some(most) {
                true => {
                    format!("。一次买入超过约 {most} {currency}会被风控拒绝，请减少资金或调高限额")
                }
                false => String::new(),
            };
            Ok(format!(
                "策略 {name} 从 {first} 起在模拟盘运行：资金 {cash} {currency}，{approval}{caution}"
            ))
        })
        .await
    }

    pub async fn stop_strategy(&self, by: &Actor, user: &Handle, name: &Handle) -> Result<String> {
        self.configure(by, user, |book, snapshot| {
            book.stop(name, snapshot.now).map(|()| format!("停止策略 {name}，其持仓留在模拟盘"))
        })
        .await
    }

    pub async fn strategies(&self, user: &Handle) -> Result<Vec<Runner>> {
        Ok(self.stored_book(user).await?.runners().to_vec())
    }

    pub(super) async fn run_strategy(&self, user: &Handle, name: &Handle) -> Result<()> {
        let snapshot_request = |book: &TradingBook, _: &MarketSnapshot| {
            let runner = book.runners().iter().filter(|runner| runner.name == *name);
            SnapshotRequest::for_strategy(
                book,
                runner.flat_map(|runner| runner.strategy.symbols.clone()).collect(),
            )
        };
        let run = |book: &mut TradingBook, book_transaction: &mut BookTransaction<'_>| {
            book.run(name, salt(), &book_transaction.switches, &book_transaction.snapshot);
            Ok(())
        };
        self.change_book(user, snapshot_request, run).await
    }
}
