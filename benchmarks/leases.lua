-- For wrk. Its arguments are a partner token and the slugs of benches. Each lease is taken, renewed and released.
local threads, waiting, sent = {}, {}, 0

function setup(thread) threads[#threads + 1] = thread end

function init(arguments)
  headers = { Authorization = "Bearer " .. arguments[1], ["Content-Type"] = "application/json" }
  benches, wrong, run = { unpack(arguments, 2) }, 0, os.time()
end

function request()
  if #waiting > 0 then return table.remove(waiting, 1) end
  sent = sent + 1
  local bench = benches[sent % #benches + 1]
  local body = '{"platform":"linux/amd64","cpu":%d,"memoryMb":4096,"key":"%s/%d-%d"}'
  return wrk.format("POST", "/api/tenants/" .. bench .. "/leases", headers, body:format(2 ^ (sent % 3), bench, run, sent))
end

function response(status, _, body)
  if status == 204 then return end
  local id, bench = body:match('"id":"(.-)","state":"held".*"key":"(.-)/')
  if not id then wrong = wrong + 1 return end
  local path = "/api/tenants/" .. bench .. "/leases/" .. id
  waiting[#waiting + 1] = status == 201 and wrk.format("POST", path .. "/renew", headers, "{}") or wrk.format("DELETE", path, headers)
end

function done(summary, latency)
  local errors = summary.errors
  local failed = threads[1]:get("wrong") + errors.connect + errors.read + errors.write + errors.timeout
  print(summary.requests, summary.duration / 1e6, latency:percentile(99) / 1e3, failed)
end
