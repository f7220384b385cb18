"""Other people's MCP clients against Panqian."""

import asyncio

import httpx2
import pytest
from harness import PANQIAN
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

CALLS = {
    "search_symbols": {"query": "平安"},
    "get_quote": {"symbols": ["茅台", "005827"]},
    "get_bars": {"symbol": "510300", "adjust": "backward"},
    "get_symbol_signal": {"symbol": "600519", "window": "5d"},
    "get_signal": {"symbols": ["茅台", "511990"]},
    "get_market_overview": {},
    "get_trading_calendar": {},
    "get_briefing": {},
}


@pytest.fixture
def token(replay):
    replay.ok("user", "set", "me", "--positions", "茅台")
    return replay.ok("token", "create", "client", "--scope", "read")


async def exercise(server, **options):
    """The client itself checks each result against the tool's output schema."""
    async with Client(server, **options) as client:
        assert CALLS.keys() <= {tool.name for tool in (await client.list_tools()).tools}
        for name, arguments in CALLS.items():
            result = await client.call_tool(name, arguments)
            assert not result.is_error and result.structured_content["ok"], result
        return client.protocol_version


@pytest.mark.parametrize(("mode", "version"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_the_official_python_client_over_http(replay, token, mode, version):
    async def run(url):
        async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False) as http:
            return await exercise(streamable_http_client(url, http_client=http), mode=mode)

    with replay.serving() as url:
        assert asyncio.run(run(url)) == version


def test_the_official_python_client_over_stdio(replay, token):
    env = {**replay.env, "PANQIAN_TOKEN": token}
    asyncio.run(exercise(StdioServerParameters(command=str(PANQIAN), args=["serve", "--stdio"], env=env)))
