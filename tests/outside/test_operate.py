"""Backups between a home and a stack, and infra/deploy."""

import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest
from harness import MORNING, PANQIAN, ROOT, Panqian, clock_at
from stack import event, template

# The clock stands still, so that two answers are alike to the second.
STILL = {**clock_at(MORNING), "FAKETIME": clock_at(MORNING)["FAKETIME"].removeprefix("@")}
TOOLS = {
    "get_profile": {},
    "get_briefing": {},
    "get_signal": {"symbols": ["茅台", "300750"]},
    "search_knowledge": {"query": "定投纪律"},
}


@pytest.fixture
def home(tmp_path, upstream):
    return Panqian(PANQIAN_HOME=tmp_path / "home", PANQIAN_PROVIDER_URL=upstream.url)


def live_a_morning(panqian, robot, tmp_path):
    """Returns a token."""
    (tmp_path / "notes.md").write_text("# 定投纪律\n\n每月十日定投，下跌不停。\n")
    panqian.ok("user", "set", "me", "--positions", "茅台,300750", "--channel", robot.channel, **STILL)
    panqian.ok("knowledge", "add", tmp_path / "notes.md", **STILL)
    panqian.ok("brief", "--send", **STILL)
    return panqian.ok("token", "create", "desk", "--scope", "read", **STILL)


def answers(panqian):
    return {tool: json.loads(panqian.ok("call", tool, json.dumps(given), **STILL)) for tool, given in TOOLS.items()}


@pytest.mark.parametrize("direction", ["home to stack", "stack to home"])
def test_a_backup_gives_the_same_answers_on_the_other_store_and_sends_once(direction, home, new_stack, robot, tmp_path):
    source, target = (home, new_stack.cli) if direction == "home to stack" else (new_stack.cli, home)
    token = live_a_morning(source, robot, tmp_path)
    before = answers(source)
    # age times its own work, and never ends on a clock that stands still.
    source.ok("backup", tmp_path / "backup.age", **clock_at(MORNING))
    target.ok("restore", tmp_path / "backup.age", **clock_at(MORNING))

    assert answers(target) == before
    assert "Skipped" in target.ok("brief", "--send", **STILL)
    if target is new_stack.cli:
        request = json.loads(json.dumps(event("mcp")).replace("TOKEN", token))
        with new_stack.function("PushFunction", MORNING) as push, new_stack.function("McpFunction", MORNING) as mcp:
            assert push.invoke(event("push-tick"))["queued"] == 0
            assert mcp.invoke(request)["statusCode"] == 200
    assert len(robot.texts) == 1

    target.ok("reconcile", **STILL)
    target.ok("brief", "--send", **clock_at("2026-08-04T09:20:00+08:00"))
    assert len(robot.texts) == 2, "the restored key opens the channel"


def test_a_user_leaves_a_stack_with_their_data(stack, robot):
    stack.cli.ok("user", "set", "member", "--positions", "600036.SH", "--channel", robot.channel, **STILL)
    stack.cli.ok("brief", "--send", "--user", "member", **STILL)
    assert "招商银行" in stack.cli.ok("user", "export", "member")
    stack.cli.ok("user", "delete", "member", "--yes")
    assert "member" not in str(stack.client("dynamodb").scan(TableName=stack.name)["Items"])


def stored_by_the_first_release(stack, partition, sorts):
    for sort in sorts:
        texts = {"pk": partition, "sk": sort, "revision": sort, "json": "{}"}
        item = {name: {"S": text} for name, text in texts.items()}
        stack.client("dynamodb").put_item(TableName=stack.name, Item={**item, "format": {"N": "1"}})


def test_a_stack_expires_calls_and_nothing_that_stays(stack):
    old, recent = "2026-01-05T10:00:00+08:00", "2026-08-01T10:00:00+08:00"
    stored_by_the_first_release(stack, "call#early", [f"{at}#{n}" for at in (old, recent) for n in range(60)])
    stack.cli.ok("brief", "--send", **STILL)
    stack.cli.ok("call", "get_profile", **STILL)
    assert json.loads(stack.cli.ok("--json", "prune", **STILL))["deleted"] == 60

    attribute = template()["Resources"]["Table"]["Properties"]["TimeToLiveSpecification"]["AttributeName"]
    items = stack.client("dynamodb").scan(TableName=stack.name)["Items"]
    expiries = {(item["pk"]["S"], int(item[attribute]["N"])) for item in items if attribute in item}
    assert {partition.split("#")[0] for partition, _ in expiries} == {"call", "market", "pace"}
    for partition, made in [("call#early", recent), ("call#", MORNING)]:
        assert (partition, (datetime.fromisoformat(made) + timedelta(90)).timestamp()) in expiries


