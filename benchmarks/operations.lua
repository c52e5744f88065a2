-- A wrk script. Arguments: the expected status, the method, the path, the body, and optionally a
-- body with which each reservation that comes back is released. Each "@" becomes a fresh key.

local expected, method, path, body, release
local run, sent, held = os.time(), 0, {}
local threads = {}
unexpected = 0

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  expected, method, path, body, release = tonumber(args[1]), args[2], args[3], args[4], args[5]
  math.randomseed(run)
end

function request()
  sent = sent + 1
  local key = string.format("%08x-%x-%x", math.random(2 ^ 30), run, sent)
  local id = table.remove(held)
  if id then
    return wrk.format("POST", path .. "/" .. id .. "/release", nil, (release:gsub("@", key)))
  end
  return wrk.format(method, path, nil, body ~= "" and body:gsub("@", key) or nil)
end

function response(status, _, answer)
  if status ~= expected then
    unexpected = unexpected + 1
  elseif release then
    table.insert(held, answer:match('"reservation_id":"([^"]+)"'))
  end
end

function done(summary, latency)
  local per_second = summary.requests / summary.duration * 1e6
  print(summary.requests, per_second, latency:percentile(99) / 1000, threads[1]:get("unexpected"))
end
