"""Times every tool, route, console page and command on a small install and a large one."""

import http.client
import http.server
import json
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlparse

from install import Install

SMALL = {"users": 1, "symbols": 10, "years": 2, "trades": 200, "days": 5, "calls": 100}
LARGE = {"users": 1000, "symbols": 500, "years": 20, "trades": 50_000, "days": 250, "calls": 20_000}
ONE = "600519.SH"
RULE = {"entry": "CROSS(MA(C,5),MA(C,20))", "exit": "CROSS(MA(C,20),MA(C,5))"}
ARGUMENTS = {
    "query": "示例",
    "symbol": ONE,
    "symbols": [ONE],
    "fundCode": ONE,
    "metric": "portfolio.twr",
    "side": "buy",
    "quantity": 100,
    "action": "list",
}
# These have nothing to act on here, or have been done already. Their refusal is what is timed.
REFUSED = {"get_fund_holdings", "send_briefing", "cancel_paper_order"}
PAGES = [
    *["", f"/symbol?q={ONE}", "/portfolio", "/upload", "/backtests", "/orders", "/switches", "/members"],
    *["/preferences", "/channels", "/alerts", "/deliveries", "/reconcile", "/tokens", "/sessions"],
]
COMMANDS = [
    *[f'call get_symbol_signal {{"symbol":"{ONE}"}}', "call get_portfolio_overview", "brief", "user list"],
    *["user set me --risk 3", "token list", "token log bench", "push list", "reconcile --date 2026-07-30"],
    *["knowledge list", "portfolio show", "portfolio publish", "portfolio export trades", "approval list"],
    *[f"backtest {ONE} --entry {RULE['entry']} --exit {RULE['exit']} --json", "console list", "drill --yes"],
]


class Robot(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"{}")

    def log_message(self, *_):
        pass


class Client:
    def __init__(self, url, token):
        self.connection = http.client.HTTPConnection(urlparse(url).netloc)
        self.headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}

    def send(self, path, body=None, kind="application/json"):
        self.connection.request("POST" if body else "GET", path, body, self.headers | {"Content-Type": kind})
        reply = self.connection.getresponse()
        content = reply.read()
        assert reply.status < 400, (path, reply.status, content[-500:])
        if cookie := reply.getheader("set-cookie"):
            self.headers["Cookie"] = cookie.split(";")[0]
        return content

    def rpc(self, method, **params):
        return self.send("/mcp", json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))

    def call(self, tool, **arguments):
        return json.loads(self.rpc("tools/call", name=tool, arguments=arguments))["result"]["structuredContent"]


def timed(action, times=7):
    """The median in milliseconds, after a first run that fills the caches, and the size of the answer."""
    answer, seen = action(), []
    while len(seen) < times and sum(seen) < 2:
        started = time.perf_counter()
        action()
        seen.append(time.perf_counter() - started)
    return statistics.median(seen) * 1000, len(answer)


def fill(install, size, channel):
    """Gives the install its users, its past briefings and its ledger. Returns the import's time."""
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda n: install.run("user", "set", f"u{n}", "--positions", ONE), range(1, size["users"])))
    install.run("user", "set", "me", "--channel", channel)
    for day in install.days[-size["days"] :]:
        install.run("brief", "--send", PANQIAN_NOW=f"{day}T09:20:00+08:00")
    statement, started = install.trades(size["trades"], size["symbols"]), time.perf_counter()
    install.run("import", statement)
    took = time.perf_counter() - started
    install.run("dca", "advise", "1000", "--into", "510300.SH=1")
    return took * 1000, 0


