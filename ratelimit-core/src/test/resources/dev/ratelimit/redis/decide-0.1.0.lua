-- Checks and charges the decisions of one call. It reads the time once and each key once, and writes only at the
-- end, since Redis does not roll back a script that fails. ScriptCall.java writes the input and reads the output;
-- docs/storage.md describes the stored values. Every number is whole and below 2^53, but for a bucket's stored usage.
--
-- Redis runs all of this text for each call, so functions that few calls need are made only when one does.

local pack, read, floor, ceil = struct.pack, struct.unpack, math.floor, math.ceil

local BUCKET, FIXED_WINDOW, QUOTA, SLIDING_WINDOW = 1, 2, 3, 4
local ENFORCE, SHADOW, REFUND, RESET = 1, 2, 4, 5 -- 3 only reads, and 6 writes back
local OK, REPLACED, WRONG_PERIODS = 0, 1, 2
local GRACE = 1000 -- Values outlive their usage a little, so that no rounding of clocks ends one early.

local input = ARGV[1]
local now, meterCount, cursor = read('<dH', input)
local keepLonger = 0
if now == 0 then
  local time = redis.call('TIME')
  now = time[1] * 1000 + floor(time[2] / 1000)
else
  keepLonger = 3600000 -- A test's clock may stand still while Redis's runs.
end
local horizon = now + 11 * 366 * 86400000 -- No limit keeps usage for longer.

-- A way of storing has these functions. They work on a state: a table whose first element is the latest expiry in it.
--   open(value)                      the state, or nothing if the value is damaged; an empty state for false
--   read(state, meter, amount)       the level, the reset time, when the amount fits (0 for now), and two hints
--   charge(state, meter, amount, level, resetAt, hint, hint)    the new level and reset time
--   keep(state, meter, resetAt, hint) lengthens the life of usage whose numbers have slowed; tells whether it did
--   close(state)                     the value

-- Counters: buckets, fixed windows and quotas. The state's second element is its last index, and runs of id, expiry,
-- time and used follow. It keeps the counters that this call knows nothing of.
local counters = {}

function counters.open(value)
  if not value then return { 0, 2, 0, 0, 0, 0 } end
  local length = #value
  local state, last = length == 28 and { 0, 2, 0, 0, 0, 0 } or { 0, 2, 0, 0, 0, 0, 0, 0, 0, 0 }, 2
  if length ~= 28 and (length % 28 ~= 0 or length > 28000) then return end
  for p = 1, length, 28 do
    local id, expiry, time, used = read('<iddd', value, p)
    if not (used >= 0 and used <= 1e15 and expiry < horizon and time >= 0 and time < horizon) then return end
    if expiry + GRACE >= now then
      state[last + 1], state[last + 2], state[last + 3], state[last + 4] = id, expiry, time, used
      last = last + 4
      if expiry > state[1] then state[1] = expiry end
    end
  end
  state[2] = last
  return state
end

-- The hints are the counter's place, if it has one, and its time once it is charged.
function counters.read(state, meter, amount, unclamped)
  local id, kind, period, p, expiry, time, used = meter.id, meter.kind, meter.period, false, 0, 0, 0
  for i = 3, state[2], 4 do
    if state[i] == id then
      p, expiry, time, used = i, state[i + 1], state[i + 2], state[i + 3]
      break
    end
  end
  if kind == BUCKET then
    if expiry <= now then return 0, now, 0, p, now end
    local size, refill = meter.size, meter.refill
    if used > size and not unclamped then used = size end
    local level = used * period + 2 ^ 52 - 2 ^ 52 -- Rounds, at a fraction of the cost of a call.
    if time < now then
      level, time = level - (now - time) * refill, now
      if level < 0 then level = 0 end
    end
    local excess, drain = level + (amount - size) * period, level / refill
    local whole = drain + 2 ^ 52 - 2 ^ 52
    return level, time + (whole < drain and whole + 1 or whole), excess > 0 and time + ceil(excess / refill) or 0, p, time
  end
  local resetAt
  if kind == FIXED_WINDOW then
    resetAt = time + period
    if expiry <= now or resetAt <= now then return 0, now, 0, p, now end
  elseif expiry <= now or time < meter.from then
    return 0, meter.to, 0, p, now
  elseif time > now then
    resetAt = expiry -- A clock that steps back does not take the period back with it.
  else
    resetAt, time = meter.to, now
  end
  return used, resetAt, used + amount > meter.size and resetAt or 0, p, time
end

function counters.charge(state, meter, amount, level, resetAt, p, time)
  local kind, used = meter.kind, level + amount
  if kind == BUCKET then
    level = level + amount * meter.period
    local drain = level / meter.refill
    local whole = drain + 2 ^ 52 - 2 ^ 52
    resetAt, used = time + (whole < drain and whole + 1 or whole), level / meter.period
  else
    level = used
    if kind == FIXED_WINDOW then resetAt = time + meter.period end
  end
  if not p then
    p = state[2] + 1
    state[p], state[2] = meter.id, p + 3
  end
  state[p + 1], state[p + 2], state[p + 3] = resetAt, time, used
  if resetAt > state[1] then state[1] = resetAt end
  return level, resetAt
