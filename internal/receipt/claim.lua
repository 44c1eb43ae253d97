-- The first part of the script that runs a write under a receipt. It ends the script unless the
-- write is to run now. The reply is what the receipt holds, an error if nothing was done, or
-- the list that reject makes.
--
-- KEYS are those of the write, its receipt, and a receipt to delete or else the same again.
-- ARGV is a lone command, or what follows the keys of a lone script. In a transaction it is each
-- command as its traits, its length and its arguments. script.go puts the other inputs in front.
local try, find = redis.pcall, string.find
local receipt, spent = KEYS[#KEYS - 1], KEYS[#KEYS]
local unreadable = stamp .. '?'
local bar, full = '!', false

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
		if waits then redis.call('pexpire', receipt, redis.call('pttl', receipt)) end
		return kept
	end
	if kept and find(kept, attempt, 1, true) then return kept end
	if full and needsRoom then return claim end
	if kept and not full then try('set', receipt, unreadable, 'px', life) end
	bar = kept or bar
end

-- Most writes are one command with a small integer for a reply. They need none of what follows.
local first
if isSimple then
	first = try(unpack(ARGV))
	if type(first) == 'number' and first >= 0 and first < 2147483648 and not full then
		try('set', receipt, first, 'keepttl')
		if spent ~= receipt then try('del', spent) end
		return first
	end
end

-- A full server takes any write of a script that has made one, and DEL is always allowed.
local function keep(value, ms)
	if full or spent ~= receipt then try('del', spent) end
	return try('set', receipt, value, 'px', ms)
end

if inquires then
	local stored = keep(bar .. attempt, BAR_LIFE)
	if stored.err then return stored end
	return bar .. attempt
end
