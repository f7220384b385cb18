"""Times the morning push of a server that has 1,030 idle connections and 500 queued backtests.

The server may open 1,024 files. Its clock runs from shortly before 09:20, by libfaketime.
"""

import contextlib
import json
import resource
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from datetime import datetime, timedelta
from pathlib import Path
from urllib.parse import urlparse

from harness import MORNING, Robot, clock_at
from install import Install

FILES, IDLE, USERS, JOBS_EACH = 1024, 1030, 5, 100
# The time that there is to queue the backtests, and how long before the push the connections open.
LEAD_SECONDS, IDLE_SECONDS = 90, 4
SWEEP = {"entry": "MA(C,N)>MA(C,M)", "exit": "C<MA(C,N)", "sweep": ["N=1..1000", "M=1..100"]}
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def call(url, token, tool, **arguments):
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    headers["Accept"] = "application/json, text/event-stream"
    with DIRECT.open(urllib.request.Request(url, json.dumps(body).encode(), headers), timeout=30) as reply:
        result = json.load(reply)["result"]["structuredContent"]
    assert result["ok"], result
    return result


@contextlib.contextmanager
def serving(install, start):
    """Yields the server's process id and its MCP URL."""
    command = ["sh", "-c", f'ulimit -n {FILES} && exec "$0" serve --listen 127.0.0.1:0', install.binary]
    env = install.env | clock_at(start.isoformat())
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield server.pid, next(line.split()[-1] for line in server.stderr if line.startswith("MCP is at"))
        finally:
            server.kill()


def measure(install, robot, tokens):
    due = time.monotonic() + LEAD_SECONDS
    start = datetime.fromisoformat(MORNING) - timedelta(seconds=LEAD_SECONDS)
    with serving(install, start) as (pid, url), contextlib.ExitStack() as idle:
        jobs = [
            (token, call(url, token, "run_backtest", symbols=install.symbols, **SWEEP)["job_id"])
            for token in tokens
            for _ in range(JOBS_EACH)
        ]
        time.sleep(due - IDLE_SECONDS - time.monotonic())
        for _ in range(IDLE):
            idle.enter_context(socket.create_connection(("127.0.0.1", urlparse(url).port), timeout=30))
        assert time.monotonic() < due and not robot.texts
        while not robot.texts and time.monotonic() < due + 60:
            time.sleep(0.01)
        late, files = time.monotonic() - due, len(list(Path(f"/proc/{pid}/fd").iterdir()))

        asked = time.monotonic()
        call(url, install.token, "get_profile")
        answered = time.monotonic() - asked
        statuses = [call(url, token, "get_backtest", job_id=job)["status"] for token, job in jobs]
        peak = Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]

    print("| Push late by, s | A new client's call, s | Backtests queued, running | Open files | Peak memory, MiB |")
    print("|---|---|---|---|---|")
    waiting = f"{statuses.count('queued')}, {statuses.count('running')}"
    print(f"| {late:.2f} | {answered:.2f} | {waiting} | {files} | {int(peak) // 1024} |")
    text = "".join(robot.texts)
    assert late < 5 and "数据截至 2026-07-31 收盘" in text, text
    assert all(f"{symbol} 评分" in text for symbol in install.symbols[:5]), text


def main():
    _, files_max = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (2 * IDLE, files_max))
    with tempfile.TemporaryDirectory() as scratch, Robot() as robot:
        install = Install(Path(sys.argv[1]), Path(scratch), symbols=20, years=10)
        install.run("user", "set", "me", "--time", "09:20", "--channel", robot.channel)
        tokens = []
        for user in (f"user{number}" for number in range(USERS)):
            install.run("user", "set", user)
            tokens.append(install.run("token", "create", user, "--user", user, "--scope", "compute"))
        del install.env["PANQIAN_NOW"]
        measure(install, robot, tokens)


if __name__ == "__main__":
    main()
