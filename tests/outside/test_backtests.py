"""Backtests against akquant, indicators against TA-Lib and MyTT, and the jobs function."""

import csv
import json
import statistics
import subprocess
import sys
from datetime import date, timedelta

import pytest
from harness import FOLDER, MORNING, ROOT, RUNTIMES, Panqian, clock_at
from score import adjusted_closes, score
from stack import event

PEERS = ROOT / "tests/peers/backtest"
CROSS = ["--entry", "CROSS(MA(C,5),MA(C,20))", "--exit", "MA(C,5)<=MA(C,20)"]
# akquant's fees are flat, at the rates that hold from this day on.
FLAT_FEES_FROM = date(2023, 8, 28)

# Each has a name in the oracle, and the libraries whose convention it shares.
INDICATORS = {
    "ma5": ("MA(C,5)", "talib mytt"),
    "ma20": ("MA(C,20)", "talib mytt"),
    "ema12": ("EMA(C,12)", "talib mytt"),
    "rsi6": ("RSI(C,6)", "talib mytt"),
    "rsi12": ("RSI.RSI2", "talib mytt"),
    "rsi24": ("RSI(24)", "talib mytt"),
    "cci14": ("CCI(14)", "talib mytt"),
    "macd_dif": ("MACD.DIF", "talib mytt"),
    "macd_dea": ("MACD.DEA", "talib mytt"),
    "kdj_k": ("KDJ.K", "talib mytt"),
    "kdj_d": ("KDJ.D", "talib mytt"),
    "kdj_j": ("KDJ.J", "talib mytt"),
    "boll_upper": ("BOLL.UB", "talib mytt"),
    "boll_mid": ("BOLL.BOLL", "talib mytt"),
    "boll_lower": ("BOLL.LB", "talib mytt"),
    "mfi14": ("MFI(14)", "talib mytt"),
    "macd_hist": ("MACD.MACD", "mytt"),
    "atr14": ("ATR(14)", "mytt"),
    "wr10": ("WR(10)", "mytt"),
    "obv": ("OBV/100", "mytt"),  # MyTT was given shares, and counts in ten thousands.
    "dmi_pdi": ("DMI.PDI", "mytt"),
    "dmi_mdi": ("DMI.MDI", "mytt"),
    "dmi_adx": ("DMI.ADX", "mytt"),
}


def oracle(*arguments):
    command = [RUNTIMES.parent / "oracle/bin/python", PEERS / "oracle.py", *arguments]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def market(folder, symbol, rows):
    """The bars' file, and Panqian on a folder that holds only it."""
    path = folder / f"{symbol}.csv"
    path.write_text("\n".join(["date,open,high,low,close,volume,amount", *rows]))
    return path, Panqian(PANQIAN_HOME=folder / "home", PANQIAN_MARKET=folder, PANQIAN_NOW="2040-01-01T00:00:00+08:00")


@pytest.fixture
def generated(tmp_path):
    """The benchmark's first 2,500 bars, moved to the weekdays from FLAT_FEES_FROM on."""
    subprocess.run([sys.executable, PEERS / "bench.py", "gen", tmp_path, "--symbols", "1"], check=True)
    rows = (tmp_path / "600000.SH.csv").read_text().split()[1:]
    shift = FLAT_FEES_FROM - date.fromisoformat(rows[0][:10])
    assert shift % timedelta(weeks=1) == timedelta()
    return market(tmp_path, "600000.SH", [f"{date.fromisoformat(row[:10]) + shift}{row[10:]}" for row in rows])


