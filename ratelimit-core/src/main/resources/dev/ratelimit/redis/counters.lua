-- A way of storing has these functions. They work on a state: a table whose first element is the latest expiry in it.
--   open(value)                      the state, or nothing if the value is damaged; an empty state for false. A second
--                                    result tells that it was moved back with the clock, and must be written
--   read(state, meter, amount)       the level, the reset time, when the amount fits (0 for now), and two hints
--   charge(state, meter, amount, level, resetAt, hint, hint)    the new level and reset time
--   keep(state, meter, level, resetAt, hint, hint)    after a refusal, stores a new end; tells whether there was one
--   change(state, meter, action, amount, chargedAt, chargedUntil)    refunds or resets; returns the new state
--   close(state)                     the value
--   patch(state, name)               logs only: writes in place, if it can; tells whether it has

-- Counters: buckets, fixed windows, quotas and pauses. The state's second element is its last index, and runs of id, expiry,
-- time and used follow. It keeps the counters that this call knows nothing of.
local function makeCounters()
  local counters = { open = 0, read = 0, charge = 0, keep = 0, change = 0, close = 0 } -- Of full size, which is faster.
  local MAX_REFILL = 315446400000 -- Ten years and a day.

  function counters.open(value)
    if not value then return { 0, 2, 0, 0, 0, 0 } end
    local length = #value
    local state, last = length == 28 and { 0, 2, 0, 0, 0, 0 } or { 0, 2, 0, 0, 0, 0, 0, 0, 0, 0 }, 2
    if length ~= 28 and (length % 28 ~= 0 or length > 28 * 1900) then return end
    for p = 1, length, 28 do
      local id, expiry, time, used = read('<iddd', value, p)
      if not (used >= 0 and used <= MAX_USED and expiry < horizon and time >= 0 and time < horizon) then return end
      if expiry + GRACE >= now then
        state[last + 1], state[last + 2], state[last + 3], state[last + 4] = id, expiry, time, used
        last = last + 4
        if expiry > state[1] then state[1] = expiry end
      end
    end
    state[2] = last
    return state
  end

  -- Release 0.1.0 leaves a counter as it is until its time has come. So a bucket in debt has the time when the debt is paid,
  -- and the usage that is left then; and a quota with a billing anchor has the end of its period. Each has a companion: a
  -- second counter that ends at that time, and holds the true time and the debt.
  local function findCompanion(state, id)
    for i = 3, state[2], 4 do
      if state[i] == -1 - id then return i end
    end
  end

  local function postdate(state, meter, time, later, debt)
    counters.charge(state, { kind = QUOTA, id = -1 - meter.id }, debt, 0, later, findCompanion(state, meter.id), time)
    return later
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
    if expiry <= now then return 0, kind == QUOTA and meter.to or now, 0, p, now end
    local debt, steppedBack = 0, false
    if time > now then
      local companion = findCompanion(state, id)
      if companion and state[companion + 1] == time then time, debt = state[companion + 2], state[companion + 3] end
      steppedBack = time > now + SMALL_STEP
    end
    if kind == BUCKET then
      local size, refill = meter.size, meter.refill
      if used > size and not unclamped then used = size end
      local level = used * period + 2 ^ 52 - 2 ^ 52 -- Rounds, at a fraction of the cost of a call.
      if debt > 0 then
        level = math.min(level + (debt * period + 2 ^ 52 - 2 ^ 52), size * period + MAX_USED, refill * MAX_REFILL)
      end
      if steppedBack then time = now end
      if time < now then
        level, time = level - (now - time) * refill, now
        if level < 0 then level = 0 end
      end
      local excess, drain = level + (amount - size) * period, level / refill
      local whole = drain + 2 ^ 52 - 2 ^ 52
      return level, time + (whole < drain and whole + 1 or whole), excess > 0 and time + ceil(excess / refill) or 0, p, time
    end
    local resetAt = expiry
    if kind == QUOTA then -- CountState.java explains the cases.
      local from, to = meter.from, meter.to
      if steppedBack or expiry - time > 1.15 * (to - from) then
        if time < from then return 0, to, 0, p, now end
        resetAt = to
      elseif time >= from and to > expiry then
        resetAt = to
      end
      if steppedBack or (time >= from and time < now) then time = now end
    else
      if kind == PAUSE then period = expiry - time end
      if steppedBack then time = now end
      resetAt = time + period
      if resetAt <= now then return 0, now, 0, p, now end
      if kind == PAUSE then return used, resetAt, resetAt, p, time end
    end
    return used, resetAt, used + amount > meter.size and resetAt or 0, p, time
  end

  -- What a bucket holds above the ceiling, which is by default its size, is debt.
  function counters.charge(state, meter, amount, level, resetAt, p, time, ceiling)
    local kind, used = meter.kind, level + amount
    if kind == BUCKET then
      local period, refill = meter.period, meter.refill
      local full = meter.size * period
      level = level + amount * period
      if level > full then level = math.min(level, full + MAX_USED, refill * MAX_REFILL) end
      local drain = level / refill
      local whole = drain + 2 ^ 52 - 2 ^ 52
      resetAt, used = time + (whole < drain and whole + 1 or whole), level / period
      if level > (ceiling or full) then
        local paidIn = ceil((level - (ceiling or full)) / refill)
        local left = math.max(0, level - paidIn * refill)
        time, used = postdate(state, meter, time, time + paidIn, (level - left) / period), left / period
      elseif p and state[p + 2] >= now and state[2] > 6 then
        local companion = findCompanion(state, meter.id)
        if companion then state[companion + 1] = 0 end
      end
    elseif kind == PAUSE then
      level, used, resetAt, time = 1, 1, math.max(resetAt, now + amount), now
    else
      if used > MAX_USED then used = MAX_USED end
      level = used
      if kind == FIXED_WINDOW then
        resetAt = time + meter.period
      elseif meter.anchored then
        time = postdate(state, meter, time, resetAt, 0)
      end
    end
    if not p then
      p = state[2] + 1
      state[p], state[2] = meter.id, p + 3
    end
    state[p + 1], state[p + 2], state[p + 3] = resetAt, time, used
    if resetAt > state[1] then state[1] = resetAt end
    return level, resetAt
  end

  function counters.keep(state, meter, level, resetAt, p, time)
    if resetAt ~= state[p + 1] and (meter.kind == QUOTA or state[p + 2] > now) then -- Its time may change too.
      counters.charge(state, meter, 0, level, resetAt, p, time)
    elseif resetAt > state[p + 1] then
      state[p + 1] = resetAt
      if resetAt > state[1] then state[1] = resetAt end
    else
      return false
    end
    return true
  end

  function counters.close(state)
    local last = state[2]
    if last == 6 then return pack('<iddd', state[3], state[4], state[5], state[6]) end
    return pack('<' .. string.rep('iddd', (last - 2) / 4), unpack(state, 3, last))
  end

  function counters.change(state, meter, action, amount, _, chargedUntil)
    local level, resetAt, _, p, time = counters.read(state, meter, 0, true)
    if action == RESET then
      if p then state[p + 1] = 0 end
    elseif meter.kind == BUCKET then
      if p and state[p + 1] > now and chargedUntil > time then
        -- What has refilled since the charge was given back already. What is above a lowered burst does not become debt.
        local back = math.min(amount * meter.period, (chargedUntil - time) * meter.refill)
        local ceiling = math.max(meter.size * meter.period, state[p + 3] * meter.period + 2 ^ 52 - 2 ^ 52)
        counters.charge(state, meter, 0, math.max(0, level - back), resetAt, p, time, ceiling)
      end
    elseif level > 0 and (resetAt == chargedUntil or (meter.kind == QUOTA and chargedUntil > now and chargedUntil < resetAt)) then
      state[p + 3] = math.max(0, level - amount)
      if state[p + 3] == 0 then state[p + 1] = 0 end -- A window opens with the first request that counts.
    end
    return state
  end

  return counters
end

