use serde_json::json;

use super::{call, sweep, until_status};
use crate::support::Home;

#[tokio::test]
async fn one_users_sweeps_run_one_at_a_time_and_hold_up_nobody_else() {
    let home = Home::new();
    let [greedy, modest] = ["greedy", "modest"].map(|user| {
        home.ok(&format!("user set {user}"));
        home.ok(&format!("token create {user} --user {user} --scope compute"))
    });
    let (_server, url) = home.serve();
    let mut large = Vec::new();
    for _ in 0..4 {
        large.push(call(&url, &greedy, "run_backtest", sweep(100)).await);
    }
    until_status(&url, &greedy, &large[0], "running").await;

    let small = json!({"symbols": ["600519.SH"], "entry": "C>MA(C,N)", "sweep": ["N=5..60"]});
    let small = call(&url, &modest, "run_backtest", small).await;
    until_status(&url, &modest, &small, "succeeded").await;
    let last = call(&url, &greedy, "get_backtest", json!({"job_id": large[3]["job_id"]})).await;
    assert_eq!(last["status"], "queued");
}
