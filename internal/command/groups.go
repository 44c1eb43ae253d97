package command

// Groups sorts values by where they are to go, and keeps their order in each group. Its
// zero value is empty.
type Groups[K comparable, V any] struct {
	// List has the groups in the order of their first values.
	List  []Group[K, V]
	index map[K]int
}

// A Group is the values for one place.
type Group[K comparable, V any] struct {
	To     K
	Values []V
}

// Add appends values to the group for a place, and returns its position in List.
func (g *Groups[K, V]) Add(to K, values ...V) int {
	at, known := g.index[to]
	if !known {
		if g.index == nil {
			g.index = map[K]int{}
		}
		at = len(g.List)
		g.index[to] = at
		g.List = append(g.List, Group[K, V]{To: to})
	}
	g.List[at].Values = append(g.List[at].Values, values...)
	return at
}
