-- Adds quota usage that an instance admitted during an outage. The instance's mark is a counter that holds the number of
-- its last write-back, so that one whose reply was lost can be sent again.
local function writeBack(state, meter, amount, chargedUntil, mark, number)
  local level, resetAt, _, p, time = counters.read(state, meter, 0, true)
  local marks = { kind = QUOTA, id = mark, size = 0, from = 0, to = chargedUntil }
  local lastNumber, _, _, markPlace = counters.read(state, marks, 0)
  if chargedUntil >= resetAt and number > lastNumber then
    counters.charge(state, meter, math.max(amount, -level), level, resetAt, p, time)
    counters.charge(state, marks, number, 0, chargedUntil, markPlace, now)
  end
end
