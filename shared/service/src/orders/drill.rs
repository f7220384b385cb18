//! The record of the monthly drill, and the reminder when one is due.

use panqian_books::orders::{Actor, Switch};
use panqian_domain::refusal::Result;
use panqian_domain::time::{DAY, Moment, time};
use panqian_store::Transaction;
use serde::{Deserialize, Serialize};

use super::{Due, OrderLogEntry, Orders};
use crate::orders::records;

const DRILL_EVERY: i64 = 30 * DAY;
const REMIND_EVERY: i64 = 7 * DAY;
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Drill {
    pub at: Moment,
    pub by: Actor,
    pub exercises: Vec<Exercise>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exercise {
    pub switch: Switch,
    /// What did not hold. Empty if it passed.
    pub faults: Vec<String>,
}

impl Drill {
    pub fn passed(&self) -> bool {
        self.exercises.iter().all(|exercise| exercise.faults.is_empty())
    }
}

impl Orders {
    pub(crate) async fn record_drill(&self, by: &Actor, exercises: Vec<Exercise>) -> Result<Drill> {
        let drill = Drill { at: self.clock.now(), by: by.clone(), exercises };
        let what = if drill.passed() { "演练通过" } else { "演练未通过" }.to_owned();
        let act =
            OrderLogEntry { at: drill.at, by: by.clone(), user: None, what, why: String::new() };
        let mut transaction = self.store.begin();
        loop {
            transaction.put(&records::drill(), &drill)?;
            transaction.put(&records::log_entry(&act), &act)?;
            if drill.passed() {
                transaction.put(&records::order_due(None), &self.reminder_in(DRILL_EVERY))?;
            }
            if transaction.commit().await? {
                return Ok(drill);
            }
        }
    }

    /// The month starts with the first book, so an install without orders is never reminded.
    pub(super) async fn expect_drills(&self, transaction: &mut Transaction<'_>) -> Result<()> {
        let key = records::order_due(None);
        match transaction.get(&key).await? {
            Some(_) => Ok(()),
            None => transaction.put(&key, &self.reminder_in(DRILL_EVERY)),
        }
    }

    pub(super) async fn remind_of_drill(&self) -> Result<()> {
        let last = match self.store.get(&records::drill()).await? {
            Some(drill) => format!("上次演练是 {}。", drill.at.date()),
            None => "还没有演练过。".to_owned(),
        };
        let advice = "请运行 panqian drill。演练用的是临时的模拟账户，不影响现有的委托和持仓。";
        self.outbox
            .notify_owner("drill", "应急开关该演练了", vec![last, advice.to_owned()])
            .await?;
        self.store.put(&records::order_due(None), &self.reminder_in(REMIND_EVERY)).await
    }

    fn reminder_in(&self, seconds: i64) -> Due {
        Due { user: None, at: Moment::at(self.clock.now().plus(seconds).date(), time(10, 0, 0, 0)) }
    }
}
