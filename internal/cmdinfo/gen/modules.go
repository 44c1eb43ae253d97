package main

// family is a group of commands that a plain server does not have.
type family struct {
	keys []keySpec
	// reads may go to a replica. queries are as safe to send twice, but may not.
	reads, queries, writes string
}

var families = []family{
	{
		keys: []keySpec{{index: 1, step: 1}},
		reads: `json.get json.type json.strlen json.arrlen json.arrindex json.objkeys json.objlen json.resp
			bf.exists bf.mexists bf.card bf.info bf.scandump
			cf.exists cf.mexists cf.count cf.info cf.scandump
			cms.query cms.info topk.query topk.count topk.list topk.info
			tdigest.min tdigest.max tdigest.quantile tdigest.cdf tdigest.rank tdigest.revrank
			tdigest.byrank tdigest.byrevrank tdigest.trimmed_mean tdigest.info
			ts.get ts.range ts.revrange ts.info ts.read ft.sugget ft.suglen`,
		writes: `json.set json.merge json.del json.forget json.clear json.toggle json.strappend
			json.numincrby json.nummultby json.numpowby json.arrappend json.arrinsert json.arrpop json.arrtrim
			bf.reserve bf.add bf.madd bf.insert bf.loadchunk
			cf.reserve cf.add cf.addnx cf.insert cf.insertnx cf.del cf.loadchunk cf.compact
			cms.initbydim cms.initbyprob cms.incrby topk.reserve topk.add topk.incrby
			tdigest.create tdigest.add tdigest.reset
			ts.create ts.alter ts.add ts.incrby ts.decrby ts.del ft.sugadd ft.sugdel`,
	},
	{keys: []keySpec{{index: 2, step: 1}}, reads: `json.debug|memory`},
	{keys: []keySpec{{index: 1, last: -2, step: 1}}, reads: `json.mget`},
	{keys: []keySpec{{index: 1, last: -1, step: 3}}, writes: `json.mset ts.madd`},
	{keys: []keySpec{{index: 1, counted: true, step: 1}}, reads: `ts.nrange ts.nrevrange`},
	{keys: []keySpec{{index: 1, last: 1, step: 1}}, writes: `ts.createrule ts.deleterule`},
	{keys: []keySpec{{index: 1, step: 1}, {index: 2, counted: true, step: 1}}, writes: `cms.merge tdigest.merge`},

	// Redis 8.10 has these.
	{keys: []keySpec{{index: 2, step: 1}}, writes: `himport|set`},
	{writes: `himport himport|prepare himport|discard himport|discardall`},

	// Redis Cloud and Redis Software have this.
	{writes: `client|maint_notifications`},

	// Valkey 9.1 has these. The cursor of CLUSTERSCAN holds a hash tag.
	{keys: []keySpec{{index: 1, step: 1}}, writes: `delifeq`},
	{keys: []keySpec{{index: 1, step: 1, notKey: true}}, queries: `clusterscan`},
	{
		queries: `cluster|getslotmigrations commandlog|get commandlog|len commandlog|help script|show`,
		writes: `client|capa client|import-source commandlog commandlog|reset
			cluster|cancelslotmigrations cluster|flushslot cluster|migrateslots`,
	},

	// A search command is routed by its index or dictionary. Reading a cursor counts as a
	// write, since it must not be repeated.
	{
		keys: []keySpec{{index: 1, step: 1, notKey: true}},
		reads: `ft.search ft.aggregate ft.hybrid ft.profile ft.info ft.explain ft.explaincli ft.spellcheck
			ft.syndump ft.tagvals ft.aliaslist ft.dictdump`,
		writes: `ft.create ft.alter ft.drop ft.dropindex ft.synupdate ft.dictadd ft.dictdel ft.aliasdel`,
	},
	{
		keys:   []keySpec{{index: 2, step: 1, notKey: true}},
		writes: `ft.cursor|read ft.cursor|del ft.aliasadd ft.aliasupdate`,
	},

	{
		reads:   `ts.mget ts.mrange ts.mrevrange ts.queryindex ts.querylabels ft._list`,
		queries: `ft.config|get ft.config|help json.debug|help`,
		writes:  `ft.config ft.config|set ft.cursor json.debug`,
	},
	{
		queries: `sentinel|get-master-addr-by-name sentinel|master sentinel|masters sentinel|replicas
			sentinel|slaves sentinel|sentinels sentinel|ckquorum sentinel|myid sentinel|info-cache
			sentinel|pending-scripts sentinel|help`,
		writes: `sentinel sentinel|config sentinel|debug sentinel|failover sentinel|flushconfig
			sentinel|is-master-down-by-addr sentinel|monitor sentinel|remove sentinel|reset sentinel|set
			sentinel|simulate-failure`,
	},
}
