"""The binary on real bars and on recorded replies."""

import pytest
from harness import FOLDER, SHARED, Panqian, Server
from score import adjusted_closes, score

RECORDED = SHARED / "market/recorded/tencent"


def test_the_briefing_is_as_of_the_last_close(replay):
    text = replay.ok("brief", "茅台", "300750", "510300")
    assert "数据截至 2026-07-31 收盘" in text
    for symbol, close in [("600519.SH", "1350.60"), ("300750.SZ", "395.30"), ("510300.SH", "4.653")]:
        expected, _ = score(adjusted_closes(FOLDER, symbol, "2026-07-31"), "20d")
        assert f"收盘 {close}" in text.split(f"{symbol} 评分 {expected} ")[1].splitlines()[1]


# A plain day, and the days of a dividend, a bonus issue, and two splits.
@pytest.mark.parametrize("day", ["2026-07-31", "2026-06-26", "2023-04-26", "2022-01-14", "2020-08-26", "2024-10-08"])
@pytest.mark.parametrize("window", ["1d", "5d", "20d"])
def test_an_independent_script_gets_the_same_scores(replay, day, window):
    symbols = ["600519.SH", "300750.SZ", "510300.SH", "600036.SH", "512480.SH", "513100.SH", "000300.SH", "005827.OF"]
    symbols += ["161725.OF"] * (day < "2026")
    replay.env["PANQIAN_NOW"] = f"{day}T23:00:00+08:00"
    signals = replay.call("get_signal", symbols=symbols, window=window)["signals"]
    assert [(signal["score"], signal["factors"]) for signal in signals] == [
        score(adjusted_closes(FOLDER, symbol, day), window) for symbol in symbols
    ]


def test_what_has_no_score_says_why(replay):
    replay.env["PANQIAN_NOW"] = "2026-06-01T09:20:00+08:00"
    unscored = replay.call("get_signal", symbols=["511990", "002731.SZ", "000001.SZ"])["unavailable"]
    assert [item["error_code"] for item in unscored] == ["cash_like", "suspended", "insufficient_history"]


def test_recorded_replies_give_the_recorded_values_marked_as_old(tmp_path):
    def replay(request, _):
        if request.path.startswith("/q="):
            return b"".join(path.read_bytes() for path in sorted(RECORDED.glob("quote*2026*")))
        if "param=sh600519" in request.path:
            return (RECORDED / "kline-sh600519-raw-ex-dividend.json").read_bytes()
        return 404, {}, b""

    with Server(replay) as tencent:
        live = Panqian(PANQIAN_HOME=tmp_path, PANQIAN_PROVIDER_URL=tencent.url)
        quotes = live.call("get_quote", symbols="茅台,000001,000001.SH,510300,430047")["quotes"]
        bars = live.call("get_bars", symbol="茅台", adjust="forward")["bars"]
    assert [(quote["symbol"], quote["price"], quote["as_of"][:10], quote["stale"]) for quote in quotes] == [
        ("600519.SH", 1257.12, "2026-09-18", True),
        ("000001.SZ", 11.70, "2026-09-18", True),
        ("000001.SH", 3911.87, "2026-09-18", True),
        ("510300.SH", 4.432, "2026-09-30", True),
        ("920047.BJ", 13.28, "2026-10-23", True),
    ]
    assert [bar["close"] for bar in bars[1:]] == [1687.80, 1691.00]
