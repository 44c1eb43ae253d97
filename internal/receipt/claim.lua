-- The first part of the script that runs a write under a receipt. It ends the script unless the
-- write is to run now. The reply is what the receipt holds, an error if nothing was done, or
-- the list that reject makes.
--
-- KEYS are those of the write, its receipt, and a receipt to delete or else the same again.
-- ARGV is the receipt's life, the stamp, the attempt's ID and the modes. Each command
-- follows as its traits, its length and its arguments. wrap.go names the modes and the traits.
local try, find = redis.pcall, string.find
local receipt, spent = KEYS[#KEYS - 1], KEYS[#KEYS]
local life, stamp, attempt, modes = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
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
		if find(modes, 'w', 1, true) then redis.call('pexpire', receipt, redis.call('pttl', receipt)) end
		return kept
	end
	if kept and find(kept, attempt, 1, true) then return kept end
	if full and find(modes, 'r', 1, true) then return claim end
	if kept and not full then try('set', receipt, unreadable, 'px', life) end
	bar = kept or bar
end

-- A full server takes any write of a script that has made one, and DEL is always allowed.
local function keep(value, ms)
	if full or spent ~= receipt then try('del', spent) end
	return try('set', receipt, value, 'px', ms)
end

-- Lua's numbers hold the integers below this exactly.
local exact = 9007199254740992

-- Most writes are one command with an integer for a reply. They need none of what follows.
local first
if ARGV[5] == 'k' or ARGV[5] == '' then
	if not find(modes, 't', 1, true) then
		first = {try(unpack(ARGV, 7))}
		local reply = first[1]
		if type(reply) == 'number' and reply < 2147483648 and reply > -2147483648 then
			local value = string.format('%s:%d\r\n', stamp, reply)
			keep(value, life)
			return value
		end
	end
end

local function has(letters, letter) return find(letters, letter, 1, true) end

if has(modes, 'i') then
	local stored = keep(bar .. attempt, BAR_LIFE)
	if stored.err then return stored end
	return bar .. attempt
end
