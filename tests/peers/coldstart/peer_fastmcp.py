"""One tool on FastMCP behind Mangum: stateless, JSON replies."""

import asyncio

from fastmcp import FastMCP
from mangum import Mangum

server = FastMCP("peer")


@server.tool
def add(a: int, b: int) -> int:
    """Add two integers."""
    return a + b


app = server.http_app(path="/mcp", stateless_http=True, json_response=True)
# Mangum would run the lifespan around every call. Entering it once is the faster arrangement.
loop = asyncio.new_event_loop()
asyncio.set_event_loop(loop)
ready = asyncio.Event()


async def stay_up():
    async with app.router.lifespan_context(app):
        ready.set()
        await asyncio.Event().wait()


lifespan = loop.create_task(stay_up())
loop.run_until_complete(ready.wait())
handler = Mangum(app, lifespan="off")