end

function counters.keep(state, _, resetAt, p)
  if resetAt <= state[p + 1] then return false end
  state[p + 1] = resetAt
  if resetAt > state[1] then state[1] = resetAt end
  return true
end

function counters.close(state)
  local last = state[2]
  if last == 6 then return pack('<iddd', state[3], state[4], state[5], state[6]) end
  return pack('<' .. string.rep('iddd', (last - 2) / 4), unpack(state, 3, last))
end

local function changeCounter(state, meter, action, amount, chargedUntil, mark, number)
  local level, resetAt, _, p, time = counters.read(state, meter, 0, true)
  if action == RESET then
    if p then state[p + 1] = 0 end
  elseif action ~= REFUND then
    -- Quota usage that a node admitted during an outage. The node's mark is a counter that holds the number of its
    -- last write-back, so that one whose reply was lost can be sent again.
    local marks = { kind = QUOTA, id = mark, size = 0, from = 0, to = chargedUntil }
    local lastNumber, _, _, markPlace = counters.read(state, marks, 0)
    if chargedUntil >= resetAt and number > lastNumber then
      counters.charge(state, meter, math.max(amount, -level), level, resetAt, p, time)
      counters.charge(state, marks, number, 0, chargedUntil, markPlace, now)
    end
  elseif level > 0 and meter.kind ~= BUCKET and resetAt == chargedUntil then
    state[p + 3] = math.max(0, level - amount)
    if state[p + 3] == 0 then state[p + 1] = 0 end -- A window opens with the first request that counts.
  elseif p and state[p + 1] > now and meter.kind == BUCKET and chargedUntil > time then
    -- What has refilled since the charge was given back already.
    local back = math.min(amount * meter.period, (chargedUntil - time) * meter.refill)
    counters.charge(state, meter, 0, math.max(0, level - back), resetAt, p, time)
  end
end

-- Logs: sliding windows. The entries stay packed. LogTally.java explains how they are merged.
local function makeLogs()
  local logs, sub = {}, string.sub
  local ENTRY, FIRST, SIZE, EXACT_ENTRIES, SLOTS = '<I6I5', 17, 11, 128, 120

  -- The live entries are in `value` from `first` up to `stop`; the newest is apart, as `time` and `count`.
  function logs.open(value)
    if not value then return { 0, total = 0, value = '', first = 1, stop = 0, time = 0, count = 0 } end
    local length = #value
    if length < FIRST - 1 or length % SIZE ~= (FIRST - 1) % SIZE or length > 28000 then return end
    local expiry, total = read('<dd', value)
    local stop, time, count = length, 0, 0
    if length > FIRST then
      stop = length - SIZE
      time, count = read(ENTRY, value, stop + 1)
    end
    if total >= 0 and total <= 1e15 and expiry < horizon and time < horizon then
      return { expiry, total = total, value = value, first = FIRST, stop = stop, time = time, count = count }
    end
  end

  -- The hint is the place of the oldest live entry.
  function logs.read(state, meter, amount)
    local value, stop, period, level, p = state.value, state.stop, meter.period, state.total, state.first
    local time, count
    if state[1] <= now or state.count == 0 or state.time + period <= now then return 0, now, 0, stop + 1 end
    repeat
      if p < stop then time, count = read(ENTRY, value, p) else time, count = state.time, state.count end
      if time + period > now then break end
      level, p = level - count, p + SIZE
    until false
    if level < count then level = count end -- Only a damaged total can be less.
    local resetAt, excess, q = time + period, level + amount - meter.size, p
    if excess <= 0 then return level, resetAt, 0, p end
    while excess > count and q < stop do
      excess, q = excess - count, q + SIZE
      if q < stop then time, count = read(ENTRY, value, q) else time, count = state.time, state.count end
    end
    return level, resetAt, math.max(resetAt, time + period), p
  end

  function logs.charge(state, meter, amount, level, resetAt, p)
    local period, time, slot = meter.period, state.time, ceil(meter.period / SLOTS)
    state.first = p
    if level == 0 then
      state.time, state.count = now, amount
    elseif time >= now
        or (state.stop - p + 1 >= (EXACT_ENTRIES - 1) * SIZE and floor(time / slot) == floor(now / slot)) then
      state.time, state.count = math.max(time, now), state.count + amount
    else
      -- This call has not changed the newest entry, or its time would be now. So it still follows the others in `value`.
      state.stop, state.time, state.count = state.stop + SIZE, now, amount
    end
    state.total, state[1] = level + amount, state.time + period
    return state.total, state.first > state.stop and state[1] or resetAt
  end

  function logs.keep(state, meter)
    if state.time + meter.period <= state[1] then return false end
    state[1] = state.time + meter.period
    return true
  end

  function logs.close(state)
    local newest = state.count > 0 and pack(ENTRY, state.time, state.count) or ''
    return pack('<dd', state[1], state.total) .. sub(state.value, state.first, state.stop) .. newest
  end

  -- Returns the new state.
  function logs.change(state, meter, action, amount, chargedAt)
    if action == RESET then return logs.open(false) end
    if now >= chargedAt + meter.period or state[1] <= now then return state end
    local value = logs.close(state)
    local place, time, count
    for p = #value - SIZE + 1, FIRST, -SIZE do
      local entryTime, entryCount = read(ENTRY, value, p)
      if entryTime < chargedAt then break end
      place, time, count = p, entryTime, entryCount
    end
    if not place then return state end
    local back = math.min(amount, count, state.total)
    return logs.open(pack('<dd', state[1], state.total - back) .. sub(value, FIRST, place - 1)
      .. (count > back and pack(ENTRY, time, count - back) or '') .. sub(value, place + SIZE)) or state
  end

  return logs
