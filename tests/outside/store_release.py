"""Store a home and its backup in tests/e2e/operate/stored/NAME, for every later release to open.

Usage: store_release.py [NAME [BINARY]], by default the version of what `cargo build` made.

Run it once for each release. It uses made-up data alone, and keys made for it.
"""

import json
import shutil
import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path
from urllib.parse import parse_qs, urlparse

import harness
import httpx
from harness import MORNING, ROOT, Panqian, Server, tencent_quote_of

HOLDINGS = "证券代码,持仓数量,成本价\n600519.SH,1000,40\n510300.SH,20000,4.1\n110011.OF,5000.25,1.5\n"
TRADES = "成交日期,证券代码,操作,成交数量,成交价格\n2026-07-01,300750.SZ,买入,200,30\n"
RULE = {"symbols": ["600519.SH"], "entry": "CROSS(MA(C,5),MA(C,20))", "exit": "CROSS(MA(C,20),MA(C,5))"}
BUY = {"symbol": "600036.SH", "side": "buy", "quantity": 100}
SESSION = "2026-08-03T10:00:00+08:00"
# What a channel answers, by the last part of its path.
REPLIES = {
    "wecom": {"errcode": 0},
    "serverchan": {"code": 0},
    "pushplus": {"code": 200},
    "refusing": {"errcode": 93000},
    "throttling": {"errcode": 410100},
    "silent": b"<html>gateway</html>",
}


def weekdays(first, count):
    days = (first + timedelta(number) for number in range(count))
    return [day for day in days if day.weekday() < 5]


def outside(request, _):
    """The channels, and providers that know one stock and two funds."""
    url = urlparse(request.path)
    query = {name: values[0] for name, values in parse_qs(url.query).items()}
    if reply := REPLIES.get(url.path.rsplit("/", 1)[1]):
        return reply
    if "/q=" in url.path:
        return tencent_quote_of("sh600036", "10.00", time.strftime("%Y-%m-%dT%H:%M:%S"), 1).encode("gbk")
    if "param" in query:
        days = weekdays(date.today() - timedelta(100), 101)
        return {"code": 0, "data": {"sh600036": {"day": [[str(day), *["10.00"] * 4, "9000", {}] for day in days]}}}
    if "month" in query:
        days = weekdays(date.today().replace(day=1), 28)
        return {"data": [{"jyrq": str(day), "jybz": "1"} for day in days if str(day).startswith(query["month"])]}
    if "node" in query:
        row = {"symbol": "sh600036", "name": "招商银行"} if query["node"] == "hs_a" else {"symbol": "sh510300"}
        return "1" if "Count" in url.path else [row]
    if "fundcode_search" in url.path:
        return 'var r = [["110011", "", "示例基金"]];'.encode()
    return 404, {}, b""


