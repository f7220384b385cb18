"""FastMCP returning one fixed result, with no authentication and no audit: stateless, JSON replies."""

import json
import sys
from pathlib import Path

from fastmcp import FastMCP

server = FastMCP("peer")
RESULT = json.loads(Path(sys.argv[1]).read_text())


@server.tool
async def get_symbol_signal(symbol: str) -> dict:
    """The signal of one symbol."""
    return RESULT


server.run(
    transport="http",
    host="127.0.0.1",
    port=int(sys.argv[2]),
    stateless_http=True,
    json_response=True,
    show_banner=False,
    log_level="error",
    uvicorn_config={"access_log": False},
)
