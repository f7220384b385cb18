use std::time::{Duration, Instant};

use crate::console::browser::Browser;
use crate::support::{Home, Ran};

fn trades(count: usize) -> String {
    "日期,操作,代码,数量,价格\n".to_owned() + &"20260302,买入,600036.SH,1,9\n".repeat(count)
}

fn import(home: &Home, account: &str, text: &str) -> Ran {
    let file = home.path().join("trades.csv");
    std::fs::write(&file, text).unwrap();
    home.run(&format!("import {} --account {account}", file.display()))
}

#[test]
fn a_file_with_more_rows_than_a_ledger_holds_is_refused() {
    let home = Home::new();
    home.ok("user set me");
    let refused = import(&home, "a", &trades(201_000));
    assert!(refused.code == Some(1) && refused.err.contains("20 万行"), "{refused:?}");
}

#[test]
fn imports_count_together_towards_the_size_of_a_ledger() {
    let home = Home::new();
    home.ok("user set me");
    assert_eq!(import(&home, "a", &trades(10)).code, Some(0));
    let refused = import(&home, "b", &trades(199_991));
    assert!(refused.code == Some(1) && refused.err.contains("200001 行"), "{refused:?}");
}

#[tokio::test]
async fn the_server_answers_while_it_reads_a_large_file() {
    let home = Home::new();
    home.ok("user set me");
    let (_server, url) = Home::serve_by(home.command(Home::SERVE).env("TOKIO_WORKER_THREADS", "1"));
    let (browser, file) = (Browser::of(&home, "me").await, trades(30_000));
    let (stranger, mut longest_wait) = (Browser::at(&url), Duration::ZERO);
    let keep_asking = async {
        loop {
            let asked = Instant::now();
            assert_eq!(stranger.get("/icon.svg").await.status, 200);
            longest_wait = longest_wait.max(asked.elapsed());
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    let began = Instant::now();
    tokio::select! {
        preview = browser.upload(file.as_bytes()) => { preview.shows(&["30000 条交易记录"]); }
        _ = keep_asking => {}
    }
    assert!(longest_wait < began.elapsed() / 3, "{longest_wait:?} of {:?}", began.elapsed());
}
