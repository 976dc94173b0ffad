-- A call with no limits holds write-backs: usage that an instance admitted without Redis. WriteBack.java explains their
-- numbers. Each has two keys: the value that it adds to, and that limit's marks. The marks are an expiry and the ids of
-- the latest write-backs, so that one whose reply was lost can be sent again.
if meterCount == 0 then
  local MARKS, MARK_BYTES, FULL_LOG = 256, 8, 240
  local sub, max, min = string.sub, math.max, math.min

  local function addToCounters(value, meter, expiry, amount, doubtful, least)
    local state = counters.open(value) or counters.open(false)
    local level, resetAt, _, p, time = counters.read(state, meter, 0, true)
    if meter.kind == BUCKET then
      amount = min(amount, ceil((expiry - now) * meter.refill / meter.period)) -- The rest has refilled.
    elseif meter.kind == QUOTA then
      amount = max(-level, amount + max(0, min(doubtful, least - level - amount)))
      if level > 0 then resetAt = max(resetAt, state[p + 1]) end
    elseif level == 0 then
      time = expiry - meter.period
    end
    counters.charge(state, meter, amount, level, resetAt, p, time)
    return counters.close(state), state[1]
  end

  -- The entry goes where its time belongs. In a full log it takes in the entry before it.
  local function addToLog(value, meter, expiry, amount)
    local logs, time = makeLogs(), min(now, expiry - meter.period)
    local state = logs.open(value)
    if not state or state[1] <= now then state = logs.open(false) end
    local entries = sub(logs.close(state), 17)
    local before = #entries
    while before > 0 and read('<I6', entries, before - 10) > time do before = before - 11 end
    local after, count = before + 1, amount
    if before > 0 and #entries >= FULL_LOG * 11 then
      before, count = before - 11, count + read('<I5', entries, before - 4)
    end
    expiry = max(expiry, state[1])
    return pack('<dd', expiry, state.total + amount) .. sub(entries, 1, before)
      .. pack('<I6I5', time, min(count, 2 ^ 40 - 1)) .. sub(entries, after), expiry
  end

  local function set(key, value, expiry)
    redis.call('SET', key, value, 'PX', string.format('%d', expiry - now + GRID + GRACE + keepLonger))
  end

  for key = 1, #KEYS, 2 do
    local kind, id, mark, size, refill, period, expiry, amount, doubtful, least
    kind, id, mark, size, refill, period, expiry, amount, doubtful, least, cursor = read('<Bic8ddddddd', input, cursor)
    local stored = redis.call('MGET', KEYS[key], KEYS[key + 1])
    local marks, marksExpiry = stored[2] or '', 0
    if #marks > 8 then marksExpiry, marks = read('<d', marks), sub(marks, 9) end
    if expiry > now and not string.find(marks, mark, 1, true) then
      local meter = { kind = kind, id = id, size = size, refill = refill, period = period, from = expiry - period, to = expiry }
      local add = kind == SLIDING_WINDOW and addToLog or addToCounters
      set(KEYS[key], add(stored[1], meter, expiry, amount, doubtful, least))
      if marksExpiry > expiry and marksExpiry < horizon then expiry = marksExpiry end
      set(KEYS[key + 1], pack('<d', expiry) .. sub(marks .. mark, -MARKS * MARK_BYTES), expiry)
    end
  end
  return pack('<dB', now, OK)
end
