"""The portfolio against other people's code: an MCP client, a schema validator, pyxirr and numpy."""

import asyncio
import csv
import hashlib
import json
import random
from datetime import date

import httpx2
import jsonschema
import numpy
import pytest
import pyxirr
import rfc8785
from harness import FOLDER, ROOT
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

REPORT = {
    "schema": "portfolio-report@1",
    "reportId": "demo-report",
    "evidenceVersion": "demo-v1",
    "generatedAt": "2026-07-31T20:00:00+08:00",
    "snapshotDate": "2026-07-31",
    "holdings": [
        {"symbol": code, "name": name, "category": group, "shares": shares, "nav": nav, "navDate": "2026-07-31"}
        for code, name, group, shares, nav in [
            ("900001.OF", "教学科技基金", "nasdaq", 1000, 12.0),
            ("900004.OF", "教学纯债", "bond", 70000, 1.1),
        ]
    ],
    "cash": {"balance": 11000, "asOf": "2026-07-31"},
    "strategy": {"strategyId": "demo", "ranges": [{"group": "nasdaq", "min": 0.05, "max": 0.2}]},
}


def content_hash(report):
    return "sha256:" + hashlib.sha256(rfc8785.dumps(report)).hexdigest()


@pytest.fixture
def imports(replay, tmp_path):
    replay.ok("user", "set", "me")

    def run(text):
        (tmp_path / "file").write_text(text)
        replay.ok("import", tmp_path / "file")

    return run


def closes(symbol):
    rows = list(csv.DictReader((FOLDER / f"{symbol}.csv").read_text().splitlines()))
    return {row["date"]: float(row.get("close") or row["nav"]) for row in rows if row["date"] <= "2026-07-31"}


def test_three_questions_over_mcp(replay, imports):
    imports(json.dumps({**REPORT, "contentHash": content_hash(REPORT)}))
    token = replay.ok("token", "create", "agent", "--scope", "read")

    async def converse(url):
        """The client checks each result against the tool's output schema."""
        http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"})
        async with http, Client(streamable_http_client(url, http_client=http)) as client:

            async def ask(tool, **arguments):
                return (await client.call_tool(tool, arguments)).structured_content

            assert (await ask("get_portfolio_overview"))["total"] == 100_000
            tech = await ask("get_portfolio_holdings", group="nasdaq")
            assert [holding["symbol"] for holding in tech["holdings"]] == ["900001.OF"]
            analysis = (await ask("get_fund_analysis", fundCode="900001"))["analysis"]
            assert (analysis["value"], analysis["weight"]) == (12_000, 0.12)
            for tool in ["get_fund_relationships", "get_portfolio_risk"]:
                assert (await ask(tool))["ok"]

            context = await ask("query_portfolio_metric", metric="portfolio.rebalance.context")
            scenario = context["result"]["template"] | {"budget": 0, "reuseProceeds": True}
            scenario["fees"]["redemptionRate"] = 0.005
            scenario["targets"] |= {"900001.OF": 0.06, "cash": 0.17}
            less_tech = {"metric": "portfolio.rebalance.scenario", "scenario": scenario}
            result = (await ask("query_portfolio_metric", **less_tech))["result"]
            assert (result["status"], result["cashAfter"]) == ("feasible-under-assumptions", 16_970)
            replay.ok("portfolio", "cash", "12000")
            assert (await ask("query_portfolio_metric", **less_tech))["error_code"] == "report_changed"

    with replay.serving() as url:
        asyncio.run(converse(url))


def test_a_report_fits_its_schema_and_anyone_can_check_its_hash(replay, imports):
    imports("日期,操作,代码,数量,价格\n2026-03-02,买入,600036,100,38.12\n2026-03-02,买入,161725.OF,1000.55,0.7")
    replay.ok("dca", "advise", "100", "--into", "161725=1")
    replay.ok("dca", "confirm")
    report = json.loads(replay.ok("portfolio", "export", "report"))
    schema = json.loads((ROOT / "docs/portfolio-report.schema.json").read_text())
    for each in [report, REPORT]:
        jsonschema.validate(each, schema)
    assert report.pop("contentHash") == content_hash(report)


@pytest.mark.parametrize("seed", range(5))
def test_xirr_agrees_with_pyxirr(replay, imports, seed):
    navs, draw = closes("002611.OF"), random.Random(seed)
    rows, flows, held = ["日期,操作,代码,数量,发生金额"], [], 0
    for day in sorted(draw.sample(list(navs)[-900:], 40)):
        units = draw.randint(100, 5000) if draw.random() < 0.8 or held < 100 else -draw.randint(1, held // 2)
        cash, held = round(-units * navs[day], 2), held + units
        rows.append(f"{day},{'买入' if units > 0 else '卖出'},002611.OF,{abs(units)},{cash}")
        flows.append((date.fromisoformat(day), cash))
    imports("\n".join(rows))
    result = replay.call("query_portfolio_metric", metric="portfolio.xirr")["result"]
    assert result["endValue"] == pytest.approx(held * navs[max(navs)], abs=0.01)
    expected = pyxirr.xirr([*flows, (date(2026, 7, 31), result["endValue"])])
    assert result["annualRate"] == pytest.approx(expected, abs=1e-7)


def test_risk_agrees_with_numpy(replay, imports):
    # Neither has had a dividend or a split in the year.
    shares = {"518880.SH": 5000, "513100.SH": 20000}
    imports("代码,数量\n" + "".join(f"{code},{count}\n" for code, count in shares.items()) + "现金,20000")
    prices = {code: numpy.array(list(closes(code).values())[-243:]) for code in [*shares, "000300.SH"]}
    changes = {code: series[1:] / series[:-1] - 1 for code, series in prices.items()}
    values = {code: count * prices[code][-1] for code, count in shares.items()}
    daily = sum(changes[code] * value for code, value in values.items()) / (sum(values.values()) + 20000)
    levels = numpy.cumprod(numpy.append(1, 1 + daily))
    risk = replay.call("get_portfolio_risk")["estimate"]
    assert risk["volatility"] == pytest.approx(daily.std(ddof=1) * 242**0.5, abs=1e-5)
    assert risk["maxDrawdown"] == pytest.approx((1 - levels / numpy.maximum.accumulate(levels)).max(), abs=1e-5)
    assert risk["valueAtRisk"] == pytest.approx(-numpy.quantile(daily, 0.05, method="inverted_cdf"), abs=1e-5)
    assert risk["beta"] == pytest.approx(numpy.polyfit(changes["000300.SH"], daily, 1)[0], abs=0.006)


def test_prices_that_stopped_do_not_count_as_calm(replay, imports):
    # The fund's values end in February.
    imports("代码,数量\n161725.OF,100000\n518880.SH,100")
    risk = replay.call("get_portfolio_risk")
    assert risk["fit"] == "unknown" and risk["uncovered"][0].endswith("161725.OF")
