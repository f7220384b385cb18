"""What no linter checks in template.yaml."""

import json
import re

from harness import ROOT
from stack import event, template, variables_of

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
    minutes = re.search(r"LEASE: i64 = (\d+) \* MINUTE", (ROOT / "shared/messages/src/delivery.rs").read_text())[1]
    assert FUNCTIONS["PushFunction"]["Timeout"] < int(minutes) * 60


def test_a_redeployment_neither_replaces_the_table_nor_writes_a_secret():
    """CloudFormation does either when one of these properties changes, so they stay as first released."""
    replacing = ["TableName", "KeySchema", "Name", "GenerateSecretString", "SecretString"]
    kept = {
        name: [of["Properties"].get(key) for key in replacing]
        for name, of in RESOURCES.items()
        if of.get("UpdateReplacePolicy") == "Retain"
    }
    generator = {"PasswordLength": 64, "ExcludePunctuation": True}
    schema = [{"AttributeName": "pk", "KeyType": "HASH"}, {"AttributeName": "sk", "KeyType": "RANGE"}]
    assert kept == {
        "Table": ["panqian", schema, None, None, None],
        "TokenKey": [None, None, "panqian/token-key", generator, None],
        "ChannelKey": [None, None, "panqian/channel-key", generator, None],
        "OutsideTokens": [None, None, "panqian/outside", None, "{}"],
    }


def test_the_template_sets_each_variable_that_a_function_reads_and_no_other():
    read = set()
    for path in [*ROOT.glob("shared/*/src/**/*.rs"), *ROOT.glob("functions/**/src/*.rs")]:
        source = path.read_text()
        constants = dict(re.findall(r'const (\w+): &str = "(\w+)"', source))
        for name in re.findall(r"env::vars?(?:_os)?\(([^)]*)\)", source):
            read.add(constants.get(name, name.strip('"')))
    # That one points the providers at a stand-in, and a deployment must not set it.
    read.remove("PANQIAN_PROVIDER_URL")
    for function in FUNCTIONS:
        assert variables_of(function).keys() == read


def test_no_role_can_scan_change_a_secret_or_reach_every_partition():
    for function in FUNCTIONS.values():
        [policy] = function["Policies"]
        for statement in policy["Statement"]:
            assert not re.search(r"\*|Scan|BatchWrite|PutSecret", str([statement["Action"], statement["Resource"]]))
            if statement["Resource"] == "Table":
                assert "*" not in statement["Condition"]["ForAllValues:StringLike"]["dynamodb:LeadingKeys"]


def test_nothing_names_a_partition_or_its_domain():
    assert not re.search(r"arn:aws[:-]|amazonaws\.com", (ROOT / "template.yaml").read_text())


def test_the_dashboard_is_json_and_shows_every_function():
    widgets = json.loads(RESOURCES["Dashboard"]["Properties"]["DashboardBody"])["widgets"]
    metrics = [metric for widget in widgets for metric in widget["properties"]["metrics"]]
    assert {metric[-1] for metric in metrics if "Errors" in metric} == {f"${{{name}}}" for name in FUNCTIONS}
