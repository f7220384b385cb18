"""Input just past each limit, with the words that its refusal has to hold. A check and a benchmark share it."""

import io
import json
import resource
import signal
import subprocess
import urllib.error
import urllib.request
import zipfile

MEMORY_CAP = 400 << 20


def confined(command, env, limit=resource.RLIMIT_DATA, to=MEMORY_CAP):
    def confine():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(limit, (to, to))

    ran = subprocess.run(command, env=env, capture_output=True, text=True, preexec_fn=confine, timeout=60)
    return ran.returncode, ran.stdout + ran.stderr


def status(url, token, body=None):
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    headers["Accept"] = "application/json, text/event-stream"
    try:
        return urllib.request.urlopen(urllib.request.Request(url, body, headers), timeout=10).status
    except urllib.error.HTTPError as refusal:
        return refusal.code


def bomb():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * (257 << 20))
    return packed.getvalue()


FILES = {
    "upload": (lambda: b"x" * ((64 << 20) + 1), "64 MB"),
    "unpacked": (bomb, "解压后超过"),
    "cells": (lambda: "代码,数量\n1".encode() + b"," * 16_100_000, "单元格"),
    "positions": (lambda: ("代码,数量" + "".join(f"\n{n:06}.OF,1" for n in range(10_001))).encode(), "10000 只"),
    "rows": (lambda: ("日期,操作,代码,数量,价格" + "\n20260302,买入,600036,100,9" * 1_000_000).encode(), "20 万行"),
    "nesting": (lambda: b'{"a":' + b"[" * 100_000, "recursion limit"),
}
RULES = ["backtest", "600519", "--exit", "C<0", "--entry"]
COMMANDS = {
    "list": (["call", "get_quote", json.dumps({"symbols": ["600519"] * 101})], "1 至 100"),
    "watched": (["user", "set", "me", "--positions", ",".join(f"{n:06}.OF" for n in range(501))], "500"),
    "rule nesting": ([*RULES, "(" * 1000 + "C>0" + ")" * 1000], "40"),
    "rule length": ([*RULES, "C>0 AND " * 600 + "C>0"], "4000"),
    "sweep": ([*RULES, "MA(C,N)>MA(C,M)", "--sweep", "N=1..1000", "--sweep", "M=1..1000"], "100000"),
}
BODIES = {"request size": (b" " * (257 << 10), 413), "request nesting": (b"[" * 100_000, 400)}