def over_http(install, url, size):
    client = Client(url, install.token)
    for _ in range(size["calls"]):
        client.call("get_trading_calendar")
    order = client.call("place_paper_order", symbol=ONE, side="buy", quantity=100, client_order_id="once")
    job = client.call("run_backtest", symbols=[ONE], **RULE)
    while client.call("get_backtest", job_id=job["job_id"])["status"] in ("queued", "running"):
        time.sleep(0.05)
    known = ARGUMENTS | RULE | {"order_id": order["order_id"], "job_id": job["job_id"], "client_order_id": "once"}
    for tool in json.loads(client.rpc("tools/list"))["result"]["tools"]:
        name, schema = tool["name"], tool["inputSchema"]
        wanted = [*schema.get("required", []), "entry", "exit", "client_order_id", "action"]
        arguments = {key: known[key] for key in wanted if key in schema["properties"]}
        arguments |= {"set_preferences": {"risk_level": 3}, "get_signal_track_record": {"symbols": [ONE]}}.get(name, {})
        assert (result := client.call(name, **arguments))["ok"] or name in REFUSED, result
        times = 1 if name == "run_backtest" else 7
        yield f"`{name}`", timed(lambda n=name, a=arguments: client.rpc("tools/call", name=n, arguments=a), times)
    retrieval = {"knowledge_id": "panqian", "query": "溢价", "retrieval_setting": {"top_k": 3, "score_threshold": 0}}
    for path, body in [("/healthz", None), ("/v1/profile", None), ("/v1/retrieval", json.dumps(retrieval))]:
        yield f"`{path}`", timed(lambda path=path, body=body: client.send(path, body))
    link = urlparse(install.run("console", "--url", url))
    client.send(link.path, link.query, "application/x-www-form-urlencoded")
    for page in PAGES:
        yield f"`/console{page.split('?')[0]}`", timed(lambda page=page: client.send(f"/console{page}"))


def tool_lists(install, url):
    for scope in ["read", "prefs", "compute", "paper", "live"]:
        client = Client(url, install.run("token", "create", scope, "--scope", scope))
        tools = json.loads(whole := client.rpc("tools/list"))["result"]["tools"]
        shown = [{key: tool[key] for key in ["name", "description", "inputSchema"]} for tool in tools]
        shown = json.dumps(shown, ensure_ascii=False, separators=(",", ":")).encode()
        yield f"| `{scope}` | {len(tools)} | {len(shown) / 1000:.1f} KB | {len(whole) / 1000:.1f} KB |"


def measure(binary, size, channel):
    with tempfile.TemporaryDirectory() as scratch:
        install = Install(binary, Path(scratch), size["symbols"], size["years"])
        figures = {"`panqian import`": fill(install, size, channel)}
        with install.serving() as url:
            figures |= dict(over_http(install, url, size))
            lists = list(tool_lists(install, url))
        backups = (f"{scratch}/{number}.backup" for number in range(99))
        figures["`panqian backup`"] = timed(lambda: install.run("backup", next(backups)), 1)[0], 0
        for command in COMMANDS:
            words = command.split()
            name = " ".join(
                word for word in words[:3] if word.replace("_", "").isalpha() and word not in ("me", "bench")
            )
            figures[f"`panqian {name}`"] = timed(lambda words=words: install.run(*words), 3)[0], 0
        return figures, lists


def imports(binary):
    """With no prices to load, so that this times the ledger alone."""
    for trades, positions in [(50_000, 500), (190_000, 2_000)]:
        with tempfile.TemporaryDirectory() as scratch:
            install = Install(binary, Path(scratch), symbols=1, years=5)
            statement, started = install.trades(trades, positions), time.perf_counter()
            install.run("import", statement)
            yield f"| {positions:,} | {trades:,} | {time.perf_counter() - started:.2f} s |"


def main():
    binary, robot = Path(sys.argv[1]), http.server.ThreadingHTTPServer(("127.0.0.1", 0), Robot)
    threading.Thread(target=robot.serve_forever, daemon=True).start()
    channel = f"webhook:http://127.0.0.1:{robot.server_port}/"
    (small, lists), (large, _) = (measure(binary, size, channel) for size in [SMALL, LARGE])
    print("| Path | Small, ms | Large, ms | Answer, KB (small, large) |\n|---|---|---|---|")
    for name, (took, size) in small.items():
        sizes = f"{size / 1000:.1f}, {large[name][1] / 1000:.1f}" if size else ""
        print(f"| {name} | {took:.1f} | {large[name][0]:.1f} | {sizes} |")
    print("\n| Scope | Tools | What a model reads | With output schemas |\n|---|---|---|---|", *lists, sep="\n")
    print("\n| Positions | Trades | Import |\n|---|---|---|", *imports(binary), sep="\n")


if __name__ == "__main__":
    main()
