package embedded

import (
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/threadroom/threadroom/internal/table"
)

const (
	cachedItems    = 16 << 10
	maxCachedBytes = 2 << 10 // of one item
)

// itemCache holds the flushed encodings of the items that were used last, and nil for those that were absent.
// A send reads its items, its commit checks them, and the relay reads them again. Only the first needs Pebble.
type itemCache struct {
	*simplelru.LRU[table.Key, []byte]
}

func newItemCache() itemCache {
	lru, _ := simplelru.NewLRU[table.Key, []byte](cachedItems, nil) // it fails only for a size below 1
	return itemCache{lru}
}

func (c itemCache) put(key table.Key, value []byte) {
	if len(value) > maxCachedBytes {
		c.Remove(key)
	} else {
		c.Add(key, value)
	}
}
