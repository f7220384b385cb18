"""Other people's MCP clients against Panqian."""

import asyncio
import http.client
import json
import subprocess
import sys
from urllib.parse import urlparse

import httpx2
import mcp.client.session
import pytest
from harness import HERE, MORNING, PANQIAN, Server, clock_at, node, ran_well
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

OLDEST, NEWEST = "2024-11-05", "2026-07-28"
CALLS = {
    "search_symbols": {"query": "平安"},
    "get_quote": {"symbols": ["茅台", "005827"]},
    "get_bars": {"symbol": "510300", "adjust": "backward"},
    "get_symbol_signal": {"symbol": "600519", "window": "5d"},
    "get_signal": {"symbols": ["茅台", "511990"]},
    "get_market_overview": {},
    "get_trading_calendar": {},
    "search_knowledge": {"query": "什么是溢价", "limit": 2},
    "get_profile": {},
    "get_briefing": {},
}


@pytest.fixture
def token(replay):
    replay.ok("user", "set", "me", "--positions", "茅台")
    return replay.ok("token", "create", "client", "--scope", "read,prefs")


async def exercise(server, **options):
    """The client itself checks each result against the tool's output schema."""
    async with Client(server, **options) as client:
        assert CALLS.keys() <= {tool.name for tool in (await client.list_tools()).tools}
        for name, arguments in CALLS.items():
            result = await client.call_tool(name, arguments)
            assert not result.is_error and result.structured_content["ok"], result
        return client.protocol_version


@pytest.mark.parametrize(("mode", "version"), [("auto", NEWEST), ("legacy", "2025-11-25"), ("legacy", OLDEST)])
def test_the_official_python_client_over_http(replay, token, mode, version, monkeypatch):
    if mode == "legacy":
        # The client has no setting for the version that its handshake offers.
        monkeypatch.setattr(mcp.client.session, "LATEST_HANDSHAKE_VERSION", version)

    async def run(url):
        async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False) as http:
            return await exercise(streamable_http_client(url, http_client=http), mode=mode)

    with replay.serving() as url:
        assert asyncio.run(run(url)) == version


def test_the_official_python_client_over_stdio(replay, token):
    env = {**replay.env, "PANQIAN_TOKEN": token}
    asyncio.run(exercise(StdioServerParameters(command=str(PANQIAN), args=["serve", "--stdio"], env=env)))


@pytest.mark.parametrize("version", [OLDEST, NEWEST])
def test_the_official_typescript_client(replay, token, version):
    with replay.serving() as url:
        node(HERE / "client.mjs", url, token, version, json.dumps(CALLS))


# The suite's other scenarios need fixture tools, or features that Panqian does not offer.
@pytest.mark.parametrize("scenario", ["server-initialize", "ping", "tools-list", "dns-rebinding-protection"])
def test_the_official_conformance_scenarios(replay, token, scenario, tmp_path):
    def with_token(request, body):
        """The suite cannot send a token. All else is passed on as it came, Host and Origin too."""
        server = http.client.HTTPConnection(urlparse(url).netloc)
        server.request(request.command, request.path, body, {**request.headers, "Authorization": f"Bearer {token}"})
        reply = server.getresponse()
        return reply.status, {"content-type": reply.getheader("content-type", "text/plain")}, reply.read()

    with replay.serving() as url, Server(with_token) as proxy:
        suite = "@modelcontextprotocol/conformance/dist/index.js"
        node(suite, "server", "--url", f"{proxy.url}/mcp", "--scenario", scenario, cwd=tmp_path)


def check_as_dify(url, token, calls):
    options = [word for name, arguments in calls.items() for word in ["--call", name, json.dumps(arguments)]]
    ran_well(
        subprocess.run(
            [sys.executable, HERE / "dify/client_check.py", url, token, *options], capture_output=True, text=True
        )
    )


def test_difys_client_against_serve(replay, token):
    with replay.serving() as url:
        check_as_dify(url, token, {**CALLS, "set_preferences": {"risk_level": 2}})


def test_difys_client_against_the_lambda_binary(stack):
    # Usage counts only calls since the token was made, so it is made before the function's morning.
    midnight = clock_at(f"{MORNING[:10]}T00:00:00+08:00")
    token = stack.cli.ok("token", "create", "dify", "--scope", "read,prefs", **midnight)
    live = {name: CALLS[name] for name in ["get_symbol_signal", "get_signal", "search_knowledge", "get_briefing"]}
    changes = {"set_preferences": {"risk_level": 2}, "send_briefing": {}, "set_alert": {"action": "list"}}
    with stack.function("McpFunction", MORNING) as function, function.gateway() as gateway:
        check_as_dify(f"{gateway.url}/mcp", token, {**live, **changes})
        metrics = function.metrics()
    assert (metrics["Token"], metrics["Tool"], metrics["CallErrors"]) == ("dify", "unknown", 1)
    assert metrics["_aws"]["CloudWatchMetrics"][0]["Dimensions"] == [["Stack", "Token"], ["Stack", "Tool"]]
    [used] = json.loads(stack.cli.ok("--json", "token", "list"))["tokens"]
    assert used["usage"]["recent_calls"] > 15
