// Package table is the narrow port between the store and an engine: a
// consistent multi-get, a range query and an atomic conditional commit.
//
// An engine knows items, indexes and conditions, and nothing of rooms. Every
// engine enforces DynamoDB's limits, so that what passes locally passes on AWS.
// An engine never retries a write: only the caller can tell a refusal from a
// lost answer that an earlier try left open.
package table

import (
	"context"
	"errors"
)

// Table is an engine, or a wrapper around one.
type Table interface {
	// Get reads items consistently, in one round trip for any number of keys,
	// repeats included. Absent items are left out. It is no snapshot: it can
	// see half of a commit.
	Get(ctx context.Context, keys []Key) (map[Key]Item, error)

	// Query reads one page of a range. On the table itself it is consistent,
	// but no snapshot; an index lags, and yields only Key and its own IndexKey.
	Query(ctx context.Context, q Query) (Page, error)

	// Commit applies all writes or none. Token is the same for each resend of
	// the same writes, and at most 36 characters long.
	Commit(ctx context.Context, token string, writes []Write) error
}

// Scanner visits every item of a table, in no order. Only the verify command
// and tests use it.
type Scanner interface {
	Scan(ctx context.Context, visit func(Item) error) error
}

// The errors of a Table. Any other error is a refusal that no retry will cure,
// and of a Commit it means that nothing was written.
var (
	// ErrCondition means that a write's IfRev did not hold. Nothing was written.
	ErrCondition = errors.New("table: an item changed since it was read")
	// ErrContended is a transaction conflict or a throttle. This call wrote nothing.
	ErrContended = errors.New("table: contended or throttled")
	// ErrUnknown means that no answer came. A Commit may have been applied, or may yet be.
	ErrUnknown = errors.New("table: no answer")
	// ErrLimit means that the call exceeds one of DynamoDB's limits. Nothing was written.
	ErrLimit = errors.New("table: over a size limit")
	// ErrFull means that the embedded engine's disk is full. Nothing was written.
	ErrFull = errors.New("table: the disk is full")
)

// Key names an item.
type Key struct {
	PK string `json:"pk"`
	SK string `json:"sk"`
}

// IndexKey places an item in an index. The zero value leaves it out.
type IndexKey struct{ PK, SK string }

// Item is what the table holds.
type Item struct {
	Key
	Format  int    // the version of the store's encoding
	Rev     string // changes with every write; never empty
	Data    []byte
	Count   int64 // the atomic counter
	Expires int64 // Unix seconds after which the engine may remove it, or 0

	Threads, Due, Listings IndexKey
}

// Index names a sparse, keys-only secondary index, or the table itself.
type Index string

// The indexes.
const (
	Primary  Index = ""
	Threads  Index = "threads"
	Due      Index = "due"
	Listings Index = "listings"
)

// Indexes lists the secondary indexes.
var Indexes = []Index{Threads, Due, Listings}

// In returns the item's place in an index.
func (i *Item) In(index Index) IndexKey {
	switch index {
	case Threads:
		return i.Threads
	case Due:
		return i.Due
	case Listings:
		return i.Listings
	default:
		return IndexKey(i.Key)
	}
}

// Query selects the items of a partition whose sort keys lie from From to To,
// both included. An empty bound is open, and From > To selects nothing.
type Query struct {
	Index      Index
	PK         string
	From, To   string
	Descending bool
	Limit      int   // 0 leaves only the limit of 1 MB
	After      *Item // the last item of the page before
}

// Page is one answer to a Query.
type Page struct {
	Items []Item
	// More is set when the page was cut by Limit or by size, and so is never
	// empty. As in DynamoDB, it does not prove that another item follows.
	More bool
}

// Op is what a Write does.
type Op int

// The operations.
const (
	Put    Op = iota // replace the item
	Update           // replace all of it but Count, to which Add is added atomically
	Delete           // remove it; only Item.Key is used
	Check            // only test IfRev; only Item.Key is used
)

// AnyRev as a Write's IfRev makes it unconditional.
const AnyRev = "*"

// Write is one part of a commit.
type Write struct {
	Op    Op
	Item  Item
	IfRev string // the Rev that the item must have; "" if it must be absent
	Add   int64
}

// Change is what a keys-only stream says of a write.
type Change struct {
	Key     Key  `json:"key"`
	Removed bool `json:"removed,omitzero"` // else inserted; modifications are of no interest
}
