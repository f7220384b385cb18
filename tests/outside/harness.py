"""Paths, loopback servers and the `panqian` binary, for the outside checks."""

import contextlib
import csv
import glob
import json
import os
import subprocess
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlparse

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
# Where .ci/run puts Python 3.12 for Dify's engine, and Node with the official MCP packages.
RUNTIMES = Path(os.environ.get("PANQIAN_CI_TOOLS", Path.home() / ".cache/panqian-ci")) / "runtimes"
SHARED = ROOT.parent / "shared"
FOLDER = SHARED / "market/folder"
PANQIAN = ROOT / "target/debug/panqian"
MORNING = "2026-08-03T09:20:00+08:00"

# Nothing listens on the discard port, so whatever a check does not redirect fails at once.
ENV = {
    "PATH": os.environ["PATH"],
    "AWS_ACCESS_KEY_ID": "operator",
    "AWS_SECRET_ACCESS_KEY": "dummy",
    "AWS_REGION": "ap-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
    "PANQIAN_PROVIDER_URL": "http://127.0.0.1:9",
    "PANQIAN_PASSPHRASE": "correct horse battery staple",
}


class Server(ThreadingHTTPServer):
    """Calls `answer(request, body)`, which returns a body, or a status, headers and a body."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, answer):
        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                reply = answer(self, self.rfile.read(int(self.headers.get("content-length", 0))))
                status, headers, body = reply if isinstance(reply, tuple) else (200, {}, reply)
                body = body if isinstance(body, bytes) else json.dumps(body).encode()
                with contextlib.suppress(ConnectionError):
                    self.send_response(status)
                    for name, value in {**headers, "content-length": len(body)}.items():
                        self.send_header(name, str(value))
                    self.end_headers()
                    self.wfile.write(body)

            do_GET = do_POST = do_DELETE = respond

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Robot(Server):
    def __init__(self):
        self.texts = []
        super().__init__(lambda _, body: self.texts.append(json.loads(body)["text"]["content"]) or {"errcode": 0})
        self.channel = f"wecom:{self.url}/send?key=robot"


class Upstream(Server):
    """The providers. They have quotes once `quoting` is a moment and a price over the last close."""

    def __init__(self):
        self.quoting, self.has_closed = None, False
        super().__init__(self.answer)

    def answer(self, request, _):
        if "/q=" not in request.path or not self.quoting:
            return real_bars(request, self.has_closed)
        keys = request.path.split("/q=")[1].split(",")
        return "".join(tencent_quote(key, *self.quoting) for key in keys).encode("gbk")


def tencent_quote(key, moment, change):
    if not (rows := tencent_rows(key)):
        return 'v_pv_none_match="1";\n'
    return tencent_quote_of(key, rows[-1][2], moment, change)


def tencent_quote_of(key, close, moment, change):
    fields = [""] * 60
    fields[:5] = {"sh": "1", "sz": "51"}[key[:2]], "", key[2:], f"{float(close) * change:.2f}", close
    fields[30] = datetime.fromisoformat(moment).strftime("%Y%m%d%H%M%S")
    return f'v_{key}="{"~".join(fields)}";\n'


def real_bars(request, has_closed):
    """The providers on 2026-08-03. The real bars end before it, so its own is flat."""
    url = urlparse(request.path)
    query = {name: values[0] for name, values in parse_qs(url.query).items()}
    if "param" in query:
        key = query["param"].split(",")[0]
        rows = tencent_rows(key)
        flat = [["2026-08-03", *[row[2]] * 4, row[5], {}] for row in rows[-1:] if has_closed]
        return {"code": 0, "data": {key: {"day": (rows + flat)[-300:]}}}
    if "monthList" in url.path:
        days = (SHARED / "market/calendar/trading-days.csv").read_text().split()
        return {"data": [{"jyrq": day, "jybz": "1"} for day in days if day.startswith(query["month"])][:5]}
    if "node" in query:
        rows = [{"symbol": "sh601108", "name": "财通证券"} if query["node"] == "hs_a" else {"symbol": "sh512000"}]
        return "1" if "Count" in url.path else rows
    if "fundcode_search" in url.path:
        funds = list(csv.reader((SHARED / "market/symbols/funds.csv").read_text().splitlines()))[1:]
        return f"var r = {json.dumps([[code, '', name] for code, name, *_ in funds])};".encode()
    return 404, {}, b""


def tencent_rows(key):
    symbol = f"{key[2:]}.{key[:2].upper()}"
    path = FOLDER / f"{symbol}.csv"
    bars = list(csv.reader(path.read_text().splitlines()))[1:] if path.exists() else []
    actions = csv.reader((FOLDER / "actions.csv").read_text().splitlines())
    notes = {day: {"FHcontent": f"10派{float(cash) * 10:.4f}元"} for code, day, cash, _ in actions if code == symbol}
    return [
        [day, first, last, high, low, str(int(volume) // 100), notes.get(day, {})]
        for day, first, high, low, last, volume, _ in bars[-300:]
        if day <= "2026-07-31"
    ]


def clock_at(moment):
    """The environment in which a process's real clock starts at `moment`. Functions have no --now."""
    start = datetime.fromisoformat(moment).astimezone(UTC)
    return {
        "LD_PRELOAD": glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")[0],
        "FAKETIME": start.strftime("@%Y-%m-%d %H:%M:%S"),
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "TZ": "UTC",
    }


def ran_well(ran):
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout.strip()


def node(script, *arguments, cwd=None):
    modules = RUNTIMES / "node_modules"
    command = [RUNTIMES / "bin/node", modules / script, *arguments]
    return ran_well(
        subprocess.run(command, env={"NODE_PATH": modules}, cwd=cwd, capture_output=True, text=True, timeout=90)
    )


class Panqian:
    def __init__(self, **env):
        self.env = {**ENV, **{name: str(value) for name, value in env.items()}}

    def run(self, *arguments, **env):
        return subprocess.run(
            [PANQIAN, *arguments], env={**self.env, **env}, capture_output=True, text=True, timeout=90
        )

    def ok(self, *arguments, **env):
        return ran_well(self.run(*arguments, **env))

    def call(self, tool, **arguments):
        return json.loads(self.run("call", tool, json.dumps(arguments)).stdout)

    @contextlib.contextmanager
    def serving(self):
        """Yields the MCP URL."""
        command = [PANQIAN, "serve", "--listen", "127.0.0.1:0"]
        with subprocess.Popen(command, env=self.env, stderr=subprocess.PIPE, text=True) as server:
            try:
                yield next(line.split()[-1] for line in server.stderr if line.startswith("MCP is at"))
            finally:
                server.kill()
