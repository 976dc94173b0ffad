-- Checks and charges the decisions of one call. It reads the time once and each key once, and writes only at the
-- end, since Redis does not roll back a script that fails. ScriptCall.java writes the input and reads the output;
-- docs/storage.md describes the stored values. Every number is whole and below 2^53, but for a bucket's stored usage.

local pack, read, sub, format = struct.pack, struct.unpack, string.sub, string.format
local floor, ceil = math.floor, math.ceil

local BUCKET, FIXED_WINDOW, QUOTA, SLIDING_WINDOW = 1, 2, 3, 4
local ENFORCE, SHADOW, REFUND, RESET, WRITE_BACK = 1, 2, 4, 5, 6 -- 3 only reads
local OK, REPLACED, WRONG_PERIODS = 0, 1, 2

local COUNTERS, COUNTER, COUNTER_SIZE = '\193', '<I5I6I6d', 25 -- then: id, expiry, time, used
local LOG, LOG_HEAD, LOG_ENTRY, LOG_FIRST, ENTRY_SIZE = '\194', '<c1I6I6', '<I6I5', 14, 11 -- expiry, total; time, count
local EXACT_ENTRIES, SLOTS = 128, 120

local input = ARGV[1]
local now, meterCount, cursor = read('<I6H', input)
-- Values outlive their usage a little, so that no rounding of clocks ends one early.
local GRACE, keepLonger = 1000, 0
if now == 0 then
  local time = redis.call('TIME')
  now = time[1] * 1000 + floor(time[2] / 1000)
else
  keepLonger = 3600000 -- A test's clock may stand still while Redis's runs.
end
local horizon = now + 11 * 366 * 86400000 -- No limit keeps usage for longer.

local meters = {}
for m = 1, meterCount do
  local kind, id, size, refill, period
  kind, id, size, refill, period, cursor = read('<BI5ddd', input, cursor)
  local meter = { kind = kind, id = id, size = size, refill = refill, period = period, from = 0, to = 0 }
  if kind == QUOTA then
    local a, b, c, d
    a, b, c, d, cursor = read('<I6I6I6I6', input, cursor)
    if now < a or now >= d then
      return pack('<I6B', now, WRONG_PERIODS)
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

-- By key: the value, the latest expiry in it (set once it is checked), and whether it must be written.
local values, expiries, changed = redis.call('MGET', unpack(KEYS)), {}, {}
local status = OK

-- Returns a stored value without its dead counters, and its expiry; or nothing if it is damaged.
local function checkCounters(value)
  local length = #value
  if length % COUNTER_SIZE ~= 1 or length > 65536 or sub(value, 1, 1) ~= COUNTERS then return end
  local latest = 0
  for p = length - COUNTER_SIZE + 1, 2, -COUNTER_SIZE do
    local _, expiry, time, used = read(COUNTER, value, p)
    if not (used >= 0 and used <= 1e15 and expiry < horizon and time < horizon) then return end
    if expiry + GRACE < now then
      value = sub(value, 1, p - 1) .. sub(value, p + COUNTER_SIZE)
    elseif expiry > latest then
      latest = expiry
    end
  end
  return value, latest
end

local function checkLog(value)
  local length = #value
  if length < LOG_FIRST - 1 or (length - LOG_FIRST + 1) % ENTRY_SIZE ~= 0 or length > 65536 then return end
  local tag, expiry = read(LOG_HEAD, value)
  if tag ~= LOG or expiry >= horizon then return end
  if length > LOG_FIRST and read(LOG_ENTRY, value, length - ENTRY_SIZE + 1) >= horizon then return end
  return value, expiry
end

local function storeLog(key, expiry, total, entries)
  values[key], expiries[key], changed[key] = pack(LOG_HEAD, LOG, expiry, total) .. entries, expiry, true
end

local function load(key, meter)
  local stored, isLog = values[key], meter.kind == SLIDING_WINDOW
  local value, expiry
  if stored then
    if isLog then value, expiry = checkLog(stored) else value, expiry = checkCounters(stored) end
    if not value then status, changed[key] = REPLACED, true end
  end
  values[key], expiries[key] = value or (isLog and pack(LOG_HEAD, LOG, 0, 0) or COUNTERS), expiry or 0
end

-- Counters: buckets, fixed windows and quotas. A value keeps the counters that this call knows nothing of.

local function findCounter(key, id)
  local value = values[key]
  for p = 2, #value, COUNTER_SIZE do
    local found, expiry, time, used = read(COUNTER, value, p)
    if found == id then return p, expiry, time, used end
  end
  return false, 0, 0, 0
end

