"""Each function's real binary, on its sample events."""

import json
from concurrent.futures import ThreadPoolExecutor

from harness import MORNING, clock_at
from stack import event

NIGHT = "2026-08-03T22:00:00+08:00"


def test_a_schedule_that_fires_twice_ends_in_one_message(stack, robot):
    with stack.function("PushFunction", MORNING) as first, stack.function("PushFunction", MORNING) as second:
        instances = [first, second]
        assert [push.invoke(event("push-tick"))["queued"] for push in instances] == [1, 1]
        assert first.metrics()["PushHeartbeat"] == 1
        due = stack.events_for("PushFunction")
        assert [queued["detail"] for queued in due] == [event("push-due")["detail"]] * 2
        with ThreadPoolExecutor() as pool:
            assert sum(pool.map(lambda push, queued: push.invoke(queued)["sent"], instances, due)) == 1
        assert first.invoke(event("push-due"))["sent"] == 0
        assert first.invoke(event("push-tick"))["queued"] == 0
    [text] = robot.texts
    assert "数据截至 2026-07-31 收盘" in text and "收盘 1350.60" in text and "数据来源：腾讯" in text
    assert "Skipped" in stack.cli.ok("brief", "--send", **clock_at(MORNING))

    with stack.function("ReconcileFunction", NIGHT) as reconcile:
        assert reconcile.invoke(event("reconcile"))["problems"] == 0


def test_entries_that_the_bus_refuses_inside_a_200_are_put_again(stack):
    stack.entries_to_fail = 2
    with stack.function("PushFunction", MORNING) as push:
        push.invoke(event("push-tick"))
    assert len(stack.events_for("PushFunction")) == 1


def test_a_missing_briefing_raises_the_metric_and_reaches_the_owner(stack, robot):
    with stack.function("ReconcileFunction", NIGHT) as reconcile:
        reconcile.invoke(event("reconcile"))
        metrics = reconcile.metrics()
    [declared] = metrics["_aws"]["CloudWatchMetrics"]
    assert (declared["Namespace"], metrics["Stack"], metrics["Problems"]) == ("Panqian", stack.name, 1)
    assert {"Problems", "ReconcileHeartbeat"} <= {metric["Name"] for metric in declared["Metrics"]}

    with stack.function("PushFunction", NIGHT) as push:
        push.invoke(*stack.events_for("PushFunction"))
    assert "me 的盘前早报漏发" in robot.texts[0]


def test_the_calendar_function_fills_the_directory_that_mcp_then_reads(stack):
    token = stack.cli.ok("token", "create", "dify", "--scope", "read")
    request = json.loads(json.dumps(event("mcp")).replace("TOKEN", token))
    with stack.function("McpFunction", MORNING) as mcp:
        assert mcp.invoke(event("mcp"))["statusCode"] == 401
        signal = json.loads(mcp.invoke(request)["body"])["result"]["structuredContent"]
    assert (signal["symbol"], signal["close"], signal["as_of"], signal["score"]) == (
        "600519.SH",
        1350.6,
        "2026-07-31",
        80,
    )
    assert ("McpFunction", "dynamodb:Query") not in stack.calls, "a well-known name needs no directory"

    with stack.function("CalendarFunction", MORNING) as calendar:
        assert [calendar.invoke(event(name))["errors"] for name in ["calendar", "calendar-wanted"]] == [0, 0]
    request["body"] = (
        request["body"].replace("get_symbol_signal", "search_symbols").replace('"symbol":"茅台"', '"query":"yfdlcjxhh"')
    )
    with stack.function("McpFunction", MORNING) as mcp:
        found = json.loads(mcp.invoke(request)["body"])["result"]["structuredContent"]
    assert (found["complete"], found["matches"][0]["symbol"]) == (True, "005827.OF")


def test_the_doctor_reports_what_the_deployed_function_sees(stack):
    with stack.function("CalendarFunction", MORNING) as calendar, ThreadPoolExecutor() as pool:
        doctor = pool.submit(stack.cli.run, "--json", "doctor", PANQIAN_PROVIDER_URL="http://127.0.0.1:9")
        calendar.invoke(*stack.events_for("CalendarFunction", wait=10))
        probes = json.loads(doctor.result().stdout)["probes"]
    assert [probe["error"] for probe in probes if probe["need"] == "bars"] == [None, "HTTP 404", "HTTP 404"]


def test_racing_operators_on_the_stacks_table_send_once(stack, robot):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: stack.cli.ok("brief", "--send", **clock_at(MORNING)), range(8)))
    assert len(robot.texts) == 1
