-- Tells whether the last key exists on the server that the first key led to. See Probe.java.
return redis.call('MGET', KEYS[#KEYS])[1] and 1 or 0
