-- Logs: sliding windows. The entries stay packed. LogState.java explains how they are merged.
local function makeLogs()
  local logs, sub = { open = 0, read = 0, charge = 0, keep = 0, change = 0, close = 0 }, string.sub
  local ENTRY, FIRST, SIZE, EXACT_ENTRIES, SLICES, MAX_COUNT = '<I6I5', 17, 11, 128, 120, 1099511627775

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
    if not (total >= 0 and total <= MAX_USED and expiry < horizon and time < horizon) then return end
    if time <= now + SMALL_STEP then
      return { expiry, total = total, value = value, first = FIRST, stop = stop, time = time, count = count }
    end
    local step, moved = time - now, { pack('<dd', expiry - time + now, total) }
    for p = FIRST, length, SIZE do
      time, count = read(ENTRY, value, p)
      moved[#moved + 1] = pack(ENTRY, math.max(0, time - step), count)
    end
    return logs.open(table.concat(moved)), true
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
    local period, time, slice = meter.period, state.time, ceil(meter.period / SLICES)
    state.first = p
    if level == 0 then
      state.time, state.count = now, amount
    elseif time >= now
        or (state.stop - p + 1 >= (EXACT_ENTRIES - 1) * SIZE and floor(time / slice) == floor(now / slice)) then
      if amount > MAX_COUNT - state.count then amount = MAX_COUNT - state.count end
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
