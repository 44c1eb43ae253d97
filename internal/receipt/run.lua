-- The last part runs the commands, and keeps their replies.
local function has(traits, trait) return find(traits, trait, 1, true) end
local function yes() return true end
local function no() return false end

local protocol = 2
local function speak(version)
	if protocol ~= version then redis.setresp(version) end
	protocol = version
end

--#if step
-- minus subtracts two 64-bit integers, as text.
local function minus(a, b)
	local function halves(text)
		local sign, number = string.match(text, '(%-?)(%d+)')
		local factor = sign == '' and 1 or -1
		return factor * (tonumber(string.sub(number, 1, -10)) or 0), factor * tonumber(string.sub(number, -9))
	end
	local highA, lowA = halves(a)
	local highB, lowB = halves(b)
	local high, low = highA - highB, lowA - lowB
	local sign = high < 0 and -1 or 1
	high, low = sign * high, sign * low
	local carry = math.floor(low / 1e9)
	return string.format('%s%.0f%09d', sign < 0 and '-' or '', high + carry, low - carry * 1e9)
end
--#end

--#if command
-- unrounded returns n or, if Lua has rounded the value of a counter, that as it is stored.
local function unrounded(n, key, name)
	if type(n) ~= 'number' or isExact(n) then return n end
	local text = try('get', key)
	if type(text) ~= 'string' and name then text = try('hget', key, name) end
	return type(text) == 'string' and tonumber(text) == n and {integer = text} or n
end

local function runCommand(traits, from, to)
	local key, twin, before = ARGV[from + 1], nil, nil
	speak(2)
	if has(traits, 'n') then twin = try(unpack(ARGV, from, to)) end
	if has(traits, 'd') then before = try('get', key) or '0' end
	hasBooleans = has(traits, '3') and yes or no
	if hasBooleans() then speak(3) end
	local reply = first
	if not isSimple then reply = try(unpack(ARGV, from, to)) end
	isScripts, mayRound = false, has(traits, 'b')

	local isList = type(reply) == 'table' and not reply.err
	--#if step
	if has(traits, 'd') and isList then
		reply[1] = unrounded(reply[1], key)
		local isRounded = type(reply[2]) == 'number' and not isExact(reply[2])
		if isRounded and type(before) == 'string' then reply[2] = {integer = minus(try('get', key), before)} end
	end
	--#end
	--#if shapes
	if has(traits, 'm') and isList then
		local streams = {}
		for _, stream in ipairs(reply) do streams[stream[1]] = stream[2] end
		reply = {map = streams}
	end
	--#end
	return unrounded(reply, key, ARGV[from + 2]), twin
end
--#end

--#if script
-- A script may have chosen either protocol, and shows which only in the form of a null.
local function scriptHasBooleans()
	local missing
	if full then missing = try('get', receipt) else missing = try('set', receipt, unreadable, 'nx', 'px', life) end
	hasBooleans = missing == nil and yes or no
	return hasBooleans()
end

-- returnToClaim undoes a script's SELECT. No script can ask which database its connection is in,
-- so the claim is looked for in each. If the script has deleted that, it stays where it is, unless
-- its source has a SELECT.
local function returnToClaim(hasSelect)
	try('set', receipt, '', 'nx', 'px', life) -- marks where the script has ended
	local claimed, ended
	for number = 0, database + 4095 do -- miniredis has no last database
		if try('select', number).err then break end
		local found = try('get', receipt)
		if found == unreadable then claimed = number end
		if found == '' then
			ended = number
			try('del', receipt)
		end
	end
	try('select', claimed or (not hasSelect and ended) or database)
	try('set', receipt, unreadable, 'px', life)
end

--#if source
-- runSource runs a script that stands in ARGV as its hash, its source, and the rest of its EVAL.
local function runSource(from, to)
	local count, keys, args = tonumber(ARGV[from + 2]), {}, {}
	for i = 1, count do keys[i] = ARGV[from + 2 + i] end
	for i = from + 3 + count, to do args[#args + 1] = ARGV[i] end
	local script, problem = loadstring('local KEYS, ARGV = ...; ' .. ARGV[from + 1], '@user_script')
	if not script then return {err = 'ERR Error compiling script (new function): ' .. problem} end
	scriptHash = ARGV[from]
	speak(2)
	protocol = nil
	local _, reply = xpcall(function() return (script(keys, args)) end, explain)
	if redis.set_repl then pcall(redis.set_repl, redis.REPL_ALL) end
	return reply
end
--#end

local function runScript(from, to)
	local reply = first
	if not embedded then reply = runSource(from, to) end
	hasBooleans, isScripts, mayRound = scriptHasBooleans, true, true
	if full or try('get', receipt) == unreadable then return reply end
	returnToClaim(selects or (not embedded and find(string.lower(ARGV[from + 1]), '[\'"[]select[\'"%]]')))
	return reply
end
--#end

local commands = {}
if loneTraits then commands[1] = {traits = loneTraits, from = 1, to = #ARGV} end
--#if transaction
local at = 1
while at <= #ARGV do
	local command = {traits = ARGV[at], from = at + 2, to = at + 1 + ARGV[at + 1]}
	commands[#commands + 1] = command
	at = command.to + 1
end

-- isRefused reports whether the server would not have queued a command.
local function isRefused(command)
	if has(command.traits, 's') then return false end
	if redis.acl_check_cmd then
		local isKnown, isAllowed = pcall(redis.acl_check_cmd, unpack(ARGV, command.from, command.to))
		return not (isKnown and isAllowed)
	end
	local _, info = pcall(try, 'command', 'info', ARGV[command.from])
	if type(info) ~= 'table' or #info ~= 1 then return false end -- the server will not say
	if type(info[1]) ~= 'table' then return info[1] == false end
	local arity, length = info[1][2], command.to - command.from + 1
	return length < -arity or (arity > 0 and length ~= arity)
end
--#end

-- reject is for a write that the server has refused before it began. That is not kept, since it
-- may pass. refusals has the number of each such command, and its error.
local function reject(refusals)
	if not full then keep(bar .. attempt, bar == '!' and math.min(tonumber(life), BAR_LIFE) or BAR_LIFE) end
	return refusals
end

local isTransaction = not loneTraits
--#if transaction
local refusals = {}
for number, command in ipairs(commands) do
	if isRefused(command) then
		refusals[#refusals + 1] = {number, try(unpack(ARGV, command.from, command.to)).err}
	end
end
if #refusals > 0 then return reject(refusals) end
add('*' .. #commands .. '\r\n')
--#end

for _, command in ipairs(commands) do
	local reply, twin
	local isScript = has(command.traits, 's')
	if isScript then
		reply = runScript(command.from, command.to)
	else
		reply, twin = runCommand(command.traits, command.from, command.to)
	end
	local failure = not isTransaction and type(reply) == 'table' and field(reply, 'err', 'string')
	if failure and not isScript and find(failure, ' script') then return reject({{1, failure}}) end
	-- If a full server still refuses the receipt, nothing has been written.
	if failure and full and find(failure, 'OOM command', 1, true) and try('set', receipt, unreadable, 'px', life).err then
		return reject({{1, failure}})
	end
	local before = #out
	if not pcall(addValue, reply, twin) then
		for i = #out, before + 1, -1 do out[i] = nil end
		add(NO_REPLY)
	end
end

local value = table.concat(out)
keep(value, life)
return value