end

local meters, logs = {}, nil
for m = 1, meterCount do
  local kind, id, size, refill, period
  kind, id, size, refill, period, cursor = read('<Biddd', input, cursor)
  local meter = { way = counters, kind = kind, id = id, size = size, refill = refill, period = period, from = 0, to = 0 }
  if kind == SLIDING_WINDOW then
    logs = logs or makeLogs()
    meter.way = logs
  elseif kind == QUOTA then
    local a, b, c, d
    a, b, c, d, cursor = read('<dddd', input, cursor)
    if now < a or now >= d then
      return pack('<dB', now, WRONG_PERIODS)
    elseif now < b then
      meter.from, meter.to = a, b
    elseif now < c then
      meter.from, meter.to = b, c
    else
      meter.from, meter.to = c, d
    end
  end
  meters[m] = meter
end

-- By key: the stored value, which gives way to its state; the latest expiry that was in it; its grid's shift; and, if
-- it must be written, its way of storing. They begin as copies so that they are of full size.
local states = redis.call('MGET', unpack(KEYS))
local expiries, shifts, changed = { unpack(states) }, { unpack(states) }, { unpack(states) }
local status, output, count = OK, { unpack(states) }, 0

-- Reads a decision's operations on the way down, and charges them on the way back, when the verdict is known. They
-- arrive last to first, so they are charged and answered first to last.
local function decide(at, admitted, shadowAdmitted)
  local action, shift, more, key, m, amount, after = read('<BBBHHd', input, at)
  local meter, state = meters[m], states[key]
  local way = meter.way
  if shift > 0 then -- Only the first operation on a key has it.
    local stored = state
    shifts[key] = shift * 31
    state = way.open(stored)
    changed[key], expiries[key] = false, stored and state and state[1] or 0
    if not state then state, changed[key], status = way.open(false), way, REPLACED end
    states[key] = state
  end
  if action >= REFUND then
    local chargedAt, chargedUntil, mark, number
    chargedAt, chargedUntil, mark, number, after = read('<ddid', input, after)
    if way == logs then
      state = logs.change(state, meter, action, amount, chargedAt)
    else
      changeCounter(state, meter, action, amount, chargedUntil, mark, number)
    end
    states[key], changed[key] = state, way
  end

  local level, resetAt, fitsAt, place, time = way.read(state, meter, amount)
  if fitsAt ~= 0 then
    if action == ENFORCE then admitted = false elseif action == SHADOW then shadowAdmitted = false end
  end
  if more == 1 then after, admitted, shadowAdmitted = decide(after, admitted, shadowAdmitted) end

  if admitted and (action == ENFORCE or (action == SHADOW and shadowAdmitted)) then
    level, resetAt = way.charge(state, meter, amount, level, resetAt, place, time)
    changed[key] = way
  elseif action <= SHADOW and level > 0 and way.keep(state, meter, resetAt, place) then
    changed[key] = way
  end
  local n = count
  output[n + 1] = level
  output[n + 2] = resetAt
  output[n + 3] = fitsAt
  count = n + 3
  return after, admitted, shadowAdmitted
end

local inputLength = #input
while cursor <= inputLength do cursor = decide(cursor, true, true) end
local reply = pack('<dB' .. string.rep('d', count), now, status, unpack(output, 1, count))

-- Setting an expiry costs as much as the write. So a key expires on a grid of 8 s, and a write that stays within its
-- step keeps the expiry. Each key's grid is shifted, so that keys do not all expire at once.
local call = redis.call
for key = 1, #KEYS do
  local way = changed[key]
  if way then
    local name, state, given, shift = KEYS[key], states[key], expiries[key], shifts[key]
    local expiry = state[1] > now and state[1] or now
    if given > now and expiry <= given + (shift - given) % 8000 then
      call('SET', name, way.close(state), 'KEEPTTL')
    else
      local life = expiry + (shift - expiry) % 8000 - now + GRACE + keepLonger
      call('SET', name, way.close(state), 'PX', string.format('%d', life))
    end
  end
end
return reply
