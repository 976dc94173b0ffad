-- Logs: sliding windows. The entries stay packed. LogState.java explains how they are merged.
local function makeLogs()
  local logs, sub = { open = 0, read = 0, charge = 0, keep = 0, change = 0, close = 0, patch = 0 }, string.sub
  local ENTRY, FIRST, SIZE, EXACT_ENTRIES, SLICES, MAX_COUNT = '<I6I5', 17, 11, 128, 120, 1099511627775
  local SLICES_PER_SPAN, SHARE, BUSY_MARK = 15, 128, 0.5
  local LEAST_PATCHED, MOST_BLANKS = 10, 16

  -- The live entries are in `value` from `first` up to `stop`; the newest is apart, as `time` and `count`. Redis has the
  -- entries up to `stored` already; it is false if the value must be written whole.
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
      local mark = expiry % 1
      return { expiry - mark, busy = mark > 0, total = total, value = value, first = FIRST, stop = stop, stored = stop,
        time = time, count = count }
    end
    local step, moved = time - now, { pack('<dd', expiry - time + now, total) }
    for p = FIRST, length, SIZE do
      time, count = read(ENTRY, value, p)
      moved[#moved + 1] = pack(ENTRY, math.max(0, time - step), count)
    end
    local state = logs.open(table.concat(moved))
    if state then state.stored = false end
    return state, true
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

  -- Entries of different slices may be joined up to a count of `most`. Tells whether two were.
  local function add(state, time, count, slice, most)
    local newest, busy, joined = state.time, state.busy, false
    if newest >= time or (busy and newest - newest % slice == time - time % slice) then
      if count > MAX_COUNT - state.count then count = MAX_COUNT - state.count end
      state.time, state.count, state.total = newest > time and newest or time, state.count + count, state.total + count
      return false
    end
    local stop, stored = state.stop, busy and state.stored
    if busy and stop > state.first and state.count < most then
      local span, earlier, earlierCount = slice * SLICES_PER_SPAN, read(ENTRY, state.value, stop - SIZE + 1)
      joined = earlierCount + state.count <= most and earlier - earlier % span == newest - newest % span
      if joined then state.value = sub(state.value, 1, stop - SIZE) .. pack(ENTRY, newest, earlierCount + state.count) end
    end
    -- This call has not changed the newest entry, or its time would be now. So it still follows the others in `value`.
    state.stop, state.stored = joined and stop or stop + SIZE, stored and (joined and stop - SIZE or stop + SIZE)
    state.time, state.count, state.total = time, count, state.total + count
    return joined
  end

  function logs.charge(state, meter, amount, level, resetAt, p)
    local period, size = meter.period, meter.size
    state.first, state.total = p, level
    if level < EXACT_ENTRIES then state.busy = false end
    if level == 0 then
      state.time, state.count, state.total, state[1] = now, amount, amount, now + period
      return amount, now + period
    end
    local slice, most = ceil(period / SLICES), 2 * level > size and 0 or size / SHARE
    if most > MAX_COUNT then most = MAX_COUNT end
    local merges = state.time < now and state.stop - p + 1 >= (EXACT_ENTRIES - 1) * SIZE
    if merges then
      local value = logs.close(state)
      state.busy, state.stored, state.first, state.stop = true, false, 1, 0
      state.time, state.count = read(ENTRY, value, FIRST)
      state.total = state.count
      for q = FIRST + SIZE, #value + 1, SIZE do
        state.value = sub(state.value, 1, state.stop) .. pack(ENTRY, state.time, state.count)
        if q < #value then
          local time, count = read(ENTRY, value, q)
          add(state, time, count, slice, most)
        end
      end
    end
    local joined = add(state, now, amount, slice, most)
    state[1] = state.time + period
    if state.first > state.stop then return state.total, state[1] end
    return state.total, (merges or joined) and read(ENTRY, state.value, state.first) + period or resetAt
  end

  function logs.keep(state, meter)
    if state.time + meter.period <= state[1] then return false end
    state[1] = state.time + meter.period
    return true
  end

  function logs.close(state)
    local newest = state.count > 0 and pack(ENTRY, state.time, state.count) or ''
    return pack('<dd', state.busy and state[1] + BUSY_MARK or state[1], state.total)
      .. sub(state.value, state.first, state.stop) .. newest
  end

  -- Writes only the two ends of a long log, and tells whether it has. Entries that have left the window become zeros,
  -- until there are enough to cut off. A user who may not run SETRANGE has every log written whole.
  local mayPatch
  function logs.patch(state, name)
    local value, first, stored = state.value, state.first, state.stored
    if not stored or stored - first < LEAST_PATCHED * SIZE or first > FIRST + MOST_BLANKS * SIZE then return false end
    if mayPatch == nil then -- Where Redis can be asked, so that its ACL log does not fill.
      local asked, allowed = pcall(redis.acl_check_cmd, 'SETRANGE', name, '0', '')
      mayPatch = allowed or not asked
    end
    local tail = sub(value, stored + 1, state.stop) .. pack(ENTRY, state.time, state.count)
    mayPatch = mayPatch and type(redis.pcall('SETRANGE', name, string.format('%d', stored), tail)) == 'number'
    if not mayPatch then return false end
    local head = pack('<dd', state.busy and state[1] + BUSY_MARK or state[1], state.total)
    if first > FIRST and read(ENTRY, value, first - SIZE) > 0 then head = head .. string.rep('\0', first - FIRST) end
    redis.call('SETRANGE', name, '0', head)
    return true
  end

  function logs.change(state, meter, action, amount, chargedAt)
    if action == RESET then return logs.open(false) end
    if now >= chargedAt + meter.period or state[1] <= now then return state end
    local value = logs.close(state)
    local from = #value + 1
    while from > FIRST and read(ENTRY, value, from - SIZE) >= chargedAt do from = from - SIZE end
    local to, back, rest = from, 0, ''
    while back < amount and to < #value do
      local time, count = read(ENTRY, value, to)
      local taken = math.min(amount - back, count)
      to, back, rest = to + SIZE, back + taken, count > taken and pack(ENTRY, time, count - taken) or ''
    end
    if back == 0 then return state end
    state = logs.open(sub(value, 1, 8) .. pack('<d', math.max(0, state.total - back)) .. sub(value, FIRST, from - 1)
      .. rest .. sub(value, to)) or state
    state.stored = false
    return state
  end

  return logs
end
