"""template.yaml, stood up on moto, with the functions' real binaries under a local Lambda Runtime API.

moto cannot deploy SAM, so this reads the table, the secrets, the bus, its rules and each role's
policy out of the template. A gate in front of moto refuses what a function's role does not allow.
"""

import base64
import contextlib
import json
import logging
import os
import queue
import re
import secrets
import subprocess
import urllib.error
import urllib.request
from datetime import datetime
from fnmatch import fnmatchcase
from urllib.parse import urlparse

import boto3
import yaml
from harness import ENV, ROOT, Panqian, Server, clock_at
from moto.server import ThreadedMotoServer

SERVICES = {"DynamoDB_20120810": "dynamodb", "secretsmanager": "secretsmanager", "AWSEvents": "events"}
IN_A_TRANSACTION = {
    "Put": "PutItem",
    "Update": "UpdateItem",
    "Delete": "DeleteItem",
    "ConditionCheck": "ConditionCheckItem",
}
# The operator may do what the manual says that they need, and no more.
OPERATOR_ACTIONS = re.findall(r"`((?:dynamodb|secretsmanager|events):\w+)`", (ROOT / "docs/deploy.md").read_text())


def template(stack_name="panqian"):
    """A reference to a resource is left as its logical name."""

    class Loader(yaml.SafeLoader):
        pass

    def intrinsic(_, tag, node):
        text = node.value.replace("${AWS::StackName}", stack_name).replace("AWS::StackName", stack_name)
        return text.split(".")[0] if tag == "GetAtt" else text

    Loader.add_multi_constructor("!", intrinsic)
    return yaml.load((ROOT / "template.yaml").read_text(), Loader)


def event(name):
    return json.loads((ROOT / f"events/{name}.json").read_text())


def listed(value):
    return value if isinstance(value, list) else [value]


def needs(action, arguments):
    """What IAM is asked about one call: each action, with its resource's name and its partition."""
    if action == "dynamodb:TransactWriteItems":
        parts = [part for item in arguments["TransactItems"] for part in item.items()]
        return [need for kind, part in parts for need in needs(f"dynamodb:{IN_A_TRANSACTION[kind]}", part)]
    if action == "dynamodb:BatchGetItem":
        return [
            (action, table, key["pk"]["S"]) for table, of in arguments["RequestItems"].items() for key in of["Keys"]
        ]
    if action == "events:PutEvents":
        return [(action, entry["EventBusName"], "") for entry in arguments["Entries"]]
    keys = arguments.get("Key") or arguments.get("Item") or arguments.get("ExpressionAttributeValues") or {}
    partition = (keys.get("pk") or keys.get(":pk") or {}).get("S", "")
    return [(action, arguments.get("TableName") or arguments["SecretId"], partition)]


def binary_of(function):
    """What `sam build` made, or with PANQIAN_FUNCTIONS=target/debug what cargo did."""
    if folder := os.environ.get("PANQIAN_FUNCTIONS"):
        return ROOT / folder / template()["Resources"][function]["Metadata"]["BuildProperties"]["Binary"]
    return ROOT / ".aws-sam/build" / function / "bootstrap"


def variables_of(function, stack_name="panqian"):
    whole = template(stack_name)
    levels = [whole["Globals"]["Function"], whole["Resources"][function]["Properties"]]
    return {name: value for of in levels for name, value in of.get("Environment", {}).get("Variables", {}).items()}


@contextlib.contextmanager
def moto():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


