-- Queues: the waiters for one usage, as Ticket.java explains. After the state's expiry come runs of a ticket, its amount
-- and when it lapses, earliest ticket first.
local function makeQueues()
  local queues = {}
  local MAX_QUEUED, TICKET_GRACE, POLLING = 256, 500, -1

  function queues.open(value)
    local state = { 0 }
    if not value then return state end
    if #value % 24 ~= 0 or #value > 24 * MAX_QUEUED then return end
    for p = 1, #value, 24 do
      local ticket, amount, lapse = read('<ddd', value, p)
      if not (ticket >= 0 and amount >= 0 and amount <= MAX_USED and lapse < horizon) then return end
      if lapse > now then
        local n = #state
        state[n + 1], state[n + 2], state[n + 3] = ticket, amount, lapse
        if lapse > state[1] then state[1] = lapse end
      end
    end
    return state
  end

  function queues.close(state) return pack('<' .. string.rep('d', #state - 1), unpack(state, 2)) end

  -- The ticket's place, and the amount that waits before it.
  local function find(queue, ticket)
    local p, last, ahead = 2, #queue, 0
    while p < last and queue[p] < ticket do p, ahead = p + 3, ahead + queue[p + 1] end
    return p, ahead
  end

  -- When an amount fits after those of all earlier tickets, and how much those are. See Meter.earliest.
  function queues.turn(queue, ticket, state, meter, amount)
    local _, ahead = find(queue, ticket)
    local kind, size, period = meter.kind, meter.size, meter.period
    local level, resetAt, fitsAt, _, time = meter.way.read(state, meter, amount)
    if ahead == 0 then return fitsAt, 0 end
    local need = ahead + (kind == SLOTS and 1 or amount)
    if kind == SLIDING_WINDOW then
      local windows = floor((need - 1) / size)
      _, _, fitsAt = meter.way.read(state, meter, need - windows * size)
      return windows == 0 and fitsAt or math.max(fitsAt, now) + windows * period, ahead
    end
    local excess = level + (need - size) * (kind == BUCKET and period or 1)
    if excess <= 0 then return 0, ahead end
    if kind == SLOTS then return now + 1, ahead end
    if kind == BUCKET then return time + math.min(ceil(excess / meter.refill), MAX_USED), ahead end
    if level == 0 and kind == FIXED_WINDOW then resetAt = now + period end
    return resetAt + floor((math.min(level, size) + need - size - 1) / size) * period, ahead
  end

  -- Puts a ticket in if it waits and its turn comes in time, and otherwise takes it out. Tells whether that changed anything.
  function queues.update(queue, ticket, patience, amount, fitsAt, waits)
    local p = find(queue, ticket)
    local present = queue[p] == ticket
    local wait = patience == POLLING and 0 or math.max(0, fitsAt - now)
    if not waits or (wait > patience and patience ~= POLLING) then
      for _ = 1, present and 3 or 0 do table.remove(queue, p) end
      return present
    end
    for _ = 1, present and 0 or 3 do table.insert(queue, p, 0) end
    queue[p], queue[p + 1], queue[p + 2] = ticket, amount, now + wait + TICKET_GRACE
    queue[1] = math.max(queue[1], queue[p + 2])
    for i = #queue, 3 * MAX_QUEUED + 2, -1 do queue[i] = nil end
    return true
  end

  return queues
end

