package embedded

import (
	"slices"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/threadroom/threadroom/internal/table"
)

const (
	cachedItems, maxCachedItemBytes = 8 << 10, 2 << 10
	cachedPages, maxCachedPageBytes = 1 << 10, 16 << 10
)

// cache answers what each message asks of the table again and again, since a seek in Pebble
// is much slower than a lookup in a map. It holds only what has been flushed, and needs Table.mu.
type cache struct {
	// items holds encodings, and nil for an item that is absent. A send reads its items, its commit
	// checks them, and the relay reads them again.
	items *simplelru.LRU[table.Key, []byte]
	// ends holds a sort key that no item of a section exceeds. It proves that an appended item is new.
	ends *simplelru.LRU[section, string]
	// pages holds the latest complete result of a query within a section, such as a room's sockets.
	pages *simplelru.LRU[section, cachedPage]
}

// A section is the items of a partition whose sort keys start with the same byte.
type section struct {
	pk    string
	first byte
}

func sectionOf(key table.Key) section { return section{key.PK, key.SK[0]} }

type cachedPage struct {
	query table.Query
	items []table.Item
}

func newCache() (c cache) {
	// These fail only for a size below 1.
	c.items, _ = simplelru.NewLRU[table.Key, []byte](cachedItems, nil)
	c.ends, _ = simplelru.NewLRU[section, string](cachedItems, nil)
	c.pages, _ = simplelru.NewLRU[section, cachedPage](cachedPages, nil)
	return c
}

func (c cache) putItem(key table.Key, value []byte) {
	if len(value) > maxCachedItemBytes {
		c.items.Remove(key)
	} else {
		c.items.Add(key, value)
	}
}

// wrote records a write that has been flushed.
func (c cache) wrote(key table.Key, value []byte) {
	if value == nil {
		c.items.Remove(key)
	} else {
		c.putItem(key, value)
	}
	in := sectionOf(key)
	c.pages.Remove(in)
	if end, known := c.ends.Peek(in); known && key.SK > end {
		c.ends.Add(in, key.SK)
	}
}

// wholeSection returns the section that a query reads, if its result is one to cache.
func wholeSection(q table.Query) (section, bool) {
	if q.Index != table.Primary || q.Limit != 0 || q.After != nil || q.From == "" || q.To == "" || q.From[0] != q.To[0] {
		return section{}, false
	}
	return section{q.PK, q.From[0]}, true
}

func (c cache) page(q table.Query) (items []table.Item, found bool) {
	in, ok := wholeSection(q)
	if !ok {
		return nil, false
	}
	cached, found := c.pages.Get(in)
	return cached.items, found && cached.query == q
}

func (c cache) putPage(q table.Query, items []table.Item, size int) {
	if in, ok := wholeSection(q); ok && size <= maxCachedPageBytes {
		c.pages.Add(in, cachedPage{q, slices.Clone(items)})
	}
}