class Life(Panqian):
    """Leaves a record of every kind, in each of its states."""

    def __init__(self, scratch, url):
        super().__init__(PANQIAN_HOME=scratch / "home", PANQIAN_MARKET="sample", PANQIAN_PROVIDER_URL=url)
        self.scratch, self.url = scratch, url

    def do(self, line, *more, **env):
        return self.ok(*line.split(), *more, **env)

    def tool(self, name, **arguments):
        return json.loads(self.do(f"call {name}", json.dumps(arguments)))

    def file(self, name, text):
        path = self.scratch / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path

    def earn_a_dividend(self):
        self.env["PANQIAN_NOW"] = "2026-07-29T10:00:00+08:00"
        self.do("user set me")
        self.do(f"user set zhao --positions 600036.SH --time 08:00 --channel wecom:{self.url}/zhao/wecom")
        bars = "".join(f"\n{day},10,10,10,10,9000000" for day in weekdays(date(2026, 3, 2), 152))
        self.file("market/601988.SH.csv", "date,open,high,low,close,volume" + bars)
        self.file("market/symbols.csv", "symbol,name\n601988.SH,中国银行")
        actions = "symbol,ex_date,cash_per_share,new_shares_per_share\n601988.SH,2026-07-30,0.1,0"
        self.file("market/actions.csv", actions)
        market = {"PANQIAN_MARKET": str(self.scratch / "market")}
        self.do("order place buy 601988.SH 200", **market)
        self.do("order place sell 601988.SH 200", **market, PANQIAN_NOW="2026-07-31T10:00:00+08:00")

    def set_up(self):
        self.env["PANQIAN_NOW"] = "2026-08-02T20:00:00+08:00"
        url = self.url
        self.do(f"user set me --positions 茅台,300750 --amounts on --channel wecom:{url}/wecom")
        personal = f"--channel serverchan:{url}/serverchan --channel pushplus:{url}/pushplus#token"
        self.do(f"user set li --positions 510300 --risk 2 {personal} --channel wecom:{url}/li/wecom")
        failing = f"--channel wecom:{url}/refusing --channel wecom:{url}/silent --channel dingtalk:{url}/throttling"
        self.do(f"user set wang --positions 600036 --closing on {failing}")
        self.do("user link li 6f0b1c1e-52a4-4c5e-9d0a-3e1f7a93bd42")
        self.do("user link wang 0c9d7e52-1b3a-4f68-a2c4-7d5e9b1f3a60")
        self.do("user unlink 0c9d7e52-1b3a-4f68-a2c4-7d5e9b1f3a60")
        self.token = self.do("token create desk --scope read,compute,paper")
        self.delegate = self.do("token create dify --delegate --scope read,prefs,compute")
        self.do("token create lost --user li --scope read --expires 90d")
        self.do("token revoke lost")
        self.do("approval grant desk --order-max 5000 --day-max 20000 --yes")
        self.do("console --url https://panqian.example.com")
        self.do("knowledge add", self.file("notes.md", "# 定投纪律\n\n每月十日定投，下跌不停。\n"))
        holdings = self.file("holdings.csv", HOLDINGS)
        for user in ["me", "li"]:
            self.do(f"import --user {user} --account 甲", holdings)
            self.do(f"portfolio --user {user} cash 100000 --account 甲")
        self.do("import --account 乙", self.file("trades.csv", TRADES))
        self.do("portfolio cash 1 --account 乙")
        self.do("portfolio undo")
        self.do("portfolio strategy --reserve 10000")
        self.do("dca advise 1000 --into 110011.OF=1")
        self.do("dca confirm")
        self.tool("set_alert", action="add", symbol="600519.SH", condition="move", value=0.1)
        self.tool("set_alert", action="add", symbol="510300.SH", condition="below", value=0.5)

    def brief(self):
        self.env["PANQIAN_NOW"] = MORNING
        self.do("brief --send")
        self.do("brief --send --user li")
        self.run("brief", "--send", "--user", "wang")

    def trade(self):
        self.env["PANQIAN_NOW"] = SESSION
        job = self.tool("run_backtest", **RULE)["job_id"]
        self.do(f"strategy start trend {job} --cash 100000 --unasked")
        self.do("approval approve", self.tool("place_paper_order", **BUY, client_order_id="a")["order_id"])
        self.do("approval reject", self.tool("place_paper_order", **BUY, client_order_id="b")["order_id"])
        self.tool("place_paper_order", **BUY, client_order_id="c")
        price = self.tool("get_quote", symbols=[BUY["symbol"]])["quotes"][0]["price"]
        self.do(f"order place buy 600036.SH 100 --price {price * 0.97:.2f}")
        self.do("live on --order-max 50000")
        for _ in range(4):
            self.do(f"order place buy 600036.SH 100 --live --price {price}")
        filled, closed, recalled, _ = (order["order_id"] for order in self.orders()[:4])
        self.do(f"ticket fill {filled} --price {price} --account 甲")
        self.do(f"ticket close {closed}")
        self.do(f"order cancel {recalled}")
        self.do("drill")
        self.do("switch halt --user li --yes")
        self.do("switch disconnect --user wang --yes")

    def serve_a_guest(self):
        headers = {"authorization": f"Bearer {self.delegate}", "accept": "application/json, text/event-stream"}
        with self.serving() as url:
            for name, arguments in [("set_preferences", {"risk_level": 4}), ("run_backtest", RULE)]:
                call = {"name": name, "arguments": {"user_id": "a guest", **arguments}}
                request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
                httpx.post(url, json=request, headers=headers, trust_env=False).raise_for_status()
            time.sleep(10)  # For the backtest, and the server's first tick, which fires the alert.

    def leave_findings(self):
        self.run("reconcile", "--date", "2026-07-31")
        self.run("reconcile")
        self.do(f"user set qian --positions 600036 --channel dingtalk:{self.url}/qian/throttling")
        self.run("brief", "--send", "--user", "qian")

    def fill_the_caches(self):
        live = Panqian(PANQIAN_HOME=self.env["PANQIAN_HOME"], PANQIAN_PROVIDER_URL=self.url)
        live.run("refresh")
        live.call("get_quote", symbols=[BUY["symbol"]])
        live.call("get_bars", symbol=BUY["symbol"])

    def orders(self):
        return json.loads(self.do("--json order list"))["orders"]


def main(name=None, binary=harness.PANQIAN):
    harness.PANQIAN = binary
    stored = ROOT / "tests/e2e/operate/stored" / (name or Panqian().ok("--version").split()[-1])
    if stored.exists():
        sys.exit(f"{stored} exists, and what a release stored is never made again")
    with tempfile.TemporaryDirectory() as scratch, Server(outside) as server:
        life = Life(Path(scratch), server.url)
        life.earn_a_dividend()
        life.set_up()
        life.brief()
        life.trade()
        life.serve_a_guest()
        life.leave_findings()
        life.fill_the_caches()
        made = life.scratch / "release"
        made.mkdir()
        facts = {
            "token": life.token,
            "total": life.call("get_portfolio_overview")["total"],
            "orders": [order["status"] for order in life.orders()],
            "records": json.loads(life.do("--json backup", made / "backup"))["records"],
        }
        (made / "facts.json").write_text(json.dumps(facts, indent=2) + "\n")
        for file in ["panqian.db", "secrets.json"]:
            shutil.copy(life.scratch / "home" / file, made)
        shutil.copytree(made, stored)


if __name__ == "__main__":
    main(*sys.argv[1:])
