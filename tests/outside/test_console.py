"""The console in Chromium at phone size, on `serve` and on the function behind a gateway."""

import json
import re
import shutil
import time

import httpx
import pytest
from harness import SHARED, Server, clock_at
from playwright.sync_api import expect, sync_playwright

IN_SESSION = "2026-08-03T10:00:00+08:00"
EXPORT = SHARED / "holdings/ths-holdings.xls"
# The narrowest of the usual phones, inside WeChat.
PHONE = {
    "viewport": {"width": 360, "height": 740},
    "is_mobile": True,
    "has_touch": True,
    "locale": "zh-CN",
    "user_agent": "Mozilla/5.0 (Linux; Android 14) Chrome/130.0 Mobile Safari/537.36 MicroMessenger/8.0.50",
}


@pytest.fixture
def phone():
    """A page on which anything that the browser blocks or complains of fails the check."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium") or "chromium")
        page, complaints = browser.new_context(**PHONE).new_page(), []
        page.set_default_timeout(20_000)
        page.on("console", lambda message: complaints.append(message.text))
        yield page
    assert [text for text in complaints if "status of 40" not in text] == []


@pytest.fixture
def served(replay, robot):
    """A home in the trading session, and its MCP URL."""
    replay.env["PANQIAN_NOW"] = IN_SESSION
    replay.ok("user", "set", "me", "--positions", "茅台", "--channel", robot.channel)
    with replay.serving() as url:
        yield replay, url


def tap(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).tap()


def sign_in(page, link):
    page.goto(link)
    tap(page, "登录")
    expect(page.get_by_role("heading", level=1)).to_have_text("盘前早报")


def upload(page):
    tap(page, "组合", "link")
    tap(page, "导入持仓", "link")
    page.get_by_label("文件").set_input_files(EXPORT)
    tap(page, "预览")
    expect(page.locator("main")).to_contain_text("平安银行")


def call(url, token, tool, **arguments):
    headers = {"authorization": f"Bearer {token}", "accept": "application/json, text/event-stream"}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    return httpx.post(url, headers=headers, json=request, trust_env=False).json()["result"]["structuredContent"]


def propose(url, token, name):
    return call(url, token, "place_paper_order", symbol="510300.SH", side="buy", quantity=100, client_order_id=name)


def link_in_message(robot):
    for _ in range(100):
        if found := re.search(r"http\S+/console/orders/\S+", "\n".join(robot.texts)):
            return found[0]
        time.sleep(0.1)
    raise AssertionError(f"no link in {robot.texts}")


def test_sign_in_upload_approve_and_halt(served, robot, phone):
    home, url = served
    token = home.ok("token", "create", "agent", "--scope", "read,paper")
    sign_in(phone, home.ok("console", "--url", url))

    upload(phone)
    assert call(url, token, "get_portfolio_holdings")["ok"] is False, "a preview stores nothing"
    tap(phone, "确认导入")
    for symbol, held in json.loads((SHARED / "holdings/expected.json").read_text())[EXPORT.name].items():
        expect(phone.locator(".row", has_text=symbol)).to_contain_text(f"{held['shares']} ")
    # 100 shares at the close of 1,350.60 on 2026-07-31.
    expect(phone.locator(".row", has_text="贵州茅台")).to_contain_text("135,060.00")
    expect(phone.get_by_role("img", name="资产配置")).to_be_visible()

    order = propose(url, token, "first")
    assert order["status"] == "pending_approval"
    phone.goto(link_in_message(robot))
    expect(phone.locator("main")).to_contain_text(f"{order['estimated_amount']:,.2f} 元")
    tap(phone, "批准")
    expect(phone.get_by_role("status")).to_have_text("已成交")
    filled = call(url, token, "get_order", order_id=order["order_id"])
    assert (filled["status"], filled["approver"]) == ("filled", "me")

    tap(phone, "委托", "link")
    tap(phone, "紧急开关", "link")
    tap(phone, "暂停新委托")
    expect(phone.locator("main")).to_contain_text("新委托已暂停")
    assert propose(url, token, "second")["error_code"] == "halted"


def test_every_page_fits_the_screen(served, phone):
    home, url = served
    token = home.ok("token", "create", "an-agent-whose-name-is-long-enough-to-need-a-second-line", "--scope", "paper")
    propose(url, token, "first")
    home.ok("import", EXPORT)
    home.ok("brief", "--send")
    home.ok("backtest", "510300", "--entry", "C>MA(C,20)", "--exit", "C<MA(C,20)")
    sign_in(phone, home.ok("console"))
    seen, waiting = set(), [phone.url]
    while waiting:
        link = waiting.pop()
        if (path := link.split("?")[0]) not in seen:
            seen.add(path)
            assert phone.goto(link).ok, link
            assert phone.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"], link
            waiting += phone.eval_on_selector_all("a:not([download])", "links => links.map(link => link.href)")
    assert len(seen) >= 18


def test_another_sites_form_is_refused_in_a_real_browser(served, phone):
    home, url = served
    token = home.ok("token", "create", "agent", "--scope", "read,paper")
    order_id = propose(url, token, "first")["order_id"]
    sign_in(phone, home.ok("console"))
    # Another port of the same host, so that the browser does send the cookie.
    action = url.replace("/mcp", "/console/orders/approve")
    form = f'<form method="post" action="{action}"><button name="id" value="{order_id}">win</button></form>'
    with Server(lambda *_: (200, {"content-type": "text/html"}, form.encode())) as other:
        phone.goto(other.url)
        tap(phone, "win")
        expect(phone.get_by_role("alert")).to_contain_text("不是从控制台提交的")
    assert call(url, token, "get_order", order_id=order_id)["status"] == "pending_approval"


def test_cookies_and_files_cross_the_gateway_intact(stack, phone):
    with stack.function("McpFunction", IN_SESSION) as mcp, mcp.gateway() as gateway:
        sign_in(phone, stack.cli.ok("console", "--url", gateway.url, **clock_at(IN_SESSION)))
        upload(phone)
        tap(phone, "确认导入")
        with phone.expect_download() as export:
            tap(phone, "导出持仓", "link")
        table = export.value.path().read_bytes()
        assert table.startswith(b"\xef\xbb\xbf") and "贵州茅台" in table.decode(), "Excel needs the byte order mark"

        phone.goto(f"{gateway.url}/console/sessions")
        tap(phone, "退出")
        expect(phone.locator("main")).to_contain_text("请先登录")
