"""A trading day on a stack, with each path taken by the function that takes it on AWS.

The fixture fails a check in which any call goes beyond its function's policy.
"""

import contextlib
import re
from html.parser import HTMLParser

import httpx
import pytest
from harness import MORNING, clock_at
from stack import event

SESSION, LATER, CLOSE, NIGHT = (f"2026-08-03T{time}:00+08:00" for time in ["10:00", "10:05", "15:40", "22:00"])
HOLDINGS = "证券代码,证券名称,持仓数量,成本价\n600519,贵州茅台,100,1300\n510300,沪深300ETF,20000,4.1\n"
BUY = {"symbol": "600036.SH", "side": "buy", "quantity": 100}
RULE = {"symbols": ["600519.SH"], "entry": "CROSS(MA(C,5),MA(C,20))", "exit": "CROSS(MA(C,20),MA(C,5))"}


class Page(HTMLParser):
    """Its links, and for each button's label the form that it submits."""

    def __init__(self, text):
        super().__init__()
        self.text, self.links, self.buttons, self.pressed = text, [], {}, None
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        field = {given["name"]: given.get("value", "on")} if "name" in given else {}
        if tag == "a":
            self.links.append(given["href"])
        elif tag == "form":
            self.action, self.fields = given["action"], {}
        elif tag == "input" and (given.get("type") == "checkbox" or "value" in given):
            self.fields |= field
        elif tag == "button":
            self.pressed = (self.action, self.fields | field)

    def handle_data(self, label):
        if self.pressed:
            self.buttons[label], self.pressed = self.pressed, None


class Endpoint:
    """An agent with every scope and the owner in a browser, both at the mcp function."""

    def __init__(self, stack, url, token, now):
        self.http = httpx.Client(base_url=url, trust_env=False, follow_redirects=True, timeout=60)
        self.headers = {"authorization": f"Bearer {token}", "accept": "application/json, text/event-stream"}
        self.press(stack.cli.ok("console", "--url", url, **clock_at(now)), "登录")

    def rpc(self, method, **params):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return self.http.post("/mcp", json=request, headers=self.headers).json()["result"]

    def attempt(self, tool, /, **arguments):
        return self.rpc("tools/call", name=tool, arguments=arguments)["structuredContent"]

    def call(self, tool, /, **arguments):
        result = self.attempt(tool, **arguments)
        assert result["ok"], result["message"]
        return result

    def open(self, path):
        return Page(self.http.get(path).raise_for_status().text)

    def press(self, page, label, files=None, **fields):
        action, filled = (page if isinstance(page, Page) else self.open(page)).buttons[label]
        return Page(self.http.post(action, data=filled | fields, files=files).raise_for_status().text)

    def upload(self):
        preview = self.press("/console/upload", "预览", files={"file": ("持仓.csv", HOLDINGS.encode("gbk"))})
        return self.press(preview, "确认导入")

    def open_every_page(self):
        """One of each kind, which is enough to reach what it reads."""
        waiting, seen = ["/console"], set()
        while waiting:
            link = waiting.pop()
            if link.startswith("/console") and (kind := re.sub(r"=[^&]*|\d", "", link)) not in seen:
                seen.add(kind)
                waiting += self.open(link).links
        return seen


class Day:
    def __init__(self, stack, upstream):
        self.stack, self.upstream = stack, upstream
        self.token = stack.cli.ok("token", "create", "agent", "--scope", "read,prefs,compute,paper,live")

    @contextlib.contextmanager
    def endpoint(self, now=SESSION):
        self.upstream.quoting = (now, 1)
        with self.stack.function("McpFunction", now) as mcp, mcp.gateway() as gateway:
            yield Endpoint(self.stack, gateway.url, self.token, now)

    def tick(self, now, change=1):
        self.upstream.quoting = (now, change)
        with self.stack.function("PushFunction", now) as push:
            tallies = [push.invoke({"scheduled_time": now})]
            tallies += map(push.invoke, self.stack.events_for("PushFunction"))
        assert [tally["errors"] for tally in tallies] == [0] * len(tallies)

    def run_jobs(self):
        with self.stack.function("JobsFunction", SESSION) as jobs:
            jobs.invoke(*self.stack.events_for("JobsFunction"))

    def audit(self):
        with self.stack.function("ReconcileFunction", NIGHT) as reconcile:
            return reconcile.invoke(event("reconcile"))["problems"]


@pytest.fixture
def day(stack, upstream):
    return Day(stack, upstream)


