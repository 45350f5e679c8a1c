package store

import (
	"slices"

	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/table"
)

// readUnitBytes is what one read unit pays for. DynamoDB rounds up each item that is read
// by key, but only the sum of a query's items. So replies that lie close together are cheaper as a range.
const readUnitBytes = 4 << 10

// keyUnits returns the least that it can cost to read the reply by key.
func (e threadEntry) keyUnits() int { return e.kilobytes<<10/readUnitBytes + 1 }

func readUnits(bytes int) int { return (bytes + readUnitBytes - 1) / readUnitBytes }

// cheapestGroups splits ascending entries into the groups that cost the fewest read units, in the
// fewest calls. A group of one is to be read by key, and a larger one as a range.
//
// It plans with the sizes that events had when they were stored. It takes a range only if
// that costs no more than its keys even after every event in it has used its allowance for edits.
func cheapestGroups(offsets *domain.Offsets, entries []threadEntry) (groups [][]threadEntry) {
	// best[n] is the cheapest way to read the first n entries. Its last group begins at start.
	type plan struct{ units, queries, start int }
	best := make([]plan, len(entries)+1)
	for i, last := range entries {
		byKey := last.keyUnits()
		chosen := plan{best[i].units + byKey, best[i].queries, i}
		for start := i - 1; start >= 0; start-- {
			first := entries[start]
			extent := first.extent.Through(last.extent)
			most := extent.MaxBytes(last.slot.Index() - first.slot.Index() + 1)
			if !offsets.CanSize(first.slot.Index(), last.slot.Index()) || most >= table.MaxPageSize {
				break
			}
			byKey += first.keyUnits()
			p := plan{best[start].units + readUnits(extent.Bytes()), best[start].queries + 1, start}
			cheaper := p.units < chosen.units || p.units == chosen.units && p.queries < chosen.queries
			if cheaper && readUnits(most) <= byKey {
				chosen = p
			}
		}
		best[i+1] = chosen
	}
	for end := len(entries); end > 0; end = best[end].start {
		groups = append(groups, entries[best[end].start:end])
	}
	return groups
}

// fetch reads the replies for ascending entries in one round trip, for no more than their keys would cost.
// If there is no range to read, it leaves the keys prefetched.
func (t thread) fetch(entries []threadEntry) {
	var placed []threadEntry
	for _, e := range entries {
		switch key := EventKey(t.ref, e.slot); {
		case e.extent.Blocks == 0:
			t.tx.Prefetch(key)
		case t.tx.entries[key] == nil:
			placed = append(placed, e)
		}
	}
	// While the index is catching up with an edit, it can hold a reply twice.
	placed = slices.CompactFunc(placed, func(a, b threadEntry) bool { return a.slot == b.slot })
	var queries []table.Query
	for _, group := range cheapestGroups(t.offsets, placed) {
		first, last := EventKey(t.ref, group[0].slot), EventKey(t.ref, group[len(group)-1].slot)
		if len(group) == 1 {
			t.tx.Prefetch(first)
		} else {
			queries = append(queries, table.Query{PK: first.PK, From: first.SK, To: last.SK})
		}
	}
	if len(queries) == 0 {
		return
	}
	// A reply that a query misses is not cached as absent, so the walk along the links reads it by key.
	for _, page := range t.tx.load(queries...) {
		for i := range page.Items {
			if item := &page.Items[i]; item.Threads.PK == t.id {
				t.tx.cache(item.Key, item)
			}
		}
	}
}
