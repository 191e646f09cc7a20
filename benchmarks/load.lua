-- For wrk. Its argument is a file of requests, a line each: method, path, header, its value and body, between tabs.
-- "{unique}" in a body differs in every request. Each answer must be a 2xx that holds the text given second.
local requests, sent, threads = {}, 0, {}

function setup(thread) threads[#threads + 1] = thread end

local function formatted(request, body)
  local headers = { [request.header] = request.value, Accept = "application/json" }
  if body == "" then return wrk.format(request.method, request.path, headers) end
  headers["Content-Type"] = body:sub(1, 1) == "{" and "application/json" or "application/x-www-form-urlencoded"
  if request.header == "Cookie" then headers["X-CSRFToken"] = ("c"):rep(32) end
  headers.Origin = "http://127.0.0.1:" .. wrk.port
  return wrk.format(request.method, request.path, headers, body)
end

function init(arguments)
  expected, run, wrong = arguments[2], arguments[3], 0
  for line in io.lines(arguments[1]) do
    local request = {}
    request.method, request.path, request.header, request.value, request.body = line:match("(.-)\t(.-)\t(.-)\t(.-)\t(.*)")
    if not request.body:find("{unique}", 1, true) then request.fixed = formatted(request, request.body) end
    requests[#requests + 1] = request
  end
end

function request()
  sent = sent + 1
  local next = requests[sent % #requests + 1]
  return next.fixed or formatted(next, (next.body:gsub("{unique}", run .. "-" .. sent)))
end

function response(status, _, body)
  if status >= 300 or not body:find(expected, 1, true) then
    if wrong == 0 then print("The first wrong answer:", status, body:sub(1, 300)) end
    wrong = wrong + 1
  end
end

function done(summary, latency)
  local errors = summary.errors
  local failed = threads[1]:get("wrong") + errors.connect + errors.read + errors.write + errors.timeout
  print(summary.requests, summary.duration / 1e6, latency:percentile(99) / 1e3, failed)
end
