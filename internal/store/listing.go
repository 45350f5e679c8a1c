package store

import (
	"cmp"
	"encoding/base64"
	"regexp"
	"strings"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/table"
)

// listingBytes is where a listing's page is cut, well inside Lambda's 6 MB.
const listingBytes = 2 << 20

// listing is a list that is paged by cursor. A cursor holds only a sort key. The partitions
// come from the request's tenant and room, so a forged cursor cannot reach another tenant.
type listing struct {
	name       string // is part of the cursor, so that another listing refuses it
	index      table.Index
	partitions []string // merged by sort key
	prefix     string
	descending bool
}

var positionSyntax = regexp.MustCompile(`^[A-Za-z0-9._:@#-]{1,200}$`)

func (l listing) position(item *table.Item) string {
	return strings.TrimPrefix(item.In(l.index).SK, l.prefix)
}

func (l listing) cursor(position string) string {
	return base64.RawURLEncoding.EncodeToString([]byte(l.name + " " + position))
}

func (l listing) parse(cursor string) (position string, err error) {
	if cursor == "" {
		return "", nil
	}
	raw, _ := base64.RawURLEncoding.DecodeString(cursor) // the comparison below refuses what does not decode
	position = strings.TrimPrefix(string(raw), l.name+" ")
	if !positionSyntax.MatchString(position) || l.cursor(position) != cursor {
		return "", api.Errorf(api.InvalidRequest, "cursor is not one of this listing: pass next_cursor on unchanged, or leave it out")
	}
	return position, nil
}

// entries returns up to limit+1 items after a position. The extra one shows that there is another page.
func (l listing) entries(tx *Tx, after string, limit int) []table.Item {
	queries := make([]table.Query, len(l.partitions))
	for i, pk := range l.partitions {
		q := table.Query{Index: l.index, PK: pk, From: l.prefix + after, To: l.prefix + skEnd, Descending: l.descending, Limit: limit + 2}
		if l.descending && after != "" {
			q.From, q.To = l.prefix, l.prefix+after
		}
		queries[i] = q
	}
	scans := tx.scans(queries...)
	var items []table.Item
	// While the index is catching up with a move, it can hold the item twice.
	for seen := map[Key]bool{}; len(items) <= limit; {
		item := l.nextOf(scans)
		if item == nil {
			break
		}
		if !seen[item.Key] && l.position(item) != after {
			items, seen[item.Key] = append(items, *item), true
		}
	}
	return items
}

// nextOf merges scans: it takes the next item in the listing's order, or returns nil.
func (l listing) nextOf(scans []*scan) *table.Item {
	var first *scan
	for _, s := range scans {
		if s.peek() != nil && (first == nil || (l.position(s.peek()) > l.position(first.peek())) == l.descending) {
			first = s
		}
	}
	if first == nil {
		return nil
	}
	return first.next()
}

// page reads one page of a listing, and returns the next cursor. It prefetches keys(entry) for each
// entry, and then calls read. read returns how many bytes it added to the page, or 0 for a stale entry.
func (l listing) page(tx *Tx, q api.PageQuery, keys func(*table.Item) []Key, read func(*table.Item) int) (next *string, err error) {
	limit := cmp.Or(q.Limit, api.DefaultPageLimit)
	if err := domain.CheckLimit(int64(limit)); err != nil {
		return nil, err
	}
	after, err := l.parse(q.Cursor)
	if err != nil {
		return nil, err
	}
	entries := l.entries(tx, after, limit)
	for i := range entries[:min(len(entries), limit)] {
		tx.Prefetch(keys(&entries[i])...)
	}
	size := 0
	for i := range entries {
		if i == limit || size >= listingBytes {
			return new(l.cursor(l.position(&entries[i-1]))), nil
		}
		size += read(&entries[i])
	}
	return nil, nil
}

func ownKey(entry *table.Item) []Key { return []Key{entry.Key} }
