"""Orders through the official MCP client, on real bars."""

import asyncio
import contextlib
import csv
import json
import statistics

import httpx2
import pytest
from harness import FOLDER, Panqian
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client

FIVE = ["get_quote", "get_bars", "run_backtest", "get_backtest", "place_paper_order"]
RULES = {"entry": "C>MA(C,3)", "exit": "C<=MA(C,3)"}


@pytest.fixture
def home(tmp_path, robot):
    home = Panqian(PANQIAN_HOME=tmp_path / "home", PANQIAN_MARKET=FOLDER, PANQIAN_NOW="2026-07-30T10:00:00+08:00")
    home.ok("user", "set", "me", "--channel", robot.channel)
    return home


@contextlib.asynccontextmanager
async def agent(url, token):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http)) as client,
    ):
        yield client


async def ok(client, tool, **arguments):
    """The client itself checks the result against the tool's output schema."""
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result
    return result.structured_content


async def backtest(client, symbol, **settings):
    job = await ok(client, "run_backtest", symbols=[symbol], **RULES, **settings)
    while (polled := await ok(client, "get_backtest", job_id=job["job_id"]))["status"] != "succeeded":
        await asyncio.sleep(0.1)
    return polled


def bar(symbol, day):
    return next(
        row for row in csv.DictReader((FOLDER / f"{symbol}.csv").read_text().splitlines()) if row["date"] == day
    )


def as_json(home, *arguments, **env):
    return json.loads(home.ok("--json", *arguments, **env))


def test_the_five_steps(home):
    paper = home.ok("token", "create", "paper", "--scope", "read,compute,paper", "--allow", ",".join(FIVE))
    reader = home.ok("token", "create", "reader", "--scope", "read")

    async def steps(url):
        async with agent(url, paper) as client:
            assert sorted(tool.name for tool in (await client.list_tools()).tools) == sorted(FIVE)
            price = (await ok(client, "get_quote", symbols=["510300.SH"]))["quotes"][0]["price"]
            assert price == float(bar("510300.SH", "2026-07-30")["open"])
            assert (await backtest(client, "510300.SH"))["final_equity"] > 0
            order = await ok(client, "place_paper_order", symbol="510300.SH", side="buy", quantity=100)
        assert as_json(home, "approval", "approve", order["order_id"])["amount"] == round(100 * price + 5, 2)
        async with agent(url, reader) as client:
            assert not {"run_backtest", "place_paper_order"} & {tool.name for tool in (await client.list_tools()).tools}
            with pytest.raises(MCPError):
                await client.call_tool("place_paper_order", {"symbol": "510300.SH", "side": "buy", "quantity": 100})
            assert (await ok(client, "get_order", order_id=order["order_id"]))["status"] == "filled"
            account = await ok(client, "get_paper_account")
            assert (account["holdings"][0]["shares"], account["orders"][0]["source"]) == (100, "mcp")

    with home.serving() as url:
        asyncio.run(steps(url))
        assert "5 of 5" in home.ok("verify", url)
    assert "unknown_tool" in home.ok("token", "log", "reader")


def test_a_month_of_bitcoin_from_bars_to_an_approved_order(home, robot):
    token = home.ok("token", "create", "research", "--scope", "read,compute,paper")

    async def session(url):
        async with agent(url, token) as client:
            closes = [bar["close"] for bar in (await ok(client, "get_bars", symbol="BTC-USDT"))["bars"]]
            assert len(closes) == 30 and statistics.stdev(closes) > 0
            await backtest(client, "BTC-USDT", cash=100_000, **{"from": "2026-06-29"})
            order = await ok(client, "place_paper_order", symbol="BTC-USDT", side="buy", quantity=0.01)
            assert order["status"] == "pending_approval"
            while not any(order["order_id"] in text for text in robot.texts):
                await asyncio.sleep(0.1)
            home.ok("approval", "approve", order["order_id"])
            return await ok(client, "get_order", order_id=order["order_id"])

    with home.serving() as url:
        order = asyncio.run(asyncio.wait_for(session(url), 60))
    assert order["fill_price"] == float(bar("BTC-USDT", "2026-07-30")["open"])
    assert (order["approver"], [review["stage"] for review in order["gate"]]) == ("me", ["proposal", "execution"])
    called = {call["tool"] for call in as_json(home, "token", "log", "research", "--limit", "100")["calls"]}
    assert called == {"get_bars", "run_backtest", "get_backtest", "place_paper_order", "get_order"}
    assert as_json(home, "approval", "stats")["statistics"][0]["filled"] == 1


def test_a_strategy_on_paper_follows_its_backtest_through_a_bonus_issue(tmp_path):
    """300750.SZ paid a dividend and 8 new shares for 10 on 2023-04-26. The rule holds it that day."""
    home = Panqian(PANQIAN_HOME=tmp_path / "home", PANQIAN_MARKET=FOLDER, PANQIAN_NOW="2023-06-01T20:00:00+08:00")
    home.ok("user", "set", "me")
    rules = ["--entry", "C<MA(C,5)", "--exit", "C>MA(C,5)", "--cash", "300000"]
    tested = as_json(home, "backtest", "300750.SZ", *rules, "--from", "2023-04-03", "--to", "2023-05-31")
    start = ["strategy", "start", "dip", tested["job_id"], "--cash", "300000", "--unasked"]
    home.ok(*start, PANQIAN_NOW="2023-04-03T20:00:00+08:00")
    days = home.call("get_bars", symbol="300750.SZ", to="2023-05-31", **{"from": "2023-04-04"})["bars"]
    for day in days:
        home.ok("order", "tick", PANQIAN_NOW=f"{day['date']}T09:30:00+08:00")

    orders = reversed(as_json(home, "order", "list", "--limit", "100")["orders"])
    traded = [
        (it["requested_at"][:10], it["side"], it["filled_quantity"], it["fill_price"], it["fees"]) for it in orders
    ]
    assert traded == [(it["date"], it["side"], it["shares"], it["price"], it["fees"]) for it in tested["trades"]]
    assert any(bought[2] * 1.8 == sold[2] for bought, sold in zip(traded[::2], traded[1::2], strict=False))
    account = as_json(home, "paper", "show", PANQIAN_NOW="2023-05-31T20:00:00+08:00")
    assert account["balances"][0]["gain"] == round(tested["final_equity"] - 300_000, 2)
    assert "findings: 0" in home.ok("reconcile")
