// The official TypeScript client. Usage: node client.mjs URL TOKEN PROTOCOL_VERSION CALLS_AS_JSON
import assert from "node:assert";
import { createRequire } from "node:module";

// The packages are installed outside the repository, at NODE_PATH.
const { Client, StreamableHTTPClientTransport } = createRequire(import.meta.url)("@modelcontextprotocol/client");
const [url, token, version, calls] = process.argv.slice(2);

const hasHandshake = version < "2026";
const options = hasHandshake ? { supportedProtocolVersions: [version] } : { versionNegotiation: { mode: { pin: version } } };
const client = new Client({ name: "check", version: "1" }, options);
const requestInit = { headers: { Authorization: `Bearer ${token}` } };
await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
assert.equal(client.getNegotiatedProtocolVersion(), version);

const listed = (await client.listTools()).tools.map((tool) => tool.name);
for (const [name, args] of Object.entries(JSON.parse(calls))) {
  assert(listed.includes(name), name);
  assert.equal((await client.callTool({ name, arguments: args })).structuredContent.ok, true, name);
}
await client.close();
