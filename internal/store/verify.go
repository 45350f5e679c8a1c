package store

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/table"
)

// Finding is a broken invariant. Its text never quotes a message.
type Finding struct {
	Key  Key
	Text string
	// Fix stages the repair, or is nil if what is wrong cannot be derived from other items.
	Fix func(*Tx)
}

// Inventory is what a scan found to check: each check then reads what it needs afresh.
type Inventory struct {
	Items  int
	rooms  map[domain.Ref]bool
	agents map[string][]string // by tenant: the ids of the channels that may be agents
	others []Key
}

// Add notes one item of a scan.
func (inv *Inventory) Add(item table.Item) {
	if inv.Items++; inv.rooms == nil {
		inv.rooms, inv.agents = map[domain.Ref]bool{}, map[string][]string{}
	}
	if ref, isRoom := refOf(item.Key); isRoom {
		inv.rooms[ref] = true
		return
	}
	kind, rest, _ := strings.Cut(item.PK, "#")
	org, id, _ := strings.Cut(rest, "#")
	switch kind {
	case pkDirectory:
		inv.agents[org] = slices.Clip(inv.agents[org]) // the tenant is checked even if it has no channel
		return
	case pkChannel:
		inv.agents[org] = append(inv.agents[org], id)
	}
	inv.others = append(inv.others, item.Key)
}

// Rooms is how many rooms have items.
func (inv *Inventory) Rooms() int { return len(inv.rooms) }

// Checks returns the checks that together cover the table. They only read.
func (inv *Inventory) Checks(now domain.Instant) (checks []func(*Tx) []Finding) {
	for ref := range inv.rooms {
		checks = append(checks, func(tx *Tx) []Finding { return tx.verifyRoom(ref, now) })
	}
	for org, ids := range inv.agents {
		checks = append(checks, func(tx *Tx) []Finding { return tx.verifyDirectory(org, ids) })
	}
	for keys := range slices.Chunk(inv.others, 100) {
		checks = append(checks, func(tx *Tx) (findings []Finding) {
			tx.Want(keys...)
			for _, key := range keys {
				findings = append(findings, tx.verifyAlone(key)...)
			}
			return findings
		})
	}
	return checks
}

// inspect runs read, and turns a damaged item that it meets into a finding.
func (tx *Tx) inspect(read func() []Finding) []Finding {
	if tx.err != nil {
		return nil
	}
	findings := read()
	if damaged, ok := errors.AsType[*damage](tx.err); ok {
		tx.err = nil
		return []Finding{{Key: damaged.key, Text: damaged.what}}
	}
	return findings
}

func (tx *Tx) verifyAlone(key Key) []Finding {
	return tx.inspect(func() []Finding {
		item := tx.item(key)
		if item == nil {
			return nil
		}
		kind, rest, _ := strings.Cut(key.PK, "#")
		org, id, _ := strings.Cut(rest, "#")
		switch kind {
		case pkChannel:
			if tx.Channel(org, id) != nil {
				return misplaced(item, &table.Item{Listings: channelEntry(org, id)})
			}
		case pkHook:
			if tx.Hook(key) != nil {
				return unlistedChore(item)
			}
		case pkDeferred:
			if tx.Deferred(key) != nil {
				return unlistedChore(item)
			}
		case pkWrites:
			decode[domain.Quota](tx, item)
		case pkRoute:
			return tx.verifyPointer(item, org, func(ref domain.Ref) Key { return inRoom(ref, skBinding+id) })
		case pkReceipt:
			if receipt := decode[domain.Receipt](tx, item); receipt != nil {
				return tx.verifyPointer(item, org, func(ref domain.Ref) Key { return EventKey(ref, receipt.Event.Slot()) })
			}
		case pkConnection:
			decode[domain.Connection](tx, item)
		case LocalPK:
		default:
			return []Finding{{Key: key, Text: "this is no item of Threadroom's"}}
		}
		return nil
	})
}

// verifyPointer checks that a route has its binding, or a key its event.
func (tx *Tx) verifyPointer(item *table.Item, org string, target func(domain.Ref) Key) []Finding {
	pointer := decode[domain.Pointer](tx, item)
	if pointer == nil {
		return nil
	}
	ref := domain.Ref{Org: org, Room: pointer.Room}
	dangles := func(tx *Tx) bool {
		tx.Want(target(ref))
		head := tx.Head(ref)
		return head == nil || head.Pointer() != *pointer || tx.item(target(ref)) == nil
	}
	if !dangles(tx) {
		return nil
	}
	return []Finding{{item.Key, fmt.Sprintf("it leads to something that room %q does not have", pointer.Room), func(tx *Tx) {
		if tx.unchanged(item) && dangles(tx) {
			tx.Check(target(ref))
			tx.remove(item.Key)
		}
	}}}
}

func (tx *Tx) verifyDirectory(org string, ids []string) []Finding {
	return tx.inspect(func() []Finding {
		key, stored, want := DirectoryKey(org), tx.Directory(org), domain.Directory{}
		ids = slices.AppendSeq(slices.Clone(ids), maps.Keys(stored))
		for _, id := range ids {
			tx.Want(ChannelKey(org, id))
		}
		for _, id := range ids {
			if c := tx.Channel(org, id); c != nil && c.Agent != nil {
				want[id] = c.Agent.AnswersAll
			}
		}
		if maps.Equal(stored, want) {
			return nil
		}
		return []Finding{{key, "the list of agents differs from the tenant's channels", func(tx *Tx) {
			if maps.Equal(stored, tx.Directory(org)) {
				tx.PutDirectory(org, want)
			}
		}}}
	})
}

// misplaced compares an item's places in the indexes with those that it should have.
func misplaced(item, want *table.Item) []Finding {
	for _, index := range table.Indexes {
		if item.In(index) == want.In(index) {
			continue
		}
		fixed := *item
		fixed.Threads, fixed.Due, fixed.Listings = want.Threads, want.Due, want.Listings
		return []Finding{{item.Key, fmt.Sprintf("its entry in the %s index is wrong", index), func(tx *Tx) {
			if tx.unchanged(item) {
				tx.put(&fixed)
			}
		}}}
	}
	return nil
}

// ErrChanged means that a repair was left undone, since what it rested on has been written meanwhile.
var ErrChanged = errors.New("it has changed since it was checked")

// unchanged reports whether an item is still as a check saw it, and makes the commit depend on that.
func (tx *Tx) unchanged(seen *table.Item) bool {
	if now := tx.item(seen.Key); now == nil || now.Rev != seen.Rev {
		tx.fail(ErrChanged)
		return false
	}
	tx.Check(seen.Key)
	return true
}

// unlistedChore finds a chore that the due index lacks, and that no sweep would therefore do.
func unlistedChore(item *table.Item) []Finding {
	if item.Due != (table.IndexKey{}) {
		return nil
	}
	return misplaced(item, &table.Item{Due: choreQueue.entry(item.Key, 1)})
}
