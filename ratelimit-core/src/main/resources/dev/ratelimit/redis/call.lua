-- Checks and charges the decisions of one call. It reads the time once and each key once, and writes only at the
-- end, since Redis does not roll back a script that fails. ScriptCall.java writes the input and reads the output;
-- docs/storage.md describes the stored values. Every number is whole and below 2^53, but for a bucket's stored usage.
--
-- Redis runs all of this text for each call, so functions that few calls need are made only when one does.
-- Script.java writes constants out where they are used: declare them in capitals, as literals, on a line of their own.

local pack, read, floor, ceil = struct.pack, struct.unpack, math.floor, math.ceil

local BUCKET, FIXED_WINDOW, QUOTA, SLIDING_WINDOW, SLOTS, PAUSE = 1, 2, 3, 4, 5, 6
local ENFORCE, SHADOW, PEEK, REFUND, RESET, FORCE, QUEUE = 1, 2, 3, 4, 5, 6, 7 -- 8 leaves a queue
local OK, REPLACED, WRONG_PERIODS, TOO_LATE, NO_WITNESS = 0, 1, 2, 3, 4
local GRACE = 1000 -- Values outlive their usage a little, so that no rounding of clocks ends one early.
local GRID = 8000 -- And by up to this much more; see the end of decide.lua.
local SMALL_STEP = 10000 -- See UsageState.java, for this and for the rules that both stores share.
local MAX_USED = 1e15

local input = ARGV[1]
local now, deadline, witnessed, meterCount, cursor = read('<ddBH', input)
local keepLonger = 0
if now == 0 then
  local time = redis.call('TIME')
  now = time[1] * 1000 + floor(time[2] / 1000)
else
  keepLonger = 3600000 -- A test's clock may stand still while Redis's runs.
end
-- The sender has stopped waiting, and has decided by itself.
if deadline > 0 and now > deadline then return pack('<dB', now, TOO_LATE) end
-- The keys were all on one server, along with the last one, and a proxy has sent the call to another.
if witnessed == 1 and not redis.call('MGET', table.remove(KEYS))[1] then return pack('<dB', now, NO_WITNESS) end
local horizon = now + 11 * 366 * 86400000 -- No limit keeps usage for longer.
