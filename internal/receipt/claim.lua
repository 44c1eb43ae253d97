-- The first part of the script that runs a write under a receipt. It ends the script unless the
-- write is to run now. The reply is what the receipt holds, an error if nothing was done, or
-- the list that reject makes.
--
-- KEYS are those of the write, its receipt, and a receipt to delete or else the same again.
-- ARGV is a lone command, or what follows the keys of a lone script. In a transaction it is each
-- command as its traits, its length and its arguments. script.go puts the other inputs in front,
-- and body.go leaves out each section from #if to #end whose part the call does not need.
-- Without keys it does nothing, which loads it.
if #KEYS == 0 then return end
local try, find = redis.pcall, string.find
local receipt, spent = KEYS[#KEYS - 1], KEYS[#KEYS]
local unreadable = stamp .. '?'
local bar, isBarred, full = '!', false, false

-- The claim comes first, so that whatever would refuse the receipt refuses the write. Only
-- maxmemory does not: that lets the receipt through if it has let the write through.
local claim = try('set', receipt, unreadable, 'nx', 'px', life)
if not claim or claim.err then
	if claim then
		full = find(claim.err, 'OOM command', 1, true)
		if not full then return claim end
	end
	local kept = try('get', receipt)
	if type(kept) == 'table' then return kept end
	if kept and string.sub(kept, 1, 1) ~= '!' then
		-- WAIT is about the last write of its connection.
		if waits then redis.call('pexpire', receipt, string.format('%.0f', redis.call('pttl', receipt))) end
		return kept
	end
	isBarred = kept and find(kept, attempt, 1, true)
	if isBarred and not inquires then return kept end
	if full and needsRoom then return claim end
	if kept and not inquires then
		-- The receipt takes the place of another attempt's bar, and has to last as long.
		life = tonumber(life) > BAR_LIFE and life or 'BAR_LIFE'
		if not full then try('set', receipt, unreadable, 'px', life) end
	end
	bar = kept or bar
end

--#if script
-- explain words a script's failure as the server does.
local function explain(failure)
	local place
	for level = 3, 5 do
		local _, found = pcall(error, '', level)
		place = place or string.match(found or '', '^(.+:%d+): ')
	end
	place = place or 'user_script:0'
	local text = type(failure) == 'table' and failure.err
	if type(text) ~= 'string' and type(text) ~= 'number' then text = nil end
	if not redis.acl_check_cmd then -- before Redis 7
		text = string.match(text or tostring(failure), '^(.-)[\r\n]*$')
		return {err = string.format('ERR Error running script (call to f_%s): @%s: ', scriptHash, place) .. text}
	end
	text = text or (type(failure) == 'table' and 'ERR unknown error') or 'ERR ' .. tostring(failure)
	local omitsHash = redis.VALKEY_VERSION == '9.1.0' -- as that release does for a plain script
	return {err = text .. string.format(' script: %son @%s.', omitsHash and '' or scriptHash .. ', ', place)}
end
--#end

-- A lone write runs here, since most have an integer for a reply, and need none of what follows.
local first
if isSimple then
	first = try(unpack(ARGV))
--#if script
elseif embedded then
	KEYS[#KEYS] = nil
	KEYS[#KEYS] = nil
	first = select(2, xpcall(embedded, explain))
	if redis.set_repl then pcall(redis.set_repl, redis.REPL_ALL) end
--#end
end
if type(first) == 'number' and first >= 0 and first < 9007199254740992 and first % 1 == 0 and stamp == '' and not full then
	-- Some servers write a larger number with an exponent, and a negative zero with its sign.
	local digits = first < 1e7 and math.abs(first) or string.format('%.0f', first)
	-- A script may have left the database of its claim, which XX shows.
	local isKept
	if embedded then isKept = try('set', receipt, digits, 'xx', 'px', life) else isKept = try('set', receipt, digits, 'keepttl') end
	if isKept then
		if spent ~= receipt then try('del', spent) end
		return first
	end
end

-- A full server takes any write of a script that has made one, and DEL is always allowed.
local function keep(value, ms)
	if full or spent ~= receipt then try('del', spent) end
	return try('set', receipt, value, 'px', ms)
end

--#if inquiry
if not isBarred then
	local stored = keep(bar .. attempt, BAR_LIFE)
	if stored.err then return stored end
end
-- That there was no receipt proves nothing if the server may have evicted it.
local function info(section, name)
	local _, text = pcall(try, 'info', section)
	return type(text) == 'string' and string.match(text, '\n' .. name .. ':(%S+)') or '0'
end
local policy = info('memory', 'maxmemory_policy')
if policy == 'noeviction' or policy == '0' then return '!' end
-- A promoted replica has not counted its master's evictions, but has been about as full.
local limit = tonumber(info('memory', 'maxmemory'))
local hasBeenFull = limit > 0 and tonumber(info('memory', 'used_memory_peak')) > limit / 2
local mayHaveEvicted = hasBeenFull or info('stats', 'evicted_keys') ~= '0'
return mayHaveEvicted and EVICTED or '!'
--#end