local function storeCounter(key, p, id, expiry, time, used)
  local value, counter = values[key], pack(COUNTER, id, expiry, time, used)
  if not p then
    value = value .. counter
  elseif #value == COUNTER_SIZE + 1 then
    value = COUNTERS .. counter
  else
    value = sub(value, 1, p - 1) .. counter .. sub(value, p + COUNTER_SIZE)
  end
  values[key], changed[key] = value, true
  if expiry > expiries[key] then expiries[key] = expiry end
end

-- Returns the level, the reset time, when the amount fits (0 for now), the counter's place, and its time if charged.
local function readCounter(key, meter, amount, unclamped)
  local p, expiry, time, used = findCounter(key, meter.id)
  local kind, period = meter.kind, meter.period
  if kind == BUCKET then
    if expiry <= now then return 0, now, 0, p, now end
    local size, refill = meter.size, meter.refill
    if used > size and not unclamped then used = size end
    local level = floor(used * period + 0.5)
    if time < now then
      level, time = level - (now - time) * refill, now
      if level < 0 then level = 0 end
    end
    local excess = level + (amount - size) * period
    return level, time + ceil(level / refill), excess > 0 and time + ceil(excess / refill) or 0, p, time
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

local function chargeCounter(key, meter, amount, level, resetAt, p, time)
  local kind, period = meter.kind, meter.period
  if kind == BUCKET then
    level = level + amount * period
    resetAt = time + ceil(level / meter.refill)
    storeCounter(key, p, meter.id, resetAt, time, level / period)
  else
    level = level + amount
    if kind == FIXED_WINDOW then resetAt = time + period end
    storeCounter(key, p, meter.id, resetAt, time, level)
  end
  return level, resetAt
end

local function refundCounter(key, meter, amount, chargedUntil)
  local level, resetAt, _, p, time = readCounter(key, meter, 0, true)
  local _, expiry, storedTime = findCounter(key, meter.id)
  if expiry <= now then return end
  if meter.kind ~= BUCKET then
    if level > 0 and resetAt == chargedUntil then
      level = math.max(0, level - amount)
      storeCounter(key, p, meter.id, level > 0 and expiry or 0, storedTime, level)
    end
  elseif chargedUntil > time then
    -- What has refilled since the charge was given back already.
    local back = math.min(amount * meter.period, (chargedUntil - time) * meter.refill)
    chargeCounter(key, meter, 0, math.max(0, level - back), resetAt, p, time)
  end
end

-- Adds quota usage that a node admitted during an outage. The node's mark holds the number of its last write-back,
-- so that one whose reply was lost can be sent again.
local function writeBack(key, meter, amount, periodEnd, mark, number)
  local level, resetAt, _, p, time = readCounter(key, meter, 0)
  local markPlace, _, _, lastNumber = findCounter(key, mark)
  if periodEnd >= resetAt and number > lastNumber then
    level = math.max(0, level + amount)
    storeCounter(key, p, meter.id, level > 0 and resetAt or 0, time, level)
    storeCounter(key, markPlace, mark, periodEnd, now, number)
  end
end

-- Logs: sliding windows. LogTally.java explains how entries are merged.

-- Returns the level, the reset time, when the amount fits (0 for now), and the place of the oldest live entry.
local function readLog(key, meter, amount)
  local value, period = values[key], meter.period
  local _, expiry, level, p = read(LOG_HEAD, value)
  local length = #value
  while expiry > now and p < length do
    local time, count, after = read(LOG_ENTRY, value, p)
    if time + period > now then
      if level < count then level = count end -- Only a damaged total can be less.
      local resetAt, excess = time + period, level + amount - meter.size
      if excess <= 0 then return level, resetAt, 0, p end
      while excess > count and after < length do
        excess = excess - count
        time, count, after = read(LOG_ENTRY, value, after)
      end
      return level, resetAt, math.max(resetAt, time + period), p
    end
    level, p = level - count, after
  end
  return 0, now, 0, length + 1
end

local function chargeLog(key, meter, amount, level, resetAt, p)
  local value, period, time, count = values[key], meter.period, now, amount
  local stop = #value
  if p < stop then
    local lastTime, lastCount = read(LOG_ENTRY, value, stop - ENTRY_SIZE + 1)
    local slot = ceil(period / SLOTS)
    if lastTime >= now
        or (stop - p + 1 >= EXACT_ENTRIES * ENTRY_SIZE and floor(lastTime / slot) == floor(now / slot)) then
      if lastTime > now then time = lastTime end
      count, stop = count + lastCount, stop - ENTRY_SIZE
    end
  else
    resetAt = now + period
  end
  level = level + amount
  values[key] = pack(LOG_HEAD, LOG, time + period, level) .. sub(value, p, stop) .. pack(LOG_ENTRY, time, count)
  expiries[key], changed[key] = time + period, true
  return level, resetAt
