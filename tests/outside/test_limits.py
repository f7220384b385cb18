"""Each stated limit refuses under a memory cap, and a store that fails loses nothing.

PANQIAN_LIMITS_BINARY runs them on a release build, and `--durations=0` gives the times.
"""

import contextlib
import io
import json
import os
import resource
import signal
import sqlite3
import subprocess
import urllib.error
import urllib.request
import zipfile
from pathlib import Path

import harness
import pytest

BINARY = os.environ.get("PANQIAN_LIMITS_BINARY", harness.PANQIAN)
MEMORY_CAP = 400 << 20


def run(home, *arguments, limit=resource.RLIMIT_DATA, to=MEMORY_CAP):
    def confine():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(limit, (to, to))

    ran = subprocess.run(
        [BINARY, *arguments], env=home.env, capture_output=True, text=True, preexec_fn=confine, timeout=60
    )
    return ran.returncode, ran.stdout + ran.stderr


@pytest.fixture
def home(replay):
    replay.ok("user", "set", "me", "--positions", "600519")
    return replay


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


@pytest.mark.parametrize("limit", FILES)
def test_a_file_past_a_limit_is_refused(home, tmp_path, limit):
    content, cause = FILES[limit]
    (tmp_path / "file").write_bytes(content())
    code, said = run(home, "import", tmp_path / "file")
    assert code == 1 and cause in said, said


@pytest.mark.parametrize("limit", COMMANDS)
def test_a_command_past_a_limit_is_refused(home, limit):
    arguments, cause = COMMANDS[limit]
    code, said = run(home, *arguments)
    assert code in (1, 2) and cause in said.replace(",", ""), said


def test_a_request_past_a_limit_is_refused(home):
    token = home.ok("token", "create", "slow", "--scope", "read", "--rate", "2")
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    headers["Accept"] = "application/json, text/event-stream"

    def status(url, body=None):
        try:
            return urllib.request.urlopen(urllib.request.Request(url, body, headers), timeout=10).status
        except urllib.error.HTTPError as refusal:
            return refusal.code

    with home.serving() as url:
        assert status(url, b" " * (257 << 10)) == 413
        assert 400 <= status(url, b"[" * 100_000) < 500
        assert 429 in [status(url.replace("/mcp", "/v1/profile")) for _ in range(5)]


def holds(home):
    return home.ok("--json", "user", "list"), home.ok("portfolio", "export", "ledger")


@pytest.fixture
def statement(tmp_path):
    rows = "".join(f"\n2026-03-02,买入,600036,{count}00,38.{count % 97}" for count in range(1, 20_000))
    (tmp_path / "trades").write_text("日期,操作,代码,数量,价格" + rows)
    return tmp_path / "trades"


def test_a_full_disk_refuses_an_import_whole(home, statement):
    before = holds(home)
    code, said = run(home, "import", statement, limit=resource.RLIMIT_FSIZE, to=150_000)
    assert code == 1 and "磁盘" in said, said
    assert holds(home) == before and "19999 条" in home.ok("import", statement)


def test_a_locked_store_is_named_and_waited_for(home, statement):
    before = holds(home)
    with contextlib.closing(sqlite3.connect(f"{home.env['PANQIAN_HOME']}/panqian.db")) as other:
        other.execute("BEGIN EXCLUSIVE")
        code, said = run(home, "user", "set", "me", "--risk", "5")
    assert code == 1 and "占用" in said, said
    assert holds(home) == before


def test_a_damaged_store_is_named_and_left_as_it_is(home):
    path = Path(home.env["PANQIAN_HOME"], "panqian.db")
    with contextlib.closing(sqlite3.connect(path)) as other:
        other.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    whole = path.read_bytes()
    for damaged in [b"\xff" * 100 + whole[100:], whole[: len(whole) // 2]]:
        path.write_bytes(damaged)
        code, said = run(home, "user", "set", "me", "--risk", "5")
        assert code == 1 and "损坏" in said, said
        assert path.read_bytes() == damaged


def test_a_throttled_table_is_named_and_written_once_it_lets_up(stack):
    throttle = {"__type": "com.amazonaws.dynamodb.v20120810#ThrottlingException", "message": "Rate exceeded"}
    with harness.Server(lambda *_: (400, {}, throttle)) as busy:
        refused = stack.cli.run("user", "set", "me", "--risk", "5", AWS_ENDPOINT_URL_DYNAMODB=busy.url)
    assert refused.returncode == 1 and "ThrottlingException" in refused.stderr, refused.stderr
    assert stack.cli.call("get_profile")["risk_level"] == 3
