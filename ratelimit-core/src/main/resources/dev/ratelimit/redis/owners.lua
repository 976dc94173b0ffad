-- Claims policy names for an application. Each key but the first is a name's record. Returns for each the other
-- application that has it, or an empty text. See PolicyOwners.java.
local application, life, allOrNone = ARGV[1], ARGV[2], ARGV[3] == 'true'
local others, clash = {}, false
for key = 2, #KEYS do
  local owner = redis.call('MGET', KEYS[key])[1]
  others[key - 1] = owner and owner ~= application and string.sub(owner, 1, 200) or ''
  clash = clash or others[key - 1] ~= ''
end
if not (clash and allOrNone) then
  for key = 2, #KEYS do
    if others[key - 1] == '' then redis.call('SET', KEYS[key], application, 'PX', life) end
  end
end
return others