end

local function refundLog(key, meter, amount, chargedAt)
  if now >= chargedAt + meter.period then return end
  local value = values[key]
  local _, expiry, total = read(LOG_HEAD, value)
  local place, time, count
  for p = #value - ENTRY_SIZE + 1, LOG_FIRST, -ENTRY_SIZE do
    local entryTime, entryCount = read(LOG_ENTRY, value, p)
    if entryTime < chargedAt then break end
    place, time, count = p, entryTime, entryCount
  end
  if place and expiry > now then
    local back = math.min(amount, count, total)
    local rest = count > back and pack(LOG_ENTRY, time, count - back) or ''
    storeLog(key, expiry, total - back, sub(value, LOG_FIRST, place - 1) .. rest .. sub(value, place + ENTRY_SIZE))
  end
end

-- Slower numbers than those of the last charge need the usage for longer.
local function keep(key, meter, resetAt)
  if meter.kind == SLIDING_WINDOW then
    local value = values[key]
    local _, expiry, total = read(LOG_HEAD, value)
    local needed = read(LOG_ENTRY, value, #value - ENTRY_SIZE + 1) + meter.period
    if needed > expiry then storeLog(key, needed, total, sub(value, LOG_FIRST)) end
  else
    local p, expiry, time, used = findCounter(key, meter.id)
    if resetAt > expiry then storeCounter(key, p, meter.id, resetAt, time, used) end
  end
end

-- Applies what depends on no other operation.
local function change(action, key, meter, amount)
  local isLog = meter.kind == SLIDING_WINDOW
  if action == REFUND then
    local chargedAt, chargedUntil
    chargedAt, chargedUntil, cursor = read('<I6I6', input, cursor)
    if isLog then refundLog(key, meter, amount, chargedAt) else refundCounter(key, meter, amount, chargedUntil) end
  elseif action == WRITE_BACK then
    local periodEnd, mark, number
    periodEnd, mark, number, cursor = read('<I6I5d', input, cursor)
    writeBack(key, meter, amount, periodEnd, mark, number)
  elseif action == RESET and isLog then
    storeLog(key, 0, 0, '')
  else
    storeCounter(key, findCounter(key, meter.id), meter.id, 0, 0, 0)
  end
end

local output, written = { false }, 1
local pending, count, admitted, shadowAdmitted = {}, 0, true, true
local inputLength = #input
while cursor <= inputLength do
  local action, isLast, key, m, amount
  action, isLast, key, m, amount, cursor = read('<BBHHd', input, cursor)
  local meter = meters[m]
  if not expiries[key] then load(key, meter) end
  if action >= REFUND then change(action, key, meter, amount) end

  local level, resetAt, fitsAt, p, time
  if meter.kind == SLIDING_WINDOW then
    level, resetAt, fitsAt, p = readLog(key, meter, amount)
  else
    level, resetAt, fitsAt, p, time = readCounter(key, meter, amount)
  end
  if fitsAt ~= 0 then
    if action == ENFORCE then admitted = false elseif action == SHADOW then shadowAdmitted = false end
  end

  -- The operations of a decision wait here until its last one is read.
  count = count + 1
  local o = pending[count]
  if o then
    o[1], o[2], o[3], o[4], o[5], o[6], o[7], o[8], o[9] = action, key, meter, amount, level, resetAt, fitsAt, p, time
  else
    pending[count] = { action, key, meter, amount, level, resetAt, fitsAt, p, time }
  end

  if isLast == 1 then
    for i = 1, count do
      o = pending[i]
      action, key, meter, level, resetAt = o[1], o[2], o[3], o[5], o[6]
      if admitted and (action == ENFORCE or (action == SHADOW and shadowAdmitted)) then
        local charge = meter.kind == SLIDING_WINDOW and chargeLog or chargeCounter
        level, resetAt = charge(key, meter, o[4], level, resetAt, o[8], o[9])
      elseif action <= SHADOW and level > 0 then
        keep(key, meter, resetAt)
      end
      written = written + 1
      output[written] = pack('<dI6I6', level, resetAt, o[7])
    end
    count, admitted, shadowAdmitted = 0, true, true
  end
end

for key = 1, #KEYS do
  if changed[key] then
    local life = expiries[key] - now
    if life < 0 then life = 0 end
    redis.call('SET', KEYS[key], values[key], 'PX', format('%d', life + GRACE + keepLonger))
  end
end
output[1] = pack('<I6B', now, status)
return table.concat(output)
