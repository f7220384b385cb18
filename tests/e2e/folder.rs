//! A market of the user's own files, as they really save them.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Home, Robot, Shared, at, until};

const CLEAN: &str = "date,open,high,low,close,volume,amount
2026-10-09,1398.5,1402,1390,1400,20000,28000000
2026-10-12,1401,1412,1399,1410,20000,28200000
2026-10-13,1409,1411,1390,1395,20000,27900000
2026-10-14,1396,1422,1395,1420,20000,28400000
2026-10-15,1421,1440,1418,1435,20000,28700000
2026-10-16,1436,1445,1430,1442,20000,28840000
";

fn with_files(files: &[(&str, &[u8])]) -> (Home, TempDir) {
    let (mut home, folder) = (Home::new(), TempDir::new().unwrap());
    files.iter().for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());
    (home.market, home.now) = (folder.path().into(), "2026-10-19 09:00");
    (home, folder)
}

fn bars_of(file: &[u8]) -> Value {
    with_files(&[("600519.SH.csv", file)]).0.json(r#"call get_bars {"symbol":"茅台"}"#)
}

#[test]
fn six_bars_give_a_dated_quote_and_only_the_shortest_signal() {
    let (home, _folder) = with_files(&[("sh600519.CSV", CLEAN.as_bytes())]);
    let quote = home.json(r#"call get_quote {"symbols":["茅台"]}"#)["quotes"][0].take();
    let expected = json!([1442.0, 0.49, 1578.5, "2026-10-16T15:00:00+08:00", "folder"]);
    assert_eq!(
        json!(["price", "change_pct", "limit_up", "as_of", "source"].map(|key| &quote[key])),
        expected
    );
    assert_eq!(home.json(r#"call get_symbol_signal {"symbol":"茅台","window":"1d"}"#)["score"], 71);
    assert_eq!(
        home.json(r#"call get_symbol_signal {"symbol":"茅台"}"#)["error_code"],
        "insufficient_history"
    );
}

#[test]
fn a_replay_hides_what_came_later() {
    let (mut home, _folder) = with_files(&[("600519.SH.csv", CLEAN.as_bytes())]);
    home.now = "2026-10-15 10:00";
    let quote = home.json(r#"call get_quote {"symbols":["茅台"]}"#)["quotes"][0].take();
    assert_eq!(
        json!(["price", "high", "as_of", "stale"].map(|key| &quote[key])),
        json!([1421.0, null, "2026-10-15T10:00:00+08:00", false])
    );
    assert_eq!(
        home.json(r#"call get_bars {"symbol":"茅台","to":"2026-12-31"}"#)["bars"]
            .as_array()
            .unwrap()
            .len(),
        4
    );
}

#[test]
fn a_gap_is_a_suspension_and_an_ending_is_stale() {
    let gap = CLEAN.replace("2026-10-14,1396,1422,1395,1420,20000,28400000", "2026-10-14,,,,,0,0");
    let (mut home, _folder) = with_files(&[("600519.SH.csv", gap.as_bytes())]);
    for (now, why) in [("2026-10-15 09:00", "suspended"), ("2026-11-02 09:00", "stale_data")] {
        home.now = now;
        assert_eq!(home.json(r#"call get_symbol_signal {"symbol":"茅台"}"#)["error_code"], why);
    }
}

#[test]
fn a_split_on_record_is_no_crash() {
    let bars =
        b"date,open,high,low,close\n2026-10-15,1.2,1.2,1.2,1.2\n2026-10-16,0.6,0.61,0.6,0.606\n";
    let actions = b"symbol,ex_date,cash_per_share,new_shares_per_share\n512480.SH,2026-10-16,0,1\n";
    let call = r#"call get_bars {"symbol":"512480","adjust":"forward"}"#;
    let (recorded, _folder) = with_files(&[("512480.SH.csv", bars), ("actions.csv", actions)]);
    assert_eq!(recorded.json(call)["bars"][0]["close"], 0.6);
    assert_eq!(
        recorded.json(r#"call get_quote {"symbols":"512480"}"#)["quotes"][0]["change_pct"],
        1.0
    );

    let (unrecorded, _folder) = with_files(&[("512480.SH.csv", bars)]);
    assert_eq!(unrecorded.json(call)["error_code"], "suspect_data");
    assert_eq!(
        unrecorded.json(r#"call get_quote {"symbols":"512480"}"#)["error_code"],
        "suspect_data"
    );
}

#[test]
fn a_file_as_people_save_it_reads_as_the_clean_one() {
    let rows: Vec<_> = CLEAN.lines().skip(1).collect();
    let chinese = format!(
        "600519 贵州茅台 日线 不复权\r\n日期\t开盘\t最高\t最低\t收盘\t成交量(手)\t成交额\r\n{}\r\n数据来源:通达信\r\n",
        rows.join("\r\n").replace(",20000,", ",200,").replace(',', "\t").replace('-', "/")
    );
    let newest_first = format!(
        "\u{feff}Date;OPEN;High;Low;Close;Volume;Amount\n\n{}\n;;;\n",
        Vec::from_iter(rows.iter().rev().copied()).join("\n").replace(',', ";")
    );
    let utf16: Vec<u8> =
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let grouped = CLEAN.replace(",1442,20000", ",\"1,442.00\",\"20,000\"");
    let expected = bars_of(CLEAN.as_bytes())["bars"].take();
    assert_eq!(expected[5]["close"], 1442.0);
    for file in
        [&encoding_rs::GBK.encode(&chinese).0, newest_first.as_bytes(), &utf16, grouped.as_bytes()]
    {
        assert_eq!(bars_of(file)["bars"], expected, "{}", String::from_utf8_lossy(file));
    }
}

#[test]
fn an_error_has_its_line_below_titles_and_empty_lines() {
    let spaced = CLEAN.replace("\n2026-10-13", "\n\n\n13.10.2026");
    for ending in ["\n", "\r\n", "\r"] {
        let file = format!("日线\n\n{spaced}").replace('\n', ending);
        let message = bars_of(file.as_bytes())["message"].take();
        assert!(message.as_str().unwrap().contains("第 8 行"), "{message}");
    }
}

#[test]
fn a_file_that_could_be_misread_is_refused_with_the_cause() {
    for (from, to, cause) in [
        ("2026-10-12", "10/12/2026", "第 3 行：无法识别日期“10/12/2026”"),
        (",1410,", ",\"1410,5\",", "第 3 行：close 列的“1410,5”不是数字"),
        (",1410,", ",1,410,", "第 3 行：列数比表头多"),
        ("2026-10-12", "2026-10-09", "2026-10-09 的日线重复"),
        (",20000,", ",200,", "成交量应以股"),
        ("close", "last", "找不到表头"),
    ] {
        let message = bars_of(CLEAN.replace(from, to).as_bytes())["message"].take();
        assert!(message.as_str().unwrap().contains(cause), "{message}");
    }
}

/// A home whose owner watches 茅台, on the morning after its last bar.
async fn with_owner(files: &[(&str, &[u8])]) -> (Home, TempDir, Robot) {
    let ((mut home, folder), now) = (with_files(files), "2026-10-19 09:20");
    let robot = Robot::start(Shared::new(at(now))).await;
    home.now = now;
    home.ok(&format!(
        "user set me --positions 600519.SH --channel {}",
        robot.channel("wecom", "k")
    ));
    (home, folder, robot)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_report_with_no_data_leaves_the_days_key_for_one_that_has() {
    for (name, bytes) in [("000300.SH.csv", "date,op"), ("600036.SH.csv", CLEAN)] {
        let (home, folder, robot) = with_owner(&[(name, bytes.as_bytes())]).await;
        assert_eq!((home.run("brief --send").code, robot.requests()), (Some(1), 0), "{name}");
        std::fs::write(folder.path().join("000300.SH.csv"), CLEAN).unwrap();
        home.ok("brief --send");
        assert!(robot.texts()[0].contains("1442.00"), "{:?}", robot.texts());
    }
}

#[test]
fn a_file_that_ends_inside_a_row_gives_no_price() {
    let whole = CLEAN.replace("1430,1442,", "1430,1442.75,");
    let cut = &whole[..whole.find("75,").unwrap()];
    for file in [&cut[..cut.len() - 1], &whole[..whole.rfind(',').unwrap()]] {
        assert_eq!(bars_of(file.as_bytes())["error_code"], "bad_market_file", "{file}");
    }
    assert_eq!(bars_of(whole.trim_end().as_bytes())["bars"][5]["close"], 1442.75);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_schedule_waits_for_a_half_written_file() {
    let half = &CLEAN.as_bytes()[..CLEAN.len() - 30];
    let files = [("000300.SH.csv", CLEAN.as_bytes()), ("600519.SH.csv", half)];
    let (home, folder, robot) = with_owner(&files).await;
    // Another user's briefing shows that the tick has run.
    home.ok(&format!("user set other --channel {}", robot.channel("wecom", "other")));
    let server = home.serve();
    until(|| robot.requests() > 0).await;
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    assert_eq!(Vec::from_iter(robot.bodies().into_iter().map(|(key, _)| key)), ["other"]);
    drop(server);

    std::fs::write(folder.path().join("600519.SH.csv"), CLEAN).unwrap();
    let _server = home.serve();
    until(|| robot.bodies().iter().any(|(key, _)| key == "k")).await;
    assert!(!robot.texts().concat().contains("行情文件"));
}
