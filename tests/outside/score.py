#!/usr/bin/env python3
"""Score a symbol from a market folder by the formula in docs/signal.md, with no code from Panqian.

Usage: score.py FOLDER SYMBOL LAST_DAY [1d|5d|20d]
"""

import csv
import math
import sys
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

WINDOWS = {"1d": (1, 5), "5d": (5, 20), "20d": (20, 60)}


def half_up(value: Decimal, step: str) -> Decimal:
    return value.quantize(Decimal(step), ROUND_HALF_UP)


def rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def adjusted_closes(folder: Path, symbol: str, last_day: str) -> list[float]:
    is_open_fund = symbol.endswith(".OF")
    tick = "0.0001" if is_open_fund else "0.001" if symbol[0] in "15" else "0.01"
    days = [
        (row["date"], Decimal(row["nav" if is_open_fund else "close"]))
        for row in rows(folder / f"{symbol}.csv")
        if row["date"] <= last_day
    ][-61:]
    actions = [row for row in rows(folder / "actions.csv") if row["symbol"] == symbol]
    closes = [float(days[0][1])]
    for (day_before, before), (day, close) in zip(days, days[1:], strict=False):
        for action in (action for action in actions if day_before < action["ex_date"] <= day):
            paid, new = Decimal(action["cash_per_share"]), Decimal(action["new_shares_per_share"])
            ratio = half_up((before - paid) / (1 + new), tick) / before
            closes = [earlier * float(ratio) for earlier in closes]
        closes.append(float(close))
    return closes


def score(closes: list[float], window: str) -> tuple[int, dict[str, float]]:
    n, lookback = WINDOWS[window]
    closes = closes[-lookback - 1 :]
    returns = [math.log(later / earlier) for earlier, later in zip(closes, closes[1:], strict=False)]
    sigma = math.sqrt(sum(r * r for r in returns) / lookback)
    mean = sum(closes[1:]) / lookback

    def s(z: float) -> float:
        return 0.5 + 0.5 * math.tanh(z / 1.5)

    trend, momentum, volatility = (
        half_up(Decimal(factor), "0.01")
        for factor in (
            s(math.log(closes[-1] / mean) / (sigma * math.sqrt(lookback / 3))),
            s(math.log(closes[-1] / closes[-1 - n]) / (sigma * math.sqrt(n))),
            1 / (1 + (sigma * math.sqrt(242) / 0.30) ** 2),
        )
    )
    lean = (60 * trend + 40 * momentum - 50) * (6 + 4 * volatility) / 10
    factors = {"trend": float(trend), "momentum": float(momentum), "volatility": float(volatility)}
    return 50 + int(half_up(lean, "1")), factors


if __name__ == "__main__":
    folder, symbol, last_day, window = [*sys.argv[1:], "20d"][:4]
    print(*score(adjusted_closes(Path(folder), symbol, last_day), window))
