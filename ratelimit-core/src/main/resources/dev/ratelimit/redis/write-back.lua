-- A call with no limits holds write-backs: usage that an instance admitted without Redis. WriteBack.java explains their
-- numbers. Each has two keys: the value that it adds to, and that limit's marks. The marks are an expiry and the ids of
-- the latest write-backs, so that one whose reply was lost can be sent again.
if meterCount == 0 then
  local MARKS, MARK_BYTES, FULL_LOG = 256, 8, 240
  local counters, sub, max, min = makeCounters(), string.sub, math.max, math.min

  local function addToCounters(value, meter, expiry, amount, forced, doubtful, least)
    local state = counters.open(value) or counters.open(false)
    local level, resetAt, _, p, time = counters.read(state, meter, 0)
    local period = meter.period
    if meter.kind == BUCKET then
      -- What has refilled since is left out, and only a final cost becomes debt.
      local added = min(amount * period, (expiry - now) * meter.refill)
      level, amount = min(level + added, max(level, meter.size * period) + forced * period), 0
    elseif meter.kind == QUOTA then
      amount = max(-level, amount + max(0, min(doubtful, least - level - amount)))
      if level == 0 then resetAt = expiry end
    elseif meter.kind == PAUSE then
      amount = min(amount, expiry - now)
    elseif level == 0 then
      time = min(now, expiry - period)
    end
    counters.charge(state, meter, amount, level, resetAt, p, time)
    return counters.close(state), max(now, state[1])
  end

  -- The entry goes where its time belongs. In a full log it takes in the entry before it.
  local function addToLog(value, meter, expiry, amount)
    local logs, time = makeLogs(), min(now, expiry - meter.period)
    local state = logs.open(value)
    if not state or state[1] <= now then state = logs.open(false) end
    local entries = sub(logs.close(state), 17)
    local before = #entries
    while before > 0 and read('<I6', entries, before - 10) > time do before = before - 11 end
    local after, taken = before + 1, 0
    if before > 0 and #entries >= FULL_LOG * 11 then before, taken = before - 11, read('<I5', entries, before - 4) end
    amount, expiry = min(amount, 2 ^ 40 - 1 - taken), max(time + meter.period, state[1])
    return pack('<dd', expiry, min(state.total + amount, MAX_USED)) .. sub(entries, 1, before)
      .. pack('<I6I5', time, taken + amount) .. sub(entries, after), expiry
  end

  local function set(key, value, expiry)
    redis.call('SET', key, value, 'PX', string.format('%d', expiry - now + GRID + GRACE + keepLonger))
  end

  for key = 1, #KEYS, 2 do
    local kind, id, anchored, size, refill, period, from, mark, expiry, amount, forced, doubtful, least
    kind, id, anchored, size, refill, period, from, cursor = read('<BiBdddd', input, cursor)
    mark, expiry, amount, forced, doubtful, least, cursor = read('<c8ddddd', input, cursor)
    local stored = redis.call('MGET', KEYS[key], KEYS[key + 1])
    local marks, marksExpiry = stored[2] or '', 0
    if #marks > 8 then marksExpiry, marks = read('<d', marks), sub(marks, 9) end
    if expiry > now and not string.find(marks, mark, 1, true) then
      local meter = { kind = period == 0 and PAUSE or kind, id = id, size = size, refill = refill, period = period }
      meter.from, meter.to, meter.anchored = from, from + period, anchored == 1
      local add = kind == SLIDING_WINDOW and addToLog or addToCounters
      set(KEYS[key], add(stored[1], meter, expiry, amount, forced, doubtful, least))
      if marksExpiry > expiry and marksExpiry < horizon then expiry = marksExpiry end
      set(KEYS[key + 1], pack('<d', expiry) .. sub(marks .. mark, -MARKS * MARK_BYTES), expiry)
    end
  end
  return pack('<dB', now, OK)
end
