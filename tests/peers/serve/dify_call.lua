-- The three POSTs of one Dify tool call, in turn. Only a tool's good answer counts as a call.
local bodies = {
  '{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"Dify","version":"1"}}}',
  '{"jsonrpc":"2.0","method":"notifications/initialized"}',
  '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"get_symbol_signal","arguments":{"symbol":"600519.SH"}}}',
}
local threads, requests, turn = {}, {}, 0
answered = 0

function setup(thread)
  table.insert(threads, thread)
end

function init()
  wrk.headers["Content-Type"] = "application/json"
  wrk.headers["Accept"] = "application/json, text/event-stream"
  for at, body in ipairs(bodies) do requests[at] = wrk.format("POST", nil, nil, body) end
end

function request()
  turn = turn % 3 + 1
  return requests[turn]
end

function response(status, _, body)
  if status == 200 and body:find('"score":', 1, true) and body:find('"isError":false', 1, true) then
    answered = answered + 1
  end
end

function done(summary)
  io.write(string.format("%d %d %d %d\n", threads[1]:get("answered"), summary.requests, summary.errors.status, summary.duration))
end
