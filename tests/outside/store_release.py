"""Store a home and its backup in tests/e2e/operate/stored/VERSION, for every later release to open.

Run it once for each release, after `cargo build`. It uses sample data alone, and keys made for it.
"""

import json
import shutil
import tempfile
import time
from pathlib import Path

import httpx
from harness import MORNING, ROOT, Panqian, Robot

HOLDINGS = "证券代码,持仓数量,成本价\n600519.SH,1000,40\n510300.SH,20000,4.1\n110011.OF,5000.25,1.5\n"
TRADES = "成交日期,证券代码,操作,成交数量,成交价格\n2026-07-01,300750.SZ,买入,200,30\n"
RULE = {"symbols": ["600519.SH"], "entry": "CROSS(MA(C,5),MA(C,20))", "exit": "CROSS(MA(C,20),MA(C,5))"}
BUY = {"symbol": "600036.SH", "side": "buy", "quantity": 100}


def live(panqian, robot, scratch):
    """Leaves a record of every kind that a backup keeps. Returns a token."""

    def run(line, *more):
        return panqian.ok(*line.split(), *more)

    def call(tool, **arguments):
        return json.loads(run(f"call {tool}", json.dumps(arguments)))

    def file(name, text):
        (scratch / name).write_text(text)
        return scratch / name

    panqian.env["PANQIAN_NOW"] = "2026-08-02T20:00:00+08:00"
    run(f"user set me --positions 茅台,300750 --channel {robot.channel}")
    run("user set li --positions 510300 --risk 2")
    run("user link li 6f0b1c1e-52a4-4c5e-9d0a-3e1f7a93bd42")
    token = run("token create desk --scope read,compute,paper")
    delegate = run("token create dify --delegate --scope read,prefs")
    run("knowledge add", file("notes.md", "# 定投纪律\n\n每月十日定投，下跌不停。\n"))
    run("import --account 甲", file("holdings.csv", HOLDINGS))
    run("import --account 乙", file("trades.csv", TRADES))
    run("portfolio cash 100000 --account 甲")
    run("portfolio strategy --reserve 10000")
    run("dca advise 1000 --into 110011.OF=1")
    run("dca confirm")
    call("set_alert", action="add", symbol="600519.SH", condition="above", value=1)

    panqian.env["PANQIAN_NOW"] = MORNING
    run("brief --send")
    panqian.env["PANQIAN_NOW"] = "2026-08-03T10:00:00+08:00"
    job = call("run_backtest", **RULE)["job_id"]
    run(f"strategy start trend {job} --cash 100000")
    run("approval approve", call("place_paper_order", **BUY, client_order_id="a")["order_id"])
    price = call("get_quote", symbols=[BUY["symbol"]])["quotes"][0]["price"]
    run(f"order place buy 600036.SH 100 --price {price * 0.97:.2f}")
    run("live on --order-max 50000")
    run(f"order place buy 600036.SH 100 --live --price {price}")
    run("drill")
    run("switch halt --user li --yes")
    with panqian.serving() as url:
        guest = {"name": "set_preferences", "arguments": {"user_id": "a guest", "risk_level": 4}}
        headers = {"authorization": f"Bearer {delegate}", "accept": "application/json, text/event-stream"}
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": guest}
        httpx.post(url, json=request, headers=headers, trust_env=False).raise_for_status()
        time.sleep(3)  # For the server's first tick, which fires the alert.
    panqian.run("reconcile")
    return token


def main():
    with tempfile.TemporaryDirectory() as scratch, Robot() as robot:
        scratch = Path(scratch)
        panqian = Panqian(PANQIAN_HOME=scratch / "home", PANQIAN_MARKET="sample")
        token = live(panqian, robot, scratch)
        stored = ROOT / "tests/e2e/operate/stored" / panqian.ok("--version").split()[-1]
        shutil.rmtree(stored, ignore_errors=True)
        stored.mkdir(parents=True)
        facts = {
            "token": token,
            "total": panqian.call("get_portfolio_overview")["total"],
            "orders": [order["status"] for order in json.loads(panqian.ok("--json", "order", "list"))["orders"]],
            "records": json.loads(panqian.ok("--json", "backup", stored / "backup.json.gz"))["records"],
        }
        (stored / "facts.json").write_text(json.dumps(facts, indent=2) + "\n")
        for name in ["panqian.db", "secrets.json"]:
            shutil.copy(scratch / "home" / name, stored)


if __name__ == "__main__":
    main()
