"""Whole Dify calls a second: `panqian serve` beside FastMCP returning the same JSON."""

import contextlib
import json
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parents[1] / "bench"))
from install import Install  # noqa: E402

ROUNDS, SECONDS, CONNECTIONS = 3, 5, 16


@contextlib.contextmanager
def fastmcp(result_file):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    command = [sys.executable, HERE / "peer_fastmcp.py", result_file, str(port)]
    with subprocess.Popen(command, env={"FASTMCP_CHECK_FOR_UPDATES": "off"}) as server:
        try:
            while server.poll() is None:
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            server.kill()


def calls_a_second(url, token, seconds):
    options = ["-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "-H", f"Authorization: Bearer {token}"]
    printed = subprocess.check_output(["wrk", *options, "-s", HERE / "dify_call.lua", url], text=True)
    answered, requests, refused, microseconds = map(int, printed.splitlines()[-1].split())
    assert refused == 0 and answered >= requests // 3 - CONNECTIONS, printed
    return answered / microseconds * 1e6


def main():
    with tempfile.TemporaryDirectory() as scratch:
        install = Install(Path(sys.argv[1]), Path(scratch), symbols=1, years=2, is_replay=False)
        result = Path(scratch) / "result.json"
        result.write_text(install.run("call", "get_symbol_signal", json.dumps({"symbol": "600519.SH"})))
        with install.serving() as ours, fastmcp(result) as theirs:
            rates = {"Panqian, with authentication and audit": (ours, []), "FastMCP, with neither": (theirs, [])}
            for seconds in [1, *[SECONDS] * ROUNDS]:  # Interleaved, and the first is a warm-up.
                for url, seen in rates.values():
                    seen.append(calls_a_second(url, install.token, seconds))
    print("| Server | Dify calls a second (range) |\n|---|---|")
    for name, (_, seen) in rates.items():
        print(f"| {name} | {statistics.median(seen[1:]):.0f} ({min(seen[1:]):.0f} to {max(seen[1:]):.0f}) |")
    fast, slow = (statistics.median(seen[1:]) for _, seen in rates.values())
    print(f"\n{fast / slow:.1f}x the throughput.")


if __name__ == "__main__":
    main()
