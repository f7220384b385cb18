//! The calendar, the resolver and local adjustment, against a corpus of real market data.

use std::collections::HashMap;
use std::path::PathBuf;

use panqian_adapters::local::{Archive, Folder};
use panqian_domain::calendar::{Calendar, days_after};
use panqian_domain::directory::Directory;
use panqian_domain::refusal::Code;
use panqian_domain::series::{Adjust, Series};
use panqian_domain::time::{Date, date};

use crate::support::{at, symbol};

pub fn shared(path: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "../../shared", path].iter().collect()
}

fn rows(path: &str) -> Vec<Vec<String>> {
    let text = std::fs::read_to_string(shared(path)).unwrap();
    text.lines().skip(1).map(|line| line.split(',').map(str::to_owned).collect()).collect()
}

fn folder() -> Folder {
    Folder::open(&shared("market/folder")).unwrap()
}

fn series(folder: &Folder, code: &str) -> Series {
    folder.stored(symbol(code), at("2027-01-01 00:00")).unwrap().series
}

#[test]
fn the_built_in_calendar_is_the_exchanges() {
    let open = days_after(date(2004, 12, 31))
        .map_while(|day| Some((day, Calendar::default().is_open(day).ok()?)));
    let ours: Vec<_> =
        open.filter(|&(_, is_open)| is_open).map(|(day, _)| day.to_string()).collect();
    assert_eq!(ours, rows("market/calendar/trading-days.csv").concat());
}

#[test]
fn every_old_beijing_code_finds_its_new_one() {
    for pair in rows("market/symbols/bj-old-to-new.csv") {
        assert_eq!(
            Directory::built_in().resolve(&pair[0]).unwrap().instrument.symbol.code(),
            pair[1]
        );
    }
}

#[test]
fn every_listed_code_is_known_and_no_name_resolves_to_another_instrument() {
    let (directory, listed) = (folder().directory().unwrap(), rows("market/folder/symbols.csv"));
    for row in &listed {
        assert_eq!(directory.resolve(&row[0]).unwrap().instrument.symbol.to_string(), row[0]);
    }
    for row in listed.iter().step_by(97) {
        match directory.resolve(&row[1]) {
            Ok(found) => assert_eq!(found.instrument.symbol.code(), &row[0][..6], "{row:?}"),
            Err(refusal) => assert_eq!(refusal.code, Code::AmbiguousSymbol, "{row:?}"),
        }
    }
    for known in Directory::built_in().symbols() {
        assert_eq!(directory.instrument(known), Directory::built_in().instrument(known));
    }
    assert_eq!(directory.resolve("平安").unwrap_err().candidates[0].name, "中国平安");
}

#[test]
fn no_real_bar_is_called_suspect() {
    let (folder, mut checked) = (folder(), 0);
    for file in std::fs::read_dir(shared("market/folder")).unwrap() {
        let stem = file.unwrap().path().file_stem().unwrap().display().to_string();
        if !["actions", "symbols"].contains(&stem.as_str()) {
            assert_eq!(series(&folder, &stem).suspects(0).collect::<Vec<_>>(), [], "{stem}");
            checked += 1;
        }
    }
    assert_eq!(checked, 33);
}

#[test]
fn the_two_real_flaws_are_caught() {
    for (code, expected) in [("000001.SZ", date(2026, 3, 20)), ("510310.SH", date(2024, 9, 23))] {
        let scratch = tempfile::tempdir().unwrap();
        std::fs::copy(
            shared(&format!("market/bars/{code}.raw.csv")),
            scratch.path().join(format!("{code}.csv")),
        )
        .unwrap();
        assert_eq!(
            series(&Folder::open(scratch.path()).unwrap(), code).suspects(0).next(),
            Some(expected)
        );
    }
}

/// The corpus uses the exchange's reference price, and we the one that the plan gives. They differ
/// by up to 0.07 yuan, on ex-dates alone.
#[test]
fn adjusted_daily_returns_agree_with_an_independent_series() {
    let folder = folder();
    for code in ["300750.SZ", "600036.SH", "600519.SH", "600900.SH", "601318.SH"] {
        let theirs = rows(&format!("market/bars/{code}.qfq.csv"));
        let theirs: HashMap<Date, f64> =
            theirs.iter().map(|row| (row[0].parse().unwrap(), row[4].parse().unwrap())).collect();
        let raw = series(&folder, code);
        let (ours, mut worst) = (raw.adjusted(Adjust::Forward, 0).unwrap(), [0.0_f64; 2]);
        for (pair, raw_before) in ours.windows(2).zip(raw.bars()) {
            let gap = (f64::from(pair[1].close) / f64::from(pair[0].close)
                - theirs[&pair[1].date] / theirs[&pair[0].date])
                .abs();
            let is_ex_date =
                raw.actions().unwrap().iter().any(|action| action.ex_date == pair[1].date);
            let allowed = 2e-5 + if is_ex_date { 0.08 / f64::from(raw_before.close) } else { 0.0 };
            assert!(gap < allowed, "{code} {}: {gap}", pair[1].date);
            worst[usize::from(is_ex_date)] = worst[usize::from(is_ex_date)].max(gap);
        }
        println!(
            "{code}: {} returns, worst gap {:.1e}, and {:.1e} on ex-dates",
            ours.len() - 1,
            worst[0],
            worst[1]
        );
    }
}
