-- Reads pages of a shared table, or replaces one. The keys are the table's stamp, its index and the pages. See
-- RedisTable.java, and docs/storage.md for the values.
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local index = redis.call('MGET', KEYS[2])[1]
if not index or #index ~= 8 + 8 * 256 then index = string.rep('\0', 8 + 8 * 256) end

if #ARGV == 0 then
  local reply = { now, redis.call('MGET', KEYS[1])[1] or '', index }
  for key = 3, #KEYS do reply[key + 1] = redis.call('MGET', KEYS[key])[1] or '' end
  return reply
end

local CHANGED, STORED, TOO_LATE = 0, 1, 2
local expected, pageStamp, tableStamp, rows = ARGV[1], ARGV[2], ARGV[3], ARGV[7]
local at, deadline, life = 8 + 8 * ARGV[4], tonumber(ARGV[5]), tonumber(ARGV[6])
-- The sender has reported a failure by now.
if deadline > 0 and now > deadline then return { now, TOO_LATE } end
if string.sub(index, at + 1, at + 8) ~= expected then return { now, CHANGED } end

local function set(key, value, expiry)
  if expiry < 2 ^ 53 then
    redis.call('SET', key, value, 'PX', string.format('%.0f', expiry - now))
  else
    redis.call('SET', key, value)
  end
end

-- A page outlives its rows a little, so that no rounding of clocks ends one early. The index stays much longer: it
-- tells an instance that has been away that a page was emptied, and not lost.
local pageExpiry = life < 0 and math.huge or now + life + 10000
local indexExpiry = pageExpiry + 35 * 86400000
local earlier = struct.unpack('<d', index)
if earlier > indexExpiry then indexExpiry = earlier end
set(KEYS[3], rows, pageExpiry)
set(KEYS[2], struct.pack('<d', indexExpiry) .. string.sub(index, 9, at) .. pageStamp .. string.sub(index, at + 9), indexExpiry)
set(KEYS[1], tableStamp, indexExpiry)
return { now, STORED }
