-- For wrk: cycles through prepared requests. The arguments are a header with %d for the caller, and how many callers.
local requests, last = {}, 0

function init(args)
  local name, value = args[1]:match("(.-): (.*)")
  for i = 1, tonumber(args[2]) do
    requests[i] = wrk.format("GET", nil, { [name] = value:format(i) })
  end
end

function request()
  last = last % #requests + 1
  return requests[last]
end

function done(summary, latency)
  local e = summary.errors
  io.write(("RESULT %d %d %d %d %d %d\n"):format(summary.requests, summary.duration, e.status,
    e.connect + e.read + e.write + e.timeout, latency:percentile(50), latency:percentile(99)))
end
