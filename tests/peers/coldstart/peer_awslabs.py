"""One tool on awslabs.mcp-lambda-handler, with no session store."""

from awslabs.mcp_lambda_handler import MCPLambdaHandler

server = MCPLambdaHandler(name="peer", version="1")


@server.tool()
def add(a: int, b: int) -> int:
    """Add two integers."""
    return a + b


handler = server.handle_request
