-- Slots: concurrency limits. An operation's amount is its slot's holder. The entries stay packed, in the order in which
-- they were taken or last renewed, so those that have ended are at the front.
local function makeSlots()
  local slots, sub = {}, string.sub
  local ENTRY, FIRST, SIZE = '<dI6', 17, 14

  function slots.open(value)
    if not value then return { 0, entries = '' } end
    local length = #value
    if length < FIRST - 1 or length % SIZE ~= (FIRST - 1) % SIZE then return end
    local expiry, written = read('<dd', value)
    if not (expiry < horizon and written >= 0 and written < horizon) then return end
    if written > now + SMALL_STEP then
      local step, moved = written - now, { pack('<dd', expiry - written + now, now) }
      for p = FIRST, length, SIZE do
        local holder, ends = read(ENTRY, value, p)
        moved[#moved + 1] = pack(ENTRY, holder, math.max(0, ends - step))
      end
      return slots.open(table.concat(moved)), true
    end
    local first = FIRST
    while first < length do
      local ends = read('<I6', value, first + 8)
      if ends > now and ends <= expiry then break end
      first = first + SIZE
    end
    return { expiry, entries = sub(value, first) }
  end

  function slots.read(state, meter)
    local held = #state.entries / SIZE
    return held, now, held >= meter.size and now + 1 or 0
  end

  local function release(state, holder)
    local entries, name, p = state.entries, pack('<d', holder), 0
    repeat p = string.find(entries, name, p + 1, true) until not p or p % SIZE == 1
    if p then state.entries = sub(entries, 1, p - 1) .. sub(entries, p + SIZE) end
  end

  function slots.charge(state, meter, holder)
    release(state, holder)
    state.entries = state.entries .. pack(ENTRY, holder, now + meter.period)
    state[1] = math.max(state[1], now + meter.period)
    return #state.entries / SIZE, now
  end

  function slots.keep() return false end

  function slots.close(state) return pack('<dd', state[1], now) .. state.entries end

  function slots.change(state, _, action, holder)
    if action == RESET then state.entries = '' else release(state, holder) end
    return state
  end

  return slots
end