def test_a_stack_that_is_restored_keeps_its_revocations(stack, tmp_path):
    token = stack.cli.ok("token", "create", "desk", "--scope", "read")
    stack.cli.ok("backup", tmp_path / "backup.age")
    stored_by_the_first_release(stack, "knowledge", map(str, range(120)))
    stack.cli.ok("token", "revoke", "desk")
    assert "token desk" in stack.cli.ok("restore", tmp_path / "backup.age", "--replace")
    assert stack.cli.run("connect", "mcp", PANQIAN_TOKEN=token).returncode == 1
    assert "knowledge" not in {item["pk"]["S"] for item in stack.client("dynamodb").scan(TableName=stack.name)["Items"]}


STAND_INS = {
    "sam": 'echo "sam $*" >>calls; [ "$1" != deploy ] || touch deployed',
    "cargo": f'[ "$1" = run ] || exit 0; while [ "$1" != -- ]; do shift; done; shift; exec {PANQIAN} "$@"',
    "aws": """case "$*" in
      sts*) echo arn:aws:iam::123456789012:user/operator ;;
      configure*) echo export AWS_ACCESS_KEY_ID=operator ;;
      *StackStatus*) [ -e deployed ] && echo CREATE_COMPLETE || { echo "It does not exist" >&2; exit 254; } ;;
      *McpUrl*) echo https://api.example.com/mcp ;;
    esac""",
    **dict.fromkeys(["cargo-lambda", "zig"], ""),
}


@pytest.fixture
def deploy(new_stack, tmp_path):
    """The script, with the real binary on the stack, and stand-ins for the tools that build it and call AWS."""
    (tmp_path / "infra").mkdir()
    (tmp_path / "functions").mkdir()
    script = shutil.copy(ROOT / "infra/deploy", tmp_path / "infra")
    for name, body in STAND_INS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    env = {**new_stack.cli.env, "PATH": f"{tmp_path}:{os.defpath}"}

    def run(*arguments):
        with new_stack.function("CalendarFunction", MORNING) as calendar, ThreadPoolExecutor() as pool:
            running = pool.submit(subprocess.run, [script, *arguments], env=env, capture_output=True, text=True)
            while not running.done():
                for wanted in new_stack.events_for("CalendarFunction", wait=1):
                    calendar.invoke(wanted)
            return running.result()

    return run


def test_one_command_deploys_and_a_second_run_keeps_everything(deploy, new_stack, tmp_path):
    first = deploy("--email", "owner@example.com", "--owner", "zhang")
    assert "MCP URL: https://api.example.com/mcp" in first.stdout and "Studio > Import DSL" in first.stderr
    # The stand-in market has bars and no quotes, and the script does not hide that.
    assert "No source works for quotes" in first.stdout and first.returncode == 1
    token = first.stdout.split("Token, shown once: ")[1].split()[0]
    chatflow = tmp_path / "panqian-dify.yml"
    assert token in chatflow.read_text() and chatflow.stat().st_mode & 0o077 == 0

    second = deploy()
    assert "Your tokens are unchanged" in second.stdout
    new_stack.cli.ok("connect", "dify", PANQIAN_TOKEN=token)
    assert [user["user_id"] for user in json.loads(new_stack.cli.ok("--json", "user", "list"))["users"]] == ["zhang"]
    deployments = [line for line in (tmp_path / "calls").read_text().splitlines() if line.startswith("sam deploy")]
    assert ["AlarmEmail=owner@example.com" in line for line in deployments] == [True, False]


def test_a_new_stack_can_start_from_a_backup(deploy, new_stack, home, robot, tmp_path):
    token = live_a_morning(home, robot, tmp_path)
    home.ok("backup", tmp_path / "backup.age")
    assert "Restored" in deploy("--email", "owner@example.com", "--restore", tmp_path / "backup.age").stdout
    new_stack.cli.ok("connect", "mcp", PANQIAN_TOKEN=token)


def test_what_is_missing_is_named_before_anything_is_built(deploy, tmp_path):
    assert "a new stack needs --email" in deploy().stderr
    assert deploy("--stack", "a").returncode == 2
    (tmp_path / "cargo-lambda").unlink()
    assert "pip install cargo-lambda" in deploy("--email", "owner@example.com").stderr
    assert not (tmp_path / "calls").exists()
