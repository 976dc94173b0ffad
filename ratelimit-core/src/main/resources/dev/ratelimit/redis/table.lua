-- Reads pages of a shared table, or replaces one. The keys are the table's stamp, its index and the pages, and the first
-- argument is a new stamp for the table. See RedisTable.java, and docs/storage.md for the values.
local STAMPS_END, INDEX_END = 8 + 8 * 256, 8 + 16 * 256
local NO_STAMP = string.rep('\0', 8)
-- A page outlives its rows a little, so that no rounding of clocks ends one early. The index stays much longer: it
-- tells an instance that has been away that a page was emptied, and not lost.
local PAGE_GRACE, INDEX_GRACE = 10000, 35 * 86400000

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local stamp = redis.call('MGET', KEYS[1])[1] or ''
local index = redis.call('MGET', KEYS[2])[1] or ''
if #index ~= STAMPS_END and #index ~= INDEX_END then index = '' end
local evicted = (stamp == '') ~= (index == '')
index = index .. string.rep('\0', INDEX_END - #index)

local function change(at, bytes)
  index = string.sub(index, 1, at) .. bytes .. string.sub(index, at + #bytes + 1)
end

local function set(key, value, expiry)
  if expiry < 2 ^ 53 then
    redis.call('SET', key, value, 'PX', string.format('%.0f', expiry - now))
  else
    redis.call('SET', key, value)
  end
end

local function saveIndex(rowsEnd)
  local expiry = math.max(rowsEnd + INDEX_GRACE, (struct.unpack('<d', index)))
  change(0, struct.pack('<d', expiry))
  stamp = ARGV[1] .. (#stamp == 16 and string.sub(stamp, 9) or ARGV[1])
  set(KEYS[2], index, expiry)
  set(KEYS[1], stamp, expiry)
end

if ARGV[2] == 'read' then
  local pages = {}
  for key = 3, #KEYS do
    local at = 8 * ARGV[key]
    local rows = redis.call('MGET', KEYS[key])[1]
    if not rows and struct.unpack('<d', index, STAMPS_END + at + 1) > now then
      change(8 + at, NO_STAMP)
      change(STAMPS_END + at, NO_STAMP)
      evicted = true
    end
    pages[key - 2] = rows or ''
  end
  -- The new stamp makes the instances that have a copy look, and store again what is missing.
  if evicted then saveIndex(now) end
  return { now, stamp, string.sub(index, 1, STAMPS_END), unpack(pages) }
end

local CHANGED, STORED, TOO_LATE = 0, 1, 2
local at, expected, pageStamp, rows = 8 * ARGV[3], ARGV[4], ARGV[5], ARGV[8]
local deadline, life = tonumber(ARGV[6]), tonumber(ARGV[7])
-- The sender has reported a failure by now.
if deadline > 0 and now > deadline then return { now, stamp, TOO_LATE } end
if string.sub(index, 8 + at + 1, 8 + at + 8) ~= expected then return { now, stamp, CHANGED } end

local rowsEnd = life < 0 and math.huge or now + life
set(KEYS[3], rows, rowsEnd + PAGE_GRACE)
change(8 + at, pageStamp)
change(STAMPS_END + at, struct.pack('<d', rowsEnd))
saveIndex(rowsEnd)
return { now, stamp, STORED }
