"""Many clients on `serve`, with providers and channels failing at random and a kill -9 in the middle.

PANQIAN_STRESS=200,600 gives the clients and the seconds of the long form.
"""

import collections
import contextlib
import http.client
import json
import os
import random
import socket
import subprocess
import threading
import time
from datetime import datetime, timedelta
from pathlib import Path
from urllib.parse import parse_qs, urlparse

import harness
from harness import Panqian, Server, Upstream, clock_at

CLIENTS, SECONDS = map(int, os.environ.get("PANQIAN_STRESS", "20,16").split(","))
BINARY = os.environ.get("PANQIAN_STRESS_BINARY", harness.PANQIAN)
USERS = CLIENTS // 4
START = datetime.fromisoformat("2026-08-03T10:00:00+08:00")
SYMBOLS = ["600519.SH", "300750.SZ", "600036.SH", "601318.SH", "600900.SH", "600000.SH", "000001.SZ"]
# What a caller is rightly told when a provider is down, or when writers crowd one record.
EXCUSES = {"market_unavailable", "store_unavailable", "adjustment_unavailable", "order_rejected"}


class Trial:
    def __init__(self, home, expected):
        self.home, self.expected, self.began = home, expected, time.monotonic()
        with socket.create_server(("127.0.0.1", 0)) as spare:
            self.address = f"127.0.0.1:{spare.getsockname()[1]}"
        self.counts, self.wrong, self.is_over = collections.Counter(), [], False
        self.watched, self.orders = collections.defaultdict(set), {}

    def now(self):
        return (START + timedelta(seconds=time.monotonic() - self.began)).isoformat()

    def live(self, seconds):
        """Runs one server, kills it, and returns its memory in MiB at each second."""
        command, memory = [BINARY, "serve", "--listen", self.address], []
        with subprocess.Popen(command, env=self.home.env | clock_at(self.now()), stderr=subprocess.DEVNULL) as server:
            try:
                for _ in range(seconds):
                    time.sleep(1)
                    memory.append(int(Path(f"/proc/{server.pid}/statm").read_text().split()[1]) / 256)
                assert server.poll() is None
            finally:
                server.kill()
        return memory

    def client(self, number, user, token):
        draw, connection = random.Random(number), http.client.HTTPConnection(self.address, timeout=30)
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        headers["Accept"] = "application/json, text/event-stream"

        def call(tool, **arguments):
            """Repeats the call until it is answered, as a client that lost its reply would."""
            body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
            while not self.is_over:
                try:
                    connection.request("POST", "/mcp", json.dumps(body), headers)
                    result = json.loads(connection.getresponse().read())["result"]["structuredContent"]
                except (OSError, http.client.HTTPException):
                    connection.close()
                    time.sleep(0.2)
                    continue
                self.counts[result["error_code"] or "ok"] += 1
                return result
            return {"ok": False}

        unwatched = [f"{601000 + number % 4 * 100 + count}.SH" for count in range(100)]
        for turn in range(10**9):
            symbol, choice = draw.choice(SYMBOLS), draw.random()
            if self.is_over:
                return
            if choice < 0.04 and unwatched:
                if call("set_preferences", add_positions=[added := unwatched.pop()])["ok"]:
                    self.watched[user].add(added)
            elif choice < 0.06:
                terms = {"symbol": "600000.SH", "side": "buy", "quantity": 100, "client_order_id": f"{number}-{turn}"}
                if (order := call("place_paper_order", **terms))["ok"]:
                    self.orders[user, terms["client_order_id"]] = order["order_id"]
                    call("cancel_paper_order", order_id=order["order_id"])
            elif choice < 0.4:
                quotes = call("get_quote", symbols=[symbol]).get("quotes", [])
                self.wrong += [quote for quote in quotes if quote["price"] != self.expected[symbol][0]]
            elif (signal := call("get_symbol_signal", symbol=symbol))["ok"]:
                self.wrong += [signal] * ((signal["close"], signal["score"]) != self.expected[symbol])
            time.sleep(draw.random() / 5)


def test_nothing_is_wrong_lost_or_doubled_under_load_faults_and_a_kill(tmp_path, replay):
    expected = {s["symbol"]: (s["close"], s["score"]) for s in replay.call("get_signal", symbols=SYMBOLS)["signals"]}
    draw, taken, trial = random.Random(1), collections.Counter(), None

    def provider(request, body):
        if (luck := draw.random()) < 0.3:
            time.sleep(3 if luck < 0.05 else 0)
            return draw.choice([(500, {}, b""), b"<html>", b'{"code":0,"data":'])
        upstream.quoting = (trial.now() if trial else START.isoformat(), 1)
        return upstream.answer(request, body)

    def channel(request, body):
        if (luck := draw.random()) < 0.2:
            return {"errcode": -1, "errmsg": "busy"}
        taken[parse_qs(urlparse(request.path).query)["key"][0], json.loads(body)["text"]["content"]] += 1
        if luck < 0.3:  # Taken, and the reply is lost.
            with contextlib.suppress(OSError):
                request.connection.shutdown(socket.SHUT_RDWR)
        return {"errcode": 0}

    with Upstream() as upstream, Server(provider) as providers, Server(channel) as robot:
        home, tokens = Panqian(PANQIAN_HOME=tmp_path / "live", PANQIAN_PROVIDER_URL=providers.url), []
        evening = clock_at("2026-08-02T20:00:00+08:00")
        for number in range(USERS):
            settings = ["--positions", SYMBOLS[0], "--time", f"10:{number % (SECONDS // 60 + 1):02}"]
            home.ok("user", "set", f"u{number}", *settings, "--channel", f"wecom:{robot.url}/?key=u{number}", **evening)
        for number in range(CLIENTS):
            grant = ["--user", f"u{number // 4}", "--scope", "read,prefs,paper", "--rate", "100000"]
            tokens.append((number, f"u{number // 4}", home.ok("token", "create", f"t{number}", *grant, **evening)))
        trial = Trial(home, expected)
        clients = [threading.Thread(target=trial.client, args=arguments) for arguments in tokens]
        for client in clients:
            client.start()
        try:
            lives = [trial.live(SECONDS // 2) for _ in range(2)]
        finally:
            trial.is_over = True
            for client in clients:
                client.join()

    stored = collections.defaultdict(list)
    for number in range(USERS):
        export = [BINARY, "user", "export", f"u{number}"]
        for record in json.loads(subprocess.check_output(export, env=home.env))["records"]:
            stored[record["kind"]].append(record["content"])
    answered = sum(trial.counts.values())
    print(f"\n{answered} calls: {dict(trial.counts)}; {len(trial.orders)} orders; {len(taken)} messages")
    print(
        "MiB at each quarter of each life:",
        [[round(life[len(life) * n // 4 - 1]) for n in (1, 2, 3, 4)] for life in lives],
    )

    assert trial.wrong == [] and set(trial.counts) <= {"ok", *EXCUSES} and trial.counts["ok"] > answered / 2
    assert answered <= len(stored["call"]) <= answered + 2 * CLIENTS
    for profile in stored["profile"]:
        assert trial.watched[profile["user_id"]] <= set(profile["positions"])
        assert len(set(profile["positions"])) == len(profile["positions"])
    keyed = [(order["id"].rsplit("-", 1)[0], order["client_order_id"]) for order in stored["order"]]
    assert len(set(keyed)) == len(keyed) and set(trial.orders.values()) <= {order["id"] for order in stored["order"]}
    assert trial.orders and taken and max(taken.values()) == 1
    for life in lives:
        assert max(life[len(life) * 3 // 4 :]) < max(life[: len(life) // 2]) * 1.3
