-- Reads the limits and the keys, decides, and writes.
local meters, counters, logs, slots, queues = { 0 }, nil, nil, nil, nil
for m = 1, meterCount do
  local kind, id, size, refill, period
  kind, id, size, refill, period, cursor = read('<Biddd', input, cursor)
  local meter = { way = 0, kind = kind, id = id, size = size, refill = refill, period = period, from = 0, to = 0 }
  if kind == SLIDING_WINDOW then
    logs = logs or makeLogs()
    meter.way = logs
  elseif kind == SLOTS then
    slots = slots or makeSlots()
    meter.way = slots
  else
    counters = counters or makeCounters()
    meter.way = counters
  end
  if kind == QUOTA then
    local a, b, c, d, anchored
    a, b, c, d, anchored, cursor = read('<ddddB', input, cursor)
    if anchored == 1 then meter.anchored = true end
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
local status, output, count = OK, { 0, 0, 0, unpack(states) }, 0

-- When the slowest enforced limit of the decision at hand has room.
local lastTurn

local function open(key, way, shift)
  local stored = states[key]
  local state, moved = way.open(stored)
  shifts[key], changed[key], expiries[key] = shift * 31, moved and way, stored and state and state[1] or 0
  if not state then state, changed[key], status = way.open(false), way, REPLACED end
  states[key] = state
end

-- Reads a decision's operations on the way down, and charges them on the way back, when the verdict is known. They
-- arrive last to first, so they are charged and answered first to last.
local function decide(at, admitted, shadowAdmitted)
  local action, shift, more, key, m, amount, after = read('<BBBHHd', input, at)
  local meter = meters[m]
  local way = meter.way
  if shift > 0 then open(key, way, shift) end -- Only the first operation on a key has it.
  local state = states[key]
  if action == REFUND or action == RESET then
    local chargedAt, chargedUntil
    chargedAt, chargedUntil, after = read('<dd', input, after)
    state = way.change(state, meter, action, amount, chargedAt, chargedUntil)
    states[key], changed[key] = state, way
  elseif action == FORCE then
    local level, resetAt, _, place, time = way.read(state, meter, 0)
    way.charge(state, meter, amount, level, resetAt, place, time)
    changed[key] = way
  end

  local level, resetAt, fitsAt, place, time = way.read(state, meter, action > PEEK and 0 or amount)
  local queue, ticket, patience, headStart
  if more > 1 then -- A ticket follows.
    queues = queues or makeQueues()
    shift, queue, ticket, patience, headStart, after = read('<BHddd', input, after)
    if shift > 0 then open(queue, queues, shift) end
    more = more - 2
    if action <= PEEK then fitsAt = queues.turn(states[queue], ticket - headStart, state, meter, amount) end
  end
  if action > PEEK then
    fitsAt = 0
  elseif fitsAt ~= 0 then
    if action == ENFORCE then
      admitted = false
      if fitsAt > lastTurn then lastTurn = fitsAt end
    elseif action == SHADOW then
      shadowAdmitted = false
    end
  end
  if more == 1 then after, admitted, shadowAdmitted = decide(after, admitted, shadowAdmitted) end

  if admitted and amount > 0 and (action == ENFORCE or (action == SHADOW and shadowAdmitted)) then
    level, resetAt = way.charge(state, meter, amount, level, resetAt, place, time)
    changed[key] = way
  elseif action <= SHADOW and level > 0 and way.keep(state, meter, level, resetAt, place, time) then
    changed[key] = way
  end
  if ticket and action ~= PEEK then
    if action == QUEUE then fitsAt, level = queues.turn(states[queue], ticket - headStart, state, meter, amount) end
    local waits = action == QUEUE or (action == ENFORCE and fitsAt ~= 0 and fitsAt == lastTurn)
    if queues.update(states[queue], ticket, patience, way == slots and 1 or amount, fitsAt, waits) then
      changed[queue] = queues
    end
  end
  local n = count
  output[n + 1] = level
  output[n + 2] = resetAt
  output[n + 3] = fitsAt
  count = n + 3
  return after, admitted, shadowAdmitted
end

local inputLength = #input
while cursor <= inputLength do
  lastTurn = 0
  cursor = decide(cursor, true, true)
end
local reply = pack('<dB' .. string.rep('d', count), now, status, unpack(output, 1, count))

-- Setting an expiry costs as much as the write. So a key expires on a grid of 8 s, and a write that stays within its
-- step keeps the expiry. Each key's grid is shifted, so that keys do not all expire at once.
local call = redis.call
for key = 1, #KEYS do
  local way = changed[key]
  if way then
    local name, state, given, shift = KEYS[key], states[key], expiries[key], shifts[key]
    local expiry = state[1] > now and state[1] or now
    if given > now and expiry <= given + (shift - given) % GRID then
      if way ~= logs or not way.patch(state, name) then call('SET', name, way.close(state), 'KEEPTTL') end
    else
      local life = expiry + (shift - expiry) % GRID - now + GRACE + keepLonger
      call('SET', name, way.close(state), 'PX', string.format('%d', life))
    end
  end
end
return reply