def test_an_upload_reaches_the_tools_the_briefing_and_the_closing_report(day, robot):
    with day.endpoint("2026-08-03T08:00:00+08:00") as me:
        me.upload()
        me.call("set_preferences", closing_report="on")
        assert len(me.call("get_portfolio_holdings")["holdings"]) == 2
    # No provider here has the ETF's splits, so each report waits for them as long as it may.
    day.tick(MORNING)
    assert robot.texts == []
    day.tick("2026-08-03T09:26:00+08:00")
    assert "510300" in robot.texts[0]
    day.upstream.has_closed = True
    day.tick(CLOSE)
    day.tick("2026-08-03T16:40:00+08:00")
    assert "收盘" in robot.texts[-1].splitlines()[0]
    with day.endpoint(NIGHT) as me:
        assert me.call("get_portfolio_overview")["provenance"]["snapshotDate"] == "2026-08-03"
        me.press("/console/upload", "撤销")
    assert day.audit() == 0


def test_a_paper_order_is_approved_in_the_console_and_filled_by_a_tick(day, robot):
    day.tick(MORNING)
    with day.endpoint() as me:
        limit = round(me.call("get_quote", symbols=[BUY["symbol"]])["quotes"][0]["price"] * 0.99, 2)
        first, second = (
            me.call("place_paper_order", **BUY, limit_price=limit, client_order_id=name)["order_id"] for name in "ab"
        )
        me.press(f"/console/orders/{first}", "批准")
        me.call("cancel_paper_order", order_id=second)
        assert me.call("get_order", order_id=first)["status"] == "open"
    day.tick(LATER, change=0.98)
    assert any("/console/orders/" in text for text in robot.texts)
    with day.endpoint(LATER) as me:
        assert me.call("get_order", order_id=first)["status"] == "filled"
        for label in ["暂停新委托", "全部撤单", "清仓", "断开智能体", "恢复"]:
            me.press("/console/switches", label)
    assert day.audit() == 0


def test_a_live_order_becomes_a_ticket_whose_fill_reaches_the_ledger(day, robot):
    with day.endpoint() as me:
        me.upload()
        day.stack.cli.ok("portfolio", "cash", "100000", **clock_at(SESSION))
        day.stack.cli.ok("live", "on", "--order-max", "50000", **clock_at(SESSION))
        price = me.call("get_quote", symbols=[BUY["symbol"]])["quotes"][0]["price"]
        order = me.call("place_live_order", **BUY, limit_price=price, client_order_id="a")["order_id"]
        me.press(f"/console/orders/{order}", "批准")
        day.tick(SESSION)
        me.press(f"/console/orders/{order}", "登记成交", price=price)
        assert len(me.call("get_portfolio_holdings")["holdings"]) == 3


def test_a_queued_backtest_runs_and_then_trades_on_paper(day):
    with day.endpoint() as me:
        job = me.call("run_backtest", **RULE)["job_id"]
        day.run_jobs()
        assert me.call("get_backtest", job_id=job, list="trades")["status"] == "succeeded"
        assert "贵州茅台" in me.open(f"/console/backtests/{job}").text
    day.stack.cli.ok("strategy", "start", "trend", job, "--cash", "500000", **clock_at(SESSION))
    day.upstream.has_closed = True
    day.tick("2026-08-04T09:30:00+08:00")
    assert "2026-08-04 09:30" not in day.stack.cli.ok("strategy", "list", **clock_at(NIGHT))


def test_every_tool_and_every_page_keeps_to_the_policy(day, robot):
    day.tick(MORNING)
    given = {**BUY, **RULE, "query": "定投", "fundCode": ["510300"], "metric": "portfolio.allocation"}
    with day.endpoint() as me:
        me.upload()
        order = me.call("place_paper_order", **BUY, client_order_id="a")["order_id"]
        given |= {"order_id": order, "client_order_id": "b", "limit_price": 40, "job_id": "none", "action": "list"}
        for tool in me.rpc("tools/list")["tools"]:
            wanted = tool["inputSchema"].get("required", [])
            result = me.attempt(tool["name"], **{name: given[name] for name in wanted})
            assert result["error_code"] not in ("store_unavailable", "internal"), result
        assert len(me.open_every_page()) > 15
        me.press("/console/channels", "发测试消息")
        me.press("/console/token?id=agent", "撤销令牌")
        with pytest.raises(httpx.HTTPStatusError, match="401"):
            me.press("/console/sessions", "退出")
    assert "revoked" in day.stack.cli.ok("token", "list")