@pytest.fixture
def real(tmp_path):
    """招商银行 between two dividends, which akquant would not book."""
    with (FOLDER / "600036.SH.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if "2024-07-11" <= row["date"] < "2025-07-11"]
    return market(tmp_path, "600036.SH", [",".join(row.values()) for row in rows])


@pytest.mark.parametrize(
    ("bars", "sizing", "fills"),
    [
        ("generated", ["--percent", "90"], 138),
        ("generated", ["--shares", "100"], 138),
        ("real", ["--percent", "90"], 5),
    ],
)
def test_trades_and_equity_agree_with_akquant(request, bars, sizing, fills):
    path, panqian = request.getfixturevalue(bars)
    theirs = oracle("backtest", path, *sizing * (sizing[0] == "--shares"))
    ours = json.loads(panqian.ok("--json", "backtest", path.stem, *CROSS, *sizing))
    assert len(theirs["trades"]) >= fills
    for own, their in zip(ours["trades"], theirs["trades"], strict=True):
        assert {key: own[key] for key in their} == their | {"fees": pytest.approx(their["fees"], abs=0.015)}
    assert ours["final_equity"] == pytest.approx(theirs["final_equity"], abs=0.015 * len(ours["trades"]))


def test_indicators_agree_with_talib_or_mytt(generated):
    path, panqian = generated
    # The first 500 are left out: the libraries start their recursive averages differently.
    theirs = oracle("indicators", path, "--tail", "2000")
    # Float noise breaks MyTT's ties between two moves. In whole fen there is none, and these have no unit.
    in_fen = path.with_name("fen")
    in_fen.write_text(path.read_text().replace(".", ""))
    exact = oracle("indicators", in_fen, "--tail", "2000")["mytt"]
    theirs["mytt"] |= {name: values for name, values in exact.items() if name.startswith(("dmi", "mfi"))}
    differing = []
    for name, (formula, libraries) in INDICATORS.items():
        days = json.loads(panqian.ok("--json", "formula", path.stem, formula, "--last", "2000"))["values"]
        assert [day["date"] for day in days] == theirs["dates"]
        for library in libraries.split():
            # MyTT rounds to three places.
            expected = pytest.approx(theirs[library][name], abs=1e-5 if library == "talib" else 1e-3)
            differing += [(name, library)] * ([day["value"] for day in days] != expected)
    assert differing == []


def test_a_rule_reads_the_score_that_the_briefing_gave(replay):
    days = json.loads(replay.ok("--json", "formula", "300750.SZ", "SCORE", "--last", "1000"))["values"]
    for day in days[::37]:
        assert day["value"] == score(adjusted_closes(FOLDER, "300750.SZ", day["date"]), "20d")[0]


def test_no_real_dividend_or_split_shows_as_a_loss(replay):
    """Equity moves no more than the price limit on any day, though raw prices halve."""
    for symbol, limit in [("300750.SZ", 0.2), ("512480.SH", 0.1), ("513100.SH", 0.1), ("600519.SH", 0.1)]:
        curve = [
            day["equity"] for day in json.loads(replay.ok("--json", "backtest", symbol, "--strategy", "hold"))["curve"]
        ]
        assert min(after / before for before, after in zip(curve, curve[1:], strict=False)) > 1 - limit - 0.001


def test_an_independent_script_gets_the_same_track_record(replay):
    with (FOLDER / "000300.SH.csv").open() as file:
        bars = [row for row in csv.DictReader(file) if row["date"] < MORNING[:10]]
    closes = [float(bar["close"]) for bar in bars]
    buys = [day for day in range(60, len(bars) - 6) if score(closes[: day + 1], "20d")[0] >= 70]
    changes = [closes[day + 6] / float(bars[day + 1]["open"]) - 1 for day in buys]
    results = replay.call("get_signal_track_record", symbols="000300.SH")["replayed"]["results"]
    [ours] = [result for result in results if (result["direction"], result["days"]) == ("buy", 5)]
    assert [ours["n"], ours["rate_pct"], ours["mean_pct"]] == pytest.approx(
        [len(buys), 100 * statistics.mean(change > 0 for change in changes), 100 * statistics.mean(changes)], abs=0.006
    )


def test_the_manual_gives_the_signals_measured_record(replay):
    replay.env["PANQIAN_NOW"] = "2026-08-13T09:00:00+08:00"
    stocks = "600036 600519 600900 601318 300750"
    funds = "510300 510500 510880 512480 512800 513100 513500 518880 159920"
    manual = (ROOT / "docs/signal.md").read_text()
    for window in ["1d", "5d", "20d"]:
        results = replay.call("get_signal_track_record", symbols=f"{stocks} {funds}", window=window)["replayed"][
            "results"
        ]
        assert [result["verdict"] for result in results] == ["no_edge"] * 9
    row = (
        "| {direction} | {days} | {n:,} | {independent_n:,} | {rate_pct:.2f} "
        "| {interval_pct[0]:.0f}–{interval_pct[1]:.0f} | {base_rate_pct:.2f} | {mean_pct:.2f} | {base_mean_pct:.2f} |"
    )
    assert "\n".join(row.format(**result) for result in results) in manual


def test_a_job_goes_from_the_mcp_function_through_the_bus_to_the_jobs_function(stack):
    token = stack.cli.ok("token", "create", "agent", "--scope", "compute", **clock_at(MORNING))

    def call(name, **arguments):
        request = json.loads(json.dumps(event("mcp")).replace("TOKEN", token))
        request["body"] = json.dumps(json.loads(request["body"]) | {"params": {"name": name, "arguments": arguments}})
        return json.loads(mcp.invoke(request)["body"])["result"]["structuredContent"]

    with stack.function("McpFunction", MORNING) as mcp, stack.function("JobsFunction", MORNING) as jobs:
        job_id = call("run_backtest", symbols="茅台", entry=CROSS[1], exit=CROSS[3], **{"from": "2026-03-01"})["job_id"]
        next_id = call("run_backtest", symbols="茅台", strategy="hold", **{"from": "2026-03-01"})["job_id"]
        [queued] = stack.events_for("JobsFunction")
        assert queued["detail"] == event("jobs")["detail"] | {"job_id": job_id}
        assert call("get_backtest", job_id=job_id)["status"] == "queued"
        for delivered in [queued, queued, event("jobs")]:
            assert jobs.invoke(delivered)["errors"] == 0
        done = call("get_backtest", job_id=job_id)
        assert (done["status"], done["to"]) == ("succeeded", "2026-07-31"), done
        assert len(call("get_backtest", job_id=job_id, list="trades")["trades"]) == done["trade_count"] > 0

        # A user's next job reaches the bus only when the one before it has ended.
        [queued] = stack.events_for("JobsFunction")
        jobs.invoke(queued)
        assert call("get_backtest", job_id=next_id)["status"] == "succeeded"
