package difftest_test

import "regexp"

// The strings that arguments are drawn from. In the fixtures, keys, fields,
// members, groups and consumers are all called "a" or "b", and "c" is missing.
const (
	names   = "a|a|b|b|c"
	present = "a|b"
	pairs   = "(a slice or map of names and values)"
	side    = "LEFT|right"
	end     = "MIN|max"
	order   = "ASC|desc"
	unit    = "km|M"
	low     = "-inf|(1|0"
	high    = "+inf|2"
	lexLow  = "-|(a"
	lexHigh = "+|[b"
	id      = "1-1|2-1|0-0"
	refs    = "KEEPREF|DELREF|acked"
	pattern = "*|a*|c"
	path    = "$|$.a|$.*|$.c"
	json    = `1|"x"|{"a":[1]}`
	script  = "return {1,'a',{false,2.5}}|return false|return {err='E no'}|redis.setresp(3) return {map={a={double=1.5}}}"
)

func exactly(methods string) *regexp.Regexp { return regexp.MustCompile("^(" + methods + ")$") }

// parameters has the words for a method's parameters, in order, where they are
// not all names. The first match counts.
var parameters = []struct {
	methods *regexp.Regexp
	words   []string
}{
	{exactly("B[LR]Pop|BZPop...|BRPopLPush"), []string{present, present}},
	{exactly("BLMoveM?"), []string{present, names, side, side}},
	{exactly("LMoveM?"), []string{names, names, side, side}},
	{exactly("BLMPop"), []string{"", side, "", present}},
	{exactly("LMPop"), []string{side}},
	{exactly("LInsert"), []string{names, "BEFORE|after"}},
	{exactly("BZMPop"), []string{"", end, "", present}},
	{exactly("ZMPop"), []string{end}},
	{exactly("B?ZMove(Count)?"), []string{present, names, end}},
	{exactly("ZMoveByScore.*"), []string{names, names, low, high}},
	{exactly("ZMoveMemberWithArgs"), []string{names, names, "NX|XX|GT|LT"}},
	{exactly("ZCount|ZRemRangeByScore"), []string{names, low, high}},
	{exactly("ZLexCount|ZRemRangeByLex|VRange|ARGrep.*"), []string{names, "-", "+"}},
	{exactly("SP?Expire(At)?WithArgs"), []string{names, "", "NX|XX|GT|LT"}},
	{exactly("BitField(RO)?"), []string{names, "get|u8|0"}},
	{exactly("BitPosSpan"), []string{names, "", "", "", "BIT|byte"}},
	{exactly("GeoDist"), []string{names, names, names, unit}},
	{exactly("Keys"), []string{pattern}},
	{exactly("Scan(Type)?"), []string{"", pattern, "", "string|hash"}},
	{exactly("[HSZ]Scan.*"), []string{names, "", pattern}},
	{exactly("XAck|XGroupCreate(MkStream)?|XGroupSetID"), []string{names, names, id}},
	{exactly("XAckDel"), []string{names, names, refs, id}},
	{exactly("XDelEx"), []string{names, refs, id}},
	{exactly("XDel|XTrimMinID(Approx)?"), []string{names, id}},
	{exactly("XTrimM..(Len|ID)Mode"), []string{names, id, refs}},
	{exactly("XTrim.*ApproxMode"), []string{names, id, "", refs}},
	{exactly("XRangeN?"), []string{names, "-|2-1", "+"}},
	{exactly("XRevRangeN?"), []string{names, "+", "-|2-1"}},
	{exactly("XReadStreams"), []string{"a|0"}},
	{exactly("Eval(RO)?"), []string{script}},
	{exactly("FCall.*"), []string{"echo"}},
	{exactly("ConfigGet"), []string{"maxmemory*|c"}},
	{exactly("Info(Map)?"), []string{"server|keyspace"}},
	{exactly("ACLGetUser"), []string{"default|a|c"}},
	{exactly("CommandGetKeys.*"), []string{"get|del"}},
	{exactly("VSetAttr"), []string{names, names, json}},
	{exactly("JSONMGet"), []string{path}},
	{exactly("JSONMSet"), []string{"$|1"}},
	{exactly("JSONGetWithArgs"), []string{names, "", path}},
	{exactly("JSONSetMode"), []string{names, path, json, "|NX|xx"}},
	{exactly("JSON.*"), []string{names, path, json, json}},
	{exactly("BFInfoArg"), []string{names, "CAPACITY|size"}},
}

func parameterWords(method string) []string {
	for _, p := range parameters {
		if p.methods.MatchString(method) {
			return p.words
		}
	}
	return nil
}

// fields has the words for a struct's field, under "Struct.Field" or "Field".
var fields = map[string]string{
	"Aggregate": "SUM|min", "Sort": order, "Order": order, "By": "nosort|w_*", "Get": "#|w_*",
	"Unit": "BIT|BYTE", "GeoRadiusQuery.Unit": unit, "RadiusUnit": unit, "BoxUnit": unit,
	"Min": low + "|" + lexLow, "Max": high + "|" + lexHigh,
	"ZRangeArgs.Start": "0|0|-inf|-", "ZRangeArgs.Stop": "5|5|+inf|+",
	"Condition": "NX|XX", "HSetEXOptions.Condition": "FNX|FXX", "SAddEXOptions.Condition": "MNX|MXX",
	"ExpirationType": "EX|PX|EXAT|PXAT|KEEPTTL", "HGetEXOptions.ExpirationType": "EX|PX|EXAT|PXAT|PERSIST",
	"ExpirationOption.Mode": "EX|PX|EXAT|PXAT|KEEPTTL|PERSIST",
	"SetArgs.Mode":          "NX|xx|IFEQ|ifne|IFDEQ|IFDNE", "DelExArgs.Mode": "IFEQ|ifne|IFDEQ|IFDNE",
	"LMoveMArgs.Mode": "COUNT|EXACTLY", "LMoveMArgs.Order": "OBO|BULK",
	"XAddArgs.Mode": refs, "XAddArgs.ID": "*|9-1", "XNackArgs.Mode": "SILENT|FAIL|fatal", "Values": pairs,
	"ID": "0|>", "IDs": id, "MinID": id, "Messages": id, "Start": "-|2-1", "End": "+",
	"XReadArgs.Streams": "a|0", "XReadGroupArgs.Streams": "a|a|0|>",
	"ARGrepPredicate.Type": "EXACT|MATCH|GLOB|RE", "SetAttr": `{"n":1}`, "Filter": ".n > 0",
	"JSONSetArgsOptions.Mode": "NX|xx", "FPHA": "FP16|BF16", "Path": path, "JSONSetArgs.Value": json,
	"Indent": " ", "Newline": "\n", "Space": " ",
	"FTHybridCombineOptions.Method": "RRF|LINEAR|FUNCTION",
	"Category":                      "read|hash", "ACLCat": "read|hash", "Pattern": pattern, "LibraryNamePattern": "*|c", "Metric": "KEY-COUNT",
}

func fieldWords(structName, field string) string {
	for _, name := range []string{structName + "." + field, field} {
		if words, ok := fields[name]; ok {
			return words
		}
	}
	return names
}

// requiredFields are those without which a server refuses the command.
var requiredFields = map[string]bool{
	"Key": true, "Keys": true, "Key1": true, "Key2": true, "Name": true, "Members": true, "Min": true, "Max": true,
	"Stream": true, "Streams": true, "Group": true, "Consumer": true, "Messages": true, "Values": true,
	"Start": true, "Stop": true, "End": true, "Predicates": true, "Type": true, "Path": true, "Value": true,
}
