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

local function changeCounter(state, meter, action, amount, chargedUntil)
  local level, resetAt, _, p, time = counters.read(state, meter, 0, true)
  if action == RESET then
    if p then state[p + 1] = 0 end
  elseif level > 0 and meter.kind ~= BUCKET and resetAt == chargedUntil then
    state[p + 3] = math.max(0, level - amount)
    if state[p + 3] == 0 then state[p + 1] = 0 end -- A window opens with the first request that counts.
  elseif p and state[p + 1] > now and meter.kind == BUCKET and chargedUntil > time then
    -- What has refilled since the charge was given back already.
    local back = math.min(amount * meter.period, (chargedUntil - time) * meter.refill)
    counters.charge(state, meter, 0, math.max(0, level - back), resetAt, p, time)
  end
end
