"""What no linter checks in template.yaml."""

import json
import re

from harness import ROOT
from stack import event, template

RESOURCES = template()["Resources"]
FUNCTIONS = {name: of["Properties"] for name, of in RESOURCES.items() if of["Type"] == "AWS::Serverless::Function"}


def test_each_schedule_is_in_beijing_time_and_has_a_way_to_report_failure():
    schedules = {
        name: (function, trigger["Properties"])
        for name, function in FUNCTIONS.items()
        for trigger in function["Events"].values()
        if trigger["Type"] == "ScheduleV2"
    }
    assert {name: schedule["ScheduleExpression"] for name, (_, schedule) in schedules.items()} == {
        "PushFunction": "cron(* * * * ? *)",
        "ReconcileFunction": "cron(0 22 * * ? *)",
        "CalendarFunction": "cron(0 7 * * ? *)",
    }
    for function, schedule in schedules.values():
        assert schedule["ScheduleExpressionTimezone"] == "Asia/Shanghai"
        assert json.loads(schedule["Input"]).keys() == event("push-tick").keys()
        assert schedule["DeadLetterConfig"]["Arn"] == "Failures"
        assert function["EventInvokeConfig"]["DestinationConfig"]["OnFailure"]["Destination"] == "Failures"


def test_data_and_keys_outlive_the_stack_and_logs_do_not_pile_up():
    for resource in RESOURCES.values():
        if resource["Type"] in ("AWS::DynamoDB::Table", "AWS::SecretsManager::Secret"):
            assert resource["DeletionPolicy"].startswith("Retain") and resource["UpdateReplacePolicy"] == "Retain"
    for function in FUNCTIONS.values():
        assert RESOURCES[function["LoggingConfig"]["LogGroup"]]["Properties"]["RetentionInDays"]
        assert "ReservedConcurrentExecutions" not in function


def test_the_push_function_dies_before_its_lease_ends():
    minutes = re.search(r"LEASE: i64 = (\d+) \* MINUTE", (ROOT / "shared/domain/src/delivery.rs").read_text())[1]
    assert FUNCTIONS["PushFunction"]["Timeout"] < int(minutes) * 60
