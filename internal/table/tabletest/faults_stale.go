package tabletest

import (
	"bytes"
	"cmp"
	"time"

	"github.com/threadroom/threadroom/internal/table"
)

// staleRows holds the old versions that readers see instead of the inner table's current data: those
// of locked items, and of lagging index entries.
type staleRows map[partition]map[row][]version

type partition struct {
	index table.Index
	pk    string
}

// A row identifies an item or an index entry within a partition.
type row struct {
	sk  string
	key table.Key
}

func rowOf(index table.Index, item *table.Item) row { return row{item.In(index).SK, item.Key} }

func (r row) compare(other row) int {
	return cmp.Or(cmp.Compare(r.sk, other.sk), cmp.Compare(r.key.PK, other.key.PK), cmp.Compare(r.key.SK, other.key.SK))
}

type version struct {
	item  *table.Item
	until time.Time
}

// keep makes a row show item until the given time. The row's earlier versions are shown first, so its
// changes become visible in order.
func (p staleRows) keep(index table.Index, at table.IndexKey, key table.Key, item *table.Item, until time.Time) {
	part, r := partition{index, at.PK}, row{at.SK, key}
	if p[part] == nil {
		p[part] = map[row][]version{}
	}
	p[part][r] = append(p[part][r], version{item, until})
}

// rows returns the partition's rows that are stale at now, with the item that each shows. It drops
// expired versions.
func (p staleRows) rows(index table.Index, pk string, now time.Time) map[row]*table.Item {
	histories := p[partition{index, pk}]
	stale := make(map[row]*table.Item)
	for r, versions := range histories {
		for len(versions) > 0 && !versions[0].until.After(now) {
			versions = versions[1:]
		}
		if len(versions) == 0 {
			delete(histories, r)
			continue
		}
		histories[r], stale[r] = versions, nil
		if item := versions[0].item; item != nil {
			shown := *item
			shown.Data = bytes.Clone(item.Data)
			stale[r] = &shown
		}
	}
	return stale
}
