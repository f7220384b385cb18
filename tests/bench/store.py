"""How `restore`, `backup` and `user delete` grow with the records.

Usage: store.py BINARY [--past-4-gib]

The backup is taken while a server answers a client that keeps writing.
"""

import contextlib
import gzip
import itertools
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from pathlib import Path

STORED = Path(__file__).resolve().parents[1] / "e2e/operate/stored/0.1.0-full"
SIZES = [20_000, 200_000]
NOW = "2026-08-03T10:00:00+08:00"


def history(count):
    """Calls and log lines of the member `li`, half each."""
    call = {"at": NOW, "token": "lost", "subject": "li", "tool": "get_quote", "took": {"secs": 0, "nanos": 1}}
    call["arguments"] = json.dumps({"symbols": ["600519.SH"] * 20})
    act = {"at": NOW, "by": {"user": "li", "via": "cli"}, "user": "li", "what": "暂停新委托", "why": ""}
    kinds = [("call#lost", json.dumps(call)), ("order-log#li", json.dumps(act))]
    for number in range(count):
        partition, content = kinds[number % 2]
        yield {"pk": partition, "sk": f"{NOW}#{number:032}", "format": 1, "revision": f"{number:032}", "json": content}


def documents(gib):
    """They pack well, so that the file and the table stay small."""
    content = json.dumps({"name": "a", "text": "a" * 2**20})
    for number in range(gib * 1024 + 100):
        yield {"pk": "knowledge", "sk": str(number), "format": 1, "revision": str(number), "json": content}


def write_backup(path, more):
    """The stored release's plain backup, with more records."""
    header = json.loads(gzip.decompress((STORED / "backup").read_bytes()))
    first, *others = header.pop("records")
    with gzip.open(path, "wt", compresslevel=1) as file:
        file.write(json.dumps(header).removesuffix("}") + ', "records": [' + json.dumps(first))
        file.writelines("," + json.dumps(record) for record in itertools.chain(others, more))
        file.write("]}")


class Home:
    def __init__(self, binary, path):
        self.binary = binary
        self.env = {
            "PANQIAN_HOME": str(path),
            "PANQIAN_MARKET": "sample",
            "PANQIAN_NOW": NOW,
            "PANQIAN_PASSPHRASE": "a passphrase",
            "PANQIAN_PROVIDER_URL": "http://127.0.0.1:9",
        }

    def start(self, *arguments):
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([self.binary, *arguments], env=self.env, **pipes)

    def measure(self, *arguments):
        started, process = time.monotonic(), self.start(*arguments)
        said = process.stderr.read()
        _, status, used = os.wait4(process.pid, 0)
        assert status == 0, said
        reports = sum(line.endswith(" records") for line in said.splitlines())
        seconds, cpu = time.monotonic() - started, used.ru_utime + used.ru_stime
        return f"{seconds:.1f} | {cpu:.1f} | {used.ru_maxrss / 1024:.0f} | {reports}"

    @contextlib.contextmanager
    def busy(self):
        """Yields a list that gains an entry with each write."""
        creation = [self.binary, "token", "create", "busy", "--scope", "prefs", "--rate", "1000000"]
        token = subprocess.check_output(creation, env=self.env, text=True).strip()
        headers = {"authorization": f"Bearer {token}", "accept": "application/json, text/event-stream"}
        headers["content-type"] = "application/json"
        opener, writes, is_over = urllib.request.build_opener(urllib.request.ProxyHandler({})), [], threading.Event()

        def write(url):
            while not is_over.wait(0.02):
                call = {"name": "set_preferences", "arguments": {"risk_level": len(writes) % 5 + 1}}
                body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}).encode()
                assert not json.load(opener.open(urllib.request.Request(url, body, headers)))["result"]["isError"]
                writes.append(time.monotonic())

        with self.start("serve", "--listen", "127.0.0.1:0") as server:
            url = next(line.split()[-1] for line in server.stderr if line.startswith("MCP is at"))
            client = threading.Thread(target=write, args=[url])
            client.start()
            try:
                yield writes
            finally:
                is_over.set()
                client.join()
                server.kill()


def main(binary, *options):
    print("| Command | Records | Seconds | CPU seconds | Peak MiB | Lines of progress |\n|---|---|---|---|---|---|")
    for size in SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            home, plain = Home(binary, f"{scratch}/home"), f"{scratch}/plain"
            write_backup(plain, history(size))
            print(f"| `restore`, plain | {size:,} | {home.measure('restore', plain)} |", flush=True)
            with home.busy() as writes:
                figures = home.measure("backup", f"{scratch}/backup")
            print(f"| `backup`, amid {len(writes)} writes | {size:,} | {figures} |", flush=True)
            print(f"| `user delete` | {size:,} | {home.measure('user', 'delete', 'li', '--yes')} |", flush=True)
    if "--past-4-gib" in options:
        with tempfile.TemporaryDirectory() as scratch:
            source, target = Home(binary, f"{scratch}/source"), Home(binary, f"{scratch}/target")
            write_backup(f"{scratch}/plain", documents(4))
            source.measure("restore", f"{scratch}/plain")
            print(f"| `backup` | 4.1 GiB | {source.measure('backup', f'{scratch}/backup')} |", flush=True)
            print(f"| `restore` | 4.1 GiB | {target.measure('restore', f'{scratch}/backup')} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
