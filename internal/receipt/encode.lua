-- The second part turns Lua's values into RESP, as the server would for this client.
local null = resp3 and '_\r\n' or '$-1\r\n'
local out = {stamp}

local function add(text) out[#out + 1] = text end

local function addBulk(kind, text)
	add(kind .. #text .. '\r\n')
	add(text)
	add('\r\n')
end

local function addLine(kind, text) add(kind .. string.gsub(text, '[\r\n]', ' ') .. '\r\n') end

-- Lua's numbers hold the integers below 2^53 exactly.
local function isExact(n) return n < 9007199254740992 and n > -9007199254740992 end

-- %d has only 32 bits on some servers.
local function digits(n)
	local isLong = math.abs(n) >= 2147483648 and math.abs(n) < 2 ^ 63
	if isLong then return string.format('%.0f', n - math.fmod(n, 1)) end
	return string.format('%d', n)
end

--#if shapes
local function addDouble(n)
	if not resp3 and not full then
		-- The client gets text, and each version of the server has its own way to write that.
		try('set', receipt, n, 'px', life)
		local text = try('get', receipt)
		try('set', receipt, unreadable, 'px', life)
		return addBulk('$', text)
	end
	local text = string.format('%.15g', n)
	if tonumber(text) ~= n then text = string.format('%.17g', n) end
	if resp3 then addLine(',', text) else addBulk('$', text) end
end
--#end

-- How the value at hand is to be read. In RESP2 false is a null. In RESP3 nil is, which leaves
-- holes in the reply of a command, and ends an array that a script returns.
local hasBooleans, isScripts, mayRound

local function addBoolean(value)
	if not hasBooleans() then
		add(value and ':1\r\n' or null)
	elseif resp3 then
		add(value and '#t\r\n' or '#f\r\n')
	else
		add(value and ':1\r\n' or ':0\r\n')
	end
end

local addValue

-- twin is the same reply in RESP2, if that is at hand. It shows the nulls that Lua has dropped.
local function addArray(list, twin)
	local head, length = #out + 1, 0
	local last = isScripts and 0 or table.maxn(list)
	add('')
	while length < last or rawget(list, length + 1) ~= nil or twin[length + 1] == false do
		length = length + 1
		addValue(rawget(list, length), twin[length])
	end
	out[head] = '*' .. length .. '\r\n'
end

--#if shapes
local function addMap(map, twin)
	local head, length, twins = #out + 1, 0, {}
	add('')
	for i = 1, #twin - 1, 2 do
		twins[twin[i]] = twin[i + 1]
		if twin[i + 1] == false then
			length = length + 1
			addValue(twin[i])
			add(null)
		end
	end
	for key, value in pairs(map) do
		length = length + 1
		addValue(key)
		addValue(value, twins[key])
	end
	out[head] = resp3 and '%' .. length .. '\r\n' or '*' .. 2 * length .. '\r\n'
end

local function addSet(set)
	local head, length = #out + 1, 0
	add('')
	for member in pairs(set) do
		length = length + 1
		addValue(member)
	end
	out[head] = (resp3 and '~' or '*') .. length .. '\r\n'
end
--#end

local function field(value, name, kind)
	local found = rawget(value, name)
	return type(found) == kind and found
end

local none = {}

local function addTable(value, twin)
	--#if shapes
	local verbatim = field(value, 'verbatim_string', 'table')
	--#end
	if field(value, 'err', 'string') then
		addLine('-', value.err)
	elseif field(value, 'ok', 'string') then
		addLine('+', value.ok)
	elseif not isScripts and value.integer then
		addLine(':', value.integer)
	--#if shapes
	elseif field(value, 'double', 'number') then
		addDouble(value.double)
	elseif field(value, 'big_number', 'string') then
		if resp3 then addLine('(', value.big_number) else addBulk('$', value.big_number) end
	elseif verbatim and field(verbatim, 'format', 'string') and field(verbatim, 'string', 'string') then
		local format = string.sub(verbatim.format .. '   ', 1, 3)
		if resp3 then addBulk('=', format .. ':' .. verbatim.string) else addBulk('$', verbatim.string) end
	elseif field(value, 'map', 'table') then
		addMap(value.map, twin)
	elseif field(value, 'set', 'table') then
		addSet(value.set)
	--#end
	else
		addArray(value, twin)
	end
end

addValue = function(value, twin)
	local kind = type(value)
	if kind == 'string' then
		addBulk('$', value)
	elseif kind == 'number' then
		if not mayRound and not isExact(value) then error('an integer has been rounded') end
		add(':' .. digits(value) .. '\r\n')
	elseif kind == 'boolean' then
		addBoolean(value)
	elseif kind == 'table' then
		addTable(value, type(twin) == 'table' and twin or none)
	else
		add(null)
	end
end
