"""Time the mcp function from spawn to its first answer, beside three other MCP servers for Lambda.

Panqian checks a token, counts the call, reads 300 cached bars, scores them and records the call.
Each peer adds two numbers. These are process costs on a warm page cache, over plain HTTP: they
leave out Lambda's sandbox start, code download and CPU limit, and the network with its handshakes.
"""

import argparse
import base64
import json
import os
import statistics
import subprocess
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path

from runtime_api import ENV, Function, http_event
from services import Services

HERE = Path(__file__).resolve().parent
HEADERS = {
    "host": "localhost",
    "content-type": "application/json",
    "accept": "application/json, text/event-stream",
    "mcp-protocol-version": "2025-06-18",
}
SIGNAL = ("get_symbol_signal", {"symbol": "600519.SH"})
PEERS = {
    "awslabs handler": [sys.executable, HERE / "pyloop.py", "peer_awslabs"],
    "FastMCP, Mangum": [sys.executable, HERE / "pyloop.py", "peer_fastmcp"],
    "TypeScript SDK": ["node", HERE / "peer_node.mjs"],
}


def call(tool, arguments, **headers):
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    return http_event(json.dumps(request), HEADERS | headers)


def install(cli):
    """Sets a stack up with the CLI. Returns its stand-in, its variables, the event, and the answer's text."""

    def panqian(*arguments, **env):
        return subprocess.run([cli, *arguments], env=ENV | env, check=True, stdout=subprocess.PIPE).stdout.decode()

    with tempfile.TemporaryDirectory() as home:
        asked = json.dumps({"symbol": "600519.SH", "from": str(date.today() - timedelta(480))})
        bars = json.loads(panqian("--home", home, "--market", "sample", "call", "get_bars", asked))["bars"][-300:]
    assert len(bars) == 300
    prices = ["open", "close", "high", "low"]
    services = Services([[bar["date"], *(str(bar[name]) for name in prices), "1000", {}] for bar in bars])
    env = {"PANQIAN_STACK": "bench", "AWS_ENDPOINT_URL": services.url, "PANQIAN_PROVIDER_URL": services.url}
    panqian("user", "set", "me", **env)
    token = panqian("token", "create", "bench", "--scope", "read", **env).strip()
    signal = json.loads(panqian("call", SIGNAL[0], json.dumps(SIGNAL[1]), **env))
    return services, env, call(*SIGNAL, authorization=f"Bearer {token}"), f'"score": {signal["score"]},'


def check(reply, expected):
    """An error is often quicker than an answer, so only a correct result may be timed."""
    body = base64.b64decode(reply["body"]) if reply.get("isBase64Encoded") else reply["body"]
    result = json.loads(body).get("result") if reply["statusCode"] == 200 else None
    if not result or result.get("isError") or expected not in json.dumps(result):
        raise RuntimeError(f"wrong reply: {str(reply)[:500]}")


def one_run(command, env, event, expected, warm_calls):
    with Function(command, env) as function:
        check(function.invoke(event)[0], expected)
        cold, warm = (function.answered - function.spawned) * 1000, []
        for _ in range(warm_calls):
            reply, ms = function.invoke(event)
            check(reply, expected)
            warm.append(ms)
        return cold, warm, function.peak_rss_mib()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("function", type=Path, help="the mcp function's binary")
    parser.add_argument("cli", type=Path, help="any build of panqian, to set the stack up")
    parser.add_argument("--runs", type=int, default=20, help="cold starts of each")
    parser.add_argument("--warm", type=int, default=200, help="calls after each cold start")
    args = parser.parse_args()

    services, *ours = install(args.cli)
    jobs = {"Panqian": ([args.function], *ours)}
    jobs |= {name: (command, {}, call("add", {"a": 40, "b": 2}), "42") for name, command in PEERS.items()}
    for job in jobs.values():  # Discarded: it fills the page cache and the bytecode caches.
        one_run(*job, 1)
    runs = {name: [] for name in jobs}
    for _ in range(args.runs):  # Interleaved, so that outside load falls on all alike.
        for name, job in jobs.items():
            runs[name].append(one_run(*job, args.warm))

    print("| Function | First answer, p50 (range) | Warm, p50 | Peak memory |\n|---|---|---|---|")
    start, memory = {}, {}
    for name, results in runs.items():
        colds, warms, peaks = zip(*results, strict=True)
        start[name], memory[name] = statistics.median(colds), max(peaks)
        warm = statistics.median(ms for calls in warms for ms in calls)
        spread = f"{min(colds):.1f} to {max(colds):.1f}"
        print(f"| {name} | {start[name]:.1f} ms ({spread}) | {warm:.2f} ms | {memory[name]:.1f} MiB |")

    def requests(warm_calls):
        before = services.requests.value
        one_run(*jobs["Panqian"], warm_calls)
        return services.requests.value - before

    faster = min(start[name] for name in PEERS) / start["Panqian"]
    share = memory["Panqian"] / min(memory[name] for name in PEERS)
    print(f"\n{faster:.1f}x as fast as the fastest peer, in {share:.0%} of the memory of the leanest.")
    print(f"Requests to AWS: {requests(0)} for the first call, {requests(1) - requests(0)} for a warm one.")
    print(f"{args.runs} cold starts, {args.warm} calls after each; load average {os.getloadavg()[0]:.2f}.")


if __name__ == "__main__":
    main()