class Stack:
    def __init__(self, moto_url, provider_url):
        self.name, self.moto_url = f"panqian-{secrets.token_hex(3)}", moto_url
        self.resources = {
            name: (of["Type"], of.get("Properties")) for name, of in template(self.name)["Resources"].items()
        }
        self.denied, self.calls, self.queues, self.entries_to_fail = [], [], {}, 0
        self.gate = Server(self.guard)
        self.env = {"AWS_ENDPOINT_URL": self.gate.url, "PANQIAN_PROVIDER_URL": provider_url}
        self.cli = Panqian(**self.env, PANQIAN_STACK=self.name)
        for name, (kind, properties) in self.resources.items():
            self.create(name, kind, properties)

    def client(self, service):
        keys = {"aws_access_key_id": "operator", "aws_secret_access_key": "dummy"}
        return boto3.client(service, endpoint_url=self.moto_url, region_name=ENV["AWS_REGION"], **keys)

    def create(self, name, kind, properties):
        if kind == "AWS::DynamoDB::Table":
            wanted = ["TableName", "BillingMode", "AttributeDefinitions", "KeySchema"]
            self.client("dynamodb").create_table(**{key: properties[key] for key in wanted})
        elif kind == "AWS::SecretsManager::Secret":
            value = properties.get("SecretString") or secrets.token_hex(32)
            self.client("secretsmanager").create_secret(Name=properties["Name"], SecretString=value)
        elif kind == "AWS::Events::EventBus":
            self.client("events").create_event_bus(Name=properties["Name"])
        elif kind == "AWS::Serverless::Function":
            for trigger in properties["Events"].values():
                if trigger["Type"] == "EventBridgeRule":
                    self.route(name, trigger["Properties"]["Pattern"])

    def route(self, function, pattern):
        """A queue stands in for the function as the rule's target."""
        sqs, events, rule = self.client("sqs"), self.client("events"), f"{self.name}-{function}"
        self.queues[function] = url = sqs.create_queue(QueueName=rule)["QueueUrl"]
        arn = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
        events.put_rule(Name=rule, EventBusName=self.name, EventPattern=json.dumps(pattern))
        events.put_targets(Rule=rule, EventBusName=self.name, Targets=[{"Id": "1", "Arn": arn}])

    def events_for(self, function, wait=0):
        sqs, url = self.client("sqs"), self.queues[function]
        messages = sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10, WaitTimeSeconds=wait).get("Messages", [])
        for message in messages:
            sqs.delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])
        return [json.loads(message["Body"]) for message in messages]

    def guard(self, request, body):
        role = request.headers["authorization"].split("Credential=")[1].split("/")[0]
        service, operation = request.headers["x-amz-target"].split(".")
        action, arguments = f"{SERVICES[service]}:{operation}", json.loads(body)
        self.calls.append((role, action))
        if denied := [(role, *need) for need in needs(action, arguments) if not self.allows(role, *need)]:
            self.denied += denied
            return 400, {}, {"__type": "AccessDeniedException", "message": action}
        if operation == "PutEvents" and self.entries_to_fail:
            self.entries_to_fail -= 1
            failed = [{"ErrorCode": "ThrottlingException"} for _ in arguments["Entries"]]
            return {"FailedEntryCount": len(failed), "Entries": failed}
        forwarded = urllib.request.Request(self.moto_url, body, dict(request.headers))
        try:
            reply = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(forwarded)
        except urllib.error.HTTPError as error:
            reply = error
        with reply:
            return reply.status, {"content-type": reply.headers["content-type"]}, reply.read()

    def allows(self, role, action, name, partition):
        def admits(statement):
            named = (self.resources[resource][1] for resource in listed(statement["Resource"]))
            patterns = (
                statement.get("Condition", {}).get("ForAllValues:StringLike", {}).get("dynamodb:LeadingKeys", ["*"])
            )
            return (
                action in listed(statement["Action"])
                and any(name in (of.get("Name"), of.get("TableName")) for of in named)
                and any(fnmatchcase(partition, pattern) for pattern in patterns)
            )

        if role == "operator":
            return action in OPERATOR_ACTIONS
        return any(admits(statement) for statement in self.resources[role][1]["Policies"][0]["Statement"])

    def function(self, name, now):
        return Function(self, name, now)


class Function:
    """One instance of a function, whose clock starts at `now`."""

    def __init__(self, stack, name, now):
        self.inbox, self.outbox = queue.Queue(), queue.Queue()
        self.deadline = int(datetime.fromisoformat(now).timestamp() + stack.resources[name][1]["Timeout"]) * 1000
        self.api = Server(self.runtime_api)
        env = {
            **ENV,
            **stack.env,
            **variables_of(name, stack.name),
            **clock_at(now),
            "AWS_ACCESS_KEY_ID": name,
            "AWS_LAMBDA_RUNTIME_API": self.api.url.removeprefix("http://"),
            "AWS_LAMBDA_FUNCTION_NAME": name,
            "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "512",
            "AWS_LAMBDA_FUNCTION_VERSION": "$LATEST",
        }
        self.process = subprocess.Popen([binary_of(name)], env=env, stdout=subprocess.PIPE, text=True)

    def runtime_api(self, request, body):
        if request.path.endswith("/next"):
            headers = {
                "lambda-runtime-aws-request-id": secrets.token_hex(8),
                "lambda-runtime-deadline-ms": self.deadline,
                "lambda-runtime-invoked-function-arn": "arn:aws:lambda:ap-east-1:123456789012:function:f",
            }
            return 200, headers, self.inbox.get()
        self.outbox.put((request.path.rsplit("/", 1)[1], json.loads(body)))
        return 202, {}, b""

    def invoke(self, payload):
        self.inbox.put(payload)
        outcome, result = self.outbox.get(timeout=60)
        assert outcome == "response", result
        return result

    def metrics(self):
        """The next line of CloudWatch's embedded format."""
        return json.loads(self.process.stdout.readline())

    def gateway(self):
        """An HTTP API in front of this function."""

        def forward(request, body):
            url, payload = urlparse(request.path), event("mcp")
            payload["requestContext"]["http"].update(method=request.command, path=url.path)
            headers = {name.lower(): value for name, value in request.headers.items()}
            cookies = [cookie for cookie in headers.pop("cookie", "").split("; ") if cookie]
            payload.update(rawPath=url.path, rawQueryString=url.query, headers=headers, cookies=cookies)
            reply = self.invoke({**payload, "body": base64.b64encode(body).decode(), "isBase64Encoded": True})
            content = base64.b64decode(reply["body"]) if reply["isBase64Encoded"] else reply.get("body", "").encode()
            headers = {name: value for name, value in reply["headers"].items() if name != "content-length"}
            if reply["cookies"]:
                [headers["set-cookie"]] = reply["cookies"]
            return reply["statusCode"], headers, content

        return Server(forward)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()
        self.inbox.put({})
        self.api.__exit__()
